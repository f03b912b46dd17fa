//! Holding a tenant's files against the images that its record says they have.

use std::collections::BTreeSet;

use super::reference::{Overruled, Role, Use};
use super::{Images, Source, deciding, path_of, without_host};
use crate::manifest::files::{File, FileError, Folder, digest, inside};
use crate::model::applied::{Applied, AppliedApp};
use crate::model::ids::{AppDir, Digest, Tag, TenantId};
use crate::model::image::ImageRef;
use crate::model::part::Part;

/// One app of a tenant, as Git has it.
pub struct AppInGit<'a> {
    dir: &'a AppDir,
    app: &'a AppliedApp,
    source: Source,
    tenant: &'a Folder,
    own: Folder,
    /// It is as it was rendered, so the record is right and nothing need be read.
    is_untouched: bool,
}

impl<'a> AppInGit<'a> {
    /// `files` are the tenant's. `None` for an app that is off.
    pub fn of(tenant: &TenantId, applied: &'a Applied, dir: &'a AppDir, files: &'a Folder) -> Option<Self> {
        let app = applied.apps.get(dir)?;
        let (source, own) =
            (Source::of(tenant, &applied.applicationset, dir, files), inside(files, &Part::App(dir.clone())));
        let is_untouched = !source.has_options() && app.digest == Some(digest(&own));
        Some(Self { dir, app, source, tenant: files, own, is_untouched })
    }

    fn images(&self) -> Images<'_> {
        Images::of(&self.source, self.tenant, self.dir, &self.own)
    }

    /// The tags at which the files deploy `image`, which is one of the app's. Empty if they do not tell.
    pub fn tags(&self, image: &ImageRef) -> BTreeSet<Tag> {
        let applied = self.app.images.refs().find(|own| own.repository == image.repository).unwrap_or(image);
        let ImageRef { repository, tag, .. } = applied;
        if self.is_untouched {
            return [tag.clone()].into();
        }
        let (app, images) = (self.app, self.images());
        // In a rendered app the tag may go to a place that is not read here, so a guess is no proof of another one.
        let is_proof = |image: &&Use| match image.role {
            _ if image.tag.as_str() == tag.as_str() => true,
            _ if matches!(image.overruled, Some(Overruled::Replacement(_) | Overruled::UnreadValues(_))) => false,
            Role::Container => true,
            Role::LikelyContainer => app.is_adopted || !path_of(&image.tag).ends_with("Chart.yaml"),
            Role::Possible => false,
            Role::Mention => app.is_adopted,
        };
        let uses = deciding(images.uses_of(repository)).into_iter().filter(is_proof);
        let tags = BTreeSet::from_iter(uses.filter_map(|image| image.tag.as_str().parse().ok()));
        if tags.contains(tag) || images.into_unread().is_empty() { tags } else { BTreeSet::new() }
    }

    /// Whether the files have the tag of `image` with another digest than its own, or with none.
    pub fn lacks_digest(&self, image: &ImageRef) -> bool {
        let names =
            |digest: &Digest| self.own.values().filter_map(File::text).any(|text| text.contains(digest.as_str()));
        image.digest.as_ref().is_some_and(|digest| !names(digest))
    }

    /// What keeps a container from the applied `image`, if anything surely does.
    pub fn overruling(&self, image: &ImageRef) -> Option<FileError> {
        if self.own.is_empty() || self.is_untouched {
            return None;
        }
        let (ImageRef { repository, tag, .. }, images, own) = (image, self.images(), &self.own);
        let is_pinned = image.digest.is_some();
        let is_sure = |image: &&Use| match &image.overruled {
            Some(Overruled::Digest(_)) => true,
            Some(Overruled::Replacement(_) | Overruled::UnreadValues(_)) => false,
            // A chart may hold that container back by a condition that is not read here.
            None => {
                (is_pinned || !image.tag.as_str().contains(tag.as_str()))
                    && !own.keys().any(|path| path.ends_with("Chart.yaml"))
            }
        };
        let is_container = |image: &&Use| image.role == Role::Container;
        let flaw =
            images.uses_of(repository).filter(is_container).filter(is_sure).find_map(|it| images.flaw(it, image, &[]));
        let is_named = own.values().filter_map(File::text).any(|text| text.contains(tag.as_str()));
        // People's own copy of an app may never have had the template's further images.
        let must_run = !self.app.is_adopted || self.app.images.first() == Some(image);
        let is_gone =
            must_run && images.uses_of(repository).next().is_none() && !is_named && images.uses.iter().any(Use::runs);
        let gone = || FileError {
            path: format!("apps/{}/", self.dir),
            line: None,
            problem: format!("no container runs {}", without_host(repository)),
        };
        flaw.or_else(|| is_gone.then(gone)).filter(|_| images.into_unread().is_empty())
    }
}
