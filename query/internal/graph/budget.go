package graph

import (
	"context"
	"errors"
	"fmt"
	"sync"
	"sync/atomic"

	"parley/query/internal/access"
	"parley/shared/config"
)

const (
	// minBudget is what one answer may take, however little memory all of them share.
	minBudget = 64 << 20
	// freeRowBytes is what the rows of an answer may take without waiting for memory.
	// The longest usual list fits.
	freeRowBytes = 24 << 20
)

// errOutgrown never reaches a caller, whose request runs again with the whole limit.
var errOutgrown = errors.New("the answer has outgrown its reservation")

// budget is the memory of one answer. The size of the files only suggests that of the
// answer, so what is held is counted as it is made.
type budget struct {
	shared *access.MemoryLimiter
	limit  int64

	reservation sync.Once
	release     func()
	refusal     error

	reserved, spent, rows atomic.Int64
	outgrown              atomic.Bool
}

// reserve waits for the memory that the answer is likely to need. Only the first call
// does: a request that waited again while holding memory could deadlock.
func (b *budget) reserve(ctx context.Context, bytes int64) error {
	b.reservation.Do(func() {
		bytes = min(bytes, b.limit)
		b.release, b.refusal = b.shared.Reserve(ctx, bytes)
		b.reserved.Store(bytes)
	})
	return b.refusal
}

// spend counts memory that is held until the answer has been sent.
func (b *budget) spend(bytes int64) error {
	switch spent := b.spent.Add(bytes); {
	case spent > b.limit:
		return fmt.Errorf("the answer needs more than %s of memory, the half of admissionBytes that GraphQL has; "+
			"ask for less, or use the routes, which stream", config.Size(b.limit))
	case spent > b.reserved.Load():
		b.outgrown.Store(true)
		return errOutgrown
	}
	return nil
}

// spendOnRows is spend for all but the first freeRowBytes.
func (b *budget) spendOnRows(bytes int64) error {
	if beyond := b.rows.Add(bytes) - freeRowBytes; beyond > 0 {
		return b.spend(min(bytes, beyond))
	}
	return nil
}

func (b *budget) close() {
	if b.release != nil {
		b.release()
	}
}
