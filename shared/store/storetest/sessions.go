package storetest

import (
	"fmt"
	"slices"
	"strings"

	"parley/shared/store"
)

func sessionTests() []test {
	return []test{
		{"sessions come back with every field, by key and by query", testSessionFields},
		{"a session is written and deleted only at its version", testSessionVersions},
	}
}

func senderTests() []test {
	return []test{
		{"senders sum up their unmarked sessions", testSenders},
		{"totals count every copy, and instances need a round in the span", testTotals},
		{"counts take in readable heads and intact sessions", testCounts},
		{"a session is roundless unless a readable head of its sender names it", testRoundless},
		{"thousands of senders each come once", testManySenders},
		{"a rejection replaces its like, and the newest comes first", testRejections},
		{"only the newest rejections are kept", testRejectionLimit},
	}
}

func (x *fixture) session(instance, id string) store.Session {
	key := store.SessionKey{Sender: x.sender(instance), Session: id}
	return store.Session{SessionKey: key, FirstArrival: arrival(11), LastArrival: arrival(13), SDKVersion: "0.3.0"}
}

// putSessions returns the sessions with their new versions, which a loser lacks.
func (x *fixture) putSessions(sessions ...store.Session) []store.Session {
	x.Helper()
	versions, err := x.w.PutSessions(x.Context(), sessions)
	x.ok(err)
	written := slices.Clone(sessions)
	for i, v := range versions {
		written[i].Version = v
	}
	return written
}

func (x *fixture) sessions(q store.SessionQuery) []store.Session {
	x.Helper()
	q.Service = x.service
	return all(x, x.r.Sessions(x.Context(), q))
}

func testSessionFields(x *fixture) {
	marked := x.session("i", "b")
	marked.Removal, marked.SDKVersion = store.Deleted, strings.Repeat("9", 40_000)
	marked.Claimed = arrival(17)
	stored := x.putSessions(x.session("i", "a"), marked, x.session("j", "a"))
	absent := store.Session{SessionKey: x.session("j", "b").SessionKey}
	got, err := x.r.GetSessions(x.Context(), []store.SessionKey{stored[2].SessionKey, absent.SessionKey, stored[1].SessionKey})
	x.ok(err)
	x.equal("by key", got, []store.Session{stored[2], absent, stored[1]})
	x.equal("all", x.sessions(store.SessionQuery{}), stored)
	x.equal("of an instance", x.sessions(store.SessionQuery{Instance: "i"}), stored[:2])
	x.equal("by id", x.sessions(store.SessionQuery{Sessions: []string{"a", "z"}}), []store.Session{stored[0], stored[2]})
}

func testSessionVersions(x *fixture) {
	fresh := x.session("i", "s")
	first := x.putSessions(fresh)[0]
	first.LastArrival = arrival(20)
	second := x.putSessions(first)[0]
	for _, loser := range []store.Session{fresh, first} {
		x.equal("version of a loser", x.putSessions(loser)[0].Version, store.Version(""))
	}
	x.equal("the winner", x.sessions(store.SessionQuery{}), []store.Session{second})
	x.ok(x.w.DeleteSessions(x.Context(), fresh, first))
	x.equal("after stale deletes", x.sessions(store.SessionQuery{}), []store.Session{second})
	x.ok(x.w.DeleteSessions(x.Context(), first, second, second))
	x.equal("a write over the deleted session", x.putSessions(second)[0].Version, store.Version(""))
	x.equal("after the delete", x.sessions(store.SessionQuery{}), []store.Session{})
}

func testSenders(x *fixture) {
	early, late, marked, gone := x.session("i", "a"), x.session("i", "b"), x.session("i", "c"), x.session("k", "a")
	early.FirstArrival, late.LastArrival = arrival(1), arrival(21)
	marked.LastArrival, marked.Removal, gone.Removal = arrival(99), store.Expiring, store.Deleted
	x.putSessions(x.session("j", "a"), early, late, marked, gone)
	want := []store.SenderActivity{
		{Sender: x.sender("i"), FirstArrival: arrival(1), LastArrival: arrival(21)},
		{Sender: x.sender("j"), FirstArrival: arrival(11), LastArrival: arrival(13)},
	}
	x.equal("of the service", all(x, x.r.Senders(x.Context(), x.service)), want)
	everyone := all(x, x.r.Senders(x.Context(), ""))
	x.equal("among all", slices.DeleteFunc(everyone, func(a store.SenderActivity) bool { return a.Service != x.service }), want)
	x.equal("of an unknown service", all(x, x.r.Senders(x.Context(), "nobody")), want[:0])
}

func testTotals(x *fixture) {
	late := x.round("k", "c", 1, "1234567")
	late.Time = noon + 1
	x.put(x.data("i", "s", 1, "12"), x.data("i", "s", 1, "123"), x.round("i", "c", 1, "1234"), x.data("j", "s", 1, "1"), late)
	want := []store.SenderTotals{
		{Sender: x.sender("i"), DataFiles: 2, Rounds: 1, Bytes: 9},
		{Sender: x.sender("j"), DataFiles: 1, Bytes: 1},
		{Sender: x.sender("k"), Rounds: 1, Bytes: 7},
	}
	x.equal("of the service", all(x, x.r.Totals(x.Context(), x.service)), want)
	everyone := all(x, x.r.Totals(x.Context(), ""))
	x.equal("among all", slices.DeleteFunc(everyone, func(t store.SenderTotals) bool { return t.Service != x.service }), want)
	for span, want := range map[store.Span][]string{{From: noon, To: noon + 1}: {"i", "k"}, {From: noon, To: noon}: {"i"}, {To: noon - 1}: nil} {
		got, err := x.r.InstancesWithRounds(x.Context(), x.service, span)
		x.ok(err)
		x.equal(fmt.Sprint("instances in ", span), got, want)
	}
}

func testCounts(x *fixture) {
	claimed, expiring, unread := x.head("i", "b", noon), x.head("i", "c", noon), bare(x.head("k", "a", noon))
	claimed.Removal, expiring.Removal = store.Claimed, store.Expiring
	x.putHeads(x.head("i", "a", noon), claimed, expiring, unread, x.head("j", "a", noon))
	late, unversioned, deleted := x.session("i", "b"), x.session("i", "c"), x.session("i", "d")
	late.LastArrival, late.Removal, unversioned.SDKVersion, deleted.Removal = arrival(21), store.Claimed, "", store.Deleted
	x.putSessions(x.session("i", "a"), late, unversioned, deleted, x.session("j", "a"))

	heads := []store.HeadCount{{Sender: x.sender("i"), Heads: 2}, {Sender: x.sender("j"), Heads: 1}}
	sessions := []store.SessionCount{
		{Sender: x.sender("i"), Sessions: 1, LastArrival: arrival(13)},
		{Sender: x.sender("i"), SDKVersion: "0.3.0", Sessions: 2, LastArrival: arrival(21)},
		{Sender: x.sender("j"), SDKVersion: "0.3.0", Sessions: 1, LastArrival: arrival(13)},
	}
	in := store.Scope{Services: []string{x.service}}
	x.equal("heads", all(x, x.r.HeadCounts(x.Context(), in)), heads)
	x.equal("sessions", all(x, x.r.SessionCounts(x.Context(), in)), sessions)
	in.Instances = []string{"j"}
	x.equal("heads of j", all(x, x.r.HeadCounts(x.Context(), in)), heads[1:])
	x.equal("sessions of j", all(x, x.r.SessionCounts(x.Context(), in)), sessions[2:])
}

func testRoundless(x *fixture) {
	live, removed := x.head("i", "live", noon), x.head("i", "removed", noon)
	live.Sessions = []string{"a", "lost", "named", "😀"}
	removed.Sessions, removed.Removal = []string{"left"}, store.Expiring
	x.putHeads(live, removed)
	deleted := x.session("i", "deleted")
	deleted.Removal = store.Deleted
	// UTF-8 and UTF-16 order the two symbols differently.
	sessions := x.putSessions(x.session("i", "left"), x.session("i", "\uffee"), x.session("j", "named"), x.session("i", "😀"), x.session("i", "named"), deleted)
	x.put(each(sessions, func(d store.Session) store.Upload { return x.data(d.Instance, d.Session, 1, "x") })...)
	x.putSessions(x.session("i", "empty"), x.session("i", "opaque"))
	x.put(x.data("i", "left", 1, "a copy"), x.data("j", "empty", 1, "x"), x.data("i", "opaque", -1, "x"))

	want := each(sessions[:3], func(d store.Session) store.RoundlessSession {
		return store.RoundlessSession{SessionKey: d.SessionKey, LastArrival: d.LastArrival, DataFiles: 1}
	})
	want[0].DataFiles = 2
	got, err := x.r.Roundless(x.Context(), store.Scope{Services: []string{x.service}})
	x.ok(err)
	x.equal("of the service", got, want)
	got, err = x.r.Roundless(x.Context(), store.Scope{Services: []string{x.service}, Instances: []string{"j"}})
	x.ok(err)
	x.equal("of j", got, want[2:])
}

func testManySenders(x *fixture) {
	want := make([]string, manyPages)
	for i := range want {
		want[i] = fmt.Sprintf("i%04d", i)
	}
	x.put(each(want, func(instance string) store.Upload { return x.round(instance, "c", 1, "x") })...)
	x.putSessions(each(want, func(instance string) store.Session { return x.session(instance, "s") })...)
	x.equal("sessions", each(x.sessions(store.SessionQuery{}), func(d store.Session) string { return d.Instance }), want)
	x.equal("senders", each(all(x, x.r.Senders(x.Context(), x.service)), func(a store.SenderActivity) string { return a.Instance }), want)
	x.equal("totals", each(all(x, x.r.Totals(x.Context(), x.service)), func(t store.SenderTotals) string { return t.Instance }), want)
	instances, err := x.r.InstancesWithRounds(x.Context(), x.service, store.Span{To: noon})
	x.ok(err)
	x.equal("instances", instances, want)
}

func (x *fixture) rejection(file string, arrived int) store.Rejection {
	return store.Rejection{
		Sender: x.sender("i"), File: file, Session: "s", Conversation: "c", Digest: "d",
		Bytes: 5, Reason: "digest", Detail: "The digest differs.", Arrived: arrival(arrived),
	}
}

func testRejections(x *fixture) {
	first, other, again := x.rejection("a", 1), x.rejection("a", 2), x.rejection("a", 3)
	other.Reason, again.Detail = "size", strings.Repeat("é", store.MaxKeyBytes/2)
	nameless := store.Rejection{Arrived: arrival(4)}
	x.ok(x.w.PutRejections(x.Context(), []store.Rejection{first, other, nameless}))
	x.ok(x.w.PutRejections(x.Context(), []store.Rejection{again}))
	x.equal("of the service", all(x, x.r.Rejections(x.Context(), x.service)), []store.Rejection{again, other})
	x.equal("of all", all(x, x.r.Rejections(x.Context(), "")), []store.Rejection{nameless, again, other})
}

func testRejectionLimit(x *fixture) {
	const excess = 30
	var sent []store.Rejection
	for i := range store.MaxRejections + excess {
		// Threes share an instant, so that some lie across the end of a page.
		sent = append(sent, x.rejection(fmt.Sprintf("%05d", i), 100+i/3))
	}
	x.ok(x.w.PutRejections(x.Context(), sent[10:]))
	x.ok(x.w.PutRejections(x.Context(), sent[:10]))
	got := all(x, x.r.Rejections(x.Context(), ""))
	x.equal("newest first", slices.IsSortedFunc(got, func(a, b store.Rejection) int { return b.Arrived.Compare(a.Arrived) }), true)
	file := func(r store.Rejection) string { return r.File }
	x.equal("kept", slices.Sorted(slices.Values(each(got, file))), each(sent[excess:], file))

	// Refusals push out only those of their own reason, and nothing else pushes them out.
	refusals := []store.Rejection{{Sender: x.sender("i"), Reason: store.RefusedForbidden, Arrived: arrival(1)}}
	for i := range store.MaxRefusals + excess {
		refusals = append(refusals, store.Rejection{Sender: x.sender(fmt.Sprint(i)), Reason: store.RefusedUnauthenticated, Arrived: arrival(9000 + i)})
	}
	x.ok(x.w.PutRejections(x.Context(), refusals))
	x.ok(x.w.PutRejections(x.Context(), sent[:1]))
	kept := map[string]int{}
	for _, r := range all(x, x.r.Rejections(x.Context(), "")) {
		kept[r.Reason]++
	}
	x.equal("of each reason", kept, map[string]int{"digest": store.MaxRejections, store.RefusedForbidden: 1, store.RefusedUnauthenticated: store.MaxRefusals})
}
