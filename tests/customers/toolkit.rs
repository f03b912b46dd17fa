//! The Toolkit's requests in awkward orders. The deployment test has the ordinary one, over a bus.

use serde_json::{Value, json};
use tenantry_router::{Bus, Toolkit};
use tenantry_runtime::Clock;

use super::APPS;
use crate::harness::{RUNTIME, World, assert_mentions};

const TENANT: &str = "t-5f0c9a1e7b2d4c3a";

fn send(world: &World, request: &str, tier: &str) {
    let toolkit = Toolkit {
        store: world.store(),
        clock: Clock::default(),
        bus: Bus::new(&world.aws(), "sbt".into()),
        source: "sbt.application.plane".into(),
        plane: "p".parse().unwrap(),
    };
    let detail = json!({
        "tenantRegistrationId": "0b1c2d3e-0000-4000-8000-000000000001",
        "tenantId": "5f0c9a1e-7b2d-4c3a-9e8f-0123456789ab",
        "tenantName": "Acme",
        "tier": tier,
    });
    let event = json!({ "detail-type": format!("sbt_aws_{request}Request"), "detail": detail });
    RUNTIME.block_on(Box::pin(toolkit.take(serde_json::from_value(event).unwrap()))).unwrap();
}

fn answers(world: &World) -> Vec<Value> {
    let events = std::fs::read_to_string(world.dir.join("events.jsonl")).unwrap();
    let events = events.lines().map(|line| line.parse::<Value>().unwrap());
    events.filter(|event| event["source"] == "sbt.application.plane").collect()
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
    assert_eq!(answers(&world)[0]["detail-type"], "sbt_aws_deprovisionSuccess");
    assert_eq!(world.get("tenants")["items"], json!([]));
}
