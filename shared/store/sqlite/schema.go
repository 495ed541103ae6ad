package sqlite

import (
	"cmp"
	"context"
	"database/sql"
	_ "embed"
	"errors"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"slices"
	"strings"

	"parley/shared/store"
)

// schema creates whatever is missing, and nothing else.
//
//go:embed schema.sql
var schema string

// tables lists where each part is kept. Rounds are among the files.
var tables = map[store.Part][]string{
	store.PartFiles: {"files", "bodies"}, store.PartHeads: {"heads", "head_sessions"}, store.PartSessions: {"sessions"},
	store.PartRejections: {"rejections"}, store.PartBacklog: {"backlog"}, store.PartSearch: {"entry_files", "entries", "terms"},
	store.PartUsage: {"calls"}, store.PartMeta: {"meta"},
}

// missing returns a table of each part that lacks one. A new file lacks none, since
// the schema is made in one transaction.
func missing(ctx context.Context, db querier) (map[store.Part]string, error) {
	present, err := columns[string]{"name", func(name *string) []any { return []any{name} }}.all(ctx, db, "sqlite_schema WHERE type = 'table'")
	gone := map[store.Part]string{}
	for part, names := range tables {
		for _, name := range names {
			if !slices.Contains(present, name) {
				gone[part] = "the table " + name
			}
		}
	}
	if len(gone) == len(tables) {
		return nil, err
	}
	return gone, err
}

// checkParts fails for a vital part that is gone or unfilled, unless it is in remake.
func checkParts(ctx context.Context, db querier, remake ...store.Part) (gone map[store.Part]string, err error) {
	if gone, err = missing(ctx, db); err != nil {
		return nil, err
	}
	for _, part := range slices.Sorted(maps.Keys(gone)) {
		if part.Vital() && !slices.Contains(remake, part) {
			return gone, part.Gone(gone[part])
		}
	}
	if err := checkVersion(ctx, db); err != nil {
		return gone, err
	}
	found, err := losses(ctx, db)
	return gone, cmp.Or(err, store.Unfilled(found, remake...))
}

// Check implements [store.Reader].
func (s *Store) Check(ctx context.Context) error {
	_, err := checkParts(ctx, s.readers)
	return s.explain(ctx, "read the format version", err)
}

func checkVersion(ctx context.Context, db querier) error {
	var version int64
	err := db.QueryRowContext(ctx, `SELECT value FROM meta WHERE key = 'format_version'`).Scan(&version)
	switch {
	case errors.Is(err, sql.ErrNoRows):
		return store.ErrNoSchema
	case err != nil:
		return err
	case version > store.FormatVersion:
		return fmt.Errorf("%w: it is version %d, and this build reads up to %d", store.ErrNewerFormat, version, store.FormatVersion)
	}
	return nil
}

// lacksSchema reports whether err comes from a file or a table that is not there yet.
func (s *Store) lacksSchema(err error) bool {
	if strings.Contains(err.Error(), "no such table") {
		return true
	}
	_, err = os.Stat(s.cfg.Path)
	return errors.Is(err, fs.ErrNotExist)
}

// Migrate implements [store.Writer].
func (s *Store) Migrate(ctx context.Context, remake ...store.Part) error {
	if s.cfg.ReadOnly {
		return fmt.Errorf("create the schema: %s was opened read-only", s.cfg.Path)
	}
	if err := createPrivate(s.cfg.Path); err != nil {
		return fmt.Errorf("create the store: %w", err)
	}
	if err := s.checkSpace(); err != nil {
		return err
	}
	// A sound store is only read, so that a look at it never waits behind a write.
	if gone, err := checkParts(ctx, s.readers, remake...); s.writable.Load() && err == nil && len(gone) == 0 {
		return nil
	}
	if err := s.useWAL(ctx); err != nil {
		return s.explain(ctx, "turn on the write-ahead log", err)
	}
	err := s.write(ctx, "create the schema", func(tx *sql.Tx) error {
		gone, err := checkParts(ctx, tx, remake...)
		if errors.Is(err, store.ErrNewerFormat) || errors.Is(err, store.ErrLost) {
			return err
		}
		// What is left of a part would not fit what is made anew.
		for part := range gone {
			for _, name := range slices.Backward(tables[part]) {
				if _, err := tx.ExecContext(ctx, "DROP TABLE IF EXISTS "+name); err != nil {
					return err
				}
			}
		}
		if _, err := tx.ExecContext(ctx, schema); err != nil {
			return err
		}
		for part := range gone {
			if _, err := tx.ExecContext(ctx, `REPLACE INTO meta VALUES (?, random())`, lossPrefix+part); err != nil {
				return err
			}
		}
		_, err = tx.ExecContext(ctx, `INSERT OR IGNORE INTO meta VALUES ('format_version', ?)`, store.FormatVersion)
		return err
	})
	s.writable.Store(err == nil)
	return err
}

// createPrivate makes an empty file that only its owner can read, as transcripts
// hold secrets. It never opens an existing one: closing that would drop the locks
// that this process holds on it.
func createPrivate(path string) error {
	f, err := os.OpenFile(path, os.O_CREATE|os.O_EXCL|os.O_WRONLY, 0o600)
	if errors.Is(err, fs.ErrExist) {
		return nil
	}
	if err != nil {
		return err
	}
	return f.Close()
}

func (s *Store) useWAL(ctx context.Context) error {
	return whenFree(ctx, func() error {
		_, err := s.writer.ExecContext(ctx, `PRAGMA journal_mode = WAL`)
		return err
	})
}
