package e2e

import (
	"fmt"
	"math"
	"net/http"
	"os"
	"slices"
	"strings"
	"testing"

	"parley/e2e/internal/harness"
	"parley/shared/index/usage"
	"parley/shared/store"
)

// derivedSessions lists the sender's sessions that own a call, or have an entry that says "done".
func derivedSessions(t *testing.T, s harness.Store, sender harness.Sender) (ids []string) {
	t.Helper()
	reader, scope := s.Reader(t), store.Scope{Services: []string{sender.Service}}
	for sum, err := range reader.Usage(t.Context(), store.UsageQuery{Scope: scope, Span: store.Always}) {
		if harness.Check(t, err); sum.Session != "" {
			ids = append(ids, sum.Session)
		}
	}
	for e, err := range reader.Entries(t.Context(), store.PartSearch, store.EntryQuery{Scope: scope, Span: store.Span{To: math.MaxInt64}, Phrases: [][]string{{"done"}}}) {
		harness.Check(t, err)
		ids = append(ids, e.Session)
	}
	return slices.Compact(slices.Sorted(slices.Values(ids)))
}

// spoil damages every kind of derived data: the head of "c" and its rows, and the
// head, the session document and the call of "lost". It adds rows and a head that no file gives.
func spoil(t *testing.T, s harness.Store, sender harness.Sender) {
	w := s.Writer(t)
	ctx, from := t.Context(), store.Sender(sender)
	session := func(id string) store.SessionKey { return store.SessionKey{Sender: from, Session: id} }

	heads, err := store.UpdateHeads(ctx, w, []store.HeadKey{{Sender: from, Conversation: "lost"}, {Sender: from, Conversation: "c"}, {Sender: from, Conversation: "stray"}},
		func(h *store.Head) bool {
			h.Round, h.Summary.Title, h.Latest, h.Sessions = 99, "wrong", 1, []string{"stray"}
			return true
		})
	harness.Check(t, err)
	harness.Check(t, w.DeleteHeads(ctx, heads[0]))
	sessions, err := w.GetSessions(ctx, []store.SessionKey{session("lost")})
	harness.Check(t, err)
	harness.Check(t, w.DeleteSessions(ctx, sessions[0]))

	harness.Check(t, w.DeleteDerived(ctx, session("c")))
	for _, id := range []string{"c", "stray", "deleted"} {
		harness.Check(t, w.PutEntries(ctx, store.PartSearch, []store.Entry{{SeqKey: store.SeqKey{SessionKey: session(id), Seq: 9}, Row: 1, Time: 1, Terms: "done"}}))
	}
	_, err = store.UpdateCalls(ctx, w, []string{usage.Key(sender.Service, "lost", "a")}, func(c *store.Call) bool {
		c.Fragments[0].Out++
		return true
	})
	harness.Check(t, err)
}

func TestReindexGivesTheSameAnswersBack(t *testing.T) {
	harness.OnEachKind(t, func(t *testing.T, kind harness.Kind) {
		s, sender := suite.Stack(t, harness.NewStore(t, kind)), harness.NewSender()
		parley := func(args ...string) string { return cliOK(t, append(args, s.Store.Args()...)...) }
		deleted, lost := harness.Talk("deleted", "done"), harness.NewChain("lost")
		s.Ingest.Push(t, sender, slices.Concat(streamedCall().Files(), deleted.Files())...)
		parley("delete", "--yes", "--service", sender.Service, "--conversation", "deleted")
		parley("sweep", "--cold-after", "0.001s")
		s.Ingest.Push(t, sender, lost.Land(finishedCall("a", "m", 5)), lost.Round())

		type listed struct {
			Conversation, Title, Stage string
			Round, Talks, From, To     int64
		}
		answers := func() []any {
			var list struct{ Conversations []listed }
			s.Query.Get(t, "/api/v1/conversations").Want(t, http.StatusOK).Decode(t, &list)
			return []any{
				list.Conversations, s.Query.Get(t, "/api/v1/conversations?stage=cold").Text(),
				searchAll(t, s.Query.Client, sender, "done"), usageOf(t, s.Query.Client, sender, "groupBy", "conversation,model"),
			}
		}
		want := answers()
		wantWords(t, "the cold stage", want[1].(string), `"conversation":"c"`)
		spoil(t, s.Store, sender)
		wantHits(t, searchAll(t, s.Query.Client, sender, "done"))

		wantWords(t, "the summary", parley("reindex"), "4 data files", "repaired: 4")
		harness.Equal(t, "the answers", answers(), want)
		harness.Equal(t, "the sessions with derived rows", derivedSessions(t, s.Store, sender), []string{"c", "lost"})
		harness.Equal(t, "files rejected", s.Ingest.Send(t.Context(), harness.Transport{}, sender.Logs(deleted.Files()...)).Rejected, 2)

		if kind == harness.Elastic {
			dropIndex(t, s.Store, "search")
		}
		wantWords(t, "the second summary", parley("reindex"), "repaired: 0")
		harness.Equal(t, "the answers after a second run", answers(), want)
	})
}

func TestReindexRefreshesAboutAsOftenAsTheIndexer(t *testing.T) {
	t.Parallel()
	harness.SkipWithout(t, harness.Elastic)
	s, sender := harness.NewStore(t, harness.Elastic), harness.NewSender()
	var files []harness.File
	for i := range 300 {
		c := harness.NewChain(fmt.Sprint("c", i))
		files = append(files, c.Land(finishedCall("a", "m", 1)), c.Land(finishedCall("b", "m", 1)), c.Round())
	}
	in := withoutIndexer().Ingest(t, s)
	in.Push(t, sender, files...)
	in.Stop(t)
	proxy := harness.NewProxy(t, s)
	refreshes := func() *harness.Injection {
		return proxy.Inject(func(c *harness.Call) bool {
			return harness.Bulk(c) || strings.HasSuffix(c.URL.Path, "/_refresh") && !harness.Upkeep(c)
		}, harness.Always, (*harness.Call).Forward)
	}

	indexer, q := refreshes(), suite.Query(t, s)
	in = suite.Ingest(t, proxy.Store)
	harness.Equal(t, "calls", usageOf(t, q.Client, sender).Total.Calls, 600)
	in.Stop(t)
	indexer.Lift()
	reindex := refreshes()
	wantWords(t, "the summary", cliOK(t, onStore("reindex", proxy.Store)...), "300 sessions from 600 data files")
	harness.Equal(t, "calls after the reindex", usageNow(t, q.Client, sender).Total.Calls, 600)
	if t.Logf("refreshes: %d by the indexer, %d by reindex", indexer.Hits(), reindex.Hits()); reindex.Hits() > 3*indexer.Hits() {
		t.Error("reindex refreshes over three times as often")
	}
}

func TestReindexCoversWhatWasStoredWithTheIndexerOff(t *testing.T) {
	t.Parallel()
	store, sender := harness.NewStore(t, harness.SQLite), harness.NewSender()
	cliFails(t, append(store.Args(), "reindex"), "no Parley schema", "--store")
	if _, err := os.Stat(strings.TrimPrefix(store.URL, "sqlite:")); err == nil {
		t.Error("reindex made a store where there was none")
	}
	suite.Ingest(t, store, "--index=false").Push(t, sender, harness.Talk("c", "word").Files()...)
	cliOK(t, append(store.Args(), "reindex")...)
	page := searchNow(t, suite.Query(t, store).Client, sender, "word")
	wantHits(t, page.Hits, "c 1/1 message [word]")
	harness.Equal(t, "the index is behind", page.Behind, false)
}
