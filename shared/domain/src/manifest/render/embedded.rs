//! Scalars that another program reads in turn: scripts, inline patches and files in a ConfigMap.
//!
//! YAML's quoting ends at the scalar, and Tenantry cannot escape for the language inside it. So a value that could
//! change the structure there is refused, unless its placeholder is marked `raw`.

use super::placeholder::{Piece, Placeholder, Values, placeholders};
use super::words::Words;
use crate::manifest::files::Problem;
use crate::manifest::yaml::{Node, Style, Value, Yaml};
use crate::model::ids::is_word;

const INTERPRETERS: [&str; 10] = ["sh", "bash", "ash", "dash", "zsh", "ksh", "pwsh", "python", "python3", "node"];
const SCRIPT_ENDINGS: [&str; 8] = [".sh", ".bash", ".ps1", ".py", ".js", ".rb", ".lua", ".sql"];
const DOCUMENT_ENDINGS: [&str; 3] = [".yaml", ".yml", ".json"];
const PROSE_ENDINGS: [&str; 2] = [".txt", ".md"];
const EXPANSIONS: [&str; 2] = ["$(", "`"];

/// What the values in one scalar must keep to.
pub enum Guard {
    /// A word of a script.
    Word(Placeholder),
    /// Between quotes in a script.
    Quoted(Placeholder),
    /// Part of a line, which may hold none of `marks`.
    Line { placeholder: Placeholder, marks: Vec<&'static str> },
    /// YAML or JSON, with words for its placeholders.
    Document(String),
}

#[derive(Clone, Copy, PartialEq)]
enum Language {
    Script,
    Patch,
    Document,
    /// A block that may be any of the others.
    Unknown,
    /// Nothing reads it but as one string.
    None,
}

/// `yaml` has `words` for its placeholders.
pub fn guards(yaml: &Yaml, words: &Words) -> Vec<Guard> {
    let mut finder = Finder { words, guards: Vec::new(), is_nested: false };
    yaml.documents.iter().for_each(|document| finder.walk("", document));
    finder.guards
}

/// The text of each unquoted value in the inline patches of `yaml`.
pub fn patch_values(yaml: &Yaml) -> Vec<String> {
    let entries = yaml.nodes().into_iter().flat_map(|(node, _)| node.entries());
    let patches = entries.filter(|(key, _)| key.text().is_some_and(is_patch_key));
    let texts = patches.flat_map(|(_, value)| value.items().iter().chain([value])).filter_map(Node::text);
    let mut values = Vec::new();
    for patch in texts.filter_map(|text| Yaml::parse(text).ok()) {
        // A scalar at the top is the path of a patch, and not one.
        let nodes =
            patch.nodes().into_iter().filter(|(node, _)| !patch.documents.iter().any(|top| std::ptr::eq(top, *node)));
        let plain = nodes.filter(|(node, _)| matches!(node.value, Value::Scalar { style: Style::Plain, .. }));
        values.extend(plain.filter_map(|(node, _)| node.text().map(str::to_owned)));
    }
    values
}

fn is_patch_key(key: &str) -> bool {
    key.eq_ignore_ascii_case("patch") || key.eq_ignore_ascii_case("patchesStrategicMerge")
}

struct Finder<'a> {
    words: &'a Words,
    guards: Vec<Guard>,
    /// Whether this is inside a patch or a document already.
    is_nested: bool,
}

impl Finder<'_> {
    fn walk(&mut self, key: &str, node: &Node) {
        if let Value::Scalar { text, style } = &node.value {
            self.scalar(language(key, text, *style), text);
        }
        // A container's command line is its `command` followed by its `args`.
        let line: Vec<&Node> =
            ["command", "args"].iter().filter_map(|key| node.get(key)).flat_map(Node::items).collect();
        for script in [script_of(&line), script_of(&Vec::from_iter(node.items()))].into_iter().flatten() {
            self.scalar(Language::Script, script);
        }
        node.items().iter().for_each(|item| self.walk(key, item));
        for (name, value) in node.entries() {
            self.walk(&name.text().unwrap_or_default().to_ascii_lowercase(), value);
        }
    }

    fn scalar(&mut self, language: Language, text: &str) {
        let pieces = self.words.reveal(text.trim());
        if !placeholders(&pieces).any(Placeholder::is_guarded) {
            return;
        }
        match language {
            Language::None => {}
            Language::Script => self.script(&pieces),
            // The value is the whole file, as a certificate is, so there is no structure around it.
            Language::Document | Language::Unknown if pieces.len() == 1 => {}
            Language::Unknown => self.lines(&pieces),
            Language::Patch | Language::Document => {
                let Some(inner) = Yaml::parse(text).ok().filter(|_| !self.is_nested) else {
                    return self.lines(&pieces);
                };
                self.guards.push(Guard::Document(text.to_owned()));
                // A patch can put its value into a script, and does not show that it does.
                for placeholder in placeholders(&pieces).filter(|it| language == Language::Patch && it.is_guarded()) {
                    self.guards.push(Guard::Line { placeholder: placeholder.clone(), marks: EXPANSIONS.into() });
                }
                self.is_nested = true;
                inner.documents.iter().for_each(|document| self.walk("", document));
                self.is_nested = false;
            }
        }
    }

    fn script(&mut self, pieces: &[Piece]) {
        for (placeholder, before, _) in in_their_lines(pieces) {
            // There, what is between quotes is read as a script once more.
            let is_read_again = ["$(", "`", "eval ", "c \"", "c '", "ssh "].iter().any(|it| before.contains(it));
            let is_quoted = open_quote(&before).is_some() && !is_read_again;
            self.guards.push(if is_quoted { Guard::Quoted(placeholder) } else { Guard::Word(placeholder) });
        }
    }

    fn lines(&mut self, pieces: &[Piece]) {
        let is_used = |mark: &&str| pieces.iter().any(|piece| matches!(piece, Piece::Text(it) if it.contains(mark)));
        let delimiters: Vec<&str> = [";", "{", "}", "<", ">"].into_iter().filter(is_used).collect();
        for (placeholder, before, ends_line) in in_their_lines(pieces) {
            // On a line of its own, it stands for whole lines.
            if before.trim().is_empty() && ends_line {
                continue;
            }
            let mut marks = Vec::from(EXPANSIONS);
            match open_quote(&before) {
                Some(quote) => marks.extend([quote, "\\"]),
                None => marks.extend(&delimiters),
            }
            self.guards.push(Guard::Line { placeholder, marks });
        }
    }
}

/// `key` is the nearest one above the scalar, in lower case.
fn language(key: &str, text: &str, style: Style) -> Language {
    let ends_in = |endings: &[&str]| endings.iter().any(|ending| key.ends_with(ending));
    let is_block = style == Style::Block;
    let is_json = text.starts_with(['{', '[']) && text.contains('"') && !text.starts_with("{{");
    let is_text = is_block || text.contains('\n');
    let is_command = ends_in(&SCRIPT_ENDINGS) || ends_in(&["script", "command", "cmd", "args"]);
    if text.starts_with("#!") || is_text && is_command {
        Language::Script
    } else if is_patch_key(key) {
        Language::Patch
    } else if ends_in(&DOCUMENT_ENDINGS) || is_json || is_block && key == "values" {
        Language::Document
    } else if is_text && !ends_in(&PROSE_ENDINGS) {
        Language::Unknown
    } else {
        Language::None
    }
}

/// The argument after the `-c` of `sh -c` and its like. With no program before it, the image's entry point is one.
fn script_of<'a>(line: &[&'a Node]) -> Option<&'a str> {
    let line: Vec<&str> = line.iter().map(|item| item.text().unwrap_or_default()).collect();
    let is_interpreter = |word: &&str| word.rsplit('/').next().is_some_and(|name| INTERPRETERS.contains(&name));
    let is_flag =
        |word: &&str| word.starts_with('-') && !word.starts_with("--") && word.contains('c') && word.len() < 7;
    let flag = match line.iter().position(is_interpreter) {
        Some(program) => program + line[program..].iter().position(is_flag)?,
        // `-c` also names a configuration file, whose path is one word.
        None if line.first() == Some(&"-c") && line.get(1)?.contains(' ') => 0,
        None => return None,
    };
    line[flag + 1..].iter().find(|word| !word.starts_with('-')).copied()
}

/// Each guarded placeholder, with the text before it on its line and whether it ends that line.
fn in_their_lines(pieces: &[Piece]) -> Vec<(Placeholder, String, bool)> {
    let (mut found, mut before) = (Vec::new(), String::new());
    for (index, piece) in pieces.iter().enumerate() {
        match piece {
            Piece::Text(text) => match text.rsplit_once('\n') {
                Some((_, last)) => before = last.to_owned(),
                None => before.push_str(text),
            },
            Piece::Placeholder(placeholder) => {
                let ends_line = match pieces.get(index + 1) {
                    Some(Piece::Text(rest)) => rest.starts_with('\n'),
                    next => next.is_none(),
                };
                if placeholder.is_guarded() {
                    found.push((placeholder.clone(), before.clone(), ends_line));
                }
                before.push('x');
            }
        }
    }
    found
}

/// The quote that is open at the end of `line`. An apostrophe in a word opens none.
fn open_quote(line: &str) -> Option<&'static str> {
    let (mut open, mut previous) = (None, ' ');
    for character in line.chars() {
        open = match (open, character) {
            _ if previous == '\\' => open,
            (None, '"') => Some("\""),
            (None, '\'') if !previous.is_alphanumeric() => Some("'"),
            (Some(quote), _) if quote.starts_with(character) => None,
            _ => open,
        };
        previous = character;
    }
    open
}

impl Guard {
    pub fn check(&self, words: &Words, values: &Values<'_>) -> Result<(), Problem> {
        let (placeholder, mark) = match self {
            Self::Word(placeholder) => {
                let is_plain = |c: char| c.is_alphanumeric() || "._/:@-+=,%".contains(c);
                (placeholder, placeholder.text(values)?.chars().find(|&c| !is_plain(c)).map(String::from))
            }
            Self::Quoted(placeholder) => {
                let is_special = |&c: &char| is_line_break(c) || "\"'`$\\;|<>".contains(c);
                (placeholder, placeholder.text(values)?.chars().find(is_special).map(String::from))
            }
            Self::Line { placeholder, marks } => {
                let text = placeholder.text(values)?;
                let mark = marks.iter().find(|mark| text.contains(**mark)).map(|mark| (*mark).to_owned());
                (placeholder, text.chars().find(|&c| is_line_break(c)).map(String::from).or(mark))
            }
            Self::Document(text) => return check_document(text, words, values),
        };
        match mark {
            Some(mark) if mark.starts_with(is_line_break) => Err(placeholder.refuse("a line break")),
            Some(mark) => Err(placeholder.refuse(&format!("{mark:?}"))),
            None => Ok(()),
        }
    }
}

fn is_line_break(character: char) -> bool {
    matches!(character, '\n' | '\r' | '\0' | '\u{85}' | '\u{2028}' | '\u{2029}')
}

/// With a value in it, the document must have the same nodes, and the value must be in one of them unchanged.
fn check_document(text: &str, words: &Words, values: &Values<'_>) -> Result<(), Problem> {
    let pieces = words.reveal(text);
    for placeholder in placeholders(&pieces).filter(|it| it.is_guarded()) {
        let value = placeholder.text(values)?;
        if value.contains(is_line_break) {
            return Err(placeholder.refuse("a line break"));
        }
        // Most values are names, which need no parser.
        if value.is_empty() || value.split(['.', '_', '/', '-']).all(|word| is_word(word, usize::MAX, "")) {
            continue;
        }
        let fill = |text: &str| words.fill_one(text, placeholder, &value);
        let is_same = |((old, _), (new, _)): ((&Node, bool), (&Node, bool))| {
            old.text().map(fill).as_deref() == new.text()
                && (old.items().len(), old.entries().len()) == (new.items().len(), new.entries().len())
        };
        let old = Yaml::parse(text)?;
        let is_kept = Yaml::parse(&fill(text)).is_ok_and(|new| {
            old.documents.len() == new.documents.len() && old.nodes().into_iter().zip(new.nodes()).all(is_same)
        });
        if !is_kept {
            return Err(placeholder.refuse("the syntax of YAML or JSON"));
        }
    }
    Ok(())
}
