//! What it takes to bring a tenant's apps to a group version. The API previews this value; `git-update` applies it.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::applied::AppliedApp;
use super::ids::{AppDir, ImageName};
use super::image::{AppImages, ImageMove, ImageRef};
use crate::join;

#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct AppChanges {
    pub added: Vec<AppDir>,
    pub removed: Vec<AppDir>,
    pub retagged: Vec<Retag>,
    /// The folders that an upgrade changes, as `base` and `apps/<folder>`.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub upgraded: Vec<String>,
    /// The folders that go back to an earlier template or earlier values.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub reverted: Vec<String>,
    /// The folders that get the tenant's changed values, on the template that they have.
    #[serde(default, skip_serializing_if = "Vec::is_empty")]
    pub revalued: Vec<String>,
    /// True if the change suspends the tenant, and false if it resumes it.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub suspends: Option<bool>,
    /// The folders that a fix of drift puts back, or lists again.
    #[serde(skip)]
    pub mended: Vec<String>,
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
pub struct Retag {
    pub app: AppDir,
    /// Which of its images, if it declares them.
    #[serde(default, skip_serializing_if = "Option::is_none")]
    pub image: Option<ImageName>,
    pub from: ImageRef,
    pub to: ImageRef,
}

impl AppChanges {
    pub fn upgraded_apps(&self) -> impl Iterator<Item = AppDir> {
        self.upgraded.iter().filter_map(|part| part.strip_prefix("apps/")?.parse().ok())
    }

    pub fn of(before: &BTreeMap<AppDir, AppliedApp>, after: &BTreeMap<AppDir, AppliedApp>) -> Self {
        Self::towards(before, &after.iter().map(|(dir, app)| (dir, app.images.clone())).collect())
    }

    pub(crate) fn towards(applied: &BTreeMap<AppDir, AppliedApp>, wanted: &BTreeMap<&AppDir, AppImages>) -> Self {
        let mut changes = Self::default();
        for (&dir, images) in wanted {
            let Some(app) = applied.get(dir) else {
                changes.added.push(dir.clone());
                continue;
            };
            for ImageMove { name, from, to } in app.images.moves_to(images) {
                changes.retagged.push(Retag {
                    app: dir.clone(),
                    image: name.cloned(),
                    from: from.clone(),
                    to: to.clone(),
                });
            }
        }
        changes.removed = applied.keys().filter(|dir| !wanted.contains_key(dir)).cloned().collect();
        changes
    }

    pub fn is_empty(&self) -> bool {
        self == &Self::default()
    }
}

impl std::fmt::Display for AppChanges {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let lists = [
            ("added", join(&self.added)),
            ("removed", join(&self.removed)),
            ("tag", join(&self.retagged)),
            ("upgraded", join(&self.upgraded)),
            ("reverted", join(&self.reverted)),
            ("values", join(&self.revalued)),
            ("mended", join(&self.mended)),
        ];
        let parts =
            lists.into_iter().filter(|(_, list)| !list.is_empty()).map(|(label, list)| format!("{label}: {list}"));
        let suspension = self.suspends.map(|suspends| (if suspends { "suspended" } else { "resumed" }).to_owned());
        formatter.write_str(&suspension.into_iter().chain(parts).collect::<Vec<_>>().join("; "))
    }
}

impl std::fmt::Display for Retag {
    fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
        let Self { app, image, from, to } = self;
        let app = app.with_image(image.as_ref());
        if from.repository == to.repository {
            write!(formatter, "{app} {} -> {}", from.short_tag(), to.short_tag())
        } else {
            write!(formatter, "{app} {from} -> {to}")
        }
    }
}
