package main

import (
	"fmt"
	"net/http"
	"sync"
	"sync/atomic"
	"time"

	"parley/e2e/internal/harness"
)

const readers = 16

// readers measures many views at once, and then what one costs.
func (b *bench) readers(t harness.T, kind harness.Kind) {
	all := b.typicals(t, 1, readers)
	s, in := b.newStore(t, kind)
	pushAll(t, in, all...)

	// The readers run twice, the second time against the cache that the first has filled.
	q := b.suite.Query(t, s)
	began := time.Now()
	failures := readDuringPush(t, q, in, all, 1) + readDuringPush(t, q, in, all, 2)
	took := time.Since(began) / 2
	peak := q.PeakRSS(t)
	q.Kill()
	b.targets.check(kind, "16 readers of `typical`, during a push", "≤ 1 GiB, no failure", peak <= 1024*mib && failures == 0, "%d MiB, %d failures", peak/mib, failures)
	b.untargeted.note(kind, "Until the last of the 16 readers has its view", "%s ms", millis(took))

	awaitMerges(t, s)
	b.viewCosts(t, s, all)
}

// readDuringPush reads every conversation at once while they are pushed under new senders,
// and counts the requests of either kind that fail.
func readDuringPush(t harness.T, q *harness.Query, in *harness.Ingest, all []*workload, turn int) int64 {
	var failures atomic.Int64
	count := func(err error) {
		if err != nil {
			t.Logf("%v", err)
			failures.Add(1)
		}
	}
	var reading, pushing sync.WaitGroup
	var done atomic.Bool
	pushing.Go(func() {
		for i := 0; i < len(all) && !done.Load(); i++ {
			again := *all[i]
			again.sender.Service = fmt.Sprint("Pusher ", turn)
			count(again.push(t, in, again.Files()))
		}
	})
	for i, w := range all {
		view := request{client: q.Client, path: w.viewPath()}
		if i%2 == 1 {
			view.client = gzipped(view.client)
		}
		reading.Go(func() { count(view.send(t)) })
	}
	reading.Wait()
	done.Store(true)
	pushing.Wait()
	return failures.Load()
}

// viewCosts measures gzipped views, which are what browsers and Go clients ask for.
func (b *bench) viewCosts(t harness.T, s harness.Store, all []*workload) {
	q := b.suite.Query(t, s)
	client := gzipped(q.Client)
	b.cost(t, s, &q.Service, "First gzipped view of `typical`", float64(len(all)), func() {
		for _, w := range all {
			harness.Check(t, request{client: client, path: w.viewPath()}.send(t))
		}
	})
	path := all[len(all)-1].viewPath()
	tag := client.Get(t, path).Want(t, http.StatusOK).Header.Get("ETag")
	repeat := func(measure string, r request) {
		b.cost(t, s, &q.Service, measure, float64(20*b.repeats), func() {
			for range 20 * b.repeats {
				harness.Check(t, r.send(t))
			}
		})
	}
	repeat("The same from the cache", request{client: client, path: path})
	repeat("The same answered 304", request{client: client.With("If-None-Match", tag), path: path, status: http.StatusNotModified})
}
