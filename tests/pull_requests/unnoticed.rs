//! An upgrade is merged beside hand edits, and the next change comes before Tenantry has heard of the merge.

use super::{AUTH, Reviewed, SECRET};
use crate::harness::{Refusal, assert_mentions, eventually, run};

const EDIT: (&str, &str) = ("replicas: 2", "replicas: 7");
const TEMPLATE_IS_GONE: Option<Refusal> = Some(Refusal { path: "template.git", status: 404, retry_after: None });

impl Reviewed {
    /// Returns the number of the request, which renames the container of `auth`.
    fn propose_upgrade(&self) -> usize {
        self.template.replace("tenants/default/apps/auth-back/app.yaml", "name: app", "name: server");
        self.save(&["auth", "billing"]);
        run(self, "upgrade g").ok();
        self.request_of("a")
    }

    fn merge_unnoticed(&self, number: usize) {
        assert!(self.world.host.forge(|forge| forge.merge(number)));
    }

    fn edit_on_main(&self) {
        self.tenants.replace(AUTH, EDIT.0, EDIT.1);
    }

    fn assert_rollback_keeps_only_the_edit(&self, start: &str) {
        run(self, start).ok();
        // The tenant shows the merged request until the rollback reaches it.
        eventually("the rollback's request", || self.numbers("open").pop());
        self.merge(self.request_of("a"));
        self.expect("tenants/a", "SUCCESS");
        assert_mentions(&self.tenants.read(AUTH), &["name: app", EDIT.1]);
    }
}

#[test]
fn it_is_rolled_back_although_a_reviewer_has_edited_the_app() {
    let world = Reviewed::with("github", &["a"]);
    let number = world.propose_upgrade();
    world.review(number, AUTH, EDIT);
    world.merge_unnoticed(number);
    world.assert_rollback_keeps_only_the_edit("rollback g");
}

#[test]
fn it_is_rolled_back_although_the_app_was_edited_before_the_merge() {
    let world = Reviewed::with("gitlab", &["a"]);
    let number = world.propose_upgrade();
    world.edit_on_main();
    world.merge_unnoticed(number);
    world.assert_rollback_keeps_only_the_edit("rollback g");
}

#[test]
fn it_is_rolled_back_without_the_template_if_one_commit_has_the_app_as_proposed() {
    let world = Reviewed::with("github", &["a"]);
    let number = world.propose_upgrade();
    world.tenants.write([("tenants/a/NOTES.md", "Pays yearly.\n")]);
    world.merge_unnoticed(number);
    world.edit_on_main();
    world.world.host.state().refusal = TEMPLATE_IS_GONE;
    world.assert_rollback_keeps_only_the_edit("rollback g");
}

#[test]
fn a_rollback_fails_while_only_the_template_could_tell_what_was_merged() {
    let world = Reviewed::with("github", &["a"]);
    let number = world.propose_upgrade();
    world.review(number, AUTH, EDIT);
    world.merge_unnoticed(number);
    world.world.host.state().refusal = TEMPLATE_IS_GONE;
    run(&world, "rollback g --wait").assert_failed(&["1 of 1 tenants failed"]);
    assert_mentions(&world.get("tenants/a")["error"], &["the template cannot be read"]);

    world.world.host.state().refusal = None;
    world.assert_rollback_keeps_only_the_edit("tenant retry a");
}

#[test]
fn an_edited_rollback_needs_no_template() {
    let world = Reviewed::with("github", &["a"]);
    world.merge(world.propose_upgrade());
    world.expect("tenants/a", "SUCCESS");
    world.world.host.state().refusal = TEMPLATE_IS_GONE;
    run(&world, "rollback g").ok();
    let number = world.request_of("a");
    world.review(number, AUTH, EDIT);
    world.merge(number);
    world.expect("tenants/a", "SUCCESS");
    assert_mentions(&world.tenants.read(AUTH), &["name: app", EDIT.1]);
}

#[test]
fn an_edit_is_not_taken_for_the_merge() {
    let world = Reviewed::with("github", &["a"]);
    let number = world.propose_upgrade();
    world.edit_on_main();
    world.send_webhook(SECRET).ok();
    assert_mentions(&world.proposed(number, AUTH, EDIT.1), &["name: server"]);
    assert_eq!(world.request_of("a"), number);
}
