//! What must not be copied into every tenant's folder: secrets, and one namespace for all.

use base64::Engine;
use base64::engine::general_purpose::STANDARD;

use super::Hits;
use crate::Rule;
use crate::render::Unit;
use crate::source::is_kustomization;
use crate::tree::{Node, Origin};

/// Looks at files too, because a value is in Git whether or not it is applied.
pub fn secrets(unit: &Unit<'_>, hits: &mut Hits) {
    for secret in unit.written.iter().chain(&unit.objects).filter(|object| object.kind() == "Secret") {
        for values in ["data", "stringData"].into_iter().filter_map(|field| secret.get(field)) {
            let mut each = values.entries().iter().map(|(_, value)| value).chain([values]);
            if each.any(|value| is_in_git(unit, value)) {
                hits.add(Rule::SecretInGit, &values.place, "the Secret has a value that ends up in Git");
            }
        }
    }
    for generator in kustomizations(unit).flat_map(|kustomization| kustomization.items_at("secretGenerator")) {
        if ["literals", "files", "envs", "env"].iter().any(|field| generator.get(field).is_some()) {
            hits.add(Rule::SecretInGit, &generator.place, "the generated Secret takes its values from Git");
        }
    }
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

fn kustomizations<'a>(unit: &'a Unit<'_>) -> impl Iterator<Item = &'a Node> {
    unit.written.iter().filter(|document| is_kustomization(&document.place.file))
}
