{{- /* The API embeds these files too, so they have tokens and no template syntax. */}}
{{- $documents := list }}
{{- range .Values.files }}
{{- $documents = append $documents ($.Files.Get . | required (printf "the chart has no %s" .)) }}
{{- end }}
{{- $text := join "---\n" $documents }}
{{- $git := .Values.git }}
{{- $project := printf "tenantry-%s" .Values.plane }}
{{- $hub := .Values.hub | default "" }}
{{- $server := "^(https?://|arn:)" }}
{{- range $token, $value := dict
  "$PROJECT" $project
  "$ROOT" (printf "tenantry--%s" .Values.plane)
  "$LISTS" (printf "tenantry--%s--lists" .Values.plane)
  "$ROLE" (empty $hub | ternary "tenantry" $project)
  "$ARGOCD_NAMESPACE" .Release.Namespace
  "$DESTINATION_KEY" (regexMatch $server .Values.destination | ternary "server" "name")
  "$DESTINATION_VALUE" .Values.destination
  "$HUB_KEY" (regexMatch $server $hub | ternary "server" "name")
  "$HUB_VALUE" $hub
  "$NOT_BASE" (empty $hub | ternary "apps/*" "{apps/*,applicationset.yaml}")
  "$GIT_URL" $git.url
  "$GIT_BRANCH" $git.branch
  "$TENANT_FOLDERS" (printf "%s/*" $git.path)
  "$DEFAULT_FOLDER" (printf "%s/default" $git.path)
  "$HELD_FOLDERS" (printf "%s/*_*" $git.path)
}}
{{- /* The escape keeps a value from being taken for a later token. */}}
{{- $text = replace $token (toJson $value | replace "$" "\\u0024") $text }}
{{- end }}
{{ $text }}
