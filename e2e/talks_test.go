package e2e

import (
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"sync"
	"testing"

	"parley/e2e/internal/harness"
	"parley/shared/sample"
	"parley/shared/store"
)

func partPath(sender harness.Sender, conversation, part string) string {
	return "/api/v1/conversations/" + conversation + "/" + part + senderQuery(sender)
}

// talkPaths reads the outline, and returns the path of each talk.
func talkPaths(t *testing.T, q *harness.Query, sender harness.Sender, conversation string) (paths []string) {
	t.Helper()
	var outline struct{ Talks []struct{ ID string } }
	q.Get(t, partPath(sender, conversation, "outline")).Want(t, http.StatusOK).Decode(t, &outline)
	for _, talk := range outline.Talks {
		paths = append(paths, partPath(sender, conversation, "talk")+"&id="+url.QueryEscape(talk.ID))
	}
	return paths
}

func TestThePageHoldsTheStructureAndReadsATalksTextWhenAsked(t *testing.T) {
	c := sample.Typical(sample.Options{ID: "c"}, 0.08)
	suite.OnEachBulkStore(t, func(t *testing.T, s *harness.Stack) {
		sender := harness.NewSender()
		s.Ingest.PushSample(t, sender, c)
		const hide = "--hide=system_prompt,tool_schemas"
		// The first has the whole document in its cache, and the last no room even for the structure.
		whole, q := suite.Query(t, s.Store, hide), suite.Query(t, s.Store, hide)
		cramped := suite.Query(t, s.Store, hide, "--cache-bytes=0", "--admission-bytes=1KiB")
		whole.Verified(t, sender, "c")

		var paths []string
		wantBodiesRead(t, q, "the outline", len(c.Files()), func() { paths = talkPaths(t, q, sender, "c") })
		for i, path := range append(paths, partPath(sender, "c", "outline")) {
			before := q.Metric(t, metricBodiesRead)
			got := q.Get(t, path).Want(t, http.StatusOK).Text()
			if read := q.Metric(t, metricBodiesRead) - before; read > 6 {
				t.Errorf("%s read %v of %d bodies", path, read, len(c.Files()))
			}
			if got != whole.Get(t, path).Text() || i == 0 && got != cramped.Get(t, path).Text() {
				t.Fatalf("%s differs from that of the whole document", path)
			}
		}
		harness.Equal(t, "bodies read where the whole document is cached", int(whole.Metric(t, metricBodiesRead)), len(c.Files()))
		if held := q.Metric(t, metricCacheBytes); held == 0 || held > float64(c.Size())/4 {
			t.Errorf("after every talk, the cache holds %v bytes for %d of files", held, c.Size())
		}
	})
}

func TestATalkWhoseFileIsDamagedOrRemovedAfterTheOutlineSaysSo(t *testing.T) {
	suite.OnEachBulkStore(t, func(t *testing.T, s *harness.Stack) {
		w := sample.New(sample.Options{ID: "c"})
		w.Input("What is here?")
		w.Call(sample.Turn{Tools: []sample.Tool{sample.Bash("ls", "needle.txt")}})
		w.Reply("One file.")
		sender, c := harness.NewSender(), w.Finish()
		s.Ingest.PushSample(t, sender, c)
		talk := talkPaths(t, s.Query, sender, "c")[0]
		sound := s.Query.Get(t, talk).Want(t, http.StatusOK).Text()
		wantWords(t, "the talk", sound, "needle.txt")

		s.Store.Corrupt(t, sender.Service, store.SessionData, c.Session, 1)
		wantWords(t, "the talk", s.Query.Get(t, talk).Problem(t, http.StatusInternalServerError), "seq 1", "is corrupt in the store")
		s.Ingest.PushSample(t, sender, c)
		harness.Equal(t, "the repaired talk", s.Query.Get(t, talk).Want(t, http.StatusOK).Text(), sound)

		cliOK(t, onService("delete", s.Store, sender, "--conversation=c", "--yes", "--erase-wait=0")...)
		s.Query.Get(t, talk).Problem(t, http.StatusNotFound)
	})
}

// wantTooLarge checks every route that builds a conversation.
func wantTooLarge(t *testing.T, q *harness.Query, sender harness.Sender, conversation, limit string) {
	t.Helper()
	refusal := "maxViewBytes, which is " + limit
	for _, path := range []string{
		sender.ViewPath(conversation), partPath(sender, conversation, "view"), partPath(sender, conversation, "outline"),
		partPath(sender, conversation, "talk") + "&id=t", partPath(sender, conversation, "verification"),
	} {
		wantWords(t, path, q.With("Accept-Encoding", "gzip").Get(t, path).Problem(t, http.StatusUnprocessableEntity), refusal)
	}
	answer := q.TryGraphQL(t, `query($c: ConversationCondition!) { getConversationView(condition: $c, debug: true) { yaml } }`,
		harness.Vars{"c": sender.Condition().With("conversation", conversation)})
	wantWords(t, "GraphQL", fmt.Sprint(answer.Errors), refusal)
}

// swell adds a file of about this size that takes some thirteen times as much in a view.
func swell(c *harness.Chain, size int) {
	const record = `{"dropped":[0]}`
	c.Kind = "other" // No node shows its records.
	c.Land(slices.Repeat([]string{record}, size/len(record+"\n"))...)
}

func TestAConversationThatNeedsTooMuchMemoryIsRefusedByName(t *testing.T) {
	suite.OnEachBulkStore(t, func(t *testing.T, s *harness.Stack) {
		sender := harness.NewSender()
		long, fits := harness.Talk("long", strings.Repeat("word ", mib)), harness.NewChain("fits")
		swell(fits, 30<<10)
		fits.Round()
		dense := harness.NewChain("dense")
		dense.Land(strings.Fields(strings.Repeat("{} ", 2000))...)
		dense.Round()
		s.Ingest.Push(t, sender, append(append(long.Files(), dense.Files()...), fits.Files()...)...)
		q := suite.Query(t, s.Store, "--max-view-bytes=1MiB")

		wantBodiesRead(t, q, "a conversation whose size tells", 0, func() { wantTooLarge(t, q, sender, "long", "1 MiB") })
		wantTooLarge(t, q, sender, "dense", "1 MiB")
		wantBodiesRead(t, q, "a refusal that is known", 0, func() {
			q.Get(t, partPath(sender, "dense", "outline")).Problem(t, http.StatusUnprocessableEntity)
		})
		// It outgrows its first reservation, but not the limit.
		q.Verified(t, sender, "fits")

		wantServed(t, q, sender, "long", "long", long.Data...)
		cliOK(t, ofService("export", q, sender, "--out", t.TempDir())...)
		if r := suite.Parley(t, ofService("verify", q, sender)...); r.Exit == 0 || !strings.Contains(r.Stdout+r.Stderr, "maxViewBytes") {
			t.Errorf("verify: %+v", r)
		}
	})
}

func TestViewsThatSwellTogetherStayWithinTheChartsMemory(t *testing.T) {
	harness.SkipIfShort(t, "measures memory")
	s := harness.NewStore(t, harness.SQLite)
	in, sender := suite.Ingest(t, s, "--index=false"), harness.NewSender()
	// A quarter of the chart's limit, with its shares. Each view needs 80 MiB, and the last twice that.
	q := suite.WithEnv("GOMEMLIMIT=435MiB").Query(t, s, "--cache-bytes=128MiB", "--admission-bytes=128MiB", "--max-view-bytes=128MiB")
	const count = 8
	for n := range count + 1 {
		c := harness.NewChain(fmt.Sprint(n))
		for range 4 * (1 + n/count) {
			swell(c, 1500<<10)
		}
		c.Round()
		in.Push(t, sender, c.Files()...)
	}
	var views sync.WaitGroup
	for n := range count {
		views.Go(func() { q.Verified(t, sender, fmt.Sprint(n)) })
	}
	wantWords(t, "the last", q.Get(t, sender.ViewPath(fmt.Sprint(count))).Problem(t, http.StatusUnprocessableEntity), "maxViewBytes")
	views.Wait()
	if peak := q.PeakRSS(t); peak > 512*mib {
		t.Errorf("query took %d MiB", peak/mib)
	}
}

func TestALongListIsMadeAgainOnlyWhenItsFilesChange(t *testing.T) {
	suite.OnEachBulkStore(t, func(t *testing.T, s *harness.Stack) {
		sender, c := harness.NewSender(), chainOf("c", 1100)
		s.Ingest.Push(t, sender, append(c.Rounds, c.Data[1:]...)...)
		q, uncached := suite.Query(t, s.Store), suite.Query(t, s.Store, "--cache-bytes=0")
		path := partPath(sender, "c", "outline") + "&limit=1"
		// listing counts the store's reads for an answer that needs only the list.
		listing := func(q *harness.Query, tag string) float64 {
			const metric, label = "parley_store_request_duration_seconds", "operation=read_files"
			before := q.Metric(t, metric, label)
			q.With("If-None-Match", tag).Get(t, path).Want(t, http.StatusNotModified)
			return q.Metric(t, metric, label) - before
		}
		check := func(when, words string) {
			t.Helper()
			got := q.Get(t, path).Want(t, http.StatusOK)
			wantWords(t, "the outline "+when, got.Text(), words)
			tag := got.Header.Get("ETag")
			if kept, made := listing(q, tag), listing(uncached, tag); kept == 0 || kept >= made {
				t.Errorf("%s, the list takes %v reads, and %v without a cache", when, kept, made)
			}
		}
		check("with a file missing", "seq 1 is missing")
		// As many files, of as many bytes.
		w := s.Store.Writer(t)
		second, err := store.Collect(w.Files(t.Context(), store.FileQuery{Service: sender.Service, Format: store.SessionData, Owner: "c", Numbers: []int64{2}}))
		harness.Check(t, err)
		harness.Check(t, w.DeleteFiles(t.Context(), second))
		s.Ingest.Push(t, sender, c.Data[0])
		check("with one file in place of another", "seq 2 is missing")
		s.Ingest.Push(t, sender, c.Data[1])
		check("with all files", `"verified"`)
	})
}

func TestProviderBodiesThatWouldNotFitTogetherAreRefusedByName(t *testing.T) {
	s := onAnyStore(t)
	sender, c := harness.NewSender(), harness.NewChain("c")
	c.Kind = "provider_body"
	for range 3 {
		c.Say(strings.Repeat("word ", 80<<10))
	}
	c.Round()
	s.Ingest.Push(t, sender, c.Files()...)
	q := suite.Query(t, s.Store, "--max-view-bytes=1MiB", "--hide=system_prompt")
	q.Get(t, sender.FilesPath("c", "c", 2)).Want(t, http.StatusOK)
	for _, path := range []string{sender.FilesPath("c", "c", 3), partPath(sender, "c", "bodies/3/1"), partPath(sender, "c", "records/3/1")} {
		wantWords(t, path, q.Get(t, path).Problem(t, http.StatusUnprocessableEntity), "maxViewBytes")
	}
}
