//! Holding the branch, and each revision that Argo CD names, against a tenant's change.

use tenantry_domain::cluster::Freshness;
use tenantry_domain::cluster::verify::ArgoState;
use tenantry_domain::manifest::{Change, Undone};
use tenantry_domain::model::ids::CommitId;
use tenantry_domain::tenant::Tenant;
use tenantry_gitops::{Error, History};

/// A change that the branch no longer holds.
pub struct TakenBack {
    pub undone: Undone,
    /// The commit that took it back, in words.
    pub by: String,
}

/// Fills in `argo.freshness`. A soak's recheck needs no history.
pub fn compare(history: Option<&History>, tenant: &Tenant, argo: &mut ArgoState) -> Result<Option<TakenBack>, Error> {
    let (id, state) = (tenant.id(), tenant.state());
    let Some(unverified) = &state.health().unverified else { return Ok(None) };
    if unverified.is_recheck {
        let any_commit = Freshness { compared: true, failed_sync: false };
        argo.freshness = argo.applications.keys().map(|name| (name.clone(), any_commit)).collect();
        return Ok(None);
    }
    let Some((history, ours)) = history.zip(unverified.commit.as_ref()) else { return Ok(None) };
    let change = state.git().applied.as_ref().map(|applied| Change { tenant: id, applied, unverified });
    let paths = change.as_ref().map(Change::paths).unwrap_or_default();
    let our_files = history.read(ours, id, &paths)?;
    let undone_at = |commit: &CommitId| {
        let files = if commit == ours { our_files.clone() } else { history.read(commit, id, &paths)? };
        Ok::<_, Error>(match (&change, files) {
            (None, folder) => folder.map(|_| Undone::default()),
            (Some(change), files) => {
                let files = files.unwrap_or_default();
                change.undone(&files, our_files.as_ref().unwrap_or(&files))
            }
        })
    };

    if let Some(undone) = undone_at(&history.tip())? {
        let mut by = format!("the branch, at {:.7},", history.tip());
        for entry in history.log(id)?.into_iter().take_while(|entry| &entry.id != ours) {
            if undone_at(&entry.id)?.is_none() {
                break;
            }
            by = format!("commit {:.7} ({}: {})", entry.id, entry.author, entry.subject);
        }
        return Ok(Some(TakenBack { undone, by }));
    }
    for (name, application) in &argo.applications {
        // Of several sources, those in other repositories are at commits that this one does not have.
        let carries = |folders: Vec<(&str, &str)>| {
            let each = folders.into_iter().map(|(path, revision)| history.carries(revision, ours, id, path));
            each.collect::<Result<Vec<_>, _>>().map(|each| each.contains(&true))
        };
        let freshness =
            Freshness { compared: carries(application.compared())?, failed_sync: carries(application.failed())? };
        argo.freshness.insert(name.clone(), freshness);
    }
    Ok(None)
}
