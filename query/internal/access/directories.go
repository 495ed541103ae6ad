package access

import (
	"context"
	"fmt"
	"slices"

	"parley/shared/store"
)

// Clues returns what tells where each session worked, masked, for those that Entries gave.
func (x *Index) Clues(ctx context.Context, keys []store.SessionKey) (map[store.SessionKey][]store.Clue, error) {
	clues := map[store.SessionKey][]store.Clue{}
	for some := range slices.Chunk(keys, store.MaxTerms) {
		rows, err := x.reader.gate.store.GetProjects(ctx, some)
		if err != nil {
			return nil, fmt.Errorf("read where sessions worked: %w", err)
		}
		for _, p := range rows {
			for _, c := range p.Clues {
				if x.reader.maskAll(&c.Text); x.sees(p.SessionKey) {
					clues[p.SessionKey] = append(clues[p.SessionKey], c)
				}
			}
		}
	}
	return clues, nil
}
