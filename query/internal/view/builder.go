package view

import (
	"context"
	"errors"
	"sync/atomic"
	"unsafe"

	"golang.org/x/sync/semaphore"

	"parley/query/internal/withhold"
	"parley/shared/secrets"
)

// ErrTooLarge means that a Builder's work needs more memory than it was given.
var ErrTooLarge = errors.New("the document needs more memory than it was given")

// A Builder reads the files of one document and builds it, counting the memory as it
// grows. Once Err is set, what it returns is incomplete and must be dropped. Any number
// of goroutines may share it. The zero value has no limit.
type Builder struct {
	Hide withhold.Names
	// Mask applies to a file before anything is taken from it, so that no clip cuts a key.
	Mask *secrets.Rules

	maxBytes int64
	used     atomic.Int64
	over     atomic.Bool
	working  *semaphore.Weighted
}

// NewBuilder returns a builder that may keep maxBytes. The files that are being read may
// take half as much again between them, or one of them whatever it needs.
func NewBuilder(hide withhold.Names, maxBytes int64) *Builder {
	return &Builder{Hide: hide, maxBytes: maxBytes, working: semaphore.NewWeighted(maxBytes / 2)}
}

// work waits for the memory that is needed only while a file is read.
func (b *Builder) work(bytes int64) (done func()) {
	if b.working == nil {
		return func() {}
	}
	bytes = min(bytes, b.maxBytes/2)
	_ = b.working.Acquire(context.Background(), bytes) // Its holders wait for nothing.
	return func() { b.working.Release(bytes) }
}

// Count adds memory that is about to be used, or takes freed memory off if bytes is
// negative. It reports whether the work may go on.
func (b *Builder) Count(bytes int64) bool {
	if used := b.used.Add(bytes); b.maxBytes > 0 && used > b.maxBytes {
		b.over.Store(true)
	}
	return !b.over.Load()
}

// Err returns ErrTooLarge if the count has ever passed the limit.
func (b *Builder) Err() error {
	if b.over.Load() {
		return ErrTooLarge
	}
	return nil
}

// fileOverhead stands for a file's struct, header, name and digests.
const fileOverhead = 1024

// textSize, sizeOf and sliceSize estimate heap bytes, with the allocator's rounding.
func textSize(texts ...string) (size int64) {
	for _, s := range texts {
		size += int64(len(s)+len(s)/16+7) &^ 7
	}
	return size
}

func sizeOf[T any](count int) int64 {
	var element T
	return int64(count) * int64(unsafe.Sizeof(element))
}

func sliceSize[S ~[]T, T any](s S) int64 { return sizeOf[T](cap(s)) }
