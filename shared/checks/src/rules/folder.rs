//! Whether Argo CD finds something to deploy in a folder, and Tenantry can read it.

use tenantry_domain::model::declaration;

use super::Hits;
use crate::Rule;
use crate::render::{Tool, Unit};
use crate::source::{CHART, VALUES, is_kustomization, is_manifest};
use crate::tree::Place;

/// `${{` in UTF-16 and in UTF-32, of either byte order.
const WIDE_PLACEHOLDERS: [&[u8]; 2] = [b"$\0{\0{", b"$\0\0\0{\0\0\0{"];

pub fn encodings(unit: &Unit<'_>, hits: &mut Hits) {
    for (path, file) in unit.source.written {
        let is_wide = file.bytes.contains(&0);
        if !is_wide && str::from_utf8(&file.bytes).is_ok() {
            continue;
        }
        let has = |bytes: &[u8], part: &[u8]| bytes.windows(part.len()).any(|window| window == part);
        let narrow: Vec<u8> = file.bytes.iter().copied().filter(|&byte| byte != 0).collect();
        let name = path.rsplit('/').next().unwrap_or(path);
        let steers = [CHART, VALUES].contains(&name) || is_kustomization(path);
        // Any other file is data, and is copied as it is.
        let must_be_read = steers
            || is_manifest(path) && has(&narrow, b"kind")
            || WIDE_PLACEHOLDERS.iter().any(|placeholder| has(&file.bytes, placeholder));
        if must_be_read {
            let problem = if is_wide { "the file is UTF-16, or has NUL bytes" } else { "the file is not UTF-8" };
            hits.refuse(Rule::NotUtf8, &Place::new(path, 1), problem);
        }
    }
}

pub fn top_level(unit: &Unit<'_>, hits: &mut Hits) {
    let is_plain_app = unit.source.app.is_some() && unit.tool == Tool::Plain;
    if !is_plain_app || !unit.is_complete() || unit.objects.iter().any(|object| !object.kind().is_empty()) {
        return;
    }
    // The likeliest to have been meant is a chart or a kustomization, nearest to the top.
    let likelihood = |path: &&String| {
        (!path.ends_with(CHART) && !is_kustomization(path), !is_manifest(path), path.matches('/').count())
    };
    if let Some(file) = unit
        .source
        .written
        .keys()
        .filter(|path| *path != declaration::FILE || unit.source.written.len() == 1)
        .min_by_key(likelihood)
    {
        let start =
            unit.source.declares.path.as_ref().map_or("at its top level".to_owned(), |path| format!("in {path}"));
        let problem = format!("{} has no manifest, Chart.yaml or kustomization {start}", unit.source.folder);
        hits.refuse(Rule::NothingToDeploy, &Place::new(file, 1), problem);
    }
}
