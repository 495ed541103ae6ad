package main

import (
	"math"
	"net/http"
	"net/url"
	"slices"
	"time"

	"parley/e2e/internal/harness"
)

// clicks is how many talks are opened after each first page.
const clicks = 20

// talks measures the web page on a conversation ten times `typical`, at default settings.
func (b *bench) talks(t harness.T, kind harness.Kind) {
	w := b.typicals(t, 10, 1)[0]
	s, in := b.newStore(t, kind)
	pushAll(t, in, w)
	in.Kill()
	awaitMerges(t, s)

	var ids []string
	var held int64
	// This also warms the store. A collector that stops the world counts nothing as live
	// only because it was allocated during the collection.
	scoped(t, func(t harness.T) {
		q := b.suite.WithEnv("GODEBUG=gcstoptheworld=1").Query(t, s)
		idle := liveHeap(t, q, request{client: q.Client, path: "/metrics"})
		var outline struct{ Talks []struct{ ID string } }
		q.Get(t, w.partPath("outline", "offset", "0")).Want(t, http.StatusOK).Decode(t, &outline)
		var talk request
		for n := range clicks {
			ids = append(ids, outline.Talks[n*len(outline.Talks)/clicks].ID)
			talk = request{client: gzipped(q.Client), path: w.partPath("talk", "id", ids[n])}
			harness.Check(t, talk.send(t))
		}
		held = liveHeap(t, q, talk) - idle
	})
	var firstPages, talks []time.Duration
	var peak int64
	for range min(b.repeats, 3) {
		scoped(t, func(t harness.T) {
			q := b.suite.Query(t, s)
			firstPages = append(firstPages, request{client: gzipped(q.Client), path: w.partPath("outline", "limit", "200")}.time(t))
			for _, id := range ids {
				talks = append(talks, request{client: gzipped(q.Client), path: w.partPath("talk", "id", id)}.time(t))
			}
			peak = max(peak, q.PeakRSS(t))
		})
	}
	b.targets.atMost(kind, "A talk of 10 × `typical`, after its first page", median(talks), 0.05, "that first page", median(firstPages))
	share := float64(held) / float64(w.Size())
	b.targets.check(kind, "Memory that holds it open for the page", "≤ 0.25 × its files", share <= 0.25, "%.0f / %.0f MB = %.2f", float64(held)/mb, megabytes(w), share)
	b.untargeted.note(kind, "The slowest of those talks, against the first page", "%s", ratio(slices.Max(talks), median(firstPages)))
	b.untargeted.note(kind, "Peak memory for that page and its talks", "%d MiB", peak/mib)
}

func (w *workload) partPath(part, key, value string) string {
	return "/api/v1/conversations/" + w.ID + "/" + part + "?" + url.Values{"service": {w.sender.Service}, key: {value}}.Encode()
}

// liveHeap repeats a request until the service has collected its garbage twice, and returns
// the lesser heap that a collection left. The collector's next goal is twice that.
func liveHeap(t harness.T, q *harness.Query, r request) int64 {
	const lastCollection = "go_memstats_last_gc_time_seconds"
	least := math.Inf(1)
	for range 2 {
		before := q.Metric(t, lastCollection)
		for sent := 0; q.Metric(t, lastCollection) == before; sent++ {
			if harness.Check(t, r.send(t)); sent > 10_000 {
				t.Fatalf("the service does not collect its garbage")
			}
		}
		least = min(least, q.Metric(t, "go_memstats_next_gc_bytes")/2)
	}
	return int64(least)
}
