//! `tenantry doctor` and `plane check` in local mode. The deployment test has them with the real functions.

use serde_json::{Value, json};

use crate::harness::{GitHost, Ran, World, assert_mentions, run};

fn check(ran: &Ran, name: &str) -> Value {
    let report: Value = ran.stdout.parse().unwrap();
    let found = report["items"].as_array().unwrap().iter().find(|it| it["name"] == name);
    found.unwrap_or_else(|| panic!("no check {name} in {report}")).clone()
}

#[test]
fn a_sound_installation_passes_and_is_left_as_it_was() {
    let world = World::with(&["a"]);
    world.onboard(&["b"]);
    let (table, refs) = (world.table(), world.tenants.git(&["for-each-ref"]));
    world.tenants.hook("post-receive", "touch webhook");
    let ran = run(&world, "doctor --json");
    assert_eq!((ran.code, world.tenants.path.join("webhook").exists()), (Some(0), false), "{}", ran.stdout);
    for name in ["stream to router", "router to state machine", "registry as api", "p: git push as git-update"] {
        assert_eq!(check(&ran, name)["status"], "passed", "{name}");
    }
    assert_eq!((world.table(), world.tenants.git(&["for-each-ref"])), (table, refs));
}

#[test]
fn a_protected_branch_is_noticed_in_the_hosts_words() {
    let world = World::with(&["a"]);
    world.onboard(&["b"]);
    world.tenants.hook("update", r#"[ "$1" != refs/heads/main ] || { echo 'main needs a review'; exit 1; }"#);
    run(&world, "plane check p").assert_failed(&["git push"]);
    let ran = run(&world, "doctor --json");
    ran.assert_failed(&["p: git push as git-update"]);
    assert_mentions(&check(&ran, "p: git push as git-update"), &["main needs a review", "Allow Tenantry's credential"]);
}

#[test]
fn an_empty_repository_passes_unless_it_has_lost_its_tenants() {
    let world = World::with(&[]);
    assert_mentions(&run(&world, "plane check p").ok(), &["the repository is empty"]);
    run(&world, "doctor").ok();
    assert_eq!(world.tenants.git(&["for-each-ref"]), "");

    world.onboard(&["a"]);
    world.tenants.git(&["update-ref", "-d", "refs/heads/main"]);
    let ran = run(&world, "plane check p");
    ran.assert_failed(&["git read"]);
    assert_mentions(&ran.stdout, &["no branch main"]);
    assert_eq!(world.tenants.git(&["for-each-ref"]), "");
}

#[test]
fn a_malformed_git_secret_is_found_before_any_plane_uses_it_and_is_not_quoted() {
    let world = World::on(GitHost::http);
    let entries = [
        json!({ "git.example.com": { "type": "token", "tokn": "s3cret" } }),
        json!({ "https://s3cret@git.example.com": { "type": "token", "token": "s3cret" } }),
        json!({ "type": "token", "token": "s3cret" }),
    ];
    for hosts in entries {
        world.set_git_credentials(&hosts);
        let ran = run(&world, "doctor");
        ran.assert_failed(&[
            "git-credentials as api",
            "git-credentials as git-update",
            "git-credentials as argocd-sync",
        ]);
        assert!(!ran.stdout.contains("s3cret"), "{}", ran.stdout);
    }
}
