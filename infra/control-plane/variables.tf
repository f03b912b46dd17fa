variable "name" {
  description = "The installation's name, which starts the name of everything that it and its builds make."
  type        = string
  default     = "tenantry"

  # Policies match `<name>-*`, so with hyphens `acme` would reach into `acme-dev`.
  validation {
    condition     = can(regex("^[a-z][a-z0-9]{2,15}$", var.name)) && !can(regex("aws|amazon|cognito", var.name))
    error_message = "Use 3 to 16 lower-case letters and digits, a letter first. Cognito reserves aws, amazon and cognito."
  }
}

variable "region" {
  description = "The region of the control plane, its ECR registry and its planes."
  type        = string
}

variable "state_bucket" {
  description = "The bootstrap root's output of the same name. Builds keep the state of tenants and planes there."
  type        = string
}

variable "package" {
  description = "The folder that scripts/package wrote, and the --arch that it was given."
  type        = object({ directory = string, architecture = string })

  validation {
    condition     = contains(["arm64", "x86_64"], var.package.architecture)
    error_message = "The architecture is arm64 or x86_64."
  }
}

variable "cognito" {
  description = "Options of the default user pool. ci_client adds a client whose tokens have the deployer role, ci_groups one for each app group with that role in it alone, and sign_up_client one with the sign-up role."
  type = object({
    require_mfa    = optional(bool, true)
    ci_client      = optional(bool, false)
    sign_up_client = optional(bool, false)
    ci_groups      = optional(set(string), [])
  })
  default  = {}
  nullable = false

  validation {
    condition     = length(var.cognito.ci_groups) <= 7 && alltrue([for it in var.cognito.ci_groups : can(regex("^[a-z][a-z0-9-]{0,39}$", it))])
    error_message = "ci_groups are the ids of at most 7 app groups, because a route of API Gateway takes 10 scopes."
  }
}

variable "oidc" {
  description = <<-EOT
    Your own issuer, in place of Cognito. `tenantry login` and the console use client_id and ask for login_scopes. A
    token needs any one of api_scopes, and an audience that is client_id or one of extra_audiences. The console may call
    the issuer's origin and extra_origins, so list there any other that has the token or revocation endpoint.
  EOT
  type = object({
    issuer          = string
    client_id       = string
    groups_claim    = string
    extra_audiences = optional(list(string), [])
    extra_origins   = optional(list(string), [])
    login_scopes    = optional(list(string))
    api_scopes      = optional(list(string))
  })
  default = null

  validation {
    condition     = var.oidc == null || can(regex("^(https://[A-Za-z0-9.-]+(:\\d+)?(/.*)?|http://127\\.0\\.0\\.1:\\d+)$", var.oidc.issuer))
    error_message = "The issuer must be an https URL."
  }
  # These go into the console's content security policy as they are written.
  validation {
    condition = alltrue([for origin in try(var.oidc.extra_origins, []) :
      can(regex("^(https://[A-Za-z0-9.-]+(:\\d+)?|http://127\\.0\\.0\\.1:\\d+)$", origin))
    ])
    error_message = "Each of extra_origins is https:// and a host, with an optional port, and no path, final slash or wildcard."
  }
  validation {
    condition     = try(length(var.oidc.api_scopes) > 0, true)
    error_message = "Name at least one of api_scopes. Without a scope, the gateway would take ID tokens too."
  }
}

variable "admin_group" {
  description = "Members of this token group are always admins."
  type        = string
  default     = "tenantry-admin"

  validation {
    condition     = can(regex("^\\S+$", var.admin_group))
    error_message = "The gateway joins a token's groups with spaces, so a group's name cannot have one."
  }
}

variable "stream_delivery" {
  description = "How the table's stream reaches the router: an EventBridge `pipe` or a Lambda `mapping`."
  type        = string
  default     = "pipe"

  validation {
    condition     = contains(["pipe", "mapping"], var.stream_delivery)
    error_message = "Use pipe or mapping."
  }
}

variable "vpc" {
  description = "Private subnets with NAT, for builds and for the functions that reach a Git host or a cluster."
  type        = object({ id = string, subnet_ids = list(string), security_group_ids = list(string) })
  default     = null
}

variable "codecommit_repository_arns" {
  description = "CodeCommit repositories that hold templates or tenants."
  type        = list(string)
  default     = []
}

variable "cluster_role_arns" {
  description = "The roles that planes name as role_arn, to reach clusters in other accounts."
  type        = list(string)
  default     = []
}

variable "builds" {
  description = <<-EOT
    The program that builds run, and what your own roots need: more policies for the build role, more actions inside
    the boundary of the roles that builds make, and other CodeBuild projects that a plane may name.
  EOT
  type = object({
    terraform              = optional(object({ program = string, version = string }), { program = "tofu", version = "1.11.5" })
    extra_policy_arns      = optional(set(string), [])
    extra_boundary_actions = optional(list(string), [])
    extra_projects         = optional(list(string), [])
  })
  default  = {}
  nullable = false

  validation {
    condition     = contains(["tofu", "terraform"], var.builds.terraform.program)
    error_message = "The program is tofu or terraform."
  }
  validation {
    condition     = alltrue([for action in var.builds.extra_boundary_actions : can(regex("^[a-z0-9-]+:", action)) && !can(regex("^(iam|sts):", action))])
    error_message = "Each of extra_boundary_actions names one service, other than iam and sts, which would let a role leave the boundary."
  }
}

variable "retention_days" {
  description = "How long logs and audit records are kept. CloudWatch accepts only certain periods for logs."
  type = object({
    logs  = optional(number, 90)
    audit = optional(number, 400)
  })
  default  = {}
  nullable = false

  validation {
    condition     = var.retention_days.audit >= 1 && floor(var.retention_days.audit) == var.retention_days.audit
    error_message = "Keep audit records for a whole number of days, at least one."
  }
}

variable "alarm_actions" {
  description = "ARNs, such as an SNS topic's, that hear when an alarm starts and ends."
  type        = list(string)
  default     = []
}

variable "extra_environment" {
  description = "More environment variables for every function, such as TENANTRY_LOG. They cannot replace those set here."
  type        = map(string)
  default     = {}
}

variable "triggers_enabled" {
  description = "Whether the stream and the sweeper start work. Turn this off before removal."
  type        = bool
  default     = true
}

variable "deletion_protection" {
  description = "Whether the table and the user pool refuse deletion. Turn this off before removal."
  type        = bool
  default     = true
}

variable "adopted_state_folders" {
  description = "Folders of the state bucket that hold the states of adopted tenants. Builds may read and write them."
  type        = list(string)
  default     = []
  nullable    = false

  validation {
    condition     = alltrue([for folder in var.adopted_state_folders : can(regex("^[A-Za-z0-9_.:=-]+(/[A-Za-z0-9_.:=-]+)*$", folder))])
    error_message = "Give folders such as legacy/tenants, with no slash at either end and no wildcard."
  }
}

variable "saas_builder_toolkit" {
  description = <<-EOT
    Makes Tenantry the application plane of the AWS SaaS Builder Toolkit whose event bus, in this account and region, is
    named event_bus. Its tenants go to app_plane. Set the two sources only if the Toolkit's were changed.
  EOT
  type = object({
    event_bus                = string
    app_plane                = string
    control_plane_source     = optional(string, "sbt.control.plane")
    application_plane_source = optional(string, "sbt.application.plane")
  })
  default = null

  validation {
    condition     = var.saas_builder_toolkit == null || can(regex("^[a-z]([a-z0-9-]{0,38}[a-z0-9])?$", var.saas_builder_toolkit.app_plane))
    error_message = "app_plane is the id of a plane."
  }
  validation {
    condition     = var.saas_builder_toolkit == null || can(regex("^[A-Za-z0-9._-]+$", var.saas_builder_toolkit.event_bus))
    error_message = "event_bus is the bus's name, not its ARN."
  }
}
