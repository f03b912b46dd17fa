//! The program as a person or a script uses it.

use serde_json::json;

use crate::harness::{Dev, GitHost, Ran, Repository, World, assert_mentions, column, run, tenantry};

fn apply(dev: &Dev, content: impl AsRef<[u8]>) -> Ran {
    std::fs::write(dev.dir.join("records"), content).unwrap();
    run(dev, "apply -f records --wait")
}

#[test]
fn the_demo_works_from_any_folder_and_leaves_nothing_behind() {
    let folder = tempfile::tempdir().unwrap();
    let shown = Ran::of(tenantry().arg("demo").current_dir(&folder).env("TMPDIR", folder.path())).ok();
    assert_mentions(
        &shown,
        &["3 of 3 tenants would change", "SUCCESS", "app-update: tenant-a (removed: c2c-park-back)"],
    );
    assert_eq!(folder.path().read_dir().unwrap().count(), 0);
}

#[test]
fn the_example_is_loaded_once_and_every_app_of_it_works() {
    let folder = tempfile::tempdir().unwrap();
    let mut dev = Dev::start(folder.path(), |_| {});
    Ran::of(tenantry().args(["dev", "--port", "0", "--dir"]).arg(folder.path())).assert_failed(&["locked"]);
    let candidates = run(&dev, "group candidates dev --json").json();
    assert_eq!(column(&candidates["items"], "name").len(), 11);
    assert_eq!(column(&candidates["excluded"], "name"), ["db-migrator", "ev-charging"]);
    assert_eq!(run(&dev, "apply -f example.yaml").ok().lines().filter(|line| !line.ends_with(" unchanged")).count(), 0);

    run(&dev, "group disable dev auth").assert_failed(&["required"]);
    run(&dev, "group enable dev ev-charging").assert_failed(&["not a candidate", "apps/ev-charging"]);
    run(&dev, "group enable dev nope").assert_failed(&["no app nope", "billing"]);
    assert_mentions(&run(&dev, "group enable dev notifier").ok(), &["version 2", "on: notifier"]);
    run(&dev, "group disable dev billing-back saas/dev/portal").ok();
    run(&dev, "group set-tag dev reports 3.1.0").ok();
    run(&dev, "group set-tag dev search 1.13.0").ok();
    assert_mentions(
        &run(&dev, "plan dev").ok(),
        &["added: notifier; removed: billing-back, portal; tag: reports 3.0.0 -> 3.1.0"],
    );
    let rollout = run(&dev, "propagate dev --wait --json").json();

    let tenants = Repository { path: folder.path().join("tenants.git") };
    assert_mentions(&tenants.read("tenants/tenant-b/apps/reports/kustomization.yaml"), &["newTag: 3.1.0\n"]);
    assert_mentions(&tenants.read("tenants/tenant-b/apps/search/values.yaml"), &["tag: 1.13.0\n", "maxReplicas: 8\n"]);
    let shows = [
        ("group list", "9 of 11"),
        ("group show dev", "공유 주차"),
        ("group history dev", "off: portal, billing-back"),
        ("plane list", "seoul"),
        ("plane show seoul", "no cluster"),
        ("tenant list --plane seoul --status success", "고객사 B"),
        ("tenant show tenant-a", "notifier 0787849"),
        ("rollout list --group dev", "3 of 3 succeeded"),
        (&format!("rollout show {}", rollout["id"].as_str().unwrap()), "SUCCESS"),
    ];
    for (line, expected) in shows {
        assert_mentions(&run(&dev, line).ok(), &[expected]);
        assert!(run(&dev, &format!("{line} --json")).json().is_object());
    }

    run(&dev, "tenant delete tenant-c --yes --wait").ok();
    dev.kill();
    dev.start_again();
    assert_eq!(column(&run(&dev, "tenant list --json").json()["items"], "group_version"), [5, 5]);
}

#[test]
fn awaited_work_that_fails_exits_non_zero() {
    let world = World::with(&[]);
    let created = run(&world, "tenant create a --plane p --label ring=one --var replicas=a=b --wait --json").json();
    assert_eq!(
        [&created["status"], &created["labels"]["ring"], &created["vars"]["replicas"]],
        ["SUCCESS", "one", "a=b"]
    );
    run(&world, "tenant create a --plane p").assert_failed(&["exists already"]);

    world.tenants.hook("pre-receive", "exit 1");
    run(&world, "group enable g search").ok();
    assert_eq!(world.get("app-groups/g")["docker_infos"][3]["tag"], "2.0.0");
    let propagated = run(&world, "propagate g --wait");
    propagated.assert_failed(&["1 of 1 tenants failed"]);
    assert_mentions(&propagated.stdout, &["a: ", "protected"]);
    for line in ["tenant retry a --wait", "tenant create b --plane p --wait", "tenant delete a --yes --wait"] {
        run(&world, line).assert_failed(&["protected"]);
    }
    apply(&world, "{kind: Tenant, id: c, app_plane: p}").assert_failed(&["c failed", "protected"]);

    world.tenants.hook("pre-receive", "exit 0");
    assert_mentions(&run(&world, "tenant retry a --wait").ok(), &["DELETED"]);
}

#[test]
fn apply_reads_files_as_people_save_them() {
    let world = World::on(GitHost::http);
    let yaml = "# 주석\nkind: Tenant\nid: no\napp_plane: p\nvars: {country: NO, zip: 01234}\n---\n---\n\
                - {kind: AppPlane, id: p, app_group: g, git: {url: ../tenants.git}}\n\
                - kind: AppGroup\n  id: g\n  env: &env dev\n  vars: {replicas: 1, stage: *env}\n  registry: {prefix: saas/dev}\n  \
                  template: {url: ../template.git}\n  docker_infos: [{repository_name: auth, tag: '1.10'}]\n";
    assert_eq!(apply(&world, yaml).ok(), "AppGroup g created\nAppPlane p created\nTenant no created\n");
    assert_eq!(world.image("no", "auth-back"), "saas/dev/auth:1.10");
    assert_eq!(world.get("tenants/no")["vars"], json!({ "country": "NO", "zip": "01234" }));

    let windows = format!("\u{feff}{}", yaml.replace('\n', "\r\n"));
    let mut shown = world.get("app-groups/g");
    shown["kind"] = json!("AppGroup");
    let tabbed_json = serde_json::to_string_pretty(&[shown]).unwrap().replace("  ", "\t");
    for content in
        [windows.encode_utf16().flat_map(u16::to_le_bytes).collect(), windows.into_bytes(), tabbed_json.into_bytes()]
    {
        assert!(apply(&world, content).ok().lines().all(|line| line.ends_with(" unchanged")));
    }
}

#[test]
fn apply_saves_nothing_from_a_file_that_it_cannot_read_whole() {
    let world = World::with(&[]);
    let table = world.table();
    let bomb =
        (1..30).fold("a0: &a0 [x]\n".to_owned(), |text, n| format!("{text}a{n}: &a{n} [*a{0}, *a{0}, *a{0}]\n", n - 1));
    let cases = [
        ("kind: Tenant\nid: [", "records"),
        ("kind: Tennant\nid: b", "record 2: kind"),
        ("kind: Tenant", "record 2: id"),
        ("kind: Tenant\nid: Acme", "DNS label"),
        ("kind: Tenant\nid: a", "twice"),
        ("kind: Tenant\nid: b\nid: c", "duplicate"),
        (&bomb, "records"),
    ];
    for (second, cause) in cases {
        apply(&world, format!("{{kind: Tenant, id: a, app_plane: p}}\n---\n{second}")).assert_failed(&[cause]);
    }
    assert_eq!(world.table(), table);
}

#[test]
fn completions_need_no_server_and_a_missing_server_is_explained() {
    for shell in ["bash", "zsh", "fish"] {
        assert_mentions(&Ran::of(tenantry().args(["completions", shell])).ok(), &["set-tag"]);
    }
    let unused = std::net::TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap();
    Ran::of(tenantry().args(["group", "list", "--url", &format!("http://{unused}")])).assert_failed(&["tenantry dev"]);
}

#[test]
fn without_a_cluster_the_commands_say_what_they_could_not_see() {
    let world = World::with(&["a", "b"]);
    world.tenants.replace("tenants/a/apps/billing/app.yaml", "replicas: 2", "replicas: 0");
    let diagnosis = run(&world, "diagnose a --against b").ok();
    assert_mentions(&diagnosis, &["onboarding succeeded", "Tenantry pushed", "Edit by hand", "argocd: no cluster"]);
    assert_eq!(
        column(&run(&world, "diagnose a --against b --json").json()["differences"], "what"),
        ["apps/billing/app.yaml"]
    );
    run(&world, "diagnose a --against nobody").assert_failed(&["no tenant nobody"]);

    let checks = run(&world, "plane check p --json").json();
    assert_eq!(column(&checks["items"], "status"), ["passed", "passed", "skipped", "skipped", "skipped"]);
    assert_mentions(&run(&world, "tenant delete a --dry-run").ok(), &["auth-back", "the namespace stays"]);
    world.expect("tenants/a", "SUCCESS");
}

#[test]
fn json_output_keeps_every_character_and_prints_no_control_one() {
    let world = World::on(GitHost::http);
    let (mut group, text) = (world.group(&["auth"]), "a\u{7f}\u{85}\u{9b}\u{1b}b");
    group["vars"]["note"] = json!(text);
    world.put("app-groups/g", &group).ok();
    let shown = run(&world, "group show g --json").ok();
    assert!(!shown.contains(|c: char| c.is_control() && c != '\n'), "{shown}");
    assert_eq!(shown.parse::<serde_json::Value>().unwrap()["vars"]["note"], text);
}
