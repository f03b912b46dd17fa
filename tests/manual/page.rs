//! As much of Markdown as the manual uses.

use std::path::{Path, PathBuf};

pub enum Part {
    Heading(String),
    Code { language: String, text: String },
    Prose(String),
}

pub fn checkout() -> PathBuf {
    Path::new(env!("CARGO_MANIFEST_DIR")).parent().unwrap().to_owned()
}

pub fn read(path: impl AsRef<Path>) -> String {
    std::fs::read_to_string(checkout().join(path)).unwrap()
}

pub fn parts(path: impl AsRef<Path>) -> Vec<Part> {
    let page = read(path);
    let (mut lines, mut parts) = (page.lines(), Vec::new());
    while let Some(line) = lines.next() {
        if let Some(language) = line.trim().strip_prefix("```") {
            let text = lines.by_ref().take_while(|line| line.trim() != "```").flat_map(|line| [line, "\n"]).collect();
            parts.push(Part::Code { language: language.to_owned(), text });
        } else if line.starts_with('#') {
            parts.push(Part::Heading(line.trim_start_matches('#').trim().to_owned()));
        } else if !line.is_empty() {
            parts.push(Part::Prose(line.to_owned()));
        }
    }
    parts
}
