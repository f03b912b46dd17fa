//! What must not be copied into every tenant's folder: secrets, and one name for all.

use std::collections::{BTreeMap, BTreeSet};

use base64::Engine;
use base64::engine::general_purpose::STANDARD;
use tenantry_domain::{clip, join};

use super::{Hits, Tenant};
use crate::Rule;
use crate::render::Unit;
use crate::source::is_kustomization;
use crate::stand_in::{TENANT, UNKNOWN};
use crate::tree::{Node, Origin, Place};

/// Of Kubernetes and of common add-ons. A Namespace has a rule of its own.
const CLUSTER_SCOPED: [&str; 31] = [
    "APIService",
    "CSIDriver",
    "ClusterAnalysisTemplate",
    "ClusterExternalSecret",
    "ClusterIssuer",
    "ClusterPolicy",
    "ClusterRole",
    "ClusterRoleBinding",
    "ClusterSecretStore",
    "ClusterTriggerAuthentication",
    "ClusterWorkflowTemplate",
    "CustomResourceDefinition",
    "EC2NodeClass",
    "FlowSchema",
    "GatewayClass",
    "IngressClass",
    "IngressClassParams",
    "MutatingAdmissionPolicy",
    "MutatingAdmissionPolicyBinding",
    "MutatingWebhookConfiguration",
    "NodePool",
    "PersistentVolume",
    "PriorityClass",
    "PriorityLevelConfiguration",
    "RuntimeClass",
    "StorageClass",
    "ValidatingAdmissionPolicy",
    "ValidatingAdmissionPolicyBinding",
    "ValidatingWebhookConfiguration",
    "VolumeAttributesClass",
    "VolumeSnapshotClass",
];

/// Looks at files too, because a value is in Git whether or not it is applied.
pub fn secrets(unit: &Unit<'_>, hits: &mut Hits) {
    let mut exposed: BTreeMap<&Place, BTreeSet<&str>> = BTreeMap::new();
    for secret in unit.written.iter().chain(&unit.objects).filter(|object| object.kind() == "Secret") {
        for (field, values) in ["data", "stringData"].into_iter().filter_map(|it| Some((it, secret.get(it)?))) {
            let each = values.entries().iter().map(|(key, value)| (key.as_str(), value)).chain([(field, values)]);
            for (key, _) in each.filter(|(key, value)| !is_user_name(key) && is_in_git(unit, value)) {
                exposed.entry(&values.place).or_default().insert(if key.contains(UNKNOWN) { "a key" } else { key });
            }
        }
    }
    for (place, keys) in exposed {
        hits.add(Rule::SecretInGit, place, format!("the Secret's value for {} ends up in Git", clip(&join(keys), 200)));
    }
    for generator in kustomizations(unit).flat_map(|kustomization| kustomization.items_at("secretGenerator")) {
        if ["literals", "files", "envs", "env"].iter().any(|field| generator.get(field).is_some()) {
            hits.add(Rule::SecretInGit, &generator.place, "the generated Secret takes its values from Git");
        }
    }
}

/// A Secret often has one beside the password, and it opens nothing.
fn is_user_name(key: &str) -> bool {
    let key = key.to_lowercase();
    let last_word = key.rsplit(['_', '-', '.']).next().unwrap_or_default();
    last_word == "user" || key.replace(['_', '-'], "").ends_with("username")
}

fn is_in_git(unit: &Unit<'_>, value: &Node) -> bool {
    // SOPS's ciphertext, and a pointer for Argo CD's Vault plugin.
    let is_harmless = |text: &str| text.is_empty() || text.starts_with("ENC[") || text.starts_with("<path:");
    let Some(text) = value.text().filter(|text| !is_harmless(text)) else { return false };
    // What Helm makes up, such as a random password, is not in Git. What it takes from the values is.
    let is_in_values = |text: &str| unit.steered("", text).is_some();
    value.origin != Origin::Computed
        || is_in_values(text)
        || STANDARD.decode(text).is_ok_and(|bytes| is_in_values(&String::from_utf8_lossy(&bytes)))
}

pub fn namespaces(unit: &Unit<'_>, hits: &mut Hits) {
    // A kustomization's namespace replaces those of its objects.
    let overriding = unit.steering().filter(|it| is_kustomization(&it.place.file)).and_then(|it| it.get("namespace"));
    let own = unit.objects_or_written().iter().filter(|_| overriding.is_none()).filter_map(|object| {
        object.at(if object.kind() == "Namespace" { "metadata.name" } else { "metadata.namespace" })
    });
    let nested = kustomizations(unit).filter(|_| overriding.is_none()).filter_map(|it| it.get("namespace"));
    for namespace in own.chain(nested).chain(overriding) {
        let Some(name) = namespace.text().filter(|name| !name.is_empty()) else { continue };
        let written = if namespace.origin == Origin::Computed {
            unit.steered("namespace", name).or(unit.steered("namespaceoverride", name))
        } else {
            Some(namespace)
        };
        if let Some(written) = written.filter(|written| written.origin == Origin::Literal) {
            hits.add(Rule::HardCodedNamespace, &written.place, format!("the namespace is {name} for every tenant"));
        }
    }
}

pub fn cluster_objects(unit: &Unit<'_>, tenant: &Tenant<'_>, hits: &mut Hits) {
    let definitions = tenant.all("CustomResourceDefinition").filter(|it| it.text_at("spec.scope") == Some("Cluster"));
    let kinds: Vec<&str> = definitions.filter_map(|it| it.text_at("spec.names.kind")).chain(CLUSTER_SCOPED).collect();
    for object in unit.objects.iter().filter(|object| kinds.contains(&object.kind())) {
        let Some(name) = object.at("metadata.name").filter(|name| !name.is_unknown()) else { continue };
        if !object.name().contains(TENANT) {
            let problem = format!("{} {} has that name for every tenant", object.kind(), object.name());
            hits.add(Rule::SharedClusterObject, &name.place, problem);
        }
    }
}

fn kustomizations<'a>(unit: &'a Unit<'_>) -> impl Iterator<Item = &'a Node> {
    unit.written.iter().filter(|document| is_kustomization(&document.place.file))
}
