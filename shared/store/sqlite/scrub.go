package sqlite

import (
	"context"
	"database/sql"
	"errors"
	"time"

	"github.com/cenkalti/backoff/v7"

	"parley/shared/store"
)

// Deleted text stays in two places that secure_delete does not reach: the index of terms,
// which only notes a deletion until it next merges, and the pages that the write-ahead log
// holds or has yet to overwrite. While one is owed a scrub, meta has its key with a random value.
const (
	termsOwedKey = "scrub_terms"
	logOwedKey   = "scrub_log"
)

const (
	// mergePages bounds one step of the rewrite of the terms, so that pushes get through.
	mergePages = 500
	// logWait is how long Erase waits for the log's readers. Parley's own are far quicker.
	logWait = 3 * time.Second
	// logLock is how long one attempt to empty the log may hold up writes, and the pause after it.
	logLock = 100 * time.Millisecond
)

var errLogInUse = errors.New("another process, such as a backup, is reading the file")

// OweErasure implements [store.Eraser].
func (s *Store) OweErasure(ctx context.Context) error {
	return s.exec(ctx, store.PartMeta, `REPLACE INTO meta VALUES (?, random()), (?, random())`, termsOwedKey, logOwedKey)
}

// Holds implements [store.Adapter].
func (s *Store) Holds(ctx context.Context, heads []store.Head, sessions []store.Session) (held bool, err error) {
	look := func(part store.Part, rows string, args ...any) {
		if !held && err == nil {
			err = s.do(ctx, "read", part, func() error {
				return s.readers.QueryRowContext(ctx, `SELECT EXISTS (SELECT 1 FROM `+rows+`)`, args...).Scan(&held)
			})
		}
	}
	for i := range heads {
		look(store.PartFiles, ownedFiles, append(headKey(&heads[i]), store.SessionFlow)...)
	}
	for i := range sessions {
		key := sessionKey(&sessions[i])
		look(store.PartFiles, ownedFiles, append(key, store.SessionData)...)
		for _, t := range s.options.Tables {
			if t.Rows != store.CallRows {
				look(t.Name, inTable(t.Name, rowKinds[t.Rows].keyed)+` WHERE `+sessionIs, key...)
			}
		}
	}
	return held, err
}

// owed returns the value of each key.
func (s *Store) owed(ctx context.Context) (terms, log sql.NullInt64, err error) {
	err = s.do(ctx, "read", store.PartMeta, func() error {
		const value = `(SELECT value FROM meta WHERE key = ?)`
		return s.readers.QueryRowContext(ctx, "SELECT "+value+", "+value, termsOwedKey, logOwedKey).Scan(&terms, &log)
	})
	return terms, log, err
}

// settle leaves the key if a later deletion has written it again.
func (s *Store) settle(ctx context.Context, key string, value sql.NullInt64) error {
	return s.exec(ctx, store.PartMeta, `DELETE FROM meta WHERE key = ? AND value = ?`, key, value)
}

// Erase implements [store.Eraser].
func (s *Store) Erase(ctx context.Context, _ time.Duration, progress func(string)) (store.Erasure, error) {
	terms, log, err := s.owed(ctx)
	if err != nil || !terms.Valid && !log.Valid {
		return store.Erasure{}, err
	}
	if terms.Valid {
		err = s.scrubTerms(ctx, terms, func() { progress("the search index is being rewritten") })
	}
	if err == nil {
		inUse := func(err error) bool { return errors.Is(err, errLogInUse) }
		err = store.Retry(ctx, backoff.NewConstantBackOff(logLock), inUse, func() error { return s.scrubLog(ctx, log) }, backoff.WithMaxElapsedTime(logWait))
	}
	if errors.Is(err, errLogInUse) {
		return store.Erasure{Owed: true, Obstacle: errLogInUse.Error()}, nil
	}
	return store.Erasure{Owed: true}, err
}

// ResumeErasure implements [store.Eraser]. While the terms are owed too, a deletion may be under way.
func (s *Store) ResumeErasure(ctx context.Context) (bool, error) {
	terms, log, err := s.owed(ctx)
	if err != nil || terms.Valid || !log.Valid {
		return false, err
	}
	if err = s.scrubLog(ctx, log); errors.Is(err, errLogInUse) {
		return false, nil
	}
	return err == nil, err
}

func (s *Store) scrubTerms(ctx context.Context, owed sql.NullInt64, progress func()) error {
	for _, t := range s.options.Tables {
		if t.Rows != store.EntryRows {
			continue
		}
		if err := s.mergeTerms(ctx, t.Name, progress); err != nil {
			return s.explain(ctx, "rewrite the terms", err)
		}
	}
	return s.settle(ctx, termsOwedKey, owed)
}

func (s *Store) mergeTerms(ctx context.Context, table store.Part, progress func()) error {
	// A negative count starts a merge of everything, and a positive one goes on with it.
	for pages, merged := -mergePages, true; merged; pages = mergePages {
		progress()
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

func (s *Store) scrubLog(ctx context.Context, owed sql.NullInt64) error {
	if err := s.emptyLog(ctx); err != nil {
		return s.explain(ctx, "empty the write-ahead log", err)
	}
	return s.settle(ctx, logOwedKey, owed)
}

// emptyLog first copies the log to the file, which holds up nobody. Only if no reader was
// in the way of that does it keep writers out, to cut the log off.
func (s *Store) emptyLog(ctx context.Context) error {
	db, err := s.pool(1, logLock)
	if err != nil {
		return err
	}
	defer func() { _ = db.Close() }()
	for _, mode := range []string{"PASSIVE", "TRUNCATE"} {
		var busy, logged, moved int
		switch err := db.QueryRowContext(ctx, "PRAGMA wal_checkpoint("+mode+")").Scan(&busy, &logged, &moved); {
		case isBusy(err), busy != 0, moved < logged:
			return errLogInUse
		case err != nil:
			return err
		}
	}
	return nil
}
