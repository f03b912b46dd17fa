//! Where Argo CD starts in an app, as Tenantry's own set says it.
//!
//! The element gets a key `path`, and the set's template an action that appends it. The action gives every other
//! Application the path that it had, and is there only while an element needs it.

use super::foreign::template_node;
use super::{AppList, app_of, elements};
use crate::manifest::files::Problem;
use crate::manifest::text::{line_break, line_end, line_start, splice};
use crate::manifest::yaml::{Node, Style, Value, Yaml, scalar};
use crate::model::git::RepoPath;
use crate::model::ids::AppDir;

const KEY: &str = "path";
/// `dig`, because `missingkey=error` refuses a key that an element lacks.
pub(in crate::manifest) const ACTION: &str = r#"{{ with dig "path" "" . }}/{{ . }}{{ end }}"#;

impl AppList<'_> {
    fn element<'y>(self, yaml: &'y Yaml, dir: &AppDir) -> Option<&'y Node> {
        elements(self.set(yaml)?)?.into_iter().find(|element| app_of(element, self.key) == Some(dir.as_str()))
    }

    /// What the app's element says.
    pub fn subfolder(self, text: &str, dir: &AppDir) -> Option<String> {
        let yaml = Yaml::parse_shared(text).ok()?;
        Some(self.element(&yaml, dir)?.get(KEY)?.text()?.to_owned())
    }

    pub fn set_subfolder(self, text: &str, dir: &AppDir, path: Option<&RepoPath>) -> Result<String, Problem> {
        let yaml = Yaml::parse_shared(text)?;
        let element = self.element(&yaml, dir).ok_or_else(|| self.unknown_layout(dir))?;
        let (first, last) =
            element.entries().first().zip(element.entries().last()).ok_or_else(|| self.unknown_layout(dir))?;
        let (is_flow, end) = (text[element.span.clone()].starts_with('{'), last.1.span.end);
        let edit = match (element.entry(KEY), path.map(|path| scalar::string(path.as_str()))) {
            (None, None) => return Ok(text.to_owned()),
            (Some((_, old)), Some(new)) => (old.span.clone(), new),
            (None, Some(new)) if is_flow => (end..end, format!(", {KEY}: {new}")),
            (None, Some(new)) => {
                let (at, newline) = (line_end(text, end), line_break(text));
                let indent = " ".repeat(first.0.span.start - line_start(text, first.0.span.start));
                let lead = if text[..at].ends_with('\n') { "" } else { newline };
                (at..at, format!("{lead}{indent}{KEY}: {new}{newline}"))
            }
            (Some((key, old)), None) if is_flow => {
                (text[..key.span.start].rfind(',').unwrap_or_default()..old.span.end, String::new())
            }
            (Some((key, old)), None) => (line_start(text, key.span.start)..line_end(text, old.span.end), String::new()),
        };
        let edited = splice(text, vec![edit]);
        let is_as_meant = self.names(&edited) == self.names(text)
            && self.subfolder(&edited, dir).as_deref() == path.map(RepoPath::as_str);
        if is_as_meant { self.fit_action(&edited) } else { Err(self.unknown_layout(dir)) }
    }

    /// Puts the action into the set's template, or takes it out, as the elements need.
    pub(super) fn fit_action(self, text: &str) -> Result<String, Problem> {
        let yaml = Yaml::parse_shared(text)?;
        let Some(set) = self.set(&yaml) else { return Ok(text.to_owned()) };
        let is_needed = elements(set).into_iter().flatten().any(|element| element.get(KEY).is_some());
        let node = template_node(set, &["spec", "source", "path"]);
        let old = node.and_then(Node::text).unwrap_or_default();
        let is_go_template = set.get("spec").and_then(|spec| spec.get("goTemplate")?.text()) == Some("true");
        let new = match old.strip_suffix(ACTION) {
            Some(plain) if !is_needed => plain.to_owned(),
            None if is_needed && is_go_template && old.replace(' ', "").ends_with("/apps/{{.app}}") => {
                format!("{old}{ACTION}")
            }
            Some(_) | None => return Ok(text.to_owned()),
        };
        let is_line = |node: &&Node| !matches!(node.value, Value::Scalar { style: Style::Block, .. });
        let written = format!("'{}'", new.replace('\'', "''"));
        Ok(splice(text, Vec::from_iter(node.filter(is_line).map(|node| (node.span.clone(), written)))))
    }
}
