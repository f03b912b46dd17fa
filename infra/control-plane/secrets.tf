locals {
  # Functions make these at run time. Secrets Manager ends each ARN with six random characters.
  docker_infos_secrets = "${local.arn.secretsmanager}:secret:${var.name}/app-groups/*/docker-infos-??????"
  # People make these, and argocd-sync copies them into tenants' namespaces.
  app_secrets = [for folder in ["tenant-secrets", "group-secrets"] : "${local.arn.secretsmanager}:secret:${var.name}/${folder}/*"]

  # People may keep their secrets under a key of their own. It then decrypts those secrets, and nothing else.
  reading = {
    for name, secrets in {
      apps   = local.app_secrets
      git    = [aws_secretsmanager_secret.git_credentials.arn]
      planes = ["${local.arn.secretsmanager}:secret:${var.name}/planes/*"]
      # Groups' webhook addresses and Prometheus tokens.
      integrations = ["${local.arn.secretsmanager}:secret:${var.name}/integrations/*"]
    } :
    name => [
      { Action = ["secretsmanager:GetSecretValue"], Resource = secrets },
      {
        Action   = ["kms:Decrypt"]
        Resource = ["arn:${local.partition}:kms:${var.region}:*:key/*"]
        Condition = {
          StringEquals = { "kms:ViaService" = "secretsmanager.${var.region}.amazonaws.com" }
          StringLike   = { "kms:EncryptionContext:SecretARN" = secrets }
        }
      },
    ]
  }
}

# The value is put by hand, so that it never reaches Terraform's state.
resource "aws_secretsmanager_secret" "git_credentials" {
  #checkov:skip=CKV_AWS_149:Secrets Manager encrypts it with the account's key, and three roles may read it.
  #checkov:skip=CKV2_AWS_57:The Git host issues these credentials, so AWS cannot rotate them.
  name        = "${var.name}/git-credentials"
  description = "Tenantry's credentials for each Git host"

  # An apply must not undo the choice of another key.
  lifecycle {
    ignore_changes = [kms_key_id]
  }
}
