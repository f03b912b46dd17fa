//! Showing how two renders differ, with no secret. They are rendered decrypted, and a chart may put one anywhere.

use std::collections::HashSet;
use std::hash::{BuildHasher, RandomState};

use anyhow::Result;
use similar::TextDiff;

use crate::git::Git;
use crate::layout::Tree;
use crate::render::Renders;

/// The words that whoever can read the repository can read anyway.
pub struct PlainWords(HashSet<String>);

fn words(text: &str) -> impl Iterator<Item = &str> {
    text.split(|c: char| !c.is_alphanumeric()).filter(|word| !word.is_empty())
}

impl Git {
    pub(crate) fn plain_words(&self, trees: [&Tree; 2]) -> Result<PlainWords> {
        let entries = trees.into_iter().flat_map(|tree| &tree.0);
        let ids = entries.clone().filter_map(|(_, entry)| Some(format!("{}\n", entry.split_once(" blob ")?.1)));
        let contents = self.bytes(&["cat-file", "--batch"], String::from_iter(ids).as_bytes())?;
        let contents = String::from_utf8_lossy(&contents);
        let of_paths = entries.flat_map(|(path, _)| words(path));
        Ok(PlainWords(
            words(&contents).chain(of_paths).chain(["true", "false", "null", "Helm"]).map(str::to_owned).collect(),
        ))
    }
}

/// Hides each value that has a word from outside the repository's plain text.
fn without_unknown_words(manifests: &str, PlainWords(known): &PlainWords, salt: &RandomState) -> String {
    let mut shown = String::new();
    for line in manifests.split_inclusive('\n') {
        let is_key =
            |key: &str| key.trim_start_matches([' ', '-']).chars().all(|c| c.is_alphanumeric() || "._-/".contains(c));
        let value_at = match line.split_once(':') {
            Some((key, value)) if is_key(key) && value.starts_with(char::is_whitespace) => key.len() + 1,
            _ => line.len() - line.trim_start_matches([' ', '-']).len(),
        };
        let (key, value) = line.split_at(value_at);
        match words(value).all(|word| known.contains(word))
            || line.starts_with("  (hidden ")
            || line.starts_with("# Source: ")
        {
            true => shown.push_str(line),
            false => shown.push_str(&format!("{} (hidden {:04x})\n", key.trim_end(), salt.hash_one(value) as u16)),
        }
    }
    shown
}

/// An env that did not render before counts as new.
pub fn diff(before: &Renders, after: &Renders, plain: &PlainWords) -> String {
    let salt = RandomState::new();
    let text = |renders: &Renders, env| match renders.get(env) {
        Some(Ok(manifests)) => without_unknown_words(&without_secrets(manifests, &salt), plain, &salt),
        _ => String::new(),
    };
    let one = |env| {
        let (old, new) = (text(before, env), text(after, env));
        TextDiff::from_lines(&old, &new)
            .unified_diff()
            .header(&format!("before/{env}"), &format!("after/{env}"))
            .to_string()
    };
    after.keys().map(one).collect()
}

/// Hides all that a Secret holds. A salted hash shows that a line changed, and means nothing after this run.
fn without_secrets(manifests: &str, salt: &RandomState) -> String {
    let mut shown = String::new();
    for document in manifests.split_inclusive("\n---") {
        let bare = document.replace(['"', '\'', ' ', '\t', '\r'], "");
        let parts = || bare.split(['\n', '#', ',', '{', '}']).map(|part| part.trim_start_matches('-'));
        // A reference to a Secret has the kind too, and no data.
        let hides = parts().any(|part| part == "kind:Secret")
            && parts().any(|part| part.starts_with("data:") || part.starts_with("stringData:"));
        let mut is_metadata = false;
        for line in document.split_inclusive('\n') {
            if !line.starts_with([' ', '\n']) {
                is_metadata = ["metadata:", "kind:", "apiVersion:", "type:", "# Source:", "---"]
                    .iter()
                    .any(|it| line.starts_with(it));
            }
            match hides && !is_metadata && !["", "data:", "stringData:"].contains(&line.trim()) {
                true => shown.push_str(&format!("  (hidden {:04x})\n", salt.hash_one(line) as u16)),
                false => shown.push_str(line),
            }
        }
    }
    shown
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_secret_is_hidden_however_it_is_written() {
        for manifest in [
            "kind: 'Secret' # ours\nstringData:\n  key: hunter2\n",
            "kind: List\nitems:\n- kind: Secret\n  stringData:\n    key: hunter2\n",
            "{\n  \"kind\": \"Secret\",\n  \"stringData\": {\"key\": \"hunter2\"}\n}\n",
            "{kind: Secret, stringData: {key: hunter2}}\n",
            "{\n\t\"kind\": \"Secret\",\n\t\"stringData\": {\"key\": \"hunter2\"}\n}\n",
            "kind: Secret\t# ours\r\nstringData:\r\n  key: hunter2\r\n",
            "kind: List\nitems:\n- data: &shared\n    key: hunter2\n  kind: Secret\n",
        ] {
            assert!(!without_secrets(manifest, &RandomState::new()).contains("hunter2"), "{manifest}");
        }
    }

    #[test]
    fn a_value_that_the_repository_does_not_show_is_hidden_wherever_it_is() {
        let known = PlainWords(words("DB postgres app db portal 1 0").map(str::to_owned).collect());
        let manifest =
            "image: portal:1.0\nenv:\n- name: DB\n  value: postgres://app:hunter2@db\nscript: |\n  hunter2\n";
        let shown = without_unknown_words(manifest, &known, &RandomState::new());
        assert!(shown.starts_with("image: portal:1.0\nenv:\n- name: DB\n  value: (hidden "), "{shown}");
        assert!(!shown.contains("hunter2"), "{shown}");
    }

    #[test]
    fn an_object_that_refers_to_a_secret_is_shown() {
        for manifest in [
            "kind: Gateway\nmetadata:\n  name: a\nspec:\n  certificateRefs:\n  - kind: Secret\n    name: tls\n",
            "kind: Policy\nmetadata: {name: a}\nspec:\n  credential: {kind: Secret, name: tls}\n",
        ] {
            assert_eq!(without_secrets(manifest, &RandomState::new()), manifest);
        }
    }
}
