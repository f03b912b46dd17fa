//! A group's list as one tenant gets it.

use std::borrow::Cow;

use super::{DockerInfo, GroupContent};
use crate::model::exception::{Exception, Exceptions};

impl GroupContent {
    /// The list as one tenant gets it. An app that has become required since is on, whatever the exception says.
    pub fn with_exceptions(&self, exceptions: &Exceptions) -> Cow<'_, Self> {
        let mut content = Cow::Borrowed(self);
        for (dir, exception) in exceptions {
            let Exception { is_use, tag, repository_name, repository_uri, last_tag } = exception.clone();
            let infos = &mut content.to_mut().docker_infos;
            match infos.iter_mut().find(|info| info.template_dir.as_ref() == Some(dir)) {
                Some(info) => {
                    info.is_use = is_use.filter(|&is_use| is_use || !info.is_required).unwrap_or(info.is_use);
                    // Another group may fill the folder from another repository, which lacks the tag.
                    if info.repository_name == repository_name
                        && let Some(tag) = tag
                    {
                        info.tag = tag;
                    }
                }
                None if is_use == Some(true) => infos.push(DockerInfo {
                    repository_name,
                    repository_uri,
                    tag: tag.unwrap_or(last_tag),
                    is_use: true,
                    alias: None,
                    is_required: false,
                    template_dir: Some(dir.clone()),
                    kept_template: None,
                }),
                None => {}
            }
        }
        content
    }
}
