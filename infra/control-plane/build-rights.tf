# What the default roots, infra/tenant and infra/app-plane, need. Their names, IAM path and tag are the limits.
locals {
  owner_tag    = "tenantry.io/installation"
  tagged_ours  = { StringEquals = { "aws:ResourceTag/${local.owner_tag}" = var.name } }
  tagging_ours = { StringEquals = { "aws:RequestTag/${local.owner_tag}" = var.name } }

  tenant_buckets = "${local.arn.s3}:${var.name}-t-*"

  # Making a resource is checked against the new resource's tags and against those of the one that it goes in.
  network_makes = [
    "ec2:AllocateAddress", "ec2:AuthorizeSecurityGroupIngress", "ec2:CreateFlowLogs", "ec2:CreateInternetGateway",
    "ec2:CreateLaunchTemplate", "ec2:CreateNatGateway", "ec2:CreateRouteTable", "ec2:CreateSecurityGroup",
    "ec2:CreateSubnet", "ec2:CreateVpc", "ec2:CreateVpcEndpoint", "ec2:CreateVpcPeeringConnection",
  ]
  network_changes = [
    "ec2:AcceptVpcPeeringConnection", "ec2:AssociateRouteTable", "ec2:AttachInternetGateway",
    "ec2:CreateLaunchTemplateVersion", "ec2:CreateRoute", "ec2:CreateTags", "ec2:DeleteFlowLogs",
    "ec2:DeleteInternetGateway", "ec2:DeleteLaunchTemplate", "ec2:DeleteNatGateway", "ec2:DeleteRoute",
    "ec2:DeleteRouteTable", "ec2:DeleteSecurityGroup", "ec2:DeleteSubnet", "ec2:DeleteTags", "ec2:DeleteVpc",
    "ec2:DeleteVpcEndpoints", "ec2:DeleteVpcPeeringConnection", "ec2:DetachInternetGateway", "ec2:DisassociateAddress",
    "ec2:DisassociateRouteTable", "ec2:ModifyLaunchTemplate", "ec2:ModifySecurityGroupRules", "ec2:ModifySubnetAttribute",
    "ec2:ModifyVpcAttribute", "ec2:ModifyVpcEndpoint", "ec2:ReleaseAddress", "ec2:ReplaceRoute",
    "ec2:ReplaceRouteTableAssociation", "ec2:RevokeSecurityGroupEgress", "ec2:RevokeSecurityGroupIngress",
  ]

  # Several policies, because one holds 6,144 characters.
  build_rights = {
    identity = [
      {
        Action = [
          "iam:CreateRole", "iam:DeleteRole", "iam:UpdateRole", "iam:UpdateAssumeRolePolicy", "iam:PassRole",
          "iam:PutRolePermissionsBoundary", "iam:PutRolePolicy", "iam:DeleteRolePolicy", "iam:GetRolePolicy",
          "iam:AttachRolePolicy", "iam:DetachRolePolicy", "iam:ListRolePolicies", "iam:ListAttachedRolePolicies",
          "iam:ListInstanceProfilesForRole", "iam:TagRole", "iam:UntagRole",
        ]
        Resource = [local.built_roles]
      },
      {
        Action = [
          "iam:CreateInstanceProfile", "iam:DeleteInstanceProfile", "iam:AddRoleToInstanceProfile",
          "iam:RemoveRoleFromInstanceProfile", "iam:TagInstanceProfile", "iam:UntagInstanceProfile",
          "iam:CreatePolicy", "iam:DeletePolicy", "iam:CreatePolicyVersion", "iam:DeletePolicyVersion", "iam:GetPolicy",
          "iam:GetPolicyVersion", "iam:ListPolicyVersions", "iam:TagPolicy", "iam:UntagPolicy",
        ]
        Resource = ["${local.arn.iam}:instance-profile/${var.name}/*", "${local.arn.iam}:policy/${var.name}/*"]
      },
      # What does not exist has no path, and EKS looks up its own service-linked roles as the caller.
      { Action = ["iam:GetRole", "iam:GetInstanceProfile"], Resource = ["${local.arn.iam}:role/*", "${local.arn.iam}:instance-profile/*"] },
      {
        Action    = ["iam:CreateServiceLinkedRole"]
        Resource  = ["${local.arn.iam}:role/aws-service-role/*"]
        Condition = { StringEquals = { "iam:AWSServiceName" = ["eks.amazonaws.com", "eks-nodegroup.amazonaws.com"] } }
      },
    ]

    tenant = [
      {
        Action = [
          "s3:CreateBucket", "s3:DeleteBucket", "s3:ListBucket", "s3:ListBucketVersions", "s3:GetBucket*",
          "s3:GetAccelerateConfiguration", "s3:GetEncryptionConfiguration", "s3:GetLifecycleConfiguration",
          "s3:GetReplicationConfiguration", "s3:PutBucketPolicy", "s3:DeleteBucketPolicy", "s3:PutBucketPublicAccessBlock",
          "s3:PutBucketTagging", "s3:PutBucketVersioning", "s3:PutEncryptionConfiguration", "s3:PutLifecycleConfiguration",
          "s3:ListTagsForResource", "s3:TagResource", "s3:UntagResource", "s3:DeleteObject", "s3:DeleteObjectVersion",
        ]
        Resource = [local.tenant_buckets]
      },
      # A plane may adopt a cluster of any name. Only roles that builds made can be passed to it.
      {
        Action    = ["eks:CreatePodIdentityAssociation", "eks:TagResource"]
        Resource  = ["${local.arn.eks}:cluster/*", "${local.arn.eks}:podidentityassociation/*"]
        Condition = local.tagging_ours
      },
      {
        Action    = ["eks:UpdatePodIdentityAssociation", "eks:DeletePodIdentityAssociation"]
        Resource  = ["${local.arn.eks}:podidentityassociation/*"]
        Condition = local.tagged_ours
      },
      { Action = ["eks:DescribePodIdentityAssociation"], Resource = ["${local.arn.eks}:podidentityassociation/*"] },
    ]

    network = flatten([
      { Action = ["ec2:Describe*"], Resource = ["*"] },
      { Action = local.network_makes, Resource = ["*"], Condition = local.tagging_ours },
      { Action = concat(local.network_makes, local.network_changes), Resource = ["*"], Condition = local.tagged_ours },
      { Action = ["ec2:CreateTags"], Resource = ["*"], Condition = { Null = { "ec2:CreateAction" = "false" } } },
      # This is also judged against the address's interface, which has no tag, or against `*/*` once the NAT gateway is gone.
      { Action = ["ec2:DisassociateAddress"], NotResource = ["arn:${local.partition}:ec2:*:*:elastic-ip/*"] },
      # A VPC's default group is born untagged, and the root adopts it to take its rules away.
      {
        Action   = ["ec2:CreateTags", "ec2:RevokeSecurityGroupEgress", "ec2:RevokeSecurityGroupIngress"]
        Resource = ["${local.arn.ec2}:security-group/*"]
        Condition = merge(
          { Null = { "aws:ResourceTag/${local.owner_tag}" = "true" } },
          [for vpc in var.vpc[*] : { ArnNotEquals = { "ec2:Vpc" = "${local.arn.ec2}:vpc/${vpc.id}" } }]...
        )
      },
      # A plane may peer with the control plane's VPC.
      [for vpc in var.vpc[*] : [
        {
          Action   = ["ec2:CreateVpcPeeringConnection", "ec2:AcceptVpcPeeringConnection"]
          Resource = ["${local.arn.ec2}:vpc/${vpc.id}", "${local.arn.ec2}:vpc-peering-connection/*"]
        },
        {
          Action    = ["ec2:CreateRoute", "ec2:DeleteRoute"]
          Resource  = ["${local.arn.ec2}:route-table/*"]
          Condition = { ArnEquals = { "ec2:Vpc" = "${local.arn.ec2}:vpc/${vpc.id}" } }
        },
      ]],
    ])

    cluster = [
      # These have no ARN before they are made.
      { Action = ["eks:CreateCluster", "kms:CreateKey", "kms:TagResource"], Resource = ["*"], Condition = local.tagging_ours },
      { Action = ["eks:DescribeAddonVersions", "logs:DescribeLogGroups"], Resource = ["*"] },
      # A plane registers with a hub of any name. What a build may do there is up to the hub's access entries.
      { Action = ["eks:DescribeCluster"], Resource = [local.any_cluster] },
      # EKS tries a node group's launch template as the caller.
      { Action = ["ec2:RunInstances"], Resource = ["*"], Condition = { ArnLike = { "ec2:LaunchTemplate" = "${local.arn.ec2}:launch-template/*" } } },
      {
        Action = [
          "eks:Describe*", "eks:List*", "eks:DeleteCluster", "eks:UpdateClusterConfig", "eks:UpdateClusterVersion",
          "eks:CreateAccessEntry", "eks:DeleteAccessEntry", "eks:UpdateAccessEntry", "eks:AssociateAccessPolicy",
          "eks:DisassociateAccessPolicy", "eks:CreateAddon", "eks:DeleteAddon", "eks:UpdateAddon", "eks:CreateNodegroup",
          "eks:DeleteNodegroup", "eks:UpdateNodegroupConfig", "eks:UpdateNodegroupVersion", "eks:TagResource", "eks:UntagResource",
        ]
        Resource = formatlist("${local.arn.eks}:%s/${var.name}-*", ["cluster", "access-entry", "addon", "nodegroup"])
      },
      # The provider calls these at once, and a new key's tags take minutes to count. None uses or weakens a key.
      {
        Action   = ["kms:DescribeKey", "kms:EnableKeyRotation", "kms:GetKeyPolicy", "kms:GetKeyRotationStatus", "kms:ListResourceTags"]
        Resource = ["${local.arn.kms}:key/*"]
      },
      {
        Action    = ["kms:CreateGrant", "kms:ScheduleKeyDeletion", "kms:TagResource", "kms:UntagResource", "kms:UpdateKeyDescription"]
        Resource  = ["${local.arn.kms}:key/*"]
        Condition = local.tagged_ours
      },
      {
        Action = [
          "logs:CreateLogGroup", "logs:DeleteLogGroup", "logs:PutRetentionPolicy", "logs:ListTagsForResource",
          "logs:TagLogGroup", "logs:TagResource", "logs:UntagResource",
        ]
        Resource = formatlist("${local.arn.logs}:log-group:/aws/%s/${var.name}-*", ["eks", "vpc"])
      },
      {
        Action = [
          "sqs:CreateQueue", "sqs:DeleteQueue", "sqs:GetQueueAttributes", "sqs:SetQueueAttributes", "sqs:ListQueueTags",
          "sqs:TagQueue", "sqs:UntagQueue", "events:PutRule", "events:DeleteRule", "events:DescribeRule", "events:PutTargets",
          "events:RemoveTargets", "events:ListTargetsByRule", "events:ListTagsForResource", "events:TagResource", "events:UntagResource",
        ]
        Resource = ["${local.arn.sqs}:${var.name}-p-*", "${local.arn.events}:rule/${var.name}-p-*"]
      },
      # Argo CD's credential for the tenants repository.
      local.reading.planes[0],
      local.reading.planes[1],
    ]
  }
}

resource "aws_iam_policy" "build" {
  for_each = local.build_rights

  name   = "${var.name}-build-${each.key}"
  policy = jsonencode({ Version = "2012-10-17", Statement = [for it in each.value : merge({ Effect = "Allow" }, it)] })
}

resource "aws_iam_role_policy_attachment" "build" {
  for_each = aws_iam_policy.build

  role       = aws_iam_role.build.name
  policy_arn = each.value.arn

  # The denials come first and go last.
  depends_on = [aws_iam_role_policy.build]
}
