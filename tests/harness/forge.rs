//! The pull request APIs of GitHub and of GitLab, over a real bare repository.

use axum::Json;
use axum::http::{Method, StatusCode, Uri};
use axum::response::{IntoResponse, Response};
use serde_json::{Value, json};

use super::{Repository, git_command};

/// The repository's owner and name.
pub const PROJECT: &str = "acme/tenants";

pub struct Forge {
    repository: Repository,
    /// The first has the number 1.
    pub requests: Vec<Request>,
    /// No review or check is required, so a request that is to merge by itself does so at once.
    pub has_no_checks: bool,
    /// The next request is opened and its reply is lost. Then a page of forks' requests comes on top of it.
    pub loses_reply: bool,
}

#[derive(Clone, Default)]
pub struct Request {
    pub branch: String,
    pub title: String,
    pub description: String,
    pub state: &'static str,
    pub merges_itself: bool,
    is_of_fork: bool,
}

impl Forge {
    pub fn new(repository: &Repository) -> Self {
        let repository = Repository { path: repository.path.clone() };
        Self { repository, requests: Vec::new(), has_no_checks: false, loses_reply: false }
    }

    /// The numbers of the repository's own requests that are in `state`.
    pub fn numbers(&self, state: &str) -> Vec<usize> {
        let all = self.requests.iter().zip(1..);
        all.filter(|(it, _)| it.state == state && !it.is_of_fork).map(|(_, number)| number).collect()
    }

    /// Squashes it under the author and the message of its last commit. Returns false at a conflict.
    pub fn merge(&mut self, number: usize) -> bool {
        let (repository, request) = (&self.repository, &mut self.requests[number - 1]);
        let (base, branch) = (repository.head(), request.branch.as_str());
        let merged = git_command()
            .arg("-C")
            .arg(&repository.path)
            .args(["merge-tree", "--write-tree", &base, branch])
            .output()
            .unwrap();
        if !merged.status.success() {
            return false;
        }
        let [author, message] =
            ["--format=%an", "--format=%B"].map(|format| repository.git(&["log", "-1", format, branch]));
        let (name, tree) = (format!("user.name={}", author.trim()), String::from_utf8(merged.stdout).unwrap());
        let commit = repository.git(&["-c", &name, "commit-tree", tree.trim(), "-p", &base, "-m", message.trim()]);
        repository.git(&["update-ref", "refs/heads/main", commit.trim(), &base]);
        request.state = "merged";
        true
    }

    pub(super) fn answer(&mut self, method: &Method, uri: &Uri, body: &Value) -> Response {
        let is_gitlab = uri.path().starts_with("/api/v4/");
        let root = if is_gitlab {
            format!("/api/v4/projects/{}", PROJECT.replace('/', "%2F"))
        } else {
            format!("/api/v3/repos/{PROJECT}")
        };
        if uri.path() == "/api/graphql" {
            return self.enable_auto_merge(body);
        }
        let Some(path) = uri.path().strip_prefix(&root) else { return refusal(404, "Not Found") };
        let (collection, edit) = if is_gitlab { ("merge_requests", "PUT") } else { ("pulls", "PATCH") };
        let parts = Vec::from_iter(path.split('/').skip(1));
        let number = match (method.as_str(), &parts[..]) {
            ("GET", []) => {
                return Json(json!({ "allow_merge_commit": false, "allow_squash_merge": true })).into_response();
            }
            ("GET", [name]) if *name == collection => return self.list(is_gitlab, uri.query().unwrap_or_default()),
            ("POST", [name]) if *name == collection => return self.open(is_gitlab, body),
            ("DELETE", ["git", "refs", "heads", branch @ ..] | ["repository", "branches", branch @ ..]) => {
                self.repository.git(&[
                    "update-ref",
                    "-d",
                    &format!("refs/heads/{}", branch.join("/").replace("%2F", "/")),
                ]);
                return StatusCode::NO_CONTENT.into_response();
            }
            (_, [name, number, ..]) if *name == collection => number.parse::<usize>().unwrap(),
            _ => return refusal(404, "Not Found"),
        };
        let request = &mut self.requests[number - 1];
        match (method.as_str(), &parts[2..]) {
            ("GET", []) => {}
            (verb, []) if verb == edit => {
                request.title = body["title"].as_str().unwrap_or(&request.title).to_owned();
                let description = &body[if is_gitlab { "description" } else { "body" }];
                request.description = description.as_str().unwrap_or(&request.description).to_owned();
                if request.state == "open"
                    && (if is_gitlab { body["state_event"] == "close" } else { body["state"] == "closed" })
                {
                    request.state = "closed";
                }
            }
            ("PUT", ["merge"]) if is_gitlab && body["auto_merge"] == true && !self.has_no_checks => {
                request.merges_itself = true
            }
            ("PUT", ["merge"])
                if request.state == "open" && self.has_no_checks && (is_gitlab || body["merge_method"] == "squash") =>
            {
                if !self.merge(number) {
                    return refusal(405, "Pull Request has merge conflicts");
                }
            }
            _ => return refusal(405, "Method Not Allowed"),
        }
        Json(self.view(is_gitlab, number)).into_response()
    }

    fn enable_auto_merge(&mut self, body: &Value) -> Response {
        let number: usize = body["variables"]["id"].as_str().unwrap().trim_start_matches("PR_").parse().unwrap();
        assert!(
            body["variables"]["way"] == "SQUASH"
                && body["query"].as_str().unwrap().contains("enablePullRequestAutoMerge")
        );
        self.requests[number - 1].merges_itself = !self.has_no_checks;
        let errors = self.has_no_checks.then(|| json!([{ "message": "Pull request Pull request is in clean status" }]));
        Json(json!({ "data": {}, "errors": errors })).into_response()
    }

    fn open(&mut self, is_gitlab: bool, body: &Value) -> Response {
        let fields =
            if is_gitlab { ["source_branch", "target_branch", "description"] } else { ["head", "base", "body"] };
        let [branch, base, description] = fields.map(|field| body[field].as_str().unwrap().to_owned());
        assert_eq!(base, "main");
        self.repository.git(&["rev-parse", "--verify", &format!("refs/heads/{branch}")]);
        let title = body["title"].as_str().unwrap().to_owned();
        // The real hosts refuse a second from the same branch. Taking it lets a test count it.
        let request = Request { branch, title, description, state: "open", ..Request::default() };
        self.requests.push(request.clone());
        if std::mem::take(&mut self.loses_reply) {
            self.requests.extend(vec![Request { is_of_fork: true, ..request }; 60]);
            return refusal(502, "Bad Gateway");
        }
        (StatusCode::CREATED, Json(self.view(is_gitlab, self.requests.len()))).into_response()
    }

    /// The newest first.
    fn list(&self, is_gitlab: bool, query: &str) -> Response {
        let url = reqwest::Url::parse(&format!("http://127.0.0.1/?{query}")).unwrap();
        let asked = |name: &str| url.query_pairs().find(|(key, _)| key == name).map(|(_, value)| value.into_owned());
        let branch =
            if is_gitlab { asked("source_branch") } else { asked("head").map(|head| head.replace("acme:", "")) };
        let is_asked = |it: &Request| {
            branch.as_ref().is_none_or(|branch| &it.branch == branch)
                && (it.state == "open" || asked("state").is_some())
        };
        let numbers =
            Vec::from_iter((1..=self.requests.len()).rev().filter(|number| is_asked(&self.requests[number - 1])));
        let [page, size] =
            [("page", 1), ("per_page", 20)].map(|(name, usual)| asked(name).map_or(usual, |it| it.parse().unwrap()));
        let items = Value::from_iter(
            numbers.iter().skip((page - 1) * size).take(size).map(|number| self.view(is_gitlab, *number)),
        );
        let link = (numbers.len() > page * size)
            .then(|| [("link", format!("<http://127.0.0.1:1/?page={}>; rel=\"next\"", page + 1))]);
        (link, Json(items)).into_response()
    }

    fn view(&self, is_gitlab: bool, number: usize) -> Value {
        let Request { branch, description, state, merges_itself, is_of_fork, .. } = &self.requests[number - 1];
        let (url, source) = (format!("https://git.example.com/{PROJECT}/pull/{number}"), 1 + u8::from(*is_of_fork));
        let merged_at = (*state == "merged").then_some("2026-01-01T00:00:00Z");
        if is_gitlab {
            return json!({
                "id": 1_000 + number, "iid": number, "web_url": url, "description": description, "merged_at": merged_at,
                "state": state.replace("open", "opened"), "merge_when_pipeline_succeeds": merges_itself,
                "source_branch": branch, "source_project_id": source, "target_project_id": 1,
            });
        }
        json!({
            "id": 1_000 + number, "node_id": format!("PR_{number}"), "number": number, "html_url": url, "body": description,
            "state": state.replace("merged", "closed"), "merged_at": merged_at, "auto_merge": merges_itself.then(|| json!({})),
            "head": { "ref": branch, "repo": { "id": source } }, "base": { "ref": "main", "repo": { "id": 1 } },
        })
    }
}

fn refusal(status: u16, message: &str) -> Response {
    (StatusCode::from_u16(status).unwrap(), Json(json!({ "message": message }))).into_response()
}
