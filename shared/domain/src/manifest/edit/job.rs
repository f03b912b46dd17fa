//! The planner for one tenant's folder: from what is applied and what is wanted to a list of file edits.
//!
//! Running apps are not touched. A job edits only the folders whose applied state differs from what is wanted, and in
//! those only the spans that differ, so every other byte stays, hand edits included.

use std::borrow::Cow;
use std::collections::{BTreeMap, BTreeSet};

use super::course::Move;
use super::draft::{Draft, FileEdit, TenantEdit};
use super::given::{Recorded, Site, Wanted};
use super::moves::Past;
use super::place::Place;
use super::strays::Stray;
use crate::group::GroupContent;
use crate::manifest::applicationset;
use crate::manifest::files::{File, FileError, Folder, Problem, inside};
use crate::manifest::images::with_digests;
use crate::manifest::render::library::Library;
use crate::manifest::render::placeholder::Values;
use crate::model::app_changes::AppChanges;
use crate::model::applied::{Applied, Held, ListLocation, Pending};
use crate::model::argocd::ArgoSite;
use crate::model::consent::Consent;
use crate::model::exception::Exceptions;
use crate::model::failure::{Code, Failure};
use crate::model::git::{GitLocation, GitUrl, TemplateSource};
use crate::model::history::{Commits, History};
use crate::model::ids::{AppDir, CommitId, GroupId, InputsId, PlaneId, TenantId, TierName};
use crate::model::inputs::{Inputs, Settings};
use crate::model::kubernetes::AppVolumes;
use crate::model::part::Part;
use crate::model::request::Route;
use crate::model::revisions::Revisions;
use crate::model::version::{Upgrade, Version};

/// Bringing one tenant to its target, whichever change set that. It is settled, then charted, then planned.
pub struct Job {
    pub(super) tenant: TenantId,
    pub(super) route: Route,
    pub(super) plane: PlaneId,
    pub(super) git: GitLocation,
    pub(super) argo: ArgoSite,
    pub(super) is_adopted: bool,
    pub(super) has_base: bool,
    pub(super) has_written_before: bool,
    /// Its folder has been in Git as a whole.
    pub(super) was_complete: bool,
    pub(super) place: Place,
    pub(super) former_urls: BTreeSet<GitUrl>,

    // What is wanted.
    pub(super) version: Version,
    tier: Option<TierName>,
    exceptions: Exceptions,
    own_settings: Settings,
    pub(super) revisions: Revisions,
    pub(super) restores: bool,
    pub(super) upgrade: Option<Upgrade>,
    pub(super) mends: bool,
    pub(super) keeps: BTreeSet<AppDir>,
    pub(super) is_pinned: bool,
    pub(super) is_suspended: bool,
    pub(super) proves: BTreeSet<AppDir>,
    pub(super) consent: Consent,
    /// What apps that are added now get rendered from.
    pub(super) inputs_id: InputsId,
    /// Those inputs, and any others that are not stored yet.
    pub(super) new_inputs: BTreeMap<InputsId, Inputs>,

    // What is there.
    pub(super) applied: Applied,
    pub(super) history: History,
    pub(super) volumes: Option<AppVolumes>,
    pub(super) pending: Option<Pending>,
    /// Of the interrupted push, once it is known to have landed.
    pub(super) landed: Commits,
    pub(super) interrupted_removals: Vec<AppDir>,
    /// For each folder that is missing, the last commit that had it.
    pub(super) last_seen: BTreeMap<Part, CommitId>,
    pub(super) seal: Option<String>,
    pub(super) strays: BTreeMap<AppDir, Stray>,
    pub(super) awaited: BTreeSet<AppDir>,
    pub(super) is_list_unread: bool,
    pub(super) misdirection: Option<String>,
    /// The parts whose last upgrade a later commit has reverted.
    pub(super) reverted: BTreeSet<Part>,
    /// A force-push has taken `applied` and `history` back.
    pub(super) is_rewound: bool,
    /// Each part as a push that it took had rewritten it.
    pub(super) lost_rewrites: Vec<(Part, Held)>,

    // The way between.
    pub(super) courses: BTreeMap<Part, Vec<Move>>,
    pub(super) leaving: Vec<AppDir>,
}

impl Job {
    /// `library` has the wanted version.
    pub fn new(site: Site, wanted: Wanted, recorded: Recorded, library: &Library) -> Result<Self, Failure> {
        let Version { group, version } = wanted.version.clone();
        let (content, revision) = (library.version(&group, version)?, wanted.revisions.latest());
        content.require_tier(wanted.tier.as_ref().filter(|_| !wanted.is_suspended))?;
        let settings = content.settings_in(wanted.tier.as_ref()).overridden_by(&wanted.own_settings);
        let inputs = Inputs { group: group.clone(), version, settings, infra: wanted.infra, revision };
        let inputs_id = inputs.id();
        let fresh = || Applied {
            group,
            version: None,
            namespace: site.tenant.to_string(),
            applicationset: ListLocation {
                path: applicationset::FILE.to_owned(),
                element_key: applicationset::ELEMENT_KEY.to_owned(),
                foreign: None,
            },
            base_inputs: inputs_id.clone(),
            apps: BTreeMap::new(),
            revision,
            is_suspended: false,
        };
        let has_written_before = recorded.applied.is_some();
        let was_complete = recorded.applied.as_ref().is_some_and(|applied| applied.version.is_some());
        let (applied, pending) =
            if site.place.has_folder() { (recorded.applied, recorded.pending) } else { (None, None) };
        Ok(Self {
            applied: applied.unwrap_or_else(fresh),
            tenant: site.tenant,
            route: wanted.route,
            plane: site.plane,
            git: site.git,
            argo: site.argo,
            is_adopted: recorded.is_adopted,
            has_base: recorded.has_base,
            has_written_before,
            was_complete,
            place: site.place,
            former_urls: site.former_urls,
            seal: recorded.seal,
            strays: BTreeMap::new(),
            awaited: recorded.awaited,
            is_list_unread: false,
            misdirection: None,
            reverted: BTreeSet::new(),
            is_rewound: false,
            lost_rewrites: Vec::new(),
            history: recorded.history,
            volumes: recorded.volumes,
            pending,
            landed: Commits::default(),
            interrupted_removals: Vec::new(),
            last_seen: BTreeMap::new(),
            version: wanted.version,
            tier: wanted.tier,
            exceptions: wanted.exceptions,
            revisions: wanted.revisions,
            own_settings: wanted.own_settings,
            restores: wanted.restores,
            upgrade: wanted.upgrade,
            mends: wanted.mends,
            keeps: wanted.keeps,
            is_pinned: wanted.is_pinned,
            is_suspended: wanted.is_suspended,
            proves: wanted.proves,
            consent: wanted.consent,
            new_inputs: [(inputs_id.clone(), inputs)].into(),
            inputs_id,
            courses: BTreeMap::new(),
            leaving: Vec::new(),
        })
    }

    /// For a preview, which asks the cluster itself.
    pub fn set_volumes(&mut self, volumes: Option<AppVolumes>) {
        self.volumes = volumes;
    }

    /// The inputs that `edit` is the first to refer to, which must then be stored.
    pub fn inputs_to_store<'a>(&'a self, edit: &'a TenantEdit) -> impl Iterator<Item = (&'a InputsId, &'a Inputs)> {
        let uses = |applied: &Applied, id| applied.version.is_some() && applied.parts().any(|(_, used)| used == id);
        self.new_inputs.iter().filter(move |(id, _)| uses(&edit.after, *id) && !uses(&edit.before, *id))
    }

    pub(super) fn target<'a>(&self, library: &'a Library) -> Result<Cow<'a, GroupContent>, Failure> {
        Ok(library.version(&self.version.group, self.version.version)?.for_tenant(self.tier.as_ref(), &self.exceptions))
    }

    /// In words, the group's tags that exceptions keep from the tenant.
    pub fn tags_held_back(&self, library: &Library) -> Vec<String> {
        let content = library.version(&self.version.group, self.version.version);
        content.map(|content| content.tags_held_back(&self.exceptions)).unwrap_or_default()
    }

    /// What the tenant would be rendered from now, at another version.
    pub(super) fn inputs_at(&self, library: &Library, group: &GroupId, version: u64) -> Result<Inputs, Failure> {
        let target = library.version(&self.version.group, self.version.version)?;
        let settings = library.version(group, version)?.settings_on_way_to(target, self.tier.as_ref());
        let settings = settings.overridden_by(&self.own_settings);
        Ok(Inputs { group: group.clone(), version, settings, ..self.new_inputs[&self.inputs_id].clone() })
    }

    /// What it costs is in the edit, and is for [`Self::guard`] to judge.
    pub fn plan(
        &self,
        (files, past): (&Folder, &Past),
        library: &Library,
    ) -> Result<(TenantEdit, Vec<FileEdit>), Failure> {
        self.check_place(files)?;
        let mut draft = Draft::new(files.clone(), self.applied.clone());
        if !self.is_on_hold() {
            self.make_changes(&mut draft, (files, past), library)?;
        } else if self.mends {
            self.mend(&mut draft, past, library)?;
            self.fill_place(&mut draft);
        }
        self.set_quota(&mut draft);
        if !self.is_on_hold() {
            let has_edits = &draft.files != files;
            self.judge_strays(&mut draft, has_edits)?;
        }
        let (edit, file_edits) = draft.finish((self.applied.clone(), self.landed.clone()), files);
        let passed = library.version(&self.version.group, self.version.version)?.passed(&self.exceptions);
        Ok((TenantEdit { rewound: self.rewound(), passed, ..edit }, file_edits))
    }

    fn make_changes(
        &self,
        draft: &mut Draft,
        (files, past): (&Folder, &Past),
        library: &Library,
    ) -> Result<(), Failure> {
        let before = &self.applied;
        (draft.applied.group, draft.applied.version) = (self.version.group.clone(), Some(self.version.version));
        if before.version.is_none() && inside(files, &Part::Base).is_empty() {
            let base = Held::Base(self.inputs_id.clone());
            draft.write(&Part::Base, self.render_held(library, &Part::Base, &base)?);
            draft.applied.hold(&Part::Base, base);
        } else if self.mends && before.version.is_some() {
            self.mend(draft, past, library)?;
        }
        self.remove_apps(draft, past, library)?;
        self.move_parts(draft, past, library)?;
        self.spare_needed(draft, files);
        draft.restart_readers(before, files);
        self.fill_place(draft);
        if draft.spared.is_empty() {
            draft.applied.revision = self.revisions.latest();
        }

        let mended = std::mem::take(&mut draft.changes.mended);
        draft.changes = AppChanges { mended, ..AppChanges::of(&before.apps, &draft.applied.apps) };
        self.name_rewrites(&mut draft.changes, draft.rewritten.iter(), library);
        match self.list_as_it_was((&draft.files, past), &draft.changes) {
            Some(as_it_was) => drop(draft.files.insert(before.applicationset.path.clone(), as_it_was)),
            None => self.edit_list(draft, past)?,
        }
        self.follow_paths(draft)?;
        self.name_applications(draft);
        self.follow_repository(draft);
        Ok(())
    }

    /// The inputs with that id, and the template that `part` comes from with them.
    pub(super) fn origin<'a>(
        &'a self,
        library: &'a Library,
        part: &Part,
        id: &InputsId,
    ) -> Result<(&'a Inputs, &'a TemplateSource), Failure> {
        match self.new_inputs.get(id) {
            Some(inputs) => Ok((inputs, library.version(&inputs.group, inputs.version)?.source(part))),
            None => library.origin(id, part),
        }
    }

    /// `part` as `held` has it, with no hand edit.
    pub(super) fn render_held(&self, library: &Library, part: &Part, held: &Held) -> Result<Folder, Failure> {
        let (then, source) = self.origin(library, part, held.inputs())?;
        let (mut settings, mut infra) = (Cow::Borrowed(&then.settings), Cow::Borrowed(&then.infra));
        if self.is_adopted {
            // An adopted folder was never rendered, so a value that the template needs may have been set only since.
            let now = self.new_inputs[&self.inputs_id].clone();
            settings = Cow::Owned(now.settings.overridden_by(&then.settings));
            infra = Cow::Owned(now.infra.into_iter().chain(then.infra.clone()).collect());
        }
        let (tenant, namespace, app) =
            (self.tenant.as_str(), self.applied.namespace.as_str(), part.dir().zip(held.images()));
        let values = Values { tenant, namespace, settings: &settings, infra: &infra, app };
        let next_step = "Set the value on the tenant or its plane and retry, or mend the group and propagate.";
        let template = library.template(source, part)?;
        let rendered =
            if self.has_had(part, held.inputs()) { template.render_again(&values) } else { template.render(&values) };
        let rendered = rendered.map_err(|error| Failure::new(Code::InvalidTemplate, error.to_string(), next_step))?;
        Ok(match app {
            Some((dir, images)) => with_digests(dir, held.path(), rendered, images),
            None => rendered,
        })
    }

    /// Whether the tenant's `part` is, or once was, rendered from `inputs`.
    fn has_had(&self, part: &Part, inputs: &InputsId) -> bool {
        let earlier = self.history.steps(part, &self.applied).into_iter().filter_map(|step| step.before);
        self.applied.version.is_some() && earlier.chain(self.applied.held(part)).any(|held| held.inputs() == inputs)
    }

    pub(super) fn locate(&self, problem: Problem, path: &str) -> FileError {
        problem.in_file(format!("{}/{path}", self.git.tenant_folder(&self.tenant)))
    }

    /// `error` names a path inside `part`.
    pub(super) fn locate_in(&self, part: &Part, error: FileError) -> FileError {
        self.locate(Problem { line: error.line, text: error.problem }, &format!("{part}/{}", error.path))
    }
}

pub(super) fn rewrite(
    file: Option<&File>,
    change: impl FnOnce(&str) -> Result<String, Problem>,
) -> Result<File, Problem> {
    let file = file.ok_or_else(|| Problem::new("the file is missing"))?;
    let text = file.text().ok_or_else(|| Problem::new("it is not a UTF-8 text file of at most 4 MB"))?;
    Ok(File { kind: file.kind, bytes: change(text)?.into() })
}
