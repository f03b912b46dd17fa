//! What a check found, and how it reads as text.

use std::fmt;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::Rule;

/// Something in a template that would hurt a tenant.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Finding {
    pub rule: Rule,
    /// The app's folder. Null for `base/`.
    pub app: Option<String>,
    /// The path from the top of the template's repository.
    pub file: String,
    pub line: usize,
    pub problem: String,
    pub consequence: String,
    pub fix: String,
    /// The reason that a waiver gives.
    pub waived: Option<String>,
    /// Whether the template cannot work with it, so that a save is refused unless it is waived.
    #[serde(default)]
    pub is_fatal: bool,
}

/// An app that could not be rendered here, so that most rules did not see it.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct NotChecked {
    pub app: String,
    pub reason: String,
}

#[derive(Debug, Clone, Default, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct Report {
    pub findings: Vec<Finding>,
    pub not_checked: Vec<NotChecked>,
}

impl Report {
    pub fn has_unwaived(&self) -> bool {
        self.findings.iter().any(|finding| finding.waived.is_none())
    }

    /// Each finding and each app that was not checked, then the totals. Ends in a line break.
    pub fn to_text(&self) -> String {
        let findings = self.findings.iter().map(|finding| match &finding.waived {
            Some(reason) => format!("{finding}\n  Waived: {reason}\n\n"),
            None => format!("{finding}\n  {}\n  Fix: {}\n\n", finding.consequence, finding.fix),
        });
        let not_checked = self.not_checked.iter().map(|app| format!("{app}\n"));
        findings.chain(not_checked).chain([format!("{self}\n")]).collect()
    }
}

impl fmt::Display for Finding {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&one_line(format!("{}:{}: {} [{}]", self.file, self.line, self.problem, self.rule)))
    }
}

impl fmt::Display for NotChecked {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        formatter.write_str(&one_line(format!("{} was not checked: {}", self.app, self.reason)))
    }
}

/// The totals.
impl fmt::Display for Report {
    fn fmt(&self, formatter: &mut fmt::Formatter<'_>) -> fmt::Result {
        let count = |number, noun| format!("{number} {noun}{}", if number == 1 { "" } else { "s" });
        let waived = self.findings.iter().filter(|finding| finding.waived.is_some()).count();
        let (open, apps) = (count(self.findings.len() - waived, "finding"), count(self.not_checked.len(), "app"));
        write!(formatter, "{open}, {waived} waived, {apps} not checked")
    }
}

/// Names come from the template, and may hold anything.
fn one_line(text: String) -> String {
    text.replace(char::is_control, " ")
}
