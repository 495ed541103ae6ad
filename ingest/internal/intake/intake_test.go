package intake_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/rs/zerolog"

	"parley/ingest/internal/intake"
	"parley/shared/config"
	"parley/shared/format/wire"
	"parley/shared/sample"
	"parley/shared/secrets"
	"parley/shared/store"
	"parley/shared/store/connect"
	"parley/shared/store/storetest/teststore"
)

// scene is one sender, named after the test, and a conversation "c" of three
// rounds over the session "s".
type scene struct {
	*testing.T
	store        store.Store
	intake       *intake.Intake
	registry     *prometheus.Registry
	sender       store.Sender
	data, rounds []sample.File
}

func newScene(t *testing.T, s store.Store) *scene {
	c := sample.Chain(sample.Options{ID: "c", Session: "s"}, 3, time.Minute)
	sc := &scene{T: t, store: s, sender: store.Sender{Service: t.Name(), Instance: "dev@laptop"}, data: c.Rounds[0].Data}
	for _, r := range c.Rounds {
		sc.rounds = append(sc.rounds, r.File)
	}
	sc.through(s)
	return sc
}

// through makes later pushes go through s.
func (sc *scene) through(s store.Store) {
	sc.registry = prometheus.NewRegistry()
	sc.intake = intake.New(s, config.MiB, secrets.Default, zerolog.Nop(), sc.registry)
	prepare(sc.T, sc.intake)
}

func prepare(t *testing.T, in *intake.Intake) {
	var running sync.WaitGroup
	running.Go(func() { check(t, in.Prepare(t.Context())) })
	t.Cleanup(running.Wait)
	for deadline := time.Now().Add(time.Minute); in.Ready(t.Context()) != nil; time.Sleep(5 * time.Millisecond) {
		if time.Now().After(deadline) {
			t.Fatal(in.Ready(t.Context()))
		}
	}
}

func check(t *testing.T, err error) {
	t.Helper()
	if err != nil {
		t.Error(err)
	}
}

func (sc *scene) batch(files ...sample.File) *wire.Batch {
	b := wire.NewBatch("asz", "0.6.0")
	for _, f := range files {
		o, err := wire.Describe(wire.Source{Format: store.Format(f.Name[len(f.Name)-2:]), Path: f.Name, Body: f.Body})
		check(sc.T, err)
		b.Add(sc.sender, o)
	}
	return b
}

func (sc *scene) send(b *wire.Batch) (intake.Outcome, error) {
	return sc.intake.Push(sc.Context(), wire.Receive(b.Logs), time.Minute)
}

func (sc *scene) all() []sample.File { return slices.Concat(sc.data, sc.rounds) }

// push expects full success.
func (sc *scene) push(files ...sample.File) {
	sc.Helper()
	if o, err := sc.send(sc.batch(files...)); err != nil || o.Rejected > 0 {
		sc.Errorf("push: %+v, %v", o, err)
	}
}

func (sc *scene) stored(format store.Format) []store.File {
	owner := map[store.Format]string{store.SessionData: "s", store.SessionFlow: "c"}[format]
	files, err := store.Collect(sc.store.Files(sc.Context(), store.FileQuery{Service: sc.sender.Service, Format: format, Owner: owner}))
	check(sc.T, err)
	return files
}

func (sc *scene) wantStored(data, rounds int) {
	sc.Helper()
	if d, r := len(sc.stored(store.SessionData)), len(sc.stored(store.SessionFlow)); d != data || r != rounds {
		sc.Errorf("the store holds %d data files and %d rounds, want %d and %d", d, r, data, rounds)
	}
}

// head and session return the document after an optional change.
func (sc *scene) head(change func(*store.Head)) store.Head {
	heads, err := store.UpdateHeads(sc.Context(), sc.store, []store.HeadKey{{Sender: sc.sender, Conversation: "c"}}, changeWith(change))
	check(sc.T, err)
	return heads[0]
}

func (sc *scene) session(change func(*store.Session)) store.Session {
	sessions, err := store.UpdateSessions(sc.Context(), sc.store, []store.SessionKey{{Sender: sc.sender, Session: "s"}}, changeWith(change))
	check(sc.T, err)
	return sessions[0]
}

func changeWith[D any](change func(*D)) func(*D) bool {
	return func(d *D) bool {
		if change != nil {
			change(d)
		}
		return change != nil
	}
}

func (sc *scene) counted(metric, label string) float64 {
	families, err := sc.registry.Gather()
	check(sc.T, err)
	for _, family := range families {
		for _, m := range family.GetMetric() {
			if family.GetName() == "parley_ingest_"+metric+"_total" && m.GetLabel()[0].GetValue() == label {
				return m.GetCounter().GetValue()
			}
		}
	}
	return -1
}

func onBothStores(t *testing.T, cases map[string]func(*scene)) {
	teststore.Each(t, func(t *testing.T, target teststore.Target) {
		for name, test := range cases {
			t.Run(name, func(t *testing.T) { test(newScene(t, target.Store)) })
		}
	})
}

func TestPush(t *testing.T) {
	onBothStores(t, map[string]func(*scene){
		"an acknowledged file is readable at once, byte for byte": func(sc *scene) {
			sc.push(sc.all()...)
			sc.wantStored(len(sc.data), 3)
			bodies, err := store.Collect(sc.store.Bodies(sc.Context(), sc.stored(store.SessionFlow), store.Window{Files: 16, Bytes: 1 << 20}))
			check(sc.T, err)
			for i, b := range bodies {
				if raw, err := b.Unpack(nil); err != nil || !bytes.Equal(raw, sc.rounds[i].Body) || b.File.Name != sc.rounds[i].Name {
					sc.Errorf("round %d came back as %s: %v", i+1, b.File.Name, err)
				}
			}
			if h := sc.head(nil); h.Round != 3 || !slices.Equal(h.Sessions, []string{"s"}) || h.Stage != store.Hot {
				sc.Errorf("head: %+v", h)
			}
			if s := sc.session(nil); s.SDKVersion != "0.6.0" || s.FirstArrival.IsZero() {
				sc.Errorf("session: %+v", s)
			}
		},
		"a repeat moves only the last arrival, even with another record time": func(sc *scene) {
			sc.push(sc.rounds[0], sc.rounds[0])
			head, session := sc.head(nil), sc.session(nil)
			again := sc.batch(sc.rounds[0])
			record := again.Logs.ResourceLogs().At(0).ScopeLogs().At(0).LogRecords().At(0)
			record.Attributes().PutStr("asz.session.through_time", "2031-01-01T00:00:00Z")
			_, err := sc.send(again)
			check(sc.T, err)
			sc.wantStored(0, 1)
			h := sc.head(nil)
			if h.Time != head.Time || h.Latest != head.Latest || !h.FirstArrival.Equal(head.FirstArrival) || !h.LastArrival.After(head.LastArrival) {
				sc.Errorf("the head went from %+v to %+v", head, h)
			}
			if !sc.session(nil).LastArrival.After(session.LastArrival) {
				sc.Error("the repeat did not count as an arrival of the session")
			}
			if accepted, repeated := sc.counted("files_accepted", "sf"), sc.counted("files_repeated", "sf"); accepted != 3 || repeated != 2 {
				sc.Errorf("counted %v accepted and %v repeated", accepted, repeated)
			}
		},
		"other bytes under the same key are kept behind the first copy": func(sc *scene) {
			sc.push(sc.rounds[0])
			first := sc.head(nil).Digest
			sc.push(sample.File{Name: sc.rounds[0].Name, Body: append(bytes.Clone(sc.rounds[0].Body), '\n')})
			sc.wantStored(0, 2)
			if sc.head(nil).Digest != first || sc.stored(store.SessionFlow)[0].Digest != first {
				sc.Error("the second copy displaced the first")
			}
		},
		"pushes that race for one head leave it at the highest round": func(sc *scene) {
			var pushes sync.WaitGroup
			for _, f := range slices.Concat(sc.all(), sc.all()) {
				pushes.Go(func() { sc.push(f) })
			}
			pushes.Wait()
			sc.wantStored(len(sc.data), 3)
			if h := sc.head(nil); h.Round != 3 || h.Earliest != sc.stored(store.SessionFlow)[0].Time {
				sc.Errorf("head: %+v", h)
			}
		},
		"a late round warms a cold conversation and does not set it back": func(sc *scene) {
			sc.push(sc.rounds[2])
			sc.head(func(h *store.Head) { h.Stage = store.Cold })
			sc.push(sc.rounds[0])
			if h := sc.head(nil); h.Stage != store.Hot || h.Round != 3 {
				sc.Errorf("head: %+v", h)
			}
		},
		"a bad record is rejected, kept and counted, and its neighbours are stored": func(sc *scene) {
			b := sc.batch(sc.rounds...)
			b.Logs.ResourceLogs().At(0).ScopeLogs().At(0).LogRecords().At(2).Body().SetStr("cut\n")
			o, err := sc.send(b)
			if err != nil || o.Rejected != 1 {
				sc.Fatal(o, err)
			}
			sc.wantStored(0, 2)
			kept, err := store.Collect(sc.store.Rejections(sc.Context(), sc.sender.Service))
			if err != nil || len(kept) != 1 || kept[0].File != sc.rounds[2].Name || kept[0].Reason != "digest" || sc.counted("files_rejected", "digest") != 1 {
				sc.Errorf("kept %+v, %v", kept, err)
			}
		},
		"the longest keys and awkward text are stored": func(sc *scene) {
			sc.sender.Instance = strings.Repeat("界", store.MaxKeyBytes/3)
			long := fmt.Sprintf(`{"h":1,"seq":9,"session":"s","kind":"%s","stream":"\u0000%[1]s"}`+"\n", strings.Repeat("k", 40_000))
			b := sc.batch(sc.rounds[0], sample.File{Name: "\xff.sd", Body: []byte(long)})
			b.Logs.ResourceLogs().At(0).ScopeLogs().At(0).LogRecords().At(0).Attributes().PutStr("asz.conversation.title", "\xff"+strings.Repeat("t", 100_000))
			if o, err := sc.send(b); err != nil || o.Rejected > 0 {
				sc.Fatal(o, err)
			}
			sc.wantStored(1, 1)
		},
	})
}

func TestPushesFailUntilTheSchemaIsPrepared(t *testing.T) {
	target := teststore.UnpreparedSQLite(t)
	sc := newScene(t, teststore.SQLite(t).Store)
	sc.store = target.Open(t, connect.Options{})
	sc.intake = intake.New(sc.store, config.MiB, secrets.Default, zerolog.Nop(), prometheus.NewRegistry())
	if _, err := sc.send(sc.batch(sc.rounds...)); err == nil || sc.intake.Ready(t.Context()) == nil {
		t.Fatal("took a push, or was ready, without a schema")
	}
	prepare(t, sc.intake)
	sc.push(sc.rounds...)
	sc.wantStored(0, 3)
}

// faultyMigrate is a real store whose first migrations fail.
type faultyMigrate struct {
	store.Store
	faults []error
}

func (s *faultyMigrate) Migrate(ctx context.Context, _ ...store.Part) (err error) {
	if len(s.faults) == 0 {
		return s.Store.Migrate(ctx)
	}
	err, s.faults = s.faults[0], s.faults[1:]
	return err
}

func TestPrepareWaitsForTheStoreButNotForANewerFormat(t *testing.T) {
	s := &faultyMigrate{teststore.SQLite(t).Store, []error{errors.New("connection refused"), store.ErrNewerFormat}}
	if err := intake.New(s, config.MiB, secrets.Default, zerolog.Nop(), prometheus.NewRegistry()).Prepare(t.Context()); !errors.Is(err, store.ErrNewerFormat) {
		t.Errorf("got %v", err)
	}
}
