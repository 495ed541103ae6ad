package sqlite

import (
	"context"

	"parley/shared/store"
)

// RoundCounts implements [store.Summarizer], from the index of files alone.
func (s *Store) RoundCounts(ctx context.Context, keys []store.HeadKey) (map[store.HeadKey]store.RoundCount, error) {
	const query = `SELECT count(DISTINCT number), coalesce(min(number), 0) FROM files
		WHERE service = ? AND format = 'sf' AND owner = ? AND number >= 1 AND +instance = ?`
	return read(ctx, s, store.PartRounds, func() (map[store.HeadKey]store.RoundCount, error) {
		counts := make(map[store.HeadKey]store.RoundCount, len(keys))
		for _, key := range keys {
			var c store.RoundCount
			if err := s.lookups.QueryRowContext(ctx, query, key.Service, key.Conversation, key.Instance).Scan(&c.Numbers, &c.Lowest); err != nil {
				return nil, err
			}
			if c.Numbers > 0 {
				counts[key] = c
			}
		}
		return counts, nil
	})
}
