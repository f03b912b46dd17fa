//! Hiding what people wrote by hand. They commit secrets, and whoever may read a plan or an error need not be allowed
//! to read the repository.

pub const HIDDEN: &str = "(hidden)";

/// More digits are an account or a card, not a setting.
const LONGEST_NUMBER: usize = 12;
const UNITS: [&str; 18] =
    ["", "n", "u", "m", "k", "M", "G", "T", "P", "Ki", "Mi", "Gi", "Ti", "Pi", "%", "ms", "s", "h"];
const BOOLEANS: [&str; 6] = ["true", "false", "yes", "no", "on", "off"];
/// How the keys end that hold an image or a part of one. `user:password` has the form of an image too.
const IMAGE_KEYS: [&str; 6] = ["image", "repository", "registry", "newname", "tag", "digest"];
const SECRET_KEYS: [&str; 11] = [
    "password",
    "pass",
    "pwd",
    "passwd",
    "secret",
    "token",
    "apikey",
    "accesskey",
    "secretkey",
    "privatekey",
    "passphrase",
];

/// The value of `key` if it is a number, a boolean, a quantity or an image, and otherwise [`HIDDEN`].
pub fn value<'a>(key: &str, value: &'a str) -> &'a str {
    let is_harmless = is_quantity(value)
        || BOOLEANS.iter().any(|word| value.eq_ignore_ascii_case(word))
        || (ends_in(key, &IMAGE_KEYS) && is_image(value) && !is_login(key, value));
    if value.is_empty() || (is_harmless && !names_secret(key)) { value } else { HIDDEN }
}

/// One line of a file that cannot be parsed. Of `key: value` the key is shown, and of anything else nothing.
pub fn line(line: &str) -> String {
    let content = line.trim_start_matches([' ', '\t', '-']).trim_end();
    let indent = &line[..line.len() - line.trim_start_matches([' ', '\t', '-']).len()];
    let setting = content.split_once(": ").or_else(|| Some((content.strip_suffix(':')?, "")));
    match setting.filter(|(key, _)| is_name(key)) {
        Some((key, "")) => format!("{indent}{key}:"),
        Some((key, written)) if value(key, written.trim().trim_matches(['"', '\''])) == HIDDEN => {
            format!("{indent}{key}: {HIDDEN}")
        }
        None if !content.is_empty() => format!("{indent}{HIDDEN}"),
        _ => format!("{indent}{content}"),
    }
}

/// Whether `key` is like `dbPassword` or `API_KEY`.
pub fn names_secret(key: &str) -> bool {
    ends_in(key, &SECRET_KEYS)
}

/// Whether `key` has the form of a setting's name.
pub fn is_name(key: &str) -> bool {
    !key.is_empty() && key.chars().all(|c| c.is_alphanumeric() || "._-/".contains(c))
}

fn ends_in(key: &str, words: &[&str]) -> bool {
    let key = key.to_ascii_lowercase().replace(['_', '-'], "");
    words.iter().any(|word| key.ends_with(word))
}

fn is_quantity(value: &str) -> bool {
    let unsigned = value.strip_prefix('-').unwrap_or(value);
    let (number, unit) =
        unsigned.split_at(unsigned.find(|c: char| !c.is_ascii_digit() && c != '.').unwrap_or(unsigned.len()));
    number.len() <= LONGEST_NUMBER && number.parse::<f64>().is_ok() && UNITS.contains(&unit)
}

/// Where no tag belongs, a colon that is not before a port is that of `user:password`.
fn is_login(key: &str, value: &str) -> bool {
    let after_colon = value.split_once(':').map(|(_, rest)| rest.split('/').next().unwrap_or(rest));
    !ends_in(key, &["image", "digest"]) && after_colon.is_some_and(|port| port.parse::<u16>().is_err())
}

/// An image, or its registry, repository, tag or digest.
fn is_image(value: &str) -> bool {
    let name = value.split_once("@sha256:").filter(|(_, hash)| hash.chars().all(|c| c.is_ascii_hexdigit()));
    let name = name.map_or(value, |(name, _)| name);
    !name.contains("://") && name.chars().all(|c| c.is_ascii_alphanumeric() || "._-/:".contains(c))
}
