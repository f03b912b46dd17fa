//! A running `tenantry dev`.

use std::io::Read;
use std::path::{Path, PathBuf};
use std::process::{Child, Command, Stdio};

use reqwest::Method;
use reqwest::blocking::{Client, RequestBuilder};
use reqwest::header::HeaderMap;
use serde_json::Value;
use tenantry_local::Endpoints;

use super::{assert_mentions, eventually};

/// The program, with settings that keep it from any real AWS account.
pub fn tenantry() -> Command {
    let mut command = Command::new(env!("CARGO_BIN_EXE_tenantry"));
    command
        .env_remove("TENANTRY_URL")
        .env_remove("TENANTRY_TOKEN")
        .env("XDG_CONFIG_HOME", env!("CARGO_TARGET_TMPDIR"))
        .env("RUST_BACKTRACE", "0")
        .envs([
            ("AWS_ACCESS_KEY_ID", "test"),
            ("AWS_SECRET_ACCESS_KEY", "test"),
            ("AWS_ENDPOINT_URL", "http://127.0.0.1:1"),
            ("AWS_EC2_METADATA_DISABLED", "true"),
        ]);
    command
}

pub struct Dev {
    pub dir: PathBuf,
    pub endpoints: Endpoints,
    command: Command,
    child: Child,
    http: Client,
}

#[derive(Debug)]
pub struct Reply {
    pub status: u16,
    pub headers: HeaderMap,
    pub body: Value,
}

impl Reply {
    pub fn of(request: RequestBuilder) -> Self {
        let reply = request.send().unwrap();
        let (status, headers) = (reply.status().as_u16(), reply.headers().clone());
        Self { status, headers, body: reply.json().unwrap_or_default() }
    }

    #[track_caller]
    pub fn ok(self) -> Value {
        assert!((200..300).contains(&self.status), "{} {}", self.status, self.body);
        self.body
    }

    /// The path of the rollout that the request started.
    #[track_caller]
    pub fn rollout(self) -> String {
        format!("rollouts/{}", self.ok()["id"].as_str().unwrap())
    }

    #[track_caller]
    pub fn assert_refused(&self, status: u16, naming: &[&str]) {
        assert_eq!(self.status, status, "{}", self.body);
        assert_eq!(self.headers["content-type"], "application/problem+json");
        assert_eq!(self.body["status"], status);
        assert_mentions(self.body["detail"].as_str().unwrap(), naming);
    }
}

impl Dev {
    pub fn start(dir: &Path, configure: impl FnOnce(&mut Command)) -> Self {
        let mut command = tenantry();
        command.args(["dev", "--json", "--port", "0", "--dir"]).arg(dir).stdout(Stdio::piped());
        configure(&mut command);
        let (child, endpoints) = launch(&mut command);

        Self { dir: dir.to_owned(), endpoints, command, child, http: super::http() }
    }

    pub fn pid(&self) -> u32 {
        self.child.id()
    }

    /// `kill -9`.
    pub fn kill(&mut self) {
        self.child.kill().unwrap();
        self.child.wait().unwrap();
    }

    pub fn start_again(&mut self) {
        (self.child, self.endpoints) = launch(&mut self.command);
    }

    pub fn request(&self, method: Method, path: &str) -> RequestBuilder {
        self.http.request(method, format!("{}/v1/{path}", self.endpoints.api))
    }

    pub fn call(&self, method: Method, path: &str) -> Reply {
        Reply::of(self.request(method, path))
    }

    #[track_caller]
    pub fn get(&self, path: &str) -> Value {
        self.call(Method::GET, path).ok()
    }

    pub fn put(&self, path: &str, body: &Value) -> Reply {
        Reply::of(self.request(Method::PUT, path).json(body))
    }

    pub fn post(&self, path: &str) -> Reply {
        self.call(Method::POST, path)
    }

    pub fn post_json(&self, path: &str, body: &Value) -> Reply {
        Reply::of(self.request(Method::POST, path).json(body))
    }

    pub fn patch(&self, path: &str, body: &Value) -> Reply {
        Reply::of(self.request(Method::PATCH, path).json(body))
    }

    pub fn delete(&self, path: &str) -> Reply {
        self.call(Method::DELETE, path)
    }

    /// The resource, once no work on it waits or runs.
    #[track_caller]
    pub fn settled(&self, path: &str) -> Value {
        let is_busy = |body: &Value| ["READY", "IN_PROGRESS", "RUNNING"].iter().any(|status| body["status"] == *status);
        eventually(path, || Some(self.get(path)).filter(|body| !is_busy(body)))
    }

    #[track_caller]
    pub fn expect(&self, path: &str, status: &str) -> Value {
        let body = self.settled(path);
        assert_eq!(body["status"], status, "{body}");
        body
    }

    pub fn log(&self) -> String {
        std::fs::read_to_string(self.dir.join("dev.log")).unwrap_or_default()
    }
}

fn launch(command: &mut Command) -> (Child, Endpoints) {
    let mut child = command.spawn().unwrap();
    let stdout = child.stdout.as_mut().unwrap();
    let ready = serde_json::Deserializer::from_reader(stdout.by_ref()).into_iter().next();
    (child, ready.expect("`tenantry dev` ended before it was ready").unwrap())
}

impl Drop for Dev {
    fn drop(&mut self) {
        self.kill();
        if std::thread::panicking() {
            eprintln!("--- dev.log ---\n{}", self.log());
        }
    }
}
