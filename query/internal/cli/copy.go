package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"parley/query/internal/cli/human"
	"parley/query/internal/cli/terminal"
	"parley/query/internal/cli/transfer"
	"parley/shared/audit"
	"parley/shared/store"
	"parley/shared/store/connect"
)

// ofTarget turns the name of a store's flag into that of the target's, in any text.
var ofTarget = strings.NewReplacer("--store", "--to", "--index-", "--to-index-")

type copyCommand struct {
	*app
	from, to storeFlags
	audit    auditFlags
	eraser   eraser
}

func newCopy(a *app) *cobra.Command {
	c := &copyCommand{app: a}
	cmd := &cobra.Command{
		Use:   "copy --store FROM --to TO",
		Short: "Copy a whole installation to another store",
		Long: `Copy every file to another store, with arrivals, stages, deletions, rejections and
what retention removed, and check that the target holds it all. The source is only
read. Both stores may be in use, and each run copies what the target still lacks:
copy, point ingest at the target, and copy again. The target takes no setting from
the source, and ingest fills its search and usage.`,
		Example: `  parley copy --store sqlite:parley.db --to http://localhost:9200
  parley copy --store http://localhost:9200 --to http://localhost:9200 --to-index-prefix wide --to-index-shards 8`,
		Args: takes(),
		RunE: func(cmd *cobra.Command, _ []string) error { return c.run(cmd.Context()) },
	}
	c.from.declare(cmd)
	settings(cmd, c.declareTarget)
	c.audit.declare(cmd)
	c.eraser.declare(a, cmd)
	return cmd
}

func (c *copyCommand) declareTarget(fs *pflag.FlagSet) {
	own := pflag.NewFlagSet("", pflag.ContinueOnError)
	own.SortFlags = false
	c.to.Declare(own)
	c.to.DeclareIndices(own)
	own.VisitAll(func(f *pflag.Flag) {
		fs.Var(f.Value, ofTarget.Replace("--" + f.Name)[2:], "for the target: "+ofTarget.Replace(f.Usage))
	})
}

func (c *copyCommand) run(ctx context.Context) error {
	run := audit.Event{Action: "copy", Revealed: true, Options: []string{"store=" + c.from.Place(), "to=" + c.to.Place()}}
	return c.audited(ctx, c.audit, run, func(t *trail) error {
		to, err := c.to.Open(connect.Options{})
		if err != nil {
			return errors.New(ofTarget.Replace(err.Error()))
		}
		return cmp.Or(c.copyTo(ctx, auditedStore{to, t}), to.Close())
	})
}

func (c *copyCommand) copyTo(ctx context.Context, to store.Store) error {
	from, err := c.from.open(ctx, connect.Options{ReadOnly: true})
	if err != nil {
		return err
	}
	defer from.Close()
	if err := c.prepare(ctx, to); err != nil {
		return err
	}
	bar := terminal.NewMeter(c.log)
	result, err := transfer.Copy(ctx, from, to, func(p transfer.Progress) { showCopied(bar, p) })
	bar.Clear()
	if err != nil {
		return unfinished(fmt.Errorf("the copy stopped: %w", err))
	}
	if result.Deleted {
		fmt.Fprintln(c.out, "Deleted from the target what the source has deleted.")
		if err := c.eraser.afterDeletion(ctx, to); err != nil {
			return err
		}
	}
	return c.report(result)
}

// prepare gives the target its schema, once it is known not to be the source.
func (c *copyCommand) prepare(ctx context.Context, to store.Store) error {
	same, err := c.from.Same(ctx, &c.to.Settings)
	if same {
		return withHint(fmt.Errorf("the target %s is the source", c.to.Place()), "Give another --to, or on the same cluster another --to-index-prefix.")
	}
	if err == nil {
		err = to.Migrate(ctx)
	}
	if err == nil {
		err = checkUsable(ctx, to)
	}
	if err != nil {
		return withHint(fmt.Errorf("prepare the target %s: %s", c.to.Place(), ofTarget.Replace(err.Error())),
			"The target has settings of its own, such as --to-user and --to-ca-file.")
	}
	if c.to.Shards == connect.Defaults("").Shards {
		return nil
	}
	problems, err := to.Inspect(ctx)
	for _, p := range problems {
		if strings.HasPrefix(p.Detail, "--index-shards") {
			return withHint(errors.New(ofTarget.Replace(p.Detail)), "Give another --to-index-prefix, and start no ingest on it before the copy.")
		}
	}
	return err
}

func showCopied(bar *terminal.Meter, p transfer.Progress) {
	verb := "Copying"
	if p.Pass > 1 {
		verb = "Checking"
	}
	bar.Show(int64(p.Done), int64(p.Total), fmt.Sprintf("%s: %s of %s conversations and sessions; %s copied", verb, human.Number(p.Done), human.Number(p.Total), filesAndSize(p.Copied)))
}

func filesAndSize(a transfer.Amount) string {
	return fmt.Sprintf("%s (%s)", human.Count(a.Files, "file"), human.Size(a.Bytes))
}

func (c *copyCommand) report(r transfer.Result) error {
	fmt.Fprintf(c.out, "Copied %s to %s.\n", filesAndSize(r.Copied), terminal.SafeLine(c.to.Place()))
	if r.Removed.Files > 0 {
		fmt.Fprintf(c.out, "Left out %s that the target has deleted or expired.\n", filesAndSize(r.Removed))
	}
	// A conversation and its session often have one id, and so one fault.
	told := map[string]bool{}
	for _, fault := range r.Faults {
		if !told[fault.Error()] {
			told[fault.Error()] = true
			fmt.Fprintln(c.log, "Not copied:", terminal.SafeLine(fault.Error()))
		}
	}
	for _, d := range r.Conflicts {
		fmt.Fprintln(c.log, "Deleted in the source, but pushed to the target since, so it stays there:", deletionLine(d))
	}
	switch {
	case len(r.Faults) > 0:
		return withHint(errors.New("the target holds everything but what is named above"), "Mend that, and run this again.")
	case len(r.Conflicts) > 0:
		return withHint(fmt.Errorf("the target holds everything but %s", human.Count(len(r.Conflicts), "deletion")),
			"Run 'parley delete' on the target, or 'parley undelete' on the source.")
	case r.Settled:
		fmt.Fprintf(c.out, "Checked: the target holds everything, %s and %s.\n", filesAndSize(r.Held), human.Count(r.Deletions, "deletion"))
	default:
		fmt.Fprintf(c.out, "The stores are still changing. The target holds the %s that the last check found. Point ingest at it, and run this again.\n", filesAndSize(r.Held))
	}
	if r.Copied.Files > 0 {
		fmt.Fprintln(c.out, "Search and usage there say 'behind' until parley-ingest has indexed the files.")
	}
	return nil
}
