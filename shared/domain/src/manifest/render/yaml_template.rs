//! Placeholders in YAML.
//!
//! Text stays text. The template is parsed with its placeholders hidden, before any value is known.
//! A value lands inside its scalar, so it can change neither structure nor other types.
//!
//! Each placeholder is swapped for a word that is valid anywhere, the result is parsed once, and the scalars and
//! comments that hold such words become slots. All text between slots is copied.

use std::collections::BTreeSet;
use std::ops::Range;

use super::embedded::{self, Guard};
use super::placeholder::{Piece, Placeholder, Values, fill, placeholders};
use super::words::Words;
use crate::manifest::files::Problem;
use crate::manifest::text::line_number;
use crate::manifest::yaml::{Style, Value, Yaml, scalar};

pub struct YamlTemplate {
    segments: Vec<Segment>,
    has_placeholder_in_key: bool,
    words: Words,
    guards: Vec<Guard>,
}

enum Segment {
    Text(String),
    Comment(Vec<Piece>),
    Scalar(Slot),
}

struct Slot {
    style: Style,
    is_key: bool,
    /// The scalar as it is written, with a block's header.
    written: Vec<Piece>,
    /// The scalar as a parser reads it.
    meant: Vec<Piece>,
}

impl YamlTemplate {
    pub fn compile(pieces: Vec<Piece>) -> Result<Self, Problem> {
        let (mut words, text) = Words::hide(pieces);
        let yaml = Yaml::parse(&text)?;
        embedded::patch_values(&yaml).iter().for_each(|value| words.mark_patch_value(value));
        let mut slots: Vec<(Range<usize>, Segment)> = Vec::new();
        for (node, is_key) in yaml.nodes() {
            if let Value::Scalar { text: meant, style } = &node.value
                && meant.contains(&words.stem)
            {
                let mut span = node.span.clone();
                if *style == Style::Block {
                    span.start = yaml.block_header(&text, span.start).start;
                }
                let (written, meant) = (words.reveal(&text[span.clone()]), words.reveal(meant));
                slots.push((span, Segment::Scalar(Slot { style: *style, is_key, written, meant })));
            }
        }
        for comment in yaml.comments.iter().filter(|comment| text[(*comment).clone()].contains(&words.stem)) {
            slots.push((comment.clone(), Segment::Comment(words.reveal(&text[comment.clone()]))));
        }
        slots.sort_by_key(|(span, _)| span.start);
        slots.push((text.len()..text.len(), Segment::Text(String::new())));

        let guards = embedded::guards(&yaml, &words);
        let mut template = Self { segments: Vec::new(), has_placeholder_in_key: false, words, guards };
        let mut copied_to = 0;
        for (span, segment) in slots {
            // A comment on a block's header is already part of that block's slot.
            let Some(between) = text.get(copied_to..span.start) else { continue };
            if let Some(stray) = between.find(&template.words.stem) {
                let line = line_number(&text, copied_to + stray);
                return Err(Problem::at(line, "a placeholder cannot be part of an anchor, an alias or a YAML tag"));
            }
            template.has_placeholder_in_key |= matches!(segment, Segment::Scalar(Slot { is_key: true, .. }));
            template.segments.extend([Segment::Text(between.to_owned()), segment]);
            copied_to = span.end;
        }
        Ok(template)
    }

    /// Refuses a value that could change a script, a patch or a file inside its scalar.
    pub fn guard(&self, values: &Values<'_>) -> Result<(), Problem> {
        self.guards.iter().try_for_each(|guard| guard.check(&self.words, values))
    }

    /// Helm's `tpl` runs what a value holds between braces.
    pub fn guard_against_actions(&self, values: &Values<'_>) -> Result<(), Problem> {
        for placeholder in self.words.placeholders.iter().filter(|it| it.is_guarded()) {
            if placeholder.value(values)?.to_string().contains("{{") {
                return Err(placeholder.refuse("\"{{\""));
            }
        }
        Ok(())
    }

    pub fn render(&self, values: &Values<'_>) -> Result<String, Problem> {
        let mut rendered = String::new();
        for segment in &self.segments {
            match segment {
                Segment::Text(text) => rendered.push_str(text),
                Segment::Comment(pieces) => {
                    rendered.push_str(&fill(pieces, values, |text, _| Ok(scalar::escape(&text)))?)
                }
                Segment::Scalar(slot) => rendered.push_str(&slot.render(values)?),
            }
        }
        if self.has_placeholder_in_key {
            check_keys(&rendered)?;
        }
        Ok(rendered)
    }

    /// Each with whether it is in a comment.
    pub fn placeholders(&self) -> impl Iterator<Item = (&Placeholder, bool)> {
        self.segments.iter().flat_map(|segment| {
            let (pieces, in_comment) = match segment {
                Segment::Text(_) => (&[][..], false),
                Segment::Comment(pieces) => (&pieces[..], true),
                Segment::Scalar(slot) => (&slot.meant[..], false),
            };
            placeholders(pieces).map(move |placeholder| (placeholder, in_comment))
        })
    }
}

impl Slot {
    fn render(&self, values: &Values<'_>) -> Result<String, Problem> {
        if let (Style::Plain, false, [Piece::Placeholder(whole)]) = (self.style, self.is_key, &self.meant[..]) {
            return Ok(scalar::typed(&whole.value(values)?));
        }
        let meant = fill(&self.meant, values, |text, _| Ok(text))?;
        if self.style == Style::Plain {
            return Ok(scalar::string(&meant));
        }
        let mut fits = true;
        let in_place = fill(&self.written, values, |text, _| {
            fits &= scalar::fits_in_line(&text);
            Ok(match self.style {
                Style::DoubleQuoted => scalar::escape(&text),
                Style::SingleQuoted => text.replace('\'', "''"),
                Style::Plain | Style::Block => text,
            })
        })?;
        // Line breaks and outer spaces would be folded or taken for indentation. Double quotes can hold anything.
        Ok(if fits { in_place } else { scalar::double_quoted(&meant) })
    }
}

/// A value in a key could repeat a sibling key, which would replace that sibling.
fn check_keys(rendered: &str) -> Result<(), Problem> {
    for (node, _) in Yaml::parse(rendered)?.nodes() {
        let mut seen = BTreeSet::new();
        if let Some((key, _)) = node.entries().iter().find(|(key, _)| key.text().is_some_and(|key| !seen.insert(key))) {
            return Err(Problem::at(
                line_number(rendered, key.span.start),
                "this key is there twice once it is rendered",
            ));
        }
    }
    Ok(())
}
