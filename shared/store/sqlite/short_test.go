package sqlite_test

import (
	"context"
	"database/sql"
	"fmt"
	"strings"
	"testing"
	"time"

	"parley/shared/index/search"
	"parley/shared/index/usage"
	"parley/shared/store"
	"parley/shared/store/sqlite"
	"parley/shared/store/storetest/teststore"
)

// afterEach is told of each transaction once it has ended.
type afterEach struct {
	store.Observer
	call func()
}

func (a afterEach) Operation(context.Context, string, time.Duration, error) { a.call() }

func TestTheIndexersTransactionsAreShort(t *testing.T) {
	path := pathOf(teststore.SQLite(t))
	db, err := sql.Open("sqlite", path)
	if err != nil {
		t.Fatal(err)
	}
	defer db.Close()
	if _, err := db.Exec(`CREATE VIRTUAL TABLE words USING fts5vocab(terms, row)`); err != nil {
		t.Fatal(err)
	}
	var words strings.Builder
	for i := range 150_000 {
		fmt.Fprint(&words, "word", i, " ")
	}
	var entries []store.Entry
	var calls []store.Call
	var tasks []store.Task
	for i := range int64(2000) {
		entries = append(entries, store.Entry{Row: i + 2, Terms: "a"})
		calls = append(calls, store.Call{Key: fmt.Sprint(i), Fragments: []store.Fragment{{Seq: 1}}})
		tasks = append(tasks, store.Task{SeqKey: store.SeqKey{Seq: i}})
	}
	check := func(table string, all, most int, write func(store.Store) error) {
		count := func() (n int) {
			if err := db.QueryRow(`SELECT count(*) FROM ` + table).Scan(&n); err != nil {
				t.Fatal(err)
			}
			return n
		}
		last := 0
		s, err := sqlite.Open(path, store.Options{Tables: []store.Table{search.Table, usage.Table}, Observer: afterEach{call: func() {
			now := count()
			if now-last > most {
				t.Errorf("one transaction wrote %d of %s", now-last, table)
			}
			last = now
		}}})
		if err != nil {
			t.Fatal(err)
		}
		defer s.Close()
		if err := write(s); err != nil || last < all {
			t.Errorf("wrote %d of %d %s: %v", last, all, table, err)
		}
	}
	check("entries", 2000, 500, func(s store.Store) error { return s.PutEntries(t.Context(), store.PartSearch, entries) })
	check("words", 150_000, 30_000, func(s store.Store) error {
		return s.PutEntries(t.Context(), store.PartSearch, []store.Entry{{Row: 1, Terms: words.String()}})
	})
	check("calls", 2000, 500, func(s store.Store) error {
		_, err := s.PutCalls(t.Context(), calls)
		return err
	})
	check("backlog", 2000, 500, func(s store.Store) error {
		_, err := s.PutTasks(t.Context(), tasks)
		return err
	})
}
