package sqlite

import (
	"os"
	"path/filepath"
	"testing"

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
