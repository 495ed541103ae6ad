package storetest

import (
	"fmt"
	"math"
	"slices"
	"time"

	"parley/shared/store"
)

func (x *fixture) call(session, id string, f store.Figures) store.Call {
	return store.Call{
		Key: fmt.Sprintf("%x", x.service+session+id), Service: x.service, ID: id,
		Fragments: []store.Fragment{{Holder: store.Holder{Instance: "i", Session: session}, Seq: 1, Row: 1, Since: 1, Figures: f}},
	}
}

func (x *fixture) putCalls(calls ...store.Call) []store.Version {
	x.Helper()
	versions, err := x.w.PutCalls(x.Context(), calls)
	x.ok(err)
	return versions
}

func testCallVersions(x *fixture) {
	c := x.call("s", "a\x00b", store.Figures{Time: noon, Model: "m", Finished: true, Tokens: store.Tokens{In: math.MaxInt64}})
	version := x.putCalls(c)[0]
	x.equal("a second creation", x.putCalls(c), []store.Version{""})
	c.Version = version
	x.equal("calls", all(x, x.r.Calls(x.Context(), x.service, store.HeldBy("s"))), []store.Call{c})
	x.equal("a sum beyond floats", all(x, x.r.Usage(x.Context(), store.UsageQuery{Scope: x.scope(), Span: store.Always})),
		[]store.UsageSum{{SessionKey: c.Sum().SessionKey, Model: "m", Calls: 1, Inexact: true}})
	version, c.Fragments = x.putCalls(c)[0], nil
	x.equal("a stale removal", x.putCalls(c), []store.Version{""})
	c.Version = version
	x.putCalls(c)
	gone, err := x.w.GetCalls(x.Context(), []string{c.Key})
	x.ok(err)
	x.equal("a call without fragments", gone, []store.Call{{Key: c.Key}})
}

func testCallHolders(x *fixture) {
	ctx := x.Context()
	forked := x.call("parent", "a", store.Figures{Time: noon, Finished: true, Tokens: store.Tokens{In: 1, CacheRead: 9}})
	forked.Fragments[0].Expired = &store.Names{Conversation: "c", Project: "shop"}
	forked.Set(store.Fragment{Holder: store.Holder{Instance: "j", Session: "fork"}, Seq: 1, Since: 2})
	turn := x.call("s", "b", store.Figures{Time: noon, Finished: true, Credits: 7})
	unfinished := x.call("s", "c", store.Figures{Time: noon, Tokens: store.Tokens{In: 11}})
	forked.Version = x.putCalls(forked, turn, unfinished)[0]

	tagged := func(tag store.Tag) int { return len(all(x, x.r.Calls(ctx, x.service, tag))) }
	tags := []store.Tag{store.HeldBy("parent"), store.HeldBy("fork"), store.ExpiredFrom("i"), store.ExpiredIn("c"), store.Kept, store.HeldBy("")}
	x.equal("calls by tag", each(tags, tagged), []int{1, 1, 1, 1, 1, 0})
	sums := func(q store.UsageQuery) []store.UsageSum {
		q.Services, q.Span = []string{x.service}, store.Always
		return all(x, x.r.Usage(ctx, q))
	}
	x.equal("by the fork's session", sums(store.UsageQuery{Scope: store.Scope{Sessions: []string{"fork"}}}), []store.UsageSum{})
	x.equal("by an expired name", sums(store.UsageQuery{Scope: store.Scope{Sessions: []string{"c"}}, Conversations: []string{"c"}}), []store.UsageSum{forked.Sum()})
	x.equal("by the prompt's size", sums(store.UsageQuery{Prompt: &store.Span{From: 1, To: 10}}), []store.UsageSum{forked.Sum()})
	x.equal("credits and an unfinished call", sums(store.UsageQuery{Scope: store.Scope{Sessions: []string{"s"}}}),
		[]store.UsageSum{{SessionKey: turn.Sum().SessionKey, Unknown: 1, Tokens: store.Tokens{In: 11}, Credits: 7, MaxPrompt: 11}})

	forked.Blank(func(h store.Holder) bool { return h.Session == "parent" }, time.Now())
	x.putCalls(forked)
	x.equal("calls by tag after a deletion", each(tags, tagged), []int{0, 1, 0, 0, 1, 1})
	spenders := each(all(x, x.r.Spenders(ctx, x.scope())), func(s store.Sender) string { return s.Instance })
	x.equal("spenders", slices.Sorted(slices.Values(spenders)), []string{"", "i"})
}

func testUsageDays(x *fixture) {
	// New York's clocks go forward on 8 March.
	for i, at := range []string{"1969-12-31T23:59:59Z", "2026-03-08T04:59:59Z", "2026-03-08T05:00:00Z", "2026-03-08T18:15:00Z", "2026-03-09T04:00:00Z"} {
		t, err := time.Parse(time.RFC3339, at)
		x.ok(err)
		x.putCalls(x.call("s", at, store.Figures{Time: t.UnixMilli(), Finished: true, Tokens: store.Tokens{CacheRead: 1 << (32 + i)}}))
	}
	for name, want := range map[string]map[string]int64{
		"UTC":              {"1969-12-31": 1, "2026-03-08": 14, "2026-03-09": 16},
		"America/New_York": {"1969-12-31": 1, "2026-03-07": 2, "2026-03-08": 12, "2026-03-09": 16},
		// Java lacks some names, or knows them otherwise.
		"EST":               {"1969-12-31": 1, "2026-03-07": 2, "2026-03-08": 28},
		"MST":               {"1969-12-31": 1, "2026-03-07": 6, "2026-03-08": 24},
		"HST":               {"1969-12-31": 1, "2026-03-07": 6, "2026-03-08": 24},
		"ROC":               {"1970-01-01": 1, "2026-03-08": 6, "2026-03-09": 24},
		"America/Coyhaique": {"1969-12-31": 1, "2026-03-08": 14, "2026-03-09": 16},
		"Africa/Monrovia":   {"1969-12-31": 1, "2026-03-08": 14, "2026-03-09": 16},
		"+05:45":            {"1970-01-01": 1, "2026-03-08": 6, "2026-03-09": 24},
	} {
		zone, err := store.ParseZone(name)
		x.ok(err)
		got := map[string]int64{}
		for _, sum := range all(x, x.r.Usage(x.Context(), store.UsageQuery{Scope: x.scope(), Span: store.Always, Days: zone})) {
			got[sum.Day] += sum.CacheRead >> 32
		}
		x.equal(name, got, want)
	}
}
