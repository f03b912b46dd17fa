//! The manual is true: its commands do what it says, its links lead somewhere, and the CLI's reference is current.

mod links;
mod page;
mod reader;

use reader::Reader;

use crate::harness::{Ran, Repository, assert_mentions, tenantry};

/// The step of the tutorial before which the guides go on.
const ONBOARDED: &str = "4. Edit one tenant by hand";

fn web(tenants: &Repository, folder: &str) -> String {
    tenants.read(&format!("{folder}/apps/web/deployment.yaml"))
}

#[track_caller]
fn assert_runs(tenants: &Repository, folder: &str, tag: &str, replicas: u32) {
    let parts = [&format!("shop/web:{tag}\n"), &format!("replicas: {replicas}\n")];
    assert_mentions(&web(tenants, folder), &parts.map(String::as_str));
}

fn after_guide(name: &str) -> Reader {
    let mut reader = Reader::open("learn/tutorial.md");
    reader.follow_until(ONBOARDED);
    reader.turn_to(&format!("guides/{name}.md"));
    reader.follow();
    reader
}

#[test]
fn the_tutorial_releases_and_rolls_back_around_a_hand_edit() {
    let mut reader = Reader::open("learn/tutorial.md");
    reader.follow_until("5. Release");
    let tenants = reader.tenants();
    assert_eq!(tenants.folders("tenants"), ["acme", "first"]);
    let (edited, files) = (tenants.head(), tenants.blobs());

    reader.follow_until("6. Roll back");
    assert_runs(&tenants, "tenants/acme", "1.1.0", 5);
    assert_runs(&tenants, "tenants/first", "1.1.0", 2);
    assert_eq!(tenants.git(&["rev-parse", "main~"]).trim(), edited, "both tenants share one commit");

    reader.follow();
    assert_eq!(tenants.blobs(), files);
}

#[test]
fn the_guide_to_price_plans_gives_each_tenant_its_tier() {
    let reader = after_guide("price-plans");
    let tenants = reader.tenants();
    for (tenant, replicas) in [("acme", 4), ("first", 4), ("globex", 2)] {
        assert_runs(&tenants, &format!("tenants/{tenant}"), "1.0.0", replicas);
        assert_eq!(tenants.folders(&format!("tenants/{tenant}/apps")), ["reports", "web"]);
    }
}

#[test]
fn the_guide_to_environments_takes_one_tag_to_prod() {
    let reader = after_guide("environments");
    for folder in ["dev/sandbox", "staging/rehearsal", "prod/globex"] {
        assert_runs(&reader.tenants(), folder, "1.1.0", 2);
    }
}

#[test]
fn the_guide_to_a_canary_changes_it_in_a_commit_before_the_rest() {
    let reader = after_guide("canary");
    let tenants = reader.tenants();
    for (commit, tenant) in [("main~", "first"), ("main", "acme")] {
        let changed = tenants.git(&["show", "--name-only", "--format=", commit]);
        assert_eq!(changed.trim(), format!("tenants/{tenant}/apps/web/deployment.yaml"));
        assert_runs(&tenants, &format!("tenants/{tenant}"), "1.1.0", 2);
    }
}

#[test]
#[ignore = "needs curl"]
fn the_guide_to_sign_up_makes_one_tenant() {
    let reader = after_guide("sign-up");
    assert_eq!(reader.tenants().folders("tenants"), ["acme", "first", "globex"]);
}

#[test]
fn the_guide_to_a_stuck_rollout_gets_it_to_its_end() {
    let reader = after_guide("stuck-rollout");
    assert_runs(&reader.tenants(), "tenants/acme", "1.1.0", 2);
}

#[test]
fn the_guide_to_a_bad_release_takes_back_only_the_faulty_app() {
    let reader = after_guide("bad-release");
    let tenants = reader.tenants();
    assert!(tenants.git(&["show", "main~:tenants/acme/apps/web/deployment.yaml"]).contains("web:1.0.0\n"));
    assert!(tenants.read("tenants/acme/apps/reports/deployment.yaml").contains("reports:2.1.0\n"));
    assert_runs(&tenants, "tenants/acme", "1.1.1", 2);
}

#[test]
fn the_reference_of_the_command_line_is_current() {
    assert!(
        Ran::of(tenantry().arg("reference")).ok() == page::read("docs/reference/cli.md"),
        "run `cargo run -- reference >docs/reference/cli.md`"
    );
}
