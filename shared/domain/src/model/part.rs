use serde::{Deserialize, Serialize};

use super::ids::{AppDir, BadName};

/// A folder of a template, and the same folder of a tenant.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize)]
#[serde(into = "String", try_from = "String")]
pub enum Part {
    Base,
    App(AppDir),
}

impl Part {
    /// `base`, or the app's folder name.
    pub fn name(&self) -> &str {
        self.dir().map_or("base", AppDir::as_str)
    }

    pub fn dir(&self) -> Option<&AppDir> {
        match self {
            Self::Base => None,
            Self::App(dir) => Some(dir),
        }
    }
}

impl From<Part> for String {
    fn from(part: Part) -> Self {
        part.to_string()
    }
}

impl TryFrom<String> for Part {
    type Error = BadName;

    fn try_from(path: String) -> Result<Self, BadName> {
        if path == "base" { Ok(Self::Base) } else { path.trim_start_matches("apps/").parse().map(Self::App) }
    }
}

impl std::fmt::Display for Part {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        match self {
            Self::Base => formatter.write_str("base"),
            Self::App(dir) => write!(formatter, "apps/{dir}"),
        }
    }
}
