package cli

import (
	"fmt"
	"slices"
	"strings"

	"github.com/spf13/cobra"

	"parley/query/api"
	"parley/query/internal/cli/transcript"
)

type showCommand struct {
	*app
	source conversationFlags
	json   bool
}

func newShow(a *app) *cobra.Command {
	c := &showCommand{app: a}
	cmd := &cobra.Command{
		Use:   "show LINK | [CONVERSATION] STEP",
		Short: "Print a step whole, with the instruction and the reasoning before it",
		Long: `Print a step whole: its arguments, result and diffs, after the instruction and
the reasoning that led to it.

LINK is an address from 'parley search', 'parley history' or the page. Put it in quotes.
A link to a talk or a conversation prints all its steps. The link's host is never
contacted: the step is read from --url.

STEP is the id of a step, a model call or a talk. A tool call's id needs no CONVERSATION.`,
		Example: `  parley show 'http://127.0.0.1:12800/?conversation=sample-flaky-test&service=Sample+Agent&seq=1&row=1'
  parley show sample-flaky-test call/msg_af19f4e05ffa8d9b`,
		Args: func(cmd *cobra.Command, args []string) error {
			if len(args) < 2 || api.IsLink(args[0]) {
				return takes("LINK or STEP")(cmd, args)
			}
			return takes("CONVERSATION", "STEP")(cmd, args)
		},
		RunE: c.run,
	}
	cmd.Flags().BoolVar(&c.json, "json", false, "print the steps as JSON")
	a.offerReveal(cmd, &c.source.query)
	c.source.declare(cmd)
	return cmd
}

func (c *showCommand) run(cmd *cobra.Command, args []string) error {
	t, err := c.source.findSteps(cmd.Context(), c.app, args)
	if err != nil {
		return err
	}
	steps, err := t.read(cmd.Context(), 0)
	if err != nil {
		return err
	}
	if c.json {
		return c.out.PrintJSON(steps)
	}
	if err := transcript.PrintSteps(c.out, &steps); err != nil {
		return err
	}
	step := askedFor(&steps)
	if step == nil {
		return nil
	}
	fmt.Fprintf(c.out, "\nIn the page:  %s\n", t.client.PageLink(steps.Link(step).Params()))
	if step.Prompt {
		_, err = fmt.Fprintf(c.out, "Its prompt:   %s\n", c.promptCommand(cmd, &t, step.Call))
	} else if step.Call != "" {
		_, err = fmt.Fprintln(c.out, "Its prompt:   not captured")
	}
	return err
}

// askedFor returns the last step that is no context, or nil unless all those share a model call or a record.
func askedFor(steps *api.Steps) *api.Step {
	asked := slices.DeleteFunc(slices.Clone(steps.Steps), func(s api.Step) bool { return s.Context })
	if len(asked) == 0 {
		return nil
	}
	last := &asked[len(asked)-1]
	for _, s := range asked {
		if (s.Call == "" || s.Call != last.Call) && (s.Seq != last.Seq || s.Row != last.Row) {
			return nil
		}
	}
	return last
}

// promptCommand repeats the flags that were typed to reach the service, but no credential.
func (c *showCommand) promptCommand(cmd *cobra.Command, t *target, call string) string {
	of := t.Selector
	words := []string{"parley", "prompt", of.Conversation, call, "--service", of.Service}
	if of.Instance != "" {
		words = append(words, "--instance", of.Instance)
	}
	for _, name := range []string{"url", "ca-file", "config"} {
		if flag := cmd.Flags().Lookup(name); flag != nil && flag.Changed {
			value := flag.Value.String()
			if name == "url" {
				value = strings.TrimSuffix(t.client.PageLink(nil), "/?")
			}
			words = append(words, "--"+name, value)
		}
	}
	return commandLine(words...)
}
