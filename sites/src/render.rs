//! Rendering envs with helmfile.

use std::collections::{BTreeMap, BTreeSet};
use std::process::{Command, Stdio};

use anyhow::{Context, Result};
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
        git.bytes(&["update-index", "-z", "--index-info"], tree.index_info().as_bytes())?;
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
