//! Kubernetes, Argo CD, Helm and Kustomize quote the values that they stumble on, and at times the whole object.

use crate::manifest::mask::{self, HIDDEN};

/// The words before a quoted name, and before the prose of an RPC's error.
const BEFORE_NAME: [&str; 12] = [
    "field",
    "image",
    "namespace",
    "kind",
    "version",
    "group",
    "resource",
    "container",
    "webhook",
    "user",
    "project",
    "=",
];
const AFTER_NAME: [&str; 6] = [" is ", " not found", " already exists", " has ", " exceeded", " rollout"];
/// Argo CD quotes a command that failed, with the values that it passed.
const COMMANDS: [&str; 5] = ["kustomize build", "kustomize edit", "helm template", "helm dependency", "helm pull"];

/// `message` with what it quotes hidden, but for names and harmless values.
pub fn without_values(message: &str) -> String {
    let (mut shown, mut rest) = (String::new(), message);
    while let Some(start) = rest.find(['"', '`', '{']).into_iter().chain(rest.find("map[")).min() {
        shown += &rest[..start];
        let (quoted, after) = rest[start..].split_at(length(&rest[start..]));
        if let Some(command) = COMMANDS.iter().find(|command| quoted.starts_with(&format!("`{command} "))) {
            shown += &format!("`{command} {HIDDEN}`");
        } else if may_be_shown(&shown, quoted, after) {
            shown += quoted;
        } else {
            shown += HIDDEN;
        }
        rest = after;
    }
    (shown + rest).split_inclusive(char::is_whitespace).map(without_login).collect()
}

fn may_be_shown(before: &str, quoted: &str, after: &str) -> bool {
    let content = quoted.trim_matches(['"', '`']);
    if mask::value("", content) == content {
        return true;
    }
    if quoted.starts_with('`') {
        // Where Kubernetes states a rule, it puts the names of other fields in backquotes.
        let clause = before.rsplit(": ").next().unwrap_or(before);
        return mask::is_name(content) && (clause.starts_with("must ") || clause.starts_with("may "));
    }
    let word = before.split_whitespace().next_back().unwrap_or_default().to_ascii_lowercase();
    let is_name = BEFORE_NAME.contains(&word.as_str())
        || (mask::is_name(content) && !word.ends_with(':') && AFTER_NAME.iter().any(|it| after.starts_with(it)));
    is_name && quoted.starts_with('"')
}

/// Of the quotation or the dump that `text` starts with. One that is never closed takes the rest.
fn length(text: &str) -> usize {
    let (mut quote, mut depth, mut is_escaped) = (None, 0, false);
    for (at, character) in text.char_indices() {
        match (quote, character) {
            _ if is_escaped => is_escaped = false,
            (Some('"'), '\\') => is_escaped = true,
            (Some(open), _) if open == character => quote = None,
            (Some(_), _) => {}
            (None, '"' | '`') => quote = Some(character),
            (None, '{' | '[') => depth += 1,
            (None, '}' | ']') => depth -= 1,
            (None, _) => continue,
        }
        if quote.is_none() && depth == 0 {
            return at + character.len_utf8();
        }
    }
    text.len()
}

fn without_login(word: &str) -> String {
    let parts = word.split_once("://").and_then(|(scheme, rest)| Some((scheme, rest.rsplit_once('@')?.1)));
    parts.map_or_else(|| word.to_owned(), |(scheme, address)| format!("{scheme}://{HIDDEN}@{address}"))
}

#[cfg(test)]
mod tests {
    use super::without_values;

    #[test]
    fn values_are_hidden_and_names_are_not() {
        let cases = [
            (r#"Deployment.apps "web" is invalid: env[0].name: Invalid value: "a\" b": no"#, r#""a\" b""#),
            (
                r#"error when patching: Invalid value: {"env":[{"value":"p}w"}]}: cannot convert"#,
                r#"{"env":[{"value":"p}w"}]}"#,
            ),
            ("original: map[env:[map[value:pw]]] for: it", "map[env:[map[value:pw]]]"),
            ("line 3: cannot unmarshal !!str `pw` into int", "`pw`"),
            ("`helm template . --set db=pw` failed exit status 1", ". --set db=pw"),
            ("Invalid value: `pw`: must be greater than or equal to `minReplicas`", "`pw`"),
            ("cannot fetch https://me:pw@host/base now", "me:pw"),
            (r#"unknown field "spec.x", secret "db" not found, Invalid value: "8Gi", and "p w"#, r#""p w"#),
        ];
        for (message, value) in cases {
            assert_eq!(without_values(message), message.replace(value, "(hidden)"));
        }
    }
}
