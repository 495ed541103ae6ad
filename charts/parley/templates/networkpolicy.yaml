{{- with $policy := .Values.networkPolicy }}{{ if .enabled -}}
{{- $store := urlParse $.Values.store.url -}}
{{- $storePort := .storePort | default (regexFind `:[0-9]+$` $store.host | trimPrefix ":") | default (ternary 443 80 (eq $store.scheme "https")) -}}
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
    - ports:
        - {protocol: TCP, port: {{ $storePort }}}
      {{- with $policy.storeTo }}
      to:
        {{- toYaml . | nindent 8 }}
      {{- end }}
{{- end }}
{{- end }}{{ end }}
