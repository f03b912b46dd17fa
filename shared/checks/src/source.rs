//! One folder of a template, both as it is written and with its placeholders filled.

use std::borrow::Cow;

use tenantry_domain::manifest::images::with_digests;
use tenantry_domain::manifest::{File, FileError, Folder, Template, origin};
use tenantry_domain::model::declaration::{self, Declaration};
use tenantry_domain::model::ids::AppDir;
use tenantry_domain::model::image::AppImages;
use tenantry_domain::model::part::Part;

use crate::tree::{self, Node};
use crate::{Context, locate, stand_in};

pub const CHART: &str = "Chart.yaml";
pub const VALUES: &str = "values.yaml";
pub const KUSTOMIZATIONS: [&str; 3] = ["kustomization.yaml", "kustomization.yml", "Kustomization"];

pub struct Source<'a> {
    /// `None` for `base/`.
    pub app: Option<&'a AppDir>,
    pub declares: Declaration,
    /// The stand-ins that it is filled with.
    pub images: AppImages,
    pub filled: Folder,
    pub written: &'a Folder,
    /// Its path in a tenant's folder.
    pub folder: String,
    path: String,
}

impl<'a> Source<'a> {
    pub fn new(part: &'a Part, written: &'a Folder, context: &Context<'_>) -> Result<Self, FileError> {
        let path = format!("{}/{part}", context.root.trim_end_matches('/')).trim_start_matches('/').to_owned();
        let app = if let Part::App(dir) = part { Some(dir) } else { None };
        let template = Template::compile(path.clone(), written.clone())?;
        let declares = template.declares().clone();
        // The group's own tag is judged once for the app, rather than wherever it lands.
        let has_digests =
            app.and_then(|dir| context.images.get(dir)?.first()).is_some_and(|it| it.image.digest.is_some());
        let stand_ins = (0..).map(|index| stand_in::image(index, has_digests));
        let images = match &declares.images {
            Some(names) => AppImages::declared(names.iter().cloned().zip(stand_ins)),
            None => AppImages::Single(stand_in::image(0, has_digests)),
        };
        let mut filled =
            template.preview(stand_in::TENANT, stand_in::UNSET, context.settings, app.zip(Some(&images)))?;
        if let Some(dir) = app {
            filled = with_digests(dir, declares.path.as_ref(), filled, &images);
        }
        Ok(Self { app, declares, images, filled, written, folder: part.to_string(), path })
    }

    pub fn path_in_repository(&self, file: &str) -> String {
        origin(&self.path, file)
    }

    /// The path of a file that is where Argo CD starts.
    pub fn at_start(&self, name: &str) -> String {
        self.declares.at_start(name)
    }

    /// The path of `file` from where Argo CD starts, if it is there or below.
    pub fn below_start<'p>(&self, file: &'p str) -> Option<&'p str> {
        file.strip_prefix(&self.at_start(""))
    }

    /// What is left of a path from the tenant's folder, if it leads into this one.
    pub fn inside<'p>(&self, path: &'p str) -> Option<&'p str> {
        let rest = path.strip_prefix(&self.folder)?;
        if rest.is_empty() { Some(rest) } else { rest.strip_prefix('/') }
    }

    pub fn has(&self, file: &str) -> bool {
        self.written.contains_key(file)
    }

    /// The path and the text, as written, of each YAML or JSON file and each of Helm's helpers.
    pub fn manifests(&self) -> impl Iterator<Item = (&'a str, Cow<'a, str>)> {
        let manifests = self.written.iter().filter(|(path, _)| is_manifest(path) && *path != declaration::FILE);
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

    /// The files that hold `words` once they are filled.
    pub fn files_with(&self, words: &str) -> impl Iterator<Item = &str> {
        let holds = move |file| text(file).is_some_and(|text| text.contains(words));
        self.filled.iter().filter(move |(_, file)| holds(file)).map(|(path, _)| path.as_str())
    }

    pub fn uses_unset_values(&self) -> bool {
        self.files_with(stand_in::UNSET).next().is_some()
    }

    /// Whether it has a placeholder that a plane or a tenant can give another value than the group.
    pub fn uses_settings(&self) -> bool {
        let mut texts = self.written.values().filter_map(text).map(|text| text.replace(' ', ""));
        texts.any(|text| text.contains("${{vars.") || text.contains("${{env"))
    }
}

pub fn is_manifest(path: &str) -> bool {
    is_kustomization(path) || [".yaml", ".yml", ".json", ".tpl"].iter().any(|ending| path.ends_with(ending))
}

pub fn is_kustomization(path: &str) -> bool {
    path.rsplit('/').next().is_some_and(|name| KUSTOMIZATIONS.contains(&name))
}

/// `None` for a binary file.
fn text(file: &File) -> Option<Cow<'_, str>> {
    let bytes = file.bytes.strip_prefix("\u{FEFF}".as_bytes()).unwrap_or(&file.bytes);
    let text = (!bytes.contains(&0)).then(|| String::from_utf8_lossy(bytes))?;
    // YAML also ends a line at a carriage return alone.
    Some(if text.contains('\r') { text.replace("\r\n", "\n").replace('\r', "\n").into() } else { text })
}
