locals {
  # A step must end before its task times out (330 s), and so before its lease does (360 s).
  step_timeout = 300

  # libgit2 packs a commit in memory, and CPU comes with memory, so the functions that use Git get more.
  # The API also runs Helm and Kustomize, and has a whole CPU at this size.
  functions = {
    api               = { memory = 1769, timeout = 29, in_vpc = true }
    console           = { memory = 128, timeout = 5, in_vpc = false }
    router            = { memory = 256, timeout = 120, in_vpc = false }
    docker-infos-sync = { memory = 256, timeout = 120, in_vpc = false }
    lifecycle         = { memory = 512, timeout = local.step_timeout, in_vpc = false }
    provision         = { memory = 512, timeout = local.step_timeout, in_vpc = false }
    git-update        = { memory = 2048, timeout = local.step_timeout, in_vpc = true }
    argocd-sync       = { memory = 1024, timeout = local.step_timeout, in_vpc = true }
    rollout           = { memory = 512, timeout = local.step_timeout, in_vpc = true }
    sweeper           = { memory = 1024, timeout = 240, in_vpc = true }
  }
  vpc_functions = [for name, function in local.functions : name if function.in_vpc && var.vpc != null]

  secrets_environment  = { SECRET_PREFIX = var.name }
  machines_environment = { PIPELINE_ARN = local.machine_arns.pipeline, ROLLOUT_ARN = local.machine_arns.rollout }
  environments = {
    api = merge(local.secrets_environment, {
      OIDC_ISSUER          = local.sign_in.issuer
      OIDC_CLIENT_ID       = local.sign_in.client_id
      OIDC_SCOPES          = join(" ", local.login_scopes)
      GROUPS_CLAIM         = local.sign_in.groups_claim
      ADMIN_GROUP          = var.admin_group
      AUDIT_RETENTION_DAYS = tostring(var.retention_days.audit)
    })
    console           = { SIGN_IN_ORIGINS = join(" ", local.sign_in_origins) }
    router            = merge(local.machines_environment, local.toolkit_environment, { EVENT_BUS = aws_cloudwatch_event_bus.changes.name })
    docker-infos-sync = local.secrets_environment
    lifecycle         = {}
    provision         = { BUILD_PROJECT = aws_codebuild_project.provision.name }
    git-update        = local.secrets_environment
    argocd-sync       = local.secrets_environment
    rollout           = local.secrets_environment
    sweeper           = merge(local.secrets_environment, local.machines_environment)
  }
}

# Lambda unpacks it at /opt, and has /opt/bin on the PATH.
resource "aws_lambda_layer_version" "renderers" {
  layer_name               = "${var.name}-renderers"
  description              = "Helm and Kustomize, with which templates are checked"
  license_info             = "Apache-2.0"
  compatible_runtimes      = ["provided.al2023"]
  compatible_architectures = [var.package.architecture]
  filename                 = "${var.package.directory}/renderers.zip"
  source_code_hash         = filebase64sha256("${var.package.directory}/renderers.zip")
}

resource "aws_lambda_function" "this" {
  #checkov:skip=CKV_AWS_50:The functions send no traces. Their logs carry the tenant, rollout and execution.
  #checkov:skip=CKV_AWS_115:A new account has no concurrency to reserve. The gateway and the leases bound it.
  #checkov:skip=CKV_AWS_116:The stream readers and the rules have the dead-letter queues. Other calls are synchronous.
  #checkov:skip=CKV_AWS_117:A VPC is optional, because only private Git hosts and clusters need one.
  #checkov:skip=CKV_AWS_173:The environment holds names, never secrets.
  #checkov:skip=CKV_AWS_272:Whoever applies this root also builds the zips.
  for_each = local.functions

  function_name    = "${var.name}-${each.key}"
  role             = aws_iam_role.function[each.key].arn
  runtime          = "provided.al2023"
  handler          = "bootstrap"
  architectures    = [var.package.architecture]
  filename         = "${var.package.directory}/${each.key}.zip"
  source_code_hash = filebase64sha256("${var.package.directory}/${each.key}.zip")
  layers           = contains(["api", "sweeper"], each.key) ? [aws_lambda_layer_version.renderers.arn] : []
  memory_size      = each.value.memory
  timeout          = each.value.timeout

  environment {
    variables = merge(
      var.extra_environment,
      local.environments[each.key],
      each.key == "console" ? {} : { TABLE_NAME = aws_dynamodb_table.records.name },
      # The SDK puts this in each call's user agent, so that a call can be traced to its function.
      { AWS_SDK_UA_APP_ID = "${var.name}-${each.key}" },
    )
  }

  # The functions write JSON themselves.
  logging_config {
    log_format = "Text"
    log_group  = aws_cloudwatch_log_group.this["function/${each.key}"].name
  }

  dynamic "vpc_config" {
    for_each = contains(local.vpc_functions, each.key) ? [var.vpc] : []

    content {
      subnet_ids         = vpc_config.value.subnet_ids
      security_group_ids = vpc_config.value.security_group_ids
    }
  }

  # Lambda checks the role's rights when it attaches a function to a VPC or a stream.
  depends_on = [aws_iam_role_policy.function]
}
