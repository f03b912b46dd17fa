//! An app's Kubernetes Secret, which is made from an entry in Secrets Manager. No type here can be printed.

use std::collections::BTreeMap;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::Deserialize;
use serde_json::{Value, json};

use super::Meta;
use crate::model::entry::VersionId;
use crate::model::ids::{AppDir, TenantId, is_word};
use crate::model::kubernetes::{APP_LABEL, TENANT_LABEL};

const MANAGER_LABEL: &str = "app.kubernetes.io/managed-by";
const MANAGER: &str = "tenantry";

pub fn is_made_for(secret: &Meta, app: &AppDir) -> bool {
    secret.name == app.as_str()
        && secret.label(MANAGER_LABEL) == Some(MANAGER)
        && secret.label(APP_LABEL) == Some(app.as_str())
}

#[derive(Deserialize)]
pub struct Secret {
    pub metadata: Meta,
    #[serde(default)]
    data: BTreeMap<String, String>,
}

impl Secret {
    pub fn was_rotated_to(&self, version: &VersionId) -> bool {
        self.metadata.annotations.rotated.as_ref() == Some(version)
    }
}

/// A workload whose pods may read a Secret.
#[derive(Deserialize)]
pub struct Reader {
    pub metadata: Meta,
    #[serde(default)]
    spec: Value,
}

impl Reader {
    /// The patch that restarts its pods, if they read the app's Secret and have not restarted for `version` yet.
    pub fn restart(&self, app: &AppDir, version: &VersionId) -> Option<Value> {
        let stamp = format!("secrets.tenantry.io/{app}");
        let has_restarted = self.spec["template"]["metadata"]["annotations"][&stamp] == json!(version);
        (self.reads(app) && !has_restarted)
            .then(|| json!({ "spec": { "template": { "metadata": { "annotations": { stamp: version } } } } }))
    }

    pub fn reads(&self, app: &AppDir) -> bool {
        names_secret(&self.spec["template"]["spec"], app.as_str())
    }
}

fn names_secret(part: &Value, name: &str) -> bool {
    match part {
        Value::Array(items) => items.iter().any(|item| names_secret(item, name)),
        Value::Object(fields) => fields.iter().any(|(key, value)| match key.as_str() {
            "secret" | "secretRef" | "secretKeyRef" => value["name"] == name || value["secretName"] == name,
            _ => names_secret(value, name),
        }),
        Value::Null | Value::Bool(_) | Value::Number(_) | Value::String(_) => false,
    }
}

/// The keys of an entry, with their values in base64.
pub struct Entry(BTreeMap<String, String>);

impl Entry {
    /// The error names no key either, because in a malformed entry a key may be part of a value.
    pub fn parse(text: &str) -> Result<Self, &'static str> {
        let Ok(Value::Object(fields)) = serde_json::from_str(text.trim_start_matches('\u{feff}')) else {
            return Err("it must be a JSON object, with a key for each value");
        };
        let encode = |(key, value): (String, Value)| match value {
            _ if !is_word(&key, 253, "._-") => Err("each key must be letters, digits and `._-`"),
            Value::Null => Err("no value may be null"),
            Value::String(text) => Ok((key, BASE64_STANDARD.encode(text))),
            other => Ok((key, BASE64_STANDARD.encode(other.to_string()))),
        };
        fields.into_iter().map(encode).collect::<Result<_, _>>().map(Self)
    }

    /// The Secret, which has the app's name. `replacing` is the version that it may overwrite. `rotated` is set if
    /// its readers are to restart, so that this is still known after a crash.
    pub fn manifest(
        &self,
        tenant: &TenantId,
        app: &AppDir,
        replacing: Option<&str>,
        rotated: Option<&VersionId>,
    ) -> Value {
        let labels = json!({ MANAGER_LABEL: MANAGER, TENANT_LABEL: tenant, APP_LABEL: app });
        let mut annotations = json!({ "tenantry.io/keys": self.0.keys().cloned().collect::<Vec<_>>().join(",") });
        if let Some(version) = rotated {
            annotations["tenantry.io/rotated"] = json!(version);
        }
        let metadata =
            json!({ "name": app, "labels": labels, "annotations": annotations, "resourceVersion": replacing });
        json!({ "metadata": metadata, "data": self.0 })
    }

    pub fn is_held_by(&self, secret: &Secret) -> bool {
        self.0 == secret.data
    }

    /// Whether `secret` holds nothing that only it has. What Tenantry wrote may have been rotated or dropped from the
    /// entry since, but what someone else wrote must be in the entry with that very value.
    pub fn could_replace(&self, secret: &Secret, app: &AppDir) -> bool {
        let ours = if is_made_for(&secret.metadata, app) { secret.metadata.annotations.keys.as_str() } else { "" };
        let is_covered =
            |(key, value): (&String, &String)| ours.split(',').any(|it| it == key) || self.0.get(key) == Some(value);
        secret.metadata.name == app.as_str() && secret.data.iter().all(is_covered)
    }
}
