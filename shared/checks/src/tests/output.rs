use serde_json::json;

use super::*;
use crate::Rule;

fn sample() -> Report {
    let waived = "kind: Secret\ndata: {a: b} # tenantry: waive secret-in-git: a test key";
    report(&[CHART, ("base/é 1.yaml", "metadata: {namespace: prod}"), ("templates/a.yaml", waived)])
}

#[test]
fn text_gives_place_consequence_and_fix() {
    let expected = "\
t/base/é 1.yaml:1: the namespace is prod for every tenant [hard-coded-namespace]
  Every tenant's copy aims at the same namespace, so they collide or Argo CD refuses them.
  Fix: Leave the namespace out, or write `${{ tenant.namespace }}`.

t/apps/web/templates/a.yaml:2: the Secret's value for a ends up in Git [secret-in-git]
  Waived: a test key

web was not checked: helm is not on the PATH
1 finding, 1 waived, 1 app not checked
";
    assert_eq!(sample().to_text(), expected);
}

#[test]
fn sarif_has_rules_uris_suppressions_and_notifications() {
    let run = &sample().to_sarif()["runs"][0];
    let (open, waived) = (&run["results"][0], &run["results"][1]);
    let place = json!({"artifactLocation": {"uri": "t/base/%C3%A9%201.yaml"}, "region": {"startLine": 1}});
    assert_eq!(open["locations"][0]["physicalLocation"], place);
    assert_eq!(run["tool"]["driver"]["rules"][open["ruleIndex"].as_u64().unwrap() as usize]["id"], open["ruleId"]);
    assert_eq!(open["suppressions"], json!([]));
    assert_eq!(waived["suppressions"], json!([{"kind": "inSource", "justification": "a test key"}]));
    let notification = &run["invocations"][0]["toolExecutionNotifications"][0];
    assert_eq!(notification["message"]["text"], "web was not checked: helm is not on the PATH");
}

#[test]
fn every_rule_has_one_id_and_is_in_the_manual() {
    let manual = include_str!("../../../../docs/reference/checks.md");
    for rule in Rule::ALL {
        assert_eq!(json!(rule), rule.id());
        let row = format!("| `{rule}` | {} | {} | {} |", rule.summary(), rule.consequence(), rule.fix());
        assert!(manual.contains(&row), "{row}");
    }
}
