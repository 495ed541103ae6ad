package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"parley/query/api"
	"parley/query/internal/cli/transcript"
)

type viewCommand struct {
	*app
	source           conversationFlags
	full, json, yaml bool
}

func newView(a *app) *cobra.Command {
	c := &viewCommand{app: a}
	cmd := &cobra.Command{
		Use:   "view CONVERSATION",
		Short: "Print a conversation as a transcript, or as its asz.view document",
		Long: `Print a conversation's summary and transcript, or its asz.view document.
A unique beginning of the id will do. --service is needed only where several
services hold the id.`,
		Example: `  parley view sample-flaky-test
  parley view sample-flaky-test --full | less
  parley view sample-flaky-test --json | jq .summary`,
		Args: takes("CONVERSATION"),
		RunE: func(cmd *cobra.Command, args []string) error { return c.run(cmd.Context(), args[0]) },
	}
	fs := cmd.Flags()
	fs.BoolVar(&c.full, "full", false, "also print diffs, and all that the document has of arguments, results and injected text")
	fs.BoolVar(&c.json, "json", false, "print the document as JSON")
	fs.BoolVar(&c.yaml, "yaml", false, "print the document as YAML")
	a.offerReveal(cmd, &c.source.query)
	c.source.declare(cmd)
	cmd.MarkFlagsMutuallyExclusive("full", "json", "yaml")
	return cmd
}

func (c *viewCommand) run(ctx context.Context, id string) error {
	client, selector, err := c.source.find(ctx, c.app, id)
	if err != nil {
		return err
	}
	if !c.json && !c.yaml {
		doc, err := client.View(ctx, selector)
		if err == nil {
			err = client.ReadParts(ctx, selector, doc)
		}
		if err != nil {
			return err
		}
		return transcript.Print(c.out, selector, c.source.found, doc, c.full)
	}
	mediaType := api.ViewJSON
	if c.yaml {
		mediaType = api.ViewYAML
	}
	document, err := client.OpenView(ctx, selector, mediaType)
	if err != nil {
		return err
	}
	defer document.Close()
	if err := c.out.CopyExact(document); err != nil {
		return fmt.Errorf("the document is incomplete: %w", err)
	}
	return nil
}
