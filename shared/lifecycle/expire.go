package lifecycle

import (
	"context"
	"slices"
	"time"

	"parley/shared/store"
)

// markTimeout bounds the marking of a batch. An interrupt does not stop the marking,
// because claims left behind would hold up pushes.
const markTimeout = time.Minute

// remove removes the candidates that have not changed since they were read, and returns the others.
func (w *sweeper) remove(ctx context.Context, candidates []*candidate, read reader) (changed []ref, err error) {
	decided, err := w.markExpiring(ctx, candidates, read)
	if err != nil {
		return nil, err
	}
	var whole, disturbed docSet
	for _, c := range decided {
		if c.marked(store.Claimed).size() == 0 {
			whole.add(c.docSet)
		} else {
			disturbed.add(c.docSet)
		}
	}
	stock, err := w.reportRemoved(ctx, decided)
	if err == nil {
		err = expire(ctx, w.Store, whole, stock)
	}
	if err == nil && disturbed.size() > 0 {
		_, err = settle(ctx, w.Store, disturbed)
	}
	return refsOf(except(candidates, decided)), err
}

// markExpiring claims the candidates and reads them again. It marks Expiring those that are
// still the same and still idle, and returns them. It lifts its claims on the others.
func (w *sweeper) markExpiring(ctx context.Context, candidates []*candidate, read reader) ([]*candidate, error) {
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), markTimeout)
	defer cancel()
	for _, c := range candidates {
		w.lastClaim = later(now(), w.lastClaim.Add(time.Microsecond))
		c.claimed = w.lastClaim
	}
	claimed, err := w.advance(ctx, candidates, store.Claimed, deciding, otherHeads, otherSessions)
	if err != nil {
		return nil, err
	}
	reread, err := read(ctx, refsOf(claimed))
	if err != nil {
		return nil, err
	}
	idle := slices.DeleteFunc(claimed, func(c *candidate) bool {
		return !slices.ContainsFunc(reread, func(r *candidate) bool {
			return r.ref == c.ref && sameVersions(r.docSet, c.docSet) && w.due(r, w.DeleteBefore)
		})
	})
	decided, err := w.advance(ctx, idle, store.Expiring, deciding)
	if err != nil {
		return nil, err
	}
	var spared docSet
	for _, c := range except(candidates, decided) {
		spared.add(c.marked(store.Claimed))
	}
	if _, err := markEach(ctx, w.Store, spared, to(mark{})); err != nil {
		return nil, err
	}
	_, err = w.advance(ctx, decided, store.Expiring, otherHeads, otherSessions)
	return decided, err
}

// A step picks some of a candidate's documents, without copying them.
type step func(docSet) docSet

// deciding is the first head, or the first document of a session without a conversation.
// Once that is Expiring, all the others will be.
func deciding(docs docSet) docSet {
	if len(docs.heads) == 0 {
		return docSet{sessions: docs.sessions[:1]}
	}
	return docSet{heads: docs.heads[:1]}
}

func otherHeads(docs docSet) docSet { return docSet{heads: docs.heads[len(deciding(docs).heads):]} }

func otherSessions(docs docSet) docSet {
	return docSet{sessions: docs.sessions[len(deciding(docs).sessions):]}
}

// advance marks the candidates' documents step by step, with one write for each step. A
// candidate drops out at a step in which one of its documents has changed. It returns the rest.
func (w *sweeper) advance(ctx context.Context, candidates []*candidate, state store.Removal, steps ...step) ([]*candidate, error) {
	for _, pick := range steps {
		var batch docSet
		for _, c := range candidates {
			batch.add(pick(c.docSet).claimedAt(c.claimed))
		}
		written, err := markEach(ctx, w.Store, batch, func(m mark) mark { return mark{state, m.claimed} })
		if err != nil {
			return nil, err
		}
		candidates = slices.DeleteFunc(slices.Clone(candidates), func(c *candidate) bool { return !pick(c.docSet).update(written) })
	}
	return candidates, nil
}

// claimedAt returns copies of the documents that carry this time.
func (docs docSet) claimedAt(claimed time.Time) docSet {
	docs = docSet{slices.Clone(docs.heads), slices.Clone(docs.sessions)}
	for i := range docs.heads {
		docs.heads[i].Claimed = claimed
	}
	for i := range docs.sessions {
		docs.sessions[i].Claimed = claimed
	}
	return docs
}

// update replaces each document that is among the written ones, and reports whether all are.
func (docs docSet) update(written docSet) bool {
	found := 0
	for i, h := range docs.heads {
		if j := slices.IndexFunc(written.heads, func(w store.Head) bool { return w.HeadKey == h.HeadKey }); j >= 0 {
			docs.heads[i], found = written.heads[j], found+1
		}
	}
	for i, d := range docs.sessions {
		if j := slices.IndexFunc(written.sessions, func(w store.Session) bool { return w.SessionKey == d.SessionKey }); j >= 0 {
			docs.sessions[i], found = written.sessions[j], found+1
		}
	}
	return found == docs.size()
}

func except(all, some []*candidate) []*candidate {
	return slices.DeleteFunc(slices.Clone(all), func(c *candidate) bool { return slices.Contains(some, c) })
}

func refsOf(candidates []*candidate) []ref {
	refs := make([]ref, len(candidates))
	for i, c := range candidates {
		refs[i] = c.ref
	}
	return refs
}

func sameVersions(a, b docSet) bool {
	return slices.EqualFunc(a.heads, b.heads, func(x, y store.Head) bool { return x.HeadKey == y.HeadKey && x.Version == y.Version }) &&
		slices.EqualFunc(a.sessions, b.sessions, func(x, y store.Session) bool { return x.SessionKey == y.SessionKey && x.Version == y.Version })
}
