use std::collections::{BTreeMap, BTreeSet};

use crate::clip;
use crate::model::app_changes::AppChanges;
use crate::model::ids::{PlaneId, RolloutId, TenantId};
use crate::model::part::Part;
use crate::model::request::Route;

const OPERATOR: &str = "Operator: ";
const ROLLOUT: &str = "Rollout: ";
/// GitHub takes 65,536.
const DESCRIPTION_CHARS: usize = 60_000;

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
    revised_message("", entries, &[]).unwrap_or_default()
}

/// An `earlier` message, with new lines for `entries` and none for the tenants that have `left`. `None` if no line stays.
pub fn revised_message(earlier: &str, entries: &[Entry<'_>], left: &[TenantId]) -> Option<String> {
    let mut lines =
        BTreeMap::from_iter(earlier.lines().filter_map(|line| Some((Line::parse(line)?.tenant, line.to_owned()))));
    lines.retain(|tenant, _| !left.contains(tenant));
    lines.extend(entries.iter().map(|entry| (entry.tenant.clone(), entry.line())));
    let subject = match lines.len() {
        0 => return None,
        1 => String::new(),
        count => format!("Change {count} tenants\n\n"),
    };
    let kept = earlier.lines().filter(|line| line.starts_with(OPERATOR) || line.starts_with(ROLLOUT));
    let operators = entries.iter().map(|entry| format!("{OPERATOR}{}\n", one_line(entry.operator)));
    let rollouts = entries.iter().filter_map(|entry| Some(format!("{ROLLOUT}{}\n", entry.rollout?)));
    let trailers = BTreeSet::from_iter(kept.map(|line| format!("{line}\n")).chain(operators).chain(rollouts));
    Some(format!("{subject}{}\n\n{}", Vec::from_iter(lines.into_values()).join("\n"), String::from_iter(trailers)))
}

/// Whether Tenantry could have written it for a change of tenants.
pub fn is_of_a_change(message: &str) -> bool {
    message.lines().any(|line| line.starts_with(OPERATOR))
}

/// The title and the description of the pull request for a commit's `message`.
pub fn request_text(plane: &PlaneId, message: &str) -> (String, String) {
    // Inside a fence nothing is a mention, a link or a command. No line starts with a user's text, so none can end it.
    let description = format!(
        "Tenantry has planned this for the plane `{plane}`. Merging it deploys it, and closing it fails these tenants. \
         Commits that you add stay.\n\n```text\n{}\n```\n",
        clip(message.trim_end(), DESCRIPTION_CHARS)
    );
    (format!("{} on {plane}", clip(message.lines().next().unwrap_or_default(), 190)), description)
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
