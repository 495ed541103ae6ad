package lifecycle

import (
	"context"
	"fmt"
	"slices"
	"time"

	"parley/shared/store"
)

// candidate is a conversation that a sweep may have to change, as the sweep last read it.
type candidate struct {
	ref
	// docSet is what a removal would delete: the conversation's heads, and the
	// sessions that no other conversation names.
	docSet
	lastArrival time.Time
	// expiring is true if some sweep has already marked one of its heads Expiring.
	expiring bool
}

func (c *candidate) hotHeads() []store.Head {
	return where(c.heads, func(h *store.Head) bool { return h.Readable() && h.Stage != store.Cold })
}

func (c *candidate) hasClaimedHead() bool { return len(c.marked(store.Claimed).heads) > 0 }

// claimVersion identifies a claim by the version of the first head. It is empty if
// that head is not claimed, or if the conversation is already expiring.
func (c *candidate) claimVersion() store.Version {
	if c.expiring || c.heads[0].Removal != store.Claimed {
		return ""
	}
	return c.heads[0].Version
}

// readCandidates reads the conversations, and skips those that have only tombstones left.
func (w *sweeper) readCandidates(ctx context.Context, conversations []ref) ([]candidate, error) {
	snap, err := snapshotConversations(ctx, w.Store, conversations)
	if err != nil {
		return nil, err
	}
	var candidates []candidate
	for _, conversation := range conversations {
		all := docSet{heads: snap.heads[conversation]}
		c := candidate{ref: conversation, docSet: all.marked(store.Live, store.Claimed), expiring: all.marked(store.Expiring).size() > 0}
		if len(c.heads) == 0 && !c.expiring {
			continue
		}
		c.add(docSet{sessions: snap.ownSessions(c.id, c.heads)}.marked(store.Live, store.Claimed))
		c.lastArrival, err = w.lastArrival(ctx, snap, &c)
		if err != nil {
			return nil, err
		}
		candidates = append(candidates, c)
	}
	return candidates, nil
}

// lastArrival returns when the conversation last received a round or a data file.
func (w *sweeper) lastArrival(ctx context.Context, snap *snapshot, c *candidate) (last time.Time, err error) {
	for i := range c.heads {
		last = later(last, c.heads[i].LastArrival)
	}
	for _, session := range sessionsNamedBy(c.heads...) {
		otherHeads := snap.otherHeads(session, c.id)
		for _, d := range snap.sessions[session] {
			if !d.Removal.Intact() || !d.LastArrival.After(last) {
				continue
			}
			// Another conversation's round also moves the session's LastArrival. If one
			// may have, the arrivals of the session's data files count instead.
			if slices.ContainsFunc(otherHeads, func(h store.Head) bool { return h.Instance == d.Instance && !h.LastArrival.Before(d.LastArrival) }) {
				d.LastArrival, err = lastFileArrival(ctx, w.Store, d.SessionKey)
				if err != nil {
					return last, err
				}
			}
			last = later(last, d.LastArrival)
		}
	}
	return last, nil
}

func lastFileArrival(ctx context.Context, r Reader, key store.SessionKey) (last time.Time, err error) {
	for f, err := range r.Files(ctx, dataFilesOf(key)) {
		if err != nil {
			return last, fmt.Errorf("list the files of session %s: %w", key.Session, err)
		}
		last = later(last, f.Arrived)
	}
	return last, nil
}

func dataFilesOf(key store.SessionKey) store.FileQuery {
	return store.FileQuery{Service: key.Service, Instance: key.Instance, Format: store.SessionData, Owner: key.Session}
}

func roundsOf(key store.HeadKey) store.FileQuery {
	return store.FileQuery{Service: key.Service, Instance: key.Instance, Format: store.SessionFlow, Owner: key.Conversation}
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}
