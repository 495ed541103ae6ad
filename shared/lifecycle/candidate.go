package lifecycle

import (
	"context"
	"slices"
	"time"

	"parley/shared/store"
)

// candidate is a conversation, or a session without one, as a sweep last read or wrote it.
type candidate struct {
	ref
	// docSet is what its removal would delete: a conversation's heads, and the
	// sessions that no other conversation names. It has no tombstone.
	docSet
	// watched are the sessions whose files count towards its idle time.
	watched     docSet
	lastArrival time.Time
	// idleSince is lastArrival, or the last activity if the sweep goes by that.
	idleSince time.Time
	// claimed is the time of this sweep's claim.
	claimed time.Time
	// kept is true for a session that a conversation names.
	kept bool
}

// A reader reads candidates, and skips those of which only tombstones are left.
type reader func(context.Context, []ref) ([]*candidate, error)

func withoutTombstones(docs docSet) docSet {
	return docs.marked(store.Live, store.Claimed, store.Expiring)
}

func (w *sweeper) readConversations(ctx context.Context, conversations []ref) ([]*candidate, error) {
	snap, err := snapshotConversations(ctx, w.Store, conversations)
	if err != nil {
		return nil, err
	}
	var candidates []*candidate
	for _, conversation := range conversations {
		c := &candidate{ref: conversation, docSet: withoutTombstones(docSet{heads: snap.heads[conversation]})}
		if c.size() == 0 {
			continue
		}
		c.add(withoutTombstones(docSet{sessions: snap.ownSessions(c.id, c.heads)}))
		for _, session := range sessionsNamedBy(c.heads...) {
			c.watched.add(withoutTombstones(docSet{sessions: snap.sessions[session]}))
		}
		if c.lastArrival, err = w.lastArrival(ctx, snap, c); err != nil {
			return nil, err
		}
		candidates = append(candidates, c)
	}
	return candidates, w.setIdleTimes(ctx, candidates)
}

// lastArrival returns when the conversation last received a round or a data file.
func (w *sweeper) lastArrival(ctx context.Context, snap *snapshot, c *candidate) (last time.Time, err error) {
	for i := range c.heads {
		last = later(last, c.heads[i].LastArrival)
	}
	for _, d := range c.watched.sessions {
		// Another conversation's round also moves the session's LastArrival. If one
		// may have, the arrivals of the session's data files count instead.
		mayHaveMoved := func(h store.Head) bool { return h.Instance == d.Instance && !h.LastArrival.Before(d.LastArrival) }
		if d.LastArrival.After(last) && slices.ContainsFunc(snap.otherHeads(sessionOf(&d), c.id), mayHaveMoved) {
			session := docSet{sessions: []store.Session{d}}
			stock, err := takeStock(ctx, w.Store, session)
			if err != nil {
				return last, err
			}
			d.LastArrival = stock.of(session).lastArrival
		}
		last = later(last, d.LastArrival)
	}
	return last, nil
}

func (w *sweeper) readSessions(ctx context.Context, sessions []ref) ([]*candidate, error) {
	snap, err := snapshotSessions(ctx, w.Store, sessions)
	if err != nil {
		return nil, err
	}
	var candidates []*candidate
	for _, session := range sessions {
		c := &candidate{ref: session, docSet: withoutTombstones(docSet{sessions: snap.sessions[session]})}
		if c.size() == 0 || w.wouldGo.sessions[session] {
			continue
		}
		c.kept = slices.ContainsFunc(snap.headsNaming[session], func(h store.Head) bool {
			return h.Removal != store.Deleted && !w.wouldGo.conversations[conversationOf(&h)]
		})
		if !c.kept {
			c.watched = c.docSet
		}
		for i := range c.sessions {
			c.lastArrival = later(c.lastArrival, c.sessions[i].LastArrival)
		}
		candidates = append(candidates, c)
	}
	return candidates, w.setIdleTimes(ctx, candidates)
}

// setIdleTimes takes the last activity from the times in the files. None is later than
// the last arrival, whatever the sender's clock.
func (w *sweeper) setIdleTimes(ctx context.Context, candidates []*candidate) error {
	var sessions docSet
	for _, c := range candidates {
		c.idleSince = c.lastArrival
		sessions.add(c.watched)
	}
	if !w.ByActivity {
		return nil
	}
	stock, err := takeStock(ctx, w.Store, sessions)
	for _, c := range candidates {
		activity := stock.of(c.watched).lastTime
		for _, h := range c.heads {
			if h.Round > 0 {
				activity = later(activity, time.UnixMilli(h.Latest))
			}
		}
		if !activity.IsZero() && activity.Before(c.lastArrival) {
			c.idleSince = activity
		}
	}
	return err
}
