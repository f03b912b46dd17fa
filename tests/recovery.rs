//! Losing the table, and restoring a backup into an empty installation.

use std::fs;
use std::path::PathBuf;

use jiff::Timestamp;
use reqwest::Method;
use serde_json::{Value, json};

use crate::harness::{Dev, Moment, RUNTIME, Ran, Reply, World, assert_mentions, column, run};

impl World {
    fn back_up(&self) -> PathBuf {
        let file = self.root.path().join("backup.json");
        fs::write(&file, run(self, "export --all").ok()).unwrap();
        file
    }

    /// The repositories and the registry stay.
    fn lose_the_table(&mut self) {
        let (folder, registry) = (self.root.path().join("empty"), self.dir.join("registry.json"));
        self.dev = Dev::start(&folder, |dev| {
            dev.arg("--empty");
        });
        fs::copy(registry, folder.join("registry.json")).unwrap();
    }

    fn restore(&self, file: &std::path::Path) -> Ran {
        run(self, &format!("restore {}", file.display()))
    }

    /// Gives whatever could start by itself its chance.
    fn sweep(&self) {
        RUNTIME.block_on(self.sweeper().sweep(Timestamp::MAX)).unwrap();
    }

    fn fleet(&self) -> [Value; 5] {
        ["tenants", "app-planes", "app-groups", "rollouts", "roles"].map(|list| self.get(list))
    }

    fn events(&self) -> String {
        fs::read_to_string(self.dir.join("events.jsonl")).unwrap_or_default()
    }
}

#[test]
fn a_restored_fleet_is_the_same_and_goes_on_with_its_pins_exceptions_and_history() {
    let mut world = World::with(&["excepted", "pinned", "plain"]);
    world.put("roles/auditor", &json!({ "permissions": ["read_audit"] })).ok();
    run(&world, "tenant pin pinned --reason audit").ok();
    world.put("tenants/excepted/exceptions/c2c-park", &json!({ "is_use": true, "tag": "1.10" })).ok();
    world.expect("tenants/excepted", "SUCCESS");
    world.tenants.write([("tenants/plain/apps/billing/tuning.yaml", "by: hand\n")]);
    world.template.replace("tenants/default/apps/billing/app.yaml", "name: app", "name: server");
    world.save(&["auth", "billing", "c2c-park"]);
    run(&world, "upgrade g --wait").ok();
    world.roll_out(&["auth:1.10", "billing", "c2c-park"], "SUCCESS");
    let (file, fleet, head, drift) =
        (world.back_up(), world.fleet(), world.tenants.head(), world.get("app-planes/p/drift"));

    world.lose_the_table();
    world.restore(&file).ok();
    world.sweep();
    assert_eq!((world.fleet(), world.get("app-planes/p/drift")), (fleet, drift));
    assert_eq!((world.tenants.head(), world.executions(""), world.events()), (head, vec![], String::new()));

    run(&world, "group set-tag g auth 2.0.0").ok();
    run(&world, "propagate g --wait").ok();
    let tags = |world: &World| ["excepted", "pinned", "plain"].map(|tenant| world.image(tenant, "auth-back"));
    assert_eq!(tags(&world), ["saas/dev/auth:2.0.0", "saas/dev/auth:1.0.0", "saas/dev/auth:2.0.0"]);
    assert_eq!(world.image("excepted", "c2c-park-back"), "saas/dev/c2c-park:1.10");

    // Back past the restore, to before the upgrade.
    run(&world, "rollback g --to 1 --wait").ok();
    assert_eq!(tags(&world), ["saas/dev/auth:1.0.0"; 3]);
    assert_mentions(&world.tenants.read("tenants/plain/apps/billing/app.yaml"), &["name: app"]);
    assert_eq!(world.tenants.read("tenants/plain/apps/billing/tuning.yaml"), "by: hand\n");
}

#[test]
fn work_that_was_in_flight_waits_for_a_person() {
    let mut world = World::with(&["a", "leaving"]);
    let push = world.host.hold_next_push(Moment::BeforePush);
    world.save(&["auth:2.0.0", "billing", "c2c-park"]);
    let rollout = world.propagate();
    push.wait();
    world.delete("tenants/leaving").ok();
    world.create("coming");
    let (file, head) = (world.back_up(), world.tenants.head());

    world.lose_the_table();
    drop(push);
    world.restore(&file).ok();
    world.sweep();
    for path in ["tenants/a", "tenants/leaving", "tenants/coming", &rollout] {
        assert_eq!(world.expect(path, "FAILED")["error_code"], "interrupted", "{path}");
    }
    assert_eq!((world.tenants.head(), world.executions("")), (head, vec![]));

    assert_mentions(&world.get("tenants/leaving")["next_step"], &["tenant delete leaving"]);
    for tenant in ["leaving", "coming"] {
        run(&world, &format!("tenant retry {tenant} --wait")).ok();
    }
    world.post(&format!("{rollout}/retry")).ok();
    world.expect(&rollout, "SUCCESS");
    for tenant in ["a", "leaving", "coming"] {
        assert_eq!(world.image(tenant, "auth-back"), "saas/dev/auth:2.0.0", "{tenant}");
    }
}

#[test]
fn a_rollout_that_awaited_approval_still_does() {
    let mut world = World::with(&["a", "b"]);
    let mut group = world.group(&["auth:2.0.0"]);
    group["strategy"] = json!({ "waves": [{ "percent": 50 }, { "percent": 100, "approval": true }] });
    world.put("app-groups/g", &group).ok();
    let rollout = world.propagate();
    world.expect(&rollout, "AWAITING_APPROVAL");
    let (file, head) = (world.back_up(), world.tenants.head());

    world.lose_the_table();
    world.restore(&file).ok();
    world.sweep();
    world.expect(&rollout, "AWAITING_APPROVAL");
    assert_eq!(world.tenants.head(), head);
    world.post(&format!("{rollout}/approve")).ok();
    world.expect(&rollout, "SUCCESS");
    assert_eq!(["a", "b"].map(|tenant| world.image(tenant, "auth-back")), ["saas/dev/auth:2.0.0"; 2]);
}

#[test]
fn a_tenant_that_changed_after_the_backup_takes_no_change_until_it_is_adopted_again() {
    let mut world = World::with(&["a", "excepted", "pinned"]);
    world.put("tenants/a", &json!({ "app_plane": "p", "labels": { "ring": "canary" } })).ok();
    run(&world, "tenant pin pinned --reason audit").ok();
    let file = world.back_up();
    let (billing, apps) = ("tenants/default/apps/billing/app.yaml", ["auth:2.0.0", "billing", "search"]);
    world.template.replace(billing, "name: app", "name: server");
    world.save(&apps);
    run(&world, "upgrade g --wait").ok();
    world.put("tenants/excepted/exceptions/auth", &json!({ "tag": "1.10" })).ok();
    world.expect("tenants/excepted", "SUCCESS");
    world.tenants.replace("tenants/a/apps/search/app.yaml", "replicas: 2", "replicas: 9");
    world.onboard(&["newer"]);
    let head = world.tenants.head();

    world.lose_the_table();
    let restored = run(&world, &format!("restore {} --json", file.display())).json();
    assert_eq!(restored, json!({ "outdated": ["a", "excepted"], "offboarded": [] }));
    assert_mentions(&run(&world, "drift").stdout, &["after the backup", "newer"]);
    world.roll_out(&apps, "FAILED");
    assert_eq!(world.get("tenants/a")["error_code"], "record_outdated");

    run(&world, "adopt p --tenant a --tenant excepted").ok();
    run(&world, "propagate g --wait").ok();
    run(&world, "adopt p").ok();
    assert_eq!((world.tenants.head(), &world.get("tenants/a")["labels"]), (head, &json!({ "ring": "canary" })));
    let drift = world.get("app-planes/p/drift")["items"].take();
    assert_eq!(
        json!([column(&drift, "tenant"), column(&drift, "subject")]),
        json!([["a"], ["apps/search"]]),
        "{drift}"
    );

    // What the upgrade brought is the template's, and goes with it. The hand edit and the exception stay.
    world.template.replace(billing, "name: server", "name: app");
    world.save(&["auth", "billing", "search"]);
    run(&world, "upgrade g --wait").ok();
    assert_mentions(&world.tenants.read("tenants/a/apps/billing/app.yaml"), &["name: app"]);
    assert_mentions(&world.tenants.read("tenants/a/apps/search/app.yaml"), &["replicas: 9"]);
    assert_eq!(["a", "excepted"].map(|it| world.image(it, "auth-back")), ["saas/dev/auth:1.0.0", "saas/dev/auth:1.10"]);
}

#[test]
fn the_record_of_a_customer_who_left_after_the_backup_does_not_reach_the_next_with_that_id() {
    let mut world = World::with(&["a", "b"]);
    world.tenants.write([("tenants/a/apps/billing/secret.yaml", "password: theirs\n")]);
    world.roll_out(&["auth"], "SUCCESS");
    let file = world.back_up();
    run(&world, "tenant delete a --yes --wait").ok();
    world.onboard(&["a"]);

    world.lose_the_table();
    assert_mentions(&world.restore(&file).ok(), &["Offboarded after the backup, and left out:\n- a"]);
    run(&world, "adopt p").ok();
    run(&world, "rollback g --wait").ok();
    assert_eq!(world.tenants.folders("tenants/b/apps"), ["auth-back", "billing", "c2c-park-back"]);
    assert!(!world.tenants.blobs().keys().any(|path| path.ends_with("secret.yaml")));
}

#[test]
fn a_restore_is_not_finished_while_git_cannot_be_asked() {
    let mut world = World::with(&["a"]);
    let file = world.back_up();
    world.lose_the_table();
    world.host.state().is_down = true;
    world.restore(&file).assert_failed(&["run this again", "plane p"]);
    run(&world, "export --all").assert_failed(&["partly restored"]);
    world.host.state().is_down = false;
    world.restore(&file).ok();
    world.roll_out(&["auth:2.0.0"], "SUCCESS");
}

#[test]
fn a_restore_takes_only_a_whole_backup_and_an_empty_installation_and_can_be_resumed() {
    let mut world = World::with(&["a"]);
    let (file, table) = (world.back_up(), world.table());
    world.restore(&file).assert_failed(&["only into an empty installation"]);
    run(&world, &format!("apply -f {}", file.display())).assert_failed(&["tenantry restore"]);
    assert_eq!(world.table(), table);

    world.lose_the_table();
    let text = fs::read_to_string(&file).unwrap();
    let backup: Value = text.parse().unwrap();
    let with = |field: &str, value: Value| {
        let mut changed = backup.clone();
        changed[field] = value;
        changed.to_string()
    };
    let broken = world.root.path().join("broken.json");
    for (content, cause) in [
        (text[..text.len() / 2].to_owned(), "not the whole output"),
        (with("NextToken", json!("more")), "only the first part"),
        (with("Items", json!([])), "no item"),
        (with("Items", json!([{ "PK": { "S": "APP#g" } }])), "an SK"),
        (with("Items", json!([backup["Items"][0], backup["Items"][0]])), "twice"),
        (with("installation", json!("other")), "install under the backup's"),
    ] {
        fs::write(&broken, content).unwrap();
        world.restore(&broken).assert_failed(&[cause]);
    }
    assert_eq!(world.table(), [Value::Null; 0]);

    let part = |is_last| {
        let body = json!({ "backup": "cut-off", "items": backup["Items"], "is_last": is_last });
        Reply::of(world.request(Method::POST, "restore").json(&body)).ok();
    };
    part(false);
    world.put("tenants/b", &json!({ "app_plane": "p" })).assert_refused(409, &["partly restored"]);
    world.restore(&file).assert_failed(&["another backup"]);
    part(true);
    world.roll_out(&["auth:2.0.0"], "SUCCESS");
    assert_eq!(world.image("a", "auth-back"), "saas/dev/auth:2.0.0");
}
