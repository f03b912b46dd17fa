//! Making a site's branch: a tag, less the envs of others, plus its own.

use std::collections::BTreeSet;
use std::str::FromStr;

use anyhow::{Result, bail, ensure};
use tenantry_domain::join;
use tenantry_domain::release::ReleaseTag;

use crate::git::Git;
use crate::layout::{COMMON, Env, OWNER, Tree};
use crate::outcome::{Mode, Move, Outcome};
use crate::refs::{Site, Target, is_name};

/// `ENV` for every layer, or `LAYER=ENV` for one.
#[derive(Debug, Clone)]
pub struct EnvChoice {
    layer: Option<String>,
    name: String,
}

impl FromStr for EnvChoice {
    type Err = anyhow::Error;

    fn from_str(text: &str) -> Result<Self> {
        let (layer, name) = text.split_once(['=', '/', ':']).map_or((None, text), |(layer, name)| (Some(layer), name));
        ensure!(
            is_name(name) && name != COMMON,
            "write ENV or LAYER=ENV, with letters, digits, `-` and `_`, and not {COMMON}"
        );
        Ok(Self { layer: layer.map(str::to_owned), name: name.to_owned() })
    }
}

impl Git {
    pub fn onboard(&self, target: &Target, base: ReleaseTag, choices: &[EnvChoice], mode: Mode) -> Result<Outcome> {
        self.require_ready(mode)?;
        // Deploy tags go by the name alone.
        if let Some(taken) = self.targets()?.iter().find(|it| it.name.eq_ignore_ascii_case(&target.name)) {
            bail!("{} exists already; `tenantry site upgrade` moves it to another tag", taken.branch());
        }
        let commit = self.release(base)?;
        let (tree, mut envs, mut outcome) = (self.tree(&commit)?, BTreeSet::new(), Outcome::default());
        let layers = tree.layers();
        ensure!(!layers.is_empty(), "{base} has no layer; a layer is a folder charts/<layer> with a helmfile");
        for EnvChoice { layer, name } in choices {
            if let Some(layer) = layer.as_ref().filter(|layer| !layers.contains(layer.as_str())) {
                bail!("{base} has no layer {layer}; its layers are {}", join(&layers));
            }
            let chosen = layers.iter().filter(|it| layer.as_ref().is_none_or(|layer| layer == *it));
            envs.extend(chosen.map(|layer| Env { layer: layer.to_string(), name: name.clone() }));
        }

        let (scratch, present) = (self.scratch(&commit)?, tree.envs());
        scratch.remove_envs(present.difference(&envs))?;
        outcome.notes.extend(present.difference(&envs).map(|env| format!("{env} is pruned")));
        let user = |Site { target, branch }| anyhow::Ok((self.tree(&branch.tip)?.envs(), target.name));
        let users = self.sites()?.into_iter().map(user).collect::<Result<Vec<_>>>()?;
        for env in &envs {
            let in_use =
                users.iter().find(|(envs, _)| present.contains(env) && envs.contains(env)).map(|(_, it)| it.clone());
            if let Some(owner) = self.owner(&tree, env)?.or(in_use).filter(|owner| owner != &target.name) {
                bail!("{env} belongs to {owner}; choose another name");
            } else if present.contains(env) {
                outcome.warnings.push(format!("{env} keeps the values that it has in {base}"));
            } else {
                scratch.scaffold(&tree, env, target)?;
                outcome.notes.push(format!("{} is for its values", env.folder()));
            }
            scratch.add_file(&format!("{}/{OWNER}", env.folder()), &format!("{}\n", target.name))?;
        }
        if let Some(fix) = base.newer_fix(self.releases(None)?.into_keys()) {
            outcome.warnings.push(format!("{fix} has fixes that {base} lacks"));
        }
        let to = scratch.commit(&format!("Onboard {} at {base}\n\nIts envs are {}.", target.name, join(&envs)))?;
        outcome.branch = Some(Move { name: target.branch(), from: None, to, lease: None });
        outcome.also_push_tag(base);
        self.carry_out(&outcome, mode).map(|()| outcome)
    }

    /// An empty file for each of `common`'s, since a helmfile names them alike. A secret is left to SOPS.
    fn scaffold(&self, tree: &Tree, env: &Env, target: &Target) -> Result<()> {
        let common = format!("charts/{}/values/{COMMON}/", env.layer);
        let is_values =
            |name: &&str| [".yaml", ".yml", ".gotmpl"].iter().any(|it| name.ends_with(it)) && !name.contains("secret");
        for name in tree.0.keys().filter_map(|path| path.strip_prefix(&common)).filter(is_values) {
            let text = format!("# The values of {}. They override those of {COMMON}/{name}.\n", target.name);
            self.add_file(&format!("{}/{name}", env.folder()), &text)?;
        }
        Ok(())
    }
}
