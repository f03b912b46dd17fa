//! Roles, the audit log and signing in, with the API behind a stand-in for API Gateway's authorizer.

use std::collections::BTreeMap;
use std::io::{BufRead, BufReader};
use std::os::unix::fs::PermissionsExt;
use std::process::Stdio;
use std::sync::{Arc, Mutex};

use axum::extract::{Form, Query, Request};
use axum::response::Redirect;
use axum::routing::{get, post};
use axum::{Json, Router};
use base64::prelude::{BASE64_URL_SAFE_NO_PAD, Engine};
use lambda_http::RequestExt;
use reqwest::Method;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};
use tenantry_api::model::SignIn;
use tenantry_api::{Api, Gateway};

use crate::harness::{Moment, Ran, Reply, World, assert_mentions, column, http, serve, tenantry};

/// Serves the API. A token here is its claims in the open: `name`, then `/groups`, then `/scope`.
pub fn deploy(world: &World, sign_in: Option<SignIn>) -> String {
    let gateway = Gateway { groups_claim: "cognito:groups".into(), admin_group: "tenantry-admin".into() };
    let authorize = async |mut request: Request| {
        let token =
            request.headers().get("authorization").and_then(|value| value.to_str().ok()?.strip_prefix("Bearer "));
        let Some(parts) = token.map(|token| token.splitn(3, '/').map(str::to_owned).collect::<Vec<_>>()) else {
            return request;
        };
        let mut event: Value = serde_json::from_str(include_str!("../events/api.json")).unwrap();
        let groups = format!("[{}]", parts[1].replace(',', " "));
        event["requestContext"]["authorizer"]["jwt"]["claims"] =
            json!({ "sub": parts[0], "cognito:groups": groups, "scope": parts[2] });
        let claims = json!({ "sub": parts[0], "cognito:groups": Vec::from_iter(parts[1].split_terminator(',')) });
        let token = format!("Bearer header.{}.signature", BASE64_URL_SAFE_NO_PAD.encode(claims.to_string()));
        request.headers_mut().insert("authorization", token.parse().unwrap());
        request.with_request_context(lambda_http::request::from_str(&event.to_string()).unwrap().request_context())
    };
    serve(gateway.in_front_of(Api { sign_in, ..world.api() }.router()).layer(axum::middleware::map_request(authorize)))
}

const VIEWER: &str = "viewer/others,tenantry-viewer/tenantry/api";
pub const OPERATOR: &str = "operator/tenantry-operator/tenantry/api";
pub const ADMIN: &str = "admin/tenantry-admin/tenantry/api";
pub const DEPLOYER: &str = "ci//tenantry/deployer";
const SIGN_UP: &str = "shop//tenantry/sign-up";
const STRANGER: &str = "stranger/tenantry-admins,not-tenantry-operator/tenantry/api";

pub fn call(api: &str, token: &str, method: Method, path: &str, body: &Value) -> Reply {
    Reply::of(http().request(method, format!("{api}/v1/{path}")).bearer_auth(token).json(body))
}

#[test]
fn a_group_with_a_space_in_its_name_is_one_group() {
    let world = World::with(&[]);
    let api = deploy(&world, None);
    let permissions = |groups: &str| {
        call(&api, &format!("someone/{groups}/tenantry/api"), Method::GET, "me", &Value::Null).ok()["permissions"]
            .take()
    };
    for groups in ["ex tenantry-admin", "tenantry-admin ex,other", "[tenantry-admin]", "a] [tenantry-admin"] {
        assert_eq!(permissions(groups), json!([]), "{groups}");
    }
    assert_mentions(&permissions("ex staff,tenantry-admin"), &["manage_roles"]);
}

#[test]
fn every_operation_is_closed_to_strangers_and_open_to_just_its_roles() {
    let world = World::with(&[]);
    let api = deploy(&world, None);
    let mut allowed: BTreeMap<&str, Vec<String>> = BTreeMap::new();
    let mut operations = 0;
    for (route, item) in world.get("openapi.json")["paths"].as_object().unwrap() {
        let route = &route["/v1/".len()..];
        for method in [Method::GET, Method::PUT, Method::POST, Method::PATCH, Method::DELETE] {
            if item[method.as_str().to_lowercase()].is_null() || ["health", "auth"].contains(&route) {
                continue;
            }
            operations += 1;
            let path = route.replace(['{', '}'], "");
            Reply::of(http().request(method.clone(), format!("{api}/v1/{path}"))).assert_refused(401, &["login"]);
            for token in [STRANGER, VIEWER, DEPLOYER, SIGN_UP, OPERATOR, ADMIN] {
                if call(&api, token, method.clone(), &path, &Value::Null).status != 403 {
                    allowed.entry(token).or_default().push(format!("{method} {route}"));
                }
            }
        }
    }
    assert_eq!(allowed[STRANGER], ["GET me"]);
    assert_eq!(allowed[SIGN_UP], ["GET me", "POST tenants"]);
    let deploys = [
        "PUT app-groups/{id}/apps/{app}/tag",
        "GET app-groups/{id}/deployments",
        "POST app-groups/{id}/deployments",
        "GET app-groups/{id}/deployments/{number}",
        "POST app-groups/{id}/promote",
        "POST app-groups/{id}/propagate",
        "GET me",
        "GET rollouts",
        "GET rollouts/{id}",
        "GET rollouts/{id}/tenants",
    ];
    assert_eq!(allowed[DEPLOYER], deploys);
    let is_for_admins = |it: &String| {
        it == "GET candidates"
            || it.contains("roles")
            || ["audit", "backup", "restore", "probes"].iter().any(|route| it.contains(route))
            || (it.contains("planes")
                && !it.starts_with("GET")
                && !it.ends_with("/adopt")
                && !it.ends_with("/drift/fix"))
    };
    assert_eq!(allowed[OPERATOR], Vec::from_iter(allowed[ADMIN].iter().filter(|it| !is_for_admins(it)).cloned()));
    assert_eq!(allowed[VIEWER], Vec::from_iter(allowed[OPERATOR].iter().filter(|it| it.starts_with("GET")).cloned()));
    assert_eq!(allowed[ADMIN].len(), operations, "a route that the guard does not know is closed to admins too");
}

#[test]
fn only_an_admin_sets_a_git_url_a_cluster_or_a_provisioner_or_purges() {
    let world = World::with(&["a"]);
    let api = deploy(&world, None);
    let planner = json!({ "permissions": ["manage_planes"], "groups": ["tenantry-operator"] });
    call(&api, ADMIN, Method::PUT, "roles/planner", &planner).ok();
    let changed = |mut body: Value, field: &str, value: Value| {
        body[field] = value;
        body
    };
    let elsewhere = json!({ "url": format!("{}/tenants.git", world.host.url) });
    let table = world.table();
    for (path, body) in [
        ("app-groups/new", world.group(&[])),
        ("app-groups/g", changed(world.group(&[]), "template", elsewhere)),
        ("app-planes/new", world.plane("new")),
        ("app-planes/p", world.plane("moved")),
        ("app-planes/p", changed(world.plane("tenants"), "cluster", json!({ "eks_name": "prod" }))),
        ("app-planes/p", changed(world.plane("tenants"), "provisioner", json!({ "tenant_root": "tenant" }))),
    ] {
        call(&api, OPERATOR, Method::PUT, path, &body).assert_refused(403, &["set_sources"]);
    }
    call(&api, OPERATOR, Method::DELETE, "tenants/a?purge=true", &Value::Null).assert_refused(403, &["purge_tenants"]);
    assert_eq!(world.table(), table);

    call(&api, OPERATOR, Method::PUT, "app-groups/g", &world.group(&["auth"])).ok();
    let plane = changed(world.plane("tenants"), "env", json!("prod"));
    call(&api, OPERATOR, Method::PUT, "app-planes/p", &plane).ok();
    call(&api, ADMIN, Method::DELETE, "roles/planner", &Value::Null).ok();
    call(&api, OPERATOR, Method::PUT, "app-planes/p", &plane).assert_refused(403, &["manage_planes"]);
}

#[test]
fn a_deployer_ships_a_tag_but_not_someone_elses_saved_change() {
    let world = World::with(&["a"]);
    let api = deploy(&world, None);
    let ci = |line: &str| {
        tenantry().env("TENANTRY_URL", &api).env("TENANTRY_TOKEN", DEPLOYER).args(line.split(' ')).output().unwrap()
    };
    for line in ["group set-tag g auth 2.0.0", "propagate g --wait"] {
        assert!(ci(line).status.success(), "{line}");
    }
    assert_eq!(world.image("a", "auth-back"), "saas/dev/auth:2.0.0");
    assert_mentions(&world.tenants.message(), &["Operator: ci\n"]);

    world.save(&["auth:2.0.0"]);
    assert!(ci("group set-tag g auth 1.10").status.success());
    assert_mentions(&String::from_utf8_lossy(&ci("propagate g").stderr), &["more than tags"]);
    let push = world.host.hold_next_push(Moment::BeforePush);
    let rollout = call(&api, OPERATOR, Method::POST, "app-groups/g/propagate", &Value::Null).rollout();
    push.wait();
    assert_mentions(&String::from_utf8_lossy(&ci("propagate g").stderr), &["more than tags"]);
    push.release();
    world.expect(&rollout, "SUCCESS");
    assert!(ci("propagate g --wait").status.success());

    world.put("app-groups/other", &world.group(&["search"])).ok();
    let mut plane = world.plane("tenants");
    plane["app_group"] = json!("other");
    world.put("app-planes/p", &plane).ok();
    assert_mentions(&String::from_utf8_lossy(&ci("propagate other").stderr), &["more than tags"]);
}

#[test]
fn a_deployer_ships_no_tag_that_an_operator_drafted_or_stopped() {
    let world = World::with(&["canary", "rest"]);
    world.put("tenants/canary", &json!({ "app_plane": "p", "labels": { "ring": "canary" } })).ok();
    let api = deploy(&world, None);
    let set_tag = |token, app: &str, tag: &str| {
        call(&api, token, Method::PUT, &format!("app-groups/g/apps/{app}/tag"), &json!({ "tag": tag })).ok();
    };
    let propagate = |token| call(&api, token, Method::POST, "app-groups/g/propagate", &Value::Null);
    let mut group = world.group(&["auth", "billing", "c2c-park"]);
    group["strategy"] = json!({ "waves": [{ "labels": { "ring": "canary" } }, { "percent": 100, "approval": true }] });
    group["deadline_seconds"] = json!(60);
    world.put("app-groups/g", &group).ok();

    set_tag(OPERATOR, "auth", "2.0.0");
    set_tag(DEPLOYER, "auth", "2.0.0");
    set_tag(DEPLOYER, "billing", "1.10");
    propagate(DEPLOYER).assert_refused(403, &["saas/dev/auth:2.0.0, which someone else has saved"]);

    // Two pipelines do not block each other, and neither does an edit of the strategy.
    set_tag("other-ci//tenantry/deployer", "auth", "1.10");
    let rollout = propagate(DEPLOYER).rollout();
    world.expect(&rollout, "AWAITING_APPROVAL");
    world.post(&format!("{rollout}/cancel")).ok();
    set_tag(DEPLOYER, "billing", "2.0.0");
    propagate(DEPLOYER).assert_refused(403, &["saas/dev/auth:1.10, which was stopped"]);
    assert_eq!(world.image("rest", "auth-back"), "saas/dev/auth:1.0.0");

    // An operator's upgrade that awaits approval is carried on, behind the same gate.
    world.template.replace("tenants/default/apps/auth-back/app.yaml", "name: app", "name: server");
    world.put("app-groups/g", &group).ok();
    world.expect(&world.post("app-groups/g/upgrade").rollout(), "AWAITING_APPROVAL");
    set_tag(DEPLOYER, "billing", "2.0.0");
    let rollout = propagate(DEPLOYER).rollout();
    world.expect(&rollout, "AWAITING_APPROVAL");
    world.post(&format!("{rollout}/approve")).ok();
    world.expect(&rollout, "SUCCESS");
    assert_mentions(&world.tenants.read("tenants/rest/apps/auth-back/app.yaml"), &["name: server"]);
}

#[test]
fn roles_are_data_and_every_write_is_audited() {
    let world = World::with(&[]);
    let api = deploy(&world, None);
    let file = world.root.path().join("roles.yaml");
    std::fs::write(&file, "- {kind: Role, id: viewer, permissions: [read_audit], groups: [others]}\n- {kind: Role, id: admin, permissions: []}").unwrap();
    assert!(
        tenantry().args(["apply", "--url", &api, "--token", ADMIN, "-f"]).arg(file).output().unwrap().status.success()
    );
    call(&api, VIEWER, Method::GET, "tenants", &Value::Null).assert_refused(403, &["read", "viewer"]);
    call(&api, VIEWER, Method::DELETE, "app-planes/p", &Value::Null).assert_refused(403, &[]);
    call(&api, ADMIN, Method::PUT, "roles/x", &json!({ "permissions": ["fly"] }))
        .assert_refused(422, &["permissions", "fly"]);
    call(&api, ADMIN, Method::PUT, "roles/x", &json!({ "permissions": [], "groups": ["a b"] }))
        .assert_refused(422, &["groups"]);

    let audit = call(&api, VIEWER, Method::GET, "audit?limit=4", &Value::Null).ok()["items"].take();
    assert_eq!(column(&audit, "path"), ["/v1/roles/x", "/v1/roles/x", "/v1/app-planes/p", "/v1/roles/viewer"]);
    assert_eq!(
        json!(["caller", "status", "version"].map(|field| column(&audit, field))),
        json!([["admin", "admin", "viewer", "admin"], [422, 422, 403, 200], [null, null, null, 1]])
    );
}

type Fields = BTreeMap<String, String>;

/// An issuer that signs everybody in at once, checks PKCE, and gives a first token that has expired already.
fn issuer(revoked: Arc<Mutex<Fields>>) -> String {
    let asked = Arc::new(Mutex::new(Fields::new()));
    let noted = asked.clone();
    let authorize = async move |Query(query): Query<Fields>| {
        noted.lock().unwrap().clone_from(&query);
        Redirect::to(&format!("{}?code=the-code&state={}", query["redirect_uri"], query["state"]))
    };
    let token = async move |Form(form): Form<Fields>| {
        let asked = asked.lock().unwrap();
        assert_eq!(
            [&form["client_id"], &asked["scope"], &asked["code_challenge_method"]],
            ["cli", "openid tenantry/api", "S256"]
        );
        if form["grant_type"] == "refresh_token" {
            assert_eq!(form["refresh_token"], "again");
            return Json(json!({ "access_token": OPERATOR, "expires_in": 3600 }));
        }
        assert_eq!(BASE64_URL_SAFE_NO_PAD.encode(Sha256::digest(&form["code_verifier"])), asked["code_challenge"]);
        assert_eq!([&form["code"], &form["redirect_uri"]], ["the-code", &asked["redirect_uri"]]);
        Json(json!({ "access_token": STRANGER, "refresh_token": "again", "expires_in": 0 }))
    };
    let discover = async |headers: axum::http::HeaderMap| {
        let at = |path| format!("http://{}/{path}", headers["host"].to_str().unwrap());
        Json(json!({
            "authorization_endpoint": at("authorize"),
            "token_endpoint": at("token"),
            "revocation_endpoint": at("revoke"),
            "end_session_endpoint": at("logout"),
        }))
    };
    let revoke = async move |Form(form): Form<Fields>| *revoked.lock().unwrap() = form;
    serve(
        Router::new()
            .route("/.well-known/openid-configuration", get(discover))
            .route("/authorize", get(authorize))
            .route("/token", post(token))
            .route("/revoke", post(revoke)),
    )
}

#[test]
fn login_goes_through_the_browser_renews_its_token_and_keeps_it_private() {
    let world = World::with(&[]);
    let scopes = vec!["openid".into(), "tenantry/api".into()];
    let revoked = Arc::<Mutex<Fields>>::default();
    let api = deploy(&world, Some(SignIn { issuer: issuer(revoked.clone()), client_id: "cli".into(), scopes }));
    let command = |line: &str| {
        let mut command = tenantry();
        command.env("TENANTRY_URL", &api).env("XDG_CONFIG_HOME", world.root.path()).args(line.split(' '));
        command
    };
    let mut login =
        command("login --no-browser --port 0").stderr(Stdio::piped()).stdout(Stdio::piped()).spawn().unwrap();
    let mut prompt = String::new();
    BufReader::new(login.stderr.as_mut().unwrap()).read_line(&mut prompt).unwrap();
    let page = url::Url::parse(prompt.trim().rsplit(' ').next().unwrap()).unwrap();
    let (_, callback) = page.query_pairs().find(|(name, _)| name == "redirect_uri").unwrap();
    assert_eq!(http().get(format!("{callback}?code=planted&state=guess")).send().unwrap().status(), 400);
    assert_eq!(http().get(page).send().unwrap().status(), 200);

    assert_mentions(&String::from_utf8_lossy(&login.wait_with_output().unwrap().stdout), &["operator", "save_groups"]);
    let sessions = world.root.path().join("tenantry/sessions.json");
    assert_eq!(sessions.metadata().unwrap().permissions().mode() & 0o777, 0o600);
    assert!(command("group disable g billing").output().unwrap().status.success());
    assert_eq!(world.get("app-groups/g")["saved_by"], "operator");
    let logout = Ran::of(&mut command("logout --no-browser"));
    assert_mentions(&logout.stderr, &["/logout?client_id=cli&logout_uri=", "%2Fconsole%2F"]);
    assert_eq!(
        (logout.code, json!(*revoked.lock().unwrap())),
        (Some(0), json!({ "client_id": "cli", "token": "again" }))
    );
    assert_mentions(&String::from_utf8_lossy(&command("group list").output().unwrap().stderr), &["tenantry login"]);
}
