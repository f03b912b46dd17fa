locals {
  ec2_arn   = "arn:${local.partition}:ec2:${local.region}:*"
  owner_tag = "kubernetes.io/cluster/${local.cluster_name}"

  # Karpenter puts both tags on all that it makes, so they fence it off from the node group and from other clusters.
  karpenter_tags = {
    for source in ["RequestTag", "ResourceTag"] : source => {
      StringEquals = { "aws:${source}/${local.owner_tag}" = "owned" }
      # Its check of its own rights sends this tag empty.
      StringLike = { "aws:${source}/karpenter.sh/nodepool" = "*" }
    }
  }
  karpenter_makes = formatlist("${local.ec2_arn}:%s/*", [
    "fleet", "instance", "launch-template", "network-interface", "spot-instances-request", "volume",
  ])
}

# Given a profile, Karpenter needs no right to change IAM.
resource "aws_iam_instance_profile" "tenant_node" {
  name = "${local.name}-tenant-node"
  path = "/${var.installation}/"
  role = aws_iam_role.this["tenant-node"].name
}

resource "aws_eks_pod_identity_association" "karpenter" {
  cluster_name    = aws_eks_cluster.this.name
  namespace       = local.karpenter.namespace
  service_account = local.karpenter.service_account
  role_arn        = aws_iam_role.this["karpenter"].arn
}

resource "aws_iam_role_policy" "karpenter" {
  name = "nodes"
  role = aws_iam_role.this["karpenter"].id
  policy = jsonencode({
    Version = "2012-10-17"
    Statement = [
      {
        Sid    = "LaunchIntoThePlane"
        Effect = "Allow"
        Action = ["ec2:CreateFleet", "ec2:RunInstances"]
        Resource = concat(aws_subnet.private[*].arn, [
          "${local.ec2_arn}:security-group/${aws_eks_cluster.this.vpc_config[0].cluster_security_group_id}",
          "${local.ec2_arn}:image/*",
          "${local.ec2_arn}:snapshot/*",
        ])
      },
      {
        Sid       = "MakeTagged"
        Effect    = "Allow"
        Action    = ["ec2:CreateFleet", "ec2:CreateLaunchTemplate", "ec2:RunInstances"]
        Resource  = local.karpenter_makes
        Condition = local.karpenter_tags.RequestTag
      },
      {
        Sid      = "TagWhileMaking"
        Effect   = "Allow"
        Action   = "ec2:CreateTags"
        Resource = local.karpenter_makes
        Condition = {
          StringEquals = { "ec2:CreateAction" = ["CreateFleet", "CreateLaunchTemplate", "RunInstances"] }
        }
      },
      {
        Sid       = "UseAndRemoveItsOwn"
        Effect    = "Allow"
        Action    = ["ec2:CreateFleet", "ec2:DeleteLaunchTemplate", "ec2:RunInstances", "ec2:TerminateInstances"]
        Resource  = ["${local.ec2_arn}:instance/*", "${local.ec2_arn}:launch-template/*"]
        Condition = local.karpenter_tags.ResourceTag
      },
      {
        Sid      = "NameItsOwn"
        Effect   = "Allow"
        Action   = "ec2:CreateTags"
        Resource = "${local.ec2_arn}:instance/*"
        Condition = merge(local.karpenter_tags.ResourceTag, {
          "ForAllValues:StringEquals" = { "aws:TagKeys" = ["Name", "eks:eks-cluster-name", "karpenter.sh/nodeclaim"] }
        })
      },
      {
        Sid      = "GiveNodesTheirRole"
        Effect   = "Allow"
        Action   = "iam:PassRole"
        Resource = aws_iam_role.this["tenant-node"].arn
      },
      {
        Sid    = "ReadWhatHasNoArn"
        Effect = "Allow"
        Action = [
          "ec2:DescribeCapacityReservations", "ec2:DescribeImages", "ec2:DescribeInstanceStatus",
          "ec2:DescribeInstanceTypeOfferings", "ec2:DescribeInstanceTypes", "ec2:DescribeInstances",
          "ec2:DescribeLaunchTemplates", "ec2:DescribePlacementGroups", "ec2:DescribeSecurityGroups",
          "ec2:DescribeSpotPriceHistory", "ec2:DescribeSubnets", "iam:ListInstanceProfiles", "pricing:GetProducts",
        ]
        Resource = "*"
      },
      { Sid = "FindTheCluster", Effect = "Allow", Action = "eks:DescribeCluster", Resource = aws_eks_cluster.this.arn },
      {
        Sid      = "FindImages"
        Effect   = "Allow"
        Action   = "ssm:GetParameter"
        Resource = "arn:${local.partition}:ssm:${local.region}::parameter/aws/service/*"
      },
      {
        # Before it lets a node class go, Karpenter looks for a profile that it might have made.
        Sid      = "FindProfiles"
        Effect   = "Allow"
        Action   = "iam:GetInstanceProfile"
        Resource = "arn:${local.partition}:iam::${local.account}:instance-profile/*"
      },
      {
        Sid      = "HearOfInterruptions"
        Effect   = "Allow"
        Action   = ["sqs:DeleteMessage", "sqs:GetQueueUrl", "sqs:ReceiveMessage"]
        Resource = aws_sqs_queue.interruptions.arn
      },
    ]
  })
}
