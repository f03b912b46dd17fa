//! The `provision` handler against a CodeBuild that misbehaves on demand.

use std::sync::{Arc, Mutex};

use axum::Json;
use axum::body::Bytes;
use axum::http::{HeaderMap, StatusCode};
use base64::prelude::{BASE64_STANDARD, Engine};
use jiff::Timestamp;
use serde_json::{Value, json};
use tenantry_domain::claim::Phase;
use tenantry_domain::run::{Run, Step, StepInput};
use tenantry_domain::tenant::TenantState;
use tenantry_provision::{Builds, CodeBuild, Provision};
use tenantry_runtime::Clock;

use crate::harness::{RUNTIME, World, assert_mentions, serve};

/// It ignores idempotency tokens, as the real one does after five minutes.
#[derive(Default)]
struct Service {
    builds: Vec<Value>,
    refusal: Option<&'static str>,
    loses_reply: bool,
}

impl Service {
    fn answer(&mut self, operation: &str, request: &Value) -> Result<Value, &'static str> {
        Ok(match operation {
            "StartBuild" => {
                self.refusal.map_or(Ok(()), Err)?;
                let variables = &request["environmentVariablesOverride"];
                assert!(variables.as_array().unwrap().iter().all(|it| it["value"].as_str().unwrap().len() <= 4_096));
                let id = format!("{}:{}", request["projectName"].as_str().unwrap(), self.builds.len());
                let environment = json!({ "type": "LINUX_CONTAINER", "image": "x", "computeType": "x", "environmentVariables": variables });
                self.builds.push(json!({ "id": id, "buildStatus": "IN_PROGRESS", "environment": environment }));
                if std::mem::take(&mut self.loses_reply) {
                    return Err("ConnectionLost");
                }
                json!({ "build": self.builds.last() })
            }
            "ListBuildsForProject" => {
                json!({ "ids": Value::from_iter(self.builds.iter().rev().map(|build| build["id"].clone())) })
            }
            "BatchGetBuilds" => json!({ "builds": self.builds }),
            // From the end: an empty page, one of CodeBuild's own lines, the error, and the log's start.
            "GetLogEvents" => match request["nextToken"].as_str() {
                None => json!({ "events": [], "nextBackwardToken": "1" }),
                Some("1") => {
                    json!({ "events": [{ "message": "[Container] Phase complete\n" }], "nextBackwardToken": "2" })
                }
                Some("2") => json!({ "events": [{ "message": "Error: no quota\n" }], "nextBackwardToken": "3" }),
                Some(token) => json!({ "events": [], "nextBackwardToken": token }),
            },
            other => panic!("unexpected call {other}"),
        })
    }
}

struct Bench {
    world: World,
    service: Arc<Mutex<Service>>,
    provision: Provision,
}

fn run(id: &str) -> Run {
    serde_json::from_str(&include_str!("../../events/provision.json").replace("seoul", "p").replace("example", id))
        .unwrap()
}

impl Bench {
    /// A tenant that run `one` has claimed for a build, so that `dev`'s own pipeline leaves it alone.
    fn new() -> Self {
        let world = World::with(&[]);
        world.put("tenants/a", &json!({ "app_plane": "p", "vars": { "long": "한".repeat(3_000) } })).ok();
        world.expect("tenants/a", "SUCCESS");
        let mut plane = world.plane("tenants");
        plane["provisioner"] = json!({ "tenant_root": "tenant" });
        plane["cluster"] = json!({ "eks_name": "prod" });
        world.put("app-planes/p", &plane).ok();
        world.expect("app-planes/p", "SUCCESS");

        let service = Arc::<Mutex<Service>>::default();
        let shared = service.clone();
        let endpoint = serve(axum::Router::new().fallback(async move |headers: HeaderMap, body: Bytes| {
            let operation = headers["x-amz-target"].to_str().unwrap().rsplit('.').next().unwrap();
            match shared.lock().unwrap().answer(operation, &serde_json::from_slice(&body).unwrap()) {
                Ok(reply) => (StatusCode::OK, Json(reply)),
                Err(code) => (StatusCode::BAD_REQUEST, Json(json!({ "__type": code, "message": "as the test asked" }))),
            }
        }));
        let builds = Builds::CodeBuild(CodeBuild::new(&tenantry_local::sdk_config(&endpoint), "builds".into()));
        let bench =
            Self { provision: Provision { store: world.store(), builds, clock: Clock::default() }, world, service };
        bench.claim("one");
        bench
    }

    fn edit_state(&self, edit: impl FnOnce(&mut Value)) {
        let mut state = self.world.item("TENANT#a", "STATE");
        edit(&mut state);
        self.world.put_item(&state);
    }

    fn claim(&self, run: &str) {
        let expires_at = Timestamp::now() + jiff::SignedDuration::from_hours(1);
        let claim = json!({ "run": run, "expires_at": expires_at, "route": "onboarding", "operator": "test", "phase": "build" });
        self.edit_state(|state| state["claim"] = claim);
        self.world.put_item(&json!({ "PK": "PLANE#p", "SK": "WORK#a" }));
    }

    fn step(&self, id: &str) -> Result<Step, String> {
        RUNTIME
            .block_on(self.provision.handle(StepInput::Run(run(id))))
            .map(|next| next.step)
            .map_err(|error| error.to_string())
    }

    fn state(&self) -> TenantState {
        RUNTIME.block_on(self.world.store().tenant(&"a".parse().unwrap())).unwrap().unwrap().state().clone()
    }

    fn failure(&self) -> String {
        let Phase::Failed(failure) = self.state().work().claim.clone().unwrap().phase else {
            panic!("it did not fail")
        };
        failure.to_string()
    }

    fn end_last_build(&self, fields: Value) {
        let mut service = self.service.lock().unwrap();
        service.builds.last_mut().unwrap().as_object_mut().unwrap().extend(fields.as_object().unwrap().clone());
    }

    /// `others` are the project's builds.
    fn fill_the_queue(&self, others: &[Value]) {
        let mut builds = others.to_vec();
        builds.iter_mut().for_each(|build| build["id"] = json!("builds:other"));
        *self.service.lock().unwrap() =
            Service { builds, refusal: Some("AccountLimitExceededException"), loses_reply: false };
    }

    fn builds(&self) -> usize {
        self.service.lock().unwrap().builds.len()
    }
}

#[test]
fn a_full_queue_is_waited_out_and_a_lost_reply_starts_no_second_build() {
    let bench = Bench::new();
    bench.fill_the_queue(&[json!({ "buildStatus": "IN_PROGRESS", "startTime": Timestamp::now().as_second() })]);
    assert_eq!([bench.step("one"), bench.step("one")], [Ok(Step::Provision), Ok(Step::Provision)]);
    let waiting = bench.world.get("tenants/a");
    assert_mentions(&waiting["waiting_for"], &["as the test asked"]);
    assert!(waiting["deadline"].is_string(), "{waiting}");
    *bench.service.lock().unwrap() = Service { loses_reply: true, ..Service::default() };
    assert_eq!(bench.step("one"), Ok(Step::Provision));
    assert_eq!(bench.state().life().infra.build.clone().unwrap().id, None);
    assert_eq!([bench.step("one"), bench.step("one")], [Ok(Step::Provision), Ok(Step::Provision)]);
    assert_eq!(bench.builds(), 1);

    let variables = bench.service.lock().unwrap().builds[0]["environment"]["environmentVariables"].clone();
    let value = |name: &str| {
        variables.as_array().unwrap().iter().find(|it| it["name"] == name).unwrap()["value"].as_str().unwrap()
    };
    let names = ["ACTION", "CHANGE_SPEC", "TENANT_ID", "NAMESPACE", "ENV", "CLUSTER_NAME", "VARS"];
    assert_eq!(names.map(value), ["onboarding", "", "a", "a", "dev", "prod", ""]);
    let vars: Value = serde_json::from_str(&["VARS_1", "VARS_2", "VARS_3"].map(value).concat()).unwrap();
    assert_eq!(vars, json!({ "replicas": 2, "long": "한".repeat(3_000) }));
    assert_mentions(value("DOCKER_INFOS"), &["saas/dev/auth"]);

    let exported = json!([{ "name": "TENANTRY_OUTPUTS", "value": BASE64_STANDARD.encode(r#"{"bucket": "b"}"#) }]);
    bench.end_last_build(json!({ "buildStatus": "SUCCEEDED", "exportedEnvironmentVariables": exported }));
    assert_eq!(bench.step("one"), Ok(Step::SyncCluster));
    assert_eq!(json!(bench.state().life().infra.outputs), json!({ "bucket": "b" }));
}

#[test]
fn a_queue_that_does_not_move_fails_in_the_words_of_aws() {
    let (bench, long_ago) = (Bench::new(), Timestamp::now().as_second() - 7_200);
    let ended = json!({ "buildStatus": "SUCCEEDED", "startTime": long_ago, "endTime": long_ago });
    let stuck = json!({ "buildStatus": "IN_PROGRESS", "startTime": long_ago });
    for (others, seen) in
        [(vec![], "None of its builds"), (vec![ended], "None of its builds"), (vec![stuck], "stopped moving")]
    {
        bench.edit_state(|state| state["infra"] = json!({}));
        bench.claim("one");
        bench.fill_the_queue(&others);
        assert_eq!(bench.step("one"), Ok(Step::Finish));
        assert_mentions(&bench.failure(), &["as the test asked", seen, "L-9D07B6EF"]);
        assert!(!bench.state().life().infra.may_exist);
    }
}

#[test]
fn every_bad_end_shows_the_phase_the_last_lines_and_a_link() {
    let bench = Bench::new();
    for status in ["FAILED", "FAULT", "TIMED_OUT", "STOPPED"] {
        bench.claim(status);
        assert_eq!(bench.step(status), Ok(Step::Provision));
        let phases = json!([{ "phaseType": "INSTALL", "phaseStatus": "SUCCEEDED" }, { "phaseType": "BUILD", "phaseStatus": status }]);
        let logs = json!({ "groupName": "g", "streamName": "s", "deepLink": "https://console.example/log" });
        bench.end_last_build(json!({ "buildStatus": status, "phases": phases, "logs": logs }));
        assert_eq!(bench.step(status), Ok(Step::Finish));
        assert_mentions(&bench.failure(), &[status, "phase BUILD", "Error: no quota", "https://console.example/log"]);
        assert!(!bench.failure().contains("[Container]"));
    }
}

#[test]
fn a_takeover_waits_for_the_build_that_it_finds_and_redoes_it_only_if_the_order_changed() {
    let bench = Bench::new();
    bench.step("one").unwrap();
    bench.claim("two");
    bench.world.put("tenants/a", &json!({ "app_plane": "p" })).ok();
    assert_eq!([bench.step("one"), bench.step("two")], [Ok(Step::Finish), Ok(Step::Provision)]);
    assert_eq!(bench.builds(), 1);

    bench.end_last_build(json!({ "buildStatus": "SUCCEEDED" }));
    assert_eq!((bench.step("two"), bench.builds()), (Ok(Step::Provision), 2));
    bench.claim("three");
    bench.end_last_build(json!({ "buildStatus": "SUCCEEDED" }));
    assert_eq!((bench.step("three"), bench.builds()), (Ok(Step::SyncCluster), 2));
}

#[test]
fn a_project_that_cannot_be_started_fails_at_once_and_leaves_nothing_to_destroy() {
    let bench = Bench::new();
    bench.service.lock().unwrap().refusal = Some("ResourceNotFoundException");
    assert_eq!(bench.step("one"), Ok(Step::Finish));
    assert_mentions(&bench.failure(), &["refused to start builds"]);
    assert!(!bench.state().life().infra.may_exist);
}

#[test]
fn a_failure_that_a_takeover_finds_is_the_result() {
    let bench = Bench::new();
    bench.step("one").unwrap();
    bench.claim("two");
    bench.edit_state(|state| state["takeovers"] = json!(1));
    bench.end_last_build(json!({ "buildStatus": "FAILED" }));
    assert_eq!((bench.step("two"), bench.builds()), (Ok(Step::Finish), 1));
}

#[test]
fn a_start_that_keeps_going_wrong_fails_its_tenant_and_not_the_step() {
    let bench = Bench::new();
    bench.service.lock().unwrap().refusal = Some("SomethingNew");
    assert_eq!(bench.step("one"), Ok(Step::Provision));
    bench.edit_state(|state| state["infra"]["build"]["requested_at"] = json!(Timestamp::UNIX_EPOCH));
    assert_eq!(bench.step("one"), Ok(Step::Finish));
    assert_mentions(&bench.failure(), &["could not be started", "SomethingNew"]);
}

#[test]
fn a_plane_that_is_gone_fails_the_step_instead_of_spinning() {
    let bench = Bench::new();
    let elsewhere = Run { plane: "gone".parse().unwrap(), ..run("one") };
    assert_mentions(
        &RUNTIME.block_on(bench.provision.handle(StepInput::Run(elsewhere))).unwrap_err(),
        &["no plane gone"],
    );
}
