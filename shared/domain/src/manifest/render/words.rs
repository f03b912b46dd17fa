//! Words that stand in for placeholders while a template is parsed.

use super::placeholder::{Piece, Placeholder};

/// Swaps placeholders for words and back.
pub struct Words {
    pub stem: String,
    pub placeholders: Vec<Placeholder>,
}

impl Words {
    pub fn hide(pieces: Vec<Piece>) -> (Self, String) {
        // A stem made from the text's own hash cannot occur in it.
        let stem = format!("x{}x", crate::short_hash(format!("{pieces:?}"), 12));
        let mut words = Self { stem, placeholders: Vec::new() };
        let mut text = String::new();
        for piece in pieces {
            match piece {
                Piece::Text(part) => text.push_str(&part),
                Piece::Placeholder(placeholder) => {
                    text.push_str(&format!("{0}{1}{0}", words.stem, words.placeholders.len()));
                    words.placeholders.push(placeholder);
                }
            }
        }
        (words, text)
    }

    /// A var is left alone, since the text `3` there may well be meant as a number.
    pub fn mark_patch_value(&mut self, text: &str) {
        let index = text.strip_prefix(&self.stem).and_then(|rest| rest.strip_suffix(&self.stem)?.parse::<usize>().ok());
        if let Some(placeholder) = index.and_then(|index| self.placeholders.get_mut(index)) {
            placeholder.is_patch_value = !placeholder.is_raw && !placeholder.is_guarded();
        }
    }

    /// `text` with `value` for the word of `placeholder`, and the other words as they are.
    pub fn fill_one(&self, text: &str, placeholder: &Placeholder, value: &str) -> String {
        let part = |(position, part): (usize, &str)| match part
            .parse()
            .ok()
            .and_then(|index: usize| self.placeholders.get(index))
        {
            _ if position % 2 == 0 => part.to_owned(),
            Some(found) if found == placeholder => value.to_owned(),
            _ => format!("{0}{part}{0}", self.stem),
        };
        text.split(&self.stem).enumerate().map(part).collect()
    }

    pub fn reveal(&self, text: &str) -> Vec<Piece> {
        let piece = |(position, part): (usize, &str)| {
            let index = part.parse::<usize>().ok().filter(|_| position % 2 == 1);
            let placeholder = index.and_then(|index| self.placeholders.get(index)).cloned();
            placeholder.map_or_else(|| Piece::Text(part.to_owned()), Piece::Placeholder)
        };
        text.split(&self.stem).enumerate().filter(|(_, part)| !part.is_empty()).map(piece).collect()
    }
}
