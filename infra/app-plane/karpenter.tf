locals {
  karpenter = {
    repository      = "oci://public.ecr.aws/karpenter"
    namespace       = "kube-system"
    service_account = "karpenter"
  }
}

# Helm never upgrades the CRDs that come inside the main chart.
resource "helm_release" "karpenter_crds" {
  name       = "karpenter-crd"
  namespace  = local.karpenter.namespace
  repository = local.karpenter.repository
  chart      = "karpenter-crd"
  version    = var.settings.karpenter_version
  atomic     = true

  depends_on = [aws_eks_addon.coredns]
}

resource "helm_release" "karpenter" {
  name       = "karpenter"
  namespace  = local.karpenter.namespace
  repository = local.karpenter.repository
  chart      = "karpenter"
  version    = var.settings.karpenter_version
  skip_crds  = true
  atomic     = true
  timeout    = 600

  values = [yamlencode(merge(local.on_system_nodes, {
    serviceAccount = { name = local.karpenter.service_account }
    settings = {
      clusterName       = aws_eks_cluster.this.name
      clusterEndpoint   = aws_eks_cluster.this.endpoint
      interruptionQueue = aws_sqs_queue.interruptions.name
    }
    controller = {
      # It would otherwise ask the instance metadata service, which pods cannot reach.
      env       = [{ name = "AWS_REGION", value = local.region }]
      resources = { requests = { cpu = "250m", memory = "1Gi" }, limits = { memory = "1Gi" } }
    }
  })), yamlencode(var.settings.karpenter_values)]

  depends_on = [aws_eks_pod_identity_association.karpenter, aws_iam_role_policy.karpenter, helm_release.karpenter_crds]
}

resource "helm_release" "nodes" {
  name      = "tenantry-nodes"
  namespace = local.karpenter.namespace
  chart     = "${path.module}/charts/nodes"
  version   = local.chart_versions.nodes
  # Removal waits here for Karpenter to end its instances, which would otherwise hold the network for ever.
  wait    = true
  timeout = 1200
  # A retry after a failed first install finds the release already there.
  upgrade_install = true

  values = [yamlencode({
    chartDigest      = local.chart_digests.nodes
    amiAlias         = var.settings.node_ami_alias
    architectures    = var.settings.node_architectures
    capacityTypes    = var.settings.node_capacity_types
    consolidateAfter = "${ceil(var.settings.consolidate_after_minutes)}m"
    cpuLimit         = var.settings.node_cpu_limit
    disruptionBudget = var.settings.disruption_budget
    instanceProfile  = aws_iam_instance_profile.tenant_node.name
    securityGroup    = aws_eks_cluster.this.vpc_config[0].cluster_security_group_id
    subnets          = aws_subnet.private[*].id
    tags             = local.tags
  })]

  depends_on = [aws_eks_access_entry.tenant_node, helm_release.karpenter]
}
