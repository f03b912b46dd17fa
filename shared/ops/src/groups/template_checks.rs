//! Running the template checks on a group's apps, with its values and its tags.

use std::collections::{BTreeMap, BTreeSet};
use std::time::{Duration, Instant};

use tenantry_checks::{AppImage, Context, Finding, Report, Rule};
use tenantry_domain::catalogue::Repository;
use tenantry_domain::group::{DockerInfo, Group, GroupContent};
use tenantry_domain::manifest::{FileError, Folder};
use tenantry_domain::model::git::GitLocation;
use tenantry_domain::model::ids::{AppDir, GroupId};
use tenantry_domain::model::part::Part;
use tenantry_domain::{Invalid, describe};
use tenantry_gitops::{Fault, Snapshot};

use crate::{Error, Ops};

/// The warnings are stored with each version.
const MOST_WARNED: usize = 50;
/// For Helm and Kustomize, of the 29 seconds that API Gateway waits.
const RENDERING_TIME: Duration = Duration::from_secs(18);

pub fn can_be_overwritten(info: &DockerInfo, repositories: &[Repository]) -> bool {
    repositories.iter().any(|it| it.name == info.repository_name && it.mutability.lets_overwrite(&info.tag))
}

/// What the checks read of a group.
struct Subject {
    group: GroupContent,
    parts: BTreeMap<Part, Folder>,
    images: BTreeMap<AppDir, Vec<AppImage>>,
}

impl Subject {
    /// `snapshot` is at the group's template commit.
    fn read(group: &GroupContent, snapshot: &Snapshot, repositories: &[Repository]) -> Result<Self, Error> {
        let apps = group.apps().filter(|app| app.kept_template.is_none());
        let image = |info: &DockerInfo| AppImage {
            image: info.image(),
            tag_can_be_overwritten: can_be_overwritten(info, repositories),
        };
        let images: BTreeMap<_, _> = apps.map(|app| (app.dir.clone(), app.entries().map(image).collect())).collect();
        let mut parts = BTreeMap::new();
        for part in images.keys().cloned().map(Part::App).chain([Part::Base]) {
            let files = snapshot.files(&group.template.source, &part).map_err(unreadable)?;
            parts.insert(part, files);
        }
        Ok(Self { group: group.clone(), parts, images })
    }

    fn context<'a>(&'a self, shared: &'a BTreeSet<String>) -> Context<'a> {
        let (root, settings) = (self.group.template.source.path.as_str(), &self.group.settings);
        Context { root, settings, images: &self.images, shared }
    }

    fn shared_paths(&self) -> Result<BTreeSet<String>, Error> {
        tenantry_checks::shared_paths(&self.parts, &self.context(&BTreeSet::new())).map_err(unreadable)
    }

    /// The findings, and the waivers that are malformed.
    async fn check(self, ops: &Ops, id: &GroupId) -> Result<(Report, Vec<FileError>), Error> {
        let deadline = Instant::now() + RENDERING_TIME;
        let shared = held_by_every_plane(ops, id, self.shared_paths()?).await?;
        let check = move || tenantry_checks::check_until(&self.parts, &self.context(&shared), deadline);
        let checked = tokio::task::spawn_blocking(check).await;
        checked?.map_err(unreadable)
    }
}

fn unreadable(error: impl std::error::Error) -> Error {
    Invalid::new("template", error.to_string()).into()
}

/// Those of `paths` that are in the tenants repository of each of the group's planes. With no plane, none is.
async fn held_by_every_plane(ops: &Ops, id: &GroupId, mut paths: BTreeSet<String>) -> Result<BTreeSet<String>, Error> {
    if paths.is_empty() {
        return Ok(paths);
    }
    let state = ops.store.ledger(id).await?;
    if state.planes().all.is_empty() {
        paths.clear();
    }
    for plane in &state.planes().all {
        if let Some(plane) = ops.store.plane(plane).await? {
            paths = held_at(ops, plane.git(), &paths).await?;
        }
    }
    Ok(paths)
}

async fn held_at(ops: &Ops, git: &GitLocation, paths: &BTreeSet<String>) -> Result<BTreeSet<String>, Error> {
    let snapshot = match ops.git.open_ref(&git.url, Some(&git.branch)).await {
        Ok((_, snapshot)) => snapshot,
        Err(error) if matches!(error.fault, Fault::NoRevision(_)) => return Ok(BTreeSet::new()),
        Err(error) => return Err(Error::git("git.url", error)),
    };
    let mut held = BTreeSet::new();
    for path in paths {
        let Some(in_repository) = tenantry_checks::shared_path_in(git.path.as_str(), path) else { continue };
        if snapshot.has(&in_repository).map_err(|error| Error::git("git.url", error))? {
            held.insert(path.clone());
        }
    }
    Ok(held)
}

/// Refuses a template that cannot work, and otherwise returns the findings as warnings.
/// What `earlier` had too is not refused.
pub async fn admit(
    ops: &Ops,
    id: &GroupId,
    group: &GroupContent,
    earlier: Option<&GroupContent>,
    snapshot: Snapshot,
    repositories: &[Repository],
) -> Result<Vec<String>, Error> {
    let (report, malformed) = Subject::read(group, &snapshot, repositories)?.check(ops, id).await?;
    for finding in report.findings.iter().filter(|finding| finding.is_fatal && finding.waived.is_none()) {
        let part = finding.app.as_ref().and_then(|app| app.parse().ok()).map_or(Part::Base, Part::App);
        // A base goes missing when the app that holds it is turned off, with no change to this one.
        let has_lost_base = |earlier: &GroupContent| {
            finding.rule == Rule::MissingBase
                && earlier
                    .apps()
                    .any(|app| group.app(app.dir).is_none() && finding.problem.contains(&format!("/apps/{}", app.dir)))
        };
        if !earlier.is_some_and(|earlier| group.carries_over(earlier, &part) && !has_lost_base(earlier)) {
            return Err(Invalid::new(group.field_of(&part), spell(finding)).into());
        }
    }
    let malformed = malformed.first().map(|error| format!("{MARK}{}", tenantry_domain::clip(&error.to_string(), 900)));
    Ok(malformed.into_iter().chain(warnings(Ok(report))).collect())
}

/// Refuses a plane whose tenants repository lacks a base that the group's other planes have.
pub async fn admit_plane(ops: &Ops, group: &GroupId, git: &GitLocation) -> Result<(), Error> {
    // An app with such a base is never rendered here, so the template of most groups need not be read.
    let has_unrendered_app = |group: &Group| group.warnings.iter().any(|warning| warning.contains(NOT_RENDERED));
    let Some(group) = ops.store.group(group).await?.filter(|group| has_unrendered_app(group)) else { return Ok(()) };
    let group = &group.content;
    let source = &group.template.source;
    let snapshot = ops.git.open_commit(&source.url, &source.commit).await;
    let paths =
        Subject::read(group, &snapshot.map_err(|error| Error::git("template.url", error))?, &[])?.shared_paths()?;
    if paths.is_empty() {
        return Ok(());
    }
    let held = held_at(ops, git, &paths).await?;
    match paths.difference(&held).next() {
        Some(path) => {
            let problem =
                format!("the group's template needs {}/<tenant>/{path}; push it to {} first", git.path, git.branch);
            Err(Invalid::new("git", problem).into())
        }
        None => Ok(()),
    }
}

pub async fn report_at_commit(
    ops: &Ops,
    id: &GroupId,
    group: &GroupContent,
    repositories: &[Repository],
) -> Result<Report, Error> {
    let source = &group.template.source;
    let snapshot = ops.git.open_commit(&source.url, &source.commit).await;
    let subject = Subject::read(group, &snapshot.map_err(|error| Error::git("template.url", error))?, repositories)?;
    let (report, malformed) = subject.check(ops, id).await?;
    malformed.into_iter().next().map_or(Ok(report), |error| Err(unreadable(error)))
}

fn spell(finding: &Finding) -> String {
    format!("{finding}. {} {}", finding.consequence, finding.fix)
}

/// These only advise, so a check that could not run is one of them.
pub fn warnings(report: Result<Report, Error>) -> Vec<String> {
    let Report { mut findings, not_checked } = match report {
        Ok(report) => report,
        Err(error) => return vec![format!("{MARK}it did not run: {}", describe(&error))],
    };
    findings.retain(|finding| finding.waived.is_none());
    let more = findings.len().checked_sub(MOST_WARNED + 1).map(|more| format!("{} more findings", more + 1));
    let unchecked = (!not_checked.is_empty()).then(|| {
        format!(
            "{NOT_RENDERED}: {}; `tenantry group check` says why",
            tenantry_domain::join(not_checked.iter().map(|it| &it.app))
        )
    });
    let all = findings.iter().take(MOST_WARNED).map(spell).chain(more).chain(unchecked);
    all.map(|text| format!("{MARK}{}", tenantry_domain::clip(&text, 900))).collect()
}

const MARK: &str = "check: ";
const NOT_RENDERED: &str = "not checked as rendered";

pub fn is_finding(warning: &str) -> bool {
    warning.starts_with(MARK)
}
