package sqlite

import (
	"context"
	"errors"
	"os"
	"path/filepath"
	"testing"
	"time"

	"parley/shared/store"
)

func TestWritesAskMacOSForAFullSync(t *testing.T) {
	path := filepath.Join(t.TempDir(), "parley.db")
	if err := os.WriteFile(path, nil, 0o600); err != nil {
		t.Fatal(err)
	}
	s, err := Open(path, store.Options{})
	if err != nil {
		t.Fatal(err)
	}
	defer s.Close()
	var full bool
	if err := s.writer.QueryRowContext(t.Context(), `PRAGMA fullfsync`).Scan(&full); err != nil || !full {
		t.Errorf("fullfsync is %v (%v)", full, err)
	}
}

func TestLargeReadsOfBodiesKeepToConnectionsOfTheirOwn(t *testing.T) {
	s, err := Open(filepath.Join(t.TempDir(), "parley.db"), store.Options{Observer: quiet{}})
	if err != nil {
		t.Fatal(err)
	}
	defer s.Close()
	if err := s.Migrate(t.Context()); err != nil {
		t.Fatal(err)
	}
	for range maxBulkReaders {
		busy, err := s.bulkReaders.Conn(t.Context())
		if err != nil {
			t.Fatal(err)
		}
		defer busy.Close()
	}
	check := func(bytes int64, patience time.Duration, want error) {
		ctx, cancel := context.WithTimeout(t.Context(), patience)
		defer cancel()
		if _, err := store.Collect(s.Bodies(ctx, []store.File{{Bytes: bytes}}, store.Window{})); !errors.Is(err, want) {
			t.Errorf("a read of %d bytes: %v", bytes, err)
		}
	}
	check(1<<20, time.Minute, store.ErrGone)
	check(15<<20, 100*time.Millisecond, context.DeadlineExceeded)
}

type quiet struct{ store.Observer }

func (quiet) Operation(context.Context, string, time.Duration, error) {}
