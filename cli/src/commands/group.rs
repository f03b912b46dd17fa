use anyhow::{Context as _, Result, bail};
use reqwest::header::IF_MATCH;
use reqwest::{Method, StatusCode};
use serde_json::json;
use tenantry_api::model::{Candidates, ReleaseLine, TagView};
use tenantry_domain::catalogue::Candidate;
use tenantry_domain::group::{DockerInfo, DraftEntry, Group, GroupHistory, summarize};
use tenantry_domain::join;
use tenantry_domain::model::ids::{GroupId, Tag};

use super::{Context, check};
use crate::client::{Client, is_refusal};
use crate::output::{Output, fields, maybe, name, table, warn};

/// How often a switch is made again on top of someone else's save.
const SWITCH_TRIES: u32 = 5;

#[derive(clap::Subcommand)]
pub enum Command {
    /// List app groups
    List,
    /// Show a group and its apps
    #[command(alias = "get")]
    Show { group: GroupId },
    /// List the apps that can be offered, and why the others cannot
    Candidates { group: GroupId },
    /// Check the group's apps, at its template commit and with its tags, and exit 1 on a finding
    Check { group: GroupId },
    /// List a group's saves, newest first
    History { group: GroupId },
    /// Turn apps on, and save the group. A new app gets its newest tag
    Enable {
        group: GroupId,
        /// Image names, repository names or folders
        #[arg(required = true)]
        apps: Vec<String>,
    },
    /// Turn apps off, and save the group
    Disable {
        group: GroupId,
        /// Image names, repository names or folders
        #[arg(required = true)]
        apps: Vec<String>,
    },
    /// Save the group with its template at the commit that `ref` names now
    Refresh { group: GroupId },
    /// Set one app's tag, and leave the template at its commit
    SetTag { group: GroupId, app: String, tag: Tag },
}

pub async fn run(Context { api, out }: &Context, command: Command) -> Result<()> {
    match command {
        Command::List => {
            let groups: Vec<Group> = api.list(&["app-groups"], &[]).await?;
            out.list(&groups, ["GROUP", "VERSION", "ENV", "APPS ON", "SAVED BY", "SAVED AT"], |group| {
                let (content, saved_at) = (&group.content, format!("{:.0}", group.saved_at));
                let on = format!("{} of {}", content.apps().count(), content.docker_infos.len());
                let env = maybe(content.settings.env.as_ref());
                [group.id.to_string(), group.version.to_string(), env, on, group.saved_by.clone(), saved_at]
            })
        }
        Command::Show { group } => {
            out.show(&api.get(&["app-groups", group.as_str()]).await?, describe)?;
            match api.get(&["app-groups", group.as_str(), "line"]).await {
                Ok(ReleaseLine { newer_fix, .. }) => {
                    warn(newer_fix.map(|tag| format!("the template's line has a newer fix, {tag}")))
                }
                Err(error) => warn([format!("the template's line could not be read: {error}")]),
            }
            Ok(())
        }
        Command::Candidates { group } => out.show(&candidates(api, &group).await?, describe_candidates),
        Command::Check { group } => {
            check::show(&api.get(&["app-groups", group.as_str(), "check"]).await?, check::Format::Text, *out)
        }
        Command::History { group } => {
            let saves: Vec<GroupHistory> = api.list(&["app-groups", group.as_str(), "history"], &[]).await?;
            out.list(&saves, ["VERSION", "SAVED AT", "SAVED BY", "SUMMARY"], |save| {
                [save.version.to_string(), format!("{:.0}", save.saved_at), save.saved_by.clone(), save.summary.clone()]
            })
        }
        Command::Enable { group, apps } => report(*out, switch(api, &group, &apps, true).await?),
        Command::Disable { group, apps } => report(*out, switch(api, &group, &apps, false).await?),
        Command::Refresh { group } => report(*out, switch(api, &group, &[], true).await?),
        Command::SetTag { group, app, tag } => {
            // The group is not read first, because a deployer may not read it.
            let path = ["app-groups", group.as_str(), "apps", &app, "tag"];
            let saved: TagView = api.put(&path, &json!({ "tag": tag })).await?.body;
            out.show(&saved, |TagView { app_group: id, version, .. }| {
                format!(
                    "{app} is at {tag} in version {version} of {id}. Tenants get it with `tenantry propagate {id}`."
                )
            })
        }
    }
}

async fn candidates(api: &Client, group: &GroupId) -> Result<Candidates> {
    api.get(&["app-groups", group.as_str(), "candidates"]).await
}

/// Returns the group before and after.
async fn switch(api: &Client, id: &GroupId, apps: &[String], is_use: bool) -> Result<(Group, Group)> {
    let path = ["app-groups", id.as_str()];
    for _ in 0..SWITCH_TRIES {
        let read = api.send::<Group>(api.request(Method::GET, &path)).await?;
        let mut body = json!(read.body);
        body["docker_infos"] = json!(switched(api, &read.body, apps, is_use).await?);
        match api.send(api.request(Method::PUT, &path).header(IF_MATCH, read.etag).json(&body)).await {
            Err(error) if is_refusal(&error, StatusCode::PRECONDITION_FAILED) => {}
            saved => return Ok((read.body, saved?.body)),
        }
    }
    bail!("others keep saving {id}; try again")
}

async fn switched(api: &Client, group: &Group, apps: &[String], is_use: bool) -> Result<Vec<DraftEntry>> {
    let entry = |info: &DockerInfo| DraftEntry {
        repository_name: info.repository_name.clone(),
        tag: None,
        is_use: info.is_use,
    };
    let mut entries: Vec<DraftEntry> = group.content.docker_infos.iter().map(entry).collect();
    for app in apps {
        if let Some(index) = group.content.position(app) {
            entries[index].is_use = is_use;
            continue;
        }
        let Candidates { items, excluded, .. } = candidates(api, &group.id).await?;
        let is_it = |it: &&Candidate| {
            [it.name.as_str(), it.repository_name.as_str(), it.template_dir.as_str()].contains(&app.as_str())
        };
        let candidate = items.iter().find(is_it).with_context(|| match excluded.iter().find(|it| &it.name == app) {
            Some(excluded) => format!("{app} is not a candidate: {}", excluded.reason),
            None => {
                format!("{} has no app {app}; its candidates are {}", group.id, join(items.iter().map(|it| &it.name)))
            }
        })?;
        match entries.iter_mut().find(|entry| entry.repository_name == candidate.repository_name) {
            Some(entry) => entry.is_use = is_use,
            None if is_use => {
                entries.push(DraftEntry { repository_name: candidate.repository_name.clone(), tag: None, is_use })
            }
            None => {}
        }
    }
    Ok(entries)
}

fn report(out: Output, (before, after): (Group, Group)) -> Result<()> {
    warn(&after.warnings);
    out.show(&after, |Group { id, version, content, .. }| {
        if *version == before.version {
            return format!("{id} is unchanged, at version {version}.");
        }
        let summary = summarize(Some(&before.content), content);
        let is_new_template = before.content.template != content.template;
        let upgrade =
            maybe(is_new_template.then(|| format!(" Running apps get the template with `tenantry upgrade {id}`.")));
        format!("Saved {id} as version {version} ({summary}). Tenants get it with `tenantry propagate {id}`.{upgrade}")
    })
}

fn describe(group: &Group) -> String {
    let (content, template) = (&group.content, &group.content.template);
    let source = &template.source;
    let head = fields([
        ("Group", group.id.to_string()),
        ("Version", format!("{}, saved by {} at {:.0}", group.version, group.saved_by, group.saved_at)),
        ("Env", maybe(content.settings.env.as_ref())),
        ("Registry prefix", content.registry.prefix.clone()),
        ("Template", format!("{} {} at {} ({:.7})", source.url, source.path, template.reference, source.commit)),
        ("Warnings", group.warnings.join("\n")),
    ]);
    let row = |info: &DockerInfo| {
        let state =
            format!("{}{}", if info.is_use { "on" } else { "off" }, if info.is_required { ", required" } else { "" });
        [
            info.repository_name.to_string(),
            state,
            info.tag.to_string(),
            maybe(info.template_dir.as_ref()),
            maybe(info.alias.as_ref()),
        ]
    };
    format!(
        "{head}\n\n{}",
        table(["REPOSITORY", "STATE", "TAG", "FOLDER", "ALIAS"], content.docker_infos.iter().map(row))
    )
}

fn describe_candidates(candidates: &Candidates) -> String {
    let row = |it: &Candidate| {
        let required = maybe(it.is_required.then_some("yes"));
        [it.name.to_string(), it.template_dir.to_string(), maybe(it.tags.first()), required, maybe(it.alias.as_ref())]
    };
    let offered = table(["APP", "FOLDER", "NEWEST TAG", "REQUIRED", "ALIAS"], candidates.items.iter().map(row));
    if candidates.excluded.is_empty() {
        return offered;
    }
    let excluded = candidates.excluded.iter().map(|it| [it.name.clone(), name(&it.kind), it.reason.clone()]);
    format!("{offered}\n\n{}", table(["NOT OFFERED", "KIND", "REASON"], excluded))
}
