//! Reading, once for a whole batch, the versions, inputs and templates that its tenants need.

use std::collections::{BTreeMap, BTreeSet};

use tenantry_domain::git::TemplateSource;
use tenantry_domain::manifest::{Job, Library, Part};
use tenantry_domain::request::Failure;
use tenantry_gitops::{Git, TemplateError};
use tenantry_store::Store;

/// `library` has the jobs' target versions already.
pub async fn complete(
    library: &mut Library,
    (store, git): (&Store, &Git),
    jobs: &[&Job],
    with_leaving: bool,
) -> Result<(), tenantry_store::Error> {
    let present_urls: BTreeSet<_> = library.versions.values().map(|group| group.template.source.url.clone()).collect();
    let leaving = jobs.iter().filter(|_| with_leaving).flat_map(|job| job.leaving(library));
    let leaving = leaving.map(|(dir, app)| (Part::App(dir), &app.inputs));
    let earlier = jobs.iter().flat_map(|job| job.earlier_renders(library)).chain(leaving);
    let earlier: BTreeSet<_> = earlier.map(|(part, id)| (id.clone(), part)).collect();
    store.add_origins(library, earlier.iter().map(|(id, _)| id.clone()).collect()).await?;

    let mut wanted: BTreeMap<TemplateSource, BTreeSet<Part>> = BTreeMap::new();
    let earlier = earlier.into_iter().filter_map(|(id, part)| Some((library.origin(&id, &part).ok()?.1.clone(), part)));
    for (source, part) in jobs.iter().flat_map(|job| job.new_templates(library)).chain(earlier) {
        wanted.entry(source).or_default().insert(part);
    }
    for (source, parts) in wanted {
        let mut snapshot = git.open_commit(&source.url, &source.commit).await;
        // A repository that was moved still has the commit, at the URL that the group has now.
        for url in present_urls.iter().filter(|url| *url != &source.url) {
            if snapshot.is_err() {
                snapshot = git.open_commit(url, &source.commit).await.or(snapshot);
            }
        }
        for part in parts {
            let template = match &snapshot {
                Ok(snapshot) => snapshot.template(&source.path, &part).map_err(|error| match error {
                    TemplateError::Git(error) => unreadable(&error),
                    TemplateError::File(error) => {
                        Failure::new(error.to_string(), "Mend the template, then save and propagate.")
                    }
                }),
                Err(error) => Err(unreadable(error)),
            };
            library.templates.insert((source.clone(), part), template);
        }
    }
    Ok(())
}

fn unreadable(error: &tenantry_gitops::Error) -> Failure {
    let Failure { cause, next_step } = error.into();
    Failure::new(format!("the template cannot be read: {cause}"), next_step)
}
