//! Turning some of a group's apps on or off, on top of whatever else has been saved.

use serde::{Deserialize, Serialize};
use tenantry_domain::catalogue::{Candidate, Catalogue};
use tenantry_domain::group::{Draft, DraftEntry, Group, summarize};
use tenantry_domain::model::ids::{GroupId, RepositoryName, Tag};
use tenantry_domain::model::limits::APPS_IN_GROUP;
use tenantry_domain::model::refusal::Refusal;
use tenantry_domain::{Invalid, clip, join};
use utoipa::ToSchema;

use super::{TemplateRef, candidates, check_draft, existing, resolve, store};
use crate::{Caller, Error, Ops, atomically};

#[derive(Debug, Serialize, Deserialize, ToSchema)]
pub struct Switch {
    /// A repository name, an image name or a folder.
    pub app: String,
    pub is_use: bool,
    /// Defaults to the app's present tag, or for a new app to the newest.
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

/// Like any save, it takes the commit that the template's ref names now.
pub async fn switch(ops: &Ops, id: &GroupId, switches: &[Switch], caller: &Caller) -> Result<Switched, Error> {
    if switches.len() > APPS_IN_GROUP {
        return Err(Invalid::new("apps", format!("the limit is {APPS_IN_GROUP} apps")).into());
    }
    atomically(|| async {
        let earlier = existing(ops, id).await?;
        caller.precondition.check(Some(earlier.version))?;
        let (before, template) = (&earlier.content, TemplateRef::from(&earlier.content.template));
        let entries = entries(ops, &earlier, &template, switches).await?;
        let mut draft = Draft::from(before);
        entries.iter().for_each(|entry| draft.switch(entry.clone()));
        check_draft(ops, &draft).await?;
        let resolved = resolve(ops, id, &template, &draft, Some(before)).await;
        let resolved = resolved.map_err(|error| with_field_of_switch(error, &draft, &entries))?;
        let group = store(ops, id, Some(&earlier), resolved, None, caller).await?;
        let summary = (group.version != earlier.version).then(|| summarize(Some(before), &group.content));
        Ok(Switched { summary, has_new_template: before.template != group.content.template, group })
    })
    .await
}

/// One for each switch, in their order.
async fn entries(
    ops: &Ops,
    group: &Group,
    template: &TemplateRef,
    switches: &[Switch],
) -> Result<Vec<DraftEntry>, Error> {
    let (content, mut catalogue) = (&group.content, None);
    let mut entries: Vec<DraftEntry> = Vec::new();
    for (index, Switch { app, is_use, tag }) in switches.iter().enumerate() {
        let invalid = |problem: String| Invalid::new(format!("apps[{index}]"), problem);
        let repository_name = if let Some(position) = content.position(app) {
            content.docker_infos[position].repository_name.clone()
        } else {
            // The registry is asked for every app's tags only if the group does not list one.
            let read = match catalogue.take() {
                Some(read) => read,
                None => candidates(ops, template, &content.registry).await?,
            };
            candidate(catalogue.insert(read), &group.id, app).map_err(invalid)?
        };
        let entry = DraftEntry { repository_name, tag: tag.clone(), is_use: *is_use };
        if entries.iter().any(|other| other.repository_name == entry.repository_name && *other != entry) {
            return Err(invalid(format!("{app} is named twice, in different ways; keep one")).into());
        }
        entries.push(entry);
    }
    Ok(entries)
}

/// A save names an entry by its place in the whole list, which the caller has not sent.
fn with_field_of_switch(mut error: Error, draft: &Draft, entries: &[DraftEntry]) -> Error {
    let Error::Refused(Refusal::Invalid(invalid)) = &mut error else { return error };
    for (index, entry) in entries.iter().enumerate() {
        if let Some(place) = draft.entries.iter().position(|listed| listed == entry) {
            invalid.field = invalid.field.replace(&format!("docker_infos[{place}]"), &format!("apps[{index}]"));
        }
    }
    error
}

fn candidate(catalogue: &Catalogue, group: &GroupId, app: &str) -> Result<RepositoryName, String> {
    let is_named =
        |it: &Candidate| [it.name.as_str(), it.repository_name.as_str(), it.template_dir.as_str()].contains(&app);
    if let Some(candidate) = catalogue.candidates().find(is_named) {
        return Ok(candidate.repository_name);
    }
    Err(match catalogue.excluded().into_iter().find(|excluded| excluded.name == app) {
        Some(excluded) => format!("{app} is not a candidate: {}", excluded.reason),
        None => format!(
            "{group} has no app {}; its candidates are {}",
            clip(app, 80),
            join(catalogue.candidates().map(|it| it.name))
        ),
    })
}
