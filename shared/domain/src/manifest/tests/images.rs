use crate::manifest::images::{deployed, retag};
use crate::manifest::{File, FileKind, Folder};
use crate::tenant::ImageRef;

/// `<>` is where the tag is to change, from 1.0 to 1.10.
fn folder(files: &[(&str, &str)]) -> Folder {
    let file = |text: &str| File { kind: FileKind::Regular, bytes: text.replace("<>", "1.0").into() };
    files.iter().map(|(path, text)| (path.to_string(), file(text))).collect()
}

fn retagged(files: &[(&str, &str)]) -> Result<Vec<String>, String> {
    let app = folder(files);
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
    for name in ["kustomization.yaml", "kustomization.yml", "Kustomization"] {
        let files = [(name, overlay), ("a.yaml", "image: saas/auth:1.0\n")];
        assert_eq!(retagged(&files), Ok(vec![overlay.replace("<>", "1.10")]));
    }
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

#[test]
fn a_new_repository_never_replaces_the_name_that_a_kustomization_looks_for() {
    let image = |repository: &str| ImageRef { repository: repository.into(), tag: "1.0".parse().unwrap() };
    let moved = |entry: &str| {
        let app = folder(&[("kustomization.yaml", &format!("images: [{{{entry}, newTag: '<>'}}]\n"))]);
        retag(&app, &image("saas/auth"), &image("prod/auth")).map_err(|error| error.to_string())
    };
    assert!(moved("name: saas/auth").is_err_and(|error| error.contains("newName")));
    let files = moved("name: saas/auth, newName: saas/auth").unwrap();
    assert!(files["kustomization.yaml"].text().unwrap().contains("name: saas/auth, newName: prod/auth"));
}

#[test]
fn an_overlay_without_a_tag_takes_that_of_the_base_and_never_a_siblings() {
    for (base, top) in [("base/a.yaml", "overlays/"), ("base/a.yaml", ""), ("overlays/bases/a.yaml", "overlays/")] {
        let [sibling, lookalike] = ["dev", "baseline"].map(|name| format!("{top}{name}/a.yaml"));
        let app = folder(&[base, &sibling, &lookalike].map(|path| (path, "image: saas/auth:<>\n")));
        assert_eq!(Vec::from_iter(deployed(&app, Some(&format!("{top}prod")), "saas/auth").into_keys()), [base]);
    }
}
