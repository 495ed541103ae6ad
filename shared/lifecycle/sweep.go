package lifecycle

import (
	"context"
	"fmt"
	"slices"
	"time"

	"github.com/cenkalti/backoff/v7"

	"parley/shared/store"
)

const (
	// sweepAttempts bounds how often a sweep reads a conversation that keeps changing.
	sweepAttempts = 7
	// claimWaitAttempts is for how many of those attempts a sweep leaves a claimed
	// conversation alone, since the sweep that claimed it may still be running.
	claimWaitAttempts = 3
)

// newSweepBackOff gives the pauses between attempts: 100 to 200 ms at first, doubled each time.
func newSweepBackOff() backoff.BackOff {
	return &backoff.ExponentialBackOff{
		InitialInterval:     150 * time.Millisecond,
		RandomizationFactor: 1.0 / 3,
		Multiplier:          2,
		MaxInterval:         backoff.DefaultMaxInterval,
	}
}

// Sweep is one pass of retention over a store.
type Sweep struct {
	Store Store
	// Service is empty for every service.
	Service string
	// A conversation moves to the cold stage if its last arrival is before ColdBefore,
	// and is removed if it is before DeleteBefore. A zero time turns that step off.
	ColdBefore, DeleteBefore time.Time
	// DryRun reports the changes and makes none.
	DryRun bool
	// OnChange is told of each change once it is decided.
	OnChange func(Change)
	// OnProgress is told how many heads and sessions have been looked at.
	OnProgress func(examined int)
}

// Action is what a sweep does to a conversation or a session.
type Action int

// The actions.
const (
	// Cooled moves a conversation to the cold stage.
	Cooled Action = iota
	// Expired removes a conversation.
	Expired
	// ExpiredSession removes a session that no conversation names.
	ExpiredSession
	// Resumed finishes a removal that another run began.
	Resumed
)

// Change is one action of a sweep.
type Change struct {
	Action  Action
	Service string
	// ID is the conversation's or the session's.
	ID          string
	LastArrival time.Time
}

// sweeper is the state of a Sweep.
type sweeper struct {
	Sweep
	// examined counts the heads and sessions scanned, and contended the conversations
	// that still had to be retried after the last attempt.
	examined, contended int
	// expiringConversations and expiringSessions were already marked Expiring when
	// this sweep read them. It finishes their removal at its end.
	expiringConversations, expiringSessions []ref
	// takenOver holds the batches that another sweep took over from this one. This
	// sweep does not take them back, or each of the two would wait for the other.
	takenOver map[ref]bool
}

// Run sweeps the store. Whatever the settings, it also finishes removing what an
// earlier sweep marked Expiring, and releases the claims that an earlier sweep abandoned.
func (s Sweep) Run(ctx context.Context) error {
	w := &sweeper{Sweep: s, takenOver: map[ref]bool{}}
	if err := w.sweepConversations(ctx); err != nil {
		return err
	}
	if err := w.sweepSessions(ctx); err != nil {
		return err
	}
	if err := w.resume(ctx); err != nil || w.contended == 0 {
		return err
	}
	return fmt.Errorf("another process kept changing %d of the conversations", w.contended)
}

func (w *sweeper) countExamined() {
	w.examined++
	if w.examined%removalBatch == 0 {
		w.OnProgress(w.examined)
	}
}

func (w *sweeper) report(action Action, s ref, lastArrival time.Time) {
	w.OnChange(Change{action, s.service, s.id, lastArrival})
}

// mayBeDue is the scan's first filter. Every conversation that the sweep must change
// has a head that passes it, but so may others.
func (w *sweeper) mayBeDue(h *store.Head) bool {
	if h.Removal != store.Live {
		return h.Removal != store.Deleted
	}
	return h.LastArrival.Before(w.DeleteBefore) || h.Stage != store.Cold && h.LastArrival.Before(w.ColdBefore)
}

func (w *sweeper) sweepConversations(ctx context.Context) error {
	var batch []ref
	// The scan meets a conversation once for each instance. swept keeps it from being swept twice.
	swept := map[ref]bool{}
	for h, err := range w.Store.Heads(ctx, store.HeadQuery{Service: w.Service}) {
		if err != nil {
			return fmt.Errorf("read heads: %w", err)
		}
		w.countExamined()
		if w.mayBeDue(&h) && !swept[conversationOf(&h)] {
			batch = append(batch, conversationOf(&h))
		}
		if len(batch) == removalBatch {
			if err := w.sweepConversationBatch(ctx, batch, swept); err != nil {
				return err
			}
			batch = nil
		}
	}
	return w.sweepConversationBatch(ctx, batch, swept)
}

// sweepConversationBatch cools, removes or releases the conversations. It reads again
// and retries those that another process changed or has claimed.
func (w *sweeper) sweepConversationBatch(ctx context.Context, conversations []ref, swept map[ref]bool) error {
	conversations = distinct(conversations)
	firstClaims := map[ref]store.Version{}
	pauses := newSweepBackOff()
	for attempt := 0; attempt < sweepAttempts && len(conversations) > 0; attempt++ {
		if attempt > 0 {
			if err := wait(ctx, pauses.NextBackOff()); err != nil {
				return err
			}
		}
		candidates, err := w.readCandidates(ctx, conversations)
		if err != nil {
			return err
		}
		var ready []candidate
		var postponed []ref
		for _, c := range candidates {
			if len(c.heads) > 1 {
				swept[c.ref] = true
			}
			if attempt == 0 {
				firstClaims[c.ref] = c.claimVersion()
			}
			switch {
			case c.claimVersion() != "" && c.claimVersion() != firstClaims[c.ref]:
				// The claim is newer than the first attempt, so its sweep is running, and
				// is left alone. Two sweeps that took each other's claims would never finish.
			case attempt < claimWaitAttempts && !w.DryRun && !c.expiring && c.hasClaimedHead():
				postponed = append(postponed, c.ref)
			default:
				ready = append(ready, c)
			}
		}
		retry, err := w.apply(ctx, ready)
		if err != nil {
			return err
		}
		conversations = slices.Concat(retry, postponed)
	}
	w.contended += len(conversations)
	return nil
}

// apply makes the change that each conversation is due, and returns those that must be read again.
func (w *sweeper) apply(ctx context.Context, candidates []candidate) (retry []ref, err error) {
	var toExpire, toCool, toRelease []candidate
	for _, c := range candidates {
		switch {
		case c.expiring:
			w.expiringConversations = append(w.expiringConversations, c.ref)
		case c.lastArrival.Before(w.DeleteBefore):
			toExpire = append(toExpire, c)
		case !w.DryRun && c.hasClaimedHead():
			toRelease = append(toRelease, c)
		case c.lastArrival.Before(w.ColdBefore) && len(c.hotHeads()) > 0:
			toCool = append(toCool, c)
		}
	}
	if w.DryRun {
		w.reportAll(Cooled, toCool)
		w.reportAll(Expired, toExpire)
		return nil, nil
	}
	if err := w.release(ctx, toRelease); err != nil {
		return nil, err
	}
	notCooled, err := w.cool(ctx, toCool)
	if err != nil {
		return nil, err
	}
	notExpired, err := w.expire(ctx, toExpire)
	return slices.Concat(refsOf(toRelease), notCooled, notExpired), err
}

func (w *sweeper) reportAll(action Action, candidates []candidate) {
	for _, c := range candidates {
		w.report(action, c.ref, c.lastArrival)
	}
}

// cool moves the conversations to the cold stage, and returns those with a head that
// has changed since it was read.
func (w *sweeper) cool(ctx context.Context, candidates []candidate) (changed []ref, err error) {
	var hot []store.Head
	left := map[ref]int{}
	for _, c := range candidates {
		hot = append(hot, c.hotHeads()...)
		left[c.ref] = len(c.hotHeads())
	}
	cooled, err := compareAndSwap(ctx, hot, w.Store.PutHeads, func(h *store.Head) *store.Version {
		h.Stage = store.Cold
		return &h.Version
	})
	if err != nil {
		return nil, err
	}
	for i := range cooled {
		left[conversationOf(&cooled[i])]--
	}
	for _, c := range candidates {
		if left[c.ref] > 0 {
			changed = append(changed, c.ref)
		} else {
			w.report(Cooled, c.ref, c.lastArrival)
		}
	}
	return changed, nil
}

// resume takes over the removals that are still under way at the sweep's end.
func (w *sweeper) resume(ctx context.Context) error {
	unfinished, err := w.readUnfinished(ctx)
	if err != nil || unfinished.size() == 0 {
		return err
	}
	if !w.DryRun {
		unfinished, err = setMark(ctx, w.Store, unfinished, store.Expiring)
		if err != nil {
			return err
		}
	}
	reported := map[ref]bool{}
	for _, h := range unfinished.heads {
		if c := conversationOf(&h); !reported[c] {
			w.report(Resumed, c, h.LastArrival)
			reported[c] = true
		}
	}
	for _, session := range sessionsNamedBy(unfinished.heads...) {
		reported[session] = true
	}
	for _, d := range unfinished.sessions {
		if session := sessionOf(&d); !reported[session] {
			w.report(Resumed, session, d.LastArrival)
			reported[session] = true
		}
	}
	if w.DryRun || unfinished.size() == 0 {
		return nil
	}
	if err := wait(ctx, takeoverWait); err != nil {
		return err
	}
	return w.erase(ctx, unfinished)
}

// readUnfinished returns the documents that are left of other runs' removals.
func (w *sweeper) readUnfinished(ctx context.Context) (unfinished docSet, err error) {
	takenOver := func(s ref) bool { return w.takenOver[s] }
	w.expiringConversations = slices.DeleteFunc(w.expiringConversations, takenOver)
	w.expiringSessions = slices.DeleteFunc(w.expiringSessions, takenOver)
	heads, err := readHeads(ctx, w.Store, w.expiringConversations)
	if err != nil {
		return unfinished, err
	}
	for _, c := range distinct(w.expiringConversations) {
		all := docSet{heads: heads[c]}
		if all.marked(store.Expiring).size() > 0 {
			unfinished.add(all.marked(store.Claimed, store.Expiring))
		}
	}
	sessions := distinct(append(w.expiringSessions, sessionsNamedBy(unfinished.heads...)...))
	snap, err := snapshotSessions(ctx, w.Store, sessions)
	if err != nil {
		return unfinished, err
	}
	unfinishedHeads := map[store.HeadKey]bool{}
	for i := range unfinished.heads {
		unfinishedHeads[unfinished.heads[i].HeadKey] = true
	}
	for _, session := range sessions {
		all := docSet{sessions: snap.sessions[session]}
		unfinished.add(all.marked(store.Expiring))
		// A claimed session is removed with the conversation that names it. An instance
		// that joined after the marking stays, since its head and session have no mark.
		if slices.ContainsFunc(snap.headsNaming[session], func(h store.Head) bool { return unfinishedHeads[h.HeadKey] }) {
			unfinished.add(all.marked(store.Claimed))
		}
	}
	return unfinished, nil
}

// erase finishes a removal, and notes the whole batch if another run took over any of it.
func (w *sweeper) erase(ctx context.Context, docs docSet) error {
	emptied, err := eraseFilesAndDocs(ctx, w.Store, docs, func(int) { w.OnProgress(w.examined) })
	if emptied.size() < docs.size() {
		for i := range docs.heads {
			w.takenOver[conversationOf(&docs.heads[i])] = true
		}
		for i := range docs.sessions {
			w.takenOver[sessionOf(&docs.sessions[i])] = true
		}
	}
	return err
}
