# Users sign in by name. With e-mail as the sign-in, an access token and so the audit trail would hold only a UUID.
resource "aws_cognito_user_pool" "operators" {
  count = local.uses_cognito ? 1 : 0

  name                = var.name
  user_pool_tier      = "ESSENTIALS"
  deletion_protection = var.deletion_protection ? "ACTIVE" : "INACTIVE"
  mfa_configuration   = var.cognito.require_mfa ? "ON" : "OPTIONAL"

  admin_create_user_config {
    allow_admin_create_user_only = true
  }

  software_token_mfa_configuration {
    enabled = true
  }

  username_configuration {
    case_sensitive = false
  }

  password_policy {
    minimum_length                   = 14
    temporary_password_validity_days = 7
  }

  account_recovery_setting {
    recovery_mechanism {
      name     = "verified_email"
      priority = 1
    }
  }
}

resource "aws_cognito_user_pool_domain" "operators" {
  count = local.uses_cognito ? 1 : 0

  domain       = "${var.name}-${local.account}"
  user_pool_id = aws_cognito_user_pool.operators[0].id
  # The classic pages ignore prompt=login, and would sign the last person in again.
  managed_login_version = 2
}

# Managed login has no pages for a client that has no style.
resource "aws_cognito_managed_login_branding" "cli" {
  count = local.uses_cognito ? 1 : 0

  user_pool_id                = aws_cognito_user_pool_domain.operators[0].user_pool_id
  client_id                   = aws_cognito_user_pool_client.cli[0].id
  use_cognito_provided_values = true
}

resource "aws_cognito_user_group" "role" {
  for_each = toset(local.uses_cognito ? ["tenantry-viewer", "tenantry-operator", var.admin_group] : [])

  name         = each.key
  user_pool_id = aws_cognito_user_pool.operators[0].id
}

resource "aws_cognito_resource_server" "api" {
  count = local.uses_cognito ? 1 : 0

  identifier   = "tenantry"
  name         = "Tenantry"
  user_pool_id = aws_cognito_user_pool.operators[0].id

  scope {
    scope_name        = "api"
    scope_description = "Call the API with the roles of the user's groups"
  }

  scope {
    scope_name        = "deployer"
    scope_description = "Set a tag and propagate it"
  }

  scope {
    scope_name        = "sign-up"
    scope_description = "Create a tenant"
  }

  dynamic "scope" {
    for_each = var.cognito.ci_groups

    content {
      scope_name        = "deployer:${scope.value}"
      scope_description = "Deploy to ${scope.value} alone"
    }
  }
}

# The CLI and the console share this client. The other scopes are roles in themselves, so it cannot ask for them.
resource "aws_cognito_user_pool_client" "cli" {
  count = local.uses_cognito ? 1 : 0

  name                                 = "cli"
  user_pool_id                         = aws_cognito_resource_server.api[0].user_pool_id
  generate_secret                      = false
  allowed_oauth_flows_user_pool_client = true
  allowed_oauth_flows                  = ["code"]
  allowed_oauth_scopes                 = local.login_scopes
  callback_urls                        = ["http://localhost:7879/callback", "${local.console_url}callback"]
  logout_urls                          = [local.console_url]
  supported_identity_providers         = ["COGNITO"]
  explicit_auth_flows                  = ["ALLOW_REFRESH_TOKEN_AUTH"]
  prevent_user_existence_errors        = "ENABLED"
  enable_token_revocation              = true
  access_token_validity                = 1
  refresh_token_validity               = 12

  token_validity_units {
    access_token  = "hours"
    refresh_token = "hours"
  }
}

resource "aws_cognito_user_pool_client" "ci" {
  count = local.uses_cognito && var.cognito.ci_client ? 1 : 0

  name                                 = "ci"
  user_pool_id                         = aws_cognito_resource_server.api[0].user_pool_id
  generate_secret                      = true
  allowed_oauth_flows_user_pool_client = true
  allowed_oauth_flows                  = ["client_credentials"]
  allowed_oauth_scopes                 = [local.scopes.deployer]
  explicit_auth_flows                  = ["ALLOW_REFRESH_TOKEN_AUTH"]
}

resource "aws_cognito_user_pool_client" "group_ci" {
  for_each = local.group_scopes

  name                                 = "ci-${each.key}"
  user_pool_id                         = aws_cognito_resource_server.api[0].user_pool_id
  generate_secret                      = true
  allowed_oauth_flows_user_pool_client = true
  allowed_oauth_flows                  = ["client_credentials"]
  allowed_oauth_scopes                 = [each.value]
  explicit_auth_flows                  = ["ALLOW_REFRESH_TOKEN_AUTH"]
}

resource "aws_cognito_user_pool_client" "sign_up" {
  count = local.uses_cognito && var.cognito.sign_up_client ? 1 : 0

  name                                 = "sign-up"
  user_pool_id                         = aws_cognito_resource_server.api[0].user_pool_id
  generate_secret                      = true
  allowed_oauth_flows_user_pool_client = true
  allowed_oauth_flows                  = ["client_credentials"]
  allowed_oauth_scopes                 = [local.scopes.sign_up]
  explicit_auth_flows                  = ["ALLOW_REFRESH_TOKEN_AUTH"]
}
