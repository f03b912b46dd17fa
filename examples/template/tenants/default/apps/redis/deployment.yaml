apiVersion: apps/v1
kind: Deployment
metadata:
  name: ${{ app.name }}
spec:
  # tenantry: waive one-replica: it is a cache, and a second pod would hold other keys
  replicas: 1
  selector:
    matchLabels:
      app.kubernetes.io/name: ${{ app.name }}
  template:
    metadata:
      labels:
        app.kubernetes.io/name: ${{ app.name }}
    spec:
      containers:
        - name: redis
          image: redis:7.4.1-alpine
          args: [--save, "", --maxmemory, 200mb, --maxmemory-policy, allkeys-lru]
          ports:
            - name: redis
              containerPort: 6379
          resources:
            requests:
              cpu: 50m
              memory: 256Mi
            limits:
              memory: 256Mi
          startupProbe:
            tcpSocket: {port: redis}
          livenessProbe:
            tcpSocket: {port: redis}
          readinessProbe:
            exec:
              command: [redis-cli, ping]
