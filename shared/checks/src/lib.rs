//! Finds what in a template would hurt a tenant, without a cluster or a network. See `docs/reference/checks.md`.

mod locate;
mod read;
mod render;
mod report;
mod rule;
mod rules;
mod sarif;
mod source;
mod stand_in;
#[cfg(test)]
mod tests;
mod tree;
mod waiver;

use std::collections::{BTreeMap, BTreeSet};
use std::time::Instant;

pub use read::{ReadError, read_folder, read_template};
pub use report::{Finding, NotChecked, Report};
pub use rule::Rule;
use tenantry_domain::manifest::{FileError, Folder, read_declaration};
use tenantry_domain::model::declaration::DeclarationFile;
use tenantry_domain::model::ids::AppDir;
use tenantry_domain::model::image::ImageRef;
use tenantry_domain::model::inputs::Settings;
use tenantry_domain::model::part::Part;

use crate::render::{Failure, Programs, Surroundings, Unit};
use crate::source::Source;
use crate::waiver::Waivers;

/// What a save knows of an app's image, and `tenantry check` does not.
#[derive(Debug, Clone)]
pub struct AppImage {
    pub image: ImageRef,
    pub tag_can_be_overwritten: bool,
}

#[derive(Debug, Clone, Copy)]
pub struct Context<'a> {
    /// The template's path in its repository, such as `tenants/default`. Empty at the top.
    pub root: &'a str,
    /// What is not set here is unknown, and causes no finding.
    pub settings: &'a Settings,
    /// Each app's, in its order.
    pub images: &'a BTreeMap<AppDir, Vec<AppImage>>,
    /// Those of [`shared_paths`] that the tenants repository is known to have.
    pub shared: &'a BTreeSet<String>,
}

/// Checks a template, and waits for `helm` and `kustomize` where they are needed and on the PATH.
///
/// The error is for a malformed waiver, or a file that Tenantry could not copy.
pub fn check(parts: &BTreeMap<Part, Folder>, context: &Context<'_>) -> Result<Report, FileError> {
    check_with(parts, context, &Programs::on_path())
}

/// Refuses a name in `needs` that is no app, and a circle. `parts` are the whole template, at `root`.
pub fn check_needs(root: &str, parts: &BTreeMap<Part, Folder>) -> Result<(), String> {
    let mut files = BTreeMap::new();
    for (dir, folder) in parts.iter().filter_map(|(part, folder)| Some((part.dir()?, folder))) {
        let path = format!("{root}/apps/{dir}");
        files.insert(dir, read_declaration(path.trim_start_matches('/'), folder).map_err(|error| error.to_string())?);
    }
    files.keys().try_for_each(|dir| DeclarationFile::check_needs(dir, |dir| files.get(dir)))
}

/// Like [`check`], for a request that must be answered. An app that is not rendered by `deadline` is not checked, and
/// malformed waivers are returned beside the findings.
pub fn check_until(
    parts: &BTreeMap<Part, Folder>,
    context: &Context<'_>,
    deadline: Instant,
) -> Result<(Report, Vec<FileError>), FileError> {
    inspect(parts, context, &Programs { deadline: Some(deadline), ..Programs::on_path() })
}

/// The bases that apps take from outside a tenant's folder, as paths from that folder.
pub fn shared_paths(parts: &BTreeMap<Part, Folder>, context: &Context<'_>) -> Result<BTreeSet<String>, FileError> {
    let sources = sources(parts, context)?;
    let bases = sources.iter().filter(|source| source.app.is_some()).flat_map(|app| render::bases(app, &sources));
    Ok(bases.filter(|base| base.leaves_tenant() && base.is_known()).map(|base| base.path).collect())
}

/// Where one of [`shared_paths`] is in a repository that has its tenants in `tenants`, unless it leaves that too.
pub fn shared_path_in(tenants: &str, path: &str) -> Option<String> {
    Some(render::join(&format!("{tenants}/tenant"), path)).filter(|path| path.split('/').next() != Some(".."))
}

fn sources<'a>(parts: &'a BTreeMap<Part, Folder>, context: &Context<'_>) -> Result<Vec<Source<'a>>, FileError> {
    parts.iter().map(|(part, folder)| Source::new(part, folder, context)).collect()
}

fn check_with(parts: &BTreeMap<Part, Folder>, context: &Context<'_>, programs: &Programs) -> Result<Report, FileError> {
    let (report, malformed) = inspect(parts, context, programs)?;
    malformed.into_iter().next().map_or(Ok(report), Err)
}

fn inspect(
    parts: &BTreeMap<Part, Folder>,
    context: &Context<'_>,
    programs: &Programs,
) -> Result<(Report, Vec<FileError>), FileError> {
    let (sources, mut malformed) = (sources(parts, context)?, Vec::new());
    let waivers: Vec<_> = sources.iter().map(|source| Waivers::read(source, &mut malformed)).collect();
    let around = Surroundings { sources: &sources, shared: context.shared };
    let units: Vec<_> = sources.iter().map(|source| Unit::render(source, around, programs)).collect();
    let tenant = rules::Tenant::new(&units);

    let mut report = Report::default();
    for (unit, waivers) in units.iter().zip(&waivers) {
        let app = unit.source.app.map(AppDir::to_string);
        let images = unit.source.app.and_then(|dir| context.images.get(dir));
        let mut hits = rules::apply(unit, &tenant, images.map_or(&[], Vec::as_slice));
        hits.sort();
        hits.dedup();
        report.findings.extend(hits.into_iter().map(|hit| Finding {
            rule: hit.rule,
            app: app.clone(),
            file: unit.source.path_in_repository(&hit.place.file),
            line: hit.place.line,
            problem: stand_in::for_people(&hit.problem),
            consequence: hit.rule.consequence().to_owned(),
            fix: hit.rule.fix().to_owned(),
            waived: waivers.reason(hit.rule, &hit.place),
            is_fatal: hit.is_fatal,
        }));
        for failure in &unit.failures {
            if let (Failure::NotChecked(reason), Some(app)) = (failure, &app) {
                report.not_checked.push(NotChecked { app: app.clone(), reason: stand_in::for_people(reason) });
            }
        }
    }
    Ok((report, malformed))
}
