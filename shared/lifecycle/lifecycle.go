// Package lifecycle moves conversations to the cold stage and removes them, each as
// a whole, while ingest and query keep running. It has all three sides of that
// protocol: the removers, ingest's [Fence], and the reader's rule, [PartlyRemoved].
//
// The store has no transactions, so every removal takes the same steps:
//
//  1. Claim the heads and sessions, under a time that identifies this removal. Ingest
//     then tells their senders to retry.
//  2. Read them again, since a push may have added a head or a session.
//  3. Give each its final mark, Expiring or Deleted, heads first. The first of these
//     writes decides the removal, and readers stop seeing the conversation.
//  4. Delete the files.
//  5. Delete the sessions and then the heads, unless they are tombstones.
//
// Every write is conditional, so anyone may lift a claim or finish a removal at any
// time. Clocks decide only how long they wait before they do.
package lifecycle

import (
	"context"
	"errors"
	"slices"
	"time"

	"github.com/cenkalti/backoff/v7"

	"parley/shared/store"
)

// Reader is what the planning of a removal needs of the store.
type Reader interface {
	store.HeadReader
	store.FileReader
	store.CallReader
}

// Store is what a removal needs of it.
type Store interface {
	Reader
	store.HeadWriter
	store.Remover
	store.ExpiryWriter
}

// PartlyRemoved takes the heads of one conversation. It reports whether a removal has been
// decided and has yet to mark some of them, so that those show only a part.
func PartlyRemoved(heads []store.Head) bool {
	decided := decisions(docSet{heads: heads})
	return slices.ContainsFunc(heads, func(h store.Head) bool {
		return h.Removal == store.Claimed && decided[idOf(h.Claimed)] != store.Live
	})
}

// persist repeats an attempt that ends with store.ErrContended, for about ten seconds.
func persist(ctx context.Context, attempt func() error) error {
	pauses := &backoff.ExponentialBackOff{InitialInterval: 20 * time.Millisecond, RandomizationFactor: 0.5, Multiplier: 2, MaxInterval: 5 * time.Second}
	return store.Retry(ctx, pauses, func(err error) bool { return errors.Is(err, store.ErrContended) }, attempt, backoff.WithMaxTries(10), backoff.WithMaxElapsedTime(0))
}

// now is as precise as the store.
func now() time.Time {
	return time.Now().UTC().Truncate(time.Microsecond)
}

func later(a, b time.Time) time.Time {
	if b.After(a) {
		return b
	}
	return a
}

func where[T any](all []T, keep func(*T) bool) (kept []T) {
	for i := range all {
		if keep(&all[i]) {
			kept = append(kept, all[i])
		}
	}
	return kept
}
