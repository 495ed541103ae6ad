package cli

import (
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"slices"

	"github.com/spf13/cobra"

	"parley/query/api"
	"parley/query/internal/cli/human"
	"parley/query/internal/cli/storageroot"
	"parley/query/internal/cli/terminal"
	"parley/query/internal/cli/transcript"
)

type verifyCommand struct {
	*app
	query    queryFlags
	selector selectorFlags
	json     bool
}

// verification is a conversation, or a session without a round, and what was found in it.
type verification struct {
	Service      string `json:"service,omitempty"`
	Conversation string `json:"conversation,omitempty"`
	Session      string `json:"session,omitempty"`
	api.Verification

	check func(context.Context) (api.Verification, error)
}

func (v *verification) String() string {
	switch {
	case v.Service != "":
		return fmt.Sprintf("conversation %s of %s", v.Conversation, v.Service)
	case v.Conversation != "":
		return "conversation " + v.Conversation
	}
	return "session " + v.Session
}

func newVerify(a *app) *cobra.Command {
	c := &verifyCommand{app: a}
	cmd := &cobra.Command{
		Use:   "verify [DIR | CONVERSATION]",
		Short: "Check digest chains and provider bodies, stored or in a local root",
		Long: `Check digest chains and provider bodies, list the problems, and exit with 1 if there
are any. Given a directory, it checks that Sessionizer storage root and needs no
server. Otherwise it checks every stored conversation that the flags select.`,
		Example: `  parley verify --service 'Claude Code'
  parley verify sample-flaky-test
  parley verify ./data`,
		Args: cobra.MatchAll(cobra.MaximumNArgs(1), func(cmd *cobra.Command, args []string) error {
			if len(args) == 0 {
				return nil
			}
			return takes("DIR or CONVERSATION")(cmd, args)
		}),
		RunE: func(cmd *cobra.Command, args []string) error {
			list, err := c.find(cmd.Context(), args)
			if err != nil {
				return err
			}
			return c.run(cmd.Context(), list)
		},
	}
	c.selector.declare(cmd)
	cmd.Flags().BoolVar(&c.json, "json", false, "print a JSON array with a report for each conversation")
	settings(cmd, c.query.declare)
	return cmd
}

func (c *verifyCommand) find(ctx context.Context, args []string) ([]*verification, error) {
	if len(args) == 0 {
		return c.findStored(ctx)
	}
	_, statErr := os.Stat(args[0])
	switch {
	case statErr == nil && c.selector.senderFlags == (senderFlags{}):
		return c.findLocal(args[0])
	case c.selector.conversation != "":
		return nil, errors.New("with --conversation, an argument must be a directory, and --service and --instance do not apply to it")
	}
	c.selector.conversation = args[0]
	list, err := c.findStored(ctx)
	if err != nil && statErr != nil && c.selector.senderFlags == (senderFlags{}) {
		err = fmt.Errorf("there is no directory %s, and as a conversation: %w", args[0], err)
	}
	return list, err
}

func (c *verifyCommand) findStored(ctx context.Context) (list []*verification, err error) {
	service, err := c.query.client()
	if err != nil {
		return nil, err
	}
	c.selector.conversation, _, err = c.lookUp(ctx, service, c.selector.filter(), c.selector.conversation)
	if err != nil {
		return nil, err
	}
	seen := map[api.Selector]bool{}
	for row, err := range service.List(ctx, api.ListRequest{SenderFilter: c.selector.filter(), Conversation: c.selector.conversation}) {
		if err != nil {
			return nil, err
		}
		if s := (api.Selector{Service: row.Service, Instance: c.selector.instance, Conversation: row.Conversation}); !seen[s] {
			seen[s] = true
			check := func(ctx context.Context) (api.Verification, error) { return service.Verify(ctx, s) }
			list = append(list, &verification{Service: s.Service, Conversation: s.Conversation, check: check})
		}
	}
	if len(list) == 0 && c.selector != (selectorFlags{}) {
		return nil, c.selector.explain(ctx, service, c.selector.conversation, withHint(errors.New("no stored conversation matches"), "'parley list' shows the ones that are stored."))
	}
	return list, nil
}

func (c *verifyCommand) findLocal(dir string) (list []*verification, err error) {
	listed, err := c.openRoot(dir)
	if err != nil {
		return nil, err
	}
	root := storageroot.NewVerifier(listed)
	for _, id := range root.Conversations() {
		list = append(list, &verification{Conversation: id, check: func(ctx context.Context) (api.Verification, error) { return root.Conversation(ctx, id) }})
	}
	for _, id := range root.LoneSessions() {
		list = append(list, &verification{Session: id, check: func(ctx context.Context) (api.Verification, error) { return root.Session(ctx, id) }})
	}
	if c.selector.conversation != "" {
		unchecked := slices.Concat(listed.LeftOut[storageroot.MetadataOnly], listed.LeftOut[storageroot.Trimmed])
		only, err := wholeID(c.selector.conversation, slices.Concat(root.Conversations(), unchecked))
		if err != nil {
			return nil, err
		}
		list = slices.DeleteFunc(list, func(v *verification) bool { return v.Conversation != only })
		if len(list) == 0 && !slices.Contains(unchecked, only) {
			return nil, fmt.Errorf("%s holds no round of conversation %s", dir, only)
		}
	}
	return list, nil
}

func (c *verifyCommand) run(ctx context.Context, list []*verification) error {
	bar := terminal.NewMeter(c.log)
	checked := []*verification{}
	defer bar.Clear()
	for i, v := range list {
		bar.Show(int64(i), int64(len(list)), fmt.Sprintf("Checked %s of %s", human.Number(i), human.Number(len(list))))
		var err error
		v.Verification, err = v.check(ctx)
		switch dial, _ := errors.AsType[*net.OpError](err); {
		case ctx.Err() != nil, dial != nil && dial.Op == "dial":
			return errors.Join(err, ctx.Err())
		case api.IsNotFound(err) && c.selector.conversation == "":
			continue // It has been removed since it was listed.
		case err != nil:
			v.Verification = api.Verification{Problems: []string{"it could not be checked: " + err.Error()}, ProblemCount: 1}
		}
		checked = append(checked, v)
		if v.Expired != nil && !c.json {
			bar.Clear()
			c.printExpired(v)
		}
		if v.ProblemCount > 0 && !c.json {
			bar.Clear()
			c.printProblems(v)
		}
	}
	bar.Clear()
	return c.printTotal(checked)
}

func (c *verifyCommand) printExpired(v *verification) {
	fmt.Fprintf(c.out, "The beginning of %s expired: retention %s.", terminal.SafeLine(v.String()), transcript.DescribeExpired(v.Expired))
	if n := v.Expired.ProviderBodies; n > 0 {
		fmt.Fprintf(c.out, " Without it, %s cannot be rebuilt.", human.Count(n, "later provider body"))
	}
	fmt.Fprintln(c.out)
}

func (c *verifyCommand) printProblems(v *verification) {
	fmt.Fprintln(c.out, c.out.Paint(terminal.Red, terminal.SafeLine(v.String())+":"))
	for _, problem := range v.Problems {
		fmt.Fprintln(c.out, "  "+terminal.SafeLine(problem))
	}
	if more := v.ProblemCount - len(v.Problems); more > 0 {
		fmt.Fprintf(c.out, "  and %s more; a report lists at most %s\n", human.Number(more), human.Number(api.MaxProblems))
	}
}

func (c *verifyCommand) printTotal(checked []*verification) error {
	var total api.Verification
	conversations := 0
	for _, v := range checked {
		total.Rounds += v.Rounds
		total.DataFiles += v.DataFiles
		total.ProviderBodies += v.ProviderBodies
		total.ProblemCount += v.ProblemCount
		if v.Conversation != "" {
			conversations++
		}
	}
	extent := fmt.Sprintf("%s: %s, %s and %s", human.Count(conversations, "conversation"), human.Count(total.Rounds, "round"),
		human.Count(total.DataFiles, "data file"), human.Count(total.ProviderBodies, "provider body"))
	if c.json {
		if err := c.out.PrintJSON(checked); err != nil {
			return err
		}
	}
	if total.ProblemCount > 0 {
		return fmt.Errorf("%s in %s", human.Count(total.ProblemCount, "problem"), extent)
	}
	if !c.json {
		fmt.Fprintf(c.out, "Verified %s.\n", extent)
	}
	return nil
}
