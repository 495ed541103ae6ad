package store

import (
	"context"
	"errors"
)

// Checker looks at the schema, and changes nothing.
type Checker interface {
	// Check returns nil when the vital parts answer, in a format that this build reads.
	// Otherwise it may wrap ErrNoSchema, ErrNewerFormat or ErrLost.
	Check(ctx context.Context) error
	// Inspect returns what else is wrong with the store.
	Inspect(ctx context.Context) ([]Problem, error)
	// Status bypasses any search index.
	Status(ctx context.Context) (Status, error)
}

// Problem is something about the store that its operator should know.
type Problem struct {
	Kind   ProblemKind
	Detail string
}

// ProblemKind labels a Problem in metrics.
type ProblemKind string

// The kinds of problem.
const (
	// ProblemUnready is any other reason for which a service cannot work.
	ProblemUnready ProblemKind = "unready"
	ProblemUnsafe  ProblemKind = "unsafe"
	ProblemFull    ProblemKind = "full"
	ProblemLost    ProblemKind = "lost"
	// ProblemUnavailable is an index that is closed or red.
	ProblemUnavailable ProblemKind = "unavailable"
	// ProblemCopies is an index that lacks a replica.
	ProblemCopies ProblemKind = "copies"
	// ProblemSetup is a setting or a privilege that is not as Parley would have it.
	ProblemSetup ProblemKind = "setup"
)

// ProblemOf gives an error the kind that it wraps, or else the given one.
func ProblemOf(err error, kind ProblemKind) Problem {
	switch {
	case errors.Is(err, ErrUnsafe):
		kind = ProblemUnsafe
	case errors.Is(err, ErrFull):
		kind = ProblemFull
	case errors.Is(err, ErrLost):
		kind = ProblemLost
	}
	return Problem{kind, err.Error()}
}
