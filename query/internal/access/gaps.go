package access

import (
	"context"
	"fmt"

	"parley/shared/store"
)

// MissingRounds returns how many rounds below its highest each head lacks, apart from a
// beginning that retention removed. It opens no file. The heads come from Heads.
func (r *Reader) MissingRounds(ctx context.Context, heads []store.Head) ([]int64, error) {
	var keys []store.HeadKey
	for i := range heads {
		if h := &heads[i]; h.Round > 1 && r.seesHead(h) {
			keys = append(keys, h.HeadKey)
		}
	}
	counts, err := r.gate.store.RoundCounts(ctx, keys)
	if err != nil {
		return nil, fmt.Errorf("count rounds: %w", err)
	}
	missing := make([]int64, len(heads))
	var beheaded []int
	var owners []store.ExpiryKey
	for i := range heads {
		h := &heads[i]
		// Without any round, the head is being removed.
		count, ok := counts[h.HeadKey]
		if ok {
			missing[i] = max(0, h.Round-count.Numbers)
		}
		if count.Lowest > 1 {
			beheaded = append(beheaded, i)
			owners = append(owners, store.ExpiryKey{Service: h.Service, Format: store.SessionFlow, Owner: h.Conversation})
		}
	}
	if len(owners) == 0 {
		return missing, nil
	}
	expiries, err := r.gate.store.GetExpiries(ctx, owners)
	if err != nil {
		return nil, fmt.Errorf("read expiries: %w", err)
	}
	for n, i := range beheaded {
		// As in the document, an expiry accounts for nothing once a part of it was pushed again.
		if through := expiries[n].Through; counts[heads[i].HeadKey].Lowest > through {
			missing[i] = max(0, missing[i]-through)
		}
	}
	return missing, nil
}
