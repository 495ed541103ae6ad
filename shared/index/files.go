package index

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"parley/shared/panics"
	"parley/shared/store"
)

var errUnlisted = errors.New("a file is not listed, and was not removed either; if it stays so, the store has lost it, and parley reindex stops waiting for it")

// rowsError is a failure to read files or to write their rows, for which a file may be to blame.
type rowsError struct{ error }

func (e rowsError) Unwrap() error { return e.error }

// indexBatch does the leased tasks of one batch of files, and deletes them. That goes for
// a session that is being removed too, whose usage is kept. The task of a corrupt file is set aside.
func (w *Worker) indexBatch(ctx context.Context, tasks []store.Task) (corrupt []error, err error) {
	s := w.Store
	var indexed map[store.SessionKey][]store.File
	b := w.newBatch(func() error { return renew(ctx, s, tasks) })
	err = panics.Catch(func() (err error) {
		if indexed, err = eachSession(ctx, s, tasks, b.add); err != nil {
			return err
		}
		return b.write(ctx)
	})
	if err != nil {
		return nil, rowsError{err}
	}
	if err := rescanIfOutdated(ctx, s, w.inForce, indexed); err != nil {
		return nil, err
	}
	reasons := map[store.SeqKey]string{}
	for key := range b.corrupt {
		reasons[key] = isCorrupt
	}
	aside, err := finish(ctx, s, tasks, indexed, reasons)
	for _, t := range aside {
		corrupt = append(corrupt, b.corrupt[t.SeqKey])
	}
	return corrupt, err
}

// finish ends tasks once nothing more is written for their files. It sets aside, and
// returns, those that have a reason and whose sessions are still there.
func finish(ctx context.Context, s Store, tasks []store.Task, indexed map[store.SessionKey][]store.File, reasons map[store.SeqKey]string) (aside []store.Task, err error) {
	var finished []store.Task
	var outdated []store.Owner
	var doubt error
	owes := false
	for key, own := range bySession(tasks) {
		result, err := recheck(ctx, s, own, indexed[key])
		if err != nil {
			return nil, err
		}
		if result == deleted {
			if err := blankDeleted(ctx, s, []store.SessionKey{key}, func() error { return confirmDeleted(ctx, s, key) }); err != nil {
				return nil, err
			}
		}
		gone := result == removed || result == deleted
		if gone {
			owes = owes || result == deleted
			outdated = append(outdated, store.Owner{Sender: key.Sender, Name: key.Session})
		}
		for _, t := range own {
			switch t.SetAside = reasons[t.SeqKey]; {
			case t.SetAside != "" && !gone:
				// Without attempts, the task goes with its session.
				t.Attempts, t.Due = 0, time.Now().Add(asideWait)
				if t.SetAside != stoppedWorkers {
					t.Strikes = 0
				}
				aside = append(aside, t)
			case result == unlisted:
				doubt = fmt.Errorf("session %.200q: %w", key.Session, errUnlisted)
			default:
				finished = append(finished, t)
			}
		}
	}
	// A removed session may have been pushed again, so what it holds now is queued anew.
	if _, err := restart(ctx, s, wholeSessions(outdated, time.Now()), put); err != nil {
		return nil, err
	}
	if owes {
		// The deletion's own erasure may have begun before these rows went.
		if err := s.OweErasure(ctx); err != nil {
			return nil, err
		}
	}
	if err := s.DeleteTasks(ctx, finished); err != nil {
		return nil, err
	}
	if _, err := s.SwapTasks(ctx, aside); err != nil {
		return nil, err
	}
	return aside, doubt
}

func bySession(tasks []store.Task) map[store.SessionKey][]store.Task {
	grouped := map[store.SessionKey][]store.Task{}
	for _, t := range tasks {
		grouped[t.SessionKey] = append(grouped[t.SessionKey], t)
	}
	return grouped
}

// eachSession gives use the tasks' files, one session at a time, and returns them.
func eachSession(ctx context.Context, s Store, tasks []store.Task, use func(context.Context, []store.File) error) (map[store.SessionKey][]store.File, error) {
	files := map[store.SessionKey][]store.File{}
	for key, own := range bySession(tasks) {
		var err error
		if files[key], err = dataFiles(ctx, s, key, seqsOf(own)); err != nil {
			return nil, err
		}
		if err := use(ctx, files[key]); err != nil {
			return nil, err
		}
	}
	return files, nil
}

// outcome is what has become of one session's tasks.
type outcome int

const (
	done outcome = iota
	// removed means that a removal may have passed before the rows were written.
	removed
	// deleted is removed, by a deletion.
	deleted
	// unlisted means that a file is missing for no known reason, so the tasks must stay.
	unlisted
)

// recheck lists a session's files again after their rows were written.
func recheck(ctx context.Context, s Store, tasks []store.Task, indexed []store.File) (outcome, error) {
	stored, err := dataFiles(ctx, s, tasks[0].SessionKey, seqsOf(tasks))
	if err != nil {
		return unlisted, err
	}
	seen := map[int64]bool{}
	for _, f := range indexed {
		if _, found := slices.BinarySearchFunc(stored, f, store.CompareFiles); !found {
			clear(seen)
			break
		}
		seen[f.Number] = true
	}
	if unseen := slices.DeleteFunc(slices.Clone(tasks), func(t store.Task) bool { return seen[t.Seq] }); len(unseen) > 0 {
		return explainUnseen(ctx, s, unseen)
	}
	if len(stored) > len(indexed) {
		// Another copy has arrived, and its worker may have finished before this one wrote.
		err = put(ctx, s, Tasks(stored, time.Now()))
	}
	return done, err
}

// explainUnseen takes tasks whose files a listing lacked. That may have been a stale
// answer, so it asks the primary shard for proof.
func explainUnseen(ctx context.Context, s Store, tasks []store.Task) (outcome, error) {
	key := tasks[0].SessionKey
	docs, err := s.ConfirmSessions(ctx, []store.SessionKey{key, key.ForEveryInstance()})
	if err != nil {
		return unlisted, err
	}
	marked := !docs[0].Removal.Intact() || !docs[1].Removal.Intact()
	pushedAgain := !slices.ContainsFunc(tasks, func(t store.Task) bool { return !t.Queued.Before(docs[0].FirstArrival) })
	switch {
	case docs[0].Removal == store.Deleted, docs[1].Removal == store.Deleted:
		return deleted, nil
	case marked, pushedAgain, docs[0].Version == "":
		return removed, nil
	}
	return unlisted, nil
}
