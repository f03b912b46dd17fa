//! Finding secrets that are not encrypted in a values file. It goes by the names of files and keys.

use tenantry_domain::manifest::{Yaml, YamlNode};

const WAIVER: &str = "tenantry: not a secret";
const SECRET_KEYS: [&str; 9] =
    ["password", "passwd", "passphrase", "token", "apikey", "accesskey", "secretkey", "privatekey", "clientsecret"];

/// A value, with its key and its line.
type Setting = (String, String, usize);

/// The lines that hold one, each with what it is. The value itself is never repeated.
pub fn find(path: &str, text: &str) -> Vec<(usize, String)> {
    let text = text.trim_start_matches('\u{feff}');
    let is_values = match path.strip_prefix("charts/") {
        Some(rest) => rest.split('/').nth(1) == Some("values"),
        None => path.to_lowercase().contains("secret") && !path.ends_with(".md") && !path.starts_with(".github/"),
    };
    let mut found = if is_values { plain_values(path, text) } else { Vec::new() };
    let is_key =
        |line: &str| line.contains("PRIVATE KEY-----") && line.contains("BEGIN") || line.contains("AGE-SECRET-KEY-1");
    found.extend(
        (1..).zip(text.lines()).filter(|(_, line)| is_key(line)).map(|(number, _)| (number, "a private key".into())),
    );
    found.retain(|(number, _)| !text.lines().nth(number - 1).is_some_and(|line| line.contains(WAIVER)));
    found
}

fn plain_values(path: &str, text: &str) -> Vec<(usize, String)> {
    let is_yaml = [".yaml", ".yml", ".json"].iter().any(|ending| path.ends_with(ending));
    let documents = Yaml::parse_file(path, text).ok().filter(|_| is_yaml).map(|yaml| yaml.documents);
    // SOPS encrypts every value, unless it is told which.
    let mut sops = documents.iter().flatten().filter_map(|document| document.get("sops"));
    let is_partly_encrypted = sops.any(|sops| sops.get("encrypted_regex").or(sops.get("encrypted_suffix")).is_some());
    let own_path = path.splitn(5, '/').last().unwrap_or(path);
    let is_for_secrets = text.contains("ENC[") || own_path.to_lowercase().contains("secret");
    let settings = match &documents {
        Some(documents) => documents.iter().flat_map(|document| settings_of(text, "", document)).collect(),
        None => settings_by_line(text),
    };
    if is_for_secrets && documents.is_none() && settings.is_empty() && !text.trim().is_empty() && !text.contains("{{") {
        return vec![(1, "its content".into())];
    }

    let is_secret = |(key, value, _): &Setting| {
        let word = key.to_lowercase().replace(['_', '-', '.'], "");
        let names_secret =
            word == "secret" || SECRET_KEYS.iter().any(|it| word.ends_with(it)) && !word.starts_with("existing");
        let must_be_encrypted = is_for_secrets && !is_partly_encrypted && !key.ends_with("_unencrypted");
        let user = value.split_once("://").and_then(|(_, rest)| rest.split_once('@')?.0.split_once(':'));
        let is_port = |rest: &str| rest.split_once('/').is_some_and(|(port, _)| port.parse::<u16>().is_ok());
        let has_password_in_url = user.is_some_and(|(name, rest)| !name.contains('/') && !is_port(rest));
        (names_secret || must_be_encrypted || has_password_in_url) && is_literal(value)
    };
    settings.into_iter().filter(is_secret).map(|(key, _, line)| (line, format!("the value of {key}"))).collect()
}

fn is_literal(value: &str) -> bool {
    !["", "~", "null", "true", "false", "{}", "[]"].contains(&value)
        && !["ENC[", "ref+", "secretref+"].iter().any(|start| value.starts_with(start))
        && !value.split_once("{{").is_some_and(|(_, rest)| rest.contains("}}"))
}

fn settings_of(text: &str, key: &str, node: &YamlNode) -> Vec<Setting> {
    let line = |node: &YamlNode| text[..node.span.start].matches('\n').count() + 1;
    let own = node.text().map(|value| (key.to_owned(), value.to_owned(), line(node)));
    let items = node.items().iter().flat_map(|item| settings_of(text, key, item));
    let entries =
        node.entries().iter().filter(|(name, value)| name.text() != Some("sops") || value.get("mac").is_none());
    let entries = entries.flat_map(|(name, value)| {
        // As in a container's `env`.
        let name = if name.text() == Some("value") { node.get("name").unwrap_or(name) } else { name };
        settings_of(text, name.text().unwrap_or_default(), value)
    });
    own.into_iter().chain(items).chain(entries).collect()
}

/// For Go templates and for files such as `.env`.
fn settings_by_line(text: &str) -> Vec<Setting> {
    let unquote = |text: &str| text.trim().trim_start_matches("- ").trim_matches(['"', '\'']).to_owned();
    let setting = |(number, line): (usize, &str)| {
        let (key, value) = line.split(" #").next()?.split_once([':', '='])?;
        let is_setting = !key.trim_start().starts_with('#') && !key.starts_with("sops_") && !key.contains("{{");
        is_setting.then(|| (unquote(key), unquote(value), number))
    };
    (1..).zip(text.lines()).filter_map(setting).collect()
}

#[cfg(test)]
mod tests {
    use super::find;

    #[test]
    fn plain_secrets_are_told_from_encrypted_ones_and_references() {
        let sops = "sops:\n  mac: ENC[x]\n  version: 3.9.0\n  unencrypted_suffix: _unencrypted\n";
        let cases: [(&str, &str, &[usize]); 18] = [
            ("secret.txt", "hunter2\n", &[1]),
            ("secrets.yaml", "# see encrypted_regex\nlicense: abc\n", &[2]),
            ("secrets/db.yaml", "license: abc\n", &[1]),
            ("a.yaml", "password: 'ab{{9x'\nurl: postgres://app:aB3/x9@db/app\nweb: http://a:80/b@c\n", &[1, 2]),
            ("key.txt", "AGE-SECRET-KEY-1X\n", &[1]),
            ("a.yaml", "db: {adminPassword: 1234, user: app}\n", &[1]),
            ("a.yml", "\u{feff}# 값\r\napi_key: x\r\n---\r\ntoken: y\r\n", &[2, 4]),
            ("a.yaml", "env:\n- name: DB_PASSWORD\n  value: x\n", &[3]),
            ("a.yaml", "url: postgres://app:x@db/app\nhome: https://example.com/a@b:c\n", &[1]),
            (
                "a.yaml",
                "password: ref+sops://s.yaml#/p\nexistingSecretKey: p\nsecretName: db\nmountToken: false\n",
                &[],
            ),
            ("a.yaml", "token: bearer # tenantry: not a secret\n", &[]),
            ("secrets.yaml", "license: abc\n", &[1]),
            ("secrets.yaml", &format!("license: ENC[x]\nnote_unencrypted: a\n{sops}"), &[]),
            ("a.yaml", &format!("license: ENC[x]\nadded: by hand\n{sops}"), &[2]),
            ("secrets.yaml", &format!("user: app\npassword: x\n{sops}  encrypted_regex: ^key$\n"), &[2]),
            ("a.yaml.gotmpl", "{{ if .x }}\npassword: {{ env \"P\" }}\ntoken: \"x\"\n{{ end }}\n", &[3]),
            ("app.env", "# TOKEN=x\nDB_PASSWORD=x\n", &[2]),
            ("tls.pem", "-----BEGIN EC PRIVATE KEY-----\n", &[1]),
        ];
        for (path, text, lines) in cases {
            assert_eq!(
                Vec::from_iter(find(&format!("charts/a/values/b/{path}"), text).into_iter().map(|(line, _)| line)),
                lines,
                "{text}"
            );
        }
    }
}
