use super::charts::{ACME, CHART, COMMON, Charts};
use crate::harness::assert_mentions;

const PRUNED: [&str; 4] = ["acme-prod", "common", "acme-edge", "common"];

#[test]
#[ignore = "needs helm and helmfile"]
fn envs_that_a_tag_adds_or_changes_stay_out_and_leak_nothing_into_the_sites_own() {
    let charts = Charts::new();
    // So alike that Git would take the one for the other, renamed.
    let demo = "charts/platform/values/demo/gateway.yaml";
    let own = charts.read(demo);
    charts.on("project/acme", || charts.write(ACME, &own));
    charts.write("charts/apps/values/newcomer/portal.yaml", "domain: newcomer.example.com\n");
    charts.write("charts/apps/values/acme-prod/namesake.yaml", "licence: another\n");
    charts.edit(demo, "replicas: 1", "replicas: 9");
    charts.ok("release cut v1.2.0");

    let before = charts.state();
    assert_mentions(
        &charts.ok("site upgrade acme v1.2.0 --dry-run"),
        &["+          image: \"registry.example.com/portal:1.1.0\""],
    );
    assert_eq!(charts.state(), before);
    assert_mentions(&charts.ok("site upgrade acme v1.2.0 --push"), &["apps/newcomer", "platform/demo"]);
    assert_eq!(charts.envs("project/acme"), PRUNED);
    assert_eq!(charts.git(&format!("show project/acme:{ACME}")), own.trim());
    assert_eq!(charts.git("diff project/acme^ project/acme -- charts/apps/values/acme-prod"), "");
    assert_eq!(charts.git("rev-parse project/acme^2"), charts.git("rev-parse v1.2.0^{}"));
    assert_eq!(charts.remote.git(&["rev-parse", "project/acme"]).trim(), charts.git("rev-parse project/acme"));
    charts.refuses("site upgrade acme v1.1.0", &["is later"]);
}

#[test]
#[ignore = "needs helm and helmfile"]
fn a_real_conflict_stops_with_markers_and_is_aborted_or_continued() {
    for how in ["", " --rebase"] {
        let charts = Charts::new();
        charts.ok("site export acme");
        charts.put("charts/platform/values/acme-edge/OWNER", "acme\n");
        charts.write(ACME, "domain: main.example.com\n");
        charts.edit("charts/platform/values/demo/gateway.yaml", "replicas: 1", "replicas: 9");
        charts.ok("release cut v1.2.0");
        // Neither may choose a side.
        charts.git("config pull.twohead ours");
        charts.git("config branch.project/acme.mergeOptions -Xtheirs");
        let (before, upgrade) = (charts.state(), format!("site upgrade acme v1.2.0{how}"));
        charts.refuses(&format!("{upgrade} --dry-run"), &["would conflict", ACME]);

        charts.run(&upgrade).assert_failed(&[ACME, "--continue", "--abort"]);
        assert_mentions(&charts.read(ACME), &["<<<<<<<", "acme.example.com", "main.example.com"]);
        charts.refuses("release cut v1.3.0", &["an upgrade has stopped"]);
        for verb in ["abort", "continue"] {
            charts.refuses(&format!("site upgrade bank --{verb}"), &["project/acme, not bank"]);
        }
        charts.ok("site upgrade acme --abort");
        assert_eq!(charts.state(), before);

        charts.run(&upgrade).assert_failed(&[ACME]);
        charts.refuses("site upgrade --continue", &["resolve and `git add`", ACME]);
        charts.git(&format!("add {ACME}"));
        charts.refuses("site upgrade --continue", &["still has conflict markers"]);
        charts.put(ACME, "domain: both.example.com\n");
        charts.put("scribble.txt", "not for the commit");
        charts.git(&format!("add {ACME}"));
        assert_mentions(&charts.ok("site upgrade --continue --push"), &["+              value: \"both.example.com\""]);
        assert_eq!(charts.git("status --porcelain --branch"), "## main\n?? scribble.txt");
        assert!(!charts.git("ls-tree project/acme").contains("scribble"));
        assert_eq!(charts.envs("project/acme"), PRUNED);
        assert_mentions(&charts.ok("site check acme"), &["passes at v1.2.0"]);
    }
}

#[test]
#[ignore = "needs helm and helmfile"]
fn a_line_that_lacks_a_fix_is_warned_of_and_a_rebase_needs_a_deploy_tag() {
    let charts = Charts::new();
    let fix = charts.edit(CHART, "Seconds: 30", "Seconds: 45");
    charts.ok(&format!("release backport {fix} --line v1.0.0"));
    for site in ["acme", "qa"] {
        charts.ok(&format!("site upgrade {site} v1.0.0-fix.260301 --push"));
    }
    assert_mentions(&charts.ok("site upgrade qa v1.1.0"), &["lacks the fix", &fix[..7], "the merge keeps it"]);
    charts.ok("site check qa");

    charts.refuses("site upgrade acme v1.1.0 --rebase", &["no deploy tag holds it"]);
    charts.ok("site export acme --push");
    let shipped = charts.render("project/acme");
    assert_mentions(&charts.ok("site upgrade acme v1.1.0 --rebase --push"), &["the rebase drops it"]);
    assert_eq!(charts.remote.git(&["rev-parse", "project/acme^"]).trim(), charts.git("rev-parse v1.1.0^{}"));
    assert_mentions(&charts.render("project/acme"), &["acme.example.com", "portal:1.1.0", "Seconds: 30"]);
    assert_eq!(charts.render_clone(&charts.remote.path, "deploy/acme/260301"), shipped);

    charts.edit(COMMON, "replicas: 2", "replicas: [");
    charts.ok("release cut v1.2.0");
    charts.refuses("site upgrade acme v1.2.0", &["nothing was changed", "does not render"]);
}

#[test]
#[ignore = "needs helm and helmfile"]
fn a_stop_that_was_left_with_git_cannot_abort_later_work() {
    let charts = Charts::new();
    charts.ok("site export acme");
    charts.put("charts/platform/values/acme-edge/OWNER", "acme\n");
    charts.write(ACME, "domain: main.example.com\n");
    charts.ok("release cut v1.2.0");
    charts.run("site upgrade acme v1.2.0 --rebase").assert_failed(&[ACME]);
    for line in ["reset --hard", "switch main", "switch --detach v1.2.0"] {
        charts.git(line);
    }
    charts.put(CHART, "later work");
    charts.refuses("site upgrade --abort", &["no upgrade has stopped"]);
}

#[test]
#[ignore = "needs helm and helmfile"]
fn a_fix_that_main_took_back_is_not_vouched_for_on_a_later_line() {
    let charts = Charts::new();
    let fix = charts.write("charts/apps/charts/portal/templates/more.yaml", "# For now.\n");
    charts.ok(&format!("release backport {fix}"));
    charts.ok("site upgrade acme v1.0.0-fix.260301");
    charts.git("revert --no-edit HEAD");
    charts.ok("release cut v1.2.0");
    assert_mentions(&charts.ok("site upgrade acme v1.2.0"), &["not as in v1.2.0", "more.yaml"]);
    charts.refuses("site export acme", &["more.yaml: edited on the site branch"]);
}
