package lifecycle

import (
	"context"
	"errors"
	"fmt"
	"slices"

	"parley/shared/store"
)

// ErrBarredForAll means that Undelete was asked for one instance of a conversation
// whose tombstone bars every instance.
var ErrBarredForAll = errors.New("the conversation was deleted for every instance")

// Undelete removes the tombstones that the selector covers, and returns how many it found.
// It first finishes an interrupted deletion, after a call of onUnfinished, or cancels one
// that wrote no tombstone. It may fail with ErrNoMatch or ErrBarredForAll.
func Undelete(ctx context.Context, s Store, sel Selector, onUnfinished func()) (int, error) {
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
	found, err := sel.readUnclaimed(ctx, s)
	if err != nil {
		return 0, err
	}
	tombstones := found.marked(store.Deleted)
	stock, err := takeStock(ctx, s, tombstones)
	if err != nil {
		return 0, err
	}
	if stock.of(tombstones).files > 0 {
		onUnfinished()
	}
	return tombstones.size(), persist(ctx, func() error { return liftTombstones(ctx, s, sel) })
}

// liftTombstones is one attempt to leave no tombstone in the selection.
func liftTombstones(ctx context.Context, s Store, sel Selector) error {
	read := func() (docSet, error) {
		found, err := sel.read(ctx, s)
		if errors.Is(err, ErrNoMatch) {
			err = nil
		}
		return found.withSpared(), err
	}
	docs, err := read()
	if err != nil {
		return err
	}
	// Rewriting the tombstones takes them over from a deletion that is still running.
	tombstones, err := markAll(ctx, s, docs.marked(store.Deleted), same)
	if err != nil {
		return err
	}
	if slices.ContainsFunc(tombstones.owners(), owner.isEveryInstance) {
		// A push that met a tombstone for every instance may be about to give its own
		// documents one. Rewriting those stops it.
		if docs, err = read(); err != nil {
			return err
		}
		if _, err := markEach(ctx, s, docs.where(func(m mark) bool { return m.removal != store.Deleted }), same); err != nil {
			return err
		}
	}
	// The heads stay until no session has a tombstone, because the sessions are found through them.
	for _, part := range []docSet{{sessions: tombstones.sessions}, {heads: tombstones.heads}} {
		if err := lift(ctx, s, part); err != nil {
			return err
		}
		if docs, err = read(); err != nil {
			return err
		}
		if left := docs.marked(store.Deleted); len(left.sessions) > 0 || len(part.heads) > 0 && len(left.heads) > 0 {
			return store.ErrContended
		}
	}
	return nil
}
