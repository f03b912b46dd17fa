//! The rules themselves are tested in their crate.

use std::fs;

use axum::Json;
use axum::http::HeaderMap;
use serde_json::{Value, json};
use tenantry_api::Api;
use tenantry_domain::access::Identity;
use tenantry_ops::Ops;
use tenantry_registry::Registry;

use crate::harness::{Ran, Reply, World, assert_mentions, column, http, run, serve, tenantry};

const SECRET: &str = "apiVersion: v1\nkind: Secret\nmetadata:\n  name: db\nstringData:\n  password: hunter2\n";

#[test]
fn the_command_works_offline_in_each_format() {
    let root = tempfile::tempdir().unwrap();
    let check = |args: &[&str]| Ran::of(tenantry().current_dir(root.path()).env("PATH", "").arg("check").args(args));
    assert_mentions(
        &check(&[concat!(env!("CARGO_MANIFEST_DIR"), "/../examples/template")]).ok(),
        &["0 findings", "helm is not on the PATH"],
    );
    check(&["."]).assert_failed(&["apps"]);

    let file = root.path().join("tenants/default/apps/db/secret.yaml");
    fs::create_dir_all(file.parent().unwrap()).unwrap();
    fs::write(&file, SECRET).unwrap();
    let [text, json, sarif] = ["text", "json", "sarif"].map(|format| {
        let ran = check(&[".", "--format", format]);
        ran.assert_failed(&["findings"]);
        assert!(!ran.stdout.contains("hunter2"));
        ran.stdout
    });
    let [json, sarif] = [json, sarif].map(|text| serde_json::from_str::<Value>(&text).unwrap());
    let finding = |field: &str| json["findings"][0][field].as_str().unwrap();
    assert_mentions(&text, &["tenants/default/apps/db/secret.yaml:5", finding("consequence"), finding("fix")]);
    assert_eq!(sarif["runs"][0]["results"][0]["ruleId"], finding("rule"));

    fs::write(&file, format!("# tenantry: waive {}: a throwaway database\n{SECRET}", finding("rule"))).unwrap();
    assert_mentions(&check(&["."]).ok(), &["1 waived"]);
}

#[test]
fn saves_and_plans_warn_of_the_same_findings() {
    let world = World::with(&["a"]);
    world.template.write([("tenants/default/apps/billing/secret.yaml", SECRET)]);
    let warnings = world.save(&["billing"])["warnings"].take();
    let report = world.get("app-groups/g/check");
    let findings = report["findings"].as_array().unwrap();
    assert!(column(&report["findings"], "file").contains(&&json!("tenants/default/apps/billing/secret.yaml")));
    assert_eq!(findings.len(), warnings.as_array().unwrap().len());
    for (warning, finding) in warnings.as_array().unwrap().iter().zip(findings) {
        let parts = ["file", "consequence", "fix"].map(|field| finding[field].as_str().unwrap());
        assert_mentions(warning.as_str().unwrap(), &parts);
    }
    assert_eq!(world.get("app-groups/g/plan/summary")["warnings"], warnings);
    assert_mentions(&run(&world, "plan g").ok(), &["billing/secret.yaml:5"]);
    run(&world, "group check g").assert_failed(&["findings"]);
}

#[test]
fn a_tag_that_ecr_lets_be_overwritten_is_a_finding() {
    async fn ecr(headers: HeaderMap) -> Json<Value> {
        let repository = |name: &str, mutability: &str| {
            let filters =
                mutability.ends_with("EXCLUSION").then(|| json!([{ "filterType": "WILDCARD", "filter": "dev-*" }]));
            json!({ "repositoryName": format!("saas/dev/{name}"), "repositoryUri": name, "imageTagMutability": mutability, "imageTagMutabilityExclusionFilters": filters })
        };
        Json(match headers["x-amz-target"].to_str().unwrap().ends_with("DescribeRepositories") {
            true => json!({ "repositories": [
                repository("auth", "IMMUTABLE_WITH_EXCLUSION"), repository("billing", "MUTABLE"),
                repository("c2c-park", "MUTABLE_WITH_EXCLUSION"), repository("search", "IMMUTABLE"),
            ] }),
            false => json!({ "imageDetails": [{ "imageTags": ["1.0.0", "dev-1"] }] }),
        })
    }
    let world = World::with(&[]);
    let registry = Registry::ecr(&tenantry_local::sdk_config(&serve(axum::Router::new().fallback(ecr))));
    let administrator = Identity { is_administrator: true, ..Identity::default() };
    let api = serve(
        Api { ops: Ops { registry, ..world.ops() }, ..world.api() }.router().layer(axum::Extension(administrator)),
    );
    let moving_after = |path: &str, body: &Value| {
        Reply::of(http().put(format!("{api}/v1/app-groups/g{path}")).json(body)).ok();
        let warnings: Vec<String> = serde_json::from_value(world.get("app-groups/g")["warnings"].take()).unwrap();
        let moving = warnings.iter().filter(|warning| warning.contains("[moving-tag]"));
        moving.map(|warning| warning.split('/').nth(3).unwrap()).collect::<Vec<_>>().join(" ")
    };
    assert_eq!(moving_after("", &world.group(&["auth", "billing", "c2c-park", "search"])), "billing c2c-park-back");
    assert_eq!(moving_after("/apps/auth/tag", &json!({ "tag": "dev-1" })), "auth-back billing c2c-park-back");
    assert_eq!(moving_after("/apps/c2c-park/tag", &json!({ "tag": "dev-1" })), "auth-back billing");
}
