//! What a rollback takes back and what it leaves, across upgrades, exceptions, pins and drafts. Git is the judge.

use std::fs;

use serde_json::{Value, json};

use super::{APPS, CLAIM, FIRST_APPS, auth_of, gated};
use crate::harness::{World, assert_mentions, column, run};

const AUTH: &str = "tenants/default/apps/auth-back/app.yaml";

impl World {
    fn set_tag(&self, app: &str, tag: &str) {
        self.put(&format!("app-groups/g/apps/{app}/tag"), &json!({ "tag": tag })).ok();
    }

    #[track_caller]
    fn deploy(&self, app: &str, tag: &str) {
        self.set_tag(app, tag);
        self.expect(&self.propagate(), "SUCCESS");
    }

    #[track_caller]
    fn upgrade_replicas(&self, apps: &[&str], replicas: u8) {
        let mut group = self.group(apps);
        group["vars"]["replicas"] = json!(replicas);
        self.put("app-groups/g", &group).ok();
        run(self, "upgrade g --wait").ok();
    }

    /// The tags of `auth` and `billing` in Git.
    fn tags(&self, tenant: &str) -> [String; 2] {
        let tag = |image: Value| image.as_str().unwrap().rsplit(':').next().unwrap().to_owned();
        ["auth-back", "billing"].map(|folder| tag(self.image(tenant, folder)))
    }

    /// Saving the group as it is must be accepted, and must change nothing that tenants get.
    #[track_caller]
    fn assert_can_be_saved(&self) {
        let group = self.get("app-groups/g");
        assert_eq!(self.put("app-groups/g", &group).ok()["docker_infos"], group["docker_infos"]);
    }
}

#[test]
fn only_the_tag_goes_back_and_later_hand_edits_stay() {
    let world = World::with(&["a"]);
    world.deploy("auth", "2.0.0");
    world.tenants.replace(&auth_of("a"), "replicas: 2", "replicas: 30");
    world.tenants.replace(&auth_of("a"), ":2.0.0", ":2.0.0 # watch this");
    world.tenants.write([("tenants/a/apps/auth-back/data.yaml", CLAIM)]);
    let expected = world.tenants.read(&auth_of("a")).replace(":2.0.0", ":1.0.0");
    fs::remove_dir_all(&world.template.path).unwrap();

    let head = world.tenants.head();
    assert_mentions(&run(&world, "rollback g --dry-run").ok(), &["auth-back 2.0.0 -> 1.0.0", "2 -> 3 (copied from 1)"]);
    assert_mentions(&run(&world, "rollback g --dry-run --tenant a").ok(), &["+      image: saas/dev/auth:1.0.0 #"]);
    assert_eq!((world.tenants.head(), world.get("app-groups/g")["version"].take()), (head, json!(2)));
    run(&world, "rollback g --wait").ok();
    assert_eq!(world.tenants.read(&auth_of("a")), expected);
    assert_eq!(world.tenants.read("tenants/a/apps/auth-back/data.yaml"), CLAIM);
}

#[test]
fn a_hand_edit_that_collides_is_a_conflict_and_is_listed_before_it_is_overridden() {
    let world = World::with(&["a", "b"]);
    let before = world.trees();
    world.deploy("auth", "2.0.0");
    world.tenants.replace(&auth_of("a"), ":2.0.0", ":tried-at-night");
    assert_mentions(&run(&world, "rollback g --dry-run").ok(), &["1 would fail", "tried-at-night"]);
    run(&world, "rollback g --wait").assert_failed(&["1 of 2 tenants failed"]);
    assert_mentions(&world.image("a", "auth-back"), &[":tried-at-night"]);

    let taken = run(&world, "tenant retry a --take template --wait");
    assert_mentions(&taken.stderr, &["Hand edits that would be lost", "a, auth-back: app.yaml"]);
    taken.ok();
    assert_eq!(world.trees(), before);
}

#[test]
fn a_named_version_takes_back_upgrades_tags_and_removals_around_an_exception() {
    let world = World::with(&["a", "b"]);
    world.tenants.write([("tenants/a/apps/c2c-park-back/tuning.yaml", "by: hand\n")]);
    world.tenants.replace(
        "tenants/a/applicationset.yaml",
        "a--c2c-park-back",
        "a--c2c-park-back\n            tier: gold",
    );
    let before = world.trees();
    world.template.replace(AUTH, "name: app", "name: server");
    world.upgrade_replicas(&APPS, 9);
    world.onboard(&["late"]);
    run(&world, "tenant except b billing --tag 1.10 --wait").ok();
    world.deploy("auth", "2.0.0");
    world.upgrade_replicas(&["auth:2.0.0", "billing", "search"], 7);
    world.tenants.replace("tenants/a/applicationset.yaml", "selfHeal: true", "selfHeal: false");

    run(&world, "rollback g --to 1 --wait").ok();
    assert_eq!(world.tags("b"), ["1.0.0", "1.10"]);
    run(&world, "tenant except b billing --clear --wait").ok();
    world.tenants.replace("tenants/a/applicationset.yaml", "selfHeal: false", "selfHeal: true");
    let mut after = world.trees();
    after.remove("late");
    assert_eq!(after, before);
    assert_eq!(
        world.tenants.read(&auth_of("late")),
        world.tenants.read(&auth_of("b")).replace("space: b", "space: late")
    );
}

#[test]
fn version_1_has_its_own_values_again_with_no_template_to_read() {
    let world = World::with(&["a"]);
    let before = world.trees();
    world.upgrade_replicas(&APPS, 9);
    world.deploy("auth", "2.0.0");
    let hidden = world.root.path().join("hidden");
    fs::rename(&world.template.path, &hidden).unwrap();
    assert_mentions(&run(&world, "rollback g --to 1 --dry-run").ok(), &["reverted: apps/auth-back, apps/billing"]);
    run(&world, "rollback g --to 1 --wait").ok();
    assert_eq!(world.trees(), before);

    fs::rename(hidden, &world.template.path).unwrap();
    run(&world, "drift").ok();
    run(&world, "rollback g --to 3 --wait").ok();
    assert_mentions(&world.tenants.read(&auth_of("a")), &["replicas: 9", ":2.0.0"]);
}

#[test]
fn an_upgrade_is_taken_back_after_more_deployments_than_the_history_keeps() {
    let world = World::with(&["a"]);
    world.tenants.replace(&auth_of("a"), "kind: Deployment", "kind: Deployment # ours");
    // Version 2 has these values, and the tenant never gets them before the upgrade.
    let mut group = world.group(&APPS);
    group["vars"]["replicas"] = json!(4);
    world.put("app-groups/g", &group).ok();
    world.expect(&world.propagate(), "SUCCESS");
    let before = world.trees();
    world.upgrade_replicas(&APPS, 9);
    ["2.0.0", "1.10"].iter().cycle().take(10).for_each(|tag| world.deploy("auth", tag));
    run(&world, "rollback g --to 2 --wait").ok();
    assert_eq!(world.trees(), before);
}

#[test]
fn a_tenant_goes_back_however_and_whenever_it_got_the_change() {
    let world = World::with(&["first", "pinned"]);
    world.set_tag("auth", "2.0.0");
    world.onboard(&["early"]);
    world.upgrade_replicas(&["auth:2.0.0", "billing:1.10", "c2c-park"], 9);
    run(&world, "tenant pin pinned --reason audit").ok();
    world.set_tag("billing", "2.0.0");
    world.onboard(&["late"]);

    assert_mentions(&run(&world, "rollback g --dry-run").ok(), &["Version 4 was never rolled out", "skipped: pinned"]);
    run(&world, "rollback g --to 1 --wait").ok();
    assert_eq!(world.tags("pinned"), ["2.0.0", "1.10"]);
    run(&world, "tenant unpin pinned --wait").ok();
    for tenant in ["first", "early", "late", "pinned"] {
        assert_eq!(world.tags(tenant), ["1.0.0", "1.0.0"], "{tenant}");
        assert_mentions(&world.tenants.read(&auth_of(tenant)), &["replicas: 2"]);
    }

    world.deploy("auth", "2.0.0");
    world.set_tag("billing", "2.0.0");
    world.onboard(&["last"]);
    run(&world, "rollback g --wait").ok();
    assert_eq!(world.tags("last"), ["1.0.0", "1.0.0"]);
}

#[test]
fn the_copy_passes_every_rule_of_a_save() {
    let world = World::with(&["a"]);
    let mut group = world.group(&["auth", "billing", "c2c-park", "search"]);
    group["shared_secrets"] = json!(["auth-back", "search"]);
    world.put("app-groups/g", &group).ok();
    world.expect(&world.propagate(), "SUCCESS");
    run(&world, "rollback g --wait").ok();
    assert_eq!(world.get("app-groups/g")["shared_secrets"], json!(["auth-back"]));
    world.assert_can_be_saved();

    run(&world, "rollback g --to 2 --wait").ok();
    assert_eq!(world.get("app-groups/g")["shared_secrets"], json!(["auth-back", "search"]));
    world.assert_can_be_saved();
}

#[test]
fn a_required_app_stays_and_the_plan_says_so() {
    let world = World::with(&["a", "b"]);
    world.put("image-settings/search", &json!({ "is_required": true })).ok();
    world.roll_out(&["auth:2.0.0", "billing", "c2c-park", "search"], "SUCCESS");
    let with_search = ["auth-back", "billing", "c2c-park-back", "search"];

    assert_mentions(&run(&world, "tenant rollback b --dry-run").ok(), &["search stays on, because it is required"]);
    run(&world, "tenant rollback b --wait").ok();
    run(&world, "rollback g --app search").assert_failed(&["search is required"]);
    assert_mentions(
        &run(&world, "rollback g --dry-run").ok(),
        &["search stays on where it is, because it is required"],
    );
    run(&world, "rollback g --wait").ok();
    for tenant in ["a", "b"] {
        world.assert_apps(tenant, &with_search);
        assert_eq!(world.tags(tenant), ["1.0.0", "1.0.0"]);
    }
    world.assert_can_be_saved();
}

#[test]
fn a_required_app_that_only_the_canary_has_reaches_nobody_else_by_a_rollback() {
    let world = World::with(&["canary", "rest"]);
    world.label("canary", "canary");
    world.put("image-settings/search", &json!({ "is_required": true })).ok();
    world.expect(&world.start_waves(&["auth:2.0.0", "billing", "c2c-park", "search"], &gated()), "AWAITING_APPROVAL");
    run(&world, "rollback g --wait").ok();
    world.onboard(&["new"]);
    world.assert_apps("canary", &["auth-back", "billing", "c2c-park-back", "search"]);
    ["rest", "new"].iter().for_each(|tenant| drop(world.assert_apps(tenant, &FIRST_APPS)));
    assert_eq!(world.tags("canary"), ["1.0.0", "1.0.0"]);
    world.assert_can_be_saved();
}

#[test]
fn going_back_to_the_version_that_is_rolled_out_drops_the_drafts_with_no_commit() {
    let world = World::with(&["a"]);
    let rollout = world.roll_out(&["auth:2.0.0", "billing"], "SUCCESS")["id"].take();
    world.save(&["auth"]);
    world.save(&["auth:1.10", "search"]);
    let head = world.tenants.head();
    run(&world, "rollback g --to 3").assert_failed(&["name 2, which is rolled out"]);
    assert_mentions(&run(&world, "rollback g --to 2 --wait").ok(), &["Versions 3 to 4 were never rolled out"]);
    assert_eq!(column(&world.get("app-groups/g")["docker_infos"], "tag"), ["2.0.0", "1.0.0"]);
    assert_eq!(world.tenants.head(), head);
    world.expect(&format!("rollouts/{}", rollout.as_str().unwrap()), "SUCCESS");
}

#[test]
fn the_plan_names_the_version_that_each_tenant_gets() {
    let world = World::with(&["behind", "canary", "rest"]);
    world.label("canary", "canary");
    world.deploy("billing", "1.10");
    run(&world, "tenant rollback behind --wait").ok();
    let cancelled = world.start_waves(&["auth:2.0.0", "billing:1.10"], &gated());
    world.expect(&cancelled, "AWAITING_APPROVAL");
    world.post(&format!("{cancelled}/cancel")).ok();
    world.set_tag("billing", "2.0.0");
    let finished = world.propagate();
    world.expect(&finished, "AWAITING_APPROVAL");
    run(&world, &format!("rollout approve {} --wait", &finished["rollouts/".len()..])).ok();

    let plan = world.get("app-groups/g/plan/summary?rollback=true")["groups"].take();
    let versions = |set: &Value| json!([set["tenants"], set["from_version"], set["to_version"], set["copy_of"]]);
    assert_eq!(
        [versions(&plan[0]), versions(&plan[1])],
        [json!([["canary", "rest"], 4, 5, 2]), json!([["behind"], 4, 1, null])]
    );
    assert_mentions(&plan[0], &["2.0.0", "c2c-park-back"]);
    run(&world, "rollback g --to 3").assert_failed(&["3 is not known to have got through the waves"]);
    run(&world, "rollback g --wait").ok();
    assert_eq!([world.tags("canary"), world.tags("behind")], [["1.0.0", "1.10"], ["1.0.0", "1.0.0"]]);
}

#[test]
fn one_app_goes_back_a_change_at_a_time_and_other_apps_and_drafts_stay() {
    let world = World::with(&["a"]);
    world.deploy("auth", "1.10");
    world.deploy("auth", "2.0.0");
    world.deploy("billing", "1.10");
    world.set_tag("billing", "2.0.0");
    run(&world, "rollback g --app c2c-park").assert_failed(&["c2c-park-back has not changed"]);
    run(&world, "rollback g --app nothing").assert_failed(&["app:", "nothing"]);

    assert_mentions(&run(&world, "rollback g --app auth --dry-run").ok(), &["Only auth-back goes back", "version 2"]);
    run(&world, "rollback g --app auth --wait").ok();
    assert_eq!(world.tags("a"), ["1.10", "1.10"]);
    run(&world, "rollback g --app saas/dev/auth --wait").ok();
    assert_eq!(world.tags("a"), ["1.0.0", "1.10"]);
    world.expect(&world.propagate(), "SUCCESS");
    assert_eq!(world.tags("a"), ["1.0.0", "2.0.0"]);
}

#[test]
fn one_app_goes_back_from_an_upgrade_or_a_removal_and_new_tenants_get_it_as_it_was() {
    let world = World::with(&["a"]);
    world.tenants.write([("tenants/a/apps/c2c-park-back/tuning.yaml", "by: hand\n")]);
    let auth = world.tenants.read(&auth_of("a"));
    world.template.replace(AUTH, "name: app", "name: server");
    world.template.replace("tenants/default/apps/billing/app.yaml", "name: app", "name: server");
    world.upgrade_replicas(&["auth", "billing"], 2);
    world.deploy("billing", "2.0.0");

    run(&world, "rollback g --app auth --wait").ok();
    run(&world, "rollback g --app c2c-park --wait").ok();
    world.deploy("billing", "1.10");
    world.onboard(&["new"]);
    assert_eq!(world.tenants.read("tenants/a/apps/c2c-park-back/tuning.yaml"), "by: hand\n");
    for tenant in ["a", "new"] {
        assert_eq!(world.tenants.read(&auth_of(tenant)), auth.replace("space: a", &format!("space: {tenant}")));
        assert_mentions(
            &world.tenants.read(&format!("tenants/{tenant}/apps/billing/app.yaml")),
            &["name: server", "1.10"],
        );
    }
}

#[test]
fn one_app_goes_back_while_another_waits_at_the_canary() {
    let world = World::with(&["canary", "rest"]);
    world.label("canary", "canary");
    world.deploy("auth", "2.0.0");
    let waiting = world.start_waves(&["auth:2.0.0", "billing:2.0.0", "c2c-park"], &gated());
    world.expect(&waiting, "AWAITING_APPROVAL");

    assert_mentions(&run(&world, "rollback g --app auth --wait").ok(), &["It ends rollout"]);
    world.onboard(&["new"]);
    assert_eq!(["canary", "rest", "new"].map(|it| world.tags(it)), [["1.0.0", "2.0.0"], ["1.0.0"; 2], ["1.0.0"; 2]]);
    world.expect(&world.propagate(), "AWAITING_APPROVAL");
    assert_eq!(world.tags("rest"), ["1.0.0"; 2]);
}

#[test]
fn an_adopted_tenant_goes_back_to_its_own_files() {
    let world = World::with(&[]);
    let url = format!("{}/tenants.git", world.host.url);
    world.tenants.write(crate::harness::handmade("old", &url, &FIRST_APPS.map(|folder| (folder, "1.0.0"))));
    run(&world, "adopt p --yes").ok();
    let before = world.trees();
    world.roll_out(&["auth:2.0.0", "c2c-park", "search"], "SUCCESS");
    run(&world, "rollback g --wait").ok();
    assert_eq!(world.trees(), before);
}

#[test]
fn a_tenant_that_was_adopted_with_an_upgrade_goes_back_from_it() {
    let world = World::with(&["a"]);
    let before = world.trees();
    world.template.replace(AUTH, "name: app", "name: server");
    world.upgrade_replicas(&["auth:2.0.0", "billing", "c2c-park"], 5);
    run(&world, "tenant forget a").ok();
    run(&world, "adopt p --yes").ok();
    run(&world, "rollback g --wait").ok();
    assert_eq!(world.trees(), before);
}

#[test]
fn a_value_that_only_one_app_uses_goes_back_with_it() {
    let world = World::with(&["a"]);
    world.template.replace(AUTH, "      image:", "      colour: ${{ vars.colour }}\n      image:");
    for (colour, replicas) in [("red", 2), ("blue", 5)] {
        let mut group = world.group(&APPS);
        (group["vars"]["colour"], group["vars"]["replicas"]) = (json!(colour), json!(replicas));
        world.put("app-groups/g", &group).ok();
        run(&world, "upgrade g --wait").ok();
    }
    assert_mentions(&run(&world, "rollback g --app auth --wait").ok(), &["The group keeps vars.replicas"]);
    world.onboard(&["new"]);
    ["a", "new"].iter().for_each(|tenant| assert_mentions(&world.tenants.read(&auth_of(tenant)), &["colour: red"]));
}

#[test]
fn one_app_goes_back_past_an_upgrade_that_failed_in_another() {
    let world = World::with(&["a"]);
    world.tenants.replace(&auth_of("a"), "replicas: 2", "replicas: 30");
    let before = world.trees();
    world.deploy("billing", "2.0.0");
    let mut group = world.group(&["auth", "billing:2.0.0", "c2c-park"]);
    group["vars"]["replicas"] = json!(5);
    world.put("app-groups/g", &group).ok();
    run(&world, "upgrade g --wait").assert_failed(&["1 of 1 tenants failed"]);
    run(&world, "rollback g --app billing --wait").ok();
    assert_eq!(world.trees(), before);
}

#[test]
fn one_app_goes_back_in_a_tenant_that_is_stuck_before_the_released_version() {
    let world = World::with(&["a", "b"]);
    world.label("a", "canary");
    world.label("b", "canary");
    let budget = json!({ "waves": [{ "labels": { "ring": "canary" }, "max_failures": 1 }] });
    world.expect(&world.start_waves(&["auth", "billing:2.0.0", "c2c-park"], &budget), "SUCCESS");
    world.set_broken("a", true);
    for tag in ["1.10", "2.0.0"] {
        world.set_tag("auth", tag);
        world.expect(&world.propagate(), "FAILED");
    }

    world.settled(&world.post_json("app-groups/g/rollback", &json!({ "app": "billing" })).rollout());
    let images = |tenant| ["auth-back", "billing"].map(|app| world.image(tenant, app));
    assert_eq!(images("a"), ["saas/dev/auth:hotfix", "saas/dev/billing:1.0.0"]);
    assert_eq!(images("b"), ["saas/dev/auth:2.0.0", "saas/dev/billing:1.0.0"]);
    let saves = world.get("app-groups/g/history");
    assert_eq!(
        column(&saves["items"], "summary")[..2],
        ["rollback of billing to version 1: tag: billing 2.0.0 -> 1.0.0"; 2]
    );
}

#[test]
fn a_plane_that_has_left_the_group_is_named_and_goes_back_once_it_has_returned() {
    let world = World::with(&["a"]);
    let before = world.trees();
    world.deploy("auth", "2.0.0");
    world.put("app-groups/h", &world.group(&APPS)).ok();
    run(&world, "plane move p h").ok();
    assert_mentions(&run(&world, "rollback g --dry-run").ok(), &["It skips plane p"]);
    run(&world, "plane move p g").ok();
    run(&world, "rollback g --wait").ok();
    assert_eq!(world.trees(), before);
}

/// An upgrade to version 2 overrides the hand edit `replicas: 30`, and is rolled back. The tenant gets its edit back on
/// its way to a later version.
fn restored_late() -> World {
    let world = World::with(&["a"]);
    world.tenants.replace(&auth_of("a"), "replicas: 2", "replicas: 30");
    let mut group = world.group(&APPS);
    group["vars"]["replicas"] = json!(5);
    world.put("app-groups/g", &group).ok();
    world.run_all(&["upgrade g --take template --wait", "tenant pin a --reason audit", "rollback g --wait"]);
    world.deploy("billing", "2.0.0");
    world.run_all(&["tenant unpin a --wait"]);
    assert_mentions(&world.tenants.read(&auth_of("a")), &["replicas: 30"]);
    world
}

#[test]
fn an_upgrade_that_was_taken_back_does_not_return_once_its_push_is_forgotten() {
    let world = restored_late();
    let restored = world.tenants.read(&auth_of("a"));
    world.run_all(&["rollback g --wait"]);
    for tag in ["1.10", "2.0.0"].repeat(5) {
        world.deploy("billing", tag);
        assert_eq!(world.tenants.read(&auth_of("a")), restored);
    }
}

#[test]
fn to_undo_a_rollback_does_not_drop_the_hand_edit_that_it_brought_back() {
    let world = restored_late();
    run(&world, "rollback g --to 2 --wait").assert_failed(&[]);
    assert_eq!(world.get("tenants/a")["error_code"], "hand_edit_conflict");
    assert_mentions(&world.tenants.read(&auth_of("a")), &["replicas: 30"]);
    world.run_all(&["tenant retry a --take tenant --wait"]);
    assert_mentions(&world.tenants.read("tenants/a/apps/billing/app.yaml"), &["replicas: 5"]);
}
