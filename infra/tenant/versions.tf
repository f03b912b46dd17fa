terraform {
  required_version = ">= 1.10"

  required_providers {
    # Every build runs init afresh, so this is all that stops a new provider from reaching tenants unannounced.
    aws = {
      source  = "hashicorp/aws"
      version = "~> 6.46.0"
    }
  }
}

provider "aws" {
  default_tags {
    tags = {
      "tenantry.io/installation" = var.installation
      "tenantry.io/plane"        = var.plane_id
      "tenantry.io/tenant"       = var.tenant_id
    }
  }
}
