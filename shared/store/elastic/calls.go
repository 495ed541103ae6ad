package elastic

import (
	"context"
	"iter"
	"time"

	"parley/shared/store"
)

func callsIndex() definition {
	flag := object{"type": "boolean"}
	return definition{
		rowOrder: []any{"key"}, kept: true,
		keywords: "key service instance session conversation project call model tags", longs: "time_ms in out cache_read cache_write prompt nanocredits",
		others: map[string]object{
			"finished": flag, "unknown": flag, "credits": {"type": "double"}, "fragments": opaque, "write_id": writeIDField,
			// This refuses the rows of format 1, whose time is in ISO 8601. They have other ids, so each would count twice.
			"time": {"type": "date", "format": "epoch_millis"},
		},
	}
}

// usageKey is what sums are grouped by. Every field is always there, since a group needs them all.
type usageKey struct {
	sessionFields
	Conversation string `json:"conversation"`
	Project      string `json:"project"`
	Model        string `json:"model"`
}

// callDoc has the call's sum as fields, for sums here and in Kibana.
type callDoc struct {
	Key string `json:"key"`
	usageKey
	Call     string `json:"call"`
	Time     int64  `json:"time"`
	TimeMS   int64  `json:"time_ms"`
	Finished bool   `json:"finished"`
	Unknown  bool   `json:"unknown"`
	store.Tokens
	Prompt      int64            `json:"prompt"`
	Credits     float64          `json:"credits"`
	NanoCredits store.Credits    `json:"nanocredits"`
	Tags        []store.Tag      `json:"tags"`
	Fragments   []store.Fragment `json:"fragments"`
	signature
}

func callDocOf(c *store.Call, sig signature) *callDoc {
	u, at := c.Sum(), c.Outcome().Time
	return &callDoc{
		Key: c.Key, usageKey: usageKey{sessionFieldsOf(u.SessionKey), u.Expired.Conversation, u.Expired.Project, u.Model}, Call: c.ID,
		Time: at, TimeMS: at, Finished: u.Calls > 0, Unknown: u.Unknown > 0, Tokens: u.Tokens, Prompt: u.MaxPrompt,
		Credits: u.Credits.Float(), NanoCredits: u.Credits, Tags: c.Tags(), Fragments: c.Fragments, signature: sig,
	}
}

func (d *callDoc) call(r revision) store.Call {
	return store.Call{Key: d.Key, Service: d.Service, ID: d.Call, Fragments: d.Fragments, Version: r.version()}
}

func (s *Store) callRef(key string) ref {
	return ref{Index: s.name(usageIndex), ID: key}
}

// HasLedger implements [store.CallReader]. Any answer names the index behind the alias.
func (s *Store) HasLedger(ctx context.Context) (bool, error) {
	docs, err := get[struct{}](ctx, s, []ref{s.callRef(formatID)})
	if err != nil {
		return false, wrap("read "+s.name(usageIndex), s.orGone(err))
	}
	return versionOf(docs[0].Index) > 1, nil
}

// Calls implements [store.CallReader].
func (s *Store) Calls(ctx context.Context, service string, tags ...store.Tag) iter.Seq2[store.Call, error] {
	matching := search{
		index: usageIndex, where: filter{}.equal("service", service).and(object{"terms": object{"tags": append([]store.Tag{}, tags...)}}),
		sort: s.definitionOf(usageIndex).rowOrder, fetch: object{"seq_no_primary_term": true},
	}
	return convert(hits[callDoc](ctx, s, matching), func(h *hit[callDoc]) store.Call { return h.Source.call(h.revision) })
}

// GetCalls implements [store.CallWriter].
func (s *Store) GetCalls(ctx context.Context, keys []string) ([]store.Call, error) {
	docs, err := get[callDoc](ctx, s, refsOf(keys, s.callRef))
	if err != nil {
		return nil, wrap("read calls", err)
	}
	calls := make([]store.Call, len(keys))
	for i, key := range keys {
		calls[i].Key = key
		if docs[i].found() {
			calls[i] = docs[i].Source.call(docs[i].revision)
		}
	}
	return calls, nil
}

// PutCalls implements [store.CallWriter].
func (s *Store) PutCalls(ctx context.Context, calls []store.Call) ([]store.Version, error) {
	versions := make([]store.Version, len(calls))
	locate := func(c *store.Call) (ref, store.Version) { return s.callRef(c.Key), c.Version }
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
		return swap{s.callRef(c.Key), c.Version, callDocOf(c, sig)}
	})
	if err != nil {
		return nil, wrap("write calls", err)
	}
	for j, i := range kept {
		versions[i] = written[j]
	}
	return versions, nil
}

// Spenders implements [store.CallReader].
func (s *Store) Spenders(ctx context.Context, in store.Scope) iter.Seq2[store.Sender, error] {
	type group struct {
		Key senderFields `json:"key"`
	}
	bySender := grouping{indices: []index{usageIndex}, where: inScope(in), by: []string{"service", "instance"}, size: largePage}
	return convert(groups[group](ctx, s, bySender), func(g group) store.Sender { return store.Sender(g.Key) })
}

type usageGroup struct {
	Key struct {
		usageKey
		Day int64 `json:"day"`
	} `json:"key"`
	Finished    metric `json:"finished"`
	Unknown     metric `json:"unknown"`
	In          metric `json:"in"`
	Out         metric `json:"out"`
	CacheRead   metric `json:"cache_read"`
	CacheWrite  metric `json:"cache_write"`
	NanoCredits metric `json:"nanocredits"`
	Prompt      metric `json:"prompt"`
}

func inUsage(q store.UsageQuery, span store.Span) filter {
	where := inScope(q.Scope)
	if len(q.Conversations) > 0 {
		where = inScope(store.Scope{Services: q.Services, Instances: q.Instances}).
			or(filter{}.in("session", q.Sessions).query(), filter{}.in("conversation", q.Conversations).query())
	}
	return where.within("time_ms", &span).within("prompt", q.Prompt)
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
				"query": inUsage(q, rest).query(), "sort": []string{"time_ms"}, "stored_fields": "_none_", "track_total_hits": 1,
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
		indices: []index{usageIndex}, where: inUsage(q, q.Span),
		by: []string{"service", "instance", "session", "conversation", "project", "model"}, metrics: object{"prompt": metricOf("max", "prompt")}, size: largePage,
	}
	for _, field := range []string{"finished", "unknown", "in", "out", "cache_read", "cache_write", "nanocredits"} {
		g.metrics[field] = metricOf("sum", field)
	}
	if q.Days != nil {
		g.then = object{"day": object{"date_histogram": object{"field": "time", "calendar_interval": "1d", "time_zone": q.Days.String()}}}
	}
	return convert(groups[usageGroup](ctx, s, g), func(g usageGroup) store.UsageSum {
		sum := store.UsageSum{
			SessionKey: g.Key.key(), Expired: store.Names{Conversation: g.Key.Conversation, Project: g.Key.Project}, Model: g.Key.Model,
			Calls: int64(g.Finished.Value), Unknown: int64(g.Unknown.Value),
		}
		sum.SetAmounts(g.In.Value, g.Out.Value, g.CacheRead.Value, g.CacheWrite.Value, g.NanoCredits.Value, g.Prompt.Value)
		if q.Days != nil {
			sum.Day = time.UnixMilli(g.Key.Day).In(q.Days).Format(time.DateOnly)
		}
		return sum
	})
}
