package deploy

import (
	"fmt"
	"net/http"
	"strings"
	"testing"

	"parley/e2e/internal/harness"
)

// everything turns on each option of the chart. Its blanks are the store's address and prefix.
const everything = `
store:
  url: %s
  indexPrefix: %s
  credentials: {existingSecret: ingest-login}
  ca: {existingSecret: certificate}
tls: {existingSecret: certificate, serverName: example.com}
secrets: {rules: [{name: greeting, pattern: 'hel+o|a pattern that has spaces and is so long that a writer of YAML would fold it over two lines'}], exceptions: [{rule: jwt}, {fingerprint: "0123456789012345"}]}
tokens: {revealKey: reveal}
ingest:
  settings: {maxFileBytes: 10000000, logLevel: debug}
  podDisruptionBudget: {minAvailable: 50%%}
  drain: {delaySeconds: 0}
query:
  storeCredentials: {existingSecret: query-login, apiKeyKey: encoded}
  settings: {hide: [system_prompt, tool_schemas], timezone: "+0800", conversationListMaxLimit: 1000000}
  prices: [{model: "example-*", in: 3, out: 15, cacheRead: 0.30, from: "2026-01-01", tiers: [{above: 1000000, in: 6}]}, {model: kiro, credit: 0.05}]
  resources: {limits: {memory: 1.5Gi}}
  autoscaling: {enabled: true}
  service: {httpPort: 443}
  extraEnv: [{name: GOMEMLIMIT, value: 1GiB}]
  extraContainers: [&sidecar {name: proxy, image: proxy, securityContext: {allowPrivilegeEscalation: false, capabilities: {drop: [ALL]}}}]
  extraVolumes: [{name: extra, configMap: {name: extra}}]
  extraVolumeMounts: [{name: extra, mountPath: /extra}]
sweep:
  enabled: true
  timeZone: Etc/UTC
  coldAfter: 7d
  deleteAfter: 90d
  reason: "policy 7: keep 90 days"
  storeCredentials: {existingSecret: keeper-login, username: keeper, passwordKey: keeper}
  extraInitContainers: [{<<: *sidecar, restartPolicy: Always}]
commonLabels: {owner: platform, release: other, app.kubernetes.io/name: other}
extraObjects: [{apiVersion: v1, kind: ConfigMap, metadata: {name: extra}, data: {a: b}}]
gateway: {enabled: true, parentRefs: [{name: public}], host: read.example.com, push: {host: push.example.com}, grpc: {host: grpc.example.com}}
ingress: {enabled: true, className: nginx, tlsSecret: public, push: {host: push.example.com}}
serviceMonitor: {enabled: true, labels: {release: prometheus}}
prometheusRule: {enabled: true, runbookUrl: "https://example.com/operations"}
networkPolicy:
  enabled: true
  queryFrom: [{namespaceSelector: {matchLabels: {team: ops}}}]
  storeTo: [{ipBlock: {cidr: 10.0.0.0/8}}]
`

func everythingFor(url, prefix string) string { return fmt.Sprintf(everything, url, prefix) }

// release is an installation named "team".
type release struct {
	*kubernetes
	store  harness.Store
	sender harness.Sender
}

func TestAReleaseFromInstallToUninstall(t *testing.T) {
	onCluster(t)
	r := &release{startKubernetes(t), harness.NewStore(t, harness.Elastic), harness.NewSender()}
	_ = t.Run("the store's address is enough", r.install) &&
		t.Run("an upgrade to every option keeps tokens and data", r.upgrade) &&
		t.Run("people sign in, and a change of people or rules restarts no pod", r.signOn) &&
		t.Run("a provider with a private authority is trusted", r.privateProvider) &&
		t.Run("the namespace does warn of a pod that is not restricted", r.loosen) &&
		t.Run("uninstalling keeps the data", r.uninstall)
}

// apply installs or upgrades, and returns all that Helm printed.
func (r *release) apply(t *testing.T, args ...string) string {
	result := harness.Run(t, r.helm(t, append([]string{"upgrade", "--install", "team", chartDir(t)}, args...)...))
	return succeeded(t, result) + result.Stderr
}

func (r *release) token(t *testing.T, key string) string {
	return string(r.secret(t, "team-parley-tokens")[key])
}

func (r *release) install(t *testing.T) {
	notes := r.apply(t, "--set", "store.url="+r.store.URL, "--set", "store.indexPrefix="+r.store.Prefix)
	wantRestricted(t, notes)
	wantIn(t, notes, "export:\n    otlp:", "endpoint: team-parley-ingest.agents.svc:11800", "Bearer PUSH_TOKEN")

	n := &node{kubernetes: r.kubernetes}
	ingest, query := n.deploy(t, "team-parley-ingest"), n.deploy(t, "team-parley-query")
	files := harness.Talk("kept", "hello").Files()
	exporter := func(key string) harness.Exporter {
		return harness.NewExporter(t, harness.NewClient(ingest.URL, nil).WithToken(r.token(t, key)), ingest.Addr(t, "grpc"))
	}
	harness.Equal(t, "a push with the read token", exporter("read").Send(t.Context(), harness.Transport{}, r.sender.Logs(files...)).Status, http.StatusForbidden)
	harness.Equal(t, "a push over gRPC", exporter("push").Send(t.Context(), harness.Transport{GRPC: true}, r.sender.Logs(files...)).Stored(), true)
	query.Get(t, r.sender.ViewPath("kept")).Want(t, http.StatusUnauthorized)
	query.WithToken(r.token(t, "push")).Get(t, r.sender.ViewPath("kept")).Want(t, http.StatusForbidden)
	query.WithToken(r.token(t, "read")).Verified(t, r.sender, "kept")
	wantIn(t, n.helmTest(t, "team", "team-parley-check"), "round 1 ")

	r.apply(t, "--reuse-values")
	harness.Equal(t, "generation after an upgrade that changes nothing", r.get(t, appsPath+"/deployments/team-parley-query").Metadata.Generation, 1)

	export := "/api/v1/export?service=" + r.sender.Service
	query.WithToken(r.token(t, "read")).Get(t, export).Want(t, http.StatusForbidden)
	wantIn(t, notes, "--set tokens.revealKey=reveal")
	wantIn(t, r.apply(t, "--reuse-values", "--set", "tokens.revealKey=reveal"), "REVEAL_TOKEN=")
	(&node{kubernetes: r.kubernetes}).deploy(t, "team-parley-query").WithToken(r.token(t, "reveal")).Get(t, export).Want(t, http.StatusOK)
}

func (r *release) upgrade(t *testing.T) {
	store, tokens := guardByRole(t, r.store), r.secret(t, "team-parley-tokens")
	r.createSecret(t, "certificate", map[string]string{"ca.crt": store.cert, "tls.crt": store.cert, "tls.key": store.key})
	r.createSecret(t, "ingest-login", map[string]string{"username": "ingest", "password": "pw"})
	r.createSecret(t, "query-login", map[string]string{"encoded": "cXVlcnk="})
	r.createSecret(t, "keeper-login", map[string]string{"keeper": "pw"})
	r.admitMonitoring(t, "ServiceMonitor")
	r.admitMonitoring(t, "PrometheusRule")
	r.admitGatewayAPI(t)
	notes := r.apply(t, "--values", harness.TempFile(t, "values.yaml", everythingFor(store.URL, store.Prefix)))
	wantRestricted(t, notes)
	wantIn(t, notes, "endpoint: https://push.example.com", "are at https://read.example.com")
	harness.Equal(t, "the gRPC route", r.get(t, gatewayPath+"/grpcroutes/team-parley-grpc").Spec.Hostnames, []string{"grpc.example.com"})
	harness.Equal(t, "tokens", r.secret(t, "team-parley-tokens"), tokens)

	n := &node{kubernetes: r.kubernetes, trust: trusting(store.cert)}
	for _, name := range []string{"team-parley-ingest", "team-parley-query"} {
		service := n.deploy(t, name)
		monitor := r.get(t, "/apis/monitoring.coreos.com/v1/namespaces/"+namespace+"/servicemonitors/"+name).Spec
		wantSelected(t, monitor.Selector["matchLabels"].(map[string]any), r.get(t, corePath+"/services/"+name))
		scrape := monitor.Endpoints[0]
		harness.NewClient(scrape.Scheme+"://"+service.Addr(t, scrape.Port), n.trust).Get(t, scrape.Path).Want(t, http.StatusOK)
		if strings.HasSuffix(name, "query") {
			reader := service.WithToken(r.token(t, "read"))
			wantIn(t, string(reader.Verified(t, r.sender, "kept").JSON), "[secret: greeting ")
			wantIn(t, reader.TryGraphQL(t, `{getRecordsTTL {normal coldNormal}}`, nil).Text(), `"normal":7`, `"coldNormal":90`)
		}
	}
	wantIn(t, n.helmTest(t, "team", "team-parley-check"), "round 2 ")
	sweep := n.command(t, r.get(t, batchPath+"/cronjobs/team-parley-sweep").Spec.JobTemplate.Spec.Template.Spec.podSpec)
	wantIn(t, sweep.String(), "--cold-after=7d", "--delete-after=90d", "--by-activity=false")
	swept := harness.Run(t, sweep)
	wantIn(t, succeeded(t, swept), "Removed 0 conversations")
	wantIn(t, swept.Stderr, `"parley.audit"`, `"reason":"policy 7: keep 90 days"`)
	t.Run("a copy of the tokens takes over from the generated ones", func(t *testing.T) { r.ownTokens(t, n) })
}

// ownTokens follows the manual's way from generated tokens to a Secret of the operator's.
func (r *release) ownTokens(t *testing.T, n *node) {
	read := r.token(t, "read")
	r.create(t, corePath+"/secrets", fmt.Sprintf(`{metadata: {name: my-tokens}, data: %s}`, toJSON(t, r.secret(t, "team-parley-tokens"))))
	notes := r.apply(t, "--reuse-values", "--set", "tokens.existingSecret=my-tokens,gateway.enabled=false")
	wantIn(t, notes, "get secret my-tokens ", "endpoint: https://push.example.com", "are at https://parley.example.com")
	n.deploy(t, "team-parley-query").WithToken(read).Verified(t, r.sender, "kept")
}

func (r *release) loosen(t *testing.T) {
	wantIn(t, r.apply(t, "--reuse-values", "--set", "securityContext.allowPrivilegeEscalation=true"), violation)
}

func (r *release) uninstall(t *testing.T) {
	succeeded(t, harness.Run(t, r.helm(t, "uninstall", "team")))
	for _, path := range []string{appsPath + "/deployments", corePath + "/services", batchPath + "/cronjobs"} {
		wantIn(t, r.Get(t, path).Text(), `"items":[]`)
	}
	harness.Equal(t, "files in the store", r.store.CountFiles(t, r.sender.Service), 2)
}
