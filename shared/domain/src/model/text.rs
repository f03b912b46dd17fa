//! Text for records and messages.

use sha2::{Digest, Sha256};

/// The first `length` hex digits of the SHA-256 of `bytes`.
pub fn short_hash(bytes: impl AsRef<[u8]>, length: usize) -> String {
    let mut digits = hex::encode(Sha256::digest(bytes));
    digits.truncate(length);
    digits
}

/// An error with its causes on one line, for people to read.
pub fn describe(error: &dyn std::error::Error) -> String {
    let mut text = error.to_string();
    for cause in std::iter::successors(error.source(), |cause| cause.source()) {
        let cause = cause.to_string();
        if !text.contains(&cause) {
            text = format!("{text}: {cause}");
        }
    }
    text
}

/// `text` cut to `most` characters, so that outside text cannot bloat a record or a message.
pub fn clip(text: &str, most: usize) -> String {
    match text.char_indices().nth(most) {
        Some((end, _)) => format!("{}…", &text[..end]),
        None => text.to_owned(),
    }
}

/// `items` with commas between.
pub fn join<T: ToString>(items: impl IntoIterator<Item = T>) -> String {
    items.into_iter().map(|item| item.to_string()).collect::<Vec<_>>().join(", ")
}
