package e2e

import (
	"fmt"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"parley/e2e/internal/harness"
)

func TestRetentionKeepsAnActiveConversationWholeAndRemovesAnIdleOne(t *testing.T) {
	suite.OnEachStore(t, func(t *testing.T, s *harness.Stack) {
		sender, db := harness.NewSender(), s.Store.Writer(t)
		active, idle := harness.Talk("active", "one"), harness.Talk("dormant", "one", "two")
		s.Ingest.Push(t, sender, slices.Concat(active.Files(), idle.Files())...)
		s.Query.Verified(t, sender, "dormant")
		passTime(t, db, sender.Service, 90*oneDay)
		s.Ingest.Push(t, sender, active.Say("two"), active.Round())

		wantWords(t, "the sweep without flags", cliOK(t, onService("sweep", s.Store, sender)...), "Removed 0 conversations")
		dry := cliOK(t, onService("sweep", s.Store, sender, "--delete-after", "30d", "--dry-run")...)
		wantWords(t, "the dry run", dry, "would remove conversation dormant", "Would remove 1 conversation,")
		fromEnv := suite.WithEnv("PARLEY_DELETE_AFTER=30d", "PARLEY_DRY_RUN=true").Parley(t, onService("sweep", s.Store, sender)...)
		wantWords(t, "a dry run by the environment", fromEnv.Stdout, "Would remove 1 conversation,")
		s.Query.Verified(t, sender, "dormant")

		swept := suite.WithEnv("PARLEY_DELETE_AFTER=30d").Parley(t, onService("sweep", s.Store, sender)...)
		wantWords(t, "the sweep", swept.Stdout, "Removed 1 conversation,")
		harness.Equal(t, "the active conversation's rounds", s.Query.Verified(t, sender, "active").Summary.Rounds, 2)
		cliOK(t, ofService("verify", s.Query, sender)...)
		wantAbsent(t, s.Query, sender, idle)
		heads, sessions := storedParts(t, db, sender.Service)
		harness.Equal(t, "the heads, sessions and files left", []int{len(heads), len(sessions), s.Store.CountFiles(t, sender.Service)}, []int{1, 1, 4})
		if s.Store.Kind == harness.Elastic {
			harness.Eventually(t, "only the record of expiries to name the idle conversation", func() bool {
				return !slices.ContainsFunc(documentsWith(t, s.Store, sender.Service, "dormant"), func(index string) bool { return !strings.Contains(index, "expiries") })
			})
			if len(documentsWith(t, s.Store, sender.Service, "active")) == 0 {
				t.Error("no index names the active conversation")
			}
		}

		s.Ingest.Push(t, sender, idle.Say("three"), idle.Round())
		harness.Equal(t, "a resumed conversation's problems", s.Query.View(t, sender, "dormant").Summary.Problems, []string{"rounds 1-2 are missing before round 3"})
		s.Ingest.Push(t, sender, idle.Files()...)
		s.Query.Verified(t, sender, "dormant")
	})
}

func TestIdleTimeCountsEveryArrivalOfTheConversationAndNoOther(t *testing.T) {
	suite.OnEachStore(t, func(t *testing.T, s *harness.Stack) {
		sender, db := harness.NewSender(), s.Store.Writer(t)
		byData, byRepeat, byOther := harness.Talk("by-data", "a"), harness.Talk("by-repeat", "a"), harness.Talk("by-other", "a")
		first, pair := harness.Talk("first", "a"), harness.Talk("pair", "a")
		sharer, pairSharer := onSession("sharer", first, "a"), onSession("pair-sharer", pair, "a")
		oldLone, newLone := harness.NewChain("old-lone"), harness.NewChain("new-lone")
		s.Ingest.Push(t, sender, slices.Concat(
			byData.Files(), byRepeat.Files(), byOther.Files(), first.Files(), sharer.Rounds, pair.Files(), pairSharer.Rounds,
			[]harness.File{oldLone.Say("a"), newLone.Say("a"), stampedRound("sessionless", 1, january(1, 0))})...)
		passTime(t, db, sender.Service, 40*oneDay)
		s.Ingest.Push(t, sender, byData.Say("b"), byRepeat.Data[0], sharer.Round())
		s.Ingest.Push(t, sender.As("other"), byOther.Say("b"), newLone.Say("b"))

		out := cliOK(t, onService("sweep", s.Store, sender, "--delete-after", "30d")...)
		wantWords(t, "the report", out, "Removed 4 conversations, and 2 sessions without a round", "remove session old-lone")
		kept := []string{"by-data", "by-other", "by-repeat", "sharer"}
		harness.Equal(t, "the list", listedIDs(t, s.Query, sender), kept)
		for _, id := range kept {
			s.Query.Verified(t, sender, id)
		}
		_, sessions := storedParts(t, db, sender.Service)
		var ids []string
		for _, d := range sessions {
			ids = append(ids, d.Session)
		}
		slices.Sort(ids)
		harness.Equal(t, "the sessions", ids, []string{"by-data", "by-other", "by-other", "by-repeat", "first", "new-lone", "new-lone"})
	})
}

func recordsTTL(t *testing.T, q *harness.Query) [2]int {
	t.Helper()
	var data struct {
		GetRecordsTTL struct{ Normal, ColdNormal int }
		GetMetricsTTL struct{ Day, ColdDay int }
	}
	q.GraphQL(t, `{ getRecordsTTL { normal coldNormal } getMetricsTTL { day coldDay } }`, nil, &data)
	ttl := [2]int{data.GetRecordsTTL.Normal, data.GetRecordsTTL.ColdNormal}
	harness.Equal(t, "the metrics' TTL", [2]int{data.GetMetricsTTL.Day, data.GetMetricsTTL.ColdDay}, ttl)
	return ttl
}

func TestColdStageSelectsConversationsUntilANewRound(t *testing.T) {
	harness.OnEachKind(t, func(t *testing.T, kind harness.Kind) {
		// One cold conversation gives a whole store a cold stage, so this one is not shared.
		s, sender := suite.Stack(t, harness.NewStore(t, kind)), harness.NewSender()
		told := suite.Query(t, s.Store, "--cold-after", "7d", "--delete-after", "30d")
		old, recent := harness.Talk("old", "a"), harness.Talk("recent", "a")
		s.Ingest.Push(t, sender, old.Files()...)
		passTime(t, s.Store.Writer(t), sender.Service, 10*oneDay)
		s.Ingest.Push(t, sender, recent.Files()...)
		coldIDs := func(q *harness.Query) []string {
			return slices.Sorted(slices.Values(q.List(t, sender.Condition(), harness.AllTime().With("coldStage", true)).IDs()))
		}
		harness.Equal(t, "the TTL without settings", recordsTTL(t, s.Query), [2]int{36500, -1})
		harness.Equal(t, "the TTL with settings", recordsTTL(t, told), [2]int{7, 30})
		harness.Equal(t, "coldStage without a cold stage", coldIDs(s.Query), []string{"old", "recent"})
		harness.Equal(t, "an empty cold stage", len(coldIDs(told)), 0)
		told.Verified(t, sender, "old")

		sweep := slices.Concat([]string{"sweep", "--cold-after", "7d", "--delete-after", "30d"}, s.Store.Args())
		wantWords(t, "the sweep", cliOK(t, sweep...), "Moved 1 conversation")
		wantWords(t, "a second sweep", cliOK(t, sweep...), "Moved 0 conversations")
		harness.Equal(t, "the TTL with a cold conversation", recordsTTL(t, s.Query), [2]int{36500, 36500})
		for _, q := range []*harness.Query{s.Query, told} {
			harness.Equal(t, "the cold list", coldIDs(q), []string{"old"})
			harness.Equal(t, "the hot list", listedIDs(t, q, sender), []string{"recent"})
			for _, route := range []func(string) string{sender.ViewPath, func(id string) string { return sender.FilesPath(id, id, 1) }} {
				q.Get(t, route("old")+"&coldStage=true").Want(t, http.StatusOK)
				wantWords(t, "the wrong stage", q.Get(t, route("old")).Problem(t, http.StatusNotFound), "cold stage")
				wantWords(t, "the wrong stage", q.Get(t, route("recent")+"&coldStage=true").Problem(t, http.StatusNotFound), "hot stage")
			}
			if yaml, _ := q.ViewYAML(t, sender, "old"); yaml == nil || len(q.RawFiles(t, sender, "old", nil, false).Files) != 2 {
				t.Error("the GraphQL reads do not see the cold conversation")
			}
		}
		wantWords(t, "verify", cliOK(t, ofService("verify", s.Query, sender)...), "2 conversations")
		wantWords(t, "export", cliOK(t, ofService("export", s.Query, sender, "--out", harness.TempDir(t))...), "4 files")

		s.Ingest.Push(t, sender.As("renamed"), old.Say("b"), old.Round())
		harness.Equal(t, "the cold list after a new round", len(coldIDs(told)), 0)
		harness.Equal(t, "the rounds that came back", told.Verified(t, sender.As(""), "old").Summary.Rounds, 2)
		cliOK(t, onService("delete", s.Store, sender, "--conversation", "old", "--yes")...)
		harness.Equal(t, "the TTL with a tombstone", recordsTTL(t, s.Query), [2]int{36500, -1})
	})
}

func TestCommandsThatWriteFailOnAStoreWithoutParley(t *testing.T) {
	harness.OnEachKind(t, func(t *testing.T, kind harness.Kind) {
		cliFails(t, onService("sweep", harness.NewStore(t, kind), harness.NewSender(), "--delete-after", "30d"), "no Parley schema", "--index-prefix")
	})
}

func TestASweepByActivityRemovesABackfillAndADryRunGivesItsSize(t *testing.T) {
	suite.OnEachStore(t, func(t *testing.T, s *harness.Stack) {
		talk := func(id string, at time.Time) *harness.Chain {
			c := harness.NewChain(id)
			c.Now = at
			c.Say("one")
			c.Round()
			return c
		}
		now, sender := time.Now().UTC(), harness.NewSender()
		old, recent, resumed, ahead := talk("old", now.Add(-90*oneDay)), talk("recent", now.Add(-oneDay)), talk("resumed", now.Add(-90*oneDay)), talk("ahead", now.Add(900*oneDay))
		// This one has gone on, and no round says so yet.
		resumed.Now = now
		resumed.Say("two")
		s.Ingest.Push(t, sender, slices.Concat(old.Files(), recent.Files(), resumed.Files(), ahead.Files())...)
		passTime(t, s.Store.Writer(t), sender.Service, time.Minute)
		sweep := func(args ...string) string {
			return cliOK(t, onService("sweep", s.Store, sender, append(args, "--delete-after", "30d")...)...)
		}

		wantWords(t, "a sweep by arrival", sweep(), "Removed 0 conversations")
		size := fmt.Sprint(len(old.Data[0].Body)+len(old.Rounds[0].Body), " bytes")
		wantWords(t, "the dry run", sweep("--by-activity", "--dry-run"), "would remove conversation old ", "Would remove 1 conversation,", "Their files come to "+size)
		s.Query.Verified(t, sender, "old")
		wantWords(t, "the sweep", sweep("--by-activity"), "Removed 1 conversation,", "Their files come to "+size)
		wantAbsent(t, s.Query, sender, old)

		passTime(t, s.Store.Writer(t), sender.Service, 40*oneDay)
		wantWords(t, "a sweep of times that lie ahead", sweep("--by-activity"), "Removed 3 conversations")
	})
}
