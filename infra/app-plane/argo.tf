locals {
  argo_charts = "https://argoproj.github.io/argo-helm"

  # Requests without limits: they reserve room on the system nodes, and a busy component is not killed for passing them.
  # They follow the costs in docs/reference/performance.md, with each Application refreshed once in a poll of 3 minutes.
  applications = var.settings.argocd_applications
  argocd_size = {
    configs = {
      params = {
        # Argo CD's defaults are 20 and 10, and its guide uses 50 and 25 for 1,000 Applications.
        "controller.status.processors"    = tostring(max(20, ceil(local.applications / 20)))
        "controller.operation.processors" = tostring(max(10, ceil(local.applications / 40)))
      }
    }
    controller     = { resources = { requests = { cpu = "${300 + ceil(local.applications * 0.2)}m", memory = "${1024 + local.applications}Mi" } } }
    repoServer     = { replicas = max(2, ceil(local.applications / 1000)), resources = { requests = { cpu = "250m", memory = "512Mi" } } }
    applicationSet = { resources = { requests = { cpu = "${50 + ceil(local.applications * 0.15)}m", memory = "${128 + ceil(local.applications * 0.2)}Mi" } } }
    server         = { resources = { requests = { cpu = "50m", memory = "256Mi" } } }
    redis          = { resources = { requests = { cpu = "50m", memory = "256Mi" } } }
  }
}

resource "helm_release" "argocd" {
  count = local.has_hub ? 0 : 1

  name             = "argocd"
  namespace        = local.argocd_namespace
  create_namespace = true
  repository       = local.argo_charts
  chart            = "argo-cd"
  version          = var.settings.argocd_chart_version
  atomic           = true
  timeout          = 900

  # A later document wins.
  values = [
    yamlencode({
      global        = local.on_system_nodes
      dex           = { enabled = false }
      notifications = { enabled = false }
    }),
    yamlencode(local.argocd_size),
    yamlencode(var.settings.argocd_values),
  ]

  depends_on = [aws_eks_addon.coredns]
}

resource "helm_release" "argo_rollouts" {
  name             = "argo-rollouts"
  namespace        = "argo-rollouts"
  create_namespace = true
  repository       = local.argo_charts
  chart            = "argo-rollouts"
  version          = var.settings.argo_rollouts_chart_version
  atomic           = true
  timeout          = 600

  values = [yamlencode({ controller = local.on_system_nodes }), yamlencode(var.settings.argo_rollouts_values)]

  depends_on = [aws_eks_addon.coredns]
}

data "aws_secretsmanager_secret_version" "repository" {
  # A secret that was deleted first must not stop the plane's removal.
  count = var.settings.argocd_repository_secret == null || var.action == "offboarding" ? 0 : 1

  secret_id = var.settings.argocd_repository_secret
}

locals {
  root_values = {
    chartDigest = local.chart_digests.root
    plane       = var.plane_id
    git         = { url = var.git_url, branch = var.git_branch, path = var.git_path }
  }

  # The provider prints `values` in a plan and hides these. Base64 gets commas and newlines past Helm's parser.
  root_credential = [
    for secret in data.aws_secretsmanager_secret_version.repository :
    { name = "credential", type = "string", value = base64encode(secret.secret_string) }
  ]
}

# A chart, because a Kubernetes manifest resource needs its CRD at plan time, before there is a cluster.
resource "helm_release" "root" {
  name      = "tenantry-root"
  namespace = local.has_hub ? "kube-system" : helm_release.argocd[0].namespace
  chart     = "${path.module}/charts/root"
  version   = local.chart_versions.root
  # Not atomic: undoing a failed install would delete the root, and with it the apps of any tenant that it had found.
  upgrade_install = true

  values        = [yamlencode(local.root_values), yamlencode({ for key, value in { files = ["cluster.yaml"] } : key => value if local.has_hub })]
  set_sensitive = [for credential in local.root_credential : credential if !local.has_hub]

  depends_on = [helm_release.argo_rollouts, helm_release.nodes]
}
