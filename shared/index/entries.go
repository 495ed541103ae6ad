package index

import (
	"context"

	"parley/shared/format/sessiondata"
	"parley/shared/store"
)

// EntryFunc takes the records of one file in order, and returns the fields of each one's
// store.Entry. A record without terms has no entry.
type EntryFunc = func(h *sessiondata.Header, r *sessiondata.Record) (terms string, values map[string]string)

// EntryTable is a table of store.EntryRows. It calls perFile at the start of each file.
func EntryTable(t store.Table, perFile func() EntryFunc) Table {
	return Table{t, func(Batch) Rows {
		return &entryRows{table: t.Name, perFile: perFile, firstCopies: map[store.SeqKey]string{}}
	}}
}

// What an entry and one of its values take beside their text, until they are written.
const (
	rowBytes   = 1024
	valueBytes = 128
)

type entryRows struct {
	table   store.Part
	perFile func() EntryFunc
	entries []store.Entry
	size    int
	// firstCopies has the first digest of each seq that has several.
	firstCopies map[store.SeqKey]string
}

func (rows *entryRows) Add(f *store.File, first string) func(*sessiondata.Header, *sessiondata.Record, int64) {
	if f.Digest != first {
		rows.firstCopies[f.SeqKey()] = first
		return nil
	}
	entryOf := rows.perFile()
	return func(h *sessiondata.Header, r *sessiondata.Record, at int64) {
		if terms, values := entryOf(h, r); terms != "" {
			rows.entries = append(rows.entries, store.Entry{SeqKey: f.SeqKey(), Row: r.Row, Digest: f.Digest, Time: at, Terms: terms, Values: values})
			rows.size += rowBytes + len(terms)
			for key, value := range values {
				rows.size += valueBytes + len(key) + len(value)
			}
		}
	}
}

func (rows *entryRows) Size() int { return rows.size }

func (rows *entryRows) Write(ctx context.Context, w store.TableWriter) error {
	if err := w.PutEntries(ctx, rows.table, rows.entries); err != nil {
		return err
	}
	for key, digest := range rows.firstCopies {
		if err := w.DeleteEntries(ctx, rows.table, key, digest); err != nil {
			return err
		}
	}
	rows.entries, rows.size = nil, 0
	clear(rows.firstCopies)
	return nil
}
