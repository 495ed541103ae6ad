package main

import (
	"fmt"
	"iter"
	"sync"

	"go.opentelemetry.io/collector/pdata/plog"
	"golang.org/x/sync/errgroup"

	"parley/e2e/internal/harness"
	"parley/shared/format/wire"
	"parley/shared/sample"
	"parley/shared/store"
)

// batchBytes is the most bytes of files that the Sessionizer puts in one request.
const batchBytes = 8 << 20

// workload is a generated conversation, ready to be sent.
type workload struct {
	*sample.Conversation
	sender harness.Sender
	// outgoing holds its files by name.
	outgoing map[string]*wire.Outgoing
}

func newWorkload(t harness.T, sender harness.Sender, c *sample.Conversation) *workload {
	w := &workload{Conversation: c, sender: sender, outgoing: map[string]*wire.Outgoing{}}
	for _, f := range c.Files() {
		w.outgoing[f.Name] = harness.Describe(t, f)
	}
	return w
}

// generate returns the nth conversation of a shape. Each has its own text and its own sender.
func (b *bench) generate(t harness.T, name string, shape func(sample.Options, float64) *sample.Conversation, scale float64, n int) *workload {
	key := fmt.Sprint(name, "-", scale, "-", n)
	if w, ok := b.generated.Load(key); ok {
		return w.(*workload)
	}
	w := newWorkload(t, harness.Sender{Service: "Bench", Instance: "dev@" + key}, shape(sample.Options{ID: key, Seed: uint64(n)}, scale*b.scale))
	b.generated.Store(key, w)
	return w
}

func (b *bench) large(t harness.T, scale float64) *workload {
	return b.generate(t, "large", sample.Large, scale, 0)
}

func (b *bench) typicals(t harness.T, scale float64, count int) []*workload {
	all := make([]*workload, count)
	var generating sync.WaitGroup
	for n := range all {
		generating.Go(func() { all[n] = b.generate(t, "typical", sample.Typical, scale, n+1) })
	}
	generating.Wait()
	if t.Failed() {
		t.Fatalf("a workload could not be generated")
	}
	return all
}

func megabytes(all ...*workload) (total float64) {
	for _, w := range all {
		total += float64(w.Size()) / mb
	}
	return total
}

func (w *workload) viewPath() string { return w.sender.ViewPath(w.ID) }

// batches cuts some of the workload's files into requests as the Sessionizer does.
func (w *workload) batches(files []sample.File) iter.Seq[plog.Logs] {
	return func(yield func(plog.Logs) bool) {
		for len(files) > 0 {
			batch := newBatch()
			n := 0
			for size := 0; n < len(files) && (n == 0 || size+len(files[n].Body) <= batchBytes); n++ {
				size += len(files[n].Body)
				batch.Add(store.Sender(w.sender), w.outgoing[files[n].Name])
			}
			files = files[n:]
			if !yield(batch.Logs) {
				return
			}
		}
	}
}

func newBatch() *wire.Batch { return wire.NewBatch("bench", "1") }

func (w *workload) push(t harness.T, in *harness.Ingest, files []sample.File) error {
	for batch := range w.batches(files) {
		if err := export(t, in, encode(batch)); err != nil {
			return err
		}
	}
	return nil
}

// pushAll stores whole workloads, two at a time.
func pushAll(t harness.T, in *harness.Ingest, all ...*workload) {
	var group errgroup.Group
	group.SetLimit(2)
	for _, w := range all {
		group.Go(func() error { return w.push(t, in, w.Files()) })
	}
	harness.Check(t, group.Wait())
}

func encode(logs plog.Logs) []byte {
	request, _ := new(plog.ProtoMarshaler).MarshalLogs(logs) // It never fails.
	return request
}

// export sends one request over gRPC, and fails unless all of it was stored.
func export(t harness.T, in *harness.Ingest, request []byte) error {
	if o := in.SendBytes(t.Context(), harness.Transport{GRPC: true}, request); !o.Stored() {
		return fmt.Errorf("a push was not stored: %+v", o)
	}
	return nil
}
