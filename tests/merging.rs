//! Upgrades merge by structure, and diffs hide what people wrote.

use serde_json::json;

use crate::harness::{GitHost, World, assert_mentions, run};

const APPS: [&str; 3] = ["auth", "billing", "c2c-park"];
const WORKLOAD: &str = "\
apiVersion: apps/v1
kind: Deployment
metadata:
  name: billing
spec:
  replicas: 1
  template:
    spec:
      containers:
        - name: server
          image: ${{ app.image }}
          resources:
            limits:
              memory: 64Mi
";
const SIDECAR: &str = "        - name: agent
          image: agent:3
          resources:
            limits:
              memory: 64Mi
";

fn template(file: &str) -> String {
    format!("tenants/default/apps/billing/{file}")
}

fn of(tenant: &str, file: &str) -> String {
    format!("tenants/{tenant}/apps/billing/{file}")
}

fn world_with(files: &[(&str, &str)], tenants: &[&str]) -> World {
    let world = World::on(GitHost::http);
    world.template.write([(template("app.yaml"), WORKLOAD)]);
    if !files.is_empty() {
        world.template.write(files.iter().map(|(name, text)| (template(name), text)));
    }
    world.set_up(tenants);
    world
}

#[test]
fn an_edit_does_not_land_on_a_new_sidecar_and_taking_a_side_takes_only_that_value() {
    let world = world_with(&[], &["a", "b"]);
    let edited = |tenant| {
        let path = of(tenant, "app.yaml");
        let text = world.tenants.read(&path).replace("64Mi", "4Gi").replace("replicas: 1", "replicas: 6");
        (path, text)
    };
    world.tenants.write(["a", "b"].map(edited));
    let before = world.tenants.blobs();
    world.template.write([(template("app.yaml"), WORKLOAD.replace("64Mi", "96Mi") + SIDECAR)]);
    world.save(&APPS);

    run(&world, "upgrade g --wait").assert_failed(&["2 of 2 tenants failed"]);
    assert_mentions(&world.expect("tenants/a", "FAILED")["error"], &["billing/app.yaml:14", "`memory`"]);
    assert_eq!(world.tenants.blobs(), before);

    for (tenant, side, memory) in [("a", "tenant", "4Gi"), ("b", "template", "96Mi")] {
        run(&world, &format!("tenant retry {tenant} --take {side} --wait")).ok();
        let spec = world.yaml(&of(tenant, "app.yaml"))["spec"].take();
        let limit = |index: usize| &spec["template"]["spec"]["containers"][index]["resources"]["limits"]["memory"];
        assert_eq!([&spec["replicas"], limit(0), limit(1)], [&json!(6), &json!(memory), &json!("64Mi")]);
    }
}

#[test]
fn edits_beside_each_other_merge_and_a_rollback_keeps_those_made_since() {
    let world = world_with(&[("settings.yaml", "region: eu\nlabels: {}\nend: true\n")], &["a"]);
    let path = of("a", "settings.yaml");
    world.tenants.write([(&path, "region: eu\r\nlabels:\r\n    owner: ops # ask first\r\nend: true")]);
    world.template.write([(template("settings.yaml"), "region: eu\nweight: 5\nlabels:\n  tier: web\nend: true\n")]);
    world.save(&APPS);

    run(&world, "upgrade g --wait").ok();
    assert_eq!(
        world.tenants.read(&path),
        "region: eu\r\nweight: 5\r\nlabels:\r\n    tier: web\r\n    owner: ops # ask first\r\nend: true"
    );
    world.tenants.replace(&path, "tier: web\r\n", "tier: web\r\n    cost: low\r\n");
    run(&world, "rollback g --wait").ok();
    assert_eq!(
        world.tenants.read(&path),
        "region: eu\r\nlabels:\r\n    cost: low\r\n    owner: ops # ask first\r\nend: true"
    );
}

#[test]
fn an_edit_follows_its_object_to_a_new_file_and_no_object_is_defined_twice() {
    let world = world_with(&[], &["a", "b"]);
    let config =
        |value: &str| format!("apiVersion: v1\nkind: ConfigMap\nmetadata:\n  name: flags\ndata:\n  by: {value}\n");
    world.tenants.replace(&of("a", "app.yaml"), "replicas: 1", "replicas: 6");
    world.tenants.write([(of("b", "mine.yaml"), config("hand"))]);
    world.template.rename([(template("app.yaml"), template("deployment.yaml"))]);
    world.template.write([(template("flags.yaml"), config("template"))]);
    world.save(&APPS);

    run(&world, "upgrade g --wait").assert_failed(&["1 of 2 tenants failed"]);
    assert_eq!(world.yaml(&of("a", "deployment.yaml"))["spec"]["replicas"], 6);
    assert!(!world.tenants.blobs().contains_key(&of("a", "app.yaml")));
    let failed = world.expect("tenants/b", "FAILED");
    assert_mentions(&failed["error"], &["mine.yaml:1", "ConfigMap flags would be defined twice", "flags.yaml"]);

    run(&world, "tenant retry b --take tenant --wait").ok();
    let defining = world.tenants.git(&["grep", "-l", "name: flags", "main", "--", "tenants/b"]);
    assert_eq!(defining.trim(), format!("main:{}", of("b", "mine.yaml")));
    assert!(world.tenants.blobs().contains_key(&of("b", "deployment.yaml")));
}

#[test]
fn no_plan_shows_what_people_wrote_and_each_shows_what_the_template_did() {
    let world = world_with(&[], &["a"]);
    let variables =
        "          env:\n            - name: DB_PASSWORD\n              value: hunter2\n          resources:";
    world.tenants.replace(&of("a", "app.yaml"), "          resources:", variables);
    world.tenants.write([
        (of("a", "db.yaml"), "pass: |\n  hunter2\nurl: postgres://app:hunter2@db/app # or hunter2\npool: 20\n"),
        (of("a", "login.sh"), "login -p hunter2\n"),
    ]);
    let shown = |command: &str, expected: &[&str]| {
        let diff = run(&world, command).ok();
        assert!(!diff.contains("hunter2"), "{diff}");
        assert_mentions(&diff, expected);
    };

    world.template.replace(&template("app.yaml"), "64Mi", "96Mi\n              note: raised");
    world.save(&APPS);
    shown("plan g --upgrade --tenant a", &["+              note: raised", "value: (hidden)"]);
    run(&world, "upgrade g --wait").ok();
    shown("rollback g --dry-run --tenant a", &["-              note: raised", "value: (hidden)"]);

    world.save(&["auth", "c2c-park"]);
    shown(
        "plan g --tenant a",
        &["-kind: Deployment", "-        - name: server", "-pool: 20", "-url: (hidden)", "app: billing"],
    );
    shown("plan g", &["db.yaml"]);
}
