package intake_test

import (
	"context"
	"errors"
	"sync"
	"testing"
	"time"

	"parley/shared/format/wire"
	"parley/shared/lifecycle"
	"parley/shared/store"
)

// overtaken is a real store on which something else happens once, just before
// or just after the first write of files.
type overtaken struct {
	store.Store
	before, after func()
	once          sync.Once
}

func (s *overtaken) PutFiles(ctx context.Context, uploads []store.Upload) ([]store.Stored, error) {
	if s.before != nil {
		s.once.Do(s.before)
	}
	if s.after != nil {
		defer s.once.Do(s.after)
	}
	return s.Store.PutFiles(ctx, uploads)
}

func (sc *scene) mark(r store.Removal) {
	sc.markAt(r, time.Now())
}

func (sc *scene) markAt(r store.Removal, claimed time.Time) {
	sc.head(func(h *store.Head) { h.Removal, h.Claimed = r, claimed })
	sc.session(func(s *store.Session) { s.Removal, s.Claimed = r, claimed })
}

// remove does what a remover does: mark, delete, and drop the documents unless they are tombstones.
func (sc *scene) remove(r store.Removal) {
	sc.mark(r)
	h, s := sc.head(nil), sc.session(nil)
	check(sc.T, sc.store.DeleteRounds(sc.Context(), h))
	check(sc.T, sc.store.DeleteSessionFiles(sc.Context(), s))
	if r == store.Expiring {
		check(sc.T, sc.store.DeleteSessions(sc.Context(), s))
		check(sc.T, sc.store.DeleteHeads(sc.Context(), h))
	}
}

func (sc *scene) wantRetry(b *wire.Batch) {
	sc.Helper()
	if o, err := sc.send(b); !errors.Is(err, lifecycle.ErrRemoving) {
		sc.Errorf("got %+v, %v; want a retryable error", o, err)
	}
}

func (sc *scene) wantDeleted(b *wire.Batch, n int) {
	sc.Helper()
	if o, err := sc.send(b); err != nil || o.Rejected != n || o.Rejections[0].Reason != wire.ReasonDeleted {
		sc.Errorf("got %+v, %v; want %d rejected as deleted", o, err, n)
	}
}

func TestFence(t *testing.T) {
	onBothStores(t, map[string]func(*scene){
		"retention under way makes a push retryable and is left alone": func(sc *scene) {
			sc.push(sc.rounds[0])
			sc.mark(store.Expiring)
			head, session := sc.head(nil), sc.session(nil)
			sc.wantRetry(sc.batch(sc.data...))
			sc.wantRetry(sc.batch(sc.rounds...))
			sc.wantStored(0, 1)
			if sc.head(nil).Version != head.Version || sc.session(nil).Version != session.Version {
				sc.Error("a marked document was written")
			}
		},
		"the neighbours of a claimed file are stored": func(sc *scene) {
			sc.push(sc.rounds[0])
			sc.mark(store.Claimed)
			b := sc.batch(sc.data...)
			neighbour := newScene(sc.T, sc.store)
			neighbour.sender.Service += " beside"
			neighbour.batch(sc.all()...).Logs.ResourceLogs().MoveAndAppendTo(b.Logs.ResourceLogs())
			sc.wantRetry(b)
			sc.wantStored(0, 1)
			neighbour.wantStored(len(sc.data), 3)
			if h := neighbour.head(nil); h.Round != 3 {
				sc.Errorf("the neighbour's head: %+v", h)
			}
		},
		"a push lifts a claim that is old, has no time, or lies in the future": func(sc *scene) {
			sc.push(sc.all()...)
			for _, claimed := range []time.Time{time.Now().Add(-time.Minute), {}, time.Now().Add(time.Hour)} {
				sc.markAt(store.Claimed, claimed)
				sc.push(sc.data[0])
				sc.wantStored(len(sc.data), 3)
				if h := sc.head(nil); h.Removal != store.Live {
					sc.Errorf("head: %+v", h)
				}
			}
		},
		"a push finishes an old removal, and is stored": func(sc *scene) {
			sc.push(sc.all()...)
			claimed := time.Now().Add(-time.Minute)
			sc.markAt(store.Claimed, claimed)
			sc.head(func(h *store.Head) { h.Removal = store.Expiring })
			sc.push(sc.data[0])
			sc.wantStored(1, 0)
		},
		"a tombstone rejects the conversation's files": func(sc *scene) {
			sc.push(sc.all()...)
			sc.remove(store.Deleted)
			sc.wantDeleted(sc.batch(sc.all()...), len(sc.all()))
			sc.wantStored(0, 0)
		},
		"a spared session still takes its data files": func(sc *scene) {
			sc.head(func(h *store.Head) { h.Removal = store.Deleted })
			sc.wantDeleted(sc.batch(sc.all()...), 3)
			sc.wantStored(len(sc.data), 0)
		},
		"a deleted session's round leaves no head": func(sc *scene) {
			sc.session(func(s *store.Session) { s.Removal = store.Deleted })
			sc.wantDeleted(sc.batch(sc.rounds...), 3)
			if h := sc.head(nil); h.Version != "" {
				sc.Errorf("head: %+v", h)
			}
		},
		"a deletion in mid-push takes back what was written": func(sc *scene) {
			sc.push(sc.rounds[0])
			sc.through(&overtaken{Store: sc.store, before: func() { sc.remove(store.Deleted) }})
			sc.wantDeleted(sc.batch(sc.all()...), len(sc.all()))
			sc.wantStored(0, 0)
			if h := sc.head(nil); h.Removal != store.Deleted || h.Round != 0 {
				sc.Errorf("the tombstone became %+v", h)
			}
		},
		"retention begun in mid-push makes it retryable": func(sc *scene) {
			sc.through(&overtaken{Store: sc.store, after: func() { sc.mark(store.Expiring) }})
			sc.wantRetry(sc.batch(sc.all()...))
		},
		"retention finished in mid-push makes it retryable and leaves no orphan": func(sc *scene) {
			sc.through(&overtaken{Store: sc.store, before: func() { sc.remove(store.Expiring) }})
			sc.wantRetry(sc.batch(sc.all()...))
			if h, s := sc.head(nil), sc.session(nil); h.Version == "" || h.Readable() || s.Version == "" {
				sc.Errorf("the files are left with the head %+v and the session %+v", h, s)
			}
			sc.push(sc.all()...)
			sc.wantStored(len(sc.data), 3)
		},
		"documents made again after a removal do not pass for the old ones": func(sc *scene) {
			rival := newScene(sc.T, sc.store)
			sc.through(&overtaken{Store: sc.store, after: func() {
				sc.remove(store.Expiring)
				rival.push(sc.rounds[0])
			}})
			sc.wantRetry(sc.batch(sc.data...))
		},
		"a sender that leaves in mid-push still gets its head": func(sc *scene) {
			ctx, leave := context.WithCancel(sc.Context())
			defer leave()
			sc.through(&overtaken{Store: sc.store, after: leave})
			_, err := sc.intake.Push(ctx, wire.Receive(sc.batch(sc.rounds...).Logs), time.Minute)
			if h := sc.head(nil); h.Round != 3 {
				sc.Errorf("head: %+v, %v", h, err)
			}
		},
	})
}
