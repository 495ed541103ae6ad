package lifecycle

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"
	"time"

	"parley/shared/store"
)

// claimAttempts bounds how long a deletion follows a sender that keeps starting sessions.
const claimAttempts = 10

// Progress is told how many heads and sessions have had their files deleted. By the
// first call, readers see none of them.
type Progress func(done, total int)

// Delete removes what the selector covers, and leaves tombstones that make ingest reject
// it. If the selector has no instance, they bar every instance. It may fail with ErrNoMatch.
func Delete(ctx context.Context, s Store, sel Selector, progress Progress) error {
	if err := cmp.Or(ctx.Err(), beforeWrite(ctx, s)); err != nil {
		return err
	}
	var tombstones docSet
	mark := func() error {
		// An interrupt must not leave claims behind, since they hold up pushes.
		marking := context.WithoutCancel(ctx)
		return persist(marking, func() (err error) {
			tombstones, err = markDeleted(marking, s, sel)
			return err
		})
	}
	err := mark()
	if err == nil || errors.Is(err, ErrNoMatch) {
		// This comes second, so that a session which expires meanwhile is found by one or the other.
		var looking error
		if sel, looking = sel.withExpired(ctx, s); looking != nil {
			return looking
		}
		if len(sel.expired) > 0 {
			err = mark()
		}
	}
	if err != nil {
		return err
	}
	return emptyTombstones(ctx, s, tombstones, progress)
}

// emptyTombstones takes tombstones that the caller wrote. It takes back any that another
// process rewrites meanwhile, since that one may die, but none that has been lifted.
func emptyTombstones(ctx context.Context, s Store, tombstones docSet, progress Progress) error {
	done := 0
	progress(done, tombstones.size())
	for batch := range tombstones.batches() {
		heads, sessions := batch.keys()
		done += batch.size()
		err := persist(ctx, func() error {
			if batch.size() == 0 {
				current, err := get(ctx, s, heads, sessions)
				if err != nil {
					return err
				}
				if batch, err = markAll(ctx, s, current.marked(store.Deleted), same); err != nil {
					batch = docSet{}
					return err
				}
			}
			held, err := empty(ctx, s, batch)
			if err == nil && held.size() < batch.size() {
				batch, err = docSet{}, store.ErrContended
			}
			return err
		})
		if err != nil {
			return err
		}
		progress(done, tombstones.size())
	}
	return nil
}

// markDeleted is one attempt to give all that the selector covers a tombstone.
func markDeleted(ctx context.Context, s Store, sel Selector) (docSet, error) {
	found, err := sel.readUnclaimed(ctx, s)
	if err != nil {
		return docSet{}, err
	}
	claimed := now()
	if found, err = claim(ctx, s, sel, found, claimed); err != nil {
		return docSet{}, err
	}
	doomed := sel.withAbsentKeys(found)
	// The next run finds the sessions of an interrupted deletion through these ids.
	for i := range doomed.heads {
		h := &doomed.heads[i]
		h.Sessions = slices.Compact(slices.Sorted(slices.Values(slices.Concat(h.Sessions, found.sessionIDs))))
	}
	tombstones, err := markAll(ctx, s, doomed, to(mark{store.Deleted, claimed}))
	if err != nil || sel.Conversation == "" {
		return tombstones, err
	}
	// An instance that is new to the conversation may have pushed, and a session that
	// was spared may have lost its other conversation.
	if found, err = sel.read(ctx, s); err == nil && withoutTombstones(found.docSet).size() > 0 {
		err = store.ErrContended
	}
	return tombstones, err
}

// readUnclaimed is read, after it has resolved any claims on the selection.
func (sel Selector) readUnclaimed(ctx context.Context, s Store) (selection, error) {
	found, err := sel.read(ctx, s)
	claims := found.withSpared().marked(store.Claimed)
	if err != nil || claims.size() == 0 {
		return found, err
	}
	if _, err := resolve(ctx, s, claims); err != nil {
		return found, err
	}
	return sel.read(ctx, s)
}

// claim claims the live documents of the selection and reads it again, until a read
// finds none live or the attempts run out. It returns the last read.
func claim(ctx context.Context, s Store, sel Selector, found selection, claimed time.Time) (selection, error) {
	// Unlike a sweep's, this claim does not mind an arrival since the read.
	claimLive := func(removal *store.Removal, at *time.Time, stored store.Version) bool {
		if *removal != store.Live || stored == "" {
			return false
		}
		*removal, *at = store.Claimed, claimed
		return true
	}
	for attempt := 0; attempt < claimAttempts && found.marked(store.Live).size() > 0; attempt++ {
		var err error
		for batch := range found.marked(store.Live).batches() {
			heads, sessions := batch.keys()
			if _, err = store.UpdateHeads(ctx, s, heads, func(h *store.Head) bool { return claimLive(&h.Removal, &h.Claimed, h.Version) }); err == nil {
				_, err = store.UpdateSessions(ctx, s, sessions, func(d *store.Session) bool { return claimLive(&d.Removal, &d.Claimed, d.Version) })
			}
			if err != nil {
				return found, fmt.Errorf("claim: %w", err)
			}
		}
		if found, err = sel.read(ctx, s); err != nil {
			return found, err
		}
	}
	ours := func(m mark) bool { return m.removal == store.Claimed && m.claimed.Equal(claimed) }
	if found.marked(store.Claimed).size() > found.where(ours).size() {
		return found, store.ErrContended
	}
	// Another conversation may have named a session just before it was claimed. That session stays.
	_, err := markAll(ctx, s, docSet{sessions: found.spared}.where(ours), to(mark{}))
	return found, err
}

// withAbsentKeys returns the documents that were found. It adds those of the expired sessions,
// and for a conversation others that are not stored, so that ingest also rejects a first push to them.
func (sel Selector) withAbsentKeys(found selection) docSet {
	heads, sessions := found.keys()
	all := found.docSet
	if sel.Conversation == "" {
		for _, key := range sel.expired {
			if !slices.Contains(sessions, key) {
				all.sessions = append(all.sessions, store.Session{SessionKey: key})
			}
		}
		return all
	}
	sender := store.Sender{Service: sel.Service, Instance: cmp.Or(sel.Instance, store.EveryInstance)}
	if key := (store.HeadKey{Sender: sender, Conversation: sel.Conversation}); !slices.Contains(heads, key) {
		all.heads = append(all.heads, store.Head{ListRow: store.ListRow{HeadKey: key}})
	}
	for _, session := range found.ownSessionIDs {
		if key := (store.SessionKey{Sender: sender, Session: session}); !slices.Contains(sessions, key) {
			all.sessions = append(all.sessions, store.Session{SessionKey: key})
		}
	}
	return all
}
