//! The services outside that a group names: its registry's pushes, and whom it tells about its rollouts.

use semver::{Version, VersionReq};
use serde::{Deserialize, Serialize};
use utoipa::ToSchema;

use crate::catalogue::Tags;
use crate::model::ids::{GroupId, Tag, checked_string, is_like, is_word, require};

checked_string!(
    /// Of an entry in Secrets Manager, under `<prefix>/integrations/<group>/`.
    SecretName,
    |text| require(is_word(text, 63, "-_"), text, "name of a secret", "use letters, digits, - and _, and not the value itself")
);

impl SecretName {
    /// Each group has a folder of its own, so that nobody can have another group's credential sent somewhere.
    pub fn in_group(&self, group: &GroupId) -> String {
        format!("integrations/{group}/{self}")
    }
}

#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Notify {
    /// The secret that holds the address of a Slack incoming webhook.
    Slack(SecretName),
    /// The secret that holds an address to post JSON to.
    Webhook(SecretName),
}

/// Which of an image's tags are deployed when they are pushed.
#[derive(Debug, Clone, PartialEq, Serialize, Deserialize, ToSchema)]
#[serde(rename_all = "snake_case")]
pub enum Follow {
    /// The highest version in a range such as `^1`. A tag may start with `v`.
    Semver(String),
    /// The last pushed that matches, where `*` is any text.
    Pattern(String),
}

fn version_of(tag: &Tag) -> Option<Version> {
    tag.as_str().strip_prefix('v').unwrap_or(tag.as_str()).parse().ok()
}

impl Follow {
    pub(super) fn check(&self) -> Result<(), String> {
        match self {
            Self::Semver(range) => {
                VersionReq::parse(range).map(drop).map_err(|error| format!("write a range such as ^1.2: {error}"))
            }
            Self::Pattern(pattern) if is_word(pattern, 128, "._-*") => Ok(()),
            Self::Pattern(_) => Err("write a tag in which * stands for any text, such as main-*".to_owned()),
        }
    }

    /// The best of `tags`, if it comes after the `present` one. It goes by the registry, and never by an event.
    pub fn newer<'a>(&self, tags: &'a Tags, present: &Tag) -> Option<&'a Tag> {
        match self {
            Self::Semver(range) => {
                let range = VersionReq::parse(range).ok()?;
                let versions = tags.newest_first.iter().filter_map(|tag| Some((version_of(tag)?, tag)));
                let (best, tag) = versions.filter(|(version, _)| range.matches(version)).max()?;
                version_of(present).is_none_or(|present| present < best).then_some(tag)
            }
            Self::Pattern(pattern) => {
                tags.newest_first.iter().take_while(|tag| *tag != present).find(|tag| is_like(tag.as_str(), pattern))
            }
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn only_a_later_tag_is_followed() {
        let names = ["1.2.9", "main-b", "2.0.0", "v1.10.0", "1.11.0-rc.1", "main-a", "1.0.0"];
        let tags = Tags { newest_first: names.map(|it| it.parse().unwrap()).into(), ..Tags::default() };
        let (range, pattern) = (Follow::Semver("^1".into()), Follow::Pattern("main-*".into()));
        for (follow, present, newer) in [
            (&range, "1.0.0", Some("v1.10.0")),
            (&range, "main-a", Some("v1.10.0")),
            (&range, "1.10.0", None),
            (&range, "2.0.0", None),
            (&pattern, "main-a", Some("main-b")),
            (&pattern, "main-b", None),
            (&pattern, "1.2.9", None),
        ] {
            assert_eq!(follow.newer(&tags, &present.parse().unwrap()).map(Tag::as_str), newer, "{present}");
        }
    }
}
