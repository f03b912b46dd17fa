//! Telling whether a later commit still holds a change, hand edits allowed.

use crate::manifest::applicationset::AppList;
use crate::manifest::files::{Folder, digest, inside};
use crate::manifest::yaml::Yaml;
use crate::model::applied::Applied;
use crate::model::ids::{AppDir, TenantId};
use crate::model::image::ImageMove;
use crate::model::part::Part;
use crate::model::unverified::{BaseBefore, Unverified};

/// A change to one tenant that is to be looked for in other commits.
pub struct Change<'a> {
    pub tenant: &'a TenantId,
    pub applied: &'a Applied,
    pub unverified: &'a Unverified,
}

/// What a commit lacks of a change. Both are empty if the change touched no app, and the list is gone.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct Undone {
    /// Apps that are as they were before the change.
    pub reverted: Vec<AppDir>,
    /// Apps that have neither the old tag nor the new.
    pub moved_on: Vec<AppDir>,
    /// Whether `base/` is as it was before an upgrade.
    pub base: bool,
}

impl Change<'_> {
    /// The tenant's files and folders that [`Self::undone`] must be shown.
    pub fn paths(&self) -> Vec<String> {
        let kept = self.unverified.apps.keys().filter(|dir| self.applied.apps.contains_key(dir));
        let parts = kept.cloned().map(Part::App).chain(self.unverified.base_before.is_some().then_some(Part::Base));
        parts.map(|part| part.to_string()).chain([self.applied.applicationset.path.clone()]).collect()
    }

    /// `None` if `files` hold all of the change. `ours` are the files as Tenantry left them.
    pub fn undone(&self, files: &Folder, ours: &Folder) -> Option<Undone> {
        let Some(list) = files.get(&self.applied.applicationset.path) else {
            return Some(Undone { reverted: self.unverified.apps.keys().cloned().collect(), ..Undone::default() });
        };
        let text = String::from_utf8_lossy(&list.bytes);
        // Argo CD says better what is wrong with a list that cannot be read.
        Yaml::parse(&text).ok()?;
        let list = AppList::of(self.tenant, &self.applied.applicationset);

        let is_present = |before: &BaseBefore| before.digest == digest(&inside(files, &Part::Base));
        let mut undone =
            Undone { base: self.unverified.base_before.as_ref().is_some_and(is_present), ..Undone::default() };
        for (dir, touched) in &self.unverified.apps {
            let holds = match (&touched.before, self.applied.apps.get(dir)) {
                (_, None) => !list.has(&text, dir),
                (None, Some(_)) => list.has(&text, dir) && texts(files, dir).next().is_some(),
                _ if touched.digest_before == Some(digest(&inside(files, &Part::App(dir.clone())))) => false,
                (Some(old), Some(new)) => {
                    let moves = old.images.moves_to(&new.images);
                    let held: Option<Vec<bool>> = moves.iter().map(|it| holds_move(it, dir, files, ours)).collect();
                    let Some(held) = held else {
                        undone.moved_on.push(dir.clone());
                        continue;
                    };
                    !held.contains(&false)
                }
            };
            undone.reverted.extend((!holds).then(|| dir.clone()));
        }
        (undone != Undone::default()).then_some(undone)
    }
}

/// Whether `files` have the new image as `ours` do. `None` if they have neither the old one nor the new.
fn holds_move(ImageMove { from, to, .. }: &ImageMove<'_>, dir: &AppDir, files: &Folder, ours: &Folder) -> Option<bool> {
    let [old, new] = [from, to].map(|image| match (from.tag == to.tag, from.repository == to.repository) {
        (true, true) => image.tag_and_digest(),
        (true, false) => image.repository.clone(),
        (false, _) => image.tag.to_string(),
    });
    let (old, new) = (old.as_str(), new.as_str());
    // Counted, because a tag such as 1.0.0 can also be a chart's version.
    let count = |files, words| texts(files, dir).map(|text| mentions(&text, words)).sum::<usize>();
    let (new_now, old_now) = (count(files, (new, old)), count(files, (old, new)));
    let holds = new_now > 0 && (new_now >= count(ours, (new, old)) || old_now <= count(ours, (old, new)));
    (new_now + old_now > 0).then_some(holds)
}

fn texts<'a>(files: &'a Folder, dir: &AppDir) -> impl Iterator<Item = std::borrow::Cow<'a, str>> + use<'a> {
    let prefix = format!("{}/", Part::App(dir.clone()));
    files.iter().filter(move |(path, _)| path.starts_with(&prefix)).map(|(_, it)| String::from_utf8_lossy(&it.bytes))
}

/// How often `word` occurs other than as part of `rival` or of a longer version, as `1.1` is of `1.10` and `1.1.2`.
fn mentions(text: &str, (word, rival): (&str, &str)) -> usize {
    let text = if rival.contains(word) { &text.replace(rival, " ") } else { text };
    let is_whole = |&(at, _): &(usize, &str)| {
        let (before, after) = (&text[..at], &text[at + word.len()..]);
        !before.ends_with(|c: char| c.is_ascii_digit() || c == '.')
            && !after.strip_prefix('.').unwrap_or(after).starts_with(|c: char| c.is_ascii_digit())
    };
    text.match_indices(word).filter(is_whole).count()
}
