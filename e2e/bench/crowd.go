package main

import (
	"context"
	"database/sql"
	"fmt"
	"strings"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"parley/e2e/internal/harness"
	"parley/shared/sample"
)

const (
	crowdSenders = 300
	// inTurn is how many of them show the rate of one at a time.
	inTurn = 60
	// lastRelease is the yardstick of a lone push.
	lastRelease = "35d4639"

	stampedeSenders = 3000
	// starvation is how many times slower a starved cluster is.
	starvation    = 10
	admissionWait = 10 * time.Second
)

// crowd measures small pushes: many at once, one alone, and far too many.
func (b *bench) crowd(t harness.T, kind harness.Kind) {
	scoped(t, func(t harness.T) { b.manyAtOnce(t, kind) })
	scoped(t, func(t harness.T) { b.lonePush(t, kind) })
	scoped(t, func(t harness.T) { b.stampede(t, kind) })
}

// laptop is a sender with a connection of its own, whose session goes on by one small round a push.
type laptop struct {
	harness.Exporter
	requests [][]byte
}

func newLaptops(t harness.T, in *harness.Ingest, count, rounds int) []*laptop {
	all := make([]*laptop, count)
	for n := range all {
		session := sample.New(sample.Options{Seed: uint64(n)})
		for round := range rounds {
			session.Input(fmt.Sprint("Run the tests of package ", round, "."))
			session.Use(sample.Bash("go test ./...", strings.Repeat(fmt.Sprintf("ok  \tshop/part%d\t0.%03ds\n", round, n), 100)))
			session.Reply("They pass.")
			session.Commit()
		}
		w := newWorkload(t, harness.Sender{Service: "Crowd", Instance: fmt.Sprint("dev@laptop-", n)}, session.Finish())
		all[n] = &laptop{Exporter: harness.NewExporter(t, harness.NewClient(in.URL, nil), in.GRPCAddr)}
		all[n].Conn.Connect()
		for _, round := range w.Rounds {
			for batch := range w.batches(round.Files()) {
				all[n].requests = append(all[n].requests, encode(batch))
			}
		}
	}
	return all
}

func (l *laptop) pushNext(t harness.T) error {
	request := l.requests[0]
	l.requests = l.requests[1:]
	return export(t, &harness.Ingest{Exporter: l.Exporter}, request)
}

// manyAtOnce has the indexer on. It has caught up before each run, and its refreshes count.
func (b *bench) manyAtOnce(t harness.T, kind harness.Kind) {
	const warmUps = 2
	s := harness.NewStore(t, kind)
	in := b.suite.Ingest(t, s)
	laptops := newLaptops(t, in, max(inTurn, int(crowdSenders*b.scale)), 2*(warmUps+b.repeats)+1)
	pushing := func(laptops []*laptop, atOnce int) trial {
		return func() time.Duration {
			defer awaitIndexer(t, in)
			return timed(t, func() error {
				var group errgroup.Group
				group.SetLimit(atOnce)
				for _, l := range laptops {
					group.Go(func() error { return l.pushNext(t) })
				}
				return group.Wait()
			}) / time.Duration(len(laptops))
		}
	}
	var together, apart time.Duration
	interleave(warmUps, b.repeats, map[*time.Duration]trial{&together: pushing(laptops, -1), &apart: pushing(laptops[:inTurn], 1)})
	b.targets.check(kind, "300 senders at once, one small round each", "≥ 8 × the rate of one at a time", 8*together <= apart,
		"%.0f / %.0f a second = %.1f", 1/together.Seconds(), 1/apart.Seconds(), float64(apart)/float64(together))

	var refreshes float64
	b.cost(t, s, &in.Service, "One of those 300 pushes, with its indexing", float64(len(laptops)), func() {
		if kind == harness.Elastic {
			refreshes = -indexStats(t, s, "*").Refresh.Total
		}
		pushing(laptops, -1)()
	})
	if kind == harness.Elastic {
		each := (refreshes + indexStats(t, s, "*").Refresh.Total) / float64(len(laptops))
		b.targets.check(kind, "Refreshes for each of those pushes, with its indexing", "≤ 0.3", each <= 0.3, "%.2f", each)
	}
}

func (b *bench) lonePush(t harness.T, kind harness.Kind) {
	turns := 20 * b.repeats
	through := func(suite *harness.Suite) trial {
		l := newLaptops(t, suite.Ingest(t, harness.NewStore(t, kind), "--index=false"), 1, 2*turns)[0]
		return func() time.Duration { return timed(t, func() error { return l.pushNext(t) }) }
	}
	var now, before time.Duration
	interleave(turns, turns, map[*time.Duration]trial{&now: through(b.suite), &before: through(harness.Release(t, lastRelease))})
	b.targets.atMost(kind, "A lone push", now, 1, "release "+lastRelease, before)
}

// stampede sends far more at once than a starved store can take. A refusal may come a tenth
// later than admissionWait, since this process and ingest share the machine with 3,000 requests.
func (b *bench) stampede(t harness.T, kind harness.Kind) {
	s := harness.NewStore(t, kind)
	var proxy *harness.Proxy
	if kind == harness.Elastic {
		proxy = harness.NewProxy(t, s)
		s = proxy.Store
	}
	in := b.suite.Ingest(t, s)
	laptops := newLaptops(t, in, int(stampedeSenders*b.scale), 1)
	if proxy != nil {
		proxy.Inject(harness.AnyCall, harness.Always, harness.Starve(starvation))
	} else {
		starveSQLite(t, s)
	}
	outcomes, took := make([]harness.Outcome, len(laptops)), make([]time.Duration, len(laptops))
	var sending sync.WaitGroup
	for n, l := range laptops {
		sending.Go(func() {
			began := time.Now()
			outcomes[n] = l.SendBytes(t.Context(), harness.Transport{GRPC: true}, l.requests[0])
			took[n] = time.Since(began)
		})
	}
	sending.Wait()
	var stored, throttled int
	var lastStored, lastThrottled time.Duration
	for n, o := range outcomes {
		if o.Stored() {
			stored, lastStored = stored+1, max(lastStored, took[n])
		} else if o.Throttled() {
			throttled, lastThrottled = throttled+1, max(lastThrottled, took[n])
		}
	}
	failed := len(laptops) - stored - throttled
	b.targets.check(kind, "3,000 at once on a starved store", "those admitted finish; the rest get 429 within `admissionWait`",
		failed == 0 && stored > 0 && lastThrottled <= admissionWait*11/10,
		"%d stored by %.1f s, %d got 429 by %.1f s, %d failed", stored, lastStored.Seconds(), throttled, lastThrottled.Seconds(), failed)
}

// starveSQLite holds the file's write lock for three seconds at a time, until the step ends.
func starveSQLite(t harness.T, s harness.Store) {
	db, err := sql.Open("sqlite", strings.TrimPrefix(s.URL, "sqlite:")+"?_txlock=immediate&_pragma=busy_timeout(60000)")
	harness.Check(t, err)
	ctx, stop := context.WithCancel(t.Context())
	var rival sync.WaitGroup
	rival.Go(func() {
		for ; ctx.Err() == nil; time.Sleep(10 * time.Millisecond) {
			tx, err := db.BeginTx(t.Context(), nil)
			if err != nil {
				t.Errorf("starve the store: %v", err)
				return
			}
			time.Sleep(3 * time.Second)
			_ = tx.Rollback() // It has changed nothing.
		}
	})
	t.Cleanup(func() {
		stop()
		rival.Wait()
		harness.Check(t, db.Close())
	})
}
