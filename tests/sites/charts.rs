//! A checkout of the example with a remote: `acme` and `qa` on the line v1.0.0, and `bank` on v1.1.0.

use std::fs;
use std::path::{Path, PathBuf};
use std::process::Command;

use tempfile::TempDir;

use crate::harness::{Ran, Repository, git, tenantry};

pub const CHART: &str = "charts/platform/charts/gateway/templates/deployment.yaml";
pub const COMMON: &str = "charts/platform/values/common/gateway.yaml";
pub const ACME: &str = "charts/platform/values/acme-edge/gateway.yaml";
pub const ACME_ENVS: [(&str, &str); 2] = [("platform", "acme-edge"), ("apps", "acme-prod")];

pub struct Charts {
    pub root: TempDir,
    pub path: PathBuf,
    pub remote: Repository,
}

impl Charts {
    pub fn new() -> Self {
        let root = tempfile::tempdir().unwrap();
        let (path, remote) = (root.path().join("charts"), Repository::create(root.path().join("remote.git")));
        Ran::of(Command::new("cp").arg("-R").arg(concat!(env!("CARGO_MANIFEST_DIR"), "/../examples/sites")).arg(&path))
            .ok();
        let charts = Self { root, path, remote };
        charts.git("init --initial-branch=main");
        charts.git(&format!("remote add origin {}", charts.remote.path.display()));
        charts.commit("Start");
        charts.ok("release cut v1.0.0 --push");
        charts.ok("site onboard acme --base v1.0.0 --env platform=acme-edge --env apps=acme-prod --push");
        charts.ok("site onboard internal/qa --base v1.0.0 --env qa --push");
        charts.on("project/acme", || charts.write(ACME, "domain: acme.example.com\n"));
        charts.edit("charts/apps/values/common/portal.yaml", "1.0.0", "1.1.0");
        charts.ok("release cut v1.1.0 --push");
        charts.ok("site onboard bank --base v1.1.0 --env bank --push");
        charts
    }

    fn isolate<'a>(&self, command: &'a mut Command) -> &'a mut Command {
        command.envs([("GIT_CONFIG_GLOBAL", "/dev/null"), ("GIT_CONFIG_NOSYSTEM", "1")]);
        command.env("HOME", self.root.path()).env("SOPS_AGE_KEY_FILE", self.root.path().join("age.key"));
        for role in ["AUTHOR", "COMMITTER"] {
            let identity = [("NAME", "Test"), ("EMAIL", "test@example.com"), ("DATE", "2026-03-01T12:00:00+09:00")];
            command.envs(identity.map(|(name, value)| (format!("GIT_{role}_{name}"), value)));
        }
        command
    }

    pub fn run(&self, line: &str) -> Ran {
        Ran::of(self.isolate(tenantry().current_dir(&self.path).args(line.split(' '))))
    }

    /// What it printed, warnings included.
    #[track_caller]
    pub fn ok(&self, line: &str) -> String {
        let ran = self.run(line);
        ran.stderr.clone() + &ran.ok()
    }

    #[track_caller]
    pub fn git(&self, line: &str) -> String {
        git(&self.path, &line.split(' ').collect::<Vec<_>>()).trim().to_owned()
    }

    pub fn commit(&self, message: &str) -> String {
        self.git("add --all");
        git(&self.path, &["commit", "--message", message]);
        self.git("rev-parse HEAD")
    }

    pub fn put(&self, path: &str, text: &str) {
        fs::create_dir_all(self.path.join(path).parent().unwrap()).unwrap();
        fs::write(self.path.join(path), text).unwrap();
    }

    pub fn read(&self, path: &str) -> String {
        fs::read_to_string(self.path.join(path)).unwrap()
    }

    /// Returns the commit.
    pub fn write(&self, path: &str, text: &str) -> String {
        self.put(path, text);
        self.commit(&format!("Write {path}"))
    }

    #[track_caller]
    pub fn edit(&self, path: &str, from: &str, to: &str) -> String {
        assert!(self.read(path).contains(from), "{from:?} is not in {path}");
        self.put(path, &self.read(path).replace(from, to));
        self.commit(&format!("Set {to}"))
    }

    pub fn on<T>(&self, branch: &str, work: impl FnOnce() -> T) -> T {
        self.git(&format!("switch {branch}"));
        let result = work();
        self.git("switch main");
        result
    }

    /// The names of a revision's envs, `common` included.
    pub fn envs(&self, revision: &str) -> Vec<String> {
        let listing = self.git(&format!("ls-tree --name-only {revision} charts/apps/values/ charts/platform/values/"));
        listing.lines().map(|path| path.rsplit('/').next().unwrap().to_owned()).collect()
    }

    /// What helmfile itself makes of acme's envs in a fresh clone.
    pub fn render_clone(&self, source: &Path, revision: &str) -> String {
        let clone = tempfile::tempdir().unwrap();
        git(clone.path(), &["clone", "--quiet", "--branch", revision, source.to_str().unwrap(), "."]);
        let render = |(layer, env)| {
            let mut helmfile = Command::new("helmfile");
            helmfile.args(["--quiet", "template"]).current_dir(clone.path().join("charts").join(layer));
            Ran::of(self.isolate(helmfile.env("TARGET_ENV", env))).ok()
        };
        ACME_ENVS.map(render).concat()
    }

    pub fn render(&self, revision: &str) -> String {
        self.render_clone(&self.path, revision)
    }

    /// All that a command could change, here and in the remote.
    pub fn state(&self) -> String {
        let here = ["show-ref --head", "status --porcelain --branch --ignored", "worktree list", "stash list"];
        here.map(|line| self.git(line)).concat() + &self.remote.git(&["show-ref"])
    }

    #[track_caller]
    pub fn refuses(&self, line: &str, naming: &[&str]) {
        let before = self.state();
        self.run(line).assert_failed(naming);
        assert_eq!(self.state(), before, "{line}");
    }
}
