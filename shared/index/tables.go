// Package index keeps the derived tables in step with the stored files. It has the list
// of those tables, the worker of the backlog, and the rebuild of everything.
//
// No lock protects a session. Writes commute, so any number of workers may index the
// same file, and the lease on its task only spares them the effort.
//
// A worker lists its files again after it has written their rows. A remover deletes files
// before rows. So if the files are still there, any remover will reach the rows later,
// and if they are not, the worker deletes the rows itself. It deletes the task last, and
// a remover spares a task that was leased, so another worker finishes after a crash.
//
// A cluster's answer can be stale. So a task is done only when its file was listed
// both times, or its session's document proves a removal.
package index

import (
	"context"

	"parley/shared/format/sessiondata"
	"parley/shared/index/findings"
	"parley/shared/index/history"
	"parley/shared/index/project"
	"parley/shared/index/search"
	"parley/shared/index/usage"
	"parley/shared/store"
)

// Tables is the one list of derived tables. The adapters create, upgrade and empty what
// it names, and the worker fills it. A new or changed table takes the next storage format
// as its Version: one more than store.LastMigration and than any other table's.
func Tables() []Table {
	return []Table{
		EntryTable(search.Table, search.Entries),
		{usage.Table, func(Batch) Rows { return usage.NewRows() }},
		{findings.Table, func(b Batch) Rows { return findings.NewRows(b) }},
		{project.Table, func(Batch) Rows { return project.NewRows() }},
		EntryTable(history.Table, history.Entries),
	}
}

// Table is a derived table, and how files give its rows.
type Table struct {
	store.Table
	NewRows func(Batch) Rows
}

// Batch is what a table may use besides the files.
type Batch = findings.Batch

// Rows gathers what one batch of files gives a table. It is also RecordRows or FileRows.
//
// Reads use only the copy of a seq whose digest is first. Any other copy comes before
// that one, and the rows that it may have given earlier must be withdrawn.
type Rows interface {
	// Size estimates the memory of the rows that wait for Write, and so the work of writing them.
	Size() int
	// Write stores and forgets those rows. It may come between any two records. The result
	// must be the same if a file is done again, or if batches are written in another order.
	Write(ctx context.Context, w store.TableWriter) error
}

// RecordRows are made from records, but for provider bodies.
type RecordRows interface {
	// Add returns the function that takes each record of a file, with its time in Unix
	// milliseconds. It may keep no part of the record, and may be nil.
	Add(f *store.File, first string) func(h *sessiondata.Header, r *sessiondata.Record, at int64)
}

// FileRows are made from the bytes of every file.
type FileRows interface {
	// AddFile may keep none of raw. It calls between as its rows grow, which may call Write.
	AddFile(f *store.File, raw []byte, first string, between func() error) error
}

// Store is what this package needs of the store.
type Store interface {
	store.Checker
	store.Migrator
	store.FileReader
	store.HeadUpdater
	store.BacklogWriter
	store.TableWriter
	store.CallReader
	store.EntryReader
	store.RulesReader
	store.RulesWriter
	store.Rebuilder
	store.Eraser
}
