package index

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"parley/shared/store"
)

const (
	reindexWorkers = 4
	// maxFailures is how many batches may fail before a run gives up.
	maxFailures = 20
	maxPasses   = 3
)

// Progress is how far a run has come. A conversation or a session counts once for each of its senders.
type Progress struct {
	Conversations, AllConversations int
	Sessions, AllSessions           int
	// Files counts the data files indexed.
	Files int
	// Repaired counts the heads and session documents that were wrong or missing.
	Repaired int
}

// Reindex rebuilds heads, lost session documents and every derived table from the stored
// files, beside running services. It keeps arrivals, stages, removal marks and usage, and leaves
// alone whatever is being removed. It calls report, one call at a time, after each step.
// A batch that fails does not stop the others.
//
// It makes lost parts again, but those of files and rounds only with acceptLoss.
func Reindex(ctx context.Context, s Store, tables []Table, acceptLoss bool, report func(Progress)) (done Progress, err error) {
	remake := []store.Part{store.PartHeads, store.PartSessions}
	if acceptLoss {
		remake = append(remake, store.PartFiles, store.PartRounds)
	} else if _, err := dataFiles(ctx, s, store.SessionKey{}, nil); err != nil {
		// A mistyped address must not become a new store.
		return done, cmp.Or(s.Check(ctx), err)
	}
	if err := s.Migrate(ctx, remake...); err != nil {
		return done, err
	}
	// A gap that opens during a pass needs another.
	for pass := 1; ; pass++ {
		status, failure := s.Status(ctx)
		switch {
		case status.Newer:
			return done, store.ErrUpgraded
		case failure != nil, pass > 1 && len(status.Gaps) == 0:
			return done, cmp.Or(failure, err)
		case pass > maxPasses:
			return done, status.Gaps[0].Err()
		}
		r := &run{store: s, worker: &Worker{Store: s, Tables: tables}, report: report}
		failure = r.pass(ctx, status.Gaps)
		done, err = r.progress, errors.Join(r.corrupt...)
		if failure != nil {
			return done, failure
		}
	}
}

// run is one pass of Reindex.
type run struct {
	store Store
	// worker does not change once batches are under way.
	worker *Worker
	report func(Progress)

	mu       sync.Mutex
	progress Progress
	failures []error
	// corrupt names the files that were left out, which stop nothing.
	corrupt []error
}

// pass returns nil if nothing but corrupt files failed. Those are set aside, so
// answers go on naming them.
func (r *run) pass(ctx context.Context, gaps []store.Gap) error {
	if derived := slices.DeleteFunc(slices.Clone(gaps), isVital); len(derived) > 0 {
		if err := r.worker.fill(ctx, derived); err != nil {
			return err
		}
	}
	if _, err := r.worker.readRules(ctx); err != nil {
		return err
	}
	began := time.Now()
	conversations, err := owners(ctx, r.store, store.PartRounds, store.PartHeads)
	if err != nil {
		return err
	}
	withRows := []store.Part{store.PartFiles}
	for _, t := range r.worker.Tables {
		if t.Rows != store.CallRows {
			withRows = append(withRows, t.Name)
		}
	}
	sessions, err := owners(ctx, r.store, withRows...)
	if err != nil {
		return err
	}
	r.progress = Progress{AllConversations: len(conversations), AllSessions: len(sessions)}
	// Sessions go first: a lost document is better made from all its files than from one round.
	r.inBatches(ctx, sessions, "session", r.sessions)
	r.inBatches(ctx, conversations, "conversation", r.conversations)
	if ctx.Err() != nil || len(r.failures) > 0 {
		return cmp.Or(ctx.Err(), errors.Join(slices.Concat(r.failures, r.corrupt)...))
	}
	if err := r.dropStrayTasks(ctx, began); err != nil {
		return err
	}
	return r.store.CloseGaps(ctx, gaps)
}

func (r *run) advance(change func(*Progress)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	change(&r.progress)
	r.report(r.progress)
}

// fail records an error under the first of the n sessions or conversations that it concerns.
func (r *run) fail(noun string, first store.Owner, n int, err error) {
	name := fmt.Sprintf("%s %.200q of %.200q on %.200q", noun, first.Name, first.Service, first.Instance)
	if n > 1 {
		name += fmt.Sprintf(", and %d more", n-1)
	}
	r.mu.Lock()
	defer r.mu.Unlock()
	r.failures = append(r.failures, fmt.Errorf("%s: %w", name, err))
}

func (r *run) gaveUp() bool {
	r.mu.Lock()
	defer r.mu.Unlock()
	return len(r.failures) >= maxFailures
}

// inBatches rebuilds a few batches at a time, each of the size that a worker takes.
func (r *run) inBatches(ctx context.Context, all []store.Owner, noun string, rebuild func(context.Context, []store.Owner) error) {
	var workers errgroup.Group
	workers.SetLimit(reindexWorkers)
	for len(all) > 0 && ctx.Err() == nil && !r.gaveUp() {
		some := all[:firstBatch(wholeSessions(all[:min(len(all), batchFiles)], time.Time{}))]
		all = all[len(some):]
		workers.Go(func() error {
			if err := rebuild(ctx, some); err != nil {
				r.fail(noun, some[0], len(some), err)
			}
			return nil
		})
	}
	_ = workers.Wait() // Failures are in r.
}

func (r *run) sessions(ctx context.Context, sessions []store.Owner) error {
	whole := wholeSessions(sessions, time.Now())
	docs, err := r.restoreSessions(ctx, sessionsOf(whole), func(key store.SessionKey) ([]store.File, error) { return dataFiles(ctx, r.store, key, nil) })
	if err != nil {
		return err
	}
	var rebuilt []store.Task
	for i, d := range docs {
		// Once a removal has taken the files, any rows are strays.
		if d.Removal.Intact() || sessions[i].Bytes == 0 {
			rebuilt = append(rebuilt, whole[i])
		}
	}
	tasks, err := restart(ctx, r.store, rebuilt, putLeased)
	if err != nil {
		return err
	}
	for unfinished := len(sessions); ; {
		left := len(slices.Compact(sessionsOf(tasks)))
		r.advance(func(p *Progress) { p.Sessions += unfinished - left })
		unfinished = left
		if len(tasks) == 0 {
			return nil
		}
		n := firstBatch(tasks)
		if err := r.files(ctx, tasks[:n]); err != nil {
			_ = release(ctx, r.store, tasks)
			return err
		}
		tasks = tasks[n:]
	}
}

func (r *run) files(ctx context.Context, tasks []store.Task) error {
	corrupt, err := r.worker.indexBatch(ctx, tasks)
	if err == nil {
		r.advance(func(p *Progress) {
			p.Files += len(tasks) - len(corrupt)
			r.corrupt = append(r.corrupt, corrupt...)
		})
	}
	return err
}

// dropStrayTasks removes the older tasks whose files the store has lost. An indexer
// would wait for those for ever.
func (r *run) dropStrayTasks(ctx context.Context, before time.Time) error {
	for {
		tasks, err := r.store.DueTasks(ctx, time.Now().Add(2*asideWait), batchFiles)
		if err != nil {
			return err
		}
		var strays []store.Task
		for _, t := range tasks {
			if isWhole(t) || !t.Queued.Before(before) {
				continue
			}
			files, err := listTwice(func() ([]store.File, error) { return dataFiles(ctx, r.store, t.SessionKey, []int64{t.Seq}) })
			if err != nil {
				return err
			}
			if len(files) == 0 {
				strays = append(strays, t)
			}
		}
		if err := r.store.DeleteTasks(ctx, strays); err != nil || len(strays) == 0 {
			return err
		}
	}
}
