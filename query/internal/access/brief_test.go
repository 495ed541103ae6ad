package access

import (
	"sync/atomic"
	"testing"
	"testing/synctest"

	"github.com/rs/zerolog"
)

func TestSearchesOfLargeFilesLeaveRoomForSmallReads(t *testing.T) {
	synctest.Test(t, func(t *testing.T) {
		m, searching := NewGate(nil, Settings{AdmissionBytes: 160}, zerolog.Nop(), nil).memory, new(atomic.Int64)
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
