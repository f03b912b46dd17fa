//! A tenant's ApplicationSet: writing it once, and from then on editing only its list.

pub(super) mod foreign;
pub(super) mod subfolder;

use std::ops::Range;

use super::applicationset::foreign::{evaluate, template_field};
use super::files::Problem;
use super::text::{Splice, line_break, line_end, line_start, splice};
use super::yaml::{Node, Value, Yaml, scalar};
use crate::model::applied::{ForeignSet, ListLocation};
use crate::model::argocd::{ArgoSite, Destination};
use crate::model::git::GitLocation;
use crate::model::ids::{AppDir, PlaneId, TenantId};
use crate::model::limits::APPLICATION_NAME_CHARS;
use crate::short_hash;

pub const FILE: &str = "applicationset.yaml";
pub const ELEMENT_KEY: &str = "app";

/// `<tenant>--<dir>`. A tenant id has no `--`, so no two pairs share a name.
pub fn application_name(tenant: &TenantId, dir: &AppDir) -> String {
    let name = format!("{tenant}--{dir}");
    if name.len() <= APPLICATION_NAME_CHARS {
        return name;
    }
    let hash = short_hash(&name, 8);
    format!("{}-{hash}", &name[..APPLICATION_NAME_CHARS - hash.len() - 1])
}

/// An ApplicationSet with an empty list. `docs/reference/templates.md` says why it has no `manifest-generate-paths`.
pub fn new(tenant: &TenantId, namespace: &str, plane: &PlaneId, git: &GitLocation, argo: &ArgoSite) -> String {
    format!(
        "\
# Tenantry adds and removes the elements of the list below. It keeps every other edit.
apiVersion: argoproj.io/v1alpha1
kind: ApplicationSet
metadata:
  name: {tenant}
  namespace: {argo_namespace}
  labels:
    tenantry.io/tenant: {tenant}
spec:
  goTemplate: true
  goTemplateOptions: [missingkey=error]
  generators:
    - list:
        elements: []
  template:
    metadata:
      name: '{{{{ .name }}}}'
      labels:
        tenantry.io/tenant: {tenant}
        tenantry.io/app: '{{{{ .app }}}}'
      finalizers:
        - resources-finalizer.argocd.argoproj.io
    spec:
      project: {project}
      source:
        repoURL: {url}
        targetRevision: {branch}
        path: '{folder}/apps/{{{{ .app }}}}'
      destination:
        {destination_key}: {destination}
        namespace: {namespace}
      syncPolicy:
        automated:
          prune: true
          selfHeal: true
        syncOptions:
          - CreateNamespace=true
        retry:
          limit: 5
",
        argo_namespace = scalar::string(argo.namespace.as_str()),
        destination_key = argo.destination.key(),
        destination = match &argo.destination {
            // Tenants' files are compared with this text, and the default has always been unquoted.
            usual if usual == &Destination::default() => usual.to_string(),
            other => scalar::string(other.as_str()),
        },
        folder = git.tenant_folder(tenant),
        project = crate::model::kubernetes::project_name(plane),
        tenant = scalar::string(tenant.as_str()),
        namespace = scalar::string(namespace),
        url = scalar::string(git.url.as_str()),
        branch = scalar::string(git.branch.as_str()),
    )
}

/// The list of one tenant's apps, in a file that people may have added sets and generators to.
#[derive(Clone, Copy)]
pub struct AppList<'a> {
    pub tenant: &'a TenantId,
    /// The key of an element that holds the app's folder name.
    pub key: &'a str,
    pub foreign: Option<&'a ForeignSet>,
}

impl<'a> AppList<'a> {
    pub fn of(tenant: &'a TenantId, location: &'a ListLocation) -> Self {
        Self { tenant, key: &location.element_key, foreign: location.foreign.as_ref() }
    }

    pub fn set_name(self) -> &'a str {
        self.foreign.map_or(self.tenant.as_str(), |set| &set.name)
    }

    fn set(self, yaml: &Yaml) -> Option<&Node> {
        let is_set = |document: &&Node| document.get("kind").and_then(Node::text) == Some("ApplicationSet");
        let sets: Vec<&Node> = yaml.documents.iter().filter(is_set).collect();
        let is_ours = |set: &&Node| set.get("metadata").and_then(|it| it.get("name")?.text()) == Some(self.set_name());
        sets.iter().copied().find(|set| sets.len() == 1 || is_ours(set))
    }

    /// The folders that are listed.
    pub fn names(self, text: &str) -> Result<Vec<String>, Problem> {
        let yaml = Yaml::parse_shared(text)?;
        let items = List::all(&yaml, self)?.into_iter().flat_map(|list| list.sequence.items());
        Ok(items.filter_map(|item| Some(app_of(item, self.key)?.to_owned())).collect())
    }

    /// The name of the Application that the set makes for `dir`.
    pub fn application(self, text: &str, dir: &AppDir) -> Option<String> {
        let yaml = Yaml::parse_shared(text).ok()?;
        let set = self.set(&yaml)?;
        let element = elements(set)?.into_iter().find(|it| app_of(it, self.key) == Some(dir.as_str()))?;
        evaluate(template_field(set, &["metadata", "name"])?, element)
    }

    pub fn has(self, text: &str, dir: &AppDir) -> bool {
        self.names(text).is_ok_and(|names| names.iter().any(|name| name == dir.as_str()))
    }

    /// Each `key: value` of the app's element, as it is written.
    pub fn fields(self, text: &str, dir: &AppDir) -> Option<Vec<String>> {
        let yaml = Yaml::parse_shared(text).ok()?;
        let element = elements(self.set(&yaml)?)?.into_iter().find(|it| app_of(it, self.key) == Some(dir.as_str()))?;
        let field = |(key, value): &(Node, Node)| text[key.span.start..value.span.end.max(key.span.end)].to_owned();
        Some(element.entries().iter().map(field).collect())
    }

    /// Adds an element for `dir`, unless there is one.
    pub fn add(self, text: &str, dir: &AppDir, application: &str) -> Result<String, Problem> {
        self.add_with(text, dir, || match self.foreign {
            Some(set) => set.fields(dir),
            None => Ok(vec![
                format!("{}: {}", self.key, scalar::string(dir.as_str())),
                format!("name: {}", scalar::string(application)),
            ]),
        })
    }

    pub fn add_with(
        self,
        text: &str,
        dir: &AppDir,
        fields: impl FnOnce() -> Result<Vec<String>, Problem>,
    ) -> Result<String, Problem> {
        if self.has(text, dir) {
            return Ok(text.to_owned());
        }
        let yaml = Yaml::parse_shared(text)?;
        let lists = List::all(&yaml, self)?;
        let is_ours = |item: &&Node| match self.foreign {
            Some(_) => item.get(self.key).is_some(),
            None => item
                .get("name")
                .and_then(Node::text)
                .is_some_and(|name| name.starts_with(&format!("{}--", self.tenant))),
        };
        let fitness = |list: &&List<'_>| (!list.has_own_template, list.sequence.items().iter().filter(is_ours).count());
        let list = lists.iter().rev().max_by_key(fitness).unwrap_or(&lists[0]);
        let items = list.sequence.items();
        if !items.is_empty() && items.iter().all(|item| item.get(self.key).is_none()) {
            return Err(self.unknown_layout(dir));
        }
        let edited = splice(text, list.insertion(text, dir, &fields()?));
        self.confirm(&edited, &lists, dir, true)?;
        Ok(edited)
    }

    /// Removes every element for `dir`. Comments inside an element stay, because a person wrote them.
    pub fn remove(self, text: &str, dir: &AppDir) -> Result<String, Problem> {
        let mut text = text.to_owned();
        loop {
            let yaml = Yaml::parse_shared(&text)?;
            let lists = List::all(&yaml, self)?;
            let Some((list, index)) = lists.iter().find_map(|list| Some((list, list.position(dir)?))) else {
                // An element that names the app under another key would keep it running.
                let names_it = |item: &Node| {
                    item.get(self.key).is_none()
                        && item.entries().iter().any(|(_, value)| value.text() == Some(dir.as_str()))
                };
                let stays = lists.iter().flat_map(|list| list.sequence.items()).any(names_it);
                return match stays {
                    true => Err(self.unknown_layout(dir)),
                    false if text.contains(subfolder::ACTION) => self.fit_action(&text),
                    false => Ok(text),
                };
            };
            text = splice(&text, list.removal(&text, index, &yaml.comments));
            self.confirm(&text, &lists, dir, false)?;
        }
    }

    /// Reads the edited file back, so that a layout which the edit did not foresee fails instead of being pushed.
    fn confirm(self, edited: &str, before: &[List<'_>], dir: &AppDir, was_added: bool) -> Result<(), Problem> {
        let holds = Yaml::parse_shared(edited).ok().and_then(|yaml| {
            let after = List::all(&yaml, self).ok()?;
            let (longer, shorter) = if was_added { (&after[..], before) } else { (before, &after[..]) };
            let mut expected: Vec<&Node> = longer.iter().flat_map(|list| list.sequence.items()).collect();
            expected.remove(expected.iter().position(|item| app_of(item, self.key) == Some(dir.as_str()))?);
            Some(shorter.iter().flat_map(|list| list.sequence.items()).eq(expected))
        });
        if holds == Some(true) { Ok(()) } else { Err(self.unknown_layout(dir)) }
    }

    fn unknown_layout(self, dir: &AppDir) -> Problem {
        Problem::new(format!(
            "the element for {dir} cannot be edited safely; write the list as plain `- {}: …` items",
            self.key
        ))
    }
}

/// People's own lists may hold the whole path.
pub(super) fn app_of<'a>(element: &'a Node, key: &str) -> Option<&'a str> {
    element.get(key)?.text()?.trim_end_matches('/').rsplit('/').next()
}

/// Those of all the set's lists, or `None` if it has no list.
pub(super) fn elements(set: &Node) -> Option<Vec<&Node>> {
    let lists = List::of(set, "");
    (!lists.is_empty()).then(|| lists.iter().flat_map(|list| list.sequence.items()).collect())
}

/// The `elements` of one list generator.
struct List<'a> {
    label: &'a Node,
    sequence: &'a Node,
    key: &'a str,
    has_own_template: bool,
}

impl<'a> List<'a> {
    fn of(set: &'a Node, key: &'a str) -> Vec<Self> {
        let list = |generator: &'a Node| {
            let (label, sequence) = generator.get("list")?.entry("elements")?;
            let is_list = matches!(sequence.value, Value::Sequence { .. }) || sequence.span.is_empty();
            is_list.then_some(Self {
                label,
                sequence,
                key,
                has_own_template: generator.get("list")?.get("template").is_some(),
            })
        };
        let generators = set.get("spec").and_then(|spec| spec.get("generators"));
        generators.map_or(&[][..], Node::items).iter().filter_map(list).collect()
    }

    /// At least one.
    fn all(yaml: &'a Yaml, list: AppList<'a>) -> Result<Vec<Self>, Problem> {
        let lists = list.set(yaml).map(|set| Self::of(set, list.key)).unwrap_or_default();
        if lists.is_empty() {
            let name = list.set_name();
            return Err(Problem::new(format!(
                "there is no ApplicationSet {name} with a list at spec.generators[].list.elements"
            )));
        }
        Ok(lists)
    }

    fn position(&self, dir: &AppDir) -> Option<usize> {
        self.sequence.items().iter().position(|item| app_of(item, self.key) == Some(dir.as_str()))
    }

    fn is_flow(&self) -> bool {
        matches!(self.sequence.value, Value::Sequence { is_flow: true, .. })
    }

    /// The offset just past the colon of `elements:`.
    fn after_label(&self, text: &str) -> usize {
        let end = self.label.span.end;
        text[end..].find(':').map_or(end, |colon| end + colon + 1)
    }

    /// The start of the line with the item's dash, and the dash's column.
    fn dash(text: &str, item: &Node) -> (usize, usize) {
        let mut start = line_start(text, item.span.start);
        while start > 0 && !text[start..].trim_start_matches(' ').starts_with('-') {
            start = line_start(text, start - 1);
        }
        (start, text[start..].len() - text[start..].trim_start_matches(' ').len())
    }

    /// The element goes in name order, so that turning an app off and on again restores the same bytes.
    fn insertion(&self, text: &str, dir: &AppDir, fields: &[String]) -> Vec<Splice> {
        let (items, span) = (self.sequence.items(), &self.sequence.span);
        let label_line = line_start(text, self.label.span.start);
        let after_label = self.after_label(text);
        let is_lone_empty = items.is_empty()
            && text[label_line..self.label.span.start].trim().is_empty()
            && ["", "[]"].contains(&text[after_label..span.end.max(after_label)].trim_matches(' '));
        if self.is_flow() && !is_lone_empty {
            let element = format!("{{{}}}", fields.join(", "));
            let (at, element) =
                items.last().map_or((span.start + 1, element.clone()), |last| (last.span.end, format!(", {element}")));
            return vec![(at..at, element)];
        }

        let previous = items.iter().rfind(|item| app_of(item, self.key).is_none_or(|app| app < dir.as_str()));
        let at = line_end(text, previous.map_or(after_label, |item| item.span.end));
        let column = items.first().map_or(self.label.span.start - label_line + 2, |first| Self::dash(text, first).1);
        let (indent, newline) = (" ".repeat(column), line_break(text));
        let lead = if text[..at].ends_with('\n') { "" } else { newline };
        let element = format!("{lead}{indent}- {}{newline}", fields.join(&format!("{newline}{indent}  ")));
        let brackets = if self.is_flow() { after_label..span.end } else { after_label..after_label };
        vec![(brackets, String::new()), (at..at, element)]
    }

    fn removal(&self, text: &str, index: usize, comments: &[Range<usize>]) -> Vec<Splice> {
        let items = self.sequence.items();
        let item = &items[index];
        if self.is_flow() {
            let is_code = |offset: &usize| !comments.iter().any(|comment| comment.contains(offset));
            let comma_in = |gap: Range<usize>| gap.filter(is_code).find(|&offset| text.as_bytes()[offset] == b',');
            let after = item.span.end..items.get(index + 1).map_or(self.sequence.span.end, |next| next.span.start);
            let before = index.checked_sub(1).map_or(0..0, |previous| items[previous].span.end..item.span.start);
            let comma = comma_in(after).or_else(|| comma_in(before)).map(|comma| comma..comma + 1);
            return comma.into_iter().chain([item.span.clone()]).map(|range| (range, String::new())).collect();
        }

        let (start, column) = Self::dash(text, item);
        let lines = start..line_end(text, item.span.end);
        let kept = comments.iter().filter(|comment| lines.contains(&comment.start));
        let kept = kept.map(|comment| format!("{}{}{}", " ".repeat(column), &text[comment.clone()], line_break(text)));
        let mut splices = vec![(lines.clone(), kept.collect())];
        if items.len() == 1 {
            let after_label = self.after_label(text);
            splices.push((after_label..after_label, " []".to_owned()));
        }
        splices
    }
}
