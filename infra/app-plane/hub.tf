# With a hub, the cluster gets no Argo CD of its own, and is registered with the hub's.
locals {
  argocd           = var.cluster == null ? null : var.cluster.argocd
  argocd_namespace = try(local.argocd.namespace, "argocd")
  has_hub          = try(local.argocd.eks_name != null, false)
  hub_region       = try(coalesce(local.argocd.region), local.region)

  # EKS's managed Argo CD knows a cluster by its ARN, and signs in by itself.
  registration = var.settings.argocd_is_managed ? { server = aws_eks_cluster.this.arn } : {
    server = aws_eks_cluster.this.endpoint
    config = jsonencode({
      awsAuthConfig   = { clusterName = aws_eks_cluster.this.name }
      tlsClientConfig = { caData = aws_eks_cluster.this.certificate_authority[0].data }
    })
  }
}

data "aws_eks_cluster" "hub" {
  count = local.has_hub ? 1 : 0

  name   = local.argocd.eks_name
  region = local.hub_region
}

provider "helm" {
  alias = "hub"

  kubernetes = {
    host                   = one(data.aws_eks_cluster.hub[*].endpoint)
    cluster_ca_certificate = one([for hub in data.aws_eks_cluster.hub : base64decode(hub.certificate_authority[0].data)])

    exec = {
      api_version = "client.authentication.k8s.io/v1beta1"
      command     = "aws"
      args        = concat(["eks", "get-token", "--region", local.hub_region, "--output", "json", "--cluster-name"], data.aws_eks_cluster.hub[*].name)
    }
  }
}

resource "aws_eks_access_entry" "hub" {
  count = local.has_hub ? 1 : 0

  cluster_name  = aws_eks_cluster.this.name
  principal_arn = var.settings.argocd_role_arn
}

resource "aws_eks_access_policy_association" "hub" {
  count = local.has_hub ? 1 : 0

  cluster_name  = aws_eks_cluster.this.name
  principal_arn = aws_eks_access_entry.hub[0].principal_arn
  policy_arn    = "arn:${local.partition}:eks::aws:cluster-access-policy/AmazonEKSClusterAdminPolicy"

  access_scope {
    type = "cluster"
  }
}

resource "helm_release" "hub" {
  count    = local.has_hub ? 1 : 0
  provider = helm.hub

  name            = "tenantry-${var.plane_id}"
  namespace       = local.argocd_namespace
  chart           = "${path.module}/charts/root"
  version         = local.chart_versions.root
  upgrade_install = true

  values = [yamlencode(merge(local.root_values, {
    files        = ["argocd.yaml", "hub.yaml"]
    destination  = var.cluster.destination
    hub          = local.argocd.destination
    registration = merge(local.registration, { name = var.cluster.destination })
  }))]
  set_sensitive = local.root_credential

  depends_on = [helm_release.root, aws_eks_access_policy_association.hub]
}
