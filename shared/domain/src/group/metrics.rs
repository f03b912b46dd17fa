//! Prometheus queries that must stay within their bounds while a wave soaks.

use serde::{Deserialize, Serialize};
use url::Url;
use utoipa::ToSchema;

use super::SecretName;
use crate::model::ids::DisplayText;
use crate::model::limits::QUERY_BYTES;
use crate::{Invalid, clip};

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Prometheus {
    /// What comes before `/api/v1/query`.
    #[schema(value_type = String)]
    pub url: Url,
    /// The secret that holds a bearer token.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub token_secret: Option<SecretName>,
    /// Signs with Tenantry's own role, for Amazon Managed Service for Prometheus in its region.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub sigv4: bool,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Metric {
    pub name: DisplayText,
    /// PromQL. Inside double quotes it may have `${{ tenant.id }}`, `tenant.namespace`, `tenant.plane`,
    /// `tenant.labels.KEY` and `tenant.vars.KEY`.
    pub query: String,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub min: Option<f64>,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub max: Option<f64>,
}

/// A placeholder of a query.
#[derive(Debug, Clone, Copy)]
pub enum TenantField<'a> {
    Id,
    Namespace,
    Plane,
    Label(&'a str),
    Var(&'a str),
}

/// Whether nobody on the way can read what is sent there.
pub fn is_private(url: &Url) -> bool {
    url.scheme() == "https"
        || (url.scheme() == "http" && matches!(url.host_str(), Some("127.0.0.1" | "localhost" | "[::1]")))
}

impl Prometheus {
    pub(super) fn check(&self) -> Result<(), Invalid> {
        let (url, has_credential) = (&self.url, self.sigv4 || self.token_secret.is_some());
        let problem = if !["http", "https"].contains(&url.scheme()) || url.query().is_some() || url.as_str().len() > 500
        {
            "give an http or https address with no query"
        } else if !url.username().is_empty() || url.password().is_some() {
            "take the login out of the url, and name a token_secret"
        } else if self.sigv4 && self.token_secret.is_some() {
            "give token_secret or sigv4, not both"
        } else if has_credential && !is_private(url) {
            "a credential is sent only over https"
        } else {
            return Ok(());
        };
        Err(Invalid::new("strategy.prometheus", problem))
    }
}

impl<'a> TenantField<'a> {
    fn parse(name: &'a str) -> Option<Self> {
        match name.strip_prefix("tenant.")? {
            "id" => Some(Self::Id),
            "namespace" => Some(Self::Namespace),
            "plane" => Some(Self::Plane),
            other => other.strip_prefix("labels.").map(Self::Label).or(other.strip_prefix("vars.").map(Self::Var)),
        }
    }
}

/// Where in a query some text is.
#[derive(Clone, Copy, PartialEq)]
enum Place {
    Code,
    Comment,
    Quoted { by: char, is_regex: bool },
}

impl Metric {
    pub(super) fn check(&self) -> Result<(), String> {
        match (self.min, self.max) {
            (None, None) => Err("give min, max or both".to_owned()),
            (Some(min), Some(max)) if min > max => Err("min is above max".to_owned()),
            _ if self.query.trim().is_empty() || self.query.len() > QUERY_BYTES => {
                Err(format!("give a query of at most {QUERY_BYTES} bytes"))
            }
            _ => self.query_for(|_| Some(String::new())).map(drop),
        }
    }

    /// Why `value` does not pass, if it does not.
    pub fn breach(&self, value: f64) -> Option<String> {
        let above = self.max.filter(|max| value > *max).map(|max| format!("above {max}"));
        let side = above.or(self.min.filter(|min| value < *min).map(|min| format!("below {min}")))?;
        Some(format!("the metric {} is {value}, which is {side}", self.name))
    }

    /// Each value stays text: it cannot end its string, and after `=~` or `!~` it matches only itself.
    pub fn query_for(&self, value_of: impl Fn(TenantField<'_>) -> Option<String>) -> Result<String, String> {
        let (mut query, mut rest, mut place) = (String::new(), self.query.as_str(), Place::Code);
        while let Some(next) = rest.chars().next() {
            if let Some((name, after)) = rest.strip_prefix("${{").and_then(|rest| rest.split_once("}}")) {
                let name = name.trim();
                let field =
                    TenantField::parse(name).ok_or_else(|| format!("{:?} is no placeholder", clip(name, 60)))?;
                let Place::Quoted { by: '"', is_regex } = place else {
                    return Err(format!("put {name} inside double quotes"));
                };
                query += &escape(&value_of(field).ok_or_else(|| format!("{name} is not set"))?, is_regex);
                rest = after;
                continue;
            }
            let mut length = next.len_utf8();
            match (place, next) {
                (Place::Code, '#') => place = Place::Comment,
                (Place::Code, '"' | '\'' | '`') => {
                    place = Place::Quoted { by: next, is_regex: query.trim_end().ends_with('~') }
                }
                (Place::Quoted { by: '"' | '\'', .. }, '\\') => {
                    length += rest[1..].chars().next().map_or(0, char::len_utf8)
                }
                (Place::Quoted { by, .. }, _) if by == next => place = Place::Code,
                (Place::Comment, '\n') => place = Place::Code,
                _ => {}
            }
            query += &rest[..length];
            rest = &rest[length..];
        }
        Ok(query)
    }
}

/// JSON's escapes are PromQL's too.
fn escape(value: &str, is_regex: bool) -> String {
    let mut text = String::new();
    for c in value.chars() {
        text.extend((is_regex && c.is_ascii_punctuation() && c != '_').then_some('\\'));
        text.push(c);
    }
    let quoted = serde_json::Value::from(text).to_string();
    quoted[1..quoted.len() - 1].to_owned()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn fill(query: &str) -> Result<String, String> {
        let metric = Metric { name: "it".parse().unwrap(), query: query.into(), min: None, max: None };
        metric.query_for(|_| Some(r#"a"} or x{y=".*"#.into()))
    }

    #[test]
    fn a_value_stays_text() {
        assert_eq!(fill(r#"up{a="\"${{ tenant.id }}"}"#).unwrap(), r#"up{a="\"a\"} or x{y=\".*"}"#);
        assert_eq!(fill(r#"up{a=~ "${{tenant.id}}-.*"}"#).unwrap(), r#"up{a=~ "a\\\"\\} or x\\{y\\=\\\"\\.\\*-.*"}"#);
        for query in ["up > ${{ tenant.id }}", "up{a='${{ tenant.id }}'}", "up # \"\n${{ tenant.id }}", "\"${{ id }}\""]
        {
            assert!(fill(query).is_err(), "{query}");
        }
    }
}
