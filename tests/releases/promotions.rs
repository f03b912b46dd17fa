use reqwest::Method;
use serde_json::{Value, json};

use super::APPS;
use crate::access::{self, DEPLOYER, OPERATOR, call};
use crate::harness::{World, assert_mentions, column, run};

const AUTH: &str = "tenants/default/apps/auth-back/app.yaml";

impl World {
    fn push(&self, repository: &str, tag: &str) {
        let file = self.dir.join("registry.json");
        let mut registry: Value = std::fs::read_to_string(&file).unwrap().parse().unwrap();
        registry[repository] =
            Value::from_iter(registry[repository].as_array().into_iter().flatten().cloned().chain([json!(tag)]));
        std::fs::write(file.with_extension("new"), registry.to_string()).unwrap();
        std::fs::rename(file.with_extension("new"), file).unwrap();
    }
}

#[test]
fn a_pushed_image_goes_through_dev_and_staging_and_waits_for_two_approvers() {
    let world = World::with(&["a"]);
    world.add_stage("staging", &json!({ "promote_from": "g", "auto_promote": true }));
    let strategy = json!({ "waves": [{ "percent": 100, "approvers": 2 }] });
    world.add_stage(
        "prod",
        &json!({ "promote_from": "staging", "auto_promote": true, "protected": true, "strategy": strategy }),
    );
    world.amend("g", &json!({ "follow": { "auth": { "semver": "^1" } } })).ok();
    world.push("saas/dev/auth", "1.2.0");

    let (api, rollout) = (access::deploy(&world, None), world.rollout_with("prod", "1.2.0", "AWAITING_APPROVAL"));
    assert_mentions(&world.file_in("staging", "auth-back"), &["auth:1.2.0"]);
    assert_mentions(&run(&world, "pipeline").ok(), &["AWAITING_APPROVAL", "auth=1.2.0"]);
    let approve = |token| call(&api, token, Method::POST, &format!("{rollout}/approve"), &Value::Null);
    assert_eq!(approve(OPERATOR).ok()["status"], "AWAITING_APPROVAL");
    approve(OPERATOR).assert_refused(409, &["someone else"]);
    assert_mentions(&world.file_in("prod", "auth-back"), &["auth:1.0.0"]);
    approve("second/tenantry-operator/tenantry/api").ok();
    assert_eq!(world.expect(&rollout, "SUCCESS")["approved_by"], json!(["operator", "second"]));
    assert_mentions(&world.file_in("prod", "auth-back"), &["auth:1.2.0"]);

    // A late push of an older tag changes nothing, and what was rolled back does not come again.
    world.push("saas/dev/auth", "1.1.0");
    run(&world, "rollback prod --wait").ok();
    run(&world, "deploy g billing=2.0.0 --wait").ok();
    world.rollout_with("staging", "2.0.0", "SUCCESS");
    world.sweep_now();
    assert_eq!(column(&world.get("app-groups/g/deployments")["items"], "by"), ["local-admin", "the registry"]);
    assert_mentions(&world.get("app-groups/prod/deployments")["items"][0], &["DROPPED", "auth:1.2.0"]);
}

#[test]
fn tags_and_template_go_as_one_set_and_switches_values_and_hand_edits_stay() {
    let world = World::with(&["a"]);
    let infos = json!([{ "repository_name": "auth" }, { "repository_name": "billing", "is_use": false }]);
    ["auth", "billing"].iter().for_each(|image| world.push(&format!("saas/prod/{image}"), "1.0.0"));
    world.add_stage(
        "prod",
        &json!({ "registry": { "prefix": "saas/prod/" }, "docker_infos": infos, "vars": { "replicas": 9 } }),
    );
    world.tenants.replace("prod/prod/apps/auth-back/app.yaml", "env: dev", "env: mine");
    let before = world.file_in("prod", "auth-back");
    world.template.replace(AUTH, "name: app", "name: server");
    world.push("saas/dev/auth", &format!("3.0.0@sha256:{:064}", 1));
    world.save(&["auth:3.0.0", "billing:2.0.0", "c2c-park"]);
    run(&world, "upgrade g --wait").ok();
    // Neither of these has been released.
    world.template.replace(AUTH, "kind: Deployment", "kind: Rollout");
    world.save(&APPS);

    run(&world, "promote g prod").assert_failed(&["saas/prod/auth:3.0.0 is not in the registry"]);
    let registry = std::fs::read(world.dir.join("registry.json")).unwrap();
    world.push("saas/prod/auth", &format!("3.0.0@sha256:{:064}", 2));
    run(&world, "promote g prod").assert_failed(&["under that tag"]);
    std::fs::write(world.dir.join("registry.json"), registry).unwrap();
    world.push("saas/prod/auth", &format!("3.0.0@sha256:{:064}", 1));

    assert_mentions(&run(&world, "promote g prod --dry-run").ok(), &["1.0.0 -> 3.0.0", "upgraded"]);
    assert_eq!(world.file_in("prod", "auth-back"), before);
    run(&world, "promote g prod --wait").ok();
    assert_eq!(
        world.file_in("prod", "auth-back"),
        before.replace("1.0.0", "3.0.0").replace("name: app", "name: server")
    );
    assert_eq!(world.tenants.folders("prod/prod/apps"), ["auth-back"]);
    assert_mentions(&run(&world, "promote g prod --wait").ok(), &["already"]);
    run(&world, "rollback prod --wait").ok();
    assert_eq!(world.file_in("prod", "auth-back"), before);
    run(&world, "promote g prod --app auth --wait").ok();
    assert_eq!(world.file_in("prod", "auth-back"), before.replace("1.0.0", "3.0.0"));
}

#[test]
fn a_template_that_no_running_app_has_had_is_not_given_to_running_apps() {
    let world = World::with(&["a"]);
    world.add_stage("prod", &json!({ "promote_from": "g" }));
    world.template.replace(AUTH, "name: app", "name: server");
    world.roll_out(&["auth:2.0.0", "billing", "c2c-park"], "SUCCESS");
    run(&world, "promote g prod --wait").ok();
    assert_mentions(&world.file_in("prod", "auth-back"), &["auth:2.0.0", "name: app"]);
}

#[test]
fn no_path_brings_a_tag_past_promote_from_but_a_hotfix_which_outlasts_other_promotions() {
    let world = World::with(&["a"]);
    world.add_stage("prod", &json!({ "promote_from": "g", "auto_promote": true }));
    world.add_stage("other", &json!({}));
    world.run_all(&["deploy other auth=2.0.0 --wait", "group set-tag g auth 2.0.0"]);
    for line in [
        "deploy prod auth=2.0.0",
        "group set-tag prod auth 2.0.0",
        "group enable prod search",
        "tenant except prod auth --tag 2.0.0",
        "promote other prod",
    ] {
        run(&world, line).assert_failed(&["g, which has not released", ":2.0.0"]);
    }
    world
        .amend("prod", &json!({ "docker_infos": [{ "repository_name": "auth", "tag": "2.0.0" }] }))
        .assert_refused(409, &["hotfix"]);
    world.amend("g", &json!({ "promote_from": "prod" })).assert_refused(422, &["circle"]);
    let (api, body) = (access::deploy(&world, None), json!({ "tags": { "auth": "1.10" } }));
    call(&api, DEPLOYER, Method::POST, "app-groups/prod/deployments?hotfix=now", &body)
        .assert_refused(403, &["hotfix"]);

    assert_mentions(&run(&world, "deploy prod auth=1.10 --hotfix outage --wait").ok(), &["outage"]);
    run(&world, "deploy g billing=2.0.0 --wait").ok();
    world.rollout_with("prod", "billing", "SUCCESS");
    assert_mentions(&world.file_in("prod", "auth-back"), &["auth:1.10"]);
    run(&world, "deploy g auth=2.0.0 --wait").ok();
    world.rollout_with("prod", "1.10 -> 2.0.0", "SUCCESS");
}
