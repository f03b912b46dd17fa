//! Places in Git: URLs, refs and paths that cannot leave their repository or carry a secret.

use serde::{Deserialize, Serialize};
use url::{Host, Url};
use utoipa::ToSchema;

use super::ids::{BadName, CommitId, PlaneId, TenantId, checked_string, is_word, require};
use super::invalid::Invalid;

checked_string!(
    /// An HTTPS URL without credentials. Local mode also takes an absolute path.
    GitUrl,
    check_url
);

fn check_url(text: &str) -> Result<(), BadName> {
    const KIND: &str = "Git URL";
    if text.contains('@') && !text.starts_with('/') {
        // The value is left out because it may hold a token.
        let rule = "use an https:// URL with no user or token in it, and put the credential in the Git secret";
        return Err(BadName::new("…@…", KIND, rule));
    }
    let rule = "use one line of at most 1,000 characters";
    require(text.len() <= 1000 && !text.contains(char::is_control), text, KIND, rule)?;
    // Argo CD would read braces in the ApplicationSet's repoURL as a template.
    require(!text.contains(['{', '}']), text, KIND, "it must not contain braces")?;
    if text.starts_with('/') {
        return Ok(());
    }
    let rule = "use https://host/path (plain http only on loopback), or in local mode an absolute path";
    let url = Url::parse(text).map_err(|_| BadName::new(text, KIND, rule))?;
    if url.query().is_some() || url.fragment().is_some() {
        return Err(BadName::new(
            text.split(['?', '#']).next().unwrap_or_default(),
            KIND,
            "remove the `?` or `#` part",
        ));
    }
    let transport_is_safe = is_private(&url) || (url.scheme() == "file" && url.to_file_path().is_ok());
    let spelled_plainly = text.starts_with(&format!("{}://", url.scheme())) && !text.contains([' ', '\\']);
    require(transport_is_safe && spelled_plainly, text, KIND, rule)
}

/// Whether traffic to `url` stays on this machine, which makes plain HTTP acceptable.
pub fn is_loopback(url: &Url) -> bool {
    match url.host() {
        Some(Host::Domain(name)) => name == "localhost",
        Some(Host::Ipv4(address)) => address.is_loopback(),
        Some(Host::Ipv6(address)) => address.is_loopback(),
        None => false,
    }
}

/// Whether nobody else can read what is sent to `url`.
pub fn is_private(url: &Url) -> bool {
    url.scheme() == "https" || (url.scheme() == "http" && is_loopback(url))
}

pub enum Transport {
    Http(Url),
    Path(std::path::PathBuf),
}

impl GitUrl {
    pub fn transport(&self) -> Transport {
        match Url::parse(&self.0) {
            Ok(url) if url.scheme() == "file" => Transport::Path(url.to_file_path().unwrap_or_default()),
            Ok(url) => Transport::Http(url),
            Err(_) => Transport::Path(self.0.clone().into()),
        }
    }

    pub fn is_on_github(&self) -> bool {
        matches!(self.transport(), Transport::Http(url) if url.host_str() == Some("github.com"))
    }

    pub fn is_same_repository(&self, other: &Self) -> bool {
        self.identity() == other.identity()
    }

    /// The same text for the usual spellings of one repository.
    fn identity(&self) -> String {
        let spelled = match self.transport() {
            Transport::Http(url) => url.as_str().to_lowercase(),
            Transport::Path(path) => path.to_string_lossy().into_owned(),
        };
        spelled.trim_end_matches('/').trim_end_matches(".git").to_owned()
    }
}

checked_string!(
    /// A branch or tag.
    RefName,
    |text| {
        let holds = (1..=200).contains(&text.len())
            && text.chars().all(|c| c.is_alphanumeric() || "._-/+@".contains(c))
            && !text.contains("..")
            && text.split('/').all(|part| {
                !part.is_empty() && !part.starts_with(['.', '-']) && !part.ends_with('.') && !part.ends_with(".lock")
            });
        require(holds, text, "branch or tag name", "use letters, digits and `._-+@`, in parts joined by `/`")
    }
);

impl RefName {
    /// The branch of a new pull request. With a slash in it, a branch called `tenantry` would stand in its way.
    pub fn for_review(plane: &PlaneId, random: u32) -> Self {
        Self(format!("tenantry-{plane}-{random:08x}"))
    }
}

checked_string!(
    /// A folder inside a repository.
    RepoPath,
    |text| {
        let is_folder = |part: &str| is_word(part, 100, "._-") && !part.starts_with('.');
        let rule = "use a relative path such as `clusters/dev`, of letters, digits and `._-`, \
                    with no part empty or starting with `.`";
        require(text.len() <= 200 && text.split('/').all(is_folder), text, "path", rule)
    }
);

impl RepoPath {
    pub fn overlaps(&self, other: &Self) -> bool {
        self.0.split('/').zip(other.0.split('/')).all(|(ours, theirs)| ours == theirs)
    }

    pub fn default_template() -> Self {
        Self("tenants/default".into())
    }
}

/// Where a plane's tenants live in Git.
#[derive(Debug, Clone, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
pub struct GitLocation {
    pub url: GitUrl,
    #[serde(default = "main_branch")]
    pub branch: RefName,
    #[serde(default = "tenants_path")]
    pub path: RepoPath,
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub mode: Option<Mode>,
    /// Whose API opens the pull requests.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub host: Option<Forge>,
    /// Asks the host to merge each request once its checks pass.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub auto_merge: bool,
    /// A rollback is pushed to the branch, with no request.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub push_rollbacks: bool,
}

/// How changes get to the branch. By default they are pushed.
#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
#[schema(as = GitMode)]
pub enum Mode {
    Push,
    PullRequest,
}

#[derive(Debug, Clone, Copy, PartialEq, Eq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Forge {
    Github,
    Gitlab,
    Gitea,
}

#[derive(Debug, Clone, Copy, PartialEq)]
pub struct ReviewRules {
    pub forge: Forge,
    pub auto_merge: bool,
    pub push_rollbacks: bool,
}

fn main_branch() -> RefName {
    RefName("main".into())
}

fn tenants_path() -> RepoPath {
    RepoPath("tenants".into())
}

impl GitLocation {
    /// The place alone, without how it is written to.
    pub fn place(&self) -> Self {
        Self { mode: None, host: None, auto_merge: false, push_rollbacks: false, ..self.clone() }
    }

    /// `None` if changes are pushed.
    pub fn review_rules(&self) -> Option<ReviewRules> {
        // Another program's request may lack the host, and must not be pushed for that.
        let Self { host, auto_merge, push_rollbacks, .. } = *self;
        let rules = ReviewRules { forge: host.unwrap_or(Forge::Github), auto_merge, push_rollbacks };
        (self.mode == Some(Mode::PullRequest)).then_some(rules)
    }

    pub fn check(&self) -> Result<(), Invalid> {
        let (field, problem) = match (self.mode, self.url.transport()) {
            (Some(Mode::PullRequest), _) if self.host.is_none() => {
                ("git.host", "pull requests need it: github, gitlab or gitea")
            }
            (Some(Mode::PullRequest), Transport::Path(_)) => ("git.url", "pull requests need a host, and it is a path"),
            (None | Some(Mode::Push), _) if self.auto_merge || self.push_rollbacks => {
                ("git.mode", "auto_merge and push_rollbacks need it to be pull_request")
            }
            _ => return Ok(()),
        };
        Err(Invalid::new(field, problem))
    }

    pub fn tenant_folder(&self, tenant: &TenantId) -> String {
        format!("{}/{tenant}", self.path)
    }

    /// Equal for locations on one branch of one repository.
    pub fn branch_key(&self) -> String {
        crate::short_hash(format!("{}\n{}", self.url.identity(), self.branch), 32)
    }
}

/// A template folder at one commit. It never changes, so whatever renders from it can be rendered again.
#[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Serialize, Deserialize, ToSchema)]
pub struct TemplateSource {
    pub url: GitUrl,
    pub path: RepoPath,
    pub commit: CommitId,
    /// Apps get their own copies of the bases and charts that they take from elsewhere in the repository.
    #[serde(default, skip_serializing_if = "std::ops::Not::not")]
    pub copies_bases: bool,
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_url_that_could_leak_or_misdirect_a_credential_is_refused() {
        let refused = [
            "https://x:s3cret@example.com/r.git",
            "https://example.com/r.git?token=s3cret",
            "git@example.com:r.git",
            "http://example.com/r.git",
            "ssh://example.com/r.git",
            "ext::sh -c id",
            "https:example.com/r.git",
            "https://example.com/{{ .x }}",
            "relative/path",
        ];
        for url in refused {
            assert!(!url.parse::<GitUrl>().unwrap_err().to_string().contains("s3cret"), "{url}");
        }
        for url in ["https://example.com/r.git", "http://127.0.0.1:8/r.git", "/srv/my repos/r.git", "file:///r.git"] {
            assert!(url.parse::<GitUrl>().is_ok(), "{url}");
        }
    }

    #[test]
    fn a_path_stays_inside_its_repository() {
        for path in ["", "/a", "a/", "a//b", "..", "a/../b", ".git", "a/.git/b", "a\\b", "a\nb"] {
            assert!(path.parse::<RepoPath>().is_err(), "{path}");
        }
        let overlaps = |a: &str, b: &str| a.parse::<RepoPath>().unwrap().overlaps(&b.parse().unwrap());
        assert!(overlaps("tenants", "tenants/eu") && overlaps("a/b", "a/b"));
        assert!(!overlaps("tenants", "tenants-eu") && !overlaps("a/b", "a/c"));
    }
}
