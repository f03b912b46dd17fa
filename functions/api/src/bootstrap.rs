//! The manifests that attach a cluster to a plane. `infra/app-plane` applies the same files.

use std::collections::BTreeSet;

use tenantry_domain::describe;
use tenantry_domain::model::ids::TenantId;
use tenantry_domain::model::kubernetes::{lists_root_name, project_name, root_name};
use tenantry_domain::plane::Plane;
use tenantry_domain::tenant::TenantState;

use crate::model::Bootstrap;
use crate::{Api, Problem};

const ARGOCD: &str = include_str!("../../../infra/app-plane/charts/root/argocd.yaml");
const HUB: &str = include_str!("../../../infra/app-plane/charts/root/hub.yaml");
const CLUSTER: &str = include_str!("../../../infra/app-plane/charts/root/cluster.yaml");

const LAST_EXCLUSION: &str = "          - {path: $HELD_FOLDERS, exclude: true}\n";

/// The root is kept off the folders that people made, which have parent Applications of their own.
pub async fn of(api: &Api, plane: &Plane) -> Result<Bootstrap, Problem> {
    let at_argocd = if plane.hub().is_some() { format!("{ARGOCD}---\n{HUB}") } else { ARGOCD.to_owned() };
    let members = api.ops.store.member_states(&plane.id).await?;
    let has_foreign_set =
        |state: &TenantState| state.git().applied.as_ref().is_some_and(|it| it.applicationset.foreign.is_some());
    let adopted: BTreeSet<&TenantId> =
        members.iter().filter(|(_, state)| has_foreign_set(state)).map(|(id, _)| id).collect();
    let (mut unknown, mut warnings) = (Vec::new(), Vec::new());
    match api.ops.git.open_branch(plane.git()).await {
        Ok(branch) => {
            unknown.extend(branch.folders().filter_map(|it| it.parse().ok()).filter(|id| !members.contains_key(id)))
        }
        Err(error) => {
            warnings.push(format!("the root will take any folder that was not adopted: {}", describe(&error)))
        }
    }
    if adopted.is_empty() && (unknown.is_empty() || api.ops.clusters.why_detached(plane).is_some()) {
        warnings.extend(
            unknown
                .first()
                .map(|id| format!("the root will also deploy the folders that have no record, such as {id}")),
        );
        return Ok(by_side(&at_argocd, plane, warnings));
    }

    // Argo CD deletes the apps of a folder that the root gives up, so only the cluster can say what is safe to exclude.
    let text = match async { api.ops.clusters.connect(plane).await?.all_applications().await }.await {
        Ok(applications) => {
            let (root, top) = (root_name(&plane.id), format!("{}/", plane.git().path));
            let held = applications.iter().filter(|it| it.maker() == Some(&root));
            let held: BTreeSet<&str> = held.map(|it| it.metadata.name.as_str()).collect();
            let deployed = applications
                .iter()
                .filter_map(|it| it.path().trim_start_matches("./").strip_prefix(&top)?.split('/').next());
            let deployed: BTreeSet<&str> = deployed.collect();
            let foreign = unknown.iter().filter(|id| deployed.contains(id.as_str())).chain(adopted);
            let line = |id| LAST_EXCLUSION.replace("$HELD_FOLDERS", &format!("'{}'", plane.git().tenant_folder(id)));
            let exclusions: String = foreign.filter(|id| !held.contains(id.as_str())).map(line).collect();
            at_argocd.replace(LAST_EXCLUSION, &format!("{LAST_EXCLUSION}{exclusions}"))
        }
        Err(error) => {
            warnings.push(format!(
                "the root is left out, because people made some of the folders and the cluster cannot be read yet \
                 ({}); apply this, then run it again",
                describe(&error)
            ));
            let documents = at_argocd.split("\n---\n").filter(|document| !document.contains("$TENANT_FOLDERS"));
            Vec::from_iter(documents).join("\n---\n") + "\n"
        }
    };
    Ok(by_side(&text, plane, warnings))
}

fn by_side(at_argocd: &str, plane: &Plane, warnings: Vec<String>) -> Bootstrap {
    let at_argocd = fill(at_argocd, plane);
    match plane.hub() {
        Some(_) => Bootstrap { manifests: CLUSTER.to_owned(), hub_manifests: Some(at_argocd), warnings },
        None => Bootstrap { manifests: format!("{at_argocd}---\n{CLUSTER}"), hub_manifests: None, warnings },
    }
}

fn fill(text: &str, plane: &Plane) -> String {
    let (git, site) = (plane.git(), plane.argo_site());
    let (role, not_base) = match site.hub {
        // Planes that share a hub share no object there, so removing one leaves the others whole.
        Some(_) => (project_name(&plane.id), "{apps/*,applicationset.yaml}"),
        None => ("tenantry".to_owned(), "apps/*"),
    };
    let hub = site.hub.unwrap_or_default();
    let values = [
        ("$LISTS", lists_root_name(&plane.id)),
        ("$ROLE", role),
        ("$NOT_BASE", not_base.to_owned()),
        ("$ARGOCD_NAMESPACE", site.namespace.to_string()),
        ("$DESTINATION_KEY", site.destination.key().to_owned()),
        ("$DESTINATION_VALUE", site.destination.to_string()),
        ("$HUB_KEY", hub.key().to_owned()),
        ("$HUB_VALUE", hub.to_string()),
        ("$PROJECT", project_name(&plane.id)),
        ("$ROOT", root_name(&plane.id)),
        ("$GIT_URL", git.url.to_string()),
        ("$GIT_BRANCH", git.branch.to_string()),
        ("$TENANT_FOLDERS", format!("{}/*", git.path)),
        ("$DEFAULT_FOLDER", format!("{}/default", git.path)),
        ("$HELD_FOLDERS", format!("{}/*_*", git.path)),
    ];
    // With its `$` escaped, a value cannot be taken for a later token.
    let quoted = |value: &str| serde_json::json!(value).to_string().replace('$', "\\u0024");
    values.iter().fold(text.to_owned(), |text, (token, value)| text.replace(token, &quoted(value)))
}
