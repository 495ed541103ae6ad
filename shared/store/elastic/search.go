package elastic

import (
	"cmp"
	"context"
	"encoding/json"
	"fmt"
	"iter"
	"maps"
	"slices"

	"github.com/elastic/go-elasticsearch/v8/esapi"

	"parley/shared/store"
)

const (
	// pageHits is the size of a page of metadata.
	pageHits = 1000
	// largePage is for aggregations over large indices, since each page visits every document.
	largePage = 10_000
	// keyPage is for buckets that are only a key. It is within the default search.max_buckets.
	keyPage = 50_000
)

// filter is a conjunction of queries. Its methods return a narrower copy.
type filter []object

func (f filter) and(query object) filter {
	return append(slices.Clip(f), query)
}

func (f filter) not(query object) filter {
	return f.and(object{"bool": object{"must_not": query}})
}

// or adds that one of the queries must match.
func (f filter) or(queries ...object) filter {
	return f.and(object{"bool": object{"should": queries}})
}

func (f filter) is(field, value string) filter {
	return f.and(object{"term": object{field: value}})
}

// equal adds nothing for an empty value.
func (f filter) equal(field, value string) filter {
	if value == "" {
		return f
	}
	return f.is(field, value)
}

// in adds nothing for an empty list.
func (f filter) in(field string, values []string) filter {
	if len(values) == 0 {
		return f
	}
	return f.and(object{"terms": object{field: values}})
}

func (f filter) between(field string, from, to int64) filter {
	return f.and(object{"range": object{field: object{"gte": from, "lte": to}}})
}

// within adds nothing for a nil span.
func (f filter) within(field string, s *store.Span) filter {
	if s == nil {
		return f
	}
	return f.between(field, s.From, s.To)
}

// maxAlternatives keeps a query of a few terms for each within a node's default of 1,024 clauses.
const maxAlternatives = 100

// anyOf yields filters that between them match what the filter of any key does.
func anyOf[K any](keys []K, filterOf func(K) filter) iter.Seq[filter] {
	return func(yield func(filter) bool) {
		for some := range slices.Chunk(keys, maxAlternatives) {
			queries := make([]object, len(some))
			for i, key := range some {
				queries[i] = filterOf(key).query()
			}
			if !yield(filter{}.or(queries...)) {
				return
			}
		}
	}
}

func (f filter) query() object {
	if len(f) == 0 {
		return object{"match_all": object{}}
	}
	return object{"bool": object{"filter": f}}
}

func descending(field string) object {
	return object{field: "desc"}
}

// hit is one result of a search, with D read from its source or its doc values.
type hit[D any] struct {
	revision
	ID      string          `json:"_id"`
	Routing string          `json:"_routing"`
	Source  D               `json:"_source"`
	Fields  D               `json:"fields"`
	Sort    json.RawMessage `json:"sort"`
}

// outcome is what every answer to a search says of its own completeness.
type outcome struct {
	TimedOut bool   `json:"timed_out"`
	Shards   shards `json:"_shards"`
}

func (o *outcome) check() error {
	switch {
	case o.TimedOut:
		return fmt.Errorf("%w: the search timed out", errPartial)
	case o.Shards.Failed > 0, o.Shards.Total == 0, o.Shards.Successful < o.Shards.Total:
		return o.Shards.partial()
	}
	return nil
}

// results is the answer to a search for hits of type H.
type results[H any] struct {
	outcome
	ScrollID string `json:"_scroll_id"`
	Hits     struct {
		Total struct {
			Value int `json:"value"`
		} `json:"total"`
		Hits []H `json:"hits"`
	} `json:"hits"`
}

// checkFirst is check for the first page of a search, which must be as full as the total allows.
func (r *results[H]) checkFirst(size int) error {
	if want := min(size, r.Hits.Total.Value); len(r.Hits.Hits) < want {
		return fmt.Errorf("%w: %d of %d hits", errPartial, len(r.Hits.Hits), want)
	}
	return r.check()
}

func (s *Store) searchRequest(routing string, body object, in ...index) esapi.SearchRequest {
	req := esapi.SearchRequest{Body: jsonBody(body), AllowPartialSearchResults: new(false)}
	for _, i := range in {
		req.Index = append(req.Index, s.name(i))
	}
	if routing != "" {
		req.Routing = []string{routing}
	}
	return req
}

// searchOnce returns one page. If the body asks for a total, the page is checked against it.
func searchOnce[H any](ctx context.Context, s *Store, in index, routing string, size int, body object) (answer *results[H], err error) {
	request := object{"size": size, "track_total_hits": false}
	maps.Copy(request, body)
	err = retry(ctx, readPatience, func() error {
		answer = new(results[H])
		if err := s.read(ctx, s.searchRequest(routing, request, in), answer); err != nil {
			return err
		}
		return answer.checkFirst(size)
	})
	return answer, err
}

// searchPage is searchOnce for a page of the size that the index allows, up to want.
func searchPage[H any](ctx context.Context, s *Store, in index, routing string, want int, body object) (answer *results[H], size int, err error) {
	size, err = s.paged(ctx, in, pageKind(in), want, func(size int) (err error) {
		answer, err = searchOnce[H](ctx, s, in, routing, size, body)
		return err
	})
	return answer, size, wrap("search "+s.name(in), err)
}

// search is a query that is read a page at a time, each page starting after the
// last hit of the one before. It holds nothing in the cluster, and any page can
// be asked for again.
type search struct {
	index   index
	routing string
	where   filter
	// sort must tell any two hits apart.
	sort []any
	// fetch holds the parts of the request that say what a hit carries.
	fetch object
	// after, if not nil, is the sort values to start after.
	after any
	// expect, if positive, is how many hits the caller is likely to want.
	expect int
}

func hits[D any](ctx context.Context, s *Store, q search) iter.Seq2[*hit[D], error] {
	return func(yield func(*hit[D], error) bool) {
		want := pageHits
		if q.expect > 0 {
			// One more shows whether those were all, without a second request.
			want = min(q.expect, 2*pageHits) + 1
		}
		for after := q.after; ; want = pageHits {
			body := object{"query": q.where.query(), "sort": q.sort}
			maps.Copy(body, q.fetch)
			if after == nil {
				body["track_total_hits"] = want
			} else {
				body["search_after"] = after
			}
			answer, size, err := searchPage[hit[D]](ctx, s, q.index, q.routing, want, body)
			if err != nil {
				yield(nil, err)
				return
			}
			page := answer.Hits.Hits
			for i := range page {
				if !yield(&page[i], nil) {
					return
				}
			}
			if len(page) < size {
				return
			}
			after = page[len(page)-1].Sort
		}
	}
}

// convert maps the values of an iterator.
func convert[From, To any](seq iter.Seq2[From, error], f func(From) To) iter.Seq2[To, error] {
	return func(yield func(To, error) bool) {
		for v, err := range seq {
			var converted To
			if err == nil {
				converted = f(v)
			}
			if !yield(converted, err) {
				return
			}
		}
	}
}

// grouping is a composite aggregation.
type grouping struct {
	indices []index
	where   filter
	// by holds the keyword fields that make a group's key, and order the groups.
	by []string
	// then, if not nil, is one more source of the key, by its name.
	then object
	// size is that of a page. Zero is pageHits.
	size int
	// metrics holds the aggregations to make of each group.
	metrics object
}

// groups yields every bucket of a grouping, decoded as B.
func groups[B any](ctx context.Context, s *Store, g grouping) iter.Seq2[B, error] {
	return func(yield func(B, error) bool) {
		var sources []object
		for _, field := range g.by {
			sources = append(sources, object{field: object{"terms": object{"field": field}}})
		}
		if g.then != nil {
			sources = append(sources, g.then)
		}
		composite := object{"sources": sources}
		aggregation := object{"composite": composite}
		if g.metrics != nil {
			aggregation["aggs"] = g.metrics
		}
		for {
			var page *groupPage[B]
			size, err := s.paged(ctx, g.indices[0], bucketPages, cmp.Or(g.size, pageHits), func(size int) (err error) {
				composite["size"] = size
				page, err = aggregateOnce[groupPage[B]](ctx, s, g.indices, "", g.where, aggregation)
				return err
			})
			if err != nil {
				yield(*new(B), wrap("sum up "+s.name(g.indices[0]), err))
				return
			}
			for _, bucket := range page.Buckets {
				if !yield(bucket, nil) {
					return
				}
			}
			if len(page.Buckets) < size {
				return
			}
			composite["after"] = page.AfterKey
		}
	}
}

type groupPage[B any] struct {
	AfterKey json.RawMessage `json:"after_key"`
	Buckets  []B             `json:"buckets"`
}

// aggregateOnce returns the result of one aggregation, decoded as A.
func aggregateOnce[A any](ctx context.Context, s *Store, in []index, routing string, where filter, aggregation object) (page *A, err error) {
	body := object{"size": 0, "track_total_hits": false, "query": where.query(), "aggs": object{"groups": aggregation}}
	err = retry(ctx, readPatience, func() error {
		var answer struct {
			outcome
			Aggregations struct {
				Groups *A `json:"groups"`
			} `json:"aggregations"`
		}
		if err := s.read(ctx, s.searchRequest(routing, body, in...), &answer); err != nil {
			return err
		}
		if page = answer.Aggregations.Groups; page == nil {
			return fmt.Errorf("%w: it has no aggregation", errPartial)
		}
		return answer.check()
	})
	return page, err
}

// decodeTuple reads a hit's sort values into the targets.
func decodeTuple(sort json.RawMessage, targets ...any) error {
	want := len(targets)
	if err := json.Unmarshal(sort, &targets); err != nil || len(targets) != want {
		return fmt.Errorf("%w: a hit has the sort values %s", errPartial, sort)
	}
	return nil
}
