locals {
  build_project = "${var.name}-provision"

  # A plane gives these roles an access entry on its cluster.
  cluster_role_arns = [for name in ["api", "argocd-sync"] : aws_iam_role.function[name].arn]

  # Outside a VPC, builds and those functions connect from any of AWS's addresses.
  egress_cidrs = var.vpc == null ? ["0.0.0.0/0"] : formatlist("%s/32", compact(values(data.aws_nat_gateway.egress)[*].public_ip))
}

data "aws_nat_gateways" "egress" {
  count = var.vpc == null ? 0 : 1

  vpc_id = var.vpc.id

  filter {
    name   = "state"
    values = ["available"]
  }
}

data "aws_nat_gateway" "egress" {
  for_each = toset(flatten(data.aws_nat_gateways.egress[*].ids))

  id = each.key
}

# Each build brings its own timeout.
# There is no concurrent build limit, because that refuses builds where the account's quota queues them.
resource "aws_codebuild_project" "provision" {
  #checkov:skip=CKV_AWS_147:A build has no artifacts.
  name         = local.build_project
  description  = "Applies or destroys the Terraform root of one tenant or plane"
  service_role = aws_iam_role.build.arn

  source {
    type      = "S3"
    location  = "${aws_s3_object.source.bucket}/${aws_s3_object.source.key}"
    buildspec = "build/buildspec.yml"
  }

  artifacts {
    type = "NO_ARTIFACTS"
  }

  environment {
    type         = "LINUX_CONTAINER"
    compute_type = "BUILD_GENERAL1_SMALL"
    image        = "aws/codebuild/standard:7.0"

    dynamic "environment_variable" {
      for_each = {
        INSTALLATION             = var.name
        STATE_BUCKET             = var.state_bucket
        PERMISSIONS_BOUNDARY_ARN = aws_iam_policy.boundary.arn
        CONTROL_PLANE_ROLE_ARNS  = jsonencode(local.cluster_role_arns)
        CONTROL_PLANE_CIDRS      = jsonencode(local.egress_cidrs)
        TERRAFORM                = var.builds.terraform.program
        TERRAFORM_VERSION        = var.builds.terraform.version
      }

      content {
        name  = environment_variable.key
        value = environment_variable.value
      }
    }
  }

  logs_config {
    cloudwatch_logs {
      group_name = aws_cloudwatch_log_group.this["builds"].name
    }
  }

  dynamic "vpc_config" {
    for_each = var.vpc[*]

    content {
      vpc_id             = vpc_config.value.id
      subnets            = vpc_config.value.subnet_ids
      security_group_ids = vpc_config.value.security_group_ids
    }
  }

  depends_on = [aws_iam_role_policy_attachment.build]
}
