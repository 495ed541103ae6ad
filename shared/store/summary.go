package store

import (
	"context"
	"iter"
	"time"
)

// Summarizer sums up files and sessions, for lists.
type Summarizer interface {
	// HeadKeys yields the keys of the matching heads, in the order of CompareHeads. It is for a
	// list that merges the senders' rounds within q.Latest, which must be set. So q.Title keeps all
	// of a conversation's heads if it matches one, or if one has its Time outside q.Latest.
	HeadKeys(ctx context.Context, q HeadQuery) iter.Seq2[HeadKey, error]
	// RoundsIn returns a list row for each key that has a round numbered 1 or more with
	// its row time in the span, made from those rounds alone. The order is unspecified.
	RoundsIn(ctx context.Context, keys []HeadKey, s Span) ([]ListRow, error)
	// RoundCounts counts the rounds numbered 1 or more of each key that has any.
	RoundCounts(ctx context.Context, keys []HeadKey) (map[HeadKey]RoundCount, error)
	// Senders sums up the unmarked sessions of each sender of a service, or of
	// all services if it is empty, by service and instance.
	Senders(ctx context.Context, service string) iter.Seq2[SenderActivity, error]
	// InstancesWithRounds returns the service's instances that have a round
	// with its row time in the span, sorted.
	InstancesWithRounds(ctx context.Context, service string, s Span) ([]string, error)
	// Totals counts the files of each sender of a service, or of all services
	// if it is empty, by service and instance.
	Totals(ctx context.Context, service string) iter.Seq2[SenderTotals, error]
	// HeadCounts counts the readable heads of each sender in a scope, by service and instance.
	// Here and below, the scope names no sessions.
	HeadCounts(ctx context.Context, in Scope) iter.Seq2[HeadCount, error]
	// SessionCounts counts the intact sessions in a scope, by service, instance and SDKVersion.
	SessionCounts(ctx context.Context, in Scope) iter.Seq2[SessionCount, error]
	// Roundless returns the intact sessions in a scope that have numbered data files, and
	// that no readable head of their sender names, by service, instance and id.
	Roundless(ctx context.Context, in Scope) ([]RoundlessSession, error)
}

// RoundCount is how many different numbers a head's rounds have, and the lowest.
type RoundCount struct {
	Numbers, Lowest int64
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

// HeadCount is how many conversations a sender has.
type HeadCount struct {
	Sender
	Heads int64
}

// SessionCount sums up a sender's sessions of one SDKVersion.
type SessionCount struct {
	Sender
	SDKVersion  string
	Sessions    int64
	LastArrival time.Time
}

// RoundlessSession is a session that no list shows. DataFiles counts every copy.
type RoundlessSession struct {
	SessionKey
	LastArrival time.Time
	DataFiles   int64
}
