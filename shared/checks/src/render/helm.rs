//! A chart, as `helm template` renders it.

use tenantry_domain::model::ids::AppDir;
use tenantry_domain::model::limits::APPLICATION_NAME_CHARS;

use super::program::place_in;
use super::{Failure, Programs, Unit, parse_output};
use crate::source::{CHART, Source};
use crate::stand_in::TENANT;
use crate::tree::{Node, Place};
use crate::{Rule, locate};

/// Complaints about what is at hand here, and not about the chart.
const NOT_THE_CHARTS_FAULT: [&str; 3] = ["missing in charts/", "requires kubeVersion", "unknown flag"];

/// With these, a chart can refuse to render for want of a cluster, or because of a stand-in's form.
const ASKS_FOR_MORE: [&str; 4] = [".Capabilities", "lookup ", "semver", "regex"];

pub fn render(unit: &Unit<'_>, programs: &Programs) -> Result<Vec<Node>, Failure> {
    let (source, chart) = (unit.source, Place::new(&unit.source.at_start(CHART), 1));
    let mut release = format!("{TENANT}--{}", source.app.map_or("", AppDir::as_str));
    release.truncate(APPLICATION_NAME_CHARS);
    let release = release.trim_end_matches('-');
    // A schema would refuse stand-ins, and Helm fetches those that it refers to.
    let mut arguments = vec![
        "template",
        release,
        ".",
        "--namespace",
        TENANT,
        "--include-crds",
        "--skip-tests",
        "--skip-schema-validation",
    ];
    let value_files = Vec::from_iter(source.declares.value_files.iter().map(|name| format!("--values=./{name}")));
    arguments.extend(value_files.iter().map(String::as_str));
    let output = programs.run("helm", &arguments, source, &[], |complaint| {
        if NOT_THE_CHARTS_FAULT.iter().any(|words| complaint.contains(words)) {
            return Failure::NotChecked(complaint);
        }
        let place = place_in(&complaint, source).unwrap_or_else(|| chart.clone());
        if !complaint.contains("parse error at") && may_render_elsewhere(source) {
            return Failure::Broken(place, complaint);
        }
        Failure::Unusable(Rule::DoesNotRender, place, complaint)
    })?;

    // Above each object Helm writes `# Source: <chart>/<file>`.
    let headers: Vec<(usize, &str)> = (1..)
        .zip(output.lines())
        .filter_map(|(number, line)| Some((number, line.strip_prefix("# Source: ")?.split_once('/')?.1)))
        .collect();
    let mut objects = parse_output(&output, &chart)?;
    for object in &mut objects {
        let header = headers.iter().rfind(|(line, _)| *line < object.place.line);
        // A packed dependency has no file to point at.
        let file = header.map(|(_, file)| source.at_start(file)).filter(|file| source.has(file));
        let file = file.as_deref().unwrap_or(&chart.file);
        let documents: Vec<_> = unit.written.iter().filter(|document| &*document.place.file == file).collect();
        locate::object(object, &documents, &Place::new(file, 1));
    }
    Ok(objects)
}

fn may_render_elsewhere(chart: &Source<'_>) -> bool {
    let has_packed_dependency = chart.filled.keys().any(|file| file.ends_with(".tgz"));
    has_packed_dependency || ASKS_FOR_MORE.iter().any(|words| chart.files_with(words).next().is_some())
}
