package index_test

import (
	"context"
	"fmt"
	"runtime"
	"strings"
	"testing"
	"time"

	"github.com/google/go-cmp/cmp"

	"parley/shared/costtest"
	"parley/shared/index/usage"
	"parley/shared/store"
	"parley/shared/store/storetest"
	"parley/shared/store/storetest/teststore"
)

// fileOf has these lines after its header.
func (s *scene) fileOf(seq int64, lines ...string) store.Upload {
	const header = `{"h":1,"schema":"sd/1","kind":"transcript","dialect":"d","src":"s","session":"s"}`
	return storetest.Upload(s.key.Sender, store.SessionData, s.key.Session, seq, header+"\n"+strings.Join(lines, "\n")+"\n")
}

// numbered repeats a format with a number for its verb, up to size bytes.
func numbered(format string, size int) string {
	var text []byte
	for i := int64(0); len(text) < size; i++ {
		text = fmt.Appendf(text, format, i)
	}
	return string(text)
}

// discarding keeps only the calls with some keys, and notes the most that was
// written at once and the most memory that was in use then.
type discarding struct {
	store.Store
	rows, mostRows int
	mostHeap       uint64
	meanwhile      func()
	kept           map[string]bool
}

func (d *discarding) note(rows int) {
	if d.rows += rows; rows > d.mostRows {
		var m runtime.MemStats
		runtime.GC()
		runtime.ReadMemStats(&m)
		d.mostRows, d.mostHeap = rows, max(d.mostHeap, m.HeapAlloc)
	}
}

func (d *discarding) PutEntries(_ context.Context, _ store.Part, entries []store.Entry) error {
	if d.note(len(entries)); d.meanwhile != nil {
		d.meanwhile()
	}
	return nil
}

func (d *discarding) GetCalls(ctx context.Context, keys []string) ([]store.Call, error) {
	calls := make([]store.Call, len(keys))
	for i, key := range keys {
		if calls[i].Key = key; d.kept[key] {
			kept, err := d.Store.GetCalls(ctx, keys[i:i+1])
			if err != nil {
				return nil, err
			}
			calls[i] = kept[0]
		}
	}
	return calls, nil
}

func (d *discarding) PutCalls(ctx context.Context, calls []store.Call) ([]store.Version, error) {
	d.note(len(calls))
	versions := make([]store.Version, len(calls))
	for i := range calls {
		if versions[i] = "discarded"; d.kept[calls[i].Key] {
			if _, err := d.Store.PutCalls(ctx, calls[i:i+1]); err != nil {
				return nil, err
			}
		}
	}
	return versions, nil
}

func TestACallsFragmentIsItsLastFinishedRecordWithAUsage(t *testing.T) {
	// The calls in between make the batch write after each of these records.
	for _, between := range []string{"", numbered(`{"call":"other%d"}`+"\n", 400<<10)} {
		s := newScene(t, teststore.SQLite(t))
		file := s.fileOf(3,
			`{"call":"a","model":"m","flags":["finished"],"usage":{"out":9}}`,
			between+`{"call":"a","flags":["finished"],"usage":{"out":159},"time":"1970-01-01T00:00:01Z"}`,
			between+`{"call":"a","flags":["finished"]}`,
			`{"call":"b","usage":{"out":9},"time":"0000-01-01T00:00:00Z"}`,
			`{"flags":["finished"],"usage":{"out":1}}`,
		)
		file.Time, file.Arrived = 5000, time.UnixMicro(7)
		gap := int64(strings.Count(between, "\n"))
		holder := store.Holder{Instance: s.key.Instance, Session: s.key.Session}
		want := map[string][]store.Fragment{
			"a": {{Holder: holder, Seq: 3, Row: 2 + gap, Arrived: 7, Since: 7, Figures: store.Figures{Time: 1000, Model: "m", Finished: true, Tokens: store.Tokens{Out: 159}}}},
			"b": {{Holder: holder, Seq: 3, Row: 4 + 2*gap, Arrived: 7, Since: 7, Figures: store.Figures{Time: 5000}}},
		}
		kept := map[string]bool{usage.Key(s.key.Service, s.key.Session, "a"): true, usage.Key(s.key.Service, s.key.Session, "b"): true}
		for range 2 {
			s.push(file)
			s.ok(s.step(&discarding{Store: s.store, kept: kept}))
			got := map[string][]store.Fragment{}
			for c, err := range s.store.Calls(t.Context(), "", store.HeldBy(s.key.Session)) {
				s.ok(err)
				got[c.ID] = c.Fragments
			}
			if diff := cmp.Diff(want, got); diff != "" {
				t.Errorf("with %d calls in between (-want +got):\n%s", gap, diff)
			}
		}
	}
}

func TestTheRowsOfAFileAreWrittenAFewAtATimeUnderALongerLease(t *testing.T) {
	costtest.SkipIfShort(t)
	s := newScene(t, teststore.SQLite(t))
	lines := numbered(`{"call":"call%d","parts":[{"k":"text","text":"a"}]}`+"\n", 8<<20)
	s.push(s.fileOf(1, lines))
	on := &discarding{Store: s.store, meanwhile: func() {
		if due, err := s.store.DueTasks(t.Context(), time.Now().Add(30*time.Second), 1); len(due) > 0 || err != nil {
			t.Errorf("a rival would soon find %v, %v", due, err)
		}
	}}
	s.ok(s.step(on))
	if want := 2 * strings.Count(lines, "\n"); on.rows != want || on.mostRows > 20_000 || on.mostHeap > 100<<20 {
		t.Errorf("wrote %d of %d rows, up to %d at once and with %d MiB in use", on.rows, want, on.mostRows, on.mostHeap>>20)
	}
	if left := s.hasten(); len(left) > 0 {
		t.Errorf("the backlog is %v", left)
	}
}

func TestWritingSomeRowsDoesNotShortenALongLease(t *testing.T) {
	s := newScene(t, teststore.SQLite(t))
	s.push(s.fileOf(1, numbered(`{"call":"call%d"}`+"\n", 400<<10)))
	tasks := s.hasten()
	tasks[0].Attempts = 10
	_, err := s.store.PutTasks(t.Context(), tasks)
	s.ok(err)
	began, writes := time.Now(), 0
	s.ok(s.step(&discarding{Store: s.store, meanwhile: func() {
		writes++
		if due, err := s.store.DueTasks(t.Context(), began.Add(9*time.Minute), 1); len(due) > 0 || err != nil {
			t.Errorf("a rival would find %v, %v", due, err)
		}
	}}))
	if writes < 2 {
		t.Errorf("%d writes", writes)
	}
}

func TestAFileHasAtMostAHundredModels(t *testing.T) {
	s := newScene(t, teststore.SQLite(t))
	s.push(s.fileOf(1, numbered(`{"call":"%d","model":"%[1]d"}`+"\n", 10_000)))
	s.drain()
	sums, err := store.Collect(s.store.Usage(t.Context(), store.UsageQuery{Span: store.Span{To: 1 << 62}}))
	if s.ok(err); len(sums) != 101 || sums[0].Model != "(over 100 models in a file)" {
		t.Errorf("%d models, the first %+v", len(sums), sums[0])
	}
}
