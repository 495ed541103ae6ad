package sqlite_test

import (
	"bytes"
	"database/sql"
	"errors"
	"os"
	"path/filepath"
	"strings"
	"testing"

	"go.uber.org/goleak"

	"parley/shared/store"
	"parley/shared/store/connect"
	"parley/shared/store/storetest"
	"parley/shared/store/storetest/teststore"
)

func TestMain(m *testing.M) {
	goleak.VerifyTestMain(m)
}

func pathOf(target teststore.Target) string {
	return strings.TrimPrefix(target.Settings.Store, "sqlite:")
}

func TestContract(t *testing.T) {
	storetest.Run(t, storetest.Engine{
		New: teststore.UnpreparedSQLite,
		SetVersion: func(t testing.TB, target teststore.Target, version int) {
			db, err := sql.Open("sqlite", pathOf(target))
			if err != nil {
				t.Fatal(err)
			}
			defer db.Close()
			if _, err := db.Exec(`UPDATE meta SET value = ? WHERE key = 'format_version'`, version); err != nil {
				t.Fatal(err)
			}
		},
	})
}

func TestOnlyMigrateCreatesTheFileAndOnlyItsOwnerReadsIt(t *testing.T) {
	dir := t.TempDir()
	path := filepath.Join(dir, "50% of a#b?c=d é.db")
	s := teststore.Target{Settings: connect.Defaults("sqlite:" + path)}.Open(t, connect.Options{})
	if err := s.Check(t.Context()); !errors.Is(err, store.ErrNoSchema) {
		t.Errorf("Check: %v", err)
	}
	if entries, _ := os.ReadDir(dir); len(entries) > 0 {
		t.Fatalf("Check created %v", entries)
	}
	if err := s.Migrate(t.Context()); err != nil {
		t.Fatal(err)
	}
	for _, name := range []string{path, path + "-wal"} {
		if info, err := os.Stat(name); err != nil || info.Mode().Perm() != 0o600 {
			t.Errorf("%s: %v, %v", name, info, err)
		}
	}
}

func TestAFileOfAnotherKindIsNamedAndLeftAlone(t *testing.T) {
	target := teststore.UnpreparedSQLite(t)
	notes := bytes.Repeat([]byte("my notes\n"), 100)
	if err := os.WriteFile(pathOf(target), notes, 0o600); err != nil {
		t.Fatal(err)
	}
	err := target.Open(t, connect.Options{}).Migrate(t.Context())
	if err == nil || !strings.Contains(err.Error(), pathOf(target)) || !strings.Contains(err.Error(), "not a database") {
		t.Errorf("Migrate: %v", err)
	}
	if now, _ := os.ReadFile(pathOf(target)); !bytes.Equal(now, notes) {
		t.Error("the file changed")
	}
}

func TestDeletedBytesLeaveTheFile(t *testing.T) {
	target := teststore.SQLite(t)
	u := storetest.Upload(store.Sender{Service: "s", Instance: "i"}, store.SessionData, "s", 1, storetest.Noise(0, 100_000))
	holds := func(change func(store.Store) error) bool {
		// Closing the last connection moves the log into the file.
		s := target.Open(t, connect.Options{})
		err := errors.Join(target.Store.Close(), change(s), s.Close())
		file, readErr := os.ReadFile(pathOf(target))
		if err = errors.Join(err, readErr); err != nil {
			t.Fatal(err)
		}
		return bytes.Contains(file, u.Packed[50_000:50_032])
	}
	put := func(s store.Store) error {
		_, err := s.PutFiles(t.Context(), []store.Upload{u})
		return err
	}
	if !holds(put) {
		t.Fatal("the body is not in the file")
	}
	if holds(func(s store.Store) error { return s.DeleteFiles(t.Context(), storetest.FilesOf(u)) }) {
		t.Error("the deleted body is still in the file")
	}
}

func TestTheLedgerOutlivesTheLossOfTheTablesBesideIt(t *testing.T) {
	target := teststore.SQLite(t)
	s := target.Open(t, connect.Options{})
	_, err := s.PutCalls(t.Context(), []store.Call{{Key: "k", Fragments: []store.Fragment{{Since: 1}}}})
	db, opening := sql.Open("sqlite", pathOf(target))
	if err = errors.Join(err, opening); err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	for _, table := range []string{"meta", "call_tags"} {
		_, err := db.Exec("DROP TABLE " + table)
		migration := s.Migrate(t.Context())
		kept, reading := store.Collect(s.Calls(t.Context(), "", store.Kept))
		if err = errors.Join(err, migration, reading); err != nil || len(kept) != 1 {
			t.Errorf("without %s, %d calls are kept: %v", table, len(kept), err)
		}
	}
}
