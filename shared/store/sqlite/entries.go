package sqlite

import (
	"context"
	"database/sql"
	"encoding/json"
	"iter"
	"strings"

	"parley/shared/store"
)

// entryBatchBytes bounds the terms of one transaction, so that pushes get through.
const entryBatchBytes = 1 << 20

// jsonMap reads an entry's Values.
type jsonMap struct{ values *map[string]string }

func (j jsonMap) Scan(src any) error {
	*j.values = nil
	text, _ := src.(string)
	return json.Unmarshal([]byte(text), j.values)
}

// Entries implements [store.EntryReader].
func (s *Store) Entries(ctx context.Context, table store.Part, q store.EntryQuery) iter.Seq2[store.Entry, error] {
	where := inScope(q.Scope).within("time_ms", &q.Span).and(inTable(table, "{T}terms MATCH ?"), matchExpression(&q))
	after := func(_ filter, e *store.Entry) filter {
		return where.and("(time_ms, seq, row, session, service, instance) < (?, ?, ?, ?, ?, ?)", e.Time, e.Seq, e.Row, e.Session, e.Service, e.Instance)
	}
	l := listing[store.Entry]{
		columns: columns[store.Entry]{`service, instance, session, seq, row, digest, time_ms, uses`, func(e *store.Entry) []any {
			return []any{&e.Service, &e.Instance, &e.Session, &e.Seq, &e.Row, &e.Digest, &e.Time, jsonMap{&e.Values}}
		}},
		// CROSS JOIN fixes the order: the other way round, the match would run once for each entry.
		table:     inTable(table, "{T}terms CROSS JOIN {T}entries e ON e.id = {T}terms.rowid CROSS JOIN {T}entry_files f ON f.id = e.file"),
		part:      table,
		where:     where,
		order:     "ORDER BY time_ms DESC, seq DESC, row DESC, session DESC, service DESC, instance DESC",
		after:     after,
		firstPage: q.PageSize,
	}
	if q.After != nil {
		l.where = after(where, q.After)
	}
	return l.rows(ctx, s)
}

// matchExpression quotes every term, so that none is FTS5 syntax.
func matchExpression(q *store.EntryQuery) string {
	quote := func(text string) string { return `"` + strings.ReplaceAll(text, `"`, `""`) + `"` }
	var all []string
	for _, phrase := range q.Phrases {
		all = append(all, quote(strings.Join(phrase, " ")))
	}
	for _, choice := range q.Choices {
		terms := make([]string, len(choice))
		for i, term := range choice {
			terms[i] = quote(term)
		}
		all = append(all, "("+strings.Join(terms, " OR ")+")")
	}
	return strings.Join(all, " AND ")
}

// PutEntries implements [store.EntryWriter].
func (s *Store) PutEntries(ctx context.Context, table store.Part, entries []store.Entry) error {
	for len(entries) > 0 {
		n := 0
		for size := 0; n < len(entries) && size < entryBatchBytes; n++ {
			size += len(entries[n].Terms)
		}
		if err := s.write(ctx, table, func(tx *sql.Tx) error { return putEntries(ctx, tx, table, entries[:n]) }); err != nil {
			return err
		}
		entries = entries[n:]
	}
	return nil
}

// putEntries writes the terms last and all together, because FTS5 writes a
// segment whenever another kind of statement comes between.
func putEntries(ctx context.Context, tx *sql.Tx, table store.Part, entries []store.Entry) error {
	insert, err := tx.PrepareContext(ctx, inTable(table, `INSERT INTO {T}entries (file, row, digest, time_ms, uses) VALUES (?, ?, ?, ?, ?)
		ON CONFLICT DO UPDATE SET digest = excluded.digest, time_ms = excluded.time_ms, uses = excluded.uses RETURNING id`))
	if err != nil {
		return err
	}
	defer func() { _ = insert.Close() }()
	ids := make([]int64, len(entries))
	var file int64
	for i := range entries {
		e := &entries[i]
		if i == 0 || e.SeqKey != entries[i-1].SeqKey {
			err := tx.QueryRowContext(ctx, inTable(table, `INSERT INTO {T}entry_files (service, instance, session, seq) VALUES (?, ?, ?, ?)
				ON CONFLICT DO UPDATE SET seq = excluded.seq RETURNING id`), e.Service, e.Instance, e.Session, e.Seq).Scan(&file)
			if err != nil {
				return err
			}
		}
		values, _ := json.Marshal(e.Values) // Strings cannot fail.
		if err := insert.QueryRowContext(ctx, file, e.Row, e.Digest, e.Time, string(values)).Scan(&ids[i]); err != nil {
			return err
		}
	}
	index, err := tx.PrepareContext(ctx, inTable(table, `REPLACE INTO {T}terms (rowid, text) VALUES (?, ?)`))
	if err != nil {
		return err
	}
	defer func() { _ = index.Close() }()
	for i, id := range ids {
		if _, err := index.ExecContext(ctx, id, entries[i].Terms); err != nil {
			return err
		}
	}
	return nil
}

// DeleteEntries implements [store.EntryWriter].
func (s *Store) DeleteEntries(ctx context.Context, table store.Part, key store.SeqKey, keepDigest string) error {
	statement := inTable(table, `DELETE FROM {T}entries WHERE digest != ? AND file IN (SELECT id FROM {T}entry_files WHERE `+taskIs+`)`)
	return s.exec(ctx, table, statement, keepDigest, key.Service, key.Instance, key.Session, key.Seq)
}
