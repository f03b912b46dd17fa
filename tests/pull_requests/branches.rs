//! A request's branch goes when the request has ended, whether the webhook or the Git writer finds that out.

use super::{AUTH, Reviewed, SECRET, resting};
use crate::harness::{Refusal, run};

impl Reviewed {
    /// All but `main`.
    fn branches(&self) -> Vec<String> {
        let listed = self.tenants.git(&["branch", "--format=%(refname:short)"]);
        listed.lines().filter(|name| *name != "main").map(str::to_owned).collect()
    }

    /// Leaves `a` waiting for a request, and returns its number.
    fn propose_tag(&self) -> usize {
        self.save(&["auth:2.0.0", "billing"]);
        resting(self, &self.propagate());
        self.request_of("a")
    }

    /// Has the Git writer look at `a`, and returns the branch of the request that it opens.
    fn propose_exception(&self) -> String {
        run(self, "tenant except a billing --tag 1.10").ok();
        self.branch(self.request_of("a"))
    }

    /// Fails `a` after its branch is pushed.
    fn refuse_request(&self) {
        self.world.host.state().refusal = Some(Refusal { path: "/api/", status: 404, retry_after: None });
        run(self, "tenant except a billing --tag 1.10").ok();
        self.expect("tenants/a", "FAILED");
        assert_eq!(self.branches().len(), 1);
        self.world.host.state().refusal = None;
    }
}

#[test]
fn a_merge_that_the_writer_sees_first_leaves_no_branch() {
    let world = Reviewed::with("github", &["a"]);
    let number = world.propose_tag();
    assert!(world.world.host.forge(|forge| forge.merge(number)));

    let next = world.propose_exception();
    assert_eq!(world.branches(), [next]);
}

#[test]
fn a_close_that_the_writer_sees_first_leaves_only_a_branch_that_people_added_to() {
    for is_edited in [false, true] {
        let world = Reviewed::with("gitlab", &["a"]);
        let number = world.propose_tag();
        if is_edited {
            world.review(number, AUTH, ("replicas: 2", "replicas: 7"));
        }
        world.world.host.forge(|forge| forge.requests[number - 1].state = "closed");

        world.propose_exception();
        assert_eq!(world.branches().contains(&world.branch(number)), is_edited);
    }
}

#[test]
fn a_request_that_was_never_opened_leaves_no_branch() {
    let world = Reviewed::with("github", &["a"]);
    world.refuse_request();
    world.send_webhook(SECRET).ok();
    assert_eq!(world.branches(), [""; 0]);

    world.refuse_request();
    run(&world, "tenant except a billing --clear --wait").ok();
    assert_eq!(world.branches(), [""; 0]);
}
