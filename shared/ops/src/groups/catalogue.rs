//! Reading the registry and the template for a group.

use std::collections::{BTreeMap, BTreeSet};

use tenantry_domain::catalogue::{AppFolder, Catalogue, Image, RegistryScope};
use tenantry_domain::group::{GroupContent, GroupTemplate, Outline};
use tenantry_domain::manifest::{Template, check_templates};
use tenantry_domain::model::git::{GitUrl, RefName, RepoPath, TemplateSource};
use tenantry_domain::model::ids::ImageName;
use tenantry_domain::model::limits::APPS_IN_GROUP;
use tenantry_domain::model::part::Part;
use tenantry_domain::{Invalid, describe};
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
    async fn fetch(&self, ops: &Ops) -> Result<(RefName, Snapshot), Error> {
        ops.git.open_ref(&self.url, self.reference.as_ref()).await.map_err(|error| {
            let is_bad_ref = matches!(error.fault, Fault::NoRevision(_));
            Error::git(if is_bad_ref { "template.ref" } else { "template.url" }, error)
        })
    }

    /// At the commit that the ref points at now.
    pub(super) async fn open(&self, ops: &Ops) -> Result<(GroupTemplate, Snapshot), Error> {
        let (reference, snapshot) = self.fetch(ops).await?;
        Ok((self.pin(reference, &snapshot), snapshot))
    }

    pub(super) fn pin(&self, reference: RefName, snapshot: &Snapshot) -> GroupTemplate {
        let (url, path) = (self.url.clone(), self.path.clone());
        let mut source = TemplateSource { url, path, commit: snapshot.commit(), copies_bases: false };
        source.copies_bases = has_shared_bases(snapshot, &source);
        GroupTemplate { parts: outlines(snapshot, &source), source, reference }
    }

    pub(super) fn is_as(&self, GroupTemplate { source, reference, .. }: &GroupTemplate) -> bool {
        (&self.url, &self.path) == (&source.url, &source.path)
            && self.reference.as_ref().is_none_or(|it| it == reference)
    }
}

fn apps(snapshot: &Snapshot, path: &RepoPath) -> Vec<Part> {
    snapshot.app_folders(path).into_iter().flatten().filter_map(|name| name.parse().ok().map(Part::App)).collect()
}

/// Where no app has one, the commit is the same source as it was before bases were copied, and no tenant is behind it.
fn has_shared_bases(snapshot: &Snapshot, plain: &TemplateSource) -> bool {
    let copying = TemplateSource { copies_bases: true, ..plain.clone() };
    apps(snapshot, &plain.path).iter().any(|app| snapshot.files(plain, app).ok() != snapshot.files(&copying, app).ok())
}

/// Of every folder that can be read, since an exception can turn on an app that the group has off.
fn outlines(snapshot: &Snapshot, source: &TemplateSource) -> BTreeMap<String, Outline> {
    let apps = apps(snapshot, &source.path);
    // With more than a record can hold, commits are compared instead.
    if apps.len() > 2 * APPS_IN_GROUP {
        return BTreeMap::new();
    }
    let outline = |part: Part| {
        let files = snapshot.files(source, &part).ok()?;
        Some((part.to_string(), Template::compile(String::new(), files.clone()).ok()?.outline(&files)))
    };
    apps.into_iter().chain([Part::Base]).filter_map(outline).collect()
}

/// The apps that can be offered, as the registry and the template are now.
pub async fn candidates(ops: &Ops, template: &TemplateRef, registry: &RegistryScope) -> Result<Catalogue, Error> {
    let (_, snapshot) = template.fetch(ops).await?;
    let is_used =
        |image: &Image, catalogue: &Catalogue| image.folder.is_some() || !catalogue.declaring(image).is_empty();
    let mut catalogue = pair(ops, registry, folders(&snapshot, &template.path)?).await?;
    read_tags(ops, &mut catalogue, is_used).await?;
    Ok(catalogue)
}

pub(super) fn folders(snapshot: &Snapshot, path: &RepoPath) -> Result<BTreeMap<String, AppFolder>, Error> {
    let names = snapshot.app_folders(path).map_err(|error| Error::git("template.path", error))?;
    let folder = |name: String| {
        let file = snapshot.declaration(path, &name).map_err(|error| describe(&error));
        (name, AppFolder { file, source: None })
    };
    Ok(names.into_iter().map(folder).collect())
}

/// With no tags yet.
pub(super) async fn pair(
    ops: &Ops,
    scope: &RegistryScope,
    folders: BTreeMap<String, AppFolder>,
) -> Result<Catalogue, Error> {
    let repositories = ops.registry.repositories().await?;
    let declaring = folders.iter().filter(|(_, folder)| folder.declares().images.is_some());
    let mut names: BTreeSet<ImageName> = declaring.filter_map(|(name, _)| name.parse().ok()).collect();
    names.extend(repositories.iter().filter_map(|repository| scope.image_name(&repository.name)));
    let settings = ops.store.image_settings_of(&Vec::from_iter(names)).await?;
    Ok(Catalogue::pair(scope, repositories, settings, folders))
}

/// Only for the images that `needs_tags`, because the registry throttles those calls.
pub(super) async fn read_tags(
    ops: &Ops,
    catalogue: &mut Catalogue,
    needs_tags: impl Fn(&Image, &Catalogue) -> bool,
) -> Result<(), Error> {
    let wanted = catalogue.images.iter().enumerate().filter(|(_, image)| needs_tags(image, catalogue));
    let (positions, names): (Vec<_>, Vec<_>) =
        wanted.map(|(index, image)| (index, image.repository.name.clone())).unzip();
    for (index, tags) in positions.into_iter().zip(ops.registry.tags(names).await?) {
        catalogue.images[index].tags = tags;
    }
    Ok(())
}

/// Renders `base/` and each enabled app, and returns warnings. A withdrawn app was tried when it was saved.
pub(crate) fn try_templates(
    group: &GroupContent,
    earlier: Option<&GroupContent>,
    snapshot: &Snapshot,
) -> Result<Vec<String>, Error> {
    let apps = group.apps().filter(|app| app.kept_template.is_none()).map(|app| Part::App(app.dir.clone()));
    let mut templates = BTreeMap::new();
    for part in apps.chain([Part::Base]) {
        let template = snapshot.template(&group.template.source, &part).map_err(|error| match error {
            TemplateError::Git(error) => Error::git(&group.field_of(&part), error),
            TemplateError::File(error) => {
                Invalid::new(group.field_of(&part), format!("{part} does not render: {error}")).into()
            }
        })?;
        templates.insert(part, template);
    }
    Ok(check_templates(group, earlier, &templates)?)
}
