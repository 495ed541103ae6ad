// Package sqlite keeps Parley's store in one SQLite file in WAL mode, which any
// number of processes on one machine may share.
package sqlite

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"net/url"
	"path/filepath"
	"sync/atomic"
	"time"

	driver "modernc.org/sqlite"
	codes "modernc.org/sqlite/lib"

	"parley/shared/store"
)

const (
	// readWait is how long a read waits while another process recovers or closes the
	// log, and how long a checkpoint waits for reads.
	readWait = 10 * time.Second
	// maxReaders bounds connections. No read holds one between pages.
	maxReaders = 8
)

// Config says which file to open and how.
type Config struct {
	Path string
	// ReadOnly makes every write fail.
	ReadOnly bool
	// BodyRead, if not nil, is told the packed size of each body fetched.
	BodyRead func(bytes int)
}

// Store is the adapter.
type Store struct {
	cfg     Config
	readers *sql.DB
	// writer has one connection, on which this process's writes queue. It does not
	// wait for other processes, which is left to whenFree.
	writer *sql.DB
	// removed is set once all the files of a session or a head have been deleted.
	removed atomic.Bool
	// writable is set once Migrate has written to the file.
	writable atomic.Bool
}

var _ store.Store = (*Store)(nil)

// Open does not touch the file, which only Migrate creates.
func Open(cfg Config) (*Store, error) {
	path, err := filepath.Abs(cfg.Path)
	if err != nil {
		return nil, fmt.Errorf("resolve %s: %w", cfg.Path, err)
	}
	cfg.Path = path
	if cfg.BodyRead == nil {
		cfg.BodyRead = func(int) {}
	}
	s := &Store{cfg: cfg}
	if s.readers, err = pool(cfg, maxReaders, readWait); err != nil {
		return nil, err
	}
	if s.writer, err = pool(cfg, 1, 0); err != nil {
		return nil, errors.Join(err, s.readers.Close())
	}
	return s, nil
}

func pool(cfg Config, size int, busyTimeout time.Duration) (*sql.DB, error) {
	options := url.Values{
		"mode":    {"rw"},
		"_txlock": {"immediate"},
		"_pragma": {fmt.Sprintf("busy_timeout(%d)", busyTimeout.Milliseconds()), "synchronous(FULL)", "foreign_keys(ON)", "secure_delete(ON)"},
	}
	if cfg.ReadOnly {
		options.Set("mode", "ro")
	}
	name := url.URL{Scheme: "file", Path: cfg.Path, RawQuery: options.Encode()}
	db, err := sql.Open("sqlite", name.String())
	if err != nil {
		return nil, fmt.Errorf("open %s: %w", cfg.Path, err)
	}
	db.SetMaxOpenConns(size)
	db.SetMaxIdleConns(size)
	return db, nil
}

// Close closes the file. After a removal it first clears what that left on the disk.
func (s *Store) Close() (err error) {
	if ctx := context.Background(); s.removed.Swap(false) {
		err = s.explain(ctx, "clear the removed text", s.scrub(ctx))
	}
	return errors.Join(err, s.readers.Close(), s.writer.Close())
}

// explain names the action and the file, and maps the engine's errors to the contract's.
func (s *Store) explain(ctx context.Context, action string, err error) error {
	switch {
	case err == nil:
		return nil
	case ctx.Err() != nil:
		err = ctx.Err()
	case isBusy(err):
		err = fmt.Errorf("%w: %w", store.ErrOverloaded, err)
	// A disk that has no room for the log's index gives an I/O error.
	case codeOf(err) == codes.SQLITE_FULL, codeOf(err) == codes.SQLITE_IOERR && s.checkSpace() != nil:
		err = fmt.Errorf("%w: %w", errFull, err)
	case s.lacksSchema(err):
		err = fmt.Errorf("%w (%w)", store.ErrNoSchema, err)
	}
	return fmt.Errorf("%s in %s: %w", action, s.cfg.Path, err)
}

func isBusy(err error) bool {
	return codeOf(err) == codes.SQLITE_BUSY
}

// codeOf is the engine's primary result code in err, or 0.
func codeOf(err error) int {
	if e, ok := errors.AsType[*driver.Error](err); ok {
		return e.Code() & 0xff
	}
	return 0
}
