package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"parley/query/internal/cli/human"
	"parley/shared/lifecycle"
	"parley/shared/store"
)

type undeleteCommand struct {
	*app
	store    storeFlags
	selector selectorFlags
}

func newUndelete(a *app) *cobra.Command {
	c := &undeleteCommand{app: a}
	cmd := &cobra.Command{
		Use:   "undelete --service S [--instance I] [--conversation C]",
		Short: "Let what was deleted be pushed again",
		Long: `Lift the tombstones that 'parley delete' left, so that the sender's copy can be
pushed again. It brings no file back, and first finishes an interrupted deletion.`,
		Example: `  parley undelete --store sqlite:parley.db --service 'Claude Code' --conversation 0f3c9a`,
		RunE:    func(cmd *cobra.Command, _ []string) error { return c.store.use(cmd.Context(), c.run) },
	}
	c.selector.declareForRemoval(cmd)
	c.store.declare(cmd)
	return cmd
}

func (c *undeleteCommand) run(ctx context.Context, s store.Store) error {
	lifted, err := lifecycle.Undelete(ctx, s, c.selector.forLifecycle(), func() { fmt.Fprintln(c.log, "Finishing an interrupted deletion first…") })
	switch {
	case errors.Is(err, lifecycle.ErrBarredForAll):
		return withHint(err, "Leave out --instance to lift that.")
	case err != nil && !errors.Is(err, lifecycle.ErrNoMatch):
		return unfinished(fmt.Errorf("lift the tombstones: %w", err))
	case lifted == 0:
		fmt.Fprintf(c.out, "There is no tombstone for %s.\n", &c.selector)
	default:
		fmt.Fprintf(c.out, "Lifted %s. asz never sends a file twice, so send its copy with 'parley push'.\n", human.Count(lifted, "tombstone"))
	}
	return nil
}
