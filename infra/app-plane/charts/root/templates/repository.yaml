{{- if .Values.credential }}
{{- $fields := .Values.credential | b64dec | fromJson }}
{{- if or (not $fields) (hasKey $fields "Error") }}
{{- fail "settings.argocd_repository_secret must name a secret that holds a JSON object, such as a username and password" }}
{{- end }}
apiVersion: v1
kind: Secret
metadata:
  name: {{ empty .Values.hub | ternary "tenantry-repository" (printf "tenantry-%s--repository" .Values.plane) }}
  namespace: {{ .Release.Namespace }}
  labels:
    argocd.argoproj.io/secret-type: repository
data:
  type: {{ b64enc "git" }}
  url: {{ .Values.git.url | b64enc | quote }}
  {{- range $name, $value := omit $fields "type" "url" }}
  {{- /* toString would write a GitHub App's numeric id with an exponent. */}}
  {{ toJson $name }}: {{ kindIs "string" $value | ternary $value (toJson $value) | b64enc | quote }}
  {{- end }}
{{- end }}
