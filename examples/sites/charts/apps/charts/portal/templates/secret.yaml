{{- with .Values.databasePassword }}
apiVersion: v1
kind: Secret
metadata:
  name: {{ $.Release.Name }}
stringData:
  DATABASE_PASSWORD: {{ . | quote }}
{{- end }}
