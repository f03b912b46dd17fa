//! Turning some of a group's apps on or off, on top of whatever else has been saved.

use serde::{Deserialize, Serialize};
use tenantry_domain::catalogue::{Candidate, Catalogue};
use tenantry_domain::group::{Draft, DraftEntry, Group, summarize};
use tenantry_domain::model::ids::{GroupId, RepositoryName, Tag};
use tenantry_domain::model::limits::APPS_IN_GROUP;
use tenantry_domain::{Invalid, clip, join};
use utoipa::ToSchema;

use super::{TemplateRef, candidates, existing, resolve, store};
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

impl Switch {
    fn of(&self, repository_name: RepositoryName) -> DraftEntry {
        DraftEntry { repository_name, tag: self.tag.clone(), is_use: self.is_use }
    }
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
        let draft = switched(ops, &earlier, &template, switches).await?;
        draft.check()?;
        let resolved = resolve(ops, id, &template, &draft, Some(before)).await?;
        let group = store(ops, id, Some(&earlier), resolved, None, caller).await?;
        let summary = (group.version != earlier.version).then(|| summarize(Some(before), &group.content));
        Ok(Switched { summary, has_new_template: before.template != group.content.template, group })
    })
    .await
}

async fn switched(ops: &Ops, group: &Group, template: &TemplateRef, switches: &[Switch]) -> Result<Draft, Error> {
    let (content, mut draft) = (&group.content, Draft::from(&group.content));
    let mut unlisted = Vec::new();
    for switch in switches {
        match content.position(&switch.app) {
            Some(index) => draft.switch(switch.of(content.docker_infos[index].repository_name.clone())),
            None => unlisted.push(switch),
        }
    }
    if !unlisted.is_empty() {
        let catalogue = candidates(ops, template, &content.registry).await?;
        for switch in unlisted {
            draft.switch(switch.of(candidate(&catalogue, &group.id, &switch.app)?));
        }
    }
    Ok(draft)
}

fn candidate(catalogue: &Catalogue, group: &GroupId, app: &str) -> Result<RepositoryName, Invalid> {
    let is_named =
        |it: &Candidate| [it.name.as_str(), it.repository_name.as_str(), it.template_dir.as_str()].contains(&app);
    if let Some(candidate) = catalogue.candidates().find(is_named) {
        return Ok(candidate.repository_name);
    }
    let problem = match catalogue.excluded().into_iter().find(|excluded| excluded.name == app) {
        Some(excluded) => format!("{app} is not a candidate: {}", excluded.reason),
        None => format!(
            "{group} has no app {}; its candidates are {}",
            clip(app, 80),
            join(catalogue.candidates().map(|it| it.name))
        ),
    };
    Err(Invalid::new("apps", problem))
}
