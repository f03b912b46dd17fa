//! What the console needs from the server. `scripts/test-console` tests the console itself, in a browser.

use axum::routing::get;
use axum::{Json, Router};
use base64::prelude::{BASE64_STANDARD, Engine};
use jsonwebtoken::jwk::Jwk;
use jsonwebtoken::{Algorithm, EncodingKey, Header};
use reqwest::Method;
use serde_json::{Value, json};
use sha2::{Digest, Sha256};

use crate::harness::{Dev, Reply, World, assert_mentions, column, http, serve};

#[test]
fn the_consoles_copy_of_the_openapi_document_is_current() {
    let path = concat!(env!("CARGO_MANIFEST_DIR"), "/../console/openapi.json");
    let copy: Value = serde_json::from_str(&std::fs::read_to_string(path).unwrap()).unwrap();
    let folder = tempfile::tempdir().unwrap();
    let served = Dev::start(folder.path(), |dev| _ = dev.arg("--empty")).get("openapi.json");
    assert!(copy == served, "run `curl -s 127.0.0.1:7878/v1/openapi.json | jq . >console/openapi.json` beside `dev`");
}

#[test]
fn every_screen_gets_the_one_page_under_a_policy_that_allows_only_its_own_code() {
    let folder = tempfile::tempdir().unwrap();
    let (file, script) = (folder.path().join("page.html"), "let tags = '<style><script>';");
    let page = |script| format!("<script type=\"module\">{script}</script><style>p{{}}</style>");
    std::fs::write(&file, page(script)).unwrap();
    let dev = Dev::start(&folder.path().join("dev"), |dev| _ = dev.args(["--empty", "--console"]).arg(&file));
    let get = |path: &str| http().get(format!("{}{path}", dev.endpoints.api));

    for path in ["/", "/console", "/console/tenants/a"] {
        assert_eq!(get(path).send().unwrap().text().unwrap(), page(script));
    }
    let headers = get("/console/").send().unwrap().headers().clone();
    let allowed = |kind, text| format!("{kind}-src 'sha256-{}';", BASE64_STANDARD.encode(Sha256::digest(text)));
    let policy = headers["content-security-policy"].to_str().unwrap();
    assert_mentions(policy, &["default-src 'none'", &allowed("script", script), &allowed("style", "p{}")]);

    let again = || get("/console/").header("if-none-match", &headers["etag"]).send().unwrap().status();
    assert_eq!(again(), 304);
    std::fs::write(&file, page("deployed()")).unwrap();
    assert_eq!(again(), 200);
}

#[test]
fn with_an_issuer_dev_takes_only_its_access_tokens() {
    let new_key = || {
        let pem = rcgen::KeyPair::generate_for(&rcgen::PKCS_RSA_SHA256).unwrap().serialize_pem();
        EncodingKey::from_rsa_pem(pem.as_bytes()).unwrap()
    };
    let key = new_key();
    let mut public = Jwk::from_encoding_key(&key, Algorithm::RS256).unwrap();
    public.common.key_id = Some("k".into());
    let discovery = async |headers: axum::http::HeaderMap| {
        let issuer = format!("http://{}", headers["host"].to_str().unwrap());
        Json(json!({ "issuer": issuer, "jwks_uri": format!("{issuer}/keys") }))
    };
    let keys = get(Json(json!({ "keys": [public] })));
    let issuer = serve(Router::new().route("/.well-known/openid-configuration", get(discovery)).route("/keys", keys));
    let folder = tempfile::tempdir().unwrap();
    let dev =
        Dev::start(folder.path(), |dev| _ = dev.args(["--empty", "--oidc-client-id", "c", "--oidc-issuer", &issuer]));

    let me = |key: &EncodingKey, (claim, value): (&str, Value)| {
        let expiry = jiff::Timestamp::now().as_second() + 600;
        let mut claims = json!({
            "iss": issuer, "client_id": "c", "exp": expiry, "sub": "viewer", "scope": "openid tenantry/api",
            "groups": ["others", "tenantry-viewer"],
        });
        claims[claim] = value;
        let header = Header { kid: Some("k".into()), ..Header::new(Algorithm::RS256) };
        Reply::of(dev.request(Method::GET, "me").bearer_auth(jsonwebtoken::encode(&header, &claims, key).unwrap()))
    };
    assert_eq!(me(&key, ("aud", json!(["c"]))).ok(), json!({ "name": "viewer", "permissions": ["read"] }));
    assert_eq!(me(&new_key(), ("aud", json!("c"))).status, 401);
    for (claim, value) in [
        ("iss", json!("x")),
        ("aud", json!("x")),
        ("client_id", json!("x")),
        ("exp", json!(1)),
        ("scope", json!("openid")),
    ] {
        assert_eq!(me(&key, (claim, value)).status, 401, "{claim}");
    }
    assert_eq!((dev.call(Method::GET, "tenants").status, dev.get("auth")["issuer"].take()), (401, json!(issuer)));
}

#[test]
fn a_tenants_requests_a_rollouts_tenants_and_a_new_groups_candidates_can_be_listed() {
    let world = World::with(&["a", "b"]);
    let rollout = world.roll_out(&["auth"], "SUCCESS")["id"].take();
    let history = world.get("tenants/a/history")["items"].take();
    assert_eq!(json!(column(&history, "change_spec")), json!(["app-images:update:g", null]));

    let first = world.get(&format!("rollouts/{}/tenants?limit=1", rollout.as_str().unwrap()));
    let row = json!({ "tenant": "a", "wave": 1, "outcome": "succeeded", "error": null, "error_code": null, "error_kind": null, "next_step": null, "pin": null });
    assert_eq!(first, json!({ "items": [row], "next": "a" }));
    let preview = world.get(&format!("candidates?url={}/template.git&prefix=saas/dev/", world.host.url));
    assert_eq!(preview, world.get("app-groups/g/candidates"));
}
