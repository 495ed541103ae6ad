package sqlite

import (
	"context"
	"database/sql"
	"slices"

	"parley/shared/store"
)

// These bound a transaction, so that a long removal lets pushes through, and needs
// little room for its log. One file always passes.
const (
	deleteBatch      = 200
	deleteBatchBytes = 16 << 20
)

// DeleteFiles implements [store.FileWriter].
func (s *Store) DeleteFiles(ctx context.Context, files []store.File) error {
	for batch := range slices.Chunk(files, deleteBatch) {
		err := writeEach(ctx, s, store.PartFiles, batch, func(tx *sql.Tx, f *store.File) error {
			_, err := tx.ExecContext(ctx, `DELETE FROM files WHERE `+fileIs, identity(f)...)
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// DeleteRounds implements [store.Remover].
func (s *Store) DeleteRounds(ctx context.Context, keys ...store.HeadKey) error {
	for _, key := range keys {
		if err := s.deleteOwned(ctx, key.Sender, store.SessionFlow, key.Conversation); err != nil {
			return err
		}
	}
	return nil
}

// DeleteSessionFiles implements [store.Remover].
func (s *Store) DeleteSessionFiles(ctx context.Context, keys ...store.SessionKey) error {
	for _, key := range keys {
		if err := s.deleteOwned(ctx, key.Sender, store.SessionData, key.Session); err != nil {
			return err
		}
	}
	if err := s.DeleteDerived(ctx, keys...); err != nil {
		return err
	}
	return s.deleteBySession(ctx, store.PartBacklog, `DELETE FROM backlog WHERE rowid IN (SELECT rowid FROM backlog WHERE `+sessionIs+` AND attempts = 0 LIMIT ?)`, keys)
}

func (s *Store) deleteOwned(ctx context.Context, from store.Sender, format store.Format, owner string) error {
	for {
		n, err := s.exec(ctx, store.PartFiles,
			`DELETE FROM files WHERE id IN (SELECT id FROM (SELECT id, sum(bytes) OVER (ORDER BY id) - bytes AS ahead FROM (
				SELECT id, bytes FROM files WHERE service = ? AND format = ? AND owner = ? AND +instance = ? LIMIT ?)) WHERE ahead < ?)`,
			from.Service, format, owner, from.Instance, deleteBatch, deleteBatchBytes)
		if err != nil {
			return err
		}
		if n == 0 {
			s.removed.Store(true)
			return nil
		}
	}
}
