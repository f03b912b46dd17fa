use super::GroupContent;
use crate::model::image::ImageMove;
use crate::{clip, join};

/// What a save changed, in one line.
pub fn summarize(before: Option<&GroupContent>, after: &GroupContent) -> String {
    let old_apps: Vec<_> = before.into_iter().flat_map(GroupContent::apps).collect();
    let old_app = |dir| old_apps.iter().find(|app| app.dir == dir);
    let turned_on = join(after.apps().filter(|app| old_app(app.dir).is_none()).map(|app| app.dir));
    let turned_off = join(old_apps.iter().filter(|app| after.app(app.dir).is_none()).map(|app| app.dir));
    let tags = join(after.apps().flat_map(|app| {
        let Some(old) = old_app(app.dir) else { return Vec::new() };
        let (old, new) = (old.images(), app.images());
        let spell = |it: ImageMove<'_>| {
            let (from, to) = (it.from.short_tag(), it.to.short_tag());
            (from != to).then(|| format!("{} {from} -> {to}", app.dir.with_image(it.name)))
        };
        old.moves_to(&new).into_iter().filter_map(spell).collect()
    }));

    let mut parts = Vec::new();
    if before.is_none() {
        parts.push("created".to_owned());
    }
    for (label, list) in [("on", turned_on), ("off", turned_off), ("tag", tags)] {
        if !list.is_empty() {
            parts.push(format!("{label}: {list}"));
        }
    }
    if let Some(before) = before {
        let others = [
            ("env", before.settings.env != after.settings.env),
            ("vars", before.settings.vars != after.settings.vars),
            ("deadline_seconds", before.delivery.deadline_seconds != after.delivery.deadline_seconds),
            ("shared_secrets", before.delivery.shared_secrets != after.delivery.shared_secrets),
            ("strategy", before.delivery.strategy != after.delivery.strategy),
            ("promote_from", before.delivery.promote_from != after.delivery.promote_from),
            ("auto_promote", before.delivery.auto_promote != after.delivery.auto_promote),
            ("follow", before.delivery.follow != after.delivery.follow),
            ("protected", before.delivery.protected != after.delivery.protected),
            ("notify", before.delivery.notify != after.delivery.notify),
            ("pin_digests", before.pin_digests != after.pin_digests),
            ("tiers", before.tiers != after.tiers),
            ("default_tier", before.default_tier != after.default_tier),
            ("registry", before.registry != after.registry),
            ("template", before.template != after.template),
            ("docker_infos", parts.is_empty() && before.docker_infos != after.docker_infos),
            ("apps", parts.is_empty() && before.folder_apps != after.folder_apps),
        ];
        let changed = join(others.into_iter().filter(|(_, differs)| *differs).map(|(name, _)| name));
        if !changed.is_empty() {
            parts.push(format!("changed: {changed}"));
        }
    }
    clip(&parts.join("; "), 8_000)
}
