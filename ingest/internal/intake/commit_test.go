package intake_test

import (
	"context"
	"errors"
	"fmt"
	"slices"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"parley/shared/format/wire"
	"parley/shared/store"
)

// meddled is a real store that asks before it writes files, or deletes a session's.
type meddled struct {
	store.Store
	put    func([]store.Upload) error
	remove func()
}

func (s meddled) PutFiles(ctx context.Context, uploads []store.Upload) ([]store.Stored, error) {
	if err := s.put(uploads); err != nil {
		return nil, err
	}
	return s.Store.PutFiles(ctx, uploads)
}

func (s meddled) DeleteSessionFiles(ctx context.Context, sessions ...store.Session) error {
	s.remove()
	return s.Store.DeleteSessionFiles(ctx, sessions...)
}

// amid runs the scene's own push in one commit with those of seven other senders, which
// must be stored. It calls answered once they all are.
func (sc *scene) amid(own, answered func()) {
	pushes, left := []func(){own}, new(atomic.Int64)
	for i := range 7 {
		other := *sc
		other.sender.Service += fmt.Sprint(" ", i)
		left.Add(1)
		pushes = append(pushes, func() {
			other.push(other.all()...)
			other.wantStored(len(sc.data), 3)
			if h := other.head(nil); h.Round != 3 {
				sc.Errorf("a neighbour's head: %+v", h)
			}
			if left.Add(-1) == 0 {
				answered()
			}
		})
	}
	sc.intake.Together(pushes...)
}

// removalsLast makes a removal by ingest wait until the result is called.
func (sc *scene) removalsLast(beforeFirstWrite func()) (release func()) {
	gate, once := make(chan struct{}), sync.OnceFunc(beforeFirstWrite)
	sc.through(meddled{sc.store, func([]store.Upload) error { once(); return nil }, func() {
		select {
		case <-gate:
		case <-time.After(30 * time.Second):
			sc.Error("the neighbours waited for the removal")
		}
	}})
	return func() { close(gate) }
}

func TestGroupCommit(t *testing.T) {
	nothing, fault := func() {}, errors.New("a fault of one file")
	failing := func(sc *scene, fail func() error) {
		sc.through(meddled{Store: sc.store, put: func(uploads []store.Upload) error {
			if slices.ContainsFunc(uploads, func(u store.Upload) bool { return u.Sender == sc.sender }) {
				return fail()
			}
			return nil
		}})
	}
	onBothStores(t, map[string]func(*scene){
		"a group writes once for each step, and each push hears of its own files": func(sc *scene) {
			var writes atomic.Int64
			sc.through(meddled{Store: sc.store, put: func([]store.Upload) error { writes.Add(1); return nil }})
			b := sc.batch(sc.rounds...)
			b.Logs.ResourceLogs().At(0).ScopeLogs().At(0).LogRecords().At(2).Body().SetStr("cut\n")
			sc.amid(func() {
				if o, err := sc.send(b); err != nil || o.Rejected != 1 || o.Rejections[0].Reason != wire.ReasonDigest {
					sc.Errorf("got %+v, %v", o, err)
				}
			}, nothing)
			if kept, err := store.Collect(sc.store.Rejections(sc.Context(), sc.sender.Service)); len(kept) != 1 || writes.Load() != 2 {
				sc.Errorf("%d writes of files, and the rejections %+v, %v", writes.Load(), kept, err)
			}
		},
		"the same push twice in a group is stored once": func(sc *scene) {
			push := func() { sc.push(sc.all()...) }
			sc.intake.Together(push, push)
			sc.wantStored(len(sc.data), 3)
			if repeated := sc.counted("files_repeated", "sf"); repeated != 3 {
				sc.Errorf("counted %v repeats", repeated)
			}
		},
		"a file that the store refuses fails its push alone": func(sc *scene) {
			failing(sc, func() error { return fault })
			sc.amid(func() {
				if _, err := sc.send(sc.batch(sc.all()...)); !errors.Is(err, fault) {
					sc.Errorf("got %v", err)
				}
			}, nothing)
		},
		"a panic fails its push alone": func(sc *scene) {
			failing(sc, func() error { panic(fault) })
			sc.amid(func() {
				if _, err := sc.send(sc.batch(sc.all()...)); err == nil {
					sc.Error("it was acknowledged")
				}
			}, nothing)
		},
		"a store that is down is not tried for each push": func(sc *scene) {
			var tries atomic.Int64
			failing(sc, func() error { tries.Add(1); return store.ErrUnavailable })
			push := func() {
				if _, err := sc.send(sc.batch(sc.all()...)); !errors.Is(err, store.ErrUnavailable) {
					sc.Errorf("got %v", err)
				}
			}
			sc.intake.Together(push, push, push)
			if tries.Load() != 1 {
				sc.Errorf("%d tries", tries.Load())
			}
		},
		"a tombstone rejects its own push alone": func(sc *scene) {
			sc.remove(store.Deleted)
			sc.amid(func() { sc.wantDeleted(sc.batch(sc.all()...), len(sc.all())) }, nothing)
		},
		"a removal under way defers its own push alone": func(sc *scene) {
			sc.mark(store.Expiring)
			sc.amid(func() { sc.wantRetry(sc.batch(sc.all()...)) }, nothing)
		},
		"a push finishes an old removal after its neighbours are answered": func(sc *scene) {
			sc.push(sc.all()...)
			sc.markAt(store.Expiring, time.Now().Add(-time.Minute))
			sc.amid(func() { sc.push(sc.data[0]) }, sc.removalsLast(nothing))
			sc.wantStored(1, 0)
		},
		"a deletion in mid-push is taken back after the neighbours are answered": func(sc *scene) {
			sc.push(sc.rounds[0])
			release := sc.removalsLast(func() { sc.remove(store.Deleted) })
			sc.amid(func() { sc.wantDeleted(sc.batch(sc.all()...), len(sc.all())) }, release)
			sc.wantStored(0, 0)
		},
	})
}
