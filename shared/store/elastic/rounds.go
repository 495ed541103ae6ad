package elastic

import (
	"context"
	"maps"
	"math"
	"slices"

	"parley/shared/store"
)

// roundGroup sums up a head's rounds. Repeated has a bucket if some number has several copies.
type roundGroup struct {
	Key struct {
		HeadID string `json:"head_id"`
	} `json:"key"`
	Count    int64  `json:"doc_count"`
	Lowest   metric `json:"lowest"`
	Repeated struct {
		Buckets []struct{} `json:"buckets"`
	} `json:"repeated"`
}

// RoundCounts implements [store.Summarizer]. A cardinality is only an estimate, so it counts
// documents, and lists those of the rare head that has two copies of a round.
func (s *Store) RoundCounts(ctx context.Context, keys []store.HeadKey) (map[store.HeadKey]store.RoundCount, error) {
	byID := make(map[string]store.HeadKey, len(keys))
	for _, key := range keys {
		byID[headID(key)] = key
	}
	counts := make(map[store.HeadKey]store.RoundCount, len(keys))
	for ids := range slices.Chunk(slices.Sorted(maps.Keys(byID)), store.MaxTerms) {
		for g, err := range groups[roundGroup](ctx, s, grouping{
			indices: []index{roundsIndex},
			where:   filter{}.in("head_id", ids).between("round", 1, math.MaxInt64),
			by:      []string{"head_id"},
			size:    min(len(ids)+1, largePage),
			metrics: object{"lowest": metricOf("min", "round"), "repeated": object{"terms": object{"field": "round", "min_doc_count": 2, "size": 1}}},
		}) {
			key, count := byID[g.Key.HeadID], store.RoundCount{Numbers: g.Count, Lowest: int64(g.Lowest.Value)}
			if err == nil && len(g.Repeated.Buckets) > 0 {
				count.Numbers, err = s.roundNumbers(ctx, key)
			}
			if err != nil {
				return nil, err
			}
			counts[key] = count
		}
	}
	return counts, nil
}

func (s *Store) roundNumbers(ctx context.Context, key store.HeadKey) (numbers int64, err error) {
	var last int64
	for f, err := range s.Files(ctx, store.FileQuery{Service: key.Service, Instance: key.Instance, Format: store.SessionFlow, Owner: key.Conversation, From: 1}) {
		if err != nil {
			return 0, err
		}
		if f.Number != last {
			numbers, last = numbers+1, f.Number
		}
	}
	return numbers, nil
}
