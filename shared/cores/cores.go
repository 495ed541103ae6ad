// Package cores keeps long computations from holding up short requests.
//
// While every thread of Go's scheduler computes, a goroutine whose bytes have arrived waits
// 10 to 20 ms for its turn, at each exchange with its client or the store. The kernel gives
// a waking thread its turn far sooner. So a service runs more threads than it has cores, and
// long computations keep to as many as there are cores.
package cores

import (
	"context"
	"runtime"
	"sync"
	"sync/atomic"
)

// spareThreads is one for the network, and one for the collector and the store's client.
const spareThreads = 2

var (
	spare atomic.Int32
	turns = sync.OnceValue(func() chan struct{} { return make(chan struct{}, Count()) })
)

// AddSpareThreads is called once, before any work begins.
func AddSpareThreads() {
	runtime.GOMAXPROCS(Count() + spareThreads)
	spare.Store(spareThreads)
}

// Count is how many goroutines a computation should use.
func Count() int {
	return max(1, runtime.GOMAXPROCS(0)-int(spare.Load()))
}

// Run does one step of a long computation once a core is free of such steps. A step
// must not wait for another.
func Run(ctx context.Context, step func() error) error {
	select {
	case turns() <- struct{}{}:
		defer func() { <-turns() }()
		return step()
	case <-ctx.Done():
		return ctx.Err()
	}
}
