# charts/root/cluster.yaml says what the group may do.
resource "aws_eks_access_entry" "control_plane" {
  for_each = var.control_plane_role_arns

  cluster_name      = aws_eks_cluster.this.name
  principal_arn     = each.key
  kubernetes_groups = ["tenantry"]
}

resource "aws_eks_access_entry" "admin" {
  for_each = var.settings.admin_role_arns

  cluster_name  = aws_eks_cluster.this.name
  principal_arn = each.key
}

resource "aws_eks_access_policy_association" "admin" {
  for_each = var.settings.admin_role_arns

  cluster_name  = aws_eks_cluster.this.name
  principal_arn = aws_eks_access_entry.admin[each.key].principal_arn
  policy_arn    = "arn:${local.partition}:eks::aws:cluster-access-policy/AmazonEKSClusterAdminPolicy"

  access_scope {
    type = "cluster"
  }
}

resource "aws_eks_access_entry" "tenant_node" {
  cluster_name  = aws_eks_cluster.this.name
  principal_arn = aws_iam_role.this["tenant-node"].arn
  type          = "EC2_LINUX"
}
