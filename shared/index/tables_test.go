package index_test

import (
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"testing"

	"parley/shared/format/sessiondata"
	"parley/shared/index"
	"parley/shared/store"
	"parley/shared/store/connect"
	"parley/shared/store/storetest/teststore"
)

// If a new table left the format as it was, earlier builds would take tasks and delete
// sessions without touching it.
func TestANewTableRaisesTheFormat(t *testing.T) {
	inFormat2 := []store.Part{store.PartSearch, store.PartUsage, store.PartSecrets, store.PartProjects, store.PartHistory}
	for _, table := range index.Tables() {
		if !slices.Contains(inFormat2, table.Name) && table.Version <= 2 {
			t.Errorf("the table %s needs a Version above that of every earlier format", table.Name)
		}
	}
}

// laterBuild is so many formats ahead. It has one more table, in which every record has the term.
func laterBuild(ahead int, term string) []index.Table {
	var own []store.Table
	for _, t := range index.Tables() {
		own = append(own, t.Table)
	}
	table := store.Table{Name: "extra", Version: store.FormatOf(own) + ahead, Rows: store.EntryRows}
	return append(index.Tables(), index.EntryTable(table, func() index.EntryFunc {
		return func(*sessiondata.Header, *sessiondata.Record) (string, map[string]string) { return term, nil }
	}))
}

// upgrade opens the store as another build does, and migrates it.
func (s scene) upgrade(target teststore.Target, tables []index.Table) *scene {
	s.store, s.tables = target.Open(s, connect.Options{Tables: tables}), tables
	s.ok(s.store.Migrate(s.Context()))
	return &s
}

func (s *scene) status() store.Status {
	status, err := s.store.Status(s.Context())
	s.ok(err)
	return status
}

func (s *scene) wantExtra(term string, want int) {
	s.Helper()
	q := store.EntryQuery{Span: store.Span{To: math.MaxInt64}, Phrases: [][]string{{term}}}
	if entries, err := store.Collect(s.store.Entries(s.Context(), "extra", q)); len(entries) != want || err != nil {
		s.Errorf("the new table has %d entries with %q, not %d: %v", len(entries), term, want, err)
	}
}

func newScene(t *testing.T, target teststore.Target) *scene {
	return &scene{t, target.Store, index.Tables(), store.SessionKey{Sender: store.Sender{Service: t.Name(), Instance: "i"}, Session: "s"}}
}

func TestATableNeedsOnlyItsPlaceInTheList(t *testing.T) {
	teststore.Each(t, func(t *testing.T, target teststore.Target) {
		earlier := newScene(t, target)
		earlier.push(earlier.file(1, "old", 1, "a", "b"))
		earlier.drain()

		// It is added, and filled from the stored files.
		s := earlier.upgrade(target, laterBuild(1, "first"))
		if status := s.status(); !status.Lacks("extra") || status.Lacks(store.PartUsage) || len(status.Problems()) > 0 {
			t.Errorf("the status is %+v", status)
		}
		s.drain()
		s.wantExtra("first", 2)

		// The earlier build goes on serving, but does nothing that would miss the table.
		earlier.ok(errors.Join(earlier.store.Migrate(t.Context()), earlier.store.Check(t.Context())))
		earlier.push(earlier.file(2, "new", 2, "c"))
		if earlier.ok(earlier.step(earlier.store)); len(earlier.hasten()) != 1 {
			t.Error("the earlier build took the task")
		}
		if _, err := index.Reindex(t.Context(), earlier.store, earlier.tables, false, func(index.Progress) {}); !errors.Is(err, store.ErrUpgraded) {
			t.Errorf("the earlier build's reindex says %v", err)
		}
		s.drain()
		s.wantExtra("first", 3)

		// It is changed.
		s = s.upgrade(target, laterBuild(2, "second"))
		s.drain()
		s.wantExtra("first", 0)
		s.wantExtra("second", 3)

		// It is reindexed, and emptied by a removal.
		stray := store.Entry{SeqKey: store.SeqKey{SessionKey: s.key, Seq: 1}, Row: 1, Terms: "stray"}
		stray.Session = "without files"
		s.ok(s.store.PutEntries(t.Context(), "extra", []store.Entry{stray}))
		s.wantExtra("stray", 1)
		_, err := index.Reindex(t.Context(), s.store, s.tables, false, func(index.Progress) {})
		s.ok(err)
		s.wantExtra("stray", 0)
		s.wantExtra("second", 3)
		s.want("new 2/1", "old 1/2", "old 1/1", "a=1", "b=1", "c=2")
		s.remove()
		s.wantExtra("second", 0)
	})
}

// mortal is a store whose worker dies before its nth write.
type mortal struct {
	store.Store
	n int
}

func (m *mortal) write(do func() error) error {
	if m.n--; m.n <= 0 {
		return errDead
	}
	return do()
}

func (m *mortal) Renew(ctx context.Context, parts ...store.Part) error {
	return m.write(func() error { return m.Store.Renew(ctx, parts...) })
}

func (m *mortal) CloseGaps(ctx context.Context, gaps []store.Gap) error {
	return m.write(func() error { return m.Store.CloseGaps(ctx, gaps) })
}

func (m *mortal) DeleteTasks(ctx context.Context, tasks []store.Task) error {
	return m.write(func() error { return m.Store.DeleteTasks(ctx, tasks) })
}

func (m *mortal) PutTasks(ctx context.Context, tasks []store.Task) (versions []store.Version, err error) {
	err = m.write(func() error {
		versions, err = m.Store.PutTasks(ctx, tasks)
		return err
	})
	return versions, err
}

func TestAFillingSurvivesItsWorkersDeath(t *testing.T) {
	target := teststore.SQLite(t)
	s := newScene(t, target)
	s.push(s.file(1, "old", 1, "a"), s.file(2, "new", 1, "b"))
	s.drain()
	for n, died := 1, true; died; n++ {
		term := fmt.Sprint("term", n)
		s = s.upgrade(target, laterBuild(n, term))
		worker := index.Worker{Store: &mortal{s.store, n}, Tables: s.tables}
		var err error
		for due := true; due && err == nil; {
			_, due, err = worker.Step(t.Context())
		}
		died = errors.Is(err, errDead)
		if behind := s.status().Lacks("extra") || len(s.hasten()) > 0; behind != died {
			t.Errorf("before write %d: the worker says %v, and readers are told that they are behind: %v", n, err, behind)
		}
		s.drain()
		s.wantExtra(term, 2)
	}
}

func TestAFillingWaitsForPushes(t *testing.T) {
	target := teststore.SQLite(t)
	s := newScene(t, target)
	s.push(s.file(1, "old", 1, "a"))
	s.drain()
	s = s.upgrade(target, laterBuild(1, "term"))
	s.ok(s.step(s.store))
	s.push(s.file(2, "new", 1, "b", "c"))
	s.ok(s.step(s.store))
	s.wantExtra("term", 2)
	s.drain()
	s.wantExtra("term", 3)
}
