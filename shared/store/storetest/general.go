package storetest

import (
	"context"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"
	"sync"
	"testing"

	"github.com/prometheus/client_golang/prometheus"

	"parley/shared/store"
	"parley/shared/store/connect"
	"parley/shared/store/storetest/teststore"
)

func generalTests(target teststore.Target) []test {
	return []test{
		{"odd names stay apart and in byte order", testOddNames},
		{"empty lists are no work and no error", testEmptyLists},
		{"a reader cannot write", testReadOnly},
		{"nothing starts for a caller who has left", testCancelled},
		{"an iterator stops within a page of its caller leaving", testCancelledMidway},
		{"migrating again keeps the data", testMigrateAgain},
		{"metrics count bodies and errors, but not callers who left", func(x *fixture) { testMetrics(x, target) }},
		{"the secret rules are written only at their version", testSecretRules},
	}
}

func drain[T any](seq iter.Seq2[T, error]) error {
	_, err := store.Collect(seq)
	return err
}

func errorOf[T any](_ T, err error) error { return err }

// EveryRead calls each method of a reader about one sender, and returns their errors by name.
func EveryRead(ctx context.Context, r store.Reader, from store.Sender) map[string]error {
	heads := []store.HeadKey{{Sender: from, Conversation: "c"}}
	files := FilesOf(Upload(from, store.SessionData, "s", 1, "x"), Upload(from, store.SessionData, "s", 2, "x"))
	return map[string]error{
		"Check":               r.Check(ctx),
		"Files":               drain(r.Files(ctx, store.FileQuery{Service: from.Service, Format: store.SessionData, Owner: "s"})),
		"Bodies":              drain(r.Bodies(ctx, files, store.Window{})),
		"Heads":               drain(r.Heads(ctx, store.HeadQuery{Service: from.Service})),
		"GetHeads":            errorOf(r.GetHeads(ctx, heads)),
		"RoundsIn":            errorOf(r.RoundsIn(ctx, heads, store.Span{To: noon})),
		"RoundCounts":         errorOf(r.RoundCounts(ctx, heads)),
		"Sessions":            drain(r.Sessions(ctx, store.SessionQuery{Service: from.Service})),
		"GetSessions":         errorOf(r.GetSessions(ctx, []store.SessionKey{{Sender: from, Session: "s"}})),
		"Senders":             drain(r.Senders(ctx, from.Service)),
		"InstancesWithRounds": errorOf(r.InstancesWithRounds(ctx, from.Service, store.Span{To: noon})),
		"Totals":              drain(r.Totals(ctx, from.Service)),
		"HeadKeys":            drain(r.HeadKeys(ctx, store.HeadQuery{Service: from.Service, Title: "a", Latest: &store.Span{To: noon}})),
		"HeadCounts":          drain(r.HeadCounts(ctx, store.Scope{})),
		"SessionCounts":       drain(r.SessionCounts(ctx, store.Scope{})),
		"Roundless":           errorOf(r.Roundless(ctx, store.Scope{})),
		"TallyFiles":          errorOf(r.TallyFiles(ctx, store.FileQuery{Service: from.Service, Format: store.SessionData, Owner: "s"})),
		"SecretRules":         errorOf(r.SecretRules(ctx)),
		"GetProjects":         errorOf(r.GetProjects(ctx, []store.SessionKey{{Sender: from, Session: "s"}})),
		"ProjectNames":        drain(r.ProjectNames(ctx, store.Scope{})),
		"ProjectSessions":     drain(r.ProjectSessions(ctx, store.Scope{}, []string{"shop"})),
		"HasLedger":           errorOf(r.HasLedger(ctx)),
		"Calls":               drain(r.Calls(ctx, from.Service, store.Kept)),
		"Usage":               drain(r.Usage(ctx, store.UsageQuery{Span: store.Always})),
		"Spenders":            drain(r.Spenders(ctx, store.Scope{})),
		"Rejections":          drain(r.Rejections(ctx, from.Service)),
	}
}

// everyWrite leaves out Migrate.
func (x *fixture) everyWrite(ctx context.Context, w store.Store) map[string]error {
	file, head, session := x.data("i", "s", 1, "x"), x.head("i", "c", noon), x.session("i", "s")
	errs := map[string]error{
		"PutFiles":           errorOf(w.PutFiles(ctx, []store.Upload{file})),
		"DeleteFiles":        w.DeleteFiles(ctx, FilesOf(file)),
		"DeleteRounds":       w.DeleteRounds(ctx, head),
		"DeleteSessionFiles": w.DeleteSessionFiles(ctx, session),
		"PutHeads":           errorOf(w.PutHeads(ctx, []store.Head{head})),
		"PutSessions":        errorOf(w.PutSessions(ctx, []store.Session{session})),
		"PutProjects":        errorOf(w.PutProjects(ctx, []store.Project{{SessionKey: session.SessionKey}})),
		"PutSecretRules":     errorOf(w.PutSecretRules(ctx, store.SecretRules{ID: "a"})),
		"PutRejections":      w.PutRejections(ctx, []store.Rejection{x.rejection("f", 0)}),
	}
	head.Version, session.Version = "1.1", "1.1"
	errs["DeleteHeads"], errs["DeleteSessions"] = w.DeleteHeads(ctx, head), w.DeleteSessions(ctx, session)
	return errs
}

func (x *fixture) expectAll(errs map[string]error, want error) {
	x.Helper()
	for name, err := range errs {
		if !errors.Is(err, want) {
			x.Errorf("%s: got %v, want %v", name, err, want)
		}
	}
}

func testUnprepared(x *fixture) {
	x.expectAll(x.everyWrite(x.Context(), x.w), store.ErrNoSchema)
	if x.r.Migrate(x.Context()) == nil {
		x.Error("a reader migrated")
	}
	reads := EveryRead(x.Context(), x.r, x.sender("i"))
	x.ok(reads["GetProjects"])
	delete(reads, "GetProjects")
	x.expectAll(reads, store.ErrNoSchema)
}

func testSecretRules(x *fixture) {
	var want store.SecretRules
	for _, next := range []store.SecretRules{{ID: "a", Queued: true}, {ID: "b", File: []byte("rules: []\xff")}} {
		got, err := x.r.SecretRules(x.Context())
		x.ok(err)
		x.equal("the rules", got, want)
		next.Version = got.Version
		want = next
		want.Version, err = x.w.PutSecretRules(x.Context(), next)
		x.ok(err)
		next.ID = "late"
		late, err := x.w.PutSecretRules(x.Context(), next)
		x.ok(err)
		x.equal("the version of a write that lost", late, store.Version(""))
	}
	got, err := x.r.SecretRules(x.Context())
	x.ok(err)
	x.equal("the rules", got, want)
}

func testRivalMigrations(t *testing.T, target teststore.Target) {
	var rivals sync.WaitGroup
	for range 4 {
		s := target.Open(t, connect.Options{})
		rivals.Go(func() {
			if err := errors.Join(s.Migrate(t.Context()), s.Check(t.Context())); err != nil {
				t.Error(err)
			}
		})
	}
	rivals.Wait()
}

func testMigrateAgain(x *fixture) {
	u := x.data("i", "s", 1, "x")
	x.put(u)
	x.ok(x.w.Migrate(x.Context()))
	x.ok(x.r.Check(x.Context()))
	x.equal("files", x.files(store.SessionData, "s"), FilesOf(u))
}

func testNewerFormat(x *fixture) {
	// Migrate goes first, to show that it does not write its own version back.
	for _, err := range []error{x.w.Migrate(x.Context()), x.r.Check(x.Context())} {
		if !errors.Is(err, store.ErrNewerFormat) || !strings.Contains(err.Error(), fmt.Sprint("version ", store.LastMigration+41)) {
			x.Errorf("got %v", err)
		}
	}
}

func testOddNames(x *fixture) {
	names := []string{
		"a", "A", "a\x00", "a\x00b", "\x00", "a b", "a/b", "a%2Fb", "team/a b#1?x", "50%", "*", "_", "'; --", `"body":"`, `\`, "1", "01", "1.0",
		"line\nbreak", "\u2028<&>", "é", "e\u0301", "\uffff", "😀", strings.Repeat("配", store.MaxKeyBytes/3),
		strings.Repeat("x", store.MaxKeyBytes), strings.Repeat("x", store.MaxKeyBytes-1) + "y",
	}
	slices.Sort(names)
	x.service = "odd\x00" + strings.Repeat("s", store.MaxKeyBytes-4)
	x.put(each(names, func(n string) store.Upload { return x.round(n, n, 1, n) })...)
	sessions := x.putSessions(each(names, func(n string) store.Session { return x.session(n, n) })...)
	heads := x.putHeads(each(names, func(n string) store.Head {
		h := x.head(n, n, noon)
		h.Sessions, h.Summary.Title = []string{n}, n
		return h
	})...)
	x.equal("heads", x.heads(store.HeadQuery{PageSize: 1}), heads)
	x.equal("sessions", x.sessions(store.SessionQuery{}), sessions)
	instances, err := x.r.InstancesWithRounds(x.Context(), x.service, store.Span{To: noon})
	x.ok(err)
	x.equal("instances", instances, names)
	for i, n := range names {
		q := store.FileQuery{Service: x.service, Instance: n, Format: store.SessionFlow, Owner: n}
		files := all(x, x.r.Files(x.Context(), q))
		x.equal("rounds", files, []store.File{listed(x.round(n, n, 1, n).File)})
		x.expectBodies(files, store.Window{})
		x.equal("head by names", x.heads(store.HeadQuery{Conversations: []string{n}, Sessions: []string{n}}), heads[i:i+1])
		x.equal("heads after", len(x.heads(store.HeadQuery{After: &heads[i].ListRow})), len(heads)-i-1)
	}
	split := x.put(x.data("a_b", "c", 1, "x"), x.data("a", "b_c", 1, "x"), x.data("ab", "c", 1, "x"), x.data("a", "bc", 1, "x"))
	x.equal("keys that join alike collide", slices.ContainsFunc(split, func(s store.Stored) bool { return s.Repeat }), false)
}

func testEmptyLists(x *fixture) {
	ctx := x.Context()
	x.ok(errors.Join(
		errorOf(x.w.PutFiles(ctx, nil)), x.w.DeleteFiles(ctx, nil), x.w.PutRejections(ctx, nil),
		errorOf(x.w.PutHeads(ctx, nil)), errorOf(x.w.PutSessions(ctx, nil)),
		errorOf(x.r.GetHeads(ctx, nil)), errorOf(x.r.GetSessions(ctx, nil)), errorOf(x.r.RoundsIn(ctx, nil, store.Span{})),
	))
}

func testReadOnly(x *fixture) {
	for name, err := range x.everyWrite(x.Context(), x.r) {
		if err == nil {
			x.Errorf("%s succeeded", name)
		}
	}
	x.equal("heads", x.heads(store.HeadQuery{}), []store.Head{})
}

func testCancelled(x *fixture) {
	ctx, cancel := context.WithCancel(x.Context())
	cancel()
	x.expectAll(EveryRead(ctx, x.r, x.sender("i")), context.Canceled)
	x.expectAll(x.everyWrite(ctx, x.w), context.Canceled)
	x.equal("heads", x.heads(store.HeadQuery{}), []store.Head{})
}

func testCancelledMidway(x *fixture) {
	sent := x.series(1100)
	x.put(sent...)
	leave(x, 1000, func(ctx context.Context) iter.Seq2[store.File, error] {
		return x.r.Files(ctx, store.FileQuery{Service: x.service, Format: store.SessionData, Owner: "s"})
	})
	leave(x, 16, func(ctx context.Context) iter.Seq2[store.Body, error] {
		return x.r.Bodies(ctx, FilesOf(sent...), store.Window{Files: 16, Bytes: 1 << 20})
	})
}

// leave walks away from a read at its first value: once by breaking, and once by cancelling.
func leave[T any](x *fixture, page int, read func(context.Context) iter.Seq2[T, error]) {
	x.Helper()
	ctx, cancel := context.WithCancel(x.Context())
	defer cancel()
	for _, err := range read(ctx) {
		x.ok(err)
		break
	}
	var errs []error
	for _, err := range read(ctx) {
		cancel()
		errs = append(errs, err)
	}
	last := len(errs) - 1
	if last > page || errors.Join(errs[:last]...) != nil || !errors.Is(errs[last], context.Canceled) {
		x.Errorf("got %d values and %v; want at most %d, then the cancellation", last, errors.Join(errs...), page)
	}
}

// Metric sums the series of a counter or gauge.
func Metric(t testing.TB, from prometheus.Gatherer, name string) (sum float64) {
	t.Helper()
	families, err := from.Gather()
	if err != nil {
		t.Fatal(err)
	}
	for _, family := range families {
		if family.GetName() == name {
			for _, m := range family.GetMetric() {
				sum += m.GetCounter().GetValue() + m.GetGauge().GetValue() + float64(m.GetHistogram().GetSampleCount())
			}
			return sum
		}
	}
	t.Fatalf("there is no metric %s", name)
	return 0
}

func testMetrics(x *fixture, target teststore.Target) {
	registry := prometheus.NewRegistry()
	x.r = target.Open(x, connect.Options{ReadOnly: true, Metrics: registry})
	expect := func(name string, want int) {
		x.Helper()
		x.equal(name, Metric(x, registry, "parley_store_"+name), float64(want))
	}
	sent := x.series(3)
	x.put(sent...)
	files := x.files(store.SessionData, "s")
	expect("bodies_read_total", 0)
	expect("request_duration_seconds", 1)
	x.expectBodies(files, store.Window{Files: 2, Bytes: 100})
	expect("bodies_read_total", 3)
	expect("body_bytes_read_total", len(sent[0].Packed)+len(sent[1].Packed)+len(sent[2].Packed))
	x.equal("the bodies were timed", Metric(x, registry, "parley_store_request_duration_seconds") > 1, true)
	expect("open_scrolls", 0)

	ctx, cancel := context.WithCancel(x.Context())
	cancel()
	EveryRead(ctx, x.r, x.sender("i"))
	expect("errors_total", 0)
	refusals := x.everyWrite(x.Context(), x.r)
	expect("errors_total", len(refusals))
}
