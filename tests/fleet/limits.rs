//! Step Functions' limits, counted in the engine's own history of each execution.

use aws_sdk_dynamodb::types::{PutRequest, WriteRequest};
use aws_sdk_sfn::types::{ExecutionStatus, HistoryEvent};
use serde_json::{Value, json};
use tenantry_rollout::ROUNDS_PER_EXECUTION;

use super::gated;
use crate::harness::{RUNTIME, World, eventually};

const HISTORY_EVENTS: usize = 25_000;
const PAYLOAD_BYTES: usize = 262_144;

impl World {
    pub(super) fn running_rollouts(&self) -> Vec<String> {
        self.execution_arns(&tenantry_local::state_machines().rollout_arn, Some(ExecutionStatus::Running))
    }

    /// Each history's number of events, of tasks, and its largest payload.
    fn measure(&self, machine: &str) -> Vec<(usize, usize, usize)> {
        let measure = |events: Vec<HistoryEvent>| {
            let outputs = events.iter().filter_map(|event| event.state_exited_event_details()?.output());
            let tasks = events.iter().filter(|event| event.task_scheduled_event_details().is_some()).count();
            Some((events.len(), tasks, outputs.map(str::len).max()?))
        };
        self.histories(machine).into_iter().filter_map(measure).collect()
    }
}

#[test]
fn waiting_for_approval_costs_no_history_and_a_long_rollout_hands_over_in_time() {
    let world = World::with(&["a", "b"]);
    world.label("a", "canary");
    let rollout = world.start_waves(&["auth"], &gated());
    world.expect(&rollout, "AWAITING_APPROVAL");
    eventually("the execution to end", || world.running_rollouts().is_empty().then_some(()));
    let machine = tenantry_local::state_machines().rollout_arn;
    let before = world.measure(&machine);
    assert!(!before.is_empty());

    let sweeper = world.sweeper();
    for day in 1..=5 {
        RUNTIME.block_on(sweeper.sweep(jiff::Timestamp::now() + jiff::SignedDuration::from_hours(24 * day))).unwrap();
    }
    assert_eq!(world.measure(&machine), before);
    world.post(&format!("{rollout}/approve")).ok();
    world.expect(&rollout, "SUCCESS");
    for (events, tasks, payload) in world.measure(&machine) {
        let at_handover = events.div_ceil(tasks) * (ROUNDS_PER_EXECUTION as usize + 2);
        assert!(at_handover < HISTORY_EVENTS && payload < PAYLOAD_BYTES, "{events} events in {tasks} tasks");
    }

    let soaking = world.start_waves(&["auth:2.0.0"], &json!({ "waves": [{ "percent": 50, "soak_seconds": 864_000 }] }));
    eventually("the soak", || world.get(&soaking)["soak_until"].is_string().then_some(()));
    let first = world.running_rollouts();
    world.soak_for(&soaking, 0);
    eventually("a new execution", || world.running_rollouts().iter().any(|arn| !first.contains(arn)).then_some(()));
}

/// All but 100 are pinned, because a debug build would take over ten minutes to push to every one. The rollout
/// still sorts, counts and lists them all, and it is the rollout that spans planes.
#[test]
#[ignore = "takes minutes"]
fn a_rollout_that_covers_10_000_tenants_stays_within_the_limits() {
    let names: Vec<String> = (0..99).map(|number| format!("moving{number}")).chain(["seed".to_owned()]).collect();
    let world = World::with(&names.iter().map(String::as_str).collect::<Vec<_>>());
    let (request, mut state) = (world.current("TENANT#seed"), world.item("TENANT#seed", "STATE"));
    state["pin"] = json!({ "by": "test", "at": jiff::Timestamp::now(), "reason": "many" });
    state["applied"]["apps"] = json!({});
    let mut items = Vec::new();
    for plane in ["q", "r", "s", "t"] {
        world.put(&format!("app-planes/{plane}"), &world.plane(plane)).ok();
        world.expect(&format!("app-planes/{plane}"), "SUCCESS");
        for id in (0..2_475).map(|number| format!("{plane}{number}")) {
            let (mut request, mut state, key) = (request.clone(), state.clone(), json!(format!("TENANT#{id}")));
            (request["PK"], state["PK"], request["app_plane"], state["plane"]) =
                (key.clone(), key.clone(), json!(plane), json!(plane));
            items.extend([request, state, json!({ "PK": format!("PLANE#{plane}"), "SK": key, "tenant": id })]);
        }
    }
    let table = aws_sdk_dynamodb::Client::new(&world.aws());
    for batch in items.chunks(25) {
        let put =
            |item: &Value| PutRequest::builder().set_item(Some(serde_dynamo::to_item(item).unwrap())).build().unwrap();
        let puts = batch.iter().map(|item| WriteRequest::builder().put_request(put(item)).build()).collect();
        RUNTIME.block_on(table.batch_write_item().request_items(&world.endpoints.table, puts).send()).unwrap();
    }

    let rollout = world.start_waves(&["auth:2.0.0"], &json!({ "waves": [{ "percent": 5 }, { "percent": 25 }] }));
    let (machines, key) = (tenantry_local::state_machines(), rollout.replace("rollouts/", "ROLLOUT#"));
    let mut measures = Vec::new();
    // The engine forgets an execution a minute after its end. The rollout's own lease is the bound against hanging.
    let mut is_running = true;
    while is_running {
        std::thread::sleep(std::time::Duration::from_secs(5));
        is_running = world.current(&key)["status"] == "RUNNING";
        measures.extend([&machines.rollout_arn, &machines.pipeline_arn].into_iter().flat_map(|arn| world.measure(arn)));
    }
    let counts = world.expect(&rollout, "SUCCESS")["counts"].take();
    assert_eq!((&counts["total"], &counts["succeeded"]), (&json!(10_000), &json!(100)));
    let (events, payload) =
        (measures.iter().map(|it| it.0).max().unwrap(), measures.iter().map(|it| it.2).max().unwrap());
    println!("the longest history has {events} events, and the largest payload {payload} bytes");
    assert!(events < HISTORY_EVENTS && payload < PAYLOAD_BYTES);
}
