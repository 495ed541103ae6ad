package e2e

import (
	"net/http"
	"regexp"
	"strings"
	"testing"
	"time"

	"parley/e2e/internal/harness"
	"parley/shared/sample"
	"parley/shared/store"
)

func TestAResumedConversationSaysThatItsBeginningExpired(t *testing.T) {
	suite.OnEachStore(t, func(t *testing.T, s *harness.Stack) {
		sender, w := harness.NewSender(), sample.New(sample.Options{ID: "c", Bodies: sample.JoinedBodies})
		var c *sample.Conversation
		for _, text := range []string{"one", "two", "three", "four", "five"} {
			w.Input(text)
			w.Reply("done")
			c = w.Finish()
		}
		push := func(rounds ...sample.Round) { s.Ingest.PushSample(t, sender, &sample.Conversation{Rounds: rounds}) }
		view := func() string { return cliOK(t, ofService("view", s.Query, sender, "c")...) }
		verify := ofService("verify", s.Query, sender)
		list := func() string { return cliOK(t, ofService("list", s.Query, sender)...) }
		push(c.Rounds[:2]...)
		cliOK(t, onService("sweep", s.Store, sender, "--delete-after=0.001s")...)

		push(c.Rounds[2])
		wantWords(t, "the transcript", view(), "beginning expired, 1 round", "removed rounds 1-2 and data files 1-", "three")
		harness.Equal(t, "whether it names a problem", strings.Contains(view(), "Problem"), false)
		harness.Equal(t, "whether the list misses a round", strings.Contains(list(), "missing"), false)
		wantWords(t, "the check", cliOK(t, verify...), "retention removed rounds 1-2", "cannot be rebuilt", "Verified 1 conversation")
		call := regexp.MustCompile(`call/\S+`).FindString(view())
		cliFails(t, ofService("prompt", s.Query, sender, "c", call), "beginning expired")
		summary := s.Query.View(t, sender, "c").Summary
		harness.Equal(t, "the document", append(summary.Problems, summary.State), []string{"rounds 1-2 are missing before round 3", "incomplete"})

		push(c.Rounds[4])
		const gap = "round 4 is missing"
		wantWords(t, "the transcript with a gap", view(), "incomplete", "removed rounds 1-2", gap)
		wantWords(t, "the list with a gap", list(), "[1 round missing]")
		checked := suite.Parley(t, verify...)
		harness.Equal(t, "the check's exit", checked.Exit, 1)
		wantWords(t, "the check with a gap", checked.Stdout, gap)

		push(c.Rounds...)
		s.Query.Verified(t, sender, "c")
		harness.Equal(t, "whether the whole one speaks of retention", strings.Contains(view()+cliOK(t, verify...), "etention"), false)
		harness.Equal(t, "whether the list misses a round of the whole one", strings.Contains(list(), "missing"), false)

		db := s.Store.Writer(t)
		first, err := store.Collect(db.Files(t.Context(), store.FileQuery{Service: sender.Service, Format: store.SessionFlow, Owner: "c"}))
		harness.Check(t, err)
		harness.Check(t, db.DeleteFiles(t.Context(), first[:1]))
		checked = suite.Parley(t, verify...)
		harness.Equal(t, "the check's exit after a real loss", checked.Exit, 1)
		wantWords(t, "the check after a real loss", checked.Stdout, "round 1 is missing")
		wantWords(t, "the list after a real loss", list(), "[1 round missing]")
	})
}

func TestAnExpiredConversationCanStillBeDeleted(t *testing.T) {
	suite.OnEachStore(t, func(t *testing.T, s *harness.Stack) {
		sender, c := harness.NewSender(), harness.Talk("leak", "one")
		s.Ingest.Push(t, sender, c.Files()...)
		cliOK(t, onService("sweep", s.Store, sender, "--delete-after=0.001s")...)
		said := cliOK(t, onService("delete", s.Store, sender, "--conversation", "leak", "--yes")...)
		wantWords(t, "the list", cliOK(t, onService("delete", s.Store, sender, "--list")...), `"conversation":"leak"`)
		wantBarred(t, s.Ingest, sender, c.Files()...)

		pasted := regexp.MustCompile(`parley (undelete .*)`).FindStringSubmatch(said)[1]
		wantWords(t, "the command that delete gave", pasted, "--store ")
		cliOK(t, onService("undelete", s.Store, sender, "--conversation", "leak")...)
		s.Ingest.Push(t, sender, c.Files()...)
	})
}

func TestALateRecordOfAnExpiryChangesTheOutlinesTagAndNotTheViews(t *testing.T) {
	suite.OnEachStore(t, func(t *testing.T, s *harness.Stack) {
		sender, c := harness.NewSender(), harness.Talk("c", "one", "two")
		s.Ingest.Push(t, sender, c.Data[1], c.Rounds[1])
		outline := "/api/v1/conversations/c/outline?service=" + sender.Service
		holding := func(path string) harness.Client {
			return s.Query.With("If-None-Match", s.Query.Get(t, path).Want(t, http.StatusOK).Header.Get("ETag"))
		}
		oldOutline, oldView := holding(outline), holding(sender.ViewPath("c"))
		cliFails(t, ofService("verify", s.Query, sender), "1 problem")

		key := store.ExpiryKey{Service: sender.Service, Format: store.SessionFlow, Owner: "c"}
		harness.Check(t, s.Store.Writer(t).PutExpiries(t.Context(), []store.Expiry{{ExpiryKey: key, Through: 1, At: time.UnixMilli(5000)}}))
		wantWords(t, "the outline", oldOutline.Get(t, outline).Want(t, http.StatusOK).Text(), `"expired":{"round":1,"seq":0,"at":5000,"problems":[]}`)
		holding(outline).Get(t, outline).Want(t, http.StatusNotModified)
		oldView.Get(t, sender.ViewPath("c")).Want(t, http.StatusNotModified)
	})
}
