{{- $part := dict "root" . "name" "query" "ports" (dict "http" 12800) -}}
{{- /* GraphQL answers get half of admissionBytes again, and one view may outgrow its half of it, so these come to 75% of the limit. */ -}}
{{- $settings := dict
      "cacheBytes" (include "parley.memoryShare" (list $part 25))
      "maxViewBytes" (include "parley.memoryShare" (list $part 25))
      "admissionBytes" (include "parley.memoryShare" (list $part 25)) -}}
{{- if and .Values.sweep.enabled (not .Values.sweep.dryRun) -}}
{{- $_ := merge $settings (pick .Values.sweep "coldAfter" "deleteAfter") -}}
{{- end -}}
{{- with .Values.query.publicUrl }}{{ $_ := set $settings "publicUrl" (trimSuffix "/" .) }}{{ end -}}
{{- with include "parley.signOn" . | fromYaml -}}
{{- $_ := merge $settings .settings -}}
{{- $_ = set $part "env" .env -}}
{{- end -}}
{{- $volumes := dict -}}
{{- /* People come and go daily, so no checksum rolls the pods: they read the change by themselves. */ -}}
{{- $people := dict -}}
{{- if .Values.query.people -}}
{{- $people = dict "name" (include "parley.name" (dict "root" . "name" "people")) -}}
{{- end -}}
{{- with .Values.query.peopleFile }}{{ if .existingConfigMap -}}
{{- $people = dict "name" .existingConfigMap "items" (list (dict "key" (.key | default "people.yaml") "path" "people.yaml")) -}}
{{- end }}{{ end -}}
{{- with $people -}}
{{- $_ := set $settings "peopleFile" "/etc/parley/people/people.yaml" -}}
{{- $_ = set $volumes "people" (dict "configMap" .) -}}
{{- end -}}
{{- with .Values.query.priceList -}}
{{- if and .existingConfigMap .path -}}
{{- fail "set query.priceList.existingConfigMap or query.priceList.path, not both" -}}
{{- else if .existingConfigMap -}}
{{- $key := .key | default "litellm.json.gz" -}}
{{- $_ := set $settings "pricesFile" (list (print "/etc/parley/price-list/" $key)) -}}
{{- $_ = set $volumes "price-list" (dict "configMap" (dict "name" .existingConfigMap "items" (list (dict "key" $key "path" $key)))) -}}
{{- else if .path -}}
{{- $_ := set $settings "pricesFile" (list .path) -}}
{{- end -}}
{{- end -}}
{{- if .Values.query.prices -}}
{{- $prices := dict "root" . "name" "prices" -}}
{{- $_ := set $settings "pricesFile" (append ($settings.pricesFile | default list) "/etc/parley/prices/prices.yaml") -}}
{{- $_ = set $volumes "prices" (dict "configMap" (dict "name" (include "parley.name" $prices))) -}}
{{- $_ = set $part "annotations" (dict "checksum/prices" (include "parley.prices" . | sha256sum)) -}}
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "parley.metadata" $prices | nindent 2 }}
data:
  prices.yaml: |
    {{- include "parley.prices" . | nindent 4 }}
---
{{ end -}}
{{ include "parley.service" (set (set $part "settings" $settings) "volumes" $volumes) }}
