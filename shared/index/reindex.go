package index

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"reflect"
	"slices"
	"sync"
	"time"

	"golang.org/x/sync/errgroup"

	"parley/shared/store"
)

const (
	reindexWorkers = 4
	// reindexLease keeps the services' indexers off a session while it is rebuilt,
	// and is how soon they finish one that an interrupted run left.
	reindexLease = time.Minute
	// maxFailures is how many conversations and sessions may fail before a run gives up.
	maxFailures = 20
	maxPasses   = 3
)

// Progress is how far a run has come. Each counts one sender's.
type Progress struct {
	Conversations, AllConversations int
	Sessions, AllSessions           int
	// Files counts the data files indexed.
	Files int
	// Repaired counts the heads and session documents that were wrong or missing.
	Repaired int
}

// Reindex rebuilds heads, lost session documents, search entries and calls from the
// stored files, beside running services. It keeps arrivals, stages and removal marks,
// and leaves alone whatever is being removed. It calls report, one call at a time,
// after each step. A session that fails does not stop the others.
//
// It makes lost parts again, but those of files and rounds only with acceptLoss.
func Reindex(ctx context.Context, s store.Store, acceptLoss bool, report func(Progress)) (done Progress, err error) {
	remake := []store.Part{store.PartHeads, store.PartSessions}
	if acceptLoss {
		remake = append(remake, store.PartFiles, store.PartRounds)
	} else if _, err := store.Collect(s.Totals(ctx, "")); err != nil {
		// A mistyped address must not become a new store.
		return done, cmp.Or(s.Check(ctx), err)
	}
	if err := s.Migrate(ctx, remake...); err != nil {
		return done, err
	}
	// A loss that is recorded during a pass needs another.
	for pass := 1; ; pass++ {
		losses, failure := s.Losses(ctx)
		switch {
		case failure != nil, pass > 1 && len(losses) == 0:
			return done, cmp.Or(failure, err)
		case pass > maxPasses:
			return done, losses[0].Err()
		}
		r := &run{store: s, report: report}
		failure = r.all(ctx)
		done, err = r.progress, cmp.Or(failure, errors.Join(r.failures...))
		// A corrupt file stays in the backlog, so answers go on saying that they lack it.
		if failure != nil || slices.ContainsFunc(r.failures, func(err error) bool { return !errors.As(err, new(corruptError)) }) {
			return done, err
		}
		if failure := s.ClearLosses(ctx, losses); failure != nil {
			return done, failure
		}
	}
}

func (r *run) all(ctx context.Context) error {
	began := time.Now()
	conversations, err := fullest(func() ([]store.Owner, error) { return store.Collect(r.store.Owners(ctx, store.SessionFlow)) })
	if err != nil {
		return err
	}
	sessions, err := fullest(func() ([]store.Owner, error) { return store.Collect(r.store.Owners(ctx, store.SessionData)) })
	if err != nil {
		return err
	}
	r.progress = Progress{AllConversations: len(conversations), AllSessions: len(sessions)}
	// Sessions go first: a lost document is better made from all its files than from one round.
	if !r.each(ctx, sessions, "session", r.session) || !r.each(ctx, conversations, "conversation", r.conversation) {
		return cmp.Or(ctx.Err(), errors.Join(r.failures...))
	}
	return r.dropStrayTasks(ctx, began)
}

// fullest lists twice, so that one stale answer leaves nothing out.
func fullest[T any](list func() ([]T, error)) ([]T, error) {
	first, err := list()
	if err != nil {
		return nil, err
	}
	second, err := list()
	if len(first) > len(second) {
		return first, err
	}
	return second, err
}

// dropStrayTasks removes the older tasks whose files the store has lost. An indexer
// would wait for those for ever.
func (r *run) dropStrayTasks(ctx context.Context, before time.Time) error {
	for {
		tasks, err := r.store.DueTasks(ctx, time.Now().Add(2*longestWait), batchFiles)
		if err != nil {
			return err
		}
		var strays []store.Task
		for _, t := range tasks {
			if !t.Queued.Before(before) {
				break
			}
			files, err := fullest(func() ([]store.File, error) { return dataFiles(ctx, r.store, t.SessionKey, []int64{t.Seq}) })
			if err != nil {
				return err
			} else if len(files) == 0 {
				strays = append(strays, t)
			}
		}
		if err := r.store.DeleteTasks(ctx, strays); err != nil || len(strays) == 0 {
			return err
		}
	}
}

type run struct {
	store  store.Store
	report func(Progress)

	mu       sync.Mutex
	progress Progress
	failures []error
}

func (r *run) advance(change func(*Progress)) {
	r.mu.Lock()
	defer r.mu.Unlock()
	change(&r.progress)
	r.report(r.progress)
}

// each reports whether it got through the list.
func (r *run) each(ctx context.Context, owners []store.Owner, noun string, rebuild func(context.Context, store.Owner) error) bool {
	workers, ctx := errgroup.WithContext(ctx)
	workers.SetLimit(reindexWorkers)
	for _, o := range owners {
		workers.Go(func() error {
			if err := ctx.Err(); err != nil {
				return err
			}
			err := rebuild(ctx, o)
			if err == nil || ctx.Err() != nil {
				return ctx.Err()
			}
			r.mu.Lock()
			defer r.mu.Unlock()
			r.failures = append(r.failures, fmt.Errorf("%s %.200q of %.200q on %.200q: %w", noun, o.Name, o.Service, o.Instance, err))
			if len(r.failures) < maxFailures {
				return nil
			}
			return err
		})
	}
	return workers.Wait() == nil
}

func (r *run) session(ctx context.Context, o store.Owner) error {
	key := store.SessionKey{Sender: o.Sender, Session: o.Name}
	intact, err := r.restoreSession(ctx, key, func() ([]store.File, error) { return dataFiles(ctx, r.store, key, nil) })
	var files []store.File
	if err == nil && !intact {
		files, err = dataFiles(ctx, r.store, key, nil)
	}
	var tasks []store.Task
	// Once a removal has taken the files, any rows are strays.
	if err == nil && len(files) == 0 {
		tasks, err = restart(ctx, r.store, key, func(t *store.Task) { t.Attempts, t.Due = 1, time.Now().Add(reindexLease) })
	}
	for len(tasks) > 0 && ctx.Err() == nil {
		n := firstBatch(tasks)
		failure := r.files(ctx, tasks[:n])
		err, tasks = cmp.Or(err, failure), tasks[n:]
	}
	release(ctx, r.store, tasks)
	r.advance(func(p *Progress) { p.Sessions++ })
	return err
}

// files indexes a batch, and if one file spoils that, each of them alone.
func (r *run) files(ctx context.Context, tasks []store.Task) error {
	err := contained(ctx, r.store, tasks)
	switch {
	case err == nil:
		r.advance(func(p *Progress) { p.Files += len(tasks) })
	case len(tasks) == 1 || ctx.Err() != nil || !errors.As(err, new(corruptError)):
		release(ctx, r.store, tasks)
	default:
		err = nil
		for i := range tasks {
			err = cmp.Or(err, r.files(ctx, tasks[i:i+1]))
		}
	}
	return err
}

// restoreSession makes a lost document again from the files that list gives, and
// reports whether the session is free of removal. It lists after it has found the
// document absent, since a remover takes that away last.
func (r *run) restoreSession(ctx context.Context, key store.SessionKey, list func() ([]store.File, error)) (intact bool, err error) {
	found, err := r.store.GetSessions(ctx, []store.SessionKey{key})
	if err != nil {
		return false, err
	}
	if found[0].Version != "" {
		return found[0].Removal.Intact(), nil
	}
	files, err := list()
	if len(files) == 0 {
		return err == nil, err
	}
	found[0].FirstArrival, found[0].LastArrival = arrivals(files)
	if _, err := r.store.PutSessions(ctx, found); err != nil {
		return false, err
	}
	r.advance(func(p *Progress) { p.Repaired++ })
	return true, nil
}

func arrivals(files []store.File) (first, last time.Time) {
	byArrival := func(a, b store.File) int { return a.Arrived.Compare(b.Arrived) }
	return slices.MinFunc(files, byArrival).Arrived, slices.MaxFunc(files, byArrival).Arrived
}

func (r *run) conversation(ctx context.Context, o store.Owner) error {
	list := func() ([]store.File, error) {
		return store.Collect(r.store.Files(ctx, store.FileQuery{Service: o.Service, Instance: o.Instance, Format: store.SessionFlow, Owner: o.Name, Full: true}))
	}
	var rounds []store.File
	var listing error
	repaired := false
	// The rounds are listed after each read of the head, so a push that adds one either shows here or wins the write.
	_, err := store.UpdateHeads(ctx, r.store, []store.HeadKey{{Sender: o.Sender, Conversation: o.Name}}, func(h *store.Head) bool {
		if rounds, repaired = nil, false; h.Removal == store.Live {
			rounds, listing = fullest(list)
			repaired = listing == nil && refold(h, rounds)
		}
		return repaired
	})
	if err = cmp.Or(err, listing); err != nil {
		return err
	}
	named := map[string]bool{}
	for i := range rounds {
		// As in a push, a round that names no session counts under its conversation's id.
		if session := cmp.Or(rounds[i].Session, o.Name); !named[session] {
			named[session] = true
			if _, err := r.restoreSession(ctx, store.SessionKey{Sender: o.Sender, Session: session}, list); err != nil {
				return err
			}
		}
	}
	r.advance(func(p *Progress) {
		if p.Conversations++; repaired {
			p.Repaired++
		}
	})
	return nil
}

// refold sets a head's derived fields from all its rounds, and reports whether they differed.
func refold(h *store.Head, rounds []store.File) bool {
	fresh := store.Head{ListRow: store.ListRow{HeadKey: h.HeadKey}}
	for i := range rounds {
		fresh.Merge(&rounds[i])
	}
	same := h.Round == 0 && fresh.Round == 0 || reflect.DeepEqual(h.ListRow, fresh.ListRow) && h.Earliest == fresh.Earliest
	if h.Version == "" && len(rounds) > 0 {
		h.FirstArrival, h.LastArrival = arrivals(rounds)
		h.Stage = store.Hot
	} else if same && slices.Equal(h.Sessions, fresh.Sessions) {
		return false
	}
	h.ListRow, h.Earliest, h.Sessions = fresh.ListRow, fresh.Earliest, fresh.Sessions
	return true
}
