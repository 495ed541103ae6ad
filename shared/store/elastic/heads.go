package elastic

import (
	"context"
	"iter"
	"math"
	"slices"

	"parley/shared/store"
)

type headDoc struct {
	senderFields
	Conversation string `json:"conversation"`
	Round        int64  `json:"round"`
	Digest       string `json:"digest"`
	arrivedFields
	Time       string `json:"time,omitempty"`
	TimeMS     int64  `json:"time_ms"`
	Latest     string `json:"latest,omitempty"`
	LatestMS   int64  `json:"latest_ms"`
	Earliest   string `json:"earliest,omitempty"`
	EarliestMS int64  `json:"earliest_ms"`
	summaryFields
	Sessions []string `json:"sessions,omitempty"`
	arrivalFields
	Stage   store.Stage   `json:"stage,omitempty"`
	Removal store.Removal `json:"removal,omitempty"`
	claimedFields
	signature
}

func headDocOf(h *store.Head, sig signature) *headDoc {
	return &headDoc{
		senderFields: senderFields(h.Sender), Conversation: h.Conversation,
		Round: h.Round, Digest: h.Digest, arrivedFields: arrivedAt(h.Arrived),
		Time: dateOfMillis(h.Time), TimeMS: h.Time,
		Latest: dateOfMillis(h.Latest), LatestMS: h.Latest,
		Earliest: dateOfMillis(h.Earliest), EarliestMS: h.Earliest,
		summaryFields: summaryFieldsOf(&h.Summary), Sessions: h.Sessions,
		arrivalFields: arrivals(h.FirstArrival, h.LastArrival),
		Stage:         h.Stage, Removal: h.Removal, claimedFields: claimedAt(h.Claimed), signature: sig,
	}
}

func (d *headDoc) head(r revision) store.Head {
	return store.Head{
		ListRow: store.ListRow{
			HeadKey: store.HeadKey{Sender: store.Sender(d.senderFields), Conversation: d.Conversation},
			Round:   d.Round, Digest: d.Digest, Arrived: fromMicros(d.ArrivedUS), Time: d.TimeMS,
			Summary: d.summary(), Latest: d.LatestMS,
		},
		Earliest: d.EarliestMS, Sessions: d.Sessions,
		FirstArrival: fromMicros(d.FirstArrivalUS), LastArrival: fromMicros(d.LastArrivalUS),
		Stage: d.Stage, Removal: d.Removal, Claimed: d.claimed(), Version: r.version(),
	}
}

func headID(key store.HeadKey) string {
	return hashID(key.Service, key.Instance, key.Conversation)
}

func (s *Store) headRef(key store.HeadKey) ref {
	return ref{Index: s.name(headsIndex), ID: headID(key)}
}

// intact keeps the heads or sessions whose Removal is.
func (f filter) intact() filter {
	return f.not(object{"terms": object{"removal": []store.Removal{store.Expiring, store.Deleted}}})
}

// readable keeps the heads that are.
func (f filter) readable() filter {
	return f.intact().between("round", 1, math.MaxInt64)
}

// headFilter has the conditions of a query, but for its title.
func headFilter(q *store.HeadQuery) filter {
	where := filter{}.equal("service", q.Service).equal("instance", q.Instance).equal("stage", string(q.Stage)).
		in("service", q.Services).in("instance", q.Instances).in("conversation", q.Conversations).in("sessions", q.Sessions).
		within("latest_ms", q.Latest).within("earliest_ms", q.Earliest)
	if q.Readable {
		where = where.readable()
	}
	if q.Prefix != "" {
		where = where.and(object{"prefix": object{"conversation": q.Prefix}})
	}
	if q.BeganBy != nil {
		by := object{"lte": *q.BeganBy}
		where = where.or(object{"range": object{"earliest_ms": by}}, object{"range": object{"started_ms": by}})
	}
	return where
}

// Heads implements [store.HeadReader].
func (s *Store) Heads(ctx context.Context, q store.HeadQuery) iter.Seq2[store.Head, error] {
	return convert(headHits[headDoc](ctx, s, &q, s.titled, object{"seq_no_primary_term": true}), func(h *hit[headDoc]) store.Head {
		return h.Source.head(h.revision)
	})
}

// HeadKeys implements [store.Summarizer]. The sort values are all that it needs.
func (s *Store) HeadKeys(ctx context.Context, q store.HeadQuery) iter.Seq2[store.HeadKey, error] {
	return func(yield func(store.HeadKey, error) bool) {
		for h, err := range headHits[struct{}](ctx, s, &q, s.titledConversations, object{"stored_fields": "_none_"}) {
			var key store.HeadKey
			if err == nil {
				err = decodeTuple(h.Sort, new(int64), &key.Conversation, &key.Service, &key.Instance)
			}
			if !yield(key, err) || err != nil {
				return
			}
		}
	}
}

// headHits yields the hits of a query, whose title is applied by narrow.
func headHits[D any](
	ctx context.Context, s *Store, q *store.HeadQuery, narrow func(context.Context, filter, *store.HeadQuery) (filter, error), fetch object,
) iter.Seq2[*hit[D], error] {
	return func(yield func(*hit[D], error) bool) {
		where, err := narrow(ctx, headFilter(q), q)
		if err != nil {
			yield(nil, err)
			return
		}
		matching := search{
			index:  headsIndex,
			where:  where,
			sort:   []any{descending("latest_ms"), "conversation", "service", "instance"},
			fetch:  fetch,
			expect: q.PageSize,
		}
		if a := q.After; a != nil {
			matching.after = []any{a.Latest, a.Conversation, a.Service, a.Instance}
		}
		hits[D](ctx, s, matching)(yield)
	}
}

// GetHeads implements [store.HeadReader].
func (s *Store) GetHeads(ctx context.Context, keys []store.HeadKey) ([]store.Head, error) {
	docs, err := get[headDoc](ctx, s, refsOf(keys, s.headRef))
	if err != nil {
		return nil, wrap("read heads", err)
	}
	heads := make([]store.Head, len(keys))
	for i := range docs {
		heads[i].HeadKey = keys[i]
		if docs[i].found() {
			heads[i] = docs[i].Source.head(docs[i].revision)
		}
	}
	return heads, nil
}

// PutHeads implements [store.HeadWriter].
func (s *Store) PutHeads(ctx context.Context, heads []store.Head) ([]store.Version, error) {
	versions, err := putVersioned(ctx, s, heads, func(h *store.Head, sig signature) swap {
		return swap{s.headRef(h.HeadKey), h.Version, headDocOf(h, sig)}
	})
	return versions, wrap("write heads", err)
}

// DeleteHeads implements [store.Remover].
func (s *Store) DeleteHeads(ctx context.Context, heads ...store.Head) error {
	_, err := deleteVersioned(ctx, s, heads, func(h *store.Head) (ref, store.Version) {
		return s.headRef(h.HeadKey), h.Version
	})
	return wrap("delete heads", err)
}

// RoundsIn implements [store.Summarizer].
func (s *Store) RoundsIn(ctx context.Context, keys []store.HeadKey, span store.Span) ([]store.ListRow, error) {
	ids := make([]string, len(keys))
	for i, key := range keys {
		ids[i] = headID(key)
	}
	slices.Sort(ids)
	var all []store.ListRow
	for rest := slices.Compact(ids); len(rest) > 0; {
		size, err := s.paged(ctx, roundsIndex, pageKind(roundsIndex), min(len(rest), pageHits), func(size int) error {
			listRows, err := s.listRows(ctx, rest[:size], span)
			all = append(all, listRows...)
			return err
		})
		if err != nil {
			return nil, wrap("search "+s.name(roundsIndex), err)
		}
		rest = rest[size:]
	}
	return all, nil
}

// listRows collapses the heads' rounds twice: to the highest, and to the latest.
// An aggregation could do both, but would round the time to a float.
func (s *Store) listRows(ctx context.Context, headIDs []string, span store.Span) ([]store.ListRow, error) {
	query := filter{}.in("head_id", headIDs).between("round", 1, math.MaxInt64).within("time_ms", &span).query()
	perHead := object{"field": "head_id"}
	// Not a hit, since collapsing adds doc values that a fileDoc cannot take.
	type sourced struct {
		Source fileDoc `json:"_source"`
	}
	highest, err := searchOnce[sourced](ctx, s, roundsIndex, "", len(headIDs), object{
		"query": query, "collapse": perHead, "sort": []any{descending("round"), "arrived_us", "digest"}, "_source": withoutBody(),
	})
	if err != nil || len(highest.Hits.Hits) == 0 {
		return nil, err
	}
	type timed struct {
		HeadID [1]string `json:"head_id"`
		TimeMS [1]int64  `json:"time_ms"`
	}
	// Elasticsearch 8.8 to 8.14.1 fails unless the collapsed field is asked for.
	newest, err := searchOnce[hit[timed]](ctx, s, roundsIndex, "", len(headIDs), object{
		"query": query, "collapse": perHead, "sort": []any{descending("time_ms")}, "stored_fields": "_none_", "docvalue_fields": []string{"head_id", "time_ms"},
	})
	if err != nil {
		return nil, err
	}
	latest := map[string]int64{}
	for _, h := range newest.Hits.Hits {
		latest[h.Fields.HeadID[0]] = h.Fields.TimeMS[0]
	}
	var listRows []store.ListRow
	for i := range highest.Hits.Hits {
		d := &highest.Hits.Hits[i].Source
		// A head that only the first search saw is being removed.
		if t, ok := latest[d.HeadID]; ok {
			listRows = append(listRows, store.ListRow{
				HeadKey: store.HeadKey{Sender: store.Sender(d.senderFields), Conversation: d.Conversation},
				Round:   d.Round, Digest: d.Digest, Arrived: fromMicros(d.ArrivedUS), Time: d.TimeMS,
				Summary: d.summary(), Latest: max(t, d.TimeMS),
			})
		}
	}
	return listRows, nil
}
