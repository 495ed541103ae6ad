package elastic

import (
	"context"
	"iter"

	"parley/shared/store"
)

// metric is the value of an aggregation. A float holds any arrival in microseconds
// until the year 2255, and any sum of bytes up to 8 PiB.
type metric struct {
	Value float64 `json:"value"`
}

func metricOf(kind, field string) object {
	return object{kind: object{"field": field}}
}

// senderGroup is a bucket of any grouping by sender.
type senderGroup struct {
	Key   senderFields `json:"key"`
	Count int64        `json:"doc_count"`
	First metric       `json:"first"`
	Last  metric       `json:"last"`
	Bytes metric       `json:"bytes"`
	// Some counts the documents that pass a further filter.
	Some struct {
		Count int64 `json:"doc_count"`
	} `json:"some"`
}

// Senders implements [store.Summarizer].
func (s *Store) Senders(ctx context.Context, service string) iter.Seq2[store.SenderActivity, error] {
	return convert(groups[senderGroup](ctx, s, grouping{
		indices: []index{sessionsIndex},
		where:   filter{}.equal("service", service).not(object{"exists": object{"field": "removal"}}),
		by:      []string{"service", "instance"},
		size:    largePage,
		metrics: object{"first": metricOf("min", "first_arrival_us"), "last": metricOf("max", "last_arrival_us")},
	}), func(g senderGroup) store.SenderActivity {
		return store.SenderActivity{Sender: store.Sender(g.Key), FirstArrival: fromMicros(int64(g.First.Value)), LastArrival: fromMicros(int64(g.Last.Value))}
	})
}

// Totals implements [store.Summarizer].
func (s *Store) Totals(ctx context.Context, service string) iter.Seq2[store.SenderTotals, error] {
	return convert(groups[senderGroup](ctx, s, grouping{
		indices: []index{filesIndex, roundsIndex},
		where:   filter{}.equal("service", service),
		by:      []string{"service", "instance"},
		size:    largePage,
		metrics: object{"bytes": metricOf("sum", "bytes"), "some": object{"filter": filter{}.is("format", string(store.SessionFlow)).query()}},
	}), func(g senderGroup) store.SenderTotals {
		return store.SenderTotals{Sender: store.Sender(g.Key), DataFiles: g.Count - g.Some.Count, Rounds: g.Some.Count, Bytes: int64(g.Bytes.Value)}
	})
}

// HeadCounts implements [store.Summarizer].
func (s *Store) HeadCounts(ctx context.Context, in store.Scope) iter.Seq2[store.HeadCount, error] {
	return convert(groups[senderGroup](ctx, s, grouping{
		indices: []index{headsIndex},
		where:   inScope(in).readable(),
		by:      []string{"service", "instance"},
		size:    largePage,
	}), func(g senderGroup) store.HeadCount {
		return store.HeadCount{Sender: store.Sender(g.Key), Heads: g.Count}
	})
}

// SessionCounts implements [store.Summarizer].
func (s *Store) SessionCounts(ctx context.Context, in store.Scope) iter.Seq2[store.SessionCount, error] {
	type versionGroup struct {
		Key struct {
			senderFields
			SDKVersion string `json:"sdk_version"`
		} `json:"key"`
		Count int64  `json:"doc_count"`
		Last  metric `json:"last"`
	}
	return convert(groups[versionGroup](ctx, s, grouping{
		indices: []index{sessionsIndex},
		where:   inScope(in).intact(),
		by:      []string{"service", "instance"},
		then:    object{"sdk_version": object{"terms": object{"field": "sdk_version", "missing_bucket": true}}},
		size:    largePage,
		metrics: object{"last": metricOf("max", "last_arrival_us")},
	}), func(g versionGroup) store.SessionCount {
		return store.SessionCount{Sender: store.Sender(g.Key.senderFields), SDKVersion: g.Key.SDKVersion, Sessions: g.Count, LastArrival: fromMicros(int64(g.Last.Value))}
	})
}

// InstancesWithRounds implements [store.Summarizer].
func (s *Store) InstancesWithRounds(ctx context.Context, service string, span store.Span) ([]string, error) {
	return store.Collect(convert(groups[senderGroup](ctx, s, grouping{
		indices: []index{roundsIndex},
		where:   filter{}.is("service", service).within("time_ms", &span),
		by:      []string{"instance"},
	}), func(g senderGroup) string { return g.Key.Instance }))
}
