//! The modules of the domain, and those of `manifest`, are layers, so that none import each other in a circle.

use std::fs;
use std::path::{Path, PathBuf};

/// Each may import those before it.
const DOMAIN: [&str; 19] = [
    "model",
    "access",
    "catalogue",
    "release",
    "commit_message",
    "turn",
    "group",
    "manifest",
    "cluster",
    "claim",
    "run",
    "doctor",
    "provisioning",
    "plane",
    "tenant",
    "build_order",
    "rollout",
    "deployment",
    "event",
];
const MANIFEST: [&str; 11] =
    ["text", "files", "mask", "yaml", "quota", "render", "merge", "applicationset", "images", "adopt", "edit"];

fn sources(path: &Path) -> Vec<PathBuf> {
    if path.file_stem().is_some_and(|name| name.to_string_lossy().ends_with("tests")) {
        return Vec::new();
    }
    match fs::read_dir(path) {
        Ok(entries) => entries.flat_map(|entry| sources(&entry.unwrap().path())).collect(),
        Err(_) => vec![path.with_extension("rs")],
    }
}

/// In a path, by itself, or in braces after `prefix`.
fn names(text: &str, prefix: &str, module: &str) -> bool {
    let is_module = |path: &str| path.trim_start().split([':', ';', '}', ' ', '\n']).next() == Some(module);
    text.split(&format!("{prefix}::")).skip(1).any(|rest| match rest.strip_prefix('{') {
        Some(list) => list.split(';').next().unwrap().split(',').any(is_module),
        None => is_module(rest),
    })
}

/// `prefix` is the path by which the layers name each other.
fn assert_layered(folder: &str, prefix: &str, layers: &[&str]) {
    let folder = Path::new(env!("CARGO_MANIFEST_DIR")).join(folder);
    for (index, layer) in layers.iter().enumerate() {
        for file in sources(&folder.join(layer)) {
            let text = fs::read_to_string(&file).unwrap();
            let is_at_top = file.parent() == Some(&folder) || file == folder.join(layer).join("mod.rs");
            for later in &layers[index + 1..] {
                let imports = |prefix: &str| names(&text, prefix, later);
                assert!(!(imports(prefix) || (is_at_top && imports("super"))), "{} imports {later}", file.display());
            }
        }
    }
    for entry in fs::read_dir(&folder).unwrap() {
        let name = entry.unwrap().path().file_stem().unwrap().to_string_lossy().into_owned();
        assert!(
            layers.contains(&name.as_str()) || ["lib", "mod", "layers", "tests"].contains(&name.as_str()),
            "{name} is in no layer"
        );
    }
}

#[test]
fn each_module_imports_only_the_layers_before_it() {
    assert_layered("src", "crate", &DOMAIN);
    assert_layered("src/manifest", "crate::manifest", &MANIFEST);
}
