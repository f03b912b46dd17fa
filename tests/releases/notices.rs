use std::sync::{Arc, Mutex};

use axum::routing::post;
use axum::{Json, Router};
use serde_json::{Value, json};

use super::gated;
use crate::access::{self, call};
use crate::harness::{World, assert_mentions, eventually, run, serve};

#[test]
fn each_step_is_an_event_and_a_message_that_names_the_change_and_the_people() {
    let (world, heard) = (World::with(&["a", "b"]), Arc::<Mutex<Vec<String>>>::default());
    let posts = heard.clone();
    let hear =
        async move |Json(body): Json<Value>| posts.lock().unwrap().push(body["text"].as_str().unwrap().to_owned());
    let address = serve(Router::new().route("/s3cret", post(hear))) + "/s3cret\n";
    std::fs::write(world.dir.join("secrets.json"), json!({ "tenantry/integrations/g/releases": address }).to_string())
        .unwrap();
    world.label("a", "canary");
    world.amend("g", &json!({ "notify": { "slack": address } })).assert_refused(422, &["notify", "not the value"]);
    world.amend("g", &json!({ "strategy": gated(), "notify": { "slack": "releases" } })).ok();

    let (api, tags) = (access::deploy(&world, None), json!({ "tags": { "auth": "2.0.0" } }));
    call(&api, "<!channel>//tenantry/deployer", reqwest::Method::POST, "app-groups/g/deployments", &tags).ok();
    let rollout = world.rollout_with("g", "2.0.0", "AWAITING_APPROVAL");
    world.tenants.replace("tenants/b/apps/auth-back/app.yaml", ":1.0.0", ":by-hand");
    world.post(&format!("{rollout}/approve")).ok();
    world.expect(&rollout, "FAILED");
    let message =
        |words: &str| eventually(words, || heard.lock().unwrap().iter().find(|text| text.contains(words)).cloned());
    assert_mentions(
        &message("has halted"),
        &["auth-back 1.0.0 -&gt; 2.0.0", "Asked by: &lt;!channel&gt;", "Approved by: local-admin"],
    );
    run(&world, "rollback g --wait");
    for words in ["has started", "has finished wave 1 of 3", "awaits approval at wave 2", "is rolling back"] {
        message(words);
    }

    let events = std::fs::read_to_string(world.dir.join("events.jsonl")).unwrap();
    for name in
        ["Rollout started", "Rollout wave finished", "Rollout awaits approval", "Rollout halted", "Rollback started"]
    {
        assert_eq!(events.matches(name).count(), 1, "{name} in {events}");
    }
    assert!(!(world.traces() + &events).contains("s3cret"));
}
