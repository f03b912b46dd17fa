//! Lines and ranges of a text, for editing it with every other byte kept.

use std::ops::Range;

pub const BOM: char = '\u{feff}';

pub fn line_number(text: &str, offset: usize) -> usize {
    text[..offset].matches('\n').count() + 1
}

pub fn line_start(text: &str, offset: usize) -> usize {
    text[..offset].rfind('\n').map_or(0, |newline| newline + 1)
}

/// The offset just past the line that holds `offset`, its line break included.
pub fn line_end(text: &str, offset: usize) -> usize {
    text[offset..].find('\n').map_or(text.len(), |newline| offset + newline + 1)
}

pub fn line_break(text: &str) -> &'static str {
    if text.contains("\r\n") { "\r\n" } else { "\n" }
}

/// Text that takes the place of a range of bytes.
pub type Splice = (Range<usize>, String);

/// Applies splices that do not overlap.
pub fn splice(text: &str, mut splices: Vec<Splice>) -> String {
    splices.sort_by_key(|(range, _)| (range.start, range.end));
    let mut result = String::with_capacity(text.len());
    let mut kept_from = 0;
    for (range, replacement) in splices {
        // Two parts of a template can lead to the same place in a tenant's file. The first wins.
        if range.start >= kept_from {
            result.push_str(&text[kept_from..range.start]);
            result.push_str(&replacement);
            kept_from = range.end;
        }
    }
    result + &text[kept_from..]
}
