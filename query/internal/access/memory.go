package access

import (
	"context"
	"sync"
	"sync/atomic"

	"golang.org/x/sync/semaphore"

	"parley/query/internal/trace"
)

// MemoryLimiter admits work by the memory it will need. A quarter of the memory is kept
// for small work, which therefore never waits behind large work, nor large behind small.
type MemoryLimiter struct {
	small, large *lane
	// brief is the part of the small lane that work of a larger size may take.
	brief *lane
}

// NewMemoryLimiter returns a limiter of that many bytes.
func NewMemoryLimiter(limit int64) *MemoryLimiter {
	return limiterOf(limit/4, limit-limit/4)
}

func limiterOf(small, large int64) *MemoryLimiter {
	return &MemoryLimiter{small: newLane(small), large: newLane(large), brief: newLane(small - small/4)}
}

// Reserve waits until the bytes are free. Large work that needs more than all its lane
// has waits for the whole lane, and so runs beside no other large work.
func (m *MemoryLimiter) Reserve(ctx context.Context, bytes int64) (release func(), err error) {
	if m.isSmall(bytes) {
		return m.reserveSmall(ctx, bytes)
	}
	return m.large.reserve(ctx, bytes)
}

// isSmall reports whether four such reservations fit in the small lane.
func (m *MemoryLimiter) isSmall(bytes int64) bool {
	return bytes <= m.small.limit/4
}

// reserveSmall reserves in the small lane whatever the size. Work that is not small waits
// apart first, and always leaves room for work that is.
func (m *MemoryLimiter) reserveSmall(ctx context.Context, bytes int64) (release func(), err error) {
	if m.isSmall(bytes) {
		return m.small.reserveTracked(ctx, bytes)
	}
	leave, err := m.brief.reserveTracked(ctx, bytes)
	if err != nil {
		return nil, err
	}
	free, err := m.small.reserveTracked(ctx, min(bytes, m.brief.limit))
	if err != nil {
		leave()
		return nil, err
	}
	return func() {
		free()
		leave()
	}, nil
}

// reserveTracked notes the reservation for HoldsUpSmallReads.
func (l *lane) reserveTracked(ctx context.Context, bytes int64) (release func(), err error) {
	free, err := l.reserve(ctx, bytes)
	held, tracked := ctx.Value(heldKey{}).(*sync.Map)
	if err != nil || !tracked {
		return free, err
	}
	held.Store(&free, l)
	return func() {
		held.Delete(&free)
		free()
	}, nil
}

// heldKey is the context key of a request's small reservations: a sync.Map from each to its *lane.
type heldKey struct{}

// TrackMemory returns the context for one request, about which HoldsUpSmallReads can be asked.
func TrackMemory(ctx context.Context) context.Context {
	return context.WithValue(ctx, heldKey{}, new(sync.Map))
}

// HoldsUpSmallReads reports whether the request holds memory for which a small read is waiting.
func HoldsUpSmallReads(ctx context.Context) bool {
	if held, tracked := ctx.Value(heldKey{}).(*sync.Map); tracked {
		for _, l := range held.Range {
			if l.(*lane).waiting.Load() > 0 {
				return true
			}
		}
	}
	return false
}

// lane is a share of the memory. It is given out first come, first served, so nothing starves.
type lane struct {
	limit   int64
	free    *semaphore.Weighted
	waiting atomic.Int64
}

func newLane(limit int64) *lane {
	limit = max(limit, 1)
	return &lane{limit: limit, free: semaphore.NewWeighted(limit)}
}

func (l *lane) reserve(ctx context.Context, bytes int64) (release func(), err error) {
	bytes = min(bytes, l.limit)
	if !l.free.TryAcquire(bytes) {
		l.waiting.Add(1)
		defer l.waiting.Add(-1)
		_, span := trace.Start(ctx, "Wait for memory")
		err := l.free.Acquire(ctx, bytes)
		span.End(err, "%d bytes", bytes)
		if err != nil {
			return nil, err
		}
	}
	return func() { l.free.Release(bytes) }, nil
}
