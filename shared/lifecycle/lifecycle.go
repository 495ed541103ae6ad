// Package lifecycle moves conversations to the cold stage and removes them, each as
// a whole, while ingest and query keep running.
//
// The store has no transactions, so every removal takes the same steps:
//
//  1. Claim the heads and sessions. Ingest then tells their senders to retry. The
//     remover can still release a claim.
//  2. Read them again, since a push may have added a head or a session.
//  3. Give each its final mark, Expiring or Deleted, heads first. Readers stop seeing them.
//  4. Delete the files.
//  5. Delete the sessions and then the heads, unless they are tombstones.
//
// The marks record how far a removal got, so the next run can continue it.
package lifecycle

import (
	"context"
	"fmt"
	"slices"

	"parley/shared/store"
)

// Reader is what the planning of a removal needs of the store.
type Reader interface {
	store.HeadReader
	store.FileReader
}

// Store is what a removal needs of it.
type Store interface {
	Reader
	store.HeadWriter
	store.Remover
}

// removalBatch is how many conversations or sessions are removed together. A push
// to any of them waits for the whole batch.
const removalBatch = 200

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

// marked returns the documents that have one of the marks.
func (docs docSet) marked(marks ...store.Removal) docSet {
	return docSet{
		where(docs.heads, func(h *store.Head) bool { return slices.Contains(marks, h.Removal) }),
		where(docs.sessions, func(d *store.Session) bool { return slices.Contains(marks, d.Removal) }),
	}
}

// batches yields the sessions and then the heads, a batch at a time.
func (docs docSet) batches(yield func(docSet) bool) {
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

func (docs docSet) keys() (heads []store.HeadKey, sessions []store.SessionKey) {
	for i := range docs.heads {
		heads = append(heads, docs.heads[i].HeadKey)
	}
	for i := range docs.sessions {
		sessions = append(sessions, docs.sessions[i].SessionKey)
	}
	return heads, sessions
}

// setMark marks each document that is still at its version, heads first. It returns
// the documents that it marked, at their new versions.
func setMark(ctx context.Context, s store.HeadWriter, docs docSet, mark store.Removal) (written docSet, err error) {
	written.heads, err = compareAndSwap(ctx, docs.heads, s.PutHeads, func(h *store.Head) *store.Version {
		h.Removal = mark
		return &h.Version
	})
	if err != nil {
		return written, err
	}
	written.sessions, err = compareAndSwap(ctx, docs.sessions, s.PutSessions, func(d *store.Session) *store.Version {
		d.Removal = mark
		return &d.Version
	})
	return written, err
}

// compareAndSwap writes a changed copy of each document that is still at its version,
// and returns the copies that it wrote. change edits a copy and returns its Version field.
func compareAndSwap[D any](ctx context.Context, docs []D, put func(context.Context, []D) ([]store.Version, error), change func(*D) *store.Version) ([]D, error) {
	var written []D
	for batch := range slices.Chunk(slices.Clone(docs), removalBatch) {
		versionFields := make([]*store.Version, len(batch))
		for i := range batch {
			versionFields[i] = change(&batch[i])
		}
		versions, err := put(ctx, batch)
		if err != nil {
			return nil, fmt.Errorf("mark: %w", err)
		}
		for i, version := range versions {
			if version != "" {
				*versionFields[i] = version
				written = append(written, batch[i])
			}
		}
	}
	return written, nil
}

func where[T any](all []T, keep func(*T) bool) (kept []T) {
	for i := range all {
		if keep(&all[i]) {
			kept = append(kept, all[i])
		}
	}
	return kept
}
