//! A first template repository and its records, from the manifests that someone deploys today.

mod app;
mod namespace;

use std::collections::BTreeMap;
use std::fs;
use std::path::{Path, PathBuf};

use anyhow::{Context, Result, bail, ensure};
use app::App;
use git2::{IndexAddOption, Repository, RepositoryInitOptions};
use serde_json::{Value, json};
use tenantry_checks::{Report, Rule};
use tenantry_domain::join;
use tenantry_domain::manifest::Folder;
use tenantry_domain::model::git::RepoPath;
use tenantry_domain::model::ids::Tag;
use tenantry_domain::model::inputs::Settings;
use tenantry_domain::model::part::Part;

use crate::seed;

const ROOT: &str = "tenants/default";
pub const RECORDS: &str = "apply.yaml";

pub struct Options {
    /// Each is an app, or has a folder for each of several.
    pub sources: Vec<PathBuf>,
    pub out: PathBuf,
    /// What the names of the user's own repositories start with.
    pub prefix: Option<String>,
    /// Where Argo CD starts, in the apps that have such a folder.
    pub path: Option<RepoPath>,
}

/// Writes nothing unless a save would take the template. Returns notes, and what the checks advise.
pub fn init(options: &Options, schema_of_records: &Value) -> Result<(Vec<String>, Report)> {
    let out = &options.out;
    let is_free = !out.exists() || fs::read_dir(out).is_ok_and(|mut entries| entries.next().is_none());
    ensure!(is_free, "{} is not empty; choose another --out", out.display());
    let mut apps = Vec::new();
    for source in &options.sources {
        apps.extend(App::all_in(source, options.path.as_ref()).with_context(|| source.display().to_string())?);
    }
    if let Some(path) = options.path.as_ref().filter(|path| apps.iter().all(|app| app.path.as_ref() != Some(path))) {
        bail!("--path: no app has a folder {path}");
    }

    let (tags, prefix) = own_images(&apps, options.prefix.as_deref())?;
    let (mut parts, mut notes, mut folder_apps) = (BTreeMap::new(), Vec::new(), Vec::new());
    for app in apps {
        let (dir, names) = (app.dir.clone(), app.image_names(&tags, &prefix));
        if names.first().is_none_or(|first| first != dir.as_str()) {
            folder_apps.push(json!({ "name": dir }));
        }
        let template = app.into_template(&names, &prefix, &mut notes);
        ensure!(parts.insert(Part::App(dir.clone()), template).is_none(), "two apps are named {dir}; rename a folder");
    }
    let report = check(&parts)?;

    write_template(&out.join("template"), &parts)?;
    let tenants = seed::create(&out.join("tenants.git"))?;
    seed::commit(&tenants, tenants.treebuilder(None)?.write()?, "Start the tenants repository")?;
    let registry = Value::from_iter(tags.iter().map(|(repository, tag)| (repository.clone(), json!([tag]))));
    fs::write(out.join("registry.json"), format!("{registry:#}\n"))?;
    fs::write(out.join("apply.schema.json"), format!("{schema_of_records:#}\n"))?;
    fs::write(out.join(RECORDS), records(&prefix, &tags, folder_apps)?)?;
    Ok((notes, report))
}

/// The tag of each repository that is the user's own, and the prefix of their names.
fn own_images(apps: &[App], prefix: Option<&str>) -> Result<(BTreeMap<String, Tag>, String)> {
    let mut found: BTreeMap<String, Tag> = BTreeMap::new();
    for app in apps {
        for (repository, tag) in app.own_images(prefix)? {
            if let Some(other) = found.insert(repository.clone(), tag.clone()).filter(|other| *other != tag) {
                bail!(
                    "{repository} is at {other}, and in {} at {tag}; an image has one tag, so make them the same",
                    app.dir
                );
            }
        }
    }
    let prefix = match prefix {
        Some(prefix) if found.is_empty() => {
            bail!("--prefix: no container has an image whose name starts with {prefix}")
        }
        Some(prefix) if prefix.ends_with(|c: char| c.is_ascii_alphanumeric()) => format!("{prefix}/"),
        Some(prefix) => prefix.to_owned(),
        None => seed::shared_prefix(found.keys().map(String::as_str)),
    };
    Ok((found, prefix))
}

fn check(parts: &BTreeMap<Part, Folder>) -> Result<Report> {
    let (settings, images, shared) = (&Settings::default(), &Default::default(), &Default::default());
    let report = tenantry_checks::check(parts, &tenantry_checks::Context { root: ROOT, settings, images, shared })?;
    // The template is committed, and a secret must not be.
    let mut stopping =
        report.findings.iter().filter(|it| it.waived.is_none() && (it.is_fatal || it.rule == Rule::SecretInGit));
    match stopping.next() {
        Some(it) if it.rule == Rule::MissingBase => bail!("{it}. Give the folder that holds the base too, with --path"),
        Some(it) => bail!("{it}. {}", it.fix),
        None => Ok(report),
    }
}

fn write_template(top: &Path, parts: &BTreeMap<Part, Folder>) -> Result<()> {
    for (part, files) in parts {
        for (name, file) in files {
            let path = top.join(format!("{ROOT}/{part}/{name}"));
            fs::create_dir_all(path.parent().unwrap_or(top))?;
            fs::write(&path, &file.bytes).with_context(|| format!("cannot write {}", path.display()))?;
        }
    }
    let repository = Repository::init_opts(top, RepositoryInitOptions::new().initial_head("main"))?;
    let mut index = repository.index()?;
    // An app's own `.gitignore` must not drop the packed charts that it was read with.
    index.add_all(["*"], IndexAddOption::FORCE, None)?;
    index.write()?;
    seed::commit(&repository, index.write_tree()?, &format!("Add {}", join(parts.keys().map(Part::name))))
}

fn records(prefix: &str, tags: &BTreeMap<String, Tag>, apps: Vec<Value>) -> Result<String> {
    let entries = Value::from_iter(tags.iter().map(|(name, tag)| json!({ "repository_name": name, "tag": tag })));
    let records = [
        json!({
            "kind": "AppGroup", "id": "main", "registry": { "prefix": prefix }, "template": { "url": "./template" },
            "docker_infos": entries, "apps": apps,
        }),
        json!({ "kind": "AppPlane", "id": "local", "app_group": "main", "git": { "url": "./tenants.git" } }),
        json!({ "kind": "Tenant", "id": "first", "app_plane": "local" }),
    ];
    let documents = records.iter().map(serde_saphyr::to_string).collect::<Result<Vec<_>, _>>()?;
    Ok(format!("# yaml-language-server: $schema=./apply.schema.json\n{}", documents.join("---\n")))
}
