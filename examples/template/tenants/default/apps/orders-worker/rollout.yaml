apiVersion: argoproj.io/v1alpha1
kind: Rollout
metadata:
  name: ${{ app.name }}
spec:
  # No replicas here: the HorizontalPodAutoscaler owns that field.
  selector:
    matchLabels:
      app.kubernetes.io/name: ${{ app.name }}
  strategy:
    canary:
      maxSurge: 1
      maxUnavailable: 0
  template:
    metadata:
      labels:
        app.kubernetes.io/name: ${{ app.name }}
    spec:
      topologySpreadConstraints:
        - maxSkew: 1
          topologyKey: kubernetes.io/hostname
          whenUnsatisfiable: ScheduleAnyway
          labelSelector:
            matchLabels:
              app.kubernetes.io/name: ${{ app.name }}
      containers:
        - name: app
          image: ${{ app.image }}
          args: [worker]
          ports:
            - name: http
              containerPort: 8080
          env:
            - name: TENANT_ID
              value: ${{ tenant.id }}
            - name: REDIS_URL
              value: redis://redis:6379
          resources:
            requests:
              cpu: 50m
              memory: 256Mi
            limits:
              memory: 256Mi
          startupProbe:
            httpGet: {path: /livez, port: http}
            periodSeconds: 5
            failureThreshold: 36
          livenessProbe:
            httpGet: {path: /livez, port: http}
          readinessProbe:
            httpGet: {path: /readyz, port: http}
