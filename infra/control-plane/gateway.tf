resource "aws_apigatewayv2_api" "this" {
  name          = var.name
  protocol_type = "HTTP"
}

locals {
  console_url = "${aws_apigatewayv2_api.this.api_endpoint}/console/"
}

resource "aws_apigatewayv2_integration" "api" {
  api_id                 = aws_apigatewayv2_api.this.id
  integration_type       = "AWS_PROXY"
  integration_uri        = aws_lambda_function.this["api"].invoke_arn
  payload_format_version = "2.0"
}

resource "aws_lambda_permission" "gateway" {
  statement_id  = "gateway"
  function_name = aws_lambda_function.this["api"].function_name
  action        = "lambda:InvokeFunction"
  principal     = "apigateway.amazonaws.com"
  source_arn    = "${aws_apigatewayv2_api.this.execution_arn}/*"
}

resource "aws_apigatewayv2_authorizer" "jwt" {
  api_id           = aws_apigatewayv2_api.this.id
  name             = "jwt"
  authorizer_type  = "JWT"
  identity_sources = ["$request.header.Authorization"]

  jwt_configuration {
    issuer   = local.sign_in.issuer
    audience = concat([local.sign_in.client_id], local.sign_in.extra_audiences)
  }
}

# A new route in the API is closed without a change here. The scope is what keeps ID tokens out.
resource "aws_apigatewayv2_route" "signed_in" {
  api_id               = aws_apigatewayv2_api.this.id
  route_key            = "$default"
  target               = "integrations/${aws_apigatewayv2_integration.api.id}"
  authorization_type   = "JWT"
  authorizer_id        = aws_apigatewayv2_authorizer.jwt.id
  authorization_scopes = local.api_scopes
}

resource "aws_apigatewayv2_route" "open" {
  #checkov:skip=CKV_AWS_309:Two say that the API is up and where to sign in. The API checks the webhook's signature.
  for_each = toset(["GET /v1/health", "GET /v1/auth", "POST /v1/app-planes/{id}/webhook"])

  api_id             = aws_apigatewayv2_api.this.id
  route_key          = each.key
  target             = "integrations/${aws_apigatewayv2_integration.api.id}"
  authorization_type = "NONE"
}

resource "aws_apigatewayv2_integration" "console" {
  api_id                 = aws_apigatewayv2_api.this.id
  integration_type       = "AWS_PROXY"
  integration_uri        = aws_lambda_function.this["console"].invoke_arn
  payload_format_version = "2.0"
}

resource "aws_lambda_permission" "console" {
  statement_id  = "gateway"
  function_name = aws_lambda_function.this["console"].function_name
  action        = "lambda:InvokeFunction"
  principal     = "apigateway.amazonaws.com"
  source_arn    = "${aws_apigatewayv2_api.this.execution_arn}/*"
}

# A route's key cannot end in a slash. The greedy route takes /console/.
resource "aws_apigatewayv2_route" "console" {
  #checkov:skip=CKV_AWS_309:The page holds no data, and a browser needs it before it can sign in.
  for_each = toset(["GET /", "GET /console", "GET /console/{proxy+}"])

  api_id             = aws_apigatewayv2_api.this.id
  route_key          = each.key
  target             = "integrations/${aws_apigatewayv2_integration.console.id}"
  authorization_type = "NONE"
}

# A named stage would prefix every path.
resource "aws_apigatewayv2_stage" "default" {
  api_id      = aws_apigatewayv2_api.this.id
  name        = "$default"
  auto_deploy = true

  default_route_settings {
    throttling_rate_limit  = 50
    throttling_burst_limit = 100
  }

  access_log_settings {
    destination_arn = aws_cloudwatch_log_group.this["gateway"].arn
    format = jsonencode({
      request    = "$context.requestId"
      time       = "$context.requestTime"
      source     = "$context.identity.sourceIp"
      subject    = "$context.authorizer.claims.sub"
      method     = "$context.httpMethod"
      path       = "$context.path"
      status     = "$context.status"
      latency_ms = "$context.responseLatency"
      error      = "$context.error.message"
    })
  }
}
