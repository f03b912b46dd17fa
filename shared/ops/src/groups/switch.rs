//! Turning some of a group's apps on or off, on top of whatever else has been saved.
//!
//! A switch brings in nothing else, so the template stays at its commit.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use tenantry_domain::catalogue::{AppFolder, Catalogue, Image};
use tenantry_domain::group::{Draft, Group, GroupContent, GroupTemplate, Resolved, summarize};
use tenantry_domain::model::declaration::DeclarationFile;
use tenantry_domain::model::ids::{AppDir, GroupId, RepositoryName, Tag};
use tenantry_domain::model::limits::APPS_IN_GROUP;
use tenantry_domain::model::refusal::Refusal;
use tenantry_domain::{Invalid, clip, join};
use tenantry_gitops::{Fault, Snapshot};
use tenantry_store::Stored;
use utoipa::ToSchema;

use super::{
    TemplateRef, admit, candidates, catalogue, check_draft, existing, resolve, resolve_at, store, try_templates,
};
use crate::{Caller, Error, Ops, atomically};

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Switch {
    /// A folder, a repository name or an image name.
    pub app: String,
    /// Left out, only the tag is set.
    pub is_use: Option<bool>,
    /// Of that image, or of the app's first. Defaults to its present tag, or for a new one to the newest.
    pub tag: Option<Tag>,
}

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Switched {
    pub group: Group,
    /// What the new version changes. Null if nothing did, and so no version was made.
    pub summary: Option<String>,
    /// Running apps get that only by an upgrade.
    pub has_new_template: bool,
}

/// What a switch names.
#[derive(PartialEq)]
enum Named {
    Entry(RepositoryName),
    Folder { dir: AppDir, first_image: Option<RepositoryName> },
}

type Folders = BTreeMap<String, AppFolder>;

/// Saves the group as it is, with its template at the commit that the ref names now.
pub async fn refresh(ops: &Ops, id: &GroupId, caller: &Caller) -> Result<Switched, Error> {
    atomically(|| async {
        let earlier = existing(ops, id).await?;
        caller.precondition.check(Some(earlier.version))?;
        let (before, draft) = (&earlier.content, Draft::from(&earlier.content));
        check_draft(ops, &draft).await?;
        let resolved = resolve(ops, id, &TemplateRef::from(&before.template), &draft, Some(before)).await?;
        finish(ops, &earlier, resolved, caller).await
    })
    .await
}

/// An app whose folder only the ref's newest commit has takes that commit, and no other app does.
pub async fn switch(ops: &Ops, id: &GroupId, switches: &[Switch], caller: &Caller) -> Result<Switched, Error> {
    if switches.len() > APPS_IN_GROUP {
        return Err(Invalid::new("apps", format!("the limit is {APPS_IN_GROUP} apps")).into());
    }
    atomically(|| async {
        let earlier = existing(ops, id).await?;
        caller.precondition.check(Some(earlier.version))?;
        let resolved = Box::pin(resolve_switches(ops, &earlier, switches)).await?;
        finish(ops, &earlier, resolved, caller).await
    })
    .await
}

async fn finish(ops: &Ops, earlier: &Stored<Group>, resolved: Resolved, caller: &Caller) -> Result<Switched, Error> {
    let (before, group) = (&earlier.content, store(ops, &earlier.id, Some(earlier), resolved, None, caller).await?);
    let summary = (group.version != earlier.version).then(|| summarize(Some(before), &group.content));
    Ok(Switched { summary, has_new_template: before.template != group.content.template, group })
}

async fn resolve_switches(ops: &Ops, group: &Group, switches: &[Switch]) -> Result<Resolved, Error> {
    let (id, before) = (&group.id, &group.content);
    let snapshot = open_own_commit(ops, group).await?;
    let mut folders = catalogue::folders(&snapshot, &before.template.source.path)?;
    keep_own_templates(before, &mut folders);
    let mut catalogue = catalogue::pair(ops, &before.registry, folders.clone()).await?;

    let is_lacking = |it: &&Switch| it.is_use == Some(true) && folder_named(before, &catalogue, &it.app).is_none();
    let lacking = Vec::from_iter(switches.iter().filter(is_lacking));
    let mut newer = None;
    if !lacking.is_empty() {
        let (template, snapshot) = TemplateRef::from(&before.template).open(ops).await?;
        let mut offered = catalogue::folders(&snapshot, &template.source.path)?;
        let newest = catalogue::pair(ops, &before.registry, offered.clone()).await?;
        for dir in lacking.iter().filter_map(|switch| folder_named(before, &newest, &switch.app)) {
            if let Some(folder) = offered.remove(dir.as_str()) {
                folders.entry(dir.to_string()).or_insert(AppFolder { source: Some(template.source.clone()), ..folder });
            }
        }
        (catalogue, newer) = (catalogue::pair(ops, &before.registry, folders).await?, Some((template, snapshot)));
    }

    let (mut draft, mut named) = (Draft::from(before), Vec::new());
    for (index, switch) in switches.iter().enumerate() {
        let invalid = |problem: String| Invalid::new(format!("apps[{index}]"), problem);
        let Some(subject) = find(before, &catalogue, &switch.app) else {
            return Err(invalid(why_unknown(ops, group, &switch.app).await?).into());
        };
        let differs = |other: &Switch| (other.is_use, &other.tag) != (switch.is_use, &switch.tag);
        if named.iter().zip(switches).any(|(name, other)| *name == subject && differs(other)) {
            return Err(invalid(format!("{} is named twice, in different ways; keep one", switch.app)).into());
        }
        apply(&mut draft, &catalogue, &subject, switch).map_err(invalid)?;
        named.push(subject);
    }
    check_draft(ops, &draft).await?;
    let resolved = async {
        let mut resolved =
            resolve_at(ops, id, (before.template.clone(), snapshot), catalogue, &draft, Some(before)).await?;
        if let Some(newer) = newer {
            resolved.warnings.extend(try_newer(ops, group, &resolved.content, newer).await?);
        }
        Ok(resolved)
    };
    resolved.await.map_err(|error| with_field_of_switch(error, &draft, &named))
}

async fn open_own_commit(ops: &Ops, Group { id, content, .. }: &Group) -> Result<Snapshot, Error> {
    let source = &content.template.source;
    ops.git.open_commit(&source.url, &source.commit).await.map_err(|error| match error.fault {
        Fault::NoCommit(_) => Invalid::new(
            "template",
            format!("its commit {:.7} is gone; run `tenantry group refresh {id}` to take the newest", source.commit),
        )
        .into(),
        _ => Error::git("template.url", error),
    })
}

/// An app that a rollback has given an earlier template keeps that.
fn keep_own_templates(content: &GroupContent, folders: &mut Folders) {
    for app in content.apps() {
        if let (Some(source), Some(folder)) = (app.kept_template, folders.get_mut(app.dir.as_str())) {
            let path = format!("{}/apps/{}/tenantry.yaml", source.path, app.dir);
            let file = DeclarationFile { declares: app.declares.clone(), path, ..DeclarationFile::default() };
            *folder = AppFolder { file: Ok(file), source: Some(source.clone()) };
        }
    }
}

/// Runs the checks of a save on the apps that have just been turned on from the newer commit.
async fn try_newer(
    ops: &Ops,
    earlier: &Group,
    content: &GroupContent,
    (template, snapshot): (GroupTemplate, Snapshot),
) -> Result<Vec<String>, Error> {
    let is_new = |dir: &AppDir| earlier.content.app(dir).is_none();
    let alone = content.seen_from(template, is_new);
    // Its `base/` is not taken, and so not judged.
    let without_them = content.seen_from(alone.template.clone(), |_| false);
    let mut warnings = try_templates(&alone, Some(&without_them), &snapshot)?;
    warnings.extend(admit(ops, &earlier.id, &alone, Some(&without_them), snapshot, &[]).await?);
    Ok(warnings)
}

fn find(content: &GroupContent, catalogue: &Catalogue, name: &str) -> Option<Named> {
    let of_image = |image: &Image| Named::Entry(image.repository.name.clone());
    let dir = name.parse::<AppDir>().ok();
    if let Some(app) = content.find_app(name) {
        let first_image = app.entries().next().map(|info| info.repository_name.clone());
        return Some(match app.info {
            Some(info) => Named::Entry(info.repository_name.clone()),
            None => Named::Folder { dir: app.dir.clone(), first_image },
        });
    }
    let image = name.parse().ok().and_then(|name| catalogue.find(&name));
    let is_broken =
        |dir: &AppDir| catalogue.folder(dir).is_some_and(|it| it.file.is_err()) && catalogue.paired_with(dir).is_none();
    if let Some(dir) = dir.clone().filter(|dir| catalogue.stands_alone(dir) || is_broken(dir)) {
        let first = catalogue.folder(&dir)?.declares().images.iter().flatten().next();
        let first_image = first.and_then(|name| catalogue.image(name)).map(|image| image.repository.name.clone());
        return Some(Named::Folder { dir, first_image });
    }
    let listed = content.find_entry(name).map(|info| Named::Entry(info.repository_name.clone()));
    let offered = image.filter(|image| image.folder.is_some() || !catalogue.declaring(image).is_empty());
    listed.or(offered.or_else(|| catalogue.paired_with(dir.as_ref()?)).map(of_image))
}

/// The folder that `name` switches, if the catalogue has it, or the app is on from another commit.
fn folder_named(content: &GroupContent, catalogue: &Catalogue, name: &str) -> Option<AppDir> {
    if let Some(running) = content.find_app(name).filter(|app| app.is_use) {
        return Some(running.dir.clone());
    }
    match find(content, catalogue, name)? {
        Named::Entry(repository) => catalogue.find(&repository)?.folder.clone(),
        Named::Folder { dir, .. } => catalogue.folder(&dir).map(|_| dir),
    }
}

fn apply(
    draft: &mut Draft,
    catalogue: &Catalogue,
    subject: &Named,
    Switch { app, is_use, tag }: &Switch,
) -> Result<(), String> {
    match subject {
        _ if is_use.is_none() && tag.is_none() => return Err("give is_use, tag or both".to_owned()),
        Named::Entry(repository) => {
            let is_switch = draft.entries.iter().any(|entry| &entry.repository_name == repository && entry.is_use);
            let image = catalogue.find(repository).filter(|image| image.folder.is_none() && !is_switch);
            let users = image.map(|image| catalogue.declaring(image)).unwrap_or_default();
            if is_use.is_some() && !users.is_empty() {
                return Err(format!("{app} is an image and no app; switch the apps that run it: {}", join(users)));
            }
            draft.set_entry(repository, *is_use, tag.as_ref());
        }
        Named::Folder { dir, first_image } => {
            is_use.iter().for_each(|is_use| draft.set_app(dir, *is_use));
            if tag.is_some() {
                let image =
                    first_image.as_ref().ok_or_else(|| format!("{dir} has no image in the registry, and so no tag"))?;
                draft.set_entry(image, None, tag.as_ref());
            }
        }
    }
    Ok(())
}

async fn why_unknown(ops: &Ops, Group { id, content, .. }: &Group, app: &str) -> Result<String, Error> {
    let catalogue = candidates(ops, &TemplateRef::from(&content.template), &content.registry).await?;
    let names = Vec::from_iter(catalogue.candidates().into_iter().map(|candidate| candidate.name));
    Ok(match catalogue.excluded().into_iter().find(|excluded| excluded.name == app) {
        Some(excluded) => format!("{app} is not a candidate: {}", excluded.reason),
        None if find(content, &catalogue, app).is_some() => {
            format!(
                "{app} is no app at the commit that {id} has of its template; run `tenantry group refresh {id}` first"
            )
        }
        None => format!("{id} has no app {}; its candidates are {}", clip(app, 80), join(names)),
    })
}

/// A save names an entry by its place in the whole list, which the caller has not sent.
fn with_field_of_switch(mut error: Error, draft: &Draft, named: &[Named]) -> Error {
    let Error::Refused(Refusal::Invalid(invalid)) = &mut error else { return error };
    let field_in_save = |subject: &Named| match subject {
        Named::Entry(name) => {
            Some(format!("docker_infos[{}]", draft.entries.iter().position(|it| &it.repository_name == name)?))
        }
        Named::Folder { dir, .. } => {
            Some(format!("apps[{}]", draft.apps.iter().flatten().position(|it| &it.name == dir)?))
        }
    };
    let mut fields = named.iter().enumerate().filter_map(|(index, subject)| Some((index, field_in_save(subject)?)));
    match fields.find(|(_, field)| invalid.field.starts_with(field)) {
        Some((index, field)) => invalid.field = invalid.field.replacen(&field, &format!("apps[{index}]"), 1),
        None if invalid.field.starts_with("apps[") => "apps".clone_into(&mut invalid.field),
        None => {}
    }
    error
}
