package main

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"slices"
	"sync"
	"time"

	"parley/e2e/internal/harness"
)

const (
	// smallViews is how many small conversations there are, so that each view is a first one.
	smallViews = 60
	// smallScale makes each of them about 250 kB.
	smallScale = 0.005
	// smallPause is the time between a reader's requests.
	smallPause = 50 * time.Millisecond
)

// beside measures small reads alone, and then beside a large build and a stalled export.
func (b *bench) beside(t harness.T, kind harness.Kind) {
	small, huge := b.typicals(t, smallScale/b.scale, 2*smallViews), b.typicals(t, 10, 1)[0]
	s, in := b.newStore(t, kind)
	pushAll(t, in, small...)
	indexer := b.suite.Ingest(t, s)
	awaitIndexer(t, indexer)
	indexer.Stop(t)
	pushAll(t, in, huge)
	in.Stop(t)
	awaitMerges(t, s)

	of := func(w *workload) string {
		return "?" + url.Values{"service": {w.sender.Service}, "instance": {w.sender.Instance}}.Encode()
	}
	names := []string{"A small view", "A search", "A record"}
	// The first half of the conversations is read alone, and the second beside the others.
	paths := func(half []*workload) (paths [3][]string) {
		for _, w := range half {
			paths[0] = append(paths[0], w.viewPath())
			paths[1] = append(paths[1], "/api/v1/search"+of(w)+"&q=return")
			paths[2] = append(paths[2], "/api/v1/conversations/"+w.ID+"/records/1/1"+of(w))
		}
		return paths
	}
	var alone, beside [3][]time.Duration
	for turn := range 1 + b.repeats {
		scoped(t, func(t harness.T) {
			q := b.suite.Query(t, s)
			// The first turn warms the store.
			if readSmall(t.Context(), t, q, paths(small[:smallViews]), &alone); turn == 0 {
				alone = [3][]time.Duration{}
				return
			}
			export, err := q.Open(t.Context(), http.MethodGet, "/api/v1/export"+of(huge), nil)
			harness.Check(t, err)
			defer export.Body.Close()
			harness.Equal(t, "the export's status", export.StatusCode, http.StatusOK)

			building, built := context.WithCancel(t.Context())
			var reading sync.WaitGroup
			defer reading.Wait()
			defer built()
			reading.Go(func() { readSmall(building, t, q, paths(small[smallViews:]), &beside) })
			harness.Check(t, request{client: q.Client, path: "/api/v1/conversations/" + huge.ID + "/outline" + of(huge)}.send(t))
		})
	}
	for i, name := range names {
		b.targets.atMost(kind, name+", beside a build of ten times `typical` and a stalled export", median(beside[i]), 3, "its time alone", median(alone[i]))
	}
	all := slices.Concat(beside[:]...)
	b.untargeted.note(kind, "The slowest of those small reads", "%s", fmt.Sprint(millis(slices.Max(all)), " ms of ", len(all), " reads"))
}

// readSmall has one reader for each list of paths, and adds their times. None begins a request after until has ended.
func readSmall(until context.Context, t harness.T, q *harness.Query, paths [3][]string, times *[3][]time.Duration) {
	var readers sync.WaitGroup
	for i := range paths {
		readers.Go(func() {
			time.Sleep(smallPause * time.Duration(i+1) / 3)
			for n := 0; n < len(paths[i]) && (n == 0 || until.Err() == nil); n++ {
				began := time.Now()
				if err := (request{client: q.Client, path: paths[i][n]}).send(t); err != nil {
					t.Errorf("%v", err)
				}
				times[i] = append(times[i], time.Since(began))
				time.Sleep(smallPause)
			}
		})
	}
	readers.Wait()
}
