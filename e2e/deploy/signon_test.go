package deploy

import (
	"fmt"
	"strings"
	"testing"

	"parley/e2e/internal/harness"
)

// provider is the least that query.oidc takes.
const provider = `oidc: {issuer: "https://login.example.com", clientId: parley, clientSecret: {existingSecret: login}}`

// signOn is the least that query takes for sign-on without a route.
const signOn = provider + `, publicUrl: "https://parley.example.com"`

func TestValuesForPeopleThatCannotWorkAreRefusedByName(t *testing.T) {
	t.Parallel()
	const (
		on   = `query: {` + signOn + `}, `
		rule = `rules: [{group: a, can: [read], reach: own}]`
	)
	for _, c := range [][2]string{
		{`query: {oidc: {issuer: "https://a"}}`, "needs query.oidc.clientId and query.oidc.clientSecret.existingSecret\n"},
		{`query: {oidc: {clientId: a, clientSecret: {existingSecret: a}}}`, "needs query.oidc.issuer\n"},
		{`query: {oidc: {clientSecret: {existingSecret: a}}}`, "needs query.oidc.clientId and query.oidc.issuer\n"},
		{`query: {oidc: {clientSecret: in-clear}}`, "/query/oidc/clientSecret"},
		{`query: {oidc: {issuer: "http://keycloak:8080"}}`, "/query/oidc/issuer"},
		{`query: {oidc: {sessionLifetime: 8}}`, "/query/oidc/sessionLifetime"},
		{`query: {publicUrl: parley.example.com}`, "/query/publicUrl"},
		{`query: {` + provider + `, publicUrl: "http://parley.example.com"}`, "sign-on needs https in query.publicUrl"},
		{on + `tokens: {allowAnonymous: true}`, "query.oidc or tokens.allowAnonymous, not both"},
		{on + `tokens: {existingSecret: own, ` + rule + `}`, "put the rules in the key tokens.yaml of the Secret own"},
		{on + `tokens: {` + rule + `}`, "cannot see the cluster"},
		{`tokens: {allowAnonymous: true, ` + rule + `}`, "tokens.rules needs query.oidc.issuer"},
		{`tokens: {rules: [{group: a, person: b, can: [read], reach: own}]}`, "/tokens/rules/0"},
		{`tokens: {rules: [{group: a, can: [push], reach: all}]}`, "/tokens/rules/0/can"},
		{`query: {people: [{name: a, instance: [b]}]}`, "instance"},
		{`tokens: {rules: [{group: "*", can: [read], reach: all}]}`, "/tokens/rules/0/group"},
		{`query: {people: [{name: ann}, {name: Ann, left: true}]}`, "has Ann twice"},
		{`query: {people: [{name: a, instances: [ci, ci]}, {name: b, instances: [ci], services: ["*"]}]}`, `"ci" of the services "*" to both a and b`},
		{`query: {people: [{name: a}], peopleFile: {existingConfigMap: b}}`, "not both"},
	} {
		wantFailed(t, template(t, "{"+c[0]+"}"), c[1])
	}
}

func TestThePublicAddressDefaultsToTheRoutesOnlyWhereTheyLeaveNoDoubt(t *testing.T) {
	t.Parallel()
	const (
		ingress = `ingress: {enabled: true, host: a, tlsSecret: a, push: {host: pushes}}`
		gateway = `gateway: {enabled: true, host: %q, parentRefs: [{name: public, port: %d}]}`
	)
	with := func(routes string) string { return fmt.Sprintf("{query: {%s}, %s}", provider, routes) }
	for _, routes := range []string{ingress, fmt.Sprintf(gateway, "a", 443), ingress + "," + fmt.Sprintf(gateway, "a", 443)} {
		wantIn(t, commandLine(render(t, with(routes))["Deployment/query"]), "--public-url=https://a ")
	}
	for routes, cause := range map[string]string{
		``:                               "neither gateway nor ingress",
		`ingress: {enabled: true}`:       "ingress.tlsSecret",
		fmt.Sprintf(gateway, "a", 8443):  "port 8443",
		fmt.Sprintf(gateway, "*.a", 443): "wildcard",
		ingress + "," + fmt.Sprintf(gateway, "b", 443): "differ",
	} {
		wantFailed(t, template(t, with(routes)), "needs query.publicUrl", cause)
	}
	given := render(t, `{query: {`+provider+`, publicUrl: "https://front/parley/"}, `+ingress+`}`)
	wantIn(t, commandLine(given["Deployment/query"]), "--public-url=https://front/parley ")
	withoutSignOn := render(t, `query: {publicUrl: "http://parley.corp/"}`)
	wantIn(t, commandLine(withoutSignOn["Deployment/query"]), "--public-url=http://parley.corp ")
}

func TestSignOnOpensOnlyWhatItNeeds(t *testing.T) {
	t.Parallel()
	const values = `{query: {%s}, ingress: {enabled: true}, sweep: {enabled: true}, networkPolicy: {enabled: true, %s}}`
	off, on := render(t, fmt.Sprintf(values, "", "")), render(t, fmt.Sprintf(values, signOn, ""))
	for name := range on {
		same := toJSON(t, on[name]) == toJSON(t, off[name])
		harness.Equal(t, name+" changes", !same, name == "Deployment/query" || name == "NetworkPolicy/query" || name == "Ingress/http")
	}
	harness.Equal(t, "/auth is taken without sign-on", strings.Contains(toJSON(t, off["Ingress/http"]), "/auth"), false)
	harness.Equal(t, "room for headers", on["Ingress/http"].Metadata.Annotations["nginx.ingress.kubernetes.io/proxy-buffer-size"], "8k")
	harness.Equal(t, "the way out", toJSON(t, on["NetworkPolicy/query"].Spec.Egress[2:]), `[{"ports":[{"port":443,"protocol":"TCP"}]}]`)
	narrow := render(t, fmt.Sprintf(values, signOn, `issuerPort: 8443, issuerTo: [{podSelector: {}}]`))
	harness.Equal(t, "a narrow way out", toJSON(t, narrow["NetworkPolicy/query"].Spec.Egress[2:]), `[{"ports":[{"port":8443,"protocol":"TCP"}],"to":[{"podSelector":{}}]}]`)
}
