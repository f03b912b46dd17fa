resource "aws_kms_key" "secrets" {
  #checkov:skip=CKV2_AWS_64:The default key policy leaves access to IAM, where the cluster's role is given it.
  description         = "Kubernetes secrets of ${local.cluster_name}"
  enable_key_rotation = true
}

# Rights to the key go by its tag, and KMS takes up to five minutes to count a new tag.
resource "time_sleep" "key_tags" {
  create_duration = "5m"
  triggers        = { key_arn = aws_kms_key.secrets.arn }
}

resource "aws_iam_role_policy" "secrets" {
  name = "secrets"
  role = aws_iam_role.this["cluster"].id
  policy = jsonencode({
    Version = "2012-10-17"
    Statement = [{
      Effect   = "Allow"
      Action   = ["kms:Decrypt", "kms:DescribeKey", "kms:Encrypt", "kms:ListGrants"]
      Resource = aws_kms_key.secrets.arn
    }]
  })
}

# Nodes share the group that EKS makes. This one is on the API alone, so a peer that it lets in reaches no pod.
resource "aws_security_group" "api" {
  #checkov:skip=CKV2_AWS_5:The cluster uses it.
  name        = "${local.name}-api"
  description = "The Kubernetes API"
  vpc_id      = aws_vpc.this.id
}

locals {
  is_public = length(var.settings.public_access_cidrs) > 0
  is_open   = contains(var.settings.public_access_cidrs, "0.0.0.0/0")

  # A list that left out the control plane would let this build end, and fail every tenant.
  public_access_cidrs = distinct(concat(var.settings.public_access_cidrs, local.is_open ? [] : var.control_plane_cidrs))
}

resource "aws_eks_cluster" "this" {
  #checkov:skip=CKV_AWS_38:CodeBuild and Lambda have no fixed address outside a VPC. See settings.public_access_cidrs.
  #checkov:skip=CKV_AWS_39:An empty settings.public_access_cidrs turns the public endpoint off.
  name                          = local.cluster_name
  version                       = var.settings.kubernetes_version
  role_arn                      = aws_iam_role.this["cluster"].arn
  enabled_cluster_log_types     = ["api", "audit", "authenticator", "controllerManager", "scheduler"]
  bootstrap_self_managed_addons = false

  access_config {
    authentication_mode = "API"
    # The creator is the build, which installs the charts.
    bootstrap_cluster_creator_admin_permissions = true
  }

  encryption_config {
    resources = ["secrets"]

    provider {
      key_arn = aws_kms_key.secrets.arn
    }
  }

  vpc_config {
    subnet_ids              = aws_subnet.private[*].id
    security_group_ids      = [aws_security_group.api.id]
    endpoint_private_access = true
    endpoint_public_access  = local.is_public
    public_access_cidrs     = local.is_public ? local.public_access_cidrs : null
  }

  # Nodes need their routes, and so does the build, from the first chart's install until the last one's removal.
  depends_on = [
    aws_cloudwatch_log_group.this,
    aws_iam_role_policy.secrets,
    aws_iam_role_policy_attachment.this,
    aws_route.from_peer,
    aws_route.nat,
    aws_route.to_peer,
    aws_route_table_association.private,
    aws_vpc_endpoint.s3,
    aws_vpc_security_group_ingress_rule.peer,
    time_sleep.key_tags,
  ]
}
