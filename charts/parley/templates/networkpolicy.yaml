{{/* An egress rule to a server. Takes (list URL PORT PEERS), of which the last two may be empty. */}}
{{- define "parley.egress" -}}
{{- $url := urlParse (first .) -}}
- ports:
    - {protocol: TCP, port: {{ index . 1 | default (regexFind `:[0-9]+$` $url.host | trimPrefix ":") | default (ternary 443 80 (eq $url.scheme "https")) }}}
  {{- with last . }}
  to:
    {{- toYaml . | nindent 4 }}
  {{- end }}
{{- end -}}

{{- with $policy := .Values.networkPolicy }}{{ if .enabled -}}
{{- $served := dict "ingest" (list "http" "grpc") "query" (list "http") -}}
{{- if $.Values.sweep.enabled }}{{ $_ := set $served "sweep" list }}{{ end -}}
{{- range $name, $ports := $served }}
{{- $part := dict "root" $ "name" $name }}
---
apiVersion: networking.k8s.io/v1
kind: NetworkPolicy
metadata:
  {{- include "parley.metadata" $part | nindent 2 }}
spec:
  podSelector:
    matchLabels:
      {{- include "parley.selector" $part | nindent 6 }}
  policyTypes: [Ingress, Egress]
  {{- with $ports }}
  ingress:
    - ports:
        {{- range . }}
        - {protocol: TCP, port: {{ . }}}
        {{- end }}
      {{- with get $policy (print $name "From") }}
      from:
        {{- toYaml . | nindent 8 }}
        - podSelector:
            matchLabels:
              {{- include "parley.selector" (dict "root" $ "name" "check") | nindent 14 }}
      {{- end }}
  {{- end }}
  egress:
    - ports:
        - {protocol: UDP, port: 53}
        - {protocol: TCP, port: 53}
        # A policy sees the port of the pod behind a Service, and OpenShift's DNS pods listen here.
        - {protocol: UDP, port: 5353}
        - {protocol: TCP, port: 5353}
    {{- include "parley.egress" (list $.Values.store.url $policy.storePort $policy.storeTo) | nindent 4 }}
    {{- with and (eq $name "query") (include "parley.issuer" $) }}
    {{- include "parley.egress" (list . $policy.issuerPort $policy.issuerTo) | nindent 4 }}
    {{- end }}
{{- end }}
{{- end }}{{ end }}
