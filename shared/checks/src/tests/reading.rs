use std::fs;
use std::path::Path;

use tenantry_domain::model::limits::{FILES_IN_APP, TEMPLATE_FILE_BYTES};

use crate::read_template;

fn write(path: &Path, bytes: impl AsRef<[u8]>) {
    fs::create_dir_all(path.parent().unwrap()).unwrap();
    fs::write(path, bytes).unwrap();
}

#[test]
fn the_root_is_the_path_from_the_repositorys_top() {
    for (in_git, dir, expected) in [
        (true, "", "tenants/default"),
        (true, "tenants/default", "tenants/default"),
        (false, "", "tenants/default"),
        (false, "tenants/default", ""),
    ] {
        let top = tempfile::tempdir().unwrap();
        for file in ["apps/web/deep/é.yaml", "apps/README.md", "base/a.yaml"] {
            write(&top.path().join("tenants/default").join(file), "");
        }
        if in_git {
            write(&top.path().join(".git/HEAD"), "");
        }
        let (root, parts) = read_template(&top.path().join(dir)).unwrap();
        let files = parts.iter().flat_map(|(part, folder)| folder.keys().map(move |file| format!("{part}/{file}")));
        assert_eq!(
            (root.as_str(), tenantry_domain::join(files).as_str()),
            (expected, "base/a.yaml, apps/web/deep/é.yaml")
        );
    }
}

#[test]
#[cfg(unix)]
fn what_cannot_be_copied_is_refused_by_name() {
    use std::os::unix::fs::symlink;
    type Spoil = fn(&Path);
    let cases: [(Spoil, &str); 9] = [
        (|top| fs::remove_dir_all(top).unwrap(), "is not a folder"),
        (|top| fs::remove_dir_all(top.join("apps")).unwrap(), "has neither apps/"),
        (|top| symlink("a.yaml", top.join("apps/web/link")).unwrap(), "apps/web/link: a symbolic link"),
        (|top| symlink("nowhere", top.join("base")).unwrap(), "base: a symbolic link"),
        (|top| write(&top.join("apps/web/lib/.git"), ""), "apps/web/lib: a submodule"),
        (|top| write(&top.join(".gitmodules"), "[submodule \"a\"]\n\tpath = apps/web\n"), "apps/web: a submodule"),
        (|top| write(&top.join("apps/My_App/a"), ""), "apps/My_App cannot be an app"),
        (|top| write(&top.join("apps/web/big"), vec![0; TEMPLATE_FILE_BYTES + 1]), "big: the file is over the limit"),
        (
            |top| (0..FILES_IN_APP).for_each(|n| write(&top.join(format!("apps/web/{n}")), "")),
            "web: it is over the limit",
        ),
    ];
    for (spoil, expected) in cases {
        let top = tempfile::tempdir().unwrap();
        write(&top.path().join("apps/web/a.yaml"), "");
        spoil(top.path());
        let error = read_template(top.path()).unwrap_err().to_string();
        assert!(error.contains(expected), "{error}");
    }
}
