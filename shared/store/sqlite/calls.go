package sqlite

import (
	"context"
	"iter"
	"time"

	"parley/shared/store"
)

const callIs = sessionIs + ` AND call = ?`

func callKey(c *store.Call) []any { return []any{c.Service, c.Instance, c.Session, c.ID} }

func callColumns() columns[store.Call] {
	return columns[store.Call]{`service, instance, session, call, fragments, version`, func(c *store.Call) []any {
		return []any{&c.Service, &c.Instance, &c.Session, &c.ID, jsonList[store.Fragment]{&c.Fragments}, &c.Version}
	}}
}

// Calls implements [store.CallReader].
func (s *Store) Calls(ctx context.Context, in store.Scope) iter.Seq2[store.Call, error] {
	return listing[store.Call]{
		columns: callColumns(),
		part:    store.PartUsage,
		table:   "calls",
		where:   inScope(in),
		order:   "ORDER BY session, service, call, instance",
		growing: true,
		after: func(where filter, c *store.Call) filter {
			return where.and("(session, service, call, instance) > (?, ?, ?, ?)", c.Session, c.Service, c.ID, c.Instance)
		},
	}.rows(ctx, s)
}

// GetCalls implements [store.CallWriter].
func (s *Store) GetCalls(ctx context.Context, keys []store.CallKey) ([]store.Call, error) {
	calls := make([]store.Call, len(keys))
	for i, key := range keys {
		calls[i].CallKey = key
	}
	return callColumns().fill(ctx, s, store.PartUsage, calls, "calls WHERE "+callIs, callKey)
}

// PutCalls implements [store.CallWriter].
func (s *Store) PutCalls(ctx context.Context, calls []store.Call) ([]store.Version, error) {
	kept := callColumns()
	row := columns[store.Call]{kept.names + `, time_ms, model, finished, tokens_in, tokens_out, cache_read, cache_write`, func(c *store.Call) []any {
		o := c.Outcome()
		return append(kept.fields(c), o.Time, o.Model, o.Finished, o.In, o.Out, o.CacheRead, o.CacheWrite)
	}}
	const fragmentBytes = 200
	size := func(c store.Call) int64 { return int64(len(c.ID) + fragmentBytes*len(c.Fragments)) }
	return putMany(ctx, s, store.PartUsage, calls, size, func(tx *prepared, c store.Call, next store.Version) (bool, error) {
		key := callKey(&c)
		ok, err := isAt(ctx, tx, c.Version, "calls WHERE "+callIs, key...)
		c.Version = next
		if ok && len(c.Fragments) == 0 {
			_, err = tx.ExecContext(ctx, "DELETE FROM calls WHERE "+callIs, key...)
		} else if ok {
			_, err = tx.ExecContext(ctx, "REPLACE"+row.into("calls"), row.fields(&c)...)
		}
		return ok, err
	})
}

// Usage implements [store.CallReader]. SQLite knows no zones, so for days it sums
// by the quarter hour, which no midnight divides. It adds in floating point
// because an integer sum that overflows is an error.
func (s *Store) Usage(ctx context.Context, q store.UsageQuery) iter.Seq2[store.UsageSum, error] {
	type group struct {
		store.UsageSum
		time   int64
		tokens [4]float64
	}
	row := columns[group]{
		`service, instance, session, model, min(time_ms), sum(finished), sum(NOT finished),
		total(tokens_in), total(tokens_out), total(cache_read), total(cache_write)`,
		func(g *group) []any {
			return []any{&g.Service, &g.Instance, &g.Session, &g.Model, &g.time, &g.Calls, &g.Unknown, &g.tokens[0], &g.tokens[1], &g.tokens[2], &g.tokens[3]}
		},
	}
	where := inScope(q.Scope).within("time_ms", &q.Span)
	rest := "calls" + where.String() + " GROUP BY session, service, instance, model"
	if q.Days != nil {
		rest += ", floor(time_ms / 900000.0)"
	}
	return func(yield func(store.UsageSum, error) bool) {
		for g, err := range whole(ctx, s, store.PartUsage, row, rest, where.args...) {
			g.SetTokens(g.tokens[0], g.tokens[1], g.tokens[2], g.tokens[3])
			if q.Days != nil {
				g.Day = time.UnixMilli(g.time).In(q.Days).Format(time.DateOnly)
			}
			if !yield(g.UsageSum, err) {
				return
			}
		}
	}
}
