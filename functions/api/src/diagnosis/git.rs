//! What Git shows: the commits that changed the tenant's folder, whoever made them, and its files now.

use std::path::Path;

use tenantry_domain::manifest::Folder;
use tenantry_domain::plane::Plane;
use tenantry_domain::tenant::Tenant;
use tenantry_domain::{join, short_hash};

use super::Survey;
use crate::Api;
use crate::model::Layer;

pub async fn survey(api: &Api, tenant: &Tenant, plane: &Plane) -> Survey {
    let (mut survey, id, ours) = (Survey::default(), tenant.id(), tenant.git().last_commit.as_ref());
    if let Some(commit) = ours {
        let touched =
            if commit.touched.is_empty() { String::new() } else { format!(", for {}", join(&commit.touched)) };
        survey.saw(commit.at, Layer::Git, format!("Tenantry pushed {:.7}{touched}", commit.id));
    }
    // The parent too, since a commit is known to have changed the folder only beside the one before it.
    let wanted = ours.into_iter().flat_map(|commit| commit.parent.iter().chain([&commit.id])).cloned().collect();
    let Some(history) = survey.read(Layer::Git, api.ops.git.open_history(plane.git(), wanted).await) else {
        return survey;
    };

    let log = survey.read(Layer::Git, history.log(id)).unwrap_or_default();
    for entry in log.into_iter().take_while(|entry| ours.is_none_or(|ours| ours.id != entry.id)) {
        let text = format!("commit {:.7} by {} changed the folder: {}", entry.id, entry.author, entry.subject);
        survey.saw(entry.at, Layer::Git, text);
    }

    let apps = tenant.git().applied.iter().flat_map(|applied| applied.apps.keys().map(|dir| format!("apps/{dir}")));
    let list = tenant.git().applied.iter().map(|applied| applied.applicationset.path.clone());
    let paths: Vec<String> = apps.chain(list).chain(["base".to_owned()]).collect();
    let Some(files) = survey.read(Layer::Git, history.read(&history.tip(), id, &paths)) else { return survey };
    if tenant.git().version().is_some() && tenant.git().pending.is_none() {
        let folder = plane.git().tenant_folder(id);
        let is_there = |files: &Folder, path: &str| files.keys().any(|name| Path::new(name).starts_with(path));
        let gone = match &files {
            None => vec![folder],
            Some(files) => {
                let gone = paths.iter().filter(|path| *path != "base" && !is_there(files, path));
                gone.map(|path| format!("{folder}/{path}")).collect()
            }
        };
        survey
            .findings
            .extend(gone.iter().map(|path| format!("{path} is gone; `tenantry drift --fix` brings it back")));
    }
    for (path, file) in files.unwrap_or_default() {
        // Only a digest, because people commit secrets by hand. The tenant's own name is no difference.
        let text = without(&String::from_utf8_lossy(&file.bytes), id.as_str());
        survey.has(Layer::Git, path, format!("{} lines, digest {}", text.lines().count(), short_hash(&text, 7)));
    }
    survey
}

/// `text` without each `name` that is not part of a longer word.
fn without(text: &str, name: &str) -> String {
    let (mut kept, mut from) = (String::new(), 0);
    for (at, _) in text.match_indices(name) {
        let end = at + name.len();
        if !text[..at].ends_with(char::is_alphanumeric) && !text[end..].starts_with(char::is_alphanumeric) {
            kept.push_str(&text[from..at]);
            from = end;
        }
    }
    kept + &text[from..]
}
