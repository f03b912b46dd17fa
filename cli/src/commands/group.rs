use anyhow::Result;
use reqwest::Method;
use serde_json::json;
use tenantry_api::model::{Candidates, ReleaseLine, Switch, Switched, TagView};
use tenantry_domain::catalogue::Candidate;
use tenantry_domain::group::{DockerInfo, Follow, Group, GroupHistory, Tier};
use tenantry_domain::join;
use tenantry_domain::model::hold::Hold;
use tenantry_domain::model::ids::{GroupId, Tag, TierName};

use super::{Context, check};
use crate::client::Client;
use crate::output::{Output, fields, held, maybe, name, table, warn};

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
    /// Turn apps on, and save the group. A new image gets its newest tag, and the template stays at its commit
    Enable {
        group: GroupId,
        /// Folders, image names or repository names
        #[arg(required = true)]
        apps: Vec<String>,
    },
    /// Turn apps off, and save the group
    Disable {
        group: GroupId,
        /// Folders, image names or repository names
        #[arg(required = true)]
        apps: Vec<String>,
    },
    /// Save the group with its template at the commit that `ref` names now
    Refresh { group: GroupId },
    /// Stop all changes of a group's tenants, except onboardings, rollbacks and suspensions
    Freeze {
        group: GroupId,
        /// Why, for whoever the freeze refuses
        #[arg(long)]
        reason: String,
    },
    /// End a freeze. A rollout that it paused goes on
    Thaw { group: GroupId },
    /// Set one image's tag in every app that runs it, and leave the template at its commit
    SetTag {
        group: GroupId,
        /// An image name, a repository name, or a folder for its first image
        image: String,
        tag: Tag,
    },
}

pub async fn run(Context { api, out }: &Context, command: Command) -> Result<()> {
    match command {
        Command::List => {
            let groups: Vec<Group> = api.list(&["app-groups"], &[]).await?;
            out.list(&groups, ["GROUP", "VERSION", "ENV", "APPS ON", "SAVED BY", "SAVED AT"], |group| {
                let (content, saved_at) = (&group.content, format!("{:.0}", group.saved_at));
                let on = format!("{} of {}", content.apps().count(), content.listed_apps().count());
                let env = maybe(content.settings.env.as_ref());
                [group.id.to_string(), group.version.to_string(), env, on, group.saved_by.clone(), saved_at]
            })
        }
        Command::Show { group } => {
            out.show(&api.get(&["app-groups", group.as_str()]).await?, describe)?;
            let freeze: Option<Hold> = api.get(&["app-groups", group.as_str(), "freeze"]).await?;
            warn(freeze.map(|freeze| format!("{group} was frozen {}", held(&freeze))));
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
        Command::Refresh { group } => {
            report(*out, api.send(api.request(Method::POST, &["app-groups", group.as_str(), "refresh"])).await?.body)
        }
        Command::Freeze { group, reason } => {
            let hold: Hold =
                api.put(&["app-groups", group.as_str(), "freeze"], &json!({ "reason": reason })).await?.body;
            out.show(&hold, |_| format!("{group} is frozen until `tenantry group thaw {group}`."))
        }
        Command::Thaw { group } => {
            api.call::<()>(Method::DELETE, &["app-groups", group.as_str(), "freeze"]).await?;
            out.show(&json!({ "thawed": group }), |_| format!("Thawed {group}."))
        }
        Command::SetTag { group, image, tag } => {
            // The group is not read first, because a deployer may not read it.
            let path = ["app-groups", group.as_str(), "apps", &image, "tag"];
            let saved: TagView = api.put(&path, &json!({ "tag": tag })).await?.body;
            out.show(&saved, |TagView { app_group: id, version, .. }| {
                format!(
                    "{image} is at {tag} in version {version} of {id}. Tenants get it with `tenantry propagate {id}`."
                )
            })
        }
    }
}

async fn candidates(api: &Client, group: &GroupId) -> Result<Candidates> {
    api.get(&["app-groups", group.as_str(), "candidates"]).await
}

async fn switch(api: &Client, id: &GroupId, apps: &[String], is_use: bool) -> Result<Switched> {
    let apps = Vec::from_iter(apps.iter().map(|app| Switch { app: app.clone(), is_use: Some(is_use), tag: None }));
    let request = api.request(Method::POST, &["app-groups", id.as_str(), "switch"]).json(&json!({ "apps": apps }));
    Ok(api.send(request).await?.body)
}

fn report(out: Output, Switched { group, summary, has_new_template }: Switched) -> Result<()> {
    warn(&group.warnings);
    out.show(&group, |Group { id, version, .. }| {
        let Some(summary) = &summary else { return format!("{id} is unchanged, at version {version}.") };
        let upgrade =
            maybe(has_new_template.then(|| format!(" Running apps get the template with `tenantry upgrade {id}`.")));
        format!("Saved {id} as version {version} ({summary}). Tenants get it with `tenantry propagate {id}`.{upgrade}")
    })
}

fn describe(group: &Group) -> String {
    let (content, template) = (&group.content, &group.content.template);
    let (source, delivery) = (&template.source, &content.delivery);
    let tier = |(name, tier): (&TierName, &Tier)| {
        let default = maybe((content.default_tier.as_ref() == Some(name)).then_some(" (default)"));
        let vars = tier.vars.iter().map(|(key, value)| format!("{key}={value}"));
        format!("{name}{default}: {}", join(tier.apps.iter().map(ToString::to_string).chain(vars)))
    };
    let head = fields([
        ("Group", group.id.to_string()),
        ("Version", format!("{}, saved by {} at {:.0}", group.version, group.saved_by, group.saved_at)),
        ("Env", maybe(content.settings.env.as_ref())),
        ("Registry prefix", content.registry.prefix.clone()),
        ("Template", format!("{} {} at {} ({:.7})", source.url, source.path, template.reference, source.commit)),
        (
            "Promoted from",
            maybe(delivery.promote_from.as_ref()) + if delivery.auto_promote { ", by itself" } else { "" },
        ),
        (
            "Follows",
            join(
                delivery
                    .follow
                    .iter()
                    .map(|(image, Follow::Semver(rule) | Follow::Pattern(rule))| format!("{image} {rule}")),
            ),
        ),
        ("Protected", maybe(delivery.protected.then_some("yes"))),
        ("Deploys by", maybe(content.pin_digests.then_some("digest"))),
        ("Tiers", Vec::from_iter(content.tiers.iter().map(tier)).join("\n")),
        ("Warnings", group.warnings.join("\n")),
    ]);
    let mut rows = Vec::from_iter(content.listed_apps().map(|app| {
        let state =
            format!("{}{}", if app.is_use { "on" } else { "off" }, if app.is_required { ", required" } else { "" });
        let lines = |cell: fn(&DockerInfo) -> String| Vec::from_iter(app.entries().map(cell)).join("\n");
        let (repositories, tags) =
            (lines(|info| info.repository_name.to_string()), lines(|info| info.image().short_tag()));
        [repositories, state, tags, app.dir.to_string(), maybe(app.alias), join(&app.declares.needs)]
    }));
    for info in content.docker_infos.iter().filter(|info| !content.listed_apps().any(|app| app.runs(info))) {
        let (name, tag) = (info.repository_name.to_string(), info.image().short_tag());
        rows.push([name, "off".to_owned(), tag, String::new(), maybe(info.alias.as_ref()), String::new()]);
    }
    format!("{head}\n\n{}", table(["REPOSITORY", "STATE", "TAG", "FOLDER", "ALIAS", "NEEDS"], rows.into_iter()))
}

fn describe_candidates(candidates: &Candidates) -> String {
    let row = |it: &Candidate| {
        let required = maybe(it.is_required.then_some("yes"));
        [
            it.name.to_string(),
            it.template_dir.to_string(),
            maybe(it.tags.first()),
            required,
            maybe(it.alias.as_ref()),
            join(it.images.iter().map(|image| &image.name)),
            join(&it.needs),
        ]
    };
    let offered = table(
        ["APP", "FOLDER", "NEWEST TAG", "REQUIRED", "ALIAS", "IMAGES", "NEEDS"],
        candidates.items.iter().map(row),
    );
    if candidates.excluded.is_empty() {
        return offered;
    }
    let excluded = candidates.excluded.iter().map(|it| [it.name.clone(), name(&it.kind), it.reason.clone()]);
    format!("{offered}\n\n{}", table(["NOT OFFERED", "KIND", "REASON"], excluded))
}
