package store

import (
	"context"
	"fmt"
	"time"
)

// Observer is told what an adapter does, for metrics and the log. An adapter calls it
// from the few functions that all its methods go through.
type Observer interface {
	// Operation is told of a read or a write of one part, after any retries.
	Operation(ctx context.Context, name string, took time.Duration, err error)
	// BodyRead is told the packed size of each body fetched.
	BodyRead(bytes int)
	// Request is called for every HTTP request.
	Request()
	// Scrolls is told of each change in the number of open scrolls.
	Scrolls(delta float64)
	// Changed is told of each change to the schema or its settings.
	Changed(what string)
}

// ReportUpgrade tells the observer of a migration, unless the store was new or up to date.
func ReportUpgrade(o Observer, from, to int) {
	if 0 < from && from < to {
		o.Changed(fmt.Sprintf("upgraded the store from format %d to %d", from, to))
	}
}

// Observe runs an operation, and reports it under a name such as read_heads.
func Observe(ctx context.Context, o Observer, verb string, part Part, operation func() error) error {
	began := time.Now()
	err := operation()
	o.Operation(ctx, verb+"_"+string(part), time.Since(began), err)
	return err
}
