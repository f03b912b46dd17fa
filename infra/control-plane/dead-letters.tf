# A message here tells what was given up on. The work itself is recovered from the table.
resource "aws_sqs_queue" "dead_letters" {
  for_each = toset(concat(["router", "docker-infos-sync", "sweeper"], [for _ in local.toolkit : "toolkit"]))

  name                      = "${var.name}-${each.key}-dead-letters"
  message_retention_seconds = 14 * 24 * 60 * 60
  sqs_managed_sse_enabled   = true
}

# The stream readers send with their roles. A rule has none.
resource "aws_sqs_queue_policy" "sweeper" {
  queue_url = aws_sqs_queue.dead_letters["sweeper"].url
  policy = jsonencode({
    Version = "2012-10-17"
    Statement = [{
      Effect    = "Allow"
      Principal = { Service = "events.amazonaws.com" }
      Action    = "sqs:SendMessage"
      Resource  = aws_sqs_queue.dead_letters["sweeper"].arn
      Condition = { ArnEquals = { "aws:SourceArn" = [for rule in aws_cloudwatch_event_rule.sweeper : rule.arn] } }
    }]
  })
}
