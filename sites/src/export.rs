//! Shipping a site: its deploy tag, and a bundle to carry in.

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, ensure};
use sha2::{Digest, Sha256};
use tempfile::TempDir;
use tenantry_domain::release::Stamp;

use crate::git::{Git, Id};
use crate::layout::Tree;
use crate::outcome::{Mode, NewTag, Outcome};
use crate::packing::PackingList;
use crate::refs::{Site, Target};

pub struct Export {
    /// By default a folder in `.git`, where the files cannot be committed by mistake.
    pub folder: Option<PathBuf>,
    pub with_history: bool,
}

const IMAGES: &str = "images.txt";

struct Shipment {
    commit: Id,
    list: PackingList,
}

impl Git {
    pub fn export(&self, target: &Target, Export { folder, with_history }: &Export, mode: Mode) -> Result<Outcome> {
        self.require_ready(mode)?;
        let site = self.site(target)?;
        let (target, tip) = (&site.target, &site.branch.tip);
        if let Some(remote) = &site.branch.remote {
            ensure!(
                self.contains(tip, remote)?,
                "the remote's {} has commits that this one lacks; run `git pull`",
                site.branch.name
            );
        }
        let tree = self.tree(tip)?;
        let checked = self.check_tree(target, tip, &tree)?;
        let problems: String = checked.problems.iter().map(|problem| format!("\n{problem}")).collect();
        ensure!(problems.is_empty(), "{} does not pass `tenantry site check`:{problems}", site.branch.name);

        let (mut shipments, mut outcome) = (BTreeMap::new(), Outcome::default());
        for (stamp, commit) in self.shipments(target)? {
            let name = format!("refs/tags/{}", target.deploy_tag(stamp));
            let list = PackingList::read(&self.run(&["for-each-ref", "--format=%(contents)", &name])?);
            shipments.insert(stamp, Shipment { commit, list });
        }
        let stamp = match shipments.last_key_value() {
            Some((&stamp, shipped)) if &shipped.commit == tip && !shipped.list.files.is_empty() => {
                outcome.notes.push(format!("{} holds this state already", target.deploy_tag(stamp)));
                outcome.also_push_tag(target.deploy_tag(stamp));
                stamp
            }
            last => {
                let (stamp, list) = (Stamp::after(last.map(|(stamp, _)| *stamp), self.today()?), self.pack(&tree)?);
                let message = format!("Ship {} at {}\n\n{list}", target.name, checked.base);
                outcome.tags.push(NewTag { name: target.deploy_tag(stamp), commit: tip.clone(), message });
                shipments.insert(stamp, Shipment { commit: tip.clone(), list });
                stamp
            }
        };
        outcome.also_push_branch(&site.branch);
        outcome
            .warnings
            .extend(with_history.then(|| "the bundle's history holds the envs of other targets".to_owned()));

        let folder =
            folder.as_ref().map_or_else(|| self.private_path("tenantry-exports"), |it| Ok(std::path::absolute(it)?))?;
        let name = format!("{}-{stamp}.bundle", target.name);
        let names = [name.clone(), format!("{name}.sha256"), format!("{}-{stamp}.{IMAGES}", target.name)];
        outcome.files = names.iter().map(|name| folder.join(name)).collect();
        if mode == Mode::DryRun {
            return Ok(outcome);
        }
        // Written beside their place, so that after the tag only a rename is left to fail.
        let draft = fs::create_dir_all(&folder).and_then(|()| TempDir::with_prefix_in(".tenantry-", &folder));
        let draft = draft.with_context(|| format!("cannot write to {}", folder.display()))?;
        self.bundle(&site, &shipments, *with_history, &draft.path().join(&name))?;
        let digest = hex::encode(Sha256::digest(fs::read(draft.path().join(&name))?));
        fs::write(draft.path().join(&names[1]), format!("{digest}  {name}\n"))?;
        fs::write(draft.path().join(&names[2]), shipments[&stamp].list.images_text())?;
        self.carry_out(&outcome, mode)?;
        names.iter().try_for_each(|name| fs::rename(draft.path().join(name), folder.join(name)))?;
        Ok(outcome)
    }

    /// A site's history and its other files tell of other customers. So unless they are asked for, the bundle has one
    /// commit for each shipment. Those follow from the deploy tags alone, so a clone of one bundle can pull from the next.
    fn bundle(
        &self,
        site: &Site,
        shipments: &BTreeMap<Stamp, Shipment>,
        with_history: bool,
        file: &Path,
    ) -> Result<()> {
        let folder = TempDir::with_prefix("tenantry-")?;
        let (copy, format) = (Self::at(folder.path()), self.run(&["rev-parse", "--show-object-format"])?);
        copy.run(&[
            "init",
            "--quiet",
            "--bare",
            &format!("--object-format={format}"),
            "--initial-branch",
            &site.branch.name,
        ])?;
        fs::write(
            folder.path().join("objects/info/alternates"),
            format!("{}\n", self.private_path("objects")?.display()),
        )?;

        let mut previous: Option<Id> = None;
        for (&stamp, Shipment { commit: shipped, list }) in shipments {
            let (tag, tree) = (site.target.deploy_tag(stamp), copy.write_packed(&self.tree(shipped)?, list)?);
            let date = self.run(&["log", "-1", "--no-show-signature", "--format=@%ct +0000", shipped])?;
            let (copy, message) =
                (copy.with_identity("Tenantry", "tenantry@localhost", &date), format!("{tag}\n\nSource: {shipped}"));
            let mut snapshot = vec!["commit-tree", "--no-gpg-sign", "-m", &message, &tree];
            snapshot.extend(previous.iter().flat_map(|parent| ["-p", parent]));
            let commit = if with_history { shipped.clone() } else { copy.id(&snapshot)? };
            copy.run(&["tag", "--annotate", "--no-sign", "-m", &message, &tag, &commit])?;
            copy.run(&["update-ref", "HEAD", &commit])?;
            previous = Some(commit);
        }
        copy.run(&["bundle", "create", "--quiet", &file.to_string_lossy(), "--all"]).map(drop)
    }

    fn write_packed(&self, tree: &Tree, list: &PackingList) -> Result<Id> {
        let mut packed = match list.files.is_empty() {
            true => tree.only(&PackingList::of_layers(tree).files),
            false => tree.only(&list.files),
        };
        let images = self.bytes(&["hash-object", "-w", "--stdin"], list.images_text().as_bytes())?;
        packed.0.insert(IMAGES.to_owned(), format!("100644 blob {}", String::from_utf8_lossy(&images).trim()));
        self.run(&["read-tree", "--empty"])?;
        self.bytes(&["update-index", "-z", "--index-info"], packed.index_info().as_bytes())?;
        self.id(&["write-tree"])
    }
}
