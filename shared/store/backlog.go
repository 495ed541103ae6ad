package store

import (
	"context"
	"iter"
	"time"
)

// BacklogReader tells what the derived tables do not cover yet.
type BacklogReader interface {
	// Backlogs counts the tasks of each sender in scope that has any.
	Backlogs(ctx context.Context, in Scope) iter.Seq2[Backlog, error]
	// SetAside yields the tasks in scope that are set aside, by session, seq, service and instance.
	SetAside(ctx context.Context, in Scope) iter.Seq2[Task, error]
}

// BacklogWriter keeps the indexer's tasks.
type BacklogWriter interface {
	// PutTasks writes each task over any with its key, and returns the new
	// versions. Keys are distinct.
	PutTasks(ctx context.Context, tasks []Task) ([]Version, error)
	// DueTasks returns the oldest tasks that are due by now, to the millisecond,
	// and at most limit.
	DueTasks(ctx context.Context, now time.Time, limit int) ([]Task, error)
	// SwapTasks is PutHeads for tasks that have a Version.
	SwapTasks(ctx context.Context, tasks []Task) ([]Version, error)
	// DeleteTasks removes each task that is still at its Version.
	DeleteTasks(ctx context.Context, tasks []Task) error
}

// SeqKey names every copy of one sender's data file.
type SeqKey struct {
	SessionKey
	Seq int64
}

// WholeSession is the Seq of a task that stands for every data file of its session.
const WholeSession = 0

// Task is a seq in the backlog: stored, and not known to be indexed.
type Task struct {
	SeqKey
	Bytes int64
	// Queued orders the backlog, and Due is when a worker may lease the task.
	// Both are in UTC, kept to the microsecond.
	Queued, Due time.Time
	// Attempts counts its leases. The removal of a session spares a task that has
	// had one, since its worker may be about to write.
	Attempts int64
	// Strikes counts its latest attempts in a row that failed through no fault of the store.
	Strikes int64
	// SetAside, if not empty, tells a person why nobody should wait for the task.
	SetAside string
	Version  Version
}

// Backlog counts a sender's tasks: those that wait, for one file or for a whole session,
// and those that are set aside.
type Backlog struct {
	Sender
	Files, Sessions, SetAside int64
}
