//! Finds what in a template would hurt a tenant, without a cluster or a network. `docs/checks.md` is the manual.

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

use std::collections::BTreeMap;

pub use read::{ReadError, read_template};
pub use report::{Finding, NotChecked, Report};
pub use rule::Rule;
use tenantry_domain::ids::AppDir;
use tenantry_domain::inputs::Settings;
use tenantry_domain::manifest::{FileError, Folder, Part};
use tenantry_domain::tenant::ImageRef;

use crate::render::{Failure, Programs, Unit};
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
    pub images: &'a BTreeMap<AppDir, AppImage>,
}

/// Checks a template, and waits for `helm` and `kustomize` where they are needed and on the PATH.
///
/// The error is for a malformed waiver, or a file that Tenantry could not copy.
pub fn check(parts: &BTreeMap<Part, Folder>, context: &Context<'_>) -> Result<Report, FileError> {
    check_with(parts, context, &Programs::on_path())
}

fn check_with(parts: &BTreeMap<Part, Folder>, context: &Context<'_>, programs: &Programs) -> Result<Report, FileError> {
    let sources: Vec<_> =
        parts.iter().map(|(part, folder)| Source::new(part, folder, context)).collect::<Result<_, _>>()?;
    let waivers: Vec<_> = sources.iter().map(Waivers::read).collect::<Result<_, _>>()?;
    let units: Vec<_> = sources.iter().map(|source| Unit::render(source, programs)).collect();
    let tenant = rules::Tenant::new(&units);

    let mut report = Report::default();
    for (unit, waivers) in units.iter().zip(&waivers) {
        let app = unit.source.app.map(AppDir::to_string);
        let image = unit.source.app.and_then(|dir| context.images.get(dir));
        let mut hits = rules::apply(unit, &tenant, image);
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
        }));
        for failure in &unit.failures {
            if let (Failure::NotChecked(reason), Some(app)) = (failure, &app) {
                report.not_checked.push(NotChecked { app: app.clone(), reason: stand_in::for_people(reason) });
            }
        }
    }
    Ok(report)
}
