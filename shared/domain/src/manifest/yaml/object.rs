//! Telling which Kubernetes object a document or a line is about.

use super::Node;

/// A kind and a name.
pub type Id = (String, String);

pub fn id_of(document: &Node) -> Option<Id> {
    Some((document.get("kind")?.text()?.to_owned(), document.get("metadata")?.get("name")?.text()?.to_owned()))
}

/// Whether `line` has `kind: <kind>`, in YAML or JSON.
pub fn declares(line: &str, kind: &str) -> bool {
    let words: Vec<&str> = line.split(|c: char| !c.is_ascii_alphanumeric()).filter(|word| !word.is_empty()).collect();
    words.windows(2).any(|pair| pair == ["kind", kind])
}
