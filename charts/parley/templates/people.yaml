{{- with .Values.query.people -}}
{{- if ($.Values.query.peopleFile).existingConfigMap }}{{ fail "set query.people or query.peopleFile.existingConfigMap, not both" }}{{ end -}}
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "parley.metadata" (dict "root" $ "name" "people") | nindent 2 }}
data:
  people.yaml: |
    {{- include "parley.file" (dict "people" .) | nindent 4 }}
{{- end }}
