package e2e

import (
	"net/http"
	"slices"
	"strings"
	"testing"

	"parley/e2e/internal/harness"
	"parley/shared/store"
)

func wantRepaired(t *testing.T, in *harness.Ingest, sender harness.Sender, dir string) {
	t.Helper()
	wantWords(t, "the push", pushRoot(t, in, sender, dir), "Repaired 1 file")
	if again := pushRoot(t, in, sender, dir); strings.Contains(again, "Repaired") {
		t.Errorf("a second push printed %q", again)
	}
}

func TestACorruptFileIsAProblemInEveryReadUntilAPushRepairsIt(t *testing.T) {
	suite.OnEachStore(t, func(t *testing.T, s *harness.Stack) {
		sender, c := harness.NewSender(), harness.Talk("c", "needle one", "needle two")
		dir, path := rootOf(t, c.Files()...), sender.ViewPath("c")
		api := func(route string) string { return "/api/v1/conversations/c/" + route + senderQuery(sender) }
		pushRoot(t, s.Ingest, sender, dir)
		sound, hits := taggedViews(t, s.Query.Client, path), searchAll(t, s.Query.Client, sender, "needle")
		s.Store.Corrupt(t, sender.Service, store.SessionData, "c", 1)

		// This process has no sound copy in its cache.
		q := suite.Query(t, s.Store)
		const problem = "seq 1 of session c is corrupt in the store"
		for _, view := range taggedViews(t, q.Client, path) {
			wantWords(t, "the view", view.Body, problem, "needle two")
			harness.Equal(t, "its tag", view.ETag, "")
		}
		outline := q.Get(t, api("outline")).Want(t, http.StatusOK)
		wantWords(t, "the outline", outline.Text(), problem)
		harness.Equal(t, "its tag", outline.Header.Get("ETag"), "")
		yaml, _ := q.ViewYAML(t, sender, "c")
		wantWords(t, "the view over GraphQL", *yaml, problem)
		wantWords(t, "the record", q.Get(t, api("records/1/1")).Problem(t, http.StatusNotFound), problem)
		raw := q.RawFiles(t, sender, "c", nil, true)
		wantWords(t, "the raw files", *raw.ErrorReason, problem)
		harness.Equal(t, "those with a body", len(slices.DeleteFunc(raw.Files, func(f harness.RawFile) bool { return f.Body == nil })), 3)
		frames := q.Files(t, sender, "c", "c", 1, 2)
		harness.Equal(t, "the files route", []int{len(frames), frames[0].Seq}, []int{1, 2})
		harness.Equal(t, "its trailer", q.Get(t, sender.FilesPath("c", "c", 1, 2)).Trailer.Get("Parley-Corrupt-Seq"), "1")
		wantHits(t, searchNow(t, q.Client, sender, "needle").Hits, "c 2/1 message [needle]")
		wantWords(t, "the tool's search", suite.Parley(t, ofService("search", q, sender, "needle")...).Stderr, problem)
		wantWords(t, "the tool's view", cliOK(t, ofService("view", q, sender, "c")...), problem)

		wantRepaired(t, s.Ingest, sender, dir)
		harness.Equal(t, "the repaired views", taggedViews(t, q.Client, path), sound)
		harness.Equal(t, "the repaired search", searchAll(t, q.Client, sender, "needle"), hits)
		wantServed(t, q, sender, "c", "c", c.Data...)
		cliOK(t, ofService("verify", q, sender)...)
	})
}

func TestACorruptRoundOrProviderBodyIsAProblemUntilAPushRepairsIt(t *testing.T) {
	suite.OnEachStore(t, func(t *testing.T, s *harness.Stack) {
		// Under hide, serving a body reads the files that it draws on.
		q := suite.Query(t, s.Store, "--hide", "system_prompt")
		for _, f := range []struct {
			id     string
			format store.Format
			number int64
		}{{"first-round", store.SessionFlow, 1}, {"last-round", store.SessionFlow, 2}, {"body", store.SessionData, 2}} {
			sender, dir := harness.NewSender(), cliRoot(t, withBodies(f.id))
			pushRoot(t, s.Ingest, sender, dir)
			s.Store.Corrupt(t, sender.Service, f.format, f.id, f.number)
			wantWords(t, "the problems of "+f.id, strings.Join(q.View(t, sender, f.id).Summary.Problems, "\n"), "is corrupt in the store")
			wantWords(t, "its raw files", *q.RawFiles(t, sender, f.id, nil, true).ErrorReason, "is corrupt in the store")
			q.Files(t, sender, f.id, f.id, 4)
			route := "/api/v1/conversations/" + f.id + "/"
			q.Get(t, route+"usage"+senderQuery(sender)).Want(t, http.StatusOK)
			if body := route + "bodies/4/1" + senderQuery(sender); f.format == store.SessionData {
				wantWords(t, "a body that draws on it", q.Get(t, body).Problem(t, http.StatusNotFound), "seq 2 of session body is corrupt")
			}

			wantRepaired(t, s.Ingest, sender, dir)
			q.Verified(t, sender, f.id)
			q.Get(t, route+"bodies/4/1"+senderQuery(sender)).Want(t, http.StatusOK)
		}
	})
}

func TestAnswersNameACorruptFileThatIsSetAsideUntilAPushRepairsIt(t *testing.T) {
	harness.OnEachKind(t, func(t *testing.T, kind harness.Kind) {
		sender, c := harness.NewSender(), harness.NewChain("c")
		c.Land(finishedCall("a", "m", 1))
		c.Land(finishedCall("b", "m", 10))
		c.Round()
		s, dir := withoutIndexer().Stack(t, harness.NewStore(t, kind)), rootOf(t, c.Files()...)
		pushRoot(t, s.Ingest, sender, dir)
		// No table covers these, so nothing may wait for them.
		s.Ingest.Push(t, sender, judgment("c", "s9-close"), judgment("alone", "s9-close"))
		s.Store.Corrupt(t, sender.Service, store.SessionData, "c", 1)

		indexer := suite.Ingest(t, s.Store)
		indexer.AwaitLog(t, "seq 1 of session c is corrupt")
		harness.Equal(t, "the hits in the sound file", len(searchAll(t, s.Query.Client, sender, "done")), 1)
		named := []string{sender.Service + " on " + sender.Instance + ": seq 1 of session c is not indexed, because it is corrupt in the store"}
		harness.Equal(t, "what search leaves out", searchNow(t, s.Query.Client, sender, "done").Problems, named)
		harness.Equal(t, "what usage leaves out", usageOf(t, s.Query.Client, sender).Problems, named)
		harness.Equal(t, "what it leaves out for another sender", len(usageOf(t, s.Query.Client, sender.As("other")).Problems), 0)
		wantWords(t, "the calls", s.Query.Get(t, "/api/v1/conversations/c/usage"+senderQuery(sender)).Text(), named[0], `"behind":false`)
		wantWords(t, "parley usage", suite.Parley(t, ofService("usage", s.Query, sender)...).Stderr, "Not counted: "+named[0])
		harness.Equal(t, "the files set aside, and those that wait",
			[]float64{indexer.Metric(t, "parley_index_set_aside_files"), indexer.Metric(t, "parley_index_backlog_files")}, []float64{1, 0})
		cliFails(t, append([]string{"reindex"}, s.Store.Args()...), "seq 1 of session c is corrupt")

		overGRPC := cliOK(t, "push", dir, "--endpoint", indexer.GRPCAddr, "--service", sender.Service, "--instance", sender.Instance)
		wantWords(t, "the push", overGRPC, "Repaired 1 file")
		harness.Equal(t, "the repairs counted", indexer.Metric(t, "parley_ingest_files_repaired_total"), 1)
		harness.Equal(t, "the hits", len(searchAll(t, s.Query.Client, sender, "done")), 2)
		harness.Equal(t, "the tokens", usageOf(t, s.Query.Client, sender).Total.CacheRead, 11)
		harness.Equal(t, "the files left out", len(usageOf(t, s.Query.Client, sender).Problems), 0)
		wantWords(t, "the export", cliOK(t, ofService("export", s.Query, sender, "--out", harness.TempDir(t))...), "Exported 5 files")
	})
}
