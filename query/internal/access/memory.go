package access

import (
	"context"

	"golang.org/x/sync/semaphore"

	"parley/query/internal/trace"
)

// MemoryLimiter admits work by the memory it will need, first come, first served.
type MemoryLimiter struct {
	limit int64
	free  *semaphore.Weighted
}

// NewMemoryLimiter returns a limiter of that many bytes.
func NewMemoryLimiter(limit int64) *MemoryLimiter {
	return &MemoryLimiter{limit: limit, free: semaphore.NewWeighted(limit)}
}

// Reserve waits until the bytes are free. Work that needs more than the limit waits
// for all of it, and so runs alone.
func (m *MemoryLimiter) Reserve(ctx context.Context, bytes int64) (release func(), err error) {
	bytes = min(bytes, m.limit)
	if !m.free.TryAcquire(bytes) {
		_, span := trace.Start(ctx, "Wait for memory")
		err := m.free.Acquire(ctx, bytes)
		span.End(err, "%d bytes", bytes)
		if err != nil {
			return nil, err
		}
	}
	return func() { m.free.Release(bytes) }, nil
}
