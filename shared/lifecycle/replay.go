package lifecycle

import (
	"cmp"
	"context"
	"slices"

	"parley/shared/store"
)

// Covered is what a store has of one Deletion, tombstones included.
type Covered struct {
	Heads    []store.Head
	Sessions []store.Session
}

// ReadCovered returns what the store has of each deletion, in order.
func ReadCovered(ctx context.Context, r Reader, list []Deletion) ([]Covered, error) {
	var conversations, sessions []ref
	for _, d := range list {
		if d.Conversation != "" {
			conversations = append(conversations, ref{d.Service, d.Conversation})
		}
		for _, id := range d.Sessions {
			sessions = append(sessions, ref{d.Service, id})
		}
	}
	heads, err := readHeads(ctx, r, conversations)
	if err != nil {
		return nil, err
	}
	docs, err := readSessions(ctx, r, sessions)
	if err != nil {
		return nil, err
	}
	all := make([]Covered, len(list))
	for i, d := range list {
		found := docSet{heads: heads[ref{d.Service, d.Conversation}]}
		for _, id := range d.Sessions {
			found.sessions = append(found.sessions, docs[ref{d.Service, id}]...)
		}
		found = found.ownedBy(func(o owner) bool { return d.Instance == store.EveryInstance || d.Instance == o.Instance })
		all[i] = Covered{found.heads, found.sessions}
	}
	return all, nil
}

// readListed returns each document that the deletions bar, once. One that is not stored has only its key.
func readListed(ctx context.Context, r Reader, list []Deletion) (docs docSet, err error) {
	covered, err := ReadCovered(ctx, r, list)
	if err != nil {
		return docs, err
	}
	for i, d := range list {
		c, sender := covered[i], store.Sender{Service: d.Service, Instance: d.Instance}
		if d.Conversation != "" {
			c.Heads = append(c.Heads, store.Head{ListRow: store.ListRow{HeadKey: store.HeadKey{Sender: sender, Conversation: d.Conversation}}})
		}
		for _, id := range d.Sessions {
			c.Sessions = append(c.Sessions, store.Session{SessionKey: store.SessionKey{Sender: sender, Session: id}})
		}
		// Undelete finds the sessions through these ids.
		for j := range c.Heads {
			c.Heads[j].Sessions = slices.Compact(slices.Sorted(slices.Values(slices.Concat(c.Heads[j].Sessions, d.Sessions))))
		}
		docs.add(docSet{c.Heads, c.Sessions})
	}
	seen := map[owner]bool{}
	return docs.ownedBy(func(o owner) bool {
		first := !seen[o]
		seen[o] = true
		return first
	}), nil
}

// PlanReplay reports what Replay would remove, and changes nothing. Its Spared are
// the sessions that those conversations name and the deletions do not.
func PlanReplay(ctx context.Context, r Reader, list []Deletion) (Plan, error) {
	docs, err := readListed(ctx, r, list)
	if err != nil {
		return Plan{}, err
	}
	plan, err := planFor(ctx, r, docs.ownedBy(func(o owner) bool { return !o.isEveryInstance() }))
	listed := map[ref]bool{}
	for i := range docs.sessions {
		listed[sessionOf(&docs.sessions[i])] = true
	}
	for _, session := range sessionsNamedBy(plan.Heads...) {
		if !listed[session] {
			plan.Spared = append(plan.Spared, session.id)
		}
	}
	return plan, err
}

// Replay applies the deletions. For what the store does not hold, it only writes the tombstones.
// It claims nothing, since the deletions themselves have decided what goes.
func Replay(ctx context.Context, s Store, list []Deletion, progress Progress) error {
	var tombstones docSet
	err := persist(ctx, func() (err error) {
		tombstones, err = markListed(ctx, s, list)
		return err
	})
	if err != nil {
		return err
	}
	return emptyTombstones(ctx, s, tombstones, progress)
}

// markListed is one attempt to give all that the deletions bar a tombstone.
func markListed(ctx context.Context, s Store, list []Deletion) (docSet, error) {
	docs, err := readListed(ctx, s, list)
	if err != nil {
		return docs, err
	}
	// Another removal's mark may be the one that has decided its other documents.
	if claims := docs.where(mark.underWay); claims.size() > 0 {
		_, err := settle(ctx, s, claims)
		return docs, cmp.Or(err, store.ErrContended)
	}
	deleted := mark{store.Deleted, now()}
	tombstones, err := markAll(ctx, s, docs, func(m mark) mark {
		if m.removal == store.Deleted {
			return m
		}
		return deleted
	})
	if err != nil {
		return docs, err
	}
	// An instance may have joined before its conversation was barred for all.
	if docs, err = readListed(ctx, s, list); err == nil && withoutTombstones(docs).size() > 0 {
		err = store.ErrContended
	}
	return tombstones, err
}
