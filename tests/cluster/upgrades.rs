use serde_json::json;

use super::attached::Attached;
use super::kubernetes::{ARGO, KUBERNETES};
use crate::harness::run;

#[test]
#[ignore = "needs a cluster"]
fn a_changed_var_restarts_only_the_app_whose_configuration_holds_it() {
    let plane = Attached::with("upgrading", &["auth", "reports"], &["upgraded"]);
    let rollout = |app: &str| KUBERNETES.find(&format!("{ARGO}/namespaces/upgraded/rollouts/{app}")).unwrap();
    let before = ["auth-back", "reports"].map(rollout);
    plane.put("tenants/upgraded", &json!({ "app_plane": "upgrading", "vars": { "currency": "EUR" } })).ok();
    run(&plane, "upgrade g --wait").ok();

    plane.verified("upgraded");
    assert_eq!(KUBERNETES.find("api/v1/namespaces/upgraded/configmaps/reports").unwrap()["data"]["CURRENCY"], "EUR");
    assert_eq!(rollout("auth-back")["metadata"]["generation"], before[0]["metadata"]["generation"]);
    assert_eq!(rollout("reports")["metadata"]["uid"], before[1]["metadata"]["uid"]);
    assert_ne!(rollout("reports")["spec"]["template"], before[1]["spec"]["template"]);
}
