package storetest

import (
	"fmt"
	"math"
	"slices"
	"strings"
	"sync"

	"parley/shared/store"
)

func headTests() []test {
	return []test{
		{"a head comes back with every field", testHeadFields},
		{"a head is written and deleted only at its version", testHeadVersions},
		{"rival updates of a head all count", testRivalUpdates},
		{"a head query selects by each of its fields", testHeadQuery},
		{"a title is found in any case, and only as it is written", testTitles},
		{"a title keeps the keys of whole conversations", testTitledKeys},
		{"heads of one instant each come once, from any point on", testHeadPaging},
		{"rounds are counted, and those in a span come to what merging them gives", testRoundsIn},
	}
}

func (x *fixture) head(instance, conversation string, latest int64) store.Head {
	h := store.Head{FirstArrival: arrival(1), LastArrival: arrival(2), Stage: store.Hot}
	h.HeadKey = store.HeadKey{Sender: x.sender(instance), Conversation: conversation}
	round := x.round(instance, conversation, 1, "x").File
	round.Time = latest
	h.Merge(&round)
	return h
}

// putHeads returns the heads with their new versions, which a loser lacks.
func (x *fixture) putHeads(heads ...store.Head) []store.Head {
	x.Helper()
	versions, err := x.w.PutHeads(x.Context(), heads)
	x.ok(err)
	heads = slices.Clone(heads)
	for i := range heads {
		heads[i].Version = versions[i]
	}
	return heads
}

func (x *fixture) heads(q store.HeadQuery) []store.Head {
	x.Helper()
	q.Service = x.service
	return all(x, x.r.Heads(x.Context(), q))
}

func (x *fixture) getHeads(heads ...store.Head) []store.Head {
	x.Helper()
	got, err := x.r.GetHeads(x.Context(), each(heads, func(h store.Head) store.HeadKey { return h.HeadKey }))
	x.ok(err)
	return got
}

func bare(h store.Head) store.Head {
	return store.Head{ListRow: store.ListRow{HeadKey: h.HeadKey}}
}

func testHeadFields(x *fixture) {
	full := x.head("i", "full", noon)
	full.Summary.Title = strings.Repeat("é", store.MaxTitleBytes/2)
	full.Time, full.Earliest, full.Sessions, full.Stage, full.Removal = noon-1, noon-2, []string{"a", "b"}, store.Cold, store.Deleted
	full.Claimed = arrival(17)
	stored := x.putHeads(full, bare(x.head("i", "bare", 0)))
	absent := bare(x.head("i", "absent", 0))
	x.equal("by key", x.getHeads(stored[1], absent, stored[0]), []store.Head{stored[1], absent, stored[0]})
	x.equal("by search", x.heads(store.HeadQuery{}), stored)
}

func testHeadVersions(x *fixture) {
	fresh := x.head("i", "c", noon)
	first := x.putHeads(fresh)[0]
	first.Round = 2
	second := x.putHeads(first)[0]
	if first.Version == "" || second.Version == "" || first.Version == second.Version {
		x.Fatalf("versions %q and %q", first.Version, second.Version)
	}
	first.Round = 3
	mixed := x.putHeads(first, x.head("i", "d", noon-1))
	x.equal("a stale write", mixed[0].Version, store.Version(""))
	x.equal("a second creation", x.putHeads(fresh)[0].Version, store.Version(""))
	x.equal("the winners", x.heads(store.HeadQuery{}), []store.Head{second, mixed[1]})

	x.ok(x.w.DeleteHeads(x.Context(), fresh, first))
	x.equal("after stale deletes", x.heads(store.HeadQuery{}), []store.Head{second, mixed[1]})
	x.ok(x.w.DeleteHeads(x.Context(), first, second, second))
	x.equal("after the delete", x.heads(store.HeadQuery{}), mixed[1:])
	x.equal("a write over the deleted head", x.putHeads(second)[0].Version, store.Version(""))
	again := x.putHeads(fresh)[0]
	x.equal("a write from its former life", x.putHeads(first)[0].Version, store.Version(""))
	x.equal("the head made again", x.getHeads(fresh), []store.Head{again})
}

func testRivalUpdates(x *fixture) {
	const rivals, updates = 4, 5
	heads := []store.Head{x.head("i", "c", 0), x.head("i", "d", 0)}
	var group sync.WaitGroup
	for range rivals {
		group.Go(func() {
			for range updates {
				count := func(h *store.Head) bool { h.Round++; return true }
				if _, err := store.UpdateHeads(x.Context(), x.w, []store.HeadKey{heads[0].HeadKey, heads[1].HeadKey}, count); err != nil {
					x.Error(err)
				}
			}
		})
	}
	group.Wait()
	x.equal("counts", each(x.getHeads(heads...), func(h store.Head) int64 { return h.Round }), []int64{rivals * updates, rivals * updates})
}

func testHeadQuery(x *fixture) {
	a, b, c, d := x.head("i", "a", 30), x.head("j", "a", 30), x.head("i", "b", 20), x.head("i", "c", -10)
	a.Sessions, b.Stage, c.Earliest, d.Removal = []string{"former"}, store.Cold, 5, store.Expiring
	a.Summary.From, b.Summary.From = 0, 3
	a = x.putHeads(a, b, c, d)[0]
	a.Sessions = []string{"p", "q"}
	x.putHeads(a)
	check := func(q store.HeadQuery, want string) {
		x.Helper()
		got := each(x.heads(q), func(h store.Head) string { return h.Instance + h.Conversation })
		x.equal(fmt.Sprintf("%.200s", fmt.Sprintf("%+v", q)), strings.Join(got, " "), want)
	}
	check(store.HeadQuery{}, "ia ja ib ic")
	check(store.HeadQuery{Instance: "j"}, "ja")
	check(store.HeadQuery{Conversations: []string{"c", "a", "z"}}, "ia ja ic")
	check(store.HeadQuery{Sessions: []string{"q", "p"}}, "ia")
	check(store.HeadQuery{Sessions: []string{"former"}}, "")
	check(store.HeadQuery{Latest: &store.Span{From: -10, To: 20}}, "ib ic")
	check(store.HeadQuery{Earliest: &store.Span{From: 5, To: 19}}, "ib")
	check(store.HeadQuery{Stage: store.Cold}, "ja")
	check(store.HeadQuery{Services: []string{x.service, "z"}, Instances: []string{"j", "z"}}, "ja")
	check(store.HeadQuery{Services: []string{"z"}}, "")
	check(store.HeadQuery{Readable: true}, "ia ja ib")
	check(store.HeadQuery{BeganBy: new(int64(5))}, "ja ib ic")
	check(store.HeadQuery{BeganBy: new(int64(2))}, "ic")
	check(store.HeadQuery{Stage: store.Hot, After: &a.ListRow}, "ib ic")
	check(store.HeadQuery{PageSize: 1}, "ia ja ib ic")
	names := []string{"b", "s"}
	for i := len(names); i < store.MaxTerms; i++ {
		names = append(names, fmt.Sprint(i))
	}
	check(store.HeadQuery{Conversations: names, Sessions: names}, "ib")
	everywhere := all(x, x.r.Heads(x.Context(), store.HeadQuery{Sessions: []string{"q"}}))
	x.equal("in any service", len(everywhere), 1)
	x.putHeads(x.head("i", "bé", 2), x.head("i", "B", 1))
	check(store.HeadQuery{Prefix: "b"}, "ib ibé")
	check(store.HeadQuery{Prefix: "*"}, "")
	check(store.HeadQuery{Prefix: "%"}, "")
}

func testTitles(x *fixture) {
	titles := []string{
		"E\u0301cla\u0300ir",
		"", "Fix the Build", "ÉCLAIR", "İSTANBUL ıi", "300 \u212a", "ΟΔΟΣ", "οδος", "ǅ ſ", "𐐀𐐁", "two\nlines", "a\x00b", "\ufffd",
		"50% of_it", "a*b?c", "a.b", "axb", `C:\dir\w+`, `[a-z]{2}^(x|y)$`, `"@#&~<1-5>`, strings.Repeat("aB", 300) + "c", strings.Repeat("ka", 100),
	}
	var heads []store.Head
	for i, title := range append(titles, strings.Repeat("-", 9000)+"Needle") {
		heads = append(heads, x.head("i", fmt.Sprint(i), int64(-i)))
		heads[i].Summary.Title = title
	}
	x.putHeads(heads...)
	x.equal("titles with either sigma", len(slices.DeleteFunc(slices.Clone(titles), func(title string) bool { return !store.NewTitleFilter("οδος").Matches(title) })), 2)
	// An over-long title is the only one that the stores under test cannot rule out.
	long := heads[len(titles)].Summary.Title
	for _, text := range append(titles[1:], "BUILD", "éclair", "istanbul", "I", "ı", "0 k", "σ", "ς", "ǆ", "s", "𐐩", "O\nL", "\x00", "\xff",
		"%", "_", "*", "?", ".", ".*", "\\", "\\w", "\\d", "[", "]", "^", "a-z", "5", "needle", "nothing") {
		filter := store.NewTitleFilter(text)
		want := slices.DeleteFunc(append(slices.Clone(titles), long), func(title string) bool { return !filter.Matches(title) })
		got := each(x.heads(store.HeadQuery{Title: filter}), func(h store.Head) string { return h.Summary.Title })
		x.equal(fmt.Sprintf("titles with %.40q", text), slices.DeleteFunc(got, func(title string) bool { return title == long && !filter.Matches(title) }), want)
	}
	either := each(x.heads(store.HeadQuery{Service: x.service, Title: "5", TitleOrID: true}), func(h store.Head) string { return h.Conversation })
	x.equal("ids of those with 5 in the title or the id", either[:4], []string{"5", "13", "15", "19"})
	for _, text := range []string{"eclair", "istanbul", "οδοσ", strings.Repeat("a", 100)} {
		filter := store.TitleFilter(text)
		got := each(x.heads(store.HeadQuery{Title: filter, PlainTitle: true}), func(h store.Head) string { return h.Summary.Title })
		want := slices.DeleteFunc(slices.Clone(titles), func(title string) bool { return !filter.MatchesPlain(title) })
		x.equal("titles with any form of "+text, slices.DeleteFunc(got, func(title string) bool { return title == long }), want)
	}
}

func testTitledKeys(x *fixture) {
	heads := []store.Head{
		x.head("j", "shared", 50), x.head("i", "other", 40), x.head("i", "skewed", 30), x.head("i", "shared", 20), x.head("k", "shared", 5), x.head("k", "other", 4),
	}
	heads[2].Time = 9
	heads[3].Summary.Title, heads[5].Summary.Title = "Renamed", "Renamed"
	x.putHeads(heads...)
	for title, want := range map[store.TitleFilter][]string{
		"": {"j shared", "i other", "i skewed", "i shared"}, "named": {"j shared", "i skewed", "i shared"}, "nothing": {"i skewed"},
	} {
		keys := all(x, x.r.HeadKeys(x.Context(), store.HeadQuery{Service: x.service, Title: title, Latest: &store.Span{From: 10, To: 50}}))
		x.equal("keys with "+string(title), each(keys, func(key store.HeadKey) string { return key.Instance + " " + key.Conversation }), want)
	}
}

func testHeadPaging(x *fixture) {
	var heads []store.Head
	for i := range manyPages {
		heads = append(heads, x.head(fmt.Sprint("i", i%3), fmt.Sprint("c", i/3), noon))
	}
	for _, t := range extremes() {
		heads = append(heads, x.head("i", fmt.Sprint("a", t), t), x.head("i", fmt.Sprint("b", t), t))
	}
	heads = x.putHeads(heads...)
	slices.SortFunc(heads, func(a, b store.Head) int { return store.CompareHeads(&a.ListRow, &b.ListRow) })
	brief := func(h store.Head) string { return fmt.Sprint(h.Latest, h.HeadKey, h.Version) }
	want := each(heads, brief)
	for _, size := range []int{0, 1000, math.MaxInt} {
		x.equal(fmt.Sprint("page size ", size), each(x.heads(store.HeadQuery{PageSize: size}), brief), want)
	}
	x.equal("by key", each(x.getHeads(heads...), brief), want)
	for _, i := range []int{0, 1, 2, 1500, len(heads) - 3, len(heads) - 2, len(heads) - 1} {
		x.equal(fmt.Sprint("after ", i), each(x.heads(store.HeadQuery{After: &heads[i].ListRow, PageSize: 3}), brief), want[i+1:])
	}
}

func standingOf(key store.HeadKey, rounds ...store.File) store.ListRow {
	h := store.Head{ListRow: store.ListRow{HeadKey: key}}
	for _, r := range rounds {
		h.Merge(&r)
	}
	return h.ListRow
}

func testRoundsIn(x *fixture) {
	var sent []store.Upload
	var keys []store.HeadKey
	for c := range 1100 {
		key := store.HeadKey{Sender: x.sender(fmt.Sprint("i", c%2)), Conversation: fmt.Sprint("c", c/2)}
		keys = append(keys, key)
		// The first heads have rounds numbered from 0, copies, and times out of order.
		for r := range max(1, 30-c) {
			u := x.round(key.Instance, key.Conversation, int64((r+c)%7), fmt.Sprint(r))
			u.Time, u.Arrived, u.Summary.Steps = int64((r*37+c)%100), arrival(r%2), int64(r)
			sent = append(sent, u)
		}
	}
	x.put(sent...)
	asked := append(slices.Clone(keys[1:]), keys[1], store.HeadKey{Sender: x.sender("i0"), Conversation: "absent"})
	counts, err := x.r.RoundCounts(x.Context(), asked)
	x.ok(err)
	numbers := map[store.HeadKey][]int64{}
	for _, u := range sent {
		if key := u.HeadKey(); key != keys[0] && u.Number >= 1 && !slices.Contains(numbers[key], u.Number) {
			numbers[key] = append(numbers[key], u.Number)
		}
	}
	x.equal("heads with a count", len(counts), len(numbers))
	for key, own := range numbers {
		x.equal(fmt.Sprint("the count of ", key), counts[key], store.RoundCount{Numbers: int64(len(own)), Lowest: slices.Min(own)})
	}
	for _, span := range []store.Span{{From: 0, To: 99}, {From: 20, To: 60}, {From: 38, To: 38}, {From: 100, To: 200}} {
		inSpan := map[store.HeadKey][]store.File{}
		for _, u := range sent {
			if key := (store.HeadKey{Sender: u.Sender, Conversation: u.Conversation}); key != keys[0] && u.Number >= 1 && span.Contains(u.Time) {
				inSpan[key] = append(inSpan[key], u.File)
			}
		}
		got, err := x.r.RoundsIn(x.Context(), asked, span)
		x.ok(err)
		x.equal(fmt.Sprint("heads in ", span), len(got), len(inSpan))
		for _, s := range got {
			x.equal(fmt.Sprint(s.HeadKey, " in ", span), s, standingOf(s.HeadKey, inSpan[s.HeadKey]...))
		}
	}
}
