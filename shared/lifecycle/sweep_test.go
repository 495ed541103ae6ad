package lifecycle_test

import (
	"fmt"
	"slices"
	"testing"
	"time"

	"parley/shared/format/sessiondata"
	"parley/shared/lifecycle"
	"parley/shared/store"
	"parley/shared/store/storetest/teststore"
)

func must(t testing.TB, err error) {
	t.Helper()
	if err != nil {
		t.Fatal(err)
	}
}

// fill stores conversations of one round and one data file under each instance. The
// one numbered n last arrived at the Unix second n+1.
func fill(t testing.TB, s store.Store, conversations int, instances ...string) {
	t.Helper()
	body := []byte("not opened\n")
	var uploads []store.Upload
	var heads []store.Head
	var sessions []store.Session
	for n := range conversations {
		for _, instance := range instances {
			sender, id, at := store.Sender{Service: "s", Instance: instance}, fmt.Sprint("c", n), time.Unix(int64(n+1), 0)
			data := store.File{Sender: sender, Format: store.SessionData, Session: id, Number: 1, Digest: sessiondata.Digest(body), Bytes: int64(len(body)), Arrived: at}
			round := data
			round.Format, round.Conversation = store.SessionFlow, id
			head := store.Head{ListRow: store.ListRow{HeadKey: store.HeadKey{Sender: sender, Conversation: id}}, FirstArrival: at, LastArrival: at, Stage: store.Hot}
			head.Merge(&round)
			uploads = append(uploads, store.Upload{File: data, Packed: store.Pack(body)}, store.Upload{File: round, Packed: store.Pack(body)})
			heads = append(heads, head)
			sessions = append(sessions, store.Session{SessionKey: store.SessionKey{Sender: sender, Session: id}, FirstArrival: at, LastArrival: at})
		}
	}
	for batch := range slices.Chunk(uploads, 2000) {
		_, err := s.PutFiles(t.Context(), batch)
		must(t, err)
	}
	_, err := s.PutHeads(t.Context(), heads)
	must(t, err)
	_, err = s.PutSessions(t.Context(), sessions)
	must(t, err)
}

// sweep removes the first conversations, and cools those after them up to a number.
func sweep(t testing.TB, s store.Store, removed, cooledThrough int, dryRun bool) map[lifecycle.Action]int {
	t.Helper()
	changes := map[lifecycle.Action]int{}
	must(t, lifecycle.Sweep{
		Store: s, DryRun: dryRun, DeleteBefore: time.Unix(int64(removed+1), 0), ColdBefore: time.Unix(int64(cooledThrough+1), 0),
		OnChange: func(c lifecycle.Change) { changes[c.Action]++ }, OnProgress: func(int) {},
	}.Run(t.Context()))
	return changes
}

func TestASweepOfManyPagesChangesEachConversationOnce(t *testing.T) {
	teststore.Each(t, func(t *testing.T, target teststore.Target) {
		const all, removed, cooled = 450, 15, 400
		fill(t, target.Store, all, "a", "b", "c")
		for _, dryRun := range []bool{true, false} {
			changes := sweep(t, target.Store, removed, removed+cooled, dryRun)
			if len(changes) != 2 || changes[lifecycle.Expired] != removed || changes[lifecycle.Cooled] != cooled {
				t.Errorf("with DryRun %t, the changes were %v", dryRun, changes)
			}
		}
		cold, err := store.Collect(target.Store.Heads(t.Context(), store.HeadQuery{Stage: store.Cold}))
		must(t, err)
		totals, err := store.Collect(target.Store.Totals(t.Context(), "s"))
		must(t, err)
		if len(cold) != 3*cooled || totals[1].Rounds != all-removed || totals[1].DataFiles != all-removed {
			t.Errorf("%d heads are cold, and the totals are %+v", len(cold), totals)
		}
	})
}

// BenchmarkSweep takes 20,000 conversations through a sweep that finds nothing idle, one
// that removes a day's share of 30, and one that cools the rest. Run it with -benchtime 1x.
func BenchmarkSweep(b *testing.B) {
	const all = 20_000
	for name, open := range map[string]func(testing.TB) teststore.Target{"sqlite": teststore.SQLite, "elastic": teststore.Elastic} {
		b.Run(name, func(b *testing.B) {
			for b.Loop() {
				s := open(b).Store
				fill(b, s, all, "a")
				for _, step := range []struct {
					unit                   string
					removed, cooledThrough int
				}{{"s/scan", 0, 0}, {"s/remove-666", all / 30, 0}, {"s/cool-rest", 0, all}} {
					start := time.Now()
					sweep(b, s, step.removed, step.cooledThrough, false)
					b.ReportMetric(time.Since(start).Seconds(), step.unit)
				}
			}
		})
	}
}
