mock_provider "helm" {}
mock_provider "helm" { alias = "hub" }
mock_provider "time" {}

mock_provider "aws" {
  mock_data "aws_caller_identity" {
    defaults = { account_id = "111122223333" }
  }
  mock_data "aws_partition" {
    defaults = { partition = "aws" }
  }
  mock_data "aws_region" {
    defaults = { region = "eu-west-1" }
  }
  mock_data "aws_availability_zones" {
    defaults = { names = ["eu-west-1a", "eu-west-1b", "eu-west-1c"] }
  }
  mock_data "aws_eks_cluster" {
    defaults = { certificate_authority = [{ data = "bW9jaw==" }] }
  }
  mock_data "aws_eks_addon_version" {
    defaults = { version = "v1.0.0-eksbuild.1" }
  }
  mock_data "aws_secretsmanager_secret_version" {
    defaults = { secret_string = "{\"password\": \"hunter2\"}" }
  }
  mock_resource "aws_cloudwatch_log_group" {
    defaults = { arn = "arn:aws:logs:eu-west-1:111122223333:log-group:mock" }
  }
  mock_resource "aws_eks_cluster" {
    defaults = { certificate_authority = [{ data = "bW9jaw==" }] }
  }
  mock_resource "aws_iam_role" {
    defaults = { arn = "arn:aws:iam::111122223333:role/saas/mock" }
  }
  mock_resource "aws_kms_key" {
    defaults = { arn = "arn:aws:kms:eu-west-1:111122223333:key/mock" }
  }
  mock_resource "aws_launch_template" {
    defaults = { id = "lt-1", latest_version = 1 }
  }
  mock_resource "aws_sqs_queue" {
    defaults = { arn = "arn:aws:sqs:eu-west-1:111122223333:mock" }
  }
  mock_resource "aws_subnet" {
    defaults = { id = "subnet-1" }
  }
}

variables {
  action                   = "onboarding"
  installation             = "saas"
  plane_id                 = "seoul"
  tenant_id                = ""
  git_url                  = "https://git.example.com/saas/tenants.git"
  git_branch               = "1.10"
  git_path                 = "clusters/seoul"
  permissions_boundary_arn = "arn:aws:iam::111122223333:policy/saas-boundary"
  control_plane_role_arns  = ["arn:aws:iam::111122223333:role/saas-api"]
  settings                 = { tenant_service_account = "app" }
}

run "the_longest_names_fit" {
  command = plan
  variables {
    installation = "abcdefghij0123456789"
    plane_id     = "abcdefghij0123456789abcdefghij0123456789"
  }

  assert {
    condition = alltrue([
      for name in concat(
        values(aws_iam_role.this)[*].name,
        values(aws_cloudwatch_event_rule.interruptions)[*].name,
        [aws_eks_cluster.this.name, aws_eks_node_group.system.node_group_name, aws_sqs_queue.interruptions.name],
      ) : length(name) <= 63 && startswith(name, "abcdefghij0123456789-")
    ])
    error_message = "Names must keep their prefix and fit AWS's limits."
  }
}

run "a_private_cluster_is_reached_through_its_peer" {
  command = plan
  variables {
    settings = {
      zones               = 3
      nat_per_zone        = false
      public_access_cidrs = []
      peering             = { vpc_id = "vpc-1", cidr = "10.1.0.0/16", route_table_ids = ["rtb-1", "rtb-2"] }
    }
  }

  assert {
    condition     = !aws_eks_cluster.this.vpc_config[0].endpoint_public_access
    error_message = "No public blocks must mean no public endpoint."
  }
  assert {
    condition = (
      join(" ", aws_route.to_peer[*].destination_cidr_block) == "10.1.0.0/16 10.1.0.0/16 10.1.0.0/16" &&
      join(" ", values(aws_route.from_peer)[*].destination_cidr_block) == "10.64.0.0/16 10.64.0.0/16" &&
      aws_vpc_security_group_ingress_rule.peer[0].cidr_ipv4 == "10.1.0.0/16"
    )
    error_message = "The peer needs routes both ways and a way into the API."
  }
  assert {
    condition = (
      join(" ", aws_subnet.private[*].cidr_block) == "10.64.0.0/18 10.64.64.0/18 10.64.128.0/18" &&
      join(" ", aws_subnet.public[*].cidr_block) == "10.64.192.0/22 10.64.196.0/22 10.64.200.0/22"
    )
    error_message = "Subnets must not overlap."
  }
  assert {
    condition     = length(aws_nat_gateway.this) == 1 && length(aws_route.nat) == 3
    error_message = "Every zone must get out through the one gateway."
  }
}

run "the_defaults_are_locked_down" {
  assert {
    condition     = output.cluster_name == "saas-seoul" && length(aws_vpc_peering_connection.this) == 0
    error_message = "The cluster is named for its plane, and has no peer unless asked."
  }
  assert {
    condition = alltrue([
      for role in aws_iam_role.this : role.path == "/saas/" && role.permissions_boundary == var.permissions_boundary_arn
    ])
    error_message = "The build may make roles only under the installation's path, with its boundary."
  }
  assert {
    condition = (
      aws_eks_cluster.this.access_config[0].authentication_mode == "API" &&
      aws_eks_cluster.this.encryption_config[0].provider[0].key_arn == aws_kms_key.secrets.arn &&
      contains(aws_eks_cluster.this.enabled_cluster_log_types, "audit")
    )
    error_message = "The cluster must use access entries, encrypt secrets and keep an audit log."
  }
  assert {
    condition = (
      aws_eks_access_entry.control_plane["arn:aws:iam::111122223333:role/saas-api"].kubernetes_groups == toset(["tenantry"]) &&
      length(aws_eks_access_policy_association.admin) == 0
    )
    error_message = "The control plane gets the group tenantry, and no more."
  }
  assert {
    condition = alltrue([
      for statement in jsondecode(aws_iam_role_policy.karpenter.policy).Statement :
      try(statement.Condition.StringEquals["aws:ResourceTag/kubernetes.io/cluster/saas-seoul"], "") == "owned"
      if contains(flatten([statement.Action]), "ec2:TerminateInstances")
    ]) && strcontains(aws_iam_role_policy.karpenter.policy, "ec2:TerminateInstances")
    error_message = "Karpenter may end this cluster's instances, and no others."
  }
  assert {
    condition     = alltrue([for it in jsondecode(aws_iam_role_policy.karpenter.policy).Statement : !can(it.Condition.Null)])
    error_message = "Karpenter's check of its own rights sends an empty tag, which only StringLike lets through."
  }
  assert {
    condition     = yamldecode(helm_release.karpenter.values[0]).settings.interruptionQueue == aws_sqs_queue.interruptions.name
    error_message = "Karpenter must read the interruption queue."
  }
  assert {
    condition     = yamldecode(helm_release.root.values[0]) == merge(yamldecode(file("tests/root.values.yaml")), { chartDigest = local.chart_digests.root })
    error_message = "The root chart must get the values that its tests use."
  }
  assert {
    condition = local.chart_digests.root == sha256(join("", [
      for file in ["Chart.yaml", "argocd.yaml", "cluster.yaml", "hub.yaml", "templates/attach.yaml", "templates/registration.yaml", "templates/repository.yaml", "values.yaml"] : filesha256("charts/root/${file}")
    ]))
    error_message = "An edit to any file of the root chart must upgrade it."
  }
  assert {
    condition = yamldecode(helm_release.nodes.values[0]) == merge(yamldecode(file("tests/nodes.values.yaml")), {
      chartDigest   = local.chart_digests.nodes
      securityGroup = aws_eks_cluster.this.vpc_config[0].cluster_security_group_id
    })
    error_message = "The nodes chart must get the values that its tests use."
  }
}

run "settings_reach_their_resources" {
  variables {
    settings = { argocd_repository_secret = "saas/planes/seoul", log_retention_days = 14 }
  }

  assert {
    condition = (
      strcontains(base64decode(helm_release.root.set_sensitive[0].value), "hunter2") &&
      !can(yamldecode(helm_release.root.values[0]).credential)
    )
    error_message = "The credential must reach the chart, and only as a hidden value."
  }
  assert {
    condition     = toset(values(aws_cloudwatch_log_group.this)[*].retention_in_days) == toset([14])
    error_message = "One setting gives every log's retention."
  }
}

run "argo_cd_is_sized_and_takes_values" {
  command = plan
  variables {
    settings = { argocd_applications = 4000, argocd_values = { controller = { replicas = 2 } } }
  }

  assert {
    condition     = local.argocd_size.controller.resources.requests.memory == "5024Mi" && local.argocd_size.repoServer.replicas == 4
    error_message = "Argo CD must grow with its Applications."
  }
  assert {
    condition     = local.argocd_size.controller.resources.requests.cpu == "1100m" && local.argocd_size.applicationSet.resources.requests == { cpu = "650m", memory = "928Mi" }
    error_message = "The controllers' requests must cover a refresh of every Application in each poll."
  }
  assert {
    condition     = yamldecode(reverse(helm_release.argocd[0].values)[0]) == { controller = { replicas = 2 } }
    error_message = "The plane's own values must come last, and so win."
  }
}

run "a_list_that_shuts_out_the_functions_is_refused" {
  command = plan
  variables {
    control_plane_cidrs = ["0.0.0.0/0"]
    settings            = { public_access_cidrs = ["203.0.113.0/24"] }
  }
  expect_failures = [var.settings]
}

run "removal_does_not_need_the_credential" {
  command = plan
  variables {
    action   = "offboarding"
    settings = { argocd_repository_secret = "saas/planes/seoul" }
  }

  assert {
    condition     = length(data.aws_secretsmanager_secret_version.repository) == 0
    error_message = "Offboarding must not read the secret."
  }
}

run "hasty_consolidation_is_refused" {
  command = plan
  variables {
    settings = { consolidate_after_minutes = 5 }
  }
  expect_failures = [var.settings]
}

run "a_cluster_that_the_build_cannot_reach_is_refused" {
  command = plan
  variables {
    settings = { public_access_cidrs = [] }
  }
  expect_failures = [var.settings]
}

run "a_kubernetes_without_admission_policies_is_refused" {
  command = plan
  variables {
    settings = { kubernetes_version = "1.29" }
  }
  expect_failures = [var.settings]
}

run "a_tenants_build_is_refused" {
  command = plan
  variables {
    tenant_id = "acme"
  }
  expect_failures = [var.tenant_id]
}

run "a_hub_gets_the_cluster_and_the_credential_and_no_argo_cd_is_installed" {
  variables {
    cluster  = { destination = "seoul", argocd = { eks_name = "hub", namespace = "gitops" } }
    settings = { argocd_role_arn = "arn:aws:iam::111122223333:role/argocd", argocd_repository_secret = "saas/planes/seoul" }
  }

  assert {
    condition     = length(helm_release.argocd) == 0 && yamldecode(helm_release.root.values[1]).files == ["cluster.yaml"]
    error_message = "The spoke gets only Tenantry's rights."
  }
  assert {
    condition     = length(helm_release.root.set_sensitive) == 0 && length(helm_release.hub[0].set_sensitive) == 1
    error_message = "The credential goes to the hub alone."
  }
  assert {
    condition     = helm_release.hub[0].namespace == "gitops" && yamldecode(helm_release.hub[0].values[0]).registration.name == "seoul"
    error_message = "The hub knows the cluster by the plane's destination."
  }
}

run "a_hub_needs_its_role" {
  command = plan

  variables {
    cluster = { destination = "seoul", argocd = { eks_name = "hub" } }
  }

  expect_failures = [var.cluster]
}
