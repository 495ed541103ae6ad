package cli

import (
	"context"
	"fmt"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"parley/query/internal/cli/terminal"
	"parley/shared/config"
	"parley/shared/store"
)

// eraser takes deleted bytes off the store's disk, and says how that went.
type eraser struct {
	app  *app
	wait config.Duration
}

func (e *eraser) declare(a *app, cmd *cobra.Command) {
	e.app, e.wait = a, config.Duration(10*time.Minute)
	settings(cmd, func(fs *pflag.FlagSet) {
		fs.Var(&e.wait, "erase-wait", "how long to wait for a cluster to erase deleted bytes from its disks; the next sweep or delete finishes the rest")
	})
}

// afterDeletion fails only for an interrupt, since the deletion stands whatever comes of this.
func (e *eraser) afterDeletion(ctx context.Context, s store.Eraser) error {
	// A deletion that found no file may have cleared a title, or repeat one that never erased.
	var outcome store.Erasure
	err := s.OweErasure(ctx)
	if err == nil {
		outcome, err = e.erase(ctx, s)
	}
	if err != nil {
		outcome.Obstacle = err.Error()
	}
	e.report(outcome)
	return ctx.Err()
}

// afterSweep fails if the store refuses, so that a schedule which can never erase is noticed.
func (e *eraser) afterSweep(ctx context.Context, s store.Eraser) error {
	outcome, err := e.erase(ctx, s)
	if err != nil {
		return unfinished(fmt.Errorf("erase deleted bytes from the store's disk: %w", err))
	}
	if outcome.Owed {
		e.report(outcome)
	}
	return nil
}

// erase goes on while more comes to be owed, as when ingest takes back a push that a deletion overtook.
func (e *eraser) erase(ctx context.Context, s store.Eraser) (store.Erasure, error) {
	bar := terminal.NewMeter(e.app.log)
	defer bar.Clear()
	deadline := time.Now().Add(time.Duration(e.wait))
	for owed := false; ; owed = true {
		outcome, err := s.Erase(ctx, time.Until(deadline), func(awaited string) { bar.Show(0, 0, "Erasing deleted bytes: "+awaited) })
		if err != nil || !outcome.Owed || outcome.Obstacle != "" {
			return store.Erasure{Owed: owed || outcome.Owed, Obstacle: outcome.Obstacle}, err
		}
	}
}

func (e *eraser) report(outcome store.Erasure) {
	if outcome.Obstacle == "" {
		fmt.Fprintln(e.app.out, "Erased the deleted bytes from the store's disk.")
		return
	}
	fmt.Fprintf(e.app.out, "Deleted bytes remain on the store's disk: %s.\nThat is recorded, and the next 'parley sweep' or 'parley delete' erases them.\n", terminal.SafeLine(outcome.Obstacle))
}
