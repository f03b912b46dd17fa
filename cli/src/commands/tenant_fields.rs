//! The flags that set a tenant's fields.

use anyhow::{Result, ensure};
use serde_json::{Value, json};
use tenantry_domain::model::ids::{Env, TierName};
use tenantry_domain::model::window::Window;

#[derive(clap::Args)]
pub struct Fields {
    /// A name for people
    #[arg(long)]
    display_name: Option<String>,
    /// One of its group's tiers
    #[arg(long)]
    tier: Option<TierName>,
    /// The name of its environment, for templates
    #[arg(long)]
    env: Option<Env>,
    /// A label for waves and filters. Can be repeated
    #[arg(long = "label", value_name = "KEY=VALUE", value_parser = pair)]
    labels: Vec<(String, String)>,
    /// A text value for templates. Can be repeated
    #[arg(long = "var", value_name = "KEY=VALUE", value_parser = pair)]
    vars: Vec<(String, String)>,
    /// A number, a boolean, a list or a map for templates. Can be repeated
    #[arg(long = "json-var", value_name = "KEY=JSON", value_parser = json_pair)]
    json_vars: Vec<(String, Value)>,
    /// When rollouts may change it, as "sat,sun 02:00-05:00 Asia/Seoul"
    #[arg(long, value_name = "DAYS FROM-TO ZONE", value_parser = window)]
    window: Option<Window>,
}

pub fn pair(text: &str) -> Result<(String, String), &'static str> {
    text.split_once('=').map(|(key, value)| (key.to_owned(), value.to_owned())).ok_or("write it as KEY=VALUE")
}

fn json_pair(text: &str) -> Result<(String, Value), String> {
    let (key, value) = pair(text)?;
    Ok((key, serde_json::from_str(&value).map_err(|error| format!("the value is not JSON: {error}"))?))
}

fn window(text: &str) -> Result<Window, String> {
    let words = Vec::from_iter(text.split([' ', ',']).filter(|word| !word.is_empty()));
    let advice = r#"write it as "sat,sun 02:00-05:00 Asia/Seoul""#;
    let [days @ .., hours, timezone] = &words[..] else { return Err(advice.to_owned()) };
    let (from, to) = hours.split_once('-').ok_or(advice)?;
    let days = Vec::from_iter(days.iter().map(|day| day.to_lowercase()));
    serde_json::from_value(json!({ "days": days, "from": from, "to": to, "timezone": timezone }))
        .map_err(|it| it.to_string())
}

impl Fields {
    /// Those that are given.
    pub fn body(self) -> Value {
        let vars = self.vars.into_iter().map(|(key, text)| (key, Value::from(text))).chain(self.json_vars);
        let fields = [
            ("display_name", json!(self.display_name)),
            ("tier", json!(self.tier)),
            ("env", json!(self.env)),
            ("window", json!(self.window)),
            ("labels", Value::from_iter(self.labels)),
            ("vars", Value::from_iter(vars)),
        ];
        fields.into_iter().filter(|(_, value)| !value.is_null() && value != &json!({})).collect()
    }

    /// A merge patch, which also takes away each of `unset`.
    pub fn patch(self, unset: &[String]) -> Result<Value> {
        let mut patch = self.body();
        for name in unset {
            match name.split_once('.') {
                Some((map @ ("vars" | "labels"), key)) => patch[map][key] = Value::Null,
                _ => {
                    let is_field = ["display_name", "tier", "env", "window"].contains(&name.as_str());
                    ensure!(is_field, "--unset {name}: name display_name, tier, env, window, vars.KEY or labels.KEY");
                    patch[name] = Value::Null;
                }
            }
        }
        ensure!(patch != json!({}), "there is nothing to set; give --tier, --var or another field");
        Ok(patch)
    }
}
