//! Where a tenant's folder differs from what the table says of it, and putting back what is missing.

use std::collections::BTreeSet;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::draft::Draft;
use super::job::Job;
use super::loss::{Loss, hand_edits};
use super::moves::{Past, require_readable};
use super::volumes::Volumes;
use crate::join;
use crate::manifest::applicationset::foreign::misses_commits;
use crate::manifest::files::{Folder, inside};
use crate::manifest::images::Images;
use crate::manifest::quota;
use crate::manifest::render::library::Library;
use crate::model::failure::Failure;
use crate::model::image::ImageRef;
use crate::model::part::Part;

#[derive(Debug, Clone, Copy, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum DriftKind {
    HandEdit,
    MissingFolder,
    ExtraFolder,
    MissingEntry,
    ExtraEntry,
    /// A tenant's folder that no record is for.
    OrphanTenant,
    /// An Application is missing, or is not synced.
    OutOfSync,
    /// The group's `DOCKER_INFOS` secret, or an app's Secret.
    StaleSecret,
    /// The tenant's last change failed.
    Failed,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Drift {
    pub kind: DriftKind,
    /// A folder or file of the tenant, an Application, or a secret.
    pub subject: String,
    pub detail: String,
    /// Whether a fix mends it. A fix only puts back what is missing.
    pub fixable: bool,
}

impl Drift {
    pub fn new(kind: DriftKind, subject: impl ToString, detail: impl Into<String>) -> Self {
        Self { kind, subject: subject.to_string(), detail: detail.into(), fixable: false }
    }

    pub fn fixable_if(self, fixable: bool) -> Self {
        Self { fixable, ..self }
    }
}

impl Job {
    /// An adopted app never came from the template, so a render would not be what it had. An adopted tenant need not
    /// have a `base/` at all.
    fn can_render_again(&self, part: &Part) -> bool {
        part.dir().map_or(self.has_base, |dir| self.applied.apps.get(dir).is_none_or(|app| !app.is_adopted))
    }

    /// For a job that mends. `entries` are all in the tenant's folder and its `apps/`. A part that could not be compared
    /// is an `Err`.
    pub fn drift(&self, files: &Folder, entries: &[String], library: &Library) -> Vec<Result<Drift, Failure>> {
        use DriftKind::{ExtraEntry, ExtraFolder, HandEdit, MissingEntry, MissingFolder};
        let (applied, mut found) = (&self.applied, Vec::new());
        for (part, held) in applied.parts().filter_map(|(part, _)| Some((part.clone(), applied.held(&part)?))) {
            let (present, can_render) = (inside(files, &part), self.can_render_again(&part));
            let missing = |detail| Ok(Drift::new(MissingFolder, &part, detail).fixable_if(true));
            found.extend(match self.render_held(library, &part, &held) {
                _ if present.is_empty() && part != Part::Base => Some(missing("the app is on, and has no folder")),
                _ if present.is_empty() && !can_render => None,
                Err(failure) => Some(Err(failure)),
                Ok(_) if present.is_empty() && self.is_adopted => Some(missing("it was deleted")),
                Ok(rendered) if rendered.is_empty() && self.is_adopted && (!can_render || part == Part::Base) => {
                    self.other_tag(&part, files).map(Ok)
                }
                Ok(rendered) if present.is_empty() => (!rendered.is_empty()).then(|| missing("it was deleted")),
                Ok(rendered) => {
                    let deleted = rendered.keys().filter(|path| !present.contains_key(*path));
                    let edits = hand_edits(&present, &rendered).into_iter();
                    let edits = join(edits.chain(deleted.map(|path| format!("{path} (deleted)"))));
                    (!edits.is_empty()).then(|| Ok(Drift::new(HandEdit, &part, crate::clip(&edits, 500))))
                }
            });
        }

        let is_on = |name: &str| applied.apps.keys().any(|dir| dir.as_str() == name);
        let extra = entries.iter().filter_map(|entry| entry.strip_prefix("apps/")).filter(|name| !is_on(name));
        found.extend(extra.map(|name| Ok(Drift::new(ExtraFolder, format!("apps/{name}"), "the app is not on"))));
        let path = &applied.applicationset.path;
        let added =
            entries.iter().filter(|it| !self.is_adopted && !it.starts_with("apps/") && *it != "base" && *it != path);
        found.extend(self.quota_drift(files).map(Ok));
        found.extend(
            added
                .filter(|entry| *entry != quota::FILE)
                .map(|entry| Ok(Drift::new(HandEdit, entry, "it was added by hand"))),
        );
        match files.get(path).map(|file| self.list().names(&String::from_utf8_lossy(&file.bytes))) {
            None => {
                let is_ours = applied.applicationset.foreign.is_none();
                found.push(Ok(Drift::new(MissingEntry, path, "the file was deleted").fixable_if(is_ours)))
            }
            Some(Err(problem)) => found.push(Ok(Drift::new(HandEdit, path, problem.text))),
            Some(Ok(listed)) => {
                if !self.is_adopted && self.is_list_edited(&files[path], &listed) {
                    found.push(Ok(Drift::new(HandEdit, path, "it differs in more than its elements")));
                }
                for (dir, app) in applied.apps.iter().filter(|(dir, app)| !app.is_adopted && self.is_listed(files, dir))
                {
                    if let Some(start) = app.path.as_ref().filter(|it| !self.source(dir, files).starts_at(Some(it))) {
                        found.push(Ok(Drift::new(HandEdit, path, format!("{dir} does not start at {start}"))));
                    }
                }
                found.extend(self.misdirections(files).into_iter().map(|it| Ok(Drift::new(HandEdit, path, it))));
                for dir in applied.apps.keys().filter(|dir| !listed.iter().any(|name| name == dir.as_str())) {
                    let part = Part::App(dir.clone());
                    let detail = format!("the app is on, and is not listed in {path}");
                    let can_add = applied.applicationset.foreign.as_ref().is_none_or(|set| set.can_add());
                    found.push(Ok(Drift::new(MissingEntry, part, detail).fixable_if(can_add)));
                }
                let detail = || format!("the app is not on, and is listed in {path}");
                let extra = listed.iter().filter(|name| !is_on(name));
                found.extend(extra.map(|name| Ok(Drift::new(ExtraEntry, format!("apps/{name}"), detail()))));
            }
        }
        found
    }

    /// An adopted app that no template has can be compared only by its tag.
    fn other_tag(&self, part: &Part, files: &Folder) -> Option<Drift> {
        let (dir, app) = self.applied.apps.get_key_value(part.dir()?)?;
        let (source, own) = (self.source(dir, files), inside(files, part));
        let images = Images::of(&source, files, dir, &own);
        let spell = |image: &ImageRef| {
            images.other_tag(image).map(|(other, path)| format!("{path} has {other}, not {}", image.tag))
        };
        let found = join(app.images.refs().filter_map(spell));
        (!found.is_empty()).then(|| Drift::new(DriftKind::HandEdit, part, found))
    }

    /// How an adopted set no longer deploys the tenant's folders to its namespace. No render could show that.
    fn misdirections(&self, files: &Folder) -> BTreeSet<String> {
        let mut found = BTreeSet::new();
        for dir in self.applied.apps.keys().filter(|_| self.is_adopted) {
            let (source, ours) = (self.source(dir, files), &self.applied.namespace);
            let namespace = source.namespace().filter(|namespace| namespace != ours);
            found.extend(namespace.map(|other| format!("it deploys to the namespace {other}, not {ours}")));
            found.extend(source.is_astray().then(|| "its path does not lead to the tenant's apps".to_owned()));
            found.extend(misses_commits(source.field("repoURL"), source.field("targetRevision"), &self.git));
        }
        found
    }

    /// Argo CD would prune a claim that people had added to the folder, so a fresh render is the last resort.
    fn put_back(&self, draft: &mut Draft, part: &Part, past: &Past, library: &Library) -> Result<(), Failure> {
        if let Some((commit, files)) = self.as_last_seen(part, past) {
            require_readable(part, &files, commit)?;
            draft.replace(part, files);
            return Ok(());
        }
        let Some(held) = self.applied.held(part) else { return Ok(()) };
        let rendered = self.render_held(library, part, &held)?;
        let doubts = ["no recent commit has the folder, so it is rendered afresh".to_owned()].into();
        let volumes = Volumes { doubts, ..Volumes::default() };
        let loss = Loss { part: part.clone(), is_removal: false, volumes, hand_edits: Default::default() };
        if !rendered.is_empty() && self.admit(draft, loss) {
            draft.replace(part, rendered);
        }
        Ok(())
    }

    /// Puts back the folders and list elements of the apps that stay.
    pub(super) fn mend(&self, draft: &mut Draft, past: &Past, library: &Library) -> Result<(), Failure> {
        let (applied, missing) = (&self.applied, self.missing_parts(&draft.files));
        let can_add = applied.applicationset.foreign.as_ref().is_none_or(|set| set.can_add());
        for (part, _) in applied.parts().filter(|(part, _)| part.dir().is_none_or(|dir| !self.leaving.contains(dir))) {
            let before = draft.files.clone();
            if missing.contains(&part) {
                self.put_back(draft, &part, past, library)?;
            }
            if let Some(dir) = part.dir().filter(|_| can_add && !inside(&draft.files, &part).is_empty()) {
                self.list_again(draft, dir)?;
            }
            draft.changes.mended.extend((draft.files != before).then(|| part.to_string()));
        }
        Ok(())
    }
}
