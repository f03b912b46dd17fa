//! `${{ … }}`: finding placeholders in text, and the values that they stand for.

use serde_json::Value;

use crate::clip;
use crate::manifest::files::Problem;
use crate::manifest::yaml::scalar;
use crate::model::ids::{AppDir, ImageName};
use crate::model::image::AppImages;
use crate::model::inputs::{Settings, Vars, is_var_key};

const OPEN: &str = "${{";
const CLOSE: &str = "}}";

#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord)]
pub enum Name {
    TenantId,
    TenantNamespace,
    Env,
    AppFolder,
    /// Of the image with that name, or else of the app's first.
    Image(Option<ImageName>, ImageField),
    Var(String),
    Infra(String),
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub enum ImageField {
    Whole,
    Repository,
    Tag,
}

#[derive(Debug, Clone, PartialEq)]
pub struct Placeholder {
    pub name: Name,
    pub line: usize,
    /// Marked `| raw`: the template vouches for the value where Tenantry cannot escape it.
    pub is_raw: bool,
    /// An id or a tag that is a whole unquoted value of an inline patch, where `1.10` would become a number.
    pub is_patch_value: bool,
}

#[derive(Debug, Clone)]
pub enum Piece {
    Text(String),
    Placeholder(Placeholder),
}

/// Splits `source` at its placeholders, and resolves the `$${{` escape.
pub fn scan(source: &str) -> Result<Vec<Piece>, Problem> {
    let mut pieces = Vec::new();
    let mut line = 1;
    let mut rest = source;
    while let Some((before, after)) = rest.split_once(OPEN) {
        line += before.matches('\n').count();
        if let Some(before) = before.strip_suffix('$') {
            pieces.push(Piece::Text(format!("{before}{OPEN}")));
            rest = after;
            continue;
        }
        let Some((inside, after)) = after.split_once(CLOSE).filter(|(inside, _)| !inside.contains('\n')) else {
            return Err(Problem::at(
                line,
                "a placeholder is not closed with }} on its line; write $${{ for the text ${{",
            ));
        };
        let marked = inside.split_once('|').filter(|(_, mark)| mark.trim() == "raw").map(|(name, _)| name);
        let name = parse_name(marked.unwrap_or(inside).trim()).ok_or_else(|| unknown(inside.trim(), line))?;
        let placeholder = Placeholder { name, line, is_raw: marked.is_some(), is_patch_value: false };
        pieces.extend([Piece::Text(before.to_owned()), Piece::Placeholder(placeholder)]);
        rest = after;
    }
    pieces.push(Piece::Text(rest.to_owned()));
    Ok(pieces)
}

fn parse_name(text: &str) -> Option<Name> {
    Some(match text.split_once('.').unwrap_or((text, "")) {
        ("tenant", "id") => Name::TenantId,
        ("tenant", "namespace") => Name::TenantNamespace,
        ("env", "") => Name::Env,
        ("app", "name") => Name::AppFolder,
        ("app", field) => Name::Image(None, parse_field(field)?),
        ("images", rest) => {
            let (image, field) = rest.rsplit_once('.')?;
            Name::Image(Some(image.parse().ok()?), parse_field(field)?)
        }
        ("vars", key) if is_var_key(key) => Name::Var(key.to_owned()),
        ("infra", key) if is_var_key(key) => Name::Infra(key.to_owned()),
        _ => return None,
    })
}

fn parse_field(text: &str) -> Option<ImageField> {
    match text {
        "image" => Some(ImageField::Whole),
        "repository" => Some(ImageField::Repository),
        "tag" => Some(ImageField::Tag),
        _ => None,
    }
}

fn unknown(name: &str, line: usize) -> Problem {
    let known = "tenant.id, tenant.namespace, env, app.name, app.image, app.repository, app.tag, \
                 images.<name>.image, .repository or .tag, vars.<key> or infra.<output>";
    let name = clip(name, 80);
    Problem::at(line, format!("unknown placeholder {name:?}; use {known}, or write $${{{{ to keep the text"))
}

/// What placeholders stand for in one folder of one tenant.
#[derive(Clone, Copy)]
pub struct Values<'a> {
    pub tenant: &'a str,
    pub namespace: &'a str,
    pub settings: &'a Settings,
    pub infra: &'a Vars,
    /// `None` in `base/`.
    pub app: Option<(&'a AppDir, &'a AppImages)>,
}

impl Placeholder {
    /// Ids, names and tags are words, so only these can hold another language's syntax.
    pub fn is_guarded(&self) -> bool {
        !self.is_raw && matches!(self.name, Name::Var(_) | Name::Infra(_))
    }

    /// For a guarded value that holds `what`. The value itself may be a secret, and is not shown.
    pub fn refuse(&self, what: &str) -> Problem {
        let name = match &self.name {
            Name::Var(key) => format!("vars.{key}"),
            Name::Infra(key) => format!("infra.{key}"),
            _ => "the value".to_owned(),
        };
        let text = format!(
            "{name} holds {what}, which could change the script, patch or file around it; \
             change the value, or write ${{{{ {name} | raw }}}} if that is meant"
        );
        Problem::at(self.line, text)
    }

    pub fn value(&self, values: &Values<'_>) -> Result<Value, Problem> {
        let missing = |text: String| Problem::at(self.line, text);
        let unset = |name: &str| missing(format!("{name} is not set on the group, the plane or the tenant"));
        let app = || values.app.ok_or_else(|| missing("app.* placeholders work only under apps/".into()));
        Ok(match &self.name {
            Name::TenantId => values.tenant.into(),
            Name::TenantNamespace => values.namespace.into(),
            Name::Env => values.settings.env.as_ref().ok_or_else(|| unset("env"))?.as_str().into(),
            Name::AppFolder => app()?.0.as_str().into(),
            Name::Image(name, field) => {
                let image = match name {
                    Some(name) => {
                        app()?.1.named(name).ok_or_else(|| format!("the group has no tag for the image {name}"))
                    }
                    None => app()?.1.first().ok_or_else(|| "the app has no image".to_owned()),
                };
                match (image.map_err(missing)?, field) {
                    (image, ImageField::Whole) => image.to_string().into(),
                    (image, ImageField::Repository) => image.repository.as_str().into(),
                    (image, ImageField::Tag) => image.tag.as_str().into(),
                }
            }
            Name::Var(key) => values.settings.vars.get(key).ok_or_else(|| unset(&format!("vars.{key}")))?.clone(),
            Name::Infra(key) => {
                let absent = || missing(format!("infra.{key} is not an output of the tenant's infrastructure"));
                values.infra.get(key).ok_or_else(absent)?.clone()
            }
        })
    }

    /// The value as part of a string.
    pub fn text(&self, values: &Values<'_>) -> Result<String, Problem> {
        match self.value(values)? {
            Value::String(text) if self.is_patch_value && scalar::is_misread_unquoted(&text) => {
                Ok(scalar::double_quoted(&text))
            }
            Value::String(text) => Ok(text),
            value @ (Value::Number(_) | Value::Bool(_)) => Ok(value.to_string()),
            _ => Err(Problem::at(
                self.line,
                "the value is a list, a map or null, so the placeholder must be a whole unquoted YAML value",
            )),
        }
    }
}

/// Joins `pieces`, passing the text of each value through `write`.
pub fn fill(
    pieces: &[Piece],
    values: &Values<'_>,
    mut write: impl FnMut(String, &Placeholder) -> Result<String, Problem>,
) -> Result<String, Problem> {
    let mut filled = String::new();
    for piece in pieces {
        match piece {
            Piece::Text(text) => filled.push_str(text),
            Piece::Placeholder(placeholder) => filled.push_str(&write(placeholder.text(values)?, placeholder)?),
        }
    }
    Ok(filled)
}

pub fn placeholders(pieces: &[Piece]) -> impl Iterator<Item = &Placeholder> {
    pieces.iter().filter_map(|piece| match piece {
        Piece::Placeholder(placeholder) => Some(placeholder),
        Piece::Text(_) => None,
    })
}
