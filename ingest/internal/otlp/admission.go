package otlp

import (
	"context"
	"fmt"
	"sync"
	"time"

	"parley/shared/config"
)

// budget shares memory among requests. A request reserves memory as its bytes arrive,
// so a client that announces much and sends little holds little. Requests that grow
// together could deadlock, each waiting for the others' memory. So one request at a
// time may exceed the budget and finish, whatever its size.
type budget struct {
	total config.Size
	wait  time.Duration

	mu   sync.Mutex
	used int64
	// overBudget is the one reservation that used does not count, or nil.
	overBudget *reservation
	// freed is closed, and replaced, when memory comes back.
	freed chan struct{}
}

func newBudget(total config.Size, wait time.Duration) *budget {
	return &budget{total: total, wait: wait, freed: make(chan struct{})}
}

// reservation is the memory that one request holds.
type reservation struct {
	budget *budget
	bytes  int64
	waited time.Duration
}

// resize waits until the reservation may be this large.
func (r *reservation) resize(ctx context.Context, bytes int64) error {
	b := r.budget
	for {
		freed := b.try(r, bytes)
		if freed == nil {
			return nil
		}
		start := time.Now()
		select {
		case <-freed:
			r.waited += time.Since(start)
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(r.patience()):
			return fmt.Errorf("%w: other requests hold all the memory; admissionBytes is %s", errOverloaded, b.total)
		}
	}
}

// patience is how much longer the request may be kept waiting.
func (r *reservation) patience() time.Duration { return r.budget.wait - r.waited }

func (r *reservation) release() { r.budget.try(r, 0) }

// try resizes the reservation, or returns a channel that says when to try again.
func (b *budget) try(r *reservation, bytes int64) <-chan struct{} {
	b.mu.Lock()
	defer b.mu.Unlock()
	used, overBudget := b.used, b.overBudget
	if overBudget == r {
		overBudget = nil
	} else {
		used -= r.bytes
	}
	switch {
	case used+bytes <= int64(b.total):
		used += bytes
	case overBudget == nil:
		overBudget = r
	default:
		return b.freed
	}
	if used < b.used || overBudget != b.overBudget {
		close(b.freed)
		b.freed = make(chan struct{})
	}
	b.used, b.overBudget = used, overBudget
	r.bytes = bytes
	return nil
}

// reserved is the memory that all requests hold.
func (b *budget) reserved() float64 {
	b.mu.Lock()
	defer b.mu.Unlock()
	if b.overBudget != nil {
		return float64(b.used + b.overBudget.bytes)
	}
	return float64(b.used)
}
