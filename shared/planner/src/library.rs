//! Reading, once for a whole batch, the versions, inputs and templates that its tenants need.

use std::collections::{BTreeMap, BTreeSet};

use tenantry_domain::manifest::{Job, Library, Template};
use tenantry_domain::model::failure::{Code, Failure};
use tenantry_domain::model::git::TemplateSource;
use tenantry_domain::model::ids::GroupId;
use tenantry_domain::model::part::Part;
use tenantry_gitops::{Archive, Fault, Git, TemplateError};
use tenantry_store::{Error, Store};

/// Adds the `targets`, and the lineage of their groups.
pub async fn add_targets(library: &mut Library, store: &Store, targets: BTreeSet<(GroupId, u64)>) -> Result<(), Error> {
    for group in BTreeSet::from_iter(targets.iter().map(|(group, _)| group)) {
        if !library.lineages.contains_key(group) {
            library.lineages.insert(group.clone(), store.ledger(group).await?.released().lineage.clone());
        }
    }
    add_versions(library, store, targets).await
}

async fn add_versions(library: &mut Library, store: &Store, versions: BTreeSet<(GroupId, u64)>) -> Result<(), Error> {
    let lacking = Vec::from_iter(versions.into_iter().filter(|version| !library.versions.contains_key(version)));
    library.versions.extend(store.group_versions(&lacking).await?);
    Ok(())
}

/// Adds what the jobs' folders were rendered from, and the other versions that their courses may lead to.
pub async fn add_origins(library: &mut Library, store: &Store, jobs: &[&Job]) -> Result<(), Error> {
    let versions = jobs.iter().flat_map(|job| job.versions(library)).collect();
    add_versions(library, store, versions).await?;
    let origins = jobs.iter().flat_map(|job| job.origins(library)).collect();
    store.add_origins(library, origins).await
}

pub async fn add_templates(library: &mut Library, git: &Git, templates: Vec<(TemplateSource, Part)>) {
    let known_urls: BTreeSet<_> = library.versions.values().map(|group| group.template.source.url.clone()).collect();
    let mut wanted: BTreeMap<TemplateSource, BTreeSet<Part>> = BTreeMap::new();
    for (source, part) in templates.into_iter().filter(|template| !library.templates.contains_key(template)) {
        wanted.entry(source).or_default().insert(part);
    }
    for (source, parts) in wanted {
        let mut snapshot = git.open_commit(&source.url, &source.commit).await;
        // A repository that was moved still has the commit, at the URL that the group has now.
        for url in known_urls.iter().filter(|url| *url != &source.url) {
            if snapshot.is_err() {
                snapshot = match git.open_commit(url, &source.commit).await {
                    Err(error) if !error.fault.may_pass() => snapshot,
                    moved => moved,
                };
            }
        }
        let is_rewritten = snapshot.as_ref().is_err_and(|error| matches!(error.fault, Fault::NoCommit(_)));
        let archive = if is_rewritten { Some(git.open_archive(&source.url).await) } else { None };
        for part in parts {
            let template = match (&snapshot, &archive) {
                (Ok(snapshot), _) => snapshot.template(&source, &part).map_err(unusable),
                (_, Some(Ok(archive))) => find_again(archive, (&source, &part), library),
                (_, Some(Err(error))) | (Err(error), None) => Err(unreadable(error)),
            };
            library.templates.insert((source.clone(), part), template);
        }
    }
}

/// The same files in any other commit do as well as the commit that is gone.
fn find_again(
    archive: &Archive,
    (source, part): (&TemplateSource, &Part),
    library: &Library,
) -> Result<Template, Failure> {
    let path = format!("{}/{part}", source.path);
    match archive.find(source, part, |files| library.is_template_of(source, part, files)) {
        Ok(Some(files)) => Template::compile(path, files).map_err(|error| unusable(error.into())),
        Ok(None) => Err(Failure::new(
            Code::RevisionMissing,
            format!("{} has no commit {} any more, and no other has the same {path}", source.url, source.commit),
            "Push that commit again under any tag and retry, or save the group and propagate.",
        )),
        Err(error) => Err(unreadable(&error)),
    }
}

fn unusable(error: TemplateError) -> Failure {
    match error {
        TemplateError::Git(error) => unreadable(&error),
        TemplateError::File(error) => {
            Failure::new(Code::InvalidTemplate, error.to_string(), "Mend the template, then save and propagate.")
        }
    }
}

fn unreadable(error: &tenantry_gitops::Error) -> Failure {
    let failure = Failure::from(error);
    Failure { cause: format!("the template cannot be read: {}", failure.cause), ..failure }
}
