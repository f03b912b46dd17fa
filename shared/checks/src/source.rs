//! One folder of a template, both as it is written and with its placeholders filled.

use std::borrow::Cow;

use tenantry_domain::ids::AppDir;
use tenantry_domain::manifest::{File, FileError, Folder, Part, Template};
use tenantry_domain::tenant::ImageRef;

use crate::tree::{self, Node};
use crate::{Context, locate, stand_in};

pub const CHART: &str = "Chart.yaml";
pub const VALUES: &str = "values.yaml";
pub const KUSTOMIZATIONS: [&str; 3] = ["kustomization.yaml", "kustomization.yml", "Kustomization"];

pub struct Source<'a> {
    /// `None` for `base/`.
    pub app: Option<&'a AppDir>,
    pub filled: Folder,
    written: &'a Folder,
    path: String,
}

impl<'a> Source<'a> {
    pub fn new(part: &'a Part, written: &'a Folder, context: &Context<'_>) -> Result<Self, FileError> {
        let path = format!("{}/{part}", context.root.trim_end_matches('/')).trim_start_matches('/').to_owned();
        let app = if let Part::App(dir) = part { Some(dir) } else { None };
        // The group's own tag is judged once for the app, rather than wherever it lands.
        let image = stand_in::TAG.parse().ok().map(|tag| ImageRef { repository: stand_in::REPOSITORY.into(), tag });
        let template = Template::compile(path.clone(), written.clone())?;
        let filled = template.preview(stand_in::TENANT, stand_in::UNSET, context.settings, app.zip(image.as_ref()))?;
        Ok(Self { app, filled, written, path })
    }

    pub fn path_in_repository(&self, file: &str) -> String {
        format!("{}/{file}", self.path)
    }

    pub fn has(&self, file: &str) -> bool {
        self.written.contains_key(file)
    }

    /// The path and the text, as written, of each YAML or JSON file and each of Helm's helpers.
    pub fn manifests(&self) -> impl Iterator<Item = (&'a str, Cow<'a, str>)> {
        let is_manifest = |path: &str| {
            is_kustomization(path) || [".yaml", ".yml", ".json", ".tpl"].iter().any(|ending| path.ends_with(ending))
        };
        let manifests = self.written.iter().filter(move |(path, _)| is_manifest(path));
        manifests.filter_map(|(path, file)| Some((path.as_str(), text(file)?)))
    }

    /// The documents of a file with placeholders filled, at the lines where they are written.
    pub fn documents(&self, file: &str) -> Result<Vec<Node>, FileError> {
        let read = |folder| Folder::get(folder, file).and_then(text).unwrap_or_default();
        let (written, filled) = (read(self.written), read(&self.filled));
        let mut documents = tree::parse(file, &filled)?;
        // Filling can join the lines of a scalar, which moves all that follows.
        if written != filled
            && let Ok(sources) = tree::parse(file, &stand_in::mask_placeholders(&written))
        {
            for (document, source) in documents.iter_mut().zip(&sources) {
                locate::value(document, &[source], &source.place, source.origin);
            }
        }
        Ok(documents)
    }

    /// What can be read of a Helm template without running it, which may be nothing.
    pub fn outline(&self, file: &str) -> Vec<Node> {
        let written = self.written.get(file).and_then(text).unwrap_or_default();
        tree::parse(file, &stand_in::mask_actions(&stand_in::mask_placeholders(&written))).unwrap_or_default()
    }

    pub fn uses_unset_values(&self) -> bool {
        self.filled.values().filter_map(text).any(|text| text.contains(stand_in::UNSET))
    }
}

pub fn is_kustomization(path: &str) -> bool {
    path.rsplit('/').next().is_some_and(|name| KUSTOMIZATIONS.contains(&name))
}

/// `None` for a binary file.
fn text(file: &File) -> Option<Cow<'_, str>> {
    let bytes = file.bytes.strip_prefix("\u{FEFF}".as_bytes()).unwrap_or(&file.bytes);
    (!bytes.contains(&0)).then(|| String::from_utf8_lossy(bytes))
}
