//! Following a deletion that does not end, through owners and finalizers, down to what holds it.

use super::Object;
use crate::join;
use crate::model::ids::TenantId;
use crate::model::kubernetes::Kind;

/// Finalizers that only wait for the objects below, so they are never the cause while any is left.
const CASCADING: [&str; 2] = ["foregroundDeletion", "resources-finalizer.argocd.argoproj.io"];

/// A line for each object that holds up a deletion, the deepest first. `objects` are one tenant's.
pub fn find(tenant: &TenantId, objects: &[Object]) -> Vec<String> {
    let owns = |owner: &Object, object: &Object| {
        object.meta.owner_references.iter().any(|reference| reference.uid == owner.meta.uid)
            || (owner.kind == Kind::APPLICATION && object.meta.application(tenant.as_str()) == Some(&owner.meta.name))
    };
    let deleting: Vec<&Object> = objects.iter().filter(|object| object.meta.is_deleting()).collect();
    let mut blockers = Vec::new();
    for &object in &deleting {
        let is_cascading = |finalizer: &&String| CASCADING.iter().any(|name| finalizer.starts_with(name));
        let holds: Vec<_> = object.meta.finalizers.iter().filter(|finalizer| !is_cascading(finalizer)).collect();
        let cause = match holds.as_slice() {
            [] if deleting.iter().any(|child| owns(object, child)) => continue,
            [] if object.kind == Kind::POD => "its node has not confirmed that it stopped".to_owned(),
            [] if object.meta.finalizers.is_empty() => continue,
            [] => format!("it is held by the finalizer {}", join(&object.meta.finalizers)),
            [only] if *only == "kubernetes.io/pvc-protection" => format!("it is held by {only} while a pod uses it"),
            _ => format!("it is held by the finalizer {}", join(&holds)),
        };
        // Bounded, because owners can form a cycle.
        let owner_of = |object: &&Object| deleting.iter().copied().find(|owner| owns(owner, object));
        let mut chain: Vec<&Object> = std::iter::successors(Some(object), owner_of).take(12).collect();
        chain.reverse();
        let path = chain.iter().map(ToString::to_string).collect::<Vec<_>>().join(" > ");
        blockers.push(((chain.len(), !holds.is_empty()), format!("{path}: {cause}")));
    }
    blockers.sort_by_key(|(rank, _)| std::cmp::Reverse(*rank));
    blockers.into_iter().map(|(_, line)| line).collect()
}
