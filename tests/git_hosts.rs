//! Credentials, and hosts that say no.

use std::sync::Arc;
use std::sync::atomic::{AtomicUsize, Ordering};

use axum::Json;
use axum::http::HeaderMap;
use jsonwebtoken::{Algorithm, DecodingKey, Validation};
use serde_json::{Value, json};

use crate::harness::{GitHost, Refusal, World, assert_mentions, eventually, serve};

fn token(world: &World, token: &str) {
    world.set_git_credentials(&json!({ world.host.name(): { "type": "token", "token": token } }));
}

#[test]
#[cfg_attr(not(target_os = "linux"), ignore = "only Linux takes a certificate authority from SSL_CERT_FILE")]
fn over_https_a_token_works_until_it_expires_and_never_shows() {
    let world = World::on(GitHost::https);
    world.host.state().required = Some("x-access-token:first-s3cret".into());
    world
        .put("app-groups/g", &world.group(&[]))
        .assert_refused(422, &["template.url", "no credential", world.host.name()]);
    token(&world, "first-s3cret");
    world.set_up(&["a"]);

    world.save(&["auth"]);
    world.host.state().required = Some("x-access-token:second-s3cret".into());
    let requests = world.host.state().seen.len();
    world.expect(&world.propagate(), "FAILED");
    let tenant = world.get("tenants/a");
    assert_mentions(&json!([tenant["error"], tenant["next_step"]]), &["expired", "git-credentials"]);
    assert_eq!(world.host.state().seen.len(), requests + 2, "the API and the writer each try once");

    token(&world, "second-s3cret");
    world.post("tenants/a/retry").ok();
    world.assert_apps("a", &["auth-back"]);
    for text in [world.traces(), world.tenants.git(&["log", "--patch", "main"])] {
        assert!(!text.contains("s3cret"), "{text}");
    }
}

#[test]
fn an_unknown_certificate_is_refused_before_the_token_is_sent() {
    let world = World::on(GitHost::https);
    let other = GitHost::https(world.root.path());
    world.set_git_credentials(&json!({ other.name(): { "type": "token", "token": "s3cret" } }));
    let mut group = world.group(&[]);
    group["template"]["url"] = json!(format!("{}/template.git", other.url));
    world.put("app-groups/g", &group).assert_refused(422, &["certificate", "ca_pem"]);
    assert_eq!(other.state().seen, [""; 0]);
}

#[test]
fn a_host_is_trusted_by_its_own_authority_and_gets_commits_by_its_own_author() {
    let mut world = World::on(GitHost::http);
    world.host = GitHost::https(world.root.path());
    let other = GitHost::https(world.root.path());
    let authority = world.host.certificate.clone().unwrap().replace('\n', "\r\n");
    let author = json!({ "name": "배포 Bot", "email": "bot@example.com" });
    let entry = json!({ "type": "token", "token": "s3cret", "ca_pem": authority, "author": author });
    world.set_git_credentials(&json!({ world.host.name(): entry, other.name(): { "ca_pem": authority } }));
    world.host.state().required = Some("x-access-token:s3cret".into());
    world.set_up(&["a"]);
    let signed = world.tenants.git(&["log", "-1", "--format=%an %ae %ce", "main"]);
    assert_eq!(signed.trim(), "배포 Bot bot@example.com bot@example.com");

    let mut group = world.group(&[]);
    group["template"]["url"] = json!(format!("{}/template.git", other.url));
    world.put("app-groups/other", &group).assert_refused(422, &["certificate"]);
    for (field, value) in [("ca_pem", json!("/etc/ca.pem")), ("author", json!({ "name": "a\nb", "email": "c" }))] {
        world.set_git_credentials(&json!({ other.name(): { field: value } }));
        world.put("app-groups/other", &group).assert_refused(422, &["git-credentials", field]);
    }
    world.set_git_credentials(&json!({ other.name(): { "ca_pem": other.certificate } }));
    world.put("app-groups/other", &group).ok();
}

#[test]
fn a_credential_goes_only_to_its_own_host() {
    let world = World::on(GitHost::http);
    let other = GitHost::http(world.root.path());
    token(&world, "s3cret");
    let mut group = world.group(&["auth"]);
    group["template"]["url"] = json!(format!("{}/template.git", other.url));
    world.put("app-groups/g", &group).ok();

    world.host.state().redirect_to = Some(other.url.clone());
    world.put("app-groups/g", &world.group(&["auth"])).assert_refused(422, &["redirects", &other.url]);
    assert_eq!(world.host.state().seen, ["x-access-token:s3cret"]);
    assert_eq!(other.state().seen, [""; 0]);
}

#[test]
fn a_malformed_git_secret_is_named_and_not_quoted() {
    let world = World::on(GitHost::http);
    for hosts in
        [json!("s3cret"), json!({ world.host.name(): "s3cret" }), json!({ world.host.name(): { "type": "s3cret" } })]
    {
        world.set_git_credentials(&hosts);
        let reply = world.put("app-groups/g", &world.group(&[]));
        reply.assert_refused(422, &["tenantry/git-credentials"]);
        assert!(!reply.body.to_string().contains("s3cret"));
    }
}

#[test]
fn a_github_app_trades_a_signed_proof_for_one_token_that_the_host_may_not_know_at_first() {
    let world = World::on(GitHost::http);
    let key = rcgen::KeyPair::generate_for(&rcgen::PKCS_RSA_SHA256).unwrap();
    let public = Arc::new(DecodingKey::from_rsa_pem(key.public_key_pem().as_bytes()).unwrap());
    let mints = Arc::new(AtomicUsize::new(0));
    let count = mints.clone();
    let mint = async move |headers: HeaderMap| {
        count.fetch_add(1, Ordering::Relaxed);
        let proof = headers["authorization"].to_str().unwrap().strip_prefix("Bearer ").unwrap();
        let claims = jsonwebtoken::decode::<Value>(proof, &public, &Validation::new(Algorithm::RS256)).unwrap().claims;
        Json(json!({ "token": format!("for-app-{}", claims["iss"].as_str().unwrap()) }))
    };
    let api_url = serve(axum::Router::new().route("/app/installations/34/access_tokens", axum::routing::post(mint)));
    let app = json!({ "type": "github_app", "app_id": 12, "installation_id": "34", "private_key": key.serialize_pem(), "api_url": api_url });
    world.set_git_credentials(&json!({ world.host.name(): app }));
    world.host.state().required = Some("x-access-token:for-app-12".into());
    std::thread::scope(|scope| {
        world.host.state().refusal = Some(Refusal { path: "", status: 401, retry_after: None });
        let set_up = scope.spawn(|| world.set_up(&["a"]));
        for (seen, next) in [(1, Some(403)), (2, Some(404)), (3, None)] {
            eventually("a try", || (world.host.state().refused.len() >= seen).then_some(()));
            world.host.state().refusal = next.map(|status| Refusal { path: "", status, retry_after: None });
        }
        set_up.join().unwrap();
    });
    assert_eq!(world.tenants.folders("tenants"), ["a"]);
    assert_eq!(mints.load(Ordering::Relaxed), 1);
}

#[test]
fn codecommit_signs_with_the_functions_role_and_local_mode_ignores_the_users_keys() {
    let world = World::on(GitHost::http);
    world.set_git_credentials(&json!({ world.host.name(): { "type": "codecommit", "region": "eu-west-1" } }));
    world.host.state().required = Some("local:20".into());
    world.set_up(&["a"]);
    assert!(world.host.state().seen.iter().all(|sent| sent.split_once('Z').unwrap().1.len() == 64));
}

#[test]
fn a_protected_branch_fails_at_once_in_the_hosts_words() {
    let world = World::with(&["a", "b"]);
    world.tenants.hook("pre-receive", "echo 'changes must go through a review'; exit 1");
    let pushes = world.host.state().pushes;
    let rollout = world.roll_out(&["auth"], "FAILED");
    assert_eq!(rollout["counts"]["failed"], 2);
    assert_mentions(&rollout["failed_tenants"][0]["error"], &["main", "protected", "must go through a review"]);
    assert_eq!(world.host.state().pushes, pushes + 1);

    world.tenants.hook("pre-receive", "exit 0");
    world.expect(&world.propagate(), "SUCCESS");
    world.assert_apps("b", &["auth-back"]);
}

#[test]
fn a_missing_repository_or_branch_is_named() {
    let world = World::with(&["a"]);
    let cases = [
        ("url", format!("{}/typo.git", world.host.url), "no Git repository"),
        ("branch", "trunk".into(), "no branch trunk"),
    ];
    for (field, value, cause) in cases {
        let mut plane = world.plane("tenants");
        plane["git"][field] = json!(value);
        world.put(&format!("app-planes/{field}"), &plane).ok();
        world.put(&format!("tenants/{field}"), &json!({ "app_plane": field })).ok();
        assert_mentions(&world.expect(&format!("tenants/{field}"), "FAILED")["error"], &[cause]);

        world.delete(&format!("tenants/{field}")).ok();
        world.expect(&format!("tenants/{field}"), "DELETED");
    }
}

#[test]
fn hand_edits_after_a_refused_push_are_not_taken_for_that_push() {
    let world = World::with(&["a"]);
    world.tenants.hook("pre-receive", "exit 1");
    world.roll_out(&["auth", "billing", "search"], "FAILED");
    world.tenants.hook("pre-receive", "exit 0");
    world.tenants.write([("tenants/a/apps/search/mine.yaml", "a: 1\n")]);
    world.post("tenants/a/retry").ok();
    assert_mentions(&world.expect("tenants/a", "FAILED")["error"], &["apps/search", "did not make"]);

    world.tenants.change(|checkout| {
        for app in ["search", "c2c-park-back"] {
            std::fs::remove_dir_all(checkout.join("tenants/a/apps").join(app)).unwrap();
        }
    });
    world.post("tenants/a/retry").ok();
    world.assert_apps("a", &["auth-back", "billing", "search"]);
}
