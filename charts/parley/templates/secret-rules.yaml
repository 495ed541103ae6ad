{{- with include "parley.secretRules" . -}}
apiVersion: v1
kind: ConfigMap
metadata:
  {{- include "parley.metadata" (dict "root" $ "name" "secret-rules") | nindent 2 }}
data:
  rules.yaml: |
    {{- . | nindent 4 }}
{{- end }}
