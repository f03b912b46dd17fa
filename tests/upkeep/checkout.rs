use std::fs;

use crate::harness::{Dev, Ran, Repository, assert_mentions, git, handmade, run, tenantry};

#[test]
fn someone_tries_it_on_copies_of_their_own_repository() {
    let root = tempfile::tempdir().unwrap();
    let upstream = Repository::create(root.path().join("upstream.git"));
    let all = [("auth-back", "1.10"), ("billing", "2"), ("search", "3")];
    let folders =
        [("default", &all[..]), ("a", &all[..2]), ("b", &all[..2]), ("c", &[("auth-back", "1.9"), all[2]][..])];
    upstream.write(folders.iter().flat_map(|(tenant, apps)| handmade(tenant, "/r.git", apps)));
    let (checkout, head) = (root.path().join("my checkout"), upstream.head());
    git(root.path(), &["clone", "--depth=1", &format!("file://{}", upstream.path.display()), "my checkout"]);

    let mut dev = Dev::start(&root.path().join("dev"), |dev| {
        dev.arg("--from-checkout").arg(&checkout).arg("--template").arg(checkout.join("tenants/default"));
    });
    assert_mentions(&run(&dev, "adopt").ok(), &["auth-back: 1.9", "billing: off", "search: on", "Adopted 3 tenants"]);
    assert_mentions(&run(&dev, "plan main").ok(), &["0 of 3 tenants would change"]);
    dev.kill();
    dev.start_again();
    for line in [
        "group disable main billing",
        "group enable main search",
        "group set-tag main auth 1.9",
        "propagate main --wait",
    ] {
        run(&dev, line).ok();
    }
    let copy = Repository { path: dev.dir.join("tenants.git") };
    assert_eq!(copy.folders("tenants/a/apps"), ["auth-back", "search"]);
    assert_mentions(
        &copy.read("tenants/a/apps/auth-back/rollout.yml"),
        &["envoy:1.10", "registry.example/saas/dev/auth:1.9"],
    );
    assert_mentions(&copy.read("tenants/a/apps/search/rollout.yml"), &["registry.example/saas/dev/search:3"]);
    assert_eq!((copy.git(&["remote"]), upstream.head()), (String::new(), head.clone()));
    assert_eq!(
        (git(&checkout, &["status", "--short"]), git(&checkout, &["rev-parse", "HEAD"]).trim()),
        (String::new(), &*head)
    );

    fs::create_dir(root.path().join("plain")).unwrap();
    let start =
        |line: &str| Ran::of(tenantry().current_dir(root.path()).args(["dev", "--port", "0"]).args(line.split('|')));
    start("--from-checkout|plain|--template|my checkout").assert_failed(&["plain", "not in a Git repository"]);
    start("--from-checkout|my checkout|--template|plain").assert_failed(&["--template", "apps"]);
}
