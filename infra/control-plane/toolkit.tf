# The router takes the SaaS Builder Toolkit's requests, and answers on the Toolkit's bus.
locals {
  toolkit = var.saas_builder_toolkit == null ? {} : { this = var.saas_builder_toolkit }

  toolkit_bus_arns = [for it in local.toolkit : "${local.arn.events}:event-bus/${it.event_bus}"]
  toolkit_environment = merge([
    for it in local.toolkit : { TOOLKIT_BUS = it.event_bus, TOOLKIT_SOURCE = it.application_plane_source, TOOLKIT_PLANE = it.app_plane }
  ]...)
}

resource "aws_cloudwatch_event_rule" "toolkit" {
  for_each = local.toolkit

  name           = "${var.name}-toolkit"
  event_bus_name = each.value.event_bus
  event_pattern = jsonencode({
    source      = [each.value.control_plane_source]
    detail-type = ["sbt_aws_onboardingRequest", "sbt_aws_offboardingRequest"]
  })
  state = var.triggers_enabled ? "ENABLED" : "DISABLED"
}

resource "aws_lambda_permission" "toolkit" {
  for_each = local.toolkit

  statement_id  = "toolkit"
  function_name = aws_lambda_function.this["router"].function_name
  action        = "lambda:InvokeFunction"
  principal     = "events.amazonaws.com"
  source_arn    = aws_cloudwatch_event_rule.toolkit[each.key].arn
}

resource "aws_cloudwatch_event_target" "toolkit" {
  for_each = local.toolkit

  rule           = aws_cloudwatch_event_rule.toolkit[each.key].name
  event_bus_name = each.value.event_bus
  target_id      = "router"
  arn            = aws_lambda_function.this["router"].arn

  dead_letter_config {
    arn = aws_sqs_queue.dead_letters["toolkit"].arn
  }

  depends_on = [aws_lambda_permission.toolkit]
}

# A request is in no table yet, so no sweep makes up for it. What is given up on is kept, and raises an alarm.
resource "aws_lambda_function_event_invoke_config" "toolkit" {
  for_each = local.toolkit

  function_name = aws_lambda_function.this["router"].function_name

  destination_config {
    on_failure {
      destination = aws_sqs_queue.dead_letters["toolkit"].arn
    }
  }
}

resource "aws_sqs_queue_policy" "toolkit" {
  for_each = local.toolkit

  queue_url = aws_sqs_queue.dead_letters["toolkit"].url
  policy = jsonencode({
    Version = "2012-10-17"
    Statement = [{
      Effect    = "Allow"
      Principal = { Service = "events.amazonaws.com" }
      Action    = "sqs:SendMessage"
      Resource  = aws_sqs_queue.dead_letters["toolkit"].arn
      Condition = { ArnEquals = { "aws:SourceArn" = aws_cloudwatch_event_rule.toolkit[each.key].arn } }
    }]
  })
}
