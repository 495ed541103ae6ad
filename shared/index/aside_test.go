package index_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"iter"
	"runtime"
	"slices"
	"strings"
	"testing"

	"github.com/google/go-cmp/cmp"
	"github.com/rs/zerolog"

	"parley/shared/index"
	"parley/shared/store"
	"parley/shared/store/storetest"
	"parley/shared/store/storetest/teststore"
)

// wantBacklog takes the number of files that wait, and "seq: reason" for each that is set aside.
func (s *scene) wantBacklog(waiting int64, aside ...string) {
	s.Helper()
	scope := store.Scope{Services: []string{s.key.Service}}
	var sum store.Backlog
	for b, err := range s.store.Backlogs(s.Context(), scope) {
		s.ok(err)
		sum = b
	}
	var got []string
	for t, err := range s.store.SetAside(s.Context(), scope) {
		s.ok(err)
		got = append(got, fmt.Sprint(t.Seq, ": ", t.SetAside))
	}
	if diff := cmp.Diff(aside, got); diff != "" || sum.Files != waiting || sum.SetAside != int64(len(aside)) {
		s.Errorf("the backlog is %+v, with %d to wait; set aside (-want +got):\n%s", sum, waiting, diff)
	}
}

// faulty is a store on which fault decides how each named operation ends.
type faulty struct {
	store.Store
	fault func(operation string) error
}

func (f faulty) PutEntries(ctx context.Context, table store.Part, entries []store.Entry) error {
	operation := "entries"
	if slices.ContainsFunc(entries, func(e store.Entry) bool { return strings.Contains(e.Terms, "old") }) {
		operation = "entries of the old file"
	}
	if err := f.fault(operation); err != nil {
		return err
	}
	return f.Store.PutEntries(ctx, table, entries)
}

func (f faulty) PutCalls(ctx context.Context, calls []store.Call) ([]store.Version, error) {
	if err := f.fault("calls"); err != nil {
		return nil, err
	}
	return f.Store.PutCalls(ctx, calls)
}

func (f faulty) Bodies(ctx context.Context, files []store.File, w store.Window) iter.Seq2[store.Body, error] {
	if err := f.fault("bodies"); err != nil {
		return func(yield func(store.Body, error) bool) { yield(store.Body{}, err) }
	}
	return f.Store.Bodies(ctx, files, w)
}

func (f faulty) SwapTasks(ctx context.Context, tasks []store.Task) ([]store.Version, error) {
	if err := f.fault("tasks"); err != nil {
		return nil, err
	}
	versions, err := f.Store.SwapTasks(ctx, tasks)
	return versions, errors.Join(err, f.fault("answer"))
}

// work runs one worker through so many of its pauses, and returns its log.
// A fault may end a step as a crash does, and then a new worker starts.
func (s *scene) work(pauses int, fault func(operation string) error) string {
	var log bytes.Buffer
	newWorker := func() *index.Worker {
		return &index.Worker{Store: faulty{s.store, fault}, Tables: s.tables, Log: zerolog.New(&log)}
	}
	worker := newWorker()
	for i := range 2 * pauses {
		// Hastening changes a task, so the worker gets a step in between to give back its own.
		if i%2 == 0 {
			s.hasten()
		}
		ended := make(chan bool)
		go func() {
			returned := false
			defer func() { ended <- returned }()
			_, _, _ = worker.Step(s.Context())
			returned = true
		}()
		if !<-ended {
			worker = newWorker()
		}
	}
	return log.String()
}

func noFault(string) error { return nil }

var errRefused = errors.New("refused")

func TestAFileThatKeepsFailingIsSetAside(t *testing.T) {
	for name, c := range map[string]struct {
		fail   func() error
		reason string
		stores func(*testing.T, func(*testing.T, teststore.Target))
	}{
		"an error": {func() error { return errRefused }, "indexing it kept failing", teststore.Each},
		"a panic":  {func() error { panic("refused") }, "indexing it kept failing", onSQLite},
		"a crash":  {func() error { runtime.Goexit(); return nil }, "ingest kept stopping while it indexed it", onSQLite},
	} {
		t.Run(name, func(t *testing.T) {
			c.stores(t, func(t *testing.T, target teststore.Target) {
				s := newScene(t, target)
				s.push(s.file(1, "new", 1, "a"), s.file(2, "old", 2, "b"))
				tries := 0
				fault := func(operation string) error {
					if operation != "entries of the old file" {
						return nil
					}
					tries++
					return c.fail()
				}
				log := s.work(8, fault)
				s.want("new 1/1", "a=1")
				s.wantBacklog(0, "2: "+c.reason)
				if !strings.Contains(log, `"session":"s","seq":2,"reason":"`+c.reason) {
					t.Errorf("the log is %s", log)
				}
				if strays, err := store.Collect(s.store.Owners(t.Context(), store.PartSearch, store.PartUsage)); len(strays) != 1 {
					t.Errorf("the probe left rows of %v, %v", strays, err)
				}

				// An hour later, only a file that is known to do no harm is read again.
				before := tries
				s.work(1, fault)
				if s.wantBacklog(0, "2: "+c.reason); (tries == before) != (name == "a crash") {
					t.Errorf("it was tried %d more times", tries-before)
				}
				_, err := index.Reindex(t.Context(), s.store, s.tables, false, func(index.Progress) {})
				s.ok(err)
				s.want("new 1/1", "old 2/1", "a=1", "b=2")
				s.wantBacklog(0)
			})
		})
	}
}

func onSQLite(t *testing.T, test func(*testing.T, teststore.Target)) { test(t, teststore.SQLite(t)) }

func TestAnOutageSetsNothingAside(t *testing.T) {
	failing := func(prefix string, err error) func(string) error {
		return func(operation string) error {
			if strings.HasPrefix(operation, prefix) {
				return err
			}
			return nil
		}
	}
	down := false
	for name, fault := range map[string]func(string) error{
		"of the search table": failing("entries", errRefused),
		"of the usage table":  failing("calls", errRefused),
		"of the files":        failing("bodies", errRefused),
		"of answers":          failing("answer", errRefused),
		"under load":          failing("entries of the old file", store.ErrOverloaded),
		"that begins with each attempt, and outlasts its release": func(operation string) error {
			if down = down || operation == "bodies"; !down {
				return nil
			}
			down = operation != "tasks"
			return errRefused
		},
	} {
		t.Run(name, func(t *testing.T) {
			s := newScene(t, teststore.SQLite(t))
			s.push(s.file(1, "old", 1, "a"))
			s.work(12, fault)
			s.wantBacklog(1)
			s.work(1, noFault)
			s.want("old 1/1", "a=1")
		})
	}
}

func TestALostFileIsSetAsideUntilItIsBack(t *testing.T) {
	s := newScene(t, teststore.SQLite(t))
	s.register()
	lost := s.file(1, "old", 1, "a")
	s.push(lost)
	s.ok(s.store.DeleteFiles(t.Context(), storetest.FilesOf(lost)))
	s.work(6, noFault)
	s.wantBacklog(0, "1: the store has lost it")
	_, err := s.store.PutFiles(t.Context(), []store.Upload{lost})
	s.ok(err)
	s.work(1, noFault)
	s.wantBacklog(0)
	s.want("old 1/1", "a=1")
}

func TestANewTableTriesAFileThatWasSetAside(t *testing.T) {
	target := teststore.SQLite(t)
	s := newScene(t, target)
	s.push(s.file(1, "old", 1, "a"))
	s.work(7, func(operation string) error {
		if operation == "bodies" {
			runtime.Goexit()
		}
		return nil
	})
	s.wantBacklog(0, "1: ingest kept stopping while it indexed it")
	s = s.upgrade(target, laterBuild(1, "first"))
	for range 3 {
		s.ok(s.step(s.store))
	}
	s.wantBacklog(0)
	s.want("old 1/1", "a=1")
}
