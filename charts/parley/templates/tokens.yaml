{{/*
Who makes the Secret of tokens that the values do not name: "chart" or "operator".
A render that cannot see the cluster cannot find the tokens in use, so it makes none.
Only with a cluster is a list, even an empty one, more than an empty map.
*/}}
{{- define "parley.tokensMaker" -}}
{{- if not (or .Values.tokens.existingSecret .Values.tokens.allowAnonymous) -}}
{{- if or (lookup "v1" "Secret" .Release.Namespace (include "parley.tokensSecret" .)) (lookup "v1" "Secret" .Release.Namespace "") }}chart{{ else }}operator{{ end -}}
{{- end -}}
{{- end -}}

{{- if eq (toString .Values.tokens.existingSecret) (include "parley.name" (dict "root" . "name" "tokens")) -}}
{{- $notes := lookup "v1" "Secret" .Release.Namespace .Values.tokens.existingSecret | dig "metadata" "annotations" dict -}}
{{- if and (eq (get $notes "meta.helm.sh/release-name") .Release.Name) (not (hasKey $notes "helm.sh/resource-policy")) -}}
{{- fail "tokens.existingSecret names the generated Secret, which this upgrade would delete: upgrade once without that value first" -}}
{{- end -}}
{{- end -}}

{{- /* Rules that reach no pod would seem to grant or take away what they do not. */ -}}
{{- with .Values.tokens }}{{ if .rules -}}
{{- if not (include "parley.issuer" $) -}}
{{- fail "tokens.rules needs query.oidc.issuer: rules apply to people who sign in" -}}
{{- else if .existingSecret -}}
{{- fail (printf "set tokens.rules or tokens.existingSecret, not both: put the rules in the key %s of the Secret %s" .key .existingSecret) -}}
{{- else if eq (include "parley.tokensMaker" $) "operator" -}}
{{- fail "tokens.rules goes in the generated Secret, and a render that cannot see the cluster makes none: put the rules in a Secret of your own and set tokens.existingSecret, or preview an install with --dry-run=server" -}}
{{- end -}}
{{- end }}{{ end -}}

{{- with .Values.tokens }}{{ if not (or .existingSecret .allowAnonymous) -}}
{{- if lt (list .key .pushKey .readKey | uniq | len) 3 }}{{ fail "tokens.key, tokens.pushKey and tokens.readKey must differ, unless tokens.existingSecret is set" }}{{ end -}}
{{- if has .revealKey (list .key .pushKey .readKey) }}{{ fail "tokens.revealKey must differ from the other keys, unless tokens.existingSecret is set" }}{{ end -}}
{{- if eq (include "parley.tokensMaker" $) "chart" -}}
{{- $part := dict "root" $ "name" "tokens" -}}
{{- $kept := (lookup "v1" "Secret" $.Release.Namespace (include "parley.name" $part)).data | default dict -}}
{{- $push := get $kept .pushKey | b64dec | default (randAlphaNum 48) -}}
{{- $read := get $kept .readKey | b64dec | default (randAlphaNum 48) -}}
{{- $tokens := list (dict "name" "push" "secret" $push "can" (list "push")) (dict "name" "read" "secret" $read "can" (list "read")) -}}
{{- $reveal := "" -}}
{{- with .revealKey -}}
{{- $reveal = get $kept . | b64dec | default (randAlphaNum 48) -}}
{{- $tokens = append $tokens (dict "name" "reveal" "secret" $reveal "can" (list "reveal")) -}}
{{- end -}}
apiVersion: v1
kind: Secret
metadata:
  {{- include "parley.metadata" $part | nindent 2 }}
  annotations:
    # Every sender holds these tokens, so they outlive the release, as its data does.
    helm.sh/resource-policy: keep
type: Opaque
data:
  {{ .pushKey | quote }}: {{ b64enc $push | quote }}
  {{ .readKey | quote }}: {{ b64enc $read | quote }}
  {{- with .revealKey }}
  {{ . | quote }}: {{ b64enc $reveal | quote }}
  {{- end }}
  {{ .key | quote }}: {{ include "parley.file" (dict "tokens" $tokens "rules" .rules) | printf "%s\n" | b64enc | quote }}
{{- end }}
{{- end }}{{ end }}
