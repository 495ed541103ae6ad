package index

import (
	"context"
	"fmt"
	"slices"
	"time"

	"parley/shared/store"
)

const (
	// firstLease is how long a task is left to its worker. It doubles with each
	// attempt, so a file that is slow, or kills its worker, gets ever more room
	// and ever fewer turns.
	firstLease = 10 * time.Second
	// firstPause is the same for a task that its worker gave back.
	firstPause  = time.Second
	longestWait = 10 * time.Minute
	// aloneFrom is the attempt from which a task is done by itself, lest it fail others.
	aloneFrom = 3
	// releaseTimeout bounds the giving back of tasks, which outlives a shutdown.
	releaseTimeout = 2 * time.Second
)

// A Worker works off the backlog, one Step at a time.
type Worker struct {
	Store store.Store
	// failing keeps it to single files until one succeeds. Trouble in the store would
	// otherwise count against every file, and leave each to be done by itself.
	failing bool
}

// Step takes up one batch of the backlog and indexes it. It reports how many files
// it finished, and whether any were due. The tasks of a failed batch come due again.
func (w *Worker) Step(ctx context.Context) (finished int, due bool, err error) {
	s, most := w.Store, batchFiles
	if w.failing {
		most = 1
	}
	tasks, err := s.DueTasks(ctx, time.Now(), most)
	if len(tasks) == 0 {
		return 0, false, err
	}
	tasks = tasks[:firstBatch(tasks)]
	if i := slices.IndexFunc(tasks, func(t store.Task) bool { return t.Attempts+1 >= aloneFrom }); i >= 0 {
		tasks = tasks[:max(i, 1)]
	}
	for i := range tasks {
		tasks[i].Attempts++
	}
	if tasks, err = putOff(ctx, s, tasks, firstLease); len(tasks) == 0 {
		return 0, true, err
	}
	err = contained(ctx, s, tasks)
	if w.failing = err != nil; w.failing {
		err = fmt.Errorf("index %d files from seq %d of session %.200q: %w", len(tasks), tasks[0].Seq, tasks[0].Session, err)
		release(ctx, s, tasks)
		return 0, true, err
	}
	return len(tasks), true, nil
}

// putOff makes tasks due later, and returns those that no one else had changed.
func putOff(ctx context.Context, s store.Store, tasks []store.Task, first time.Duration) ([]store.Task, error) {
	for i := range tasks {
		tasks[i].Due = time.Now().Add(min(first<<min(max(tasks[i].Attempts-1, 0), 16), longestWait))
	}
	versions, err := s.SwapTasks(ctx, tasks)
	if err != nil {
		return nil, err
	}
	for i, v := range versions {
		tasks[i].Version = v
	}
	return slices.DeleteFunc(tasks, func(t store.Task) bool { return t.Version == "" }), nil
}

// release gives tasks back. If that fails, their leases run out.
func release(ctx context.Context, s store.Store, tasks []store.Task) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), releaseTimeout)
	defer cancel()
	_, _ = putOff(ctx, s, tasks, firstPause)
}

// contained is index with a panic as an error, since every replica would meet the same file in turn.
func contained(ctx context.Context, s store.Store, tasks []store.Task) (err error) {
	defer func() {
		if cause := recover(); cause != nil {
			err = fmt.Errorf("internal error: %v", cause)
		}
	}()
	return indexTasks(ctx, s, tasks)
}
