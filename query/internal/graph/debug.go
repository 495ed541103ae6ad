package graph

import (
	"cmp"
	"context"
	"crypto/rand"
	"encoding/json"
	"time"

	"parley/query/api"
	"parley/query/internal/trace"
)

// Times and durations are in nanoseconds.
type debuggingTrace struct {
	TraceID   string
	Condition string
	StartTime long
	EndTime   long
	Duration  long
	Spans     []debuggingSpan
}

type debuggingSpan struct {
	SpanID       int32
	ParentSpanID int32
	Operation    string
	StartTime    long
	EndTime      long
	Duration     long
	Msg          *string
	Error        *string
}

// startTrace traces the query if debug is set. The call that it returns ends the
// trace and gives it, or nil.
func startTrace(ctx context.Context, debug *bool, operation string, arguments any) (context.Context, func() (*debuggingTrace, error)) {
	if !value(debug) {
		return ctx, func() (*debuggingTrace, error) { return nil, nil }
	}
	var t trace.Trace
	ctx, root := t.Begin(ctx, operation)
	return ctx, func() (*debuggingTrace, error) {
		root.End(nil, "")
		condition, _ := json.Marshal(arguments) // They are strings, numbers and booleans.
		out := &debuggingTrace{TraceID: rand.Text(), Condition: string(condition)}
		err := callOf(ctx).holdRow(out.Condition)
		for _, span := range t.Spans() {
			s := newSpan(span)
			out.Spans = append(out.Spans, s)
			err = cmp.Or(err, callOf(ctx).holdRow(s.Operation, value(s.Msg), value(s.Error)))
		}
		out.StartTime = out.Spans[0].StartTime
		out.EndTime = out.Spans[0].EndTime
		out.Duration = out.Spans[0].Duration
		return out, err
	}
}

func newSpan(s trace.Span) debuggingSpan {
	if s.End.IsZero() {
		s.End = time.Now()
	}
	start := long(s.Start.UnixNano())
	took := long(s.End.Sub(s.Start))
	span := debuggingSpan{
		SpanID: int32(s.ID), ParentSpanID: int32(s.Parent), Operation: s.Operation,
		StartTime: start, EndTime: start + took, Duration: took, Msg: api.Nullable(s.Message),
	}
	if s.Err != nil {
		span.Error = new(s.Err.Error())
	}
	return span
}
