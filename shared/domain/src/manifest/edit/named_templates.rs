//! A chart's named templates, as far as they make or name a volume claim.

use std::collections::{BTreeMap, BTreeSet};
use std::sync::LazyLock;

use regex_lite::Regex;

static DEFINITION: LazyLock<Regex> = LazyLock::new(|| Regex::new(r#"\{\{-?\s*define\s+"([^"]+)""#).expect("a regex"));
static CALL: LazyLock<Regex> = LazyLock::new(|| Regex::new(r#"(?:include|template)\s+"([^"]+)""#).expect("a regex"));

/// Each body reaches to the next definition, which is more than it holds and never less.
pub(super) struct NamedTemplates<'a>(BTreeMap<&'a str, &'a str>);

impl<'a> NamedTemplates<'a> {
    pub fn of(texts: impl Iterator<Item = &'a String>) -> Self {
        let mut bodies = BTreeMap::new();
        for text in texts.filter(|text| text.contains("define")) {
            let names = DEFINITION.captures_iter(text).filter_map(|found| Some(found.get(1)?.as_str()));
            bodies.extend(names.zip(DEFINITION.split(text).skip(1)));
        }
        Self(bodies)
    }

    /// The body of each that `text` calls, directly or not.
    pub fn reached_from(&self, text: &str) -> BTreeSet<&'a str> {
        let (mut reached, mut waiting) = (BTreeSet::new(), vec![text]);
        while let Some(text) = waiting.pop().filter(|_| !self.0.is_empty()) {
            for body in CALL.captures_iter(text).filter_map(|call| self.0.get(&call[1])) {
                waiting.extend(reached.insert(*body).then_some(*body));
            }
        }
        reached
    }
}
