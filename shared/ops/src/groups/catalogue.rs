//! Reading the registry and the template for a group.

use std::collections::BTreeMap;

use tenantry_domain::Invalid;
use tenantry_domain::catalogue::{Catalogue, Image, RegistryScope};
use tenantry_domain::group::{GroupContent, GroupTemplate, Outline};
use tenantry_domain::manifest::{Template, check_templates};
use tenantry_domain::model::git::{GitUrl, RefName, RepoPath, TemplateSource};
use tenantry_domain::model::limits::APPS_IN_GROUP;
use tenantry_domain::model::part::Part;
use tenantry_gitops::{Fault, Snapshot, TemplateError};

use crate::{Error, Ops};

/// A template, before its ref is resolved.
pub struct TemplateRef {
    pub url: GitUrl,
    /// Defaults to the repository's default branch.
    pub reference: Option<RefName>,
    pub path: RepoPath,
}

impl From<&GroupTemplate> for TemplateRef {
    fn from(GroupTemplate { source, reference, .. }: &GroupTemplate) -> Self {
        Self { url: source.url.clone(), reference: Some(reference.clone()), path: source.path.clone() }
    }
}

impl TemplateRef {
    /// At the commit that the ref points at now.
    pub(super) async fn open(&self, ops: &Ops) -> Result<(GroupTemplate, Snapshot), Error> {
        let (reference, snapshot) = ops.git.open_ref(&self.url, self.reference.as_ref()).await.map_err(|error| {
            let is_bad_ref = matches!(error.fault, Fault::NoRevision(_));
            Error::git(if is_bad_ref { "template.ref" } else { "template.url" }, error)
        })?;
        let source = TemplateSource { url: self.url.clone(), path: self.path.clone(), commit: snapshot.commit() };
        Ok((GroupTemplate { source, reference, parts: BTreeMap::new() }, snapshot))
    }
}

/// The apps that can be offered, as the registry and the template are now.
pub async fn candidates(ops: &Ops, template: &TemplateRef, registry: &RegistryScope) -> Result<Catalogue, Error> {
    let (_, mut snapshot) = template.open(ops).await?;
    read(ops, registry, &template.path, &mut snapshot, |image| image.folder.is_some()).await
}

/// Tags are read only for the images that `needs_tags`, because the registry throttles those calls.
pub(super) async fn read(
    ops: &Ops,
    scope: &RegistryScope,
    path: &RepoPath,
    snapshot: &mut Snapshot,
    needs_tags: impl Fn(&Image) -> bool,
) -> Result<Catalogue, Error> {
    let folders = snapshot.app_folders(path).map_err(|error| Error::git("template.path", error))?;
    let repositories = ops.registry.repositories().await?;
    let names: Vec<_> = repositories.iter().filter_map(|repository| scope.image_name(&repository.name)).collect();
    let settings = ops.store.image_settings_of(&names).await?;
    let mut catalogue = Catalogue::pair(scope, repositories, &settings, folders);

    let wanted: Vec<&mut Image> = catalogue.images.iter_mut().filter(|image| needs_tags(image)).collect();
    let tags = ops.registry.tags(wanted.iter().map(|image| image.repository.name.clone()).collect()).await?;
    wanted.into_iter().zip(tags).for_each(|(image, tags)| image.tags = tags);
    Ok(catalogue)
}

/// Of every folder that can be read, since an exception can turn on an app that the group has off.
pub(crate) fn outlines(snapshot: &Snapshot, path: &RepoPath) -> BTreeMap<String, Outline> {
    let folders = snapshot.app_folders(path).unwrap_or_default();
    // With more than a record can hold, commits are compared instead.
    if folders.len() > 2 * APPS_IN_GROUP {
        return BTreeMap::new();
    }
    let apps = folders.iter().filter_map(|name| name.parse().ok().map(Part::App));
    let outline = |part: Part| {
        let files = snapshot.files(path, &part).ok()?;
        Some((part.to_string(), Template::compile(String::new(), files.clone()).ok()?.outline(&files)))
    };
    apps.chain([Part::Base]).filter_map(outline).collect()
}

/// Renders `base/` and each enabled app, and returns warnings. A withdrawn app was tried when it was saved.
pub(crate) fn try_templates(
    group: &GroupContent,
    earlier: Option<&GroupContent>,
    snapshot: &Snapshot,
) -> Result<Vec<String>, Error> {
    let apps = group.apps().filter(|app| app.info.kept_template.is_none()).map(|app| Part::App(app.dir.clone()));
    let mut templates = BTreeMap::new();
    for part in apps.chain([Part::Base]) {
        let template = snapshot.template(&group.template.source.path, &part).map_err(|error| match error {
            TemplateError::Git(error) => Error::git(&group.field_of(&part), error),
            TemplateError::File(error) => {
                Invalid::new(group.field_of(&part), format!("{part} does not render: {error}")).into()
            }
        })?;
        templates.insert(part, template);
    }
    Ok(check_templates(group, earlier, &templates)?)
}
