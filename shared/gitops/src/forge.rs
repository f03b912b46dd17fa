//! Pull requests, through the APIs of GitHub, GitLab and Gitea.

use std::time::Duration;

use reqwest::blocking::{Client, Response};
use reqwest::header::{ACCEPT, LINK};
use reqwest::{Method, StatusCode};
use serde_json::{Value, json};
use tenantry_domain::clip;
use tenantry_domain::model::git::{Forge, RefName};
use tenantry_domain::model::review::{PullRequest, RequestState};
use url::Url;
use url::form_urlencoded::{Serializer, byte_serialize};

use crate::credentials::{Access, Credential};
use crate::{Fault, github_app, http};

const CALL_TIME: Duration = Duration::from_secs(15);
/// Gitea's most.
const PAGE_ITEMS: &str = "50";
/// A request is looked for among the newest, just after it may have been opened.
const PAGES: u32 = 20;

/// A pull request as the host has it now.
#[derive(Debug, Clone)]
pub struct Found {
    pub request: PullRequest,
    pub state: RequestState,
    pub description: String,
    /// The host will merge it by itself.
    merges_itself: bool,
    /// GitHub's GraphQL id.
    node_id: Value,
}

/// One repository's API. Its calls block.
pub struct ForgeApi {
    forge: Forge,
    client: Client,
    credential: Option<Credential>,
    api: String,
    /// The repository's own part of the API.
    root: String,
    name: String,
    base: RefName,
}

impl ForgeApi {
    pub(crate) fn new(forge: Forge, url: &Url, base: RefName, access: Access) -> Result<Self, Fault> {
        let (origin, path) =
            (url.origin().ascii_serialization(), url.path().trim_matches('/').trim_end_matches(".git"));
        // Gitea may be served under a path, and GitLab's groups nest.
        let start = path.rmatch_indices('/').nth(1).map_or(0, |(at, _)| at + 1);
        let (prefix, name) = path.split_at(if forge == Forge::Gitea { start } else { 0 });
        let api = match forge {
            Forge::Github => github_app::default_api(url),
            Forge::Gitlab => format!("{origin}/api/v4"),
            Forge::Gitea => format!("{origin}/{prefix}api/v1"),
        };
        let root = match forge {
            Forge::Gitlab => format!("{api}/projects/{}", String::from_iter(byte_serialize(name.as_bytes()))),
            Forge::Github | Forge::Gitea => format!("{api}/repos/{name}"),
        };
        let client = http::client(url, access.authority.as_deref())?;
        Ok(Self { forge, client, credential: access.credential, api, root, name: name.to_owned(), base })
    }

    fn requests(&self) -> String {
        format!("{}/{}", self.root, if self.forge == Forge::Gitlab { "merge_requests" } else { "pulls" })
    }

    fn send(&self, method: Method, url: &str, body: Option<Value>) -> Result<Response, Fault> {
        let mut request = self.client.request(method, url).header(ACCEPT, "application/json").timeout(CALL_TIME);
        if let Some(credential) = &self.credential {
            request = request.bearer_auth(&credential.password);
        }
        if let Some(body) = body {
            request = request.json(&body);
        }
        let reply = request.send().map_err(http::unanswered)?;
        if let Some(outage) = http::outage(&reply) {
            return Err(outage);
        }
        match reply.status() {
            status if status.is_success() => Ok(reply),
            status if self.credential.as_ref().is_some_and(Credential::is_new) && status.is_client_error() => {
                Err(Fault::NewToken(status))
            }
            StatusCode::UNAUTHORIZED => Err(Fault::CredentialRefused),
            status => {
                let said: Value = reply.json().unwrap_or_default();
                Err(self.refusal(status, &json!([said["message"], said["errors"][0]["message"], said["error"]])))
            }
        }
    }

    /// A host may repeat what it was sent.
    fn refusal(&self, status: StatusCode, messages: &Value) -> Fault {
        let texts = messages.as_array().into_iter().flatten().filter(|it| !it.is_null());
        let mut message =
            tenantry_domain::join(texts.map(|it| it.as_str().map_or_else(|| it.to_string(), str::to_owned)));
        if let Some(credential) = self.credential.as_ref().filter(|it| !it.password.is_empty()) {
            message = message.replace(&credential.password, "…");
        }
        Fault::Api { status, message: clip(&message, 300) }
    }

    fn call(&self, method: Method, url: &str, body: Option<Value>) -> Result<Value, Fault> {
        self.send(method, url, body)?.json().map_err(http::unanswered)
    }

    fn read(&self, reply: &Value) -> Result<Found, Fault> {
        let (number, url) = if self.forge == Forge::Gitlab { ("iid", "web_url") } else { ("number", "html_url") };
        // The link is shown to people, so it must be no script.
        let url =
            reply[url].as_str().and_then(|url| Url::parse(url).ok()).filter(|url| url.scheme().starts_with("http"));
        let (Some(number), Some(url)) = (reply[number].as_u64(), url) else {
            return Err(Fault::Api { status: StatusCode::OK, message: "the reply is no pull request".to_owned() });
        };
        let state = match reply["state"].as_str() {
            _ if reply["merged"] == true || reply["merged_at"].is_string() => RequestState::Merged,
            Some("merged") => RequestState::Merged,
            Some("closed") => RequestState::Closed,
            _ => RequestState::Open,
        };
        let merges_itself = reply["auto_merge"].is_object() || reply["merge_when_pipeline_succeeds"] == true;
        let description = reply["body"].as_str().or(reply["description"].as_str()).unwrap_or_default().to_owned();
        Ok(Found {
            request: PullRequest { number, url: url.into() },
            state,
            description,
            merges_itself,
            node_id: reply["node_id"].clone(),
        })
    }

    pub fn get(&self, request: &PullRequest) -> Result<Found, Fault> {
        self.read(&self.call(Method::GET, &format!("{}/{}", self.requests(), request.number), None)?)
    }

    /// The newest request from this branch of the repository itself, in any state.
    pub fn find(&self, branch: &RefName) -> Result<Option<Found>, Fault> {
        let head = format!("{}:{branch}", self.name.split('/').next().unwrap_or_default());
        let filter = match self.forge {
            Forge::Github => [("head", head.as_str()), ("per_page", PAGE_ITEMS)],
            Forge::Gitlab => [("source_branch", branch.as_str()), ("per_page", PAGE_ITEMS)],
            Forge::Gitea => [("sort", "recentupdate"), ("limit", PAGE_ITEMS)],
        };
        let query = Serializer::new(String::new()).extend_pairs(filter).finish();
        // Anyone can open a request from a fork's branch of the same name.
        let is_of_this_repository = |it: &Value| it["head"]["repo"]["id"] == it["base"]["repo"]["id"];
        let is_ours = |it: &&Value| match self.forge {
            Forge::Gitlab => {
                it["source_branch"] == branch.as_str() && it["source_project_id"] == it["target_project_id"]
            }
            Forge::Github => it["head"]["ref"] == branch.as_str() && is_of_this_repository(it),
            // Its `ref` changes when the branch is deleted.
            Forge::Gitea => it["head"]["label"] == branch.as_str() && is_of_this_repository(it),
        };
        // Pages are counted here, so that the credential follows no link.
        for page in 1..=PAGES {
            let reply = self.send(Method::GET, &format!("{}?state=all&{query}&page={page}", self.requests()), None)?;
            let has_more =
                reply.headers().get(LINK).and_then(|it| it.to_str().ok()).is_some_and(|it| it.contains("\"next\""));
            let listed: Vec<Value> = reply.json().map_err(http::unanswered)?;
            match listed.iter().find(is_ours) {
                Some(found) => return self.read(found).map(Some),
                None if has_more => {}
                None => break,
            }
        }
        Ok(None)
    }

    pub fn open(&self, branch: &RefName, (title, text): &(String, String)) -> Result<Found, Fault> {
        let body = match self.forge {
            Forge::Gitlab => {
                json!({ "source_branch": branch, "target_branch": self.base, "title": title, "description": text })
            }
            Forge::Github | Forge::Gitea => json!({ "head": branch, "base": self.base, "title": title, "body": text }),
        };
        self.read(&self.call(Method::POST, &self.requests(), Some(body))?)
    }

    fn edit(&self, request: &PullRequest, body: Value) -> Result<Found, Fault> {
        let method = if self.forge == Forge::Gitlab { Method::PUT } else { Method::PATCH };
        self.read(&self.call(method, &format!("{}/{}", self.requests(), request.number), Some(body))?)
    }

    pub fn describe(&self, request: &PullRequest, (title, text): &(String, String)) -> Result<Found, Fault> {
        let field = if self.forge == Forge::Gitlab { "description" } else { "body" };
        self.edit(request, json!({ "title": title, field: text }))
    }

    pub fn close(&self, request: &PullRequest) -> Result<Found, Fault> {
        self.edit(
            request,
            if self.forge == Forge::Gitlab { json!({ "state_event": "close" }) } else { json!({ "state": "closed" }) },
        )
    }

    /// The host merges it when its own rules allow. Asking again is harmless.
    pub fn ask_to_merge(&self, found: &Found) -> Result<(), Fault> {
        let url = format!("{}/{}/merge", self.requests(), found.request.number);
        let (method, body) = match self.forge {
            _ if found.merges_itself => return Ok(()),
            // The second is the name before GitLab 17.11.
            Forge::Gitlab => (Method::PUT, json!({ "auto_merge": true, "merge_when_pipeline_succeeds": true })),
            Forge::Gitea => {
                let style = self.call(Method::GET, &self.root, None)?["default_merge_style"].take();
                (Method::POST, json!({ "Do": style, "merge_when_checks_succeed": true }))
            }
            Forge::Github => match self.enable_auto_merge(found)? {
                Some(way) => (Method::PUT, json!({ "merge_method": way })),
                None => return Ok(()),
            },
        };
        match self.send(method, &url, Some(body)) {
            // Gitea has it scheduled already.
            Err(Fault::Unreachable(cause)) if cause.to_string().contains("409") => Ok(()),
            sent => sent.map(drop),
        }
    }

    /// GitHub refuses this for a request that has nothing to wait for. Then it returns the way to merge at once.
    fn enable_auto_merge(&self, found: &Found) -> Result<Option<&'static str>, Fault> {
        let repository = self.call(Method::GET, &self.root, None)?;
        let ways =
            [("allow_merge_commit", "merge"), ("allow_squash_merge", "squash"), ("allow_rebase_merge", "rebase")];
        let way = ways.iter().find(|(setting, _)| repository[setting] != false).map_or("merge", |(_, way)| way);
        let query = "mutation($id: ID!, $way: PullRequestMergeMethod!) { \
                     enablePullRequestAutoMerge(input: {pullRequestId: $id, mergeMethod: $way}) { clientMutationId } }";
        let body = json!({ "query": query, "variables": { "id": found.node_id, "way": way.to_uppercase() } });
        let reply = self.call(Method::POST, &format!("{}/graphql", self.api.trim_end_matches("/v3")), Some(body))?;
        match reply["errors"][0]["message"].as_str() {
            None => Ok(None),
            Some(message) if message.contains("clean status") => Ok(Some(way)),
            Some(message) => Err(self.refusal(StatusCode::OK, &json!([message]))),
        }
    }

    pub fn delete_branch(&self, branch: &RefName) -> Result<(), Fault> {
        let path = match self.forge {
            Forge::Github => format!("git/refs/heads/{branch}"),
            Forge::Gitlab => {
                format!("repository/branches/{}", String::from_iter(byte_serialize(branch.as_str().as_bytes())))
            }
            Forge::Gitea => format!("branches/{branch}"),
        };
        self.send(Method::DELETE, &format!("{}/{path}", self.root), None).map(drop)
    }

    /// Whether the credential may list the requests.
    pub fn check(&self) -> Result<(), Fault> {
        self.send(Method::GET, &format!("{}?per_page=1&limit=1", self.requests()), None).map(drop)
    }
}
