package elastic

import (
	"context"
	"iter"
	"time"

	"parley/shared/store"
)

func callsIndex() definition {
	return definition{
		rowOrder: []any{"session", "service", "call", "instance"},
		keywords: "service instance session call model", longs: "in out cache_read cache_write", millis: "time",
		others: map[string]object{"finished": {"type": "boolean"}, "fragments": opaque, "write_id": writeIDField},
	}
}

// callDoc has the call's outcome as fields, for sums here and in Kibana.
type callDoc struct {
	sessionFields
	Call     string `json:"call"`
	Time     string `json:"time"`
	TimeMS   int64  `json:"time_ms"`
	Model    string `json:"model"`
	Finished bool   `json:"finished"`
	store.Tokens
	Fragments []store.Fragment `json:"fragments"`
	signature
}

func (d *callDoc) call(r revision) store.Call {
	return store.Call{CallKey: store.CallKey{SessionKey: d.key(), ID: d.Call}, Fragments: d.Fragments, Version: r.version()}
}

func (s *Store) callRef(key store.CallKey) ref {
	return ref{Index: s.name(usageIndex), ID: hashID(key.Service, key.Instance, key.Session, key.ID)[:32]}
}

// Calls implements [store.CallReader].
func (s *Store) Calls(ctx context.Context, in store.Scope) iter.Seq2[store.Call, error] {
	matching := search{index: usageIndex, where: inScope(in), sort: s.definitionOf(usageIndex).rowOrder, fetch: object{"seq_no_primary_term": true}}
	return convert(hits[callDoc](ctx, s, matching), func(h *hit[callDoc]) store.Call { return h.Source.call(h.revision) })
}

// GetCalls implements [store.CallWriter].
func (s *Store) GetCalls(ctx context.Context, keys []store.CallKey) ([]store.Call, error) {
	docs, err := get[callDoc](ctx, s, refsOf(keys, s.callRef))
	if err != nil {
		return nil, wrap("read calls", err)
	}
	calls := make([]store.Call, len(keys))
	for i, key := range keys {
		calls[i].CallKey = key
		if docs[i].found() {
			calls[i].Fragments, calls[i].Version = docs[i].Source.Fragments, docs[i].version()
		}
	}
	return calls, nil
}

// PutCalls implements [store.CallWriter].
func (s *Store) PutCalls(ctx context.Context, calls []store.Call) ([]store.Version, error) {
	versions := make([]store.Version, len(calls))
	locate := func(c *store.Call) (ref, store.Version) { return s.callRef(c.CallKey), c.Version }
	var kept []int
	for i := range calls {
		if c := &calls[i]; len(c.Fragments) > 0 {
			kept = append(kept, i)
		} else if deleted, err := deleteVersioned(ctx, s, calls[i:i+1], locate); err != nil {
			return nil, wrap("delete a call", err)
		} else if deleted {
			versions[i] = c.Version
		}
	}
	written, err := putVersioned(ctx, s, kept, func(i *int, sig signature) swap {
		c := &calls[*i]
		o := c.Outcome()
		doc := &callDoc{sessionFieldsOf(c.SessionKey), c.ID, dateOf(time.UnixMilli(o.Time)), o.Time, o.Model, o.Finished, o.Tokens, c.Fragments, sig}
		return swap{s.callRef(c.CallKey), c.Version, doc}
	})
	if err != nil {
		return nil, wrap("write calls", err)
	}
	for j, i := range kept {
		versions[i] = written[j]
	}
	return versions, nil
}

type usageGroup struct {
	Key struct {
		sessionFields
		Model string `json:"model"`
		Day   int64  `json:"day"`
	} `json:"key"`
	Count      int64  `json:"doc_count"`
	Finished   metric `json:"finished"`
	In         metric `json:"in"`
	Out        metric `json:"out"`
	CacheRead  metric `json:"cache_read"`
	CacheWrite metric `json:"cache_write"`
}

// Usage implements [store.CallReader]. The cluster is told offsets and never a zone's
// name, which its Java may lack or know otherwise. So days are summed one offset at a time.
func (s *Store) Usage(ctx context.Context, q store.UsageQuery) iter.Seq2[store.UsageSum, error] {
	if q.Days == nil {
		return s.usage(ctx, q)
	}
	return func(yield func(store.UsageSum, error) bool) {
		for rest := q.Span; ; {
			next, _, err := searchPage[hit[struct{}]](ctx, s, usageIndex, "", 1, object{
				"query": inScope(q.Scope).within("time_ms", &rest).query(), "sort": []string{"time_ms"}, "stored_fields": "_none_", "track_total_hits": 1,
			})
			if err == nil && len(next.Hits.Hits) == 0 {
				return
			} else if err == nil {
				err = decodeTuple(next.Hits.Hits[0].Sort, &rest.From)
			}
			if err != nil {
				yield(store.UsageSum{}, err)
				return
			}
			period := atOneOffset(q, rest)
			for sum, err := range s.usage(ctx, period) {
				if !yield(sum, err) || err != nil {
					return
				}
			}
			if period.Span.To == rest.To {
				return
			}
			rest.From = period.Span.To + 1
		}
	}
}

// atOneOffset narrows a query to the start of a span, for as long as its zone's offset holds.
func atOneOffset(q store.UsageQuery, span store.Span) store.UsageQuery {
	start := time.UnixMilli(span.From).In(q.Days)
	if _, end := start.ZoneBounds(); !end.IsZero() {
		// On the last day of a leap year, ZoneBounds can give an end that has passed.
		if !end.After(start) {
			end = start.Truncate(time.Hour).Add(time.Hour)
		}
		span.To = min(span.To, end.UnixMilli()-1)
	}
	_, offset := start.Zone()
	q.Span, q.Days = span, time.FixedZone(start.Format("-07:00:00"), offset)
	return q
}

// usage takes a query whose zone, if it has one, is named by its fixed offset.
func (s *Store) usage(ctx context.Context, q store.UsageQuery) iter.Seq2[store.UsageSum, error] {
	g := grouping{
		indices: []index{usageIndex}, where: inScope(q.Scope).within("time_ms", &q.Span),
		by: []string{"service", "instance", "session", "model"}, metrics: object{}, size: largePage,
	}
	for _, field := range []string{"finished", "in", "out", "cache_read", "cache_write"} {
		g.metrics[field] = metricOf("sum", field)
	}
	if q.Days != nil {
		g.then = object{"day": object{"date_histogram": object{"field": "time", "calendar_interval": "1d", "time_zone": q.Days.String()}}}
	}
	return convert(groups[usageGroup](ctx, s, g), func(g usageGroup) store.UsageSum {
		finished := int64(g.Finished.Value)
		sum := store.UsageSum{SessionKey: g.Key.key(), Model: g.Key.Model, Calls: finished, Unknown: g.Count - finished}
		sum.SetTokens(g.In.Value, g.Out.Value, g.CacheRead.Value, g.CacheWrite.Value)
		if q.Days != nil {
			sum.Day = time.UnixMilli(g.Key.Day).In(q.Days).Format(time.DateOnly)
		}
		return sum
	})
}
