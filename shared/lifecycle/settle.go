package lifecycle

import (
	"context"
	"time"

	"parley/shared/store"
)

// claimLife is how long a removal is left to the process that began it.
const claimLife = 30 * time.Second

// underWay reports whether the mark holds up pushes.
func (m mark) underWay() bool { return m.removal == store.Claimed || m.removal == store.Expiring }

// abandoned reports whether a removal has held up pushes for too long. A time far
// ahead counts too, so that a wrong clock blocks nobody.
func (m mark) abandoned() bool { return m.underWay() && time.Since(m.claimed).Abs() > claimLife }

// decisions returns the final mark of each removal that has given one to any of the documents.
func decisions(docs docSet) map[removalID]store.Removal {
	decided := map[removalID]store.Removal{}
	for _, m := range docs.marks() {
		if !m.removal.Intact() && !m.claimed.IsZero() {
			decided[idOf(m.claimed)] = m.removal
		}
	}
	return decided
}

// settle ends the removals that marked these documents: it lifts those that were not
// decided, and finishes the others. It returns the documents that expired.
func settle(ctx context.Context, s Store, marked docSet) (finished docSet, err error) {
	left, err := resolve(ctx, s, marked)
	if err == nil {
		_, err = empty(ctx, s, left.marked(store.Deleted))
	}
	if err != nil {
		return finished, err
	}
	if finished, err = markEach(ctx, s, left.marked(store.Expiring), same); err != nil {
		return finished, err
	}
	stock, err := takeStock(ctx, s, finished)
	if err != nil {
		return finished, err
	}
	return finished, expire(ctx, s, finished, stock)
}

// resolve leaves no claim of the removals that marked these documents. Each is lifted, or
// gets its removal's final mark. It returns the removals' documents.
func resolve(ctx context.Context, s Store, marked docSet) (docs docSet, err error) {
	err = persist(ctx, func() error {
		if docs, err = readRemovals(ctx, s, marked); err != nil {
			return err
		}
		decided := decisions(docs)
		// One of these is the document whose final mark would decide. Once all are
		// rewritten, that write fails, and the claims can be lifted in any order.
		undecided, err := markAll(ctx, s, docs.where(func(m mark) bool { return m.removal == store.Claimed && decided[idOf(m.claimed)] == store.Live }), same)
		if err != nil {
			return err
		}
		if _, err := markAll(ctx, s, undecided, to(mark{})); err != nil {
			return err
		}
		claims := docs.where(func(m mark) bool { return m.removal == store.Claimed && decided[idOf(m.claimed)] != store.Live })
		final, err := markAll(ctx, s, claims, func(m mark) mark { return mark{decided[idOf(m.claimed)], m.claimed} })
		docs = docs.marked(store.Expiring, store.Deleted)
		docs.add(final)
		return err
	})
	return docs, err
}

// readRemovals reads all the documents of the removals that marked these. A sweep claims
// the deciding document before the others, so this later read cannot miss it.
func readRemovals(ctx context.Context, r Reader, marked docSet) (docSet, error) {
	var sessions, conversations []ref
	for i := range marked.sessions {
		sessions = append(sessions, sessionOf(&marked.sessions[i]))
	}
	bySession, err := snapshotSessions(ctx, r, sessions)
	if err != nil {
		return docSet{}, err
	}
	for _, session := range sessions {
		for _, h := range bySession.headsNaming[session] {
			conversations = append(conversations, conversationOf(&h))
		}
	}
	for i := range marked.heads {
		conversations = append(conversations, conversationOf(&marked.heads[i]))
	}
	heads, err := readHeads(ctx, r, conversations)
	if err != nil {
		return docSet{}, err
	}
	var all docSet
	for _, c := range distinct(conversations) {
		all.heads = append(all.heads, heads[c]...)
	}
	sessions = distinct(append(sessions, sessionsNamedBy(all.heads...)...))
	docs, err := readSessions(ctx, r, sessions)
	for _, session := range sessions {
		all.sessions = append(all.sessions, docs[session]...)
	}
	ids := map[removalID]bool{}
	for _, m := range marked.marks() {
		ids[idOf(m.claimed)] = true
	}
	return all.where(func(m mark) bool { return m.removal != store.Live && ids[idOf(m.claimed)] }), err
}
