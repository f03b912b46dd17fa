use jiff::{SignedDuration, Timestamp};
use serde_json::{Value, json};

use super::application::Demand;
use super::leftovers::{Fate, LeftoverRule, fate};
use super::secrets::{Entry, Secret};
use super::*;
use crate::model::failure::{Code, Failure};
use crate::model::kubernetes::Kind;

fn at(seconds: i64) -> Timestamp {
    Timestamp::UNIX_EPOCH + SignedDuration::from_secs(seconds)
}

fn object(kind: Kind, meta: Value) -> Object {
    Object { kind, meta: serde_json::from_value(meta).unwrap() }
}

#[test]
fn good_news_must_last_and_a_fault_must_too() {
    let failure = Failure::new(Code::SyncFailed, "broken", "Mend it.");
    let (fault, waiting) = ([Finding::Fault(failure.clone())], [Finding::Waiting("slow".into())]);
    let mut watch = Watch::until(at(100));
    let looks: [(&[Finding], i64); 6] = [(&[], 0), (&waiting, 1), (&[], 2), (&fault, 3), (&waiting, 17), (&fault, 18)];
    for (findings, second) in looks {
        assert_eq!(watch.observe(findings, at(second)), Some(Verdict::Wait), "at {second}");
    }
    assert_eq!(watch.observe(&[Finding::Rechecking("broken".into())], at(40)), Some(Verdict::Wait));
    assert_eq!(watch.observe(&fault, at(41)), Some(Verdict::Failed(failure)));

    assert_eq!(watch.observe(&waiting, at(100)), None);
    assert_eq!(watch.observe(&[], at(101)), Some(Verdict::Wait), "a late look that is good is still confirmed");
    assert_eq!(watch.observe(&[], at(102)), Some(Verdict::Passed));
}

#[test]
fn only_an_error_of_the_app_itself_is_a_fault() {
    let judge = |more: Value| {
        let mut status = json!({ "sync": { "status": "Synced" }, "health": { "status": "Healthy" } });
        status.as_object_mut().unwrap().extend(more.as_object().unwrap().clone());
        let application = json!({ "metadata": { "name": "a" }, "status": status });
        match serde_json::from_value::<Application>(application)
            .unwrap()
            .shortfall(Demand::Healthy, Freshness { compared: true, failed_sync: false })
        {
            None => "fine",
            Some(Finding::Waiting(_)) => "wait",
            Some(_) => "fault",
        }
    };
    let condition = |kind, message| json!({ "conditions": [{ "type": kind, "message": message }] });
    let operation = |phase, sync| json!({ "operationState": { "phase": phase }, "sync": { "status": sync } });
    assert_eq!(judge(json!({ "conditions": null })), "fine");
    assert_eq!(judge(condition("OrphanedResourceWarning", "")), "fine");
    assert_eq!(judge(operation("Failed", "Synced")), "fine");
    assert_eq!(judge(operation("Running", "Synced")), "wait");
    assert_eq!(judge(json!({ "health": { "status": "Degraded" } })), "wait");
    assert_eq!(judge(condition("ComparisonError", "rpc error: code = Unavailable")), "wait");
    assert_eq!(judge(condition("ComparisonError", "app path does not exist")), "fault");
    assert_eq!(judge(operation("Failed", "OutOfSync")), "fault");
    for (message, verdict) in [
        ("rpc error: code = Unknown desc = failed to list refs: dial tcp 10.0.0.1:443: connection refused", "wait"),
        ("Failed to fetch 4034011: `git fetch origin` failed: The requested URL returned error: 503", "wait"),
        ("failed to list refs: authentication required: Invalid username or token", "fault"),
        ("failed to list refs: ssh: handshake failed: ssh: unable to authenticate", "fault"),
        ("Failed to fetch default: `git fetch origin` failed: The requested URL returned error: 403", "fault"),
    ] {
        assert_eq!(judge(condition("ComparisonError", message)), verdict, "{message}");
    }
}

#[test]
fn each_of_several_sources_has_its_own_revision() {
    let application: Application = serde_json::from_value(json!({
        "metadata": {},
        "spec": { "sources": [{ "ref": "values" }, { "path": "tenants/a/apps/web" }] },
        "status": {
            "sync": { "revisions": ["aaa", "bbb"] },
            "operationState": { "phase": "Failed", "syncResult": { "revision": "", "revisions": ["ccc", "ddd"] } },
        },
    }))
    .unwrap();
    assert_eq!(application.compared(), [("tenants/a/apps/web", "bbb")]);
    assert_eq!(application.failed(), [("tenants/a/apps/web", "ddd")]);
}

#[test]
fn every_container_of_the_repository_must_have_the_tag_and_no_digest() {
    let wanted = crate::model::image::ImageRef::new("ecr.example/saas/web", "2".parse().unwrap());
    let judge = |kind: &str, spec: Value, mut resource: Value| {
        let kind = Kind::with_pods().find(|known| known.name == kind).unwrap();
        let object = json!({ "metadata": { "namespace": "a", "name": "w" }, "spec": spec });
        let workload: workload::Workload = serde_json::from_value(object).unwrap();
        for (key, value) in [("group", kind.group()), ("kind", kind.name), ("namespace", "a"), ("name", "w")] {
            resource[key] = json!(value);
        }
        let ran = Vec::from_iter(resource.get("ran").map(|_| resource.clone()));
        let status = json!({ "resources": [resource], "operationState": { "syncResult": { "resources": ran } } });
        let application: Application = serde_json::from_value(json!({ "metadata": {}, "status": status })).unwrap();
        application.wrong_image(&wanted, &[(workload.id(kind), workload)].into()).map(|failure| failure.cause)
    };
    let pod = |list: &str, image: &str| json!({ "template": { "spec": { list: [{ "name": "c", "image": image }] } } });
    for image in ["saas/web:2", "mirror.example:5000/saas/web:2", "saas/web-ui:1", "postgres@sha256:ab"] {
        assert_eq!(judge("Deployment", pod("containers", image), json!({})), None, "{image}");
    }
    for image in ["saas/web:1", "saas/web:2@sha256:ab", "saas/web@sha256:ab", "mirror.example:5000/saas/web"] {
        let cause = format!("container c of Rollout w runs {image}, not the tag 2");
        assert_eq!(judge("Rollout", pod("initContainers", image), json!({})), Some(cause));
    }
    let old = || pod("containers", "saas/web:1");
    assert!(judge("CronJob", json!({ "jobTemplate": { "spec": old() } }), json!({})).is_some());
    assert!(judge("Job", old(), json!({ "hook": true, "requiresPruning": true, "ran": true })).is_some());
    assert_eq!(judge("Job", old(), json!({ "hook": true })), None, "a hook of an earlier sync");
    assert_eq!(judge("Job", old(), json!({ "requiresPruning": true })), None);
}

#[test]
fn what_may_be_anothers_is_never_a_leftover() {
    let rules = json!([{ "kinds": ["PodDisruptionBudget", "Secret"], "name": "*{app}-*" }]);
    let rules: Vec<LeftoverRule> = serde_json::from_value(rules).unwrap();
    let (tenant, off, on) = ("t".parse().unwrap(), "auth".parse().unwrap(), "auth-back".parse().unwrap());
    let judge = |kind, meta| fate(&object(kind, meta), (&tenant, &off), &[&on], &rules);
    let budget = Kind::DISRUPTION_BUDGET;
    assert_eq!(judge(budget, json!({ "name": "old-auth-pdb" })), Some(Fate::Delete));
    let of_helm = json!({ "name": "auth-pdb", "labels": { "app.kubernetes.io/instance": "auth" } });
    assert_eq!(judge(budget, of_helm), Some(Fate::Delete));
    assert_eq!(judge(Kind::SECRET, json!({ "name": "auth-key" })), Some(Fate::DeleteIfReplaceable));
    assert_eq!(judge(budget, json!({ "name": "author" })), None);
    assert_eq!(judge(Kind::VOLUME_CLAIM, json!({ "name": "auth-data" })), None);
    for meta in [
        json!({ "name": "auth-back-pdb" }),
        json!({ "name": "auth-back" }),
        json!({ "name": "auth-pdb", "labels": { "app": "auth-back" } }),
        json!({ "name": "auth-pdb", "labels": { "app.kubernetes.io/instance": "t--billing" } }),
        json!({ "name": "auth-pdb", "annotations": { "argocd.argoproj.io/tracking-id": "t:policy/PDB:t/auth-pdb" } }),
        json!({ "name": "auth-pdb", "ownerReferences": [{ "kind": "Thing", "name": "x", "uid": "1" }] }),
    ] {
        assert!(matches!(judge(budget, meta.clone()), Some(Fate::Keep(_))), "{meta}");
    }
}

#[test]
fn a_secret_is_replaceable_only_if_the_entry_gives_all_of_it() {
    let (tenant, app) = ("t".parse().unwrap(), "auth".parse().unwrap());
    let secret = |entry: &str, is_ours: bool| -> Secret {
        let mut manifest = Entry::parse(entry).unwrap().manifest(&tenant, &app, Some("1"), None);
        if !is_ours {
            manifest["metadata"]["labels"] = json!({});
        }
        serde_json::from_value(manifest).unwrap()
    };
    let entry = Entry::parse(r#"{"A": "new", "PORT": 5432}"#).unwrap();
    assert!(entry.could_replace(&secret(r#"{"A": "old"}"#, true), &app));
    assert!(entry.could_replace(&secret(r#"{"A": "new", "PORT": "5432"}"#, false), &app));
    assert!(!entry.could_replace(&secret(r#"{"A": "old"}"#, false), &app));
    assert!(entry.could_replace(&secret(r#"{"DROPPED": "since"}"#, true), &app));
    let mut edited = entry.manifest(&tenant, &app, Some("1"), None);
    edited["data"]["ADDED"] = json!("YnkgaGFuZA==");
    assert!(!entry.could_replace(&serde_json::from_value(edited).unwrap(), &app));
    assert!(["s3cret", "[1]", r#"{"a b": "c"}"#, r#"{"A": null}"#].iter().all(|text| Entry::parse(text).is_err()));
}

#[test]
fn owners_that_form_a_cycle_do_not_hang_the_search_for_a_blocker() {
    let pod = |name: &str, owner: &str| {
        let owners = json!([{ "kind": "Pod", "name": owner, "uid": owner }]);
        let meta = json!({ "name": name, "uid": name, "ownerReferences": owners, "finalizers": ["x/y"], "deletionTimestamp": at(1) });
        object(Kind::POD, meta)
    };
    let found = blockers::find(&"t".parse().unwrap(), &[pod("a", "b"), pod("b", "a")]);
    assert_eq!(found.len(), 2);
    assert!(found[0].ends_with("Pod a: it is held by the finalizer x/y"), "{found:?}");
}

#[test]
fn a_refresh_request_counts_only_on_the_kind_that_clears_it() {
    let annotated = |keys: &[&str]| {
        let annotations = Value::from_iter(keys.iter().map(|key| (format!("argocd.argoproj.io/{key}"), "true")));
        json!({ "metadata": { "annotations": annotations } })
    };
    let awaits = |object: Value| {
        let application: Application = serde_json::from_value(object.clone()).unwrap();
        (application.awaits_refresh(), serde_json::from_value::<ApplicationSet>(object).unwrap().awaits_refresh())
    };
    assert_eq!(awaits(annotated(&["refresh"])), (true, false));
    assert_eq!(awaits(annotated(&["application-set-refresh"])), (false, true));
    assert_eq!(awaits(annotated(&["refresh", "application-set-refresh"])), (true, true));
}

#[test]
fn a_new_application_needs_no_refresh_unless_it_has_an_error() {
    let is_queued = |status: Value| {
        serde_json::from_value::<Application>(json!({ "metadata": {}, "status": status })).unwrap().is_queued()
    };
    assert!(is_queued(json!({})));
    assert!(!is_queued(json!({ "sync": { "status": "Unknown" } })));
    assert!(!is_queued(json!({ "conditions": [{ "type": "InvalidSpecError", "message": "no such project" }] })));
}
