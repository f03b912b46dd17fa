//! A version that an earlier release saved, and that a save would now refuse.

use serde_json::json;

use super::{APPS, pod, scripted, with_flags};
use crate::harness::{World, assert_mentions, run};

const FLAGS: &str = "--a --b";

/// The tenant `a` has a script with an unmarked value that holds a space, and an app whose digest overrides its tag.
/// No save takes those, so the group is saved with marks that render to the same, and then pointed at a commit without.
fn saved_earlier() -> World {
    let mut world = World::with(&[]);
    let (script, pinned) = (format!("{APPS}/billing/app.yaml"), format!("{APPS}/search/app.yaml"));
    let waiver = "# tenantry: waive tag-ignored: for now\n";
    world.template.write([
        (&script, scripted("${{ vars.flags | raw }}")),
        (&pinned, format!("{waiver}{}", pod("${{ app.image }}@sha256:ab"))),
    ]);
    let marked = world.template.head();
    world.put("app-groups/g", &with_flags(&world, &["billing", "search"], FLAGS)).ok();
    world.onboard(&["a"]);

    world.template.replace(&script, " | raw", "");
    world.template.replace(&pinned, waiver, "");
    world.tenants.replace("tenants/a/apps/search/app.yaml", waiver, "");
    let unmarked = world.template.head();
    for item in world.table().iter().filter(|item| item["PK"] == "APP#g") {
        world.put_item(&item.to_string().replace(&marked, &unmarked).parse().unwrap());
    }
    world.dev.kill();
    world.dev.start_again();
    assert_eq!(world.get("app-groups/g")["template"]["commit"], unmarked);
    world
}

#[test]
fn it_deploys_tags_rolls_back_and_is_upgraded() {
    let world = saved_earlier();
    let assert_has = |parts: &[&str]| assert_mentions(&world.tenants.read("tenants/a/apps/billing/app.yaml"), parts);

    world.put("app-groups/g/apps/billing/tag", &json!({ "tag": "1.10" })).ok();
    world.expect(&world.propagate(), "SUCCESS");
    assert_has(&["billing:1.10", "serve --a --b"]);

    let saved = world.put("app-groups/g", &with_flags(&world, &["billing:2.0.0", "search"], FLAGS)).ok();
    assert_mentions(&saved["warnings"], &["apps/search ignores its tag"]);
    world.expect(&world.propagate(), "SUCCESS");
    assert_has(&["billing:2.0.0"]);
    run(&world, "rollback g --wait").ok();
    assert_has(&["billing:1.10", "serve --a --b"]);

    // Other values, or other files, are judged afresh.
    world.put("app-groups/g", &with_flags(&world, &["billing"], "--a --c")).assert_refused(422, &["| raw"]);
    world.template.write([(format!("{APPS}/search/more.yaml"), "kind: Service\n")]);
    world.put("app-groups/g", &with_flags(&world, &["search"], FLAGS)).assert_refused(422, &["ignores its tag"]);

    world.template.replace(&format!("{APPS}/search/app.yaml"), "@sha256:ab", "");
    world.put("app-groups/g", &with_flags(&world, &["billing:1.10", "search"], "--c")).ok();
    run(&world, "upgrade g --wait").ok();
    assert_has(&["serve --c"]);
    run(&world, "rollback g --wait").ok();
    assert_has(&["serve --a --b"]);
}
