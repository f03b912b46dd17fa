//! The main job: onboard, switch apps, change a tag, offboard.

use std::fs;
use std::os::unix::fs::PermissionsExt;

use serde_json::json;

use crate::harness::{GitHost, MANIFEST, World, assert_mentions, column, run};

#[test]
fn switching_apps_leaves_every_other_file_with_its_blob_id() {
    let world = World::with(&["a", "b"]);
    world.tenants.replace("tenants/a/apps/billing/app.yaml", "replicas: 2", "replicas: 9 # busy");
    world.tenants.replace(
        "tenants/a/applicationset.yaml",
        "          - app: billing\n",
        "          # Keep.\n          - app: billing # Really.\n",
    );
    world.tenants.write([("tenants/a/apps/own-tool/job.yaml", "kind: Job\n"), ("README.md", "Ours.\n")]);
    // The template moves on, and that must not reach running apps.
    world.template.replace("tenants/default/apps/auth-back/app.yaml", "Deployment", "Rollout");
    let (before, list_before) = (world.tenants.blobs(), world.tenants.read("tenants/a/applicationset.yaml"));

    world.save(&["auth", "billing", "search"]);
    let plan = world.get("app-groups/g/plan");
    let expected = json!({
        "tenant": "a", "app_plane": "p", "route": "app-update", "skipped": null, "from_version": 1, "behind": ["apps/auth-back"], "to_version": 2,
        "to_group": "g", "copy_of": null,
        "added": ["search"], "removed": ["c2c-park-back"], "retagged": [],
    });
    assert_eq!((&plan["items"][0], column(&plan["items"], "tenant").len()), (&expected, 2));
    assert_eq!(world.tenants.blobs(), before, "saving and planning change no tenant");
    let rollout = world.expect(&world.propagate(), "SUCCESS");

    let is_switched =
        |path: &String| ["/search/", "/c2c-park-back/", "/applicationset"].iter().any(|it| path.contains(it));
    let others = |blobs: std::collections::BTreeMap<_, _>| {
        Vec::from_iter(blobs.into_iter().filter(|(path, _)| !is_switched(path)))
    };
    assert_eq!(others(world.tenants.blobs()), others(before));
    let list = list_before.replace("app: c2c-park-back", "app: search").replace("a--c2c-park-back", "a--search");
    assert_eq!(world.tenants.read("tenants/a/applicationset.yaml"), list);
    let tenant = world.assert_apps("b", &["auth-back", "billing", "search"]);
    assert_eq!((&tenant["last_commit"], &tenant["verified"]), (&json!(world.tenants.head()), &json!(false)));
    assert_eq!(
        world.tenants.message().trim_end(),
        format!(
            "Change 2 tenants\n\napp-update: a (added: search; removed: c2c-park-back)\n\
             app-update: b (added: search; removed: c2c-park-back)\n\nOperator: local-admin\nRollout: {}",
            rollout["id"].as_str().unwrap()
        )
    );
    world.tenants.git(&["fsck", "--strict"]);
}

#[test]
fn propagating_makes_tenants_ready_and_never_the_plane() {
    let world = World::with(&["a"]);
    let (plane, plane_runs, onboardings) =
        (world.current("PLANE#p"), world.executions("plane"), world.executions("onboarding"));
    assert!(!plane_runs.is_empty() && !onboardings.is_empty());
    world.roll_out(&["auth", "billing"], "SUCCESS");

    assert_eq!(world.current("TENANT#a")["change_spec"], "app-images:update:g");
    assert!(world.tenants.message().starts_with("app-update: a (removed: c2c-park-back)\n"));
    assert_eq!(world.current("PLANE#p"), plane);
    assert!(world.executions("plane").iter().all(|name| plane_runs.contains(name)));
    assert!(world.executions("onboarding").iter().all(|name| onboardings.contains(name)));
    let shown = world.get("app-planes/p");
    assert_eq!(column(&shown["docker_infos"], "template_dir"), ["auth-back", "billing"]);
}

#[test]
fn nothing_to_change_is_a_success_without_a_commit() {
    let world = World::with(&["a"]);
    let head = world.tenants.head();
    let mut group = world.group(&["auth", "billing", "c2c-park"]);
    group["vars"]["replicas"] = json!(5);
    world.put("app-groups/g", &group).ok();
    assert_eq!(world.expect(&world.propagate(), "SUCCESS")["counts"]["succeeded"], 1);
    world.post("tenants/a/retry").ok();
    assert_eq!(world.expect("tenants/a", "SUCCESS")["group_version"], 2);
    assert_eq!(world.tenants.head(), head);
}

#[test]
fn a_new_tag_changes_only_its_own_bytes() {
    let world = World::with(&["a"]);
    let path = "tenants/a/apps/auth-back/app.yaml";
    let sidecar = "  note: |\n    runs 1.0.0\n    since May\n  containers:\n    # 1.0.0 too\n    - {name: proxy, image: 'proxy:1.0.0'}\n";
    world.tenants.replace(path, "  containers:\n", sidecar);
    // Neither new vars nor a newer template come along with a tag.
    let mut plane = world.plane("tenants");
    plane["vars"] = json!({ "replicas": 7 });
    world.put("app-planes/p", &plane).ok();
    world.template.replace("tenants/default/apps/auth-back/app.yaml", "Deployment", "Rollout");
    let (mut expected, text, commit) =
        (world.tenants.blobs(), world.tenants.read(path), world.get("app-groups/g")["template"].take());

    let reply = world.put("app-groups/g/apps/auth/tag", &json!({ "tag": "1.10" })).ok();
    assert_eq!(reply, json!({ "app_group": "g", "version": 2, "tag": "1.10" }));
    assert_eq!(world.get("app-groups/g")["template"], commit);
    world.expect(&world.propagate(), "SUCCESS");

    assert_eq!(world.tenants.read(path), text.replace("auth:1.0.0", "auth:1.10"));
    let mut blobs = world.tenants.blobs();
    assert_ne!(blobs.remove(path), expected.remove(path));
    assert_eq!(blobs, expected);
    assert!(world.tenants.message().starts_with("app-update: a (tag: auth-back 1.0.0 -> 1.10)\n"));
}

#[test]
fn a_tenant_whose_tag_moved_on_fails_alone_and_can_be_retried() {
    let world = World::with(&["a", "b"]);
    let path = "tenants/a/apps/auth-back/app.yaml";
    world.tenants.replace(path, "1.0.0", "ci-77");
    let folder = world.tenants.git(&["rev-parse", "main:tenants/a"]);

    let rollout = world.roll_out(&["auth:2.0.0", "billing"], "FAILED");
    assert_eq!(column(&rollout["failed_tenants"], "tenant"), ["a"]);
    assert_mentions(&world.expect("tenants/a", "FAILED")["error"], &[path, "ci-77", "1.0.0", "2.0.0"]);
    assert_eq!(world.tenants.git(&["rev-parse", "main:tenants/a"]), folder, "half a change is not written");
    assert_eq!(world.image("b", "auth-back"), "saas/dev/auth:2.0.0");

    world.save(&["auth"]);
    world.tenants.replace(path, "ci-77", "1.0.0");
    world.post("tenants/a/retry").ok();
    assert_eq!(world.assert_apps("a", &["auth-back", "billing"])["group_version"], 2, "a retry keeps its target");
}

#[test]
fn a_new_tenant_gets_the_last_released_version_while_a_rollout_is_stopped() {
    let world = World::with(&["a"]);
    world.roll_out(&["auth", "billing"], "SUCCESS");
    world.tenants.replace("tenants/a/apps/auth-back/app.yaml", "1.0.0", "ci-77");
    world.roll_out(&["auth:2.0.0"], "FAILED");
    world.onboard(&["b"]);
    world.assert_apps("b", &["auth-back", "billing"]);

    world.roll_out(&["billing"], "SUCCESS");
    world.save(&["search"]);
    world.onboard(&["c"]);
    world.assert_apps("c", &["search"]);
}

#[test]
fn ninety_tenants_are_one_push() {
    let names: Vec<String> = (0..90).map(|number| format!("t{number}")).collect();
    let world = World::with(&names.iter().map(String::as_str).collect::<Vec<_>>());
    let pushes = world.host.state().pushes;
    assert_eq!(world.roll_out(&["auth", "billing"], "SUCCESS")["counts"]["succeeded"], 90);
    assert_eq!(world.host.state().pushes, pushes + 1);
    assert_eq!(world.tenants.message().matches("(removed: c2c-park-back)").count(), 90);
    assert!(world.tenants.blobs().keys().all(|path| !path.contains("c2c-park")));
}

#[test]
fn env_and_vars_come_from_group_then_plane_then_tenant() {
    let world = World::with(&["a"]);
    let mut plane = world.plane("tenants");
    plane["vars"] = json!({ "replicas": 3 });
    world.put("app-planes/p", &plane).ok();
    world.onboard(&["b"]);
    world
        .put("tenants/no", &json!({ "app_plane": "p", "env": "1.10", "vars": { "replicas": "4\nkind: Secret" } }))
        .ok();
    world.expect("tenants/no", "SUCCESS");

    let expected = [("a", "dev", json!(2)), ("b", "dev", json!(3)), ("no", "1.10", json!("4\nkind: Secret"))];
    for (tenant, env, replicas) in expected {
        let app = world.yaml(&format!("tenants/{tenant}/apps/billing/app.yaml"));
        assert_eq!([&app["metadata"]["namespace"], &app["spec"]["env"], &app["kind"]], [tenant, env, "Deployment"]);
        assert_eq!(app["spec"]["replicas"], replicas);
    }
}

#[test]
fn a_tenant_whose_first_onboarding_failed_does_not_take_the_light_route() {
    let world = World::on(GitHost::http);
    world.template.write([("tenants/default/base/quota.yaml", "\ncpu: ${{ vars.cpu }}\n")]);
    world.set_up(&[]);
    assert_mentions(&world.get("app-groups/g")["warnings"], &["vars.cpu"]);
    world.create("a");
    assert_mentions(&world.expect("tenants/a", "FAILED")["error"], &["base/quota.yaml:2", "vars.cpu"]);

    let mut plane = world.plane("tenants");
    plane["vars"] = json!({ "cpu": 4 });
    world.put("app-planes/p", &plane).ok();
    assert_eq!(world.get("app-groups/g/plan")["items"][0]["route"], "onboarding");
    world.roll_out(&["auth"], "SUCCESS");
    world.assert_apps("a", &["auth-back"]);
    assert!(world.tenants.message().starts_with("onboarding: a\n"));
    assert_eq!(world.yaml("tenants/a/base/quota.yaml"), json!({ "cpu": 4 }));
}

#[test]
fn offboarding_after_an_update_removes_the_folder_and_the_id_can_be_used_again() {
    let world = World::with(&["a", "b"]);
    world.save(&[]);
    run(&world, "propagate g --confirm-removal --wait").ok();
    world.assert_apps("a", &[]);
    assert_eq!(world.delete("tenants/a").status, 202);
    world.expect("tenants/a", "DELETED");
    assert!(world.tenants.message().starts_with("offboarding: a\n"));
    assert_eq!(world.tenants.folders("tenants"), ["b"]);
    assert_eq!(column(&world.get("tenants")["items"], "id"), ["b"]);
    assert_eq!(world.roll_out(&["auth"], "SUCCESS")["counts"]["total"], 1);

    world.onboard(&["a"]);
    world.assert_apps("a", &["auth-back"]);
}

#[test]
fn a_folder_that_tenantry_did_not_make_is_neither_overwritten_nor_removed() {
    let world = World::with(&["a"]);
    world.tenants.write([("tenants/a/apps/search/own.yaml", "a: 1\n"), ("tenants/old/applicationset.yaml", "a: 1\n")]);
    let head = world.tenants.head();
    world.roll_out(&["auth", "billing", "c2c-park", "search"], "FAILED");
    assert_mentions(&world.get("tenants/a")["error"], &["tenants/a/apps/search", "did not make"]);
    world.roll_out(&["auth", "billing", "c2c-park"], "SUCCESS");

    world.create("old");
    assert_mentions(&world.expect("tenants/old", "FAILED")["error"], &["tenants/old/", "did not make"]);
    world.delete("tenants/old").ok();
    world.expect("tenants/old", "DELETED");
    assert_eq!(world.tenants.head(), head);

    world.tenants.write([("tenants/new/notes.md", "Ours.\n")]);
    world.create("new");
    assert_mentions(&world.expect("tenants/new", "FAILED")["error"], &["tenants/new/", "did not make"]);
    world.delete("tenants/new").ok();
    world.expect("tenants/new", "DELETED");
    assert_eq!(world.tenants.read("tenants/new/notes.md"), "Ours.\n");
}

#[test]
fn files_are_copied_with_their_bytes_and_modes() {
    let world = World::on(GitHost::http);
    world.template.change(|checkout| {
        let app = checkout.join("tenants/default/apps/billing");
        fs::write(app.join("로고.png"), b"\x89PNG\0${{ \xff").unwrap();
        fs::write(app.join("run.sh"), "#!/bin/sh\r\necho ${HOME}\r\n").unwrap();
        fs::set_permissions(app.join("run.sh"), fs::Permissions::from_mode(0o755)).unwrap();
    });
    world.set_up(&["a"]);
    let (template, tenant) = (world.template.blobs(), world.tenants.blobs());
    for name in ["로고.png", "run.sh", "service.yaml"] {
        assert_eq!(
            tenant[&format!("tenants/a/apps/billing/{name}")],
            template[&format!("tenants/default/apps/billing/{name}")]
        );
    }
}

#[test]
fn names_that_would_collide_give_different_applications() {
    let world = World::on(GitHost::http);
    world.template.write(["c", "b-c"].map(|app| (format!("tenants/default/apps/{app}/app.yaml"), MANIFEST)));
    world.set_up(&[]);
    world.set_registry(&["c", "b-c"]);
    world.save(&["c", "b-c"]);
    world.onboard(&["a", "a-b"]);
    let names = ["a", "a-b"].map(|tenant| {
        world.yaml(&format!("tenants/{tenant}/applicationset.yaml"))["spec"]["generators"][0]["list"]["elements"].take()
    });
    assert_eq!(
        names.iter().flat_map(|list| column(list, "name")).collect::<Vec<_>>(),
        ["a--b-c", "a--c", "a-b--b-c", "a-b--c"]
    );
}

#[test]
fn planes_share_a_repository_at_a_path_or_over_http() {
    let world = World::with(&["a"]);
    let mut plane = world.plane("eu/tenants");
    plane["git"]["url"] = json!(world.tenants.path);
    world.put("app-planes/eu", &plane).ok();
    world.put("tenants/b", &json!({ "app_plane": "eu" })).ok();
    assert_eq!(world.roll_out(&["search"], "SUCCESS")["counts"]["succeeded"], 2);
    world.assert_apps("a", &["search"]);
    assert_eq!(world.tenants.folders("eu/tenants/b/apps"), ["search"]);
    world.tenants.git(&["fsck", "--strict"]);
}
