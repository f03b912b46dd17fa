use std::collections::BTreeMap;
use std::process::{Child, Command, Stdio};
use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, Mutex};

use axum::http::HeaderMap;
use axum::routing::{get, post};
use axum::{Form, Json, Router};
use serde_json::{Value, json};

use crate::harness::{Repository, World, assert_mentions, eventually, http, run, serve};

fn with_gate(prometheus: &Value, query: &str, soak_seconds: u32) -> World {
    let world = World::with(&["a", "b"]);
    run(&world, r#"tenant set a --label ring=canary --var host=a"}.example --wait"#).ok();
    let metrics = json!([{ "name": "error rate", "query": query, "max": 0.05 }]);
    let wave = json!({ "labels": { "ring": "canary" }, "soak_seconds": soak_seconds, "metrics": metrics });
    world.amend("g", &json!({ "strategy": { "waves": [wave], "auto_rollback": true, "prometheus": prometheus } })).ok();
    world
}

#[test]
fn no_data_and_no_answer_never_pass_and_each_query_has_its_credential() {
    let (asked, answer) = (
        Arc::<Mutex<Vec<String>>>::default(),
        Arc::new(Mutex::new(json!({ "status": "error", "error": "overloaded" }))),
    );
    let (noted, given) = (asked.clone(), answer.clone());
    let query = async move |headers: HeaderMap, Form(form): Form<BTreeMap<String, String>>| {
        noted.lock().unwrap().push(format!("{:?} {}", headers["authorization"], form["query"]));
        Json(given.lock().unwrap().clone())
    };
    let url = serve(Router::new().route("/prom/api/v1/query", post(query))) + "/prom";
    let world =
        with_gate(&json!({ "url": url, "token_secret": "metrics" }), r#"errors{host="${{ tenant.vars.host }}"}"#, 1);
    let answer_with = |result: Value| {
        *answer.lock().unwrap() = json!({ "status": "success", "data": { "resultType": "vector", "result": result } })
    };

    run(&world, "deploy g auth=2.0.0").ok();
    let rollout = world.rollout_with("g", "2.0.0", "RUNNING");
    let waits_for =
        |words| eventually(words, || world.get(&rollout)["waiting_for"].to_string().contains(words).then_some(()));
    waits_for("no secret tenantry/integrations/g/metrics");
    std::fs::write(world.dir.join("secrets.json"), json!({ "tenantry/integrations/g/metrics": "s3cret" }).to_string())
        .unwrap();
    waits_for("overloaded");
    answer_with(json!([{ "value": [0, "NaN"] }]));
    waits_for("has no data");
    assert_eq!(world.image("b", "auth-back"), "saas/dev/auth:1.0.0");
    answer_with(json!([{ "value": [0, "0.01"] }]));
    world.expect(&rollout, "SUCCESS");
    assert_eq!(asked.lock().unwrap().pop().unwrap(), r#""Bearer s3cret" errors{host="a\"}.example"}"#);

    answer_with(json!([]));
    let mut strategy = world.get("app-groups/g")["strategy"].take();
    strategy["prometheus"] = json!({ "url": url, "sigv4": true });
    world.amend("g", &json!({ "strategy": strategy, "deadline_seconds": 2 })).ok();
    let ran = run(&world, "deploy g auth=1.10 --wait");
    ran.assert_failed(&["rolled back"]);
    assert_mentions(&ran.stdout, &["error rate has no data"]);
    assert_mentions(&asked.lock().unwrap().pop().unwrap(), &["AWS4-HMAC-SHA256", "/aps/aws4_request"]);
    assert_eq!(["a", "b"].map(|id| world.image(id, "auth-back")), ["saas/dev/auth:2.0.0"; 2]);
}

struct Running(Child);

impl Drop for Running {
    fn drop(&mut self) {
        self.0.kill().unwrap();
        self.0.wait().unwrap();
    }
}

#[test]
#[ignore = "needs prometheus"]
fn a_real_prometheus_lets_a_sound_release_through_and_has_one_with_rising_errors_rolled_back() {
    let port = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
    let url = format!("http://127.0.0.1:{port}");
    let rate = |name| {
        format!(r#"sum(rate({name}{{tenant="${{{{ tenant.id }}}}", host=~"${{{{ tenant.vars.host }}}}"}}[4s]))"#)
    };
    let world = with_gate(&json!({ "url": url }), &format!("{} / {}", rate("errors_total"), rate("requests_total")), 8);

    // The canary's app, which fails half of its requests while Git has it at 2.0.0.
    let (tenants, counts) = (Repository { path: world.tenants.path.clone() }, [(); 2].map(|()| AtomicU64::new(0)));
    let state = Arc::new((tenants, counts));
    let app = serve(Router::new().route(
        "/metrics",
        get(async move || {
            let (tenants, [requests, errors]) = &*state;
            let failing = if tenants.read("tenants/a/apps/auth-back/app.yaml").contains("2.0.0") { 50 } else { 1 };
            let line = |name, count: &AtomicU64, more| {
                format!(
                    "{name}{{tenant=\"a\",host=\"a\\\"}}.example\"}} {}\n",
                    count.fetch_add(more, Ordering::Relaxed)
                )
            };
            line("requests_total", requests, 100) + &line("errors_total", errors, failing)
        }),
    ));
    let job = json!({ "job_name": "app", "scrape_interval": "1s", "static_configs": [{ "targets": [app["http://".len()..]] }] });
    std::fs::write(world.root.path().join("prometheus.yml"), json!({ "scrape_configs": [job] }).to_string()).unwrap();
    let mut program = Command::new("prometheus");
    program.arg(format!("--web.listen-address=127.0.0.1:{port}")).current_dir(world.root.path()).stderr(Stdio::null());
    let _prometheus = Running(program.spawn().expect("this test needs the prometheus program"));
    eventually("Prometheus", || http().get(format!("{url}/-/ready")).send().ok().filter(|it| it.status().is_success()));

    run(&world, "deploy g auth=1.10 --wait").ok();
    let ran = run(&world, "deploy g auth=2.0.0 --wait");
    ran.assert_failed(&["rolled back"]);
    assert_mentions(&ran.stdout, &["error rate", "above 0.05"]);
    assert_eq!(["a", "b"].map(|id| world.image(id, "auth-back")), ["saas/dev/auth:1.10"; 2]);
    assert!(!world.tenants.git(&["log", "--patch", "main", "--", "tenants/b"]).contains("2.0.0"));
}
