package store

import (
	"context"
	"iter"
	"slices"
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
	// MaxRejections remain, and beside them MaxRefusals of each of RefusalReasons.
	// One with the sender, file, digest and reason of an earlier one replaces it.
	PutRejections(ctx context.Context, rejections []Rejection) error
}

// MaxRejections is how many rejections the store keeps.
const MaxRejections = 10_000

// A refusal is a Rejection of a whole push, which its sender will send again. It has
// no file, and its sender is only what the caller claimed, or empty.
const (
	RefusedUnauthenticated = "unauthenticated"
	RefusedForbidden       = "forbidden"
	RefusedTooLarge        = "too_large"
	RefusedMalformed       = "malformed"
	RefusedUnsupported     = "unsupported"

	// MaxRefusals is how many of each reason the store keeps.
	MaxRefusals = 1000
)

// RefusalReasons are the reasons that make a Rejection a refusal.
var RefusalReasons = []string{RefusedUnauthenticated, RefusedForbidden, RefusedTooLarge, RefusedMalformed, RefusedUnsupported}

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

// IsRefusal reports whether a whole push was refused, and not one file for good.
func (r *Rejection) IsRefusal() bool { return slices.Contains(RefusalReasons, r.Reason) }

// Quota is the room of some rejections, from which no others can push them.
type Quota struct {
	// Reason is a refusal's. It is empty for all that are no refusals.
	Reason string
	Most   int
}

// QuotasOf returns the quotas that the rejections count against.
func QuotasOf(rejections []Rejection) (quotas []Quota) {
	for _, r := range rejections {
		quota := Quota{Most: MaxRejections}
		if r.IsRefusal() {
			quota = Quota{r.Reason, MaxRefusals}
		}
		if !slices.Contains(quotas, quota) {
			quotas = append(quotas, quota)
		}
	}
	return quotas
}
