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

// ErrBarredForAll means that one instance cannot be let in while all are barred.
var ErrBarredForAll = errors.New("the conversation was deleted for every instance")

// claimAttempts bounds how long a deletion follows a sender that keeps starting sessions.
const claimAttempts = 10

// Progress is told how many heads and sessions have been emptied. Its first call
// means that they have all left every read.
type Progress func(done, total int)

// Delete removes what the selector covers and leaves tombstones. For a conversation
// without an instance, those bar every instance. It may fail with ErrNoMatch.
func Delete(ctx context.Context, s store.Store, sel Selector, progress Progress) error {
	tombstones, err := markDeleted(ctx, s, sel)
	if err != nil {
		return err
	}
	done := 0
	progress(done, tombstones.size())
	for batch := range tombstones.batches {
		if _, err := eraseFiles(ctx, s, batch); err != nil {
			return err
		}
		done += batch.size()
		progress(done, tombstones.size())
	}
	return nil
}

func markDeleted(ctx context.Context, s store.Store, sel Selector) (tombstones parts, err error) {
	found, err := sel.read(ctx, s)
	if err != nil {
		return tombstones, err
	}
	ctx = context.WithoutCancel(ctx) // Claims left behind would hold pushes off.
	for range claimAttempts {
		if found, err = claim(ctx, s, sel, found); err != nil {
			return tombstones, err
		}
		heads, sessions := sel.barring(found)
		if tombstones, err = entomb(ctx, s, heads, sessions, found.named); err != nil || sel.Instance != "" {
			return tombstones, err
		}
		// Claims do not hold off an instance that is new to the conversation.
		if found, err = sel.read(ctx, s); err != nil || found.marked(store.Live).size() == 0 {
			break
		}
	}
	return tombstones, err
}

// barring returns the keys of the tombstones: all that is stored, and for a
// conversation also those that bar what has not been pushed yet.
func (sel Selector) barring(found selection) ([]store.HeadKey, []store.SessionKey) {
	heads, sessions := found.keys()
	if sel.Conversation == "" {
		return heads, sessions
	}
	sender := store.Sender{Service: sel.Service, Instance: cmp.Or(sel.Instance, store.EveryInstance)}
	for _, session := range found.own {
		sessions = appendNew(sessions, store.SessionKey{Sender: sender, Session: session})
	}
	return appendNew(heads, store.HeadKey{Sender: sender, Conversation: sel.Conversation}), sessions
}

func appendNew[K comparable](keys []K, key K) []K {
	if slices.Contains(keys, key) {
		return keys
	}
	return append(keys, key)
}

// claim holds pushes off until a reading of the selection finds nothing new.
func claim(ctx context.Context, s store.Store, sel Selector, found selection) (selection, error) {
	for attempt := 0; attempt < claimAttempts && found.marked(store.Live).size() > 0; attempt++ {
		heads, sessions := found.marked(store.Live).keys()
		_, err := updateParts(ctx, s, heads, sessions,
			func(h *store.Head) bool { return claimLive(&h.Removal, h.Version) },
			func(d *store.Session) bool { return claimLive(&d.Removal, d.Version) })
		if err != nil {
			return found, err
		}
		if found, err = sel.read(ctx, s); err != nil {
			return found, err
		}
	}
	// Another conversation may have named a session just before its claim.
	_, err := setMark(ctx, s, parts{sessions: found.spared}.marked(store.Claimed), store.Live)
	return found, err
}

func claimLive(mark *store.Removal, stored store.Version) bool {
	if *mark != store.Live || stored == "" {
		return false
	}
	*mark = store.Claimed
	return true
}

// entomb makes a tombstone of each key, stored or not. That of a head keeps only the
// arrivals, and the sessions that lead the next run to the rest: its own and named.
func entomb(ctx context.Context, s store.Store, heads []store.HeadKey, sessions []store.SessionKey, named []string) (parts, error) {
	now := time.Now().UTC().Truncate(time.Microsecond)
	return updateParts(ctx, s, heads, sessions,
		func(h *store.Head) bool {
			if h.Version == "" {
				h.FirstArrival, h.LastArrival = now, now
			}
			*h = store.Head{
				ListRow: store.ListRow{HeadKey: h.HeadKey}, Sessions: slices.Compact(slices.Sorted(slices.Values(slices.Concat(h.Sessions, named)))),
				FirstArrival: h.FirstArrival, LastArrival: h.LastArrival, Stage: store.Hot, Removal: store.Deleted, Version: h.Version,
			}
			return true
		},
		func(d *store.Session) bool {
			if d.Version == "" {
				d.FirstArrival, d.LastArrival = now, now
			}
			d.Removal = store.Deleted
			return true
		})
}

// updateParts changes all the heads and then the sessions, whoever else writes them.
func updateParts(
	ctx context.Context, s store.Store, heads []store.HeadKey, sessions []store.SessionKey,
	changeHead func(*store.Head) bool, changeSession func(*store.Session) bool,
) (updated parts, err error) {
	for keys := range slices.Chunk(heads, removalBatch) {
		batch, err := store.UpdateHeads(ctx, s, keys, changeHead)
		if err != nil {
			return updated, fmt.Errorf("mark heads: %w", err)
		}
		updated.add(parts{heads: batch})
	}
	for keys := range slices.Chunk(sessions, removalBatch) {
		batch, err := store.UpdateSessions(ctx, s, keys, changeSession)
		if err != nil {
			return updated, fmt.Errorf("mark sessions: %w", err)
		}
		updated.add(parts{sessions: batch})
	}
	return updated, nil
}

// Undelete lifts the tombstones that the selector covers, and returns how many there
// were. It first finishes a deletion that was interrupted, or calls it off if that
// had yet to leave a tombstone. It may fail with ErrNoMatch or ErrBarredForAll.
func Undelete(ctx context.Context, s store.Store, sel Selector, progress Progress) (int, error) {
	if sel.Instance != "" && sel.Conversation != "" {
		key := store.HeadKey{Sender: store.Sender{Service: sel.Service, Instance: store.EveryInstance}, Conversation: sel.Conversation}
		wide, err := s.GetHeads(ctx, []store.HeadKey{key})
		if err != nil {
			return 0, fmt.Errorf("read heads: %w", err)
		}
		if wide[0].Removal == store.Deleted {
			return 0, ErrBarredForAll
		}
	}
	found, err := sel.read(ctx, s)
	if err != nil {
		return 0, err
	}
	doomed, claims := found.marked(store.Deleted), found.marked(store.Claimed)
	if doomed.size() == 0 {
		_, err := setMark(ctx, s, claims, store.Live)
		return 0, err
	}
	doomed.add(sel.claimsOf(doomed, claims))
	heads, sessions := doomed.keys()
	if doomed, err = entomb(ctx, s, heads, sessions, nil); err != nil {
		return 0, err
	}
	if _, err := setMark(ctx, s, claims, store.Live); err != nil {
		return 0, err
	}
	left, err := measure(ctx, s, doomed)
	if err != nil {
		return 0, err
	}
	if left.DataFiles+left.Rounds > 0 {
		progress(0, doomed.size())
		if err := wait(ctx, takeoverWait); err != nil {
			return 0, err
		}
	}
	lifted, err := eraseWhole(ctx, s, doomed, func(done int) { progress(done, doomed.size()) })
	return lifted.size(), err
}

// claimsOf returns the claims that an interrupted deletion left beside its tombstones.
// Among a whole sender's, those of another conversation may be a sweep's.
func (sel Selector) claimsOf(tombstones, claims parts) parts {
	if sel.Conversation != "" {
		return claims
	}
	named := map[subject]bool{}
	for _, session := range namedBy(tombstones.heads...) {
		named[session] = true
	}
	for _, session := range namedBy(claims.heads...) {
		delete(named, session)
	}
	return parts{sessions: where(claims.sessions, func(d *store.Session) bool { return named[sessionOf(d)] })}
}
