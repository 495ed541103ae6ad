{{/* The bytes of a part's memory limit, from any spelling of a Kubernetes quantity. 0 without one. */}}
{{- define "parley.memoryLimit" -}}
{{- $limits := ((get .root.Values .name).resources).limits | default dict -}}
{{- $quantity := $limits.memory | default 0 | toString -}}
{{- $number := regexFind `^\+?[0-9.]+([eE][+-]?[0-9]+)?` $quantity -}}
{{- $units := dict "" 1 "m" 0.001 "k" 1e3 "M" 1e6 "G" 1e9 "T" 1e12 "P" 1e15 "E" 1e18
      "Ki" 0x1p10 "Mi" 0x1p20 "Gi" 0x1p30 "Ti" 0x1p40 "Pi" 0x1p50 "Ei" 0x1p60 -}}
{{- $unit := get $units (trimPrefix $number $quantity) -}}
{{- if not (and $number $unit) -}}
{{- fail (printf "%s.resources.limits.memory is %q; want a quantity such as 2Gi or 1500M" .name $quantity) -}}
{{- end -}}
{{- $bytes := mulf (float64 $number) $unit | int64 -}}
{{- if and (ne $quantity "0") (lt $bytes 33554432) -}}
{{- fail (printf "%s.resources.limits.memory is %q, which is less than 32Mi" .name $quantity) -}}
{{- end -}}
{{- $bytes -}}
{{- end -}}

{{/* A percentage of a part's memory limit as a size, or nothing without a limit. Takes (list PART PERCENT). */}}
{{- define "parley.memoryShare" -}}
{{- with include "parley.memoryLimit" (first .) | int64 -}}
{{ div (mul (div . 1048576) (last $)) 100 }}MiB
{{- end -}}
{{- end -}}

{{/* Refuses a retention that parley would refuse, before any pod gets it. Takes (list NAME VALUE). */}}
{{- define "parley.checkRetention" -}}
{{- $text := last . | default "" | toString | trim | lower -}}
{{- $is := printf "%s is %q" (first .) $text -}}
{{- $number := `[0-9]*\.?[0-9]+` -}}
{{- if has $text (list "" "0" "never") -}}
{{- else if regexMatch (printf `^%s$` $number) $text -}}
{{- fail (printf "%s: it needs a unit, such as %sd for days" $is $text) -}}
{{- else if not (regexMatch (printf `^(%s ?(s|sec|seconds?|m|min|minutes?|h|hours?|d|days?|w|weeks?) ?)+$` $number) $text) -}}
{{- fail (printf "%s: want seconds, minutes, hours, days or weeks, such as 90s, 15min, 2h, 30d or 1w" $is) -}}
{{- else if and (regexMatch `m([^a-z]|$)` $text) (not (regexMatch `[0-9] ?[hs]` $text)) -}}
{{- fail (printf "%s: m could be minutes or months: write min, or days such as 90d" $is) -}}
{{- end -}}
{{- end -}}

{{/* A dict of settings in camelCase as a list of flags. Empty ones are left out. */}}
{{- define "parley.flags" -}}
{{- $flags := list -}}
{{- range $key, $value := . -}}
{{- if eq $key "pricesFile" -}}
{{- range $value }}{{ $flags = append $flags (print "--prices-file=" .) }}{{ end -}}
{{- $value = "" -}}
{{- else if kindIs "slice" $value -}}
{{- $value = join "," $value -}}
{{- else if kindIs "float64" $value -}}
{{- /* Helm reads every number as a float, and would print a large one with an exponent. */ -}}
{{- $value = int64 $value -}}
{{- end -}}
{{- if and (not (kindIs "invalid" $value)) (toString $value) -}}
{{- $flags = append $flags (printf "--%s=%v" (kebabcase $key) $value) -}}
{{- end -}}
{{- end -}}
{{- toYaml $flags -}}
{{- end -}}

{{- define "parley.storeFlags" -}}
{{- $store := .Values.store -}}
{{- $settings := dict "store" (required "store.url is required: http(s)://HOST:9200 of Elasticsearch or OpenSearch" $store.url) "indexPrefix" $store.indexPrefix -}}
{{- if $store.ca.existingSecret -}}
{{- if not (hasPrefix "https://" $store.url) }}{{ fail "store.ca needs an https:// address in store.url" }}{{ end -}}
{{- $_ := set $settings "storeCaFile" "/etc/parley/store-ca/ca.crt" -}}
{{- end -}}
{{- include "parley.flags" $settings -}}
{{- end -}}

{{/* An environment variable from a Secret. Takes (list VARIABLE SECRET KEY). */}}
{{- define "parley.secretEnv" -}}
- name: {{ index . 0 }}
  valueFrom:
    secretKeyRef: {name: {{ index . 1 | quote }}, key: {{ index . 2 | quote }}}
{{- end -}}

{{- define "parley.storeEnv" -}}
{{- $c := deepCopy .root.Values.store.credentials -}}
{{- range $key, $value := (get .root.Values .name).storeCredentials }}{{ $_ := set $c $key $value }}{{ end -}}
{{- if and $c.existingSecret $c.apiKeyKey -}}
{{ include "parley.secretEnv" (list "PARLEY_STORE_API_KEY" $c.existingSecret $c.apiKeyKey) }}
{{- else if $c.existingSecret -}}
{{- if $c.username -}}
- name: PARLEY_STORE_USER
  value: {{ $c.username | quote }}
{{- else -}}
{{ include "parley.secretEnv" (list "PARLEY_STORE_USER" $c.existingSecret $c.usernameKey) }}
{{- end }}
{{ include "parley.secretEnv" (list "PARLEY_STORE_PASSWORD" $c.existingSecret $c.passwordKey) }}
{{- end -}}
{{- end -}}

{{/*
A dict of lists as a file for the services, without the empty ones. Each entry is one line
of JSON, because toYaml folds a long value, and the services take that for a mistake.
*/}}
{{- define "parley.file" -}}
{{- $lines := list -}}
{{- range $key, $entries := . }}{{ with $entries -}}
{{- $lines = append $lines (print $key ":") -}}
{{- range . }}{{ $lines = append $lines (print "  - " (toRawJson .)) }}{{ end -}}
{{- end }}{{ end -}}
{{ join "\n" $lines }}
{{- end -}}

{{- define "parley.prices" -}}
{{ include "parley.file" (pick .Values.query "prices") }}
{{- end -}}

{{/* "true" if masking is off. `helm upgrade --reuse-values` may leave out the whole value, which is on. */}}
{{- define "parley.secretsOff" -}}
{{ if eq (toString (.Values.secrets).enabled) "false" }}true{{ end }}
{{- end -}}

{{/* The rules file of both services, or nothing if they need none. */}}
{{- define "parley.secretRules" -}}
{{- with .Values.secrets }}{{ if and (or .rules .exceptions) (not (include "parley.secretsOff" $)) -}}
{{ include "parley.file" (pick . "rules" "exceptions") }}
{{- end }}{{ end -}}
{{- end -}}
