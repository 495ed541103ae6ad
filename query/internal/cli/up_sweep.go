package cli

import (
	"context"
	"errors"
	"fmt"
	"time"

	"parley/query/internal/cli/terminal"
	"parley/shared/config"
	"parley/shared/when"
)

// keepSweeping runs the sweep until the context ends, if it has a duration: now, and then
// every hour, or as often as a shorter duration asks. A failed sweep stops no service.
func (c *upCommand) keepSweeping(ctx context.Context) error {
	every, wanted := time.Hour, false
	for _, name := range []string{"cold-after", "delete-after"} {
		if idle, _ := when.ParseAge(c.setting(name)); idle > 0 {
			every, wanted = min(every, max(idle, time.Second)), true
		}
	}
	if !wanted {
		return nil
	}
	if err := errors.Join(c.sweep.Flags().Set("store", c.store), c.sweep.Flags().Set("reason", "the schedule of parley up")); err != nil {
		return err
	}
	c.sweep.SetContext(ctx)
	fmt.Fprintf(c.log, "\nSweeping now, and every %s.\n", config.Retention(every))
	for {
		if err := c.sweep.RunE(c.sweep, nil); err != nil && ctx.Err() == nil {
			fmt.Fprintln(c.log, "parley:", terminal.SafeText(err.Error()))
		}
		select {
		case <-ctx.Done():
			return nil
		case <-time.After(every):
		}
	}
}
