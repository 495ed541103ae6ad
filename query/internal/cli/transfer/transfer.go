// Package transfer copies an installation from one store to another.
//
// It keeps no journal. A pass compares the two stores and gives the target what it lacks,
// so a run may be killed, and repeated while either store is in use. A pass that finds
// nothing to do is the proof that the target holds everything.
//
// A pass copies in this order:
//
//  1. Expiries and deletions, so that nothing below brings back what was removed.
//  2. Sessions and heads, without a round. Readers do not see those, but a sweep of the
//     target learns from them what belongs together, and how long it has been idle.
//  3. Data files, with the indexer's tasks.
//  4. Rounds, and then the heads' list fields, which show each conversation whole.
//  5. The usage of what was removed, which no file gives again.
//  6. Rejections.
package transfer

import (
	"context"
	"fmt"
	"sync"

	"parley/shared/lifecycle"
	"parley/shared/store"
)

// maxPasses bounds how long a run follows a source that still takes pushes.
const maxPasses = 3

// Source is all that a copy does to the store that it reads.
type Source interface {
	store.Reader
	ownerLister
}

// Progress is how far a pass has come. It counts conversations and sessions once for each sender.
type Progress struct {
	Pass        int
	Done, Total int
	// Copied counts the files of all passes.
	Copied Amount
}

// Amount is a number of files and their size.
type Amount struct{ Files, Bytes int64 }

func (a *Amount) add(f *store.File) { a.Files, a.Bytes = a.Files+1, a.Bytes+f.Bytes }

// Result describes a run. All but Copied and Deleted is as its last pass found it.
type Result struct {
	Copied Amount
	// Deleted is true if files were deleted from the target, which then owes their erasure.
	Deleted bool
	// Settled is true if the last pass had nothing to do.
	Settled bool
	// Held are the source's files that the target holds, and Removed those that it has deleted or expired.
	Held, Removed Amount
	Deletions     int
	// Faults names what could not be copied.
	Faults []error
	// Conflicts are the source's deletions that were not applied, because the target has
	// since received files that they would delete.
	Conflicts []lifecycle.Deletion
}

// Copy gives a migrated target all that the source holds. It calls report one call at a time.
func Copy(ctx context.Context, from Source, to store.Store, report func(Progress)) (Result, error) {
	c := &copier{from: from, to: to, report: report}
	for c.progress.Pass < maxPasses && !c.result.Settled {
		// What failed in the first pass may be mended by now, so each pass names its own faults.
		c.result = Result{Deleted: c.result.Deleted, Settled: true}
		c.progress = Progress{Pass: c.progress.Pass + 1, Copied: c.progress.Copied}
		if err := c.pass(ctx); err != nil {
			return Result{}, err
		}
	}
	c.result.Copied = c.progress.Copied
	return c.result, nil
}

type copier struct {
	from   Source
	to     store.Store
	report func(Progress)

	mu       sync.Mutex
	progress Progress
	result   Result
}

// note changes the progress or the result.
func (c *copier) note(change func()) {
	c.mu.Lock()
	defer c.mu.Unlock()
	change()
	c.report(c.progress)
}

// changed calls for another pass.
func (c *copier) changed() { c.note(func() { c.result.Settled = false }) }

func (c *copier) fault(from store.Sender, err error) {
	c.note(func() {
		c.result.Faults = append(c.result.Faults, fmt.Errorf("%s on %s: %w", from.Service, from.Instance, err))
	})
}

func (c *copier) pass(ctx context.Context) error {
	if err := c.copyExpiries(ctx); err != nil {
		return err
	}
	decided, err := lifecycle.ReadDecided(ctx, c.from, "")
	if err != nil {
		return err
	}
	if err := c.copyDeletions(ctx, decided.Deletions()); err != nil {
		return err
	}
	// Conversations are listed first, so that every session that they name is listed too.
	conversations, err := c.listConversations(ctx, decided)
	if err != nil {
		return err
	}
	sessions, err := c.listSessions(ctx, decided)
	if err != nil {
		return err
	}
	c.note(func() { c.progress.Total = len(sessions.owners) + len(conversations.owners) })
	for _, step := range []func(context.Context, listing) error{c.openAll, c.copyAll} {
		for _, l := range []listing{sessions, conversations} {
			if err := step(ctx, l); err != nil {
				return err
			}
		}
	}
	if err := c.copyKeptUsage(ctx); err != nil {
		return err
	}
	return c.copyRejections(ctx)
}
