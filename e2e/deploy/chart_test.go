package deploy

import (
	"fmt"
	"path/filepath"
	"strings"
	"testing"

	"parley/e2e/internal/harness"
)

func chartDir(t *testing.T) string { return filepath.Join(harness.Root(t), "charts", "parley") }

func template(t *testing.T, values string) harness.Result {
	t.Helper()
	return runTool(t, "helm", "template", "team", chartDir(t), "--namespace", namespace,
		"--values", harness.TempFile(t, "base.yaml", `store: {url: "http://store:9200"}`),
		"--values", harness.TempFile(t, "values.yaml", values))
}

// render returns the chart's objects by kind and name, as in Service/query.
func render(t *testing.T, values string) map[string]object {
	t.Helper()
	objects := map[string]object{}
	for _, o := range fromYAML[object](t, succeeded(t, template(t, values))) {
		objects[o.Kind+"/"+strings.TrimPrefix(o.Metadata.Name, "team-parley-")] = o
	}
	return objects
}

func commandLine(deployment object) (line string) {
	c := deployment.Spec.Template.Spec.Containers[0]
	for _, v := range c.Env {
		line += v.Name + "=" + v.Value + " "
	}
	return line + strings.Join(c.Args, " ") + " "
}

func TestTheChartLintsAndPackages(t *testing.T) {
	t.Parallel()
	dir := t.TempDir()
	succeeded(t, runTool(t, "helm", "lint", "--strict", chartDir(t)))
	succeeded(t, runTool(t, "helm", "lint", "--strict", chartDir(t), "--set", "store.url=http://store:9200"))
	succeeded(t, runTool(t, "helm", "package", chartDir(t), "--app-version", "123456789012", "--destination", dir))
	packages, err := filepath.Glob(filepath.Join(dir, "*.tgz"))
	harness.Check(t, err)
	rendered := runTool(t, "helm", "template", packages[0], "--set", "store.url=http://store:9200,prometheusRule.enabled=true")
	wantIn(t, succeeded(t, rendered), `image: "parley:123456789012"`, "ParleyIngestDown")
}

func TestTheChartRefusesBadValuesByName(t *testing.T) {
	t.Parallel()
	wantFailed(t, runTool(t, "helm", "template", chartDir(t)), "store.url is required")
	for values, name := range map[string]string{
		`store: {url: "sqlite:parley.db"}`:                         "/store/url",
		`store: {url: "https://me:pw@store"}`:                      "/store/url",
		`store: {ca: {existingSecret: ca}}`:                        "https://",
		`replicas: 3`:                                              "replicas",
		`query: {settings: {readWindwo: 3}}`:                       "readWindwo",
		`query: {resources: {limits: {memory: 2GB}}}`:              "2GB",
		`query: {resources: {limits: {memory: 512m}}}`:             "512m",
		`sweep: {deleteAfter: "30"}`:                               `sweep.deleteAfter is "30": it needs a unit`,
		`sweep: {enabled: true, coldAfter: 30}`:                    `sweep.coldAfter is "30": it needs a unit`,
		`sweep: {enabled: true, deleteAfter: 3m}`:                  "minutes or months",
		`sweep: {enabled: true, deleteAfter: 1d3M}`:                "minutes or months",
		`sweep: {enabled: true, deleteAfter: 3mo}`:                 "days or weeks",
		`sweep: {enabled: true, deleteAfter: 3ms}`:                 "days or weeks",
		`sweep: {deleteAfter: 30d}`:                                "needs sweep.enabled",
		`ingest: {settings: {maxFileBytes: 15}}`:                   "maxFileBytes",
		`tokens: {existingSecret: a, allowAnonymous: true}`:        "not both",
		`query: {priceList: {existingConfigMap: a, path: /b}}`:     "query.priceList.path, not both",
		`tokens: {pushKey: read}`:                                  "must differ",
		`tokens: {revealKey: read}`:                                "tokens.revealKey must differ",
		`secrets: off`:                                             "/secrets",
		`secrets: {rules: [{name: a}]}`:                            "pattern",
		`secrets: {exceptions: [{fingerprint: 3f9a}]}`:             "/secrets/exceptions/0/fingerprint",
		`secrets: {exceptions: [{fingerprint: 1234567890123456}]}`: "/secrets/exceptions/0/fingerprint",
		`gateway: {enabled: true, host: a}`:                        "gateway.parentRefs",
		`gateway: {timeout: "180"}`:                                "/gateway/timeout",
		`ingress: {push: {hots: a}}`:                               "hots",
		`query: {extraVolumeMounts: [{name: a}]}`:                  "mountPath",
		`sweep: {extraContainers: [{name: a}]}`:                    "extraContainers",
		`commonLabels: {tier: 1}`:                                  "/commonLabels/tier",
		`extraObjects: [{kind: Secret}]`:                           "/extraObjects/0",
		`extraObjects: ["a: ["]`:                                   "extraObjects",
		`fullnameOverride: My_Name`:                                "/fullnameOverride",
		`query: {autoscaling: {enabled: true, minReplicas: 12}}`:   "query.autoscaling.minReplicas",
		`prometheusRule: {enabled: true, disabled: [ParleyQuery]}`: "ParleyQuery,",
	} {
		wantFailed(t, template(t, values), name)
	}
}

func TestMemorySettingsFollowTheLimitInAnySpelling(t *testing.T) {
	t.Parallel()
	for quantity, mib := range map[string]int{
		`1.5Gi`: 1536, `600Mi`: 600, `1048576Ki`: 1024, `4G`: 3814, `1500M`: 1430, `2000000k`: 1907,
		`2147483648`: 2048, `"3e9"`: 2861, `"1073741824000m"`: 1024, `1Ti`: 1 << 20,
	} {
		objects := render(t, fmt.Sprintf(`{ingest: {resources: &r {limits: {memory: %s}}}, query: {resources: *r}}`, quantity))
		both := []string{fmt.Sprintf("GOMEMLIMIT=%dMiB ", mib*85/100), fmt.Sprintf("--admission-bytes=%dMiB ", mib/4)}
		wantIn(t, commandLine(objects["Deployment/ingest"]), both...)
		wantIn(t, commandLine(objects["Deployment/query"]), append(both, fmt.Sprintf("--cache-bytes=%dMiB ", mib/4), fmt.Sprintf("--max-view-bytes=%dMiB ", mib/4))...)
	}
	line := commandLine(render(t, `query: {resources: {limits: {memory: null}}, settings: {cacheBytes: 0, maxResponseBytes: 104857600}}`)["Deployment/query"])
	wantIn(t, line, "--cache-bytes=0 ", "--max-response-bytes=104857600 ")
	if strings.Contains(line, "MiB") {
		t.Errorf("without a limit: %s", line)
	}
}

func TestOptionsReachTheirPods(t *testing.T) {
	t.Parallel()
	const prices = `{tokens: {existingSecret: own}, ingest: {index: false, replicas: 3}, query: {autoscaling: {enabled: true}, priceList: {existingConfigMap: public}, prices: [{model: a, in: %d}]}}`
	before, after := render(t, fmt.Sprintf(prices, 1)), render(t, fmt.Sprintf(prices, 2))
	wantIn(t, commandLine(after["Deployment/ingest"]), "--index=false ")
	wantIn(t, commandLine(after["Deployment/query"]), "--prices-file=/etc/parley/price-list/litellm.json.gz --prices-file=/etc/parley/prices/prices.yaml ")
	harness.Equal(t, "replicas", []*int{after["Deployment/ingest"].Spec.Replicas, after["Deployment/query"].Spec.Replicas}, []*int{new(3), nil})
	for name, want := range map[string]bool{"Deployment/ingest": false, "Deployment/query": true} {
		harness.Equal(t, name+" rolls with the prices", toJSON(t, before[name].Spec.Template) != toJSON(t, after[name].Spec.Template), want)
	}
	for name, o := range after {
		if hook := o.Metadata.Annotations["helm.sh/hook"]; hook != "" && hook != "test" {
			t.Errorf("%s is a %s hook", name, hook)
		}
	}
}

func TestBothServicesGetTheSameSecretRules(t *testing.T) {
	t.Parallel()
	const values = `secrets: {enabled: %t, rules: [{name: acme, pattern: 'acme_\d{%d}'}], exceptions: [{fingerprint: "1234567890123e45"}]}`
	before, after, off := render(t, fmt.Sprintf(values, true, 8)), render(t, fmt.Sprintf(values, true, 9)), render(t, fmt.Sprintf(values, false, 9))
	file := fromYAML[any](t, after["ConfigMap/secret-rules"].Data["rules.yaml"])[0]
	harness.Equal(t, "the file", toJSON(t, file), `{"exceptions":[{"fingerprint":"1234567890123e45"}],"rules":[{"name":"acme","pattern":"acme_\\d{9}"}]}`)
	unset := render(t, `secrets: null`)
	for _, name := range []string{"Deployment/ingest", "Deployment/query"} {
		wantIn(t, commandLine(after[name]), "--secret-rules=/etc/parley/secret-rules/rules.yaml ")
		wantIn(t, toJSON(t, after[name].Spec.Template.Spec.Volumes), `"team-parley-secret-rules"`)
		harness.Equal(t, name+" rolls with the rules", toJSON(t, before[name].Spec.Template) != toJSON(t, after[name].Spec.Template), true)
		wantIn(t, commandLine(off[name]), "--secrets=off ")
		harness.Equal(t, name+" leaves the default", strings.Contains(commandLine(unset[name]), "--secret"), false)
	}
}

func TestRetentionsAndSizesReachThePodsAsTheyAreTyped(t *testing.T) {
	t.Parallel()
	rendered := succeeded(t, template(t, `{sweep: {enabled: true, coldAfter: 1h30m, deleteAfter: 30 days}, query: {settings: {cacheBytes: 10MB, maxResponseBytes: 10Mi}}}`))
	wantIn(t, rendered, "kind: CronJob", "--cold-after=1h30m", "--delete-after=30 days", "--cache-bytes=10MB", "--max-response-bytes=10Mi")
	paused := succeeded(t, template(t, `sweep: {enabled: false, deleteAfter: 30d}`))
	harness.Equal(t, "a paused sweep leaves a trace", strings.Contains(paused, "--delete-after"), false)
}

func TestUnusualButValidValuesAreKept(t *testing.T) {
	t.Parallel()
	rendered := succeeded(t, runTool(t, "helm", "template", "2nd", chartDir(t), "--set",
		"store.url=http://store:9200,query.podDisruptionBudget.minAvailable=0,prometheusRule.enabled=true,prometheusRule.disabled={ParleyQueryDown}"))
	wantIn(t, rendered, "name: parley-2nd-parley-query\n", "minAvailable: 0\n", "ParleyIngestDown")
	harness.Equal(t, "the disabled alert", strings.Contains(rendered, "alert: ParleyQueryDown"), false)
}
