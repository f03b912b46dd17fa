apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  name: ${{ app.name }}
spec:
  maxUnavailable: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: ${{ app.name }}
