package index

import (
	"cmp"
	"context"
	"slices"
	"time"

	"parley/shared/store"
)

const (
	// firstLease is how long a task is left to its worker. It doubles with each attempt,
	// so a file that is slow, or kills its worker, gets more time and fewer turns.
	firstLease = 10 * time.Second
	// firstPause is the same for a task that its worker gave back.
	firstPause  = time.Second
	longestWait = 10 * time.Minute
	// longLease keeps other workers off a session while its rows are deleted and made again,
	// and off a batch that takes several writes.
	longLease = time.Minute
	// releaseTimeout bounds the giving back of tasks, which outlives a shutdown.
	releaseTimeout = 2 * time.Second
)

// atOnce is due on any machine's clock.
var atOnce = time.UnixMicro(0)

// Tasks returns one task for each seq of the data files among these. No read uses seq 0.
func Tasks(files []store.File, queued time.Time) []store.Task {
	var tasks []store.Task
	seen := map[store.SeqKey]bool{}
	for i := range files {
		if f := &files[i]; f.Format == store.SessionData && f.Number > 0 && !seen[f.SeqKey()] {
			seen[f.SeqKey()] = true
			tasks = append(tasks, store.Task{SeqKey: f.SeqKey(), Bytes: f.Bytes, Queued: queued, Due: atOnce})
		}
	}
	return tasks
}

// wholeSessions returns one task for each session.
func wholeSessions(sessions []store.Owner, queued time.Time) []store.Task {
	tasks := make([]store.Task, len(sessions))
	for i, o := range sessions {
		key := store.SeqKey{SessionKey: store.SessionKey{Sender: o.Sender, Session: o.Name}, Seq: store.WholeSession}
		tasks[i] = store.Task{SeqKey: key, Bytes: o.Bytes, Queued: queued, Due: atOnce}
	}
	return tasks
}

func isWhole(t store.Task) bool { return t.Seq == store.WholeSession }

// put writes tasks over any with their keys, and gives each its version.
func put(ctx context.Context, s store.BacklogWriter, tasks []store.Task) error {
	versions, err := s.PutTasks(ctx, tasks)
	for i, v := range versions {
		tasks[i].Version = v
	}
	return err
}

// putLeased is put for tasks that the caller will do itself.
func putLeased(ctx context.Context, s store.BacklogWriter, tasks []store.Task) error {
	for i := range tasks {
		tasks[i].Attempts = 1
		tasks[i].Due = time.Now().Add(longLease)
	}
	return put(ctx, s, tasks)
}

// postpone makes tasks due later, and returns those that no one else had changed.
func postpone(ctx context.Context, s store.BacklogWriter, tasks []store.Task, first time.Duration) ([]store.Task, error) {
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

// renew extends the leases of tasks, and gives them their new versions. One that another
// worker or a push has taken over keeps its old version, so that it stays theirs.
func renew(ctx context.Context, s store.BacklogWriter, tasks []store.Task) error {
	until := time.Now().Add(longLease)
	for i := range tasks {
		if tasks[i].Due.Before(until) {
			tasks[i].Due = until
		}
	}
	versions, err := s.SwapTasks(ctx, tasks)
	for i, v := range versions {
		tasks[i].Version = cmp.Or(v, tasks[i].Version)
	}
	return err
}

// release gives tasks back. If that fails, their leases run out.
func release(ctx context.Context, s store.BacklogWriter, tasks []store.Task) error {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), releaseTimeout)
	defer cancel()
	_, err := postpone(ctx, s, slices.Clone(tasks), firstPause)
	return err
}

// writeTasks is put or putLeased.
type writeTasks func(context.Context, store.BacklogWriter, []store.Task) error

// expand replaces tasks for whole sessions with one for each of their files, and returns those.
func expand(ctx context.Context, s Store, sessions []store.Task, write writeTasks) (tasks []store.Task, err error) {
	queued := time.Now()
	for _, t := range sessions {
		files, err := listTwice(func() ([]store.File, error) { return dataFiles(ctx, s, t.SessionKey, nil) })
		if err != nil {
			return nil, err
		}
		tasks = append(tasks, Tasks(files, queued)...)
	}
	if err := write(ctx, s, tasks); err != nil {
		return nil, err
	}
	return tasks, s.DeleteTasks(ctx, sessions)
}

// restart deletes the rows of whole sessions, and returns new tasks for their files. The
// backlog has the sessions meanwhile, so readers are told, and a crash loses nothing.
func restart(ctx context.Context, s Store, sessions []store.Task, write writeTasks) ([]store.Task, error) {
	if len(sessions) == 0 {
		return nil, nil
	}
	if err := putLeased(ctx, s, sessions); err != nil {
		return nil, err
	}
	var tasks []store.Task
	err := s.DeleteDerived(ctx, sessionsOf(sessions)...)
	if err == nil {
		tasks, err = expand(ctx, s, sessions, write)
	}
	if err != nil {
		_ = release(ctx, s, sessions)
	}
	return tasks, err
}

func sessionsOf(tasks []store.Task) []store.SessionKey {
	keys := make([]store.SessionKey, len(tasks))
	for i := range tasks {
		keys[i] = tasks[i].SessionKey
	}
	return keys
}

func seqsOf(tasks []store.Task) []int64 {
	seqs := make([]int64, len(tasks))
	for i := range tasks {
		seqs[i] = tasks[i].Seq
	}
	return seqs
}

// dataFiles lists every copy of some seqs, or of all if seqs is nil.
func dataFiles(ctx context.Context, s store.FileReader, key store.SessionKey, seqs []int64) ([]store.File, error) {
	return store.Collect(s.Files(ctx, store.FileQuery{
		Service: key.Service, Instance: key.Instance, Format: store.SessionData, Owner: key.Session, Numbers: seqs,
	}))
}

// listTwice returns the longer of two listings, so that one stale answer leaves nothing out.
func listTwice[T any](list func() ([]T, error)) ([]T, error) {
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

func owners(ctx context.Context, s store.Rebuilder, in ...store.Part) ([]store.Owner, error) {
	return listTwice(func() ([]store.Owner, error) { return store.Collect(s.Owners(ctx, in...)) })
}
