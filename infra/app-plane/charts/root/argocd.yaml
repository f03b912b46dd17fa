# Attaches a Tenantry plane to Argo CD. It goes to the cluster that Argo CD runs in.
apiVersion: argoproj.io/v1alpha1
kind: AppProject
metadata:
  name: $PROJECT
  namespace: $ARGOCD_NAMESPACE
spec:
  # EKS's managed Argo CD needs this.
  sourceNamespaces: [$ARGOCD_NAMESPACE]
  sourceRepos:
    - $GIT_URL
  destinations:
    - {$DESTINATION_KEY: $DESTINATION_VALUE, namespace: '*'}
    - {$DESTINATION_KEY: $DESTINATION_VALUE, namespace: '!kube-*'}
  clusterResourceWhitelist:
    - {group: '', kind: Namespace}
---
# The root. Each tenant has its own parent Application, so one broken file stops one tenant.
apiVersion: argoproj.io/v1alpha1
kind: ApplicationSet
metadata:
  name: $ROOT
  namespace: $ARGOCD_NAMESPACE
spec:
  goTemplate: true
  goTemplateOptions: [missingkey=error]
  generators:
    - git:
        repoURL: $GIT_URL
        revision: $GIT_BRANCH
        directories:
          - path: $TENANT_FOLDERS
          # The template may live beside the tenants, as default and default_hold. Neither can be a tenant's id.
          - {path: $DEFAULT_FOLDER, exclude: true}
          - {path: $HELD_FOLDERS, exclude: true}
  template:
    metadata:
      name: '{{ .path.basename }}'
      labels:
        tenantry.io/tenant: '{{ .path.basename }}'
      finalizers:
        - resources-finalizer.argocd.argoproj.io
    spec:
      project: $PROJECT
      source:
        repoURL: $GIT_URL
        targetRevision: $GIT_BRANCH
        path: '{{ .path.path }}'
        directory:
          recurse: true
          exclude: $NOT_BASE
      destination:
        $DESTINATION_KEY: $DESTINATION_VALUE
        namespace: '{{ .path.basename }}'
      syncPolicy:
        automated:
          prune: true
          selfHeal: true
          allowEmpty: true
        syncOptions:
          - CreateNamespace=true
        retry:
          limit: 5
---
# Reading what Argo CD reports, and asking it for a refresh.
apiVersion: rbac.authorization.k8s.io/v1
kind: Role
metadata:
  name: $ROLE
  namespace: $ARGOCD_NAMESPACE
rules:
  - {apiGroups: [argoproj.io], resources: [applications], verbs: [get, list, patch]}
  - {apiGroups: [argoproj.io], resources: [applicationsets], verbs: [get, patch]}
  - {apiGroups: [argoproj.io], resources: [appprojects], verbs: [get]}
---
apiVersion: rbac.authorization.k8s.io/v1
kind: RoleBinding
metadata:
  name: $ROLE
  namespace: $ARGOCD_NAMESPACE
roleRef: {apiGroup: rbac.authorization.k8s.io, kind: Role, name: $ROLE}
subjects:
  - {apiGroup: rbac.authorization.k8s.io, kind: Group, name: tenantry}
