apiVersion: apps/v1
kind: Deployment
metadata:
  name: {{ .Release.Name }}
spec:
  replicas: {{ .Values.replicas }}
  selector:
    matchLabels:
      app.kubernetes.io/name: {{ .Release.Name }}
  template:
    metadata:
      labels:
        app.kubernetes.io/name: {{ .Release.Name }}
    spec:
      terminationGracePeriodSeconds: 30
      containers:
        - name: app
          image: {{ printf "%s/%s:%s" .Values.registry .Chart.Name .Values.tag | quote }}
          env:
            - name: DOMAIN
              value: {{ .Values.domain | quote }}
            - name: TIMEOUT_SECONDS
              value: {{ .Values.timeoutSeconds | quote }}
