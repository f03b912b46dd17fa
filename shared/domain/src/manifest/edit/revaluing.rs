//! Giving a folder the tenant's changed values, on the template commit that it has.
//!
//! This is the last step of every course, so a rollback cannot bring back a value that the tenant has changed since.

use std::collections::BTreeSet;

use super::job::Job;
use crate::manifest::render::library::Library;
use crate::model::applied::Held;
use crate::model::failure::Failure;
use crate::model::inputs::Inputs;
use crate::model::part::Part;

impl Job {
    pub(super) fn has_new_values(&self) -> bool {
        self.revisions.latest() > self.applied.revision
    }

    /// What `held` was rendered from, with the values that have changed since. `None` if it uses none of those.
    pub(super) fn revalued(&self, library: &Library, part: &Part, held: &Held) -> Result<Option<Inputs>, Failure> {
        let (origin, _) = library.origin(held.inputs(), part)?;
        let is_applied = self.applied.held(part).is_some_and(|applied| applied.inputs() == held.inputs());
        let since = if is_applied { origin.revision.max(self.applied.revision) } else { origin.revision };
        if since >= self.revisions.latest() {
            return Ok(None);
        }

        let now = &self.new_inputs[&self.inputs_id];
        let (then, target) =
            (library.version(&origin.group, origin.version)?, library.version(&now.group, now.version)?);
        let changed = self.revisions.vars.iter().filter(|(_, revision)| **revision > since);
        let mut keys = BTreeSet::from_iter(changed.map(|(key, _)| key));
        if self.revisions.tier > since {
            keys.extend(then.tiers.values().chain(target.tiers.values()).flat_map(|tier| tier.vars.keys()));
        }
        let mut inputs = Inputs { revision: now.revision, ..origin.clone() };
        for key in keys {
            // The folder's template may need a value that the group has dropped since.
            match now.settings.vars.get(key).or(then.settings.vars.get(key)) {
                Some(value) => inputs.settings.vars.insert(key.clone(), value.clone()),
                None => inputs.settings.vars.remove(key),
            };
        }
        if self.revisions.env > since {
            inputs.settings.env.clone_from(&now.settings.env);
        }
        Ok(library.is_behind(part, origin, &inputs).then_some(inputs))
    }

    /// Whether `to` differs from what the part has only in the tenant's own values.
    pub(super) fn is_revaluation(&self, library: &Library, part: &Part, to: &Held) -> bool {
        let origin = |held: &Held| Some(self.origin(library, part, held.inputs()).ok()?.0);
        match (self.applied.held(part).and_then(|held| origin(&held)), origin(to)) {
            (Some(old), Some(new)) => {
                (&old.group, old.version) == (&new.group, new.version) && old.revision < new.revision
            }
            _ => false,
        }
    }
}
