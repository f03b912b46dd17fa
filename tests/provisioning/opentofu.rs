//! Real OpenTofu, run by the real build script. These need `tofu`, so they run with `-- --ignored`.

use std::fs;

use serde_json::{Value, json};

use crate::harness::{GitHost, World, assert_mentions, eventually, run};

/// A world whose plane has `provisioner`, in which `ROOT` stands for the test root.
fn world(provisioner: Value) -> World {
    let world = World::on(GitHost::http);
    let root = world.root.path().join("root");
    fs::create_dir(&root).unwrap();
    fs::write(root.join("main.tf"), include_str!("root.tf")).unwrap();
    // Values that were left in a root must not beat Tenantry's.
    for name in ["terraform.tfvars", "z.auto.tfvars"] {
        fs::write(root.join(name), "tenant_id = \"sample\"\nvars = {}\n").unwrap();
    }
    world.template.write([("tenants/default/base/storage.yaml", "bucket: ${{ infra.bucket }}\n")]);
    world.save(&["auth", "billing"]);
    let mut plane = world.plane("tenants");
    plane["provisioner"] =
        serde_json::from_str(&provisioner.to_string().replace("ROOT", root.to_str().unwrap())).unwrap();
    plane["provisioner"]["settings"] = json!({ "folder": world.root.path() });
    world.put("app-planes/p", &plane).ok();
    world
}

fn journal(world: &World) -> Vec<String> {
    fs::read_to_string(world.root.path().join("journal")).unwrap_or_default().lines().map(str::to_owned).collect()
}

fn builds(world: &World) -> usize {
    let entries = fs::read_dir(world.dir.join("builds")).unwrap();
    entries.filter(|entry| entry.as_ref().unwrap().path().join("log").exists()).count()
}

/// A file that the root looks for. It goes when this is dropped, so that no build outlives a failed test.
fn flag(world: &World, name: &str) -> tempfile::NamedTempFile {
    tempfile::Builder::new().prefix(name).rand_bytes(0).tempfile_in(world.root.path()).unwrap()
}

fn wait_for_entry(world: &World, entry: &str) {
    eventually(entry, || journal(world).iter().any(|line| line == entry).then_some(()));
}

#[test]
#[ignore = "needs tofu"]
fn onboarding_applies_an_update_does_not_build_and_offboarding_destroys() {
    let world = world(json!({ "tenant_root": "ROOT" }));
    let odd = "${file(\"/x\")} $(id) '\"\\\n한";
    world.put("tenants/a", &json!({ "app_plane": "p", "vars": { "odd": odd } })).ok();
    let tenant = world.assert_apps("a", &["auth-back", "billing"]);
    let told = json!({
        "action": "onboarding", "change_spec": "", "namespace": "a", "env": "dev", "cluster_name": "",
        "vars": { "replicas": 2, "odd": odd }, "apps": ["auth-back", "billing"],
    });
    assert_eq!(tenant["infra"]["told"], told);
    assert_eq!(world.yaml("tenants/a/base/storage.yaml"), json!({ "bucket": "a-data" }));
    assert!(!json!(world.table()).to_string().contains("s3cret"));

    world.roll_out(&["auth:2.0.0", "search"], "SUCCESS");
    world.put("tenants/a", &json!({ "app_plane": "p", "labels": { "ring": "one" } })).ok();
    assert_eq!(builds(&world), 1);

    let mut record = world.current("TENANT#a");
    assert_eq!(record["change_spec"], "app-images:update:g");
    (record["action"], record["status"]) = (json!("offboarding"), json!("READY"));
    world.put_item(&record);
    world.expect("tenants/a", "DELETED");
    assert_eq!(journal(&world), ["apply a", "destroy a purge=false"]);
    assert!(world.tenants.blobs().is_empty());

    world.onboard(&["a"]);
    world.delete("tenants/a?purge=true").ok();
    world.expect("tenants/a", "DELETED");
    assert_eq!(journal(&world)[2..], ["apply a", "destroy a purge=true"]);
}

#[test]
#[ignore = "needs tofu"]
fn a_failing_apply_fails_alone_with_its_log_and_can_be_retried() {
    let world = world(json!({ "tenant_root": "ROOT" }));
    let failing = flag(&world, "fail-a");
    world.create("a");
    world.onboard(&["b"]);
    let tenant = world.expect("tenants/a", "FAILED");
    assert_mentions(&tenant["error"], &["phase BUILD", "exit status 1", "the quota is used up"]);
    assert_mentions(&tenant["next_step"], &["/builds/", "/log"]);
    assert_eq!(world.tenants.folders("tenants"), ["b"]);

    world.roll_out(&["auth"], "FAILED");
    assert_eq!(builds(&world), 3, "a tenant that was never onboarded does not take the light route");
    drop(failing);
    world.post("tenants/a/retry").ok();
    world.assert_apps("a", &["auth-back"]);
}

#[test]
#[ignore = "needs tofu"]
fn a_build_that_times_out_fails_and_its_tenant_can_be_offboarded() {
    let world = world(json!({ "tenant_root": "ROOT", "timeout_seconds": 2 }));
    let _held = flag(&world, "hold-a");
    world.create("a");
    assert_mentions(&world.expect("tenants/a", "FAILED")["error"], &["timed out"]);

    let mut plane = world.get("app-planes/p");
    plane["provisioner"]["timeout_seconds"] = Value::Null;
    world.put("app-planes/p", &plane).ok();
    world.delete("tenants/a").ok();
    world.expect("tenants/a", "DELETED");
    assert_eq!(builds(&world), 2, "a failed apply may have made something, so it is destroyed");
}

#[test]
#[ignore = "needs tofu"]
fn a_slow_build_holds_up_nobody_survives_kill_9_and_keeps_its_own_version() {
    let mut world = world(json!({ "tenant_root": "ROOT" }));
    let held = flag(&world, "hold-a");
    world.create("a");
    wait_for_entry(&world, "apply a");
    world.onboard(&["b"]);
    world.save(&["search"]);
    world.dev.kill();
    world.dev.start_again();
    eventually("the takeover", || (world.get("tenants/a")["status"] == "IN_PROGRESS").then_some(()));
    drop(held);

    let tenant = world.assert_apps("a", &["auth-back", "billing"]);
    assert_eq!(tenant["infra"]["told"]["apps"], json!(["auth-back", "billing"]));
    assert_eq!(builds(&world), 2);
}

#[test]
#[ignore = "needs tofu"]
fn a_plane_is_built_first_and_again_only_for_a_changed_provisioner() {
    let world = world(json!({ "tenant_root": "ROOT", "plane_root": "ROOT" }));
    world.onboard(&["a"]);
    assert_eq!(world.get("tenants/a")["infra"]["told"]["cluster_name"], "p-cluster");

    world.put("app-groups/other", &world.group(&["search"])).ok();
    let mut plane = world.get("app-planes/p");
    plane["app_group"] = json!("other");
    assert_eq!(world.put("app-planes/p", &plane).ok()["status"], "SUCCESS");
    for root in ["tenant_root", "plane_root"] {
        let mut without = plane.clone();
        without["provisioner"][root] = Value::Null;
        world.put("app-planes/p", &without).assert_refused(409, &[root]);
    }
    plane["provisioner"]["settings"]["size"] = json!(2);
    world.put("app-planes/p", &plane).ok();
    assert_eq!(world.expect("app-planes/p", "SUCCESS")["infra"]["told"]["apps"], json!(["search"]));
    assert_eq!(builds(&world), 3);

    for path in ["tenants/a", "app-planes/p"] {
        world.delete(path).ok();
        world.expect(path, "DELETED");
    }
    assert_eq!(journal(&world), ["apply p", "apply a", "destroy a purge=false", "destroy p purge=false"]);
}

#[test]
#[ignore = "needs tofu"]
fn the_script_joins_a_value_that_came_in_parts() {
    let folder = tempfile::tempdir().unwrap();
    fs::create_dir(folder.path().join("root")).unwrap();
    fs::write(
        folder.path().join("root/main.tf"),
        "variable \"vars\" { type = any }\noutput \"vars\" { value = var.vars }\n",
    )
    .unwrap();
    let mut script = std::process::Command::new("sh");
    script.arg(concat!(env!("CARGO_MANIFEST_DIR"), "/../infra/build/run.sh")).env_remove("STATE_BUCKET");
    script.envs([("ACTION", "onboarding"), ("PLANE_ID", "p"), ("INSTALLATION", "test")]);
    script.envs([("VARS", ""), ("VARS_1", "{\"a\": \"한 "), ("VARS_2", " ."), ("VARS_3", "\"}")]);
    script.envs(
        [("TERRAFORM_ROOT", "root"), ("STATE_DIR", "state"), ("OUTPUTS_FILE", "out")]
            .map(|(name, path)| (name, folder.path().join(path))),
    );
    let output = script.output().unwrap();
    assert!(output.status.success(), "{output:?}");
    let outputs =
        base64::Engine::decode(&base64::prelude::BASE64_STANDARD, fs::read(folder.path().join("out")).unwrap())
            .unwrap();
    assert_eq!(serde_json::from_slice::<Value>(&outputs).unwrap(), json!({ "vars": { "a": "한  ." } }));
}

#[test]
#[ignore = "needs tofu"]
fn another_root_cannot_destroy_what_is_in_use_unless_it_is_allowed_to() {
    let world = world(json!({ "tenant_root": "ROOT", "plane_root": "ROOT" }));
    let first = world.root.path();
    let hook = "echo \"hook $TENANT_ID\" >>JOURNAL; while [ -e HOLD ]; do sleep 0.1; done";
    let hook = hook
        .replace("JOURNAL", first.join("journal").to_str().unwrap())
        .replace("HOLD", first.join("hold").to_str().unwrap());
    fs::write(first.join("root/before-destroy.sh"), hook).unwrap();
    let mut plane = world.expect("app-planes/p", "SUCCESS");
    plane["git"]["branch"] = json!("other");
    assert_eq!(world.put("app-planes/p", &plane).ok()["status"], "READY", "its root points Argo CD at the branch");
    plane["git"]["branch"] = json!("main");
    world.put("app-planes/p", &plane).ok();
    world.onboard(&["a", "b"]);

    let empty = first.join("empty");
    fs::create_dir(&empty).unwrap();
    fs::write(empty.join("main.tf"), "").unwrap();
    plane["provisioner"]["tenant_root"] = json!(empty);
    world.put("app-planes/p", &plane).ok();
    world.post("tenants/a/retry?provision=true").ok();
    assert_mentions(&world.expect("tenants/a", "FAILED")["error"], &["terraform_data.thing", "allow_destroy"]);
    plane["provisioner"]["plane_root"] = json!(empty);
    world.put("app-planes/p", &plane).ok();
    assert_mentions(&world.expect("app-planes/p", "FAILED")["error"], &["terraform_data.thing", "allow_destroy"]);

    let held = flag(&world, "hold");
    world.delete("tenants/a").ok();
    wait_for_entry(&world, "hook a");
    world.delete("tenants/a?purge=true").assert_refused(409, &["purge"]);
    drop(held);
    world.expect("tenants/a", "DELETED");

    plane["provisioner"]["allow_destroy"] = json!(true);
    world.put("app-planes/p", &plane).ok();
    world.expect("app-planes/p", "SUCCESS");
}

#[test]
#[ignore = "needs tofu"]
fn an_adopted_tenants_infrastructure_is_touched_only_through_a_state_that_exists() {
    let world = world(json!({ "tenant_root": "ROOT" }));
    world.onboard(&["a", "b", "c"]);
    ["a", "b", "c"].iter().for_each(|tenant| drop(world.post(&format!("tenants/{tenant}/forget")).ok()));
    run(&world, "adopt --state-key b=tenants/a.tfstate").assert_failed(&["state of another tenant"]);
    run(&world, "adopt --state-key a=x/y --state-key b=x/y").assert_failed(&["cannot share a state"]);
    run(&world, "adopt --state-key a=tenants/a.tfstate --state-key b=legacy/typo.tfstate").ok();

    for (tenant, status) in [("a", "DELETED"), ("b", "FAILED"), ("c", "DELETED")] {
        world.put(&format!("tenants/{tenant}"), &json!({ "app_plane": "p", "protected": false })).ok();
        world.delete(&format!("tenants/{tenant}")).ok();
        world.expect(&format!("tenants/{tenant}"), status);
    }
    assert_mentions(&world.get("tenants/b")["error"], &["no Terraform state at legacy/typo.tfstate"]);
    assert_eq!(journal(&world)[3..], ["destroy a purge=false"]);
}
