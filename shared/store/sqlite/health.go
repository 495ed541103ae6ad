package sqlite

import (
	"context"
	"fmt"
	"syscall"

	"parley/shared/store"
)

// lossPrefix starts the key of a store.Loss in the meta table. Its value is the version.
const lossPrefix = "lost-"

func losses(ctx context.Context, db querier) ([]store.Loss, error) {
	row := columns[store.Loss]{"substr(key, length(?1) + 1), CAST(value AS TEXT)", func(l *store.Loss) []any { return []any{&l.Part, &l.Version} }}
	return row.all(ctx, db, "meta WHERE key LIKE ?1 || '%' ORDER BY key", lossPrefix)
}

// Losses implements [store.Reader].
func (s *Store) Losses(ctx context.Context) ([]store.Loss, error) {
	found, err := losses(ctx, s.readers)
	return found, s.explain(ctx, "look for losses", err)
}

// ClearLosses implements [store.Writer].
func (s *Store) ClearLosses(ctx context.Context, losses []store.Loss) error {
	for _, l := range losses {
		if _, err := s.exec(ctx, "clear losses", `DELETE FROM meta WHERE key = ? AND value = ?`, lossPrefix+l.Part, l.Version); err != nil {
			return err
		}
	}
	return nil
}

// Inspect implements [store.Reader].
func (s *Store) Inspect(ctx context.Context) (problems []store.Problem, err error) {
	found, err := s.Losses(ctx)
	for _, l := range found {
		problems = append(problems, store.ProblemOf(l.Err(), store.ProblemLost))
	}
	return problems, err
}

// leastFreeBytes is the free space below which a disk counts as full.
const leastFreeBytes = 1 << 20

// errFull names the way out. A removal writes what it frees to the log first, a batch at a time.
var errFull = fmt.Errorf("%w (not even a deletion is taken until you free 64 MiB on it)", store.ErrFull)

func (s *Store) checkSpace() error {
	var disk syscall.Statfs_t
	if err := syscall.Statfs(s.cfg.Path, &disk); err == nil && disk.Blocks > 0 && disk.Bavail*uint64(disk.Bsize) < leastFreeBytes {
		return fmt.Errorf("%s: %w", s.cfg.Path, errFull)
	}
	return nil
}
