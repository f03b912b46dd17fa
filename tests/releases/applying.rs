use serde_json::{Value, json};

use super::APPS;
use crate::harness::{GitHost, World, assert_mentions, run};

fn record(kind: &str, id: &str, mut body: Value) -> Value {
    (body["kind"], body["id"]) = (json!(kind), json!(id));
    body
}

#[test]
fn it_shows_each_change_and_leaves_the_tags_of_ci_alone() {
    let world = World::on(GitHost::http);
    let write = |apps: &[&str], replicas: u32| {
        let mut follower = world.group(apps);
        follower["promote_from"] = json!("g");
        follower["docker_infos"] = world.group(&APPS)["docker_infos"].take();
        let records = [
            record("AppGroup", "after", follower),
            record("AppGroup", "g", world.group(apps)),
            record("AppPlane", "p", world.plane("tenants")),
            record("Tenant", "a", json!({ "app_plane": "p", "vars": { "replicas": replicas } })),
        ];
        std::fs::write(world.dir.join("all.json"), json!(records).to_string()).unwrap();
    };
    write(&APPS, 2);
    assert_eq!(run(&world, "apply -f all.json --dry-run").ok().matches("would be created").count(), 4);
    assert_eq!(world.table(), [Value::Null; 0]);
    world.run_all(&["apply -f all.json --wait", "deploy g auth=2.0.0 billing=2.0.0 --wait"]);
    assert_eq!(run(&world, "apply -f all.json").ok().matches("unchanged").count(), 4);

    write(&["auth", "billing:1.10", "c2c-park"], 5);
    world.sweep_now();
    let (table, changes) = (world.table(), ["[saas/dev/billing].tag: \"2.0.0\" -> \"1.10\"", "vars.replicas: 2 -> 5"]);
    assert_mentions(&run(&world, "apply -f all.json --dry-run").ok(), &changes);
    assert_eq!(world.table(), table);
    assert_mentions(&run(&world, "apply -f all.json --wait").ok(), &changes);
    run(&world, "propagate g --wait").ok();
    assert_eq!(
        [world.image("a", "auth-back"), world.image("a", "billing")],
        ["saas/dev/auth:2.0.0", "saas/dev/billing:1.10"]
    );
}
