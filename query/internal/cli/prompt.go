package cli

import (
	"bytes"
	"cmp"
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"slices"

	"github.com/spf13/cobra"

	"parley/query/api"
	"parley/query/internal/cli/terminal"
	"parley/query/internal/cli/transcript"
	"parley/shared/format/providerbody"
	"parley/shared/format/sessionflow"
)

type promptCommand struct {
	*app
	source   conversationFlags
	response bool
}

func newPrompt(a *app) *cobra.Command {
	c := &promptCommand{app: a}
	cmd := &cobra.Command{
		Use:   "prompt LINK | CONVERSATION CALL",
		Short: "Print exactly what a model was sent in one call, or what it answered",
		Long: `Print the request of one model call, or its response. CALL is the id that
'parley view' shows beside "Agent", with or without its "call/". A LINK,
as 'parley show' takes it, names the call that made its step.

A file or a pipe gets the body byte for byte, but for credentials, which need --reveal.
A terminal gets it indented.

A request that continues a provider's thread holds only the new messages.
Standard error then names the call that it continues.`,
		Example: `  parley prompt sample-flaky-test call/msg_af19f4e05ffa8d9b | jq .system
  parley prompt sample-flaky-test msg_af19f4e05ffa8d9b --response`,
		Args: func(cmd *cobra.Command, args []string) error {
			if len(args) > 0 && api.IsLink(args[0]) {
				return takes("LINK")(cmd, args)
			}
			return takes("CONVERSATION", "CALL")(cmd, args)
		},
		RunE: func(cmd *cobra.Command, args []string) error { return c.run(cmd.Context(), args) },
	}
	cmd.Flags().BoolVar(&c.response, "response", false, "print the response in place of the request")
	a.offerReveal(cmd, &c.source.query)
	c.source.declare(cmd)
	return cmd
}

// findCall returns the model call that the arguments name, or that made the step that they name.
func (c *promptCommand) findCall(ctx context.Context, args []string) (t target, call *api.Node, err error) {
	const whereIDsAre = `'parley view' shows each call's id beside "Agent".`
	if t, err = c.source.findSteps(ctx, c.app, args); err != nil {
		return t, nil, err
	}
	if t.ID == "" && t.Row == 0 {
		return t, nil, withHint(errors.New("the link names no step"), whereIDsAre)
	}
	steps, err := t.read(ctx, 1)
	if api.IsNotFound(err) && len(args) == 2 {
		return t, nil, withHint(fmt.Errorf("conversation %s has no model call %s", t.Conversation, t.ID), whereIDsAre)
	}
	if err != nil {
		return t, nil, err
	}
	step := askedFor(&steps)
	if step == nil || step.Call == "" {
		what := cmp.Or(t.ID, fmt.Sprintf("the record at seq %d row %d", t.Seq, t.Row))
		return t, nil, withHint(fmt.Errorf("%s belongs to no model call of conversation %s", what, t.Conversation), whereIDsAre)
	}
	call, err = t.client.Node(ctx, t.Selector, step.Call)
	return t, call, err
}

func (c *promptCommand) run(ctx context.Context, args []string) error {
	t, call, err := c.findCall(ctx, args)
	if err != nil {
		return err
	}
	client, selector := t.client, t.Selector
	role := sessionflow.RoleRequest
	if c.response {
		role = sessionflow.RoleResponse
	}
	i := slices.IndexFunc(call.Bodies, func(b api.Body) bool { return b.Role == role })
	if i < 0 {
		return withHint(fmt.Errorf("no %s was captured for %s", role, call.ID),
			"A call has its bodies only if the Sessionizer collected provider bodies and could join them to it.")
	}
	body, err := client.Body(ctx, selector, call.Bodies[i].Ref)
	if err != nil {
		err = fmt.Errorf("read the %s of %s: %w", role, call.ID, err)
		if api.IsNotFound(err) {
			// The first error stands if this read fails too.
			if expired, _ := client.Expired(ctx, selector); expired != nil && expired.Seq > 0 {
				return withHint(err, "A body is made from earlier ones, and this conversation's beginning expired: retention %s.", transcript.DescribeExpired(expired))
			}
		}
		return err
	}
	if earlier := providerbody.Continues(body); earlier != "" && !c.response {
		fmt.Fprintf(c.log, "This request continues %s and holds only what is new. The model also saw that call's prompt and reply.\n",
			terminal.SafeLine(sessionflow.ID("call", earlier)))
	}
	var indented bytes.Buffer
	if c.out.Terminal && json.Indent(&indented, body, "", "  ") == nil {
		body = indented.Bytes()
	}
	return c.out.CopyExact(bytes.NewReader(body))
}
