variable "action" {
  description = "onboarding or offboarding."
  type        = string
}

variable "installation" {
  description = "The prefix of every name, and the IAM path."
  type        = string
}

variable "plane_id" {
  description = "The plane."
  type        = string
}

# tflint-ignore: terraform_unused_declarations # Its validation is its use.
variable "tenant_id" {
  description = "Empty, because this root is for a plane."
  type        = string

  validation {
    condition     = var.tenant_id == ""
    error_message = "This root makes a cluster, so it cannot be a tenant's root."
  }
}

variable "git_url" {
  description = "The tenants repository."
  type        = string
}

variable "git_branch" {
  description = "The branch that Argo CD follows."
  type        = string
}

variable "git_path" {
  description = "The folder that holds a folder for each tenant."
  type        = string
}

variable "permissions_boundary_arn" {
  description = "The boundary of every role, or empty for none."
  type        = string
}

variable "control_plane_role_arns" {
  description = "The roles that join the Kubernetes group tenantry."
  type        = set(string)
}

variable "control_plane_cidrs" {
  description = "Where builds and the functions that use the cluster connect from. 0.0.0.0/0 if they have no fixed address."
  type        = list(string)
  default     = []
}

variable "cluster" {
  description = "The plane's cluster, if it says where Argo CD runs."
  type = object({
    destination = optional(string)
    argocd = object({
      eks_name    = optional(string)
      region      = optional(string)
      role_arn    = optional(string)
      namespace   = optional(string, "argocd")
      destination = optional(string, "https://kubernetes.default.svc")
    })
  })
  default = null

  validation {
    condition     = try(var.cluster.argocd.eks_name == null, true) || var.settings.argocd_role_arn != null
    error_message = "With a hub, settings.argocd_role_arn must be the IAM role of its Argo CD."
  }
  validation {
    condition     = try(var.cluster.argocd.role_arn == null, true)
    error_message = "This root registers only with a hub in its own account, so cluster.argocd cannot have a role_arn."
  }
  validation {
    condition     = try(var.cluster.destination == null, true) || try(var.cluster.argocd.eks_name != null && !can(regex("^(https?://|arn:)", var.cluster.destination)), false)
    error_message = "cluster.destination must be the name that the cluster is to have at the hub, and is not for a plane with its own Argo CD."
  }
}

variable "settings" {
  description = "The plane's provisioner.settings. Keys that are meant for the tenants' root are ignored."
  type = object({
    vpc_cidr     = optional(string, "10.64.0.0/16")
    zones        = optional(number, 2)
    nat_per_zone = optional(bool, true)
    peering = optional(object({
      vpc_id          = string
      cidr            = string
      route_table_ids = set(string)
    }))

    kubernetes_version  = optional(string, "1.35")
    public_access_cidrs = optional(list(string), ["0.0.0.0/0"])
    admin_role_arns     = optional(set(string), [])
    log_retention_days  = optional(number, 90)

    system_instance_type = optional(string, "m6i.large")
    system_nodes         = optional(number, 2)

    node_architectures        = optional(list(string), ["amd64"])
    node_capacity_types       = optional(list(string), ["on-demand"])
    node_ami_alias            = optional(string, "al2023@latest")
    node_cpu_limit            = optional(number, 256)
    consolidate_after_minutes = optional(number, 60)
    disruption_budget         = optional(string, "1")

    argocd_repository_secret = optional(string)
    argocd_applications      = optional(number, 1000)
    argocd_role_arn          = optional(string)
    argocd_is_managed        = optional(bool, false)

    argocd_values        = optional(any, {})
    argo_rollouts_values = optional(any, {})
    karpenter_values     = optional(any, {})

    karpenter_version           = optional(string, "1.14.1")
    argocd_chart_version        = optional(string, "10.11.0")
    argo_rollouts_chart_version = optional(string, "2.41.1")
  })
  nullable = false

  validation {
    condition     = can(cidrnetmask(var.settings.vpc_cidr)) && can(regex("/(1[6-9]|20)$", var.settings.vpc_cidr))
    error_message = "settings.vpc_cidr must be an IPv4 block from /16 to /20."
  }
  validation {
    condition     = contains([2, 3], var.settings.zones)
    error_message = "settings.zones must be 2 or 3."
  }
  validation {
    condition     = length(var.settings.public_access_cidrs) > 0 || var.settings.peering != null
    error_message = "With no settings.public_access_cidrs, the build can reach the cluster only through settings.peering."
  }
  validation {
    condition = (
      var.action == "offboarding" || !contains(var.control_plane_cidrs, "0.0.0.0/0") ||
      contains(var.settings.public_access_cidrs, "0.0.0.0/0")
    )
    error_message = "settings.public_access_cidrs would shut out builds and the functions api and argocd-sync, which have no fixed address. Give the control plane a vpc first."
  }
  validation {
    condition     = var.settings.argocd_applications >= 1 && floor(var.settings.argocd_applications) == var.settings.argocd_applications
    error_message = "settings.argocd_applications must be a whole number above 0."
  }
  validation {
    condition     = alltrue([for values in [var.settings.argocd_values, var.settings.argo_rollouts_values, var.settings.karpenter_values] : can(keys(values))])
    error_message = "settings.argocd_values, argo_rollouts_values and karpenter_values must each be a map of Helm values."
  }
  validation {
    condition     = can(regex("^1\\.([3-9][0-9]|[1-9][0-9]{2})$", var.settings.kubernetes_version))
    error_message = "settings.kubernetes_version must be a string such as \"1.35\", and at least 1.30, which has admission policies."
  }
  validation {
    condition     = var.settings.system_nodes >= 2
    error_message = "settings.system_nodes must be at least 2, because Karpenter's two replicas do not share a node."
  }
  validation {
    condition     = var.settings.consolidate_after_minutes > 45
    error_message = "settings.consolidate_after_minutes must be above 45, so that nodes outlast a slow deployment."
  }
  validation {
    condition     = can(regex("^([0-9]+|(100|[0-9]{1,2})%)$", var.settings.disruption_budget))
    error_message = "settings.disruption_budget must be a number of nodes or a percentage, such as 1 or 10%."
  }
}
