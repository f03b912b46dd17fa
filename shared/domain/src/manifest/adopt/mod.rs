//! Reading a tenant's folder that people made: its ApplicationSet, its apps, and how they differ from the group's.

mod apps;

use std::collections::{BTreeMap, BTreeSet};

use apps::Apps;
pub use apps::own_repository;

use super::applicationset::foreign::{evaluate, keys_in, misses_commits, template_field};
use super::applicationset::subfolder::ACTION;
use super::applicationset::{ELEMENT_KEY, app_of, elements};
use super::files::{Folder, inside, is_yaml};
use super::images::Source;
use super::yaml::{Node, Yaml};
use crate::group::GroupContent;
use crate::join;
use crate::model::applied::{Applied, ForeignSet, ListLocation};
use crate::model::argocd::ArgoSite;
use crate::model::exception::Exceptions;
use crate::model::git::GitLocation;
use crate::model::ids::{AppDir, TenantId, is_dns_label};
use crate::model::inputs::Inputs;
use crate::model::kubernetes::TENANT_LABEL;
use crate::model::part::Part;

/// The records that adopting a folder would write.
#[derive(Debug, Clone)]
pub struct Found {
    pub applied: Applied,
    pub exceptions: Exceptions,
    pub has_base: bool,
    pub notes: Vec<String>,
}

/// The ApplicationSet that lists a tenant's apps.
struct Listing {
    location: ListLocation,
    namespace: String,
    /// The name of each app's Application.
    applications: BTreeMap<AppDir, String>,
    notes: Vec<String>,
}

impl Found {
    /// `files` are the whole folder, and `inputs` are of `group`. An error says why it cannot be adopted.
    pub fn in_folder(
        (tenant, git, argo): (&TenantId, &GitLocation, &ArgoSite),
        files: &Folder,
        (group, inputs): (&GroupContent, &Inputs),
    ) -> Result<Self, String> {
        let Listing { location, namespace, applications, mut notes } = listing(tenant, git, argo, files)?;
        let mut found = Apps::new(group, inputs.id());
        for (dir, application) in applications {
            let source = Source::of(tenant, &location, &dir, files);
            found.read(dir, application, &source, files)?;
        }
        found.finish();
        notes.append(&mut found.notes);
        let (apps, exceptions) = (found.applied, found.exceptions);
        let (group, version, base_inputs) = (inputs.group.clone(), Some(inputs.version), inputs.id());
        let applied = Applied {
            group,
            version,
            namespace,
            applicationset: location,
            base_inputs,
            apps,
            revision: inputs.revision,
            is_suspended: files.contains_key(super::quota::FILE),
        };
        Ok(Self { applied, exceptions, has_base: !inside(files, &Part::Base).is_empty(), notes })
    }
}

fn listing(tenant: &TenantId, git: &GitLocation, argo: &ArgoSite, files: &Folder) -> Result<Listing, String> {
    let mut found = Vec::new();
    for (path, file) in files.iter().filter(|(path, _)| is_yaml(path) && !path.starts_with("apps/")) {
        let Some(text) = file.text().filter(|text| text.contains("ApplicationSet")) else { continue };
        match Yaml::parse(text) {
            Err(problem) => found.push(Err(problem.in_file(path).to_string())),
            Ok(yaml) => {
                let sets =
                    yaml.documents.iter().filter(|it| it.get("kind").and_then(Node::text) == Some("ApplicationSet"));
                found.extend(
                    sets.map(|set| {
                        read_set((tenant, git, argo), (path, text), set).map_err(|it| format!("{path}: {it}"))
                    }),
                );
            }
        }
    }
    let with_apps = found.iter().flatten().filter(|listing| !listing.applications.is_empty());
    if let paths @ [_, _, ..] = &with_apps.map(|listing| &listing.location.path).collect::<Vec<_>>()[..] {
        return Err(format!("its apps are listed by several ApplicationSets, in {}; make one of them", join(paths)));
    }
    let best = found.into_iter().rev().max_by_key(|listing| listing.as_ref().ok().map(|it| it.applications.len()));
    best.unwrap_or_else(|| Err("it has no ApplicationSet outside apps/".to_owned()))
}

fn read_set(
    (tenant, git, argo): (&TenantId, &GitLocation, &ArgoSite),
    (path, text): (&str, &str),
    set: &Node,
) -> Result<Listing, String> {
    let metadata = |key| set.get("metadata")?.get(key);
    let name = metadata("name").and_then(Node::text).ok_or("the ApplicationSet has no name")?;
    let all = elements(set).ok_or("the ApplicationSet has no list at spec.generators[].list.elements")?;
    let source = template_field(set, &["spec", "source", "path"]).ok_or("its template has no source path")?;
    // In a set that Tenantry wrote, each element says where its app starts.
    let source = source.trim_end_matches(ACTION);

    let apps = format!("{}/apps/", git.tenant_folder(tenant));
    let named_by = |key: &str| {
        let named = all.iter().filter_map(|&element| {
            let (dir, path) = (app_of(element, key)?, evaluate(source, element)?);
            let folder = path.trim_start_matches("./").strip_prefix(&apps)?.split('/').next()?;
            Some((dir.parse::<AppDir>().ok().filter(|_| folder == dir)?, element))
        });
        named.collect::<Vec<_>>()
    };
    let best = keys_in(source).map(|key| (key, named_by(key))).max_by_key(|(_, named)| named.len());
    let Some((key, named)) = best.filter(|(_, named)| !named.is_empty() || (all.is_empty() && source.contains(&apps)))
    else {
        return Err(format!("its path {source:?} does not lead to {apps}<folder>, with the folder from one key"));
    };

    let each = |field: &[&str]| {
        let Some(pattern) = template_field(set, field).map(|it| it.trim_end_matches(ACTION)) else {
            return Ok(Vec::new());
        };
        let values = named.iter().map(|(_, element)| evaluate(pattern, element)).collect::<Option<Vec<_>>>();
        values.ok_or_else(|| format!("its {} {pattern:?} takes more than the keys of an element", field.join(".")))
    };
    let (names, namespaces) = (each(&["metadata", "name"])?, each(&["spec", "destination", "namespace"])?);
    let namespace = namespaces.first().map_or(tenant.as_str(), String::as_str);
    if namespaces.iter().any(|other| other != namespace) || !is_dns_label(namespace, 63) {
        return Err(format!("its apps must go to one namespace, and go to {}", crate::clip(&join(&namespaces), 200)));
    }

    // Tenantry would verify the plane's cluster, and the apps would run on the hub.
    let targets = ["server", "name"].map(|key| each(&["spec", "destination", key]).unwrap_or_default()).concat();
    if let Some(target) = targets.iter().find(|target| argo.is_hub(target)) {
        return Err(format!("its apps go to {target}, which is the hub and not the plane's cluster"));
    }

    let (urls, revisions) = (each(&["spec", "source", "repoURL"])?, each(&["spec", "source", "targetRevision"])?);
    for (index, url) in urls.iter().enumerate() {
        if let Some(reason) = misses_commits(Some(url), revisions.get(index).map(String::as_str), git) {
            return Err(format!("{reason}, so no change would reach it"));
        }
    }

    let overlay_of = |path: String| {
        let inside = path.trim_start_matches("./").strip_prefix(&apps)?.split_once('/')?.1.trim_matches('/');
        (!inside.is_empty()).then(|| inside.to_owned())
    };
    let mut overlays: BTreeSet<_> = each(&["spec", "source", "path"])?.into_iter().map(overlay_of).collect();
    if overlays.len() > 1 {
        return Err("its apps are deployed from different subfolders of their own folders".to_owned());
    }
    let overlay = overlays.pop_first().flatten();

    let has_our_label = template_field(set, &["metadata", "labels", TENANT_LABEL]) == Some(tenant.as_str());
    let is_ours = has_our_label && name == tenant.as_str() && key == ELEMENT_KEY && overlay.is_none();
    let foreign = (!is_ours).then(|| ForeignSet::learn(name.to_owned(), overlay, text, &named));
    let mut notes = Vec::new();
    if foreign.as_ref().is_some_and(|set| !set.can_add()) {
        notes.push(
            "its elements follow no pattern, so an app that is turned on needs its element written by hand".into(),
        );
    }
    if named.len() < all.len() {
        notes.push(format!("{} elements name no folder in apps/, and are left alone", all.len() - named.len()));
    }
    if metadata("namespace").and_then(Node::text).is_some_and(|namespace| namespace != argo.namespace.as_str()) {
        notes.push(format!(
            "its ApplicationSet is outside the namespace {}, so no change can be verified",
            argo.namespace
        ));
    }
    Ok(Listing {
        location: ListLocation { path: path.to_owned(), element_key: key.to_owned(), foreign },
        namespace: namespace.to_owned(),
        applications: named.iter().map(|(dir, _)| dir.clone()).zip(names).collect(),
        notes,
    })
}
