package store

import (
	"context"
	"iter"
	"time"
)

// RejectionReader reads rejections.
type RejectionReader interface {
	// Rejections yields the kept rejections of a service, or of all services if
	// it is empty, newest first.
	Rejections(ctx context.Context, service string) iter.Seq2[Rejection, error]
}

// RejectionWriter keeps rejections.
type RejectionWriter interface {
	// PutRejections keeps the rejections, and drops older ones so that at most
	// MaxRejections remain. One with the sender, file, digest and reason of an
	// earlier one replaces it.
	PutRejections(ctx context.Context, rejections []Rejection) error
}

// MaxRejections is how many rejections the store keeps.
const MaxRejections = 10_000

// Rejection is a record that ingest refused. Senders never show the reason they
// are given, so it is kept here. Every string is valid UTF-8 within MaxKeyBytes,
// and may be empty.
type Rejection struct {
	Sender
	// File is the name that the sender gave it.
	File         string
	Session      string
	Conversation string
	Digest       string
	Bytes        int64
	// Reason is one word from a fixed set, and Detail a sentence for a person.
	Reason string
	Detail string
	// Arrived is in UTC, kept to the microsecond.
	Arrived time.Time
}
