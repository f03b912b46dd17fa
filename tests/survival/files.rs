//! The template, and the tenants' files as plain text. Nothing here comes from Tenantry's own renderer.

use std::collections::{BTreeMap, BTreeSet};
use std::io::Write;
use std::process::Stdio;

use crate::harness::{MANIFEST, Repository, git_command};

/// Is always on, and keeps its tag and its template. No change may touch it.
pub const STEADY: &str = "steady";
/// `billing` always has a volume claim, and `search` has one in some revisions of the template.
pub const APPS: [&str; 3] = ["auth", "billing", "search"];
/// The second image of `auth`. It has no folder.
pub const MIGRATE: &str = "auth-migrate";
/// Runs the image of `billing`.
pub const WORKER: &str = "worker";
/// Has no image, and `auth` needs it.
pub const CACHE: &str = "cache";
pub const BASE: &str = "base";
/// Each line that is written by hand has this, and a number of its own.
const BY_HAND: &str = "hand-";

const APP: &str = "\
kind: Deployment
metadata:
  name: ${{ app.name }}
  namespace: ${{ tenant.namespace }}
spec:
  revision: rREVISION
  size: ${{ vars.size }}
  host: ${{ vars.host }}
  env: ${{ env }}
  probe: /rREVISION
  containers:
    - name: app
      image: ${{ app.image }}
";
const JOB: &str = "kind: Job\nspec:\n  containers:\n    - name: job\n      image: ${{ images.auth-migrate.image }}\n";
const DECLARATION: &str = "tenantry.yaml";
const SETTINGS: &str =
    "revision: rREVISION\nsize: ${{ vars.size }}\nhost: ${{ vars.host }}\nenv: ${{ env }}\nprobe: /rREVISION\n";

/// What a folder is rendered from, beside its tag. Saves only ever raise both.
#[derive(Clone, Copy, Debug, PartialEq, Eq, PartialOrd, Ord)]
pub struct Inputs {
    /// Of the template.
    pub revision: u64,
    /// One of the group's `vars`.
    pub size: u64,
}

/// `base/` or one app of a tenant.
#[derive(Clone, Debug, Default, PartialEq)]
pub struct Part {
    pub files: BTreeMap<String, String>,
}

/// By tenant, and then by app or [`BASE`].
pub type Fleet = BTreeMap<String, BTreeMap<String, Part>>;

#[derive(Clone, Copy, Debug)]
pub enum Edit {
    Comment(u32),
    Claim(u32),
    /// Of a line that each revision of the template changes too.
    Probe(u32),
}

pub fn folder_of(part: &str) -> String {
    if part == BASE { BASE.to_owned() } else { format!("apps/{part}") }
}

fn claim(name: &str) -> String {
    format!("kind: PersistentVolumeClaim\nmetadata:\n  name: {name}\n")
}

pub fn template(part: &str, revision: u64) -> Part {
    let mut files = match part {
        STEADY => vec![("app.yaml", MANIFEST.to_owned())],
        BASE => vec![("app.yaml", SETTINGS.to_owned()), ("note.yaml", "note: ${{ vars.note }}\n".to_owned())],
        CACHE => vec![("app.yaml", format!("kind: Service\n{SETTINGS}")), (DECLARATION, "images: []\n".to_owned())],
        WORKER => vec![("app.yaml", APP.to_owned()), (DECLARATION, "images: [billing]\n".to_owned())],
        "auth" => vec![
            ("app.yaml", APP.to_owned()),
            ("job.yaml", JOB.to_owned()),
            (DECLARATION, format!("images: [auth, {MIGRATE}]\nneeds: [{CACHE}]\n")),
        ],
        _ => vec![("app.yaml", APP.to_owned())],
    };
    if part == "billing" || (part == "search" && revision.is_multiple_of(2)) {
        files.push(("claim.yaml", claim(&format!("{part}-data"))));
    }
    let file = |(name, text): (&str, String)| (name.to_owned(), text.replace("REVISION", &revision.to_string()));
    Part { files: files.into_iter().map(file).collect() }
}

pub fn fleet_at(repository: &Repository, commit: &str) -> Fleet {
    let mut fleet = Fleet::new();
    for (path, text) in repository.texts(commit) {
        if let [_, tenant, "apps", part, file] | [_, tenant, part, file] = Vec::from_iter(path.split('/'))[..] {
            let parts = fleet.entry(tenant.to_owned()).or_default();
            parts.entry(part.to_owned()).or_default().files.insert(file.to_owned(), text);
        }
    }
    fleet
}

impl Part {
    fn value(&self, key: &str) -> Option<&str> {
        self.files["app.yaml"].lines().find_map(|line| line.trim_start().strip_prefix(key)?.strip_prefix(": "))
    }

    fn job_image(&self) -> Option<&str> {
        self.files.get("job.yaml")?.split_whitespace().last()
    }

    /// Each image whole, by the app's `name` or for the second image by its own.
    pub fn images<'a>(&'a self, name: &'a str) -> impl Iterator<Item = (&'a str, &'a str)> {
        self.value("image").map(|image| (name, image)).into_iter().chain(self.job_image().map(|image| (MIGRATE, image)))
    }

    pub fn tags<'a>(&'a self, name: &'a str) -> BTreeMap<&'a str, &'a str> {
        self.images(name).map(|(name, image)| (name, image.split([':', '@']).nth(1).unwrap())).collect()
    }

    /// `None` for the steady app.
    pub fn inputs(&self) -> Option<Inputs> {
        let revision = self.value("revision")?[1..].parse().unwrap();
        Some(Inputs { revision, size: self.value("size")?.parse().unwrap() })
    }

    /// `None` for the steady app.
    pub fn host(&self) -> Option<&str> {
        self.value("host")
    }

    pub fn claims(&self) -> BTreeSet<&str> {
        let claims = self.files.values().filter(|text| text.starts_with("kind: PersistentVolumeClaim"));
        claims.filter_map(|text| text.split_whitespace().last()).collect()
    }

    pub fn hand_edits(&self) -> BTreeSet<&str> {
        self.files.values().flat_map(|text| text.lines()).filter(|line| line.contains(BY_HAND)).collect()
    }

    pub fn has_something_to_lose(&self) -> bool {
        !self.claims().is_empty() || !self.hand_edits().is_empty()
    }

    pub fn has_edited_probe(&self) -> bool {
        self.value("probe").is_some_and(|probe| probe.contains(BY_HAND))
    }

    pub fn edit(&mut self, edit: Edit) {
        let mut text = self.files["app.yaml"].clone();
        match (edit, self.value("probe")) {
            (Edit::Claim(number), _) => {
                self.files.insert(format!("claim-{number}.yaml"), claim(&format!("{BY_HAND}{number}")));
            }
            (Edit::Probe(number), Some(probe)) => text = text.replace(probe, &format!("/{BY_HAND}{number}")),
            (Edit::Comment(number) | Edit::Probe(number), _) => text += &format!("# {BY_HAND}{number}\n"),
        }
        self.files.insert("app.yaml".to_owned(), text);
    }

    /// But for its hand edits, it is one revision of the template with one set of values, and no mix of two.
    pub fn assert_is_whole(&self, tenant: &str, name: &str) {
        let Inputs { revision, size } = self.inputs().unwrap_or(Inputs { revision: 0, size: 0 });
        let values = [
            ("app.name", name),
            ("app.image", self.value("image").unwrap_or_default()),
            ("images.auth-migrate.image", self.job_image().unwrap_or_default()),
            ("tenant.namespace", tenant),
            ("env", "dev"),
            ("vars.host", self.host().unwrap_or_default()),
            ("vars.replicas", "2"),
            ("vars.size", &size.to_string()),
        ];
        let mut expected = template(name, revision).files;
        expected.remove(DECLARATION);
        for text in expected.values_mut() {
            for (key, value) in values {
                *text = text.replace(&format!("${{{{ {key} }}}}"), value);
            }
        }
        let mut found = self.files.clone();
        found.retain(|file, _| !file.starts_with("claim-"));
        let mut text = found["app.yaml"].split(&format!("# {BY_HAND}")).next().unwrap().to_owned();
        if self.has_edited_probe() {
            text = text.replace(self.value("probe").unwrap(), &format!("/r{revision}"));
        }
        found.insert("app.yaml".to_owned(), text);
        // How that one is quoted is up to Tenantry.
        expected.extend(found.get_key_value("note.yaml").map(|(file, text)| (file.clone(), text.clone())));
        assert_eq!(found, expected, "{name} of {tenant} is no render of the template");
    }
}

/// Replaces each path with a folder's files, or with one file that has an empty name. It needs one process.
pub fn commit(repository: &Repository, folders: impl IntoIterator<Item = (String, Part)>) -> String {
    let mut script =
        "commit refs/heads/main\ncommitter Test <test@example.com> now\ndata 12\nEdit by hand\n".to_owned();
    script.extend(repository.tip().map(|tip| format!("from {tip}\n")));
    for (folder, part) in folders {
        script += &format!("D {folder}\n");
        for (name, text) in part.files {
            let path = format!("{folder}/{name}");
            script += &format!("M 644 inline {}\ndata {}\n{text}\n", path.trim_end_matches('/'), text.len());
        }
    }
    let mut git = git_command();
    git.arg("-C").arg(&repository.path).args(["-c", "fastimport.unpackLimit=0"]);
    let mut import = git.args(["fast-import", "--quiet", "--date-format=now"]).stdin(Stdio::piped()).spawn().unwrap();
    import.stdin.take().unwrap().write_all(script.as_bytes()).unwrap();
    assert!(import.wait().unwrap().success(), "{script}");
    repository.tip().unwrap()
}

pub fn commit_file(repository: &Repository, path: &str, text: &str) -> String {
    commit(repository, [(path.to_owned(), Part { files: [(String::new(), text.to_owned())].into() })])
}
