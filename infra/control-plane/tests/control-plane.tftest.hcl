mock_provider "time" {}

mock_provider "aws" {
  mock_data "aws_caller_identity" {
    defaults = { account_id = "111122223333" }
  }
  mock_data "aws_partition" {
    defaults = { partition = "aws" }
  }
  mock_resource "aws_iam_role" {
    defaults = { arn = "arn:aws:iam::111122223333:role/mock" }
  }
  mock_resource "aws_iam_policy" {
    defaults = { arn = "arn:aws:iam::111122223333:policy/mock" }
  }
  mock_resource "aws_s3_bucket" {
    defaults = { arn = "arn:aws:s3:::source" }
  }
  mock_resource "aws_sqs_queue" {
    defaults = { arn = "arn:aws:sqs:eu-west-1:111122223333:dead-letters" }
  }
  mock_resource "aws_cloudwatch_log_group" {
    defaults = { arn = "arn:aws:logs:eu-west-1:111122223333:log-group:mock" }
  }
  mock_resource "aws_cloudwatch_event_rule" {
    defaults = { arn = "arn:aws:events:eu-west-1:111122223333:rule/mock" }
  }
  mock_resource "aws_lambda_function" {
    defaults = { arn = "arn:aws:lambda:eu-west-1:111122223333:function:mock" }
  }
  mock_resource "aws_lambda_layer_version" {
    defaults = { arn = "arn:aws:lambda:eu-west-1:111122223333:layer:renderers:1" }
  }
  mock_resource "aws_apigatewayv2_api" {
    defaults = {
      api_endpoint  = "https://mock.execute-api.eu-west-1.amazonaws.com"
      execution_arn = "arn:aws:execute-api:eu-west-1:111122223333:mock"
    }
  }
  mock_resource "aws_cognito_user_pool" {
    defaults = { id = "eu-west-1_pool", endpoint = "cognito-idp.eu-west-1.amazonaws.com/eu-west-1_pool" }
  }
  mock_resource "aws_dynamodb_table" {
    defaults = {
      arn        = "arn:aws:dynamodb:eu-west-1:111122223333:table/records"
      stream_arn = "arn:aws:dynamodb:eu-west-1:111122223333:table/records/stream/now"
    }
  }
}

variables {
  region       = "eu-west-1"
  state_bucket = "state"
  package      = { directory = "tests/package", architecture = "arm64" }
}

run "the_table_survives_mistakes" {
  assert {
    condition     = aws_dynamodb_table.records.deletion_protection_enabled && one(aws_dynamodb_table.records.point_in_time_recovery).enabled
    error_message = "The table needs deletion protection and point-in-time recovery."
  }
  assert {
    condition     = aws_dynamodb_table.records.stream_view_type == "NEW_AND_OLD_IMAGES" && one(aws_dynamodb_table.records.ttl).attribute_name == "ttl"
    error_message = "The stream and the expiry must be what the functions expect."
  }
}

run "only_what_saves_groups_has_helm_and_kustomize" {
  assert {
    condition     = [for name, it in aws_lambda_function.this : name if contains(it.layers, aws_lambda_layer_version.renderers.arn)] == ["api", "sweeper"]
    error_message = "The API needs the layer, and the sweeper for promotions. No other function does."
  }
  assert {
    condition     = one(aws_lambda_layer_version.renderers.compatible_architectures) == one(aws_lambda_function.this["api"].architectures)
    error_message = "The layer must be for the API's architecture."
  }
}

run "a_pipe_feeds_the_router_by_default" {
  assert {
    condition     = length(aws_pipes_pipe.router) == 1 && keys(aws_lambda_event_source_mapping.stream) == ["docker-infos-sync"]
    error_message = "The stream must have two readers."
  }
  assert {
    condition     = time_sleep.pipe_access[0].triggers.policy == sha256(aws_iam_role_policy.pipe[0].policy)
    error_message = "The Pipe must wait for a new policy, which names the stream."
  }
  assert {
    condition = alltrue([for it in [one(one(aws_pipes_pipe.router[0].source_parameters).dynamodb_stream_parameters)] :
      it.starting_position == "TRIM_HORIZON" && it.maximum_retry_attempts == 5 && it.maximum_record_age_in_seconds == 3600
      && it.on_partial_batch_item_failure == "AUTOMATIC_BISECT" && one(it.dead_letter_config).arn == aws_sqs_queue.dead_letters["router"].arn
    ])
    error_message = "A bad record must end in the dead-letter queue, and not hold its shard."
  }
  assert {
    condition = [for it in one(one(aws_pipes_pipe.router[0].source_parameters).filter_criteria).filter : jsondecode(it.pattern).dynamodb] == [
      { Keys = { SK = { S = ["METADATA#DEFAULT"] } }, NewImage = { status = { S = ["READY"] } } },
      { Keys = { PK = { S = [{ prefix = "ROLLOUT#" }] }, SK = { S = ["METADATA#DEFAULT"] } } },
      { Keys = { SK = { S = ["STATE"] } }, NewImage = { claim = { NULL = [{ exists = true }] } } },
    ]
    error_message = "The router needs waiting requests, rollouts and released claims."
  }
  assert {
    condition = jsondecode(one(one(aws_lambda_event_source_mapping.stream["docker-infos-sync"].filter_criteria).filter).pattern) == {
      dynamodb = { Keys = { PK = { S = [{ prefix = "APP#" }] }, SK = { S = ["METADATA#DEFAULT"] } } }
    }
    error_message = "A removal has no new image, so the filter for groups may look only at keys."
  }
  assert {
    condition     = toset([for name, it in aws_iam_role_policy.function : name if contains(flatten(jsondecode(it.policy).Statement[*].Action), "dynamodb:GetRecords")]) == toset(["docker-infos-sync"])
    error_message = "Behind a Pipe, the router does not read the stream."
  }
}

run "nothing_stays_in_flight" {
  assert {
    condition = alltrue(flatten([for machine in aws_sfn_state_machine.this : [
      for state in jsondecode(machine.definition).States : [
        for name in ["lifecycle", "provision", "git-update", "argocd-sync", "rollout"] : aws_lambda_function.this[name].timeout + 30 <= state.TimeoutSeconds
      ] if state.Type == "Task"
    ]]))
    error_message = "A step must end well before its task times out, or it could outlive its lease."
  }
  assert {
    condition     = aws_cloudwatch_event_rule.sweeper["schedule"].schedule_expression == "rate(5 minutes)" && aws_lambda_function.this["sweeper"].timeout < 300
    error_message = "A sweep must run every five minutes, and end before the next."
  }
  assert {
    condition = jsondecode(aws_cloudwatch_event_rule.sweeper["failures"].event_pattern).detail == {
      status          = ["FAILED", "TIMED_OUT", "ABORTED"]
      stateMachineArn = [for it in aws_sfn_state_machine.this : "arn:aws:states:eu-west-1:111122223333:stateMachine:${it.name}"]
    }
    error_message = "An execution of either machine that dies must wake the sweeper."
  }
  assert {
    condition     = [for it in aws_cloudwatch_event_target.sweeper : length(it.dead_letter_config)] == [1, 1, 1, 1]
    error_message = "Each rule needs a dead-letter queue."
  }
  assert {
    condition = alltrue([for queue in aws_sqs_queue.dead_letters :
      contains([for alarm in aws_cloudwatch_metric_alarm.this : lookup(alarm.dimensions, "QueueName", "")], queue.name)
    ])
    error_message = "Each dead-letter queue needs an alarm."
  }
}

run "functions_have_only_their_own_rights" {
  assert {
    condition     = !anytrue([for action in flatten([for it in aws_iam_role_policy.function : jsondecode(it.policy).Statement[*].Action]) : strcontains(action, "*")])
    error_message = "No function may have a wildcard action."
  }
  assert {
    condition     = toset(flatten([for it in aws_iam_role_policy.function : [for s in jsondecode(it.policy).Statement : s.Action if contains(s.Resource, "*")]])) == toset(["dynamodb:ListStreams", "secretsmanager:ListSecrets"])
    error_message = "Only an action that takes no resource may be on every resource."
  }
  assert {
    condition     = toset([for name, it in aws_iam_role_policy.function : name if contains(flatten(jsondecode(it.policy).Statement[*].Action), "codecommit:GitPull")]) == toset([])
    error_message = "Without repositories there must be no CodeCommit statement, since IAM refuses an empty one."
  }
  assert {
    condition     = alltrue([for it in aws_lambda_function.this : length(it.vpc_config) == 0]) && length(aws_codebuild_project.provision.vpc_config) == 0
    error_message = "Nothing joins a VPC unless asked."
  }
}

run "two_functions_reach_clusters" {
  assert {
    condition = { for name, it in aws_iam_role_policy.function : name => flatten([for s in jsondecode(it.policy).Statement : s.Resource if contains(s.Action, "eks:DescribeCluster")]) if strcontains(it.policy, "eks:") } == {
      api         = ["arn:aws:eks:*:111122223333:cluster/*"]
      argocd-sync = ["arn:aws:eks:*:111122223333:cluster/*"]
    }
    error_message = "Only api and argocd-sync may look a cluster up, and only in this account."
  }
  assert {
    condition = alltrue([for folder in ["tenant-secrets", "group-secrets"] :
      [for name, it in aws_iam_role_policy.function : name if strcontains(it.policy, ":secret:tenantry/${folder}/*")] == ["argocd-sync"]
    ])
    error_message = "Only argocd-sync may read apps' secrets."
  }
  assert {
    condition     = one(aws_lambda_function.this["argocd-sync"].environment).variables.SECRET_PREFIX == "tenantry"
    error_message = "It must look for them where its role may read."
  }
}

run "builds_cannot_leave_their_fence" {
  assert {
    condition = one([for it in jsondecode(aws_iam_role_policy.build.policy).Statement : it.Resource if it.Effect == "Allow" && contains(try(it.Action, []), "s3:PutObject")]) == [
      "arn:aws:s3:::state/tenantry/tenants/*", "arn:aws:s3:::state/tenantry/planes/*",
    ]
    error_message = "A build may write only the state of tenants and planes."
  }
  assert {
    condition = alltrue(flatten([for policy in aws_iam_policy.build : [for it in jsondecode(policy.policy).Statement : [
      for resource in it.Resource : can(regex(":(role|policy|instance-profile)/(tenantry|aws-service-role)/", resource))
    ] if anytrue([for action in it.Action : can(regex("^iam:[^G]", action))])]]))
    error_message = "A build may change IAM only under the installation's path."
  }
  assert {
    condition = alltrue([for it in concat(values(aws_iam_role.function), values(aws_iam_role.machine), aws_iam_role.pipe, [aws_iam_role.build, aws_iam_policy.boundary]) :
      startswith(it.name, "tenantry-") && it.path != "/tenantry/"
    ])
    error_message = "The control plane's roles and the boundary must be outside that path, under names that the fence covers."
  }
  assert {
    condition = one([for it in jsondecode(aws_iam_role_policy.build.policy).Statement : it.Condition if it.Effect == "Deny" && contains(try(it.Action, []), "iam:CreateRole")]) == {
      ArnNotEquals = { "iam:PermissionsBoundary" = "arn:aws:iam::111122223333:policy/${aws_iam_policy.boundary.name}" }
    }
    error_message = "A role without the boundary must be refused."
  }
  assert {
    condition     = one([for it in jsondecode(aws_iam_role_policy.build.policy).Statement : it.Effect if contains(try(it.Action, []), "iam:DeleteRolePermissionsBoundary")]) == "Deny"
    error_message = "A build must not lift the boundary."
  }
  assert {
    condition = alltrue([for policy in [aws_iam_role_policy.build.policy, aws_iam_policy.boundary.policy] : length(setsubtract(
      ["arn:aws:iam::111122223333:role/tenantry-*", "arn:aws:iam::111122223333:policy/tenantry-boundary", "${aws_dynamodb_table.records.arn}*", aws_secretsmanager_secret.git_credentials.arn],
      flatten([for it in jsondecode(policy).Statement : it.Resource if it.Effect == "Deny" && can(it.NotAction)])
    )) == 0])
    error_message = "Builds and their roles must be denied the control plane's roles, table and Git credentials."
  }
  assert {
    condition = toset(one(aws_codebuild_project.provision.environment).environment_variable[*].name) == toset([
      "STATE_BUCKET", "INSTALLATION", "PERMISSIONS_BOUNDARY_ARN", "CONTROL_PLANE_ROLE_ARNS", "CONTROL_PLANE_CIDRS",
      "TERRAFORM", "TERRAFORM_VERSION",
    ])
    error_message = "The project must set what the build script reads."
  }
}

run "cognito_is_the_default_issuer" {
  assert {
    condition     = one(aws_apigatewayv2_authorizer.jwt.jwt_configuration).issuer == "https://cognito-idp.eu-west-1.amazonaws.com/eu-west-1_pool" && one(aws_lambda_function.this["api"].environment).variables.GROUPS_CLAIM == "cognito:groups"
    error_message = "The gateway and the API must trust the pool."
  }
  assert {
    condition = (
      aws_cognito_user_pool_domain.operators[0].managed_login_version == 2 &&
      aws_cognito_managed_login_branding.cli[0].client_id == aws_cognito_user_pool_client.cli[0].id &&
      aws_cognito_user_pool_client.cli[0].logout_urls == toset([output.console_url])
    )
    error_message = "Signing out needs managed login, its style, and a page to come back to."
  }
  assert {
    condition     = one(aws_cognito_user_pool.operators[0].admin_create_user_config).allow_admin_create_user_only && aws_cognito_user_pool.operators[0].mfa_configuration == "ON"
    error_message = "Nobody may sign up, or sign in without a second factor."
  }
  assert {
    condition     = keys(aws_cognito_user_group.role) == ["tenantry-admin", "tenantry-operator", "tenantry-viewer"]
    error_message = "Each role for people needs its group."
  }
  assert {
    condition     = aws_cognito_user_pool_client.cli[0].allowed_oauth_scopes == toset(["openid", "email", "tenantry/api"]) && one(aws_lambda_function.this["api"].environment).variables.OIDC_SCOPES == "openid email tenantry/api"
    error_message = "People get the scopes that login asks for, and never the deployer's."
  }
  assert {
    condition     = length(aws_cognito_user_pool_client.ci) == 0
    error_message = "A client with a secret must be asked for."
  }
  assert {
    condition     = keys(aws_apigatewayv2_route.open) == ["GET /v1/auth", "GET /v1/health", "POST /v1/app-planes/{id}/webhook"]
    error_message = "Only three routes of the API are open."
  }
  assert {
    condition     = aws_apigatewayv2_route.signed_in.authorization_type == "JWT" && aws_apigatewayv2_route.signed_in.authorization_scopes == toset(["tenantry/api", "tenantry/deployer", "tenantry/sign-up"])
    error_message = "Every other route needs a token with a scope."
  }
}

run "the_console_is_open_and_reaches_nothing" {
  assert {
    condition = { for key, it in aws_apigatewayv2_route.console : key => [it.authorization_type, it.target] } == {
      for key in ["GET /", "GET /console", "GET /console/{proxy+}"] : key => ["NONE", "integrations/${aws_apigatewayv2_integration.console.id}"]
    }
    error_message = "The page's three routes need no token, and must not lead to the API."
  }
  assert {
    condition     = aws_apigatewayv2_integration.console.integration_uri == aws_lambda_function.this["console"].invoke_arn && aws_lambda_permission.console.function_name == "tenantry-console"
    error_message = "The gateway must call the console function, and be allowed to."
  }
  assert {
    condition     = flatten(jsondecode(aws_iam_role_policy.function["console"].policy).Statement[*].Action) == ["logs:CreateLogStream", "logs:PutLogEvents"]
    error_message = "Anyone can call it, so it may only write its log."
  }
  assert {
    condition     = [for name, it in aws_lambda_function.this : name if !contains(keys(one(it.environment).variables), "TABLE_NAME")] == ["console"]
    error_message = "Every function but the console needs the table's name."
  }
  assert {
    condition     = one(aws_lambda_function.this["console"].environment).variables.SIGN_IN_ORIGINS == "https://cognito-idp.eu-west-1.amazonaws.com https://tenantry-111122223333.auth.eu-west-1.amazoncognito.com"
    error_message = "The page must reach the pool's discovery document and its token endpoint."
  }
  assert {
    condition     = output.token_url == "https://tenantry-111122223333.auth.eu-west-1.amazoncognito.com/oauth2/token"
    error_message = "The token endpoint is on the hosted domain."
  }
  assert {
    condition     = output.console_url == "${output.api_url}/console/" && aws_cognito_user_pool_client.cli[0].callback_urls == toset(["http://localhost:7879/callback", "${output.api_url}/console/callback"])
    error_message = "Sign-in must return to the CLI or the console, and nowhere else."
  }
}

run "a_mapping_replaces_the_pipe" {
  variables {
    stream_delivery = "mapping"
  }

  assert {
    condition     = length(aws_pipes_pipe.router) == 0 && keys(aws_lambda_event_source_mapping.stream) == ["docker-infos-sync", "router"]
    error_message = "The stream must still have two readers."
  }
  assert {
    condition = alltrue([for it in aws_lambda_event_source_mapping.stream :
      it.starting_position == "TRIM_HORIZON" && it.maximum_retry_attempts == 5 && it.maximum_record_age_in_seconds == 3600
      && it.bisect_batch_on_function_error && length(one(it.destination_config).on_failure) == 1
    ])
    error_message = "A bad record must end in the dead-letter queue, and not hold its shard."
  }
  assert {
    condition     = length(one(aws_lambda_event_source_mapping.stream["router"].filter_criteria).filter) == 3 && toset([for name, it in aws_iam_role_policy.function : name if contains(flatten(jsondecode(it.policy).Statement[*].Action), "dynamodb:GetRecords")]) == toset(["docker-infos-sync", "router"])
    error_message = "The router needs the Pipe's filters and rights."
  }
}

run "a_ci_client_is_only_a_deployer" {
  variables {
    cognito = { ci_client = true }
  }

  assert {
    condition     = aws_cognito_user_pool_client.ci[0].allowed_oauth_scopes == toset(["tenantry/deployer"]) && aws_cognito_user_pool_client.ci[0].allowed_oauth_flows == toset(["client_credentials"])
    error_message = "CI gets the deployer scope and no other."
  }
  assert {
    condition     = contains(one(aws_apigatewayv2_authorizer.jwt.jwt_configuration).audience, output.ci_client_id)
    error_message = "The gateway must accept its tokens."
  }
}

run "an_own_issuer_replaces_cognito" {
  variables {
    oidc = {
      issuer          = "https://id.example.com"
      client_id       = "cli"
      groups_claim    = "roles"
      extra_audiences = ["api://tenantry"]
      login_scopes    = ["openid", "manage"]
      api_scopes      = ["manage"]
    }
  }

  assert {
    condition     = length(aws_cognito_user_pool.operators) == 0 && length(aws_cognito_user_group.role) == 0 && output.user_pool_id == null
    error_message = "There must be no pool."
  }
  assert {
    condition     = one(aws_apigatewayv2_authorizer.jwt.jwt_configuration).issuer == "https://id.example.com" && one(aws_apigatewayv2_authorizer.jwt.jwt_configuration).audience == toset(["cli", "api://tenantry"]) && aws_apigatewayv2_route.signed_in.authorization_scopes == toset(["manage"])
    error_message = "The gateway must trust that issuer."
  }
  assert {
    condition     = [for name in ["OIDC_ISSUER", "OIDC_CLIENT_ID", "OIDC_SCOPES", "GROUPS_CLAIM"] : one(aws_lambda_function.this["api"].environment).variables[name]] == ["https://id.example.com", "cli", "openid manage", "roles"]
    error_message = "The API must send logins there."
  }
  assert {
    condition     = one(aws_lambda_function.this["console"].environment).variables.SIGN_IN_ORIGINS == "https://id.example.com"
    error_message = "The console may call that issuer and no other."
  }
}

run "an_own_issuer_may_span_origins" {
  variables {
    oidc = {
      issuer        = "https://id.example.com:8443/realms/staff"
      client_id     = "cli"
      groups_claim  = "groups"
      extra_origins = ["https://tokens.example.com", "https://id.example.com:8443"]
    }
  }

  assert {
    condition     = one(aws_lambda_function.this["console"].environment).variables.SIGN_IN_ORIGINS == "https://id.example.com:8443 https://tokens.example.com"
    error_message = "The console needs each origin once, with its port and without the issuer's path."
  }
}

run "a_vpc_and_the_longest_names" {
  variables {
    name = "sixteencharacter"
    vpc  = { id = "vpc-0123456789abcdef0", subnet_ids = ["subnet-1", "subnet-2"], security_group_ids = ["sg-1"] }
  }

  assert {
    condition     = [for name, it in aws_lambda_function.this : name if length(it.vpc_config) == 1] == ["api", "argocd-sync", "git-update", "rollout", "sweeper"] && one(aws_codebuild_project.provision.vpc_config).vpc_id == var.vpc.id
    error_message = "What reaches Git, a cluster or Prometheus must join the VPC."
  }
  assert {
    condition     = toset([for name, it in aws_iam_role_policy.function : name if contains(flatten(jsondecode(it.policy).Statement[*].Action), "ec2:CreateNetworkInterface")]) == toset(["api", "argocd-sync", "git-update", "rollout", "sweeper"])
    error_message = "Only those functions need interfaces."
  }
  assert {
    condition     = alltrue([for it in concat(values(aws_iam_policy.build), [aws_iam_policy.boundary]) : length(it.policy) < 5900]) && length(aws_iam_role_policy.build.policy) < 10000
    error_message = "Policies must fit IAM's limits, with room for ARNs longer than the mocks'."
  }
}

run "extras_reach_only_whom_they_are_for" {
  variables {
    codecommit_repository_arns = ["arn:aws:codecommit:eu-west-1:111122223333:tenants"]
    cluster_role_arns          = ["arn:aws:iam::444455556666:role/tenantry"]
    retention_days             = { logs = 7, audit = 30 }
    extra_environment          = { TENANTRY_LOG = "debug", TABLE_NAME = "another" }
    builds = {
      extra_projects         = ["own"]
      extra_policy_arns      = ["arn:aws:iam::111122223333:policy/own"]
      extra_boundary_actions = ["rds-db:connect"]
    }
  }

  assert {
    condition     = toset([for name, it in aws_iam_role_policy.function : name if contains(flatten(jsondecode(it.policy).Statement[*].Action), "codecommit:GitPull")]) == toset(["api", "argocd-sync", "git-update", "sweeper"]) && toset([for name, it in aws_iam_role_policy.function : name if contains(flatten(jsondecode(it.policy).Statement[*].Action), "codecommit:GitPush")]) == toset(["git-update"])
    error_message = "Only git-update may push."
  }
  assert {
    condition     = [for name, it in aws_iam_role_policy.function : name if strcontains(it.policy, "444455556666:role/tenantry")] == ["api", "argocd-sync"]
    error_message = "Only what reaches clusters may assume their roles."
  }
  assert {
    condition     = [for name, it in aws_iam_role_policy.function : name if strcontains(it.policy, "project/own")] == ["provision"]
    error_message = "Only provision may start another project."
  }
  assert {
    condition     = keys(aws_iam_role_policy_attachment.build_extra) == ["arn:aws:iam::111122223333:policy/own"] && strcontains(aws_iam_policy.boundary.policy, "rds-db:connect")
    error_message = "Own roots must get their rights."
  }
  assert {
    condition     = alltrue([for it in aws_cloudwatch_log_group.this : it.retention_in_days == 7]) && one(aws_lambda_function.this["api"].environment).variables.AUDIT_RETENTION_DAYS == "30"
    error_message = "One variable sets every retention."
  }
  assert {
    condition     = one(aws_lambda_function.this["api"].environment).variables.TENANTRY_LOG == "debug" && one(aws_lambda_function.this["api"].environment).variables.TABLE_NAME == "tenantry-records"
    error_message = "Extra variables are added, and replace nothing."
  }
}

run "removal_starts_with_the_triggers" {
  variables {
    triggers_enabled    = false
    deletion_protection = false
  }

  assert {
    condition = alltrue(concat(
      [aws_pipes_pipe.router[0].desired_state == "STOPPED", !aws_dynamodb_table.records.deletion_protection_enabled],
      [for it in aws_lambda_event_source_mapping.stream : !it.enabled],
      [for it in aws_cloudwatch_event_rule.sweeper : it.state == "DISABLED"],
    ))
    error_message = "Nothing may start work, and the table must be free to go."
  }
}

run "bad_input_is_refused" {
  command = plan

  variables {
    name            = "acme-dev"
    stream_delivery = "bus"
    admin_group     = "site admins"
    oidc            = { issuer = "https://id.example.com", client_id = "cli", groups_claim = "groups", api_scopes = [] }
    builds          = { extra_boundary_actions = ["iam:*"] }
  }

  expect_failures = [var.name, var.stream_delivery, var.admin_group, var.oidc, var.builds]
}

run "an_origin_has_no_path" {
  command = plan

  variables {
    oidc = { issuer = "https://id.example.com", client_id = "cli", groups_claim = "groups", extra_origins = ["https://tokens.example.com/oauth2"] }
  }

  expect_failures = [var.oidc]
}

run "an_origin_has_no_wildcard" {
  command = plan

  variables {
    oidc = { issuer = "https://id.example.com", client_id = "cli", groups_claim = "groups", extra_origins = ["https://*.example.com"] }
  }

  expect_failures = [var.oidc]
}

run "an_issuer_has_one_host" {
  command = plan

  variables {
    oidc = { issuer = "https://id.example.com https://tokens.example.com", client_id = "cli", groups_claim = "groups" }
  }

  expect_failures = [var.oidc]
}
