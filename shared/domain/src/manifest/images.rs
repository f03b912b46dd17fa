//! Finding images by their repositories, in files that no template explains.

use std::collections::BTreeSet;
use std::ops::Range;

use super::yaml::{Node, Style, Value, Yaml};
use super::{File, FileError, Folder, Part, Problem, Splice, inside, is_yaml, line_number, line_start, scalar, splice};
use crate::ids::{AppDir, RepositoryName, Tag, TenantId};
use crate::tenant::{Applied, AppliedApp, ImageRef};

/// A place that gives a repository its tag.
pub struct Mention {
    pub path: String,
    pub repository: String,
    pub tag: Tag,
    repository_span: Range<usize>,
    tag_span: Range<usize>,
    /// Set if the tag is a value of its own, as Kustomize's `newTag` and Helm's `tag` are.
    style: Option<Style>,
    has_digest: bool,
    /// The repository is the name by which a kustomization finds the image in its manifests.
    is_selector: bool,
}

/// A repository less its registry's host, which a mirror or local mode spells otherwise.
pub fn without_host(repository: &str) -> &str {
    match repository.split_once('/') {
        Some((host, rest)) if host.contains(['.', ':']) || host == "localhost" => rest,
        _ => repository,
    }
}

pub fn mentions(app: &Folder) -> Vec<Mention> {
    let mut found = Vec::new();
    for (path, text) in app.iter().filter_map(|(path, file)| Some((path, file.text()?))) {
        if is_yaml(path) || path.ends_with(".json") || path.ends_with(".tpl") {
            found.extend(whole_references(path, text));
            let yaml = Yaml::parse(text).ok();
            found.extend(yaml.iter().flat_map(Yaml::nodes).filter_map(|(node, _)| split_reference(path, node)));
        }
    }
    found
}

/// Those of `repository`. Where a value sets the tag, it overrides the tags in the manifests.
pub fn mentions_of(app: &Folder, repository: &str) -> Vec<Mention> {
    let mut found = mentions(app);
    found.retain(|mention| without_host(&mention.repository) == without_host(repository));
    if app.keys().any(|path| path.to_ascii_lowercase().contains("kustomization"))
        && found.iter().any(|it| it.style.is_some())
    {
        found.retain(|mention| mention.style.is_some());
    }
    found
}

/// The files that decide the tag of `repository`, where Argo CD deploys the subfolder `overlay` and not its siblings.
pub fn deployed(app: &Folder, overlay: Option<&str>, repository: &str) -> Folder {
    let Some(overlay) = overlay else { return app.clone() };
    let (mut own, mut shared) = (app.clone(), app.clone());
    own.retain(|path, _| path.starts_with(&format!("{overlay}/")));
    let siblings = &overlay[..overlay.rfind('/').map_or(0, |slash| slash + 1)];
    shared.retain(|path, _| {
        let folder = path.strip_prefix(siblings).and_then(|rest| Some(rest.split_once('/')?.0));
        folder.is_none_or(|folder| ["base", "bases"].contains(&folder))
    });
    if mentions_of(&own, repository).is_empty() { shared } else { own }
}

/// `image: repository:tag`, found as text because a Helm template is not YAML.
fn whole_references<'a>(path: &'a str, text: &'a str) -> impl Iterator<Item = Mention> + 'a {
    text.match_indices("image").filter_map(move |(at, key)| {
        let before = &text[line_start(text, at)..at];
        let value = text[at + key.len()..].trim_start_matches(['"', '\'']).strip_prefix(':')?.trim_start_matches(' ');
        // An anchor may come first.
        let value = value.strip_prefix('&').and_then(|rest| rest.split_once(' ')).map_or(value, |(_, rest)| rest);
        let value = value.trim_start_matches([' ', '"', '\'']);
        let length = value.find(|c: char| !c.is_ascii_alphanumeric() && !"._-/:".contains(c)).unwrap_or(value.len());
        let (repository, tag) = value[..length].rsplit_once(':')?;
        let start = text.len() - value.len();
        let is_code = !before.contains('#') && !value[length..].starts_with(['{', '$']);
        without_host(repository).parse::<RepositoryName>().ok().filter(|_| is_code)?;
        Some(Mention {
            path: path.to_owned(),
            repository: repository.to_owned(),
            tag: tag.parse().ok()?,
            repository_span: start..start + repository.len(),
            tag_span: start + length - tag.len()..start + length,
            style: None,
            has_digest: value[length..].starts_with('@'),
            is_selector: false,
        })
    })
}

fn split_reference(path: &str, node: &Node) -> Option<Mention> {
    let tag = node.get("newTag").or(node.get("tag"))?;
    let repository = ["newName", "repository", "image", "name"].into_iter().find_map(|key| node.get(key))?;
    let Value::Scalar { text, style } = &tag.value else { return None };
    without_host(repository.text()?).parse::<RepositoryName>().ok()?;
    Some(Mention {
        path: path.to_owned(),
        repository: repository.text()?.to_owned(),
        tag: text.parse().ok()?,
        repository_span: repository.span.clone(),
        tag_span: tag.span.clone(),
        style: Some(*style),
        has_digest: node.get("digest").and_then(Node::text).is_some_and(|digest| digest.contains(':')),
        is_selector: node.get("newTag").is_some() && node.get("newName").is_none(),
    })
}

impl Mention {
    fn with_tag(&self, tag: &str) -> Splice {
        let written = match self.style {
            None => tag.to_owned(),
            Some(Style::Plain) => scalar::string(tag),
            Some(Style::SingleQuoted) => format!("'{tag}'"),
            Some(_) => scalar::double_quoted(tag),
        };
        (self.tag_span.clone(), written)
    }

    fn problem(&self, app: &Folder, text: String) -> FileError {
        let line = line_number(app[&self.path].text().unwrap_or_default(), self.tag_span.start);
        Problem::at(line, text).in_file(&self.path)
    }
}

/// The files that `change` alters at each of `mentions`.
fn rewrite(app: &Folder, mentions: &[Mention], change: impl Fn(&Mention) -> Vec<Splice>) -> Folder {
    let file = |(path, file): (&String, &File)| {
        let splices: Vec<Splice> = mentions.iter().filter(|it| &it.path == path).flat_map(&change).collect();
        let text = file.text().filter(|_| !splices.is_empty())?;
        Some((path.clone(), File { kind: file.kind, bytes: splice(text, splices).into() }))
    };
    app.iter().filter_map(file).collect()
}

/// The files that change when each mention of `from` becomes `to`.
pub fn retag(app: &Folder, from: &ImageRef, to: &ImageRef) -> Result<Folder, FileError> {
    let (old, others): (Vec<_>, Vec<_>) =
        mentions_of(app, &from.repository).into_iter().partition(|it| it.tag == from.tag);
    if let Some(pinned) = old.iter().find(|mention| mention.has_digest) {
        return Err(pinned.problem(app, "the image is pinned by a digest, which a new tag would not change".into()));
    }
    if old.is_empty() && !mentions_of(app, &to.repository).iter().any(|mention| mention.tag == to.tag) {
        return Err(match others.first() {
            Some(other) => {
                other.problem(app, format!("found `{}`, which is neither the old tag nor the new", other.tag))
            }
            None => Problem::new(format!("no file gives {} a tag", from.repository)).in_file(""),
        });
    }
    let moves = without_host(&from.repository) != without_host(&to.repository);
    if let Some(selector) = old.iter().find(|mention| moves && mention.is_selector) {
        return Err(selector.problem(app, "the image has no newName, which a new repository needs".into()));
    }
    Ok(rewrite(app, &old, |mention| {
        let repository = moves.then(|| (mention.repository_span.clone(), to.repository.clone()));
        repository.into_iter().chain([mention.with_tag(to.tag.as_str())]).collect()
    }))
}

/// The files that change when the tags of `repository` become placeholders, which makes a template of a plain copy.
pub fn with_tag_placeholders(app: &Folder, repository: &str) -> Folder {
    rewrite(app, &mentions_of(app, repository), |mention| vec![(mention.tag_span.clone(), "${{ app.tag }}".into())])
}

/// The tags at which a tenant's `files` deploy the image of its app `dir`. Empty if they do not tell.
pub fn tags_held(_tenant: &TenantId, applied: &Applied, dir: &AppDir, files: &Folder) -> BTreeSet<Tag> {
    let Some(AppliedApp { image, .. }) = applied.apps.get(dir) else { return BTreeSet::new() };
    let overlay = applied.applicationset.foreign.as_ref().and_then(|set| set.overlay.as_deref());
    let app = deployed(&inside(files, &Part::App(dir.clone())), overlay, &image.repository);
    mentions_of(&app, &image.repository).into_iter().map(|mention| mention.tag).collect()
}
