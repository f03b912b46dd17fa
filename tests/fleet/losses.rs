//! The guard against loss, on each path that can remove a volume claim or a hand edit.

use std::fs;

use flate2::Compression;
use flate2::write::GzEncoder;
use serde_json::json;

use super::{APPS, CLAIM, FIRST_APPS, auth_of, gated};
use crate::harness::{GitHost, World, assert_mentions, run};

const TUNING: &str = "by: hand\n";

fn packed(files: &[(&str, &str)]) -> Vec<u8> {
    let mut archive = tar::Builder::new(GzEncoder::new(Vec::new(), Compression::default()));
    for (path, text) in files {
        let mut header = tar::Header::new_gnu();
        header.set_size(text.len() as u64);
        archive.append_data(&mut header, path, text.as_bytes()).unwrap();
    }
    archive.into_inner().unwrap().finish().unwrap()
}

#[test]
fn no_rollback_deletes_a_volume_claim_unconfirmed() {
    let world = World::with(&["a", "b"]);
    world.template.write([("tenants/default/apps/search/data.yaml", CLAIM)]);
    world.roll_out(&["auth", "billing", "c2c-park", "search"], "SUCCESS");
    let (head, table) = (world.tenants.head(), world.table());
    for line in ["rollback g", "rollback g --to 1", "rollback g --app search", "tenant rollback a"] {
        run(&world, line).assert_failed(&["--confirm-removal", "removing search", "PersistentVolumeClaim data"]);
    }
    assert_eq!((world.tenants.head(), world.table()), (head, table));

    // With Git down the request is taken, and the claim is found before the push.
    world.host.state().is_down = true;
    let unread = world.post("tenants/b/rollback").ok();
    world.host.state().is_down = false;
    assert_mentions(&unread["plan"]["unread"], &["the repository of plane p"]);
    assert_mentions(&world.expect("tenants/b", "FAILED"), &["PersistentVolumeClaim data", "--confirm-removal"]);

    run(&world, "rollback g --confirm-removal --wait").ok();
    ["a", "b"].iter().for_each(|tenant| drop(world.assert_apps(tenant, &FIRST_APPS)));
}

#[test]
fn a_claim_in_a_packed_chart_is_seen_and_a_remote_chart_is_asked_about() {
    let world = World::with(&["harmless", "packed", "remote"]);
    let chart = "name: billing\ndependencies: [{name: store, version: 1.0.0}]\n";
    let claim = "kind: PersistentVolumeClaim\nmetadata:\n  name: {{ .Release.Name }}-data\n";
    let store = |template| packed(&[("store/Chart.yaml", "name: store\n"), ("store/templates/it.yaml", template)]);
    world.tenants.write([
        ("tenants/harmless/apps/billing/Chart.yaml", chart.into()),
        ("tenants/harmless/apps/billing/charts/store-1.0.0.tgz", store("kind: Service\n")),
        ("tenants/packed/apps/billing/Chart.yaml", chart.into()),
        ("tenants/packed/apps/billing/charts/store-1.0.0.tgz", store(claim)),
        ("tenants/remote/apps/billing/Chart.yaml", chart.into()),
    ]);
    world.save(&["auth", "c2c-park"]);
    let expected = [
        "removing billing deletes a volume claim of packed (the one in charts/store/templates/it.yaml)",
        "removing billing may delete a volume claim or a hand edit of remote (the chart store 1.0.0 is not in the folder)",
    ];
    assert_eq!(world.get("app-groups/g/plan/summary")["confirmations"], json!(expected));
    run(&world, "propagate g").assert_failed(&expected);
}

#[test]
fn each_change_to_one_tenant_lists_the_hand_edits_first() {
    let world = World::with(&["cleared", "off", "pinned"]);
    run(&world, "tenant except cleared billing --on --wait").ok();
    run(&world, "tenant pin pinned --reason audit").ok();
    let tuning = |tenant| format!("tenants/{tenant}/apps/billing/tuning.yaml");
    world.tenants.write(["cleared", "off", "pinned"].map(|tenant| (tuning(tenant), TUNING)));

    for (tenant, line) in
        [("off", "except off billing --off"), ("cleared", "except cleared billing --clear"), ("pinned", "unpin pinned")]
    {
        let (table, listed) =
            (world.table(), format!("Hand edits that would be lost:\n- {tenant}, billing: tuning.yaml"));
        assert_mentions(&run(&world, &format!("tenant {line} --dry-run")).ok(), &["removed: billing", &listed]);
        assert_eq!(world.table(), table);
        let done = run(&world, &format!("tenant {line} --wait"));
        assert_mentions(&done.stderr, &[&listed]);
        done.ok();
        assert!(!world.tenants.blobs().contains_key(&tuning(tenant)));
        world.roll_out(&["auth", "c2c-park"], "SUCCESS");
    }
}

#[test]
fn a_hand_edit_that_nobody_was_shown_stops_its_tenant() {
    let world = World::with(&["canary", "later", "outside", "shown"]);
    let tuning = |tenant| (format!("tenants/{tenant}/apps/billing/tuning.yaml"), TUNING);
    world.label("canary", "canary");
    world.tenants.write(["outside", "shown"].map(tuning));
    world.save(&["auth"]);
    world.ask_from_outside("outside");
    assert_mentions(&world.expect("tenants/outside", "FAILED"), &["hand edits in tuning.yaml", "--confirm-removal"]);

    let rollout = world.start_waves(&["auth"], &gated());
    world.expect(&rollout, "AWAITING_APPROVAL");
    world.tenants.write([tuning("later")]);
    world.post(&format!("{rollout}/approve")).ok();
    world.expect(&rollout, "FAILED");
    assert_eq!(world.outcomes(&rollout), json!(["succeeded", "failed", "succeeded", "succeeded"]));
    assert_eq!(world.tenants.read(&tuning("later").0), TUNING);
    world.post("tenants/later/retry").ok();
    world.expect("tenants/later", "FAILED");
    run(&world, "tenant retry later --confirm-removal --wait").ok();
    world.assert_apps("later", &["auth-back"]);
}

#[test]
fn an_automatic_rollback_takes_back_the_rest_and_says_what_it_left() {
    let world = World::with(&["broken", "fine"]);
    world.template.write([("tenants/default/apps/search/data.yaml", CLAIM)]);
    world.set_broken("broken", true);
    let rollout =
        world.start_waves(&["auth:2.0.0", "billing", "c2c-park", "search"], &json!({ "auto_rollback": true }));

    assert_mentions(&world.expect(&rollout, "ROLLED_BACK")["notes"], &["left search as it is in fine"]);
    let fine = world.assert_apps("fine", &["auth-back", "billing", "c2c-park-back", "search"]);
    assert_mentions(&fine["warnings"], &["left search as it is", "PersistentVolumeClaim data"]);
    assert_eq!(world.image("fine", "auth-back"), "saas/dev/auth:1.0.0");
    run(&world, "propagate g").assert_failed(&["removing search deletes a volume claim of fine"]);
}

#[test]
fn taking_a_side_in_a_rename_keeps_the_other_edits_of_the_file() {
    let world = World::on(GitHost::http);
    let template = "tenants/default/apps/auth-back/app.yaml";
    world.template.replace(template, "      image:", "      port: 80\n      image:");
    world.set_up(&["a"]);
    world.tenants.replace(&auth_of("a"), "port: 80", "port: 81");
    world.tenants.replace(&auth_of("a"), "replicas: 2", "replicas: 30");
    world.template.replace(template, "name: app", "name: server");
    world.save(&APPS);
    run(&world, "upgrade g --wait").assert_failed(&["1 of 1 tenants failed"]);

    assert_mentions(&run(&world, "tenant retry a --take template --dry-run").ok(), &["a, auth-back: app.yaml"]);
    run(&world, "tenant retry a --take template --wait").ok();
    assert_mentions(&world.tenants.read(&auth_of("a")), &["replicas: 30", "name: server\n      port: 80"]);
}

#[test]
fn a_folder_that_was_deleted_by_hand_keeps_its_claim_in_a_fix_and_in_a_removal() {
    let world = World::with(&["a"]);
    world.tenants.write([("tenants/a/apps/billing/data.yaml", CLAIM)]);
    let before = world.trees();
    world.tenants.change(|checkout| fs::remove_dir_all(checkout.join("tenants/a/apps/billing")).unwrap());
    run(&world, "tenant except a billing --off").assert_failed(&["PersistentVolumeClaim data"]);
    run(&world, "drift --fix").assert_failed(&["there is drift in 1 places"]);
    assert_eq!(world.trees(), before);

    world.tenants.change(|checkout| fs::remove_dir_all(checkout.join("tenants/a/apps/billing")).unwrap());
    let squashed = world.tenants.git(&["commit-tree", "-m", "Start over", "main^{tree}"]);
    world.tenants.git(&["update-ref", "refs/heads/main", squashed.trim()]);
    run(&world, "drift --fix").assert_failed(&["there is drift"]);
    assert_mentions(&world.expect("tenants/a", "FAILED"), &["no recent commit has the folder", "--confirm-removal"]);
    run(&world, "tenant retry a --confirm-removal --wait").ok();
    world.assert_apps("a", &FIRST_APPS);
}

#[test]
fn an_offboarding_that_has_removed_nothing_can_be_called_off() {
    let world = World::with(&["a", "b", "skipped"]);
    run(&world, "tenant keep a").assert_failed(&["not being offboarded"]);
    let before = world.trees();
    world.host.state().is_down = true;
    for tenant in ["a", "skipped"] {
        world.delete(&format!("tenants/{tenant}")).ok();
    }
    assert_eq!(world.waiting("a", "503")["can_call_off"], true);
    run(&world, "tenant keep a --wait").ok();
    world.host.state().required = Some("nobody".into());
    world.host.state().is_down = false;
    world.expect("tenants/skipped", "FAILED");
    world.host.state().required = None;
    run(&world, "tenant retry a --wait").ok();
    assert_eq!(world.trees(), before);

    world.roll_out(&["auth:2.0.0"], "SUCCESS");
    run(&world, "tenant keep skipped --wait").ok();
    assert_eq!(world.image("skipped", "auth-back"), "saas/dev/auth:2.0.0");
    run(&world, "tenant delete b --yes --wait").ok();
    run(&world, "tenant keep b").assert_failed(&["cannot be called off"]);
}

#[test]
fn a_claim_that_a_new_kustomization_would_leave_out_needs_confirming() {
    let world = World::with(&["a"]);
    world.tenants.write([("tenants/a/apps/billing/mine.yaml", CLAIM)]);
    world.template.write([("tenants/default/apps/billing/kustomization.yaml", "resources: [app.yaml]\n")]);
    world.template.replace("tenants/default/apps/billing/app.yaml", "kind:", "apiVersion: apps/v1\nkind:");
    world.save(&["auth", "billing", "c2c-park"]);
    let head = world.tenants.head();
    run(&world, "upgrade g --wait").assert_failed(&["PersistentVolumeClaim data", "--confirm-removal"]);
    assert_eq!(world.tenants.head(), head);
}

#[test]
fn protection_ends_only_when_it_is_named_and_a_script_must_say_yes() {
    let world = World::with(&["a"]);
    world.put("tenants/a", &json!({ "app_plane": "p", "protected": true })).ok();
    assert_eq!(world.put("tenants/a", &json!({ "app_plane": "p" })).ok()["protected"], true);
    run(&world, "tenant delete a --yes").assert_failed(&["protected"]);

    world.put("tenants/a", &json!({ "app_plane": "p", "protected": false })).ok();
    for line in ["tenant delete a", "tenant delete a --json"] {
        run(&world, line).assert_failed(&["no terminal", "--yes"]);
    }
    world.assert_apps("a", &FIRST_APPS);
}

#[test]
fn consent_covers_what_was_listed_and_nothing_that_is_pushed_later() {
    let world = World::with(&["canary", "claim", "file", "same-file", "shown"]);
    let path = |tenant, file| format!("tenants/{tenant}/apps/billing/{file}.yaml");
    world.label("canary", "canary");
    world.tenants.write([
        (path("shown", "data"), CLAIM),
        (path("file", "a"), TUNING),
        (path("same-file", "a"), TUNING),
    ]);
    let mut group = world.group(&["auth"]);
    group["strategy"] = gated();
    world.put("app-groups/g", &group).ok();
    run(&world, "propagate g --confirm-removal").ok();
    let rollout = format!("rollouts/{}", world.get("rollouts")["items"][0]["id"].as_str().unwrap());
    world.expect(&rollout, "AWAITING_APPROVAL");

    let later = [(path("claim", "data"), CLAIM), (path("file", "b"), TUNING), (path("same-file", "a"), CLAIM)];
    world.tenants.write(later.clone());
    world.post(&format!("{rollout}/approve")).ok();
    world.expect(&rollout, "FAILED");
    assert_eq!(world.outcomes(&rollout), json!(["succeeded", "failed", "failed", "failed", "succeeded"]));
    later.iter().for_each(|(path, text)| assert_eq!(&world.tenants.read(path), text));
    run(&world, "tenant retry same-file --confirm-removal --wait").ok();
    world.assert_apps("same-file", &["auth-back"]);
}

#[test]
fn an_upgrade_that_an_automatic_rollback_left_is_not_half_taken_back_later() {
    let world = World::with(&["broken", "fine"]);
    let before = world.trees();
    world.template.write([("tenants/default/apps/billing/data.yaml", CLAIM)]);
    world.set_broken("broken", true);
    let mut group = world.group(&["auth:2.0.0", "billing:2.0.0", "c2c-park"]);
    group["strategy"] = json!({ "auto_rollback": true });
    world.put("app-groups/g", &group).ok();
    world.expect(&world.post("app-groups/g/upgrade").rollout(), "ROLLED_BACK");
    assert_eq!(world.image("fine", "billing"), "saas/dev/billing:2.0.0");

    world.set_broken("broken", false);
    run(&world, "propagate g").assert_failed(&["changing billing deletes a volume claim of fine"]);
    run(&world, "propagate g --confirm-removal --wait").ok();
    assert_eq!(world.trees(), before);
}
