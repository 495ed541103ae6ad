package deploy

import (
	"fmt"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
	"strings"
	"testing"
	"time"

	"parley/e2e/internal/harness"
	"parley/shared/secrets/secretstest"
	"parley/shared/store"
)

// prometheus is a real server with the chart's rules.
type prometheus struct {
	*harness.Process
	harness.Client
}

// startPrometheus scrapes the services under the labels that a ServiceMonitor gives.
func startPrometheus(t *testing.T, groups any, s *harness.Stack) prometheus {
	config := fmt.Sprintf("global: {scrape_interval: 500ms, evaluation_interval: 500ms}\nrule_files: [%q]\nscrape_configs:\n",
		harness.TempFile(t, "rules.yaml", toJSON(t, map[string]any{"groups": groups})))
	for name, url := range map[string]string{"ingest": s.Ingest.URL, "query": s.Query.URL} {
		config += fmt.Sprintf("- {job_name: team-parley-%s, static_configs: [{targets: [%q], labels: {namespace: %s}}]}\n",
			name, strings.TrimPrefix(url, "http://"), namespace)
	}
	addr := freeAddr(t)
	return prometheus{
		harness.Start(t, exec.Command(harness.Tool(t, "prometheus"), "--web.listen-address", addr,
			"--storage.tsdb.path", t.TempDir(), "--config.file", harness.TempFile(t, "prometheus.yaml", config))),
		harness.NewClient("http://"+addr, nil),
	}
}

func (p prometheus) answer(t *testing.T, path string) string {
	if r, err := p.Do(t.Context(), http.MethodGet, path, nil); err == nil {
		return r.Text()
	}
	return ""
}

func TestAFindingBeforeAPodsFirstScrapeRaisesTheAlert(t *testing.T) {
	t.Parallel()
	groups := render(t, `prometheusRule: {enabled: true}`)["PrometheusRule/alerts"].Spec.Groups
	s := suite.Stack(t, harness.NewStore(t, harness.SQLite))
	s.Ingest.Push(t, harness.NewSender(), harness.Talk("leak", secretstest.GitHub("first")).Files()...)
	s.Ingest.Await(t, "to find the key", func() bool { return s.Ingest.Metric(t, "parley_secrets_found_total") > 0 })
	p := startPrometheus(t, groups, s)
	p.Await(t, "to raise the alert", func() bool { return strings.Contains(p.answer(t, "/api/v1/alerts"), `"ParleySecretFound"`) })
}

func TestEachAlertIsRaisedByItsTroubleAndHasARunbookEntry(t *testing.T) {
	onCluster(t)
	proxy := harness.NewProxy(t, harness.NewStore(t, harness.Elastic))
	const sound = "tokens:\n- {name: all, secret: the-secret, can: [push, read]}\n"
	tokens := harness.TempFile(t, "tokens.yaml", sound)
	audit, people := filepath.Join(t.TempDir(), "audit.json"), harness.TempFile(t, "people.yaml", "people: [{name: ann}]")
	s := suite.WithEnv("PARLEY_PEOPLE_FILE="+people).Stack(t, proxy.Store, "--tokens-file", tokens, "--audit-log", audit)
	sender, chain := harness.NewSender(), harness.Talk("c", "hello")
	s.Ingest.Exporter = s.Ingest.Presenting("Authentication", "the-secret")
	s.Ingest.Client = s.Ingest.WithToken("the-secret")
	s.Query.Client = s.Query.WithToken("the-secret")
	s.Ingest.Push(t, sender, chain.Files()...)
	s.Query.Verified(t, sender, "c")
	groups := render(t, `prometheusRule: {enabled: true}`)["PrometheusRule/alerts"].Spec.Groups
	p := startPrometheus(t, groups, s)
	p.Await(t, "to see both services, and no trouble", func() bool {
		return strings.Count(p.answer(t, "/api/v1/query?query=count_over_time(parley_store_open_scrolls[1h])>3"), `"job"`) == 2 &&
			strings.Contains(p.answer(t, "/api/v1/alerts"), `"alerts":[]`)
	})

	raised := map[string]bool{}
	raise := func(alert string, trouble func()) {
		t.Helper()
		p.Await(t, "to raise "+alert, func() bool {
			trouble()
			return strings.Contains(p.answer(t, "/api/v1/alerts"), `"`+alert+`"`)
		})
		raised[alert] = true
	}
	push := func(files ...harness.File) { s.Ingest.Send(t.Context(), harness.Transport{}, sender.Logs(files...)) }
	view := func() { s.Query.Get(t, sender.ViewPath("c")) }

	proxy.Inject(func(c *harness.Call) bool { return strings.Contains(c.URL.Path, "-rounds/_search") }, 1, harness.Delay(5*time.Second))
	view()
	raise("ParleyViewsSlow", func() {})
	raise("ParleyFilesRejected", func() { push(chain.Data[0].With("asz.lines", 99)) })
	push(harness.Talk("leak", secretstest.GitHub("alert")).Files()...)
	raise("ParleySecretFound", func() {})
	s.Store.Corrupt(t, sender.Service, store.SessionData, "c", 1)
	raise("ParleyFileCorrupt", func() { s.Query.Get(t, sender.FilesPath("c", "c", 1)) })
	_, err := s.Store.Writer(t).PutTasks(t.Context(), []store.Task{{SeqKey: store.SeqKey{SessionKey: store.SessionKey{Sender: store.Sender(sender), Session: "c"}, Seq: 1}, Due: time.UnixMicro(0)}})
	harness.Check(t, err)
	raise("ParleyFileSetAside", func() {})
	raise("ParleyPushesRefused", func() { s.Ingest.Post(t, "/v1/logs", "text/plain", []byte("not OTLP")) })

	harness.Check(t, os.RemoveAll(filepath.Dir(audit)))
	raise("ParleyAuditFailing", view)
	harness.Check(t, os.Mkdir(filepath.Dir(audit), 0o700))
	harness.Check(t, os.WriteFile(tokens, []byte(sound+"- {name: old, secret: other, can: [read], expires: "+time.Now().AddDate(0, 0, 7).Format(time.DateOnly)+"}"), 0o600))
	raise("ParleyTokensExpiring", func() {})
	harness.Check(t, os.WriteFile(tokens, []byte(sound+"- {name: typo, secret: other, can: [reed]}"), 0o600))
	raise("ParleyTokensDisabled", func() {})
	harness.Check(t, os.Remove(tokens))
	harness.Rewrite(t, people, "name", "called")
	raise("ParleyFileBroken", func() {})
	p.Await(t, "to name both files", func() bool {
		alerts := p.answer(t, "/api/v1/alerts")
		return strings.Contains(alerts, "The tokens file of") && strings.Contains(alerts, "The people file of team-parley-query")
	})

	index := func(method, part, body string) { s.Store.Ask(t, method, "/"+s.Store.Prefix+part, body, nil) }
	index(http.MethodPut, "-rejections/_settings", `{"number_of_replicas":9}`)
	index(http.MethodDelete, "-usage-v2", "")
	raise("ParleyReplicaMissing", func() {})
	raise("ParleyIndexLost", func() {})
	alias := func(action string) {
		s.Store.Ask(t, http.MethodPost, "/_aliases", fmt.Sprintf(`{"actions":[{%q:{"index":"%s-v1","alias":%[2]q}}]}`, action, s.Store.Prefix+"-heads"), nil)
	}
	alias("remove")
	raise("ParleyStoreUnsafe", func() { s.Ingest.Ready(t) })
	alias("add")
	s.Ingest.AwaitReady(t)
	// The block of the flood stage, which a cluster lifts whenever it finds its disks well.
	raise("ParleyStoreFull", func() {
		index(http.MethodPut, "-sessions/_settings", `{"blocks.read_only_allow_delete":true}`)
		push(chain.Data[0])
	})
	index(http.MethodPut, "-sessions/_settings", `{"blocks.read_only_allow_delete":null}`)
	s.Ingest.AwaitReady(t)

	fault, release := harness.Hold()
	defer release()
	proxy.Inject(harness.Mentions(`"docvalue_fields"`), harness.Always, fault) // the indexer's listing of files
	for range 1200 {
		chain.Say("more")
	}
	push(chain.Data...)
	raise("ParleyIndexBehind", func() {})

	proxy.Inject(harness.AnyCall, harness.Always, harness.Refuse(http.StatusInternalServerError))
	release()
	raise("ParleyPushesDeferred", func() { push(chain.Data[0]) })
	raise("ParleyReadsFailing", view)
	raise("ParleyStoreErrors", view)
	raise("ParleyIngestDown", s.Ingest.Kill)
	raise("ParleyQueryDown", s.Query.Kill)

	runbook := readFile(t, harness.Root(t), "docs", "guide", "troubleshoot.md")
	for _, rule := range fromJSON[[]struct{ Alert string }](t, toJSON(t, groups[0]["rules"])) {
		harness.Equal(t, rule.Alert+" was raised", raised[rule.Alert], true)
		wantIn(t, runbook, "\n### "+rule.Alert+"\n")
	}
}
