package e2e

import (
	"net/http"
	"path/filepath"
	"strings"
	"testing"

	"parley/e2e/internal/harness"
)

// securedStore is behind TLS, with a user for each shipped role and for a few others.
func securedStore(t *testing.T) harness.Store {
	granting := func(privileges string) string {
		return `{"indices": [{"names": ["parley-*"], "privileges": [` + privileges + `]}]}`
	}
	roles := map[string]string{
		// Installations that have not yet taken the shipped roles have these.
		"old-ingest": granting(`"read", "write", "maintenance", "manage"`), "old-query": granting(`"read"`),
		"old-maintenance": granting(`"read", "write", "maintenance"`),
		"no-write":        granting(`"read", "manage"`), "nothing": `{"cluster": ["monitor"]}`,
	}
	for _, name := range []string{"ingest", "query", "maintenance", "kibana-reader", "kibana-files"} {
		roles[name] = string(contentOf(t, filepath.Join(harness.Root(t), "charts", "roles", name+".json")))
	}
	cluster := harness.StartCluster(t, harness.ClusterConfig{Roles: roles})
	store := cluster.NewStore(t)
	store.Prefix = "parley"
	return store
}

func TestOnASecuredCluster(t *testing.T) {
	store := securedStore(t)
	t.Run("a role that cannot create the schema says so", func(t *testing.T) {
		awaitUnready(t, &suite.StartIngest(t, store.As(t, "query")).Service, "403", "indices:admin/create", "charts/roles")
	})
	s := &harness.Stack{Store: store.As(t, "maintenance"), Ingest: suite.Ingest(t, store.As(t, "ingest")), Query: suite.Query(t, store.As(t, "query"), "--read-window=2")}
	// The other subtests run while this one waits for the cluster.
	defer t.Run("delete erases from the disk under the role maintenance", beginSecuredErasure(t, store))

	t.Run("each case gives its document under the shipped roles", func(t *testing.T) {
		wantConformance(t, s, conformanceFiles(t, "*/root"))
	})
	t.Run("every read and all upkeep work under them", func(t *testing.T) {
		sender := wantWorking(t, s)
		wantWorking(t, s) // Its files are no repeats, and these are.
		s.Ingest.Push(t, sender, streamedCall().Files()...)
		for _, path := range []string{"/api/v1/usage?groupBy=day", "/api/v1/senders", "/api/v1/export?service=" + sender.Service} {
			s.Query.Get(t, path).Want(t, http.StatusOK)
		}
		dropIndex(t, store, "heads")
		cliFails(t, onStore("reindex", store.As(t, "old-maintenance")), "403", "indices:admin/create", "charts/roles")
		cliOK(t, onStore("reindex", s.Store)...)
		s.Query.AwaitReady(t)
		s.Ingest.AwaitReady(t)
		wantWhole(t, s.Query, sender)
		cliOK(t, onService("sweep", s.Store, sender, "--cold-after=0.001s")...)
		cliOK(t, onService("delete", s.Store, sender, "--yes", "--conversation=c")...)
		cliOK(t, onService("undelete", s.Store, sender, "--conversation=c")...)
		harness.Equal(t, "files left", store.CountFiles(t, sender.Service), 0)
		for _, log := range []string{s.Ingest.Log(), s.Query.Log()} {
			harness.Equal(t, "a privilege was missed", strings.Contains(log, "security_exception"), false)
		}
	})
	t.Run("a copy reads as query, and writes as ingest", func(t *testing.T) {
		from, to := store.As(t, "query"), store.As(t, "ingest")
		cliFails(t, copyArgs(from, to, "--to-ca-file", to.CAFile), "is the source")
		to.Prefix = "parley-copy"
		wantWords(t, "the copy", cliOK(t, copyArgs(from, to, "--to-ca-file", to.CAFile)...), "holds everything")
	})
	t.Run("an upgrade needs only the earlier role, and overrules a template", func(t *testing.T) {
		store := store
		store.Prefix = "parley-upgraded"
		old := harness.Release(t, releases["format 1"]).Stack(t, store.As(t, "old-ingest"))
		sender := wantWorking(t, old)
		withTemplate(t, store, "parley-upgraded-*", `{"settings":{"index.mode":"logsdb","final_pipeline":"other"}}`)
		in := suite.Ingest(t, store.As(t, "old-ingest"))
		in.AwaitLog(t, "dropped parley-upgraded-search-v1")
		wantWhole(t, old.Query, sender)
		wantNoAlarm(t, in)
		harness.Equal(t, "indices that a snapshot would take", len(store.Indices(t)), 13)
	})
	t.Run("without the privilege monitor it serves, and says what is missing", func(t *testing.T) {
		old := &harness.Stack{Ingest: suite.Ingest(t, store.As(t, "old-ingest")), Query: suite.Query(t, store.As(t, "old-query"))}
		sender := wantWorking(t, old)
		awaitProblem(t, &old.Ingest.Service, "setup", "cluster privilege monitor")
		awaitProblem(t, &old.Query.Service, "setup", "cluster privilege monitor")
		cliOK(t, onStore("reindex", store.As(t, "old-maintenance"))...)
		cliOK(t, onService("delete", store.As(t, "old-maintenance"), sender, "--yes", "--conversation=c")...)
	})
	t.Run("a role that cannot erase deletes, and says what is missing", func(t *testing.T) {
		old := store.As(t, "old-maintenance")
		r := erasing().Parley(t, onService("delete", old, wantWorking(t, s), "--yes", "--conversation=c")...)
		harness.Equal(t, "the exit of delete", r.Exit, 0)
		wantWords(t, "its report", r.Stdout, "Deleted.", bytesRemain, "403", "charts/roles")
		r = erasing().Parley(t, onStore("sweep", old)...)
		harness.Equal(t, "the exit of a sweep", r.Exit, 1)
		wantWords(t, "its failure", r.Stderr, "erase deleted bytes", "403", "charts/roles")
	})
	t.Run("only the second Kibana role reaches a file", func(t *testing.T) {
		for part, want := range map[string][2]int{"heads": {200, 403}, "usage": {200, 403}, "files": {403, 200}, "rounds": {403, 200}, "files-v1": {403, 403}} {
			for i, role := range []string{"kibana-reader", "kibana-files"} {
				store.As(t, role).Try(t, http.MethodGet, "/parley-"+part+"/_search?size=0", "").Want(t, want[i])
			}
		}
	})
	testSecuredMistakes(t, store)
}

func beginSecuredErasure(t *testing.T, store harness.Store) (finish func(*testing.T)) {
	store.Prefix = "parley-erased"
	x := pushSecret(t, suite.Stack(t, store))
	deletion := harness.Start(t, erasing().Command(t, "parley", x.deletion(store.As(t, "maintenance"))...))
	return func(t *testing.T) {
		harness.Equal(t, "the exit", deletion.Wait(t), 0)
		wantWords(t, "the report", deletion.Log(), erased)
		x.wantErased(t)
	}
}

func testSecuredMistakes(t *testing.T, store harness.Store) {
	wrong, untrusting, plain := store, store, store
	wrong.URL = strings.Replace(store.URL, "@", "wrong@", 1)
	untrusting.CAFile = ""
	plain.URL, plain.CAFile = strings.Replace(store.URL, "https:", "http:", 1), ""
	for name, tc := range map[string]struct {
		store harness.Store
		words []string
	}{
		"a wrong password":         {wrong, []string{"401", "--store-password"}},
		"a missing privilege":      {store.As(t, "nothing"), []string{"403", "indices:data/read", "charts/roles"}},
		"an untrusted certificate": {untrusting, []string{"certificate", "--store-ca-file"}},
		"http:// for TLS":          {plain, []string{"TLS", "https://"}},
	} {
		t.Run(name+" is named", func(t *testing.T) {
			in := suite.StartIngest(t, tc.store)
			awaitUnready(t, &in.Service, tc.words...)
			in.AwaitLog(t, tc.words...)
			awaitUnready(t, &suite.StartQuery(t, tc.store).Service, tc.words...)
			cliFails(t, onStore("sweep", tc.store), tc.words...)
		})
	}
	t.Run("ingest is not ready while it cannot write", func(t *testing.T) {
		for _, role := range []string{"query", "no-write"} {
			awaitUnready(t, &suite.StartIngest(t, store.As(t, role)).Service, "403", "indices:data/write/bulk")
		}
	})
}
