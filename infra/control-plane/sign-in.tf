# One description of the issuer, whoever it is, for the gateway and the api and console functions.
locals {
  uses_cognito = var.oidc == null

  # Cognito's token and revocation endpoints are here, and not at its issuer.
  cognito_origins = [for it in aws_cognito_user_pool_domain.operators : "https://${it.domain}.auth.${var.region}.amazoncognito.com"]

  sign_in = local.uses_cognito ? {
    issuer          = "https://${aws_cognito_user_pool.operators[0].endpoint}"
    client_id       = aws_cognito_user_pool_client.cli[0].id
    groups_claim    = "cognito:groups"
    extra_audiences = tolist(concat(aws_cognito_user_pool_client.ci[*].id, aws_cognito_user_pool_client.sign_up[*].id, values(aws_cognito_user_pool_client.group_ci)[*].id))
    extra_origins   = tolist(local.cognito_origins)
    } : {
    issuer          = var.oidc.issuer
    client_id       = var.oidc.client_id
    groups_claim    = var.oidc.groups_claim
    extra_audiences = var.oidc.extra_audiences
    extra_origins   = var.oidc.extra_origins
  }
  sign_in_origins = distinct(concat([regex("^https?://[^/]+", local.sign_in.issuer)], local.sign_in.extra_origins))

  scopes       = { api = "tenantry/api", deployer = "tenantry/deployer", sign_up = "tenantry/sign-up" }
  group_scopes = { for group in var.cognito.ci_groups : group => "${local.scopes.deployer}:${group}" if local.uses_cognito }
  api_scopes   = coalesce(try(var.oidc.api_scopes, null), tolist(concat(values(local.scopes), values(local.group_scopes))))
  login_scopes = coalesce(try(var.oidc.login_scopes, null), tolist(["openid", "email", local.scopes.api]))
}
