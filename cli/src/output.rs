use std::fmt::Display;
use std::io::Write;

use anyhow::Result;
use comfy_table::{Table, presets};
use serde::Serialize;
use tenantry_api::model::Trouble;
use tenantry_domain::model::hold::Hold;

/// Where results go. Progress, warnings and errors go to standard error either way.
#[derive(Clone, Copy, PartialEq)]
pub enum Output {
    Text,
    Json,
    Quiet,
}

impl Output {
    /// Prints a command's result: `value` as JSON, or what `text` makes of it.
    pub fn show<T: Serialize>(self, value: &T, text: impl FnOnce(&T) -> String) -> Result<()> {
        match self {
            Self::Json => Self::Text.say(with_controls_escaped(&serde_json::to_string_pretty(value)?)),
            _ => self.say(text(value)),
        }
    }

    /// Prints a list as a table, or as the API's own `{"items": […]}`.
    pub fn list<T: Serialize, const N: usize>(
        self,
        items: &[T],
        head: [&str; N],
        row: impl Fn(&T) -> [String; N],
    ) -> Result<()> {
        self.show(&serde_json::json!({ "items": items }), |_| table(head, items.iter().map(row)))
    }

    /// Prints a line that is only for people.
    pub fn say(self, text: impl Display) -> Result<()> {
        if self == Self::Text {
            writeln!(std::io::stdout(), "{}", printable(&text.to_string()).trim_end())?;
        }
        Ok(())
    }
}

/// JSON lets these stand bare in a string, where [`printable`] would blank them.
fn with_controls_escaped(json: &str) -> String {
    ('\u{7f}'..='\u{9f}').fold(json.to_owned(), |json, c| json.replace(c, &format!("\\u{:04x}", u32::from(c))))
}

/// Stored text comes from other people, and must not drive the terminal.
pub fn printable(text: &str) -> String {
    text.replace(|c: char| c.is_control() && c != '\n' && c != '\t', " ")
}

pub fn warn(warnings: impl IntoIterator<Item = impl Display>) {
    warnings.into_iter().for_each(|warning| eprintln!("warning: {}", printable(&warning.to_string())));
}

pub fn table<const N: usize>(head: [&str; N], rows: impl IntoIterator<Item = [String; N]>) -> String {
    grid(std::iter::once(head.map(str::to_owned)).chain(rows))
}

/// Labelled values, one a line. Empty values are left out.
pub fn fields<const N: usize>(fields: [(&str, String); N]) -> String {
    grid(fields.into_iter().filter(|(_, value)| !value.is_empty()).map(|(label, value)| [format!("{label}:"), value]))
}

/// A titled list, or `None` if it would be empty.
pub fn bullets(title: &str, lines: impl IntoIterator<Item = String>) -> Option<String> {
    let lines: String = lines.into_iter().map(|line| format!("\n- {line}")).collect();
    (!lines.is_empty()).then(|| format!("{title}:{lines}"))
}

pub fn grid(rows: impl Iterator<Item = impl Into<comfy_table::Row>>) -> String {
    let mut table = Table::new();
    table.load_style(presets::NOTHING).add_rows(rows);
    for column in table.column_iter_mut() {
        column.set_padding((0, 2));
    }
    table.trim_fmt()
}

/// An enum's name as the API spells it.
pub fn name(value: &impl Serialize) -> String {
    serde_json::json!(value).as_str().unwrap_or_default().to_owned()
}

pub fn maybe(value: Option<impl Display>) -> String {
    value.map(|value| value.to_string()).unwrap_or_default()
}

pub fn held(Hold { by, at, reason }: &Hold) -> String {
    format!("by {by} at {at:.0}: {reason}")
}

pub fn explain(trouble: &Trouble) -> String {
    maybe(
        trouble
            .error
            .as_ref()
            .map(|error| format!("{}. {}", error.trim_end_matches('.'), maybe(trouble.next_step.as_ref()))),
    )
}
