output "api_url" {
  description = "The CLI's TENANTRY_URL."
  value       = aws_apigatewayv2_api.this.api_endpoint
}

output "console_url" {
  description = "Where to open the admin console."
  value       = local.console_url
}

output "user_pool_id" {
  description = "The Cognito pool in which to create users, unless you have your own issuer."
  value       = one(aws_cognito_user_pool.operators[*].id)
}

output "ci_client_id" {
  description = "The Cognito client for CI, if you asked for one."
  value       = one(aws_cognito_user_pool_client.ci[*].id)
}

output "ci_client_ids" {
  description = "The Cognito client for each of cognito.ci_groups."
  value       = { for group, client in aws_cognito_user_pool_client.group_ci : group => client.id }
}

output "sign_up_client_id" {
  description = "The Cognito client for your sign-up service, if you asked for one."
  value       = one(aws_cognito_user_pool_client.sign_up[*].id)
}

output "token_url" {
  description = "Where either client's secret is traded for a token."
  value       = one([for origin in local.cognito_origins : "${origin}/oauth2/token"])
}

output "git_credentials_secret" {
  description = "The secret in which to put credentials for Git hosts."
  value       = aws_secretsmanager_secret.git_credentials.name
}

output "table_name" {
  description = "The table, for other programs that write requests."
  value       = aws_dynamodb_table.records.name
}

output "event_bus" {
  description = "The bus that gets an event for each finished change."
  value       = aws_cloudwatch_event_bus.changes.name
}

output "build_role_arn" {
  description = "The role that builds run as."
  value       = aws_iam_role.build.arn
}

output "cluster_role_arns" {
  description = "The roles that need an access entry in the Kubernetes group tenantry. Make those yourself on a cluster that you adopt."
  value       = local.cluster_role_arns
}
