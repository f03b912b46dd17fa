locals {
  pipe_name = "${var.name}-router"
}

resource "aws_pipes_pipe" "router" {
  count = local.uses_pipe ? 1 : 0

  name          = local.pipe_name
  role_arn      = aws_iam_role.pipe[0].arn
  source        = aws_dynamodb_table.records.stream_arn
  target        = aws_lambda_function.this["router"].arn
  desired_state = var.triggers_enabled ? "RUNNING" : "STOPPED"

  source_parameters {
    dynamodb_stream_parameters {
      starting_position             = "TRIM_HORIZON"
      batch_size                    = local.stream_limits.batch_size
      maximum_retry_attempts        = local.stream_limits.retries
      maximum_record_age_in_seconds = local.stream_limits.record_age_seconds
      on_partial_batch_item_failure = "AUTOMATIC_BISECT"

      dead_letter_config {
        arn = aws_sqs_queue.dead_letters["router"].arn
      }
    }

    filter_criteria {
      dynamic "filter" {
        for_each = local.stream_filters.router

        content {
          pattern = filter.value
        }
      }
    }
  }

  # The Pipe retries only failures that it waits to see.
  target_parameters {
    lambda_function_parameters {
      invocation_type = "REQUEST_RESPONSE"
    }
  }

  depends_on = [time_sleep.pipe_access]
}

# A Pipe that cannot read its stream at once fails for good, and the provider does not try again. With a new stream and
# a new policy, that is reported to last over 90 seconds.
resource "time_sleep" "pipe_access" {
  count = local.uses_pipe ? 1 : 0

  create_duration = "150s"
  triggers = {
    role   = aws_iam_role.pipe[0].unique_id
    policy = sha256(aws_iam_role_policy.pipe[0].policy)
  }
}

resource "aws_iam_role" "pipe" {
  count = local.uses_pipe ? 1 : 0

  name = "${var.name}-pipe"
  assume_role_policy = jsonencode({
    Version = "2012-10-17"
    Statement = [{
      Effect    = "Allow"
      Action    = "sts:AssumeRole"
      Principal = { Service = "pipes.amazonaws.com" }
      Condition = { ArnEquals = { "aws:SourceArn" = "${local.arn.pipes}:pipe/${local.pipe_name}" } }
    }]
  })
}

resource "aws_iam_role_policy" "pipe" {
  count = local.uses_pipe ? 1 : 0

  name = "pipe"
  role = aws_iam_role.pipe[0].name
  policy = jsonencode({
    Version = "2012-10-17"
    Statement = concat(
      [for statement in local.reader_statements.router : merge({ Effect = "Allow" }, statement)],
      [{ Effect = "Allow", Action = ["lambda:InvokeFunction"], Resource = [aws_lambda_function.this["router"].arn] }],
    )
  })
}
