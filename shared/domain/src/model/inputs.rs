//! The `env` and `vars` that a tenant inherits, and the stored record of what a folder was rendered from.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use serde_json::Value;
use utoipa::ToSchema;

use super::ids::{Env, GroupId, InputsId, is_word};
use super::limits;
use crate::{Invalid, clip};

pub type Vars = BTreeMap<String, Value>;

/// What a group, a plane or a tenant contributes to templates.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Settings {
    #[serde(default)]
    pub env: Option<Env>,
    #[serde(default)]
    #[schema(value_type = BTreeMap<String, Value>)]
    pub vars: Vars,
}

impl Settings {
    /// These settings, with `env` and whole keys of `vars` replaced by those that `nearer` sets.
    pub fn overridden_by(mut self, nearer: &Self) -> Self {
        self.env = nearer.env.clone().or(self.env);
        self.vars.extend(nearer.vars.clone());
        self
    }

    pub fn check(&self) -> Result<(), Invalid> {
        check_vars("vars", &self.vars)
    }
}

/// Refuses values that could not be stored, or named in a template.
pub fn check_vars(field: &str, vars: &Vars) -> Result<(), Invalid> {
    for (key, value) in vars {
        let field = format!("{field}.{}", clip(key, 80));
        if !is_var_key(key) {
            return Err(Invalid::new(field, "name it with at most 64 letters, digits, `_` and `-`"));
        }
        check_value(value, 1).map_err(|problem| Invalid::new(field, problem))?;
    }
    let bytes = serde_json::json!(vars).to_string().len();
    if bytes > limits::VARS_BYTES {
        return Err(Invalid::new(field, format!("{bytes} bytes as JSON is over the limit of {}", limits::VARS_BYTES)));
    }
    Ok(())
}

pub(crate) fn is_var_key(key: &str) -> bool {
    is_word(key, 64, "_-")
}

/// Refuses what DynamoDB could not store.
fn check_value(value: &Value, depth: usize) -> Result<(), String> {
    if depth > limits::VARS_DEPTH {
        return Err(format!("it nests deeper than the limit of {}", limits::VARS_DEPTH));
    }
    match value {
        Value::Array(items) => items.iter().try_for_each(|item| check_value(item, depth + 1)),
        Value::Object(entries) if entries.contains_key("") => Err("a key in it is empty".into()),
        Value::Object(entries) => entries.values().try_for_each(|item| check_value(item, depth + 1)),
        Value::Number(number) if number.as_f64().is_some_and(|n| n != 0.0 && !(1e-30..1e30).contains(&n.abs())) => {
            Err(format!("{number} is too large or too small to store; pass it as a string"))
        }
        _ => Ok(()),
    }
}

/// Everything but the tenant's name and the image that went into a render. Stored once under its hash, so a
/// tenant's state holds only the id, and a later tag change can render again with the values of that time.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize)]
pub struct Inputs {
    pub group: GroupId,
    pub version: u64,
    #[serde(flatten)]
    pub settings: Settings,
    /// The outputs of the tenant's infrastructure.
    #[serde(default)]
    pub infra: Vars,
    /// Of the tenant's own values.
    #[serde(default, skip_serializing_if = "super::revisions::is_first")]
    pub revision: u64,
}

impl Inputs {
    pub fn id(&self) -> InputsId {
        InputsId::of(&serde_json::json!(self).to_string())
    }
}

pub(crate) fn check_labels(field: &str, labels: &BTreeMap<String, String>) -> Result<(), Invalid> {
    if labels.len() > limits::LABELS {
        return Err(Invalid::new(field, format!("the limit is {} labels", limits::LABELS)));
    }
    for (key, value) in labels {
        if !is_word(key, 63, "._-/") || value.chars().count() > 63 || value.contains(char::is_control) {
            let problem = "use a key of letters, digits and `._-/`, and one line of text, each at most 63 long";
            return Err(Invalid::new(format!("{field}.{}", clip(key, 80)), problem));
        }
    }
    Ok(())
}
