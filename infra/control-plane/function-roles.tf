locals {
  any_cluster = "arn:${local.partition}:eks:*:${local.account}:cluster/*"

  # IAM sees a transaction as its parts, so no action is named after it.
  table_reads  = ["dynamodb:GetItem", "dynamodb:BatchGetItem", "dynamodb:Query"]
  table_writes = ["dynamodb:PutItem", "dynamodb:UpdateItem", "dynamodb:DeleteItem", "dynamodb:ConditionCheckItem"]

  build_projects = concat([local.build_project], var.builds.extra_projects)

  grants = {
    table = [{ Action = concat(local.table_reads, local.table_writes), Resource = [aws_dynamodb_table.records.arn] }]
    # Beside listing, it serves the migration of a group's state, by whichever function reads that first.
    index  = [{ Action = ["dynamodb:Query"], Resource = ["${aws_dynamodb_table.records.arn}/index/${local.index}"] }]
    backup = [{ Action = ["dynamodb:Scan"], Resource = [aws_dynamodb_table.records.arn] }]
    # Roles and the audit trail are the API's alone.
    keep_off_access = [{
      Effect    = "Deny"
      Action    = local.table_writes
      Resource  = [aws_dynamodb_table.records.arn]
      Condition = { "ForAnyValue:StringLike" = { "dynamodb:LeadingKeys" = ["ACCESS#*"] } }
    }]
    read_groups = [{
      Action    = ["dynamodb:GetItem"]
      Resource  = [aws_dynamodb_table.records.arn]
      Condition = { "ForAllValues:StringLike" = { "dynamodb:LeadingKeys" = ["APP#*"] } }
    }]
    start_machines  = [{ Action = ["states:StartExecution"], Resource = values(local.machine_arns) }]
    announce        = [{ Action = ["events:PutEvents"], Resource = [aws_cloudwatch_event_bus.changes.arn] }]
    registry        = [{ Action = ["ecr:DescribeRepositories", "ecr:DescribeImages"], Resource = ["${local.arn.ecr}:repository/*"] }]
    git_credentials = local.reading.git
    git_pull        = [{ Action = ["codecommit:GitPull"], Resource = var.codecommit_repository_arns }]
    git_push        = [{ Action = ["codecommit:GitPush"], Resource = var.codecommit_repository_arns }]
    clusters = [
      { Action = ["eks:DescribeCluster"], Resource = [local.any_cluster] },
      { Action = ["sts:AssumeRole"], Resource = var.cluster_role_arns },
    ]
    app_secrets  = local.reading.apps
    integrations = local.reading.integrations
    metrics      = [{ Action = ["aps:QueryMetrics"], Resource = ["arn:${local.partition}:aps:${var.region}:*:workspace/*"] }]
    toolkit = [
      { Action = ["events:PutEvents"], Resource = local.toolkit_bus_arns },
      { Action = ["sqs:SendMessage"], Resource = [for _ in local.toolkit : aws_sqs_queue.dead_letters["toolkit"].arn] },
      { Action = ["dynamodb:Query"], Resource = [for _ in local.toolkit : "${aws_dynamodb_table.records.arn}/index/${local.index}"] },
    ]
    # Names and version ids, and no value. This action cannot be limited to some secrets.
    list_secrets    = [{ Action = ["secretsmanager:ListSecrets"], Resource = ["*"] }]
    compare_secrets = [{ Action = ["secretsmanager:GetSecretValue"], Resource = [local.docker_infos_secrets] }]
    docker_infos = [{
      Action = [
        "secretsmanager:GetSecretValue", "secretsmanager:CreateSecret", "secretsmanager:PutSecretValue",
        "secretsmanager:UpdateSecretVersionStage", "secretsmanager:DeleteSecret", "secretsmanager:RestoreSecret",
      ]
      Resource = [local.docker_infos_secrets]
    }]
    builds = [
      {
        Action   = ["codebuild:StartBuild", "codebuild:BatchGetBuilds", "codebuild:ListBuildsForProject"]
        Resource = [for project in local.build_projects : "${local.arn.codebuild}:project/${project}"]
      },
      {
        Action   = ["logs:GetLogEvents"]
        Resource = [for project in local.build_projects : "${local.arn.logs}:log-group:/aws/codebuild/${project}:log-stream:*"]
      },
    ]
  }

  function_grants = {
    api               = ["table", "index", "backup", "registry", "git_credentials", "git_pull", "clusters", "compare_secrets", "list_secrets"]
    console           = []
    router            = ["table", "keep_off_access", "start_machines", "announce", "toolkit"]
    docker-infos-sync = ["read_groups", "docker_infos"]
    lifecycle         = ["table", "keep_off_access", "index"]
    provision         = ["table", "keep_off_access", "index", "builds"]
    git-update        = ["table", "keep_off_access", "index", "git_credentials", "git_pull", "git_push"]
    argocd-sync       = ["table", "keep_off_access", "index", "git_credentials", "git_pull", "clusters", "app_secrets"]
    rollout           = ["table", "keep_off_access", "index", "integrations", "metrics"]
    sweeper           = ["table", "keep_off_access", "index", "start_machines", "docker_infos", "list_secrets", "registry", "git_credentials", "git_pull", "integrations"]
  }

  # Lambda manages a VPC function's interfaces with the function's role. The denial keeps that from its code.
  interface_actions = [
    "ec2:CreateNetworkInterface", "ec2:DeleteNetworkInterface", "ec2:DescribeNetworkInterfaces", "ec2:DescribeSubnets",
    "ec2:AssignPrivateIpAddresses", "ec2:UnassignPrivateIpAddresses",
  ]
  vpc_statements = [
    { Action = local.interface_actions, Resource = ["*"] },
    { Effect = "Deny", Action = local.interface_actions, Resource = ["*"], Condition = { Null = { "lambda:SourceFunctionArn" = "false" } } },
  ]

  function_statements = {
    for name, grants in local.function_grants : name => flatten([
      { Action = ["logs:CreateLogStream", "logs:PutLogEvents"], Resource = ["${aws_cloudwatch_log_group.this["function/${name}"].arn}:*"] },
      [for grant in grants : local.grants[grant]],
      [for reader in keys(local.mappings) : local.reader_statements[reader] if reader == name],
      [for statement in local.vpc_statements : statement if contains(local.vpc_functions, name)],
    ])
  }
}

resource "aws_iam_role" "function" {
  for_each = local.functions

  name = "${var.name}-${each.key}"
  assume_role_policy = jsonencode({
    Version   = "2012-10-17"
    Statement = [{ Effect = "Allow", Action = "sts:AssumeRole", Principal = { Service = "lambda.amazonaws.com" } }]
  })
}

resource "aws_iam_role_policy" "function" {
  for_each = local.functions

  name = "function"
  role = aws_iam_role.function[each.key].name
  policy = jsonencode({
    Version   = "2012-10-17"
    Statement = [for it in local.function_statements[each.key] : merge({ Effect = "Allow" }, it) if length(it.Resource) > 0]
  })
}
