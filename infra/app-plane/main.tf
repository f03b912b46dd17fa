data "aws_caller_identity" "current" {}
data "aws_partition" "current" {}
data "aws_region" "current" {}

locals {
  account   = data.aws_caller_identity.current.account_id
  partition = data.aws_partition.current.partition
  region    = data.aws_region.current.region

  cluster_name = "${var.installation}-${var.plane_id}"

  # Roles and rules have 64 characters, of which this leaves 16 for a suffix. The `p` keeps it apart from tenants' names.
  whole_name = "${var.installation}-p-${var.plane_id}"
  name       = length(local.whole_name) <= 48 ? local.whole_name : "${substr(local.whole_name, 0, 39)}-${substr(sha256(local.whole_name), 0, 8)}"

  tags = {
    "tenantry.io/installation" = var.installation
    "tenantry.io/plane"        = var.plane_id
  }

  # With upgrade_install and no version, Helm's provider asks the cluster at plan time, before there is one.
  chart_versions = { for chart in ["nodes", "root"] : chart => yamldecode(file("${path.module}/charts/${chart}/Chart.yaml")).version }

  # Helm's provider does not notice an edited local chart, but it does notice a changed value.
  chart_digests = {
    for chart in ["nodes", "root"] :
    chart => sha256(join("", [for file in fileset(path.module, "charts/${chart}/**") : filesha256("${path.module}/${file}")]))
  }
}
