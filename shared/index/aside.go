package index

import (
	"context"
	"errors"
	"fmt"
	"time"

	"parley/shared/store"
)

const (
	// maxStrikes is how many attempts in a row may fail by a file's own fault before it is set aside.
	maxStrikes = 4
	// asideWait is how often a worker returns to a task that is set aside.
	asideWait = time.Hour

	setAsideMessage = "set a file aside, so search and usage leave it out"
)

// The reasons for setting a task aside. Readers see them.
const (
	isCorrupt   = "it is corrupt in the store"
	isLost      = "the store has lost it"
	keptFailing = "indexing it kept failing"
	// stoppedWorkers is the one for which a worker does not read the file again.
	stoppedWorkers = "ingest kept stopping while it indexed it"
)

// trySuspect does one leased task that has failed before, and leaves in it the strikes
// with which a failure must release it.
func (w *Worker) trySuspect(ctx context.Context, tasks []store.Task) (finished int, err error) {
	t := &tasks[0]
	if t.Strikes >= maxStrikes {
		return 0, w.setAside(ctx, tasks, stoppedWorkers, nil)
	}
	// The strike comes first, since a process that dies records nothing. It is not part of
	// the lease, because a store that loses its answers would then collect strikes.
	t.Strikes++
	versions, err := w.Store.SwapTasks(ctx, tasks)
	if err != nil || versions[0] == "" {
		t.Strikes = 0
		return 0, err
	}
	t.Version = versions[0]
	finished, failure := w.indexFiles(ctx, tasks)
	if failure == nil {
		return finished, nil
	}
	switch reason := w.blame(ctx, t, failure); {
	case reason == "":
		t.Strikes = 0
	case t.Strikes == maxStrikes || t.SetAside != "":
		t.Strikes = 0
		return 0, w.setAside(ctx, tasks, reason, failure)
	}
	return 0, failure
}

// blame returns the reason to hold a failure against a file, or "" if it may be the store's.
func (w *Worker) blame(ctx context.Context, t *store.Task, failure error) string {
	// The store can be in one of these states for a large write, and not for the probe.
	busy := errors.Is(failure, store.ErrOverloaded) || errors.Is(failure, store.ErrFull) || errors.Is(failure, store.ErrContended)
	switch {
	case errors.Is(failure, errUnlisted):
		return isLost
	case errors.As(failure, new(rowsError)) && !busy && w.probe(ctx, t.SessionKey) == nil:
		return keptFailing
	}
	return ""
}

// setAside finishes a task without reading its file. If its session is gone, so is the task.
func (w *Worker) setAside(ctx context.Context, tasks []store.Task, reason string, cause error) error {
	files, err := eachSession(ctx, w.Store, tasks, func(context.Context, []store.File) error { return nil })
	if err != nil {
		return err
	}
	aside, err := finish(ctx, w.Store, tasks, files, map[store.SeqKey]string{tasks[0].SeqKey: reason})
	for _, t := range aside {
		w.Log.Error().Err(cause).Str("service", t.Service).Str("instance", t.Instance).Str("session", t.Session).Int64("seq", t.Seq).
			Str("reason", reason).Msg(setAsideMessage)
	}
	return err
}

const (
	probeFile = `{"h":1,"schema":"sd/1","kind":"transcript","dialect":"d","src":"s","session":"s"}
{"call":"probe","parts":[{"k":"text","text":"probe"}]}
`
	// probeSessions is enough to reach every shard of a table.
	probeSessions = 100
)

// probe does for a sound file all that indexing a file of this session does, and takes
// its rows back. Those belong to no sender, so no answer shows them meanwhile.
func (w *Worker) probe(ctx context.Context, key store.SessionKey) error {
	s := w.Store
	absent := store.Task{SeqKey: store.SeqKey{SessionKey: key, Seq: store.WholeSession}}
	if _, err := eachSession(ctx, s, []store.Task{absent}, func(context.Context, []store.File) error { return nil }); err != nil {
		return err
	}
	file := store.File{Sender: key.Sender, Format: store.SessionData, Session: key.Session, Digest: "probe", Arrived: time.UnixMilli(1)}
	if _, err := store.Collect(s.Bodies(ctx, []store.File{file}, store.Window{Files: 1, Bytes: batchBytes})); !errors.Is(err, store.ErrGone) {
		return fmt.Errorf("read a file that is not there: %w", err)
	}
	var keys []store.SessionKey
	var failures []error
	// The ledger gives up its rows only as those of a later copy.
	for _, first := range []string{file.Digest, "another"} {
		b := w.newBatch(func() error { return nil })
		keys = nil
		for n := range probeSessions {
			file.Sender, file.Session, file.Number = store.Sender{}, fmt.Sprint("probe-", n), 1
			keys = append(keys, file.SessionKey())
			failures = append(failures, b.addFile(ctx, &file, []byte(probeFile), first))
		}
		failures = append(failures, b.write(ctx))
	}
	return errors.Join(append(failures, s.DeleteDerived(ctx, keys...))...)
}
