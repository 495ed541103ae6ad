// Command soak pushes and reads at random while the store misbehaves and the
// services and its nodes are killed, and then checks every file that was acknowledged.
// `make soak` runs it.
package main

import (
	"context"
	"flag"
	"fmt"
	"maps"
	"math/rand/v2"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"parley/e2e/internal/harness"
)

const (
	replicas = 2
	// pushers are enough for most pushes to share a commit.
	pushers = 12
	readers = 2
	// killEvery is how many faults pass between two kills.
	killEvery = 50
)

func main() {
	var o options
	flag.IntVar(&o.faults, "faults", 1000, "go on until this many requests have met a fault")
	flag.IntVar(&o.nodes, "nodes", 0, "start a cluster of this many nodes, at least 3, in place of PARLEY_TEST_STORE")
	flag.IntVar(&o.upsets, "upsets", 6, "with -nodes, go on until this many have been killed or frozen")
	flag.DurationVar(&o.limit, "limit", 20*time.Minute, "fail if that takes longer than this")
	flag.Uint64Var(&o.seed, "seed", 1, "seed of the conversations and the faults")
	flag.Parse()
	os.Exit(harness.Main(o.run))
}

type options struct {
	faults, nodes, upsets int
	limit                 time.Duration
	seed                  uint64
}

// soak is one run. Its workers use whichever replicas are alive.
type soak struct {
	t       harness.T
	ingests [replicas]atomic.Pointer[harness.Ingest]
	queries [replicas]atomic.Pointer[harness.Query]
	ledger  ledger
	// shared and lone count the commits of the replicas that have been killed.
	shared, lone float64
	// A read that began before this time, in Unix nanoseconds, may have met a node that was just waking.
	staleUntil atomic.Int64
}

func (o options) run(t harness.T) {
	faults := o.faults
	seed := o.seed
	suite := harness.NewSuite(t)
	var cluster *harness.Cluster
	var store harness.Store
	switch {
	case o.nodes == 0:
		store = harness.NewStore(t, harness.Elastic)
	case o.nodes < 3:
		t.Fatalf("-nodes is %d, and a cluster needs 3 to outlive the loss of any one", o.nodes)
	default:
		cluster = startNodes(t, o.nodes)
		store = cluster.NewStore(t)
	}
	direct := suite.Stack(t, store)
	proxy := harness.NewProxy(t, store)
	s := &soak{t: t}
	for i := range replicas {
		s.startIngest(suite, proxy, i)
		s.startQuery(suite, proxy, i)
	}

	began := time.Now()
	ctx, stop := context.WithTimeout(t.Context(), o.limit)
	defer stop()
	injections := inject(proxy, rand.New(rand.NewPCG(seed, 0)))
	var workers sync.WaitGroup
	for i := range uint64(pushers) {
		workers.Go(func() { s.push(ctx, rand.New(rand.NewPCG(seed, 100+i))) })
	}
	for i := range uint64(readers) {
		workers.Go(func() { s.read(ctx, rand.New(rand.NewPCG(seed, 200+i))) })
	}
	var disrupting atomic.Bool
	disrupting.Store(cluster != nil)
	if cluster != nil {
		workers.Go(func() {
			defer disrupting.Store(false)
			s.disruptNodes(ctx, cluster, o.upsets)
		})
	}
	kills := 0
	for (injections.hits() < faults || disrupting.Load()) && ctx.Err() == nil && !t.Failed() {
		if injections.hits() < (kills+1)*killEvery {
			time.Sleep(20 * time.Millisecond)
			continue
		}
		kills++
		if kills%4 == 0 {
			s.startQuery(suite, proxy, kills/4%replicas)
			t.Logf("%d faults after %s", injections.hits(), time.Since(began).Round(time.Second))
		} else {
			s.startIngest(suite, proxy, kills%replicas)
		}
	}
	if injections.hits() < faults || disrupting.Load() {
		t.Errorf("stopped early, after %d faults", injections.hits())
	}
	stop()
	workers.Wait()
	for i := range replicas {
		s.killIngest(i)
	}

	for _, name := range slices.Sorted(maps.Keys(injections)) {
		fmt.Printf("%6d  %s\n", injections[name].Hits(), name)
	}
	fmt.Printf("%6d  faults in all, and %d times kill -9, in %s\n", injections.hits(), kills, time.Since(began).Round(time.Second))
	fmt.Printf("%6.0f  commits of several pushes, and %.0f of one\n", s.shared, s.lone)
	if s.shared == 0 {
		t.Errorf("no pushes shared a commit")
	}
	s.ledger.audit(t, direct)
}

// startIngest starts replica i. If that is running, it is first killed in the middle of its work.
func (s *soak) startIngest(suite *harness.Suite, proxy *harness.Proxy, i int) {
	if s.ingests[i].Load() != nil {
		s.killIngest(i)
	}
	s.ingests[i].Store(suite.Ingest(s.t, proxy.Store))
}

func (s *soak) killIngest(i int) {
	in := s.ingests[i].Load()
	s.shared += in.Metric(s.t, "parley_ingest_commits_total", "pushes=several")
	s.lone += in.Metric(s.t, "parley_ingest_commits_total", "pushes=one")
	in.Kill()
}

// startQuery is startIngest for query. One replica has a cache, which must never keep an answer that a fault damaged.
func (s *soak) startQuery(suite *harness.Suite, proxy *harness.Proxy, i int) {
	if old := s.queries[i].Load(); old != nil {
		old.Kill()
	}
	s.queries[i].Store(suite.Query(s.t, proxy.Store, "--read-window", "2", "--cache-bytes", fmt.Sprint(i<<20)))
}
