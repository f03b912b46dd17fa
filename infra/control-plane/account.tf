data "aws_caller_identity" "current" {}

data "aws_partition" "current" {}

locals {
  account   = data.aws_caller_identity.current.account_id
  partition = data.aws_partition.current.partition

  # The start of an ARN in this account and region, by service.
  arn = merge(
    {
      for service in ["codebuild", "ec2", "ecr", "eks", "events", "kms", "lambda", "logs", "pipes", "secretsmanager", "sqs", "states"] :
      service => "arn:${local.partition}:${service}:${var.region}:${local.account}"
    },
    { iam = "arn:${local.partition}:iam::${local.account}", s3 = "arn:${local.partition}:s3::" },
  )
}
