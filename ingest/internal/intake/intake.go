// Package intake verifies the files of a push and stores them, so that success
// means stored and readable.
package intake

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"runtime"
	"slices"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/rs/zerolog"
	"golang.org/x/sync/errgroup"

	"parley/shared/config"
	"parley/shared/format/wire"
	"parley/shared/lifecycle"
	"parley/shared/panics"
	"parley/shared/secrets"
	"parley/shared/store"
	"parley/shared/store/watch"
)

// maxRejectionsKept keeps one request from flushing out everyone else's rejections.
const maxRejectionsKept = store.MaxRejections / 10

// Store is what a push needs of the store.
type Store interface {
	store.Checker
	store.Migrator
	store.FileWriter
	lifecycle.Store
	store.BacklogWriter
	store.RejectionWriter
}

// Intake takes pushes into one store.
type Intake struct {
	store        Store
	maxFileBytes config.Size
	rules        func() *secrets.Rules
	log          zerolog.Logger
	metrics      *metrics
	queue        queue

	watcher  *watch.Watcher
	state    atomic.Pointer[storeState]
	prepared chan struct{}
}

// New returns an Intake that refuses pushes until Prepare has reached the store.
// The rules mask what it logs of a file.
func New(s Store, maxFileBytes config.Size, rules func() *secrets.Rules, log zerolog.Logger, registry prometheus.Registerer) *Intake {
	in := &Intake{
		store: s, maxFileBytes: maxFileBytes, rules: rules, log: log, metrics: newMetrics(registry),
		watcher: watch.New(s, log, registry), prepared: make(chan struct{}),
	}
	in.queue.commit = in.commit
	in.state.Store(&storeState{errNotPrepared, errNotPrepared})
	return in
}

// Outcome describes a push that need not be sent again.
type Outcome struct {
	// Bytes is the size of the files that are stored.
	Bytes int64
	// Repaired counts the files whose stored copy was corrupt, and has been replaced.
	Repaired int
	// Rejected counts the records that can never be stored. All others are.
	Rejected int
	// Rejections are the first of them, in the order of the request.
	Rejections []store.Rejection
}

// push is one request on its way.
type push struct {
	arrived time.Time
	entries []*entry
	// deadline is when its sender must have an answer.
	deadline time.Time
	// answer takes one value, after which no commit touches the entries.
	answer chan error
}

// entry is one record on its way. It has either a fault or a file.
type entry struct {
	record wire.Incoming
	fault  *wire.Fault
	file   *store.File
	body   []byte
	packed store.Packed
	// repeat is true if the file was stored already, and repaired if it was corrupt there.
	repeat, repaired bool
	// postponed is why this file alone is not stored, though it may be when it is sent again.
	postponed error
}

// Push stores every sound record. It fails with ErrBusy if its commit cannot begin within
// patience. After an error the sender must send the whole push again, and any files that
// were written then count as repeats.
func (in *Intake) Push(ctx context.Context, records []wire.Incoming, patience time.Duration) (Outcome, error) {
	if len(records) == 0 {
		return Outcome{}, nil
	}
	if err := in.state.Load().barred; err != nil {
		return Outcome{}, err
	}
	p := &push{arrived: now(), entries: make([]*entry, len(records))}
	for i, record := range records {
		p.entries[i] = &entry{record: record}
	}
	err := inParallel(ctx, p.entries, func(e *entry) {
		file, body, fault := e.record.Verify(in.maxFileBytes, p.arrived)
		e.fault = fault
		if fault == nil {
			e.file, e.body = new(file), body
		}
	})
	if err == nil {
		err = in.queue.submit(ctx, p, patience-time.Since(p.arrived))
	}
	if err == nil {
		err = postponed(p.entries)
	}
	if err != nil {
		in.notice(err)
		return Outcome{}, err
	}
	in.metrics.count(p.entries)
	o := p.outcome()
	if o.Rejected > 0 {
		first := &o.Rejections[0]
		in.log.Warn().Int("rejected", o.Rejected).Int("records", len(records)).
			Str("service", first.Service).Str("instance", first.Instance).Str("file", in.rules().MaskText(first.File)).
			Str("reason", first.Reason).Str("detail", in.rules().MaskText(first.Detail)).Msg("rejected files; this is the first")
	}
	return o, nil
}

func (p *push) outcome() (o Outcome) {
	for _, e := range p.entries {
		if e.fault == nil {
			o.Bytes += e.file.Bytes
			if e.repaired {
				o.Repaired++
			}
			continue
		}
		o.Rejected++
		if o.Rejected <= maxRejectionsKept {
			o.Rejections = append(o.Rejections, e.record.Rejection(*e.fault, p.arrived))
		}
	}
	return o
}

// postponed names the files that are too large for the store or met a removal, each on
// a line as in a partial success. They are not rejected, since a later try may succeed.
func postponed(entries []*entry) error {
	var named []error
	for _, e := range unfaulted(entries) {
		if e.postponed != nil {
			named = append(named, fmt.Errorf("%.300s: %w", cmp.Or(e.file.Path, e.file.Name), e.postponed))
		}
	}
	if len(named) == 0 {
		return nil
	}
	return fmt.Errorf("stored all but %d of the request's files:\n%w", len(named), errors.Join(named...))
}

func unfaulted(entries []*entry) []*entry {
	return slices.DeleteFunc(slices.Clone(entries), func(e *entry) bool { return e.fault != nil })
}

// now is as precise as the store.
func now() time.Time {
	return time.Now().UTC().Truncate(time.Microsecond)
}

// inParallel does the work on every processor. A panic becomes a *panics.Error, which the receiver logs.
func inParallel(ctx context.Context, entries []*entry, work func(*entry)) error {
	var (
		workers errgroup.Group
		taken   atomic.Int64
	)
	worker := func() error {
		for i := taken.Add(1); i <= int64(len(entries)) && ctx.Err() == nil; i = taken.Add(1) {
			work(entries[i-1])
		}
		return ctx.Err()
	}
	for range min(len(entries), runtime.GOMAXPROCS(0)) {
		workers.Go(func() error { return panics.Catch(worker) })
	}
	return workers.Wait()
}
