package e2e

import (
	"cmp"
	"database/sql"
	"fmt"
	"net/http"
	"strings"
	"testing"
	"time"

	"parley/e2e/internal/harness"
	"parley/shared/secrets/secretstest"
	"parley/shared/store"
)

// lose drops a part's index, or one of its tables.
func lose(t *testing.T, s harness.Store, part string) {
	t.Helper()
	if s.Kind == harness.Elastic {
		dropIndex(t, s, part)
		return
	}
	db, err := sql.Open("sqlite", strings.TrimPrefix(s.URL, "sqlite:")+"?_pragma=busy_timeout(60000)")
	harness.Check(t, err)
	defer db.Close()
	_, err = db.Exec("DROP TABLE " + cmp.Or(map[string]string{"usage": "calls", "search": "entries", "secrets": "secrets_entries"}[part], part))
	harness.Check(t, err)
}

func TestAnswersSayBehindUntilIngestHasFilledALostIndex(t *testing.T) {
	harness.OnEachKind(t, func(t *testing.T, kind harness.Kind) {
		s := suite.Stack(t, harness.NewStore(t, kind))
		leaky, key := harness.NewSender(), secretstest.GitHub("lost")
		s.Ingest.Push(t, leaky, harness.Talk("c", key).Files()...)
		sender := wantWorking(t, s)
		for _, tc := range []struct {
			part                   string
			usage, search, secrets bool
		}{{"usage", true, false, false}, {"search", false, true, false}, {"secrets", false, false, true}, {"projects", false, false, false}, {"backlog", true, true, true}} {
			s.Ingest.Stop(t)
			lose(t, s.Store, tc.part)
			s.Query.Get(t, "/readyz").Want(t, http.StatusOK)
			if tc.usage {
				wantWords(t, "the answer", s.Query.Get(t, "/api/v1/usage").Problem(t, http.StatusServiceUnavailable), " is gone")
			}
			idle := withoutIndexer().Ingest(t, s.Store)
			awaitProblem(t, &idle.Service, "lost", `"level":"error"`, tc.part, "an indexer")
			harness.Equal(t, "without "+tc.part+", usage is behind", usageNow(t, s.Query.Client, sender).Behind, tc.usage)
			harness.Equal(t, "without "+tc.part+", search is behind", searchNow(t, s.Query.Client, sender, "piece").Behind, tc.search)
			harness.Equal(t, "without "+tc.part+", usage by project is behind", usageNow(t, s.Query.Client, sender, "groupBy", "project").Behind, tc.usage || tc.part == "projects")
			if tc.secrets {
				harness.Equal(t, "without "+tc.part+", the findings are behind", findingsNow(t, s.Query.Client, leaky).Behind, true)
			}
			idle.Stop(t)
			s.Ingest = suite.Ingest(t, s.Store)
			wantWhole(t, s.Query, sender)
			harness.Equal(t, "the findings", allFindings(t, s.Query.Client, leaky).holders(), map[string]string{printOf(key): "c"})
		}
		awaitNoProblem(t, &s.Ingest.Service, "lost")

		// A running ingest needs no restart, even if the record of the losses is among them.
		for _, part := range []string{"usage", "rejections", "meta"} {
			lose(t, s.Store, part)
		}
		s.Ingest.AwaitLog(t, "queued every session", "usage")
		wantWhole(t, s.Query, sender)
	})
}

func TestAnIndexThatViewsNeedIsNeverReplacedSilently(t *testing.T) {
	harness.OnEachKind(t, func(t *testing.T, kind harness.Kind) {
		s := suite.Stack(t, harness.NewStore(t, kind))
		sender := wantWorking(t, s)
		wantStopped := func(words ...string) {
			t.Helper()
			awaitUnready(t, &s.Ingest.Service, words...)
			awaitUnready(t, &s.Query.Service, words...)
			awaitProblem(t, &s.Ingest.Service, "lost", words...)
			wantDeferred(t, s.Ingest, words...)
			s.Query.Get(t, sender.ViewPath("c")).Problem(t, http.StatusServiceUnavailable)
			cliFails(t, onStore("sweep", s.Store), words...)
		}
		lose(t, s.Store, "heads")
		wantStopped("heads is gone", "parley reindex")
		// As a reindex leaves it that is interrupted at once.
		harness.Check(t, s.Store.Writer(t).Migrate(t.Context(), store.PartHeads))
		awaitUnready(t, &s.Ingest.Service, "heads records were gone")
		awaitUnready(t, &s.Query.Service, "heads records were gone")
		if kind == harness.Elastic {
			s.Query.Get(t, sender.ViewPath("c")).Problem(t, http.StatusServiceUnavailable)
		}
		cliOK(t, onStore("reindex", s.Store)...)
		wantWhole(t, s.Query, sender)

		// Without the version too, and under an ingest that never saw them.
		s.Ingest.Stop(t)
		lose(t, s.Store, "files")
		lose(t, s.Store, "meta")
		s.Ingest = suite.StartIngest(t, s.Store)
		awaitUnready(t, &s.Ingest.Service, "files is gone", "--accept-loss")
		cliFails(t, onStore("reindex", s.Store), "files is gone", "--accept-loss")
		cliOK(t, onStore("reindex", s.Store, "--accept-loss")...)
		s.Ingest.AwaitReady(t)
		s.Ingest.Push(t, sender, streamedCall().Files()...)
		wantWhole(t, s.Query, sender)
	})
}

func TestReadinessNeedsOnlyWhatPushesAndViewsNeed(t *testing.T) {
	t.Parallel()
	harness.SkipWithout(t, harness.Elastic)
	store, sender := harness.NewStore(t, harness.Elastic), harness.NewSender()
	suite.Ingest(t, store).Stop(t)
	store.Ask(t, http.MethodPost, "/"+indexOf(t, store, "search")+","+indexOf(t, store, "rejections")+"/_close", "", nil)
	remakeIndex(t, store, "usage", "{}", "nobody")

	s := suite.Stack(t, store)
	s.Ingest.Push(t, sender, streamedCall().Files()...)
	s.Query.Verified(t, sender, "c")
	awaitProblem(t, &s.Ingest.Service, "unavailable", "-search", "index_closed_exception")
	awaitProblem(t, &s.Query.Service, "unavailable", "-usage")
	s.Query.Get(t, "/api/v1/usage").Problem(t, http.StatusInternalServerError)

	alias := fmt.Sprintf(`{"index":%q,"alias":%q}`, s.Store.Prefix+"-rounds-v1", s.Store.Prefix+"-rounds")
	s.Store.Ask(t, http.MethodPost, "/_aliases", `{"actions":[{"remove":`+alias+`}]}`, nil)
	awaitUnready(t, &s.Ingest.Service, "without its alias "+s.Store.Prefix+"-rounds")
	awaitUnready(t, &s.Query.Service, "without its alias "+s.Store.Prefix+"-rounds")
	s.Store.Ask(t, http.MethodPost, "/_aliases", `{"actions":[{"add":`+alias+`}]}`, nil)
	s.Ingest.AwaitReady(t)
	s.Query.Verified(t, sender, "c")
}

func TestAClockThatIsBehindDisplacesNoFirstCopy(t *testing.T) {
	suite.OnEachStore(t, func(t *testing.T, s *harness.Stack) {
		sender, first, other := harness.NewSender(), harness.Talk("c", "first"), harness.Talk("c", "other")
		s.Ingest.Push(t, sender, first.Files()...)
		// To this replica, what another has stamped then lies ahead.
		passTime(t, s.Store.Writer(t), sender.Service, -time.Hour)
		s.Ingest.Push(t, sender, other.Data...)
		s.Ingest.Push(t, sender, other.Rounds...)
		s.Ingest.Push(t, sender.As("second"), other.Files()...)
		for _, from := range []harness.Sender{sender, sender.As("")} {
			view := s.Query.View(t, from, "c")
			harness.Equal(t, "the state", view.Summary.State, "verified")
			harness.Equal(t, "the digests", []string{view.Files[0].Digest, view.Files[1].Digest}, []string{harness.Digest(first.Data[0].Body), harness.Digest(first.Rounds[0].Body)})
		}
	})
}
