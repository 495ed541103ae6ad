package index

import (
	"context"
	"errors"
	"fmt"
	"maps"
	"slices"
	"time"

	"parley/shared/store"
)

// KeepingUsage returns a store whose removals leave the usage ledger whole, whether a command
// or ingest removes. They first enter the files that still wait. Retention then notes on each
// call what its session was known by, and a deletion takes the names off.
func KeepingUsage(s store.Store, tables []Table) store.Store {
	return &keeping{s, tables}
}

type keeping struct {
	store.Store
	tables []Table
}

func (s *keeping) DeleteSessionFiles(ctx context.Context, sessions ...store.Session) error {
	if len(sessions) == 0 {
		return nil
	}
	var expiring, deleted []store.SessionKey
	for _, d := range sessions {
		if d.Removal == store.Deleted {
			deleted = append(deleted, d.SessionKey)
		} else {
			expiring = append(expiring, d.SessionKey)
		}
	}
	confirm := func() error { return confirmMarks(ctx, s, sessions) }
	if err := s.enterWaiting(ctx, slices.Concat(expiring, deleted), confirm); err != nil {
		return fmt.Errorf("enter the usage of files that are not indexed yet: %w", err)
	}
	if err := noteExpired(ctx, s, expiring, confirm); err != nil {
		return fmt.Errorf("keep the usage of what expires: %w", err)
	}
	if err := s.Store.DeleteSessionFiles(ctx, sessions...); err != nil {
		return err
	}
	// This comes after the files, as the deletion of any other rows does.
	return blankDeleted(ctx, s, deleted, confirm)
}

func confirmMarks(ctx context.Context, s Store, marked []store.Session) error {
	keys := make([]store.SessionKey, len(marked))
	for i := range marked {
		keys[i] = marked[i].SessionKey
	}
	current, err := s.ConfirmSessions(ctx, keys)
	if err == nil && !slices.EqualFunc(current, marked, func(a, b store.Session) bool { return a.Version == b.Version }) {
		return store.ErrMarkChanged
	}
	return err
}

func confirmDeleted(ctx context.Context, s Store, key store.SessionKey) error {
	docs, err := s.ConfirmSessions(ctx, []store.SessionKey{key, key.ForEveryInstance()})
	if err == nil && docs[0].Removal != store.Deleted && docs[1].Removal != store.Deleted {
		return store.ErrMarkChanged
	}
	return err
}

// enterWaiting gives the ledger, and the table of projects, the files of each session that has a task.
func (s *keeping) enterWaiting(ctx context.Context, keys []store.SessionKey, confirm func() error) error {
	w := &Worker{Store: confirming{s.Store, confirm}, Tables: slices.DeleteFunc(slices.Clone(s.tables), func(t Table) bool { return t.Rows == store.EntryRows })}
	status, err := s.Status(ctx)
	if gaps := slices.DeleteFunc(slices.Clone(status.Gaps), isVital); slices.ContainsFunc(w.Tables, func(t Table) bool { return status.Lacks(t.Name) }) {
		err = w.fill(ctx, gaps)
	}
	if err != nil {
		return err
	}
	b := w.newBatch(func() error { return nil })
	for some := range slices.Chunk(keys, batchFiles) {
		waiting, err := s.withTasks(ctx, some)
		for _, key := range waiting {
			if err == nil {
				err = s.enter(ctx, b, key)
			}
		}
		if err != nil {
			return err
		}
	}
	return b.write(ctx)
}

// withTasks returns the sessions that have a task which is not set aside. It may return others.
func (s *keeping) withTasks(ctx context.Context, keys []store.SessionKey) ([]store.SessionKey, error) {
	backlogs, err := store.Collect(s.Backlogs(ctx, scopeOf(keys...)))
	keys = slices.DeleteFunc(slices.Clone(keys), func(key store.SessionKey) bool {
		return !slices.ContainsFunc(backlogs, func(b store.Backlog) bool { return b.Sender == key.Sender && b.Files+b.Sessions > 0 })
	})
	return keys, err
}

func scopeOf(keys ...store.SessionKey) (in store.Scope) {
	for _, key := range keys {
		in = store.Scope{Services: append(in.Services, key.Service), Instances: append(in.Instances, key.Instance), Sessions: append(in.Sessions, key.Session)}
	}
	return in
}

// enter leaves out the files that are set aside, since they would keep the session from going.
func (s *keeping) enter(ctx context.Context, b *batch, key store.SessionKey) error {
	aside, err := store.Collect(s.SetAside(ctx, scopeOf(key)))
	if err != nil {
		return err
	}
	files, err := listTwice(func() ([]store.File, error) { return dataFiles(ctx, s, key, nil) })
	if err != nil {
		return err
	}
	skipped := seqsOf(aside)
	err = b.add(ctx, slices.DeleteFunc(files, func(f store.File) bool { return f.Number < 1 || slices.Contains(skipped, f.Number) }))
	if errors.Is(err, store.ErrGone) {
		return nil // A rival is deleting them, and so has entered them.
	}
	return err
}

// noteExpired records the sessions' conversations and projects, which go with their files.
func noteExpired(ctx context.Context, s store.Store, keys []store.SessionKey, confirm func() error) error {
	if len(keys) == 0 {
		return nil
	}
	projects, err := s.GetProjects(ctx, keys)
	if err != nil {
		return err
	}
	var owners store.Ownership
	for h, err := range s.Heads(ctx, store.HeadQuery{Sessions: scopeOf(keys...).Sessions}) {
		if err != nil {
			return err
		}
		if h.Round > 0 {
			owners.Add(&h)
		}
	}
	known := map[store.SessionKey]*store.Names{}
	for i, key := range keys {
		known[key] = &store.Names{Conversation: owners.Of(key), Project: projects[i].Name, Borrowed: !owners.NamedBySender(key)}
	}
	return changeCalls(ctx, s, keys, confirm, func(c *store.Call) (changed bool) {
		for i := range c.Fragments {
			// A note stays, since a removal that is taken up again may find the project gone.
			if f := &c.Fragments[i]; f.Expired == nil {
				f.Expired = known[c.KeyOf(f.Holder)]
				changed = changed || f.Expired != nil
			}
		}
		return changed
	})
}

// blankDeleted takes the sessions' names off their calls. A key for every instance stands for them all.
func blankDeleted(ctx context.Context, s Store, keys []store.SessionKey, confirm func() error) error {
	deleted := map[store.SessionKey]bool{}
	for _, key := range keys {
		deleted[key] = true
	}
	// The debt is recorded first, so that no crash forgets it, and again in case a rival has erased meanwhile.
	owes := false
	err := changeCalls(ctx, s, keys, func() error {
		owes = true
		return errors.Join(confirm(), s.OweErasure(ctx))
	}, func(c *store.Call) bool {
		return c.Blank(func(h store.Holder) bool {
			key := c.KeyOf(h)
			return deleted[key] || deleted[key.ForEveryInstance()]
		}, time.Now())
	})
	if err == nil && owes {
		err = s.OweErasure(ctx)
	}
	if err != nil {
		return fmt.Errorf("take the names off the usage: %w", err)
	}
	return nil
}

// changeCalls offers change each call that a session with one of these ids holds. It calls
// confirm between reading a call and writing it, so that a caller who has stalled changes
// none that was entered again since.
func changeCalls(ctx context.Context, s Store, keys []store.SessionKey, confirm func() error, change func(*store.Call) bool) error {
	tags := map[string][]store.Tag{}
	for _, key := range keys {
		tags[key.Service] = append(tags[key.Service], store.HeldBy(key.Session))
	}
	const pageCalls = 1000
	page := map[string]bool{}
	flush := func() error {
		_, err := store.UpdateCalls(ctx, confirming{s, confirm}, slices.Collect(maps.Keys(page)), change)
		clear(page)
		return err
	}
	// Twice, so that one stale answer leaves nothing out.
	for range 2 {
		for service, held := range tags {
			for c, err := range s.Calls(ctx, service, held...) {
				if err == nil && change(&c) {
					if page[c.Key] = true; len(page) == pageCalls {
						err = flush()
					}
				}
				if err != nil {
					return err
				}
			}
		}
		if err := flush(); err != nil {
			return err
		}
	}
	return nil
}

// confirming is a store that calls confirm before it writes calls or projects.
type confirming struct {
	Store
	confirm func() error
}

func (w confirming) PutCalls(ctx context.Context, calls []store.Call) ([]store.Version, error) {
	if err := w.confirm(); err != nil {
		return nil, err
	}
	return w.Store.PutCalls(ctx, calls)
}

func (w confirming) PutProjects(ctx context.Context, projects []store.Project) ([]store.Version, error) {
	if err := w.confirm(); err != nil {
		return nil, err
	}
	return w.Store.PutProjects(ctx, projects)
}
