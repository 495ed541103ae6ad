// Package indexer works off the store's backlog in the background, in the time
// that pushes leave it.
package indexer

import (
	"context"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/rs/zerolog"

	"parley/ingest/internal/intake"
	"parley/ingest/internal/otlp"
	"parley/shared/format/wire"
	"parley/shared/index"
	"parley/shared/index/findings"
	"parley/shared/secrets"
	"parley/shared/store"
)

const (
	// pollEvery is how soon the indexer notices the work that other replicas leave.
	pollEvery = time.Second
	// lull is how long no push must have run for the service to count as quiet.
	lull = 200 * time.Millisecond
	// Pushes are heavy, as in a backfill, when they have brought heavyBytes within
	// heavyWindow. A large team never stops pushing, so the indexer works beside lighter ones.
	heavyBytes  = 24 << 20
	heavyWindow = 3 * time.Second
	// So are this many at once, which only a burst or a slow store brings about.
	crowd = 50
	// While heavy pushes go on, the indexer waits yieldFactor times as long as its last batch
	// took, within these bounds. So it takes at most a tenth of the time.
	yieldFactor = 9
	leastYield  = 10 * time.Second
	mostYield   = time.Minute
)

// Store is what the indexer needs of the store.
type Store interface {
	index.Store
	store.BacklogReader
}

// Indexer is one replica's share of the indexing.
type Indexer struct {
	worker                 index.Worker
	log                    zerolog.Logger
	files, failures, found prometheus.Counter
	// unpublished is true while the rules cannot be stored.
	unpublished bool

	// pushing counts the pushes that are in flight or ended less than a lull ago.
	pushing atomic.Int64
	// quiet is signalled when that count reaches zero.
	quiet chan struct{}
	// recentBytes is what pushes have stored within heavyWindow.
	recentBytes atomic.Int64
}

// New returns an indexer that does nothing until Run, except to report the backlog.
func New(s Store, rules func() *secrets.Rules, log zerolog.Logger, registry prometheus.Registerer) *Indexer {
	with := promauto.With(registry)
	ix := &Indexer{
		log: log, quiet: make(chan struct{}, 1),
		files:    with.NewCounter(prometheus.CounterOpts{Name: "parley_index_files_total", Help: "Data files that this replica has indexed."}),
		failures: with.NewCounter(prometheus.CounterOpts{Name: "parley_index_failures_total", Help: "Batches of files that failed, to be tried again."}),
		found:    with.NewCounter(prometheus.CounterOpts{Name: "parley_secrets_found_total", Help: "Keys that this replica found, and that the findings did not have yet."}),
	}
	ix.worker = index.Worker{Store: s, Tables: index.Tables(), Log: log, Rules: rules, Found: ix.reportKey}
	registry.MustRegister(backlogCollector{s})
	return ix
}

func (ix *Indexer) reportKey(key findings.Key, from store.Sender) {
	ix.found.Inc()
	ix.log.Warn().Str("rule", key.Rule).Str("fingerprint", key.Fingerprint).
		Str("service", from.Service).Str("instance", from.Instance).Msg("found a new secret")
}

// YieldTo returns a sink whose heavy pushes hold the indexer back, and wake it when they cease.
func (ix *Indexer) YieldTo(sink otlp.Sink) otlp.Sink {
	return watchedSink{sink, ix}
}

type watchedSink struct {
	otlp.Sink
	ix *Indexer
}

func (w watchedSink) Push(ctx context.Context, records []wire.Incoming, patience time.Duration) (intake.Outcome, error) {
	w.ix.pushing.Add(1)
	defer time.AfterFunc(lull, w.ix.pushEnded)
	outcome, err := w.Sink.Push(ctx, records, patience)
	bytes := outcome.Bytes
	w.ix.recentBytes.Add(bytes)
	time.AfterFunc(heavyWindow, func() { w.ix.recentBytes.Add(-bytes) })
	return outcome, err
}

func (ix *Indexer) pushesAreHeavy() bool {
	pushing := ix.pushing.Load()
	return pushing >= crowd || pushing > 0 && ix.recentBytes.Load() >= heavyBytes
}

func (ix *Indexer) pushEnded() {
	if ix.pushing.Add(-1) == 0 {
		select {
		case ix.quiet <- struct{}{}:
		default:
		}
	}
}

// Run indexes until the context ends. It outlasts any failure.
func (ix *Indexer) Run(ctx context.Context) {
	var took time.Duration
	for said := ""; ctx.Err() == nil; {
		patience := time.Now().Add(min(max(yieldFactor*took, leastYield), mostYield))
		for ix.pushesAreHeavy() && time.Now().Before(patience) && ctx.Err() == nil {
			ix.pause(ctx, min(time.Until(patience), pollEvery))
		}
		began := time.Now()
		ix.publish(ctx)
		finished, due, err := ix.worker.Step(ctx)
		took = time.Since(began)
		ix.files.Add(float64(finished))
		// A store that cannot even be asked is for the readiness check to report.
		if err != nil && due && ctx.Err() == nil {
			ix.failures.Inc()
			if err.Error() != said {
				said = err.Error()
				ix.log.Warn().Err(err).Msg("indexing failed, and will be tried again")
			}
		}
		if err != nil || !due {
			ix.pause(ctx, pollEvery)
		}
	}
}

// PublishRules stands in for Run on a replica that does not index. It keeps the secret
// rules in the store, for those that do.
func (ix *Indexer) PublishRules(ctx context.Context) {
	for ctx.Err() == nil {
		ix.publish(ctx)
		ix.pause(ctx, pollEvery)
	}
}

func (ix *Indexer) publish(ctx context.Context) {
	err := ix.worker.Publish(ctx)
	if err != nil && !ix.unpublished && ctx.Err() == nil {
		ix.log.Warn().Err(err).Msg("storing the secret rules failed, and will be tried again")
	}
	ix.unpublished = err != nil
}

// pause ends early when pushes have just ceased.
func (ix *Indexer) pause(ctx context.Context, d time.Duration) {
	select {
	case <-ctx.Done():
	case <-ix.quiet:
	case <-time.After(d):
	}
}
