//! Tenant folders as people copy them, with none of Tenantry's names, keys or labels.

/// `apps` are folders, each with the tag of its image. The set is `<tenant>-apps`, and the namespace `ns-<tenant>`.
pub fn handmade(tenant: &str, url: &str, apps: &[(&str, &str)]) -> Vec<(String, String)> {
    let elements: String = apps
        .iter()
        .map(|(dir, _)| format!("      # about {dir}\n      - service: {dir}\n        tier: web\n"))
        .collect();
    let set = format!(
        "\
# 손으로 만든 목록
apiVersion: argoproj.io/v1alpha1
kind: ApplicationSet
metadata:
  name: {tenant}-apps
  namespace: argocd
spec:
  generators:
  - list:
      elements:
{elements}  template:
    metadata:
      name: '{{{{service}}}}-{tenant}'
    spec:
      project: default
      source:
        repoURL: {url}
        targetRevision: main
        path: 'tenants/{tenant}/apps/{{{{service}}}}'
      destination:
        server: https://kubernetes.default.svc
        namespace: ns-{tenant}
      syncPolicy:
        automated: {{prune: true}}
        syncOptions: [CreateNamespace=true]
"
    );
    let app = |(dir, tag): &(&str, &str)| {
        let image = dir.trim_end_matches("-back");
        let manifest = format!(
            "\
apiVersion: argoproj.io/v1alpha1
kind: Rollout
metadata:
  name: {dir}
spec:
  selector:
    matchLabels: {{app: {dir}}}
  template:
    metadata:
      labels: {{app: {dir}}}
    spec:
      containers:
        - name: proxy
          image: envoy:{tag}
        - name: app
          image: registry.example/saas/dev/{image}:{tag} # was saas/dev/{image}:0.9
"
        );
        (format!("tenants/{tenant}/apps/{dir}/rollout.yml"), manifest)
    };
    apps.iter().map(app).chain([(format!("tenants/{tenant}/argo/set.yml"), set)]).collect()
}
