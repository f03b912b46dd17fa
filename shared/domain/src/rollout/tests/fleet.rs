//! A group and its tenants in memory, with maps for Git. Each step is a line of a few words.

use std::collections::BTreeMap;

use serde_json::json;

use super::{ASK, NOW};
use crate::catalogue::ImageSetting;
use crate::group::{Group, GroupContent, Ledger};
use crate::manifest::{File, FileEdit, FileKind, Folder, Library, Past, Place, Template};
use crate::model::consent::Removal;
use crate::model::exception::Exception;
use crate::model::hold::Hold;
use crate::model::ids::{CommitId, ImageName, RunId};
use crate::model::part::Part;
use crate::model::request::Route;
use crate::plane::{Plane, PlaneRequest};
use crate::rollout::launch::Start;
use crate::rollout::marking::Entrant;
use crate::rollout::{Facts, Launch, Outcome, Rollout, Scope, Stage};
use crate::tenant::{Change, Fact, Planned, Staged, StepResult, Tenant, TenantSpec, TenantState};

const APPS: [&str; 2] = ["auth", "billing"];
const MANIFEST: &str = "size: ${{ vars.size }}\nnote: none\nimage: ${{ app.image }}\n";

pub struct Fleet {
    group: Group,
    state: Ledger,
    newest: Option<Rollout>,
    plane: Plane,
    settings: BTreeMap<ImageName, ImageSetting>,
    library: Library,
    /// Each with its files now, and in each commit.
    tenants: BTreeMap<String, (Tenant, Folder, Past)>,
    commits: usize,
}

fn file(text: &str) -> File {
    File { kind: FileKind::Regular, bytes: text.into() }
}

impl Fleet {
    /// With the tenant `a` at version 1, where both apps have the tag 1 and the size 1.
    pub fn new() -> Self {
        let entry = |app| json!({ "repository_name": app, "repository_uri": app, "tag": "1", "is_use": true, "is_required": false, "template_dir": app });
        let template = json!({ "url": "/template.git", "path": "default", "commit": "0".repeat(40), "ref": "main" });
        let content =
            json!({ "vars": { "size": 1 }, "registry": {}, "template": template, "docker_infos": APPS.map(entry) });
        let mut content: GroupContent = serde_json::from_value(content).unwrap();
        let mut library = Library::default();
        let apps =
            APPS.map(|app| (Part::App(app.parse().unwrap()), Folder::from([("app.yaml".into(), file(MANIFEST))])));
        for (part, files) in apps.into_iter().chain([(Part::Base, Folder::new())]) {
            let template = Template::compile(String::new(), files.clone()).unwrap();
            content.template.parts.insert(part.to_string(), template.outline(&files));
            library.templates.insert((content.template.source.clone(), part), Ok(template));
        }

        let mut state = Ledger::default();
        let group = Group::next(&"g".parse().unwrap(), None, content.into(), &mut state, ASK).0;
        state.release_first(1);
        let request =
            PlaneRequest::new(serde_json::from_value(json!({ "app_group": "g", "git": { "url": "/t.git" } })).unwrap());
        let plane = Plane { id: "p".parse().unwrap(), request, state: Default::default() };
        let (settings, tenants) = Default::default();
        let mut fleet =
            Self { group: group.clone(), state, newest: None, plane, settings, library, tenants, commits: 0 };
        fleet.keep(group);
        fleet.step("create a").unwrap();
        fleet
    }

    /// From now on no template can be read.
    pub fn lose_template(&mut self) {
        self.library.templates.clear();
    }

    /// Such as `a: auth=2/1 billing=1/1*`, for the tag, the size and a hand edit.
    pub fn files(&self) -> String {
        let app = |(path, file): (&String, &File)| {
            let text = String::from_utf8_lossy(&file.bytes);
            let values = Vec::from_iter(text.lines().filter_map(|line| line.rsplit([':', ' ']).next()));
            let edited = if values.get(1) == Some(&"none") { "" } else { "*" };
            Some(format!("{}={}/{}{edited}", path.strip_prefix("apps/")?.split('/').next()?, values[2], values[0]))
        };
        let tenant = |(id, (_, files, _)): (&String, &(_, Folder, _))| {
            format!("{id}: {}", Vec::from_iter(files.iter().filter_map(app)).join(" "))
        };
        Vec::from_iter(self.tenants.iter().map(tenant)).join(", ")
    }

    pub fn step(&mut self, line: &str) -> Result<(), String> {
        let (group, content) = (self.group.id.clone(), self.group.content.clone());
        let index =
            |app: &str| content.docker_infos.iter().position(|info| info.repository_name.as_str() == app).unwrap();
        match line.split(' ').collect::<Vec<_>>()[..] {
            ["tag", app, tag] => self.save(|content| content.docker_infos[index(app)].tag = tag.parse().unwrap()),
            [switch @ ("on" | "off"), app] => {
                self.save(|content| content.docker_infos[index(app)].is_use = switch == "on")
            }
            ["size", size] => {
                self.save(|content| drop(content.settings.vars.insert("size".into(), size.parse().unwrap())))
            }
            ["require", app] => drop(
                self.settings.insert(app.parse().unwrap(), ImageSetting { is_required: true, ..Default::default() }),
            ),
            ["propagate", ref only @ ..] => self.forward(false, only),
            ["upgrade", ref only @ ..] => self.forward(true, only),
            ["back"] => self.back(&Scope::default())?,
            ["back", "to", version] => self.back(&Scope { version: version.parse().ok(), app: None })?,
            ["back", app] => self.back(&Scope { version: None, app: Some(app.into()) })?,
            ["back", app, "to", to] => self.back(&Scope { version: to.parse().ok(), app: Some(app.into()) })?,
            ["create", id] => {
                let tenant = Tenant::onboard(id.parse().unwrap(), TenantSpec::on(self.plane.id.clone()), None, ASK);
                self.tenants.insert(id.into(), (tenant, Folder::new(), Past::new()));
            }
            ["pin", id] => self
                .tenant(id)
                .request(Change::Pin { group: &group, hold: Hold::new("audit".parse().unwrap(), ASK).unwrap() }, ASK)
                .unwrap(),
            ["unpin", id] => {
                let ledger = self.state.clone();
                self.tenant(id).request(Change::Unpin { group: &group, ledger: &ledger }, ASK).unwrap();
            }
            ["except", id, app, tag] => {
                let image = Some(content.docker_infos[index(app)].excepted());
                let exception = Exception { tag: tag.parse().ok(), image, ..Exception::default() };
                let change =
                    Change::SetException { group: &group, app: app.parse().unwrap(), exception: Some(exception) };
                self.tenant(id).request(change, ASK).unwrap();
            }
            ["edit", id, app] => {
                let edited = self.tenants.get_mut(id).unwrap().1.get_mut(&format!("apps/{app}/app.yaml")).unwrap();
                *edited = file(&String::from_utf8_lossy(&edited.bytes).replace("none", "mine"));
            }
            _ => panic!("there is no step {line:?}"),
        }
        Vec::from_iter(self.tenants.keys().cloned()).iter().try_for_each(|id| self.push(id))
    }

    fn tenant(&mut self, id: &str) -> &mut Tenant {
        &mut self.tenants.get_mut(id).unwrap().0
    }

    fn keep(&mut self, group: Group) {
        self.library.versions.insert((group.id.clone(), group.version), group.content.clone());
        self.group = group;
    }

    fn versions(&self) -> BTreeMap<u64, GroupContent> {
        self.library.versions.iter().map(|((_, version), content)| (*version, content.clone())).collect()
    }

    fn save(&mut self, change: impl FnOnce(&mut GroupContent)) {
        let mut content = self.group.content.clone();
        change(&mut content);
        let saved = Group::next(&self.group.id, Some(&self.group), content.into(), &mut self.state, ASK).0;
        self.keep(saved);
    }

    fn start(&mut self) -> Start<'_> {
        let id = format!("r{}", self.state.rolling().sequence).parse().unwrap();
        Start { id, group: &self.group, ledger: &mut self.state, newest: self.newest.as_mut(), ask: ASK }
    }

    fn forward(&mut self, is_upgrade: bool, only: &[&str]) {
        let (versions, start) = (self.versions(), self.start());
        let launch = if is_upgrade { start.upgrade(None, true, &versions) } else { start.propagate(&versions) };
        self.roll_out(launch, only);
    }

    fn back(&mut self, scope: &Scope) -> Result<(), String> {
        let states = Vec::from_iter(self.tenants.values().map(|(tenant, ..)| tenant.state().clone()));
        let upgraded = states.iter().flat_map(|state| state.git().upgraded_apps());
        let upgraded = upgraded.map(|(dir, inputs)| (dir, self.library.inputs[&inputs].version)).collect();
        let facts = Facts {
            tenants: states.iter().map(TenantState::position).collect(),
            versions: self.versions(),
            settings: self.settings.clone(),
            upgraded,
        };
        let launch = self.start().roll_back(scope, None, &facts);
        self.roll_out(launch.map_err(|refusal| refusal.to_string())?, &[]);
        Ok(())
    }

    /// With tenants in `only`, it reaches those and stays open.
    fn roll_out(&mut self, Launch { mut rollout, saves, .. }: Launch, only: &[&str]) {
        saves.into_iter().for_each(|(group, _)| self.keep(group));
        let all = Vec::from_iter(self.tenants.values().map(|(tenant, ..)| Entrant::from(tenant)));
        rollout.assign(&all, &mut self.state);
        rollout.terms.consent.removal = Removal::Unconditional;
        for (id, (tenant, ..)) in &mut self.tenants {
            if only.is_empty() || only.contains(&id.as_str()) {
                assert_ne!(
                    rollout.mark(tenant, None, &self.state.released().lineage, NOW).outcome,
                    Outcome::Superseded
                );
            }
        }
        if only.is_empty() {
            (rollout.progress.wave, rollout.progress.stage) = (rollout.last_wave(), Stage::Rolling);
            rollout.judge(&[], false, &mut self.state, NOW);
        }
        self.newest = Some(rollout);
    }

    /// What the pipeline does for a tenant that waits.
    fn push(&mut self, id: &str) -> Result<(), String> {
        let (tenant, files, past) = self.tenants.get_mut(id).unwrap();
        let Some(route) = tenant.waiting_route() else { return Ok(()) };
        let run: RunId = "run".parse().unwrap();
        tenant.apply(Fact::TurnTaken { run: &run, route, plane: &self.plane, ledger: &self.state }, NOW);
        self.library.lineages.insert(self.group.id.clone(), self.state.released().lineage.clone());
        let library = &mut self.library;
        let place = if route == Route::Onboarding { Place::Nothing } else { Place::Folder };
        let planned = tenant.job(route, &self.plane, place, library).and_then(|mut job| {
            job.chart(library)?;
            let (edit, file_edits) = job.plan((files, past), library)?;
            job.guard(&edit.losses)?;
            library.inputs.extend(job.inputs_to_store(&edit).map(|(id, inputs)| (id.clone(), inputs.clone())));
            Ok((edit, file_edits))
        });
        let (edit, file_edits) = planned.map_err(|failure| failure.cause)?;

        let mut commit = |files: &Folder| {
            self.commits += 1;
            let id: CommitId = format!("{:040}", self.commits).parse().unwrap();
            past.insert(id.clone(), files.clone());
            id
        };
        let parent = commit(files);
        for file_edit in file_edits {
            match file_edit {
                FileEdit::Write(path, file) => drop(files.insert(path, file)),
                FileEdit::Remove(path) => drop(files.remove(&path)),
            }
        }
        let (parent, commit) = (Some(&parent), &commit(files));
        let planned = Planned::Edit { edit: edit.into(), changes_git: true, seal: None };
        let staged = &Staged {
            run: run.clone(),
            is_first_write: false,
            has_cluster: false,
            planned,
            reviewing: Default::default(),
        };
        tenant.apply(Fact::Step(StepResult::Pushed { staged, parent, commit }), NOW);
        tenant.apply(Fact::RunFinishing { run: &run, setback: None }, NOW);
        Ok(())
    }
}
