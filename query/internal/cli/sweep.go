package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"parley/query/internal/cli/human"
	"parley/query/internal/cli/terminal"
	"parley/query/internal/near"
	"parley/shared/audit"
	"parley/shared/config"
	"parley/shared/lifecycle"
	"parley/shared/store"
)

type sweepCommand struct {
	*app
	store                  storeFlags
	audit                  auditFlags
	eraser                 eraser
	service                string
	coldAfter, deleteAfter config.Retention
	byActivity, dryRun     bool
}

func newSweep(a *app) *cobra.Command {
	c := &sweepCommand{app: a}
	cmd := &cobra.Command{
		Use:   "sweep",
		Short: "Move idle conversations to the cold stage, or remove them",
		Long: `Move idle conversations to the cold stage, or remove them whole. A conversation
is idle from the last arrival of any of its files, from any instance, or with
--by-activity from the last time in them. It can be pushed again afterwards.
Every sweep also finishes the sweeps and deletions that were interrupted.`,
		Example: `  parley sweep --store sqlite:parley.db --delete-after 30d --dry-run
  parley sweep --store http://localhost:9200 --cold-after 7d --delete-after 90d`,
		Args: takes(),
		RunE: func(cmd *cobra.Command, _ []string) error { return c.run(cmd.Context()) },
	}
	settings(cmd, func(fs *pflag.FlagSet) {
		fs.Var(&c.coldAfter, "cold-after", "move a conversation to the cold stage once it has been idle this long, such as 30d; 0 is never")
		fs.Var(&c.deleteAfter, "delete-after", "remove a conversation once it has been idle this long, such as 30d; 0 is never")
		fs.BoolVar(&c.byActivity, "by-activity", false, "count idle time from a conversation's own last activity, however lately its files arrived")
		fs.BoolVar(&c.dryRun, "dry-run", false, "print what would change, and change nothing")
	})
	cmd.Flags().StringVar(&c.service, "service", "", "only the service of this `name`")
	c.audit.declare(cmd)
	c.eraser.declare(a, cmd)
	c.store.declare(cmd)
	return cmd
}

func (c *sweepCommand) run(ctx context.Context) error {
	if c.dryRun {
		return c.store.use(ctx, c.sweep)
	}
	run := audit.Event{Action: "sweep", Asked: []audit.Asked{{Service: c.service}}, Options: []string{
		"cold-after=" + c.coldAfter.String(), "delete-after=" + c.deleteAfter.String(), fmt.Sprint("by-activity=", c.byActivity),
	}}
	return c.change(ctx, &c.store, c.audit, run, func(ctx context.Context, s auditedStore) error { return c.sweep(ctx, s) })
}

func (c *sweepCommand) sweep(ctx context.Context, s store.Store) error {
	switch {
	case c.coldAfter == 0 && c.deleteAfter == 0:
		fmt.Fprintln(c.log, "Neither --cold-after nor --delete-after is set, so nothing is idle.")
	case c.deleteAfter > 0 && c.coldAfter >= c.deleteAfter:
		fmt.Fprintln(c.log, "--cold-after is not below --delete-after, so conversations are removed before they turn cold.")
	}
	// It is no error: retention may have removed the last of a service.
	hint, err := near.Sender(store.Sender{Service: c.service}, s.Senders(ctx, ""))
	if err != nil {
		return unfinished(fmt.Errorf("list the services: %w", err))
	}
	defer c.printHint(hint)

	bar := terminal.NewMeter(c.log)
	changes, freed := map[lifecycle.Action]int{}, int64(0)
	err = lifecycle.Sweep{
		Store: s, Service: c.service, ByActivity: c.byActivity, DryRun: c.dryRun,
		ColdBefore: c.coldAfter.Cutoff(), DeleteBefore: c.deleteAfter.Cutoff(),
		OnChange: func(change lifecycle.Change) {
			changes[change.Action]++
			freed += change.Bytes
			bar.Clear()
			fmt.Fprintln(c.out, terminal.SafeLine(c.describe(change)))
		},
		OnProgress: func(examined int) { bar.Show(0, 0, "Looked at "+human.Number(examined)+" conversations and sessions") },
	}.Run(ctx)
	bar.Clear()
	if err != nil {
		return unfinished(fmt.Errorf("the sweep stopped: %w", err))
	}
	c.printSummary(changes, freed)
	if c.dryRun {
		return nil
	}
	return c.eraser.afterSweep(ctx, s)
}

func (c *sweepCommand) describe(change lifecycle.Change) string {
	what := map[lifecycle.Action]string{
		lifecycle.Cooled:         "move to cold",
		lifecycle.Expired:        "remove conversation",
		lifecycle.ExpiredSession: "remove session",
		lifecycle.Resumed:        "finish removing",
	}[change.Action]
	if c.dryRun {
		what = "would " + what
	}
	line := fmt.Sprintf("%s %s of %s, idle since %s", what, shellWord(change.ID), shellWord(change.Service), change.IdleSince.Local().Format(human.ToTheMinute))
	if change.Bytes > 0 {
		line += ", " + human.Size(change.Bytes)
	}
	return line
}

func (c *sweepCommand) printSummary(changes map[lifecycle.Action]int, freed int64) {
	format := "Moved %s to the cold stage. Removed %s, and %s without a round.\n"
	if c.dryRun {
		format = "Would move %s to the cold stage. Would remove %s, and %s without a round.\n"
	}
	fmt.Fprintf(c.out, format, human.Count(changes[lifecycle.Cooled], "conversation"),
		human.Count(changes[lifecycle.Expired], "conversation"), human.Count(changes[lifecycle.ExpiredSession], "session"))
	if freed > 0 {
		fmt.Fprintf(c.out, "Their files come to %s before compression.\n", human.Size(freed))
	}
	if resumed := changes[lifecycle.Resumed]; resumed > 0 && !c.dryRun {
		fmt.Fprintf(c.out, "Finished %s that another run began.\n", human.Count(resumed, "removal"))
	}
}
