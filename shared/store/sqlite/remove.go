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

// owner is a session or a conversation whose rows are to be deleted.
type owner struct {
	// key is its service, instance and id.
	key []any
	// mark, unless it is empty, selects the row that must be at the version.
	mark    string
	version store.Version
}

// confirm fails with ErrMarkChanged, in the transaction that would delete.
func (o owner) confirm(ctx context.Context, tx *sql.Tx) error {
	if o.mark == "" {
		return nil
	}
	held, err := isAt(ctx, tx, o.version, o.mark, o.key...)
	if err == nil && !held {
		return store.ErrMarkChanged
	}
	return err
}

// DeleteRounds implements [store.Remover].
func (s *Store) DeleteRounds(ctx context.Context, heads ...store.Head) error {
	for i := range heads {
		if err := s.deleteOwned(ctx, store.SessionFlow, owner{headKey(&heads[i]), "heads WHERE " + headIs, heads[i].Version}); err != nil {
			return err
		}
	}
	return nil
}

// DeleteSessionFiles implements [store.Remover].
func (s *Store) DeleteSessionFiles(ctx context.Context, sessions ...store.Session) error {
	owners := make([]owner, len(sessions))
	for i := range sessions {
		owners[i] = owner{sessionKey(&sessions[i]), "sessions WHERE " + sessionIs, sessions[i].Version}
		if err := s.deleteOwned(ctx, store.SessionData, owners[i]); err != nil {
			return err
		}
	}
	if err := s.deleteDerived(ctx, owners); err != nil {
		return err
	}
	return s.deleteBySession(ctx, store.PartBacklog, `DELETE FROM backlog WHERE rowid IN (SELECT rowid FROM backlog WHERE `+sessionIs+` AND attempts = 0 LIMIT ?)`, owners)
}

// ownedFiles takes an owner's key and a format.
const ownedFiles = `files WHERE service = ? AND +instance = ? AND owner = ? AND format = ?`

func (s *Store) deleteOwned(ctx context.Context, format store.Format, o owner) error {
	for deleted := int64(1); deleted > 0; {
		err := s.write(ctx, store.PartFiles, func(tx *sql.Tx) (err error) {
			if err := o.confirm(ctx, tx); err != nil {
				return err
			}
			deleted, err = changed(tx.ExecContext(ctx,
				`DELETE FROM files WHERE id IN (SELECT id FROM (SELECT id, sum(bytes) OVER (ORDER BY id) - bytes AS ahead FROM (
					SELECT id, bytes FROM `+ownedFiles+` LIMIT ?)) WHERE ahead < ?)`,
				slices.Concat(o.key, []any{format, deleteBatch, deleteBatchBytes})...))
			return err
		})
		if err != nil {
			return err
		}
	}
	return nil
}
