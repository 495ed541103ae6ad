package e2e

import (
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"parley/e2e/internal/harness"
	"parley/shared/sample"
	"parley/shared/secrets"
	"parley/shared/secrets/secretstest"
	"parley/shared/store"
)

// releases has the commit that released each storage format. None is ever taken out.
var releases = map[string]string{"format 1": "35d4639964e8"}

// fromEachRelease runs a test on an empty store of each kind, with each release's binaries.
// A cluster gets four shards, since wrong routing would go unnoticed with one.
func fromEachRelease(t *testing.T, test func(t *testing.T, old, current *harness.Suite, s harness.Store)) {
	t.Parallel()
	for name, commit := range releases {
		t.Run(name, func(t *testing.T) {
			const shards = "PARLEY_INDEX_SHARDS=4"
			old := harness.Release(t, commit).WithEnv(shards)
			harness.OnEachKind(t, func(t *testing.T, kind harness.Kind) { test(t, old, suite.WithEnv(shards), harness.NewStore(t, kind)) })
		})
	}
}

// awaitIndexed waits until the store is upgraded, and the whole of it is indexed.
func awaitIndexed(t *testing.T, q *harness.Query) {
	t.Helper()
	q.Await(t, "to be behind no more", func() bool {
		var page searchPage
		q.Get(t, "/api/v1/search?q=any").Want(t, http.StatusOK).Decode(t, &page)
		return !page.Behind
	})
}

func wantNoAlarm(t *testing.T, in *harness.Ingest) {
	t.Helper()
	if log := in.Log(); strings.Contains(log, `"level":"error"`) || strings.Contains(log, "indexing failed") {
		t.Errorf("the upgrade raised an alarm:\n%s", log)
	}
}

func TestAStoreOfAnEarlierReleaseGivesTheSameAnswers(t *testing.T) {
	fromEachRelease(t, func(t *testing.T, old, current *harness.Suite, s harness.Store) {
		before := old.Stack(t, s)
		demo, waiting := harness.NewSender(), harness.NewSender()
		run := func(args ...string) {
			if r := old.Parley(t, args...); r.Exit != 0 {
				t.Fatalf("the earlier parley %q: %+v", args, r)
			}
		}
		run("push", cliRoot(t, sample.Demo(time.Now())...), "--endpoint", before.Ingest.URL, "--service", demo.Service, "--instance", demo.Instance)
		run(onStore("sweep", s, "--cold-after", "0.001s")...)
		deleted := harness.Talk("deleted", "the last words")
		before.Ingest.Push(t, demo, slices.Concat(harness.Talk("hot", "the first", "the second").Files(), deleted.Files())...)
		run(onService("delete", s, demo, "--yes", "--conversation", "deleted")...)
		wantBarred(t, before.Ingest, demo, deleted.Files()...)
		leaky, key := harness.NewSender(), secretstest.GitHub("upgrade")
		before.Ingest.Push(t, leaky, harness.Talk("leaky", key).Files()...)
		billing := pushBillingCases(t, before.Ingest)
		awaitIndexed(t, before.Query)
		demoCalls := usageNow(t, before.Query.Client, demo).Total
		before.Ingest.Stop(t)
		old.Ingest(t, s, "--index=false").Push(t, waiting, streamedCall().Files()...)
		harness.Equal(t, "there is a backlog", usageNow(t, before.Query.Client, waiting).Behind, true)

		paths := []string{
			"/api/v1/conversations?stage=hot", "/api/v1/conversations?stage=cold", "/api/v1/senders",
			demo.FilesPath("hot", "hot", 1, 2), demo.ViewPath("hot"),
		}
		var cold struct {
			Conversations []struct{ Conversation string }
		}
		before.Query.Get(t, paths[1]).Decode(t, &cold)
		harness.Equal(t, "cold conversations", len(cold.Conversations), len(sample.Demo(time.Now())))
		for _, c := range cold.Conversations {
			paths = append(paths, demo.ViewPath(c.Conversation)+"&coldStage=true")
		}
		answers := map[string]string{}
		for _, path := range paths {
			// The demo has a key, which is masked in what an earlier release stored too.
			answers[path] = string(secrets.Default().MaskJSON([]byte(before.Query.Get(t, path).Want(t, http.StatusOK).Text())))
		}
		// Quotes ask for what the earlier release found, and the kinds leave out the titles and diffs that it did not.
		found := func(q *harness.Query) (places []string) {
			for _, h := range slices.Concat(searchAll(t, q.Client, demo, `"the"`, "kind", "message"), searchAll(t, q.Client, demo, `"go"`, "kind", "call", "tool", "Bash")) {
				places = append(places, fmt.Sprint(h.Conversation, h.Seq, h.Row, h.Time, h.Tool))
			}
			return places
		}
		hits := found(before.Query)
		wantWords(t, "the hits", fmt.Sprint(hits), "Bash", "hot")
		wantSame := func(q *harness.Query) {
			t.Helper()
			for _, path := range paths {
				// Rows have gained their person, which is the instance without a people file, and their project.
				got := strings.NewReplacer(`"person":"`+demo.Instance+`",`, "", `"project":"workspace",`, "").Replace(q.Get(t, path).Want(t, http.StatusOK).Text())
				harness.Equal(t, path, got, answers[path])
			}
			wantAbsent(t, q, demo, deleted)
		}

		// A rollout may bring the query pods first.
		q := current.Query(t, s, "--prices-file", harness.TempFile(t, "prices.yaml", billingPrices))
		harness.Equal(t, "usage is behind", usageNow(t, q.Client, demo).Behind, true)
		wantSame(q)
		harness.Equal(t, "search is behind", searchNow(t, q.Client, demo, "the").Behind, true)
		harness.Equal(t, "the findings are behind", findingsNow(t, q.Client, leaky).Behind, true)
		ofProject := func() projectPage { return projectsNow(t, q.Client, "conversations", demo, "project", "workspace") }
		harness.Equal(t, "a project's list is behind", ofProject().Behind, true)
		in := current.Ingest(t, s)
		awaitIndexed(t, q)
		wantSame(q)
		harness.Equal(t, "the hits", found(q), hits)
		harness.Equal(t, "the hits of an earlier pod", found(before.Query), hits)
		harness.Equal(t, "hits of a part of a name", len(searchAll(t, q.Client, demo, "LastItemSell", "limit", "1000")) > 0, true)
		wantWords(t, "a history", q.Get(t, "/api/v1/history"+senderQuery(demo, "path", "var/uploads")).Text(), `"operation":"delete"`)
		if page := ofProject(); page.Behind || len(page.Conversations) == 0 {
			t.Errorf("the upgrade derived no project: %+v", page)
		}
		harness.Equal(t, "the findings", allFindings(t, q.Client, leaky).holders(), map[string]string{printOf(key): "leaky"})
		wantWhole(t, q, waiting)
		total := usageOf(t, q.Client, demo).Total
		harness.Equal(t, "the demo's calls and output", []int64{total.Calls, total.Out}, []int64{demoCalls.Calls, demoCalls.Out})
		wantBilled(t, s, q, billing)
		wantBarred(t, in, demo, deleted.Files()...)
		wantNoAlarm(t, in)
		in.AwaitLog(t, "upgraded the store from format 1")
		if s.Kind == harness.Elastic {
			wantFormat2Indices(t, s)
		}
		wantFormat2Fields(t, s.Writer(t), store.Sender{Service: demo.Service, Instance: demo.Instance}, "hot")
		before.Query.Verified(t, demo, "hot")
	})
}

// wantFormat2Fields needs the upgraded store to take the time of a claim, and an expiry.
func wantFormat2Fields(t *testing.T, w store.Store, from store.Sender, id string) {
	t.Helper()
	now := time.Now()
	_, err := store.UpdateHeads(t.Context(), w, []store.HeadKey{{Sender: from, Conversation: id}}, func(h *store.Head) bool {
		h.Claimed = now
		return h.Version != ""
	})
	harness.Check(t, err)
	_, err = store.UpdateSessions(t.Context(), w, []store.SessionKey{{Sender: from, Session: id}}, func(d *store.Session) bool {
		d.Claimed = now
		return d.Version != ""
	})
	harness.Check(t, err)
	harness.Check(t, w.PutExpiries(t.Context(), []store.Expiry{{ExpiryKey: store.ExpiryKey{Service: from.Service, Format: store.SessionFlow, Owner: id}, Through: 1, At: now}}))
}

// wantFormat2Indices needs only the derived indices to be new, and each session's entries on one shard.
func wantFormat2Indices(t *testing.T, s harness.Store) {
	t.Helper()
	var indices []struct{ Index, Pri string }
	s.Ask(t, http.MethodGet, "/_cat/indices/"+s.Prefix+"*?format=json&h=index,pri&s=index", "", &indices)
	harness.Equal(t, "the indices and their shards", strings.ReplaceAll(fmt.Sprint(indices), s.Prefix+"-", ""),
		"[{backlog-v2 1} {expiries-v2 1} {files-v1 4} {heads-v1 4} {history-v2 2} {meta-v1 1} {projects-v2 1} {rejections-v1 1} {rounds-v1 4} {search-v2 2} {secrets-v2 2} {sessions-v1 4} {usage-v2 4}]")
	var found struct {
		Hits struct {
			Hits []struct {
				Shard  string                   `json:"_shard"`
				Source struct{ Session string } `json:"_source"`
			}
		}
	}
	s.Ask(t, http.MethodPost, "/"+s.Prefix+"-search/_search", `{"size":1000,"explain":true}`, &found)
	sessions, places := map[string]bool{}, map[string]bool{}
	for _, hit := range found.Hits.Hits {
		sessions[hit.Source.Session], places[hit.Source.Session+hit.Shard] = true, true
	}
	if len(sessions) == 0 || len(places) != len(sessions) {
		t.Errorf("the entries of %d sessions are in the places %v", len(sessions), slices.Collect(maps.Keys(places)))
	}
}

func TestASweepBeforeTheLedgerIsFilledKeepsTheUsage(t *testing.T) {
	fromEachRelease(t, func(t *testing.T, old, current *harness.Suite, s harness.Store) {
		sender, in := harness.NewSender(), old.Ingest(t, s)
		in.Push(t, sender, streamedCall().Files()...)
		in.Stop(t)
		current.Ingest(t, s, "--index=false").Stop(t)
		cliOK(t, onStore("sweep", s, "--delete-after", "0.001s")...)
		current.Ingest(t, s)
		wantUsage(t, usageOf(t, current.Query(t, s).Client, sender), "c: 2+2 calls, 200/159/5007/1000 tokens, cost null [example-1 other]")
	})
}
