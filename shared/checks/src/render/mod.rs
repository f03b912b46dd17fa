//! The Kubernetes objects that Argo CD would make of a folder.

mod bases;
mod helm;
mod kustomize;
mod program;

use std::collections::BTreeSet;

pub use bases::{bases, join};
pub use program::Programs;
use tenantry_domain::clip;
use tenantry_domain::manifest::FileError;

use crate::Rule;
use crate::source::{CHART, KUSTOMIZATIONS, Source, VALUES};
use crate::tree::{self, Node, Place};

/// An app, or `base/`.
pub struct Unit<'a> {
    pub source: &'a Source<'a>,
    pub tool: Tool,
    /// The documents of every file, as far as they can be read without Helm and Kustomize.
    pub written: Vec<Node>,
    /// What would be applied.
    pub objects: Vec<Node>,
    /// The file that steers rendering: a chart's values or a kustomization.
    steering: Option<String>,
    pub failures: Vec<Failure>,
}

/// What Argo CD renders a folder with.
#[derive(Clone, Copy, PartialEq, Eq)]
pub enum Tool {
    Plain,
    Helm,
    Kustomize,
    /// Jsonnet, or whatever an `.argocd-source.yaml` makes of it.
    Other,
}

/// What is around an app in the tenants repository.
#[derive(Clone, Copy)]
pub struct Surroundings<'a> {
    /// Every folder that the tenant gets.
    pub sources: &'a [Source<'a>],
    /// The paths outside the tenant's folder that are known to exist.
    pub shared: &'a BTreeSet<String>,
}

pub enum Failure {
    /// The template may be sound, but it cannot be rendered here.
    NotChecked(String),
    /// It fails here, and may not with a tenant's values or with Argo CD's settings and parser.
    Broken(Place, String),
    /// It fails for every tenant.
    Unusable(Rule, Place, String),
}

impl From<FileError> for Failure {
    fn from(error: FileError) -> Self {
        Self::Broken(Place::new(&error.path, error.line.unwrap_or(1)), error.problem)
    }
}

impl<'a> Unit<'a> {
    pub fn render(source: &'a Source<'a>, around: Surroundings<'_>, programs: &Programs) -> Self {
        // Argo CD reads `base/` as plain files, at any depth.
        let is_app = source.app.is_some();
        let kustomization =
            KUSTOMIZATIONS.into_iter().map(|it| source.at_start(it)).find(|it| is_app && source.has(it));
        let is_chart = is_app && kustomization.is_none() && source.has(&source.at_start(CHART));
        let steering = kustomization.clone().or_else(|| is_chart.then(|| source.at_start(VALUES)));
        let at_start = |file| source.below_start(file).filter(|name| !name.contains('/'));
        let is_other =
            |name: &str| (steering.is_none() && name.ends_with(".jsonnet")) || name.starts_with(".argocd-source");
        let other = source.written.keys().find(|file| is_app && at_start(file).is_some_and(is_other));
        let tool = match (other, &kustomization) {
            (Some(_), _) => Tool::Other,
            (None, Some(_)) => Tool::Kustomize,
            (None, None) if is_chart => Tool::Helm,
            (None, None) => Tool::Plain,
        };
        let mut unit = Self {
            source,
            tool,
            written: Vec::new(),
            objects: Vec::new(),
            steering: steering.clone(),
            failures: Vec::new(),
        };

        for (file, _) in source.manifests().filter(|(file, _)| !file.ends_with(".tpl")) {
            let is_applied = steering.is_none() && (!is_app || at_start(file).is_some());
            let is_go_template = is_chart && file.split('/').any(|folder| folder == "templates");
            match if is_go_template { Ok(source.outline(file)) } else { source.documents(file) } {
                Ok(documents) => {
                    unit.objects.extend(documents.iter().filter(|_| is_applied).cloned());
                    unit.written.extend(documents);
                }
                Err(error) if is_applied || steering.as_deref() == Some(file) => unit.failures.push(error.into()),
                Err(_) => {}
            }
        }
        if let Some(file) = other {
            unit.failures.push(Failure::NotChecked(format!("only Argo CD can tell what {file} makes of it")));
        }
        if steering.is_some() && unit.failures.is_empty() {
            let rendered = copied_bases(source, around).and_then(|bases| match &kustomization {
                Some(file) => kustomize::render(&unit, file, &bases, programs),
                None => helm::render(&unit, programs),
            });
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
        self.written.iter().find(|document| Some(&*document.place.file) == self.steering.as_deref())
    }

    /// Where the chart's values or the kustomization have `text`, under a key that ends in `key`.
    pub fn steered(&self, key: &str, text: &str) -> Option<&Node> {
        let mut values = self.steering()?.descendants().into_iter();
        values
            .find(|(name, node)| node.text() == Some(text) && name.to_lowercase().ends_with(key))
            .map(|(_, node)| node)
    }
}

/// The tenant's other folders that the app builds on.
fn copied_bases<'a>(app: &Source<'_>, around: Surroundings<'a>) -> Result<Vec<&'a Source<'a>>, Failure> {
    let (mut copied, mut unseen) = (Vec::<&Source<'_>>::new(), None);
    for base in bases(app, around.sources) {
        let path = clip(&base.path, 120);
        match bases::holder(&base.path, around.sources) {
            Some(source) if copied.iter().any(|it| it.folder == source.folder) => {}
            Some(source) => copied.push(source),
            None if !base.is_known() || around.shared.contains(&base.path) => unseen = Some(path),
            None => {
                let problem = match base.leaves_tenant() {
                    true => format!(
                        "it needs <tenant>/{path}, which is not copied, nor known to be in the tenants repository"
                    ),
                    false => format!(
                        "it needs <tenant>/{path}, which is not copied: tenants get base/, the apps that are on, \
                         and the bases that the template has outside its apps"
                    ),
                };
                return Err(Failure::Unusable(Rule::MissingBase, base.place, problem));
            }
        }
    }
    match unseen {
        Some(path) => Err(Failure::NotChecked(format!("it needs <tenant>/{path}, which is outside the template"))),
        None => Ok(copied),
    }
}

fn parse_output(output: &str, entry: &Place) -> Result<Vec<Node>, Failure> {
    tree::parse(&entry.file, output)
        .map_err(|error| Failure::Broken(entry.clone(), format!("in what it renders, {}", error.problem)))
}
