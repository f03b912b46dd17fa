//! The real functions and engines, with one invocation at a time in a fixed order.

use std::collections::{BTreeSet, VecDeque};
use std::path::PathBuf;
use std::sync::mpsc::{Receiver, channel};
use std::sync::{Arc, Mutex};

use axum::body::Body;
use axum::http::{HeaderMap, Request};
use axum::response::IntoResponse;
use axum::{Extension, Json, Router};
use jiff::Timestamp;
use serde_json::{Value, json};
use tempfile::TempDir;
use tenantry_domain::access::Identity;
use tenantry_local::{Engines, Folder, Functions, Stream};
use tenantry_runtime::Clock;
use tokio::net::TcpListener;
use tokio::task::JoinHandle;
use tower::ServiceExt;

use super::items::{self, Items};
use crate::harness::{Execution, GitHost, MANIFEST, Meter, RUNTIME, Repository, SimulatedCluster, ask};

pub struct Stepper {
    pub cluster: SimulatedCluster,
    pub tenants: Repository,
    host: GitHost,
    functions: Arc<Functions>,
    pub clock: Clock,
    pub meter: Arc<Mutex<Meter>>,
    api: Router,
    table: aws_sdk_dynamodb::Client,
    stream: Stream,
    /// The body of each `StartExecution`.
    starts: Receiver<Value>,
    started: BTreeSet<String>,
    executions: VecDeque<Execution>,
    /// `None` if nothing is recorded.
    items: Option<Items>,
    record: String,
    server: JoinHandle<()>,
    folder: Folder,
    _keep: (Engines, TempDir),
}

impl Stepper {
    /// With the group `g`, which has `auth` and `billing` on, and the plane `p`.
    pub fn new() -> Self {
        let mut flow = Self::start(&Value::Null);
        flow.record.clear();
        flow
    }

    /// With `count` tenants from `t0` on, and no record, which reads the whole table after each step.
    pub fn with_fleet(count: usize) -> Self {
        let mut flow = Self::new();
        flow.items = None;
        (0..count).for_each(|number| drop(flow.send(&format!("PUT tenants/t{number}"), &json!({ "app_plane": "p" }))));
        flow.run_to_end();
        flow
    }

    pub fn with_cluster() -> Self {
        Self::start(&json!({ "context": SimulatedCluster::CONTEXT }))
    }

    fn start(plane_cluster: &Value) -> Self {
        let (_runtime, root) = (RUNTIME.enter(), tempfile::tempdir().unwrap());
        let folder = Folder::lock(&root.path().join("dev")).unwrap();
        let images = ["auth", "billing", "search"].map(|name| (format!("saas/dev/{name}"), json!(["1.0.0", "2.0.0"])));
        std::fs::write(root.path().join("dev/registry.json"), Value::from_iter(images).to_string()).unwrap();
        let files =
            ["auth-back", "billing", "search"].map(|dir| (format!("tenants/default/apps/{dir}/app.yaml"), MANIFEST));
        Repository::create(root.path().join("template.git")).write(files);
        let tenants = Repository::create(root.path().join("tenants.git"));
        let cluster = SimulatedCluster::start(&tenants, "tenants");

        let listener = RUNTIME.block_on(TcpListener::bind("127.0.0.1:0")).unwrap();
        let endpoint = format!("http://{}", listener.local_addr().unwrap());
        let clock = Clock::default();
        let functions = Arc::new(Functions::new(&folder, &endpoint, Some(cluster.kubeconfig()), &clock).unwrap());
        let engines = Engines::start(&folder, functions.clone()).unwrap();
        let meter = Arc::<Mutex<Meter>>::default();
        let (aws, starts) = keeping_starts(engines.router(), meter.clone());
        let operator = Identity { name: "operator".into(), is_administrator: true, ..Identity::default() };
        let mut flow = Self {
            api: functions.api.clone().router().layer(Extension(operator)),
            table: aws_sdk_dynamodb::Client::new(&tenantry_local::sdk_config(&endpoint)),
            stream: Stream::open(&folder).unwrap(),
            server: RUNTIME.spawn(async { axum::serve(listener, aws).await.unwrap() }),
            host: GitHost::http(root.path()),
            started: BTreeSet::new(),
            executions: VecDeque::new(),
            items: Some(Items::new()),
            record: String::new(),
            _keep: (engines, root),
            folder,
            cluster,
            tenants,
            functions,
            clock,
            meter,
            starts,
        };
        flow.save(&["auth", "billing"], &Value::Null);
        let git = json!({ "url": flow.tenants_url(), "branch": "main", "path": "tenants" });
        flow.run("PUT app-planes/p", &json!({ "app_group": "g", "git": git, "cluster": plane_cluster }));
        flow
    }

    /// With `tenants` onboarded before the record starts.
    pub fn given(mut self, tenants: &[&str]) -> Self {
        tenants.iter().for_each(|tenant| self.onboard(tenant));
        self.record.clear();
        self
    }

    pub fn tenants_url(&self) -> String {
        format!("{}/tenants.git", self.host.url)
    }

    /// `a` is the canary.
    pub fn onboard(&mut self, tenant: &str) {
        let labels = if tenant == "a" { json!({ "ring": "canary" }) } else { json!({}) };
        self.run(&format!("PUT tenants/{tenant}"), &json!({ "app_plane": "p", "labels": labels }));
    }

    /// Each app is at 1.0.0 unless `:tag` follows.
    pub fn save(&mut self, apps: &[&str], further_fields: &Value) {
        let entry = |app: &&str| {
            let (name, tag) = app.split_once(':').unwrap_or((app, "1.0.0"));
            json!({ "repository_name": name, "tag": tag })
        };
        let mut group = json!({
            "env": "dev",
            "vars": { "replicas": 2 },
            "registry": { "prefix": "saas/dev/" },
            "template": { "url": format!("{}/template.git", self.host.url) },
            "docker_infos": Value::from_iter(apps.iter().map(entry)),
        });
        group.as_object_mut().unwrap().extend(further_fields.as_object().cloned().unwrap_or_default());
        self.run("PUT app-groups/g", &group);
    }

    /// `line` is a method and a path.
    pub fn send(&mut self, line: &str, body: &Value) -> Value {
        let (method, path) = line.split_once(' ').unwrap();
        let request = Request::builder().method(method).uri(format!("/v1/{path}"));
        let request = request.body(Body::from(body.to_string())).unwrap();
        let mut reply = RUNTIME.block_on(RUNTIME.spawn(ask(self.api.clone(), request))).unwrap().unwrap();
        self.record += &format!("# {line}: {} {}\n", reply["status"], reply["body"]["detail"]);
        self.note("api");
        reply["body"].take()
    }

    /// [`Self::send`], and all the work that follows.
    pub fn run(&mut self, line: &str, body: &Value) -> Value {
        let reply = self.send(line, body);
        self.run_to_end();
        reply
    }

    pub fn write_from_outside(&mut self, item: &Value) {
        let put = self.table.put_item().table_name(tenantry_local::TABLE);
        RUNTIME.block_on(put.set_item(Some(serde_dynamo::to_item(item).unwrap())).send()).unwrap();
        self.note("another program");
    }

    pub fn run_to_end(&mut self) {
        while let Some(execution) = self.next_execution() {
            self.step(execution);
        }
    }

    /// Until the executions have slept so long, or have ended.
    pub fn run_for(&mut self, mut seconds: u32) {
        while let Some(execution) = (seconds > 0).then(|| self.next_execution()).flatten() {
            seconds -= u32::from(execution.sleeps);
            self.step(execution);
        }
    }

    pub fn set_registry(&self, images: &Value) {
        std::fs::write(self.folder.path().join("registry.json"), images.to_string()).unwrap();
    }

    pub fn has_execution(&mut self) -> bool {
        self.next_execution().map(|execution| self.executions.push_front(execution)).is_some()
    }

    /// Goes on until an execution would invoke `function`, and drops that execution.
    pub fn kill_at(&mut self, function: &str) {
        while let Some(execution) = self.next_execution().filter(|execution| execution.function != function) {
            self.step(execution);
        }
    }

    /// Every lease has expired.
    pub fn sweep(&mut self) {
        self.invoke_sweeper(
            |functions| async move { Box::pin(functions.sweeper.sweep(Timestamp::MAX)).await.unwrap() },
        );
        self.run_to_end();
    }

    fn invoke_sweeper<F: Future<Output = ()> + Send + 'static>(&mut self, run: impl FnOnce(Arc<Functions>) -> F) {
        RUNTIME.block_on(RUNTIME.spawn(run(self.functions.clone()))).unwrap();
        self.note("sweeper");
    }

    /// The stream goes first, then the pipeline, and a rollout last.
    fn next_execution(&mut self) -> Option<Execution> {
        loop {
            let records = self.stream.next_batch().unwrap();
            if records.is_empty() {
                break;
            }
            let events = self.invoke("router", json!(records));
            self.note("router");
            if events.as_array().unwrap().iter().any(|event| event["kind"] == "rollout") {
                self.invoke_sweeper(|functions| async move { Box::pin(functions.sweeper.deliver()).await.unwrap() });
            }
        }
        let starts = self.starts.try_iter().filter(|start| self.started.insert(start["name"].to_string()));
        self.executions.extend(starts.map(|start| Execution::start(&start)));
        let first = self.executions.iter().position(|execution| execution.function != "rollout");
        self.executions.remove(first.unwrap_or(0))
    }

    fn step(&mut self, execution: Execution) {
        if execution.sleeps {
            self.clock.advance(1);
        }
        let reply = self.invoke(execution.function, execution.event.clone());
        self.note(format!("{} {}", execution.function, execution.event["step"].as_str().unwrap_or_default()).trim());
        self.executions.extend(execution.after(Ok(reply)));
    }

    fn invoke(&self, function: &'static str, event: Value) -> Value {
        let functions = self.functions.clone();
        RUNTIME
            .block_on(RUNTIME.spawn(async move { Box::pin(functions.invoke(function, &event)).await.unwrap() }))
            .unwrap()
    }

    fn note(&mut self, step: &str) {
        let Some(earlier) = &mut self.items else { return };
        let now = items::read(&self.table);
        if &now != earlier {
            self.record += &format!("## {step}\n{}\n", items::changes(earlier, &now));
            *earlier = now;
        }
    }

    pub fn assert_recorded(&self, name: &str) {
        let file = PathBuf::from(env!("CARGO_MANIFEST_DIR")).join(format!("../tests/snapshots/recorded/{name}.txt"));
        expect_test::expect_file![file].assert_eq(&items::with_names(&self.record));
    }
}

impl Drop for Stepper {
    fn drop(&mut self) {
        self.server.abort();
    }
}

/// The engines behind a meter, except that no execution starts.
fn keeping_starts(engines: Router, meter: Arc<Mutex<Meter>>) -> (Router, Receiver<Value>) {
    let (started, starts) = channel();
    let serve = async move |headers: HeaderMap, body: String| {
        if headers["x-amz-target"] == "AWSStepFunctions.StartExecution" {
            started.send(body.parse().unwrap()).unwrap();
            return Json(json!({ "executionArn": "started", "startDate": 0 })).into_response();
        }
        if let Some(refusal) = meter.lock().unwrap().refusal(&body.parse().unwrap()) {
            return refusal;
        }
        let mut request = Request::post("/").body(Body::from(body)).unwrap();
        *request.headers_mut() = headers;
        engines.oneshot(request).await.unwrap()
    };
    (Router::new().fallback(serve), starts)
}
