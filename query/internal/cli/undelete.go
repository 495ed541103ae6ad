package cli

import (
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"parley/query/internal/cli/human"
	"parley/query/internal/cli/terminal"
	"parley/shared/lifecycle"
	"parley/shared/store"
)

type undeleteCommand struct {
	*app
	store    storeFlags
	selector selectorFlags
	audit    auditFlags
}

func newUndelete(a *app) *cobra.Command {
	c := &undeleteCommand{app: a}
	cmd := &cobra.Command{
		Use:   "undelete --service S [--instance I] [--conversation C]",
		Short: "Let what was deleted be pushed again",
		Long: `Lift the tombstones that 'parley delete' left, so that the sender's copy can be
pushed again. It brings no file back, and first finishes an interrupted deletion.`,
		Example: `  parley undelete --store sqlite:parley.db --service 'Claude Code' --conversation 0f3c9a`,
		RunE: func(cmd *cobra.Command, _ []string) error {
			return c.change(cmd.Context(), &c.store, c.audit, c.selector.event("undelete"), c.run)
		},
	}
	c.selector.declareForRemoval(cmd)
	c.audit.declare(cmd)
	c.store.declare(cmd)
	return cmd
}

func (c *undeleteCommand) run(ctx context.Context, s auditedStore) error {
	id, err := c.selector.wholeConversation(ctx, s, func(h *store.Head) bool { return h.Removal != store.Live })
	if err != nil {
		return err
	}
	if id != c.selector.conversation {
		c.selector.takeWhole(c.out, id)
		if err := c.confirm(ctx, "Let it be pushed again?", "nothing was lifted", "Give the whole id, and undelete does not ask."); err != nil {
			return err
		}
	}
	lifted, err := lifecycle.Undelete(ctx, s, c.selector.forLifecycle(), func() { fmt.Fprintln(c.log, "Finishing an interrupted deletion first…") })
	switch {
	case errors.Is(err, lifecycle.ErrBarredForAll):
		return withHint(err, "Leave out --instance to lift that.")
	case err != nil && !errors.Is(err, lifecycle.ErrNoMatch):
		return unfinished(fmt.Errorf("lift the tombstones: %w", err))
	case lifted == 0:
		fmt.Fprintf(c.out, "There is no tombstone for %s.\n", &c.selector)
		// That is no failure, since an earlier run may have lifted the sender's last trace.
		if err := c.selector.unknownSender(ctx, s); err != nil {
			fmt.Fprintln(c.log, "parley:", terminal.SafeLine(err.Error()))
		}
	default:
		fmt.Fprintf(c.out, "Lifted %s. asz never sends a file twice, so send its copy with 'parley push'.\n", human.Count(lifted, "tombstone"))
	}
	return nil
}
