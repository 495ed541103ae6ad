package store

import (
	"context"
	"errors"
	"time"

	"github.com/cenkalti/backoff/v7"
)

// HeadUpdater reads and writes heads and sessions.
type HeadUpdater interface {
	HeadReader
	HeadWriter
}

// UpdateHeads reads each head, offers it to change, and writes it back if change
// returns true, starting over with any that another writer got to first. An absent
// head is offered with only its key. It returns the heads as it left them, in the
// order of the keys, which are distinct.
func UpdateHeads(ctx context.Context, s HeadUpdater, keys []HeadKey, change func(*Head) bool) ([]Head, error) {
	return update(ctx, keys, s.GetHeads, s.PutHeads, change, func(h *Head, v Version) { h.Version = v })
}

// UpdateSessions is UpdateHeads for sessions.
func UpdateSessions(ctx context.Context, s HeadUpdater, keys []SessionKey, change func(*Session) bool) ([]Session, error) {
	return update(ctx, keys, s.GetSessions, s.PutSessions, change, func(d *Session, v Version) { d.Version = v })
}

// ErrContended means that another process changed a document between its reading and its writing.
var ErrContended = errors.New("other processes kept changing the same conversations")

func update[K, D any](
	ctx context.Context,
	keys []K,
	get func(context.Context, []K) ([]D, error),
	put func(context.Context, []D) ([]Version, error),
	change func(*D) bool,
	setVersion func(*D, Version),
) ([]D, error) {
	if len(keys) == 0 {
		return nil, nil
	}
	docs := make([]D, len(keys))
	pending := make([]int, len(keys))
	for i := range pending {
		pending[i] = i
	}
	// Short random pauses take rival writers out of step.
	pauses := &backoff.ExponentialBackOff{InitialInterval: time.Millisecond / 2, RandomizationFactor: 1, Multiplier: 2, MaxInterval: 25 * time.Millisecond}
	err := Retry(ctx, pauses, func(err error) bool { return errors.Is(err, ErrContended) }, func() error {
		fresh, err := get(ctx, pick(keys, pending))
		if err != nil {
			return err
		}
		var changed []int
		for j, i := range pending {
			docs[i] = fresh[j]
			if change(&docs[i]) {
				changed = append(changed, i)
			}
		}
		if len(changed) == 0 {
			return nil
		}
		versions, err := put(ctx, pick(docs, changed))
		pending = nil
		for j, v := range versions {
			setVersion(&docs[changed[j]], v)
			if v == "" {
				pending = append(pending, changed[j])
			}
		}
		if err == nil && len(pending) > 0 {
			return ErrContended
		}
		return err
	})
	if err != nil {
		return nil, err
	}
	return docs, nil
}

func pick[T any](all []T, indexes []int) []T {
	picked := make([]T, len(indexes))
	for j, i := range indexes {
		picked[j] = all[i]
	}
	return picked
}
