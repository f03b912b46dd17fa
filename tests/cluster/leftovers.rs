//! App secrets, and the objects that go with an app although Argo CD did not make them.

use base64::prelude::{BASE64_STANDARD, Engine};
use serde_json::{Value, json};

use super::attached::Attached;
use super::kubernetes::{KUBERNETES, kubectl};
use crate::harness::{assert_mentions, column, eventually, run};

fn password(tenant: &str, app: &str) -> Option<String> {
    let secret = KUBERNETES.find(&format!("api/v1/namespaces/{tenant}/secrets/{app}"))?;
    Some(String::from_utf8(BASE64_STANDARD.decode(secret["data"]["PASSWORD"].as_str().unwrap()).unwrap()).unwrap())
}

#[test]
#[ignore = "needs a cluster"]
fn an_app_gets_its_tenants_secret_and_the_groups_only_by_choice() {
    let mut world = Attached::with("secret", &["auth"], &[]);
    let own = "s3cret-own\n\"한\"";
    let mut secrets = json!({
        "tenantry/tenant-secrets/secret-a/auth-back": { "PASSWORD": own },
        "tenantry/tenant-secrets/secret-a/billing-back": { "PASSWORD": "s3cret-billing" },
        "tenantry/tenant-secrets/secret-c/auth-back": "s3cret, but not JSON",
        "tenantry/group-secrets/g/auth-back": { "PASSWORD": "s3cret-unshared" },
        "tenantry/group-secrets/g/billing-back": { "PASSWORD": "s3cret-shared" },
    });
    world.set_secrets(&secrets);
    world.create("secret-c");
    world.onboard(&["secret-a", "secret-b"]);
    assert_eq!(password("secret-a", "auth-back").as_deref(), Some(own));
    assert_eq!((password("secret-b", "auth-back"), password("secret-a", "billing-back")), (None, None));
    let mut said = world.failed("secret-c", &["tenant-secrets/secret-c/auth-back", "JSON object"]).to_string();
    assert_eq!(world.tenants.folders("tenants"), ["secret-a", "secret-b"]);
    world.delete("tenants/secret-c").ok();
    world.expect("tenants/secret-c", "DELETED");

    secrets["tenantry/tenant-secrets/secret-a/auth-back"]["PASSWORD"] = json!("s3cret-rotated");
    world.set_secrets(&secrets);
    world.group_extras["shared_secrets"] = json!(["billing-back"]);
    world.roll_out(&["auth", "billing"], "SUCCESS");
    assert_eq!(password("secret-a", "billing-back").as_deref(), Some("s3cret-billing"));
    assert_eq!(password("secret-b", "billing-back").as_deref(), Some("s3cret-shared"));
    eventually("the rotation", || password("secret-a", "auth-back").filter(|it| it == "s3cret-rotated"));

    world.roll_out(&["billing"], "SUCCESS");
    assert_eq!(password("secret-a", "auth-back"), None);
    world.roll_out(&["auth", "billing"], "SUCCESS");
    assert_eq!(password("secret-a", "auth-back").as_deref(), Some("s3cret-rotated"));

    said += &(world.tenants.git(&["log", "--patch", "main"]) + &world.traces());
    said += &run(&world, "diagnose secret-a --against secret-b").ok();
    assert!(!said.contains("s3cret") && !said.contains(&BASE64_STANDARD.encode("s3cret")));
}

#[test]
#[ignore = "needs a cluster"]
fn a_new_tenant_gets_no_secret_of_an_earlier_one_with_its_id() {
    let mut world = Attached::with("reuse", &["auth"], &[]);
    let entry = |password| json!({ "tenantry/tenant-secrets/reuse-a/auth-back": { "PASSWORD": password } });
    world.set_secrets(&entry("first"));
    world.onboard(&["reuse-a"]);
    assert_eq!(password("reuse-a", "auth-back").as_deref(), Some("first"));

    for is_forgotten in [false, true] {
        run(&world, "tenant delete reuse-a --yes --wait").ok();
        if is_forgotten {
            run(&world, "tenant forget reuse-a").ok();
            world.set_secrets(&entry("first"));
            world.world.dev.kill();
            world.world.dev.start_again();
        }
        world.onboard(&["reuse-a"]);
        assert_eq!(password("reuse-a", "auth-back"), None);
        assert_mentions(
            &world.get("tenants/reuse-a")["warnings"],
            &["tenant-secrets/reuse-a/auth-back", "earlier tenant"],
        );
    }

    run(&world, "tenant delete reuse-a --yes --wait").ok();
    world.set_secrets(&entry("second"));
    world.onboard(&["reuse-a"]);
    assert_eq!(password("reuse-a", "auth-back").as_deref(), Some("second"));
}

fn by_hand(namespace: &str, kind: &str, name: &str, app: Option<&str>) -> Value {
    let (api_version, content) = match kind {
        "PodDisruptionBudget" => ("policy/v1", json!({ "spec": { "maxUnavailable": 1 } })),
        "DestinationRule" => ("networking.istio.io/v1", json!({ "spec": { "host": name } })),
        "Secret" => ("v1", json!({ "stringData": { "PASSWORD": "by-hand" } })),
        _ => (
            "v1",
            json!({ "spec": { "accessModes": ["ReadWriteOnce"], "resources": { "requests": { "storage": "1Gi" } } } }),
        ),
    };
    let labels = app.map(|app| json!({ "app.kubernetes.io/name": app }));
    let mut object = content;
    (object["apiVersion"], object["kind"]) = (api_version.into(), kind.into());
    object["metadata"] = json!({ "name": name, "namespace": namespace, "labels": labels });
    object
}

fn create_all(objects: &[Value]) {
    kubectl("apply -f -", &json!({ "apiVersion": "v1", "kind": "List", "items": objects }).to_string()).ok();
}

fn exists(object: &Value) -> bool {
    !kubectl("get --ignore-not-found -f -", &object.to_string()).ok().is_empty()
}

#[test]
#[ignore = "needs a cluster"]
fn an_apps_leftovers_go_and_nothing_else_does() {
    let world = Attached::with("left", &["auth", "billing", "search"], &["left-a"]);
    kubectl("create namespace left-other", "").ok();
    world.set_secrets(&json!({ "tenantry/tenant-secrets/left-a/billing-back": { "PASSWORD": "by-hand" } }));
    let billing = |kind, name| by_hand("left-a", kind, name, Some("billing-back"));
    let doomed = [
        billing("PodDisruptionBudget", "extra"),
        billing("DestinationRule", "mesh"),
        billing("Secret", "billing-back"),
    ];
    let kept = [
        billing("PersistentVolumeClaim", "data"),
        billing("Secret", "signing-key"),
        by_hand("left-a", "DestinationRule", "neighbours", Some("auth-back")),
        by_hand("left-a", "Secret", "unlabelled", None),
        by_hand("left-other", "PodDisruptionBudget", "extra", Some("billing-back")),
    ];
    create_all(&[&doomed[..], &kept[..]].concat());

    world.roll_out(&["auth", "search"], "SUCCESS");
    assert!(!doomed.iter().any(exists) && kept.iter().all(exists));
    let view = world.verified("left-a");
    let deleted = ["PodDisruptionBudget extra", "DestinationRule mesh", "Secret billing-back"];
    assert_eq!(column(&view["deleted_objects"], "object"), deleted);
    assert_eq!(view["warnings"], json!(["kept Secret signing-key: Tenantry could not make it again"]));

    let rule = json!({ "kinds": ["Secret"], "name": "{app}-*", "delete_irreplaceable": true });
    world.save_plane(json!({ "leftovers": [rule] }));
    let named = by_hand("left-a", "Secret", "search-key", None);
    let kept = [
        by_hand("left-a", "Secret", "search-token", Some("auth-back")),
        by_hand("left-a", "DestinationRule", "search-mesh", Some("search")),
    ];
    create_all(&[&kept[..], std::slice::from_ref(&named)].concat());
    world.roll_out(&["auth"], "SUCCESS");
    assert!(!exists(&named) && kept.iter().all(exists));
    assert_mentions(&run(&world, "tenant show left-a").ok(), &["Secret search-key", "it may belong to auth-back"]);
}
