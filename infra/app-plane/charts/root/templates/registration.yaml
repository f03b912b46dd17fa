{{- if .Values.registration }}
apiVersion: v1
kind: Secret
metadata:
  name: tenantry-{{ .Values.plane }}--cluster
  namespace: {{ .Release.Namespace }}
  labels:
    argocd.argoproj.io/secret-type: cluster
stringData: {{ toJson .Values.registration }}
{{- end }}
