//! Names that are checked once, where they enter, and are safe in keys, paths and YAML from then on.

use crate::clip;

/// A name that breaks its rule.
#[derive(Debug, Clone, PartialEq, Eq, thiserror::Error)]
#[error("{value:?} is not a valid {kind}: {rule}")]
pub struct BadName {
    value: String,
    kind: &'static str,
    rule: &'static str,
}

impl BadName {
    pub(crate) fn new(value: &str, kind: &'static str, rule: &'static str) -> Self {
        Self { value: clip(value, 80), kind, rule }
    }
}

/// Declares a string newtype whose every value has passed `$check`, a `fn(&str) -> Result<(), BadName>`.
macro_rules! checked_string {
    ($(#[$doc:meta])* $name:ident, $check:expr) => {
        $(#[$doc])*
        #[derive(Debug, Clone, PartialEq, Eq, PartialOrd, Ord, Hash)]
        #[derive(serde::Serialize, serde::Deserialize, utoipa::ToSchema)]
        #[serde(try_from = "String")]
        pub struct $name(String);

        impl TryFrom<String> for $name {
            type Error = $crate::model::ids::BadName;
            fn try_from(text: String) -> Result<Self, Self::Error> {
                let check: fn(&str) -> Result<(), Self::Error> = $check;
                check(&text).map(|()| Self(text))
            }
        }

        impl std::str::FromStr for $name {
            type Err = $crate::model::ids::BadName;
            fn from_str(text: &str) -> Result<Self, Self::Err> {
                text.to_owned().try_into()
            }
        }

        impl std::fmt::Display for $name {
            fn fmt(&self, formatter: &mut std::fmt::Formatter<'_>) -> std::fmt::Result {
                formatter.pad(&self.0)
            }
        }

        impl $name {
            pub fn as_str(&self) -> &str {
                &self.0
            }
        }
    };
}
pub(crate) use checked_string;

pub(crate) fn require(holds: bool, text: &str, kind: &'static str, rule: &'static str) -> Result<(), BadName> {
    if holds { Ok(()) } else { Err(BadName::new(text, kind, rule)) }
}

/// Whether `text` has 1 to `most` characters, each an ASCII letter, a digit or one of `extra`.
pub(crate) fn is_word(text: &str, most: usize, extra: &str) -> bool {
    (1..=most).contains(&text.len()) && text.chars().all(|c| c.is_ascii_alphanumeric() || extra.contains(c))
}

/// Whether `name` matches a pattern in which `*` is any text.
pub(crate) fn is_like(name: &str, pattern: &str) -> bool {
    let Some((first, pattern)) = pattern.split_once('*') else { return name == pattern };
    let (middle, last) = pattern.rsplit_once('*').unwrap_or(("", pattern));
    let inner = name.strip_prefix(first).and_then(|rest| rest.strip_suffix(last));
    inner.and_then(|inner| middle.split('*').try_fold(inner, |rest, part| Some(rest.split_once(part)?.1))).is_some()
}

pub(crate) fn is_dns_label(text: &str, most: usize) -> bool {
    is_word(text, most, "-")
        && !text.contains(|c: char| c.is_ascii_uppercase())
        && !text.starts_with('-')
        && !text.ends_with('-')
}

fn check_id(text: &str, kind: &'static str) -> Result<(), BadName> {
    // `--` joins a tenant and an app in an Application's name, so it must not occur in an id.
    let holds = is_dns_label(text, 40) && text.starts_with(|c: char| c.is_ascii_lowercase()) && !text.contains("--");
    let rule = "use a DNS label of at most 40 characters: lower-case letters, digits and single hyphens \
                (no `--`), starting with a letter and ending with a letter or digit";
    require(holds, text, kind, rule)
}

const SYSTEM_NAMESPACES: &[&str] = &[
    "amazon-cloudwatch",
    "amazon-guardduty",
    "argo-rollouts",
    "argocd",
    "aws-observability",
    "calico-system",
    "cert-manager",
    "default",
    "external-dns",
    "external-secrets",
    "flux-system",
    "gatekeeper-system",
    "ingress-nginx",
    "istio-ingress",
    "istio-system",
    "karpenter",
    "kyverno",
    "monitoring",
    "tenantry",
];

checked_string!(
    /// A customer. It is also the name of their namespace and of their folder in Git.
    TenantId,
    |text| {
        check_id(text, "tenant id")?;
        let reserved = text.starts_with("kube-") || SYSTEM_NAMESPACES.contains(&text);
        let rule = "it is reserved for a system namespace (default, argocd, kube-* and the like); choose another";
        require(!reserved, text, "tenant id", rule)
    }
);

checked_string!(PlaneId, |text| check_id(text, "plane id"));
checked_string!(GroupId, |text| check_id(text, "app group id"));

checked_string!(RoleId, |text| check_id(text, "role id"));

checked_string!(
    /// A price plan, such as `basic`.
    TierName,
    |text| require(is_word(text, 40, "_-"), text, "tier", "use at most 40 letters, digits, `_` and `-`")
);

checked_string!(
    /// What the SaaS Builder Toolkit knows a tenant's registration by.
    RegistrationId,
    |text| require(is_word(text, 64, "_-"), text, "registration id", "use at most 64 letters, digits, `_` and `-`")
);

checked_string!(RolloutId, |text| {
    require(is_word(text, 40, "-"), text, "rollout id", "use the id that propagating returned")
});

checked_string!(ProbeId, |text| require(
    is_word(text, 40, "-"),
    text,
    "probe id",
    "use the id that starting it returned"
));

checked_string!(
    /// One execution of the pipeline, by its Step Functions name.
    RunId,
    |text| require(is_word(text, 80, "-_"), text, "run id", "use at most 80 letters, digits, `-` and `_`")
);

checked_string!(
    /// A folder under a template's `apps/`. It names the app in a tenant.
    AppDir,
    |text| {
        let rule = "use a DNS label of at most 63 lower-case letters, digits and hyphens, \
                    because it becomes part of an Argo CD Application's name";
        require(is_dns_label(text, 63), text, "app folder name", rule)
    }
);

checked_string!(
    /// A repository's name less the group's registry prefix.
    ImageName,
    |text| require(is_repository(text), text, "image name", REPOSITORY_RULE)
);

checked_string!(
    /// What an exception is for: an app's folder, or an image that has no folder of its own.
    AppOrImage,
    |text| require(is_repository(text), text, "app or image name", REPOSITORY_RULE)
);

checked_string!(
    /// What names an image's content, whatever becomes of its tags.
    Digest,
    |text| {
        let is_hash = |hash: &str| hash.len() == 64 && hash.chars().all(|c| matches!(c, '0'..='9' | 'a'..='f'));
        require(text.strip_prefix("sha256:").is_some_and(is_hash), text, "digest", "use `sha256:` and 64 hex digits")
    }
);

checked_string!(RepositoryName, |text| require(is_repository(text), text, "repository name", REPOSITORY_RULE));

const REPOSITORY_RULE: &str = "use at most 256 lower-case letters, digits and `._-`, in parts joined by `/`";

fn is_repository(text: &str) -> bool {
    is_word(text, 256, "._-/")
        && !text.contains(|c: char| c.is_ascii_uppercase())
        && text.split('/').all(|part| part.starts_with(|c: char| c.is_ascii_alphanumeric()))
}

checked_string!(
    /// An image tag. Always text, even when it looks like a number.
    Tag,
    |text| {
        let rule = "use at most 128 letters, digits and `._-`, not starting with `.` or `-`";
        require(is_word(text, 128, "._-") && !text.starts_with(['.', '-']), text, "image tag", rule)
    }
);

checked_string!(
    /// The name of an environment, such as `dev` or `prod`.
    Env,
    |text| require(is_word(text, 63, "._-"), text, "env", "use at most 63 letters, digits and `._-`")
);

checked_string!(CommitId, |text| {
    let holds = text.len() == 40 && text.chars().all(|c| c.is_ascii_hexdigit());
    require(holds, text, "commit id", "use all 40 hex digits")
});

checked_string!(
    /// The hash that names a stored set of render inputs.
    InputsId,
    |text| require(is_word(text, 64, ""), text, "inputs id", "it must be a hash")
);

checked_string!(
    /// Text that is only shown to people, in any language.
    DisplayText,
    |text| {
        let holds = text.chars().count() <= crate::model::limits::DISPLAY_TEXT_CHARS && !text.contains(char::is_control);
        require(holds, text, "name to display", "use one line of at most 200 characters")
    }
);

impl PlaneId {
    /// Stands in for the plane of a request that names none.
    pub fn unknown() -> Self {
        Self("unknown".into())
    }
}

impl AppDir {
    /// Names one image of the app: `api`, or `api/api-migrate`.
    pub fn with_image(&self, image: Option<&ImageName>) -> String {
        match image.filter(|image| image.0 != self.0) {
            Some(image) => format!("{self}/{image}"),
            None => self.0.clone(),
        }
    }
}

impl From<&AppDir> for AppOrImage {
    fn from(dir: &AppDir) -> Self {
        Self(dir.0.clone())
    }
}

impl From<&ImageName> for AppOrImage {
    fn from(name: &ImageName) -> Self {
        Self(name.0.clone())
    }
}

impl std::borrow::Borrow<str> for AppOrImage {
    fn borrow(&self) -> &str {
        &self.0
    }
}

/// An app that has no image of its own takes the setting that is named like its folder.
impl From<&AppDir> for ImageName {
    fn from(dir: &AppDir) -> Self {
        Self(dir.0.clone())
    }
}

impl InputsId {
    pub(crate) fn of(content: &str) -> Self {
        Self(crate::short_hash(content, 20))
    }
}

impl Tag {
    /// Signatures, SBOMs and indexes are stored as tags named after the digest that they describe.
    pub fn is_attachment(&self) -> bool {
        let digest = self.0.strip_prefix("sha256-").and_then(|rest| rest.split('.').next());
        digest.is_some_and(|digest| !digest.is_empty() && digest.chars().all(|c| c.is_ascii_hexdigit()))
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn a_tenant_id_that_cannot_be_a_namespace_is_refused_with_the_rule() {
        for bad in ["Acme", "", "1st", "a--b", "a-", "a_b", "a.b", "../x", "한국", &"a".repeat(41)] {
            assert!(bad.parse::<TenantId>().unwrap_err().to_string().contains("40 characters"), "{bad}");
        }
        for reserved in ["default", "argocd", "kube-system", "kube-anything", "istio-system"] {
            assert!(reserved.parse::<TenantId>().unwrap_err().to_string().contains("reserved"), "{reserved}");
        }
        for good in ["a", "no", "tenant-a", "kubernetes", &"a".repeat(40)] {
            assert_eq!(good.parse::<TenantId>().unwrap().as_str(), good);
        }
    }

    #[test]
    fn attachments_are_told_from_images() {
        let digest = "ab12".repeat(16);
        for suffix in ["", ".sig", ".att", ".sbom"] {
            assert!(format!("sha256-{digest}{suffix}").parse::<Tag>().unwrap().is_attachment());
        }
        assert!(!"sha256-support".parse::<Tag>().unwrap().is_attachment());
    }
}
