use reqwest::Method;
use serde_json::json;

use super::changed;
use crate::harness::{GitHost, Moment, Reply, World, assert_mentions, run};

const AUTH: &str = "tenants/default/apps/auth-back/app.yaml";
const APPS: [&str; 3] = ["auth", "billing", "c2c-park"];

fn auth_of(tenant: &str) -> String {
    format!("tenants/{tenant}/apps/auth-back/app.yaml")
}

fn start(world: &World) -> String {
    world.post("app-groups/g/upgrade").rollout()
}

#[test]
fn a_template_change_reaches_50_tenants_with_their_edits_and_one_conflict_fails_alone() {
    let names: Vec<String> = (0..50).map(|number| format!("t{number:02}")).collect();
    let world = World::with(&names.iter().map(String::as_str).collect::<Vec<_>>());
    let edit = |tenant: &String| {
        let (from, to) =
            if tenant == "t05" { ("name: app", "name: mine") } else { ("replicas: 2", "replicas: 7 # busy") };
        (auth_of(tenant), world.tenants.read(&auth_of(tenant)).replace(from, to))
    };
    world.tenants.write(names[..6].iter().map(edit));
    world.template.replace(AUTH, "name: app", "name: server");
    world.template.write([("tenants/default/base/quota.yaml", "kind: ResourceQuota\n")]);
    assert_mentions(&run(&world, "group refresh g").ok(), &["tenantry upgrade g"]);

    let (before, head) = (world.tenants.blobs(), world.tenants.head());
    assert_mentions(&run(&world, "plan g").ok(), &["0 of 50 tenants would change", "50 tenants are behind"]);
    assert_mentions(&run(&world, "propagate g --wait").ok(), &["50 tenants are behind"]);
    assert_mentions(
        &run(&world, "upgrade g --dry-run").ok(),
        &["upgraded: base, apps/auth-back", "1 would fail", "t05"],
    );
    assert_mentions(&run(&world, "plan g --upgrade --tenant t00").ok(), &["-    - name: app", "+    - name: server"]);
    assert_eq!(world.tenants.head(), head, "only an upgrade upgrades");

    run(&world, "upgrade g --wait").assert_failed(&["1 of 50 tenants failed"]);
    assert_eq!(world.tenants.git(&["rev-parse", "main^"]).trim(), head);
    assert_mentions(&world.tenants.message(), &["app-update: t00 (upgraded: base, apps/auth-back)"]);
    let expected =
        names.iter().filter(|it| *it != "t05").flat_map(|it| [auth_of(it), format!("tenants/{it}/base/quota.yaml")]);
    assert_eq!(changed(&before, &world.tenants.blobs()), Vec::from_iter(expected));
    for (number, tenant) in names.iter().enumerate().filter(|(number, _)| *number != 5) {
        let replicas = if number < 5 { "replicas: 7 # busy" } else { "replicas: 2" };
        assert_mentions(&world.tenants.read(&auth_of(tenant)), &["name: server", replicas]);
    }
    let failed = world.expect("tenants/t05", "FAILED");
    assert_mentions(&failed["error"], &["tenants/t05/apps/auth-back/app.yaml:9"]);
    assert_mentions(&failed["next_step"], &["--take template", "--take tenant"]);
    assert_eq!(world.get("app-groups/g/plan/summary")["behind"], 1);

    run(&world, "tenant retry t05 --take tenant --wait").ok();
    assert_eq!(world.tenants.blobs()[&auth_of("t05")], before[&auth_of("t05")]);
    assert_eq!(world.tenants.read("tenants/t05/base/quota.yaml"), "kind: ResourceQuota\n");
    assert_eq!(world.get("app-groups/g/plan/summary")["behind"], 0);
    run(&world, "tenant retry t05 --take tenant").assert_failed(&["no upgrade to finish"]);
}

#[test]
fn the_templates_side_is_taken_only_in_the_conflict_and_a_rollback_brings_every_byte_back() {
    let world = World::with(&["a", "b"]);
    world.roll_out(&["auth:2.0.0", "billing"], "SUCCESS");
    world.tenants.replace(&auth_of("a"), "replicas: 2", "replicas: 9");
    world.tenants.replace(&auth_of("a"), "kind: Deployment", "kind: Deployment # ours");
    world.template.replace("tenants/default/base/namespace.yaml", "name:", "title:");
    let mut group = world.group(&["auth:2.0.0", "billing"]);
    group["vars"]["replicas"] = json!(3);
    world.put("app-groups/g", &group).ok();
    world.expect(&world.propagate(), "SUCCESS");
    let before = world.tenants.blobs();

    run(&world, "upgrade g --take template --wait").ok();
    assert_mentions(&world.tenants.read(&auth_of("a")), &["# ours", "replicas: 3", "auth:2.0.0"]);
    assert_eq!(world.tenants.read("tenants/b/base/namespace.yaml"), "title: b\n");
    run(&world, "rollback g --wait").ok();
    assert_eq!(world.tenants.blobs(), before);
    assert_eq!(world.get("app-groups/g/plan/summary")["behind"], 2);
}

#[test]
fn only_what_a_tenant_renders_from_puts_it_behind() {
    let world = World::with(&["a", "b"]);
    world.template.write([("README.md", "Read me."), ("tenants/default/apps/search/more.yaml", "a: b\n")]);
    let mut group = world.group(&APPS);
    group["vars"]["for_terraform"] = json!(true);
    group["vars"]["replicas"] = json!(5);
    world.put("app-groups/g", &group).ok();
    world.put("tenants/a", &json!({ "app_plane": "p", "vars": { "replicas": 2 } })).ok();
    world.expect("tenants/a", "SUCCESS");
    assert_eq!(world.expect(&world.propagate(), "SUCCESS")["behind"], 1);

    // With a new tag at the same time, and a later one from the new render.
    world.put("app-groups/g/apps/auth/tag", &json!({ "tag": "1.10" })).ok();
    world.expect(&start(&world), "SUCCESS");
    world.roll_out(&["auth:2.0.0", "billing", "c2c-park"], "SUCCESS");
    assert_mentions(&world.tenants.read(&auth_of("b")), &["replicas: 5", "auth:2.0.0"]);
    assert_eq!(world.get("app-planes/p/drift")["items"], json!([]));
}

const READER: &str = "\
kind: Deployment
metadata:
  name: ${{ app.name }}
spec:
  template:
    metadata:
      labels: {app: x}
    spec:
      containers:
        - image: ${{ app.image }}
          envFrom:
            - configMapRef: {name: SOURCE}
";

#[test]
fn changed_configuration_restarts_the_apps_that_read_it_and_no_other() {
    let world = World::on(GitHost::http);
    let config =
        |name: &str, value: &str| format!("kind: ConfigMap\nmetadata:\n  name: {name}\ndata:\n  key: {value}\n");
    world.template.write([
        (AUTH, READER.replace("SOURCE", "auth")),
        ("tenants/default/apps/auth-back/config.yaml", config("auth", "one")),
        ("tenants/default/apps/auth-back/patch.yaml", config("auth", "x").replace("key", "other")),
        ("tenants/default/apps/billing/app.yaml", READER.replace("SOURCE", "shared")),
        ("tenants/default/base/config.yaml", config("shared", "one")),
        ("tenants/default/apps/c2c-park-back/app.yaml", READER.replace("SOURCE", "elsewhere")),
    ]);
    world.set_up(&["a"]);
    let upgrade = |path: &str, (from, to): (&str, &str)| {
        let before = world.tenants.blobs();
        world.template.replace(&format!("tenants/default/{path}"), from, to);
        world.save(&APPS);
        world.expect(&start(&world), "SUCCESS");
        changed(&before, &world.tenants.blobs()).join(" ").replace("tenants/a/", "")
    };
    let stamp =
        || world.yaml(&auth_of("a"))["spec"]["template"]["metadata"]["annotations"]["tenantry.io/config"].take();

    let own = "apps/auth-back/config.yaml";
    assert_eq!(upgrade(own, ("one", "two")), "apps/auth-back/app.yaml apps/auth-back/config.yaml");
    let first = stamp();
    assert!(first.is_string());
    assert_eq!(upgrade(own, ("  key:", "  # A comment.\n  key:")), own);
    assert_eq!(
        upgrade("apps/auth-back/app.yaml", ("      labels:", "      annotations:\n        a: b\n      labels:")),
        "apps/auth-back/app.yaml"
    );
    assert_eq!(stamp(), first);
    upgrade(own, ("two", "one"));
    assert!(stamp().is_string() && stamp() != first);
    assert_eq!(upgrade("base/config.yaml", ("one", "two")), "apps/billing/app.yaml base/config.yaml");
    assert_eq!(world.get("app-planes/p/drift")["items"], json!([]), "the annotation is no hand edit");
}

#[test]
fn an_upgrade_that_would_delete_a_volume_claim_needs_confirming() {
    let world = World::on(GitHost::http);
    let claim = "tenants/default/apps/billing/data.yaml";
    world.template.write([(claim, "kind: PersistentVolumeClaim\nmetadata:\n  name: data\n")]);
    world.set_up(&["a"]);
    world.template.replace(claim, "name: data", "name: ledger");
    world.save(&APPS);
    let plan = world.get("app-groups/g/plan/summary?upgrade=true");
    assert_mentions(&plan["confirmations"], &["changing billing", "PersistentVolumeClaim data"]);
    world.post("app-groups/g/upgrade").assert_refused(409, &["confirm_removal", "PersistentVolumeClaim data"]);
    assert_mentions(&world.tenants.read("tenants/a/apps/billing/data.yaml"), &["name: data"]);
    run(&world, "upgrade g --confirm-removal --wait").ok();
    run(&world, "rollback g").assert_failed(&["PersistentVolumeClaim ledger"]);
    assert_mentions(&world.tenants.read("tenants/a/apps/billing/data.yaml"), &["name: ledger"]);
}

#[test]
fn kill_9_around_the_push_of_an_upgrade_merges_once_and_can_be_rolled_back() {
    for moment in [Moment::BeforePush, Moment::AfterPush] {
        let mut world = World::with(&["a"]);
        world.tenants.replace(&auth_of("a"), "replicas: 2", "replicas: 9");
        let before = world.tenants.blobs();
        world.template.replace(AUTH, "  containers:", "  paused: false\n  containers:");
        world.template.replace("tenants/default/base/namespace.yaml", "name:", "title:");
        world.save(&APPS);
        let push = world.host.hold_next_push(moment);
        let rollout = start(&world);
        push.wait();
        world.dev.kill();
        drop(push);
        world.dev.start_again();

        world.expect(&rollout, "SUCCESS");
        assert_mentions(&world.tenants.read(&auth_of("a")), &["replicas: 9\n  paused: false\n  containers:"]);
        assert_eq!(world.get("app-groups/g/plan/summary")["behind"], 0);
        run(&world, "rollback g --wait").ok();
        assert_eq!(world.tenants.blobs(), before);
    }
}

#[test]
fn files_as_people_save_them_are_onboarded_and_upgraded() {
    let world = World::on(GitHost::http);
    let windows = "\u{feff}# 설정\r\nkind: ConfigMap\r\ndata: &값\r\n  이름: ${{ tenant.id }}\r\n  size: 1\r\n  mode: a\r\ncopy: *값\r\n---\r\nkind: Service\r\n";
    let (folder, binary) = ("apps/billing", b"\x89PNG\0${{ env }}\xff".as_slice());
    let write = |files: &[(&str, &[u8])]| {
        world.template.write(files.iter().map(|(name, it)| (format!("tenants/default/{folder}/{name}"), it)))
    };
    write(&[("설정 파일.yml", windows.as_bytes()), ("logo.png", binary), ("swap/inner", b"1")]);
    world.set_up(&["no"]);
    let (path, blob) = (format!("tenants/no/{folder}/설정 파일.yml"), |name| format!("tenants/no/{folder}/{name}"));
    let rendered = windows.replace("${{ tenant.id }}", "\"no\"");
    assert_eq!(world.tenants.read(&path), rendered);

    world.tenants.replace(&path, "size: 1", "size: 2");
    world
        .template
        .change(|checkout| std::fs::remove_dir_all(checkout.join("tenants/default/apps/billing/swap")).unwrap());
    write(&[
        ("설정 파일.yml", windows.replace("mode: a", "mode: b").as_bytes()),
        ("logo.png", b"\0\xfe"),
        ("swap", b"2"),
    ]);
    world.save(&APPS);
    world.expect(&start(&world), "SUCCESS");
    assert_eq!(world.tenants.read(&path), rendered.replace("size: 1", "size: 2").replace("mode: a", "mode: b"));
    for name in ["logo.png", "swap"] {
        assert_eq!(
            world.tenants.blobs()[&blob(name)],
            world.template.blobs()[&format!("tenants/default/{folder}/{name}")]
        );
    }

    world.template.change(|checkout| {
        let inner = checkout.join("tenants/default/apps/billing/vendored");
        std::fs::create_dir(&inner).unwrap();
        crate::harness::git(&inner, &["init"]);
        crate::harness::git(&inner, &["commit", "--allow-empty", "--message", "Start"]);
    });
    world.put("app-groups/g", &world.group(&APPS)).assert_refused(422, &["billing/vendored", "submodule"]);
    Reply::of(world.request(Method::POST, "app-groups/g/upgrade").json(&json!({ "take": "both" })))
        .assert_refused(422, &["take"]);
}
