{{/* Most templates take a part: (dict "root" $ "name" "ingest"), whose values are under its name. */}}

{{/* 45 characters leave room for a suffix within the 52 of a CronJob's name. */}}
{{- define "parley.fullname" -}}
{{- $name := ternary .Release.Name (printf "%s-parley" .Release.Name) (contains "parley" .Release.Name) -}}
{{- $name = .Values.fullnameOverride | default $name | replace "." "-" -}}
{{- /* A release's name may start with a digit, and a Service's may not. */ -}}
{{- $name = regexReplaceAll "^[0-9]" $name "parley-$0" -}}
{{- if gt (len $name) 45 -}}
{{- $name = printf "%s-%s" (trunc 38 $name | trimSuffix "-") (sha256sum $name | trunc 6) -}}
{{- end -}}
{{- $name -}}
{{- end -}}

{{- define "parley.name" -}}
{{ include "parley.fullname" .root }}-{{ .name }}
{{- end -}}

{{- define "parley.host" -}}
{{ include "parley.name" . }}.{{ .root.Release.Namespace }}.svc
{{- end -}}

{{- define "parley.scheme" -}}
{{ if .Values.tls.existingSecret }}https{{ else }}http{{ end }}
{{- end -}}

{{/* A part's HTTP address inside the cluster. */}}
{{- define "parley.url" -}}
{{ include "parley.scheme" .root }}://{{ include "parley.host" . }}:{{ (get .root.Values .name).service.httpPort }}
{{- end -}}

{{- define "parley.tokensSecret" -}}
{{ .Values.tokens.existingSecret | default (include "parley.name" (dict "root" . "name" "tokens")) }}
{{- end -}}

{{- define "parley.selector" -}}
app.kubernetes.io/name: parley
app.kubernetes.io/instance: {{ .root.Release.Name | quote }}
app.kubernetes.io/component: {{ .name }}
{{- end -}}

{{/* The chart's labels outrank the optional ones under "labels", and those outrank commonLabels. */}}
{{- define "parley.labels" -}}
{{- $chart := .root.Chart -}}
{{- $own := merge (include "parley.selector" . | fromYaml) (dict
      "app.kubernetes.io/version" ($chart.AppVersion | replace "+" "_")
      "app.kubernetes.io/managed-by" .root.Release.Service
      "helm.sh/chart" (printf "%s-%s" $chart.Name $chart.Version | replace "+" "_")) -}}
{{ merge $own (.labels | default dict) (.root.Values.commonLabels | default dict) | toYaml }}
{{- end -}}

{{- define "parley.metadata" -}}
name: {{ include "parley.name" . }}
namespace: {{ .root.Release.Namespace | quote }}
labels:
  {{- include "parley.labels" . | nindent 2 }}
{{- end -}}
