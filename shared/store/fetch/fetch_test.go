package fetch_test

import (
	"sync"
	"sync/atomic"
	"testing"

	"parley/shared/cores"
	"parley/shared/store"
	"parley/shared/store/fetch"
)

// cached returns bodies that need no store, and that claim a size.
func cached(n int, bytes int64) []store.Body {
	bodies := make([]store.Body, n)
	for i := range bodies {
		bodies[i] = store.Body{File: store.File{Bytes: bytes}, Packed: store.Pack(nil)}
	}
	return bodies
}

func TestLongReadsShareTheCoresAndAShortOnePassesThem(t *testing.T) {
	w := store.Window{Files: 16}
	var entered atomic.Int64
	busy, release := make(chan struct{}), make(chan struct{})
	var long sync.WaitGroup
	for range 3 {
		long.Go(func() {
			err := fetch.All(t.Context(), nil, cached(20*cores.Count(), 1<<20), w, func(int, []byte, error) error {
				if entered.Add(1) == int64(cores.Count()) {
					close(busy)
				}
				<-release
				return nil
			})
			if err != nil {
				t.Error(err)
			}
		})
	}
	<-busy
	for range 100 {
		if err := fetch.All(t.Context(), nil, cached(3, 1<<10), w, func(int, []byte, error) error { return nil }); err != nil {
			t.Error(err)
		}
	}
	if n := entered.Load(); n != int64(cores.Count()) {
		t.Errorf("%d files are being decoded on %d cores", n, cores.Count())
	}
	close(release)
	long.Wait()
}
