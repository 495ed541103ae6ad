package store

import (
	"errors"
	"fmt"
	"slices"
)

// Part is one kind of record: an index of a cluster, or some tables of SQLite.
type Part string

// The parts.
const (
	PartFiles      Part = "files"
	PartRounds     Part = "rounds"
	PartHeads      Part = "heads"
	PartSessions   Part = "sessions"
	PartRejections Part = "rejections"
	PartBacklog    Part = "backlog"
	PartSearch     Part = "search"
	PartUsage      Part = "usage"
	PartMeta       Part = "meta"
)

// Vital reports whether views need the part, so that an empty one in its place
// would pass stored conversations off as absent.
func (p Part) Vital() bool {
	return p == PartFiles || p == PartRounds || p == PartHeads || p == PartSessions
}

// Gone is the error for a part that the store has had, and has no more.
func (p Part) Gone(name string) error {
	remedy := "make it again with parley reindex"
	switch p {
	case PartFiles, PartRounds:
		remedy = "restore a backup, or go on without what it held with parley reindex --accept-loss"
	case PartHeads, PartSessions:
		remedy = "restore a backup, or " + remedy + ", which cannot bring back its tombstones"
	}
	return fmt.Errorf("%w: %s is gone; %s", ErrLost, name, remedy)
}

// Loss records that a part was made again empty. It stays until the part has been filled.
type Loss struct {
	Part    Part
	Version Version
}

// Err describes the loss.
func (l Loss) Err() error {
	return fmt.Errorf("%w: its %s records were gone, and are incomplete until parley reindex has run to its end", ErrLost, l.Part)
}

// Unfilled returns the error of a vital loss that is not among the parts being filled.
func Unfilled(losses []Loss, filling ...Part) error {
	for _, l := range losses {
		if l.Part.Vital() && !slices.Contains(filling, l.Part) {
			return l.Err()
		}
	}
	return nil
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
