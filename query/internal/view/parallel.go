package view

import (
	"context"
	"runtime"

	"golang.org/x/sync/errgroup"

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
	// batchSteps makes a batch of usual talks about one chunk.
	batchSteps = 96
	// maxLanes is enough to keep a connection busy.
	maxLanes = 4
	// laneChunks is how many chunks a lane holds, which is how far it gets ahead of the reader.
	laneChunks = 2
)

// talks writes the talks, which are most of a document, on several processors.
func (w *writer) talks() {
	w.key("talks")
	w.open('[')
	// Once the list has an element, the emitter is in the same state before each further one.
	if batches := batchTalks(w.doc.talks); len(batches) > 0 {
		w.batch(batches[0])
		w.inLanes(batches[1:])
	}
	w.close(']')
}

func batchTalks(talks []*talk) (batches [][]*talk) {
	start, steps := 0, 0
	for i, t := range talks {
		if steps += 1 + t.steps; steps >= batchSteps || i == len(talks)-1 {
			batches, start, steps = append(batches, talks[start:i+1]), i+1, 0
		}
	}
	return batches
}

func (w *writer) batch(talks []*talk) {
	for i := 0; i < len(talks) && w.more(); i++ {
		w.wholeTree(talks[i].root)
	}
}

// inLanes deals the batches to the lanes in turn, and sends their output in that order.
func (w *writer) inLanes(batches [][]*talk) {
	if len(batches) == 0 {
		return
	}
	w.flush()
	stopped := make(chan struct{})
	lanes := make([]*lane, min(len(batches), runtime.GOMAXPROCS(0), maxLanes))
	jobs := []func(){func() {
		defer close(stopped)
		for i := 0; i < len(batches) && w.err == nil; i++ {
			w.err = lanes[i%len(lanes)].forward(w.send)
		}
	}}
	for n := range lanes {
		l := newLane(w, stopped)
		lanes[n], jobs = l, append(jobs, func() {
			defer close(l.filled)
			for i := n; i < len(batches) && l.err == nil; i += len(lanes) {
				l.render(batches[i])
			}
		})
	}
	if err := together(jobs...); err != nil {
		w.err = err
	}
}

// A lane is a writer whose chunks wait for their turn.
type lane struct {
	writer
	// filled has a nil after each batch. It has room for all that can be in it.
	filled chan []byte
	empty  chan []byte
}

func newLane(parent *writer, stopped <-chan struct{}) *lane {
	l := &lane{filled: make(chan []byte, 2*laneChunks+1), empty: make(chan []byte, laneChunks)}
	for range laneChunks {
		l.empty <- nil
	}
	l.doc, l.buffer = parent.doc, new(buffer)
	l.emitter = parent.fork(l.buffer)
	l.send = func(chunk []byte) error {
		select {
		case l.out = <-l.empty:
			l.filled <- chunk
			return nil
		case <-stopped:
			return context.Canceled
		}
	}
	return l
}

func (l *lane) render(talks []*talk) {
	l.batch(talks)
	if l.flush(); l.err == nil {
		l.filled <- nil
	}
}

// forward sends the lane's next batch.
func (l *lane) forward(send func([]byte) error) error {
	for chunk := range l.filled {
		if chunk == nil {
			return nil
		}
		if err := send(chunk); err != nil {
			return err
		}
		l.empty <- chunk
	}
	return context.Canceled // The lane has panicked.
}
