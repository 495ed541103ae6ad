package lifecycle

import (
	"context"
	"errors"
	"fmt"

	"parley/shared/store"
)

// empty deletes the files of documents that have a final mark. It skips a document that
// another process has rewritten, since that one takes over, and returns the rest.
//
// A remover may stall at any point, while another finishes its work and a sender pushes
// the same files again. It cannot then take those files, for two reasons. The store deletes
// only what it listed while the mark was unchanged. And a mark is lifted only by its
// last writer, who has since deleted all that the stalled one can have listed.
func empty(ctx context.Context, s Store, docs docSet) (docSet, error) {
	for docs.size() > 0 {
		err := s.DeleteSessionFiles(ctx, docs.sessions...)
		if err == nil {
			err = s.DeleteRounds(ctx, docs.heads...)
		}
		if !errors.Is(err, store.ErrMarkChanged) {
			return docs, err
		}
		held, reading := unchanged(ctx, s, docs)
		if reading != nil || held.size() == docs.size() {
			return docs, errors.Join(err, reading)
		}
		docs = held
	}
	return docs, nil
}

// lift empties documents whose final mark the caller wrote itself, and deletes them.
// Heads go last, because after a crash the next run finds the sessions through them.
func lift(ctx context.Context, s Store, docs docSet) error {
	for batch := range docs.batches() {
		held, err := empty(ctx, s, batch)
		if err != nil {
			return err
		}
		if err = s.DeleteSessions(ctx, held.sessions...); err == nil {
			err = s.DeleteHeads(ctx, held.heads...)
		}
		tellLifted(ctx, s, held.marked(store.Deleted), err)
		if err != nil {
			return err
		}
	}
	return nil
}

// expire is lift for retention, which first records how far each owner's files went.
func expire(ctx context.Context, s Store, docs docSet, stock stock) error {
	// If a mark is still this remover's, then the stock has no file that was pushed again.
	docs, err := unchanged(ctx, s, docs)
	if err != nil {
		return err
	}
	var expiries []store.Expiry
	for _, o := range docs.owners() {
		key := store.ExpiryKey{Service: o.Service, Format: o.format, Owner: o.id}
		expiries = append(expiries, store.Expiry{ExpiryKey: key, Through: stock[o].lastNumber, At: now()})
	}
	if err := s.PutExpiries(ctx, expiries); err != nil {
		return fmt.Errorf("record what expires: %w", err)
	}
	return lift(ctx, s, docs)
}
