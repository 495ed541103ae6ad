package intake

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"parley/shared/format/wire"
	"parley/shared/index"
	"parley/shared/lifecycle"
	"parley/shared/panics"
	"parley/shared/store"
)

// commit stores a group of pushes with one write for each step, and answers each. So that one
// push's fault is not another's, a push that meets a removal goes on alone once the others are
// answered, and a group that fails is tried in halves. Every step is safe to repeat.
func (in *Intake) commit(ctx context.Context, group []*push) {
	fence := &lifecycle.Fence{Store: in.store, Arrived: now(), Shared: len(group) > 1}
	in.metrics.countCommit(fence.Shared)
	err := panics.Catch(func() error { return in.storeFiles(ctx, fence, group) })
	var apart []*push
	if fence.Shared {
		apart = slices.DeleteFunc(slices.Clone(group), func(p *push) bool { return !p.metRemoval() })
		group = slices.DeleteFunc(group, (*push).metRemoval)
	}
	if err == nil {
		err = panics.Catch(func() error { return in.keepRejections(ctx, group) })
	}
	var again sync.WaitGroup
	defer again.Wait()
	if err != nil && fence.Shared && len(group) > 0 && !failsAll(err) {
		for half := range slices.Chunk(group, (len(group)+1)/2) {
			again.Go(func() { in.commit(ctx, half) })
		}
	} else {
		answer(group, err)
	}
	if len(apart) == 0 {
		return
	}
	if err := panics.Catch(func() error { return fence.Withdraw(ctx) }); err != nil {
		answer(apart, err)
		return
	}
	for _, p := range apart {
		again.Go(func() { in.commit(ctx, []*push{p}) })
	}
}

func answer(group []*push, err error) {
	for _, p := range group {
		p.answer <- err
	}
}

func (p *push) metRemoval() bool {
	return slices.ContainsFunc(p.entries, func(e *entry) bool { return errors.Is(e.postponed, lifecycle.ErrRemoving) })
}

// failsAll reports whether err is the store's own, so that any other push would have met it.
func failsAll(err error) bool {
	return bars(err) || slices.ContainsFunc(
		[]error{store.ErrUnavailable, store.ErrOverloaded, store.ErrFull, store.ErrDenied, context.DeadlineExceeded},
		func(kind error) bool { return errors.Is(err, kind) })
}

// storeFiles leaves it to the caller to withdraw the files that a shared fence refuses.
func (in *Intake) storeFiles(ctx context.Context, fence *lifecycle.Fence, group []*push) error {
	var entries []*entry
	for _, p := range group {
		entries = append(entries, unfaulted(p.entries)...)
	}
	if len(entries) == 0 {
		return nil
	}
	arrivals := make([]*lifecycle.Arrival, len(entries))
	for i, e := range entries {
		arrivals[i] = &lifecycle.Arrival{File: e.file, SDKVersion: e.record.SDKVersion}
	}
	// Compressing takes the processors while the fence waits for the store.
	packing, packingCtx := errgroup.WithContext(ctx)
	packing.Go(func() error { return fence.Enter(packingCtx, arrivals) })
	packing.Go(func() error { return in.orderCopies(packingCtx, entries) })
	packing.Go(func() error {
		return inParallel(packingCtx, entries, func(e *entry) {
			if e.packed == nil {
				e.packed, e.body = store.Pack(e.body), nil
			}
		})
	})
	if err := packing.Wait(); err != nil {
		return err
	}
	admitted := applyRefusals(entries, arrivals)
	if len(admitted) == 0 {
		return nil
	}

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
	if !fence.Shared {
		err = cmp.Or(err, fence.Withdraw(ctx))
	}
	applyRefusals(entries, arrivals)
	return err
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
		e.repeat, e.postponed = stored[i].Repeat, stored[i].TooLarge
		if stored[i].Repaired {
			e.repaired = true
			in.metrics.repaired.Inc()
			in.log.Warn().Str("service", e.file.Service).Str("instance", e.file.Instance).Str("file", in.rules().MaskText(e.file.Name)).
				Msg("repaired a file that was corrupt in the store")
		}
	}
	return slices.DeleteFunc(stored, func(s store.Stored) bool { return s.TooLarge != nil }), nil
}

// keepRejections fails the pushes if it cannot write: their senders would never send
// those files again, and nobody could learn why they are missing.
func (in *Intake) keepRejections(ctx context.Context, group []*push) error {
	var rejections []store.Rejection
	for _, p := range group {
		rejections = append(rejections, p.outcome().Rejections...)
	}
	if len(rejections) == 0 {
		return nil
	}
	if err := in.store.PutRejections(ctx, rejections); err != nil {
		return fmt.Errorf("store rejections: %w", err)
	}
	return nil
}
