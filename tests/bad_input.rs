//! Bad input gets a 4xx that names the cause, and changes nothing.

use reqwest::Method;
use serde_json::{Value, json};

use crate::harness::{MANIFEST, Reply, World};

/// `body` with the value at `pointer` set.
fn with(mut body: Value, pointer: &str, value: Value) -> Value {
    let (parent, key) = pointer.rsplit_once('/').unwrap();
    body.pointer_mut(parent).unwrap()[key] = value;
    body
}

#[test]
fn a_group_that_breaks_a_rule() {
    let world = World::with(&[]);
    world.set_registry(&["auth", "billing", "c2c-park", "search", "tool", "pay"]);
    world.put("image-settings/auth", &json!({ "is_required": true })).ok();
    world.put("image-settings/pay", &json!({ "template_dir": "billing" })).ok();
    let table = world.table();
    let deep = (0..20).fold(json!(1), |inner, _| json!([inner]));
    let cases: Vec<(&str, Value, &[&str])> = vec![
        ("/docker_infos/0/is_use", json!(false), &["docker_infos[0].is_use", "required"]),
        ("/docker_infos", json!([]), &["docker_infos", "saas/dev/auth is required"]),
        ("/docker_infos/1/repository_name", json!("saas/dev/tool"), &["docker_infos[1].repository_name", "apps/tool"]),
        (
            "/docker_infos/1/repository_name",
            json!("saas/dev/nope"),
            &["docker_infos[1].repository_name", "no such repository"],
        ),
        ("/docker_infos/1/repository_name", json!("auth"), &["docker_infos[1]", "list each app once"]),
        ("/docker_infos/1/tag", json!("9.9"), &["docker_infos[1].tag", "9.9", "2.0.0"]),
        ("/docker_infos/1/tag", json!(1.1), &["docker_infos[1].tag", "quotes"]),
        ("/docker_infos/1/tag", json!("1\nx: y"), &["docker_infos[1].tag"]),
        ("/docker_infos/1/is_used", json!(false), &["docker_infos[1].is_used", "no such field"]),
        (
            "/docker_infos",
            world.group(&["auth", "billing", "pay"])["docker_infos"].take(),
            &["docker_infos[2]", "share the folder"],
        ),
        ("/docker_infos", world.group(&["auth"; 201])["docker_infos"].take(), &["docker_infos", "200"]),
        ("/docker_infos", Value::Null, &["docker_infos"]),
        ("/template/ref", json!("nope"), &["template.ref", "nope"]),
        ("/template/path", json!("tenants/nope"), &["template.path", "tenants/nope"]),
        ("/template/path", json!("../etc"), &["template.path"]),
        ("/template/url", json!("https://user:token@127.0.0.1/x.git"), &["template.url", "Git secret"]),
        ("/template/url", json!(world.root.path()), &["template.url", "no Git repository"]),
        ("/registry/prefix", json!("a b"), &["registry.prefix"]),
        ("/env", json!("dev; rm"), &["env"]),
        ("/vars", json!([]), &["vars"]),
        ("/vars/a b", json!(1), &["vars.a b"]),
        ("/vars/deep", deep, &["vars.deep", "16"]),
        ("/vars/huge", json!(1e300), &["vars.huge"]),
        ("/vars/long", json!("x".repeat(20_000)), &["vars", "16384"]),
    ];
    for (pointer, value, naming) in cases {
        world.put("app-groups/g", &with(world.group(&["auth", "billing"]), pointer, value)).assert_refused(422, naming);
    }
    world.put("app-groups/g/apps/auth/tag", &json!({ "tag": "9.9" })).assert_refused(422, &["tag", "9.9"]);
    world.put("app-groups/g/apps/nope/tag", &json!({ "tag": "1.0.0" })).assert_refused(404, &["nope"]);
    assert_eq!(world.table(), table);
}

#[test]
fn an_app_that_does_not_render_or_ignores_its_tag() {
    let world = World::with(&[]);
    let many: Vec<_> = (0..2_000).map(|number| (format!("{number}.txt"), String::new())).collect();
    let app = |name: &str, content: &str| vec![(name.to_owned(), content.to_owned())];
    let cases: [(_, _, &[&str]); 7] = [
        ("unknown", app("a.yaml", "\nimage: ${{ app.img }}"), &["apps/unknown/a.yaml:2", "app.img"]),
        ("plain", app("a.yaml", "image: x:1 # ${{ app.tag }}"), &["ignores its tag", "image: ${{ app.image }}"]),
        ("kustomize", app("kustomization.yaml", "images: []"), &["ignores its tag", "newTag: ${{ app.tag }}"]),
        (
            "helm",
            [
                app("Chart.yaml", "name: a"),
                app("README.md", "${{ app.tag }}"),
                app("templates/a.yaml", "a: b # ${{ app.tag }}"),
            ]
            .concat(),
            &["ignores its tag", "values.yaml"],
        ),
        ("large", app("a.bin", &"x".repeat((4 << 20) + 1)), &["a.bin", "4 MB"]),
        ("many", [many, app("a.yaml", MANIFEST)].concat(), &["2000 files"]),
        ("link", app("a.yaml", MANIFEST), &["b.yaml", "symbolic link"]),
    ];
    let files = cases.iter().flat_map(|(app, files, _)| {
        files.iter().map(move |(name, text)| (format!("tenants/default/apps/{app}/{name}"), text))
    });
    world.template.write(files);
    world.template.change(|checkout| {
        std::os::unix::fs::symlink("a.yaml", checkout.join("tenants/default/apps/link/b.yaml")).unwrap()
    });
    world.set_registry(&cases.each_ref().map(|(app, ..)| *app));

    let table = world.table();
    for (app, _, naming) in cases {
        world.put("app-groups/g", &world.group(&[app])).assert_refused(422, &[&["docker_infos[0]"], naming].concat());
    }
    assert_eq!(world.table(), table);
    world.put("app-groups/g", &with(world.group(&["unknown"]), "/docker_infos/0/is_use", json!(false))).ok();
}

#[test]
fn a_list_too_large_for_its_secret() {
    let world = World::with(&[]);
    let names: Vec<String> = (0..100).map(|number| format!("app{number}")).collect();
    world.set_registry(&names);
    for name in &names {
        world.put(&format!("image-settings/{name}"), &json!({ "alias": "가".repeat(200) })).ok();
    }
    let entries = names.iter().map(|name| json!({ "repository_name": name, "is_use": false }));
    world
        .put("app-groups/g", &with(world.group(&[]), "/docker_infos", entries.collect()))
        .assert_refused(422, &["64 KB"]);
}

#[test]
fn tenants_planes_and_settings_that_break_a_rule() {
    let world = World::with(&["a"]);
    world.put("tenants/a", &json!({ "app_plane": "p", "protected": true })).ok();
    world.put("app-planes/q", &world.plane("other")).ok();
    world.expect("app-planes/q", "SUCCESS");
    let table = world.table();
    let (tenant, plane) = (json!({ "app_plane": "p" }), world.plane("free"));
    let long = format!("tenants/{}", "a".repeat(70));
    let cases: [(&str, Value, u16, &[&str]); 17] = [
        ("tenants/Acme", tenant.clone(), 422, &["Acme", "lower-case"]),
        ("tenants/kube-system", tenant.clone(), 422, &["reserved"]),
        (&long, tenant.clone(), 422, &["40 characters"]),
        ("tenants/a%2F..%2Fb", tenant.clone(), 422, &["DNS label"]),
        ("tenants/b", json!({}), 422, &["app_plane"]),
        ("tenants/b", json!({ "app_plane": "nope" }), 422, &["app_plane", "nope"]),
        ("tenants/b", with(tenant.clone(), "/display_name", json!("a\nb")), 422, &["display_name"]),
        ("tenants/b", with(tenant.clone(), "/labels", json!({ "": "x" })), 422, &["labels"]),
        ("tenants/a", json!({ "app_plane": "q" }), 409, &["app_plane", "cannot change"]),
        ("app-planes/r", with(plane.clone(), "/app_group", json!("nope")), 422, &["app_group", "nope"]),
        ("app-planes/r", world.plane("tenants/eu"), 409, &["git.path", "plane p"]),
        ("app-planes/r", with(plane.clone(), "/git/branch", json!("a..b")), 422, &["git.branch"]),
        ("app-planes/r", with(plane.clone(), "/provisioner", json!({})), 422, &["provisioner"]),
        ("app-planes/r", with(plane.clone(), "/cluster", json!({ "eks_name": "a b" })), 422, &["cluster.eks_name"]),
        ("app-planes/p", plane, 409, &["git", "has tenants"]),
        ("image-settings/auth", json!({ "template_dir": "../x" }), 422, &["template_dir"]),
        ("image-settings/auth", json!({ "is_required": "yes" }), 422, &["is_required"]),
    ];
    for (path, body, status, naming) in cases {
        world.put(path, &body).assert_refused(status, naming);
    }
    world.delete("tenants/a").assert_refused(409, &["protected"]);
    world.delete("app-planes/p").assert_refused(409, &["tenants"]);
    world.delete("app-groups/g").assert_refused(409, &["plane p"]);
    assert_eq!(world.table(), table);
}

#[test]
fn a_plane_takes_no_more_than_its_limit() {
    let world = World::with(&[]);
    world.put_item(&json!({ "PK": "PLANE#p", "SK": "MEMBERS", "tenants": 2_999 }));
    world.create("a");
    world.put("tenants/b", &json!({ "app_plane": "p" })).assert_refused(409, &["3000"]);
}

#[test]
fn requests_that_are_not_well_formed() {
    let world = World::with(&[]);
    let table = world.table();
    let put = |body: String| Reply::of(world.request(Method::PUT, "tenants/a").body(body));
    put("{".into()).assert_refused(400, &["not valid JSON"]);
    put("[]".into()).assert_refused(400, &["object"]);
    put("[".repeat(100_000)).assert_refused(400, &["not valid JSON"]);
    put(" ".repeat((1 << 20) + 1)).assert_refused(413, &["1 MB"]);
    for path in ["tenants/a", "tenants/Acme", "app-groups/x/plan", "app-groups/x/history", "rollouts/x", "nothing"] {
        world.call(Method::GET, path).assert_refused(404, &[]);
    }
    world.post("app-groups/x/propagate").assert_refused(404, &["app group x"]);
    world.post("app-planes").assert_refused(405, &["POST"]);
    world.call(Method::GET, "tenants?limit=many").assert_refused(400, &["limit"]);
    assert_eq!(world.table(), table);
}

#[test]
fn a_web_page_cannot_reach_local_mode() {
    let world = World::with(&[]);
    let table = world.table();
    let http = crate::harness::http();
    for url in [format!("{}/v1/app-groups/g/propagate", world.endpoints.api), world.endpoints.aws.clone()] {
        for (header, value) in [
            ("Origin", "https://site.example"),
            ("Origin", "null"),
            ("Origin", "http://127.0.0.1:1"),
            ("Host", "site.example"),
        ] {
            Reply::of(http.post(&url).header(header, value)).assert_refused(403, &[header]);
        }
    }
    assert_eq!(world.table(), table);
    Reply::of(world.request(Method::GET, "health").header("Origin", &world.endpoints.api)).ok();
}

#[test]
fn cluster_settings_that_cannot_work_are_refused() {
    let world = World::with(&[]);
    let before = world.table();
    let rule = |rule: serde_json::Value| json!([rule]);
    for (field, value, naming) in [
        ("cluster", json!({}), "eks_name"),
        ("cluster", json!({ "context": "kind" }), "--kubeconfig"),
        ("leftovers", rule(json!({ "kinds": ["PersistentVolumeClaim"], "label": "app" })), "PodDisruptionBudget"),
        ("leftovers", rule(json!({ "kinds": ["Secret"] })), "a label, a name"),
        ("leftovers", rule(json!({ "kinds": ["Secret"], "name": "*" })), "{app}"),
        ("leftovers", rule(json!({ "kinds": ["Secret"], "label": "app=auth" })), "label's key"),
        ("leftovers", rule(json!({ "kinds": [], "label": "app" })), "kinds"),
    ] {
        let mut plane = world.plane("tenants");
        plane[field] = value;
        world.put("app-planes/p", &plane).assert_refused(422, &[field, naming]);
    }
    for (field, value) in
        [("deadline_seconds", json!(0)), ("deadline_seconds", json!(86_400)), ("shared_secrets", json!(["auth"]))]
    {
        let mut group = world.group(&["auth"]);
        group[field] = value;
        world.put("app-groups/g", &group).assert_refused(422, &[field]);
    }
    assert_eq!(world.table(), before);
}
