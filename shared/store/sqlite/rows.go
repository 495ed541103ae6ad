package sqlite

import (
	"context"
	"database/sql"
	"database/sql/driver"
	"encoding/json"
	"errors"
	"fmt"
	"iter"
	"slices"
	"strings"
	"time"

	"parley/shared/store"
)

// pageRows bounds a page of metadata.
const pageRows = 1000

// querier is a pool or a transaction.
type querier interface {
	rowQuerier
	QueryContext(ctx context.Context, query string, args ...any) (*sql.Rows, error)
}

type rowQuerier interface {
	QueryRowContext(ctx context.Context, query string, args ...any) *sql.Row
}

// columns maps a T to a row. The pointers that fields returns follow the order of
// names, and serve both to scan a row and to bind one.
type columns[T any] struct {
	names  string
	fields func(*T) []any
}

// into is the part of an INSERT that follows its verb.
func (c columns[T]) into(table string) string {
	return fmt.Sprintf(" INTO %s (%s) VALUES (%s)", table, c.names, marks(strings.Count(c.names, ",")+1))
}

// all runs a SELECT of the columns. rest is what follows FROM.
func (c columns[T]) all(ctx context.Context, db querier, rest string, args ...any) ([]T, error) {
	rows, err := db.QueryContext(ctx, "SELECT "+c.names+" FROM "+rest, args...)
	if err != nil {
		return nil, err
	}
	defer func() { _ = rows.Close() }()
	var all []T
	var row T
	fields := c.fields(&row)
	for rows.Next() {
		if err := rows.Scan(fields...); err != nil {
			return nil, err
		}
		all = append(all, row)
	}
	return all, rows.Err()
}

// read is all as one operation on a part.
func (c columns[T]) read(ctx context.Context, s *Store, part store.Part, rest string, args ...any) ([]T, error) {
	return read(ctx, s, part, func() ([]T, error) { return c.all(ctx, s.readers, rest, args...) })
}

// fill completes each of the values from the row that has its key, if there is one.
func (c columns[T]) fill(ctx context.Context, s *Store, part store.Part, values []T, rest string, key func(*T) []any) ([]T, error) {
	return read(ctx, s, part, func() ([]T, error) {
		for i := range values {
			if _, err := c.one(ctx, &s.lookups, &values[i], rest, key(&values[i])...); err != nil {
				return nil, err
			}
		}
		return values, nil
	})
}

// whole runs a SELECT at once, for one that would do all its work again for each page.
func whole[T any](ctx context.Context, s *Store, part store.Part, row columns[T], rest string, args ...any) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		all, err := row.read(ctx, s, part, rest, args...)
		if err != nil {
			yield(*new(T), err)
			return
		}
		for _, v := range all {
			if !yield(v, nil) {
				return
			}
		}
	}
}

// one is all for at most one row. It leaves into alone if there is none.
func (c columns[T]) one(ctx context.Context, db rowQuerier, into *T, rest string, args ...any) (found bool, err error) {
	err = db.QueryRowContext(ctx, "SELECT "+c.names+" FROM "+rest, args...).Scan(c.fields(into)...)
	if errors.Is(err, sql.ErrNoRows) {
		return false, nil
	}
	return err == nil, err
}

// listing is a SELECT that is read a page at a time, each page starting after
// the last row of the one before, so that nothing is held in between.
type listing[T any] struct {
	columns[T]
	// part is what the table belongs to.
	part  store.Part
	table string
	where filter
	// order holds the GROUP BY and ORDER BY clauses.
	order string
	// after gives the filter for the rows that follow last, usually by narrowing where.
	after func(where filter, last *T) filter
	// firstPage, if positive, is the size of the first page, up to twice pageRows.
	firstPage int
	// growing makes later pages double, where each goes over the rows before it again.
	growing bool
}

func (l listing[T]) rows(ctx context.Context, s *Store) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		where, size := l.where, pageRows
		if l.firstPage > 0 {
			size = min(l.firstPage, 2*pageRows)
		}
		for later := pageRows; ; size = later {
			page, err := l.read(ctx, s, l.part, fmt.Sprintf("%s%s %s LIMIT %d", l.table, where, l.order, size), where.args...)
			if err != nil {
				yield(*new(T), err)
				return
			}
			for _, row := range page {
				if !yield(row, nil) {
					return
				}
			}
			if len(page) < size {
				return
			}
			where = l.after(l.where, &page[size-1])
			if l.growing {
				later = min(max(2*size, pageRows), 32*pageRows)
			}
		}
	}
}

// filter is a WHERE clause with its arguments. Its methods return a narrower copy.
type filter struct {
	terms []string
	args  []any
}

func (f filter) String() string {
	if len(f.terms) == 0 {
		return ""
	}
	return " WHERE " + strings.Join(f.terms, " AND ")
}

func (f filter) and(term string, args ...any) filter {
	return filter{append(slices.Clip(f.terms), term), append(slices.Clip(f.args), args...)}
}

// equal adds nothing for an empty value.
func (f filter) equal(column, value string) filter {
	if value == "" {
		return f
	}
	return f.and(column+" = ?", value)
}

// in puts the names in place of the %s in term, and adds nothing if there are none.
func (f filter) in(term string, names []string) filter {
	if len(names) == 0 {
		return f
	}
	args := make([]any, len(names))
	for i, name := range names {
		args[i] = name
	}
	return f.and(fmt.Sprintf(term, marks(len(names))), args...)
}

// within adds nothing for a nil span.
func (f filter) within(column string, s *store.Span) filter {
	if s == nil {
		return f
	}
	return f.and(column+" BETWEEN ? AND ?", s.From, s.To)
}

func marks(n int) string {
	return strings.TrimSuffix(strings.Repeat("?,", n), ",")
}

// micros keeps a time in a column of Unix microseconds.
type micros struct{ t *time.Time }

func (m micros) Value() (driver.Value, error) { return m.t.UnixMicro(), nil }

func (m micros) Scan(src any) error {
	us, ok := src.(int64)
	if !ok {
		return fmt.Errorf("a time is a %T, not an integer", src)
	}
	*m.t = time.UnixMicro(us).UTC()
	return nil
}

// optionalMicros is micros with NULL for the zero time.
type optionalMicros struct{ t *time.Time }

func (m optionalMicros) Value() (driver.Value, error) {
	if m.t.IsZero() {
		return nil, nil
	}
	return micros(m).Value()
}

func (m optionalMicros) Scan(src any) error {
	if *m.t = (time.Time{}); src == nil {
		return nil
	}
	return micros(m).Scan(src)
}

// orUnclaimed follows heads or sessions in a FROM, and supplies the column claimed_us only if
// the table lacks it. Query serves a store that ingest has yet to upgrade.
const orUnclaimed = " NATURAL LEFT JOIN (SELECT NULL AS claimed_us)"

// jsonList keeps a list in a column as a JSON array.
type jsonList[T any] struct{ list *[]T }

func (j jsonList[T]) Value() (driver.Value, error) {
	if len(*j.list) == 0 {
		return "[]", nil
	}
	text, err := json.Marshal(*j.list)
	return string(text), err
}

func (j jsonList[T]) Scan(src any) error {
	*j.list = nil
	text, _ := src.(string)
	if text == "[]" {
		return nil
	}
	return json.Unmarshal([]byte(text), j.list)
}

const summaryNames = `title, started_ms, talks, steps, streams, segments, unresolved,
	changes, lines_added, lines_removed, llm_calls, subagents, bash_runs`

func summaryFields(s *store.Summary) []any {
	return []any{
		&s.Title, &s.From, &s.Talks, &s.Steps, &s.Streams, &s.Segments, &s.Unresolved,
		&s.Changes, &s.LinesAdded, &s.LinesRemoved, &s.LLMCalls, &s.Subagents, &s.BashRuns,
	}
}
