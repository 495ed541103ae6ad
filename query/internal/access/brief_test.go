package access

import (
	"sync/atomic"
	"testing"
	"testing/synctest"
)

func TestSearchesOfLargeFilesLeaveRoomForSmallReads(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m, searching := NewMemoryLimiter(160), new(atomic.Int64)
		for range 8 {
			go func() {
				if _, err := m.reserveSmall(t.Context(), 20); err == nil {
					searching.Add(1)
				}
			}()
		}
		synctest.Wait()
		// If this waited, the bubble would report a deadlock.
		if _, err := m.Reserve(t.Context(), 10); err != nil || searching.Load() != 1 {
			t.Errorf("%d searches were admitted: %v", searching.Load(), err)
		}
	})
}
