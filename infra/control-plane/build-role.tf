# The role that builds run as: what any build needs, and what no extra policy can give it.
locals {
  state_folders = concat(["${var.name}/tenants", "${var.name}/planes"], var.adopted_state_folders)
  state_keys    = [for folder in local.state_folders : "${local.arn.s3}:${var.state_bucket}/${folder}/*"]
  boundary_name = "${var.name}-boundary"
  boundary_arn  = "${local.arn.iam}:policy/${local.boundary_name}"

  # The control plane's roles have no path, and the roles that builds make are under this one.
  built_roles = "${local.arn.iam}:role/${var.name}/*"

  # Denied to builds and to every role that they make.
  control_plane_fence = {
    Sid       = "KeepOffTheControlPlane"
    Effect    = "Deny"
    NotAction = ["iam:GetRole"]
    Resource = concat(
      [
        "${local.arn.iam}:role/${var.name}-*",
        local.boundary_arn,
        "${aws_dynamodb_table.records.arn}*",
        aws_secretsmanager_secret.git_credentials.arn,
        aws_cloudwatch_event_bus.changes.arn,
        "${local.arn.codebuild}:project/${local.build_project}",
        "${aws_apigatewayv2_api.this.arn}*",
      ],
      aws_cognito_user_pool.operators[*].arn,
      values(local.machine_arns),
      [for name in keys(local.functions) : "${local.arn.lambda}:function:${var.name}-${name}*"],
    )
  }

  build_statements = [
    {
      Sid      = "WriteItsLog"
      Effect   = "Allow"
      Action   = ["logs:CreateLogStream", "logs:PutLogEvents"]
      Resource = ["${aws_cloudwatch_log_group.this["builds"].arn}:*"]
    },
    {
      Sid      = "ReadItsSource"
      Effect   = "Allow"
      Action   = ["s3:GetObject", "s3:GetObjectVersion", "s3:GetBucketAcl", "s3:GetBucketLocation"]
      Resource = [aws_s3_bucket.source.arn, "${aws_s3_bucket.source.arn}/*"]
    },
    {
      # Without this, S3 answers 403 for a state that does not exist yet.
      Sid      = "ListState"
      Effect   = "Allow"
      Action   = ["s3:ListBucket"]
      Resource = ["${local.arn.s3}:${var.state_bucket}"]
    },
    {
      Sid      = "KeepStateAndLocks"
      Effect   = "Allow"
      Action   = ["s3:GetObject", "s3:PutObject", "s3:DeleteObject"]
      Resource = local.state_keys
    },
    local.control_plane_fence,
    {
      Sid       = "ChangeNeitherBucket"
      Effect    = "Deny"
      NotAction = ["s3:GetObject", "s3:GetObjectVersion", "s3:GetBucketAcl", "s3:GetBucketLocation", "s3:ListBucket"]
      Resource  = [aws_s3_bucket.source.arn, "${aws_s3_bucket.source.arn}/*", "${local.arn.s3}:${var.state_bucket}"]
    },
    {
      Sid      = "KeepOffOtherRootsState"
      Effect   = "Deny"
      Action   = ["s3:*"]
      Resource = [for key in ["bootstrap", "${var.name}/control-plane"] : "${local.arn.s3}:${var.state_bucket}/${key}.tfstate*"]
    },
    {
      Sid       = "RequireTheBoundary"
      Effect    = "Deny"
      Action    = ["iam:CreateRole", "iam:PutRolePermissionsBoundary", "iam:PutRolePolicy", "iam:AttachRolePolicy"]
      Resource  = ["*"]
      Condition = { ArnNotEquals = { "iam:PermissionsBoundary" = local.boundary_arn } }
    },
    {
      Sid      = "KeepTheBoundary"
      Effect   = "Deny"
      Action   = ["iam:DeleteRolePermissionsBoundary"]
      Resource = ["*"]
    },
  ]

  build_vpc_statements = flatten([for vpc in var.vpc[*] : [
    {
      Sid    = "JoinTheVpc"
      Effect = "Allow"
      Action = [
        "ec2:CreateNetworkInterface", "ec2:DeleteNetworkInterface", "ec2:DescribeNetworkInterfaces", "ec2:DescribeSubnets",
        "ec2:DescribeSecurityGroups", "ec2:DescribeDhcpOptions", "ec2:DescribeVpcs",
      ]
      Resource = ["*"]
    },
    {
      Sid      = "LendItsInterfaceToCodeBuild"
      Effect   = "Allow"
      Action   = ["ec2:CreateNetworkInterfacePermission"]
      Resource = ["${local.arn.ec2}:network-interface/*"]
      Condition = {
        StringEquals = { "ec2:AuthorizedService" = "codebuild.amazonaws.com" }
        ArnEquals    = { "ec2:Subnet" = formatlist("${local.arn.ec2}:subnet/%s", vpc.subnet_ids) }
      }
    },
  ]])
}

resource "aws_iam_role" "build" {
  name = "${var.name}-build"
  assume_role_policy = jsonencode({
    Version = "2012-10-17"
    Statement = [{
      Effect    = "Allow"
      Action    = "sts:AssumeRole"
      Principal = { Service = "codebuild.amazonaws.com" }
      Condition = { StringEquals = { "aws:SourceAccount" = local.account } }
    }]
  })
}

resource "aws_iam_role_policy" "build" {
  name   = "build"
  role   = aws_iam_role.build.name
  policy = jsonencode({ Version = "2012-10-17", Statement = concat(local.build_statements, local.build_vpc_statements) })
}

resource "aws_iam_role_policy_attachment" "build_extra" {
  for_each = var.builds.extra_policy_arns

  role       = aws_iam_role.build.name
  policy_arn = each.key
}
