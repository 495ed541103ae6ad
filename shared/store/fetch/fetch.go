// Package fetch reads file bodies from a store, unpacked and checked against their
// digests. The query service reads through it, and so does the benchmark's read
// floor, which therefore has the same page size and concurrency.
package fetch

import (
	"cmp"
	"context"
	"fmt"
	"slices"

	"golang.org/x/sync/errgroup"

	"parley/shared/cores"
	"parley/shared/store"
)

// DefaultWindowFiles is the default of readWindow. A request costs a cluster as much as a dozen
// small bodies do, and store.PageBytes bounds a page of large ones.
const DefaultWindowFiles = 64

// A long list of files is read by several scrolls at once, so that the store
// prepares one page while another is on its way or being decoded.
const (
	maxScrolls     = 3
	pagesPerScroll = 2
)

// waitingBytes bounds the files that have arrived and wait for a processor.
const waitingBytes = 4 * store.PageBytes

// longRead is the bytes beyond which a read takes turns at the cores with other such reads.
const longRead = 16 << 20

// InOrder gives each file's bytes to use, holding one window at a time. It reuses
// the bytes afterwards. A file whose stored bytes do not have their digest comes
// with an error in their place. The files are as [store.FileReader.Bodies] wants them.
func InOrder(ctx context.Context, r store.FileReader, files []store.File, w store.Window, use func(index int, raw []byte, corrupt error) error) error {
	var raw []byte
	return read(ctx, r, files, w, func(index int, body store.Body) (err error) {
		raw, err = body.Unpack(raw)
		return use(index, raw, err)
	})
}

// All is InOrder on every processor: it takes the files in any order, and calls use from
// several goroutines. A body has its Packed during the call, and not after it. The store
// is not asked for one that has it from the start. use must not read further bodies.
func All(ctx context.Context, r store.FileReader, bodies []store.Body, w store.Window, use func(index int, raw []byte, corrupt error) error) error {
	run := func(_ context.Context, step func() error) error { return step() }
	var total, largest int64
	for i := range bodies {
		total += bodies[i].File.Bytes
		largest = max(largest, bodies[i].File.Bytes)
	}
	if total > longRead {
		run = cores.Run
	}
	group, ctx := errgroup.WithContext(ctx)
	ready := make(chan int, min(w.Files, int(waitingBytes/(largest+1))))
	group.Go(func() error {
		defer close(ready)
		return fill(ctx, r, bodies, w, ready)
	})
	for range min(cores.Count(), len(bodies)) {
		group.Go(func() error {
			var raw []byte
			for i := range ready {
				if err := ctx.Err(); err != nil {
					return err
				}
				err := run(ctx, func() (corrupt error) {
					raw, corrupt = bodies[i].Unpack(raw)
					return use(i, raw, corrupt)
				})
				if err != nil {
					return err
				}
				bodies[i].Packed = nil
			}
			return nil
		})
	}
	return group.Wait()
}

// fill sends the index of each body once it has its Packed.
func fill(ctx context.Context, r store.FileReader, bodies []store.Body, w store.Window, ready chan<- int) error {
	var held, missing []int
	var missingBytes int64
	for i := range bodies {
		if bodies[i].Packed != nil {
			held = append(held, i)
		} else {
			missing = append(missing, i)
			missingBytes += bodies[i].File.Bytes
		}
	}
	// The store reads only files that ascend.
	slices.SortFunc(missing, func(a, b int) int { return cmp.Compare(bodies[a].File.Number, bodies[b].File.Number) })
	sources, ctx := errgroup.WithContext(ctx)
	send := func(index int) error {
		select {
		case ready <- index:
			return nil
		case <-ctx.Done():
			return ctx.Err()
		}
	}
	pages := max(len(missing)/w.Files, int(missingBytes/store.PageBytes))
	scrolls := min(maxScrolls, 1+pages/pagesPerScroll)
	for n := range scrolls {
		part := missing[n*len(missing)/scrolls : (n+1)*len(missing)/scrolls]
		files := make([]store.File, len(part))
		for j, i := range part {
			files[j] = bodies[i].File
		}
		sources.Go(func() error {
			return read(ctx, r, files, w, func(j int, body store.Body) error {
				bodies[part[j]].Packed = body.Packed
				return send(part[j])
			})
		})
	}
	sources.Go(func() error {
		for _, i := range held {
			if err := send(i); err != nil {
				return err
			}
		}
		return nil
	})
	return sources.Wait()
}

func read(ctx context.Context, r store.FileReader, files []store.File, w store.Window, use func(int, store.Body) error) error {
	if len(files) == 0 {
		return nil
	}
	n := 0
	for body, err := range r.Bodies(ctx, files, w) {
		if err != nil {
			return fmt.Errorf("read %s: %w", files[min(n, len(files)-1)].Label(), err)
		}
		if err := use(n, body); err != nil {
			return err
		}
		n++
	}
	return nil
}
