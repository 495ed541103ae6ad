package sqlite

import (
	"context"
	"database/sql"
	"errors"
	"fmt"

	"parley/shared/store"
)

var errLogInUse = errors.New("another process kept using the write-ahead log")

// mergePages bounds one step of the rewrite of the terms, so that pushes get through.
const mergePages = 500

// scrub takes removed text out of the two places that secure_delete does not reach:
// the index of terms, which only notes a deletion until it next merges, and the
// older pages in the write-ahead log.
func (s *Store) scrub(ctx context.Context) error {
	for _, t := range s.options.Tables {
		if t.Rows != store.EntryRows {
			continue
		}
		if err := s.mergeTerms(ctx, t.Name); err != nil {
			return err
		}
	}
	return s.emptyLog(ctx)
}

func (s *Store) mergeTerms(ctx context.Context, table store.Part) error {
	// A negative count starts a merge of everything, and a positive one goes on with it.
	for pages, merged := -mergePages, true; merged; pages = mergePages {
		err := s.transact(ctx, func(tx *sql.Tx) error {
			var before int64
			if err := tx.QueryRowContext(ctx, `SELECT total_changes()`).Scan(&before); err != nil {
				return err
			}
			if _, err := tx.ExecContext(ctx, inTable(table, `INSERT INTO {T}terms ({T}terms, rank) VALUES ('merge', ?)`), pages); err != nil {
				return err
			}
			// FTS5 counts the command itself as one change.
			return tx.QueryRowContext(ctx, `SELECT total_changes() - ? > 1`, before).Scan(&merged)
		})
		if err != nil {
			return err
		}
	}
	return nil
}

// emptyLog turns on SQLite's own wait, since only with that does a checkpoint keep writers
// out while the log's readers finish. So it must be the last use of the writer.
func (s *Store) emptyLog(ctx context.Context) error {
	checkpoint := fmt.Sprintf(`PRAGMA busy_timeout = %d; PRAGMA wal_checkpoint(TRUNCATE)`, readWait.Milliseconds())
	// SQLite does not wait for another process's checkpoint.
	return whenFree(ctx, func(err error) bool { return errors.Is(err, errLogInUse) }, func() error {
		var busy, logged, moved int
		if err := s.writer.QueryRowContext(ctx, checkpoint).Scan(&busy, &logged, &moved); err != nil || busy == 0 {
			return err
		}
		return errLogInUse
	})
}
