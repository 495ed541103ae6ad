package cli

import (
	"bufio"
	"context"
	"errors"
	"fmt"
	"os"
	"strings"

	"github.com/spf13/cobra"

	"parley/query/internal/cli/human"
	"parley/query/internal/cli/terminal"
	"parley/shared/lifecycle"
	"parley/shared/store"
)

// maxPlanRows bounds the conversations that a deletion names before it asks.
const maxPlanRows = 50

type deleteCommand struct {
	*app
	store    storeFlags
	selector selectorFlags
	yes      bool
}

func newDelete(a *app) *cobra.Command {
	c := &deleteCommand{app: a}
	cmd := &cobra.Command{
		Use:   "delete --service S [--instance I] [--conversation C]",
		Short: "Delete a conversation, or all that a sender has stored",
		Long: `Delete a conversation, or without --conversation all that one instance has stored.
It shows what will go and asks first. Ingest rejects those files from then on,
until 'parley undelete'. An interrupted deletion is finished by running it again.`,
		Example: `  parley delete --store sqlite:parley.db --service 'Claude Code' --conversation 0f3c9a
  parley delete --store sqlite:parley.db --service 'Claude Code' --instance me@laptop --yes`,
		RunE: func(cmd *cobra.Command, _ []string) error { return c.store.use(cmd.Context(), c.run) },
	}
	c.selector.declareForRemoval(cmd)
	cmd.Flags().BoolVarP(&c.yes, "yes", "y", false, "do not ask")
	c.store.declare(cmd)
	return cmd
}

func (c *deleteCommand) run(ctx context.Context, s store.Store) error {
	plan, err := lifecycle.PlanDeletion(ctx, s, c.selector.forLifecycle())
	if errors.Is(err, lifecycle.ErrNoMatch) {
		return c.selector.nothingStored()
	}
	if err != nil {
		return err
	}
	if err := c.printPlan(plan); err != nil {
		return err
	}
	if !c.yes {
		if err := c.confirm(ctx); err != nil {
			return err
		}
	}

	bar := terminal.NewMeter(c.log)
	err = lifecycle.Delete(ctx, s, c.selector.forLifecycle(), func(done, total int) {
		if done == 0 {
			fmt.Fprintf(c.log, "Hidden from every read. Deleting %s…\n", human.Count(plan.DataFiles+plan.Rounds, "file"))
		}
		showEmptied(bar, done, total)
	})
	bar.Clear()
	if err != nil {
		return unfinished(fmt.Errorf("the deletion stopped: %w", err))
	}
	fmt.Fprintf(c.out, "Deleted. Ingest rejects these files until: parley undelete %s\n", &c.selector)
	return nil
}

func showEmptied(bar *terminal.Meter, done, total int) {
	bar.Show(int64(done), int64(total), fmt.Sprintf("Emptied %s of %s conversations and sessions", human.Number(done), human.Number(total)))
}

func (c *deleteCommand) printPlan(plan lifecycle.Plan) error {
	if len(plan.Heads) > 0 {
		t := &terminal.Table{Columns: []terminal.Column{{Title: "CONVERSATION"}, {Title: "INSTANCE"}, {Title: "LAST ARRIVAL"}, {Title: "ROUND", Number: true}, {Title: "TITLE"}}}
		for _, h := range plan.Heads[:min(len(plan.Heads), maxPlanRows)] {
			t.Add(h.Conversation, h.Instance, h.LastArrival.Local().Format(human.ToTheMinute), human.Number(h.Round), h.Summary.Title)
		}
		if err := t.Print(c.out); err != nil {
			return err
		}
	}
	if more := len(plan.Heads) - maxPlanRows; more > 0 {
		fmt.Fprintf(c.out, "and %s more\n", human.Number(more))
	}
	for _, session := range plan.Spared {
		fmt.Fprintf(c.out, "Session %s stays, because another conversation names it.\n", terminal.SafeLine(session))
	}
	fmt.Fprintf(c.out, "To delete: %s, and %s of %s (%s).\n",
		human.Count(plan.Rounds, "round"), human.Count(plan.DataFiles, "data file"), human.Count(plan.Sessions, "session"), human.Size(plan.Bytes))
	return nil
}

func (c *deleteCommand) confirm(ctx context.Context) error {
	fmt.Fprint(c.log, "Delete for good? [y/N] ")
	lines := make(chan string, 1)
	// A read of standard input cannot be interrupted, so this goroutine may never end.
	go func() {
		line, _ := bufio.NewReader(os.Stdin).ReadString('\n')
		lines <- line
	}()
	var line string
	select {
	case <-ctx.Done():
	case line = <-lines:
	}
	if !c.log.Terminal || !strings.HasSuffix(line, "\n") {
		fmt.Fprintln(c.log)
	}
	switch answer := strings.ToLower(strings.TrimSpace(strings.TrimPrefix(line, "\ufeff"))); {
	case answer == "y", answer == "yes":
		return nil
	case line == "":
		return withHint(errors.New("no answer came, so nothing was deleted"), "Pass --yes to delete without being asked.")
	}
	return errors.New("nothing was deleted")
}
