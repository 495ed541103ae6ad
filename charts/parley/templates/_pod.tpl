{{- define "parley.podLabels" -}}
{{ include "parley.labels" (dict "root" .root "name" .name "labels" (get .root.Values .name).podLabels) }}
{{- end -}}

{{/*
What the spec of every pod has. Beside root and name, it takes:
  command  the binary
  args     a YAML list
  env      a YAML list, which may be empty
  volumes  sources by name, each mounted as /etc/parley/NAME
It ends inside the container, so that more fields can follow.
*/}}
{{- define "parley.podSpec" -}}
{{- $all := .root.Values -}}
{{- $own := get $all .name -}}
automountServiceAccountToken: false
# A Service named parley-store would otherwise put PARLEY_STORE_* variables among the settings.
enableServiceLinks: false
{{- $volumes := list }}
{{- $mounts := list }}
{{- range $name, $source := .volumes }}
{{- $volumes = append $volumes (merge (dict "name" $name) $source) }}
{{- $mounts = append $mounts (dict "name" $name "mountPath" (print "/etc/parley/" $name) "readOnly" true) }}
{{- end }}
{{- range $key, $value := merge
      (pick $own "priorityClassName" "nodeSelector" "tolerations" "affinity")
      (pick $all "imagePullSecrets" "serviceAccountName")
      (dict "securityContext" $all.podSecurityContext "initContainers" $own.extraInitContainers "volumes" (concat $volumes ($own.extraVolumes | default list))) }}
{{- if $value }}
{{ toYaml (dict $key $value) }}
{{- end }}
{{- end }}
containers:
  - name: {{ .name }}
    {{- with $all.image }}
    {{- $version := ternary (printf "@%s" .digest) (printf ":%s" (.tag | default $.root.Chart.AppVersion)) (not (empty .digest)) }}
    image: {{ print .repository $version | quote }}
    imagePullPolicy: {{ .pullPolicy }}
    {{- end }}
    command: [/usr/local/bin/{{ .command }}]
    args:
      {{- .args | nindent 6 }}
    {{- $env := .env | fromYamlArray }}
    {{- with include "parley.memoryShare" (list . 85) }}
    {{- $env = append $env (dict "name" "GOMEMLIMIT" "value" .) }}
    {{- end }}
    {{- /* A name may stand only once, so extraEnv replaces the chart's own. */}}
    {{- $byName := dict }}
    {{- range concat $env ($own.extraEnv | default list) }}{{ $_ := set $byName .name . }}{{ end }}
    {{- with concat $env ($own.extraEnv | default list) }}
    env:
      {{- range . }}
      {{- with get $byName .name }}
      {{- list . | toYaml | nindent 6 }}
      {{- $_ := unset $byName .name }}
      {{- end }}
      {{- end }}
    {{- end }}
    {{- with concat $mounts ($own.extraVolumeMounts | default list) }}
    volumeMounts:
      {{- toYaml . | nindent 6 }}
    {{- end }}
    resources:
      {{- toYaml ($own.resources | default dict) | nindent 6 }}
    securityContext:
      {{- toYaml ($all.securityContext | default dict) | nindent 6 }}
    terminationMessagePolicy: FallbackToLogsOnError
{{- end -}}

{{/* A volume source of one key of a Secret. Takes (list SECRET KEY FILE). */}}
{{- define "parley.secretFile" -}}
secret:
  secretName: {{ index . 0 | quote }}
  items:
    - {key: {{ index . 1 | quote }}, path: {{ index . 2 }}}
{{- end -}}

{{/* The volumes of a pod that talks to the store. */}}
{{- define "parley.storeVolumes" -}}
{{- with .Values.store.ca }}{{ if .existingSecret -}}
store-ca:
  {{- include "parley.secretFile" (list .existingSecret .key "ca.crt") | nindent 2 }}
{{- end }}{{ end -}}
{{- end -}}
