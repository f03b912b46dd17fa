//! Words that take the place of what the checks cannot know. Each is valid as a name and as a YAML scalar.

/// The tenant's id and namespace.
pub const TENANT: &str = "stand-in-tenant";
/// A value that holds this could be anything, a list or a map included.
pub const UNKNOWN: &str = "stand-in-unknown";
/// The start of an `env`, a var or an output that is not set.
pub const UNSET: &str = "stand-in-unknown-unset";
pub const PLACEHOLDER: &str = "stand-in-unknown-placeholder";
/// Helm's `{{ … }}`.
pub const ACTION: &str = "stand-in-unknown-action";
pub const REPOSITORY: &str = "registry.invalid/app";
/// Charts compare tags as versions, so this is one.
pub const TAG: &str = "1.0.0-stand-in-unknown";

pub fn for_people(text: &str) -> String {
    [(TENANT, "<tenant>"), (UNSET, "<unset>"), (TAG, "<tag>"), (REPOSITORY, "<repository>")]
        .iter()
        .fold(text.to_owned(), |text, (word, shown)| text.replace(word, shown))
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
