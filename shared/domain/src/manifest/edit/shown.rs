//! A tenant's file as a plan may show it: what the template rendered, and the keys and harmless values of the rest.

use std::collections::{BTreeMap, BTreeSet};
use std::ops::Range;

use super::draft::TenantEdit;
use super::job::Job;
use super::restart::without_stamps;
use crate::manifest::applicationset::{self, subfolder::ACTION};
use crate::manifest::files::{File, FileKind, Folder, is_yaml};
use crate::manifest::mask::{self, HIDDEN};
use crate::manifest::render::library::Library;
use crate::manifest::text::{BOM, line_start, splice};
use crate::manifest::yaml::{Node, Style, Value, Yaml};
use crate::model::applied::Held;
use crate::model::git::TemplateSource;
use crate::model::image::AppImages;
use crate::model::part::Part;

/// What is known not to be written by hand.
#[derive(Default)]
pub struct Rendered {
    /// By path in the tenant's folder, the file before the change and after it.
    pub(in crate::manifest) files: BTreeMap<String, Vec<File>>,
    /// The apps' tags, which may stand anywhere.
    pub(in crate::manifest) tags: BTreeSet<String>,
    /// The path of the list of apps, and the names that Tenantry writes there.
    pub(in crate::manifest) list: (String, BTreeSet<String>),
}

impl Job {
    /// What [`Self::rendered`] renders.
    pub fn templates_to_show(&self, edit: &TenantEdit, library: &Library) -> Vec<(TemplateSource, Part)> {
        let source =
            |(part, held): (Part, Held)| Some((self.origin(library, &part, held.inputs()).ok()?.1.clone(), part));
        states(edit).filter_map(source).collect()
    }

    /// A folder that cannot be rendered counts as written by hand.
    pub fn rendered(&self, edit: &TenantEdit, library: &Library) -> Rendered {
        let mut rendered = Rendered::default();
        for (part, held) in states(edit) {
            let images = held.images().into_iter().flat_map(AppImages::refs);
            rendered.tags.extend(images.flat_map(|image| [image.tag.to_string(), image.tag_and_digest()]));
            for (path, file) in self.render_held(library, &part, &held).unwrap_or_default() {
                rendered.files.entry(format!("{part}/{path}")).or_default().push(file);
            }
        }
        let path = &self.applied.applicationset.path;
        let apps = edit.before.apps.iter().chain(&edit.after.apps);
        let names = apps.flat_map(|(dir, app)| [dir.to_string(), app.application.clone(), crate::join(&app.path)]);
        rendered.list = (path.clone(), names.collect());
        let plain = applicationset::new(&self.tenant, &self.applied.namespace, &self.plane, &self.git, &self.argo);
        let with_action = plain.replace("/apps/{{ .app }}", &format!("/apps/{{{{ .app }}}}{ACTION}"));
        let lists = [plain, with_action].map(|text| File { kind: FileKind::Regular, bytes: text.into() });
        rendered.files.insert(path.clone(), lists.into());
        rendered
    }
}

/// Each folder that `edit` writes in, before and after.
fn states(edit: &TenantEdit) -> impl Iterator<Item = (Part, Held)> {
    let is_written = |part: &Part| {
        edit.before.version.is_none()
            || edit.digests.contains_key(part)
            || edit.changes.mended.contains(&part.to_string())
    };
    let states = [&edit.before, &edit.after].into_iter().flat_map(move |applied| {
        applied
            .parts()
            .filter(move |(part, _)| is_written(part))
            .map(|(part, _)| Some((part.clone(), applied.held(&part)?)))
    });
    states.flatten()
}

impl Rendered {
    /// `text` is that of `file`. The result has the same number of lines.
    pub(super) fn show(&self, path: &str, file: &File, text: &str) -> String {
        let renders = self.files.get(path).map_or(&[][..], Vec::as_slice);
        if without_stamps(&Folder::from([(String::new(), file.clone())])).values().any(|it| renders.contains(it)) {
            return text.to_owned();
        }
        let mut known = BTreeSet::new();
        let is_parsed = Yaml::parse(text).is_ok();
        for render in renders.iter().filter_map(File::text) {
            known.extend(pieces(path, render, is_parsed).into_iter().map(|it| (it.place, unquoted(&render[it.span]))));
        }
        let hide = |Piece { place, span, stand_in }| {
            let written = unquoted(&text[Range::clone(&span)]);
            let is_ours = self.tags.contains(written) || (path == self.list.0 && self.list.1.contains(written));
            Some((span, stand_in?)).filter(|_| !is_ours && !known.contains(&(place, written)))
        };
        splice(text, pieces(path, text, is_parsed).into_iter().filter_map(hide).collect())
    }
}

fn unquoted(text: &str) -> &str {
    text.trim_matches(['"', '\''])
}

/// A value, a key or a comment, or one line of it.
struct Piece {
    /// The keys and names that lead to it. A password that equals some other value of the template is still hidden.
    place: String,
    span: Range<usize>,
    /// What is shown if it was written by hand. `None` if it is harmless.
    stand_in: Option<String>,
}

/// They cover all of `text` but its whitespace and YAML's punctuation.
fn pieces(path: &str, text: &str, is_parsed: bool) -> Vec<Piece> {
    let mut cutter = Cutter { text, pieces: Vec::new() };
    let is_data = is_yaml(path) || path.ends_with(".json");
    match (is_data && is_parsed).then(|| Yaml::parse(text).ok()).flatten() {
        Some(yaml) => cutter.documents(&yaml),
        None if is_yaml(path) => cutter.settings(),
        None => cutter.hide("", 0..text.len()),
    }
    cutter.pieces
}

struct Cutter<'a> {
    text: &'a str,
    pieces: Vec<Piece>,
}

impl Cutter<'_> {
    /// The stretches of `span` between `separators`, without the whitespace around them.
    fn split(&self, span: Range<usize>, separators: &[char]) -> Vec<Range<usize>> {
        let is_blank = |c: char| c.is_whitespace() || c == BOM;
        let (mut stretches, mut at) = (Vec::new(), span.start);
        for stretch in self.text[span].split_inclusive(separators) {
            let start = at + stretch.len() - stretch.trim_start_matches(is_blank).len();
            stretches.push(start..at + stretch.trim_end_matches(is_blank).len());
            at += stretch.len();
        }
        stretches.retain(|stretch| !stretch.is_empty());
        stretches
    }

    fn add(&mut self, place: &str, span: Range<usize>, stand_in: Option<String>) {
        self.pieces.push(Piece { place: place.to_owned(), span, stand_in });
    }

    fn hide(&mut self, place: &str, span: Range<usize>) {
        for line in self.split(span, &['\n']) {
            self.add(place, line, Some(HIDDEN.to_owned()));
        }
    }

    fn documents(&mut self, yaml: &Yaml) {
        for document in &yaml.documents {
            self.node(document, &name_of(document), "");
        }
        for comment in &yaml.comments {
            for line in self.split(comment.clone(), &['\n']) {
                self.add("#", line, Some(format!("# {HIDDEN}")));
            }
        }
        // A password that starts with `!` or `&` is read as a tag or an anchor.
        let mut spans = Vec::from_iter(self.pieces.iter().map(|piece| piece.span.clone()));
        spans.sort_by_key(|span| span.start);
        let mut at = 0;
        for span in spans.into_iter().chain(std::iter::once(self.text.len()..self.text.len())) {
            for word in self.split(at..span.start.max(at), &[' ', '\n']) {
                if !self.text[word.clone()].chars().all(|c| "-:,[]{}?|>+.".contains(c)) {
                    self.hide("&", word);
                }
            }
            at = at.max(span.end);
        }
    }

    /// `key` is the nearest one above.
    fn node(&mut self, node: &Node, place: &str, key: &str) {
        if let Value::Scalar { text, style } = &node.value {
            // The span of a value that is left out is that of the punctuation before it.
            let is_left_out = *style == Style::Plain && (text.is_empty() || text == "~");
            if is_left_out || (*style != Style::Block && mask::value(key, text) != HIDDEN) {
                self.add(place, node.span.clone(), None);
            } else {
                self.hide(place, node.span.clone());
            }
        }
        for item in node.items() {
            self.node(item, &format!("{place}/{}", name_of(item)), key);
        }
        // A variable's `value` goes by its `name`.
        let secret = node.get("name").and_then(Node::text).filter(|name| mask::names_secret(name));
        for (key, value) in node.entries() {
            let is_followed = self.text[key.span.end..].trim_start_matches(' ').starts_with(':');
            match key.text().filter(|name| is_followed && mask::is_name(name)) {
                Some(_) => self.add(place, key.span.clone(), None),
                None => self.hide(place, key.span.clone()),
            }
            let name = key.text().unwrap_or_default();
            self.node(value, &format!("{place}/{name}"), secret.filter(|_| name == "value").unwrap_or(name));
        }
    }

    /// For a Go template, or YAML with a mistake. Whatever is indented under a value is part of that value.
    fn settings(&mut self) {
        let mut value_depth = None;
        for span in self.split(0..self.text.len(), &['\n']) {
            let (line, depth) = (&self.text[span.clone()], span.start - line_start(self.text, span.start));
            if value_depth.is_some_and(|limit| depth > limit) || line.starts_with(['#', '{']) {
                self.hide("", span);
                continue;
            }
            let content = line.trim_start_matches(['-', ' ']);
            let depth = depth + line.len() - content.len();
            value_depth = match content {
                _ if content.is_empty() || (content.ends_with(':') && !content.contains(": ")) => None,
                _ if content.contains(": ") => Some(depth),
                _ => Some(depth.saturating_sub(1)),
            };
            self.add("", span, Some(mask::line(line)));
        }
    }
}

fn name_of(node: &Node) -> String {
    let name = node.get("metadata").unwrap_or(node).get("name");
    [node.get("kind"), name].into_iter().flatten().filter_map(Node::text).collect()
}
