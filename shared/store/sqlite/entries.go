package sqlite

import (
	"context"
	"database/sql"
	"encoding/json"
	"fmt"
	"iter"
	"slices"
	"strings"

	"parley/shared/store"
)

// An entry that is too large for a short transaction keeps its terms in pieces. Each is
// a row of its own, numbered -(row<<pieceBits + n), whose terms start with pieceTerm.
const (
	pieceBits = 16
	pieceTerm = "entry:piece"
)

// jsonMap reads an entry's Values.
type jsonMap struct{ values *map[string]string }

func (j jsonMap) Scan(src any) error {
	*j.values = nil
	text, _ := src.(string)
	return json.Unmarshal([]byte(text), j.values)
}

// Entries implements [store.EntryReader].
func (s *Store) Entries(ctx context.Context, table store.Part, q store.EntryQuery) iter.Seq2[store.Entry, error] {
	matching, args := matchingIDs(&q)
	where := inScope(q.Scope).within("time_ms", &q.Span).and("row >= 0")
	where.args = append(args, where.args...)
	after := func(_ filter, e *store.Entry) filter {
		return where.and("(time_ms, seq, row, session, service, instance) < (?, ?, ?, ?, ?, ?)", e.Time, e.Seq, e.Row, e.Session, e.Service, e.Instance)
	}
	l := listing[store.Entry]{
		columns: columns[store.Entry]{`service, instance, session, seq, row, digest, time_ms, uses`, func(e *store.Entry) []any {
			return []any{&e.Service, &e.Instance, &e.Session, &e.Seq, &e.Row, &e.Digest, &e.Time, jsonMap{&e.Values}}
		}},
		// CROSS JOIN fixes the order: the other way round, the match would run once for each entry.
		table:     inTable(table, "("+matching+") m CROSS JOIN {T}entries e ON e.id = m.id CROSS JOIN {T}entry_files f ON f.id = e.file"),
		part:      table,
		where:     where,
		order:     "ORDER BY time_ms DESC, seq DESC, row DESC, session DESC, service DESC, instance DESC",
		after:     after,
		firstPage: q.PageSize,
		growing:   true,
	}
	if q.After != nil {
		l.where = after(where, q.After)
	}
	return l.rows(ctx, s)
}

// matchingIDs selects the rows that meet every clause, and those whose pieces do between them.
func matchingIDs(q *store.EntryQuery) (statement string, args []any) {
	all := clauses(q)
	ofPiece := fmt.Sprintf(`SELECT whole.id FROM {T}terms CROSS JOIN {T}entries piece ON piece.id = {T}terms.rowid
		CROSS JOIN {T}entries whole ON whole.file = piece.file AND whole.row = -piece.row >> %d AND whole.digest = piece.digest
		WHERE {T}terms MATCH ?`, pieceBits)
	args = []any{"(" + strings.Join(all, " AND ") + ") OR " + quote(store.AnyTerms)}
	for _, clause := range all {
		args = append(args, quote(pieceTerm)+" AND "+clause)
	}
	inPieces := strings.Join(slices.Repeat([]string{ofPiece}, len(all)), " INTERSECT ")
	return `SELECT rowid AS id FROM {T}terms WHERE {T}terms MATCH ? UNION ALL SELECT DISTINCT id FROM (` + inPieces + `)`, args
}

func clauses(q *store.EntryQuery) (all []string) {
	for _, phrase := range q.Phrases {
		all = append(all, quote(strings.Join(phrase, " ")))
	}
	for _, beginning := range q.Beginnings {
		all = append(all, quote(beginning)+"*")
	}
	for _, choice := range q.Choices {
		terms := make([]string, len(choice))
		for i, term := range choice {
			terms[i] = quote(term)
		}
		all = append(all, "("+strings.Join(terms, " OR ")+")")
	}
	return all
}

// quote keeps terms from being FTS5 syntax.
func quote(text string) string { return `"` + strings.ReplaceAll(text, `"`, `""`) + `"` }

// PutEntries implements [store.EntryWriter].
func (s *Store) PutEntries(ctx context.Context, table store.Part, entries []store.Entry) error {
	rows := make([]store.Entry, 0, len(entries))
	for _, e := range entries {
		rows = appendPieces(rows, e)
	}
	return inShortWrites(ctx, s, rows, entryBytes, func(some []store.Entry) error {
		return s.write(ctx, table, func(tx *sql.Tx) error { return putEntries(ctx, tx, table, some) })
	})
}

func entryBytes(e store.Entry) int64 {
	n := len(e.Terms)
	for key, value := range e.Values {
		n += len(key) + len(value)
	}
	return int64(n)
}

// appendPieces appends the rows of an entry. Its pieces overlap, so that any phrase is whole in one.
func appendPieces(rows []store.Entry, e store.Entry) []store.Entry {
	if len(e.Terms) <= shortBytes {
		return append(rows, e)
	}
	piece := store.Entry{SeqKey: e.SeqKey, Row: -(e.Row << pieceBits), Digest: e.Digest, Time: e.Time}
	for rest := e.Terms; rest != ""; {
		end, next := len(rest), len(rest)
		if room := shortBytes - len(pieceTerm); end >= room {
			end = strings.LastIndexByte(rest[:room], ' ')
			next = end
			for range store.MaxPhraseTerms - 1 {
				next = strings.LastIndexByte(rest[:next], ' ')
			}
		}
		piece.Row--
		piece.Terms, rest = pieceTerm+" "+rest[:end], rest[next:]
		rows = append(rows, piece)
	}
	e.Terms = ""
	return append(rows, e)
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
