//! The files of a tenant: rendering them from a template, and editing them with every other byte kept.

mod adopt;
mod applicationset;
mod edit;
mod files;
pub mod images;
pub(crate) mod mask;
mod merge;
pub mod quota;
mod render;
#[cfg(test)]
mod tests;
mod text;
mod yaml;

pub use adopt::{Found, own_repository};
pub use edit::diff::unified_diff;
pub use edit::draft::{FileEdit, TenantEdit};
pub use edit::drift::{Drift, DriftKind};
pub use edit::given::{Recorded, Site, Wanted};
pub use edit::job::Job;
pub use edit::loss::{Loss, Losses};
pub use edit::moves::Past;
pub use edit::place::Place;
pub use edit::rewind::Rewound;
pub use edit::settle::{Landing, Sequel};
pub use edit::shown::Rendered;
pub use edit::strays::AppsInGit;
pub use edit::undone::{Change, Undone};
pub use edit::volumes::Volumes;
pub use files::{File, FileError, FileKind, Folder, inside};
pub use render::check::check_templates;
pub use render::declaration::read_declaration;
pub use render::library::Library;
pub use render::shared::{origin, with_shared};
pub use render::template::Template;
pub use yaml::{Node as YamlNode, Style as YamlStyle, Value as YamlValue, Yaml};
