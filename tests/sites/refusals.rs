use super::charts::{CHART, Charts};

#[test]
#[ignore = "needs helm and helmfile"]
fn each_changing_command_has_a_dry_run_and_changes_nothing_when_it_fails() {
    let charts = Charts::new();
    let backport = format!("release backport {}", charts.edit(CHART, "Seconds: 30", "Seconds: 45"));
    charts.remote.hook("pre-receive", "echo closed for the day; exit 1");
    let onboard = "site onboard new --base v1.1.0 --env new";
    for branch in ["main", "project/acme"] {
        charts.git(&format!("switch {branch}"));
        for line in ["release cut v1.2.0", &backport, onboard, "site upgrade acme v1.1.0", "site export acme"] {
            let before = charts.state();
            assert!(charts.ok(&format!("{line} --dry-run --push")).contains("It would make"), "{line}");
            assert_eq!(charts.state(), before, "{line}");
            charts.refuses(&format!("{line} --push"), &["nothing was changed", "closed for the day"]);
            charts.put("stray.txt", "");
            charts.refuses(line, &["dirty", "stray.txt"]);
            charts.git("clean --force");
        }
    }
    assert_eq!(std::fs::read_dir(charts.path.join(".git/tenantry-exports")).unwrap().count(), 0);
}

#[test]
fn a_name_or_a_tag_that_cannot_be_used_is_refused_with_the_cause() {
    let charts = Charts::new();
    charts.refuses("release cut v1.1.0", &["never moved"]);
    charts.refuses("release cut v1.0.5", &["has v1.1.0 already"]);
    charts.refuses("release cut v1.2.0", &["has not changed"]);
    charts.refuses("release backport nothing", &["no commit nothing"]);
    charts.refuses("site onboard internal/acme --base v1.0.0 --env x", &["project/acme exists"]);
    charts.refuses("site onboard new --base v9.0.0 --env x", &["no tag v9.0.0"]);
    charts.refuses("site onboard new --base v1.0.0 --env web=x", &["no layer web", "apps, platform"]);
    charts.ok("site onboard demo --base v1.0.0 --env demo");
    charts.refuses("site onboard new --base v1.0.0 --env demo", &["belongs to demo"]);
    charts.refuses("site upgrade nobody v1.1.0", &["no site nobody", "project/acme"]);
    charts.refuses("site upgrade --continue", &["no upgrade has stopped"]);
    charts.remote.git(&["tag", "v1.0.0-fix.260228", "main"]);
    charts.refuses("release backport main --push", &["v1.0.0-fix.260228", "git fetch --tags"]);
}
