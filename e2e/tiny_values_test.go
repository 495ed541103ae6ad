package e2e

import (
	"net/http"
	"strings"
	"sync"
	"testing"

	"parley/e2e/internal/harness"
)

func TestFilesOfMillionsOfTinyValuesAreIndexedAndReadInLittleMemory(t *testing.T) {
	harness.SkipIfShort(t, "pushes files of 15 MiB")
	t.Parallel()
	filled := func(unit string) string { return strings.Repeat(unit, (15*mib-1024)/len(unit)) }
	const needle = `{"k":"text","text":"needle"}`
	records := map[string]string{
		"parts":   `{"parts":[` + filled(`{},`) + needle + `]}`,
		"records": `{"parts":[` + needle + "]}\n" + filled("{}\n") + `{}`,
	}
	// Nothing here depends on the kind of store.
	s := harness.NewStore(t, harness.SQLite)
	// These are the chart's settings for 1 GiB and 2 GiB.
	in := suite.WithEnv("GOMEMLIMIT=870MiB").Ingest(t, s, "--admission-bytes=256MiB")
	q := suite.WithEnv("GOMEMLIMIT=1740MiB").Query(t, s, "--admission-bytes=512MiB", "--cache-bytes=512MiB", "--hide=system_prompt")
	for name, lines := range records {
		sender, c := harness.NewSender(), harness.NewChain("c")
		if name == "records" {
			c.Kind = "journal" // so that the round has no node for each
		}
		c.Land(strings.Split(lines, "\n")...)
		c.Round()
		in.Push(t, sender, c.Files()...)
		harness.Equal(t, name+": the hits", len(searchAll(t, q.Client, sender, "needle")), 1)
		harness.Equal(t, name+": what usage leaves out", len(usageOf(t, q.Client, sender).Problems), 0)
		q.Get(t, "/api/v1/conversations/c/records/1/1"+senderQuery(sender)).Want(t, http.StatusOK)
		if served := q.Get(t, sender.FilesPath("c", "c", 1)).Want(t, http.StatusOK).Text(); strings.Count(served, "needle") != 1 {
			t.Errorf("%s: the file is served with %d needles", name, strings.Count(served, "needle"))
		}
		q.Verified(t, sender, "c")
		wantWords(t, name+": the verification", q.Get(t, "/api/v1/conversations/c/verification"+senderQuery(sender)).Want(t, http.StatusOK).Text(), `"problems":[]`)
	}
	wantPeakUnder(t, in.Process, 384*mib)
	wantPeakUnder(t, q.Process, 512*mib)
}

func TestASearchForThousandsOfDotsCostsTheEngineLittle(t *testing.T) {
	harness.SkipIfShort(t, "measures memory")
	harness.OnEachKind(t, func(t *testing.T, kind harness.Kind) {
		s := suite.Shared(t, kind)
		sender := harness.NewSender()
		s.Ingest.Push(t, sender, harness.Talk("c", strings.Repeat(".", 1_000_000), strings.Repeat(".", 3999)+" x "+strings.Repeat(".", 3999)).Files()...)
		through := s.Store
		if kind == harness.Elastic {
			proxy := harness.NewProxy(t, s.Store)
			// This is the start of any phrase of more than eight.
			proxy.Inject(harness.Mentions(strings.Repeat(". ", 8)), harness.Always, harness.Refuse(http.StatusBadRequest))
			through = proxy.Store
		}
		q := suite.Query(t, through)
		searchAll(t, q.Client, sender, "x")
		var searches sync.WaitGroup
		for range 4 {
			searches.Go(func() {
				r, err := q.Do(t.Context(), http.MethodGet, "/api/v1/search"+senderQuery(sender, "q", strings.Repeat(".", 4000)), nil)
				if err != nil || strings.Count(r.Text(), `"seq":`) != 1 || !strings.Contains(r.Text(), `"seq":1,`) {
					t.Errorf("got %.300s, %v; want the first file alone", r, err)
				}
			})
		}
		searches.Wait()
		wantPeakUnder(t, q.Process, 256*mib)
	})
}
