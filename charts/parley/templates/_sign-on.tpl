{{/* `helm upgrade --reuse-values` may leave out any value that is read here, defaults included. */}}

{{/* The provider's address, or nothing without sign-on. */}}
{{- define "parley.issuer" -}}
{{ (.Values.query.oidc).issuer | default "" }}
{{- end -}}

{{/* The page's address for sign-on: query.publicUrl, or the one https address that the routes give. */}}
{{- define "parley.publicUrl" -}}
{{- $hosts := list -}}
{{- $doubt := "" -}}
{{- with .Values.ingress }}{{ if .enabled -}}
{{- $hosts = append $hosts .host -}}
{{- if not .tlsSecret }}{{ $doubt = "ingress.tlsSecret is not set, and sign-on needs https" }}{{ end -}}
{{- end }}{{ end -}}
{{- with .Values.gateway }}{{ if .enabled -}}
{{- $hosts = append $hosts .host | uniq -}}
{{- range .parentRefs }}{{ if ne (.port | default 443 | int) 443 }}{{ $doubt = printf "gateway.parentRefs names the port %v" .port }}{{ end }}{{ end -}}
{{- end }}{{ end -}}
{{- if not $hosts }}{{ $doubt = "neither gateway nor ingress is enabled" -}}
{{- else if rest $hosts }}{{ $doubt = "gateway.host and ingress.host differ" -}}
{{- else if contains "*" (first $hosts) }}{{ $doubt = "the host is a wildcard" -}}
{{- end -}}
{{- if and $doubt (not .Values.query.publicUrl) -}}
{{- fail (printf "sign-on needs query.publicUrl, the address at which a browser opens Parley. It has no default, because %s" $doubt) -}}
{{- end -}}
{{- if not (regexMatch `^($|https://|http://(localhost|127\.0\.0\.1|\[::1\])([:/]|$))` (.Values.query.publicUrl | default "")) -}}
{{- fail "sign-on needs https in query.publicUrl; http will do only on loopback" -}}
{{- end -}}
{{- .Values.query.publicUrl | default (printf "https://%s" (first $hosts)) | trimSuffix "/" -}}
{{- end -}}

{{/* Query's settings and env for sign-on. Nothing if no value asks for it. */}}
{{- define "parley.signOn" -}}
{{- $oidc := .Values.query.oidc | default dict -}}
{{- $secret := $oidc.clientSecret | default dict -}}
{{- if or (omit $oidc "clientSecret" | values | compact) $secret.existingSecret -}}
{{- $missing := list -}}
{{- range $name, $value := dict "issuer" $oidc.issuer "clientId" $oidc.clientId "clientSecret.existingSecret" $secret.existingSecret -}}
{{- if not $value }}{{ $missing = append $missing (print "query.oidc." $name) }}{{ end -}}
{{- end -}}
{{- with $missing }}{{ fail (printf "sign-on needs %s" (join " and " .)) }}{{ end -}}
{{- if .Values.tokens.allowAnonymous -}}
{{- fail "set query.oidc or tokens.allowAnonymous, not both: anyone could push under any person's name, and no tokens file would hold the rules" -}}
{{- end -}}
{{ dict "settings" (dict
      "publicUrl" (include "parley.publicUrl" .)
      "oidcIssuer" $oidc.issuer
      "oidcClientId" $oidc.clientId
      "oidcAudience" $oidc.audience
      "oidcScopes" $oidc.scopes
      "oidcNameClaim" $oidc.nameClaim
      "oidcGroupsClaim" $oidc.groupsClaim
      "sessionLifetime" $oidc.sessionLifetime)
    "env" (include "parley.secretEnv" (list "PARLEY_OIDC_CLIENT_SECRET" $secret.existingSecret ($secret.key | default "client-secret"))) | toYaml }}
{{- end -}}
{{- end -}}
