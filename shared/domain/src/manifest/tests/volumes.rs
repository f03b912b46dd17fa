use crate::manifest::{File, FileKind, Folder, Volumes};

const CLAIM: &str = "kind: PersistentVolumeClaim\nmetadata: {name: data}\n";
const GATED: &str = "{{- if .Values.db.keep }}\nkind: PersistentVolumeClaim\nmetadata:\n  name: {{ .Release.Name }}\nspec:\n  size: 1\n{{- end }}\n";
const SET: &str =
    "kind: StatefulSet\nmetadata: {name: db}\nspec:\n  volumeClaimTemplates: [{metadata: {name: data}}]\n";
const REMOTE: &str = "dependencies: [{name: redis, version: 1.0.0}]\n";

type Files<'a> = &'a [(&'a str, &'a str)];

fn folder(files: Files<'_>) -> Folder {
    files.iter().map(|&(path, text)| (path.to_owned(), File { kind: FileKind::Regular, bytes: text.into() })).collect()
}

/// Doubts end in a question mark.
fn words(Volumes { claims, doubts }: Volumes) -> String {
    crate::join(claims.into_iter().chain(doubts.into_iter().map(|doubt| doubt + "?")))
}

#[test]
fn a_folders_claims_are_named_and_what_cannot_be_seen_is_a_doubt() {
    let cases: [(Files<'_>, &str); 12] = [
        (&[("a.yaml", "kind: Service\n# kind: PersistentVolumeClaim\n"), ("logo.png", "\0")], ""),
        (&[("a.yaml", CLAIM)], "PersistentVolumeClaim data"),
        (&[("a.yaml", "kind: List\nitems:\n- {kind: Namespace, metadata: {name: n}}\n")], "Namespace n"),
        (&[("a.yaml", SET)], "data of StatefulSet db"),
        (&[("templates/a.yaml", GATED)], "the one in templates/a.yaml"),
        (&[("Chart.yaml", REMOTE)], "the chart redis 1.0.0 is not in the folder?"),
        (&[("Chart.yaml", REMOTE), ("charts/redis/Chart.yaml", "name: redis\n")], ""),
        (&[("kustomization.yaml", "resources: [a.yaml, 'https://token@host/db']\n")], "host/db is not in the folder?"),
        (
            &[("kustomization.yaml", "resources: ['https://host/db?token=t&ref=v1']\n")],
            "https://host/db?ref=v1 is not in the folder?",
        ),
        (&[("prod/kustomization.yaml", "resources: [../base, ../../db]\n")], "../../db is not in the folder?"),
        (&[("charts/a.tgz", "not an archive")], "charts/a.tgz cannot be read?"),
        (&[("utf16.yaml", "k\0i\0n\0d\0")], "utf16.yaml cannot be read?"),
    ];
    for (files, expected) in cases {
        assert_eq!(words(Volumes::of(&folder(files))), expected, "{files:?}");
    }
}

#[test]
fn a_change_loses_the_claims_that_it_drops_renames_or_may_switch_off() {
    let chart: Files<'_> = &[("templates/a.yaml", GATED), ("values.yaml", "db: {keep: true}\nreplicas: 1\n")];
    let overlay: Files<'_> = &[("a.yaml", CLAIM), ("kustomization.yaml", "resources: [a.yaml, b.yaml]\n")];
    let remote: Files<'_> = &[("Chart.yaml", REMOTE), ("values.yaml", "redis: {enabled: true}\nreplicas: 1\n")];
    let layered: Files<'_> = &[
        ("templates/a.yaml", GATED),
        (".argocd-source.yaml", "helm: {valueFiles: [prod.yaml, big.yaml]}\n"),
        ("prod.yaml", "db: {keep: true}\n"),
        ("big.yaml", "replicas: 9\n"),
    ];
    let claim =
        "{{- define \"pvc\" }}\nkind: PersistentVolumeClaim\nmetadata:\n  name: {{ include \"n\" . }}\n{{- end }}\n";
    let library: Files<'_> = &[
        ("templates/a.yaml", "{{ include \"pvc\" . }}\n"),
        ("charts/common/templates/_pvc.tpl", claim),
        ("charts/common/templates/_names.tpl", "{{ define \"n\" }}ledger{{ end }}\n{{ define \"m\" }}other{{ end }}\n"),
    ];
    let cases = [
        (layered, ("prod.yaml, ", ""), "db.keep changes in the value files?"),
        (layered, ("true", "false"), "db.keep changes in the value files?"),
        (layered, (", big.yaml", ""), ""),
        (library, ("{{ include \"pvc\" . }}", ""), "the one in templates/a.yaml"),
        (library, ("ledger", "books"), "the chart's template of a claim changes?"),
        (library, ("other", "else"), ""),
        (overlay, ("name: data", "name: ledger"), "PersistentVolumeClaim data"),
        (overlay, (", b.yaml", ""), ""),
        (overlay, ("a.yaml, ", ""), "resources changes in kustomization.yaml?"),
        (overlay, ("resources", "namePrefix: x\nresources"), "namePrefix changes in kustomization.yaml?"),
        (&[("a.yaml", SET)], ("name: db", "name: store"), "data of StatefulSet db"),
        (chart, ("replicas: 1", "replicas: 2"), ""),
        (chart, ("size: 1", "size: 2"), ""),
        (chart, ("keep: true", "keep: false"), "db.keep changes in values.yaml?"),
        (chart, ("Name }}", "Name }}-new"), "the chart's template of a claim changes?"),
        (remote, ("replicas: 1", "replicas: 2"), ""),
        (remote, ("true", "false"), "redis.enabled changes in values.yaml?"),
        (remote, ("1.0.0", "2.0.0"), "the chart redis 1.0.0 is not in the folder?"),
    ];
    for (files, (from, to), expected) in cases {
        let changed = Vec::from_iter(files.iter().map(|(path, text)| (*path, text.replace(from, to))));
        let after = folder(&Vec::from_iter(changed.iter().map(|(path, text)| (*path, text.as_str()))));
        assert_eq!(words(Volumes::lost(&folder(files), &after)), expected, "{from:?} -> {to:?}");
    }
}
