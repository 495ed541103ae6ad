package sqlite

import (
	"context"
	"iter"
	"slices"

	"parley/shared/store"
)

const bySender = " GROUP BY service, instance ORDER BY service, instance"

func afterSender(where filter, last store.Sender) filter {
	return where.and("(service, instance) > (?, ?)", last.Service, last.Instance)
}

// Senders implements [store.Summarizer].
func (s *Store) Senders(ctx context.Context, service string) iter.Seq2[store.SenderActivity, error] {
	where := filter{}.equal("service", service).and("removal = ?", store.Live)
	return whole(ctx, s, store.PartSessions, columns[store.SenderActivity]{
		`service, instance, min(first_arrival_us), max(last_arrival_us)`,
		func(a *store.SenderActivity) []any {
			return []any{&a.Service, &a.Instance, micros{&a.FirstArrival}, micros{&a.LastArrival}}
		},
	}, "sessions"+where.String()+bySender, where.args...)
}

// Totals implements [store.Summarizer].
func (s *Store) Totals(ctx context.Context, service string) iter.Seq2[store.SenderTotals, error] {
	where := filter{}.equal("service", service)
	return whole(ctx, s, store.PartFiles, columns[store.SenderTotals]{
		`service, instance, sum(format = 'sd'), sum(format = 'sf'), sum(bytes)`,
		func(t *store.SenderTotals) []any {
			return []any{&t.Service, &t.Instance, &t.DataFiles, &t.Rounds, &t.Bytes}
		},
	}, "files"+where.String()+bySender, where.args...)
}

// HeadCounts implements [store.Summarizer].
func (s *Store) HeadCounts(ctx context.Context, in store.Scope) iter.Seq2[store.HeadCount, error] {
	where := inScope(in).and(readable)
	return whole(ctx, s, store.PartHeads, columns[store.HeadCount]{
		`service, instance, count(*)`,
		func(c *store.HeadCount) []any { return []any{&c.Service, &c.Instance, &c.Heads} },
	}, "heads"+where.String()+bySender, where.args...)
}

// SessionCounts implements [store.Summarizer].
func (s *Store) SessionCounts(ctx context.Context, in store.Scope) iter.Seq2[store.SessionCount, error] {
	where := inScope(in).and(intact)
	return whole(ctx, s, store.PartSessions, columns[store.SessionCount]{
		`service, instance, sdk_version, count(*), max(last_arrival_us)`,
		func(c *store.SessionCount) []any {
			return []any{&c.Service, &c.Instance, &c.SDKVersion, &c.Sessions, micros{&c.LastArrival}}
		},
	}, "sessions"+where.String()+" GROUP BY 1, 2, 3 ORDER BY 1, 2, 3", where.args...)
}

// Roundless implements [store.Summarizer].
func (s *Store) Roundless(ctx context.Context, in store.Scope) ([]store.RoundlessSession, error) {
	where := inScope(in).and(intact).and(`NOT EXISTS (SELECT 1 FROM head_sessions n JOIN heads h ON h.id = n.head
		WHERE n.session = d.session AND h.service = d.service AND h.instance = d.instance AND ` + readable + `)`)
	// The plus keeps the planner from walking all of a sender's files.
	const files = `SELECT count(*) FROM files f WHERE f.service = d.service AND format = 'sd' AND owner = d.session AND number > 0 AND +f.instance = d.instance`
	unnamed, err := columns[store.RoundlessSession]{
		`service, instance, session, last_arrival_us, (` + files + `)`,
		func(r *store.RoundlessSession) []any {
			return []any{&r.Service, &r.Instance, &r.Session, micros{&r.LastArrival}, &r.DataFiles}
		},
	}.read(ctx, s, store.PartSessions, "sessions d"+where.String()+" ORDER BY 1, 2, 3", where.args...)
	return slices.DeleteFunc(unnamed, func(r store.RoundlessSession) bool { return r.DataFiles == 0 }), err
}

// InstancesWithRounds implements [store.Summarizer].
func (s *Store) InstancesWithRounds(ctx context.Context, service string, span store.Span) ([]string, error) {
	return store.Collect(listing[string]{
		columns: columns[string]{"instance", func(instance *string) []any { return []any{instance} }},
		part:    store.PartFiles,
		table:   "files",
		where:   filter{}.and("service = ? AND format = 'sf'", service).within("time_ms", &span),
		order:   "GROUP BY instance ORDER BY instance",
		after:   func(where filter, last *string) filter { return where.and("instance > ?", *last) },
	}.rows(ctx, s))
}
