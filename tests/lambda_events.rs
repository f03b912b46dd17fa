//! The sample events in `events/`, given to the handlers as AWS would give them.

use axum::response::Response;
use lambda_http::{Context, RequestExt};
use serde_json::{Value, json};
use tenantry_api::Gateway;
use tenantry_router::{Bus, Router};
use tenantry_store::stream::StreamBatch;
use tower::ServiceExt;

use crate::harness::{Moment, RUNTIME, World, assert_mentions, serve};

const DELIVERIES: [&str; 3] = [
    include_str!("../events/router-mapping.json"),
    include_str!("../events/router.json"),
    include_str!("../events/router-bus.json"),
];

fn deliver_each(world: &World) {
    let router =
        Router { dispatcher: world.dispatcher(), bus: Bus::new(&world.aws(), "default".into()), toolkit: None };
    for event in DELIVERIES.iter().chain(&DELIVERIES) {
        RUNTIME.block_on(router.handle(serde_json::from_str(event).unwrap())).unwrap();
    }
}

#[test]
fn each_form_of_delivery_wakes_the_same_tenant() {
    for event in DELIVERIES {
        let wakes = serde_json::from_str::<StreamBatch>(event).unwrap().wakes();
        assert_eq!(json!(wakes.tenants), json!(["tenant-a"]));
    }
    let history = DELIVERIES[1].replace("METADATA#DEFAULT", "HISTORY#2026-01-01T00:00:00.000000Z#0000000001");
    assert_eq!(serde_json::from_str::<StreamBatch>(&history).unwrap().wakes(), Default::default());
    assert_mentions(&serde_json::from_str::<StreamBatch>("{}").unwrap_err(), &["stream records"]);
}

#[test]
fn a_duplicate_stream_record_changes_nothing_whenever_it_comes() {
    let world = World::with(&["other", "tenant-a"]);
    // Another tenant's push holds the plane, so tenant-a's record stays READY.
    let push = world.host.hold_next_push(Moment::BeforePush);
    world.delete("tenants/other").ok();
    push.wait();
    let pushes = world.host.state().pushes;
    world.save(&["auth"]);
    let rollout = world.propagate();
    crate::harness::eventually("the mark", || (world.current("TENANT#tenant-a")["status"] == "READY").then_some(()));
    world.save(&["search"]);
    deliver_each(&world);

    let next_push = world.host.hold_next_push(Moment::BeforePush);
    push.release();
    next_push.wait();
    deliver_each(&world);
    next_push.release();
    world.expect(&rollout, "SUCCESS");

    let table = world.table();
    deliver_each(&world);
    assert_eq!(world.table(), table);
    world.assert_apps("tenant-a", &["auth-back"]);
    assert_eq!(world.host.state().pushes, pushes + 1);
}

fn through_gateway(world: &World, change: impl FnOnce(&mut Value), context: Option<Context>) -> Response {
    let mut event = serde_json::from_str(include_str!("../events/api.json")).unwrap();
    change(&mut event);
    let mut request = lambda_http::request::from_str(&event.to_string()).unwrap();
    if let Some(context) = context {
        request = request.with_lambda_context(context);
    }
    let gateway = Gateway { groups_claim: "cognito:groups".into(), admin_group: "tenantry-admin".into() };
    RUNTIME.block_on(gateway.in_front_of(world.api().router()).oneshot(request)).unwrap()
}

fn saving(group: &Value) -> impl FnOnce(&mut Value) {
    move |event| {
        event["rawPath"] = json!("/v1/app-groups/g");
        event["requestContext"]["http"]["method"] = json!("PUT");
        event["body"] = json!(group.to_string());
    }
}

#[test]
fn behind_api_gateway_the_token_names_the_caller_and_paths_are_refused() {
    let world = World::with(&[]);
    let send = |change: fn(&mut Value)| through_gateway(&world, change, None).status();
    let save = |group: Value| through_gateway(&world, saving(&group), None).status();

    assert_eq!(send(|_| {}), 200);
    assert_eq!(send(|event| drop(event["requestContext"]["authorizer"].take())), 401);
    let mut group = world.group(&["auth"]);
    assert_eq!(save(group.clone()), 200);
    assert_eq!(world.get("app-groups/g")["saved_by"], "operator@example.com");
    group["template"]["url"] = json!(world.template.path);
    assert_eq!(save(group), 422);
}

#[test]
fn a_request_that_would_outlast_its_lambda_is_answered_with_a_cause() {
    let world = World::with(&[]);
    let mut group = world.group(&["auth"]);
    let silent_host = serve(axum::Router::new().fallback(std::future::pending::<()>));
    group["template"]["url"] = json!(format!("{silent_host}/template.git"));
    let mut context = Context::default();
    context.deadline = u64::try_from(jiff::Timestamp::now().as_millisecond()).unwrap() + 2_000;

    let reply = through_gateway(&world, saving(&group), Some(context));
    assert_eq!(reply.status(), 503);
    let body = RUNTIME.block_on(axum::body::to_bytes(reply.into_body(), usize::MAX)).unwrap();
    assert_mentions(str::from_utf8(&body).unwrap(), &["ran out of time", "Git host"]);
    assert_eq!(world.get("app-groups/g")["version"], 1);
}

#[test]
fn a_lease_outlasts_every_task_of_the_state_machines() {
    for definition in
        [include_str!("../statemachines/pipeline.asl.json"), include_str!("../statemachines/rollout.asl.json")]
    {
        let definition: Value = serde_json::from_str(definition).unwrap();
        let tasks = definition["States"].as_object().unwrap().values().filter(|state| state["Type"] == "Task");
        let longest = tasks.map(|task| task["TimeoutSeconds"].as_i64().unwrap()).max().unwrap();
        assert!(longest < tenantry_domain::model::lease::STEP_LEASE.as_secs());
    }
}

#[test]
fn the_samples_of_the_steps_are_what_their_handlers_take() {
    assert!(serde_json::from_str::<tenantry_lifecycle::Call>(include_str!("../events/lifecycle.json")).is_ok());
    assert!(serde_json::from_str::<tenantry_rollout::Step>(include_str!("../events/rollout.json")).is_ok());
    assert!(serde_json::from_str::<tenantry_domain::run::Run>(include_str!("../events/git-update.json")).is_ok());
}

#[test]
fn each_finished_change_is_one_event() {
    let world = World::with(&["a"]);
    world.tenants.hook("pre-receive", "exit 1");
    let rollout = world.roll_out(&["auth"], "FAILED");
    world.tenants.hook("pre-receive", "exit 0");
    world.delete("tenants/a").ok();
    let events = crate::harness::eventually("the events", || {
        let lines = std::fs::read_to_string(world.dir.join("events.jsonl")).ok().filter(|text| text.ends_with('\n'))?;
        lines.contains("DELETED").then(|| {
            Value::from_iter(lines.lines().map(|line| serde_json::from_str::<Value>(line).unwrap()["detail"].take()))
        })
    });
    let column = |field| crate::harness::column(&events, field);
    let progress = "rollout_progress";
    assert_eq!(column("kind"), ["plane", "tenant", progress, "tenant", progress, "rollout", "tenant"]);
    assert_eq!(column("status"), ["SUCCESS", "SUCCESS", "RUNNING", "FAILED", "RUNNING", "FAILED", "DELETED"]);
    assert_eq!(
        [&events[3]["rollout"], &events[3]["route"], &events[6]["app_plane"]],
        [&rollout["id"], &json!("app-update"), &json!("p")]
    );
    assert_mentions(&events[3]["error"], &["protected"]);
}

#[test]
fn events_are_counted_as_embedded_metrics() {
    use tenantry_domain::model::request::Status::{Failed, Success};
    let event =
        |status| tenantry_domain::event::Event::Plane { app_plane: "p".parse().unwrap(), status, error: None.into() };
    let lines = json!(tenantry_router::metrics("prod", &[Success, Failed, Success].map(event)));
    assert_eq!(
        json!(["Status", "Changes"].map(|field| crate::harness::column(&lines, field))),
        json!([["FAILED", "SUCCESS"], [1, 2]])
    );
    let dimensions = lines[0]["_aws"]["CloudWatchMetrics"][0]["Dimensions"][0].as_array().unwrap();
    assert_eq!(
        Vec::from_iter(dimensions.iter().map(|name| &lines[0][name.as_str().unwrap()])),
        ["prod", "plane", "FAILED"]
    );
}
