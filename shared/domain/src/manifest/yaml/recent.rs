//! The texts that were parsed last. Planning one tenant asks many questions of each file, and tenants share files.

use std::collections::HashMap;
use std::sync::{Arc, LazyLock, Mutex, PoisonError};

use super::Yaml;
use crate::manifest::files::Problem;

/// Of text. Its trees take about fifteen times that.
const MOST_BYTES: usize = 512 << 10;

#[derive(Default)]
struct Recent {
    trees: HashMap<String, Arc<Yaml>>,
    bytes: usize,
}

static RECENT: LazyLock<Mutex<Recent>> = LazyLock::new(Mutex::default);

impl Yaml {
    /// [`Self::parse`], for a text that is likely to be parsed again soon.
    pub(in crate::manifest) fn parse_shared(text: &str) -> Result<Arc<Self>, Problem> {
        let recent = || RECENT.lock().unwrap_or_else(PoisonError::into_inner);
        if let Some(known) = recent().trees.get(text) {
            return Ok(known.clone());
        }
        let (yaml, mut recent) = (Arc::new(Self::parse(text)?), recent());
        if recent.bytes + text.len() > MOST_BYTES {
            *recent = Recent::default();
        }
        if text.len() <= MOST_BYTES {
            recent.bytes += text.len();
            recent.trees.insert(text.to_owned(), yaml.clone());
        }
        Ok(yaml)
    }
}
