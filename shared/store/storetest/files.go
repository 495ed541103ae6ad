package storetest

import (
	"errors"
	"math"
	"slices"
	"strconv"
	"strings"
	"sync"
	"sync/atomic"
	"time"

	"parley/shared/store"
)

func fileTests() []test {
	return []test{
		{"a file comes back with every field", testFileFields},
		{"a repeat changes nothing and gives a round's first delivery", testRepeats},
		{"a repeat repairs a corrupt body once, and keeps the first arrival", testRepair},
		{"of rival deliveries exactly one is the first", testRivalDeliveries},
		{"copies are kept, the earliest arrival and then the lowest digest first", testCopies},
		{"a file query selects by instance, range and numbers", testFileQuery},
		{"a tally is that of the listed files", testFileTally},
		{"more than 10,000 files of one instant each come once, and can be deleted", testManyFiles},
		{"any number and any time is kept exactly", testExtremeNumbers},
		{"an over-long attribute is kept whole", testLongAttributes},
		{"deletes take exactly what they name", testDeletes},
		{"a remover whose mark has changed deletes nothing", testOvertakenRemover},
		{"a delete of many owners takes exactly theirs", testDeletesOfManyOwners},
	}
}

func testFileFields(x *fixture) {
	data, round := x.data("i", "same", 1, "data"), x.round("i", "same", 1, "round")
	round.Session, round.Kind = "", ""
	sent := []store.Upload{round, data}
	sent[1].Arrived = data.Arrived.Add(999 * time.Nanosecond).In(time.FixedZone("", 19800))
	stored := x.put(sent...)
	x.equal("outcomes", stored, []store.Stored{{File: round.File}, {File: data.File}})
	for _, u := range []store.Upload{data, round} {
		x.equal("full", x.files(u.Format, "same"), FilesOf(u))
		got := all(x, x.r.Files(x.Context(), store.FileQuery{Service: x.service, Format: u.Format, Owner: "same"}))
		x.equal("listed", got, []store.File{listed(u.File)})
		x.equal("zone of the arrival", got[0].Arrived.Location().String(), "UTC")
	}
}

func testFileTally(x *fixture) {
	late := x.data("j", "s", 2, "a later copy")
	late.Arrived = arrival(7)
	x.put(x.data("i", "s", 1, "one"), x.data("i", "s", 2, "and two"), late, x.data("i", "s", 3, "three"), x.data("i", "other", 1, "other"), x.round("i", "s", 1, "round"))
	for _, c := range []struct {
		q     store.FileQuery
		files int64
	}{
		{store.FileQuery{Format: store.SessionData}, 4},
		{store.FileQuery{Format: store.SessionData, Instance: "i", From: 2}, 2},
		{store.FileQuery{Format: store.SessionData, From: 1, Through: 2}, 3},
		{store.FileQuery{Format: store.SessionFlow}, 1},
		{store.FileQuery{Format: store.SessionFlow, From: 2}, 0},
	} {
		c.q.Service, c.q.Owner = x.service, "s"
		var want store.FileTally
		for _, f := range all(x, x.r.Files(x.Context(), c.q)) {
			want.Add(&f)
		}
		got, err := x.r.TallyFiles(x.Context(), c.q)
		x.equal("the tally", []any{got, got.Files, err}, []any{want, c.files, nil})
	}
}

func testRepeats(x *fixture) {
	data, round := x.data("i", "s", 1, "data"), x.round("i", "c", 1, "round")
	repeats := each(x.put(data, round, data), func(s store.Stored) bool { return s.Repeat })
	x.equal("repeats within one call", repeats, []bool{false, false, true})

	laterData, laterRound, fresh := data, round, x.data("i", "s", 2, "fresh")
	laterData.Time, laterData.Arrived = noon+1, arrival(5)
	laterRound.Time, laterRound.Arrived, laterRound.Summary.Title = noon+1, arrival(5), "another"
	stored := x.put(laterRound, fresh, laterData)
	x.equal("round and new file", stored[:2], []store.Stored{{File: round.File, Repeat: true}, {File: fresh.File}})
	x.equal("data file is a repeat", stored[2].Repeat, true)
	x.equal("data files", x.files(store.SessionData, "s"), FilesOf(data, fresh))
	x.equal("rounds", x.files(store.SessionFlow, "c"), FilesOf(round))
}

func testRepair(x *fixture) {
	good := []store.Upload{x.data("i", "s", 1, "data"), x.round("i", "c", 1, "round"), x.data("i", "s", 2, "sound")}
	bad := slices.Clone(good)
	bad[0].Packed, bad[1].Packed = store.Packed("not zstd"), store.Pack([]byte("other"))
	x.put(bad...)
	again := append(slices.Clone(good), good[0])
	for i := range again {
		again[i].Arrived = arrival(5)
	}
	repaired := func(s store.Stored) bool { return s.Repaired }
	x.equal("repaired", each(x.put(again...), repaired), []bool{true, true, false, false})
	x.equal("by bad bodies", each(x.put(bad...), repaired), []bool{false, false, false})
	x.equal("data files", x.files(store.SessionData, "s"), FilesOf(good[0], good[2]))
	x.equal("rounds", x.files(store.SessionFlow, "c"), FilesOf(good[1]))
	for _, u := range good {
		x.expectBodies(FilesOf(u), store.Window{Files: 1, Bytes: 100})
	}
}

func testRivalDeliveries(x *fixture) {
	var firsts atomic.Int32
	var rivals sync.WaitGroup
	outcomes := make([]store.File, 6)
	for i := range outcomes {
		rivals.Go(func() {
			u := x.round("i", "c", 1, "round")
			u.Arrived = arrival(i)
			stored, err := x.w.PutFiles(x.Context(), []store.Upload{u})
			if err != nil {
				x.Error(err)
				return
			}
			if outcomes[i] = stored[0].File; !stored[0].Repeat {
				firsts.Add(1)
			}
		})
	}
	rivals.Wait()
	x.equal("first deliveries", firsts.Load(), int32(1))
	x.equal("what each was told", outcomes, slices.Repeat(x.files(store.SessionFlow, "c"), len(outcomes)))
}

func testCopies(x *fixture) {
	late := x.data("a", "s", 1, "late")
	late.Arrived = arrival(1)
	sent := []store.Upload{late, x.data("b", "s", 1, "one"), x.data("a", "s", 1, "one"), x.data("a", "s", 1, "two"), x.data("a", "s", 2, "next")}
	x.put(sent...)
	want := slices.SortedFunc(slices.Values(FilesOf(sent...)), store.CompareFiles)
	x.equal("copies", x.files(store.SessionData, "s"), want)
	for _, f := range want {
		x.expectBodies([]store.File{f, sent[4].File}[:3-f.Number], store.Window{Files: 1, Bytes: 100})
	}
}

func testFileQuery(x *fixture) {
	x.put(append(x.series(6), x.data("other", "s", 4, "x"), x.data("i", "s", 0, "x"), x.data("i", "s", -1<<52, "opaque"), x.data("i", "t", 9, "x"), x.round("i", "s", 9, "x"))...)
	check := func(name string, q store.FileQuery, want ...int64) {
		x.Helper()
		q.Service, q.Format, q.Owner = x.service, store.SessionData, "s"
		for _, q.Full = range []bool{false, true} {
			x.equal(name, each(all(x, x.r.Files(x.Context(), q)), numberOf), want)
		}
	}
	check("all", store.FileQuery{}, -1<<52, 0, 1, 2, 3, 4, 4, 5, 6)
	check("one instance", store.FileQuery{Instance: "other"}, 4)
	check("unknown instance", store.FileQuery{Instance: "nobody"})
	check("from", store.FileQuery{From: 5}, 5, 6)
	check("both ends", store.FileQuery{From: 2, Through: 3}, 2, 3)
	check("empty range", store.FileQuery{From: 3, Through: 2})
	check("numbers", store.FileQuery{Numbers: []int64{6, 4, 99, 4}}, 4, 4, 6)
	check("numbers in a range", store.FileQuery{Numbers: []int64{1, 2, 6}, From: 2, Through: 5}, 2)
	check("no numbers", store.FileQuery{Numbers: []int64{}})
	long := []int64{5}
	for n := range int64(70_000) {
		long = append(long, 2-n)
	}
	check("a long list of numbers", store.FileQuery{Numbers: long}, 0, 1, 2, 5)
}

func testManyFiles(x *fixture) {
	// The copies of 1,000 lie across the end of a page.
	sent := append(x.series(10_050), x.data("i", "s", 1000, "copy"), x.data("j", "s", 1000, "copy"))
	x.put(sent...)
	q := store.FileQuery{Service: x.service, Format: store.SessionData, Owner: "s"}
	want := each(slices.SortedFunc(slices.Values(FilesOf(sent...)), store.CompareFiles), listed)
	if got := all(x, x.r.Files(x.Context(), q)); !slices.Equal(got, want) {
		x.Errorf("got %d files, want %d in order", len(got), len(want))
	}
	totals := all(x, x.r.Totals(x.Context(), x.service))
	x.equal("total", totals[0].DataFiles, int64(10_051))
	x.expectBodies(FilesOf(sent[:1100]...), store.Window{Files: 16, Bytes: 1 << 20})

	x.ok(x.w.DeleteFiles(x.Context(), FilesOf(sent[:manyPages]...)))
	x.equal("files left", len(all(x, x.r.Files(x.Context(), q))), len(sent)-manyPages)
	x.ok(x.w.DeleteSessionFiles(x.Context(), x.session("i", "s")))
	x.equal("the other instance's", x.files(store.SessionData, "s"), FilesOf(sent[len(sent)-1]))
}

func extremes() []int64 {
	return []int64{math.MinInt64, -62_135_596_800_001, -1, 0, 1, 253_402_300_800_000, 1<<53 + 1, math.MaxInt64 - 1, math.MaxInt64}
}

func testExtremeNumbers(x *fixture) {
	var sent []store.Upload
	for _, n := range extremes() {
		u := x.round("i", "c", n, "x")
		u.Time, u.FromTime, u.ThroughTime, u.ThroughSeq, u.Lines = n, n, n, n, n
		u.Summary.From, u.Summary.Steps, u.Summary.BashRuns = n, n, &n
		sent = append(sent, u)
	}
	x.put(sent...)
	q := store.FileQuery{Service: x.service, Format: store.SessionFlow, Owner: "c", From: math.MinInt64}
	x.equal("listed", all(x, x.r.Files(x.Context(), q)), each(FilesOf(sent...), listed))
	q.Full = true
	x.equal("full", all(x, x.r.Files(x.Context(), q)), FilesOf(sent...))
	q.Numbers = []int64{1 << 53, math.MaxInt64 - 1}
	x.equal("by number", each(all(x, x.r.Files(x.Context(), q)), numberOf), q.Numbers[1:])
	x.expectBodies(FilesOf(sent...), store.Window{Files: 1, Bytes: 100})

	key := store.HeadKey{Sender: x.sender("i"), Conversation: "c"}
	standings, err := x.r.RoundsIn(x.Context(), []store.HeadKey{key}, store.Span{From: math.MinInt64, To: math.MaxInt64 - 1})
	x.ok(err)
	x.equal("standing", standings, []store.ListRow{standingOf(key, FilesOf(sent[len(sent)-2])...)})
	x.ok(x.w.DeleteRounds(x.Context(), x.head("i", "c", noon)))
	q.Numbers = nil
	x.equal("after deleting", all(x, x.r.Files(x.Context(), q)), []store.File{})
}

func testLongAttributes(x *fixture) {
	long := strings.Repeat("配", 20_000)
	sent := []store.Upload{x.round("i", "c", 1, "x"), x.round("i", "c", 2, "x"), x.round("i", "c", 3, "x"), x.round("i", "c", 4, "x")}
	sent[0].Name, sent[1].Kind, sent[2].Session = long, long, long
	u := &sent[3]
	u.Path, u.FormatVersion, u.Stream, u.Run, u.Summary.Title = long, long, long, long, strings.Repeat("t", store.MaxTitleBytes)
	// The longest name that has a doc value in Elasticsearch.
	u.Name = strings.Repeat("配", 8191)
	data := x.data("i", "s", 1, "x")
	data.Name = long
	x.put(append(sent, data)...)
	x.equal("full", x.files(store.SessionFlow, "c"), FilesOf(sent...))
	for _, want := range [][]store.File{FilesOf(sent...), FilesOf(data)} {
		q := store.FileQuery{Service: x.service, Format: want[0].Format, Owner: want[0].Owner()}
		x.equal("listed", all(x, x.r.Files(x.Context(), q)), each(want, listed))
	}
}

func testDeletes(x *fixture) {
	doomed, kept := x.data("i", "o", 1, "doomed"), x.data("i", "o", 1, "kept")
	otherData, otherRound := x.data("j", "o", 2, "x"), x.round("j", "o", 2, "x")
	round, neighbour := x.round("i", "o", 1, "x"), x.round("i", "p", 1, "x")
	x.put(doomed, kept, otherData, round, otherRound, neighbour)
	head := x.putHeads(x.head("i", "o", noon))[0]
	session := x.putSessions(x.session("i", "o"))[0]

	for range 2 {
		x.ok(x.w.DeleteFiles(x.Context(), FilesOf(doomed, x.round("i", "never", 1, "x"))))
		x.equal("after DeleteFiles", x.files(store.SessionData, "o"), FilesOf(kept, otherData))
	}
	for range 2 {
		x.ok(x.w.DeleteSessionFiles(x.Context(), session))
		x.equal("data files", x.files(store.SessionData, "o"), FilesOf(otherData))
		x.equal("rounds of that name", x.files(store.SessionFlow, "o"), FilesOf(round, otherRound))
	}
	for range 2 {
		x.ok(x.w.DeleteRounds(x.Context(), head))
		x.equal("rounds", x.files(store.SessionFlow, "o"), FilesOf(otherRound))
		x.equal("another conversation", x.files(store.SessionFlow, "p"), FilesOf(neighbour))
	}
	x.equal("head", x.heads(store.HeadQuery{}), []store.Head{head})
	x.equal("session", x.sessions(store.SessionQuery{}), []store.Session{session})
	x.equal("a deleted file is new again", x.put(doomed)[0].Repeat, false)
	x.expectBodies(FilesOf(doomed), store.Window{})
}

func testOvertakenRemover(x *fixture) {
	ctx := x.Context()
	head, session := x.putHeads(x.head("i", "o", noon))[0], x.putSessions(x.session("i", "o"))[0]
	rewritten := x.putHeads(head)[0]
	x.putSessions(session)
	wantChanged := func(what string, err error) {
		x.Helper()
		if !errors.Is(err, store.ErrMarkChanged) {
			x.Errorf("deleting %s gave %v", what, err)
		}
	}
	// Each kind is added in the reverse of the order of deleting, so that it is met first.
	_, err := x.w.PutTasks(ctx, []store.Task{{SeqKey: x.seqKey("o", 1), Due: arrival(9)}})
	x.ok(err)
	wantChanged("a task", x.w.DeleteSessionFiles(ctx, session))
	x.ok(x.w.PutEntries(ctx, store.PartSearch, []store.Entry{x.entry("o", 1, "word")}))
	wantChanged("an entry", x.w.DeleteSessionFiles(ctx, session))
	data, round := x.data("i", "o", 1, "x"), x.round("i", "o", 1, "x")
	x.put(data, round)
	wantChanged("a data file", x.w.DeleteSessionFiles(ctx, session))
	wantChanged("a round", x.w.DeleteRounds(ctx, head))
	x.ok(x.w.DeleteHeads(ctx, rewritten))
	wantChanged("a round without a head", x.w.DeleteRounds(ctx, rewritten))

	x.equal("the files", slices.Concat(x.files(store.SessionData, "o"), x.files(store.SessionFlow, "o")), FilesOf(data, round))
	x.equal("the entries", x.rows("word"), []int64{1})
	x.equal("the backlog", x.backlog(), int64(1))
}

func testDeletesOfManyOwners(x *fixture) {
	var heads []store.Head
	var sessions []store.Session
	var sent []store.Upload
	// Each instance keeps the owners that the other loses.
	for n := range 250 {
		owner, from := strconv.Itoa(n), []string{"i", "j"}[n%2]
		heads, sessions = append(heads, x.head(from, owner, noon)), append(sessions, x.session(from, owner))
		sent = append(sent, x.data("i", owner, 1, "x"), x.data("j", owner, 1, "x"), x.round("i", owner, 1, "x"), x.round("j", owner, 1, "x"))
	}
	x.put(sent...)
	heads, sessions = x.putHeads(heads...), x.putSessions(sessions...)
	counts := func(t store.SenderTotals) [2]int64 { return [2]int64{t.DataFiles, t.Rounds} }
	x.ok(errors.Join(x.w.DeleteRounds(x.Context()), x.w.DeleteSessionFiles(x.Context())))
	x.equal("after deleting none", each(all(x, x.r.Totals(x.Context(), x.service)), counts), [][2]int64{{250, 250}, {250, 250}})
	x.ok(errors.Join(x.w.DeleteRounds(x.Context(), heads...), x.w.DeleteSessionFiles(x.Context(), sessions...)))
	x.equal("after deleting half", each(all(x, x.r.Totals(x.Context(), x.service)), counts), [][2]int64{{125, 125}, {125, 125}})
}
