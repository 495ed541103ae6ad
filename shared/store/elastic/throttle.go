package elastic

import (
	"context"
	"sync"
	"time"

	"golang.org/x/sync/semaphore"

	"parley/shared/store"
)

const (
	// largeInFlight and smallInFlight bound the file bytes that one process asks for at once.
	largeInFlight = 4 * store.PageBytes
	smallInFlight = 2 * store.PageBytes
	// maxHalvings leaves pages of 256 KiB.
	maxHalvings = 5
	// pagesToRecover is how many pages in a row must pass to undo one halving.
	pagesToRecover = 16
	// breakerPatience is added to readPatience for a page that a circuit breaker refuses.
	breakerPatience = 4 * time.Second
)

// throttle keeps pages of bodies from filling the nodes' heaps. Smaller pages alone would
// not, since one file always passes. A tripped circuit breaker halves both the size of a
// page and the bytes in flight.
type throttle struct {
	small, large *semaphore.Weighted

	mu               sync.Mutex
	halvings, passed int
}

func newThrottle() *throttle {
	return &throttle{small: semaphore.NewWeighted(smallInFlight), large: semaphore.NewWeighted(largeInFlight)}
}

func (t *throttle) level() int {
	t.mu.Lock()
	defer t.mu.Unlock()
	return t.halvings
}

// narrow returns the window within the size that a page may have now.
func (t *throttle) narrow(w store.Window) store.Window {
	w.Bytes = min(w.Bytes, store.PageBytes>>t.level())
	return w
}

// fetch calls request, which asks for a page of that many bytes, once there is room for it.
func (t *throttle) fetch(ctx context.Context, small bool, bytes int64, request func() error) error {
	room, most := t.large, int64(largeInFlight)
	if small {
		room, most = t.small, smallInFlight
	}
	level := t.level()
	weight := min(bytes<<level, most)
	if err := room.Acquire(ctx, weight); err != nil {
		return err
	}
	defer room.Release(weight)
	err := request()

	t.mu.Lock()
	defer t.mu.Unlock()
	switch {
	case tripped(err):
		// Pages that were asked for at the same level count as one refusal.
		t.halvings, t.passed = max(t.halvings, min(level+1, maxHalvings)), 0
	case err == nil && t.halvings > 0:
		if t.passed++; t.passed == pagesToRecover {
			t.halvings, t.passed = t.halvings-1, 0
		}
	}
	return err
}

// retryWhileTripped is retry for a page, with more patience for a breaker, which closes only
// when the node has collected its garbage.
func retryWhileTripped(ctx context.Context, attempt func() error) error {
	err := retry(ctx, readPatience, attempt)
	if tripped(err) {
		return retry(ctx, breakerPatience, attempt)
	}
	return err
}
