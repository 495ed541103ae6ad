package index_test

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"testing"

	"parley/shared/index"
	"parley/shared/store"
	"parley/shared/store/storetest/teststore"
)

// mark gives the session's document a removal mark.
func (s *scene) mark(removal store.Removal) store.Session {
	docs, err := store.UpdateSessions(s.Context(), s.store, []store.SessionKey{s.key}, func(d *store.Session) bool {
		d.Removal = removal
		return true
	})
	s.ok(err)
	return docs[0]
}

func (s *scene) wantKept(want string) {
	s.Helper()
	var got string
	for c, err := range s.store.Calls(s.Context(), s.key.Service, store.Kept) {
		s.ok(err)
		sum := c.Sum()
		got += fmt.Sprintf("%q of %q: %d", c.ID, sum.Expired.Conversation, sum.Out)
	}
	if got != want {
		s.Errorf("the kept usage is %s, not %s", got, want)
	}
}

func TestARemovalKeepsUsageThatWasNotIndexedYet(t *testing.T) {
	teststore.Each(t, func(t *testing.T, target teststore.Target) {
		s := newScene(t, target)
		head := store.Head{ListRow: store.ListRow{HeadKey: store.HeadKey{Sender: s.key.Sender, Conversation: "c"}, Round: 1}, Sessions: []string{s.key.Session}}
		_, err := s.store.PutHeads(t.Context(), []store.Head{head})
		s.ok(err)
		s.push(s.file(1, "old", 7, "a"))
		stalled := s.mark(store.Deleted)

		// A deletion that was lifted meanwhile takes no name off what was pushed since.
		s.mark(store.Live)
		if err := s.store.DeleteSessionFiles(t.Context(), stalled); !errors.Is(err, store.ErrMarkChanged) {
			t.Errorf("the stalled deletion says %v", err)
		}
		s.wantKept("")

		s.push(s.file(2, "old", 8, "a"))
		s.ok(s.store.DeleteSessionFiles(t.Context(), s.mark(store.Expiring)))
		s.wantKept(`"a" of "c": 8`)
		if err := s.store.DeleteSessionFiles(t.Context(), stalled); !errors.Is(err, store.ErrMarkChanged) {
			t.Errorf("with no file left, the stalled deletion says %v", err)
		}
		s.wantKept(`"a" of "c": 8`)

		s.ok(s.store.DeleteSessionFiles(t.Context(), s.mark(store.Deleted)))
		s.wantKept(`"" of "": 8`)
	})
}

// overtaken is a store on which something happens before the first read of calls.
type overtaken struct {
	store.Store
	meanwhile func()
}

func (o overtaken) GetCalls(ctx context.Context, keys []string) ([]store.Call, error) {
	o.meanwhile()
	return o.Store.GetCalls(ctx, keys)
}

func TestASweepThatADeletionOvertakesWritesNoNameBack(t *testing.T) {
	s := newScene(t, teststore.SQLite(t))
	s.push(s.file(1, "old", 7, "a"))
	slow := index.KeepingUsage(overtaken{s.store, sync.OnceFunc(func() {
		s.ok(s.store.DeleteSessionFiles(t.Context(), s.mark(store.Deleted)))
	})}, s.tables)
	if err := slow.DeleteSessionFiles(t.Context(), s.mark(store.Expiring)); !errors.Is(err, store.ErrMarkChanged) {
		t.Errorf("the sweep says %v", err)
	}
	s.wantKept(`"" of "": 7`)
}
