package e2e

import (
	"errors"
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"parley/e2e/internal/harness"
)

// wantPagedWithin lowers a private cluster's limits below every page that Parley asks for.
func wantPagedWithin(t *testing.T, store harness.Store) {
	s, sender := suite.Stack(t, store), harness.NewSender()
	setIndices(t, store, `{"max_result_window":3}`)
	defer setCluster(t, store, `{"search.max_buckets":3,"search.allow_expensive_queries":false}`)()
	long := chainOf("long", 40)
	files := long.Files()
	for i := range 12 {
		c := harness.NewChain(fmt.Sprint("c", i))
		c.Title = fmt.Sprint("Task [", i, "]")
		c.Land(finishedCall("a", fmt.Sprint("model-", i), 1))
		c.Round()
		c.Now = january(20, 0)
		c.Round()
		files = append(files, c.Files()...)
		s.Ingest.Push(t, sender.As(fmt.Sprint("other-", i)), harness.Talk("other", "hi").Files()...)
	}
	s.Ingest.Push(t, sender, files...)
	harness.Equal(t, "rejected", s.Ingest.Send(t.Context(), harness.Transport{}, sender.Logs(long.Data[0].With("asz.lines", 0))).Rejected, 1)

	harness.Equal(t, "files in the view", len(s.Query.Verified(t, sender, "long").Files), 41)
	harness.Equal(t, "rows", len(listedIDs(t, s.Query, sender)), 13)
	harness.Equal(t, "rows of a past window", len(s.Query.List(t, sender.Condition(), harness.Window(january(1, 0), january(2, 0))).IDs()), 13)
	// Few titles are named in the query, and more than a page of them are sought by reading all.
	for title, want := range map[string]int{"nothing": 0, "K [7]": 1, "[1": 3, "task": 12} {
		wantTitled(t, s.Query, sender, title, want)
	}
	const pages = "parley_store_request_duration_seconds"
	before := s.Query.Metric(t, pages, "operation=read_heads")
	s.Query.Get(t, "/api/v1/conversations?title=nothing").Want(t, http.StatusOK)
	harness.Equal(t, "reads of heads for a title that none has", s.Query.Metric(t, pages, "operation=read_heads")-before, 2)
	harness.Equal(t, "hits", len(searchAll(t, s.Query.Client, sender, "nex")), 40)
	harness.Equal(t, "rows of usage", len(usageOf(t, s.Query.Client, sender, "groupBy", "model,day").Rows), 12)
	harness.Equal(t, "senders", strings.Count(s.Query.Get(t, "/api/v1/senders").Want(t, http.StatusOK).Text(), `"instance":"other-`), 12)
	cliOK(t, onStore("reindex", store)...)
	s.Ingest.Push(t, sender, onSession("fork", long).Rounds...)
	cliOK(t, ofService("view", s.Query, sender, "c1")...)
	cliOK(t, onService("delete", store, sender, "--yes", "--conversation=fork", "--erase-wait=0")...)
	cliOK(t, onService("sweep", store, sender, "--delete-after=0.001s")...)
	harness.Equal(t, "files left", store.CountFiles(t, sender.Service), 0)
}

// wantTitled needs so many conversations with the title in both lists.
func wantTitled(t *testing.T, q *harness.Query, sender harness.Sender, title string, want int) {
	t.Helper()
	var page struct{ Conversations []struct{} }
	q.Get(t, "/api/v1/conversations"+senderQuery(sender, "title", title)).Want(t, http.StatusOK).Decode(t, &page)
	harness.Equal(t, "a page with the title "+title, len(page.Conversations), want)
	harness.Equal(t, "rows with the title "+title, len(q.List(t, sender.Condition().With("title", title), harness.AllTime()).IDs()), want)
}

func TestWithinAClustersLimits(t *testing.T) {
	cluster := harness.StartCluster(t, harness.ClusterConfig{Settings: []string{"http.max_content_length: 4mb", "indexing_pressure.memory.limit: 2mb"}})
	t.Run("every read pages within max_result_window and max_buckets", func(t *testing.T) { wantPagedWithin(t, cluster.NewStore(t)) })

	// Straight to the node, which hangs up on a body that it refuses.
	s := suite.Stack(t, cluster.Nodes[0].Reach(cluster.NewStore(t)))
	for setting, size := range map[string]int{"http.max_content_length": 12 * mib, "indexing_pressure.memory.limit": 2 * mib} {
		t.Run("a file beyond "+setting+" is named, and holds back no other", func(t *testing.T) {
			sender, c, large := harness.NewSender(), harness.Talk("c", "hi"), harness.DataFile("large", 1, noise(1, size)).With("asz.file", "large.sd")
			for _, via := range httpAndGRPC() {
				o := s.Ingest.Send(t.Context(), via, sender.Logs(append([]harness.File{large}, c.Files()...)...))
				harness.Equal(t, "a sender keeps the file, and goes on", o.Retryable() && !o.Throttled(), true)
				wantWords(t, "the answer", o.Message, "\nlarge.sd: ", setting)
			}
			wantStoredOnce(t, s, sender, c)
		})
	}
	t.Run("parley push goes on past such a file", func(t *testing.T) {
		sender, root := harness.NewSender(), t.TempDir()
		for _, f := range slices.Concat(harness.Talk("a", noisyText(1, 9*mib)).Files(), harness.Talk("b", "hi").Files()) {
			path := filepath.Join(root, f.Name())
			harness.Check(t, errors.Join(os.MkdirAll(filepath.Dir(path), 0o700), os.WriteFile(path, f.Body, 0o600)))
		}
		r := suite.Parley(t, "push", root, "--endpoint", s.Ingest.URL, "--service", sender.Service, "--instance", sender.Instance)
		harness.Equal(t, "the exit status", r.Exit, 1)
		wantWords(t, "the report", r.Stdout+r.Stderr, "a/streams/main/", "http.max_content_length")
		s.Query.Verified(t, sender, "b")
	})
	t.Run("a record whose search entry is too large is found", func(t *testing.T) {
		sender := harness.NewSender()
		s.Ingest.Push(t, sender, harness.Talk("c", strings.Repeat("+", 3*mib)+" needle", "hay").Files()...)
		wantHits(t, searchAll(t, s.Query.Client, sender, "needle"), "c 1/1 message [needle]")
		wantHits(t, searchAll(t, s.Query.Client, sender, "hay"), "c 2/1 message [hay]")
	})

	t.Run("a full disk is named, and has a way out", func(t *testing.T) {
		store, sender := s.Store, wantWorking(t, s)
		watermarks := func(free string) string {
			return strings.ReplaceAll(`{"cluster.info.update.interval":"10s","cluster.routing.allocation.disk":
				{"threshold_enabled":true,"watermark":{"low":"FREE","high":"FREE","flood_stage":"FREE"}}}`, "FREE", free)
		}
		defer setCluster(t, store, watermarks("900tb"))()
		awaitUnready(t, &s.Ingest.Service, "disk is full", "flood_stage")
		awaitProblem(t, &s.Ingest.Service, "full", "disk is full")
		awaitSetting(t, store, "index.blocks.read_only_allow_delete", "true")
		wantDeferred(t, s.Ingest, "disk is full")
		s.Query.Verified(t, sender, "c")
		sweep := onService("sweep", store, sender, "--delete-after=0.001s")
		for _, args := range [][]string{sweep, onService("delete", store, sender, "--yes", "--conversation=c")} {
			r := suite.Parley(t, args...)
			wantWords(t, "the failure", r.Stderr, "disk is full", "flood_stage")
			harness.Equal(t, "it is to be run again", strings.Contains(r.Stderr, "Run it again"), false)
		}

		setCluster(t, store, watermarks("1mb"))
		awaitSetting(t, store, "index.blocks.read_only_allow_delete", "<nil>")
		s.Ingest.AwaitReady(t)
		wantWords(t, "the summary", cliOK(t, sweep...), "Removed 1 conversation")
		wantWorking(t, s)
	})

	t.Run("a snapshot is restored as the docs say", func(t *testing.T) {
		store := cluster.NewStore(t)
		store.Ask(t, http.MethodPut, "/_snapshot/backups", fmt.Sprintf(`{"type":"fs","settings":{"location":%q}}`, cluster.Snapshots), nil)
		const snapshot = "/_snapshot/backups/parley-1"
		pattern := store.Prefix + "-*,-" + store.Prefix + "-*-*-v*"
		which := `{"indices": "` + pattern + `", "include_global_state": false}`
		// The first is another installation's, and the second is named as a replaced index is.
		store.Ask(t, http.MethodPut, "/"+store.Prefix+"-staging-files-v1", `{"aliases":{"`+store.Prefix+`-staging-files":{}}}`, nil)
		store.Ask(t, http.MethodPut, "/"+store.Prefix+"-table-v1-3fa9c1d2", "", nil)
		wantRestored(t, store, func() { store.Ask(t, http.MethodPut, snapshot+"?wait_for_completion=true", which, nil) }, func(in *harness.Ingest) {
			var own []struct{ Index string }
			store.Ask(t, http.MethodGet, "/_cat/indices/"+pattern+"?format=json", "", &own)
			harness.Equal(t, "the indices that the pattern leaves out", len(store.Indices(t))-len(own), 1)
			// An ingest that is left running makes no index again once it has missed the files.
			files := store.Prefix + "-files-v1"
			store.Ask(t, http.MethodDelete, "/"+files, "", nil)
			awaitUnready(t, &in.Service, "-files is gone")
			awaitProblem(t, &in.Service, "lost", "-files is gone")
			for _, row := range own {
				if row.Index != files {
					store.Ask(t, http.MethodDelete, "/"+row.Index, "", nil)
				}
			}
			awaitProblem(t, &in.Service, "lost", "-usage is gone")
			in.Stop(t)
			store.Ask(t, http.MethodPost, snapshot+"/_restore?wait_for_completion=true", which, nil)
		})
	})
}
