{{/*
What the Ingress and the Gateway API routes let in. Neither can refuse one path of
many, so these lists name all the others, and /metrics stays inside the cluster.
Only / is exact, because OpenShift's router skips an exact path.
*/}}
{{- define "parley.paths" -}}
read:
  - {path: /, exact: true, part: query, port: http}
  - {path: /assets, part: query, port: http}
  - {path: /api, part: query, port: http}
  - {path: /graphql, part: query, port: http}
  - {path: /mcp, part: query, port: http}
  - {path: /ai-agent, part: query, port: http}
  {{- if include "parley.issuer" . }}
  - {path: /auth, part: query, port: http}
  {{- end }}
push:
  - {path: /v1/logs, part: ingest, port: http}
  - {path: /v1/metrics, part: ingest, port: http}
grpc:
  - {path: /opentelemetry.proto.collector.logs.v1.LogsService/Export, part: ingest, port: grpc}
  - {path: /opentelemetry.proto.collector.metrics.v1.MetricsService/Export, part: ingest, port: grpc}
{{- end -}}

{{/*
The settings of read, push and grpc, from the values under ingress or gateway. Each
takes what it leaves empty from the one before, but for annotations.
*/}}
{{- define "parley.routes" -}}
{{- $inherited := list "host" "tlsSecret" "parentRefs" -}}
{{- $routes := dict -}}
{{- $before := dict -}}
{{- range $name := list "read" "push" "grpc" -}}
{{- $own := ternary $ (get $ $name | default dict) (eq $name "read") -}}
{{- $route := pick $own "annotations" -}}
{{- range $inherited }}{{ $_ := set $route . (get $own . | default (get $before .)) }}{{ end -}}
{{- $_ := set $routes $name $route -}}
{{- $before = $route -}}
{{- end -}}
{{- $_ := set $routes.grpc "ownHost" (not (has $routes.grpc.host (list $routes.read.host $routes.push.host))) -}}
{{ toYaml $routes }}
{{- end -}}
