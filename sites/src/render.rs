//! Rendering envs with helmfile, and showing how two renders differ.

use std::collections::{BTreeMap, BTreeSet};
use std::hash::{BuildHasher, RandomState};
use std::process::{Command, Stdio};

use anyhow::{Context, Result};
use similar::TextDiff;
use tempfile::TempDir;

use crate::git::Git;
use crate::layout::{Env, Tree};

/// Each env's manifests, or helmfile's complaint.
pub type Renders = BTreeMap<Env, Result<String, String>>;

/// Of a complaint, which ends with its cause.
const LAST_LINES: usize = 12;

impl Git {
    /// In a copy, because Helm writes beside a chart, and so that no ignored file can take part.
    pub(crate) fn render(&self, tree: &Tree, envs: &BTreeSet<Env>) -> Result<Renders> {
        let folder = TempDir::with_prefix("tenantry-")?;
        let (git, copy) = (self.with_index_in(&folder), folder.path().join("tree"));
        let entries: String = tree.0.iter().map(|(path, entry)| format!("{entry}\t{path}\0")).collect();
        git.bytes(&["update-index", "-z", "--index-info"], entries.as_bytes())?;
        git.run(&["checkout-index", "--all", &format!("--prefix={}/", copy.display())])?;

        let render = |env: &Env| {
            if !tree.layers().contains(env.layer.as_str()) {
                return Ok(Err(format!("charts/{} has no helmfile", env.layer)));
            }
            let output = Command::new("helmfile")
                .args(["--quiet", "--no-color", "template", "--skip-refresh", "--include-crds", "--concurrency=1"])
                .current_dir(copy.join("charts").join(&env.layer))
                .env("TARGET_ENV", &env.name)
                .stdin(Stdio::null())
                .output()
                .context("cannot run helmfile; install it and helm, and put them on the PATH")?;
            let (manifests, complaint) =
                (String::from_utf8_lossy(&output.stdout), String::from_utf8_lossy(&output.stderr));
            let complaint = complaint.replace(&format!("{}/", copy.display()), "");
            let lines: Vec<&str> = complaint.lines().filter(|line| !line.trim().is_empty()).collect();
            anyhow::Ok(match output.status.success() {
                true if manifests.trim().is_empty() => Err("helmfile rendered nothing".to_owned()),
                true => Ok(manifests.into_owned()),
                false => Err(lines[lines.len().saturating_sub(LAST_LINES)..].join("\n")),
            })
        };
        envs.iter().map(|env| Ok((env.clone(), render(env)?))).collect()
    }
}

pub fn require_success(renders: &Renders) -> Result<()> {
    let failure = renders.iter().find_map(|(env, render)| Some((env, render.as_ref().err()?)));
    failure.map_or(Ok(()), |(env, complaint)| anyhow::bail!("{env} does not render:\n{complaint}"))
}

/// An env that did not render before counts as new.
pub fn diff(before: &Renders, after: &Renders) -> String {
    let salt = RandomState::new();
    let text = |renders: &Renders, env| match renders.get(env) {
        Some(Ok(manifests)) => without_secrets(manifests, &salt),
        _ => String::new(),
    };
    let one = |env| {
        let (old, new) = (text(before, env), text(after, env));
        TextDiff::from_lines(&old, &new)
            .unified_diff()
            .header(&format!("before/{env}"), &format!("after/{env}"))
            .to_string()
    };
    after.keys().map(one).collect()
}

/// Secrets are rendered decrypted. A salted hash shows that a line changed, and means nothing after this run.
fn without_secrets(manifests: &str, salt: &RandomState) -> String {
    let mut shown = String::new();
    for document in manifests.split_inclusive("\n---") {
        let bare = document.replace(['"', '\'', ' ', '\t', '\r'], "");
        let parts = || bare.split(['\n', '#', ',', '{', '}']).map(|part| part.trim_start_matches('-'));
        // A reference to a Secret has the kind too, and no data.
        let hides = parts().any(|part| part == "kind:Secret")
            && parts().any(|part| part.starts_with("data:") || part.starts_with("stringData:"));
        let mut is_metadata = false;
        for line in document.split_inclusive('\n') {
            if !line.starts_with([' ', '\n']) {
                is_metadata = ["metadata:", "kind:", "apiVersion:", "type:", "# Source:", "---"]
                    .iter()
                    .any(|it| line.starts_with(it));
            }
            match hides && !is_metadata && !["", "data:", "stringData:"].contains(&line.trim()) {
                true => shown.push_str(&format!("  (hidden {:04x})\n", salt.hash_one(line) as u16)),
                false => shown.push_str(line),
            }
        }
    }
    shown
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_secret_is_hidden_however_it_is_written() {
        for manifest in [
            "kind: 'Secret' # ours\nstringData:\n  key: hunter2\n",
            "kind: List\nitems:\n- kind: Secret\n  stringData:\n    key: hunter2\n",
            "{\n  \"kind\": \"Secret\",\n  \"stringData\": {\"key\": \"hunter2\"}\n}\n",
            "{kind: Secret, stringData: {key: hunter2}}\n",
            "{\n\t\"kind\": \"Secret\",\n\t\"stringData\": {\"key\": \"hunter2\"}\n}\n",
            "kind: Secret\t# ours\r\nstringData:\r\n  key: hunter2\r\n",
            "kind: List\nitems:\n- data: &shared\n    key: hunter2\n  kind: Secret\n",
        ] {
            assert!(!without_secrets(manifest, &RandomState::new()).contains("hunter2"), "{manifest}");
        }
    }

    #[test]
    fn an_object_that_refers_to_a_secret_is_shown() {
        for manifest in [
            "kind: Gateway\nmetadata:\n  name: a\nspec:\n  certificateRefs:\n  - kind: Secret\n    name: tls\n",
            "kind: Policy\nmetadata: {name: a}\nspec:\n  credential: {kind: Secret, name: tls}\n",
        ] {
            assert_eq!(without_secrets(manifest, &RandomState::new()), manifest);
        }
    }
}
