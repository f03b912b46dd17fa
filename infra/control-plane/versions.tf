terraform {
  # OpenTofu locks state in S3 from 1.10. Terraform does so from 1.11.
  required_version = ">= 1.10"

  required_providers {
    aws = {
      source  = "hashicorp/aws"
      version = "~> 6.46"
    }
    time = {
      source  = "hashicorp/time"
      version = "~> 0.14"
    }
  }

  # `init` is given the bucket, the key and the region. See docs/guides/deploy.md.
  backend "s3" {
    encrypt      = true
    use_lockfile = true
  }
}

provider "aws" {
  region = var.region

  default_tags {
    tags = { "tenantry.io/control-plane" = var.name }
  }
}
