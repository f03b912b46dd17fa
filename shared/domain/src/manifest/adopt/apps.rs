//! The apps in a folder that people made: their images and tags, and the exceptions that keep them as they are.

use std::collections::BTreeMap;

use crate::catalogue::RegistryScope;
use crate::group::{DockerInfo, GroupContent};
use crate::manifest::files::{FileError, Folder, inside};
use crate::manifest::images::{Images, Source, without_host};
use crate::model::applied::AppliedApp;
use crate::model::exception::{Exception, Exceptions};
use crate::model::ids::{AppDir, AppOrImage, InputsId, RepositoryName};
use crate::model::image::{AppImages, ImageRef};
use crate::model::part::Part;

pub(super) struct Apps<'a> {
    group: &'a GroupContent,
    inputs: InputsId,
    pub applied: BTreeMap<AppDir, AppliedApp>,
    pub exceptions: Exceptions,
    pub notes: Vec<String>,
    /// Each image that a file gives a tag, with the first app that does.
    tagged: BTreeMap<RepositoryName, (AppDir, ImageRef)>,
}

impl<'a> Apps<'a> {
    pub fn new(group: &'a GroupContent, inputs: InputsId) -> Self {
        let (applied, exceptions, notes, tagged) = Default::default();
        Self { group, inputs, applied, exceptions, notes, tagged }
    }

    /// `files` are the tenant's. An error says why it cannot be adopted.
    pub fn read(&mut self, dir: AppDir, application: String, source: &Source, files: &Folder) -> Result<(), String> {
        let own = inside(files, &Part::App(dir.clone()));
        let (group, images) = (self.group, Images::of(source, files, &dir, &own));
        let Some(entries) = self.entries(&dir, &images).filter(|_| !own.is_empty()) else {
            let lack = if own.is_empty() { "folder" } else { "image of the group's registry" };
            self.notes.push(format!("{dir} is listed and has no {lack}, so it is left alone"));
            return Ok(());
        };
        let mut held = Vec::new();
        for (index, info) in entries.iter().enumerate() {
            let found = self.image_in(&images, info);
            let image = found.clone().unwrap_or_else(|| info.image());
            if (index == 0 || found.is_some())
                && let Some(error) = obstacle_to_new_tag(source, files, &dir, &image)
            {
                self.notes.push(format!("a new tag for {dir} will fail: {error}"));
            }
            if let Some(found) = found {
                self.note_tag(&dir, info, found)?;
            }
            held.push(image);
        }

        if group.app(&dir).is_none() {
            let first = entries
                .first()
                .zip(held.first())
                .map(|(info, image)| DockerInfo::of_image(info.repository_name.clone(), image.clone()));
            let exception = Exception { image: first.as_ref().map(DockerInfo::excepted), ..Exception::default() };
            self.exceptions.entry((&dir).into()).or_insert(exception).is_use = Some(true);
        }
        let declares = group.declaration(&dir);
        let images = match (&declares.images, held.first()) {
            (None, Some(only)) => AppImages::Single(only.clone()),
            (names, _) => AppImages::declared(names.iter().flatten().cloned().zip(held)),
        };
        let app = AppliedApp::new(images, declares, application, self.inputs.clone());
        self.applied.insert(dir, AppliedApp { is_adopted: true, ..app });
        Ok(())
    }

    /// One for each of the app's images, made up where the group lists none.
    fn entries(&self, dir: &AppDir, images: &Images<'_>) -> Option<Vec<DockerInfo>> {
        let group = self.group;
        let unlisted = |(name, written): (RepositoryName, String)| {
            let tag = images.tags(&written).into_iter().next()?;
            Some(
                group
                    .entry(&name)
                    .map_or_else(|| DockerInfo::of_image(name, ImageRef::new(written, tag)), DockerInfo::without_app),
            )
        };
        let Some(names) = &group.declaration(dir).images else {
            let listed = group.listed_app(dir).and_then(|app| app.info.cloned());
            return Some(vec![listed.or_else(|| unlisted(own_repository(dir, images, &group.registry)?))?]);
        };
        let in_files = |name| {
            let mut found = images.repositories().into_iter().filter_map(|written| in_scope(written, &group.registry));
            unlisted(found.find(|(repository, _)| group.registry.image_name(repository).as_ref() == Some(name))?)
        };
        names.iter().map(|name| group.entry_of(name).cloned().or_else(|| in_files(name))).collect()
    }

    /// At the tag that most of its containers have.
    fn image_in(&self, images: &Images<'_>, info: &DockerInfo) -> Option<ImageRef> {
        let tags = images.tags(&info.repository_uri);
        let tag = tags.iter().rev().max_by_key(|tag| tags.iter().filter(|it| it == tag).count())?.clone();
        let digest = images.digest(&info.repository_uri, &tag).filter(|_| self.group.pin_digests);
        Some(ImageRef { repository: info.repository_uri.clone(), tag, digest })
    }

    /// Makes an exception of a tag that is not the group's.
    fn note_tag(&mut self, dir: &AppDir, info: &DockerInfo, found: ImageRef) -> Result<(), String> {
        let name = &info.repository_name;
        if let Some((other, first)) = self.tagged.get(name) {
            return match *first == found {
                true => Ok(()),
                false => Err(format!(
                    "{other} runs {name} at {} and {dir} at {}, and an image has one tag in a tenant; make them the same",
                    first.short_tag(),
                    found.short_tag()
                )),
            };
        }
        let listed = self.group.entry(name).filter(|listed| listed.tag == found.tag);
        match listed {
            Some(listed) if listed.image_digest == found.digest => {}
            Some(_) if found.digest.is_none() => {
                self.notes.push(format!("the next change pins {dir} to the group's digest"))
            }
            Some(_) | None => {
                let image = Some(DockerInfo::of_image(name.clone(), found.clone()).excepted());
                let exception = Exception { tag: Some(found.tag.clone()), image, ..Exception::default() };
                let key = self.name_for(dir, info);
                let is_use = self.exceptions.get(&key).and_then(|earlier| earlier.is_use);
                self.exceptions.insert(key, Exception { is_use, ..exception });
            }
        }
        self.tagged.insert(name.clone(), (dir.clone(), found));
        Ok(())
    }

    /// The folder that is paired with the image, or else the image's own name.
    fn name_for(&self, dir: &AppDir, info: &DockerInfo) -> AppOrImage {
        let is_declared = self.group.declaration(dir).images.is_some();
        match (&info.template_dir, self.group.registry.image_name(&info.repository_name).filter(|_| is_declared)) {
            (Some(paired), _) => paired.into(),
            (None, Some(image)) => (&image).into(),
            (None, None) => dir.into(),
        }
    }

    /// Once all are read: the group's apps that the folder lacks stay off, and what its apps lack is named.
    pub fn finish(&mut self) {
        for app in self.group.apps().filter(|app| !self.applied.contains_key(app.dir)) {
            if app.is_required {
                self.notes.push(format!("it lacks {}, which is required, so the next propagation adds it", app.dir));
                continue;
            }
            let exception = Exception { image: app.entries().next().map(DockerInfo::excepted), ..Exception::default() };
            self.exceptions.entry(app.dir.into()).or_insert(exception).is_use = Some(false);
        }
        for (dir, app) in &self.applied {
            let lacking = app.needs.iter().filter(|need| !self.applied.contains_key(need));
            self.notes.extend(lacking.map(|need| format!("it lacks {need}, which {dir} needs")));
        }
        // An image that an app's files do not name follows the tag that the tenant has for it elsewhere.
        let wanted = self.group.with_exceptions(&self.exceptions);
        for (dir, app) in &mut self.applied {
            let following = wanted.images_following(dir, &app.images);
            app.images = app.images.map(|name, image| {
                following.counterpart(name, image).filter(|it| it.tag != image.tag).unwrap_or(image).clone()
            });
        }
    }
}

/// Tries one on a copy of the app's files.
fn obstacle_to_new_tag(source: &Source, files: &Folder, dir: &AppDir, image: &ImageRef) -> Option<FileError> {
    let next = ImageRef::new(&image.repository, "a-new-tag".parse().ok()?);
    let mut app = inside(files, &Part::App(dir.clone()));
    let moved = Images::of(source, files, dir, &app).moved(&[(image.clone(), next.clone())]);
    app.extend(moved);
    Images::of(source, files, dir, &app).obstacle(&next, &[image], None)
}

/// The repository that an app runs, by name and as written: the one named like its folder, or else the only one.
pub fn own_repository(dir: &AppDir, images: &Images<'_>, scope: &RegistryScope) -> Option<(RepositoryName, String)> {
    let in_scope = |written| in_scope(written, scope);
    let is_namesake = |(name, _): &(RepositoryName, String)| {
        let last = name.as_str().rsplit('/').next();
        last == Some(dir.as_str()) || last == dir.as_str().strip_suffix("-back")
    };
    let mut running = BTreeMap::from_iter(images.running_repositories().into_iter().filter_map(in_scope));
    let named = images.repositories().into_iter().filter_map(in_scope);
    let namesake = running.clone().into_iter().chain(named).find(is_namesake);
    namesake.or_else(|| running.pop_first().filter(|_| running.is_empty()))
}

fn in_scope(written: &str, scope: &RegistryScope) -> Option<(RepositoryName, String)> {
    let mut names = [written, without_host(written)].into_iter().filter_map(|name| name.parse().ok());
    Some((names.find(|name| scope.image_name(name).is_some())?, written.to_owned()))
}
