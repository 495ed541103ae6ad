package store

import (
	"context"
	"errors"
	"iter"
	"time"
)

// ExpiryKey names a service's conversation or session, whichever instances sent it.
type ExpiryKey struct {
	Service string
	// Format is SessionFlow for a conversation, and SessionData for a session.
	Format Format
	Owner  string
}

// Expiry records what retention removed, so that what arrives later is not taken for damaged.
type Expiry struct {
	ExpiryKey
	// Through is the last round or seq that was removed, or 0 if none was.
	Through int64
	// At is when, in UTC and kept to the microsecond.
	At time.Time
}

// Exceeds reports whether e replaces o: by a higher number, or by the same one at a later time.
func (e Expiry) Exceeds(o Expiry) bool {
	return e.Through > o.Through || e.Through == o.Through && e.At.UnixMicro() > o.At.UnixMicro()
}

// ExpiryReader reads expiries. A store that lacks the part, not yet or no longer, has none.
type ExpiryReader interface {
	// GetExpiries returns the expiry of each key, in order, bypassing any search
	// index. An absent one has its key and nothing else.
	GetExpiries(ctx context.Context, keys []ExpiryKey) ([]Expiry, error)
	// Expiries yields all of them, by service, format and owner.
	Expiries(ctx context.Context) iter.Seq2[Expiry, error]
}

// ExpiryWriter records expiries.
type ExpiryWriter interface {
	// PutExpiries keeps each that has a number and Exceeds the stored one. Keys may repeat.
	PutExpiries(ctx context.Context, expiries []Expiry) error
}

// NoneIfAbsent is an adapter's listing of a part that the store may lack.
func NoneIfAbsent[T any](listing iter.Seq2[T, error]) iter.Seq2[T, error] {
	return func(yield func(T, error) bool) {
		begun := false
		for v, err := range listing {
			if !begun && errors.Is(err, ErrNoSchema) || !yield(v, err) {
				return
			}
			begun = true
		}
	}
}
