use std::process::Command;

use serde_json::Value;

use super::charts::{ACME, CHART, COMMON, Charts};
use crate::harness::{Ran, assert_mentions, column, git};

#[test]
#[ignore = "needs helm and helmfile"]
fn a_clone_of_the_bundle_renders_as_the_deploy_tag_and_holds_no_other_customer() {
    let charts = Charts::new();
    let out = charts.root.path().join("out");
    let export = format!("site export acme --out {}", out.display());
    charts.ok(&export);
    Ran::of(Command::new("sha256sum").args(["--check", "acme-260301.bundle.sha256"]).current_dir(&out)).ok();
    let first = out.join("acme-260301.bundle");
    assert_eq!(charts.render_clone(&first, "deploy/acme/260301"), charts.render("deploy/acme/260301"));
    git(&out, &["clone", "--quiet", first.to_str().unwrap(), "inside"]);
    let everything = git(&out.join("inside"), &["log", "--all", "--patch"]);
    assert!(!everything.contains("demo.example.com") && !everything.contains("releases/"));

    assert_mentions(&charts.ok(&export), &["holds this state already"]);
    charts.ok("site upgrade acme v1.1.0");
    assert_eq!(charts.run("site status acme --json").json()["items"][0]["has_unshipped_changes"], true);
    charts.ok(&export);
    git(&out.join("inside"), &["pull", "--ff-only", "../acme-260301.1.bundle", "project/acme"]);
    assert_eq!(charts.render_clone(&out.join("inside"), "project/acme"), charts.render("deploy/acme/260301.1"));
    assert_mentions(
        &charts.ok("site status"),
        &["deploy/acme/260301.1", "apps/acme-prod, platform/acme-edge", "never"],
    );
}

#[test]
#[ignore = "needs helm and helmfile"]
fn only_what_the_site_deploys_ships_with_a_list_of_its_images() {
    let charts = Charts::new();
    let helmfile = "charts/apps/helmfile.yaml.gotmpl";
    let connector = "  - name: connector\n    chart: ./charts/connector\n    installed: {{ eq (requiredEnv \"TARGET_ENV\") \"x\" }}\n";
    let shared = "      - ../../shared/labels.yaml # see ../../docs/customers.md\n";
    charts.put(helmfile, &(charts.read(helmfile) + shared + connector));
    charts.put("shared/labels.yaml", "team: ours\n");
    charts.put("charts/apps/charts/connector/Chart.yaml", "apiVersion: v2\nname: connector\nversion: 1.0.0\n");
    for path in [
        "docs/customers.md",
        "scripts/invoice.sh",
        "charts/apps/NOTES.txt",
        "charts/apps/charts/portal/README.md",
        "charts/apps/charts/connector/values.yaml",
        "charts/reports/helmfile.yaml",
    ] {
        charts.put(path, "customer: globex\n");
    }
    charts.commit("Add what is not for everyone");
    charts.ok("release cut v1.2.0");
    charts.ok("site upgrade acme v1.2.0");
    // As the last release made them.
    charts.git("tag --annotate --message Ship deploy/acme/260201 project/acme");

    let out = charts.root.path().join("out");
    charts.ok(&format!("site export acme --out {}", out.display()));
    git(&out, &["clone", "--quiet", "acme-260301.bundle", "inside"]);
    let inside = out.join("inside");
    assert_eq!(charts.render_clone(&inside, "project/acme"), charts.render("project/acme"));
    assert!(git(&inside, &["ls-files"]).lines().all(|path| !read(&inside, path).contains("globex")));
    assert!(!git(&inside, &["log", "--all", "--name-only"]).contains("customers.md"));

    let rendered = charts.render("project/acme");
    let images = read(&out, "acme-260301.images.txt");
    assert_eq!(images.lines().count(), rendered.matches("image:").count());
    assert_mentions(&rendered, &Vec::from_iter(images.lines()));
    assert_eq!(read(&inside, "images.txt"), images);
}

fn read(folder: &std::path::Path, path: &str) -> String {
    std::fs::read_to_string(folder.join(path)).unwrap()
}

#[test]
#[ignore = "needs helm and helmfile"]
fn the_gate_fails_closed() {
    let charts = Charts::new();
    // As in a pull request's checkout.
    charts.git("switch --detach project/acme");
    assert_mentions(&charts.ok("site check project/acme"), &["apps/acme-prod, platform/acme-edge"]);
    let cases = [
        (ACME, "replicas: [\n".to_owned(), "render_error"),
        ("charts/apps/values/bank/portal.yaml", "replicas: 1\n".to_owned(), "foreign_env"),
        (ACME, "\u{feff}# 값\r\ndb:\r\n  password: hunter2\r\n".to_owned(), "plain_text_secret"),
        (CHART, charts.read(CHART) + "# mine\n", "chart_edited"),
        (COMMON, charts.read(COMMON) + "# mine\n", "chart_edited"),
    ];
    for (path, text, kind) in cases {
        charts.write(path, &text);
        charts.git("tag --force v9.0.0");
        let ran = charts.run("site check project/acme --json");
        ran.assert_failed(&["acme does not pass"]);
        assert_eq!(column(&serde_json::from_str::<Value>(&ran.stdout).unwrap()["problems"], "kind"), [kind]);
        assert!(!ran.stdout.contains("hunter2"));
        charts.git("reset --hard project/acme");
    }
    charts.on("project/acme", || charts.write("secrets.yaml", "license: abc\n"));
    charts.refuses("site export acme", &["plain-text secret"]);

    // A colleague has pushed.
    charts.on("project/bank", || charts.write("notes.txt", ""));
    charts.git("push origin project/bank");
    charts.git("branch --force project/bank project/bank^");
    charts.git("update-ref refs/remotes/origin/project/bank project/bank");
    charts.refuses("site export bank --push", &["nothing was changed", "rejected"]);
}

#[test]
#[ignore = "needs helm, helmfile, sops and age"]
fn a_secret_that_sops_encrypted_passes_is_never_shown_and_fails_without_its_key() {
    let charts = Charts::new();
    let (key, secrets) = (charts.root.path().join("age.key"), "charts/apps/values/acme-prod/secrets.yaml");
    Ran::of(Command::new("age-keygen").arg("-o").arg(&key)).ok();
    let recipient = Ran::of(Command::new("age-keygen").arg("-y").arg(&key)).ok();
    charts.on("project/acme", || {
        charts.put(secrets, "database: hunter2\n");
        let mut sops = Command::new("sops");
        Ran::of(sops.args(["encrypt", "--in-place", "--age", recipient.trim(), secrets]).current_dir(&charts.path))
            .ok();
        let reference = "databasePassword: ref+sops://values/acme-prod/secrets.yaml#/database\n";
        charts.write("charts/apps/values/acme-prod/portal.yaml", reference);
    });
    charts.ok("site check acme");
    assert_mentions(&charts.render("project/acme"), &["hunter2"]);

    charts.edit("charts/apps/charts/portal/templates/secret.yaml", "DATABASE_PASSWORD", "DB_PASSWORD");
    let in_the_open = "kind: ConfigMap\ndata:\n  url: postgres://app:{{ .Values.databasePassword }}@db\n";
    charts.write("charts/apps/charts/portal/templates/settings.yaml", in_the_open);
    charts.ok("release cut v1.2.0");
    let shown = charts.ok("site upgrade acme v1.2.0");
    assert!(shown.contains("+  (hidden") && shown.contains("+  url: (hidden") && !shown.contains("hunter2"), "{shown}");
    std::fs::remove_file(key).unwrap();
    charts.run("site check acme").assert_failed(&["does not pass"]);
}
