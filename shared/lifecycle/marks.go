package lifecycle

import (
	"context"
	"fmt"
	"iter"
	"slices"
	"time"

	"parley/shared/store"
)

// removalBatch is how many conversations or sessions are removed together. A push
// to any of them waits for the whole batch.
const removalBatch = 200

// mark is what a removal writes on a head or a session.
type mark struct {
	removal store.Removal
	// claimed is when the removal began. All its documents carry it, in every state.
	claimed time.Time
}

func markOfHead(h *store.Head) mark       { return mark{h.Removal, h.Claimed} }
func markOfSession(d *store.Session) mark { return mark{d.Removal, d.Claimed} }

// removalID tells the documents of one removal from those of another.
type removalID int64

func idOf(claimed time.Time) removalID { return removalID(claimed.UnixMicro()) }

// A change gives a document's next mark.
type change func(mark) mark

func to(next mark) change { return func(mark) mark { return next } }

// same rewrites a document as it is. Whoever held its old version can then no longer act on it.
func same(m mark) mark { return m }

// docSet holds heads and sessions, each at the version that was last read or written.
type docSet struct {
	heads    []store.Head
	sessions []store.Session
}

func (docs docSet) size() int { return len(docs.heads) + len(docs.sessions) }

func (docs *docSet) add(more docSet) {
	docs.heads = append(docs.heads, more.heads...)
	docs.sessions = append(docs.sessions, more.sessions...)
}

func (docs docSet) marks() (all []mark) {
	for i := range docs.heads {
		all = append(all, markOfHead(&docs.heads[i]))
	}
	for i := range docs.sessions {
		all = append(all, markOfSession(&docs.sessions[i]))
	}
	return all
}

func (docs docSet) where(keep func(mark) bool) docSet {
	return docSet{
		where(docs.heads, func(h *store.Head) bool { return keep(markOfHead(h)) }),
		where(docs.sessions, func(d *store.Session) bool { return keep(markOfSession(d)) }),
	}
}

// marked returns the documents that are in one of the states.
func (docs docSet) marked(states ...store.Removal) docSet {
	return docs.where(func(m mark) bool { return slices.Contains(states, m.removal) })
}

// batches yields the sessions and then the heads, a batch at a time.
func (docs docSet) batches() iter.Seq[docSet] {
	return func(yield func(docSet) bool) {
		for sessions := range slices.Chunk(docs.sessions, removalBatch) {
			if !yield(docSet{sessions: sessions}) {
				return
			}
		}
		for heads := range slices.Chunk(docs.heads, removalBatch) {
			if !yield(docSet{heads: heads}) {
				return
			}
		}
	}
}

func (docs docSet) keys() (heads []store.HeadKey, sessions []store.SessionKey) {
	for i := range docs.heads {
		heads = append(heads, docs.heads[i].HeadKey)
	}
	for i := range docs.sessions {
		sessions = append(sessions, docs.sessions[i].SessionKey)
	}
	return heads, sessions
}

// get reads documents as they are now. An absent one has only its key.
func get(ctx context.Context, r store.HeadReader, heads []store.HeadKey, sessions []store.SessionKey) (docs docSet, err error) {
	if docs.heads, err = r.GetHeads(ctx, heads); err == nil {
		docs.sessions, err = r.GetSessions(ctx, sessions)
	}
	if err != nil {
		return docSet{}, fmt.Errorf("read the removal marks: %w", err)
	}
	return docs, nil
}

// unchanged returns the documents that are still at their versions.
func unchanged(ctx context.Context, r store.HeadReader, docs docSet) (held docSet, err error) {
	heads, sessions := docs.keys()
	current, err := get(ctx, r, heads, sessions)
	for i, h := range current.heads {
		if h.Version == docs.heads[i].Version {
			held.heads = append(held.heads, h)
		}
	}
	for i, d := range current.sessions {
		if d.Version == docs.sessions[i].Version {
			held.sessions = append(held.sessions, d)
		}
	}
	return held, err
}

// markEach changes each document that is still at its version, or still absent, and
// returns those as written. A head's tombstone keeps only its arrivals and its sessions' ids.
func markEach(ctx context.Context, s store.HeadWriter, docs docSet, next change) (written docSet, err error) {
	written.heads, err = compareAndSwap(ctx, s, docs.heads, s.PutHeads, func(h *store.Head) *store.Version {
		m := next(markOfHead(h))
		if m.removal == store.Deleted {
			h.ListRow, h.Earliest, h.Stage = store.ListRow{HeadKey: h.HeadKey}, 0, store.Hot
		}
		if h.Version == "" {
			h.FirstArrival, h.LastArrival = m.claimed, m.claimed
		}
		h.Removal, h.Claimed = m.removal, m.claimed
		return &h.Version
	}, func(before []store.Head, err error) { tellMarked(s, docSet{heads: before}, next, err) })
	if err != nil {
		return written, err
	}
	written.sessions, err = compareAndSwap(ctx, s, docs.sessions, s.PutSessions, func(d *store.Session) *store.Version {
		m := next(markOfSession(d))
		if d.Version == "" {
			d.FirstArrival, d.LastArrival = m.claimed, m.claimed
		}
		d.Removal, d.Claimed = m.removal, m.claimed
		return &d.Version
	}, func(before []store.Session, err error) { tellMarked(s, docSet{sessions: before}, next, err) })
	return written, err
}

// markAll is markEach that fails with store.ErrContended unless it changes every document. It
// marks no session before every head, so no readable conversation loses its data files.
func markAll(ctx context.Context, s store.HeadWriter, docs docSet, next change) (written docSet, err error) {
	for _, part := range []docSet{{heads: docs.heads}, {sessions: docs.sessions}} {
		done, err := markEach(ctx, s, part, next)
		if err != nil {
			return written, err
		}
		if written.add(done); done.size() < part.size() {
			return written, store.ErrContended
		}
	}
	return written, nil
}

// compareAndSwap writes a changed copy of each document that is still at its version,
// and returns the copies that it wrote. edit changes a copy and returns its Version field.
// After each write, done gets the originals of what it changed, or with an error may have.
func compareAndSwap[D any](ctx context.Context, s store.HeadWriter, docs []D, put func(context.Context, []D) ([]store.Version, error), edit func(*D) *store.Version, done func([]D, error)) ([]D, error) {
	var written []D
	for originals := range slices.Chunk(docs, removalBatch) {
		if err := beforeWrite(ctx, s); err != nil {
			return nil, err
		}
		batch := slices.Clone(originals)
		versionFields := make([]*store.Version, len(batch))
		for i := range batch {
			versionFields[i] = edit(&batch[i])
		}
		versions, err := put(ctx, batch)
		if err != nil {
			done(originals, err)
			return nil, fmt.Errorf("mark: %w", err)
		}
		var changed []D
		for i, version := range versions {
			if version != "" {
				*versionFields[i] = version
				written, changed = append(written, batch[i]), append(changed, originals[i])
			}
		}
		done(changed, nil)
	}
	return written, nil
}
