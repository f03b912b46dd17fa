//! The Kubernetes objects that Argo CD would make of a folder.

mod helm;
mod kustomize;
mod program;

pub use program::Programs;
use tenantry_domain::manifest::FileError;

use crate::source::{CHART, KUSTOMIZATIONS, Source, VALUES};
use crate::tree::{self, Node, Place};

/// An app, or `base/`.
pub struct Unit<'a> {
    pub source: &'a Source<'a>,
    /// The documents of every file, as far as they can be read without Helm and Kustomize.
    pub written: Vec<Node>,
    /// What would be applied.
    pub objects: Vec<Node>,
    /// The file that steers rendering: a chart's values or a kustomization.
    steering: Option<&'static str>,
    pub failures: Vec<Failure>,
}

pub enum Failure {
    /// The template may be sound, but it cannot be rendered here.
    NotChecked(String),
    Broken(Place, String),
}

impl From<FileError> for Failure {
    fn from(error: FileError) -> Self {
        Self::Broken(Place::new(&error.path, error.line.unwrap_or(1)), error.problem)
    }
}

impl<'a> Unit<'a> {
    pub fn render(source: &'a Source<'a>, programs: &Programs) -> Self {
        // Argo CD reads `base/` as plain files, at any depth.
        let is_app = source.app.is_some();
        let kustomization = KUSTOMIZATIONS.into_iter().find(|file| is_app && source.has(file));
        let is_chart = is_app && kustomization.is_none() && source.has(CHART);
        let steering = kustomization.or(is_chart.then_some(VALUES));
        let mut unit = Self { source, written: Vec::new(), objects: Vec::new(), steering, failures: Vec::new() };

        for (file, _) in source.manifests().filter(|(file, _)| !file.ends_with(".tpl")) {
            let is_applied = steering.is_none() && !(is_app && file.contains('/'));
            let is_go_template = is_chart && file.split('/').any(|folder| folder == "templates");
            match if is_go_template { Ok(source.outline(file)) } else { source.documents(file) } {
                Ok(documents) => {
                    unit.objects.extend(documents.iter().filter(|_| is_applied).cloned());
                    unit.written.extend(documents);
                }
                Err(error) if is_applied || steering == Some(file) => unit.failures.push(error.into()),
                Err(_) => {}
            }
        }
        if steering.is_some() && unit.failures.is_empty() {
            let rendered = match kustomization {
                Some(file) => kustomize::render(&unit, file, programs),
                None => helm::render(&unit, programs),
            };
            match rendered {
                Ok(objects) => unit.objects = objects,
                Err(failure) => unit.failures.push(failure),
            }
        }
        unit
    }

    pub fn is_complete(&self) -> bool {
        self.failures.is_empty()
    }

    /// The objects or, where Helm or Kustomize did not run, the nearest thing to them.
    pub fn objects_or_written(&self) -> &[Node] {
        if self.steering.is_none() || self.is_complete() { &self.objects } else { &self.written }
    }

    /// The chart's values or the kustomization.
    pub fn steering(&self) -> Option<&Node> {
        self.written.iter().find(|document| Some(&*document.place.file) == self.steering)
    }

    /// Where the chart's values or the kustomization have `text`, under a key that ends in `key`.
    pub fn steered(&self, key: &str, text: &str) -> Option<&Node> {
        let mut values = self.steering()?.descendants().into_iter();
        values
            .find(|(name, node)| node.text() == Some(text) && name.to_lowercase().ends_with(key))
            .map(|(_, node)| node)
    }
}

fn parse_output(output: &str, entry: &Place) -> Result<Vec<Node>, Failure> {
    tree::parse(&entry.file, output)
        .map_err(|error| Failure::Broken(entry.clone(), format!("in what it renders, {}", error.problem)))
}
