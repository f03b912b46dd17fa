use serde_json::json;

use super::charts::{CHART, COMMON, Charts};
use crate::harness::{World, assert_mentions, column, run};

#[test]
#[ignore = "needs helm and helmfile"]
fn a_frozen_site_renders_the_same_bytes_whatever_main_does() {
    let charts = Charts::new();
    assert_eq!(charts.envs("project/acme"), ["acme-prod", "common", "acme-edge", "common"]);
    let before = charts.render("project/acme");
    assert_mentions(&before, &["acme.example.com", "portal:1.0.0", "terminationGracePeriodSeconds: 30"]);

    let fix = charts.edit(CHART, "Seconds: 30", "Seconds: 45");
    charts.ok("release cut v1.2.0");
    charts.ok(&format!("release backport {fix}"));
    assert_eq!(charts.render("project/acme"), before);
    let notes = charts.git("show v1.2.0:releases/v1.2.0.md");
    assert!(
        notes.contains("since v1.1.0") && notes.contains("Set Seconds: 45") && !notes.contains("Set 1.1.0"),
        "{notes}"
    );
    assert_eq!(charts.git("cat-file -t v1.2.0"), "tag");
    assert!(!charts.remote.git(&["tag"]).contains("v1.2.0"), "only --push pushes");
}

#[test]
#[ignore = "needs helm and helmfile"]
fn fix_tags_are_cumulative_and_a_fix_to_common_reaches_a_pruned_branch() {
    let charts = Charts::new();
    let first = charts.edit(CHART, "Seconds: 30", "Seconds: 45");
    charts.ok("release cut v1.2.0");
    charts.put("charts/platform/values/demo/gateway.yaml", "replicas: 3\n");
    let second = charts.edit(COMMON, "timeoutSeconds: 30", "timeoutSeconds: 60");

    charts.ok(&format!("release backport {first} --push"));
    assert_mentions(&charts.ok(&format!("release backport {second} --push")), &["v1.2.0 is skipped: it has no site"]);
    let fixes = ["v1.0.0-fix.260301", "v1.0.0-fix.260301.1", "v1.1.0-fix.260301", "v1.1.0-fix.260301.1"];
    assert_eq!(Vec::from_iter(charts.remote.git(&["tag", "--list", "*fix*"]).lines()), fixes);
    assert_eq!(charts.git(&format!("rev-parse {}^", fixes[1])), charts.git(&format!("rev-parse {}^{{}}", fixes[0])));
    assert_mentions(&charts.git(&format!("cat-file tag {}", fixes[1])), &[&second]);
    let before = charts.state();
    assert_mentions(&charts.ok(&format!("release backport {first}")), &["v1.0.0-fix.260301.1 has the fix"]);
    assert_eq!(charts.state(), before);

    let status = charts.run("site status --json").json()["items"].take();
    assert_eq!(column(&status, "line"), ["v1.0.0", "v1.1.0", "v1.0.0"]);
    assert_eq!(column(&status[0]["waits_for"], "source"), [&first, &second]);
    let upgraded = charts.ok(&format!("site upgrade acme {}", fixes[1]));
    assert_mentions(&upgraded, &["-              value: \"30\"", "+              value: \"60\""]);
    assert_mentions(&charts.render("project/acme"), &["Seconds: 45", "\"60\"", "acme.example.com", "portal:1.0.0"]);
    assert_eq!(charts.envs("project/acme"), ["acme-prod", "common", "acme-edge", "common"]);
    assert_eq!(charts.run("site status acme --json").json()["items"][0]["waits_for"], json!([]));
    charts.ok("site check acme");
}

#[test]
#[ignore = "needs helm and helmfile"]
fn a_fix_that_conflicts_or_breaks_one_site_makes_no_tag_on_any_line() {
    let charts = Charts::new();
    let breaking = charts.edit(
        CHART,
        "{{ .Values.replicas }}",
        "{{ if eq .Values.domain \"acme.example.com\" }}{{ fail \"no\" }}{{ end }}1",
    );
    charts.refuses(&format!("release backport {breaking}"), &["no tag was made", "project/acme", "platform/acme-edge"]);
    let on_site = charts.git("rev-parse project/acme");
    charts.refuses(&format!("release backport {on_site}"), &["is not on main"]);

    let values = "charts/apps/values/common/portal.yaml";
    let fix = charts.edit(values, "1.1.0", "1.1.1");
    charts.refuses(&format!("release backport {fix}"), &["conflicts with v1.0.0", values, "--resolved"]);
    let resolved = charts.on("--detach v1.0.0", || charts.edit(values, "1.0.0", "1.0.1"));
    charts.ok(&format!("release backport {fix} --line v1.0.0 --resolved {resolved}"));
    assert_mentions(&charts.ok(&format!("release backport {fix}")), &["v1.0.0 is skipped", "tag v1.1.0-fix.260301"]);
}

#[test]
fn a_group_on_a_release_tag_is_told_of_its_lines_newer_fix() {
    let world = World::with(&[]);
    assert_eq!(world.get("app-groups/g/line"), json!({ "line": null, "newer_fix": null }));
    for tag in ["v1.0.0", "v1.0.0-fix.260301", "v1.0.0-fix.260301.2", "v1.0.0-fix.260301.10", "v1.1.0-fix.260401"] {
        world.template.git(&["tag", "--annotate", "--message", tag, tag, "main"]);
    }
    for (tag, newer_fix) in [("v1.0.0-fix.260301.10", None), ("v1.0.0", Some("v1.0.0-fix.260301.10"))] {
        let mut group = world.group(&["auth"]);
        group["template"]["ref"] = json!(tag);
        world.put("app-groups/g", &group).ok();
        assert_eq!(world.get("app-groups/g/line"), json!({ "line": "v1.0.0", "newer_fix": newer_fix }));
    }
    assert_mentions(&run(&world, "group show g").stderr, &["v1.0.0-fix.260301.10"]);
}

#[test]
#[ignore = "needs helm and helmfile"]
fn a_fix_does_not_follow_a_rename_into_another_customers_env_and_a_repeat_pushes_it() {
    let charts = Charts::new();
    charts.git("mv charts/platform/values/demo charts/platform/values/globex");
    charts.commit("Rename");
    let values = "charts/platform/values/globex/gateway.yaml";
    charts.put(values, &charts.read(values).replace("demo", "globex"));
    let backport = format!("release backport {}", charts.edit(COMMON, "Seconds: 30", "Seconds: 60"));
    for line in [&backport, "site upgrade acme v1.0.0-fix.260301"] {
        charts.ok(line);
        charts.ok(&format!("{line} --push"));
    }
    assert_eq!(charts.remote.git(&["diff", "--name-only", "v1.0.0", "v1.0.0-fix.260301"]).trim(), COMMON);
    assert_eq!(charts.remote.git(&["rev-parse", "project/acme"]).trim(), charts.git("rev-parse project/acme"));
}
