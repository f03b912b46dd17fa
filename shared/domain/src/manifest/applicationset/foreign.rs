//! An ApplicationSet that people wrote: what its template makes of an element, and what a new element looks like.

use crate::manifest::files::Problem;
use crate::manifest::yaml::{Node, scalar};
use crate::model::applied::ForeignSet;
use crate::model::git::{GitLocation, GitUrl, Transport};
use crate::model::ids::AppDir;

const FOLDER: &str = "<app>";
/// The folder's name without `-back`.
const IMAGE: &str = "<image>";

fn fill(pattern: &str, dir: &str) -> String {
    pattern.replace(FOLDER, dir).replace(IMAGE, dir.strip_suffix("-back").unwrap_or(dir))
}

/// The ways in which `written` could follow from the folder's name, the likeliest first.
fn patterns(written: &str, dir: &str) -> Vec<String> {
    let mut patterns = Vec::new();
    for (name, token) in [(dir, FOLDER), (dir.strip_suffix("-back").unwrap_or(dir), IMAGE)] {
        let is_whole = |&(at, _): &(usize, &str)| {
            !written[..at].ends_with(char::is_alphanumeric)
                && !written[at + name.len()..].starts_with(char::is_alphanumeric)
        };
        let places = written.rmatch_indices(name).filter(is_whole);
        patterns.extend(places.map(|(at, _)| format!("{}{token}{}", &written[..at], &written[at + name.len()..])));
    }
    patterns.push(written.to_owned());
    patterns
}

impl ForeignSet {
    /// `elements` are those of `text` that name an app, each with its folder.
    pub(crate) fn learn(name: String, overlay: Option<String>, text: &str, elements: &[(AppDir, &Node)]) -> Self {
        let learn = |key: &str| {
            let values = elements.iter().map(|(dir, element)| Some((dir.as_str(), element.get(key)?)));
            let values: Vec<(&str, &Node)> = values.collect::<Option<_>>()?;
            let says = |pattern: &str, (dir, value): &(&str, &Node)| {
                value.text() == Some(fill(pattern, dir).trim_matches(['"', '\'']))
            };
            let (dir, first) = values.first()?;
            let mut patterns = patterns(&text[first.span.clone()], dir).into_iter();
            // One element cannot show that a value is the same for every app.
            if values.len() == 1 {
                patterns.next_back();
            }
            Some((key.to_owned(), patterns.find(|pattern| values.iter().all(|value| says(pattern, value)))))
        };
        let keys = elements.first().into_iter().flat_map(|(_, element)| element.entries());
        Self { name, overlay, element: keys.filter_map(|(key, _)| learn(key.text()?)).collect() }
    }

    /// The keys whose values only a person can give a new app.
    fn unknown_keys(&self) -> impl Iterator<Item = &String> {
        self.element.iter().filter(|(_, pattern)| pattern.is_none()).map(|(key, _)| key)
    }

    pub fn can_add(&self) -> bool {
        !self.element.is_empty() && self.unknown_keys().next().is_none()
    }

    /// The `key: value` pairs of a new element.
    pub(in crate::manifest) fn fields(&self, dir: &AppDir) -> Result<Vec<String>, Problem> {
        if !self.can_add() {
            let keys = crate::join(self.unknown_keys());
            let keys = if keys.is_empty() { "keys".to_owned() } else { keys };
            return Err(Problem::new(format!("add the element for {dir} by hand, since nothing tells its {keys}")));
        }
        let field = |(key, pattern): &(String, Option<String>)| {
            let pattern = pattern.as_deref()?;
            let value = fill(pattern, dir.as_str());
            let value = if [FOLDER, IMAGE].contains(&pattern) { scalar::string(&value) } else { value };
            Some(format!("{}: {value}", scalar::string(key)))
        };
        Ok(self.element.iter().filter_map(field).collect())
    }
}

/// The keys that a field of a set's template refers to, as `{{key}}` or `{{ .key }}`.
pub(crate) fn keys_in(pattern: &str) -> impl Iterator<Item = &str> {
    pattern.split("{{").skip(1).filter_map(|rest| Some(rest.split_once("}}")?.0.trim().trim_start_matches('.')))
}

/// The field at `path` of the set's template, as written.
pub(crate) fn template_field<'a>(set: &'a Node, path: &[&str]) -> Option<&'a str> {
    template_node(set, path)?.text()
}

pub(super) fn template_node<'a>(set: &'a Node, path: &[&str]) -> Option<&'a Node> {
    let step = |node: &'a Node, key: &&str| match *key {
        "source" => own_source(node),
        _ => node.get(key),
    };
    path.iter().try_fold(set.get("spec")?.get("template")?, step)
}

/// Of several sources, the one whose path depends on the element.
fn own_source(spec: &Node) -> Option<&Node> {
    let sources = spec.get("sources").map_or(&[][..], Node::items);
    let is_own = |source: &&Node| source.get("path").and_then(Node::text).is_some_and(|path| path.contains("{{"));
    sources.iter().find(is_own).or(spec.get("source")).or(sources.first())
}

/// Why a source with that `repoURL` and `targetRevision` would not see the plane's commits.
pub(crate) fn misses_commits(url: Option<&str>, revision: Option<&str>, git: &GitLocation) -> Option<String> {
    if url.is_some_and(|url| !is_repository(url, &git.url)) {
        // The URL is not quoted, because it may hold a token.
        return Some(format!("its repoURL is not the plane's repository, {}", git.url));
    }
    let revision =
        revision.filter(|it| !["HEAD", git.branch.as_str()].contains(&it.trim_start_matches("refs/heads/")))?;
    Some(format!("its apps follow {revision}, not the plane's branch {}", git.branch))
}

/// Argo CD may reach it over SSH, or by a name inside the cluster. A folder on this machine stands in for a
/// repository of the same name.
fn is_repository(written: &str, plane: &GitUrl) -> bool {
    let ((host, path), (plane_host, plane_path)) = (address(written), address(plane.as_str()));
    let is_in_cluster = !host.contains('.') || host.ends_with(".svc") || host.ends_with(".cluster.local");
    match plane.transport() {
        Transport::Path(_) => path.last() == plane_path.last(),
        Transport::Http(_) => path == plane_path && (host == plane_host || is_in_cluster),
    }
}

/// The host and the path, less what the hosts' HTTPS and SSH addresses differ in.
fn address(url: &str) -> (String, Vec<String>) {
    let url = url.to_lowercase();
    let parts = match url.split_once("://") {
        Some((_, rest)) => rest.split_once('/'),
        None => url.split_once(':'),
    };
    let (authority, path) = parts.unwrap_or(("", &url));
    let host = authority.rsplit('@').next().and_then(|host| host.split(':').next()).unwrap_or_default();
    let steps = path.trim_end_matches('/').trim_end_matches(".git").split('/');
    let steps = steps.filter(|step| !["", "_git", "scm", "v3"].contains(step)).map(str::to_owned);
    (host.trim_start_matches("altssh.").trim_start_matches("ssh.").to_owned(), steps.collect())
}

/// What Argo CD makes of `pattern` for `element`. `None` if that takes more than looking keys up.
pub(crate) fn evaluate(pattern: &str, element: &Node) -> Option<String> {
    let mut parts = pattern.split("{{");
    let first = parts.next()?.to_owned();
    parts.try_fold(first, |text, part| {
        let (key, rest) = part.split_once("}}")?;
        let value = key.trim().trim_start_matches('.').split('.').try_fold(element, Node::get)?;
        Some(text + value.text()? + rest)
    })
}

#[test]
fn a_repository_is_known_by_any_of_its_addresses() {
    for (plane, written, is_same) in [
        ("https://github.com/Acme/tenants.git", "https://token@github.com/acme/tenants/", true),
        ("https://github.com/acme/tenants", "git@github.com:acme/tenants.git", true),
        ("https://github.com/acme/tenants", "ssh://git@ssh.github.com:443/acme/tenants.git", true),
        ("https://dev.azure.com/acme/ops/_git/tenants", "git@ssh.dev.azure.com:v3/acme/ops/tenants", true),
        ("https://git.example.com/acme/tenants", "http://gitea.git.svc:3000/acme/tenants.git", true),
        ("/home/me/tenants.git", "https://git.example.com/acme/tenants.git", true),
        ("/home/me/tenants.git", "https://git.example.com/acme/another.git", false),
        ("https://github.com/acme/tenants", "https://github.com/acme/tenants-old", false),
        ("https://github.com/acme/tenants", "https://github.com/fork/tenants", false),
        ("https://github.com/acme/tenants", "https://gitlab.com/acme/tenants", false),
    ] {
        assert_eq!(is_repository(written, &plane.parse().unwrap()), is_same, "{written}");
    }
}
