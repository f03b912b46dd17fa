locals {
  sweep_minutes = 5

  # Events are best effort. They make work come sooner, and the schedule makes it certain.
  sweeper_rules = {
    schedule = { schedule = "rate(${local.sweep_minutes} minutes)", pattern = null }
    failures = {
      schedule = null
      pattern = jsonencode({
        source      = ["aws.states"]
        detail-type = ["Step Functions Execution Status Change"]
        detail      = { status = ["FAILED", "TIMED_OUT", "ABORTED"], stateMachineArn = values(local.machine_arns) }
      })
    }
    # For groups that follow the registry, or wait for a promoted image to be copied.
    pushes = {
      schedule = null
      pattern = jsonencode({
        source      = ["aws.ecr"]
        detail-type = ["ECR Image Action", "ECR Replication Action"]
        detail      = { action-type = ["PUSH", "REPLICATE"], result = ["SUCCESS"] }
      })
    }
    # For the next deployment, and for groups' webhooks.
    rollouts = {
      schedule = null
      pattern  = jsonencode({ source = ["tenantry"], detail = { kind = ["rollout", "rollout_progress"] } })
    }
  }
}

resource "aws_cloudwatch_event_rule" "sweeper" {
  for_each = local.sweeper_rules

  name                = "${var.name}-sweeper-${each.key}"
  event_bus_name      = each.key == "rollouts" ? aws_cloudwatch_event_bus.changes.name : "default"
  schedule_expression = each.value.schedule
  event_pattern       = each.value.pattern
  state               = var.triggers_enabled ? "ENABLED" : "DISABLED"
}

resource "aws_lambda_permission" "sweeper" {
  for_each = local.sweeper_rules

  statement_id  = each.key
  function_name = aws_lambda_function.this["sweeper"].function_name
  action        = "lambda:InvokeFunction"
  principal     = "events.amazonaws.com"
  source_arn    = aws_cloudwatch_event_rule.sweeper[each.key].arn
}

resource "aws_cloudwatch_event_target" "sweeper" {
  for_each = local.sweeper_rules

  rule           = aws_cloudwatch_event_rule.sweeper[each.key].name
  event_bus_name = aws_cloudwatch_event_rule.sweeper[each.key].event_bus_name
  target_id      = "sweeper"
  arn            = aws_lambda_function.this["sweeper"].arn

  retry_policy {
    maximum_retry_attempts       = 3
    maximum_event_age_in_seconds = local.sweep_minutes * 60
  }

  dead_letter_config {
    arn = aws_sqs_queue.dead_letters["sweeper"].arn
  }

  depends_on = [aws_lambda_permission.sweeper, aws_sfn_state_machine.this]
}

# The next sweep is the retry.
resource "aws_lambda_function_event_invoke_config" "sweeper" {
  function_name                = aws_lambda_function.this["sweeper"].function_name
  maximum_retry_attempts       = 0
  maximum_event_age_in_seconds = local.sweep_minutes * 60
}
