package sqlite

import (
	"context"
	"iter"

	"parley/shared/store"
)

const bySender = "GROUP BY service, instance ORDER BY service, instance"

func afterSender(where filter, last store.Sender) filter {
	return where.and("(service, instance) > (?, ?)", last.Service, last.Instance)
}

// Senders implements [store.Summarizer].
func (s *Store) Senders(ctx context.Context, service string) iter.Seq2[store.SenderActivity, error] {
	return listing[store.SenderActivity]{
		columns: columns[store.SenderActivity]{
			`service, instance, min(first_arrival_us), max(last_arrival_us)`,
			func(a *store.SenderActivity) []any {
				return []any{&a.Service, &a.Instance, micros{&a.FirstArrival}, micros{&a.LastArrival}}
			},
		},
		part:  store.PartSessions,
		table: "sessions",
		where: filter{}.equal("service", service).and("removal = ?", store.Live),
		order: bySender,
		after: func(where filter, a *store.SenderActivity) filter { return afterSender(where, a.Sender) },
	}.rows(ctx, s)
}

// Totals implements [store.Summarizer].
func (s *Store) Totals(ctx context.Context, service string) iter.Seq2[store.SenderTotals, error] {
	return listing[store.SenderTotals]{
		columns: columns[store.SenderTotals]{
			`service, instance, sum(format = 'sd'), sum(format = 'sf'), sum(bytes)`,
			func(t *store.SenderTotals) []any {
				return []any{&t.Service, &t.Instance, &t.DataFiles, &t.Rounds, &t.Bytes}
			},
		},
		part:  store.PartFiles,
		table: "files",
		where: filter{}.equal("service", service),
		order: bySender,
		after: func(where filter, t *store.SenderTotals) filter { return afterSender(where, t.Sender) },
	}.rows(ctx, s)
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
