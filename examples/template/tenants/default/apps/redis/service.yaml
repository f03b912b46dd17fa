apiVersion: v1
kind: Service
metadata:
  name: ${{ app.name }}
spec:
  selector:
    app.kubernetes.io/name: ${{ app.name }}
  ports:
    - name: redis
      port: 6379
      targetPort: redis
