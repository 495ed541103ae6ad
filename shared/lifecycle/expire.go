package lifecycle

import (
	"context"
	"slices"
	"time"

	"parley/shared/store"
)

// markTimeout bounds the marking of a batch. An interrupt does not stop the marking,
// because claims left behind would block pushes until the next sweep.
const markTimeout = time.Minute

func uninterrupted(ctx context.Context) (context.Context, context.CancelFunc) {
	return context.WithTimeout(context.WithoutCancel(ctx), markTimeout)
}

// expire removes the conversations that have not changed since they were read, and returns the others.
func (w *sweeper) expire(ctx context.Context, candidates []candidate) (changed []ref, err error) {
	if len(candidates) == 0 {
		return nil, nil
	}
	expiring, err := w.markExpiring(ctx, candidates)
	if err != nil {
		return nil, err
	}
	w.reportAll(Expired, expiring)
	var all docSet
	for _, c := range expiring {
		all.add(c.docSet)
	}
	changed = refsOf(where(candidates, func(c *candidate) bool { return find(expiring, c.ref) == nil }))
	return changed, w.erase(ctx, all)
}

// markExpiring claims the conversations and reads them again. It releases those that
// changed meanwhile, marks the others Expiring, and returns the ones that it so marked.
func (w *sweeper) markExpiring(ctx context.Context, candidates []candidate) ([]candidate, error) {
	ctx, cancel := uninterrupted(ctx)
	defer cancel()
	claimed, err := w.markEach(ctx, candidates, store.Claimed)
	if err != nil {
		return nil, err
	}
	reread, err := w.readCandidates(ctx, refsOf(claimed))
	if err != nil {
		return nil, err
	}
	var idle, active []candidate
	for _, c := range claimed {
		now := find(reread, c.ref)
		if now != nil && !now.expiring && sameVersions(now.docSet, c.docSet) && now.lastArrival.Before(w.DeleteBefore) {
			idle = append(idle, c)
		} else {
			active = append(active, c)
		}
	}
	if err := w.release(ctx, active); err != nil {
		return nil, err
	}
	return w.markEach(ctx, idle, store.Expiring)
}

// release makes the conversations' claimed documents live again.
func (w *sweeper) release(ctx context.Context, candidates []candidate) error {
	for i := range candidates {
		candidates[i].docSet = candidates[i].marked(store.Claimed)
	}
	_, err := w.markEach(ctx, candidates, store.Live)
	return err
}

// markEach marks each conversation's first head, and its other documents only if that
// write succeeded. So the write to the first head decides a race between two sweeps,
// and once that head is Expiring the whole conversation will be removed. It returns the
// conversations whose first head it marked, each with the documents that it marked.
func (w *sweeper) markEach(ctx context.Context, candidates []candidate, mark store.Removal) ([]candidate, error) {
	var firsts, rest docSet
	for _, c := range candidates {
		firsts.heads = append(firsts.heads, c.heads[0])
	}
	firsts, err := setMark(ctx, w.Store, firsts, mark)
	if err != nil {
		return nil, err
	}
	results := make([]candidate, len(firsts.heads))
	owners := map[store.SessionKey]*candidate{}
	for i, first := range firsts.heads {
		c := find(candidates, conversationOf(&first))
		rest.add(docSet{c.heads[1:], c.sessions})
		results[i] = candidate{ref: c.ref, docSet: docSet{heads: []store.Head{first}}, lastArrival: c.lastArrival}
		for _, d := range c.sessions {
			owners[d.SessionKey] = &results[i]
		}
	}
	rest, err = setMark(ctx, w.Store, rest, mark)
	if err != nil {
		return nil, err
	}
	for _, h := range rest.heads {
		find(results, conversationOf(&h)).add(docSet{heads: []store.Head{h}})
	}
	for _, d := range rest.sessions {
		owners[d.SessionKey].add(docSet{sessions: []store.Session{d}})
	}
	return results, nil
}

func find(candidates []candidate, conversation ref) *candidate {
	for i := range candidates {
		if candidates[i].ref == conversation {
			return &candidates[i]
		}
	}
	return nil
}

func refsOf(candidates []candidate) []ref {
	refs := make([]ref, len(candidates))
	for i := range candidates {
		refs[i] = candidates[i].ref
	}
	return refs
}

func sameVersions(a, b docSet) bool {
	return slices.EqualFunc(a.heads, b.heads, func(x, y store.Head) bool { return x.HeadKey == y.HeadKey && x.Version == y.Version }) &&
		slices.EqualFunc(a.sessions, b.sessions, func(x, y store.Session) bool { return x.SessionKey == y.SessionKey && x.Version == y.Version })
}
