// Package sqlite keeps Parley's store in one SQLite file in WAL mode, which any
// number of processes on one machine may share.
package sqlite

import (
	"context"
	"database/sql"
	"errors"
	"fmt"
	"io/fs"
	"net/url"
	"os"
	"path/filepath"
	"strings"
	"sync/atomic"
	"time"

	driver "modernc.org/sqlite"
	codes "modernc.org/sqlite/lib"

	"parley/shared/store"
)

const (
	// readWait is how long a read waits while another process recovers or closes the log.
	readWait = 10 * time.Second
	// maxReaders bounds connections. No read holds one between pages.
	maxReaders = 8
	// maxBulkReaders bounds the further connections that large reads of bodies keep to.
	maxBulkReaders = 4
)

// Store is the adapter.
type Store struct {
	path    string
	options store.Options
	parts   []part
	// format is that of this build.
	format int

	readers, bulkReaders *sql.DB
	// lookups finds rows by their keys, through readers.
	lookups prepared
	// writer has one connection, on which this process's writes queue. It does not
	// wait for other processes, which is left to whenFree.
	writer *sql.DB
	// established is set once the schema was seen to exist.
	established atomic.Bool
	// writable is set once Migrate has written to the file.
	writable atomic.Bool
}

var _ store.Store = (*Store)(nil)

// Open does not touch the file, which only Migrate creates.
func Open(path string, o store.Options) (*Store, error) {
	absolute, err := filepath.Abs(path)
	if err != nil {
		return nil, fmt.Errorf("resolve %s: %w", path, err)
	}
	if err := registerTitleMatches(); err != nil {
		return nil, err
	}
	s := &Store{path: absolute, options: o, parts: partsWith(o.Tables), format: store.FormatOf(o.Tables)}
	if s.readers, err = s.pool(maxReaders, readWait); err != nil {
		return nil, err
	}
	s.lookups.on = s.readers
	if s.bulkReaders, err = s.pool(maxBulkReaders, readWait); err != nil {
		return nil, errors.Join(err, s.readers.Close())
	}
	if s.writer, err = s.pool(1, 0); err != nil {
		return nil, errors.Join(err, s.readers.Close(), s.bulkReaders.Close())
	}
	return s, nil
}

func (s *Store) pool(size int, busyTimeout time.Duration) (*sql.DB, error) {
	options := url.Values{
		"mode":    {"rw"},
		"_txlock": {"immediate"},
		// On macOS, only fullfsync gets a write past the drive's cache. Other systems ignore it.
		"_pragma": {fmt.Sprintf("busy_timeout(%d)", busyTimeout.Milliseconds()), "synchronous(FULL)", "fullfsync(ON)", "foreign_keys(ON)", "secure_delete(ON)"},
	}
	if s.options.ReadOnly {
		options.Set("mode", "ro")
	}
	name := url.URL{Scheme: "file", Path: s.path, RawQuery: options.Encode()}
	db, err := sql.Open("sqlite", name.String())
	if err != nil {
		return nil, fmt.Errorf("open %s: %w", s.path, err)
	}
	db.SetMaxOpenConns(size)
	db.SetMaxIdleConns(size)
	return db, nil
}

// Close closes the file.
func (s *Store) Close() error {
	return errors.Join(s.readers.Close(), s.bulkReaders.Close(), s.writer.Close())
}

// do runs one operation on a part, reports it to the observer, and explains its error.
func (s *Store) do(ctx context.Context, verb string, part store.Part, operation func() error) error {
	return store.Observe(ctx, s.options.Observer, verb, part, func() error { return s.explain(ctx, verb+" "+string(part), operation()) })
}

// read is do for a query.
func read[T any](ctx context.Context, s *Store, part store.Part, query func() (T, error)) (result T, err error) {
	err = s.do(ctx, "read", part, func() (err error) {
		result, err = query()
		return err
	})
	return result, err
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
	case strings.Contains(err.Error(), "has no column named"):
		err = fmt.Errorf("%w (%s)", err, store.NotUpgraded)
	case s.lacksSchema(err) && s.established.Load():
		err = store.MissingError{What: "a table is gone", Detail: err.Error()}
	case s.lacksSchema(err) && codeOf(err) == codes.SQLITE_CANTOPEN:
		err = fmt.Errorf("there is no such file, so %w", store.ErrNoSchema)
	case s.lacksSchema(err):
		err = fmt.Errorf("%w (%w)", store.ErrNoSchema, err)
	}
	return fmt.Errorf("%s in %s: %w", action, s.path, err)
}

// lacksSchema reports whether err comes from a file or a table that is not there yet.
// SQLite has no result code for a missing table.
func (s *Store) lacksSchema(err error) bool {
	if codeOf(err) == codes.SQLITE_ERROR && strings.Contains(err.Error(), "no such table") {
		return true
	}
	_, err = os.Stat(s.path)
	return errors.Is(err, fs.ErrNotExist)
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
