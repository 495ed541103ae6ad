{{/*
The Deployment, Service, autoscaler and disruption budget of ingest or query.
Beside root and name, it takes what is particular to that service:
  ports        the container's, by name
  settings     in camelCase; the part's own values outrank them
  env          optional, as for parley.podSpec
  volumes      likewise
  annotations  optional, of the pod
*/}}
{{- define "parley.service" -}}
{{- $all := .root.Values -}}
{{- $own := get $all .name -}}
{{- $volumes := merge (include "parley.storeVolumes" .root | fromYaml) (.volumes | default dict) -}}
{{- $settings := merge (dict "shutdownDelay" (printf "%ds" (int $own.drain.delaySeconds)) "shutdownTimeout" (printf "%ds" (int $own.drain.timeoutSeconds))) .settings -}}
{{- range $protocol, $port := .ports -}}
{{- $_ := set $settings (print $protocol "Addr") (printf ":%d" $port) -}}
{{- end -}}
{{- if $all.tokens.allowAnonymous -}}
{{- if $all.tokens.existingSecret }}{{ fail "set tokens.existingSecret or tokens.allowAnonymous, not both" }}{{ end -}}
{{- $_ := set $settings "allowAnonymous" true -}}
{{- else -}}
{{- $_ := set $settings "tokensFile" "/etc/parley/tokens/tokens.yaml" -}}
{{- $_ = set $volumes "tokens" (include "parley.secretFile" (list (include "parley.tokensSecret" .root) $all.tokens.key "tokens.yaml") | fromYaml) -}}
{{- end -}}
{{- with $all.tls.existingSecret -}}
{{- $_ := merge $settings (dict "tlsCert" "/etc/parley/tls/tls.crt" "tlsKey" "/etc/parley/tls/tls.key") -}}
{{- $_ = set $volumes "tls" (dict "secret" (dict "secretName" .)) -}}
{{- end -}}
{{- $annotations := .annotations | default dict -}}
{{- if include "parley.secretsOff" .root }}{{ $_ := set $settings "secrets" "off" }}{{ end -}}
{{- with include "parley.secretRules" .root -}}
{{- $_ := set $settings "secretRules" "/etc/parley/secret-rules/rules.yaml" -}}
{{- $_ = set $volumes "secret-rules" (dict "configMap" (dict "name" (include "parley.name" (dict "root" $.root "name" "secret-rules")))) -}}
{{- /* The pods would read a change by themselves. Rolling them makes a bad pattern fail the upgrade. */ -}}
{{- $_ = set $annotations "checksum/secret-rules" (sha256sum .) -}}
{{- end -}}
{{- range $key, $value := $own.settings }}{{ $_ := set $settings $key $value }}{{ end -}}
{{- $args := printf "%s\n%s" (include "parley.storeFlags" .root) (include "parley.flags" $settings) -}}
{{- $env := printf "%s\n%s" (include "parley.storeEnv" .) (.env | default "") -}}
{{- $pod := dict "root" .root "name" .name "command" (print "parley-" .name) "args" $args "env" $env "volumes" $volumes -}}
{{- $scheme := include "parley.scheme" .root -}}
apiVersion: apps/v1
kind: Deployment
metadata:
  {{- include "parley.metadata" . | nindent 2 }}
  {{- if eq (include "parley.tokensMaker" .root) "operator" }}
  annotations:
    parley/required-secret: >-
      This render could not see the cluster, so it made no tokens. Pods wait until you supply
      the Secret {{ include "parley.tokensSecret" .root }} with the key {{ $all.tokens.key }} in the namespace {{ .root.Release.Namespace }},
      or name another in tokens.existingSecret. See Tokens in docs/reference/chart.md.
  {{- end }}
spec:
  {{- if not $own.autoscaling.enabled }}
  replicas: {{ $own.replicas }}
  {{- end }}
  strategy:
    type: RollingUpdate
    rollingUpdate: {maxUnavailable: 0, maxSurge: 25%}
  selector:
    matchLabels:
      {{- include "parley.selector" . | nindent 6 }}
  template:
    metadata:
      labels:
        {{- include "parley.podLabels" . | nindent 8 }}
      {{- with merge $annotations ($own.podAnnotations | default dict) }}
      annotations:
        {{- toYaml . | nindent 8 }}
      {{- end }}
    spec:
      terminationGracePeriodSeconds: {{ add $own.drain.delaySeconds $own.drain.timeoutSeconds 5 }}
      {{- with $own.topologySpreadConstraints }}
      topologySpreadConstraints:
        {{- $selector := dict "labelSelector" (dict "matchLabels" (include "parley.selector" $ | fromYaml)) }}
        {{- range . }}
        {{- ternary . (merge (deepCopy .) $selector) (hasKey . "labelSelector") | list | toYaml | nindent 8 }}
        {{- end }}
      {{- end }}
      {{- include "parley.podSpec" $pod | nindent 6 }}
          ports:
            {{- range $protocol, $port := .ports }}
            - {name: {{ $protocol }}, containerPort: {{ $port }}}
            {{- end }}
          livenessProbe:
            httpGet: {path: /healthz, port: http, scheme: {{ upper $scheme }}}
            periodSeconds: 10
            timeoutSeconds: 5
            failureThreshold: 6
          readinessProbe:
            httpGet: {path: /readyz, port: http, scheme: {{ upper $scheme }}}
            periodSeconds: 5
            timeoutSeconds: 4
            failureThreshold: 3
        {{- with $own.extraContainers }}
        {{- toYaml . | nindent 8 }}
        {{- end }}
---
apiVersion: v1
kind: Service
metadata:
  {{- include "parley.metadata" . | nindent 2 }}
  {{- with $own.service.annotations }}
  annotations:
    {{- toYaml . | nindent 4 }}
  {{- end }}
spec:
  type: {{ $own.service.type }}
  selector:
    {{- include "parley.selector" . | nindent 4 }}
  ports:
    {{- range $protocol, $_ := .ports }}
    - name: {{ $protocol }}
      port: {{ get $own.service (print $protocol "Port") }}
      targetPort: {{ $protocol }}
      appProtocol: {{ ternary "kubernetes.io/h2c" $scheme (and (eq $protocol "grpc") (eq $scheme "http")) }}
    {{- end }}
{{- with $own.autoscaling }}{{ if .enabled }}
{{- if gt (int .minReplicas) (int .maxReplicas) }}{{ fail (printf "%s.autoscaling.minReplicas is above its maxReplicas of %v" $.name .maxReplicas) }}{{ end }}
---
apiVersion: autoscaling/v2
kind: HorizontalPodAutoscaler
metadata:
  {{- include "parley.metadata" $ | nindent 2 }}
spec:
  scaleTargetRef: {apiVersion: apps/v1, kind: Deployment, name: {{ include "parley.name" $ }}}
  minReplicas: {{ .minReplicas }}
  maxReplicas: {{ .maxReplicas }}
  # Not memory: a warm cache says nothing about load.
  metrics:
    - type: Resource
      resource:
        name: cpu
        target: {type: Utilization, averageUtilization: {{ .targetCPUUtilizationPercentage }}}
  {{- with .behavior }}
  behavior:
    {{- toYaml . | nindent 4 }}
  {{- end }}
{{- end }}{{ end }}
{{- with $own.podDisruptionBudget }}{{ if .enabled }}
---
apiVersion: policy/v1
kind: PodDisruptionBudget
metadata:
  {{- include "parley.metadata" $ | nindent 2 }}
spec:
  {{- if or .minAvailable (eq (toString .minAvailable) "0") }}
  minAvailable: {{ .minAvailable }}
  {{- else }}
  maxUnavailable: {{ .maxUnavailable }}
  {{- end }}
  # While the store is down no pod is ready, which must not hold up a node's drain.
  unhealthyPodEvictionPolicy: AlwaysAllow
  selector:
    matchLabels:
      {{- include "parley.selector" $ | nindent 6 }}
{{- end }}{{ end }}
{{- end -}}
