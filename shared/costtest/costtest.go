// Package costtest checks, for tests and fuzzers, that the memory and the work
// that an input costs follow its size. It measures the whole process, so a test
// that uses it must not be parallel.
package costtest

import (
	"bytes"
	"context"
	"runtime"
	"slices"
	"syscall"
	"testing"
	"time"
)

// What any input may cost. The work allowed is CPU time, which a busy machine does
// not add to, and is some hundred times that of a linear pass: only another order of
// growth exceeds it.
const (
	baseBytes   = 256 << 10
	baseWork    = 250 * time.Millisecond
	workPerByte = 4 * time.Microsecond
)

// Check fails the test if run allocates more than factor bytes for each of size bytes,
// or works far longer than a pass over them takes. It may call run again, in case the
// cost was another goroutine's.
func Check(t testing.TB, size, factor int, run func()) {
	t.Helper()
	maxBytes, maxWork := baseBytes+size*factor, baseWork+time.Duration(size)*workPerByte
	allocated, work := Measure(run)
	if allocated > maxBytes || work > maxWork {
		allocated, work = Measure(run)
	}
	if allocated > maxBytes {
		t.Fatalf("%d bytes of input allocated %d bytes; the limit is %d", size, allocated, maxBytes)
	}
	if work > maxWork {
		t.Fatalf("%d bytes of input took %v of CPU; the limit is %v", size, work, maxWork)
	}
}

// SkipIfShort keeps a test out of `go test -short`, and so from the race detector, under
// which allocations are larger, pools drop what they hold, and work takes many times as long.
func SkipIfShort(t *testing.T) {
	t.Helper()
	if testing.Short() {
		t.Skip("-short leaves out a test that measures memory")
	}
}

// Measure returns the bytes that run allocates, freed or not, and its CPU time.
func Measure(run func()) (allocated int, work time.Duration) {
	var before, after runtime.MemStats
	runtime.ReadMemStats(&before)
	start := cpuTime()
	run()
	work = cpuTime() - start
	runtime.ReadMemStats(&after)
	return int(after.TotalAlloc - before.TotalAlloc), work
}

// LiveBytes is the heap that is in use.
func LiveBytes() int64 {
	var stats runtime.MemStats
	runtime.GC()
	runtime.GC() // Pools are emptied over two cycles.
	runtime.ReadMemStats(&stats)
	return int64(stats.HeapAlloc)
}

// Leaving is a context that ends when it has been looked at so many times.
type Leaving struct {
	context.Context
	Looks int
}

// Err counts as a look.
func (l *Leaving) Err() error {
	if l.Looks--; l.Looks < 0 {
		return context.Canceled
	}
	return nil
}

func cpuTime() time.Duration {
	var usage syscall.Rusage
	_ = syscall.Getrusage(syscall.RUSAGE_SELF, &usage) // fails only for a bad argument
	return time.Duration(usage.Utime.Nano() + usage.Stime.Nano())
}

// Stretch repeats the length bytes at offset from, until the input has grown by about
// 256 KiB. A fuzzer's inputs are too small to show how a cost grows; given from and
// length to choose, it finds the part that is costly in bulk. Both are cut to fit.
func Stretch(input []byte, from, length uint16) []byte {
	start := min(int(from), len(input))
	end := min(start+int(length), len(input))
	if start == end {
		return input
	}
	return slices.Concat(input[:end], bytes.Repeat(input[start:end], 256<<10/(end-start)), input[end:])
}

// Seed adds to a fuzzer of (input []byte, from, length uint16) the input before+repeated+after,
// with the bounds at which Stretch repeats its middle.
func Seed(f *testing.F, before, repeated, after string) {
	f.Add([]byte(before+repeated+after), uint16(len(before)), uint16(len(repeated)))
}
