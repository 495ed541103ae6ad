package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"parley/query/internal/cli/human"
	"parley/query/internal/cli/terminal"
	"parley/shared/lifecycle"
	"parley/shared/secrets"
	"parley/shared/store"
)

// maxPlanRows bounds the conversations that a deletion names before it asks.
const maxPlanRows = 50

type deleteCommand struct {
	*app
	store    storeFlags
	selector selectorFlags
	audit    auditFlags
	eraser   eraser
	yes      bool
	list     bool
	replay   string
}

func newDelete(a *app) *cobra.Command {
	c := &deleteCommand{app: a}
	cmd := &cobra.Command{
		Use:   "delete --service S [--instance I] [--conversation C]",
		Short: "Delete a conversation, or all that a sender has stored",
		Long: `Delete a conversation, or without --conversation all that one instance has stored.
It shows what will go and asks first. Ingest rejects those files from then on,
until 'parley undelete'. An interrupted deletion is finished by running it again.
Keep what --list prints, and --replay it after a restore.`,
		Example: `  parley delete --store sqlite:parley.db --service 'Claude Code' --conversation 0f3c9a
  parley delete --store sqlite:parley.db --service 'Claude Code' --instance me@laptop --yes --reason HR-1042
  parley delete --store sqlite:parley.db --list > deletions.jsonl
  parley delete --store sqlite:parley.db --replay deletions.jsonl`,
		RunE: func(cmd *cobra.Command, _ []string) error {
			switch {
			case c.list:
				return c.printList(cmd.Context())
			case c.replay != "":
				return c.replayFile(cmd.Context())
			}
			return c.change(cmd.Context(), &c.store, c.audit, c.selector.event("delete"), c.run)
		},
	}
	c.selector.declareForRemoval(cmd)
	cmd.Flags().BoolVarP(&c.yes, "yes", "y", false, "do not ask; --conversation must then be a whole id")
	c.declareReplay(cmd)
	c.audit.declare(cmd)
	c.eraser.declare(a, cmd)
	c.store.declare(cmd)
	return cmd
}

func (c *deleteCommand) run(ctx context.Context, s auditedStore) error {
	id, err := c.selector.wholeConversation(ctx, s, func(*store.Head) bool { return true })
	if err != nil {
		return err
	}
	if id != c.selector.conversation {
		if c.yes {
			return withHint(fmt.Errorf("--yes takes a whole id, and %s is only the beginning of %s", shellWord(c.selector.conversation), shellWord(id)), "Nothing was deleted.")
		}
		c.selector.takeWhole(c.out, id)
	}
	selector := c.selector.forLifecycle()
	plan, err := lifecycle.PlanDeletion(ctx, s, selector)
	if errors.Is(err, lifecycle.ErrNoMatch) {
		return c.deleteExpired(ctx, s)
	}
	if err != nil {
		return err
	}
	others, err := lifecycle.OtherInstances(ctx, s, selector)
	if err != nil {
		return err
	}
	return c.carryOut(ctx, s, plan, func(progress lifecycle.Progress) error { return lifecycle.Delete(ctx, s, selector, progress) }, func() {
		c.printDeleted()
		c.printOthers(others)
	})
}

// deleteExpired bars and erases a conversation that retention has removed. The disk, a
// backup and its sender may all still hold it.
func (c *deleteCommand) deleteExpired(ctx context.Context, s auditedStore) error {
	service, id := c.selector.service, c.selector.conversation
	expiries, err := s.GetExpiries(ctx, []store.ExpiryKey{{Service: service, Format: store.SessionFlow, Owner: id}, {Service: service, Format: store.SessionData, Owner: id}})
	if err != nil {
		return err
	}
	if expiries[0].Through+expiries[1].Through == 0 || c.selector.instance != "" {
		return cmp.Or(c.selector.unknownSender(ctx, s), c.selector.nothingStored())
	}
	fmt.Fprintf(c.out, "Retention has removed %s. Deleting it keeps it from coming back.\n", terminal.SafeLine(shellWord(id)))
	return c.carryOut(ctx, s, lifecycle.Plan{}, func(progress lifecycle.Progress) error {
		return lifecycle.Replay(ctx, s, []lifecycle.Deletion{{Service: service, Instance: store.EveryInstance, Conversation: id, Sessions: []string{id}}}, progress)
	}, c.printDeleted)
}

func (c *deleteCommand) printDeleted() {
	fmt.Fprintf(c.out, "Deleted. Ingest rejects these files until: parley undelete %s %s\n", &c.selector, c.store.typed())
}

// carryOut shows the plan, asks, deletes, and reports that.
func (c *deleteCommand) carryOut(ctx context.Context, s auditedStore, plan lifecycle.Plan, remove func(lifecycle.Progress) error, report func()) error {
	for _, h := range plan.Heads[:min(len(plan.Heads), maxPlanRows)] {
		s.trail.add(&s.trail.disclosed, "list", h.Sender, h.Conversation, "")
	}
	if err := c.printPlan(plan, maskingRules(ctx, s)); err != nil {
		return err
	}
	if !c.yes {
		if err := c.confirm(ctx, "Delete for good?", "nothing was deleted", "Pass --yes to delete without being asked."); err != nil {
			return err
		}
	}

	bar := terminal.NewMeter(c.log)
	err := remove(func(done, total int) {
		if done == 0 {
			fmt.Fprintf(c.log, "Hidden from every read. Deleting %s…\n", human.Count(plan.DataFiles+plan.Rounds, "file"))
		}
		bar.Show(int64(done), int64(total), fmt.Sprintf("Emptied %s of %s conversations and sessions", human.Number(done), human.Number(total)))
	})
	bar.Clear()
	if err != nil {
		return unfinished(fmt.Errorf("the deletion stopped: %w", err))
	}
	report()
	return c.eraser.afterDeletion(ctx, s)
}

// maskingRules returns the rules of ingest, or else the built-in ones: a title is not worth failing a deletion for.
func maskingRules(ctx context.Context, s store.Store) *secrets.Rules {
	stored, _ := s.SecretRules(ctx)
	rules, _ := secrets.Parse(stored.File)
	return cmp.Or(rules, secrets.Default())
}

func (c *deleteCommand) printPlan(plan lifecycle.Plan, rules *secrets.Rules) error {
	if len(plan.Heads) > 0 {
		t := &terminal.Table{Columns: []terminal.Column{{Title: "CONVERSATION"}, {Title: "INSTANCE"}, {Title: "LAST ARRIVAL"}, {Title: "ROUND", Number: true}, {Title: "TITLE"}}}
		for _, h := range plan.Heads[:min(len(plan.Heads), maxPlanRows)] {
			t.Add(h.Conversation, h.Instance, h.LastArrival.Local().Format(human.ToTheMinute), human.Number(h.Round), rules.MaskText(h.Summary.Title))
		}
		if err := t.Print(c.out); err != nil {
			return err
		}
	}
	if more := len(plan.Heads) - maxPlanRows; more > 0 {
		fmt.Fprintf(c.out, "and %s more\n", human.Number(more))
	}
	why := "another conversation names it"
	if c.replay != "" {
		why = "the list does not delete it"
	}
	for _, session := range plan.Spared {
		fmt.Fprintf(c.out, "Session %s stays, because %s.\n", terminal.SafeLine(session), why)
	}
	if plan.Expired > 0 {
		fmt.Fprintf(c.out, "To take off the usage that retention kept: the names of %s.\n", human.Count(plan.Expired, "expired session"))
	}
	fmt.Fprintf(c.out, "To delete: %s, and %s of %s (%s).\n",
		human.Count(plan.Rounds, "round"), human.Count(plan.DataFiles, "data file"), human.Count(plan.Sessions, "session"), human.Size(plan.Bytes))
	return nil
}
