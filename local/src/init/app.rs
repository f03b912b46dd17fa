//! One app as it is deployed today, and the template that is made of it.

use std::collections::{BTreeMap, BTreeSet};
use std::path::Path;

use anyhow::{Context, Result, bail, ensure};
use tenantry_domain::catalogue::RegistryScope;
use tenantry_domain::join;
use tenantry_domain::manifest::images::{Images, without_host};
use tenantry_domain::manifest::{File, FileKind, Folder};
use tenantry_domain::model::declaration;
use tenantry_domain::model::git::RepoPath;
use tenantry_domain::model::ids::{AppDir, Tag};

use super::namespace;

const KUSTOMIZATIONS: [&str; 3] = ["kustomization.yaml", "kustomization.yml", "Kustomization"];
/// An image from one of these, or from no host, is someone else's unless it is named like its app.
const PUBLIC_HOSTS: [&str; 8] = [
    "docker.io",
    "quay.io",
    "ghcr.io",
    "gcr.io",
    "registry.k8s.io",
    "public.ecr.aws",
    "mcr.microsoft.com",
    "docker.elastic.co",
];

pub struct App {
    pub dir: AppDir,
    pub path: Option<RepoPath>,
    files: Folder,
}

impl App {
    /// `source` itself, or else each of its folders.
    pub fn all_in(source: &Path, path: Option<&RepoPath>) -> Result<Vec<Self>> {
        let files = tenantry_checks::read_folder(source)?;
        let name = source.canonicalize()?.file_name().unwrap_or_default().to_string_lossy().into_owned();
        if let Some(app) = Self::of(&name, &files, path)? {
            return Ok(vec![app]);
        }
        let mut folders: BTreeMap<&str, Folder> = BTreeMap::new();
        for (path, file) in files.iter().filter(|(path, _)| !path.starts_with('.')) {
            if let Some((folder, inside)) = path.split_once('/') {
                folders.entry(folder).or_default().insert(inside.to_owned(), file.clone());
            }
        }
        let apps = folders.iter().filter_map(|(name, files)| Self::of(name, files, path).transpose());
        let apps = apps.collect::<Result<Vec<_>>>()?;
        ensure!(!apps.is_empty(), "it has no manifest, Chart.yaml or kustomization, and nor has any folder in it");
        Ok(apps)
    }

    /// `None` if Argo CD would find nothing to deploy.
    fn of(name: &str, files: &Folder, path: Option<&RepoPath>) -> Result<Option<Self>> {
        let is_manifest = |(path, file): (&String, &File)| {
            let is_data = [".yaml", ".yml", ".json"].iter().any(|ending| path.ends_with(ending));
            let is_object = is_data && file.bytes.windows(10).any(|word| word == b"apiVersion");
            !path.contains('/') && (is_object || KUSTOMIZATIONS.contains(&path.as_str()))
        };
        let overlay = |path: &'_ String| {
            let (folder, name) = path.rsplit_once('/')?;
            (KUSTOMIZATIONS.contains(&name) && folder.starts_with("overlays/")).then(|| folder.to_owned())
        };
        let path = match (path, &Vec::from_iter(files.keys().filter_map(overlay))[..]) {
            (Some(path), _) if files.keys().any(|file| file.starts_with(&format!("{path}/"))) => Some(path.clone()),
            _ if files.iter().any(is_manifest) => None,
            (_, []) => return Ok(None),
            (_, [only]) => Some(only.parse()?),
            (_, several) => bail!("{name} has the overlays {}; choose one with --path", join(several)),
        };
        ensure!(
            !files.contains_key(declaration::FILE),
            "{name} has a {}, so it is a template already",
            declaration::FILE
        );
        let dir = name.to_lowercase().replace(['_', '.', ' '], "-").parse().context("rename the folder")?;
        let mut files = files.clone();
        files.values_mut().for_each(|file| rewrite(file, |text| text.replace("${{", "$${{")));
        Ok(Some(Self { dir, path, files }))
    }

    fn images(&self) -> Images<'_> {
        Images::rendered(&self.dir, self.path.as_ref(), &self.files)
    }

    /// By their names without the host.
    pub fn own_images(&self, prefix: Option<&str>) -> Result<Vec<(String, Tag)>> {
        let is_own = |written: &&str| {
            let name = without_host(written);
            let host = written.strip_suffix(name).unwrap_or_default().trim_end_matches('/');
            match prefix.map(|prefix| RegistryScope { prefix: prefix.to_owned() }) {
                Some(scope) => name.parse().is_ok_and(|name| scope.image_name(&name).is_some()),
                None if host.is_empty() || PUBLIC_HOSTS.contains(&host) => {
                    name.rsplit_once('/').is_some_and(|(owner, last)| {
                        !["library", "bitnami"].contains(&owner) && last.starts_with(self.dir.as_str())
                    })
                }
                None => true,
            }
        };
        let (images, mut found) = (self.images(), Vec::new());
        for repository in images.running_repositories().into_iter().filter(is_own) {
            let tags = images.tags(repository);
            ensure!(!tags.is_empty(), "{} runs {repository} with no tag; give it one", self.dir);
            found.extend(tags.into_iter().map(|tag| (without_host(repository).to_owned(), tag)));
        }
        Ok(found)
    }

    /// Those of `own` that it runs. The one that is named like it is first.
    pub fn image_names(&self, own: &BTreeMap<String, Tag>, prefix: &str) -> Vec<String> {
        let images = self.images();
        let running =
            images.running_repositories().into_iter().map(without_host).filter(|name| own.contains_key(*name));
        let mut names = Vec::from_iter(BTreeSet::from_iter(running.filter_map(|name| name.strip_prefix(prefix))));
        names.sort_by_key(|name| *name != self.dir.as_str());
        names.into_iter().map(str::to_owned).collect()
    }

    pub fn into_template(self, names: &[String], prefix: &str, notes: &mut Vec<String>) -> Folder {
        let repositories = Vec::from_iter(names.iter().map(|name| format!("{prefix}{name}")));
        let stem = |index: usize| if index == 0 { "app".to_owned() } else { format!("images.{}", names[index]) };
        let own = Vec::from_iter(repositories.iter().enumerate().map(|(index, it)| (it.as_str(), stem(index))));
        let (dir, images) = (&self.dir, self.images());
        let is_other = |written: &&str| !repositories.iter().any(|own| own == without_host(written));
        let others = join(images.running_repositories().into_iter().filter(is_other));
        if !others.is_empty() {
            notes.push(format!("{dir} keeps {others} as written; if that is in your registry, give --prefix"));
        }

        let mut files = self.files.clone();
        files.extend(images.with_placeholders(&own));
        notes.extend(namespace::put_placeholders(&mut files).into_iter().map(|note| format!("{dir}: {note}")));
        if names != [dir.as_str()] || self.path.is_some() {
            let path = self.path.iter().map(|path| format!("path: {path}\n"));
            let text = format!("images: [{}]\n{}", join(names), String::from_iter(path));
            files.insert(declaration::FILE.to_owned(), File { kind: FileKind::Regular, bytes: text.into() });
        }
        files
    }
}

/// A file that is not text stays as it is.
pub fn rewrite(file: &mut File, change: impl FnOnce(&str) -> String) {
    if let Some(text) = str::from_utf8(&file.bytes).ok().filter(|text| !text.contains('\0')) {
        file.bytes = change(text).into();
    }
}
