//! What the API promises about versions, history, pages and harmless edits.

use reqwest::Method;
use serde_json::{Value, json};

use crate::harness::{Reply, World, column};

#[test]
fn a_get_sent_back_as_a_put_changes_nothing() {
    let world = World::with(&["a"]);
    world.put("image-settings/tool", &json!({ "alias": "도구" })).ok();
    let table = world.table();
    for path in ["roles/viewer", "image-settings/tool", "app-groups/g", "app-planes/p", "tenants/a"] {
        let body = world.get(path);
        let reply = world.put(path, &body);
        assert_eq!((reply.status, reply.body), (200, body));
    }
    let mut group = world.get("app-groups/g");
    group["vars"]["replicas"] = json!(2.0);
    world.put("app-groups/g", &group).ok();
    assert_eq!(world.table(), table);
}

#[test]
fn a_stale_if_match_is_refused() {
    let world = World::with(&["a"]);
    world.put("image-settings/tool", &json!({})).ok();
    for (path, field) in
        [("image-settings/tool", "alias"), ("app-groups/g", "env"), ("app-planes/p", "env"), ("tenants/a", "env")]
    {
        let Reply { headers, mut body, .. } = world.call(Method::GET, path);
        let request = |method| world.request(method, path).header("If-Match", &headers["etag"]);
        body[field] = json!("first");
        Reply::of(request(Method::PUT).json(&body)).ok();
        body[field] = json!("second");
        Reply::of(request(Method::PUT).json(&body)).assert_refused(412, &["If-Match"]);
        Reply::of(request(Method::DELETE)).assert_refused(412, &["If-Match"]);
        assert_eq!(world.get(path)[field], "first");
    }
}

#[test]
fn saves_at_the_same_time_each_get_a_version() {
    let world = World::with(&[]);
    std::thread::scope(|scope| {
        for app in ["auth", "billing", "c2c-park"] {
            let dev = &world.dev;
            scope.spawn(move || dev.put(&format!("app-groups/g/apps/{app}/tag"), &json!({ "tag": "2.0.0" })).ok());
        }
    });
    let group = world.get("app-groups/g");
    assert_eq!(
        (&group["version"], json!(column(&group["docker_infos"], "tag"))),
        (&json!(4), json!(["2.0.0", "2.0.0", "2.0.0"]))
    );
}

#[test]
fn each_save_writes_who_a_summary_and_the_list_before() {
    let world = World::with(&[]);
    let first = world.get("app-groups/g");
    world.save(&["auth:2.0.0", "billing", "search"]);
    world.put("image-settings/auth", &json!({ "alias": "인증" })).ok();
    world.save(&["auth:2.0.0", "billing", "search"]);

    let history = world.get("app-groups/g/history")["items"].take();
    let summaries = [
        "changed: docker_infos",
        "on: search; off: c2c-park-back; tag: auth-back 1.0.0 -> 2.0.0",
        "created; on: auth-back, billing, c2c-park-back",
    ];
    assert_eq!(column(&history, "summary"), summaries);
    assert_eq!(
        (&history[1]["saved_by"], &history[1]["docker_infos_before"]),
        (&json!("local-admin"), &first["docker_infos"])
    );
    assert_eq!(world.item("APP#g", "VERSION#0000000001")["docker_infos"], first["docker_infos"]);
}

#[test]
fn harmless_edits_start_nothing_and_a_status_makes_no_history() {
    let world = World::with(&["a"]);
    world.put("app-groups/other", &world.group(&["search"])).ok();
    let states = || {
        let mut state = world.item("TENANT#a", "STATE");
        // Its copy of the request follows the edit.
        state.as_object_mut().unwrap().retain(|name, _| !name.starts_with("accepted") && name != "revision");
        [state, world.current("PLANE#p")["attempt"].take()]
    };
    let before = states();

    let edit = json!({ "app_plane": "p", "display_name": "에이", "labels": { "ring": "one" } });
    assert_eq!(world.put("tenants/a", &edit).ok()["status"], "SUCCESS");
    let mut plane = world.plane("tenants");
    plane["app_group"] = json!("other");
    assert_eq!(world.put("app-planes/p", &plane).ok()["status"], "SUCCESS");
    assert_eq!(states(), before);
    let history = Vec::from_iter(
        world.table().into_iter().filter(|item| item["record_type"] == "HISTORY" && item["PK"] != "APP#g"),
    );
    assert_eq!(column(&json!(history), "PK"), ["APP#other", "PLANE#p", "TENANT#a"]);

    assert_eq!(world.expect(&world.propagate(), "SUCCESS")["counts"]["total"], 0);
    world.expect(&world.post("app-groups/other/propagate").rollout(), "SUCCESS");
    assert_eq!(world.assert_apps("a", &["search"])["app_group"], "other");
}

#[test]
fn every_list_pages_by_cursor() {
    let world = World::with(&["a", "b", "c"]);
    for name in ["one", "two", "three"] {
        world.put(&format!("image-settings/{name}"), &json!({})).ok();
        world.put(&format!("app-groups/{name}"), &world.group(&[])).ok();
        world.put(&format!("app-planes/{name}"), &world.plane(name)).ok();
        world.expect(&format!("app-planes/{name}"), "SUCCESS");
    }
    let rollouts = [["auth"], ["billing"], ["search"]].map(|apps| world.roll_out(&apps, "SUCCESS")["id"].take());
    assert_eq!(column(&world.get("rollouts")["items"], "id"), Vec::from_iter(rollouts.iter().rev()));

    for path in [
        "image-settings",
        "app-groups",
        "app-planes",
        "tenants",
        "rollouts",
        "app-groups/g/history",
        "app-groups/g/plan",
    ] {
        let (mut paged, mut cursor) = (Vec::new(), json!(""));
        while let Some(next) = cursor.as_str() {
            let mut page = Reply::of(world.request(Method::GET, path).query(&[("limit", "2"), ("cursor", next)])).ok();
            paged.push(page["items"].as_array().unwrap().clone());
            cursor = page["next"].take();
        }
        assert_eq!((paged.len(), json!(paged.concat())), (2, world.get(path)["items"].take()), "{path}");
    }
}

#[test]
fn everything_can_be_deleted_in_order() {
    let world = World::with(&["a"]);
    world.put("image-settings/tool", &json!({})).ok();
    let rollout = world.propagate();
    world.expect(&rollout, "SUCCESS");
    for path in ["tenants/a", "app-planes/p"] {
        world.delete(path).ok();
        world.expect(path, "DELETED");
    }
    for path in ["app-groups/g", "image-settings/tool", &rollout] {
        assert_eq!(world.delete(path).status, 204);
    }
    for list in ["tenants", "app-planes", "app-groups", "image-settings", "rollouts"] {
        assert_eq!(world.get(list)["items"], json!([]), "{list}");
    }
    assert!(world.tenants.blobs().is_empty());
    world.set_up(&["a"]);
}

#[test]
fn the_openapi_document_covers_the_routes_and_has_no_loose_reference() {
    let world = World::with(&["a"]);
    let document = world.get("openapi.json");
    let rollout = world.propagate();
    world.put("image-settings/tool", &json!({})).ok();
    let probe = format!("probes/{}", world.post("probes").ok()["id"].as_str().unwrap());
    let paths = document["paths"].as_object().unwrap();
    assert!(paths["/v1/app-groups/{id}/propagate"]["post"]["responses"]["202"].is_object());
    world.post_json("app-groups/g/deployments", &json!({ "tags": { "auth": "1.10" } })).ok();
    for (path, item) in paths.iter().filter(|(_, item)| item["get"].is_object()) {
        let known = [
            ("app-groups/{id}", "app-groups/g"),
            ("planes/{id}", "planes/p"),
            ("tenants/{id}", "tenants/a"),
            ("{name}", "tool"),
            ("{number}", "1"),
            ("{tenant}", "a"),
            ("v1/candidates", &format!("v1/candidates?url={}/template.git", world.host.url)),
            ("v1/fleet", "v1/fleet?at=2026-01-01"),
            ("roles/{id}", "roles/viewer"),
            ("rollouts/{id}", &rollout),
            ("probes/{id}", &probe),
        ];
        world.get(
            &known.iter().fold(path.to_owned(), |path, (pattern, real)| path.replace(pattern, real))["/v1/".len()..],
        );
        assert!(item["get"]["responses"]["default"].is_object());
    }
    for reference in document.to_string().split("\"$ref\":\"#").skip(1).map(|rest| rest.split('"').next().unwrap()) {
        assert!(document.pointer(reference).is_some_and(Value::is_object), "{reference}");
    }
}
