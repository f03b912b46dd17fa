# The router announces each finished change, and each step of a rollout, here. Anybody may add rules.
resource "aws_cloudwatch_event_bus" "changes" {
  name = var.name
}
