package sqlite

import (
	"fmt"
	"syscall"

	"parley/shared/store"
)

// leastFreeBytes is the free space below which a disk counts as full.
const leastFreeBytes = 1 << 20

// errFull names the way out. A removal writes what it frees to the log first, a batch at a time.
var errFull = fmt.Errorf("%w (not even a deletion is taken until you free 64 MiB on it)", store.ErrFull)

func (s *Store) checkSpace() error {
	var disk syscall.Statfs_t
	if err := syscall.Statfs(s.path, &disk); err == nil && disk.Blocks > 0 && disk.Bavail*uint64(disk.Bsize) < leastFreeBytes {
		return fmt.Errorf("%s: %w", s.path, errFull)
	}
	return nil
}
