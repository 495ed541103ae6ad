package main

import (
	"math"
	"net/http"
	"net/url"
	"time"

	"parley/e2e/internal/harness"
)

// indexScale makes ten conversations about as large as one `large`.
const indexScale = 0.25

// index measures what a pushed MB costs, from its request to its search entries,
// and then search and usage over one conversation and over ten.
func (b *bench) index(t harness.T, kind harness.Kind) {
	all := b.typicals(t, indexScale, 10)
	size := megabytes(all...)

	// The small store is filled first, which warms the cluster before the large one's costs are measured.
	one, in := b.newStore(t, kind)
	pushAll(t, in, all[0])
	indexer := b.suite.Ingest(t, one)
	awaitIndexer(t, indexer)
	indexer.Stop(t)
	b.roundCost(t, kind)

	ten, in := b.newStore(t, kind)
	b.cost(t, ten, &in.Service, "One MB pushed in 8 MiB batches", size, func() { pushAll(t, in, all...) })
	in.Stop(t)
	before := usageSoFar(t, ten, nil)
	began := time.Now()
	indexer = b.suite.Ingest(t, ten)
	awaitIndexer(t, indexer)
	took := time.Since(began)
	b.noteCost(kind, "Indexing that MB", size, before, usageSoFar(t, ten, &indexer.Service))
	indexer.Stop(t)

	diskBytes(t, one) // Both stores are searched after the same merge.
	disk, index := diskBytes(t, ten)
	b.costs.note(kind, "Disk for that MB, with its index and no replica", "%.2f MB", disk/mb/size)
	b.search.note(kind, "Indexing rate of one ingest process", "%.1f MB/s", size/took.Seconds())
	b.search.note(kind, "The index against the stored files", "%.0f / %.0f MB = %.2f, for %.0f MB pushed", index/mb, (disk-index)/mb, index/(disk-index), size)
	b.searches(t, one, ten)
}

// roundCost measures pushes as a live session makes them: a round and its files at a time.
func (b *bench) roundCost(t harness.T, kind harness.Kind) {
	scoped(t, func(t harness.T) {
		w := b.large(t, 0.1)
		s, in := b.newStore(t, kind)
		b.cost(t, s, &in.Service, "One MB pushed a round of `large` at a time", megabytes(w), func() {
			for _, round := range w.Rounds {
				harness.Check(t, w.push(t, in, round.Files()))
			}
		})
	})
}

// awaitIndexer waits until the backlog is empty. Each look is a request to the store.
func awaitIndexer(t harness.T, in *harness.Ingest) {
	for least, since := math.Inf(1), time.Now(); ; time.Sleep(200 * time.Millisecond) {
		switch left := in.Metric(t, "parley_index_backlog_files"); {
		case left == 0:
			return
		case left < least:
			least, since = left, time.Now()
		case time.Since(since) > harness.Patience:
			t.Fatalf("the indexer is stuck with %v files to go", left)
		}
	}
}

func (b *bench) searches(t harness.T, one, ten harness.Store) {
	small, large := b.suite.Query(t, one), b.suite.Query(t, ten)
	search := func(words string) string { return "/api/v1/search?q=" + url.QueryEscape(words) }
	for _, read := range []struct{ measure, path string }{
		{"Search for a common word", search("return")},
		{"Search for a short beginning", search("con")},
		{"Search by filters alone", "/api/v1/search?tool=bash"},
		{"Search for a phrase", search(`"go test"`)},
		{"A directory's history", "/api/v1/history?path=internal"},
		{"Usage by model", "/api/v1/usage?groupBy=model"},
		{"Usage by day", "/api/v1/usage?groupBy=day"},
		{"Usage by conversation", "/api/v1/usage?groupBy=conversation"},
	} {
		for _, q := range []*harness.Query{small, large} {
			var answer struct {
				Hits, Changes, Rows []any
				Behind              bool
			}
			q.Get(t, read.path).Want(t, http.StatusOK).Decode(t, &answer)
			if answer.Behind || len(answer.Hits)+len(answer.Changes)+len(answer.Rows) == 0 {
				t.Fatalf("%s is behind, or finds nothing", read.path)
			}
		}
		var inOne, inTen time.Duration
		interleave(2*b.repeats, 2*b.repeats, map[*time.Duration]trial{
			&inOne: request{client: small.Client, path: read.path}.trial(t),
			&inTen: request{client: large.Client, path: read.path}.trial(t),
		})
		b.search.note(ten.Kind, read.measure+", ten times the data against one", "%s", ratio(inTen, inOne))
	}
}
