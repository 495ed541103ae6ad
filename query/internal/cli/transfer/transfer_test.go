package transfer_test

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"
	"sync/atomic"
	"testing"
	"time"

	"parley/query/internal/cli/transfer"
	"parley/shared/format/sessiondata"
	"parley/shared/lifecycle"
	"parley/shared/store"
	"parley/shared/store/storetest/teststore"
)

func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// site is a store with one service, in which a conversation has the session of its own id.
type site struct {
	store.Store
	t *testing.T
}

func sites(t *testing.T) (from, to site) {
	t.Parallel()
	return site{teststore.SQLite(t).Store, t}, site{teststore.SQLite(t).Store, t}
}

func toEachStore(t *testing.T, test func(t *testing.T, from, to site)) {
	t.Parallel()
	teststore.Each(t, func(t *testing.T, to teststore.Target) {
		test(t, site{teststore.SQLite(t).Store, t}, site{to.Store, t})
	})
}

func upload(instance, id string, format store.Format, number, second int64) store.Upload {
	body := fmt.Appendln(nil, id, format, number)
	f := store.File{
		Sender: store.Sender{Service: "s", Instance: instance}, Format: format, Session: id, Number: number, Path: "as sent",
		Digest: sessiondata.Digest(body), Bytes: int64(len(body)), Time: number, Arrived: time.Unix(second, 0).UTC(),
	}
	if format == store.SessionFlow {
		f.Conversation, f.Summary.Title = id, fmt.Sprint("title ", number)
	}
	return store.Upload{File: f, Packed: store.Pack(body)}
}

// push stores a data file and a round of each number, as ingest would at that Unix second.
func (s site) push(instance, id string, second int64, numbers ...int64) {
	for _, n := range numbers {
		data, round := upload(instance, id, store.SessionData, n, second), upload(instance, id, store.SessionFlow, n, second)
		must(s.PutFiles(s.t.Context(), []store.Upload{data, round}))
		arrive := func(first, last *time.Time) bool {
			if *last = data.Arrived; first.IsZero() {
				*first = data.Arrived
			}
			return true
		}
		s.changeSession(instance, id, func(d *store.Session) { arrive(&d.FirstArrival, &d.LastArrival) })
		s.changeHead(instance, id, func(h *store.Head) {
			arrive(&h.FirstArrival, &h.LastArrival)
			h.Stage = store.Hot
			h.Merge(&round.File)
		})
	}
}

func (s site) changeHead(instance, id string, change func(*store.Head)) {
	key := store.HeadKey{Sender: store.Sender{Service: "s", Instance: instance}, Conversation: id}
	must(store.UpdateHeads(s.t.Context(), s, []store.HeadKey{key}, func(h *store.Head) bool { change(h); return true }))
}

func (s site) changeSession(instance, id string, change func(*store.Session)) {
	key := store.SessionKey{Sender: store.Sender{Service: "s", Instance: instance}, Session: id}
	must(store.UpdateSessions(s.t.Context(), s, []store.SessionKey{key}, func(d *store.Session) bool { change(d); return true }))
}

func (s site) delete(id string) {
	must(0, lifecycle.Delete(s.t.Context(), s, lifecycle.Selector{Service: "s", Conversation: id}, func(int, int) {}))
}

func (s site) sweep(coldBefore, deleteBefore int64) {
	must(0, lifecycle.Sweep{
		Store: s, ColdBefore: time.Unix(coldBefore, 0), DeleteBefore: time.Unix(deleteBefore, 0), OnChange: func(lifecycle.Change) {}, OnProgress: func(int) {},
	}.Run(s.t.Context()))
}

func (s site) files() (all []store.File) {
	for format, part := range map[store.Format]store.Part{store.SessionData: store.PartFiles, store.SessionFlow: store.PartRounds} {
		for _, o := range must(store.Collect(s.Owners(s.t.Context(), part))) {
			all = append(all, must(store.Collect(s.Files(s.t.Context(), store.FileQuery{Service: o.Service, Instance: o.Instance, Format: format, Owner: o.Name, Full: true})))...)
		}
	}
	return all
}

// dump is all that a copy must carry over.
func (s site) dump() string {
	ctx := s.t.Context()
	var lines []string
	add := func(v any) { lines = append(lines, fmt.Sprintf("%+v", v)) }
	for _, f := range s.files() {
		add(f)
	}
	for _, h := range must(store.Collect(s.Heads(ctx, store.HeadQuery{}))) {
		h.Version, h.Claimed = "", time.Time{}
		add(h)
	}
	for _, d := range must(store.Collect(s.Sessions(ctx, store.SessionQuery{}))) {
		d.Version, d.Claimed = "", time.Time{}
		add(d)
	}
	add(must(store.Collect(s.Expiries(ctx))))
	add(must(store.Collect(s.Rejections(ctx, ""))))
	slices.Sort(lines)
	return strings.Join(lines, "\n")
}

// want needs exactly these files, each as its owner, format and number.
func (s site) want(files string) {
	s.t.Helper()
	var got []string
	for _, f := range s.files() {
		got = append(got, fmt.Sprint(f.Owner(), ".", f.Format, f.Number))
	}
	slices.Sort(got)
	if strings.Join(got, " ") != files {
		s.t.Errorf("the store holds %q, want %q", got, files)
	}
}

func (s site) head(id string) store.Head {
	return must(s.GetHeads(s.t.Context(), []store.HeadKey{{Sender: store.Sender{Service: "s", Instance: "a"}, Conversation: id}}))[0]
}

func (s site) copyFrom(from transfer.Source) transfer.Result {
	s.t.Helper()
	r := must(transfer.Copy(s.t.Context(), from, s.Store, func(transfer.Progress) {}))
	if !r.Settled {
		s.t.Errorf("the copy did not settle: %+v", r)
	}
	return r
}

func (s site) wantSameAs(from site) {
	s.t.Helper()
	if got, want := s.dump(), from.dump(); got != want {
		s.t.Errorf("the target has\n%s\nand the source\n%s", got, want)
	}
}

// dying fails the write of a number, and all after it.
type dying struct {
	store.Store
	left atomic.Int64
}

var errKilled = errors.New("killed")

func unlessKilled[In, Out any](ctx context.Context, d *dying, write func(context.Context, []In) ([]Out, error), in []In) ([]Out, error) {
	if len(in) > 0 && d.left.Add(-1) < 0 {
		return nil, errKilled
	}
	return write(ctx, in)
}

func (d *dying) PutHeads(ctx context.Context, in []store.Head) ([]store.Version, error) {
	return unlessKilled(ctx, d, d.Store.PutHeads, in)
}

func (d *dying) PutSessions(ctx context.Context, in []store.Session) ([]store.Version, error) {
	return unlessKilled(ctx, d, d.Store.PutSessions, in)
}

func (d *dying) PutTasks(ctx context.Context, in []store.Task) ([]store.Version, error) {
	return unlessKilled(ctx, d, d.Store.PutTasks, in)
}

func (d *dying) PutFiles(ctx context.Context, in []store.Upload) ([]store.Stored, error) {
	return unlessKilled(ctx, d, d.Store.PutFiles, in)
}

func TestACopyThatDiesAtAnyWriteIsFinishedByTheNext(t *testing.T) {
	from, _ := sites(t)
	from.push("a", "expired", 1, 1, 2)
	from.push("a", "cold", 10, 1)
	from.sweep(20, 5)
	from.push("a", "expired", 30, 3)
	from.push("a", "shared", 30, 1, 2)
	from.push("b", "shared", 31, 2, 3)
	from.push("a", "deleted", 30, 1)
	from.delete("deleted")
	other := upload("a", "other bytes", store.SessionData, 1, 32)
	other.Session = "shared"
	must(from.PutFiles(t.Context(), []store.Upload{other, upload("a", "shared", store.SessionData, -7, 30)}))
	must(0, from.PutRejections(t.Context(), []store.Rejection{{File: "f", Reason: "digest", Arrived: time.Unix(9, 0)}}))

	for writes, err := int64(0), errKilled; err != nil; writes++ {
		to := site{teststore.SQLite(t).Store, t}
		d := &dying{Store: to.Store}
		d.left.Store(writes)
		if _, err = transfer.Copy(t.Context(), from, d, func(transfer.Progress) {}); err != nil && !errors.Is(err, errKilled) {
			t.Fatal(err)
		}
		if h := to.head("shared"); h.Readable() && len(to.files()) < len(from.files()) {
			t.Errorf("after %d writes a conversation shows before its files", writes)
		}
		if r := to.copyFrom(from); int(r.Held.Files) != len(from.files()) || r.Deletions != 1 {
			t.Errorf("after %d writes: %+v", writes, r)
		}
		to.wantSameAs(from)
		if tasks := must(to.DueTasks(t.Context(), time.Now().Add(time.Minute), 100)); len(tasks) != 6 {
			t.Errorf("after %d writes the tasks are %v, want one for each seq", writes, tasks)
		}
	}
}

func TestASecondCopyKeepsWhatEachSideHasDoneSince(t *testing.T) {
	toEachStore(t, func(t *testing.T, from, to site) {
		from.push("a", "expired", 1, 1)
		from.push("a", "resumed", 1, 1)
		from.push("a", "cooled", 6, 1)
		for _, id := range []string{"both", "gone-here", "gone-there"} {
			from.push("a", id, 10, 1)
		}
		to.copyFrom(from)

		from.push("a", "resumed", 20, 2)
		from.push("a", "both", 20, 2)
		from.push("b", "gone-there", 20, 1)
		from.delete("gone-here")
		to.push("a", "both", 30, 3)
		to.delete("gone-there")
		to.sweep(8, 5)
		r := to.copyFrom(from)

		to.want("both.sd1 both.sd2 both.sd3 both.sf1 both.sf2 both.sf3 cooled.sd1 cooled.sf1 resumed.sd2 resumed.sf2")
		if h := to.head("both"); h.Summary.Title != "title 3" || h.LastArrival.Unix() != 30 || h.FirstArrival.Unix() != 10 {
			t.Errorf("the target's newer round was undone: %+v", h)
		}
		if to.head("cooled").Stage != store.Cold || to.head("expired").Version != "" || to.head("gone-here").Removal != store.Deleted {
			t.Errorf("a stage, an expiry or a deletion was undone:\n%s", to.dump())
		}
		if r.Copied.Files != 4 || r.Removed.Files != 8 || !r.Deleted {
			t.Errorf("%+v", r)
		}
	})
}

func TestADeletionDoesNotTakeWhatOnlyTheTargetHasReceived(t *testing.T) {
	toEachStore(t, func(t *testing.T, from, to site) {
		from.push("a", "c", 10, 1)
		from.delete("c")
		to.copyFrom(from)
		must(lifecycle.Undelete(t.Context(), to, lifecycle.Selector{Service: "s", Conversation: "c"}, func() {}))
		to.push("a", "c", 20, 1)
		before := to.dump()
		if r := to.copyFrom(from); len(r.Conflicts) != 1 || to.dump() != before {
			t.Errorf("%+v left\n%s", r, to.dump())
		}
	})
}

func TestWhatTheSourceHasUndeletedAndReceivedAgainIsNamed(t *testing.T) {
	from, to := sites(t)
	undelete := func(s site) {
		must(lifecycle.Undelete(t.Context(), s, lifecycle.Selector{Service: "s", Conversation: "c"}, func() {}))
	}
	from.push("a", "c", 10, 1)
	from.delete("c")
	to.copyFrom(from)
	undelete(from)
	from.push("a", "c", time.Now().Add(time.Hour).Unix(), 1)
	if r := to.copyFrom(from); len(r.Faults) == 0 {
		t.Errorf("%+v", r)
	}
	to.want("")
	undelete(to)
	to.copyFrom(from)
	to.wantSameAs(from)
}

func TestAHalfRemovedConversationIsCopiedAsItWillEnd(t *testing.T) {
	from, to := sites(t)
	mark := func(instance, id string, second int64, head store.Removal) {
		from.push(instance, id, 10, 1)
		from.changeHead(instance, id, func(h *store.Head) { h.Removal, h.Claimed = head, time.Unix(second, 0) })
		from.changeSession(instance, id, func(d *store.Session) { d.Removal, d.Claimed = store.Claimed, time.Unix(second, 0) })
	}
	mark("a", "undecided", 51, store.Claimed)
	mark("a", "expiring", 52, store.Expiring)
	mark("b", "expiring", 52, store.Claimed)
	mark("a", "deleted", 53, store.Deleted)
	to.copyFrom(from)
	to.want("undecided.sd1 undecided.sf1")
	left := must(lifecycle.ReadDecided(t.Context(), to, "")).Deletions()
	if fmt.Sprint(left) != "[{s a deleted [deleted]}]" || strings.Contains(to.dump(), "Removal:claimed") {
		t.Errorf("the target has\n%s", to.dump())
	}
}

// meddled runs a step before the first read of a body of each format.
type meddled struct {
	store.Store
	before map[store.Format]func()
}

func (m meddled) Bodies(ctx context.Context, files []store.File, w store.Window) iter.Seq2[store.Body, error] {
	if step := m.before[files[0].Format]; step != nil {
		delete(m.before, files[0].Format)
		step()
	}
	return m.Store.Bodies(ctx, files, w)
}

func TestADeletionInTheMiddleOfACopyLeavesNoFile(t *testing.T) {
	for _, format := range []store.Format{store.SessionData, store.SessionFlow} {
		for side := range 2 {
			t.Run(fmt.Sprint(format, side), func(t *testing.T) {
				from, to := sites(t)
				from.push("a", "c", 10, 1, 2)
				to.copyFrom(meddled{from.Store, map[store.Format]func(){format: func() { []site{from, to}[side].delete("c") }}})
				to.want("")
			})
		}
	}
}

func TestAPushInTheMiddleOfACopyIsCopiedToo(t *testing.T) {
	from, to := sites(t)
	from.push("a", "c", 10, 1)
	to.copyFrom(meddled{from.Store, map[store.Format]func(){store.SessionFlow: func() { from.push("a", "c", 20, 2) }}})
	to.wantSameAs(from)
}

func TestACorruptFileIsNamedUntilItIsRepaired(t *testing.T) {
	from, to := sites(t)
	bad := upload("a", "c", store.SessionData, 1, 10)
	bad.Packed = store.Pack([]byte("rotten"))
	must(from.PutFiles(t.Context(), []store.Upload{bad}))
	from.push("a", "c", 10, 2)
	for range 2 {
		if r := to.copyFrom(from); len(r.Faults) != 1 || !strings.Contains(r.Faults[0].Error(), "seq 1 of session c is corrupt") {
			t.Errorf("%+v", r)
		}
	}
	to.want("c.sd2 c.sf2")
	from.push("a", "c", 20, 1)
	if r := to.copyFrom(from); len(r.Faults) > 0 {
		t.Errorf("%+v", r)
	}
	to.wantSameAs(from)
}
