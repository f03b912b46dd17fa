//! What each tenant's files are after a history that ends in a way back.

use super::fleet::Fleet;

/// The last step is taken with no template, unless `has_template`.
fn after(history: &str, has_template: bool) -> Result<String, String> {
    let mut fleet = Fleet::new();
    let (earlier, last) = history.rsplit_once("; ").unwrap_or(("", history));
    earlier.split("; ").filter(|step| !step.is_empty()).for_each(|step| fleet.step(step).expect(step));
    if !has_template {
        fleet.lose_template();
    }
    fleet.step(last).map(|()| fleet.files())
}

#[test]
fn the_history_of_the_tenants_repository_serves() {
    let cases = [
        ("tag auth 2; propagate; edit a auth; back", "a: auth=1/1* billing=1/1"),
        ("size 2; upgrade; edit a auth; back", "a: auth=1/1* billing=1/1"),
        ("size 2; tag auth 2; upgrade; tag auth 3; propagate; back", "a: auth=2/2 billing=1/2"),
        ("size 2; upgrade; tag auth 2; propagate; size 3; upgrade; back to 1", "a: auth=1/1 billing=1/1"),
        // Version 2's size never reached the tenant, so going back to it must not bring that.
        ("size 2; propagate; tag auth 2; propagate; back", "a: auth=1/1 billing=1/1"),
        ("size 2; propagate; size 3; upgrade; back", "a: auth=1/1 billing=1/1"),
        ("edit a billing; off billing; propagate; back", "a: auth=1/1 billing=1/1*"),
        ("edit a billing; off billing; propagate; on billing; propagate; back to 1", "a: auth=1/1 billing=1/1*"),
        ("size 2; upgrade; edit a billing; off billing; propagate; back to 1", "a: auth=1/1 billing=1/1*"),
        ("off billing; propagate; on billing; propagate; back", "a: auth=1/1"),
        ("off billing; propagate; require billing; on billing; tag auth 2; propagate; back", "a: auth=1/1 billing=1/1"),
        ("tag auth 2; propagate; except a auth 5; back", "a: auth=5/1 billing=1/1"),
        ("tag auth 2; propagate; tag auth 3; tag billing 3; back to 2", "a: auth=2/1 billing=1/1"),
        (
            "create b; tag auth 2; propagate a; tag billing 2; propagate; back",
            "a: auth=1/1 billing=1/1, b: auth=1/1 billing=1/1",
        ),
        ("size 2; upgrade; pin a; back; unpin a", "a: auth=1/1 billing=1/1"),
        ("tag auth 2; propagate a; pin a; back auth; unpin a", "a: auth=1/1 billing=1/1"),
        ("tag auth 2; propagate a; pin a; unpin a", "a: auth=2/1 billing=1/1"),
        ("size 2; upgrade; pin a; back", "a: auth=1/2 billing=1/2"),
        ("tag auth 2; propagate; tag billing 2; propagate; back auth", "a: auth=1/1 billing=2/1"),
        ("tag auth 2; propagate; tag auth 3; propagate; back auth; back auth", "a: auth=1/1 billing=1/1"),
        ("tag auth 2; tag auth 3; propagate; back auth", "a: auth=1/1 billing=1/1"),
        ("size 2; upgrade; tag billing 2; propagate; back auth", "a: auth=1/1 billing=2/2"),
        ("tag auth 2; propagate; tag billing 2; back auth", "a: auth=1/1 billing=1/1"),
        (
            "create b; tag auth 2; propagate; tag billing 2; propagate a; back auth",
            "a: auth=1/1 billing=2/1, b: auth=1/1 billing=1/1",
        ),
    ];
    for (history, files) in cases {
        assert_eq!(after(history, false).as_deref(), Ok(files), "{history}");
    }
}

#[test]
fn the_template_serves_where_the_history_cannot() {
    let cases = [
        (
            "size 2; tag auth 2; upgrade; create b; edit b auth; back",
            "a: auth=1/1 billing=1/1, b: auth=1/1* billing=1/1",
        ),
        ("tag auth 2; create b; tag billing 2; propagate; back", "a: auth=1/1 billing=1/1, b: auth=1/1 billing=1/1"),
        ("tag auth 2; propagate; tag billing 2; create b; back", "a: auth=1/1 billing=1/1, b: auth=1/1 billing=1/1"),
        ("size 2; upgrade; except a auth 5; back", "a: auth=5/1 billing=1/1"),
        ("size 2; upgrade; create b; back auth", "a: auth=1/1 billing=1/2, b: auth=1/1 billing=1/2"),
        ("size 2; upgrade; back auth; create b; back to 1", "a: auth=1/1 billing=1/1, b: auth=1/1 billing=1/1"),
        ("tag auth 2; propagate; back; tag billing 2; back auth to 2", "a: auth=2/1 billing=1/1"),
        // Size 3 was never part of an upgrade.
        (
            "size 2; upgrade; create b; pin b; back; size 3; propagate; unpin b",
            "a: auth=1/1 billing=1/1, b: auth=1/1 billing=1/1",
        ),
        ("size 2; upgrade; back; back to 3", "a: auth=1/2 billing=1/2"),
        ("pin a; size 2; tag auth 2; upgrade; size 3; propagate; unpin a", "a: auth=2/2 billing=1/2"),
        ("create b; pin a; size 2; upgrade; back auth; unpin a", "a: auth=1/1 billing=1/2, b: auth=1/1 billing=1/2"),
    ];
    for (history, files) in cases {
        assert_eq!(after(history, true).as_deref(), Ok(files), "{history}");
        assert!(after(history, false).is_err_and(|cause| cause.contains("was not read")), "{history}");
    }
}

#[test]
fn what_cannot_be_taken_back_is_refused_by_name() {
    let cases = [
        ("back", "no rollout"),
        ("tag auth 2; propagate; back; back", "is a rollback itself"),
        ("tag auth 2; tag auth 3; back to 2", "name 1, which is rolled out"),
        ("tag auth 2; propagate; back to 2", "name one before 2"),
        ("tag auth 2; propagate; back billing", "billing has not changed"),
        ("tag auth 2; propagate; back search", "no version that g has rolled out has \"search\""),
        ("off billing; propagate; require billing; on billing; propagate; back billing", "billing is required"),
    ];
    for (history, naming) in cases {
        let result = after(history, true);
        assert!(result.as_ref().is_err_and(|refusal| refusal.contains(naming)), "{history}: {result:?}");
    }
}
