//! The Toolkit's requests in awkward orders. The deployment test has the ordinary one, over a bus.

use aws_types::SdkConfig;
use serde_json::{Value, json};
use tenantry_local::TABLE;
use tenantry_router::{Bus, Toolkit};
use tenantry_runtime::Clock;
use tenantry_store::Store;

use super::APPS;
use crate::harness::{RUNTIME, Refusal, World, assert_mentions, run};

const TENANT: &str = "t-5f0c9a1e7b2d4c3a";
pub const TOOLKIT_SOURCE: &str = "sbt.application.plane";

pub fn toolkit_on(aws: &SdkConfig, plane: &str) -> Toolkit {
    Toolkit {
        store: Store::new(aws, TABLE.to_owned()),
        clock: Clock::default(),
        bus: Bus::new(aws, "sbt".into()),
        source: TOOLKIT_SOURCE.into(),
        plane: plane.parse().unwrap(),
    }
}

fn send(world: &World, request: &str, tier: &str) {
    send_as(world, request, request, tier);
}

fn send_as(world: &World, id: &str, request: &str, tier: &str) {
    let detail = json!({
        "tenantRegistrationId": "0b1c2d3e-0000-4000-8000-000000000001",
        "tenantId": "5f0c9a1e-7b2d-4c3a-9e8f-0123456789ab",
        "tenantName": "Acme",
        "tier": tier,
    });
    let event = json!({ "id": id, "detail-type": format!("sbt_aws_{request}Request"), "detail": detail });
    RUNTIME.block_on(Box::pin(toolkit_on(&world.aws(), "p").take(serde_json::from_value(event).unwrap()))).unwrap();
}

fn answers(world: &World) -> Vec<Value> {
    let events = std::fs::read_to_string(world.dir.join("events.jsonl")).unwrap();
    let events = events.lines().map(|line| line.parse::<Value>().unwrap());
    events.filter(|event| event["source"] == TOOLKIT_SOURCE).collect()
}

#[test]
fn a_wrong_tier_is_answered_and_a_repeat_makes_no_second_tenant() {
    let world = World::with(&[]);
    world.put("app-groups/g", &world.tiered(&APPS)).ok();
    send(&world, "onboarding", "gold");
    assert_mentions(&answers(&world)[0], &["sbt_aws_provisionFailure", "Failed to provision tenant.", "gold"]);

    (0..2).for_each(|_| send(&world, "onboarding", "basic"));
    assert_eq!(world.assert_apps(TENANT, &["auth-back"])["display_name"], "Acme");
    (0..2).for_each(|_| send(&world, "offboarding", "basic"));
    world.expect(&format!("tenants/{TENANT}"), "DELETED");
    send(&world, "onboarding", "basic");
    world.expect(&format!("tenants/{TENANT}"), "DELETED");
}

#[test]
fn an_onboarding_that_comes_after_its_offboarding_makes_nothing() {
    let world = World::with(&[]);
    send(&world, "offboarding", "basic");
    send(&world, "onboarding", "basic");
    assert_mentions(&answers(&world)[0], &["sbt_aws_deprovisionFailure", "nothing was removed"]);
    assert_eq!(world.get("tenants")["items"], json!([]));
}

#[test]
fn a_forgotten_tenant_is_not_called_deleted_and_can_be_offboarded_once_it_is_adopted() {
    let (world, path) = (World::with(&[]), format!("tenants/{TENANT}"));
    send(&world, "onboarding", "basic");
    world.expect(&path, "SUCCESS");
    run(&world, &format!("tenant forget {TENANT}")).ok();
    send(&world, "offboarding", "basic");
    assert_mentions(&answers(&world)[0], &["sbt_aws_deprovisionFailure", "adopt it"]);

    run(&world, &format!("adopt p --tenant {TENANT}")).ok();
    send(&world, "offboarding", "basic");
    assert_mentions(&answers(&world)[1], &["sbt_aws_deprovisionFailure", "is protected"]);
    assert_eq!(world.tenants.folders("tenants"), [TENANT]);

    world.patch(&path, &json!({ "protected": false })).ok();
    send(&world, "offboarding", "basic");
    world.expect(&path, "DELETED");
    assert_eq!(world.tenants.folders("tenants"), [""; 0]);
}

#[test]
fn a_repeat_neither_undoes_a_call_off_nor_touches_a_successor() {
    let (world, path) = (World::with(&[]), format!("tenants/{TENANT}"));
    send(&world, "onboarding", "basic");
    world.expect(&path, "SUCCESS");
    let tree = world.tenants.head();

    world.host.state().refusal = Some(Refusal { path: "tenants.git", status: 404, retry_after: None });
    send(&world, "offboarding", "basic");
    world.expect(&path, "FAILED");
    world.host.state().refusal = None;
    world.delete(&format!("{path}/offboarding")).ok();
    send(&world, "offboarding", "basic");
    world.expect(&path, "SUCCESS");
    assert_eq!(world.tenants.head(), tree);

    send_as(&world, "another", "offboarding", "basic");
    world.expect(&path, "DELETED");
    world.onboard(&[TENANT]);
    let tree = world.tenants.head();
    ["onboarding", "offboarding"].into_iter().for_each(|request| send(&world, request, "basic"));
    world.expect(&path, "SUCCESS");
    assert_eq!(world.tenants.head(), tree);
    assert_eq!(answers(&world), [Value::Null; 0], "a repeat was refused");
}
