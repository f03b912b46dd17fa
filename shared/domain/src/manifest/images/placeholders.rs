//! Making a template of an app's plain files, by putting placeholders where its images are written.

use super::traced::Traced;
use super::{Edits, Images};
use crate::manifest::files::Folder;

impl Images<'_> {
    /// The files that change when the tags of `repository` become `${{ app.tag }}`.
    pub fn with_tag_placeholders(&self, repository: &str) -> Folder {
        let (mut edits, tags) = (Edits::new(), self.tags(repository));
        for image in self.uses_of(repository).filter(|image| tags.iter().any(|tag| tag.as_str() == image.tag.as_str()))
        {
            self.put(&mut edits, &image.tag, 0, "app.tag");
        }
        self.edited(edits)
    }

    /// The same for several images, and for their repositories too. Each comes with what starts its placeholders.
    pub fn with_placeholders(&self, images: &[(&str, String)]) -> Folder {
        let mut edits = Edits::new();
        for (repository, stem) in images {
            let tags = self.tags(repository);
            for image in
                self.uses_of(repository).filter(|image| tags.iter().any(|tag| tag.as_str() == image.tag.as_str()))
            {
                // A kustomization finds an image by the name that it has.
                let name = image.repository.place().filter(|_| !image.is_selected);
                let end = name.map(|name| (&name.path, name.offset + image.repository.as_str().len() + 1));
                if end.is_some() && end == image.tag.place().map(|tag| (&tag.path, tag.offset)) {
                    self.put(&mut edits, &image.repository, 1 + image.tag.as_str().len(), &format!("{stem}.image"));
                    continue;
                }
                if name.is_some() {
                    self.put(&mut edits, &image.repository, 0, &format!("{stem}.repository"));
                }
                self.put(&mut edits, &image.tag, 0, &format!("{stem}.tag"));
            }
        }
        self.edited(edits)
    }

    /// In the place of `text`, and of the `more` bytes after it.
    fn put(&self, edits: &mut Edits, text: &Traced, more: usize, name: &str) {
        if let Some((path, origin)) = text.place().and_then(|origin| Some((self.files.own(&origin.path)?, origin))) {
            let range = origin.offset..origin.offset + text.as_str().len() + more;
            edits.entry(path.to_owned()).or_default().push((range, format!("${{{{ {name} }}}}")));
        }
    }
}
