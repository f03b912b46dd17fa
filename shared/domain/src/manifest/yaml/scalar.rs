//! Writing a value as one YAML scalar that every parser, 1.1 or 1.2, reads back as that value.

use serde_json::Value;

const NOT_STRINGS: [&str; 9] = ["y", "n", "yes", "no", "on", "off", "true", "false", "null"];

/// `text` as a string scalar, without quotes where that is safe in both block and flow context.
pub fn string(text: &str) -> String {
    if is_safe_unquoted(text) { text.to_owned() } else { double_quoted(text) }
}

pub fn double_quoted(text: &str) -> String {
    format!("\"{}\"", escape(text))
}

/// `value` with its JSON type, on one line.
pub fn typed(value: &Value) -> String {
    match value {
        Value::String(text) => string(text),
        Value::Array(items) => format!("[{}]", crate::join(items.iter().map(typed))),
        Value::Object(entries) => {
            format!(
                "{{{}}}",
                crate::join(entries.iter().map(|(key, value)| format!("{}: {}", string(key), typed(value))))
            )
        }
        // YAML 1.1 reads an exponent without a point as a string.
        Value::Number(number) if number.is_f64() && number.to_string().contains('e') => {
            let digits = number.as_f64().unwrap_or_default().to_string();
            if digits.contains('.') { digits } else { digits + ".0" }
        }
        other => other.to_string(),
    }
}

/// `text` for use between double quotes.
pub fn escape(text: &str) -> String {
    let mut escaped = String::with_capacity(text.len());
    for character in text.chars() {
        match character {
            '"' => escaped.push_str("\\\""),
            '\\' => escaped.push_str("\\\\"),
            '\n' => escaped.push_str("\\n"),
            _ if is_printable(character) => escaped.push(character),
            _ => escaped.push_str(&format!("\\u{:04X}", u32::from(character))),
        }
    }
    escaped
}

/// Whether `text` can be put anywhere in a single-quoted or block scalar and leave its lines as they are.
pub fn fits_in_line(text: &str) -> bool {
    !text.is_empty() && text.trim() == text && text.chars().all(is_printable)
}

fn is_printable(character: char) -> bool {
    // YAML 1.1 also breaks lines at U+2028 and U+2029.
    !character.is_control() && !matches!(character, '\u{2028}' | '\u{2029}' | '\u{FEFF}' | '\u{FFFE}' | '\u{FFFF}')
}

/// Whether Kubernetes takes an id or a tag for a number, a boolean or null. A commit's hash is seldom one.
pub fn is_misread_unquoted(word: &str) -> bool {
    let digits = word.replace('_', "").to_ascii_lowercase();
    let in_radix =
        |(prefix, radix)| digits.strip_prefix(prefix).is_some_and(|it| u64::from_str_radix(it, radix).is_ok());
    let is_number = digits.parse::<f64>().is_ok() || [("0x", 16), ("0o", 8), ("0b", 2)].into_iter().any(in_radix);
    word.starts_with(|c: char| c.is_ascii_digit()) && is_number
        || NOT_STRINGS.iter().any(|it| word.eq_ignore_ascii_case(it))
}

fn is_safe_unquoted(text: &str) -> bool {
    text.starts_with(|c: char| c.is_alphanumeric() || c == '/')
        && text.chars().all(|c| c.is_alphanumeric() || "._-/:@+=".contains(c))
        && !text.ends_with(':')
        && !NOT_STRINGS.iter().any(|word| text.eq_ignore_ascii_case(word))
        && !may_be_number_or_date(text)
}

/// Errs towards true. Covers every radix, `1_000`, `1e3`, `1:30` and timestamps, but not `1.2.3` or `512Mi`.
fn may_be_number_or_date(text: &str) -> bool {
    text.starts_with(|c: char| c.is_ascii_digit())
        && text.chars().all(|c| c.is_ascii_hexdigit() || "._-+:xXoOpPtTzZ".contains(c))
        && text.matches('.').count() < 2
}
