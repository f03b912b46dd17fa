//! Input far past each limit is refused by name, under a cap on memory and on processor time.
//!
//! The caps are several times what a debug build needs. Work that grew with the input would pass them many times over.

use std::fs;
use std::process::Command;

use reqwest::Method;
use serde_json::{Value, json};

use crate::harness::{MANIFEST, Ran, Reply, World, assert_mentions, git, git_command};

const MOST_MEGABYTES: u64 = 300;
const MOST_SECONDS: u64 = 10;

/// The peak of memory so far, and the seconds of processor time.
fn usage(world: &World) -> (u64, u64) {
    let read = |name| fs::read_to_string(format!("/proc/{}/{name}", world.pid())).unwrap();
    let number = |text: &str, index| text.split_whitespace().nth(index).unwrap().parse::<u64>().unwrap();
    let (status, stat) = (read("status"), read("stat"));
    (number(status.split("VmHWM:").nth(1).unwrap(), 0) / 1024, (number(&stat, 13) + number(&stat, 14)) / 100)
}

#[track_caller]
fn within_caps(world: &World, request: impl FnOnce() -> Reply) -> Reply {
    let (_, earlier) = usage(world);
    // These end a runaway before it harms the machine. The allocator reserves far more memory than it uses.
    let backstops = [format!("--cpu={}:", earlier + MOST_SECONDS * 2), format!("--data={}:", 4_u64 << 30)];
    Ran::of(Command::new("prlimit").args(["--pid", &world.pid().to_string()]).args(backstops)).ok();
    let reply = request();
    let (megabytes, seconds) = usage(world);
    assert!(megabytes < MOST_MEGABYTES && seconds - earlier < MOST_SECONDS, "{megabytes} MB, {} s", seconds - earlier);
    reply
}

#[track_caller]
fn refused(world: &World, request: impl FnOnce() -> Reply, status: u16, naming: &str) {
    within_caps(world, request).assert_refused(status, &[naming]);
}

fn alias_bomb() -> String {
    let level = |n: usize| format!("a{}: &a{} [{}]\n", n + 1, n + 1, format!("*a{n}, ").repeat(10));
    "a0: &a0 [x]\n".to_owned() + &(0..30).map(level).collect::<String>()
}

#[test]
fn requests() {
    let world = World::with(&[]);
    let tenant = json!({ "app_plane": "p" });
    refused(&world, || world.put(&format!("tenants/{}", "a".repeat(60_000)), &tenant), 422, "40 characters");
    refused(&world, || world.put("app-groups/g", &world.group(&["a"; 15_000])), 422, "200");
    let chunked = reqwest::blocking::Body::new(std::io::Cursor::new(vec![b' '; (1 << 20) + 1]));
    refused(&world, || Reply::of(world.request(Method::PUT, "tenants/a").body(chunked)), 413, "1 MB");
    world.put_item(&json!({ "PK": "PLANE#p", "SK": "MEMBERS", "tenants": 3_000 }));
    refused(&world, || world.put("tenants/a", &tenant), 409, "3000");

    let names = Vec::from_iter((0..200).map(|number| format!("app{number}-{}", "x".repeat(220))));
    world.set_registry(&names);
    let mut group = world.group(&[]);
    group["docker_infos"] =
        Value::from_iter(names.iter().map(|name| json!({ "repository_name": name, "is_use": false })));
    refused(&world, || world.put("app-groups/g", &group), 422, "64 KB");
}

#[test]
fn templates() {
    let world = World::with(&[]);
    let app = |name: &str, text: String| (format!("tenants/default/apps/{name}/app.yaml"), text);
    world.template.write([
        app("deep", format!("a: ${{{{ app.image }}}}\nb: {}", "[".repeat(3_000_000))),
        app("aliases", alias_bomb() + MANIFEST),
        app("large", "x".repeat(40 << 20)),
    ]);
    // Nine trees of ten entries each make a billion files.
    let tree = |entries: String| {
        let input = world.root.path().join("entries");
        fs::write(&input, entries).unwrap();
        Ran::of(git_command().arg("mktree").current_dir(&world.template.path).stdin(fs::File::open(input).unwrap()))
            .ok()
    };
    let leaf = world.template.git(&["rev-parse", "main:tenants/default/apps/billing"]);
    let tenfold = |id: String, _| tree((0..10).map(|name| format!("040000 tree {}\t{name}\n", id.trim())).collect());
    let apps = world.template.git(&["ls-tree", "main:tenants/default/apps"]);
    let apps = tree(format!("{apps}040000 tree {}\tmany\n", (0..9).fold(leaf, tenfold).trim()));
    let root = ["apps", "default", "tenants"]
        .iter()
        .fold(apps, |id, name| tree(format!("040000 tree {}\t{name}\n", id.trim())));
    let commit = git(&world.template.path, &["commit-tree", "-m", "Many files", root.trim()]);
    world.template.git(&["update-ref", "refs/heads/main", commit.trim()]);
    world.set_registry(&["deep", "aliases", "large", "many"]);

    for (app, naming) in [("deep", "64"), ("large", "4 MB"), ("many", "2000 files")] {
        refused(&world, || world.put("app-groups/g", &world.group(&[app])), 422, naming);
    }
    // Only the checks expand aliases, and they never refuse a save.
    let saved = within_caps(&world, || world.put("app-groups/g", &world.group(&["aliases"]))).ok();
    assert_mentions(&saved["warnings"], &["aliases expand past the limit"]);
}

#[test]
fn apply_files() {
    let world = World::with(&[]);
    for (text, naming) in [(alias_bomb(), "alias"), ("[".repeat(3_000_000), "64 levels")] {
        let file = world.root.path().join("records.yaml");
        fs::write(&file, text).unwrap();
        let caps = format!("ulimit -t {MOST_SECONDS} -d {} && exec \"$@\"", MOST_MEGABYTES * 1024);
        let mut capped = Command::new("bash");
        capped.args(["-c", &caps, "-", env!("CARGO_BIN_EXE_tenantry"), "--url", &world.endpoints.api, "apply", "-f"]);
        Ran::of(capped.arg(file).env("XDG_CONFIG_HOME", world.root.path())).assert_failed(&["records.yaml", naming]);
    }
}

#[test]
fn a_diff_is_cut_to_what_a_reply_can_hold() {
    let world = World::with(&["a"]);
    world.tenants.write([("tenants/a/apps/billing/data.txt", "line\n".repeat(800_000))]);
    world.save(&["auth"]);
    let diff = world.get("app-groups/g/plan/tenants/a")["diff"].to_string();
    assert!(diff.len() < 1 << 20);
    assert_mentions(&diff[diff.len() - 100..], &["the diff is too long"]);
}
