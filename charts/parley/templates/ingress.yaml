{{/* Beside root and name, it takes host, tlsSecret, annotations, protocol, and paths as in parley.paths. */}}
{{- define "parley.ingress" -}}
{{- $ingress := .root.Values.ingress -}}
{{- $seconds := $ingress.timeoutSeconds | int64 | toString -}}
{{- $annotations := deepCopy (.annotations | default dict) -}}
{{- range $key, $value := dict
      "backend-protocol" (print .protocol (ternary "S" "" (eq (include "parley.scheme" .root) "https")))
      "proxy-body-size" $ingress.maxBodySize
      "proxy-read-timeout" $seconds
      "proxy-send-timeout" $seconds
      "proxy-buffering" "off"
      "proxy-request-buffering" "off" -}}
{{- $_ := merge $annotations (dict (print "nginx.ingress.kubernetes.io/" $key) $value) -}}
{{- end -}}
{{- if and (eq .name "http") (include "parley.issuer" .root) -}}
{{- /* A cookie may be 4 KiB, which by default is all that nginx takes of an answer's headers. */ -}}
{{- $_ := merge $annotations (dict "nginx.ingress.kubernetes.io/proxy-buffer-size" "8k") -}}
{{- end -}}
apiVersion: networking.k8s.io/v1
kind: Ingress
metadata:
  {{- include "parley.metadata" . | nindent 2 }}
  annotations:
    {{- toYaml $annotations | nindent 4 }}
spec:
  {{- with $ingress.className }}
  ingressClassName: {{ quote . }}
  {{- end }}
  {{- with .tlsSecret }}
  tls:
    - {hosts: [{{ quote $.host }}], secretName: {{ quote . }}}
  {{- end }}
  rules:
    - host: {{ quote .host }}
      http:
        paths:
          {{- range .paths }}
          - path: {{ .path }}
            {{- /* ingress-nginx refuses a dot in a path of the other two types. */}}
            pathType: {{ if .exact }}Exact{{ else if contains "." .path }}ImplementationSpecific{{ else }}Prefix{{ end }}
            backend:
              service:
                name: {{ include "parley.name" (dict "root" $.root "name" .part) }}
                port: {name: {{ .port }}}
          {{- end }}
{{- end -}}

{{- with .Values.ingress }}{{ if .enabled -}}
{{- $routes := include "parley.routes" . | fromYaml -}}
{{- $paths := include "parley.paths" $ | fromYaml -}}
{{- if (.push).host -}}
{{ include "parley.ingress" (merge (dict "root" $ "name" "push" "protocol" "HTTP" "paths" $paths.push) $routes.push) }}
---
{{ else -}}
{{- $_ := set $paths "read" (concat $paths.push $paths.read) -}}
{{- end -}}
{{ include "parley.ingress" (merge (dict "root" $ "name" "http" "protocol" "HTTP" "paths" $paths.read) $routes.read) }}
{{- if .grpc.enabled }}
{{- if $routes.grpc.ownHost }}{{ $_ := set $paths "grpc" (list (dict "path" "/" "part" "ingest" "port" "grpc")) }}{{ end }}
---
{{ include "parley.ingress" (merge (dict "root" $ "name" "grpc" "protocol" "GRPC" "paths" $paths.grpc) $routes.grpc) }}
{{- end }}
{{- end }}{{ end }}
