package view

import (
	"context"

	"golang.org/x/sync/errgroup"

	"parley/shared/cores"
	"parley/shared/panics"
)

// together runs the jobs concurrently and waits for all of them. It returns the
// first panic as an error.
func together(jobs ...func()) error {
	var running errgroup.Group
	for _, job := range jobs {
		running.Go(func() error {
			return panics.Catch(func() error {
				job()
				return nil
			})
		})
	}
	return running.Wait()
}

const (
	// batchSteps is the steps in a batch of talks, which then usually fills about one chunk.
	batchSteps = 96
	// maxWorkers is enough to keep a connection busy.
	maxWorkers = 4
	// workerChunks is how many chunks a worker holds, which is how far it gets ahead of the reader.
	workerChunks = 2
)

// talks writes the talks, which are most of a document, on several processors.
func (w *writer) talks() {
	w.key("talks")
	w.open('[')
	// Once the list has an element, the emitter is in the same state before each further one.
	if batches := batchTalks(w.doc.talks); len(batches) > 0 {
		w.batch(batches[0])
		w.inParallel(batches[1:])
	}
	w.close(']')
}

func batchTalks(talks []*talk) (batches [][]*talk) {
	start, steps := 0, 0
	for i, t := range talks {
		steps += 1 + t.steps
		if steps >= batchSteps || i == len(talks)-1 {
			batches = append(batches, talks[start:i+1])
			start = i + 1
			steps = 0
		}
	}
	return batches
}

func (w *writer) batch(talks []*talk) {
	for i := 0; i < len(talks) && w.more(); i++ {
		w.wholeTree(talks[i].root)
	}
}

// inParallel gives the batches to the workers round-robin, and sends their output in batch order.
func (w *writer) inParallel(batches [][]*talk) {
	if len(batches) == 0 {
		return
	}
	w.flush()
	stopped := make(chan struct{})
	workers := make([]*worker, min(len(batches), cores.Count(), maxWorkers))
	jobs := []func(){func() {
		defer close(stopped)
		for i := 0; i < len(batches) && w.err == nil; i++ {
			w.err = workers[i%len(workers)].forward(w.send)
		}
	}}
	for n := range workers {
		wk := newWorker(w, stopped)
		workers[n] = wk
		jobs = append(jobs, func() {
			defer close(wk.filled)
			for i := n; i < len(batches) && wk.err == nil; i += len(workers) {
				wk.render(batches[i])
			}
		})
	}
	if err := together(jobs...); err != nil {
		w.err = err
	}
}

// A worker is a writer that queues its chunks until the earlier batches have been sent.
type worker struct {
	writer
	// filled has the chunks, and a nil after each batch. It is large enough never to block.
	filled chan []byte
	empty  chan []byte
}

func newWorker(parent *writer, stopped <-chan struct{}) *worker {
	wk := &worker{filled: make(chan []byte, 2*workerChunks+1), empty: make(chan []byte, workerChunks)}
	for range workerChunks {
		wk.empty <- nil
	}
	wk.doc = parent.doc
	wk.buffer = &buffer{drain: wk.more}
	wk.emitter = parent.fork(wk.buffer)
	wk.send = func(chunk []byte) error {
		select {
		case wk.out = <-wk.empty:
			wk.filled <- chunk
			return nil
		case <-stopped:
			return context.Canceled
		}
	}
	return wk
}

func (wk *worker) render(talks []*talk) {
	wk.batch(talks)
	wk.flush()
	if wk.err == nil {
		wk.filled <- nil
	}
}

// forward sends the worker's next batch.
func (wk *worker) forward(send func([]byte) error) error {
	for chunk := range wk.filled {
		if chunk == nil {
			return nil
		}
		if err := send(chunk); err != nil {
			return err
		}
		wk.empty <- chunk
	}
	return context.Canceled // The worker has panicked.
}
