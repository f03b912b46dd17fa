use std::fs;

use serde_json::{Value, json};

use super::changed;
use crate::harness::{RUNTIME, World, assert_mentions, eventually, run};

fn found(report: &Value) -> Vec<String> {
    let line =
        |it: &Value| format!("{} {} {} {}", it["tenant"], it["kind"], it["subject"], it["fixable"]).replace('"', "");
    report.as_array().unwrap().iter().map(line).collect()
}

#[test]
fn each_kind_is_reported_and_a_fix_puts_back_only_what_is_missing() {
    let mut world = World::with(&["a", "b", "c", "d", "e"]);
    assert_mentions(&run(&world, "drift").ok(), &["No drift", "no Application was compared"]);
    world.put("app-groups/other", &world.group(&["auth"])).ok();
    run(&world, "drift other --plane p").assert_failed(&["plane p", "another group"]);
    run(&world, "drift other").assert_failed(&["no plane serves group other"]);
    // The folders that come back must be those that the tenants had, not the newest.
    world.template.replace("tenants/default/apps/billing/app.yaml", "name: app", "name: newer");
    world.roll_out(&["auth", "billing:2.0.0", "c2c-park"], "SUCCESS");
    let whole = world.tenants.blobs();

    world.tenants.replace("tenants/a/apps/billing/app.yaml", "replicas: 2", "replicas: 9");
    world.tenants.replace(
        "tenants/b/applicationset.yaml",
        "app: billing\n            name: b--billing",
        "app: own\n            name: b--own",
    );
    world.tenants.write([
        ("tenants/b/apps/own/app.yaml", "a: b\n"),
        ("tenants/stray/x.yaml", "a: b\n"),
        ("tenants/e/own.yaml", "a: b\n"),
    ]);
    world.tenants.replace("tenants/e/applicationset.yaml", "selfHeal: true", "selfHeal: false");
    world.tenants.change(|checkout| {
        for folder in ["a/apps/auth-back", "c/apps/billing", "c/base"] {
            fs::remove_dir_all(checkout.join("tenants").join(folder)).unwrap();
        }
        for file in ["d/applicationset.yaml", "d/apps/billing/service.yaml"] {
            fs::remove_file(checkout.join("tenants").join(file)).unwrap();
        }
    });
    // The sweeper would mend the secret, and after a start its next round is far off.
    world.dev.kill();
    world.dev.start_again();
    let secret = aws_sdk_secretsmanager::Client::new(&world.aws()).put_secret_value();
    eventually("the secret", || (!world.get("app-planes/p/drift").to_string().contains("stale_secret")).then_some(()));
    RUNTIME.block_on(secret.secret_id("tenantry/app-groups/g/docker-infos").secret_string("edited").send()).unwrap();

    let drift = |line| {
        let ran = run(&world, line);
        ran.assert_failed(&["there is drift"]);
        serde_json::from_str::<Value>(&ran.stdout).unwrap()
    };
    let all = [
        "null stale_secret tenantry/app-groups/g/docker-infos true",
        "a missing_folder apps/auth-back true",
        "a hand_edit apps/billing false",
        "b extra_folder apps/own false",
        "b missing_entry apps/billing true",
        "b extra_entry apps/own false",
        "c missing_folder base true",
        "c missing_folder apps/billing true",
        "d hand_edit apps/billing false",
        "d missing_entry applicationset.yaml true",
        "e hand_edit own.yaml false",
        "e hand_edit applicationset.yaml false",
        "stray orphan_tenant tenants/stray false",
    ];
    assert_eq!(found(&drift("drift --json")["items"]), all);

    let fixed = drift("drift g --fix --json");
    let (mended, left): (Vec<&str>, Vec<&str>) = all.iter().partition(|line| line.ends_with("true"));
    assert_eq!(found(&fixed["fixed"]), mended);
    assert_eq!(found(&fixed["items"]), left);
    let still = [
        "a/apps/billing/app.yaml",
        "b/applicationset.yaml",
        "b/apps/own/app.yaml",
        "d/apps/billing/service.yaml",
        "e/applicationset.yaml",
        "e/own.yaml",
        "stray/x.yaml",
    ];
    assert_eq!(changed(&whole, &world.tenants.blobs()), still.map(|path| format!("tenants/{path}")));
    assert_mentions(&world.tenants.git(&["log", "-3"]), &["app-update: a (mended: apps/auth-back)"]);
}

#[test]
fn what_cannot_be_read_is_never_taken_for_no_drift_and_a_fix_lets_a_failed_change_through() {
    let world = World::with(&["a", "b"]);
    world.tenants.change(|checkout| fs::remove_dir_all(checkout.join("tenants/a/apps/auth-back")).unwrap());
    world.roll_out(&["auth:2.0.0"], "FAILED");
    world.tenants.change(|checkout| fs::remove_dir_all(checkout.join("tenants/b")).unwrap());
    let first = world.get("app-planes/p/drift?limit=1");
    assert_eq!(found(&first["items"]), ["a failed its last change false", "a missing_folder apps/auth-back true"]);
    assert_eq!(first["next"], json!("a"));
    run(&world, "drift --fix").ok();
    assert_eq!([world.image("a", "auth-back"), world.image("b", "auth-back")], ["saas/dev/auth:2.0.0"; 2]);

    fs::rename(&world.template.path, world.root.path().join("moved")).unwrap();
    run(&world, "drift").assert_failed(&["not everything could be compared"]);
    world.host.state().is_down = true;
    run(&world, "drift").assert_failed(&["git:"]);
}
