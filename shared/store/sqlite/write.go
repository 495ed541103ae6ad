package sqlite

import (
	"context"
	"crypto/rand"
	"database/sql"
	"time"

	"github.com/cenkalti/backoff/v7"

	"parley/shared/store"
)

const (
	// writeWait is how long a write waits for other processes' transactions.
	// It ends before a push's own deadline, so that the sender learns the cause.
	writeWait = 45 * time.Second
	// retryEvery is short, so as to hit the gap between two transactions of a busy rival.
	retryEvery = 2 * time.Millisecond

	// A transaction of the indexer writes at most this much, so that pushes get through.
	// One row always passes.
	shortRows  = 500
	shortBytes = 256 << 10
)

// whenFree repeats an attempt while another process is in its way. It stands in for
// SQLite's own wait, which looks only ten times a second.
func whenFree(ctx context.Context, blocked func(error) bool, attempt func() error) error {
	return store.Retry(ctx, backoff.NewConstantBackOff(retryEvery), blocked, attempt, backoff.WithMaxElapsedTime(writeWait))
}

// transact runs change in one durable transaction.
func (s *Store) transact(ctx context.Context, change func(*sql.Tx) error) error {
	var tx *sql.Tx
	err := whenFree(ctx, isBusy, func() (err error) {
		tx, err = s.writer.BeginTx(ctx, nil)
		return err
	})
	if err != nil {
		return err
	}
	defer func() { _ = tx.Rollback() }()
	if err := change(tx); err != nil {
		return err
	}
	return tx.Commit()
}

// write is do for a transaction.
func (s *Store) write(ctx context.Context, part store.Part, change func(*sql.Tx) error) error {
	return s.do(ctx, "write", part, func() error { return s.transact(ctx, change) })
}

// writeEach is write for a change to each item.
func writeEach[T any](ctx context.Context, s *Store, part store.Part, items []T, change func(*sql.Tx, *T) error) error {
	if len(items) == 0 {
		return nil
	}
	return s.write(ctx, part, func(tx *sql.Tx) error {
		for i := range items {
			if err := change(tx, &items[i]); err != nil {
				return err
			}
		}
		return nil
	})
}

// inShortWrites gives write some of the items at a time, each time for one transaction.
// Between two, it leaves the file free for long enough that another process notices.
func inShortWrites[T any](ctx context.Context, s *Store, items []T, size func(T) int64, write func([]T) error) error {
	left := len(items)
	for some := range store.Batches(items, shortRows, shortBytes, size) {
		err := write(some)
		if left -= len(some); err != nil || left == 0 {
			return err
		}
		// The connection is held, lest another long write of this process fill the gap.
		idle, err := s.writer.Conn(ctx)
		if err != nil {
			return s.explain(ctx, "write", err)
		}
		time.Sleep(retryEvery * 3 / 2)
		_ = idle.Close()
	}
	return nil
}

// putMany is putVersioned in short transactions.
func putMany[T any](ctx context.Context, s *Store, part store.Part, docs []T, size func(T) int64, put func(*prepared, T, store.Version) (bool, error)) (all []store.Version, err error) {
	err = inShortWrites(ctx, s, docs, size, func(some []T) error {
		versions, err := putVersioned(ctx, s, part, some, put)
		all = append(all, versions...)
		return err
	})
	if err != nil {
		return nil, err
	}
	return all, nil
}

// exec is write for one statement.
func (s *Store) exec(ctx context.Context, part store.Part, statement string, args ...any) error {
	return s.write(ctx, part, func(tx *sql.Tx) error {
		_, err := tx.ExecContext(ctx, statement, args...)
		return err
	})
}

func changed(result sql.Result, err error) (int64, error) {
	if err != nil {
		return 0, err
	}
	return result.RowsAffected()
}

// putVersioned offers each document to put with a new version, in one transaction.
// Versions are random, so that none comes back when a row is deleted and made again.
func putVersioned[T any](ctx context.Context, s *Store, part store.Part, docs []T, put func(*prepared, T, store.Version) (bool, error)) ([]store.Version, error) {
	var versions []store.Version
	var statements prepared
	err := writeEach(ctx, s, part, docs, func(tx *sql.Tx, doc *T) error {
		statements.on = tx
		next := store.Version(rand.Text())
		won, err := put(&statements, *doc, next)
		if !won {
			next = ""
		}
		versions = append(versions, next)
		return err
	})
	if err != nil {
		return nil, err
	}
	return versions, nil
}

// isAt reports whether the selected row has that version, or is absent if it is empty.
func isAt(ctx context.Context, tx rowQuerier, want store.Version, rest string, args ...any) (bool, error) {
	var have store.Version
	version := columns[store.Version]{"version", func(v *store.Version) []any { return []any{v} }}
	_, err := version.one(ctx, tx, &have, rest, args...)
	return err == nil && have == want, err
}
