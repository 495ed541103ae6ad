// Package watch checks a service's store at intervals, and puts what is wrong with it
// in the log and in a metric.
package watch

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/rs/zerolog"

	"parley/shared/store"
)

const (
	// The store is looked at this often while it is well, and while it is not.
	wellEvery   = 10 * time.Second
	unwellEvery = 500 * time.Millisecond
	lookTimeout = time.Minute
)

var levels = map[store.ProblemKind]zerolog.Level{
	store.ProblemUnready: zerolog.WarnLevel, store.ProblemCopies: zerolog.WarnLevel, store.ProblemSetup: zerolog.WarnLevel,
	store.ProblemUnsafe: zerolog.ErrorLevel, store.ProblemFull: zerolog.ErrorLevel,
	store.ProblemLost: zerolog.ErrorLevel, store.ProblemUnavailable: zerolog.ErrorLevel,
}

// Watcher watches one store.
type Watcher struct {
	store store.Checker
	log   zerolog.Logger
	gauge *prometheus.GaugeVec
	woken chan struct{}
	said  []store.Problem
}

// New returns a watcher that does nothing until Run.
func New(s store.Checker, log zerolog.Logger, registry prometheus.Registerer) *Watcher {
	w := &Watcher{store: s, log: log, woken: make(chan struct{}, 1), gauge: promauto.With(registry).NewGaugeVec(prometheus.GaugeOpts{
		Name: "parley_store_problems", Help: "Problems that the store has now. The log describes each.",
	}, []string{"kind"})}
	w.report(nil, zerolog.ErrorLevel)
	return w
}

// Wake brings the next look forward.
func (w *Watcher) Wake() {
	select {
	case w.woken <- struct{}{}:
	default:
	}
}

// Run repeats check, which says why the service cannot work, until the context ends.
// It fails only if it starts on the store of a later release, which no wait would mend.
func (w *Watcher) Run(ctx context.Context, check func(context.Context) error) error {
	var found []store.Problem
	var inspected time.Time
	for started, well := false, false; ctx.Err() == nil; {
		limited, cancel := context.WithTimeout(ctx, lookTimeout)
		err := check(limited)
		if err == nil || started && time.Since(inspected) > wellEvery {
			// What cannot be asked now is taken to be as it was.
			if problems, err := w.store.Inspect(limited); err == nil {
				found = problems
			}
			inspected = time.Now()
		}
		cancel()
		switch {
		case ctx.Err() != nil: // The look was cut short.
		case errors.Is(err, store.ErrNewerFormat) && !started:
			return err
		case errors.Is(err, store.ErrNoSchema) && !started:
			// A query service that starts beside the first ingest always meets this.
			w.report([]store.Problem{store.ProblemOf(err, store.ProblemUnready)}, zerolog.InfoLevel)
		case err != nil:
			w.report(append(slices.Clip(found), store.ProblemOf(err, store.ProblemUnready)), zerolog.ErrorLevel)
		default:
			w.report(found, zerolog.ErrorLevel)
			if !well {
				w.log.Info().Msg("the store is ready")
			}
		}
		well = err == nil
		started = started || well
		w.pause(ctx, well)
	}
	return nil
}

func (w *Watcher) pause(ctx context.Context, well bool) {
	select {
	case <-ctx.Done():
	case <-time.After(unwellEvery):
	}
	if well {
		select {
		case <-ctx.Done():
		case <-w.woken:
		case <-time.After(wellEvery - unwellEvery):
		}
	}
}

// report logs each problem when it appears, at the level of its kind but no higher than most.
func (w *Watcher) report(problems []store.Problem, most zerolog.Level) {
	counts := map[store.ProblemKind]float64{}
	for i, p := range problems {
		if slices.Contains(problems[:i], p) {
			continue
		}
		counts[p.Kind]++
		if !slices.Contains(w.said, p) {
			w.log.WithLevel(min(levels[p.Kind], most)).Str("kind", string(p.Kind)).Str(zerolog.ErrorFieldName, p.Detail).Msg("the store has a problem")
		}
	}
	for kind := range levels {
		w.gauge.WithLabelValues(string(kind)).Set(counts[kind])
	}
	w.said = problems
}
