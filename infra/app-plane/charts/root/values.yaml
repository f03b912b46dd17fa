files: [argocd.yaml, cluster.yaml]
destination: https://kubernetes.default.svc
# How a hub's Argo CD knows the hub itself, and the fields of the Secret that registers the plane's cluster there.
hub: ""
registration: {}
