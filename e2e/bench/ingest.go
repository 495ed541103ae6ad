package main

import (
	"runtime"
	"time"

	"golang.org/x/sync/errgroup"

	"parley/e2e/internal/harness"
)

const (
	senders           = 4
	conversationsEach = 2
	// warmUpTurns let a new JVM compile its write path, as a long-running one has.
	warmUpTurns = 4
)

// ingest measures durable pushes, with the indexer on, against the write floor. The
// requests are encoded beforehand. Each run gets a new store, warmed by one conversation.
func (b *bench) ingest(t harness.T, kind harness.Kind) {
	all := b.typicals(t, 1, 1+senders*conversationsEach)
	requests := make([][][]byte, 1+senders)
	files := make([][]verified, 1+senders)
	for n, w := range all {
		// The first list is the warm-up, and the others are the senders'.
		i := (n + conversationsEach - 1) / conversationsEach
		for batch := range w.batches(w.Files()) {
			requests[i] = append(requests[i], encode(batch))
			files[i] = append(files[i], verify(t, batch))
		}
	}
	pushed := func() (took time.Duration) {
		scoped(t, func(t harness.T) {
			in := b.suite.Ingest(t, harness.NewStore(t, kind))
			took = atOnce(t, requests, func() func([]byte) error {
				own := &harness.Ingest{Exporter: harness.NewExporter(t, harness.NewClient(in.URL, nil), in.GRPCAddr)}
				return func(request []byte) error { return export(t, own, request) }
			})
		})
		return took
	}
	written := func() (took time.Duration) {
		scoped(t, func(t harness.T) {
			s := open(t, harness.NewStore(t, kind))
			harness.Check(t, s.Migrate(t.Context()))
			took = atOnce(t, files, func() func(verified) error {
				return func(v verified) error { return v.write(t, s) }
			})
		})
		return took
	}
	var took, floor time.Duration
	warmUps := 0
	if kind == harness.Elastic {
		warmUps = warmUpTurns
	}
	interleave(warmUps, b.repeats, map[*time.Duration]trial{&took: pushed, &floor: written})
	rate, floorRate := megabytes(all[1:]...)/took.Seconds(), megabytes(all[1:]...)/floor.Seconds()
	b.targets.check(kind, "Durable ingest, 8 MiB batches from 4 senders", "≥ 0.7 × write floor", rate >= 0.7*floorRate,
		"%.0f / %.0f MB/s = %.2f", rate, floorRate, rate/floorRate)
}

// atOnce sends the first list of batches, and then times a sender for each of the others.
func atOnce[B any](t harness.T, lists [][]B, newSender func() func(B) error) time.Duration {
	var sends []func() error
	for _, batches := range lists {
		send := newSender()
		sends = append(sends, func() error {
			for _, batch := range batches {
				if err := send(batch); err != nil {
					return err
				}
			}
			return nil
		})
	}
	// Collect before the warm-up: a pause after it would let the indexer start.
	runtime.GC()
	harness.Check(t, sends[0]())
	began := time.Now()
	var group errgroup.Group
	for _, send := range sends[1:] {
		group.Go(send)
	}
	harness.Check(t, group.Wait())
	return time.Since(began)
}
