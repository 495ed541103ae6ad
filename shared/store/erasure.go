package store

import (
	"context"
	"slices"
	"time"
)

// Eraser takes what was deleted off the disk. Deleting a record only hides its bytes.
type Eraser interface {
	// OweErasure records that deleted bytes are to be erased. An erasure that began
	// earlier leaves this record.
	OweErasure(ctx context.Context) error
	// Erase does what is owed, checks the outcome, and only then removes the record. It waits
	// for a cluster no longer than patience, and tells progress what it is waiting for.
	Erase(ctx context.Context, patience time.Duration, progress func(awaited string)) (Erasure, error)
	// ResumeErasure finishes an erasure of which only quick work is left, if it can at once.
	ResumeErasure(ctx context.Context) (finished bool, err error)
}

// Erasure is the outcome of Erase.
type Erasure struct {
	// Owed is false if there was nothing to do.
	Owed bool
	// Obstacle says why bytes remain, and is empty if none do.
	Obstacle string
}

// Adapter is a Store before Owing.
type Adapter interface {
	Store
	// Holds reports whether any round of the heads, or any file or derived row of the sessions, is stored.
	Holds(ctx context.Context, heads []Head, sessions []Session) (bool, error)
}

// Owing returns a store that owes an erasure for whatever is deleted under one of the
// marks, whether a command or ingest deletes it.
func Owing(a Adapter, marks ...Removal) Store {
	return &owing{a, marks}
}

type owing struct {
	Adapter
	marks []Removal
}

func (s *owing) DeleteRounds(ctx context.Context, heads ...Head) error {
	marked := slices.DeleteFunc(slices.Clone(heads), func(h Head) bool { return !slices.Contains(s.marks, h.Removal) })
	return s.around(ctx, marked, nil, func() error { return s.Adapter.DeleteRounds(ctx, heads...) })
}

func (s *owing) DeleteSessionFiles(ctx context.Context, sessions ...Session) error {
	marked := slices.DeleteFunc(slices.Clone(sessions), func(d Session) bool { return !slices.Contains(s.marks, d.Removal) })
	return s.around(ctx, nil, marked, func() error { return s.Adapter.DeleteSessionFiles(ctx, sessions...) })
}

// around records the debt first, so that no crash forgets it, and again afterwards, since a
// rival may have erased meanwhile. Every sweep goes over the empty tombstones, and owes nothing for them.
func (s *owing) around(ctx context.Context, heads []Head, sessions []Session, deletion func() error) error {
	held, err := s.Holds(ctx, heads, sessions)
	if err == nil && held {
		err = s.OweErasure(ctx)
	}
	if err == nil {
		err = deletion()
	}
	if err == nil && held {
		err = s.OweErasure(ctx)
	}
	return err
}
