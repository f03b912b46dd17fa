//! An approval is for the wave that the operator looked at.

use std::sync::atomic::{AtomicBool, Ordering};
use std::sync::{Arc, Barrier};

use axum::body::Bytes;
use axum::http::HeaderMap;
use axum::{Extension, Router};
use serde_json::{Value, json};
use tenantry_api::Api;
use tenantry_domain::access::Identity;
use tenantry_ops::Ops;
use tenantry_store::Store;

use crate::harness::{Reply, World, http, serve};

/// An API whose first table call with `words` in it meets the barrier twice before it goes on.
fn slow_api(world: &World, words: &'static str, barrier: Arc<Barrier>) -> String {
    let (table, has_waited) = (world.endpoints.aws.clone(), Arc::new(AtomicBool::new(false)));
    let proxy = serve(Router::new().fallback(async move |headers: HeaderMap, body: Bytes| {
        let forward = move || {
            if String::from_utf8_lossy(&body).contains(words) && !has_waited.swap(true, Ordering::SeqCst) {
                barrier.wait();
                barrier.wait();
            }
            let reply = http().post(table).headers(headers).body(body).send().unwrap();
            (reply.status(), reply.headers().clone(), reply.bytes().unwrap())
        };
        tokio::task::spawn_blocking(forward).await.unwrap()
    }));
    let store = Store::new(&tenantry_local::sdk_config(&proxy), world.endpoints.table.clone());
    let operator = Identity { name: "slow".into(), is_administrator: true, ..Identity::default() };
    serve(Api { ops: Ops { store, ..world.ops() }, ..world.api() }.router().layer(Extension(operator)))
}

#[test]
fn one_that_is_overtaken_at_any_moment_does_not_open_the_next_wave() {
    let tenants = ["a", "b", "c", "d", "e"];
    let world = World::with(&tenants);
    tenants.iter().for_each(|tenant| world.label(tenant, tenant));
    let waves = Value::from_iter(tenants.map(|tenant| json!({ "labels": { "ring": tenant }, "approval": true })));
    let rollout = world.start_waves(&["auth"], &json!({ "waves": waves }));

    // The reads of the rollout, its rows and the ledger, and the write.
    for (wave, words) in (1..).zip(["ROLLOUT#", "KeyConditionExpression", "APP#g", "UpdateExpression"]) {
        assert_eq!(world.expect(&rollout, "AWAITING_APPROVAL")["wave"], wave);
        let (approve, barrier) = (format!("{rollout}/approve?wave={wave}"), Arc::new(Barrier::new(2)));
        let url = format!("{}/v1/{approve}", slow_api(&world, words, barrier.clone()));
        let slow = std::thread::spawn(move || Reply::of(http().post(url)));
        barrier.wait();
        world.post(&approve).ok();
        world.expect(&rollout, "AWAITING_APPROVAL");
        barrier.wait();
        slow.join().unwrap().assert_refused(409, &[&format!("wave {}", wave + 1)]);
    }
    world.assert_apps("e", &super::FIRST_APPS);
}
