apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: reports
  namespace: shop
spec:
  maxUnavailable: 1
  selector:
    matchLabels: {app: reports}
