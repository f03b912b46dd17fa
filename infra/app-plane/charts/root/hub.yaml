# An Application has one destination. On a hub, these keep each tenant's ApplicationSet there, and nothing else.
apiVersion: argoproj.io/v1alpha1
kind: AppProject
metadata:
  name: $LISTS
  namespace: $ARGOCD_NAMESPACE
spec:
  sourceNamespaces: [$ARGOCD_NAMESPACE]
  sourceRepos:
    - $GIT_URL
  destinations:
    - {$HUB_KEY: $HUB_VALUE, namespace: $ARGOCD_NAMESPACE}
  namespaceResourceWhitelist:
    - {group: argoproj.io, kind: ApplicationSet}
---
apiVersion: argoproj.io/v1alpha1
kind: ApplicationSet
metadata:
  name: $LISTS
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
          - {path: $DEFAULT_FOLDER, exclude: true}
          - {path: $HELD_FOLDERS, exclude: true}
  template:
    metadata:
      name: '{{ .path.basename }}---list'
      labels:
        tenantry.io/tenant: '{{ .path.basename }}'
      finalizers:
        - resources-finalizer.argocd.argoproj.io
    spec:
      project: $LISTS
      source:
        repoURL: $GIT_URL
        targetRevision: $GIT_BRANCH
        path: '{{ .path.path }}'
        directory:
          include: applicationset.yaml
      destination:
        $HUB_KEY: $HUB_VALUE
        namespace: $ARGOCD_NAMESPACE
      syncPolicy:
        automated:
          prune: true
          selfHeal: true
          allowEmpty: true
        retry:
          limit: 5
