use std::fs;

use serde_json::{Value, json};

use super::changed;
use crate::harness::{GitHost, World, assert_mentions, column, handmade, run};

const USUAL: [(&str, &str); 3] = [("auth-back", "1.0.0"), ("billing", "1.0.0"), ("c2c-park-back", "1.0.0")];

fn put_folder(world: &World, tenant: &str, change: impl Fn(String) -> String) {
    world
        .tenants
        .write(handmade(tenant, &world.tenants_url(), &USUAL).into_iter().map(|(path, text)| (path, change(text))));
}

#[test]
fn twenty_differing_tenants_are_adopted_with_an_empty_plan_and_then_change_like_any() {
    let world = World::with(&[]);
    let mut plane = world.plane("tenants");
    plane["provisioner"] = json!({ "tenant_root": "/no/such/root" });
    world.put("app-planes/p", &plane).ok();
    world.expect("app-planes/p", "SUCCESS");
    let names: Vec<String> = (0..20).map(|number| format!("t{number:02}")).collect();
    let url = world.tenants_url();
    // Each bit of a tenant's number is one way to differ.
    world.tenants.write(names.iter().enumerate().flat_map(|(number, tenant)| {
        let has = move |bit: usize| number >> bit & 1 == 1;
        let mut apps = vec![("auth-back", if has(0) { "1.10" } else { "1.0.0" }), USUAL[2]];
        apps.extend(
            [(!has(1)).then_some(USUAL[1]), has(2).then_some(("search", "2.0.0")), has(3).then_some(("own", "7"))]
                .into_iter()
                .flatten(),
        );
        let files = handmade(tenant, &url, &apps).into_iter();
        files.map(move |(path, text)| {
            (path, if has(4) { format!("\u{feff}{}", text.replace('\n', "\r\n")) } else { text })
        })
    }));
    let (head, before, table) = (world.tenants.head(), world.tenants.blobs(), world.table());

    assert_mentions(
        &run(&world, "adopt --dry-run").ok(),
        &["t19", "ns-t19", "argo/set.yml", "billing: off", "own: on, 7"],
    );
    assert_eq!(world.table(), table);
    assert_mentions(&run(&world, "adopt p").ok(), &["ns-t19", "Adopted 20 tenants"]);
    assert_mentions(&run(&world, "adopt").ok(), &["No folder can be adopted"]);
    let tenant = world.get("tenants/t07");
    let exceptions = json!({
        "auth-back": { "is_use": null, "tag": "1.10" },
        "billing": { "is_use": false, "tag": null },
        "search": { "is_use": true, "tag": "2.0.0" },
    });
    assert_eq!(
        ["status", "protected", "namespace", "exceptions"].map(|it| tenant[it].clone()),
        [json!("SUCCESS"), json!(true), json!("ns-t07"), exceptions]
    );
    assert_mentions(&run(&world, "plan g").ok(), &["0 of 20 tenants would change"]);
    assert_eq!(world.expect(&world.propagate(), "SUCCESS")["behind"], 0);
    assert_eq!(world.tenants.head(), head);

    let set = world.tenants.read("tenants/t00/argo/set.yml");
    world.roll_out(&["auth", "billing"], "SUCCESS");
    let expected = names
        .iter()
        .flat_map(|it| ["apps/c2c-park-back/rollout.yml", "argo/set.yml"].map(|path| format!("tenants/{it}/{path}")));
    assert_eq!(changed(&before, &world.tenants.blobs()), Vec::from_iter(expected));
    assert_eq!(
        world.tenants.read("tenants/t00/argo/set.yml"),
        set.replace("      - service: c2c-park-back\n        tier: web\n", "")
    );
    assert!(world.executions("onboarding").is_empty());

    let auth = |tenant: &str| world.tenants.read(&format!("tenants/{tenant}/apps/auth-back/rollout.yml"));
    let earlier = ["t16", "t01"].map(auth);
    world.roll_out(&["auth:2.0.0", "billing", "search"], "SUCCESS");
    assert_eq!(["t16", "t01"].map(auth), [earlier[0].replace("auth:1.0.0", "auth:2.0.0"), earlier[1].clone()]);
    let elements = &world.yaml("tenants/t00/argo/set.yml")["spec"]["generators"][0]["list"]["elements"];
    assert_eq!(elements[2], json!({ "service": "search", "tier": "web" }));
    assert_eq!(world.yaml("tenants/t00/apps/search/app.yaml")["metadata"]["namespace"], "ns-t00");
    assert_eq!(world.item("TENANT#t00", "STATE")["applied"]["apps"]["search"]["application"], "search-t00");

    // The root does not exist, so a build of any kind would fail.
    run(&world, "tenant retry t00 --provision --wait").ok();
    world.delete("tenants/t00").assert_refused(409, &["protected"]);
    world.put("tenants/t00", &json!({ "app_plane": "p", "protected": false })).ok();
    run(&world, "tenant delete t00 --yes --wait").ok();
    assert!(!world.dir.join("builds").exists());
}

#[test]
fn a_folder_that_cannot_be_adopted_is_named_with_the_reason_and_the_rest_go_on() {
    let world = World::with(&["made"]);
    put_folder(&world, "good", |text| text);
    put_folder(&world, "Upper", |text| text);
    put_folder(&world, "pasted", |text| text.replace("tenants/pasted/", "tenants/good/"));
    put_folder(&world, "shares", |text| text.replace("ns-shares", "made"));
    put_folder(&world, "matrix", |text| text.replace("- list:", "- matrix:"));
    put_folder(&world, "broken", |text| text.replace("generators:", "generators: ["));
    put_folder(&world, "twice", |text| text);
    put_folder(&world, "with-fork", |text| text.replace("/tenants.git", "/fork.git"));
    put_folder(&world, "with-tag", |text| text.replace("targetRevision: main", "targetRevision: v1"));
    world.tenants.write([("tenants/twice/more.yml", world.tenants.read("tenants/twice/argo/set.yml"))]);
    world.tenants.write([("tenants/plain/x.yaml", "a: b\n"), ("tenants/default/apps/x/x.yaml", "a: b\n")]);

    run(&world, "adopt --tenant pasted --tenant good")
        .assert_failed(&["pasted cannot be adopted", "tenants/pasted/apps/"]);
    run(&world, "adopt --state-key good=legacy/good.tfstate").assert_failed(&["state_keys.good", "no tenant_root"]);
    assert_mentions(&run(&world, "plane bootstrap p").stderr, &["no record"]);
    let done = run(&world, "adopt --json").json();
    let bootstrap = run(&world, "plane bootstrap p");
    assert_mentions(&bootstrap.stderr, &["the root is left out"]);
    assert!(bootstrap.stdout.contains("kind: ClusterRole") && !bootstrap.stdout.contains("kind: ApplicationSet"));
    assert_eq!(column(&done["items"], "tenant"), ["good"]);
    assert_eq!(
        column(&done["skipped"], "folder"),
        ["Upper", "broken", "matrix", "pasted", "plain", "shares", "twice", "with-fork", "with-tag"]
    );
    let reasons = [
        "DNS label",
        "argo/set.yml:",
        "no list",
        "does not lead to",
        "no ApplicationSet",
        "made has its namespace made",
        "several ApplicationSets",
        "repoURL is not the plane's repository",
        "follow v1",
    ];
    column(&done["skipped"], "reason").iter().zip(reasons).for_each(|(reason, part)| assert_mentions(*reason, &[part]));
}

#[test]
fn an_adopted_app_fails_alone_where_its_files_leave_no_safe_change() {
    let world = World::with(&[]);
    put_folder(&world, "moved", |text| text);
    put_folder(&world, "gone", |text| text);
    put_folder(&world, "ports", |text| text.replacen("tier: web", "tier: db", 1));
    run(&world, "adopt").ok();
    world.tenants.replace("tenants/moved/apps/auth-back/rollout.yml", "auth:1.0.0", "auth:hotfix");
    world.tenants.change(|checkout| fs::remove_dir_all(checkout.join("tenants/gone")).unwrap());
    let (head, apps) = (world.tenants.head(), ["auth:2.0.0", "billing", "c2c-park", "search"]);

    world.roll_out(&apps, "FAILED");
    assert_eq!(world.tenants.head(), head);
    assert_mentions(&world.get("tenants/moved")["error"], &["1.0.0", "2.0.0", "hotfix", "rollout.yml:16"]);
    assert_mentions(&world.get("tenants/gone")["error"], &["the folder tenants/gone is gone"]);
    assert_mentions(&world.get("tenants/ports")["error"], &["add the element for search by hand", "tier"]);
    world.tenants.replace(
        "tenants/ports/argo/set.yml",
        "elements:\n",
        "elements:\n      - {service: search, tier: x}\n",
    );
    run(&world, "tenant retry ports --wait").ok();
}

#[test]
fn only_the_overlay_that_is_deployed_counts_and_one_element_shows_no_pattern() {
    let world = World::with(&[]);
    let overlay = |name: &str| format!("tenants/a/apps/auth-back/overlays/{name}/kustomization.yaml");
    let images = |tag: &str| format!("images:\n- name: saas/dev/auth\n  newTag: {tag}\n");
    let files = handmade("a", &world.tenants_url(), &USUAL[..1]).into_iter();
    world
        .tenants
        .write(files.map(|(path, text)| (path, text.replace("apps/{{service}}", "apps/{{service}}/overlays/prod"))));
    world.tenants.write(
        [("dev", "0.9.0"), ("ci", "0.9.0"), ("qa", "1.0.0"), ("prod", "1.0.0")]
            .map(|(name, tag)| (overlay(name), images(tag))),
    );
    assert_mentions(&run(&world, "adopt").ok(), &["needs its element written by hand"]);

    let before = world.tenants.blobs();
    world.roll_out(&["auth:2.0.0"], "SUCCESS");
    assert_eq!(changed(&before, &world.tenants.blobs()), [overlay("prod")]);
}

#[test]
fn an_adopted_app_with_no_template_drifts_by_its_tag() {
    let world = World::with(&[]);
    world.tenants.write(handmade("a", &world.tenants_url(), &[("own", "7")]));
    run(&world, "adopt").ok();
    run(&world, "drift").ok();
    world.tenants.replace("tenants/a/apps/own/rollout.yml", "own:7", "own:8");
    assert_mentions(&run(&world, "drift").stdout, &["rollout.yml has 8, not 7"]);
}

#[test]
fn an_adopted_tenant_drifts_when_its_base_goes_or_its_set_points_elsewhere() {
    let world = World::with(&[]);
    for tenant in ["a", "b"] {
        world.tenants.write(handmade(tenant, &world.tenants_url(), &[("own", "7")]));
    }
    world.tenants.write([("tenants/a/base/namespace.yaml", "name: ns-a\n")]);
    run(&world, "adopt").ok();
    run(&world, "drift").ok();

    let before = world.tenants.blobs();
    world.tenants.change(|checkout| fs::remove_dir_all(checkout.join("tenants/a/base")).unwrap());
    let items = world.get("app-planes/p/drift")["items"].take();
    assert_eq!(["tenant", "kind", "subject"].map(|field| column(&items, field)), [["a"], ["missing_folder"], ["base"]]);
    run(&world, "drift --fix");
    world.expect("tenants/a", "SUCCESS");
    assert_eq!(world.tenants.blobs(), before);
    world.tenants.change(|checkout| fs::remove_dir_all(checkout.join("tenants/b/apps/own")).unwrap());
    run(&world, "drift --fix");
    assert_eq!(world.tenants.blobs(), before);

    for (from, to, detail) in [
        ("namespace: ns-b", "namespace: other", "the namespace other, not ns-b"),
        ("/tenants.git", "/fork.git", "repoURL is not the plane's"),
        ("tenants/b/apps", "tenants/a/apps", "path does not lead"),
    ] {
        world.tenants.replace("tenants/b/argo/set.yml", from, to);
        assert_mentions(&run(&world, "drift").stdout, &["argo/set.yml", detail]);
    }
}

#[test]
fn forgetting_removes_only_the_record_and_the_tenant_can_be_adopted_again() {
    let world = World::with(&["a", "b"]);
    let head = world.tenants.head();
    run(&world, "tenant forget a").ok();
    run(&world, "tenant forget a").assert_failed(&["no tenant a"]);
    assert_eq!((world.tenants.head(), &world.get("app-planes/p")["tenants"]), (head, &json!(1)));
    assert_eq!(column(&world.get("app-planes/p/drift")["items"], "kind").last().unwrap(), &"orphan_tenant");

    run(&world, "adopt").ok();
    world.roll_out(&["auth:2.0.0", "search"], "SUCCESS");
    world.assert_apps("a", &["auth-back", "search"]);
    world.template.replace("tenants/default/apps/auth-back/app.yaml", "name: app", "name: server");
    world.save(&["auth:2.0.0", "search"]);
    run(&world, "upgrade g --wait").ok();
    run(&world, "drift").ok();
    assert_mentions(&world.tenants.read("tenants/a/apps/auth-back/app.yaml"), &["name: server", "auth:2.0.0"]);
}

#[test]
fn what_export_prints_applies_unchanged_and_sets_up_another_installation() {
    let world = World::with(&["no", "gone"]);
    let vars = json!({ "zip": "01234", "on": "on", "v": "1.10", "e": "1e3", "n": null, "big": 9007199254740993_u64, "text": "a\u{7}\n 한\n", "empty": {} });
    world
        .put("tenants/no", &json!({ "app_plane": "p", "display_name": "고객: A", "vars": vars, "protected": true }))
        .ok();
    world.put("image-settings/billing", &json!({ "alias": "정산" })).ok();
    world.put("roles/auditor", &json!({ "permissions": ["read_audit"], "groups": ["audit"] })).ok();
    let mut group = world.group(&["auth:1.10", "billing"]);
    group["strategy"] = json!({ "waves": [{ "percent": 10 }] });
    world.put("app-groups/g", &group).ok();
    run(&world, "tenant delete gone --yes --wait").ok();

    let (other, file) = (World::on(GitHost::http), world.root.path().join("all.yaml"));
    for format in ["export", "export --json"] {
        fs::write(&file, run(&world, format).ok()).unwrap();
        let applied = run(&world, &format!("apply -f {}", file.display())).ok();
        assert_eq!(
            applied.replace(" unchanged\n", ", "),
            "Role auditor, ImageSetting billing, AppGroup g, AppPlane p, Tenant no, "
        );
    }
    run(&other, &format!("apply -f {}", file.display())).ok();
    assert_eq!(run(&other, "export --json").json(), serde_json::from_slice::<Value>(&fs::read(file).unwrap()).unwrap());
}
