//! Git is believed over the table: branches and folders that vanish, histories that are rewritten, names that change.

use serde_json::{Value, json};

use crate::harness::{Moment, Repository, World, assert_mentions, git, handmade, run};

const FIRST_APPS: [&str; 3] = ["auth-back", "billing", "c2c-park-back"];
const NEW: [&str; 3] = ["auth:2.0.0", "billing", "c2c-park"];
const AUTH: &str = "tenants/a/apps/auth-back/app.yaml";

fn force_push(repository: &Repository, commit: &str) {
    repository.git(&["update-ref", "refs/heads/main", commit]);
}

/// Leaves one commit with the same files, and no trace of the others.
fn squash(repository: &Repository) {
    force_push(repository, repository.git(&["commit-tree", "main^{tree}", "-m", "Squash"]).trim());
    repository.git(&["gc", "--prune=now", "--quiet"]);
}

fn delete(world: &World, path: &str) {
    world.tenants.change(|checkout| drop(git(checkout, &["rm", "-rq", path])));
}

fn tree(world: &World, tenant: &str) -> String {
    world.tenants.git(&["rev-parse", &format!("main:tenants/{tenant}")])
}

#[track_caller]
fn failure(world: &World, tenant: &str, code: &str) -> Value {
    let view = world.expect(&format!("tenants/{tenant}"), "FAILED");
    assert_eq!(view["error_code"], code, "{view}");
    json!([view["error"], view["next_step"]])
}

#[test]
fn a_branch_that_has_vanished_stops_all_work_on_it() {
    let world = World::with(&["a", "b"]);
    world.put("app-planes/q", &world.plane("others")).ok();
    let head = world.tenants.head();
    world.tenants.git(&["update-ref", "-d", "refs/heads/main"]);

    run(&world, "tenant except a auth --tag 2.0.0").ok();
    world.delete("tenants/b").ok();
    world.put("tenants/c", &json!({ "app_plane": "q" })).ok();
    for tenant in ["a", "b", "c"] {
        assert_mentions(&failure(&world, tenant, "branch_missing"), &["no branch main"]);
    }
    run(&world, "drift").assert_failed(&["no branch main"]);
    assert_eq!(world.tenants.git(&["for-each-ref"]), "");

    force_push(&world.tenants, &head);
    run(&world, "tenant retry a --wait").ok();
    assert_eq!(world.image("a", "auth-back"), "saas/dev/auth:2.0.0");
}

#[test]
fn a_folder_that_has_vanished_fails_its_tenant_and_comes_back_from_history() {
    let world = World::with(&["a", "b"]);
    world.tenants.replace(AUTH, "replicas: 2", "replicas: 9");
    world.tenants.write([("tenants/a/NOTES.md", "Ours.\n")]);
    let files = world.tenants.blobs();
    delete(&world, "tenants/a");
    assert_mentions(&world.get("tenants/a/diagnosis")["findings"], &["tenants/a is gone", "drift --fix"]);

    world.save(&NEW);
    assert_mentions(&world.get("app-groups/g/plan/summary")["failures"], &["tenants/a is gone"]);
    assert_eq!(world.expect(&world.propagate(), "FAILED")["counts"]["succeeded"], 1);
    assert_mentions(&failure(&world, "a", "folder_missing"), &["tenants/a is gone", "drift --fix"]);
    run(&world, "tenant retry a --provision --wait").assert_failed(&["is gone"]);
    assert_eq!(world.tenants.folders("tenants"), ["b"]);

    // The hand edits are drift too.
    run(&world, "drift --fix").assert_failed(&["2 places"]);
    world.assert_apps("a", &FIRST_APPS);
    assert_mentions(&world.tenants.read(AUTH), &["replicas: 9", "auth:2.0.0"]);
    let now = world.tenants.blobs();
    let changed =
        Vec::from_iter(files.keys().filter(|path| path.starts_with("tenants/a/") && files[*path] != now[*path]));
    assert_eq!(changed, [AUTH]);
}

#[test]
fn an_adopted_folder_comes_back_too_and_one_in_no_commit_is_rendered_only_with_consent() {
    let world = World::with(&["a"]);
    world.tenants.write(handmade("old", &format!("{}/tenants.git", world.host.url), &[("auth-back", "1.0.0")]));
    run(&world, "adopt").ok();
    let adopted = tree(&world, "old");
    delete(&world, "tenants/a");
    squash(&world.tenants);
    delete(&world, "tenants/old");

    run(&world, "drift --fix").assert_failed(&[]);
    world.expect("tenants/old", "SUCCESS");
    assert_eq!(tree(&world, "old"), adopted);
    assert_mentions(&failure(&world, "a", "unconfirmed_loss"), &["rendered afresh"]);
    run(&world, "tenant retry a --confirm-removal --wait").ok();
    world.assert_apps("a", &FIRST_APPS);
}

#[test]
fn an_app_whose_folder_or_element_has_vanished_is_no_success() {
    let world = World::with(&["a", "b"]);
    delete(&world, "tenants/a/apps/billing");
    let list = world.tenants.read("tenants/b/applicationset.yaml");
    let kept = list.lines().filter(|line| !line.contains("auth-back")).map(|line| format!("{line}\n"));
    world.tenants.write([("tenants/b/applicationset.yaml", String::from_iter(kept))]);

    world.roll_out(&NEW, "FAILED");
    assert_mentions(&failure(&world, "a", "folder_missing"), &["tenants/a/apps/billing is gone"]);
    assert_mentions(&failure(&world, "b", "folder_missing"), &["auth-back is on", "does not list it"]);
    run(&world, "drift --fix").ok();
    for tenant in ["a", "b"] {
        assert_eq!(world.expect(&format!("tenants/{tenant}"), "SUCCESS")["warnings"], json!([]));
        assert_eq!(world.image(tenant, "auth-back"), "saas/dev/auth:2.0.0");
    }
    assert_eq!(world.tenants.folders("tenants/a/apps"), FIRST_APPS);
}

#[test]
fn what_a_force_push_took_back_is_made_again() {
    let world = World::with(&["a", "b"]);
    world.tenants.replace(AUTH, "replicas: 2", "replicas: 9");
    let first = world.tenants.head();
    let lose_and_propagate = |commit: &str| {
        let trees = ["a", "b"].map(|tenant| tree(&world, tenant));
        force_push(&world.tenants, commit);
        world.expect(&world.propagate(), "SUCCESS");
        assert_eq!(["a", "b"].map(|tenant| tree(&world, tenant)), trees);
    };

    world.roll_out(&NEW, "SUCCESS");
    lose_and_propagate(&first);
    world.roll_out(&["auth:1.10", "billing", "search"], "SUCCESS");
    lose_and_propagate(&first);

    let before_upgrade = world.tenants.head();
    world.template.replace("tenants/default/apps/auth-back/app.yaml", "  env:", "  probe: /ready\n  env:");
    world.template.write([("tenants/default/base/quota.yaml", "kind: ResourceQuota\n")]);
    world.save(&["auth:1.10", "billing", "search"]);
    run(&world, "upgrade g --wait").ok();
    assert_mentions(&world.tenants.read(AUTH), &["/ready", "replicas: 9"]);
    lose_and_propagate(&before_upgrade);

    let upgraded = world.tenants.head();
    run(&world, "rollback g --wait").ok();
    assert!(!world.tenants.read(AUTH).contains("/ready"));
    lose_and_propagate(&upgraded);
}

#[test]
fn a_first_upgrade_and_a_confirmed_removal_are_made_again_after_a_deeper_force_push() {
    let world = World::with(&["a"]);
    let claim = "tenants/a/apps/billing/claim.yaml";
    world.tenants.write([(claim, "kind: PersistentVolumeClaim\nmetadata:\n  name: data\n")]);
    let first = world.tenants.head();
    // Commits are dated in whole seconds.
    std::thread::sleep(std::time::Duration::from_secs(1));
    world.tenants.write([("README.md", "Tenants.\n")]);
    world.template.write([("tenants/default/base/quota.yaml", "kind: ResourceQuota\n")]);
    world.save(&["auth", "c2c-park"]);
    run(&world, "upgrade g --confirm-removal --wait").ok();
    let upgraded = tree(&world, "a");

    force_push(&world.tenants, &first);
    run(&world, "tenant retry a --wait").assert_failed(&["volume claim"]);
    run(&world, "tenant retry a --confirm-removal --wait").ok();
    assert_eq!(tree(&world, "a"), upgraded);
}

#[test]
fn a_force_push_over_an_upgrade_does_not_count_the_rollback_before_it_as_lost() {
    let world = World::with(&["a"]);
    let upgrade = |cpu: u32, memory: u32| {
        let quota = format!("kind: ResourceQuota\nspec:\n  cpu: {cpu}\n  pods: 9\n  jobs: 9\n  memory: {memory}\n");
        world
            .template
            .write(["base", "apps/billing"].map(|part| (format!("tenants/default/{part}/quota.yaml"), &quota)));
        world.run_all(&["group refresh g", "upgrade g --wait"]);
    };
    upgrade(16, 48);
    world.tenants.write([("tenants/a/apps/billing/notes.txt", "By hand.\n")]);
    upgrade(32, 48);
    run(&world, "rollback g --wait").ok();
    let rolled_back = world.tenants.head();
    upgrade(32, 64);
    let upgraded = tree(&world, "a");

    force_push(&world.tenants, &rolled_back);
    run(&world, "propagate g --wait").ok();
    assert_eq!(tree(&world, "a"), upgraded);
}

#[test]
fn an_upgrade_that_is_made_again_leaves_out_the_apps_that_were_rolled_back() {
    let world = World::with(&["a", "b"]);
    let upgrade = |parts: &[&str], cpu: u32| {
        let quota = format!("kind: ResourceQuota\nspec:\n  cpu: {cpu}\n");
        world.template.write(parts.iter().map(|part| (format!("tenants/default/{part}/quota.yaml"), &quota)));
        world.run_all(&["group refresh g", "upgrade g --wait"]);
    };
    run(&world, "tenant pin a --reason audit").ok();
    upgrade(&["base", "apps/billing"], 16);
    upgrade(&["base", "apps/billing", "apps/auth-back"], 32);
    world.run_all(&["rollback g --app billing --wait", "rollback g --app auth-back --wait"]);
    let pinned = world.tenants.head();
    run(&world, "tenant unpin a --wait").ok();
    let caught_up = tree(&world, "a");

    force_push(&world.tenants, &pinned);
    run(&world, "tenant retry a --wait").ok();
    let cpu = |part: &str| world.yaml(&format!("tenants/a/{part}/quota.yaml"))["spec"]["cpu"].take();
    assert_eq!([cpu("base"), cpu("apps/billing")], [32, 16]);
    assert_eq!(tree(&world, "a"), caught_up);
}

#[test]
fn a_force_push_does_not_give_a_new_tenant_the_folder_of_an_earlier_one() {
    let world = World::with(&["a", "b"]);
    world.tenants.write([("tenants/a/base/theirs.yaml", "kind: Secret\n")]);
    let earlier = world.tenants.head();
    // Commits are dated in whole seconds.
    std::thread::sleep(std::time::Duration::from_secs(1));
    run(&world, "tenant delete a --yes --wait").ok();
    world.onboard(&["a"]);
    force_push(&world.tenants, &earlier);
    world.roll_out(&NEW, "FAILED");
    assert_mentions(&failure(&world, "a", "name_taken"), &["an earlier tenant"]);
    assert_eq!(world.image("a", "auth-back"), "saas/dev/auth:1.0.0");
}

#[test]
fn a_squashed_tenants_branch_has_lost_nothing() {
    let world = World::with(&["a"]);
    world.roll_out(&NEW, "SUCCESS");
    world.tenants.replace(AUTH, "replicas: 2", "replicas: 9");
    squash(&world.tenants);
    let head = world.tenants.head();
    world.expect(&world.propagate(), "SUCCESS");
    assert_eq!(world.tenants.head(), head);
}

#[test]
fn a_reverted_change_stays_reverted_and_is_never_reported_as_applied() {
    let world = World::with(&["a"]);
    world.roll_out(&["auth:2.0.0", "billing"], "SUCCESS");
    let wanted = tree(&world, "a");
    world.tenants.change(|checkout| drop(git(checkout, &["revert", "--no-commit", "HEAD"])));

    assert_mentions(&world.get("app-groups/g/plan/summary")["failures"], &["set to 1.0.0 by hand"]);
    world.expect(&world.propagate(), "FAILED");
    let words = ["auth-back was set to 1.0.0 by hand, not 2.0.0", "c2c-park-back is off", "--take template"];
    assert_mentions(&failure(&world, "a", "hand_edit_conflict"), &words);
    run(&world, "tenant retry a --take template --wait").ok();
    assert_eq!(tree(&world, "a"), wanted);

    // Another app's deployment is no reason to undo a hotfix, or to fail.
    world.tenants.replace(AUTH, ":2.0.0", ":hotfix");
    world.roll_out(&["auth:2.0.0", "billing:2.0.0"], "SUCCESS");
    assert_eq!(world.image("a", "auth-back"), "saas/dev/auth:hotfix");
    let view = world.get("tenants/a");
    assert_eq!(view["tags"], json!({ "auth-back": "hotfix", "billing": "2.0.0" }));
    assert_mentions(&view["warnings"], &["set to hotfix by hand"]);
}

#[test]
fn one_container_off_the_tag_or_a_set_that_follows_another_branch_is_no_success() {
    let world = World::with(&["digest", "elsewhere", "other", "partly"]);
    let auth = |tenant: &str| format!("tenants/{tenant}/apps/auth-back/app.yaml");
    world.tenants.replace(&auth("digest"), ":1.0.0", &format!(":1.0.0@sha256:{}", "a".repeat(64)));
    world.tenants.replace(&auth("other"), "saas/dev/auth:1.0.0", "nginx:9");
    world.tenants.replace(
        &auth("partly"),
        "    - name: app",
        "    - name: worker\n      image: saas/dev/auth:0.9\n    - name: app",
    );
    world.tenants.replace("tenants/elsewhere/applicationset.yaml", "targetRevision: main", "targetRevision: trial");
    world.expect(&world.propagate(), "FAILED");
    for (tenant, words) in [("digest", "digest"), ("other", "no container runs"), ("partly", "`0.9`")] {
        assert_mentions(&failure(&world, tenant, "image_overridden"), &["apps/auth-back", words]);
    }
    assert_mentions(&failure(&world, "elsewhere", "invalid_files"), &["applicationset.yaml", "trial"]);
}

#[test]
fn a_canary_that_is_reverted_in_its_soak_halts_the_rollout_without_a_cluster_too() {
    let world = World::with(&["a", "b"]);
    world.put("tenants/a", &json!({ "app_plane": "p", "labels": { "ring": "canary" } })).ok();
    let mut group = world.group(&NEW);
    group["strategy"] = json!({ "waves": [{ "labels": { "ring": "canary" }, "soak_seconds": 1 }] });
    world.put("app-groups/g", &group).ok();
    let (held, rollout) = (world.host.hold_next_push(Moment::AfterPush), world.propagate());
    held.wait();
    world.tenants.replace(AUTH, ":2.0.0", ":1.0.0");
    held.release();

    world.expect(&rollout, "FAILED");
    assert_mentions(&failure(&world, "a", "hand_edit_conflict"), &["set to 1.0.0 by hand"]);
    assert_eq!(world.image("b", "auth-back"), "saas/dev/auth:1.0.0");
}

#[test]
fn an_upgrade_that_was_reverted_is_named_and_made_again_by_the_next() {
    let world = World::with(&["a"]);
    world.tenants.replace(AUTH, "replicas: 2", "replicas: 9");
    world.template.replace(
        "tenants/default/apps/auth-back/app.yaml",
        "  containers:",
        "  probe: /ready\n  containers:",
    );
    world.save(&["auth", "billing", "c2c-park"]);
    run(&world, "upgrade g --wait").ok();
    let upgraded = tree(&world, "a");
    world.tenants.change(|checkout| drop(git(checkout, &["revert", "--no-commit", "HEAD"])));

    world.expect(&world.propagate(), "SUCCESS");
    assert_mentions(&world.get("tenants/a")["warnings"], &["apps/auth-back was reverted"]);
    run(&world, "upgrade g --wait").ok();
    assert_eq!(tree(&world, "a"), upgraded);
}

#[test]
fn tags_exceptions_and_upgrades_go_on_after_the_templates_history_is_squashed() {
    let world = World::with(&["a"]);
    world.tenants.replace(AUTH, "replicas: 2", "replicas: 9");
    squash(&world.template);
    run(&world, "group set-tag g auth 2.0.0").ok();
    world.expect(&world.propagate(), "SUCCESS");
    run(&world, "tenant except a billing --off --wait").ok();
    run(&world, "tenant except a billing --on --tag 2.0.0 --wait").ok();
    world.onboard(&["b"]);
    assert_eq!(
        [world.image("a", "billing"), world.image("b", "auth-back")],
        ["saas/dev/billing:2.0.0", "saas/dev/auth:2.0.0"]
    );

    world.template.replace(
        "tenants/default/apps/auth-back/app.yaml",
        "  containers:",
        "  probe: /ready\n  containers:",
    );
    world.save(&NEW);
    run(&world, "upgrade g --wait").ok();
    assert_mentions(&world.tenants.read(AUTH), &["/ready", "replicas: 9", "auth:2.0.0"]);
}

#[test]
fn a_template_whose_files_are_lost_for_good_has_a_way_on() {
    let world = World::with(&["a", "keeps", "plain"]);
    let auth = |tenant: &str| format!("tenants/{tenant}/apps/auth-back/app.yaml");
    ["a", "keeps"].iter().for_each(|tenant| world.tenants.replace(&auth(tenant), "replicas: 2", "replicas: 9"));
    world.tenants.write([("tenants/a/apps/auth-back/mine.yaml", "kind: ConfigMap\n")]);
    world.template.replace(
        "tenants/default/apps/auth-back/app.yaml",
        "  containers:",
        "  probe: /ready\n  containers:",
    );
    squash(&world.template);
    run(&world, "group set-tag g auth 2.0.0").ok();
    world.expect(&world.propagate(), "SUCCESS");
    assert_mentions(&world.tenants.read(AUTH), &["auth:2.0.0", "replicas: 9"]);

    world.save(&NEW);
    run(&world, "upgrade g --wait").assert_failed(&[]);
    assert_mentions(&world.tenants.read(&auth("plain")), &["/ready", "auth:2.0.0"]);
    assert_mentions(&failure(&world, "a", "hand_edit_conflict"), &["no commit", "app.yaml", "--take template"]);
    assert_mentions(&world.post("tenants/a/retry?take=template").ok()["plan"]["lost_edits"], &["app.yaml"]);
    world.expect("tenants/a", "SUCCESS");
    assert_mentions(&world.tenants.read(AUTH), &["/ready", "replicas: 2"]);
    assert_eq!(world.tenants.read("tenants/a/apps/auth-back/mine.yaml"), "kind: ConfigMap\n");
    run(&world, "tenant retry keeps --take tenant --wait").ok();

    world.roll_out(&["auth:1.10", "billing", "c2c-park"], "SUCCESS");
    assert_mentions(&world.tenants.read(&auth("keeps")), &["auth:1.10", "replicas: 9"]);
}

#[test]
fn head_as_a_templates_ref_is_the_default_branch() {
    let world = World::with(&[]);
    let mut group = world.group(&["auth"]);
    group["template"]["ref"] = json!("HEAD");
    let saved = world.put("app-groups/g", &group).ok();
    assert_eq!([&saved["template"]["ref"], &saved["template"]["commit"]], ["main", &world.template.head()]);
}

#[test]
fn a_name_that_is_taken_in_git_is_left_alone() {
    let world = World::with(&["a"]);
    world.tenants.write([("tenants/notes", "Keep this.\n")]);
    let copy = |path: &String| (path.replacen("/a/", "/copy/", 1), world.tenants.read(path));
    let renamed = |(path, text): (String, String)| {
        (
            path,
            text.replace(": a\n", ": copy\n")
                .replace("a--", "copy--")
                .replace("/a/", "/copy/")
                .replace("replicas: 2", "replicas: 9"),
        )
    };
    let files =
        Vec::from_iter(world.tenants.blobs().keys().filter(|it| it.starts_with("tenants/a/")).map(copy).map(renamed));
    world.tenants.write(files);
    let head = world.tenants.head();

    ["notes", "copy"].iter().for_each(|tenant| world.create(tenant));
    assert_mentions(&failure(&world, "notes", "name_taken"), &["tenants/notes is a file"]);
    run(&world, "tenant delete notes --yes --wait").ok();
    let advice = failure(&world, "copy", "name_taken");
    assert_mentions(&advice, &["`tenantry tenant forget copy`", "`tenantry adopt p --tenant copy`"]);
    assert!(!advice.to_string().contains("delete"), "{advice}");
    run(&world, "tenant forget copy").ok();
    run(&world, "adopt p --tenant copy").ok();
    assert_eq!(world.expect("tenants/copy", "SUCCESS")["apps"], json!(FIRST_APPS));
    assert_eq!(world.tenants.head(), head);
}

#[test]
fn a_plane_follows_its_renamed_repository() {
    let mut world = World::with(&["a", "pinned"]);
    run(&world, "tenant pin pinned --reason audit").ok();
    let root = world.root.path().to_owned();
    git(&root, &["clone", "--quiet", "--bare", "tenants.git", "stale.git"]);
    Repository::create(root.join("empty.git"));
    world.roll_out(&["auth:1.10", "billing", "c2c-park"], "SUCCESS");
    std::fs::rename(&world.tenants.path, root.join("fleet.git")).unwrap();
    world.tenants.path = root.join("fleet.git");
    world.roll_out(&NEW, "FAILED");
    assert_mentions(&failure(&world, "a", "repository_missing"), &["present URL"]);

    let save = |name: &str| {
        let mut plane = world.plane("tenants");
        plane["git"]["url"] = json!(format!("{}/{name}.git", world.host.url));
        world.put("app-planes/p", &plane)
    };
    save("empty").assert_refused(422, &["git.url", "lacks the folder tenants/a"]);
    save("stale").assert_refused(422, &["git.url", "last commit"]);
    save("fleet").ok();
    for (tenant, tag) in [("a", "2.0.0"), ("pinned", "1.0.0")] {
        world.assert_apps(tenant, &FIRST_APPS);
        assert_eq!(world.image(tenant, "auth-back"), format!("saas/dev/auth:{tag}"));
        let set = world.yaml(&format!("tenants/{tenant}/applicationset.yaml"));
        assert_eq!(set["spec"]["template"]["spec"]["source"]["repoURL"], format!("{}/fleet.git", world.host.url));
    }
    assert_eq!(world.get("app-planes/p/drift")["items"], json!([]));
}
