// Package trace records the stages of one query, for its debug answer.
package trace

import (
	"context"
	"fmt"
	"slices"
	"sync"
	"time"
)

// Span is one stage. The root has the id 0 and the parent -1.
type Span struct {
	ID, Parent int
	Operation  string
	// End is zero while the stage runs.
	Start, End time.Time
	Message    string
	Err        error
}

// Trace collects spans from any number of goroutines.
type Trace struct {
	mu    sync.Mutex
	spans []Span
}

// Spans returns the spans so far, in the order they started.
func (t *Trace) Spans() []Span {
	t.mu.Lock()
	defer t.mu.Unlock()
	return slices.Clone(t.spans)
}

// Stage is a running span. The nil Stage, of a query that is not traced, does nothing.
type Stage struct {
	trace *Trace
	id    int
}

type stageKey struct{}

// Begin starts the trace's root span.
func (t *Trace) Begin(ctx context.Context, operation string) (context.Context, *Stage) {
	return t.start(ctx, -1, operation)
}

// Start starts a span under the one in ctx, if there is one.
func Start(ctx context.Context, operation string) (context.Context, *Stage) {
	parent, ok := ctx.Value(stageKey{}).(*Stage)
	if !ok {
		return ctx, nil
	}
	return parent.trace.start(ctx, parent.id, operation)
}

func (t *Trace) start(ctx context.Context, parent int, operation string) (context.Context, *Stage) {
	t.mu.Lock()
	defer t.mu.Unlock()
	stage := &Stage{trace: t, id: len(t.spans)}
	t.spans = append(t.spans, Span{ID: stage.id, Parent: parent, Operation: operation, Start: time.Now()})
	return context.WithValue(ctx, stageKey{}, stage), stage
}

// End closes the span with its outcome and a message on the work it did.
func (s *Stage) End(err error, format string, args ...any) {
	if s == nil {
		return
	}
	s.trace.mu.Lock()
	defer s.trace.mu.Unlock()
	span := &s.trace.spans[s.id]
	span.End = time.Now()
	span.Err = err
	span.Message = fmt.Sprintf(format, args...)
}
