//! Which apps can be offered, from the registry and the template.

use axum::Json;
use axum::body::Bytes;
use axum::http::HeaderMap;
use serde_json::{Value, json};
use tenantry_api::Api;
use tenantry_domain::access::Identity;
use tenantry_ops::Ops;
use tenantry_registry::Registry;

use crate::harness::{GitHost, MANIFEST, Reply, World, assert_mentions, column, http, serve};

fn withdraw(world: &World, folders: &[impl std::fmt::Display]) {
    let path = |place, folder| format!("tenants/{place}/apps/{folder}");
    world.template.rename(folders.iter().map(|folder| (path("default", folder), path("default_hold", folder))));
}

#[test]
fn moving_6_of_21_folders_leaves_15_candidates() {
    let world = World::on(GitHost::http);
    let names: Vec<String> = (1..=21).map(|number| format!("app{number:02}")).collect();
    world.template.change(|checkout| std::fs::remove_dir_all(checkout.join("tenants")).unwrap());
    world.template.write(names.iter().map(|name| (format!("tenants/default/apps/{name}/app.yaml"), MANIFEST)));
    world.set_registry(&names);
    world.save(&[]);
    assert_eq!(column(&world.get("app-groups/g/candidates")["items"], "name").len(), 21);

    withdraw(&world, &names[15..]);
    let candidates = world.get("app-groups/g/candidates");
    assert_eq!(json!(column(&candidates["items"], "name")), json!(names[..15]));
    assert_eq!(json!(column(&candidates["excluded"], "name")), json!(names[15..]));
    assert_mentions(&candidates["excluded"][0]["reason"], &["apps/app16 or apps/app16-back"]);
}

#[test]
fn candidates_carry_their_settings_and_the_rest_their_reasons() {
    let world = World::on(GitHost::http);
    world.template.write([("tenants/default/apps/Bad_Name/app.yaml", MANIFEST)]);
    let registry = json!({
        "saas/dev/auth": ["1", "2"], "saas/dev/team/pay": ["1"], "saas/dev/search": [], "saas/dev/tool": ["1"], "saas/prod/billing": ["1"],
    });
    std::fs::write(world.dir.join("registry.json"), registry.to_string()).unwrap();
    world.put("image-settings/team%2Fpay", &json!({ "alias": "결제", "template_dir": "billing" })).ok();
    world.save(&[]);

    let candidates = world.get("app-groups/g/candidates");
    let expected = json!([
        { "name": "auth", "repository_name": "saas/dev/auth", "template_dir": "auth-back", "alias": null, "is_required": false, "tags": ["2", "1"], "images": [], "needs": [] },
        { "name": "team/pay", "repository_name": "saas/dev/team/pay", "template_dir": "billing", "alias": "결제", "is_required": false, "tags": ["1"], "images": [], "needs": [] },
    ]);
    assert_eq!(candidates["items"], expected);
    assert_eq!(column(&candidates["excluded"], "name"), ["search", "tool", "Bad_Name", "c2c-park-back"]);
    for (reason, cause) in
        column(&candidates["excluded"], "reason").iter().zip(["no tagged image", "apps/tool", "DNS label", "no image"])
    {
        assert_mentions(reason, &[cause]);
    }
}

#[test]
fn a_withdrawn_app_stays_with_a_warning_until_it_is_turned_off() {
    let world = World::with(&["a"]);
    withdraw(&world, &["billing"]);
    // Listed or left out, it stays.
    for apps in [&["auth", "billing"][..], &["auth"]] {
        assert_mentions(&world.save(apps)["warnings"], &["saas/dev/billing", "withdrawn"]);
        world.expect(&world.propagate(), "SUCCESS");
        world.assert_apps("a", &["auth-back", "billing"]);
    }
    world.onboard(&["b"]);
    world.assert_apps("b", &["auth-back", "billing"]);

    let mut group = world.get("app-groups/g");
    group["docker_infos"][1]["is_use"] = json!(false);
    assert_eq!(world.put("app-groups/g", &group).ok()["warnings"], json!([]));
    world.expect(&world.propagate(), "SUCCESS");
    world.assert_apps("a", &["auth-back"]);
    world.put("app-groups/g", &world.group(&["auth", "billing"])).assert_refused(422, &["not a candidate"]);
}

#[test]
fn a_version_renders_from_its_own_commit() {
    let world = World::on(GitHost::http);
    world.template.git(&["tag", "--annotate", "--message", "One", "v1", "main"]);
    let commit = world.template.head();
    world.set_up(&[]);
    for kind in ["Rollout", "StatefulSet"] {
        world.template.write([("tenants/default/apps/billing/app.yaml", MANIFEST.replace("Deployment", kind))]);
    }
    let mut tagged = world.group(&["billing"]);
    tagged["template"]["ref"] = json!("v1");
    assert_eq!(world.put("app-groups/tagged", &tagged).ok()["template"]["commit"], commit);
    world.template.git(&["tag", "--delete", "v1"]);

    // Without and with a host that hands out a commit by its id.
    for (tenant, by_id) in [("a", "false"), ("b", "true")] {
        world.template.git(&["config", "uploadpack.allowReachableSHA1InWant", by_id]);
        world.onboard(&[tenant]);
        assert_eq!(world.yaml(&format!("tenants/{tenant}/apps/billing/app.yaml"))["kind"], "Deployment");
    }
}

#[test]
fn an_unreadable_registry_or_template_is_an_error_and_removes_no_app() {
    let world = World::with(&["a"]);
    let wanted = world.save(&["auth", "search"]);
    let head = world.tenants.head();

    std::fs::write(world.dir.join("registry.json"), "{ half a fi").unwrap();
    world.put("app-groups/g", &world.group(&["auth"])).assert_refused(502, &["registry.json"]);
    world.call(reqwest::Method::GET, "app-groups/g/candidates").assert_refused(502, &["registry"]);
    world.set_registry(&["auth", "search"]);

    let hidden = world.root.path().join("hidden");
    std::fs::rename(&world.template.path, &hidden).unwrap();
    world.put("app-groups/g", &world.group(&["auth"])).assert_refused(422, &["template.url"]);
    world.expect(&world.propagate(), "FAILED");
    assert_mentions(&world.get("tenants/a")["error"], &["template cannot be read"]);
    assert_eq!((world.get("app-groups/g"), world.tenants.head()), (wanted, head));

    std::fs::rename(hidden, &world.template.path).unwrap();
    world.post("tenants/a/retry").ok();
    world.assert_apps("a", &["auth-back", "search"]);
}

/// ECR's two Describe calls, in pages of 100 and in no useful order.
async fn ecr(headers: HeaderMap, body: Bytes) -> Json<Value> {
    let request: Value = serde_json::from_slice(&body).unwrap();
    let (field, rows): (_, Vec<Value>) = if headers["x-amz-target"].to_str().unwrap().ends_with(".DescribeRepositories")
    {
        let names = (1..250).map(|number| format!("saas/dev/tool{number}")).chain(["saas/dev/auth".into()]);
        (
            "repositories",
            names
                .map(|name| json!({ "repositoryUri": format!("ecr.example/{name}"), "repositoryName": name }))
                .collect(),
        )
    } else {
        assert_eq!(
            (&request["repositoryName"], &request["filter"]["tagStatus"]),
            (&json!("saas/dev/auth"), &json!("TAGGED"))
        );
        let images = (0..109)
            .map(|row| row * 7 % 109)
            .map(|age| json!({ "imageTags": [format!("1.{age}")], "imagePushedAt": age }));
        let signature = json!({ "imageTags": [format!("sha256-{}.sig", "ab".repeat(32))], "imagePushedAt": 999 });
        let sbom = json!({ "imageTags": ["sbom"], "imagePushedAt": 998, "subjectManifestDigest": "sha256:ab" });
        ("imageDetails", images.chain([signature, sbom]).collect())
    };
    let start: usize = request["nextToken"].as_str().map_or(0, |token| token.parse().unwrap());
    let end = rows.len().min(start + 100);
    Json(json!({ field: rows[start..end], "nextToken": (end < rows.len()).then(|| end.to_string()) }))
}

#[test]
fn every_page_of_ecr_is_read_and_a_signature_is_not_offered() {
    let world = World::with(&[]);
    let registry = Registry::ecr(&tenantry_local::sdk_config(&serve(axum::Router::new().fallback(ecr))));
    let administrator = Identity { is_administrator: true, ..Identity::default() };
    let api = serve(
        Api { ops: Ops { registry, ..world.ops() }, ..world.api() }.router().layer(axum::Extension(administrator)),
    );
    let http = http();

    let mut group = world.group(&["auth"]);
    group["docker_infos"][0]["tag"] = Value::Null;
    Reply::of(http.put(format!("{api}/v1/app-groups/ecr")).json(&group)).ok();
    let candidates = Reply::of(http.get(format!("{api}/v1/app-groups/ecr/candidates"))).ok();
    assert_eq!(candidates["items"][0]["tags"], Value::from_iter((0..109).rev().map(|age| format!("1.{age}"))));
    assert_eq!(column(&candidates["excluded"], "kind").iter().filter(|kind| **kind == "image").count(), 249);

    let mut plane = world.plane("tenants");
    plane["app_group"] = json!("ecr");
    world.put("app-planes/p", &plane).ok();
    world.onboard(&["a"]);
    assert_eq!(world.image("a", "auth-back"), "ecr.example/saas/dev/auth:1.108");
}

#[test]
fn a_tag_can_change_after_the_template_repository_has_moved() {
    let world = World::with(&["a"]);
    std::fs::rename(&world.template.path, world.root.path().join("moved.git")).unwrap();
    let mut group = world.group(&["auth:2.0.0"]);
    group["template"]["url"] = json!(format!("{}/moved.git", world.host.url));
    world.put("app-groups/g", &group).ok();
    world.expect(&world.propagate(), "SUCCESS");
    assert_eq!(world.image("a", "auth-back"), "saas/dev/auth:2.0.0");
}

#[test]
fn a_running_app_keeps_its_folder_when_a_closer_name_appears() {
    let world = World::with(&[]);
    world.template.write([("tenants/default/apps/auth/app.yaml", MANIFEST)]);
    assert_eq!(column(&world.save(&["auth"])["docker_infos"], "template_dir"), ["auth-back"]);
    world.put("image-settings/auth", &json!({ "template_dir": "auth" })).ok();
    assert_eq!(column(&world.save(&["auth"])["docker_infos"], "template_dir"), ["auth"]);
}

#[test]
fn a_saved_tag_that_left_the_registry_blocks_only_turning_its_app_on() {
    let world = World::with(&[]);
    let registry = json!({ "saas/dev/auth": ["2.0.0"], "saas/dev/billing": ["1.0.0"] });
    std::fs::write(world.dir.join("registry.json"), registry.to_string()).unwrap();
    let mut group = world.group(&["auth", "billing"]);
    assert_mentions(&world.put("app-groups/g", &group).ok()["warnings"], &["auth:1.0.0 is not in the registry"]);
    group["docker_infos"][0]["is_use"] = json!(false);
    world.put("app-groups/g", &group).ok();
    world.put("app-groups/g", &world.group(&["auth", "billing"])).assert_refused(422, &["not in the registry"]);
}
