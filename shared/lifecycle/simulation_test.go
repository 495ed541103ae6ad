package lifecycle_test

import (
	"cmp"
	"context"
	"errors"
	"flag"
	"fmt"
	"maps"
	"math"
	"math/rand/v2"
	"slices"
	"strings"
	"testing"
	"testing/synctest"
	"time"

	"parley/shared/lifecycle"
	"parley/shared/store"
)

var (
	firstSeed = flag.Uint64("seed", 1, "the simulation's first seed")
	schedules = flag.Uint64("schedules", 5000, "how many schedules the simulation runs; a tenth with -short")
)

// TestNoScheduleLosesAFile runs the real sweeps, deletions and fences on a simulated cluster.
func TestNoScheduleLosesAFile(t *testing.T) {
	n := *schedules
	if testing.Short() {
		n = max(n/10, 1)
	}
	seen := map[string]int{}
	for seed := *firstSeed; seed < *firstSeed+n; seed++ {
		w := simulate(t, seed, sound)
		if w.fault != "" {
			t.Fatalf("%s\nwith -seed %d -schedules 1, %s", strings.Join(w.trace, "\n"), seed, w.fault)
		}
		for event := range w.events {
			seen[event]++
		}
	}
	t.Logf("of %d schedules, these many had each event: %v", n, seen)
	if seen["gave up"] > int(n/100) {
		t.Errorf("in %d schedules a process gave up, because others kept overtaking it", seen["gave up"])
	}
	for _, event := range []string{"acknowledged", "retried", "rejected", "expired", "resumed", "deleted", "undeleted", "killed"} {
		if n >= 1000 && seen[event] < int(n/100) {
			t.Errorf("only %d schedules had the event %q", seen[event], event)
		}
	}
}

func TestTheSimulationFindsTheLossThatAFlawedStoreAllows(t *testing.T) {
	if testing.Short() {
		t.Skip("it needs thousands of schedules")
	}
	for _, f := range []flaw{unconfirmed, unconditional} {
		found := false
		for seed := uint64(1); seed <= 5000 && !found; seed++ {
			found = strings.Contains(simulate(t, seed, f).fault, "acknowledged")
		}
		if !found {
			t.Errorf("no schedule lost a file on a store whose deletes are %s", f)
		}
	}
}

const service = "s"

// world is one schedule. It starts with the conversation C of the session S under the
// instances b and d, all 40 days old. The instance a and the conversation D may join.
type world struct {
	*scheduler
	*cluster
	// sessionOf gives D either S or a session of its own.
	sessionOf map[string]string
	acks      []ack
	deletions []*deletion
	// latestCutoff is the latest time before which any sweep may remove.
	latestCutoff time.Time
	// undeletes and killedPushes can each leave files behind a finished deletion.
	undeletes int
	pushes    []*process
	events    map[string]bool
	fault     string
}

// ack is an acknowledged file.
type ack struct {
	store.File
	// began is the step at which its push began.
	began int
	// For a round, born is its head's first arrival, and needs is what a reader of that head must find.
	born  time.Time
	needs []fileKey
}

type deletion struct {
	lifecycle.Selector
	// marked is the step by which it had written its tombstones, or had died.
	marked   int
	finished bool
	// linked is true if a round had named the conversation's session when it began.
	linked bool
	// sessions are the documents as they were then.
	sessions map[store.SessionKey]store.Session
}

func simulate(t *testing.T, seed uint64, f flaw) *world {
	r := rand.New(rand.NewPCG(seed, 0))
	w := &world{
		scheduler: &scheduler{rand: r, stalls: pick(r, 0.005, 0.02, 0.06), kills: pick(r, 0, 0.003, 0.01)},
		cluster: &cluster{
			flaw: f, heads: map[store.HeadKey]store.Head{}, sessions: map[store.SessionKey]store.Session{},
			files: map[fileKey]storedFile{}, expiries: map[store.ExpiryKey]int64{}, done: map[effectOn]bool{}, told: map[effectOn]bool{},
		},
		sessionOf: map[string]string{"C": "S", "D": pick(r, "S", "T")}, events: map[string]bool{},
	}
	synctest.Test(t, func(t *testing.T) {
		w.fill()
		for range 3 + r.IntN(6) {
			pick(r, w.push, w.push, w.push, w.sweep, w.sweep, w.delete, w.undelete)(t.Context())
		}
		w.run(w.check)
		w.finish(t.Context())
		w.checkWitnesses()
	})
	return w
}

func pick[T any](r *rand.Rand, choices ...T) T { return choices[r.IntN(len(choices))] }

func (w *world) fail(format string, args ...any) {
	if w.fault == "" {
		w.fault = fmt.Sprintf("after step %d: ", w.steps) + fmt.Sprintf(format, args...)
		w.trace = append(w.trace, "^ THE FAULT")
	}
}

func (w *world) filesOf(instance, conversation string, number int64, arrived time.Time) (data, round store.File) {
	data = store.File{Sender: store.Sender{Service: service, Instance: instance}, Format: store.SessionData, Session: w.sessionOf[conversation], Number: number, Arrived: arrived}
	round = data
	round.Format, round.Conversation = store.SessionFlow, conversation
	return data, round
}

func (w *world) fill() {
	at := time.Now().Add(-40 * 24 * time.Hour).UTC()
	parts := [][2]string{{"b", "C"}, {"d", "C"}, {"b", "D"}}[:1+w.rand.IntN(3)]
	for _, part := range parts {
		data, round := w.filesOf(part[0], part[1], 1, at)
		head := store.Head{ListRow: store.ListRow{HeadKey: round.HeadKey()}, FirstArrival: at, LastArrival: at, Version: w.nextVersion()}
		head.Merge(&round)
		w.heads[head.HeadKey] = head
		w.sessions[data.SessionKey()] = store.Session{SessionKey: data.SessionKey(), FirstArrival: at, LastArrival: at, Version: w.nextVersion()}
		w.files[keyOf(&data)], w.files[keyOf(&round)] = storedFile{data, w.nextVersion()}, storedFile{round, w.nextVersion()}
		w.acks = append(w.acks, ack{File: data}, ack{File: round, born: at})
	}
	for i := range w.acks {
		for key := range w.files {
			if a := &w.acks[i]; a.Format == store.SessionFlow && (key.Owner == a.Conversation || key.Owner == a.Session) {
				a.needs = append(a.needs, key)
			}
		}
	}
}

func (w *world) spawn(name string, work func(client) error) *process {
	flip := w.rand.IntN(2) == 0
	return w.start(fmt.Sprintf("%d %s", len(w.processes), name), func(step func(string) error) error {
		return work(client{cluster: w.cluster, step: step, note: w.note, flip: flip})
	})
}

func (w *world) push(ctx context.Context) {
	instance, conversation := pick(w.rand, "a", "b", "b", "d"), pick(w.rand, "C", "C", "C", "D")
	// The clocks of ingest replicas differ.
	number, skew, part := pick[int64](w.rand, 1, 1, 2), pick(w.rand, 0, 0, -time.Hour, time.Hour), w.rand.IntN(4)
	w.pushes = append(w.pushes, w.spawn("push", func(c client) error {
		data, round := w.filesOf(instance, conversation, number, time.Now().Add(skew).UTC())
		_, err := w.send(ctx, c, [][]store.File{{data}, {round}, {data, round}, {data, round}}[part]...)
		return err
	}))
}

// send takes the steps that ingest takes, and reports whether a file must be sent again.
func (w *world) send(ctx context.Context, c client, files ...store.File) (retry bool, err error) {
	began, clock, fence := w.steps, time.Now(), lifecycle.Fence{Store: c, Arrived: files[0].Arrived}
	var arrivals []*lifecycle.Arrival
	for i := range files {
		arrivals = append(arrivals, &lifecycle.Arrival{File: &files[i]})
	}
	if err := fence.Enter(ctx, arrivals); err != nil {
		return false, err
	}
	admitted := map[store.Format][]store.Stored{}
	for _, a := range arrivals {
		if a.Refusal == nil {
			admitted[a.File.Format] = append(admitted[a.File.Format], store.Stored{File: *a.File})
		}
	}
	held := slices.Collect(maps.Keys(w.files))
	born := w.heads[files[len(files)-1].HeadKey()].FirstArrival
	if err := errors.Join(c.putFiles(admitted[store.SessionData]), c.putFiles(admitted[store.SessionFlow]), fence.Leave(ctx, admitted[store.SessionFlow]), fence.Withdraw(ctx)); err != nil {
		return false, err
	}
	for _, a := range arrivals {
		f := *a.File
		// A clock that is ahead promises no longer retention.
		if f.Arrived.After(clock) {
			f.Arrived = clock
		}
		switch {
		case errors.Is(a.Refusal, lifecycle.ErrRemoving):
			w.events["retried"], retry = true, true
		case a.Refusal != nil:
			w.events["rejected"] = true
		case f.Format == store.SessionData:
			w.acks, w.events["acknowledged"] = append(w.acks, ack{File: f, began: began}), true
		default:
			// A round keeps the data files that its sender had stored before it.
			needs := slices.DeleteFunc(held, func(k fileKey) bool { return k.Instance != f.Instance || k.Owner != f.Session })
			w.acks = append(w.acks, ack{f, began, born, append(needs, keyOf(&f))})
		}
	}
	return retry, nil
}

func (w *world) sweep(ctx context.Context) {
	idle := pick(w.rand, 30*24*time.Hour, 30*24*time.Hour, 30*24*time.Hour, 0, 100*24*time.Hour)
	w.spawn("sweep", func(c client) error { return w.sweepBefore(ctx, c, time.Now().Add(-idle)) })
}

func (w *world) sweepBefore(ctx context.Context, c client, cutoff time.Time) error {
	if cutoff.After(w.latestCutoff) {
		w.latestCutoff = cutoff
	}
	return lifecycle.Sweep{Store: c, DeleteBefore: cutoff, OnProgress: func(int) {}, OnChange: func(change lifecycle.Change) {
		w.events[map[lifecycle.Action]string{lifecycle.Expired: "expired", lifecycle.ExpiredSession: "expired", lifecycle.Resumed: "resumed"}[change.Action]] = true
	}}.Run(ctx)
}

func (w *world) selector() lifecycle.Selector {
	return pick(w.rand,
		lifecycle.Selector{Service: service, Conversation: "C"}, lifecycle.Selector{Service: service, Conversation: "C"},
		lifecycle.Selector{Service: service, Conversation: "C"}, lifecycle.Selector{Service: service, Conversation: "D"},
		lifecycle.Selector{Service: service, Conversation: "C", Instance: "b"}, lifecycle.Selector{Service: service, Instance: "b"})
}

func (w *world) delete(ctx context.Context) {
	d := &deletion{Selector: w.selector(), marked: math.MaxInt}
	// An undelete that follows at once makes the dangerous schedules common.
	lifted := w.rand.IntN(2) == 0
	// A replay takes the sessions that it lists, whoever else names them.
	replayed := w.rand.IntN(4) == 0 && d.Conversation != "" && w.sessionOf["D"] != "S"
	w.spawn(fmt.Sprint("delete ", d.Selector), func(c client) error {
		w.deletions, d.sessions = append(w.deletions, d), maps.Clone(w.sessions)
		d.linked = slices.ContainsFunc(w.acks, func(a ack) bool { return w.covers(d, &a.File) && w.heads[a.HeadKey()].Round > 0 })
		var err error
		progress := func(int, int) { d.marked = min(d.marked, w.steps) }
		if replayed {
			listed := lifecycle.Deletion{Service: service, Instance: cmp.Or(d.Instance, store.EveryInstance), Conversation: d.Conversation, Sessions: []string{w.sessionOf[d.Conversation]}}
			err = lifecycle.Replay(ctx, c, []lifecycle.Deletion{listed}, progress)
		} else {
			err = lifecycle.Delete(ctx, c, d.Selector, progress)
		}
		d.marked, d.finished = min(d.marked, w.steps), err == nil
		w.events["deleted"] = w.events["deleted"] || d.finished
		if err != nil || !lifted {
			return err
		}
		return w.lift(ctx, c, d.Selector)
	})
}

func (w *world) undelete(ctx context.Context) {
	sel := w.selector()
	w.spawn(fmt.Sprint("undelete ", sel), func(c client) error { return w.lift(ctx, c, sel) })
}

func (w *world) lift(ctx context.Context, c client, sel lifecycle.Selector) error {
	w.undeletes++
	n, err := lifecycle.Undelete(ctx, c, sel, func() {})
	if n > 0 && err == nil {
		w.events["undeleted"] = true
	}
	return err
}

func (w *world) covers(d *deletion, f *store.File) bool {
	return (d.Instance == "" || d.Instance == f.Instance) &&
		(d.Conversation == "" || d.Conversation == f.Conversation || f.Format == store.SessionData && w.sessionOf[d.Conversation] == f.Session)
}

// check holds after every step.
func (w *world) check() {
	for _, a := range w.acks {
		_, stored := w.files[keyOf(&a.File)]
		deleted := slices.ContainsFunc(w.deletions, func(d *deletion) bool { return w.covers(d, &a.File) && a.began <= d.marked })
		if !stored && !deleted && !a.Arrived.Before(w.latestCutoff) {
			w.fail("the acknowledged file %s is lost", keyOf(&a.File))
		}
		if expired := w.expiries[store.ExpiryKey{Service: service, Format: a.Format, Owner: a.Owner()}]; !stored && !deleted && expired < a.Number {
			w.fail("%s has expired without a record", keyOf(&a.File))
		}
		if a.Format == store.SessionFlow && w.shown(a) {
			for _, key := range a.needs {
				if _, ok := w.files[key]; !ok && !w.deletedFrom(a, key) {
					w.fail("a reader of %s misses %s", headName(a.HeadKey()), key)
				}
			}
		}
	}
}

// shown reports whether a reader of all instances gets the head that acknowledged a round.
func (w *world) shown(a ack) bool {
	head := w.heads[a.HeadKey()]
	heads := slices.DeleteFunc(slices.Collect(maps.Values(w.heads)), func(h store.Head) bool { return h.Conversation != a.Conversation })
	return head.Readable() && head.FirstArrival.Equal(a.born) && !lifecycle.PartlyRemoved(heads)
}

// deletedFrom reports whether a deletion has been asked to take this part of a round's
// conversation. One that bars a session for every instance cannot see a new instance
// name it meanwhile, so it does not spare the session for that one's conversation.
func (w *world) deletedFrom(a ack, key fileKey) bool {
	return slices.ContainsFunc(w.deletions, func(d *deletion) bool {
		known := d.sessions[a.SessionKey()]
		unseen := d.Instance == "" && w.sessionOf[d.Conversation] == key.Owner && a.began <= d.marked && (known.Version == "" || known.Removal != store.Live)
		return unseen || (d.Instance == "" || d.Instance == key.Instance) && (d.Conversation == "" || d.Conversation == a.Conversation)
	})
}

// checkWitnesses needs every effect told, at least as unconfirmed, and none told that did not happen.
func (w *world) checkWitnesses() {
	for e := range w.done {
		if !w.told[e] && !w.told[effectOn{e.Unconfirmed(), e.name}] {
			w.fail("no witness was told that %s was %s", e.name, e.Effect)
		}
	}
	for e := range w.told {
		if !w.done[e] && !strings.HasPrefix(string(e.Effect), "maybe") {
			w.fail("a witness was wrongly told that %s was %s", e.name, e.Effect)
		}
	}
}

// finish checks what holds once all is quiet, with no more stalls or kills.
func (w *world) finish(ctx context.Context) {
	w.stalls, w.kills = 0, 0
	alone := func(name string, work func(client) error) {
		time.Sleep(2 * time.Hour)
		w.spawn(name, work)
		w.run(w.check)
	}
	// A push that dies after a write cannot take it back.
	pushDied := slices.ContainsFunc(w.pushes, func(p *process) bool { return p.err != nil })
	if w.undeletes == 0 && !pushDied {
		for _, d := range w.deletions {
			for key, f := range w.files {
				if whole := d.Conversation != "" && (f.Format == store.SessionFlow || d.linked && w.sessionOf["D"] != "S"); d.finished && whole && w.covers(d, &f.File) {
					w.fail("%s has outlived its deletion", key)
				}
			}
		}
	}
	if w.rand.IntN(2) == 0 {
		alone("late push", func(c client) error {
			data, round := w.filesOf("b", "C", 3, time.Now().UTC())
			retry, err := w.send(ctx, c, data, round)
			if retry {
				w.fail("a mark still holds up a push")
			}
			return err
		})
	}
	alone("last sweep", func(c client) error { return w.sweepBefore(ctx, c, time.Now()) })
	for _, h := range w.heads {
		if h.Removal != store.Deleted {
			w.fail("the last sweep left %s", headState(h))
		}
	}
	for _, d := range w.sessions {
		if d.Removal != store.Deleted {
			w.fail("the last sweep left %s", sessionState(d))
		}
	}
	for _, p := range w.processes {
		switch {
		case p.killed:
			w.events["killed"] = true
		case errors.Is(p.err, store.ErrContended):
			w.events["gave up"] = true
		case p.err != nil && !errors.Is(p.err, lifecycle.ErrNoMatch) && !errors.Is(p.err, lifecycle.ErrBarredForAll):
			w.fail("%s failed: %v", p.name, p.err)
		}
	}
	if len(w.files) > 0 && !pushDied {
		w.fail("the last sweep left %v", slices.Collect(maps.Keys(w.files)))
	}
}
