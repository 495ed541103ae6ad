package lifecycle

import (
	"context"
	"fmt"
	"time"

	"parley/shared/store"
)

// sweepSessions removes the idle sessions that no conversation names, and releases
// the claims on sessions that no removal will finish.
func (w *sweeper) sweepSessions(ctx context.Context) error {
	var batch []ref
	// The scan meets a session once for each instance. swept keeps it from being swept twice.
	swept := map[ref]bool{}
	for d, err := range w.Store.Sessions(ctx, store.SessionQuery{Service: w.Service}) {
		if err != nil {
			return fmt.Errorf("read sessions: %w", err)
		}
		w.countExamined()
		switch {
		case d.Removal == store.Expiring:
			w.expiringSessions = append(w.expiringSessions, sessionOf(&d))
		case swept[sessionOf(&d)]:
		case d.Removal == store.Claimed, d.Removal == store.Live && d.LastArrival.Before(w.DeleteBefore):
			batch = append(batch, sessionOf(&d))
		}
		if len(batch) == removalBatch {
			if err := w.sweepSessionBatch(ctx, batch, swept); err != nil {
				return err
			}
			batch = nil
		}
	}
	return w.sweepSessionBatch(ctx, batch, swept)
}

func (w *sweeper) sweepSessionBatch(ctx context.Context, sessions []ref, swept map[ref]bool) error {
	sessions = distinct(sessions)
	snap, err := snapshotSessions(ctx, w.Store, sessions)
	if err != nil {
		return err
	}
	for _, session := range sessions {
		if len(snap.sessions[session]) > 1 {
			swept[session] = true
		}
	}
	idle, stale := w.classifySessions(snap, sessions)
	if w.DryRun {
		w.reportSessions(idle)
		return nil
	}
	if idle.size()+stale.size() == 0 {
		return nil
	}
	expiring, err := w.markSessionsExpiring(ctx, idle, sessions)
	if err != nil {
		return err
	}
	w.reportSessions(expiring)
	return w.erase(ctx, expiring)
}

// markSessionsExpiring claims the idle sessions and reads the batch again. It releases
// the stale claims, marks the sessions that are still idle Expiring, and returns those.
func (w *sweeper) markSessionsExpiring(ctx context.Context, idle docSet, sessions []ref) (docSet, error) {
	ctx, cancel := uninterrupted(ctx)
	defer cancel()
	if _, err := setMark(ctx, w.Store, idle, store.Claimed); err != nil {
		return docSet{}, err
	}
	snap, err := snapshotSessions(ctx, w.Store, sessions)
	if err != nil {
		return docSet{}, err
	}
	idle, stale := w.classifySessions(snap, sessions)
	if _, err := setMark(ctx, w.Store, stale, store.Live); err != nil {
		return docSet{}, err
	}
	return setMark(ctx, w.Store, idle.marked(store.Claimed), store.Expiring)
}

// classifySessions returns the documents to remove, and the stale claims to release.
func (w *sweeper) classifySessions(snap *snapshot, sessions []ref) (idle, stale docSet) {
	for _, session := range sessions {
		all := docSet{sessions: snap.sessions[session]}.marked(store.Live, store.Claimed)
		switch {
		case snap.isNamed(session, store.Claimed, store.Expiring):
			// The run that releases or removes that head does the same to this session.
		case snap.isNamed(session, store.Live):
			stale.add(all.marked(store.Claimed))
		case lastArrivalOf(all.sessions).Before(w.DeleteBefore):
			idle.add(all)
		case !snap.isNamed(session, store.Deleted):
			// If a tombstone names the session, its claim stays: it belongs to an
			// interrupted deletion, which must be run again.
			stale.add(all.marked(store.Claimed))
		}
	}
	return idle, stale
}

func lastArrivalOf(sessions []store.Session) (last time.Time) {
	for i := range sessions {
		last = later(last, sessions[i].LastArrival)
	}
	return last
}

// reportSessions reports each session once. A session's documents must be adjacent in docs.
func (w *sweeper) reportSessions(docs docSet) {
	for rest := docs.sessions; len(rest) > 0; {
		session := sessionOf(&rest[0])
		n := 1
		for n < len(rest) && sessionOf(&rest[n]) == session {
			n++
		}
		w.report(ExpiredSession, session, lastArrivalOf(rest[:n]))
		rest = rest[n:]
	}
}
