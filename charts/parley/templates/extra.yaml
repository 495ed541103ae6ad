{{- range .Values.extraObjects }}
{{- /* Only a string is a template, so that an object may hold braces of its own. */}}
{{- $object := . }}
{{- if kindIs "string" . }}{{ $object = tpl . $ | fromYaml }}{{ end }}
{{- if not $object.kind }}{{ fail (printf "an entry of extraObjects is not one object with a kind: %v" ($object.Error | default .)) }}{{ end }}
---
{{ merge (deepCopy $object) (dict "metadata" (dict "labels" (deepCopy ($.Values.commonLabels | default dict)))) | toYaml }}
{{- end }}
