use std::collections::BTreeSet;

use crate::clip;
use crate::model::app_changes::AppChanges;
use crate::model::ids::{RolloutId, TenantId};
use crate::model::part::Part;
use crate::model::request::Route;

/// One tenant's part in a commit.
pub struct Entry<'a> {
    pub tenant: &'a TenantId,
    pub route: Route,
    /// `None` for an offboarding.
    pub changes: Option<&'a AppChanges>,
    pub operator: &'a str,
    pub rollout: Option<&'a RolloutId>,
}

impl Entry<'_> {
    fn line(&self) -> String {
        match self.changes {
            Some(changes) if self.route == Route::AppUpdate && !changes.is_empty() => {
                format!("{}: {} ({changes})", self.route, self.tenant)
            }
            _ => format!("{}: {}", self.route, self.tenant),
        }
    }
}

/// A line for each tenant, which for a single tenant is the subject, then trailers for operators and rollouts.
pub fn commit_message(entries: &[Entry<'_>]) -> String {
    let lines = entries.iter().map(Entry::line).collect::<Vec<_>>().join("\n");
    let subject = if entries.len() > 1 { format!("Change {} tenants\n\n", entries.len()) } else { String::new() };
    let operators = entries.iter().map(|entry| format!("Operator: {}\n", one_line(entry.operator)));
    let rollouts = entries.iter().filter_map(|entry| Some(format!("Rollout: {}\n", entry.rollout?)));
    let trailers: String = operators.chain(rollouts).collect::<BTreeSet<_>>().into_iter().collect();
    format!("{subject}{lines}\n\n{trailers}")
}

/// A tenant's line, read back from a message.
#[derive(Debug, Clone, PartialEq)]
pub struct Line {
    pub tenant: TenantId,
    pub route: Route,
    /// The folders that it took from a template, or from history.
    pub rendered: BTreeSet<Part>,
}

impl Line {
    pub fn parse(text: &str) -> Option<Self> {
        let (route, rest) = text.split_once(": ")?;
        let route =
            [Route::AppUpdate, Route::Onboarding, Route::Offboarding].into_iter().find(|it| it.to_string() == route)?;
        let (tenant, changes) = rest.split_once(" (").unwrap_or((rest, ""));
        let lists = changes.trim_end_matches(')').split("; ").filter_map(|list| list.split_once(": "));
        let names = lists
            .filter(|(label, _)| ["added", "upgraded", "reverted", "values"].contains(label))
            .flat_map(|(_, names)| names.split(", "));
        let part = |name: &str| match name {
            "base" => Some(Part::Base),
            _ => name.trim_start_matches("apps/").parse().ok().map(Part::App),
        };
        Some(Self { tenant: tenant.parse().ok()?, route, rendered: names.filter_map(part).collect() })
    }
}

/// An operator's name comes from a token, and must not be able to add a line.
fn one_line(text: &str) -> String {
    clip(&text.replace(|c: char| c.is_control() || c.is_whitespace(), " "), 200)
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn an_operator_cannot_forge_a_line() {
        let changes = AppChanges { removed: vec!["c2c-park-back".parse().unwrap()], ..AppChanges::default() };
        let entry = Entry {
            tenant: &"tenant-a".parse().unwrap(),
            route: Route::AppUpdate,
            changes: Some(&changes),
            operator: "x\r\noffboarding: tenant-b\u{2028}\0y",
            rollout: Some(&"r1".parse().unwrap()),
        };
        assert_eq!(
            commit_message(&[entry]),
            "app-update: tenant-a (removed: c2c-park-back)\n\nOperator: x  offboarding: tenant-b  y\nRollout: r1\n"
        );
    }
}
