package e2e

import (
	"database/sql"
	"net/http"
	"slices"
	"strings"
	"testing"

	"parley/e2e/internal/harness"
	"parley/shared/store"
)

func TestDeleteAsksAndTakesItsAnswerFromStandardInput(t *testing.T) {
	s, sender, c := onAnyStore(t), harness.NewSender(), harness.NewChain("c")
	c.Title = "A private matter"
	s.Ingest.Push(t, sender, c.Say("a"), c.Round())
	answer := func(text string) harness.Result {
		cmd := suite.WithEnv("PARLEY_YES=true").Command(t, "parley", onService("delete", s.Store, sender, "--conversation", "c")...)
		cmd.Stdin = strings.NewReader(text)
		return harness.Run(t, cmd)
	}
	for text, words := range map[string]string{"": "--yes", "n\n": "nothing was deleted", "\n": "nothing was deleted"} {
		r := answer(text)
		harness.Equal(t, "the exit after "+text, r.Exit, 1)
		wantWords(t, "the plan", r.Stdout, c.Title, "1 round, and 1 data file")
		wantWords(t, "the refusal", r.Stderr, words)
	}
	for _, args := range [][]string{{"--yes"}, {"--yes", "--instance", sender.Instance, "--conversation", ""}, {"--yes", "--instance", "", "--conversation", "c"}} {
		harness.Equal(t, "the exit of a selector that is too wide", suite.Parley(t, onService("delete", s.Store, sender, args...)...).Exit, 2)
	}
	cliFails(t, onService("delete", s.Store, sender, "--conversation", "mistyped", "--yes"), "nothing is stored")
	s.Query.Verified(t, sender, "c")
	harness.Equal(t, "the exit after yes", answer("Yes\r\n").Exit, 0)
	wantAbsent(t, s.Query, sender, c)
}

func TestADeletedConversationLeavesEveryReplicaAndStaysOutUntilUndelete(t *testing.T) {
	suite.OnEachStore(t, func(t *testing.T, s *harness.Stack) {
		sender, replicas := harness.NewSender(), []*harness.Query{s.Query, suite.Query(t, s.Store)}
		c, beside := harness.NewChain("c"), harness.Talk("beside", "a")
		c.Title = "confidential title"
		s.Ingest.Push(t, sender, c.Say("confidential text"), c.Round())
		s.Ingest.Push(t, sender.As("known"), beside.Files()...)
		for _, q := range replicas {
			q.Verified(t, sender, "c")
		}

		remove := onService("delete", s.Store, sender, "--conversation", "c", "--yes")
		cliOK(t, remove...)
		for _, q := range replicas {
			wantAbsent(t, q, sender, c)
			q.Verified(t, sender.As("known"), "beside")
		}
		cliOK(t, remove...)
		cliOK(t, onService("sweep", s.Store, sender, "--delete-after", "1h")...)
		c.Say("more")
		c.Round()
		wantBarred(t, s.Ingest, sender, c.Files()...)
		wantBarred(t, s.Ingest, sender.As("known"), c.Files()...)
		wantBarred(t, s.Ingest, sender.As("never seen"), c.Files()...)
		wantAbsent(t, s.Query, sender.As("never seen"), c)
		harness.Equal(t, "the files left", s.Store.CountFiles(t, sender.Service), 2)
		heads, _ := storedParts(t, s.Store.Reader(t), sender.Service)
		for _, h := range heads {
			if h.Conversation == "c" {
				harness.Equal(t, "a tombstone's list fields", h.ListRow, store.ListRow{HeadKey: h.HeadKey, Arrived: h.Arrived})
			}
		}
		if s.Store.Kind == harness.Elastic {
			harness.Eventually(t, "no index to hold its words", func() bool { return documentsWith(t, s.Store, sender.Service, "confidential") == nil })
		}
		wantWords(t, "senders", cliOK(t, ofService("senders", s.Query, sender)...), "4 files rejected", "deleted")

		lift := onService("undelete", s.Store, sender, "--conversation", "c")
		cliFails(t, slices.Concat(lift, []string{"--instance", sender.Instance}), "for every instance")
		wantWords(t, "undelete", cliOK(t, lift...), "Lifted 4 tombstones")
		wantWords(t, "a second undelete", cliOK(t, lift...), "no tombstone")
		wantAbsent(t, s.Query, sender, c)
		s.Ingest.Push(t, sender, c.Files()...)
		for _, q := range replicas {
			harness.Equal(t, "the rounds", q.Verified(t, sender, "c").Summary.Rounds, 2)
		}
	})
}

func TestDeleteSparesASessionUntilItsLastConversationGoes(t *testing.T) {
	suite.OnEachStore(t, func(t *testing.T, s *harness.Stack) {
		sender, first := harness.NewSender(), harness.Talk("first", "a")
		second := onSession("second", first, "a")
		s.Ingest.Push(t, sender, slices.Concat(first.Files(), second.Rounds)...)

		wantWords(t, "the plan", cliOK(t, onService("delete", s.Store, sender, "--conversation", "first", "--yes")...), "Session first stays")
		wantAbsent(t, s.Query, sender, first)
		wantBarred(t, s.Ingest, sender, first.Rounds...)
		s.Ingest.Push(t, sender, second.Say("b"), second.Round())
		s.Query.Verified(t, sender, "second")

		cliOK(t, onService("delete", s.Store, sender, "--conversation", "second", "--yes")...)
		harness.Equal(t, "the files left", s.Store.CountFiles(t, sender.Service), 0)
		cliOK(t, onService("undelete", s.Store, sender, "--conversation", "first")...)
		s.Ingest.Push(t, sender, first.Files()...)
		s.Query.Verified(t, sender, "first")
		wantBarred(t, s.Ingest, sender, second.Rounds...)
	})
}

func TestDeletingASenderTakesAllItsFilesAndBarsNothingNew(t *testing.T) {
	suite.OnEachStore(t, func(t *testing.T, s *harness.Stack) {
		sender, c, lone := harness.NewSender(), harness.Talk("c", "a"), harness.NewChain("lone")
		all := append(c.Files(), lone.Say("a"))
		s.Ingest.Push(t, sender, all...)
		s.Ingest.Push(t, sender.As("other"), c.Files()...)

		cliOK(t, onService("delete", s.Store, sender, "--instance", sender.Instance, "--yes")...)
		harness.Equal(t, "the files left", s.Store.CountFiles(t, sender.Service), 2)
		s.Query.Verified(t, sender.As(""), "c")
		wantBarred(t, s.Ingest, sender, all...)
		s.Ingest.Push(t, sender, harness.Talk("new", "a").Files()...)

		cliOK(t, onService("undelete", s.Store, sender, "--instance", sender.Instance)...)
		s.Ingest.Push(t, sender, all...)
		s.Query.Verified(t, sender, "new")
		s.Query.Verified(t, sender, "c")
	})
}

// stallDeletion returns a way to the store on which a deletion of 2,000 data files stalls
// after its first batch, a test of whether it has come that far, and a way to end the fault.
func stallDeletion(t *testing.T, s harness.Store, service string) (through harness.Store, stalled func() bool, lift func()) {
	t.Helper()
	if s.Kind == harness.Elastic {
		proxy := harness.NewProxy(t, s)
		hold, _ := harness.Hold()
		held := proxy.Inject(harness.Nth(2, harness.Mentions(`{"delete":`)), 1, hold)
		return proxy.Store, func() bool { return held.Hits() == 1 }, held.Lift
	}
	db, err := sql.Open("sqlite", strings.TrimPrefix(s.URL, "sqlite:")+"?_pragma=busy_timeout(60000)")
	harness.Check(t, err)
	t.Cleanup(func() { harness.Check(t, db.Close()) })
	exec := func(statement string) {
		_, err := db.Exec(statement)
		harness.Check(t, err)
	}
	// A trigger cannot sleep, so this one counts for some minutes.
	exec(`CREATE TRIGGER stall BEFORE DELETE ON files WHEN old.number = 1000 BEGIN
		SELECT count(*) FROM (WITH RECURSIVE n(i) AS (SELECT 1 UNION ALL SELECT i + 1 FROM n WHERE i < 2e9) SELECT i FROM n);
	END`)
	before := s.CountFiles(t, service)
	return s, func() bool { return s.CountFiles(t, service) < before }, func() { exec(`DROP TRIGGER stall`) }
}

// killDeletion runs `parley delete` on a conversation of 2,000 data files, and kills it
// when some of those are gone and some are not. No other test may use the store.
func killDeletion(t *testing.T, s harness.Store, sender harness.Sender, c *harness.Chain) {
	t.Helper()
	before := s.CountFiles(t, sender.Service)
	through, stalled, lift := stallDeletion(t, s, sender.Service)
	killed := harness.Start(t, suite.Command(t, "parley", onService("delete", through, sender, "--conversation", c.Conversation, "--yes")...))
	killed.Await(t, "to delete some of the files", stalled)
	killed.Kill()
	lift()
	wantWords(t, "the killed deletion", killed.Log(), "Deleting 2,001 files", `"changed":[{"as":"deleted"`, `"sessions":["`+c.Session+`"]`)
	if s.Kind == harness.Elastic {
		s.Ask(t, http.MethodPost, "/"+s.Prefix+"*/_refresh", "", nil)
	}
	if deleted := before - s.CountFiles(t, sender.Service); deleted <= 0 || deleted >= len(c.Data) {
		t.Fatalf("the deletion was killed after %d of %d data files", deleted, len(c.Data))
	}
}

func TestAKilledDeletionOfALargeConversationHoldsAndIsFinishedByRunningItAgain(t *testing.T) {
	harness.OnEachKind(t, func(t *testing.T, kind harness.Kind) {
		s := suite.Stack(t, harness.NewStore(t, kind))
		sender := harness.NewSender()
		c := chainOf("large", 2000)
		pushInBatches(t, s.Ingest, sender, c.Files())
		searchable := func() bool {
			var answer struct{ Hits []any }
			s.Query.Get(t, "/api/v1/search?q=next&limit=1&service="+sender.Service).Want(t, http.StatusOK).Decode(t, &answer)
			return len(answer.Hits) > 0
		}
		harness.Eventually(t, "the conversation to be indexed", searchable)

		killDeletion(t, s.Store, sender, c)
		wantAbsent(t, s.Query, sender, c)
		wantBarred(t, s.Ingest, sender, c.Data[1000])
		harness.Equal(t, "whether a search finds it in mid-deletion", searchable(), false)
		owed := map[harness.Kind]string{harness.Elastic: bytesRemain, harness.SQLite: erased}[kind]
		bystander := harness.NewSender()
		s.Ingest.Push(t, bystander, harness.Talk("c", "a").Files()...)
		wantWords(t, "a sweep of another service", cliOK(t, onService("sweep", s.Store, bystander)...), owed)

		cliOK(t, onService("delete", s.Store, sender, "--conversation", "large", "--yes")...)
		wantBarred(t, s.Ingest, sender, c.Data[1000], c.Rounds[0])
		harness.Equal(t, "whether a search finds it", searchable(), false)
		wantAbsent(t, s.Query, sender, c)
		harness.Equal(t, "the files left", s.Store.CountFiles(t, sender.Service), 0)
	})
}
