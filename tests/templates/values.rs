use serde_json::json;

use super::{APPS, scripted, with_flags};
use crate::harness::{World, assert_mentions};

const VALUE: &str = "--fast\necho $(date)";

#[test]
fn a_value_that_would_change_a_script_never_reaches_git_unless_it_is_marked_raw() {
    let world = World::with(&[]);
    let template = format!("{APPS}/billing/app.yaml");
    world.template.write([(&template, scripted("${{ vars.flags }}"))]);
    let refusal = world.put("app-groups/g", &with_flags(&world, &["billing"], VALUE));
    refusal.assert_refused(422, &["billing/app.yaml:12", "${{ vars.flags | raw }}"]);
    assert!(!refusal.body.to_string().contains("--fast"));

    world.put("app-groups/g", &with_flags(&world, &["billing"], "--fast")).ok();
    world.onboard(&["a"]);
    world.put("tenants/b", &json!({ "app_plane": "p", "vars": { "flags": VALUE } })).ok();
    assert_mentions(&world.expect("tenants/b", "FAILED")["error"], &["vars.flags holds a line break"]);
    assert_eq!(world.tenants.folders("tenants"), ["a"]);

    world.template.write([(&template, scripted("${{ vars.flags | raw }}"))]);
    world.put("app-groups/g", &with_flags(&world, &["billing"], VALUE)).ok();
    world.onboard(&["c"]);
    let pod = world.yaml("tenants/c/apps/billing/app.yaml");
    assert_eq!(pod["spec"]["containers"][0]["args"][0], format!("serve {VALUE}\n"));
}
