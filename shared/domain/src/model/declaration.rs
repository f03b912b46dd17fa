//! What an app's `tenantry.yaml` says about it.

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use super::git::RepoPath;
use super::ids::{AppDir, ImageName};

pub const FILE: &str = "tenantry.yaml";

/// What an app is made of. It is never copied to tenants.
#[derive(Debug, Clone, Default, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(default)]
pub struct Declaration {
    /// Image names. The first is `app.image`, and `[]` is for an app with no image of yours. Left out, the app has the
    /// one image that is named like its folder.
    #[serde(skip_serializing_if = "Option::is_none")]
    #[schema(nullable = false)]
    pub images: Option<Vec<ImageName>>,
    /// The apps, by folder, that must be on with it.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub needs: Vec<AppDir>,
    /// The subfolder where Argo CD starts, if not the top.
    #[serde(skip_serializing_if = "Option::is_none")]
    pub path: Option<RepoPath>,
    /// A chart's values files beside `values.yaml`, from where Argo CD starts. The last wins.
    #[serde(skip_serializing_if = "Vec::is_empty")]
    pub value_files: Vec<String>,
}

impl Declaration {
    /// As for a folder that has no such file.
    pub const NONE: &Self = &Self { images: None, needs: Vec::new(), path: None, value_files: Vec::new() };

    pub fn is_empty(&self) -> bool {
        self == Self::NONE
    }

    pub fn names_image(&self, name: &ImageName) -> bool {
        self.images.iter().flatten().any(|own| own == name)
    }

    /// The path of `file`, from where Argo CD starts, inside the app's folder.
    pub fn at_start(&self, file: &str) -> String {
        self.path.as_ref().map_or_else(|| file.to_owned(), |path| format!("{path}/{file}"))
    }
}

/// A declaration with the places of its words, for errors that only the registry or the other apps can show.
#[derive(Debug, Clone, Default, PartialEq)]
pub struct DeclarationFile {
    pub declares: Declaration,
    /// In the template's repository.
    pub path: String,
    pub image_lines: BTreeMap<ImageName, usize>,
    pub need_lines: BTreeMap<AppDir, usize>,
}

impl DeclarationFile {
    /// Such as `tenants/default/apps/api/tenantry.yaml:2`.
    pub fn place_of_image(&self, name: &ImageName) -> String {
        self.place(self.image_lines.get(name))
    }

    pub fn place_of_need(&self, dir: &AppDir) -> String {
        self.place(self.need_lines.get(dir))
    }

    fn place(&self, line: Option<&usize>) -> String {
        format!("{}{}", self.path, line.map(|line| format!(":{line}")).unwrap_or_default())
    }

    /// Refuses a name that is no app, and a circle, among the apps that `app` needs and those that they need in turn.
    pub fn check_needs<'a>(app: &'a AppDir, file_of: impl Fn(&AppDir) -> Option<&'a Self>) -> Result<(), String> {
        // Each app that was reached, with the one that needs it.
        let (mut reached, mut waiting) = (BTreeMap::new(), vec![app]);
        while let Some(dir) = waiting.pop() {
            let Some(file) = file_of(dir) else { continue };
            for need in &file.declares.needs {
                let place = file.place_of_need(need);
                if need == app {
                    let mut circle = Vec::from_iter(std::iter::successors(Some(dir), |it| reached.get(it).copied()));
                    circle.reverse();
                    let circle = Vec::from_iter(circle.into_iter().chain([app]).map(AppDir::as_str)).join(" -> ");
                    return Err(format!("{place}: the needs form a circle, {circle}; take one of them out"));
                }
                if file_of(need).is_none() {
                    return Err(format!(
                        "{place}: {dir} needs {need}, and there is no apps/{need}; name an app's folder"
                    ));
                }
                if !reached.contains_key(need) {
                    reached.insert(need, dir);
                    waiting.push(need);
                }
            }
        }
        Ok(())
    }
}
