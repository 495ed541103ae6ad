package storetest

import (
	"fmt"
	"strings"

	"parley/shared/store"
)

func indexTests() []test {
	return []test{
		{"terms match whole and side by side, whatever they hold", testTerms},
		{"a beginning matches every term that has it, however many", testBeginnings},
		{"a large entry matches as a small one does", testLargeEntry},
		{"entries that share a time are each read once", testEntryPages},
		{"an entry replaces its like, and another copy's can be withdrawn", testEntryCopies},
		{"a call is written only at its version", testCallVersions},
		{"calls are found by any holder, and summed under their owner", testCallHolders},
		{"usage is summed by the days of a zone", testUsageDays},
		{"a project is written only at its version, found by its name, and removed with its session", testProjects},
		{"a task is changed and removed only at its version", testTasks},
		{"a task that is set aside is counted and listed apart", testSetAside},
		{"the removal of a session takes its derived rows and untouched tasks, but not its usage", testDerivedRemoval},
	}
}

func (x *fixture) scope() store.Scope { return store.Scope{Services: []string{x.service}} }

func (x *fixture) seqKey(session string, seq int64) store.SeqKey {
	return store.SeqKey{SessionKey: store.SessionKey{Sender: x.sender("i"), Session: session}, Seq: seq}
}

func (x *fixture) entry(session string, row int64, terms string) store.Entry {
	return store.Entry{SeqKey: x.seqKey(session, 1), Row: row, Digest: "d", Time: noon, Terms: terms}
}

// rows finds the entries that hold a phrase.
func (x *fixture) rows(phrase string, choices ...[]string) []int64 {
	x.Helper()
	q := store.EntryQuery{Scope: x.scope(), Span: store.Always, Phrases: [][]string{strings.Fields(phrase)}, Choices: choices}
	return each(all(x, x.r.Entries(x.Context(), store.PartSearch, q)), func(e store.Entry) int64 { return e.Row })
}

func (x *fixture) backlog() (files int64) {
	x.Helper()
	for _, b := range all(x, x.r.Backlogs(x.Context(), x.scope())) {
		files += b.Files
	}
	return files
}

func testTerms(x *fixture) {
	terms := append(strings.Split("!\"#$%&'()*+,-./:;<=>?@[\\]^_`{|}~配😀\ufffd", ""), "é", "e", "kind:a", "kind", "not", "near", strings.Repeat("z", store.MaxTermBytes))
	var entries []store.Entry
	for i, term := range terms {
		entries = append(entries, x.entry("s", int64(i), "a "+term+" b"))
	}
	x.ok(x.w.PutEntries(x.Context(), store.PartSearch, entries))
	for i, term := range terms {
		x.equal(term, x.rows(term), []int64{int64(i)})
		x.equal("a "+term+" b", x.rows("a "+term+" b"), []int64{int64(i)})
	}
	x.equal("terms apart", x.rows("a b"), []int64{})
	x.equal("choices", x.rows("a", []string{"!", `"`, "#"}, []string{"#", "!"}), []int64{2, 0})
}

func testBeginnings(x *fixture) {
	var many strings.Builder
	for i := range 5000 {
		fmt.Fprint(&many, "abc", i, " ")
	}
	entries := []store.Entry{x.entry("s", 1, many.String()), x.entry("s", 2, "abcz one"), x.entry("s", 3, "abc жуки"), x.entry("s", 4, "ab :abc zabc one")}
	x.ok(x.w.PutEntries(x.Context(), store.PartSearch, entries))
	for beginnings, want := range map[string][]int64{"abc": {3, 2, 1}, "abc one": {2}, "жук": {3}, "abcd": {}} {
		q := store.EntryQuery{Scope: x.scope(), Span: store.Always, Beginnings: strings.Fields(beginnings)}
		x.equal(beginnings, each(all(x, x.r.Entries(x.Context(), store.PartSearch, q)), func(e store.Entry) int64 { return e.Row }), want)
	}
}

func testLargeEntry(x *fixture) {
	words := make([]string, 100_000)
	for i := range words {
		words[i] = fmt.Sprint("w", i)
	}
	large := x.entry("s", 1, strings.Join(words, " "))
	x.ok(x.w.PutEntries(x.Context(), store.PartSearch, []store.Entry{large, x.entry("s", 2, "w0 other"), x.entry("s", 3, store.AnyTerms)}))
	x.equal("its two ends", x.rows("w0 w1", []string{"absent", "w99999"}), []int64{3, 1})
	x.equal("one end, and what it lacks", x.rows("w0", []string{"other"}), []int64{3, 2})
	x.equal("terms apart", x.rows("w0 w2"), []int64{3})
	// An adapter may cut the terms, as SQLite's does at this size.
	cut := strings.Count(large.Terms[:256<<10], " ")
	for i := cut - 2*store.MaxPhraseTerms; i <= cut; i++ {
		x.equal("a phrase from "+words[i], x.rows(strings.Join(words[i:i+store.MaxPhraseTerms], " ")), []int64{3, 1})
	}
	small := x.entry("s", 1, "small")
	small.Digest = "first"
	x.ok(x.w.PutEntries(x.Context(), store.PartSearch, []store.Entry{small}))
	x.equal("after another copy has replaced it", x.rows("w99999"), []int64{3})
}

func testEntryPages(x *fixture) {
	var entries, want []store.Entry
	for i := int64(manyPages); i > 0; i-- {
		e := x.entry(fmt.Sprint("s", i%2), i/2, "word")
		e.Values = map[string]string{fmt.Sprint("use.", i): "Bash"}
		entries, e.Terms = append(entries, e), ""
		want = append(want, e)
	}
	x.ok(x.w.PutEntries(x.Context(), store.PartSearch, entries))
	q := store.EntryQuery{Scope: x.scope(), Span: store.Span{From: noon, To: noon}, Phrases: [][]string{{"word"}}, PageSize: 3}
	x.equal("entries", all(x, x.r.Entries(x.Context(), store.PartSearch, q)), want)
	q.After = &want[manyPages-4]
	x.equal("entries after one", all(x, x.r.Entries(x.Context(), store.PartSearch, q)), want[manyPages-3:])
	q.Span.From++
	x.equal("entries at another time", all(x, x.r.Entries(x.Context(), store.PartSearch, q)), []store.Entry{})
}

func testEntryCopies(x *fixture) {
	x.ok(x.w.PutEntries(x.Context(), store.PartSearch, []store.Entry{x.entry("s", 1, "any old"), x.entry("s", 2, "any old"), x.entry("t", 3, "any old")}))
	first := x.entry("s", 1, "any new")
	first.Digest = "first"
	x.ok(x.w.PutEntries(x.Context(), store.PartSearch, []store.Entry{first}))
	x.equal("old terms", x.rows("old"), []int64{3, 2})
	x.ok(x.w.DeleteEntries(x.Context(), store.PartSearch, first.SeqKey, first.Digest))
	x.equal("what stays", x.rows("any"), []int64{3, 1})
}

func testTasks(x *fixture) {
	ctx := x.Context()
	tasks := []store.Task{
		{SeqKey: x.seqKey("s", 2), Bytes: 7, Queued: arrival(1), Due: arrival(-9)},
		{SeqKey: x.seqKey("s", 1), Bytes: 7, Queued: arrival(2), Due: arrival(-8)},
	}
	versions, err := x.w.PutTasks(ctx, tasks)
	x.ok(err)
	tasks[0].Version, tasks[1].Version = versions[0], versions[1]
	due := func(at, limit int) []store.Task {
		due, err := x.w.DueTasks(ctx, arrival(at), limit)
		x.ok(err)
		return due
	}
	x.equal("due tasks", due(-8, 9), tasks)
	x.equal("the oldest", due(-8, 1), tasks[:1])

	tasks[0].Due, tasks[0].Attempts = arrival(1000), 1
	for _, wins := range []bool{true, false} {
		versions, err = x.w.SwapTasks(ctx, tasks[:1])
		x.ok(err)
		x.equal("a lease wins", versions[0] != "", wins)
	}
	x.equal("tasks without a lease", due(-8, 9), tasks[1:])
	x.ok(x.w.DeleteTasks(ctx, tasks))
	x.equal("the backlog without the task that had not changed", x.backlog(), int64(1))
}

func testSetAside(x *fixture) {
	aside := store.Task{SeqKey: x.seqKey("s", 2), Queued: arrival(1), Due: arrival(9), Strikes: 3, SetAside: "why"}
	versions, err := x.w.PutTasks(x.Context(), []store.Task{aside, {SeqKey: x.seqKey("s", 1), Due: arrival(9)}, {SeqKey: x.seqKey("s", store.WholeSession), Due: arrival(9)}})
	x.ok(err)
	aside.Version = versions[0]
	x.equal("the backlog", all(x, x.r.Backlogs(x.Context(), x.scope())), []store.Backlog{{Sender: aside.Sender, Files: 1, Sessions: 1, SetAside: 1}})
	x.equal("the tasks", all(x, x.r.SetAside(x.Context(), x.scope())), []store.Task{aside})
}

func testDerivedRemoval(x *fixture) {
	ctx := x.Context()
	for i, session := range []string{"gone", "kept"} {
		x.ok(x.w.PutEntries(ctx, store.PartSearch, []store.Entry{x.entry(session, int64(i), "word")}))
		x.putCalls(x.call(session, "c", store.Figures{Time: noon}))
		_, err := x.w.PutTasks(ctx, []store.Task{{SeqKey: x.seqKey(session, 1), Due: arrival(9)}, {SeqKey: x.seqKey(session, 2), Due: arrival(9), Attempts: 1}})
		x.ok(err)
	}
	x.put(x.data("i", "filed", 1, "a"), x.round("i", "c", 1, "b"))
	x.ok(x.w.DeleteSessionFiles(ctx, x.session("i", "gone")))
	x.equal("entries", x.rows("word"), []int64{1})
	x.equal("the calls of the session that went", len(all(x, x.r.Calls(ctx, x.service, store.HeldBy("gone")))), 1)
	x.equal("backlog", x.backlog(), int64(3))
	for parts, want := range map[[2]store.Part][]string{
		{store.PartFiles, store.PartSearch}: {"filed 1", "kept 0"}, {store.PartRounds, store.PartHeads}: {"c 1"},
	} {
		var names []string
		for _, o := range all(x, x.r.Owners(ctx, parts[:]...)) {
			if o.Service == x.service {
				names = append(names, fmt.Sprint(o.Name, " ", o.Bytes))
			}
		}
		x.equal("owners", names, want)
	}
}
