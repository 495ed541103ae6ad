package index_test

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"math"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"parley/shared/index"
	"parley/shared/store"
	"parley/shared/store/storetest"
	"parley/shared/store/storetest/teststore"
)

// scene is one session of a sender named after the test.
type scene struct {
	*testing.T
	store  store.Store
	tables []index.Table
	key    store.SessionKey
}

func (s *scene) ok(err error) {
	s.Helper()
	if err != nil {
		s.Fatal(err)
	}
}

// file has one record for each call, which says the word and puts out that many tokens.
func (s *scene) file(seq int64, word string, out int, calls ...string) store.Upload {
	body := `{"h":1,"schema":"sd/1","kind":"transcript","dialect":"d","src":"s","session":"s"}` + "\n"
	for _, call := range calls {
		body += fmt.Sprintf(`{"call":%q,"flags":["finished"],"usage":{"out":%d},"parts":[{"k":"text","text":%q}]}`+"\n", call, out, word)
	}
	return storetest.Upload(s.key.Sender, store.SessionData, s.key.Session, seq, body)
}

func (s *scene) push(uploads ...store.Upload) {
	s.Helper()
	_, err := s.store.PutFiles(s.Context(), uploads)
	s.ok(err)
	_, err = s.store.PutTasks(s.Context(), index.Tasks(storetest.FilesOf(uploads...), time.Now()))
	s.ok(err)
}

// hasten ends every lease and pause, and returns the backlog.
func (s *scene) hasten() []store.Task {
	s.Helper()
	tasks, err := s.store.DueTasks(s.Context(), time.Now().Add(2*time.Hour), 100)
	s.ok(err)
	for i := range tasks {
		tasks[i].Due = time.UnixMicro(0)
	}
	_, err = s.store.SwapTasks(s.Context(), tasks)
	s.ok(err)
	return tasks
}

// step is one step of a new worker.
func (s *scene) step(on store.Store) error {
	_, _, err := (&index.Worker{Store: on, Tables: s.tables}).Step(s.Context())
	return err
}

func (s *scene) drain() {
	s.Helper()
	for steps := 0; len(s.hasten()) > 0 || len(s.status().Gaps) > 0; steps++ {
		if s.ok(s.step(s.store)); steps > 10 {
			s.Fatal("the backlog does not empty")
		}
	}
}

// want describes all derived rows: "word seq/row" for an entry, and "call=out" for a call.
func (s *scene) want(rows ...string) {
	s.Helper()
	var got []string
	scope := store.Scope{Services: []string{s.key.Service}}
	for _, word := range []string{"new", "old"} {
		for e, err := range s.store.Entries(s.Context(), store.PartSearch, store.EntryQuery{Scope: scope, Span: store.Span{To: math.MaxInt64}, Phrases: [][]string{{word}}}) {
			s.ok(err)
			got = append(got, fmt.Sprintf("%s %d/%d", word, e.Seq, e.Row))
		}
	}
	var calls []string
	for c, err := range s.store.Calls(s.Context(), s.key.Service, store.HeldBy(s.key.Session), store.HeldBy("")) {
		s.ok(err)
		calls = append(calls, fmt.Sprintf("%s=%d", c.ID, c.Outcome().Out))
	}
	got = append(got, slices.Sorted(slices.Values(calls))...)
	if diff := cmp.Diff(rows, got); diff != "" {
		s.Errorf("derived rows (-want +got):\n%s", diff)
	}
}

// meddled is a store on which something happens once a worker has read its files,
// and before it writes. If the worker dies, that is straight after it has written.
type meddled struct {
	store.Store
	meanwhile func()
	dies      bool
}

var errDead = errors.New("the worker is dead")

func (m *meddled) PutEntries(ctx context.Context, table store.Part, entries []store.Entry) error {
	if table == store.PartSearch {
		m.meanwhile()
	}
	if err := m.Store.PutEntries(ctx, table, entries); err != nil || !m.dies {
		return err
	}
	return errDead
}

func (s *scene) stepWhile(dies bool, meanwhile func()) {
	s.Helper()
	if err := s.step(&meddled{s.store, meanwhile, dies}); errors.Is(err, errDead) != dies {
		s.Fatal(err)
	}
}

// remove ends as retention does, with the session's document.
func (s *scene) remove() {
	docs, err := s.store.GetSessions(s.Context(), []store.SessionKey{s.key})
	s.ok(err)
	s.ok(s.store.DeleteSessionFiles(s.Context(), docs...))
	s.ok(s.store.DeleteSessions(s.Context(), docs...))
}

func TestTheBacklog(t *testing.T) {
	teststore.Each(t, func(t *testing.T, target teststore.Target) {
		for name, test := range map[string]func(*scene){
			"a file done twice changes nothing":                   testTwice,
			"a first copy that is stored late displaces another":  testLateFirstCopy,
			"a leased task is left to its worker":                 testLease,
			"rows written after a removal are taken back":         testRemoval,
			"rows written after a deletion are owed an erasure":   testDeletion,
			"a session pushed again after a removal is whole":     testRebirth,
			"a task done under a removal mark loses no usage":     testMark,
			"the store's trouble does not break up later batches": testOutage,
			"stale answers do no lasting harm":                    testStale,
			"a task outlives its lost file until a reindex":       testLostFile,
			"a corrupt file holds up no other, and is set aside":  testCorrupt,
		} {
			t.Run(name, func(t *testing.T) {
				test(newScene(t, target))
			})
		}
	})
}

func testTwice(s *scene) {
	for _, f := range []store.Upload{s.file(2, "new", 2, "a"), s.file(1, "old", 1, "a"), s.file(1, "old", 1, "a"), s.file(0, "old", 9, "b")} {
		s.push(f)
		s.drain()
	}
	s.want("new 2/1", "old 1/1", "a=2")
}

func testLateFirstCopy(s *scene) {
	first := s.file(2, "new", 3, "c")
	first.Arrived = first.Arrived.Add(-time.Second)
	s.push(s.file(1, "new", 1, "a"), s.file(2, "old", 2, "a", "b"))
	// Another worker does the first copy before this one writes the second.
	s.stepWhile(false, func() {
		s.push(first)
		s.stepWhile(false, func() {})
	})
	s.drain()
	s.want("new 2/1", "new 1/1", "a=1", "c=3")
}

func testLease(s *scene) {
	s.push(s.file(1, "new", 1, "a"))
	began := time.Now()
	s.stepWhile(false, func() {
		if tasks, err := s.store.DueTasks(s.Context(), began.Add(time.Second), 1); len(tasks) > 0 || err != nil {
			s.Errorf("a rival finds %v, %v", tasks, err)
		}
	})
	s.want("new 1/1", "a=1")
}

func testRemoval(s *scene) {
	s.push(s.file(1, "old", 1, "a"))
	s.stepWhile(false, s.remove)
	s.want("a=1")

	s.push(s.file(1, "old", 1, "a"))
	s.stepWhile(true, s.remove)
	s.want("old 1/1", "a=1")
	s.drain()
	s.want("a=1")
}

// owed counts the erasures that a worker owes.
type owed struct {
	meddled
	erasures int
}

func (o *owed) OweErasure(context.Context) error {
	o.erasures++
	return nil
}

func testDeletion(s *scene) {
	s.push(s.file(1, "old", 1, "a"))
	on := &owed{meddled: meddled{Store: s.store, meanwhile: func() {
		tombstone := store.Session{SessionKey: s.key, Removal: store.Deleted}
		versions, err := s.store.PutSessions(s.Context(), []store.Session{tombstone})
		s.ok(err)
		tombstone.Version = versions[0]
		s.ok(s.store.DeleteSessionFiles(s.Context(), tombstone))
	}}}
	s.ok(s.step(on))
	if s.want("=1"); on.erasures == 0 {
		s.Errorf("the worker owes %d erasures", on.erasures)
	}
}

func testRebirth(s *scene) {
	s.push(s.file(1, "old", 1, "a", "b"))
	s.stepWhile(false, func() {
		s.remove()
		s.push(s.file(1, "new", 2, "a"), s.file(2, "new", 3, "c"))
		s.stepWhile(false, func() {})
	})
	s.drain()
	s.want("new 2/1", "new 1/1", "a=2", "b=1", "c=3")
}

func testMark(s *scene) {
	s.push(s.file(1, "old", 1, "a"))
	_, err := s.store.PutSessions(s.Context(), []store.Session{{SessionKey: s.key, Removal: store.Expiring}})
	s.ok(err)
	s.stepWhile(false, func() {})
	s.remove()
	s.want("a=1")
	if left := s.hasten(); len(left) > 0 {
		s.Errorf("the backlog is %v", left)
	}
}

func testOutage(s *scene) {
	var files []store.Upload
	for seq := range int64(20) {
		files = append(files, s.file(seq+1, "new", 1, "a"))
	}
	s.push(files...)
	failing := &meddled{s.store, func() {}, true}
	worker := index.Worker{Store: failing, Tables: index.Tables()}
	for range 4 {
		s.hasten()
		if _, _, err := worker.Step(s.Context()); !errors.Is(err, errDead) {
			s.Fatal(err)
		}
	}
	failing.dies = false
	s.hasten()
	for _, want := range []int{1, 19} {
		if finished, _, err := worker.Step(s.Context()); finished != want || err != nil {
			s.Errorf("a step finished %d files, not %d: %v", finished, want, err)
		}
	}
}

func testCorrupt(s *scene) {
	corrupt := s.file(2, "old", 2, "b")
	corrupt.Packed = store.Pack([]byte("other bytes"))
	s.push(s.file(1, "new", 1, "a"), corrupt, s.file(3, "new", 3, "c"))
	s.ok(s.step(s.store))
	s.want("new 3/1", "new 1/1", "a=1", "c=3")
	s.wantBacklog(0, "2: it is corrupt in the store")
	if _, err := index.Reindex(s.Context(), s.store, index.Tables(), false, func(index.Progress) {}); err == nil || !strings.Contains(err.Error(), "seq 2 of session s is corrupt") {
		s.Errorf("reindex says %v", err)
	}
	s.want("new 3/1", "new 1/1", "a=1", "c=3")
	s.wantBacklog(0, "2: it is corrupt in the store")
	s.remove()
	s.wantBacklog(0)
}

// stale is a store whose reads, from one of them on, go to a node that has nothing yet.
type stale struct {
	store.Store
	reads, from, through int
}

func (s *stale) hit() bool {
	s.reads++
	return s.from <= s.reads && s.reads <= s.through
}

func (s *stale) Files(ctx context.Context, q store.FileQuery) iter.Seq2[store.File, error] {
	if s.hit() {
		q.Numbers = []int64{}
	}
	return s.Store.Files(ctx, q)
}

func (s *scene) register() {
	_, err := s.store.PutSessions(s.Context(), []store.Session{{SessionKey: s.key, FirstArrival: time.Now().Add(-time.Second)}})
	s.ok(err)
}

func testStale(s *scene) {
	for from := 1; from <= 2; from++ {
		for _, through := range []int{from, 99} {
			s.register()
			s.push(s.file(1, "old", 1, "a"))
			s.drain()
			s.push(s.file(2, "new", 2, "b"))
			if err := s.step(&stale{s.store, 0, from, through}); err == nil {
				s.Errorf("reads %d to %d were stale, and the task passed for done", from, through)
			}
			s.drain()
			s.want("new 2/1", "old 1/1", "a=1", "b=2")
			s.remove()
		}
	}
}

func testLostFile(s *scene) {
	s.register()
	lost := s.file(2, "new", 2, "b")
	s.push(s.file(1, "old", 1, "a"), lost)
	s.ok(s.store.DeleteFiles(s.Context(), storetest.FilesOf(lost)))
	if err := s.step(s.store); err == nil || !strings.Contains(err.Error(), "parley reindex") || len(s.hasten()) == 0 {
		s.Errorf("the step says %v", err)
	}
	_, err := index.Reindex(s.Context(), s.store, index.Tables(), false, func(index.Progress) {})
	if s.ok(err); len(s.hasten()) > 0 {
		s.Error("reindex left the task")
	}
	s.want("old 1/1", "a=1")
}
