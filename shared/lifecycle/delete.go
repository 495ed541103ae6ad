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

// ErrBarredForAll means that Undelete was asked for one instance of a conversation
// whose tombstone bars every instance.
var ErrBarredForAll = errors.New("the conversation was deleted for every instance")

// claimAttempts bounds how long a deletion follows a sender that keeps starting sessions.
const claimAttempts = 10

// Progress is told how many heads and sessions have had their files deleted. By the
// first call, readers see none of them.
type Progress func(done, total int)

// Delete removes what the selector covers, and leaves tombstones that make ingest reject
// it. If the selector has no instance, they bar every instance. It may fail with ErrNoMatch.
func Delete(ctx context.Context, s Store, sel Selector, progress Progress) error {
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

func markDeleted(ctx context.Context, s Store, sel Selector) (tombstones docSet, err error) {
	found, err := sel.read(ctx, s)
	if err != nil {
		return tombstones, err
	}
	// An interrupt must not leave claims behind, since they block pushes.
	ctx = context.WithoutCancel(ctx)
	for range claimAttempts {
		found, err = claim(ctx, s, sel, found)
		if err != nil {
			return tombstones, err
		}
		heads, sessions := sel.tombstoneKeys(found)
		tombstones, err = writeTombstones(ctx, s, heads, sessions, found.sessionIDs)
		if err != nil || sel.Instance != "" {
			return tombstones, err
		}
		// Claims do not block an instance that is new to the conversation, so look for one.
		found, err = sel.read(ctx, s)
		if err != nil || found.marked(store.Live).size() == 0 {
			break
		}
	}
	return tombstones, err
}

// tombstoneKeys returns the key of every document that was found. For a conversation
// it adds keys that may not be stored, so that ingest also rejects a first push to them.
func (sel Selector) tombstoneKeys(found selection) ([]store.HeadKey, []store.SessionKey) {
	heads, sessions := found.keys()
	if sel.Conversation == "" {
		return heads, sessions
	}
	sender := store.Sender{Service: sel.Service, Instance: cmp.Or(sel.Instance, store.EveryInstance)}
	for _, session := range found.ownSessionIDs {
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

// claim claims the live documents of the selection and reads it again, until a read
// finds none live or the attempts run out. It returns the last read.
func claim(ctx context.Context, s Store, sel Selector, found selection) (selection, error) {
	for attempt := 0; attempt < claimAttempts && found.marked(store.Live).size() > 0; attempt++ {
		heads, sessions := found.marked(store.Live).keys()
		_, err := updateDocs(ctx, s, heads, sessions,
			func(h *store.Head) bool { return claimLive(&h.Removal, h.Version) },
			func(d *store.Session) bool { return claimLive(&d.Removal, d.Version) })
		if err != nil {
			return found, err
		}
		found, err = sel.read(ctx, s)
		if err != nil {
			return found, err
		}
	}
	// Another conversation may have named a session just before it was claimed.
	// That session stays, so release it.
	_, err := setMark(ctx, s, docSet{sessions: found.spared}.marked(store.Claimed), store.Live)
	return found, err
}

func claimLive(mark *store.Removal, stored store.Version) bool {
	if *mark != store.Live || stored == "" {
		return false
	}
	*mark = store.Claimed
	return true
}

// writeTombstones writes a tombstone at each key, whether or not a document is there. A
// head's tombstone keeps only its arrival times and its session ids, with sessionIDs
// added. The next run finds the sessions of an interrupted deletion through those ids.
func writeTombstones(ctx context.Context, s Store, heads []store.HeadKey, sessions []store.SessionKey, sessionIDs []string) (docSet, error) {
	now := time.Now().UTC().Truncate(time.Microsecond)
	return updateDocs(ctx, s, heads, sessions,
		func(h *store.Head) bool {
			if h.Version == "" {
				h.FirstArrival, h.LastArrival = now, now
			}
			*h = store.Head{
				ListRow:      store.ListRow{HeadKey: h.HeadKey},
				Sessions:     slices.Compact(slices.Sorted(slices.Values(slices.Concat(h.Sessions, sessionIDs)))),
				FirstArrival: h.FirstArrival,
				LastArrival:  h.LastArrival,
				Stage:        store.Hot,
				Removal:      store.Deleted,
				Version:      h.Version,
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

// updateDocs changes all the heads and then the sessions. Unlike setMark, it reads
// a document again and retries when another writer has changed it.
func updateDocs(
	ctx context.Context, s Store, heads []store.HeadKey, sessions []store.SessionKey,
	changeHead func(*store.Head) bool, changeSession func(*store.Session) bool,
) (updated docSet, err error) {
	for keys := range slices.Chunk(heads, removalBatch) {
		batch, err := store.UpdateHeads(ctx, s, keys, changeHead)
		if err != nil {
			return updated, fmt.Errorf("mark heads: %w", err)
		}
		updated.add(docSet{heads: batch})
	}
	for keys := range slices.Chunk(sessions, removalBatch) {
		batch, err := store.UpdateSessions(ctx, s, keys, changeSession)
		if err != nil {
			return updated, fmt.Errorf("mark sessions: %w", err)
		}
		updated.add(docSet{sessions: batch})
	}
	return updated, nil
}

// Undelete removes the tombstones that the selector covers, and returns how many it
// removed. If an interrupted deletion wrote any tombstone, Undelete finishes that deletion
// first. If it wrote none, Undelete releases its claims. It may fail with ErrNoMatch or
// ErrBarredForAll.
func Undelete(ctx context.Context, s Store, sel Selector, progress Progress) (int, error) {
	if sel.Instance != "" && sel.Conversation != "" {
		key := store.HeadKey{Sender: store.Sender{Service: sel.Service, Instance: store.EveryInstance}, Conversation: sel.Conversation}
		heads, err := s.GetHeads(ctx, []store.HeadKey{key})
		if err != nil {
			return 0, fmt.Errorf("read heads: %w", err)
		}
		if heads[0].Removal == store.Deleted {
			return 0, ErrBarredForAll
		}
	}
	found, err := sel.read(ctx, s)
	if err != nil {
		return 0, err
	}
	tombstones := found.marked(store.Deleted)
	claims := found.marked(store.Claimed)
	if tombstones.size() == 0 {
		_, err := setMark(ctx, s, claims, store.Live)
		return 0, err
	}
	tombstones.add(sel.claimsOfDeletion(tombstones, claims))
	heads, sessions := tombstones.keys()
	// Rewriting the tombstones takes them over from a deletion that is still running.
	tombstones, err = writeTombstones(ctx, s, heads, sessions, nil)
	if err != nil {
		return 0, err
	}
	// This skips the claims that became tombstones, since their versions have changed.
	if _, err := setMark(ctx, s, claims, store.Live); err != nil {
		return 0, err
	}
	left, err := countFiles(ctx, s, tombstones)
	if err != nil {
		return 0, err
	}
	if left.DataFiles+left.Rounds > 0 {
		progress(0, tombstones.size())
		if err := wait(ctx, takeoverWait); err != nil {
			return 0, err
		}
	}
	removed, err := eraseFilesAndDocs(ctx, s, tombstones, func(done int) { progress(done, tombstones.size()) })
	return removed.size(), err
}

// claimsOfDeletion returns the claims that belong to the deletion that wrote the
// tombstones. Within one conversation they all do. Across a whole sender a claim may be
// a sweep's, so it takes only the sessions that a tombstone names and no claimed head does.
func (sel Selector) claimsOfDeletion(tombstones, claims docSet) docSet {
	if sel.Conversation != "" {
		return claims
	}
	named := map[ref]bool{}
	for _, session := range sessionsNamedBy(tombstones.heads...) {
		named[session] = true
	}
	for _, session := range sessionsNamedBy(claims.heads...) {
		delete(named, session)
	}
	return docSet{sessions: where(claims.sessions, func(d *store.Session) bool { return named[sessionOf(d)] })}
}
