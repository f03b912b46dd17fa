//! An approval is for the wave that the operator looked at.

use std::sync::atomic::{AtomicUsize, Ordering};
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

/// An API whose table call number `held` meets the barrier twice before it goes on.
fn slow_api(world: &World, held: usize, barrier: Arc<Barrier>) -> String {
    let (table, calls) = (world.endpoints.aws.clone(), Arc::new(AtomicUsize::new(0)));
    let proxy = serve(Router::new().fallback(async move |headers: HeaderMap, body: Bytes| {
        let forward = move || {
            if calls.fetch_add(1, Ordering::SeqCst) == held {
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

    // Calls 0 and 1 are for the roles and the audit log. Then come three reads, and the write.
    for (wave, held) in (1..).zip(2..=5) {
        assert_eq!(world.expect(&rollout, "AWAITING_APPROVAL")["wave"], wave);
        let (approve, barrier) = (format!("{rollout}/approve?wave={wave}"), Arc::new(Barrier::new(2)));
        let url = format!("{}/v1/{approve}", slow_api(&world, held, barrier.clone()));
        let slow = std::thread::spawn(move || Reply::of(http().post(url)));
        barrier.wait();
        world.post(&approve).ok();
        world.expect(&rollout, "AWAITING_APPROVAL");
        barrier.wait();
        slow.join().unwrap().assert_refused(409, &[&format!("wave {}", wave + 1)]);
    }
    world.assert_apps("e", &super::FIRST_APPS);
}
