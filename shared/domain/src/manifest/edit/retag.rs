//! Changing an app's tag in a file that may have been edited by hand.
//!
//! The template is rendered with the old tag and with the new. Each place where the two differ is looked up in the
//! tenant's file, by YAML structure where all three parse and by line otherwise, and only that place is rewritten.

use std::ops::Range;

use similar::{Algorithm, DiffTag, capture_diff_slices};

use crate::manifest::files::{Problem, is_yaml};
use crate::manifest::text::{Splice, line_number, splice};
use crate::manifest::yaml::{Node, Style, Value, Yaml, scalar};
use crate::model::ids::Tag;

pub fn retag(path: &str, old: &str, new: &str, theirs: &str) -> Result<String, Problem> {
    if theirs == old || theirs == new {
        return Ok(new.to_owned());
    }
    let parse = |text| Yaml::parse(text).ok().filter(|_| is_yaml(path) || path.ends_with(".json"));
    let splices = match (parse(old), parse(new), parse(theirs)) {
        (Some(old_yaml), Some(new_yaml), Some(their_yaml)) => {
            let mut walk = Walk { old, new, theirs, splices: Vec::new() };
            walk.items(&old_yaml.documents, &new_yaml.documents, &their_yaml.documents)?;
            walk.comments(&old_yaml, &new_yaml, &their_yaml);
            walk.splices
        }
        _ => by_line(old, new, theirs, 0..theirs.len())?,
    };
    Ok(splice(theirs, splices))
}

/// It names only the words that stand where the tag does. The rest of a line may hold a secret, and in a rollback
/// `old` and `new` are from the tenant's files too.
fn neither(line: Option<usize>, found: Option<&str>, old: &str, new: &str) -> Problem {
    let is_in_word = |c: char| c.is_ascii_alphanumeric() || "._-".contains(c);
    let shared: usize = old.chars().zip(new.chars()).take_while(|(a, b)| a == b).map(|(c, _)| c.len_utf8()).sum();
    let lead = old[..shared].trim_end_matches(is_in_word);
    let word = |text: &str| {
        let rest = text.strip_prefix(lead)?.trim_start_matches(['"', '\'']);
        let (word, after) = rest.split_at(rest.find(|c| !is_in_word(c)).unwrap_or(rest.len()));
        // With nothing before it to show that it is the tag, a word may be the start of anything.
        let is_tag = word.parse::<Tag>().is_ok() && (!lead.is_empty() || after.is_empty());
        is_tag.then(|| format!(" `{word}`"))
    };
    let found = match found {
        Some(found) => word(found).unwrap_or_else(|| " something else".to_owned()),
        None => " nothing".to_owned(),
    };
    let [old, new] = [old, new].map(|text| word(text).unwrap_or_default());
    Problem { line, text: format!("found{found}, which is neither the old value{old} nor the new value{new}") }
}

struct Walk<'a> {
    old: &'a str,
    new: &'a str,
    theirs: &'a str,
    splices: Vec<Splice>,
}

impl Walk<'_> {
    fn node(&mut self, old: &Node, new: &Node, theirs: Option<&Node>) -> Result<(), Problem> {
        if old == new {
            return Ok(());
        }
        if old.text().is_some() {
            return self.scalar(old, new, theirs);
        }
        self.items(old.items(), new.items(), theirs.map_or(&[], Node::items))?;
        for ((old_key, old_value), (new_key, new_value)) in old.entries().iter().zip(new.entries()) {
            let their_entries = theirs.map_or(&[][..], Node::entries);
            let entry = their_entries.iter().find(|(key, _)| key == old_key || key == new_key);
            self.node(old_key, new_key, entry.map(|(key, _)| key))?;
            self.node(old_value, new_value, entry.map(|(_, value)| value))?;
        }
        Ok(())
    }

    /// Items are matched by name and then by content, so that a sidecar or a document added in front does not shift them.
    fn items(&mut self, old: &[Node], new: &[Node], theirs: &[Node]) -> Result<(), Problem> {
        for (index, (old_item, new_item)) in old.iter().zip(new).enumerate().filter(|(_, (old, new))| old != new) {
            let names = [identity(old_item), identity(new_item)];
            let is_match = |item: &&Node| names.contains(&identity(item));
            let is_renamed = |item: &&Node| !old.iter().any(|sibling| identity(sibling) == identity(item));
            let likeness = |item: &&Node| likeness(old_item, item).max(likeness(new_item, item));
            let best = theirs.iter().filter(is_match).map(|item| likeness(&item)).max();
            let tied: Vec<&Node> = theirs.iter().filter(is_match).filter(|item| Some(likeness(item)) == best).collect();
            // Of items that the template repeats, the second is matched with the second.
            let twins = |items: &[Node]| items.iter().filter(|item| *item == old_item).count();
            let counterpart = match tied[..] {
                [] => theirs.get(index).filter(is_renamed),
                _ if tied.len() == twins(old) => Some(tied[twins(&old[..index])]),
                [only] => Some(only),
                [first, ..] => {
                    let line = line_number(self.theirs, first.span.start);
                    return Err(Problem::at(
                        line,
                        "several items look like the one with the tag; tell them apart with a `name`",
                    ));
                }
            };
            self.node(old_item, new_item, counterpart)?;
        }
        Ok(())
    }

    fn scalar(&mut self, old: &Node, new: &Node, theirs: Option<&Node>) -> Result<(), Problem> {
        let (old_text, new_text) = (old.text().unwrap_or_default(), new.text().unwrap_or_default());
        let Some(theirs) = theirs else { return Err(neither(None, None, old_text, new_text)) };
        let written = &self.theirs[theirs.span.clone()];
        let replacement = match &theirs.value {
            Value::Scalar { text, .. } if text == new_text => return Ok(()),
            Value::Scalar { style: Style::Block, .. } => {
                let (old, new) = (&self.old[old.span.clone()], &self.new[new.span.clone()]);
                self.splices.extend(by_line(old, new, self.theirs, theirs.span.clone())?);
                return Ok(());
            }
            Value::Scalar { text, style } if text == old_text => match style {
                _ if written == &self.old[old.span.clone()] => self.new[new.span.clone()].to_owned(),
                Style::Plain => scalar::string(new_text),
                Style::SingleQuoted if scalar::fits_in_line(new_text) => format!("'{}'", new_text.replace('\'', "''")),
                _ => scalar::double_quoted(new_text),
            },
            _ => {
                let line = line_number(self.theirs, theirs.span.start);
                return Err(neither(Some(line), Some(theirs.text().unwrap_or(written)), old_text, new_text));
            }
        };
        self.splices.push((theirs.span.clone(), replacement));
        Ok(())
    }

    /// A comment that names the tag follows it if it is still as rendered. It never fails the change.
    fn comments(&mut self, old: &Yaml, new: &Yaml, theirs: &Yaml) {
        for (old, new) in old.comments.iter().zip(&new.comments) {
            let (old, new) = (&self.old[old.clone()], &self.new[new.clone()]);
            if old != new {
                let same = theirs.comments.iter().filter(|comment| &self.theirs[(*comment).clone()] == old);
                self.splices.extend(same.map(|comment| (comment.clone(), new.to_owned())));
            }
        }
    }
}

/// What tells an item from its siblings: a scalar's text, a resource's kind and name, or a `name`.
fn identity(node: &Node) -> (Option<&str>, Option<&str>) {
    let name = node.get("metadata").unwrap_or(node).get("name").unwrap_or(node);
    (node.get("kind").and_then(Node::text), name.text())
}

/// How much two nodes have in common: a point for each key, and two for each value.
fn likeness(ours: &Node, theirs: &Node) -> usize {
    let entries = ours.entries().iter().filter_map(|(key, value)| Some(1 + likeness(value, theirs.get(key.text()?)?)));
    let items = ours.items().iter().zip(theirs.items()).map(|(ours, theirs)| likeness(ours, theirs));
    entries.chain(items).sum::<usize>() + 2 * usize::from(ours.text().is_some() && ours == theirs)
}

/// Finds each line that differs between `old` and `new` in `within` of `theirs`. Indentation is not compared.
fn by_line(old: &str, new: &str, theirs: &str, within: Range<usize>) -> Result<Vec<Splice>, Problem> {
    let old_lines: Vec<&str> = old.lines().map(str::trim).collect();
    let new_lines: Vec<&str> = new.lines().map(str::trim).collect();
    let mut starts = Vec::new();
    let mut their_lines = Vec::new();
    let mut offset = within.start;
    for line in theirs[within].split_inclusive('\n') {
        starts.push(offset + line.len() - line.trim_start().len());
        their_lines.push(line.trim());
        offset += line.len();
    }

    let mut splices = Vec::new();
    for hunk in capture_diff_slices(Algorithm::Myers, &old_lines, &their_lines) {
        let (tag, ours, nearby) = hunk.as_tag_tuple();
        for index in ours.clone() {
            let (old_line, new_line) = (old_lines[index], new_lines.get(index).copied().unwrap_or_default());
            if old_line == new_line {
                continue;
            }
            let find = |wanted: &str| nearby.clone().find(|&line| starts_with_whole(their_lines[line], wanted));
            // The line may lack the quotes that a tag such as 1.10 is rendered with.
            let unquoted = old_line.replace('"', "");
            let is_unquoted = tag != DiffTag::Equal && find(old_line).is_none() && find(&unquoted).is_some();
            let old_line = if is_unquoted { &unquoted } else { old_line };
            let found = if tag == DiffTag::Equal { Some(nearby.start + index - ours.start) } else { find(old_line) };
            match found {
                Some(line) => splices.push((starts[line]..starts[line] + old_line.len(), new_line.to_owned())),
                None if find(new_line).is_some() => {}
                None => {
                    let shared = |line: &usize| {
                        old_line.bytes().zip(their_lines[*line].bytes()).take_while(|(a, b)| a == b).count()
                    };
                    let closest = nearby.clone().max_by_key(shared);
                    let number = closest.map(|line| line_number(theirs, starts[line]));
                    return Err(neither(number, closest.map(|line| their_lines[line]), old_line, new_line));
                }
            }
        }
    }
    Ok(splices)
}

/// Whether `line` is `wanted`, perhaps with a comment or more words after it.
fn starts_with_whole(line: &str, wanted: &str) -> bool {
    line.strip_prefix(wanted).is_some_and(|rest| rest.is_empty() || rest.starts_with([' ', '\t']))
}
