package sqlite

import (
	"context"
	"iter"
	"slices"
	"time"

	"parley/shared/store"
)

const (
	callIs = `calls WHERE key = ?`
	// isLedger tells the callsTable from that of format 1.
	callsTable = `sqlite_schema WHERE name = 'calls'`
	isLedger   = `instr(sql, 'nanocredits')`
)

func callColumns() columns[store.Call] {
	return columns[store.Call]{`key, service, call, fragments, version`, func(c *store.Call) []any {
		return []any{&c.Key, &c.Service, &c.ID, jsonList[store.Fragment]{&c.Fragments}, &c.Version}
	}}
}

// HasLedger implements [store.CallReader]. If the table is lost, it leaves the error to the next read.
func (s *Store) HasLedger(ctx context.Context) (bool, error) {
	old, err := nameColumn.read(ctx, s, store.PartUsage, callsTable+` AND NOT `+isLedger)
	return len(old) == 0, err
}

// Calls implements [store.CallReader].
func (s *Store) Calls(ctx context.Context, service string, tags ...store.Tag) iter.Seq2[store.Call, error] {
	return func(yield func(store.Call, error) bool) {
		for _, tag := range tags {
			for c, err := range (listing[store.Call]{
				columns: callColumns(),
				part:    store.PartUsage,
				table:   "call_tags CROSS JOIN calls USING (key)",
				where:   filter{}.and("tag = ?", tag).equal("service", service),
				order:   "ORDER BY call_tags.key",
				after:   func(where filter, c *store.Call) filter { return where.and("call_tags.key > ?", c.Key) },
			}).rows(ctx, s) {
				if !yield(c, err) || err != nil {
					return
				}
			}
		}
	}
}

// GetCalls implements [store.CallWriter].
func (s *Store) GetCalls(ctx context.Context, keys []string) ([]store.Call, error) {
	calls := make([]store.Call, len(keys))
	for i, key := range keys {
		calls[i].Key = key
	}
	return callColumns().fill(ctx, s, store.PartUsage, calls, callIs, func(c *store.Call) []any { return []any{c.Key} })
}

// PutCalls implements [store.CallWriter].
func (s *Store) PutCalls(ctx context.Context, calls []store.Call) ([]store.Version, error) {
	kept := callColumns()
	row := columns[store.Call]{
		kept.names + `, instance, session, conversation, project, time_ms, model, finished, unknown,
		tokens_in, tokens_out, cache_read, cache_write, nanocredits, prompt, tags`,
		func(c *store.Call) []any {
			u := c.Sum()
			return append(kept.fields(c), u.Instance, u.Session, u.Expired.Conversation, u.Expired.Project, c.Outcome().Time, u.Model, u.Calls, u.Unknown,
				u.In, u.Out, u.CacheRead, u.CacheWrite, u.Credits, u.MaxPrompt, jsonList[store.Tag]{new(c.Tags())})
		},
	}
	insert := "INSERT" + row.into("calls")
	const fragmentBytes = 300
	size := func(c store.Call) int64 { return int64(len(c.ID) + fragmentBytes*len(c.Fragments)) }
	return putMany(ctx, s, store.PartUsage, calls, size, func(tx *prepared, c store.Call, next store.Version) (bool, error) {
		ok, err := isAt(ctx, tx, c.Version, callIs, c.Key)
		// A REPLACE would not fire the trigger that takes the old tags away.
		if ok && c.Version != "" {
			_, err = tx.ExecContext(ctx, "DELETE FROM "+callIs, c.Key)
		}
		if c.Version = next; ok && err == nil && len(c.Fragments) > 0 {
			_, err = tx.ExecContext(ctx, insert, row.fields(&c)...)
		}
		return ok, err
	})
}

// Spenders implements [store.CallReader].
func (s *Store) Spenders(ctx context.Context, in store.Scope) iter.Seq2[store.Sender, error] {
	row := columns[store.Sender]{`DISTINCT service, instance`, func(d *store.Sender) []any { return []any{&d.Service, &d.Instance} }}
	where := inScope(in)
	return whole(ctx, s, store.PartUsage, row, "calls"+where.String(), where.args...)
}

// Usage implements [store.CallReader]. SQLite knows no zones, so for days it sums
// by the quarter hour, which no midnight divides. It adds in floating point
// because an integer sum that overflows is an error.
func (s *Store) Usage(ctx context.Context, q store.UsageQuery) iter.Seq2[store.UsageSum, error] {
	type group struct {
		store.UsageSum
		time    int64
		amounts [6]float64
	}
	const by = `session, service, instance, conversation, project, model`
	row := columns[group]{
		by + `, min(time_ms), sum(finished), sum(unknown),
		total(tokens_in), total(tokens_out), total(cache_read), total(cache_write), total(nanocredits), max(prompt)`,
		func(g *group) []any {
			a := &g.amounts
			return []any{
				&g.Session, &g.Service, &g.Instance, &g.Expired.Conversation, &g.Expired.Project, &g.Model,
				&g.time, &g.Calls, &g.Unknown, &a[0], &a[1], &a[2], &a[3], &a[4], &a[5],
			}
		},
	}
	where := inScope(q.Scope)
	if len(q.Conversations) > 0 {
		live, expired := filter{}.in("session IN (%s)", q.Sessions), filter{}.in("conversation != '' AND conversation IN (%s)", q.Conversations)
		where = inScope(store.Scope{Services: q.Services, Instances: q.Instances}).and("("+live.terms[0]+" OR "+expired.terms[0]+")", slices.Concat(live.args, expired.args)...)
	}
	when := "time_ms"
	if len(q.Sessions) > 0 || q.Span == store.Always {
		// The plus keeps the planner off the index by time, which would not narrow the search.
		when = "+time_ms"
	}
	where = where.within(when, &q.Span).within("prompt", q.Prompt)
	rest := "calls" + where.String() + " GROUP BY " + by
	if q.Days != nil {
		rest += ", floor(time_ms / 900000.0)"
	}
	return func(yield func(store.UsageSum, error) bool) {
		for g, err := range whole(ctx, s, store.PartUsage, row, rest, where.args...) {
			a := &g.amounts
			g.SetAmounts(a[0], a[1], a[2], a[3], a[4], a[5])
			if q.Days != nil {
				g.Day = time.UnixMilli(g.time).In(q.Days).Format(time.DateOnly)
			}
			if !yield(g.UsageSum, err) {
				return
			}
		}
	}
}
