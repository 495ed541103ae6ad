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
	"parley/shared/index"
	"parley/shared/lifecycle"
	"parley/shared/panics"
	"parley/shared/store"
	"parley/shared/store/watch"
)

const (
	// maxRejectionsKept keeps one request from flushing out everyone else's rejections.
	maxRejectionsKept = store.MaxRejections / 10
	// writeTimeout bounds the writes of a push whose context has no deadline.
	writeTimeout = time.Minute
)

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
	log          zerolog.Logger
	metrics      *metrics

	watcher  *watch.Watcher
	state    atomic.Pointer[storeState]
	prepared chan struct{}
}

// New returns an Intake that refuses pushes until Prepare has reached the store.
func New(s Store, maxFileBytes config.Size, log zerolog.Logger, registry prometheus.Registerer) *Intake {
	in := &Intake{
		store: s, maxFileBytes: maxFileBytes, log: log, metrics: newMetrics(registry),
		watcher: watch.New(s, log, registry), prepared: make(chan struct{}),
	}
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

// Push stores every sound record. After an error the sender must send the whole push
// again, and any files that were written then count as repeats.
func (in *Intake) Push(ctx context.Context, records []wire.Incoming) (Outcome, error) {
	if len(records) == 0 {
		return Outcome{}, nil
	}
	if err := in.state.Load().barred; err != nil {
		return Outcome{}, err
	}
	outcome, err := in.push(ctx, records)
	in.notice(err)
	return outcome, err
}

func (in *Intake) push(ctx context.Context, records []wire.Incoming) (Outcome, error) {
	arrived := now()
	entries := make([]*entry, len(records))
	for i, record := range records {
		entries[i] = &entry{record: record}
	}
	err := inParallel(ctx, entries, func(e *entry) {
		file, body, fault := e.record.Verify(in.maxFileBytes, arrived)
		e.fault = fault
		if fault == nil {
			e.file, e.body = new(file), body
		}
	})
	if err != nil {
		return Outcome{}, err
	}
	if sound := unfaulted(entries); len(sound) > 0 {
		if err := in.storeFiles(ctx, sound, arrived); err != nil {
			return Outcome{}, err
		}
	}
	outcome, err := in.keepRejections(ctx, entries, arrived)
	if err = cmp.Or(err, postponed(entries)); err != nil {
		return Outcome{}, err
	}
	in.metrics.count(entries)
	return outcome, nil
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

// orderCopies makes each file arrive after every stored copy of it. Reads use the
// copy that came first, and the replicas' clocks must not decide which that is.
func (in *Intake) orderCopies(ctx context.Context, entries []*entry) error {
	files := make([]store.File, len(entries))
	for i, e := range entries {
		files[i] = *e.file
	}
	last, err := in.store.LastArrivals(ctx, files)
	if err != nil {
		return fmt.Errorf("look for earlier copies: %w", err)
	}
	for _, e := range entries {
		if at, ok := last[e.file.Slot()]; ok && !at.Before(e.file.Arrived) {
			e.file.Arrived = at.Add(time.Microsecond)
		}
	}
	return nil
}

func (in *Intake) storeFiles(ctx context.Context, entries []*entry, arrived time.Time) error {
	fence := &lifecycle.Fence{Store: in.store, Arrived: arrived}
	arrivals := make([]*lifecycle.Arrival, len(entries))
	for i, e := range entries {
		arrivals[i] = &lifecycle.Arrival{File: e.file, SDKVersion: e.record.SDKVersion}
	}
	// Compressing takes the processors while the fence waits for the store.
	packing, packingCtx := errgroup.WithContext(ctx)
	packing.Go(func() error { return fence.Enter(packingCtx, arrivals) })
	packing.Go(func() error { return in.orderCopies(packingCtx, entries) })
	packing.Go(func() error {
		return inParallel(packingCtx, entries, func(e *entry) { e.packed, e.body = store.Pack(e.body), nil })
	})
	if err := packing.Wait(); err != nil {
		return err
	}
	admitted := applyRefusals(entries, arrivals)
	if len(admitted) == 0 {
		return nil
	}

	// From the first write on, a sender that leaves does not stop the push: a
	// round needs its head, and a deleted file must be taken back.
	deadline, ok := ctx.Deadline()
	if !ok {
		deadline = time.Now().Add(writeTimeout)
	}
	ctx, cancel := context.WithDeadline(context.WithoutCancel(ctx), deadline)
	defer cancel()
	// In this order no reader meets a head without its round, or a round without
	// the data files that came with it.
	data, err := in.putFiles(ctx, admitted, store.SessionData)
	if err != nil {
		return fmt.Errorf("store data files: %w", err)
	}
	// Repeats are queued too, which heals a crash between a file and its task.
	tasks := tasksFor(data, fence)
	var rest errgroup.Group
	rest.Go(func() error {
		_, err := in.store.PutTasks(ctx, tasks)
		return err
	})
	rest.Go(func() error {
		rounds, err := in.putFiles(ctx, admitted, store.SessionFlow)
		if err != nil {
			return fmt.Errorf("store rounds: %w", err)
		}
		return fence.Leave(ctx, rounds)
	})
	err = rest.Wait()
	applyRefusals(entries, arrivals)
	return err
}

// applyRefusals gives each entry the fence's answer to its arrival, and returns those that it admits.
func applyRefusals(entries []*entry, arrivals []*lifecycle.Arrival) (admitted []*entry) {
	for i, e := range entries {
		refusal := arrivals[i].Refusal
		if deleted, ok := errors.AsType[*lifecycle.DeletedError](refusal); ok {
			e.fault = &wire.Fault{Reason: wire.ReasonDeleted, Detail: deleted.Error()}
		} else if refusal != nil {
			e.postponed = refusal
		} else {
			admitted = append(admitted, e)
		}
	}
	return admitted
}

// tasksFor returns the indexer's work for stored data files. None is older than its
// session's document, so the indexer can tell a task that a removal has outdated.
func tasksFor(data []store.Stored, fence *lifecycle.Fence) []store.Task {
	files := make([]store.File, len(data))
	for i := range data {
		files[i] = data[i].File
	}
	tasks := index.Tasks(files, fence.Arrived)
	for i := range tasks {
		if began := fence.Began(tasks[i].SessionKey); began.After(fence.Arrived) {
			tasks[i].Queued = began
		}
	}
	return tasks
}

func (in *Intake) putFiles(ctx context.Context, entries []*entry, format store.Format) ([]store.Stored, error) {
	entries = slices.DeleteFunc(slices.Clone(entries), func(e *entry) bool { return e.file.Format != format })
	if len(entries) == 0 {
		return nil, nil
	}
	uploads := make([]store.Upload, len(entries))
	for i, e := range entries {
		uploads[i] = store.Upload{File: *e.file, Packed: e.packed}
	}
	stored, err := in.store.PutFiles(ctx, uploads)
	if err != nil {
		return nil, err
	}
	for i, e := range entries {
		e.repeat, e.repaired, e.postponed = stored[i].Repeat, stored[i].Repaired, stored[i].TooLarge
		if e.repaired {
			in.metrics.repaired.Inc()
			in.log.Warn().Str("service", e.file.Service).Str("instance", e.file.Instance).Str("file", e.file.Name).
				Msg("repaired a file that was corrupt in the store")
		}
	}
	return slices.DeleteFunc(stored, func(s store.Stored) bool { return s.TooLarge != nil }), nil
}

// keepRejections fails the push if it cannot write: the sender would never send
// those files again, and nobody could learn why they are missing.
func (in *Intake) keepRejections(ctx context.Context, entries []*entry, arrived time.Time) (Outcome, error) {
	var o Outcome
	for _, e := range entries {
		if e.fault == nil {
			o.Bytes += e.file.Bytes
			if e.repaired {
				o.Repaired++
			}
			continue
		}
		o.Rejected++
		if o.Rejected <= maxRejectionsKept {
			o.Rejections = append(o.Rejections, e.record.Rejection(*e.fault, arrived))
		}
	}
	if o.Rejected == 0 {
		return o, nil
	}
	if err := in.store.PutRejections(ctx, o.Rejections); err != nil {
		return o, fmt.Errorf("store rejections: %w", err)
	}
	first := &o.Rejections[0]
	in.log.Warn().Int("rejected", o.Rejected).Int("records", len(entries)).
		Str("service", first.Service).Str("instance", first.Instance).Str("file", first.File).
		Str("reason", first.Reason).Str("detail", first.Detail).Msg("rejected files; this is the first")
	return o, nil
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
