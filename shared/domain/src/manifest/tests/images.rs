use crate::manifest::images::retag;
use crate::manifest::{File, FileKind, Folder};
use crate::tenant::ImageRef;

/// `<>` is where the tag is to change, from 1.0 to 1.10.
fn retagged(files: &[(&str, &str)]) -> Result<Vec<String>, String> {
    let file = |text: &str| File { kind: FileKind::Regular, bytes: text.replace("<>", "1.0").into() };
    let app: Folder = files.iter().map(|(path, text)| (path.to_string(), file(text))).collect();
    let image = |tag: &str| ImageRef { repository: "ecr.example/saas/auth".into(), tag: tag.parse().unwrap() };
    let changed = retag(&app, &image("1.0"), &image("1.10")).map_err(|error| error.to_string())?;
    Ok(changed.into_values().map(|file| String::from_utf8(file.bytes).unwrap()).collect())
}

#[test]
fn only_the_tags_of_the_repository_change() {
    let cases = [
        (
            "a.yaml",
            "- image: mirror.example:5000/saas/auth:<>\n- image: saas/auth-ui:1.0\n# image: saas/auth:1.0\n",
            "1.10",
        ),
        ("a.yml", "image: &i 'saas/auth:<>'\r\ninitImage: {image: \"saas/auth:<>\"}\r\nversion: 1.0\r\n", "1.10"),
        ("templates/a.yaml", "{{- if .Values.on }}\nimage: saas/auth:<>\n{{- end }}\n", "1.10"),
        ("a.json", r#"{"image": "saas/auth:<>"}"#, "1.10"),
        (
            "values.yaml",
            "image:\n  repository: saas/auth\n  tag: <> # ours\ndb:\n  repository: postgres\n  tag: 1.0\n",
            "\"1.10\"",
        ),
        ("kustomization.yaml", "images:\n- {name: app, newName: saas/auth, newTag: '<>'}\n", "1.10"),
    ];
    for (path, text, written) in cases {
        assert_eq!(retagged(&[(path, text)]), Ok(vec![text.replace("<>", written)]));
    }
    let overlay = "images:\n- name: saas/auth\n  newTag: \"<>\"\n";
    let files = [("kustomization.yaml", overlay), ("a.yaml", "image: saas/auth:1.0\n")];
    assert_eq!(retagged(&files), Ok(vec![overlay.replace("<>", "1.10")]));
    assert_eq!(retagged(&[("a.yaml", "image: saas/auth:1.10\n")]), Ok(Vec::new()));
}

#[test]
fn a_tag_that_would_not_take_effect_is_an_error() {
    for (text, naming) in [
        ("image: saas/auth:1.0@sha256:ab\n", "digest"),
        ("a: b\nimage: saas/auth:1.0.1\n", "a.yaml:2: found `1.0.1`"),
        ("image: saas/auth:1.0{{ .Values.suffix }}\n", "no file gives"),
    ] {
        assert!(retagged(&[("a.yaml", text)]).is_err_and(|error| error.contains(naming)), "{text}");
    }
}
