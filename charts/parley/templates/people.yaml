{{- with .Values.query.people -}}
{{- if ($.Values.query.peopleFile).existingConfigMap }}{{ fail "set query.people or query.peopleFile.existingConfigMap, not both" }}{{ end -}}
{{- /* Running pods would keep the list before, and so let in someone whom this one marks as left. */ -}}
{{- $names := dict -}}
{{- $owners := dict -}}
{{- range $person := . -}}
{{- $name := trim .name | lower -}}
{{- if hasKey $names $name }}{{ fail (printf "query.people has %s twice: give each person one entry" .name) }}{{ end -}}
{{- $_ := set $names $name true -}}
{{- if or (hasKey . "instances") (hasKey . "services") -}}
{{- range $instance := dig "instances" (list "*") $person }}{{ range dig "services" (list "*") $person -}}
{{- $globs := printf "the instances %q of the services %q" $instance . -}}
{{- $owner := get $owners $globs | default $name -}}
{{- if ne $owner $name }}{{ fail (printf "query.people gives %s to both %s and %s" $globs $owner $name) }}{{ end -}}
{{- $_ := set $owners $globs $name -}}
{{- end }}{{ end -}}
{{- end -}}
{{- end -}}
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "parley.metadata" (dict "root" $ "name" "people") | nindent 2 }}
data:
  people.yaml: |
    {{- include "parley.file" (dict "people" .) | nindent 4 }}
{{- end }}
