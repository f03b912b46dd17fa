use serde_json::{Value, json};

use super::{APPS, JOB};
use crate::harness::{MANIFEST, World, assert_mentions, column, handmade, run};

const PROPAGATE: &str = "propagate g --wait";

#[test]
fn a_tag_moves_its_image_in_every_app_and_nothing_else() {
    let world = World::product(&["a"]);
    world.assert_apps("a", &["api", "auth-back", "redis", "worker"]);
    let first = world.tenants.blobs();
    assert!(first.keys().all(|path| !path.ends_with("tenantry.yaml")));

    world.run_all(&["group set-tag g api-migrate 1.10", PROPAGATE]);
    assert_eq!(world.tenants.git(&["diff", "--numstat", "main~", "main"]), "1\t1\ttenants/a/apps/api/job.yaml\n");
    assert_mentions(&world.tenants.message(), &["tag: api/api-migrate 1.0.0 -> 1.10"]);
    world.run_all(&["rollback g --wait"]);
    assert_eq!(world.tenants.blobs(), first);

    world.run_all(&["group set-tag g api 2.0.0", PROPAGATE]);
    assert_eq!(world.changed(), ["tenants/a/apps/api/app.yaml", "tenants/a/apps/worker/app.yaml"]);
    assert_eq!(world.product_tags("a"), ["2.0.0", "1.0.0", "2.0.0"]);
    assert_eq!(world.get("tenants/a")["images"]["api"], json!({ "api": "2.0.0", "api-migrate": "1.0.0" }));
    assert_mentions(&run(&world, "fleet").ok(), &["api 2.0.0, api-migrate 1.0.0", "redis"]);
    run(&world, "group set-tag g api-migrate 9").assert_failed(&["api-migrate:9 is not in the registry"]);
    run(&world, "group set-tag g redis 1.10").assert_failed(&["redis has no image"]);
    run(&world, "group disable g api-migrate").assert_failed(&["is an image and no app", "api"]);
    run(&world, "drift").ok();
}

#[test]
fn the_list_keeps_its_shape_and_survives_a_program_that_knows_only_docker_infos() {
    let world = World::product(&[]);
    let group = world.get("app-groups/g");
    assert_eq!(
        column(&group["docker_infos"], "repository_name"),
        ["saas/dev/auth", "saas/dev/api", "saas/dev/api-migrate"]
    );
    assert_eq!(column(&group["docker_infos"], "tag"), ["1.0.0"; 3]);
    assert_eq!(world.put("app-groups/g", &group).ok()["version"], 1);
    assert_eq!(world.save(&["auth", "api"])["version"], 1);
    std::fs::write(world.dir.join("all.yaml"), run(&world, "export").ok()).unwrap();
    world.run_all(&["group disable g worker", "apply -f all.yaml"]);
    assert_eq!(world.get("app-groups/g")["apps"], group["apps"]);

    let candidates = world.get("app-groups/g/candidates");
    assert_eq!(column(&candidates["items"], "name"), ["api", "auth", "billing", "redis", "search", "worker"]);
    world.set_registry(&["api", "auth"]);
    let candidates = world.get("app-groups/g/candidates");
    assert_eq!(column(&candidates["items"], "name"), ["auth", "redis", "worker"]);
    assert_mentions(&candidates["excluded"], &["apps/api/tenantry.yaml:1: the registry has no image api-migrate"]);
    world.run_all(&["group disable g api"]);
}

#[test]
fn one_image_or_one_app_goes_back_and_its_tag_does_not_return() {
    let world = World::product(&["a"]);
    world.run_all(&["group set-tag g api-migrate 1.10", PROPAGATE, "group set-tag g api 2.0.0", PROPAGATE]);
    world.run_all(&["rollback g --app api-migrate --wait"]);
    assert_eq!(world.product_tags("a"), ["2.0.0", "1.0.0", "2.0.0"]);
    run(&world, "rollback g --app api-migrate").assert_failed(&["has not changed"]);

    let plan = run(&world, "rollback g --app worker --dry-run").ok();
    assert_mentions(&plan, &["saas/dev/api goes back in api too"]);
    world.run_all(&["rollback g --app worker --wait"]);
    assert_eq!(world.product_tags("a"), ["1.0.0"; 3]);
    run(&world, "rollback g --app api").assert_failed(&["has not changed"]);
}

#[test]
fn an_image_does_not_go_back_to_a_tag_that_never_ran() {
    let world = World::product(&["a"]);
    world.run_all(&["group disable g api", "group set-tag g api-migrate 1.10", PROPAGATE]);
    let listed = world.get("app-groups/g")["version"].clone();
    world.run_all(&["group set-tag g api-migrate 2.0.0", "group enable g api", PROPAGATE]);
    let mut group = world.get("app-groups/g");
    group["strategy"] = json!({ "waves": [{ "percent": 50 }] });
    world.put("app-groups/g", &group).ok();

    run(&world, &format!("rollback g --app api-migrate --to {listed}")).assert_failed(&["no wave has tried that tag"]);
    world.run_all(&["rollback g --app api-migrate --wait"]);
    assert_eq!(world.product_tags("a"), ["1.0.0"; 3]);
}

#[test]
fn the_tag_of_an_app_that_is_off_goes_back_in_those_that_run_its_image() {
    let world = World::product(&["a"]);
    world.run_all(&["group disable g api", PROPAGATE, "group set-tag g api 1.10", PROPAGATE]);
    world.run_all(&["group set-tag g api 2.0.0", PROPAGATE, "rollback g --app api --wait"]);
    world.assert_apps("a", &["auth-back", "redis", "worker"]);
    assert!(world.image("a", "worker").as_str().unwrap().ends_with(":1.10"));
}

#[test]
fn one_app_does_not_go_back_to_a_template_that_needs_what_is_off() {
    let world = World::product(&["a"]);
    world.write_apps(&[
        ("worker/tenantry.yaml", "images: [api]\n"),
        ("api/tenantry.yaml", "images: [api, api-migrate]\n"),
    ]);
    world.run_all(&["group refresh g", "group disable g redis", "upgrade g --wait"]);
    run(&world, "rollback g --app worker").assert_failed(&["worker", "needs redis"]);
    world.assert_apps("a", &["api", "auth-back", "worker"]);
}

#[test]
fn an_exception_holds_for_the_image_under_whichever_name_it_was_set() {
    let world = World::product(&["a", "b"]);
    world.run_all(&["tenant except a api-migrate --tag 1.10 --wait", "tenant except a api --tag 1.10 --wait"]);
    world.run_all(&["group set-tag g api 2.0.0", "group set-tag g api-migrate 2.0.0", PROPAGATE]);
    assert_eq!(
        (world.product_tags("a"), world.product_tags("b")),
        (["1.10"; 3].map(String::from), ["2.0.0"; 3].map(String::from))
    );

    world.run_all(&["tenant except a worker --tag 1.0.0 --wait"]);
    assert_eq!(world.product_tags("a"), ["1.0.0", "1.10", "1.0.0"]);
    world.run_all(&["tenant except a api --clear --wait", "tenant except a saas/dev/api-migrate --clear --wait"]);
    assert_eq!((world.product_tags("a"), &world.get("tenants/a")["exceptions"]), (world.product_tags("b"), &json!({})));
    run(&world, "tenant except a api-migrate --off").assert_failed(&["an image and no app"]);
    run(&world, "tenant except a redis --tag 1.10").assert_failed(&["redis has no image"]);

    // The group drops both apps and their images, and the tenant keeps them as they are.
    world.run_all(&["tenant except a worker --on --wait", "tenant except a redis --on --wait"]);
    let (mut group, before) = (world.group(&["auth"]), world.tenants.read("tenants/a/apps/worker/app.yaml"));
    group["apps"] = json!([]);
    world.put("app-groups/g", &group).ok();
    assert_eq!(world.get("app-groups/g")["apps"], Value::Null);
    world.run_all(&[PROPAGATE]);
    world.assert_apps("a", &["auth-back", "redis", "worker"]);
    assert_eq!(world.tenants.read("tenants/a/apps/worker/app.yaml"), before);
}

#[test]
fn a_canary_with_its_own_tag_for_the_second_image_proves_nothing() {
    let world = World::product(&["b"]);
    world.put("tenants/a", &json!({ "app_plane": "p", "labels": { "ring": "canary" } })).ok();
    world.expect("tenants/a", "SUCCESS");
    world.run_all(&["tenant except a api-migrate --tag 1.10 --wait"]);
    let mut group = world.group(&["auth", "api", "api-migrate:2.0.0"]);
    group["strategy"] = json!({ "waves": [{ "labels": { "ring": "canary" }, "soak_seconds": 1 }] });
    world.put("app-groups/g", &group).ok();
    world.expect(&world.propagate(), "AWAITING_APPROVAL");
    assert_eq!(world.product_tags("b"), ["1.0.0"; 3]);
}

#[test]
fn a_running_app_gains_and_loses_an_image_only_by_an_upgrade() {
    let world = World::product(&["a"]);
    let declaration = ("auth-back/tenantry.yaml", "images: [auth, api-migrate]\n");
    world.write_apps(&[declaration, ("auth-back/job.yaml", &JOB.replace("name: migrate", "name: auth"))]);
    world.run_all(&["group refresh g", "group set-tag g auth 2.0.0", PROPAGATE]);
    assert_eq!(world.changed(), ["tenants/a/apps/auth-back/app.yaml"]);
    let plain = world.tenants.blobs();

    world.run_all(&["upgrade g --wait"]);
    assert_eq!(world.changed(), ["tenants/a/apps/auth-back/job.yaml"]);
    world.run_all(&["rollback g --wait"]);
    assert_eq!(world.tenants.blobs(), plain);
    world.run_all(&["upgrade g --wait"]);

    world.template.change(|top| {
        ["tenantry", "job"]
            .iter()
            .for_each(|it| std::fs::remove_file(top.join(format!("{APPS}/auth-back/{it}.yaml"))).unwrap())
    });
    world.run_all(&["group refresh g", "group set-tag g api-migrate 1.10", PROPAGATE]);
    assert_eq!(world.changed(), ["tenants/a/apps/api/job.yaml", "tenants/a/apps/auth-back/job.yaml"]);
    world.run_all(&["upgrade g --wait", "drift"]);
    assert!(world.tenants.blobs().keys().eq(plain.keys()));
}

#[test]
fn a_hand_set_tag_of_the_second_image_is_named_and_stays() {
    let world = World::product(&["a"]);
    world.tenants.replace("tenants/a/apps/api/job.yaml", "api-migrate:1.0.0", "api-migrate:hotfix");
    assert_mentions(&run(&world, "drift").stdout, &["apps/api", "job.yaml"]);
    world.run_all(&["group set-tag g api 2.0.0", PROPAGATE]);
    assert_eq!(world.product_tags("a"), ["2.0.0", "hotfix", "2.0.0"]);
    let view = world.get("tenants/a");
    assert_eq!(view["images"]["api"]["api-migrate"], "hotfix");
    assert_mentions(&view["warnings"], &["api-migrate in tenants/a/apps/api was set to hotfix by hand"]);

    world.run_all(&["group set-tag g api-migrate 2.0.0"]);
    world.expect(&world.propagate(), "FAILED");
    assert_mentions(&world.get("tenants/a")["error"], &["api/api-migrate cannot go from 1.0.0 to 2.0.0", "job.yaml:7"]);
}

#[test]
fn adoption_reads_every_image_and_an_app_with_none() {
    let world = World::product(&[]);
    for (tenant, worker_tag) in [("old", "1.10"), ("split", "2.0.0")] {
        let set = handmade(tenant, &world.tenants_url(), &[("api", ""), ("redis", ""), ("worker", "")]).pop().unwrap();
        let plain = |image: &str| MANIFEST.replace("${{ app.image }}", image).replace("${{", "").replace("}}", "");
        let files = [
            ("api/app", plain("saas/dev/api:1.10")),
            ("api/job", JOB.replace("${{ images.api-migrate.image }}", "saas/dev/api-migrate:2.0.0")),
            ("redis/app", plain("redis:6")),
            ("worker/app", plain(&format!("saas/dev/api:{worker_tag}"))),
        ];
        world.tenants.write(
            files.map(|(file, text)| (format!("tenants/{tenant}/apps/{file}.yaml"), text)).into_iter().chain([set]),
        );
    }
    let page = world.post("app-planes/p/adopt").ok();
    assert_mentions(&page["skipped"], &["api runs saas/dev/api at 1.10 and worker at 2.0.0"]);
    let view = world.get("tenants/old");
    let own_tag = |name: &str| -> Value { view["exceptions"][name]["tag"].clone() };
    assert_eq!((own_tag("api"), own_tag("api-migrate")), (json!("1.10"), json!("2.0.0")));
    assert_eq!(view["apps"], json!(["api", "redis", "worker"]));

    let head = world.tenants.head();
    world.run_all(&[PROPAGATE]);
    assert_eq!(world.tenants.head(), head);
    world.run_all(&["tenant except old api-migrate --clear --wait"]);
    assert_eq!(world.changed(), ["tenants/old/apps/api/job.yaml"]);
    world.run_all(&["tenant except old api --clear --wait"]);
    assert_eq!(world.product_tags("old"), ["1.0.0"; 3]);
}
