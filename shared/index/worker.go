package index

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"github.com/rs/zerolog"

	"parley/shared/index/findings"
	"parley/shared/secrets"
	"parley/shared/store"
)

// aloneFrom is the attempt from which a task is done by itself, so that it fails no others.
const aloneFrom = 3

// A Worker works off the backlog, and fills the tables that are new, changed or lost.
type Worker struct {
	Store  Store
	Tables []Table
	// Log is told of each filling, and of each file that is set aside. The zero value logs nothing.
	Log zerolog.Logger
	// Rules gives the secret rules of the process, for Publish. Without it they are the built-in ones.
	Rules func() *secrets.Rules
	// Found, if not nil, is told of each key that the table of secrets did not have.
	Found func(findings.Key, store.Sender)

	// published is the ID of the rules that Publish last stored.
	published string
	// inForce are the stored rules as of this step.
	inForce *secrets.Rules
	// awaited is the task that was first due while the stored rules were another release's.
	awaited      store.Task
	awaitedSince time.Time

	// failing keeps it to single tasks until one succeeds. Trouble in the store would
	// otherwise count against every file, and leave each to be done by itself.
	failing bool
	// unreleased holds a task that it could not give back, whose strike would pass for a crash.
	unreleased []store.Task
	// queuedFor holds the gaps for which it has queued every session.
	queuedFor []store.Gap
}

// Step does one batch of work. It reports how many files it finished, and whether any
// work was due. The tasks of a failed batch come due again.
func (w *Worker) Step(ctx context.Context) (finished int, due bool, err error) {
	if len(w.unreleased) > 0 && release(ctx, w.Store, w.unreleased) == nil {
		w.unreleased = nil
	}
	most := batchFiles
	if w.failing {
		most = 1
	}
	tasks, listing := w.Store.DueTasks(ctx, time.Now(), most)
	// The status is read second. If it shows no gap, then these tasks are older than any
	// filling, which will therefore cover their files whichever table their rows go to.
	switch status, err := w.Store.Status(ctx); {
	case err != nil:
		return 0, false, err
	case status.Newer, slices.ContainsFunc(status.Gaps, isVital):
		// That is work for the later release, or for Reindex.
		return 0, false, nil
	case len(status.Gaps) > 0:
		return 0, true, w.fill(ctx, status.Gaps)
	}
	switch queued, err := w.readRules(ctx); {
	case errors.Is(err, errForeignRules):
		w.awaitOtherRelease(tasks)
		return 0, false, nil
	case queued, err != nil:
		return 0, queued || len(tasks) > 0, err
	case len(tasks) == 0:
		return 0, false, listing
	}
	if tasks, err = lease(ctx, w.Store, tasks); len(tasks) == 0 {
		return 0, true, err
	}
	switch t := &tasks[0]; {
	case isWhole(*t):
		_, err = expand(ctx, w.Store, tasks, put)
	case t.Attempts >= aloneFrom || t.SetAside != "":
		finished, err = w.trySuspect(ctx, tasks)
	default:
		finished, err = w.indexFiles(ctx, tasks)
	}
	if w.failing = err != nil; !w.failing {
		return finished, true, nil
	}
	if release(ctx, w.Store, tasks) != nil && len(tasks) == 1 {
		w.unreleased = tasks
	}
	return 0, true, fmt.Errorf("index %d files from seq %d of session %.200q: %w", len(tasks), tasks[0].Seq, tasks[0].Session, err)
}

func (w *Worker) indexFiles(ctx context.Context, tasks []store.Task) (finished int, err error) {
	corrupt, err := w.indexBatch(ctx, tasks)
	for _, err := range corrupt {
		w.Log.Error().Err(err).Msg(setAsideMessage)
	}
	return len(tasks) - len(corrupt), err
}

func isVital(g store.Gap) bool { return g.Part.Vital() }

// lease takes the first batch of the due tasks, and returns those that no rival took first.
func lease(ctx context.Context, s store.BacklogWriter, tasks []store.Task) ([]store.Task, error) {
	tasks = tasks[:firstBatch(tasks)]
	if i := slices.IndexFunc(tasks, func(t store.Task) bool { return t.Attempts+1 >= aloneFrom || t.SetAside != "" }); i >= 0 {
		tasks = tasks[:max(i, 1)]
	}
	for i := range tasks {
		tasks[i].Attempts++
	}
	return postpone(ctx, s, tasks, firstLease)
}

// afterAllPushes, as the time at which a task was queued, puts it behind those of pushes.
var afterAllPushes = time.Date(3000, 1, 1, 0, 0, 0, 0, time.UTC)

// fill turns gaps, none of them vital, into a task for every session. No worker leases
// a task while a gap is open, and each step can be repeated. The order matters:
//
//  1. Renew the backlog, so that no indexer of an earlier format can take the tasks.
//  2. Queue the sessions. From here on, readers of any format say that they are behind.
//  3. Renew the tables, which readers then find empty.
//  4. Close the gaps.
func (w *Worker) fill(ctx context.Context, gaps []store.Gap) error {
	var parts []store.Part
	for _, g := range gaps {
		parts = append(parts, g.Part)
	}
	if err := w.Store.Renew(ctx, store.PartBacklog); err != nil {
		return err
	}
	if derived := slices.ContainsFunc(parts, func(p store.Part) bool { return p != store.PartRejections && p != store.PartExpiries }); derived && !slices.Equal(gaps, w.queuedFor) {
		if err := w.queueAll(ctx, parts...); err != nil {
			return err
		}
		w.queuedFor = gaps
	}
	if err := w.Store.Renew(ctx, parts...); err != nil {
		return err
	}
	if slices.Contains(parts, store.PartBacklog) {
		if err := w.dropStrayRows(ctx); err != nil {
			return err
		}
	}
	return w.Store.CloseGaps(ctx, gaps)
}

// dropStrayRows deletes the findings, projects and history of sessions that a build without those
// tables has removed, as during a rollback. A finding would keep a key that leaks again from counting as new.
func (w *Worker) dropStrayRows(ctx context.Context) error {
	found, err := owners(ctx, w.Store, store.PartSecrets, store.PartProjects, store.PartHistory)
	if err != nil {
		return err
	}
	var stray []store.Owner
	for _, o := range found {
		files, err := dataFiles(ctx, w.Store, store.SessionKey{Sender: o.Sender, Session: o.Name}, nil)
		if err != nil {
			return err
		}
		if len(files) == 0 {
			stray = append(stray, o)
		}
	}
	_, err = restart(ctx, w.Store, wholeSessions(stray, time.Now()), put)
	return err
}

// queueAll queues every session, for the sake of these parts. No row is deleted for that.
func (w *Worker) queueAll(ctx context.Context, parts ...store.Part) error {
	sessions, err := owners(ctx, w.Store, store.PartFiles)
	if err != nil {
		return err
	}
	if err := put(ctx, w.Store, wholeSessions(sessions, afterAllPushes)); err != nil {
		return err
	}
	w.Log.Info().Any("parts", parts).Int("sessions", len(sessions)).Msg("queued every session to be indexed again")
	return nil
}
