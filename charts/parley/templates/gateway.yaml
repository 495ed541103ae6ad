{{- with $gateway := .Values.gateway }}{{ if .enabled -}}
{{- if not (and .parentRefs .host) }}{{ fail "gateway.parentRefs and gateway.host are required: the Gateway to attach to, such as [{name: public, namespace: gateways}], and Parley's host name" }}{{ end -}}
{{- $routes := include "parley.routes" . | fromYaml -}}
{{- if not (.grpc).enabled }}{{ $_ := unset $routes "grpc" }}{{ end -}}
{{- range $name, $route := $routes }}
{{- $paths := get (include "parley.paths" $ | fromYaml) $name }}
{{- $to := first $paths }}
---
apiVersion: gateway.networking.k8s.io/v1
{{- /* A Gateway may refuse a GRPCRoute and an HTTPRoute of the same host. */}}
kind: {{ if .ownHost }}GRPCRoute{{ else }}HTTPRoute{{ end }}
metadata:
  {{- include "parley.metadata" (dict "root" $ "name" $name) | nindent 2 }}
  {{- with .annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  parentRefs:
    {{- toYaml .parentRefs | nindent 4 }}
  hostnames: [{{ quote .host }}]
  rules:
    {{- /* Defaults are written out, or a GitOps tool would report them as drift. */}}
    - backendRefs:
        - group: ""
          kind: Service
          name: {{ include "parley.name" (dict "root" $ "name" $to.part) }}
          port: {{ get (get $.Values $to.part).service (print $to.port "Port") }}
          weight: 1
      {{- if not .ownHost }}
      matches:
        {{- range $paths }}
        - path: {type: {{ if .exact }}Exact{{ else }}PathPrefix{{ end }}, value: {{ .path }}}
        {{- end }}
      {{- with $gateway.timeout }}
      timeouts: {request: {{ . }}}
      {{- end }}
      {{- end }}
{{- end }}
{{- end }}{{ end }}
