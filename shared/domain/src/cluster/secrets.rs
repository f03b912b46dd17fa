//! An app's Kubernetes Secret, which is made from an entry in Secrets Manager. No type here can be printed.

use std::collections::BTreeMap;

use base64::prelude::{BASE64_STANDARD, Engine};
use serde::Deserialize;
use serde_json::{Value, json};

use super::Meta;
use crate::group::Delivery;
use crate::model::ids::{AppDir, GroupId, TenantId, is_word};
use crate::model::kubernetes::{APP_LABEL, TENANT_LABEL};

const MANAGER_LABEL: &str = "app.kubernetes.io/managed-by";
const MANAGER: &str = "tenantry";

/// The names of the entries to try, in order, without the installation's prefix.
pub fn entry_names(tenant: &TenantId, app: &AppDir, (group, delivery): (&GroupId, &Delivery)) -> Vec<String> {
    let shared = delivery.shared_secrets.contains(app).then(|| shared_entry_name(group, app));
    [format!("tenant-secrets/{tenant}/{app}")].into_iter().chain(shared).collect()
}

pub fn shared_entry_name(group: &GroupId, app: &AppDir) -> String {
    format!("group-secrets/{group}/{app}")
}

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

    /// The Secret, which has the app's name. `replacing` is the version that it may overwrite.
    pub fn manifest(&self, tenant: &TenantId, app: &AppDir, replacing: Option<&str>) -> Value {
        let labels = json!({ MANAGER_LABEL: MANAGER, TENANT_LABEL: tenant, APP_LABEL: app });
        let annotations = json!({ "tenantry.io/keys": self.0.keys().cloned().collect::<Vec<_>>().join(",") });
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
