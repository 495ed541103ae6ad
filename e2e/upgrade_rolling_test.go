package e2e

import (
	"context"
	"encoding/json"
	"fmt"
	"math"
	"net/http"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"parley/e2e/internal/harness"
	"parley/shared/index/findings"
	"parley/shared/secrets/secretstest"
	"parley/shared/store"
)

// traffic pushes to, and reads from, the pods of two releases while a store is upgraded.
// Each push is a conversation with one record, which says "done" and is one call.
type traffic struct {
	t      *testing.T
	sender harness.Sender
	// started numbers the pushes, and acknowledged counts those that were stored.
	started, acknowledged atomic.Int64
	ctx                   context.Context
	cancel                func()
	loops                 sync.WaitGroup
}

func newTraffic(t *testing.T) *traffic {
	tr := &traffic{t: t, sender: harness.NewSender()}
	tr.ctx, tr.cancel = context.WithCancel(t.Context())
	t.Cleanup(tr.stop)
	return tr
}

func (tr *traffic) stop() {
	tr.cancel()
	tr.loops.Wait()
}

// repeat calls step until stop, or until it fails.
func (tr *traffic) repeat(what string, pause time.Duration, step func() error) {
	tr.loops.Go(func() {
		for ; tr.ctx.Err() == nil; time.Sleep(pause) {
			if err := step(); err != nil {
				tr.t.Errorf("%s: %v", what, err)
				return
			}
		}
	})
}

func (tr *traffic) push(in *harness.Ingest) error {
	c := harness.NewChain(fmt.Sprint("c", tr.started.Add(1)))
	if c.Conversation == "c1" {
		c.Title = "The Élan"
	}
	c.Land(finishedCall("a", "m", 1))
	c.Round()
	if o := in.Send(context.WithoutCancel(tr.ctx), harness.Transport{}, tr.sender.Logs(c.Files()...)); !o.Stored() {
		return fmt.Errorf("%+v", o)
	}
	tr.acknowledged.Add(1)
	return nil
}

func (tr *traffic) get(c harness.Client, path string, answer any) error {
	r, err := c.Do(context.WithoutCancel(tr.ctx), http.MethodGet, path, nil)
	switch {
	case err != nil:
		return err
	case r.StatusCode != http.StatusOK:
		return fmt.Errorf("%s: %s", path, r)
	case answer == nil:
		return nil
	}
	return json.Unmarshal(r.Body, answer)
}

// read needs a view, and a search and a usage that cover so many pushes or say that they are behind.
func (tr *traffic) read(q *harness.Query, pushes int64) error {
	var usage usageAnswer
	if err := tr.get(q.Client, "/api/v1/usage"+senderQuery(tr.sender), &usage); err != nil {
		return err
	}
	hits, behind := map[string]bool{}, false
	for cursor := []string{}; ; {
		var page searchPage
		if err := tr.get(q.Client, "/api/v1/search"+senderQuery(tr.sender, append(cursor, "q", "done", "limit", "100")...), &page); err != nil {
			return err
		}
		for _, hit := range page.Hits {
			if hits[hit.Session] {
				return fmt.Errorf("session %s is found twice", hit.Session)
			}
			hits[hit.Session] = true
		}
		behind = behind || page.Behind
		if page.NextCursor == "" {
			break
		}
		cursor = []string{"cursor", page.NextCursor}
	}
	if !behind && int64(len(hits)) < pushes || !usage.Behind && usage.Total.Calls < pushes {
		return fmt.Errorf("of %d pushes, search has %d (behind: %v) and usage %d (behind: %v)", pushes, len(hits), behind, usage.Total.Calls, usage.Behind)
	}
	return tr.get(q.Client, tr.sender.ViewPath("c1"), nil)
}

// beside starts traffic on a stack of the earlier release, and on a query pod of this one.
func (tr *traffic) beside(old *harness.Stack, q *harness.Query) {
	const indexed = 10
	for range indexed {
		harness.Check(tr.t, tr.push(old.Ingest))
	}
	awaitIndexed(tr.t, old.Query)
	tr.repeat("a push to the earlier ingest", 300*time.Millisecond, func() error { return tr.push(old.Ingest) })
	tr.repeat("a read of this query", 100*time.Millisecond, func() error { return tr.read(q, tr.acknowledged.Load()) })
	// An earlier query pod cannot know of the tasks that were in the backlog when that was replaced.
	tr.repeat("a read of the earlier query", 100*time.Millisecond, func() error { return tr.read(old.Query, indexed) })
	for _, pod := range []harness.Client{old.Ingest.Client, old.Query.Client, q.Client} {
		tr.repeat("readiness", 50*time.Millisecond, func() error { return tr.get(pod, "/readyz", nil) })
	}
}

// wantAll stops the traffic, and needs every push, once, in the search and usage of each pod.
func (tr *traffic) wantAll(pods ...*harness.Query) {
	tr.stop()
	for _, q := range pods {
		harness.Equal(tr.t, "hits", int64(len(searchAll(tr.t, q.Client, tr.sender, "done"))), tr.acknowledged.Load())
		wantTitled(tr.t, q, tr.sender, "éLAN", 1)
		harness.Equal(tr.t, "calls", usageOf(tr.t, q.Client, tr.sender).Total.Calls, tr.acknowledged.Load())
	}
}

func TestARollingUpgradeKeepsServing(t *testing.T) {
	fromEachRelease(t, func(t *testing.T, old, current *harness.Suite, s harness.Store) {
		before, q, tr := old.Stack(t, s), current.Query(t, s), newTraffic(t)
		tr.beside(before, q)
		rivals := []*harness.Ingest{current.StartIngest(t, s), current.StartIngest(t, s), current.StartIngest(t, s)}
		for _, in := range rivals {
			in.AwaitReady(t)
			tr.repeat("a push to this ingest", time.Second, func() error { return tr.push(in) })
		}
		harness.Eventually(t, "the new pods to index", func() bool {
			var files float64
			for _, in := range rivals {
				files += in.Metric(t, "parley_index_files_total")
			}
			return files >= 20
		})
		leaker := harness.NewSender()
		rivals[0].Push(t, leaker, harness.Talk("leak", secretstest.GitHub("")).Files()...)
		found := func() []store.Entry {
			q := findings.Query("", "")
			q.Services, q.Span.To = []string{leaker.Service}, math.MaxInt64
			entries, err := store.Collect(s.Reader(t).Entries(t.Context(), store.PartSecrets, q))
			harness.Check(t, err)
			return entries
		}
		harness.Eventually(t, "the key to be found", func() bool { return len(found()) > 0 })
		tr.wantAll(q, before.Query)
		wantRefusalsBeside(t, before, rivals[0], q)

		// The earlier indexer runs on, and must leave every task to one that knows all tables.
		for _, in := range rivals {
			in.Stop(t)
			wantNoAlarm(t, in)
		}
		harness.Check(t, tr.push(before.Ingest))
		polls := func() float64 { return before.Ingest.Metric(t, metricStoreTime, "operation=due_tasks") }
		enough := polls() + 3
		before.Ingest.Await(t, "to look for tasks", func() bool { return polls() >= enough })
		harness.Equal(t, "the earlier query is behind", usageNow(t, before.Query.Client, tr.sender).Behind, true)

		// These are the steps of a rollback, after which it indexes again.
		lose(t, s, "backlog")
		if s.Kind == harness.Elastic {
			lose(t, s, "search")
		}
		harness.Equal(t, "the status of the earlier reindex on the ledger", old.Parley(t, onStore("reindex", s)...).Exit, 1)
		lose(t, s, "usage")
		harness.Equal(t, "the status of the earlier reindex", old.Parley(t, onStore("reindex", s)...).Exit, 0)
		before.Ingest.AwaitReady(t)
		harness.Check(t, tr.push(before.Ingest))
		tr.wantAll(before.Query)
		harness.Equal(t, "without a ledger, this query is behind", usageNow(t, q.Client, tr.sender).Behind, true)
		harness.Equal(t, "the status of a delete that knows no findings", old.Parley(t, onService("delete", s, leaker, "--yes", "--instance", leaker.Instance)...).Exit, 0)

		again := current.Ingest(t, s)
		again.AwaitLog(t, "queued every session")
		tr.wantAll(q, before.Query)
		harness.Equal(t, "the findings of what was deleted", len(found()), 0)
		wantNoAlarm(t, again)
		harness.Equal(t, "the status of the earlier delete", old.Parley(t, onService("delete", s, tr.sender, "--yes", "--instance", tr.sender.Instance)...).Exit, 0)
		harness.Equal(t, "the sessions with derived rows", derivedSessions(t, s, tr.sender), nil)
	})
}

func TestAnUpgradeThatIsKilledAtEachStepIsFinished(t *testing.T) {
	fromEachRelease(t, func(t *testing.T, old, current *harness.Suite, s harness.Store) {
		if s.Kind == harness.SQLite {
			t.Skip("a migration of SQLite is one transaction")
		}
		before, q, tr := old.Stack(t, s), current.Query(t, s), newTraffic(t)
		tr.beside(before, q)
		proxy := harness.NewProxy(t, s)
		for _, step := range []struct{ method, path, body string }{
			{http.MethodPost, "/_bulk", "lost-search"},
			{http.MethodPost, "/_bulk", "migrated"},
			{http.MethodPut, "-backlog-v2", ""},
			{http.MethodPost, "/_aliases", "-backlog-v2"},
			{http.MethodPost, "/_bulk", `"seq":0`},
			{http.MethodPut, "-search-v2", ""},
			{http.MethodPost, "/_aliases", "-search-v2"},
			{http.MethodDelete, "-search-v1", ""},
			{http.MethodPost, "/_bulk", `"attempts":1`},
		} {
			var reached atomic.Bool
			wait, killed := harness.Hold()
			proxy.Inject(func(c *harness.Call) bool {
				return c.Method == step.method && strings.HasSuffix(c.URL.Path, step.path) && strings.Contains(string(c.Body), step.body)
			}, 1, func(c *harness.Call) *harness.Response {
				c.Forward()
				reached.Store(true)
				return wait(c)
			})
			in := current.StartIngest(t, proxy.Store)
			in.Await(t, fmt.Sprint("to the step ", step), reached.Load)
			in.Kill()
			t.Cleanup(killed)
		}
		current.Ingest(t, s)
		tr.wantAll(q, before.Query)
		wantFormat2Indices(t, s)
	})
}

func TestTwoReleasesThatMakeALostIndexAgainEndWithOne(t *testing.T) {
	t.Parallel()
	harness.SkipWithout(t, harness.Elastic)
	s := suite.Stack(t, harness.NewStore(t, harness.Elastic))
	sender := wantWorking(t, s)
	s.Ingest.Stop(t)
	// As a pod of format 1 leaves them that found them missing at the same moment.
	for _, part := range []string{"backlog", "search"} {
		alias := s.Store.Prefix + "-" + part
		s.Store.Ask(t, http.MethodPut, "/"+alias+"-v1", fmt.Sprintf(`{"aliases":{%q:{}}}`, alias), nil)
	}
	suite.Ingest(t, s.Store)
	wantWhole(t, s.Query, sender)
	harness.Equal(t, "indices", len(s.Store.Indices(t)), 13)
}
