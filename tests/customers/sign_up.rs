use reqwest::Method;
use serde_json::{Value, json};

use super::CLAIM;
use crate::harness::{Reply, World, run};

fn sign_up(world: &World, key: &str, body: &Value) -> Reply {
    Reply::of(world.request(Method::POST, "tenants").header("Idempotency-Key", key).json(body))
}

#[test]
fn it_only_ever_creates_and_a_request_can_be_repeated() {
    let world = World::with(&["old"]);
    let body = json!({ "id": "new", "app_plane": "p", "display_name": "New" });
    let replies = std::thread::scope(|scope| {
        [(); 3].map(|()| scope.spawn(|| sign_up(&world, "one", &body).status)).map(|it| it.join().unwrap())
    });
    assert_eq!(replies, [201; 3]);
    assert_eq!(world.assert_apps("new", &["auth-back", "billing", "c2c-park-back"])["display_name"], "New");
    assert_eq!(world.get("app-planes/p")["tenants"], 2);

    let table = world.table();
    assert_eq!(sign_up(&world, "one", &body).ok()["status"], "SUCCESS");
    sign_up(&world, "two", &body).assert_refused(409, &["new is taken"]);
    sign_up(&world, "one", &json!({ "id": "other", "app_plane": "p" })).assert_refused(422, &["Idempotency-Key"]);
    world.post_json("tenants", &json!({ "id": "old", "app_plane": "p" })).assert_refused(409, &["old is taken"]);
    world.post_json("tenants", &json!({ "id": "Not Valid", "app_plane": "p" })).assert_refused(422, &["id"]);
    assert_eq!(world.table(), table);

    world.delete("tenants/old").ok();
    world.expect("tenants/old", "DELETED");
    world.post_json("tenants", &json!({ "id": "old", "app_plane": "p" })).assert_refused(409, &["old is taken"]);
}

#[test]
fn it_does_not_take_over_a_folder_that_has_no_record_even_if_that_is_what_it_would_render() {
    let world = World::with(&["acme"]);
    world.tenants.write([("tenants/acme/base/claim.yaml", CLAIM)]);
    run(&world, "tenant forget acme").ok();
    let tree = world.tenants.head();

    sign_up(&world, "one", &json!({ "id": "acme", "app_plane": "p" })).ok();
    assert_eq!(world.expect("tenants/acme", "FAILED")["error_code"], "name_taken");
    world.post("tenants/acme/retry").ok();
    assert_eq!(world.expect("tenants/acme", "FAILED")["error_code"], "name_taken");
    world.delete("tenants/acme").ok();
    world.expect("tenants/acme", "DELETED");
    assert_eq!(world.tenants.head(), tree);
}
