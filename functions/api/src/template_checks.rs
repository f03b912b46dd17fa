//! Running the template checks on a group's apps, with its values and its tags.

use std::collections::BTreeMap;

use axum::http::StatusCode;
use tenantry_checks::{AppImage, Context, Finding, Report};
use tenantry_domain::Invalid;
use tenantry_domain::catalogue::Repository;
use tenantry_domain::group::{DockerInfo, GroupContent};
use tenantry_domain::manifest::Part;
use tenantry_gitops::Snapshot;

use crate::{Api, Problem};

/// The warnings are stored with each version.
const MOST_WARNED: usize = 50;

pub fn can_be_overwritten(info: &DockerInfo, repositories: &[Repository]) -> bool {
    repositories.iter().any(|it| it.name == info.repository_name && it.mutability.lets_overwrite(&info.tag))
}

/// `snapshot` is at the group's template commit.
pub async fn report(group: &GroupContent, snapshot: Snapshot, repositories: &[Repository]) -> Result<Report, Problem> {
    let (root, settings) = (group.template.source.path.clone(), group.settings.clone());
    let apps = group.apps().filter(|app| app.info.kept_template.is_none());
    let image = |app: &tenantry_domain::group::App<'_>| AppImage {
        image: app.image(),
        tag_can_be_overwritten: can_be_overwritten(app.info, repositories),
    };
    let images: BTreeMap<_, _> = apps.map(|app| (app.dir.clone(), image(&app))).collect();
    // In local mode, this runs Helm and Kustomize.
    let check = move || {
        let parts = images.keys().cloned().map(Part::App).chain([Part::Base]);
        let parts = parts.map(|part| Ok((part.clone(), snapshot.files(&root, &part)?)));
        let parts = parts.collect::<Result<_, tenantry_gitops::TemplateError>>()?;
        Ok(tenantry_checks::check(&parts, &Context { root: root.as_str(), settings: &settings, images: &images })?)
    };
    let checked = tokio::task::spawn_blocking(check).await;
    let checked = checked.map_err(|error| Problem::new(StatusCode::INTERNAL_SERVER_ERROR, error.to_string()))?;
    Ok(checked.map_err(|error: tenantry_gitops::TemplateError| Invalid::new("template", error.to_string()))?)
}

pub async fn report_at_commit(api: &Api, group: &GroupContent, repositories: &[Repository]) -> Result<Report, Problem> {
    let source = &group.template.source;
    let snapshot = api.git.open_commit(&source.url, &source.commit).await;
    report(group, snapshot.map_err(|error| Problem::git("template.url", &error))?, repositories).await
}

/// Findings advise, so not even a check that could not run refuses a save.
pub fn warnings(report: Result<Report, Problem>) -> Vec<String> {
    let Report { mut findings, not_checked } = match report {
        Ok(report) => report,
        Err(problem) => return vec![format!("{MARK}it did not run: {}", problem.detail)],
    };
    findings.retain(|finding| finding.waived.is_none());
    let more = findings.len().checked_sub(MOST_WARNED + 1).map(|more| format!("{} more findings", more + 1));
    let spell = |it: &Finding| format!("{it}. {} {}", it.consequence, it.fix);
    let unchecked = (!not_checked.is_empty()).then(|| {
        format!(
            "not checked as rendered: {}; `tenantry check` says why",
            tenantry_domain::join(not_checked.iter().map(|it| &it.app))
        )
    });
    let all = findings.iter().take(MOST_WARNED).map(spell).chain(more).chain(unchecked);
    all.map(|text| format!("{MARK}{}", tenantry_domain::clip(&text, 900))).collect()
}

const MARK: &str = "check: ";

pub fn is_finding(warning: &str) -> bool {
    warning.starts_with(MARK)
}
