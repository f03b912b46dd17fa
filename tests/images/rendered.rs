use std::fs;

use super::{CHART, CHART_IMAGE, built, workload};
use crate::harness::{GitHost, World, assert_mentions, run};

const APP: &str = "tenants/a/apps/auth-back";

/// With `files` as the template of `auth`, and `tenants` onboarded.
fn world_of(files: &[(&str, &str)], tenants: &[&str]) -> World {
    let world = World::on(GitHost::http);
    world.template.change(|checkout| fs::remove_dir_all(checkout.join("tenants/default/apps/auth-back")).unwrap());
    world.template.write(files.iter().map(|(name, text)| (format!("tenants/default/apps/auth-back/{name}"), text)));
    world.set_up(tenants);
    world
}

fn with_kustomization(tenants: &[&str]) -> World {
    let app = workload("Deployment", "auth", "${{ app.image }}");
    world_of(&[("app.yaml", &app), ("kustomization.yaml", "resources:\n- app.yaml\n")], tenants)
}

fn apps(auth: &str) -> [&str; 3] {
    [auth, "billing", "c2c-park"]
}

#[test]
#[ignore = "needs helm and kustomize"]
fn uses_that_were_added_by_hand_move_on_every_path() {
    let world = with_kustomization(&["a"]);
    let images = || built(&world.tenants, APP, "kustomize build .");
    let init =
        "      initContainers:\n        - name: migrate\n          image: saas/dev/auth:1.0.0\n      containers:";
    world.tenants.replace(&format!("{APP}/app.yaml"), "      containers:", init);
    world.tenants.write([
        (format!("{APP}/worker.yaml"), workload("Deployment", "worker", "saas/dev/auth:1.0.0")),
        (format!("{APP}/kustomization.yaml"), "resources:\n- app.yaml\n- worker.yaml\n".to_owned()),
    ]);

    world.roll_out(&apps("auth:1.10"), "SUCCESS");
    assert_eq!(images(), ["saas/dev/auth:1.10"]);

    world.template.replace("tenants/default/apps/auth-back/app.yaml", "metadata:\n", "metadata:\n  labels: {a: b}\n");
    world.save(&apps("auth:2.0.0"));
    run(&world, "upgrade g --wait").ok();
    assert_eq!(images(), ["saas/dev/auth:2.0.0"]);

    // What was added since the push goes back too, and what was deleted since is not missed.
    world.tenants.change(|checkout| fs::remove_file(checkout.join(APP).join("worker.yaml")).unwrap());
    world.tenants.write([
        (format!("{APP}/job.yaml"), workload("Job", "seed", "saas/dev/auth:2.0.0")),
        (format!("{APP}/kustomization.yaml"), "resources:\n- app.yaml\n- job.yaml\n".to_owned()),
    ]);
    run(&world, "rollback g --wait").ok();
    assert_eq!(images(), ["saas/dev/auth:1.10"]);

    run(&world, "tenant except a auth --tag 1.0.0 --wait").ok();
    assert_eq!(images(), ["saas/dev/auth:1.0.0"]);

    // A fix brings the folder back from history, and then makes the change that its loss had stopped.
    world.tenants.change(|checkout| fs::remove_dir_all(checkout.join(APP)).unwrap());
    world.delete("tenants/a/exceptions/auth").ok();
    world.expect("tenants/a", "FAILED");
    run(&world, "drift --fix");
    world.expect("tenants/a", "SUCCESS");
    assert_eq!(images(), ["saas/dev/auth:1.10"]);
}

#[test]
#[ignore = "needs helm and kustomize"]
fn an_override_in_a_kustomization_moves_from_the_old_tag_and_fails_the_tenant_at_another() {
    let world = with_kustomization(&["a", "b"]);
    for (tenant, tag) in [("a", "1.0.0"), ("b", "hotfix")] {
        let text = format!("resources:\n- app.yaml\nimages:\n- name: saas/dev/auth\n  newTag: {tag} # key hunter2\n");
        world.tenants.write([(format!("tenants/{tenant}/apps/auth-back/kustomization.yaml"), text)]);
    }
    let before = world.tenants.read("tenants/b/apps/auth-back/app.yaml");

    world.roll_out(&apps("auth:2.0.0"), "FAILED");
    assert_eq!(built(&world.tenants, APP, "kustomize build ."), ["saas/dev/auth:2.0.0"]);
    let error = world.expect("tenants/b", "FAILED")["error"].to_string();
    assert_mentions(&error, &["auth-back/kustomization.yaml:5", "`hotfix`", "neither the old value nor the new"]);
    assert!(!error.contains("hunter2"), "{error}");
    assert_eq!(world.tenants.read("tenants/b/apps/auth-back/app.yaml"), before);

    world.tenants.replace(&format!("{APP}/kustomization.yaml"), "2.0.0", "hotfix");
    run(&world, "rollback g --wait").assert_failed(&[]);
    assert_mentions(&world.expect("tenants/a", "FAILED")["next_step"], &["--take template"]);
    run(&world, "tenant retry a --take template --confirm-removal --wait").ok();
    assert_eq!(built(&world.tenants, APP, "kustomize build ."), ["saas/dev/auth:1.0.0"]);
}

#[test]
#[ignore = "needs helm and kustomize"]
fn a_values_file_that_was_added_to_tenantry_s_own_set_moves() {
    let values = "image:\n  repository: ${{ app.repository }}\n  tag: ${{ app.tag }}\n";
    let app = workload("Deployment", "auth", CHART_IMAGE);
    let world = world_of(&[("Chart.yaml", CHART), ("values.yaml", values), ("templates/app.yaml", &app)], &["a"]);
    let option = "        helm: {valueFiles: [own.yaml], ignoreMissingValueFiles: true}\n      destination:";
    world.tenants.replace("tenants/a/applicationset.yaml", "      destination:", option);
    world.tenants.write([(format!("{APP}/own.yaml"), "image: {tag: 1.0.0}\n")]);

    world.roll_out(&apps("auth:1.10"), "SUCCESS");
    assert_eq!(built(&world.tenants, APP, "helm template . -f own.yaml"), ["saas/dev/auth:1.10"]);
}

#[test]
fn the_plan_names_a_tenant_whose_tag_was_edited_and_no_error_quotes_its_line() {
    let world = World::with(&["edited", "added", "plain"]);
    let line = "saas/dev/auth:hotfix --password hunter2";
    world.tenants.replace("tenants/edited/apps/auth-back/app.yaml", "saas/dev/auth:1.0.0", line);
    world.tenants.write([("tenants/added/apps/auth-back/job.yaml", workload("Job", "seed", "saas/dev/auth:0.9"))]);
    world.save(&apps("auth:2.0.0"));

    let plan = run(&world, "plan g").ok();
    assert_mentions(&plan, &["2 would fail", "edited/apps/auth-back/app.yaml:10", "added/apps/auth-back/job.yaml:10"]);
    let rollout = world.expect(&world.propagate(), "FAILED");
    let error = world.expect("tenants/edited", "FAILED")["error"].to_string();
    assert_mentions(&error, &["`hotfix`"]);
    for text in [plan, rollout.to_string(), error, world.log()] {
        assert!(!text.contains("hunter2"), "{text}");
    }
    assert_eq!(world.image("plain", "auth-back"), "saas/dev/auth:2.0.0");
}
