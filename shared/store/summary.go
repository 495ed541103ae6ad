package store

import (
	"context"
	"iter"
	"time"
)

// Summarizer sums up files and sessions, for lists.
type Summarizer interface {
	// RoundsIn returns a list row for each key that has a round numbered 1 or more with
	// its row time in the span, made from those rounds alone. The order is unspecified.
	RoundsIn(ctx context.Context, keys []HeadKey, s Span) ([]ListRow, error)
	// Senders sums up the unmarked sessions of each sender of a service, or of
	// all services if it is empty, by service and instance.
	Senders(ctx context.Context, service string) iter.Seq2[SenderActivity, error]
	// InstancesWithRounds returns the service's instances that have a round
	// with its row time in the span, sorted.
	InstancesWithRounds(ctx context.Context, service string, s Span) ([]string, error)
	// Totals counts the files of each sender of a service, or of all services
	// if it is empty, by service and instance.
	Totals(ctx context.Context, service string) iter.Seq2[SenderTotals, error]
}

// SenderActivity is when a sender's sessions first and last had an arrival.
type SenderActivity struct {
	Sender
	FirstArrival, LastArrival time.Time
}

// SenderTotals counts what a sender has stored, every copy included.
type SenderTotals struct {
	Sender
	DataFiles, Rounds, Bytes int64
}
