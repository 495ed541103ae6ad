{{- with .Values.prometheusRule }}{{ if .enabled -}}
{{- $name := include "parley.fullname" $ -}}
{{- $text := $.Files.Get "alerts.yaml" -}}
{{- range $word, $job := dict "INGEST" "ingest" "QUERY" "query" "BOTH" "(ingest|query)" -}}
{{- $operator := ternary "=~" "=" (eq $word "BOTH") -}}
{{- $text = replace $word (printf `namespace="%s", job%s"%s-%s"` $.Release.Namespace $operator $name $job) $text -}}
{{- end -}}
{{- range .disabled }}{{ if not (contains (printf "alert: %s\n" .) $text) }}{{ fail (printf "prometheusRule.disabled names %s, which is not an alert of this chart" .) }}{{ end }}{{ end -}}
{{- $rules := list -}}
{{- range $rule := fromYamlArray $text -}}
{{- $off := or (has $rule.alert $.Values.prometheusRule.disabled) (and (eq $rule.alert "ParleyIndexBehind") (not $.Values.ingest.index)) -}}
{{- if not $off -}}
{{- with $.Values.prometheusRule.runbookUrl }}{{ $_ := set $rule.annotations "runbook_url" (printf "%s#%s" . (lower $rule.alert)) }}{{ end -}}
{{- $_ := set $rule.labels "namespace" $.Release.Namespace -}}
{{- $rules = append $rules $rule -}}
{{- end -}}
{{- end -}}
apiVersion: monitoring.coreos.com/v1
kind: PrometheusRule
metadata:
  {{- include "parley.metadata" (dict "root" $ "name" "alerts" "labels" .labels) | nindent 2 }}
spec:
  groups:
    - name: {{ $name }}
      rules:
        {{- toYaml $rules | nindent 8 }}
{{- end }}{{ end }}
