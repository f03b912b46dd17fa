//! A YAML file as a tree that knows where each node is in the text. Aliases are never expanded.

use std::ops::Range;

use serde_saphyr::granit_parser::{Event, Parser, ScalarStyle, StructureStyle};

use super::{FileError, Problem, line_start};
use crate::limits::YAML_DEPTH;

pub struct Yaml {
    pub documents: Vec<Node>,
    pub comments: Vec<Range<usize>>,
}

#[derive(Debug, Clone)]
pub struct Node {
    /// For a block collection, from its first token to the end of its last scalar.
    pub span: Range<usize>,
    pub value: Value,
    /// The number of the anchor that this node carries or, as an alias, refers to. 0 for none.
    pub anchor: usize,
}

#[derive(Debug, Clone, PartialEq)]
pub enum Value {
    Scalar { text: String, style: Style },
    Sequence { items: Vec<Node>, is_flow: bool },
    Mapping(Vec<(Node, Node)>),
    Alias,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq)]
pub enum Style {
    Plain,
    SingleQuoted,
    DoubleQuoted,
    /// `|` or `>`. The span holds the content, without the header.
    Block,
}

/// Nodes are equal when they say the same, wherever and in whichever style.
impl PartialEq for Node {
    fn eq(&self, other: &Self) -> bool {
        match (&self.value, &other.value) {
            (Value::Scalar { text: ours, .. }, Value::Scalar { text: theirs, .. }) => ours == theirs,
            (Value::Sequence { items: ours, .. }, Value::Sequence { items: theirs, .. }) => ours == theirs,
            (ours, theirs) => ours == theirs,
        }
    }
}

impl Node {
    pub fn text(&self) -> Option<&str> {
        match &self.value {
            Value::Scalar { text, .. } => Some(text),
            _ => None,
        }
    }

    pub fn items(&self) -> &[Node] {
        match &self.value {
            Value::Sequence { items, .. } => items,
            _ => &[],
        }
    }

    pub fn entries(&self) -> &[(Node, Node)] {
        match &self.value {
            Value::Mapping(entries) => entries,
            _ => &[],
        }
    }

    pub fn entry(&self, key: &str) -> Option<&(Node, Node)> {
        self.entries().iter().find(|(name, _)| name.text() == Some(key))
    }

    pub fn get(&self, key: &str) -> Option<&Node> {
        self.entry(key).map(|(_, value)| value)
    }

    fn visit<'a>(&'a self, is_key: bool, each: &mut impl FnMut(&'a Node, bool)) {
        each(self, is_key);
        self.items().iter().for_each(|item| item.visit(false, each));
        for (key, value) in self.entries() {
            key.visit(true, each);
            value.visit(false, each);
        }
    }
}

impl Yaml {
    /// Parses the file at `path`, which is only used to name it in an error.
    pub fn parse_file(path: &str, text: &str) -> Result<Self, FileError> {
        Self::parse(text).map_err(|problem| problem.in_file(path))
    }

    pub(super) fn parse(text: &str) -> Result<Self, Problem> {
        let mut comments = Vec::new();
        // Each open collection: its start, its anchor, whether it is in flow style, and its children so far.
        let mut open: Vec<(usize, usize, bool, Vec<Node>)> = Vec::new();
        let mut documents = Vec::new();
        for event in Parser::new_from_str(text) {
            let (event, span) = event.map_err(|error| match error.info().to_string() {
                // The parser looks ahead in a flow collection, and can meet its own limit before ours.
                info if info.contains("recursion limit") => too_deep(error.marker().line()),
                info => Problem::at(error.marker().line(), format!("not valid YAML: {info}")),
            })?;
            let range = span.byte_range().unwrap_or_default();
            let node = match event {
                Event::Comment { .. } => {
                    comments.push(range);
                    continue;
                }
                Event::SequenceStart { style, anchor_id, .. } | Event::MappingStart { style, anchor_id, .. } => {
                    if open.len() == YAML_DEPTH {
                        return Err(too_deep(span.start.line()));
                    }
                    open.push((range.start, anchor_id, style == StructureStyle::Flow, Vec::new()));
                    continue;
                }
                Event::SequenceEnd { .. } | Event::MappingEnd { .. } => {
                    let Some((start, anchor, is_flow, items)) = open.pop() else { continue };
                    let last_end = items.iter().map(|item| item.span.end).max().unwrap_or(start);
                    let end = if is_flow && text[range.clone()].ends_with([']', '}']) { range.end } else { last_end };
                    let value = if matches!(event, Event::SequenceEnd { .. }) {
                        Value::Sequence { items, is_flow }
                    } else {
                        pair_up(items)
                    };
                    Node { span: start..end, value, anchor }
                }
                Event::Scalar { value, style, anchor_id, .. } => {
                    scalar(text, range, value.into_owned(), style, anchor_id)
                }
                Event::Alias { anchor_id, .. } => Node { span: range, value: Value::Alias, anchor: anchor_id },
                _ => continue,
            };
            open.last_mut().map_or(&mut documents, |(.., children)| children).push(node);
        }
        comments.sort_by_key(|comment| comment.start);
        Ok(Self { documents, comments })
    }

    /// Every node, and whether it is a mapping's key.
    pub fn nodes(&self) -> Vec<(&Node, bool)> {
        let mut nodes = Vec::new();
        for document in &self.documents {
            document.visit(false, &mut |node, is_key| nodes.push((node, is_key)));
        }
        nodes
    }

    /// The `|` or `>`, with its modifiers, of the block scalar whose content starts at `content`.
    pub fn block_header(&self, text: &str, content: usize) -> Range<usize> {
        let mut end = text[..content].trim_end().len();
        let line = line_start(text, end);
        let next_comment = self.comments.partition_point(|comment| comment.start < line);
        if let Some(comment) = self.comments.get(next_comment).filter(|comment| comment.start < end) {
            end = text[..comment.start].trim_end().len();
        }
        text[..end].rfind(['|', '>']).unwrap_or(end)..end
    }
}

fn too_deep(line: usize) -> Problem {
    Problem::at(line, format!("the YAML nests deeper than the limit of {YAML_DEPTH}"))
}

fn scalar(source: &str, mut span: Range<usize>, text: String, style: ScalarStyle, anchor: usize) -> Node {
    let style = match style {
        ScalarStyle::SingleQuoted { .. } => Style::SingleQuoted,
        ScalarStyle::DoubleQuoted { .. } => Style::DoubleQuoted,
        ScalarStyle::Literal { .. } | ScalarStyle::Folded { .. } => Style::Block,
        _ => Style::Plain,
    };
    if style == Style::Block {
        span.end = span.start + source[span.clone()].trim_end_matches([' ', '\t', '\r', '\n']).len();
    }
    Node { span, value: Value::Scalar { text, style }, anchor }
}

fn pair_up(children: Vec<Node>) -> Value {
    let mut children = children.into_iter();
    Value::Mapping(std::iter::from_fn(|| children.next().zip(children.next())).collect())
}
