//! Words that take the place of what the checks cannot know. Each is valid as a name and as a YAML scalar.

use tenantry_domain::model::image::ImageRef;
use tenantry_domain::model::limits::NAMES_DECLARED;

/// The tenant's id and namespace.
pub const TENANT: &str = "stand-in-tenant";
/// A value that holds this could be anything, a list or a map included.
pub const UNKNOWN: &str = "stand-in-unknown";
/// The start of an `env`, a var or an output that is not set.
pub const UNSET: &str = "stand-in-unknown-unset";
pub const PLACEHOLDER: &str = "stand-in-unknown-placeholder";
/// Helm's `{{ … }}`.
pub const ACTION: &str = "stand-in-unknown-action";

/// An app's image, by its position among them. Charts compare tags as versions, so the tag is one.
pub fn image(index: usize, has_digest: bool) -> ImageRef {
    let name = if index == 0 { "app".to_owned() } else { format!("other-{index}-image") };
    let tag = format!("1.0.{index}-{UNKNOWN}").parse().expect("it has only a tag's characters");
    let digest = has_digest.then(|| format!("sha256:{index:064}").parse().expect("it has 64 digits"));
    ImageRef { repository: format!("registry.invalid/{name}"), tag, digest }
}

pub fn for_people(text: &str) -> String {
    let mut text = text.replace(TENANT, "<tenant>").replace(UNSET, "<unset>");
    for ImageRef { repository, tag, digest } in (0..NAMES_DECLARED).map(|index| image(index, true)) {
        text = text.replace(tag.as_str(), "<tag>").replace(&repository, "<repository>");
        text = text.replace(&tenantry_domain::join(digest), "<digest>");
    }
    text
}

/// `text` with a word for each placeholder, and every line where it was.
pub fn mask_placeholders(text: &str) -> String {
    let mask = |line| replace_between(line, "${{", |_| PLACEHOLDER.to_owned());
    text.split_inclusive('\n').map(mask).collect()
}

/// A Helm template as YAML, with every line where it was. An action that starts a line is logic, and is dropped.
pub fn mask_actions(text: &str) -> String {
    let masked = replace_between(text, "{{", |action| format!("{ACTION}{}", "\n".repeat(action.matches('\n').count())));
    let is_logic = |line: &str| line.replace(ACTION, "").split('#').next().unwrap_or_default().trim().is_empty();
    masked.split_inclusive('\n').map(|line| if is_logic(line) { "\n" } else { line }).collect()
}

fn replace_between(text: &str, open: &str, word: impl Fn(&str) -> String) -> String {
    let (mut replaced, mut rest) = (String::new(), text);
    while let Some((before, after)) = rest.split_once(open)
        && let Some((inside, after)) = after.split_once("}}")
    {
        replaced.extend([before, &word(inside)]);
        rest = after;
    }
    replaced + rest
}
