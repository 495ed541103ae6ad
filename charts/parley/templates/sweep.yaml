{{- with .Values.sweep -}}
{{- range $name, $idle := pick . "coldAfter" "deleteAfter" -}}
{{- include "parley.checkRetention" (list (print "sweep." $name) $idle) -}}
{{- if and $idle (kindIs "invalid" $.Values.sweep.enabled) -}}
{{- fail (printf "sweep.%s needs sweep.enabled: true, or false to pause the sweep" $name) -}}
{{- end -}}
{{- end -}}
{{- if .enabled -}}
{{- $part := dict "root" $ "name" "sweep" "command" "parley" "volumes" (include "parley.storeVolumes" $ | fromYaml) -}}
{{- $_ := set $part "env" (include "parley.storeEnv" $part) -}}
{{- $_ = set $part "args" (printf "- sweep\n%s\n%s" (include "parley.storeFlags" $) (include "parley.flags" (pick . "coldAfter" "deleteAfter" "byActivity" "dryRun" "reason"))) -}}
apiVersion: batch/v1
kind: CronJob
metadata:
  {{- include "parley.metadata" $part | nindent 2 }}
spec:
  schedule: {{ .schedule | quote }}
  {{- with .timeZone }}
  timeZone: {{ quote . }}
  {{- end }}
  concurrencyPolicy: Forbid
  jobTemplate:
    spec:
      backoffLimit: 2
      activeDeadlineSeconds: {{ int64 .activeDeadlineSeconds }}
      template:
        metadata:
          labels:
            {{- include "parley.podLabels" $part | nindent 12 }}
          {{- with .podAnnotations }}
          annotations:
            {{- toYaml . | nindent 12 }}
          {{- end }}
        spec:
          restartPolicy: Never
          {{- include "parley.podSpec" $part | nindent 10 }}
{{- end }}{{ end }}
