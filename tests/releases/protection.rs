use reqwest::Method;
use serde_json::{Value, json};

use super::gated;
use crate::access::{self, ADMIN, OPERATOR, call};
use crate::harness::{World, column};

#[test]
fn in_a_protected_group_nobody_approves_their_own_and_only_an_admin_weakens_a_gate() {
    let world = World::with(&["a", "b"]);
    world.label("a", "canary");
    world.amend("g", &json!({ "strategy": gated(), "protected": true })).ok();
    let api = access::deploy(&world, None);
    let save = |token, pointer: &str, value: Value| {
        let mut group = world.get("app-groups/g");
        *group.pointer_mut(pointer).unwrap() = value;
        call(&api, token, Method::PUT, "app-groups/g", &group)
    };
    for (pointer, value) in [
        ("/protected", json!(false)),
        ("/strategy", Value::Null),
        ("/strategy/waves/1/approval", json!(false)),
        ("/strategy/waves/0/labels", json!({ "ring": "all" })),
        ("/strategy/waves/0/max_failures", json!(5)),
    ] {
        save(OPERATOR, pointer, value).assert_refused(403, &["protected", "manage_protection"]);
    }
    save(OPERATOR, "/strategy/auto_rollback", json!(true)).ok();
    assert_eq!(save(OPERATOR, "/protected", Value::Null).ok()["protected"], true);

    call(&api, OPERATOR, Method::POST, "app-groups/g/deployments", &json!({ "tags": { "auth": "2.0.0" } })).ok();
    let rollout = world.rollout_with("g", "2.0.0", "AWAITING_APPROVAL");
    call(&api, OPERATOR, Method::POST, &format!("{rollout}/approve"), &Value::Null)
        .assert_refused(403, &["someone else"]);
    call(&api, ADMIN, Method::POST, &format!("{rollout}/approve"), &Value::Null).ok();
    world.expect(&rollout, "SUCCESS");
    world.delete(&rollout).assert_refused(409, &["protected"]);
    save(ADMIN, "/strategy", Value::Null).ok();
}

#[test]
fn a_token_for_dev_can_change_nothing_in_prod_by_any_route() {
    let world = World::with(&["a"]);
    world.add_stage("prod", &json!({ "strategy": { "waves": [{ "percent": 100, "approval": true }] } }));
    world.run_all(&["deploy prod auth=2.0.0", "deploy prod billing=2.0.0", "deploy g auth=1.10 --wait"]);
    let rollout = world.rollout_with("prod", "2.0.0", "AWAITING_APPROVAL");
    let mut permissions = world.get("me")["permissions"].as_array().unwrap().clone();
    let role =
        |permissions: &[Value]| json!({ "permissions": permissions, "groups": ["developers"], "app_groups": ["g"] });
    world.put("roles/dev", &role(&permissions)).assert_refused(422, &["cannot be limited"]);
    permissions.retain(|it| {
        !["read_audit", "save_image_settings", "set_sources", "manage_roles"].contains(&it.as_str().unwrap())
    });
    world.put("roles/dev", &role(&permissions)).ok();
    world.sweep_now();
    let (api, table, commit) = (access::deploy(&world, None), world.table(), world.tenants.head());

    for token in ["someone/developers/tenantry/api", "ci//tenantry/deployer:g"] {
        for (route, item) in world.get("openapi.json")["paths"].as_object().unwrap() {
            let path = route["/v1/".len()..]
                .replace("rollouts/{id}", &rollout)
                .replace("{id}", "prod")
                .replace("{tenant}", "prod");
            let path = path.replace("{app}", "auth").replace("{name}", "auth").replace("{number}", "2");
            for method in item
                .as_object()
                .unwrap()
                .keys()
                .filter(|name| *name != "parameters")
                .map(|name| name.to_uppercase().parse::<Method>().unwrap())
            {
                let reply = call(&api, token, method.clone(), &path, &json!({ "app_plane": "prod", "id": "new" }));
                let is_harmless =
                    method == Method::GET && !route.contains('{') && !reply.body.to_string().contains("prod");
                assert!(
                    reply.status == 403 || is_harmless,
                    "{token}: {method} {path}: {} {}",
                    reply.status,
                    reply.body
                );
            }
        }
        let mut moved = world.plane("tenants");
        moved["app_group"] = json!("prod");
        for (method, path, body) in [
            (Method::PUT, "app-planes/p", moved),
            (Method::PUT, "tenants/new", json!({ "app_plane": "prod" })),
            (Method::PUT, "tenants/prod", json!({ "app_plane": "p" })),
            (Method::POST, "app-planes/p/adopt", json!({ "tenants": ["prod"] })),
            (Method::POST, "app-groups/g/promote", json!({ "from": "prod" })),
            (Method::GET, "tenants/a/diagnosis?against=prod", Value::Null),
        ] {
            call(&api, token, method, path, &body).assert_refused(403, &[]);
        }
    }
    assert_eq!((world.table(), world.tenants.head()), (table, commit));

    let own = |token, method, path, body: Value| call(&api, token, method, path, &body).ok();
    own("ci//tenantry/deployer:g", Method::POST, "app-groups/g/deployments", json!({ "tags": { "auth": "2.0.0" } }));
    own("someone/developers/tenantry/api", Method::PUT, "tenants/new", json!({ "app_plane": "p" }));
    assert_eq!(
        column(&own("someone/developers/tenantry/api", Method::GET, "tenants", Value::Null)["items"], "id"),
        ["a", "new"]
    );
}
