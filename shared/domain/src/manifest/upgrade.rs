//! An upgrade's part of the planner: bringing running apps and `base/` to the target's template and values.

use std::collections::BTreeMap;

use super::Job;
use super::draft::{Draft, inside};
use super::merge::merge;
use super::restart::{Configuration, is_chart_without_checksum, stamp, without_stamps};
use super::{Folder, Library, Part, Problem};
use crate::request::Failure;
use crate::tenant::Upgrade;

/// Conflicts that a failure names.
const MOST_NAMED: usize = 8;

impl Job {
    pub(super) fn upgrade(
        &self,
        draft: &mut Draft,
        library: &Library,
        Upgrade { take }: Upgrade,
    ) -> Result<(), Failure> {
        let target = self.target(library)?;
        let present: BTreeMap<Part, Folder> =
            draft.applied.parts().map(|(part, _)| (part.clone(), inside(&draft.files, &part))).collect();
        let (mut merged, mut conflicts, mut withdrawn) = (BTreeMap::new(), Vec::new(), Vec::new());
        for part in library.behind(&draft.applied, &self.inputs, &target) {
            let image = part.dir().map(|dir| (dir, &draft.applied.apps[dir].image));
            let new = self.render(library, (target.source(&part), &part), &self.inputs, image)?;
            // A withdrawn app stays as it is. An adopted tenant may keep what `base/` holds in files of its own.
            match &part {
                Part::App(dir) if new.is_empty() => {
                    withdrawn.extend((!draft.applied.apps[dir].is_adopted).then_some(part));
                    continue;
                }
                Part::Base if self.is_adopted && present[&part].is_empty() => {
                    draft.applied.set_inputs(&part, self.inputs.id());
                    continue;
                }
                _ => {}
            }
            let old = self.render_as_applied(library, &draft.applied, &part)?;
            match merge(&old, &new, &without_stamps(&present[&part]), take) {
                Ok(files) => drop(merged.insert(part, files)),
                Err(errors) => conflicts.extend(errors.into_iter().map(|error| {
                    self.locate(Problem { line: error.line, text: error.problem }, &format!("{part}/{}", error.path))
                })),
            }
        }
        if !conflicts.is_empty() {
            let named: Vec<_> = conflicts.iter().take(MOST_NAMED).map(ToString::to_string).collect();
            let more = conflicts.len().checked_sub(MOST_NAMED + 1).map(|more| format!("; and {} more", more + 1));
            let retry = format!("tenantry tenant retry {}", self.tenant);
            return Err(Failure::new(
                format!("the template conflicts with hand edits: {}{}", named.join("; "), more.unwrap_or_default()),
                format!("Choose with `{retry} --take template` or `--take tenant`, or edit the file and retry."),
            ));
        }

        let base = merged.get(&Part::Base).unwrap_or(&present[&Part::Base]);
        let shared = (Configuration::default().with(&present[&Part::Base]), Configuration::default().with(base));
        for (part, present) in &present {
            let files = merged.remove(part);
            if files.is_none() && shared.0 == shared.1 {
                continue;
            }
            let (was_behind, mut files) = (files.is_some(), files.unwrap_or_else(|| without_stamps(present)));
            self.guard_data(part, present, &files)?;
            let configurations = (&shared.0.clone().with(present), &shared.1.clone().with(&files));
            for workload in stamp(present, &mut files, configurations) {
                let reason = "its pod template's metadata is not a block of YAML";
                draft.notes.push(format!("restart {workload} by hand for its new configuration: {reason}"));
            }
            if withdrawn.contains(part) {
                // New inputs would leave no render to compare a later tag with.
                let note = format!("restart {part} by hand for its new configuration: it has no template any more");
                draft.notes.extend((&files != present).then_some(note));
                continue;
            } else if &files != present {
                if is_chart_without_checksum(&files) {
                    draft
                        .notes
                        .push(format!("{part} has no checksum annotation, so new values may need a restart by hand"));
                }
                draft.changes.upgraded.push(part.to_string());
                draft.replace(part, files);
            } else if !was_behind {
                continue;
            }
            draft.applied.set_inputs(part, self.inputs.id());
        }
        Ok(())
    }
}
