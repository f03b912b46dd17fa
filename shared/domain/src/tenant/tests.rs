use jiff::Timestamp;
use serde_json::json;

use super::*;
use crate::claim::Phase;
use crate::group::{Ledger, Planes, Released, Rolling, Saved};
use crate::model::failure::{Code, Failure};
use crate::model::hold::Hold;
use crate::model::ids::RunId;
use crate::model::lease::STEP_LEASE;
use crate::model::request::{Action, Ask, Route, Status};
use crate::plane::{Plane, PlaneRequest};
use crate::rollout::{Kind, Outcome, Rollout};

const NOW: Timestamp = Timestamp::UNIX_EPOCH;
const ASK: Ask<'static> = Ask { by: "operator", now: NOW };

fn run() -> RunId {
    "run".parse().unwrap()
}

fn ledger(latest_version: u64, sequence: u64) -> Ledger {
    let (saved, rolling) = (Saved { latest_version, ..Saved::default() }, Rolling { sequence, ..Rolling::default() });
    Ledger::read(saved, rolling, Released::default(), Planes::default())
}

fn rollout(sequence: u64, version: u64) -> Rollout {
    let (id, group) = (format!("r{sequence}").parse().unwrap(), "g".parse().unwrap());
    Rollout::start(id, Kind::Propagation, &group, Default::default(), &mut ledger(version, sequence - 1), ASK)
}

fn mark(tenant: &mut Tenant, rollout: &Rollout) -> bool {
    rollout.mark(tenant, None, &Default::default(), NOW).outcome == Outcome::Pending
}

fn new_tenant() -> Tenant {
    Tenant::onboard("t".parse().unwrap(), TenantSpec::on("p".parse().unwrap()), None, ASK)
}

fn claim(tenant: &mut Tenant) -> Route {
    claim_on(tenant, serde_json::Value::Null)
}

fn claim_on(tenant: &mut Tenant, cluster: serde_json::Value) -> Route {
    let route = tenant.waiting_route().unwrap();
    let (git, provisioner) = (json!({ "url": "/tenants.git" }), json!({ "tenant_root": "tenant" }));
    let spec = json!({ "app_group": "g", "git": git, "provisioner": provisioner, "cluster": cluster });
    let request = PlaneRequest::new(serde_json::from_value(spec).unwrap());
    let plane = Plane { id: "p".parse().unwrap(), request, state: Default::default() };
    tenant.claim(&run(), route, &plane, &ledger(9, 0), NOW);
    assert_eq!(tenant.request.status, Status::InProgress);
    route
}

fn finish(tenant: &mut Tenant, phase: Phase) {
    tenant.state.work.claim.as_mut().unwrap().phase = phase;
    tenant.finish(&Failure::new(Code::Internal, "stopped", "Retry."));
}

fn onboarded() -> Tenant {
    let mut tenant = new_tenant();
    claim(&mut tenant);
    finish(&mut tenant, Phase::Done);
    tenant
}

fn write_from_outside(tenant: &mut Tenant, action: Action, change_spec: &str) {
    tenant.request.action = action;
    tenant.request.change_spec = Some(change_spec.into());
    tenant.request.status = Status::Ready;
}

fn target(tenant: &Tenant) -> u64 {
    tenant.state.desired.target.as_ref().unwrap().version
}

#[test]
fn a_request_takes_the_route_in_the_table() {
    let cases = [
        (onboarded(), Action::Offboarding, "app-images:update:g", Route::Offboarding),
        (onboarded(), Action::Onboarding, "app-images:update:g", Route::AppUpdate),
        (onboarded(), Action::Onboarding, "anything", Route::Onboarding),
        (new_tenant(), Action::Onboarding, "app-images:update:g", Route::Onboarding),
    ];
    for (mut tenant, action, change_spec, route) in cases {
        write_from_outside(&mut tenant, action, change_spec);
        assert_eq!(claim(&mut tenant), route);
    }
}

#[test]
fn a_failed_onboarding_is_never_followed_by_the_light_route() {
    for mut tenant in [new_tenant(), onboarded()] {
        write_from_outside(&mut tenant, Action::Onboarding, "again");
        claim(&mut tenant);
        finish(&mut tenant, Phase::Git);
        assert_eq!(tenant.request.status, Status::Failed);
        assert!(mark(&mut tenant, &rollout(1, 2)));
        assert_eq!(claim(&mut tenant), Route::Onboarding);
    }
}

#[test]
fn a_change_that_arrives_mid_run_waits_and_then_wakes_the_router() {
    let mut tenant = new_tenant();
    claim(&mut tenant);
    mark(&mut tenant, &rollout(1, 2));
    assert_eq!((tenant.request.status, tenant.waiting_route()), (Status::Ready, None));
    finish(&mut tenant, Phase::Done);
    assert_eq!((tenant.request.status, tenant.request.attempt), (Status::Ready, 1));
    assert_eq!((claim(&mut tenant), target(&tenant)), (Route::AppUpdate, 2));
}

#[test]
fn only_another_programs_request_moves_the_target_to_the_latest_version() {
    let mut tenant = onboarded();
    mark(&mut tenant, &rollout(1, 2));
    tenant.request(Change::Edit(TenantSpec { display_name: "T".parse().ok(), ..tenant.spec() }), ASK).unwrap();
    claim(&mut tenant);
    finish(&mut tenant, Phase::Git);
    tenant.request(Change::Retry { provision: false, take: None }, ASK).unwrap();
    claim(&mut tenant);
    tenant.recover(NOW + STEP_LEASE);
    claim(&mut tenant);
    finish(&mut tenant, Phase::Done);
    assert_eq!(target(&tenant), 2);

    write_from_outside(&mut tenant, Action::Onboarding, "app-images:update:g");
    claim(&mut tenant);
    assert_eq!(target(&tenant), 9);
}

#[test]
fn offboarding_outranks_updates_until_it_has_succeeded() {
    let mut tenant = onboarded();
    write_from_outside(&mut tenant, Action::Offboarding, "");
    assert!(!mark(&mut tenant, &rollout(1, 2)));
    claim(&mut tenant);
    finish(&mut tenant, Phase::Git);
    write_from_outside(&mut tenant, Action::Onboarding, "app-images:update:g");
    assert_eq!(claim(&mut tenant), Route::Offboarding);
    finish(&mut tenant, Phase::Done);

    write_from_outside(&mut tenant, Action::Onboarding, "revive");
    tenant.take_in();
    assert_eq!((tenant.request.status, tenant.waiting_route()), (Status::Deleted, None));
}

#[test]
fn an_older_rollout_does_not_mark_over_a_newer_one() {
    let mut tenant = onboarded();
    assert!(mark(&mut tenant, &rollout(2, 3)));
    assert!(!mark(&mut tenant, &rollout(1, 2)));
    assert_eq!(target(&tenant), 3);
}

#[test]
fn a_stale_copy_of_the_request_loses_no_change() {
    let mut tenant = onboarded();
    let stale = tenant.request.clone();
    mark(&mut tenant, &rollout(1, 2));
    tenant.request = stale;
    assert_eq!((claim(&mut tenant), target(&tenant)), (Route::AppUpdate, 2));
}

#[test]
fn a_live_claim_is_kept_and_the_third_takeover_fails() {
    let mut tenant = new_tenant();
    for expected in [Status::Ready, Status::Ready, Status::Failed] {
        claim(&mut tenant);
        tenant.recover(NOW);
        assert_eq!(tenant.request.status, Status::InProgress);
        tenant.recover(NOW + STEP_LEASE);
        assert_eq!(tenant.request.status, expected);
    }
}

#[test]
fn another_program_cannot_offboard_a_protected_tenant_or_move_one() {
    let changes: [(fn(&mut TenantRequest), _); 2] = [
        (|request| (request.action, request.spec.protected) = (Action::Offboarding, true), "protected"),
        (|request| request.spec.app_plane = "other".parse().unwrap(), "app_plane cannot change"),
    ];
    for (change, cause) in changes {
        let mut tenant = onboarded();
        tenant.request.status = Status::Ready;
        change(&mut tenant.request);
        assert_eq!(tenant.waiting_route(), None);
        tenant.take_in();
        assert_eq!(tenant.request.status, Status::Failed);
        assert!(tenant.state.work.failed.unwrap().error.cause.contains(cause));
    }
}

#[test]
fn a_request_without_the_field_does_not_lift_protection() {
    let mut tenant = onboarded();
    let unprotected = tenant.request.clone();
    tenant.request(Change::Edit(TenantSpec { protected: true, ..tenant.spec() }), ASK).unwrap();
    tenant.request = TenantRequest { action: Action::Offboarding, status: Status::Ready, ..unprotected };
    tenant.take_in();
    assert_eq!((tenant.request.status, tenant.is_leaving(), tenant.spec().protected), (Status::Failed, false, true));
}

#[test]
fn a_copy_of_an_earlier_tenants_request_does_not_act_on_its_successor() {
    let mut earlier = onboarded();
    earlier.offboard(false, ASK);
    let copy = earlier.request.clone();
    claim(&mut earlier);
    finish(&mut earlier, Phase::Done);

    let mut tenant = Tenant::onboard(earlier.id.clone(), earlier.spec(), Some(&earlier), ASK);
    claim(&mut tenant);
    finish(&mut tenant, Phase::Done);
    tenant.request = copy;
    tenant.take_in();
    assert_eq!((tenant.request.status, tenant.waiting_route()), (Status::Success, None));
}

#[test]
fn an_onboarding_that_reached_the_cluster_is_built_again_only_when_that_is_asked_for() {
    let builds = |interrupt: fn(&mut Tenant)| {
        let mut tenant = new_tenant();
        claim(&mut tenant);
        tenant.state.leave_git(None, false, true);
        tenant.state.work.enter(Phase::Verify);
        interrupt(&mut tenant);
        assert_eq!(claim(&mut tenant), Route::Onboarding);
        tenant.state.work.claim.unwrap().phase == Phase::Build
    };
    fn fail(tenant: &mut Tenant) -> &mut Tenant {
        finish(tenant, Phase::Failed(Failure::new(Code::DeadlinePassed, "late", "Retry.")));
        tenant
    }
    assert!(!builds(|tenant| fail(tenant).request(Change::Retry { provision: false, take: None }, ASK).unwrap()));
    assert!(!builds(|tenant| tenant.recover(NOW + STEP_LEASE)));
    assert!(!builds(|tenant| {
        mark(tenant, &rollout(1, 9));
        finish(tenant, Phase::Overtaken);
    }));
    assert!(builds(|tenant| fail(tenant).request(Change::Retry { provision: true, take: None }, ASK).unwrap()));
    assert!(builds(|tenant| assert!(mark(fail(tenant), &rollout(1, 9)))));
}

#[test]
fn a_recheck_skips_git_unless_other_work_waits_with_it() {
    let first_phase = |before: fn(&mut Tenant), after: fn(&mut Tenant)| {
        let mut tenant = onboarded();
        let list = json!({ "path": "set.yaml", "element_key": "app" });
        let applied = json!({
            "group": "g", "version": 9, "namespace": "t", "applicationset": list, "base_inputs": "0".repeat(32), "apps": {},
        });
        (tenant.state.git.applied, tenant.state.health.verified) =
            (Some(serde_json::from_value(applied).unwrap()), true);
        before(&mut tenant);
        let is_refused = tenant.request(Change::Recheck(Default::default()), ASK).is_err();
        assert_eq!(is_refused, tenant.is_leaving());
        after(&mut tenant);
        claim_on(&mut tenant, json!({ "context": "test" }));
        tenant.state.work.claim.unwrap().phase
    };
    assert_eq!(first_phase(|_| {}, |_| {}), Phase::Verify);
    let other_work: [fn(&mut Tenant); 3] = [
        |tenant| assert!(mark(tenant, &rollout(1, 10))),
        |tenant| write_from_outside(tenant, Action::Onboarding, "app-images:update:g"),
        |tenant| tenant.offboard(false, ASK),
    ];
    for work in other_work {
        assert_eq!((first_phase(work, |_| {}), first_phase(|_| {}, work)), (Phase::Prepare, Phase::Prepare));
    }
    assert_eq!(
        first_phase(|tenant| tenant.fail_queued(Failure::new(Code::InvalidRequest, "refused", "Retry.")), |_| {}),
        Phase::Prepare
    );
}

#[test]
fn a_tenant_that_is_leaving_refuses_every_change_of_its_apps_and_stays_as_it_is() {
    let mut tenant = onboarded();
    tenant.request(Change::Offboard { purge: false }, ASK).unwrap();
    let (before, group, ledger) = (tenant.clone(), &"g".parse().unwrap(), &ledger(9, 0));
    for change in [
        Change::Edit(tenant.spec()),
        Change::Mend,
        Change::FollowRepository,
        Change::Recheck(Default::default()),
        Change::Pin { group, hold: Hold::new("audit".parse().unwrap(), ASK).unwrap() },
        Change::Unpin { group, ledger },
        Change::SetException { group, app: "auth".parse().unwrap(), exception: None },
    ] {
        assert!(tenant.request(change, ASK).unwrap_err().to_string().contains("being offboarded"));
        assert_eq!(tenant, before);
    }
}

#[test]
fn notes_that_each_look_repeats_leave_room_for_new_ones() {
    let (mut report, notes) = (Report::default(), Vec::from_iter((0..20).map(|number| number.to_string())));
    for seen in 1..=notes.len() {
        report.add(&notes[..seen], &[]);
        assert_eq!(report.notes.len(), seen.min(crate::model::limits::NOTES_KEPT));
    }
}
