{{- if .Values.serviceMonitor.enabled }}
{{- range list "ingest" "query" }}
{{- $part := dict "root" $ "name" . "labels" $.Values.serviceMonitor.labels }}
---
apiVersion: monitoring.coreos.com/v1
kind: ServiceMonitor
metadata:
  {{- include "parley.metadata" $part | nindent 2 }}
spec:
  selector:
    matchLabels:
      {{- include "parley.selector" $part | nindent 6 }}
  endpoints:
    - port: http
      path: /metrics
      scheme: {{ include "parley.scheme" $ }}
      interval: {{ $.Values.serviceMonitor.interval }}
      {{- with $.Values.tls }}{{ if .existingSecret }}
      tlsConfig:
        serverName: {{ .serverName | default (include "parley.host" $part) | quote }}
        {{- if .caKey }}
        ca:
          secret: {name: {{ quote .existingSecret }}, key: {{ quote .caKey }}}
        {{- end }}
      {{- end }}{{ end }}
{{- end }}
{{- end }}
