// Package index keeps what is derived from files in step with them: it works off
// the backlog, and rebuilds everything from the stored files.
//
// No lock protects a session. Writes commute, so any number of workers may do the
// same file, and a lease on its task only spares them the effort. Against removal,
// a worker lists its files again after it has written. A remover deletes files
// before derived rows, so if the files are still there, the remover's turn is yet
// to come; if not, the worker takes the rows back. The task goes last, and a remover
// spares one that was taken up, so a worker's crash leaves the rest to another.
//
// A cluster's answer can be stale. So a task is done only when its file was listed
// both times, or its session's document proves a removal.
package index

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"parley/shared/format/sessiondata"
	"parley/shared/index/search"
	"parley/shared/store"
)

// A batch has at most this much, though one file always passes.
const (
	batchFiles = 256
	batchBytes = 8 << 20
)

// firstBatch is how many of the tasks make a batch.
func firstBatch(tasks []store.Task) int {
	n, bytes := 1, tasks[0].Bytes
	for ; n < min(len(tasks), batchFiles) && bytes+tasks[n].Bytes <= batchBytes; n++ {
		bytes += tasks[n].Bytes
	}
	return n
}

// corruptError is the fault of one file, not of the store.
type corruptError struct{ error }

// batch is the indexing of some tasks. It gathers the rows of all their sessions,
// since a write costs the store far more than a row does.
type batch struct {
	store   store.Store
	entries []store.Entry
	// fragments holds for each call its fragment by seq, or nil to withdraw that seq.
	fragments map[store.CallKey]map[int64]*store.Fragment
	// rivalled holds the first copies of the seqs that have several.
	rivalled []store.File
}

// indexTasks does the tasks and removes them. A session that is being removed gets no
// rows, and its tasks go all the same: such a mark outlasts the files.
func indexTasks(ctx context.Context, s store.Store, tasks []store.Task) error {
	bySession := map[store.SessionKey][]store.Task{}
	for _, t := range tasks {
		bySession[t.SessionKey] = append(bySession[t.SessionKey], t)
	}
	sessions, err := s.GetSessions(ctx, slices.Collect(maps.Keys(bySession)))
	if err != nil {
		return err
	}
	b := batch{store: s, fragments: map[store.CallKey]map[int64]*store.Fragment{}}
	indexed := map[store.SessionKey][]store.File{}
	for _, d := range sessions {
		if !d.Removal.Intact() {
			continue
		}
		if indexed[d.SessionKey], err = dataFiles(ctx, s, d.SessionKey, seqsOf(bySession[d.SessionKey])); err != nil {
			return err
		}
		if err := b.add(ctx, indexed[d.SessionKey]); err != nil {
			return err
		}
	}
	if err := b.write(ctx); err != nil {
		return err
	}
	var done, doubted []store.Task
	for key, own := range bySession {
		if sure, err := settle(ctx, s, own, indexed[key]); err != nil {
			return err
		} else if sure {
			done = append(done, own...)
		} else {
			doubted = append(doubted, own...)
		}
	}
	if err := s.DeleteTasks(ctx, done); err != nil || len(doubted) == 0 {
		return err
	}
	return fmt.Errorf("session %.200q: %w", doubted[0].Session, errUnlisted)
}

var errUnlisted = errors.New("a file is not listed, and was not removed either; if it stays so, the store has lost it, and parley reindex stops waiting for it")

// settle looks at a session's tasks after their rows were written, and mends what a
// removal or another copy has outdated meanwhile. It reports whether they are done.
func settle(ctx context.Context, s store.Store, tasks []store.Task, indexed []store.File) (bool, error) {
	stored, err := dataFiles(ctx, s, tasks[0].SessionKey, seqsOf(tasks))
	if err != nil {
		return false, err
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
		return settleUnseen(ctx, s, unseen, len(indexed) == 0 && len(stored) > 0)
	}
	if len(stored) > len(indexed) {
		// The worker of the new copy may have finished before this one wrote.
		_, err = s.PutTasks(ctx, Tasks(stored, time.Now()))
	}
	return err == nil, err
}

// settleUnseen takes tasks whose files a listing lacked, or that a mark kept from being
// listed. That may have been a stale answer, so it needs the proof of a removal.
func settleUnseen(ctx context.Context, s store.Store, tasks []store.Task, untouched bool) (bool, error) {
	key := tasks[0].SessionKey
	wide := store.SessionKey{Sender: store.Sender{Service: key.Service, Instance: store.EveryInstance}, Session: key.Session}
	docs, err := s.ConfirmSessions(ctx, []store.SessionKey{key, wide})
	if err != nil {
		return false, err
	}
	marked := !docs[0].Removal.Intact() || !docs[1].Removal.Intact()
	reborn := !slices.ContainsFunc(tasks, func(t store.Task) bool { return !t.Queued.Before(docs[0].FirstArrival) })
	switch {
	case marked && untouched:
		// The remover has yet to reach the files, and takes any rows after them.
		return true, nil
	case !marked && !reborn && docs[0].Version != "":
		return false, nil
	}
	// The session may have been pushed again since, so what it holds now is queued anew.
	_, err = restart(ctx, s, key, func(*store.Task) {})
	return err == nil, err
}

// restart drops all that was derived from a session, and queues its files. It queues
// them before that too, so that neither a crash nor a reader takes the gap for the truth.
func restart(ctx context.Context, s store.Store, key store.SessionKey, prepare func(*store.Task)) ([]store.Task, error) {
	if _, err := queueAll(ctx, s, key, prepare); err != nil {
		return nil, err
	}
	if err := s.DeleteDerived(ctx, key); err != nil {
		return nil, err
	}
	return queueAll(ctx, s, key, prepare)
}

func queueAll(ctx context.Context, s store.Store, key store.SessionKey, prepare func(*store.Task)) ([]store.Task, error) {
	files, err := dataFiles(ctx, s, key, nil)
	if err != nil {
		return nil, err
	}
	tasks := Tasks(files, time.Now())
	for i := range tasks {
		prepare(&tasks[i])
	}
	versions, err := s.PutTasks(ctx, tasks)
	for i, v := range versions {
		tasks[i].Version = v
	}
	return tasks, err
}

// Tasks returns one task, due at once on any machine's clock, for each seq of the
// data files among these. No read uses seq 0.
func Tasks(files []store.File, queued time.Time) []store.Task {
	var tasks []store.Task
	seen := map[store.SeqKey]bool{}
	for i := range files {
		if f, key := &files[i], seqKey(&files[i]); f.Format == store.SessionData && f.Number > 0 && !seen[key] {
			seen[key] = true
			tasks = append(tasks, store.Task{SeqKey: key, Bytes: f.Bytes, Queued: queued, Due: time.UnixMicro(0)})
		}
	}
	return tasks
}

func seqsOf(tasks []store.Task) []int64 {
	seqs := make([]int64, len(tasks))
	for i := range tasks {
		seqs[i] = tasks[i].Seq
	}
	return seqs
}

func seqKey(f *store.File) store.SeqKey {
	return store.SeqKey{SessionKey: store.SessionKey{Sender: f.Sender, Session: f.Session}, Seq: f.Number}
}

// dataFiles lists every copy of some seqs, or of all if seqs is nil.
func dataFiles(ctx context.Context, s store.Reader, key store.SessionKey, seqs []int64) ([]store.File, error) {
	return store.Collect(s.Files(ctx, store.FileQuery{
		Service: key.Service, Instance: key.Instance, Format: store.SessionData, Owner: key.Session, Numbers: seqs,
	}))
}

// add takes every copy of some seqs of one session. A later copy may have been
// indexed before the first was stored, so what it would give is withdrawn.
func (b *batch) add(ctx context.Context, files []store.File) error {
	var first []store.File
	for i, f := range files {
		if i == 0 || files[i-1].Number != f.Number {
			first = append(first, f)
			continue
		}
		if kept := first[len(first)-1]; kept.Digest == files[i-1].Digest {
			b.rivalled = append(b.rivalled, kept)
		}
		if err := b.read(ctx, files[i:i+1], false); err != nil {
			return err
		}
	}
	return b.read(ctx, slices.DeleteFunc(first, func(f store.File) bool { return f.Kind == sessiondata.KindProviderBody }), true)
}

func (b *batch) read(ctx context.Context, files []store.File, keep bool) error {
	var raw []byte
	for body, err := range b.store.Bodies(ctx, files, store.Window{Files: batchFiles, Bytes: batchBytes}) {
		if err != nil {
			return err
		}
		if raw, err = body.Unpack(raw); err != nil {
			return corruptError{err}
		}
		rows, seq := search.File(&body.File, raw), seqKey(&body.File)
		if keep {
			b.entries = append(b.entries, rows.Entries...)
		}
		for id, fragment := range rows.Calls {
			key := store.CallKey{SessionKey: seq.SessionKey, ID: id}
			if b.fragments[key] == nil {
				b.fragments[key] = map[int64]*store.Fragment{}
			}
			if b.fragments[key][seq.Seq] = nil; keep {
				b.fragments[key][seq.Seq] = fragment
			}
		}
	}
	return nil
}

func (b *batch) write(ctx context.Context) error {
	if err := b.store.PutEntries(ctx, b.entries); err != nil {
		return err
	}
	for i := range b.rivalled {
		if err := b.store.DeleteEntries(ctx, seqKey(&b.rivalled[i]), b.rivalled[i].Digest); err != nil {
			return err
		}
	}
	_, err := store.UpdateCalls(ctx, b.store, slices.Collect(maps.Keys(b.fragments)), func(c *store.Call) bool {
		// Even one that looks right is written: only that shows that it was not a stale answer.
		changed := len(c.Fragments) > 0
		for seq, fragment := range b.fragments[c.CallKey] {
			changed = c.Set(seq, fragment) || changed
		}
		return changed
	})
	if err != nil {
		return fmt.Errorf("update calls: %w", err)
	}
	return nil
}
