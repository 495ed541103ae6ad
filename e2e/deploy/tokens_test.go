package deploy

import (
	"net/http"
	"strings"
	"testing"

	"parley/e2e/internal/harness"
)

const requiredSecret = "parley/required-secret"

func TestARenderWithoutTheClusterIsRepeatableAndClosed(t *testing.T) {
	t.Parallel()
	for _, values := range []string{`{}`, everythingFor("https://store:9200", "parley")} {
		harness.Equal(t, "the second render", succeeded(t, template(t, values)), succeeded(t, template(t, values)))
		objects := render(t, values)
		harness.Equal(t, "the generated Secret", objects["Secret/tokens"].Kind, "")
		for _, name := range []string{"Deployment/ingest", "Deployment/query"} {
			wantIn(t, objects[name].Metadata.Annotations[requiredSecret], "Secret team-parley-tokens ", "key tokens.yaml ", "namespace agents,")
			wantIn(t, toJSON(t, objects[name].Spec.Template.Spec.Volumes), `"SecretName":"team-parley-tokens"`)
			wantIn(t, commandLine(objects[name]), "--tokens-file=")
			harness.Equal(t, name+" is anonymous", strings.Contains(commandLine(objects[name]), "anonymous"), false)
		}
	}
	for _, values := range []string{`tokens: {existingSecret: own}`, `tokens: {allowAnonymous: true}`} {
		harness.Equal(t, "what "+values+" asks for", render(t, values)["Deployment/query"].Metadata.Annotations[requiredSecret], "")
	}
}

func TestAnInstallMakesTokensAndKeepsThem(t *testing.T) {
	t.Parallel()
	k := startKubernetes(t)
	check := func(user *kubernetes, namespace string, flags ...string) {
		t.Helper()
		tokens := func(args ...string) map[string]string {
			succeeded(t, harness.Run(t, user.helm(t, append(args, "team", chartDir(t), "--namespace", namespace, "--set", "store.url=http://store:9200")...)))
			return k.get(t, "/api/v1/namespaces/"+namespace+"/secrets/team-parley-tokens").Data
		}
		made := tokens(append([]string{"install"}, flags...)...)
		harness.Equal(t, "keys in "+namespace, len(made), 3)
		harness.Equal(t, "tokens after an upgrade in "+namespace, tokens("upgrade"), made)
		harness.Equal(t, "keys with one that reveals", len(tokens("upgrade", "--set", "tokens.revealKey=reveal")), 4)
		harness.Equal(t, "tokens once it is revoked", tokens("upgrade"), made)
		succeeded(t, harness.Run(t, user.helm(t, "uninstall", "team", "--namespace", namespace)))
		harness.Equal(t, "tokens after a new install in "+namespace, tokens("install"), made)
		deployment := k.get(t, "/apis/apps/v1/namespaces/"+namespace+"/deployments/team-parley-query")
		harness.Equal(t, "what an install asks for", deployment.Metadata.Annotations[requiredSecret], "")
	}
	check(k, "new", "--create-namespace")
	takeOver := func(release string) harness.Result {
		return harness.Run(t, k.helm(t, "upgrade", "--install", release, chartDir(t), "--namespace", "new",
			"--set", "store.url=http://store:9200,tokens.existingSecret="+release+"-parley-tokens"))
	}
	succeeded(t, takeOver("team"))
	harness.Equal(t, "the Secret remains", k.has(t, "/api/v1/namespaces/new/secrets/team-parley-tokens"), true)
	// An earlier chart did not ask Helm to keep it.
	k.create(t, "/api/v1/namespaces/new/secrets", `{metadata: {name: old-parley-tokens, annotations: {meta.helm.sh/release-name: old}}}`)
	wantFailed(t, takeOver("old"), "would delete")

	tenant := k.tenant(t)
	tenant.Get(t, "/api/v1/namespaces/new/secrets").Want(t, http.StatusForbidden)
	check(tenant, namespace)
}
