//! Each case is a few edits of a sound app, and the line and rule of every finding.

use serde_json::json;
use tenantry_domain::model::image::ImageRef;

use super::*;

type Edit = (&'static str, &'static str);

const IMAGE: &str = "${{ app.image }}";
const STRATEGY: &str = "{rollingUpdate: {maxUnavailable: 0}}";
const SELECTOR: &str = "{matchLabels: {app: web}}";
const SPREAD: &str = "topologySpreadConstraints: [{topologyKey: kubernetes.io/hostname}]";
const ROLLOUT: Edit = ("Deployment", "Rollout");
const NO_REPLICAS: Edit = ("replicas: 2", "");
const NO_STARTUP: Edit = ("startupProbe", "other");
const NO_READINESS: Edit = ("readinessProbe", "other");

/// `beside` is a file of `base/`.
fn assert_cases(beside: &str, cases: &[(&[Edit], &str)]) {
    for (edits, expected) in cases {
        let report = report(&[("a.yaml", &edited(edits)), ("base/b.yaml", beside)]);
        assert_eq!(open(&report).replace("a.yaml:", ""), *expected, "{edits:?} beside {beside}");
    }
}

#[test]
fn moving_tags() {
    assert_cases(
        "",
        &[
            (&[], ""),
            (&[(IMAGE, "nginx:latest")], "15 moving-tag"),
            (&[(IMAGE, "host:5000/nginx")], "15 moving-tag"),
            (&[(IMAGE, "${{ app.repository }}")], "15 moving-tag"),
            (&[(IMAGE, "${{ vars.registry }}/nginx")], "15 moving-tag"),
            (&[(IMAGE, "host:5000/nginx:1.2")], ""),
            (&[(IMAGE, "nginx:latest@sha256:abc")], ""),
            (&[(IMAGE, "${{ vars.image }}")], ""),
            (&[("Deployment", "Job"), NO_READINESS, (SPREAD, "initContainers: [{image: busybox}]")], "12 moving-tag"),
        ],
    );
}

#[test]
fn the_groups_tag_is_judged_once_where_it_is_used() {
    let labelled = edited(&[("{app: web}", "{app: web, version: '${{ app.tag }}'} # image: ${{ app.image }}")]);
    let pinned = edited(&[(IMAGE, "${{ app.image }}@${{ vars.digest }}")]);
    let cases: [(Files<'_>, _, _, _); 5] = [
        (&[("a.yaml", SOUND)], "1.0", false, ""),
        (&[("a.yaml", SOUND)], "latest", false, "a.yaml:15 moving-tag"),
        (&[("a.yaml", &labelled)], "1.0", true, "a.yaml:15 moving-tag"),
        (&[("a.yaml", &pinned)], "latest", true, "a.yaml:15 tag-ignored"),
        (&[CHART, ("values.yaml", "image:\n  tag: ${{app.tag}}")], "1.0", true, "values.yaml:2 moving-tag"),
    ];
    for (files, tag, tag_can_be_overwritten, expected) in cases {
        let image = ImageRef::new("web", tag.parse().unwrap());
        let setup = Setup { image: Some(AppImage { image, tag_can_be_overwritten }), ..Setup::default() };
        assert_eq!(open(&setup.check(&parts(files)).unwrap()), expected, "{tag} {files:?}");
    }
}

#[test]
fn single_objects() {
    for (text, expected) in [
        ("kind: Secret\nstringData: {key: hunter2}", "2 secret-in-git"),
        ("kind: Secret\ndata:\n  key: ${{ vars.key }}", "2 secret-in-git"),
        ("kind: Secret\ndata: ${{ vars.all }}", "2 secret-in-git"),
        ("kind: Secret\ndata: {a: '', b: null, c: 'ENC[AES256_GCM]'}", ""),
        ("kind: ConfigMap\ndata: {key: value}", ""),
        ("kind: Service\nmetadata: {name: '${{ app.name }}', namespace: prod}", "2 hard-coded-namespace"),
        ("kind: Namespace\nmetadata: {name: prod}", "2 hard-coded-namespace"),
        ("kind: Service\nmetadata:\n  namespace: ${{ tenant.namespace }}", ""),
        ("kind: DestinationRule\nspec:\n  subsets:\n  - http: {maxRequestsPerConnection: 1}", "4 no-keep-alive"),
        ("kind: DestinationRule\nspec: {http: {maxRequestsPerConnection: 10}}", ""),
    ] {
        let report = report(&[("a.yaml", text)]);
        assert_eq!(open(&report).replace("a.yaml:", ""), expected, "{text}");
        assert!(!report.to_text().contains("hunter2"));
    }
}

#[test]
fn probes() {
    assert_cases(
        "",
        &[
            (&[NO_READINESS], "14 no-readiness-probe"),
            (&[NO_READINESS, ("Deployment", "DaemonSet")], "14 no-readiness-probe"),
            (&[("containers:", "containers:\n        - {name: helper, image: 'a:1'}")], ""),
            (&[("/ready", "/live")], "19 same-probe-path"),
            (&[("/ready, port: 80", "/live, port: 81")], ""),
            (&[NO_STARTUP], "19 early-liveness-probe"),
            (&[NO_STARTUP, ("livenessProbe: {", "livenessProbe: {initialDelaySeconds: 30, ")], ""),
            (&[NO_STARTUP, ("livenessProbe: {", "livenessProbe: {periodSeconds: ${{ vars.period }}, ")], ""),
        ],
    );
}

#[test]
fn updates() {
    const FOUR: Edit = ("replicas: 2", "replicas: 4");
    assert_cases(
        "",
        &[
            (&[("maxUnavailable: 0", "maxUnavailable: 1")], "7 capacity-drop"),
            (&[("maxUnavailable: 0", "maxUnavailable: 50%")], "7 capacity-drop"),
            (&[("maxUnavailable: 0", "maxSurge: 0")], "7 capacity-drop"),
            (&[("maxUnavailable: 0", "maxUnavailable: ${{ vars.n }}")], ""),
            (&[(STRATEGY, "{type: Recreate}")], "7 capacity-drop"),
            (&[(STRATEGY, "{}")], ""),
            (&[(STRATEGY, "{}"), FOUR], "1 capacity-drop"),
            (&[(STRATEGY, "{}"), FOUR, ("Deployment", "StatefulSet")], ""),
            (&[ROLLOUT, FOUR, (STRATEGY, "{canary: {}}")], "7 capacity-drop"),
            (&[ROLLOUT, FOUR, (STRATEGY, "{canary: {trafficRouting: {}}}")], ""),
            (&[ROLLOUT, FOUR, (STRATEGY, "{blueGreen: {}}")], ""),
        ],
    );
}

#[test]
fn autoscalers() {
    const NO_REQUESTS: Edit = ("{requests: {cpu: 1}}", "{}");
    let hpa = |rest: &str| {
        format!("kind: HorizontalPodAutoscaler\nspec: {{scaleTargetRef: {{kind: Deployment, name: web}}, {rest}}}\n")
    };
    assert_cases(
        &hpa("minReplicas: 2"),
        &[
            (&[NO_REPLICAS], ""),
            (&[], "6 hpa-fights-replicas"),
            (&[("name: web", "name: other")], ""),
            (&[NO_REPLICAS, NO_REQUESTS], "14 hpa-without-requests"),
            (&[NO_REPLICAS, ("requests", "limits")], ""),
            (&[NO_REPLICAS, (NO_REQUESTS.0, "${{ vars.resources }}")], ""),
        ],
    );
    let defaults = "---\nkind: LimitRange\nspec: {limits: [{defaultRequest: {cpu: 1}}]}";
    assert_cases(&(hpa("minReplicas: 2") + defaults), &[(&[NO_REPLICAS, NO_REQUESTS], "")]);
    let memory = "minReplicas: 2, metrics: [{resource: {name: memory, target: {type: Utilization}}}]";
    assert_cases(&hpa(memory), &[(&[NO_REPLICAS], "14 hpa-without-requests")]);
    assert_cases(&hpa(&memory.replace("Utilization", "AverageValue")), &[(&[NO_REPLICAS], "")]);
    assert_cases(&hpa("maxReplicas: 3"), &[(&[NO_REPLICAS], "1 one-replica")]);
}

#[test]
fn disruption() {
    const NO_BUDGET: Edit = ("PodDisruptionBudget", "Service");
    assert_cases(
        "",
        &[
            (&[NO_BUDGET], "1 no-pdb"),
            (&[(SELECTOR, "{matchLabels: {app: wbe}}")], "1 no-pdb, 26 pdb-selects-nothing"),
            (
                &[(SELECTOR, "{matchExpressions: [{key: app, operator: NotIn, values: [web]}]}")],
                "1 no-pdb, 26 pdb-selects-nothing",
            ),
            (&[(SELECTOR, "{matchExpressions: [{key: app, operator: In, values: [web]}]}")], ""),
            (&[(SELECTOR, "{}")], ""),
            (&[("apps/v1", "db.example/v1"), ("Deployment", "Cluster")], ""),
            (&[("replicas: 2", "replicas: 1"), NO_BUDGET], "6 one-replica"),
            (&[NO_REPLICAS], "1 one-replica"),
            (&[NO_REPLICAS, NO_BUDGET, ("Deployment", "DaemonSet")], ""),
            (&[(SPREAD, "")], "1 no-spread"),
            (&[(SPREAD, "affinity: {podAntiAffinity: {preferredDuringSchedulingIgnoredDuringExecution: [{}]}}")], ""),
        ],
    );
    assert_cases("kind: PodDisruptionBudget\nspec: {selector: {matchLabels: {app: web}}}", &[(&[NO_BUDGET], "")]);
}

#[test]
fn a_rollout_is_judged_with_the_pods_that_it_borrows() {
    let rollout = "kind: Rollout\nspec: {replicas: 2, workloadRef: {kind: Deployment, name: web}}";
    let lender = edited(&[NO_REPLICAS, NO_READINESS]);
    assert_eq!(open(&report(&[("a.yaml", &lender), ("b.yaml", rollout)])), "a.yaml:14 no-readiness-probe");
}

#[test]
fn a_var_counts_only_once_it_is_set() {
    let app = edited(&[("replicas: 2", "replicas: ${{ vars.n }}"), ("name: web", "namespace: ${{ vars.shared }}")]);
    for (vars, expected) in
        [(json!({}), ""), (json!({"n": 2, "shared": "shared"}), ""), (json!({"n": 1}), "a.yaml:6 one-replica")]
    {
        assert_eq!(open(&Setup { vars, ..Setup::default() }.check(&parts(&[("a.yaml", &app)])).unwrap()), expected);
    }
}

#[test]
fn nfs() {
    const NFS: Edit = ("      containers:", "      volumes: [{name: data, nfs: {server: files}}]\n      containers:");
    const CLAIM: Edit = (NFS.0, "      volumes: [{persistentVolumeClaim: {claimName: data}}]\n      containers:");
    assert_cases(
        "",
        &[
            (&[NFS], ""),
            (&[NFS, ("{app: web}", "{app: web, sidecar.istio.io/inject: 'true'}")], "13 nfs-through-sidecar"),
        ],
    );
    let mesh = "kind: Namespace\nmetadata: {labels: {istio-injection: enabled}}\n---\n\
                kind: PersistentVolumeClaim\nmetadata: {name: data}\nspec: {storageClassName: efs-sc}";
    assert_cases(
        mesh,
        &[
            (&[], ""),
            (&[CLAIM], "13 nfs-through-sidecar"),
            (
                &[("resources:", "env: [{name: FILES, value: 'files:2049'}]\n          resources:")],
                "17 nfs-through-sidecar",
            ),
            (&[NFS, ("{app: web}", "{app: web, sidecar.istio.io/inject: 'false'}")], ""),
            (&[NFS, ("labels:", "annotations: {sidecar.istio.io/nativeSidecar: 'true'}\n      labels:")], ""),
            (
                &[
                    NFS,
                    (
                        "labels:",
                        "annotations: {traffic.sidecar.istio.io/excludeOutboundPorts: '25, 2049'}\n      labels:",
                    ),
                ],
                "",
            ),
        ],
    );
    assert_cases(&mesh.replace("efs-sc", "gp3"), &[(&[CLAIM], "")]);
}

#[test]
fn budgets_that_allow_no_eviction() {
    let scaler = "kind: HorizontalPodAutoscaler\nspec: {minReplicas: 2, maxReplicas: 6, scaleTargetRef: {name: web}}";
    let twin = edited(&[("name: web", "name: twin")]).replace(IMAGE, "a:1");
    for (setting, beside, is_blocking) in [
        ("maxUnavailable: 0", "", true),
        ("maxUnavailable: 0%", "", true),
        ("minAvailable: 100%", "", true),
        ("minAvailable: 2", "", true),
        ("minAvailable: 51%", "", true),
        ("minAvailable: 2", scaler, true),
        ("minAvailable: 2", &twin, false),
        ("minAvailable: 1", "", false),
        ("minAvailable: 50%", "", false),
        ("maxUnavailable: 1%", "", false),
        ("minAvailable: ${{ vars.least }}", "", false),
    ] {
        let found = open(&report(&[("a.yaml", &format!("{SOUND}  {setting}")), ("base/b.yaml", beside)]));
        assert_eq!(found.contains("a.yaml:27 pdb-blocks-eviction"), is_blocking, "{setting} beside {beside}: {found}");
    }
}

#[test]
fn cluster_scoped_objects_need_a_name_for_each_tenant() {
    let definition = "kind: CustomResourceDefinition\nspec: {scope: Cluster, names: {kind: Zone}}";
    for (kind, name, expected) in [
        ("ClusterRoleBinding", "reader", "a.yaml:2 shared-cluster-object"),
        ("PersistentVolume", "${{ app.name }}", "a.yaml:2 shared-cluster-object"),
        ("Zone", "a", "a.yaml:2 shared-cluster-object"),
        ("ClusterRole", "${{ tenant.id }}-reader", ""),
        ("ClusterRole", "${{ vars.role }}", ""),
        ("Role", "reader", ""),
        ("Cluster", "db", ""),
    ] {
        let object = format!("kind: {kind}\nmetadata: {{name: '{name}'}}");
        assert_eq!(open(&report(&[("a.yaml", &object), ("base/b.yaml", definition)])), expected, "{object}");
    }
}

#[test]
fn an_hpa_counts_native_sidecars_and_no_other_init_container() {
    let scaler = "kind: HorizontalPodAutoscaler\nspec: {minReplicas: 2, maxReplicas: 3, scaleTargetRef: {name: web}}";
    const CONTAINERS: &str = "containers:";
    assert_cases(
        scaler,
        &[
            (
                &[NO_REPLICAS, (CONTAINERS, "initContainers: [{restartPolicy: Always}]\n      containers:")],
                "13 hpa-without-requests",
            ),
            (&[NO_REPLICAS, (CONTAINERS, "initContainers: [{name: once}]\n      containers:")], ""),
        ],
    );
}

#[test]
fn a_secret_finding_names_its_keys_and_a_user_name_is_none() {
    let problems = |data| {
        let findings = report(&[("a.yaml", &format!("kind: Secret\nstringData: {{{data}}}"))]).findings;
        tenantry_domain::join(findings.iter().map(|it| &it.problem))
    };
    assert_eq!(problems("DB_USERNAME: a, db.user: a"), "");
    assert_eq!(
        problems("user: a, user-password: a, token: a"),
        "the Secret's value for token, user-password ends up in Git"
    );
}
