terraform {
  # OpenTofu locks state in S3 from 1.10. Terraform does so from 1.11.
  required_version = ">= 1.10"

  required_providers {
    aws = {
      source  = "hashicorp/aws"
      version = "~> 6.46"
    }
  }

  # The first apply overrides this with local state, because it makes the bucket. See docs/guides/deploy.md.
  backend "s3" {
    key          = "bootstrap.tfstate"
    encrypt      = true
    use_lockfile = true
  }
}

provider "aws" {
  region = var.region
}
