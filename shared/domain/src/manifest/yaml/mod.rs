//! A YAML file as a tree that knows where each node is in the text. Aliases are never expanded.

pub(super) mod object;
mod recent;
pub(super) mod scalar;

use std::borrow::Cow;
use std::ops::Range;

use serde_saphyr::granit_parser::{ErrorKind, Event, Parser, ScalarStyle, ScanError, StructureStyle};

use super::files::{FileError, Problem};
use super::text::line_number;
use crate::model::limits::YAML_DEPTH;

/// How much text may be read again for the comments of one file that have no space before them.
const REREAD_BYTES: usize = 16 << 20;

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

    /// Helm and Kustomize take a comment with no space before it, as in `["a"]# why`, and the parser does not.
    /// So each such comment is blanked out, which moves no other byte, and the text is read again.
    pub(super) fn parse(text: &str) -> Result<Self, Problem> {
        let (mut blanked, mut comments) = (Cow::Borrowed(text), Vec::new());
        loop {
            match Self::parse_strictly(&blanked, comments.clone()) {
                Ok(yaml) => return Ok(yaml),
                Err(Stop::TightComment(start)) if comments.len() * text.len() < REREAD_BYTES => {
                    let end = text[start..].find(['\r', '\n']).map_or(text.len(), |length| start + length);
                    blanked.to_mut().replace_range(start..end, &" ".repeat(end - start));
                    comments.push(start..end);
                }
                Err(Stop::TightComment(start)) => {
                    return Err(Problem::at(line_number(text, start), "put a space before the # of this comment"));
                }
                Err(Stop::Invalid(problem)) => return Err(problem),
            }
        }
    }

    fn parse_strictly(text: &str, mut comments: Vec<Range<usize>>) -> Result<Self, Stop> {
        // Each open collection: its start, its anchor, whether it is in flow style, and its children so far.
        let mut open: Vec<(usize, usize, bool, Vec<Node>)> = Vec::new();
        let mut documents = Vec::new();
        for event in Parser::new_from_str(text) {
            let (event, span) = event.map_err(|error| Stop::at(text, &error))?;
            let range = span.byte_range().unwrap_or_default();
            let node = match event {
                Event::Comment { .. } => {
                    comments.push(range);
                    continue;
                }
                Event::SequenceStart { style, anchor_id, .. } | Event::MappingStart { style, anchor_id, .. } => {
                    if open.len() == YAML_DEPTH {
                        return Err(Stop::Invalid(too_deep(span.start.line())));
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
        let line = text[..end].rfind(['\r', '\n']).map_or(0, |line_break| line_break + 1);
        let next_comment = self.comments.partition_point(|comment| comment.start < line);
        if let Some(comment) = self.comments.get(next_comment).filter(|comment| comment.start < end) {
            end = text[..comment.start].trim_end().len();
        }
        text[..end].rfind(['|', '>']).unwrap_or(end)..end
    }
}

/// Why the parser stopped.
enum Stop {
    /// At a `#` that has no space before it.
    TightComment(usize),
    Invalid(Problem),
}

impl Stop {
    fn at(text: &str, error: &ScanError) -> Self {
        let (line, info) = (error.marker().line(), error.info());
        let hash = error.marker().byte_offset().filter(|&at| text.as_bytes().get(at) == Some(&b'#'));
        match hash {
            Some(at) if matches!(error.kind(), ErrorKind::CommentNotSeparated) => Self::TightComment(at),
            // The parser looks ahead in a flow collection, and can meet its own limit before ours.
            _ if info.contains("recursion limit") => Self::Invalid(too_deep(line)),
            _ => {
                // Text that was pasted from a web page has them, and no editor shows them.
                let pasted = text.find('\u{A0}').map(|at| line_number(text, at)).filter(|&first| first <= line);
                let hint = pasted.map(|line| format!("; line {line} has a no-break space (U+00A0)"));
                Self::Invalid(Problem::at(line, format!("not valid YAML: {info}{}", hint.unwrap_or_default())))
            }
        }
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
