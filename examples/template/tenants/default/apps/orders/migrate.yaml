apiVersion: batch/v1
kind: Job
metadata:
  name: ${{ app.name }}-migrate
  annotations:
    # A Job's pod template cannot be edited, so a new tag makes the Job afresh.
    argocd.argoproj.io/sync-options: Force=true,Replace=true
    argocd.argoproj.io/sync-wave: "-1"
spec:
  backoffLimit: 2
  template:
    spec:
      restartPolicy: Never
      containers:
        - name: migrate
          image: ${{ images.orders-migrate.image }}
          resources:
            requests:
              cpu: 50m
              memory: 128Mi
            limits:
              memory: 128Mi
