package store

import (
	"context"
	"errors"
	"fmt"
	"slices"
)

// A store records two formats. One is that of its last migration. The other is the
// oldest whose builds can still serve it, and rises only when a migration takes away
// something that those need.
const (
	// LastMigration is the highest number among the adapters' migrations.
	LastMigration = 2
	// OldestCompatible is the oldest format whose builds can serve a store of this build.
	OldestCompatible = 1
)

// FormatOf is the storage format of a build that has these tables.
func FormatOf(tables []Table) int {
	format := LastMigration
	for _, t := range tables {
		format = max(format, t.Version)
	}
	return format
}

// CheckFormat fails with ErrNewerFormat if a store needs a later format than a build's own.
func CheckFormat(needed, own int) error {
	if needed <= own {
		return nil
	}
	return fmt.Errorf("%w: it is version %d, and this build reads up to %d", ErrNewerFormat, needed, own)
}

// Migrator changes the schema. Any number of processes may call it at once, and
// another finishes what one that died has left.
type Migrator interface {
	// Migrate creates, upgrades or mends the schema, and returns nil only if a push
	// could be stored safely now. It records a Gap for each part that is outdated or
	// lost. It makes a lost part again, but a vital one only if that is in remake.
	Migrate(ctx context.Context, remake ...Part) error
	// Renew puts an empty part of this build's version in the place of each of these
	// that is still of an earlier one. None is vital, and each has a Gap.
	Renew(ctx context.Context, parts ...Part) error
	// CloseGaps drops what Renew has replaced, and removes each gap that is still at its Version.
	CloseGaps(ctx context.Context, gaps []Gap) error
}

// Part is one kind of record: an index of a cluster, or some tables of SQLite.
type Part string

// The parts that adapters refer to by name. Each derived Table is one too.
const (
	PartFiles      Part = "files"
	PartRounds     Part = "rounds"
	PartHeads      Part = "heads"
	PartSessions   Part = "sessions"
	PartRejections Part = "rejections"
	PartExpiries   Part = "expiries"
	PartBacklog    Part = "backlog"
	PartSearch     Part = "search"
	PartUsage      Part = "usage"
	PartSecrets    Part = "secrets"
	PartProjects   Part = "projects"
	PartHistory    Part = "history"
	PartMeta       Part = "meta"
)

// Vital reports whether views need the part, so that an empty one in its place
// would pass stored conversations off as absent.
func (p Part) Vital() bool {
	return p == PartFiles || p == PartRounds || p == PartHeads || p == PartSessions
}

// Gone is the error for a part that the store has had, and has no more.
func (p Part) Gone(name string) error {
	remedy := "parley-ingest makes it again"
	switch p {
	case PartFiles, PartRounds:
		remedy = "restore a backup, or go on without what it held with parley reindex --accept-loss"
	case PartUsage:
		remedy += ", but only a backup has the usage of removed files"
	case PartHeads, PartSessions:
		remedy = "restore a backup, or make it again with parley reindex, which cannot bring back its tombstones"
	}
	return fmt.Errorf("%w: %s is gone; %s", ErrLost, name, remedy)
}

// MissingError is ErrNoSchema for a store that has had its schema.
type MissingError struct{ What, Detail string }

func (e MissingError) Error() string {
	return e.What + "; the log says which, and what to do: " + e.Detail
}

func (MissingError) Unwrap() error { return ErrNoSchema }

// Gap records that a part must be filled again from the stored files. For a vital
// part it stays until that is done, and for any other until the work is in the backlog.
type Gap struct {
	Part Part
	// Lost is false for a part that an upgrade adds or replaces.
	Lost    bool
	Version Version
}

// Err describes a gap that is Lost.
func (g Gap) Err() error {
	until := "parley reindex has run to its end"
	if !g.Part.Vital() {
		until = "an indexer or parley reindex has filled them again"
	}
	if g.Part == PartUsage {
		until += "; only a backup has those of removed files"
	}
	return fmt.Errorf("%w: its %s records were gone, and are incomplete until %s", ErrLost, g.Part, until)
}

// Status is what a reader or a writer of derived tables must know of the schema.
type Status struct {
	// Newer is true once a later release has migrated the store. It may then have
	// tables that this build would neither fill nor empty.
	Newer bool
	// Older is true until ingest has upgraded an earlier release's store, whose rows may be of another version.
	Older bool
	Gaps  []Gap
}

// ErrUpgraded is for work that Status.Newer forbids.
var ErrUpgraded = errors.New("a later release has upgraded the store; use that release")

// NotUpgraded is the hint for a write that needs what a migration has yet to add.
const NotUpgraded = "start this release's parley-ingest first, which upgrades the store"

// Lacks reports whether the table may lack rows for which the backlog has no task.
func (s Status) Lacks(table Part) bool {
	return slices.ContainsFunc(s.Gaps, func(g Gap) bool { return g.Part == table || g.Part == PartBacklog || g.Part == PartMeta })
}

// Unfilled returns the error of a vital gap that is not among the parts being filled.
func (s Status) Unfilled(filling ...Part) error {
	for _, g := range s.Gaps {
		if g.Part.Vital() && !slices.Contains(filling, g.Part) {
			return g.Err()
		}
	}
	return nil
}

// Problems describes the gaps that are Lost.
func (s Status) Problems() (problems []Problem) {
	for _, g := range s.Gaps {
		if g.Lost {
			problems = append(problems, Problem{ProblemLost, g.Err().Error()})
		}
	}
	return problems
}
