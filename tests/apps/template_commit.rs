use crate::harness::{MANIFEST, World, run};

#[test]
fn a_switch_leaves_the_template_at_its_commit_and_only_a_newer_app_takes_the_newer_one() {
    let world = World::product(&["a"]);
    let commit = world.template.head();
    let newer = format!("# newer\n{MANIFEST}");
    let mail = ("mail/tenantry.yaml", "images: [api]\n");
    world.write_apps(&[("billing/app.yaml", &newer), ("worker/app.yaml", &newer), ("mail/app.yaml", &newer), mail]);
    world.run_all(&["group disable g worker", "group enable g billing mail", "group enable g worker search"]);
    assert_eq!(world.get("app-groups/g")["template"]["commit"], commit);

    world.run_all(&["upgrade g --wait"]);
    world.onboard(&["b"]);
    let is_newer = |tenant, app| world.tenants.read(&format!("tenants/{tenant}/apps/{app}/app.yaml")).contains("newer");
    for tenant in ["a", "b"] {
        assert_eq!(["billing", "worker", "mail"].map(|app| is_newer(tenant, app)), [false, false, true]);
    }
    world.run_all(&["group set-tag g api 2.0.0", "propagate g --wait", "drift"]);
    assert_eq!(world.image("a", "mail"), "saas/dev/api:2.0.0");

    world.write_apps(&[("broken/tenantry.yaml", "images: [api]\n"), ("broken/app.yaml", "kind: Service\n")]);
    run(&world, "group enable g broken").assert_failed(&["apps/broken ignores its tag"]);
    world.run_all(&["group refresh g", "upgrade g --wait"]);
    assert!(is_newer("a", "worker"));
}
