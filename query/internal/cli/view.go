package cli

import (
	"context"
	"errors"
	"fmt"
	"strings"

	"github.com/spf13/cobra"

	"parley/query/api"
	"parley/query/internal/cli/transcript"
	"parley/query/internal/cli/zone"
)

type viewCommand struct {
	*app
	source           conversationFlags
	full, json, yaml bool
	markdown         bool
	talk, zone       string
}

func newView(a *app) *cobra.Command {
	c := &viewCommand{app: a}
	cmd := &cobra.Command{
		Use:   "view CONVERSATION",
		Short: "Print a conversation as a transcript, a report in Markdown, or its asz.view document",
		Long: `Print a conversation's summary and transcript, or its asz.view document.
A unique beginning of the id will do. --service is needed only where several
services hold the id.

--markdown gives a report for an incident: every step, with each text whole up to
1 MiB, and the person, the times, the verification state and the digest.`,
		Example: `  parley view sample-flaky-test
  parley view sample-flaky-test --full | less
  parley view sample-flaky-test --markdown --talk 1 > report.md
  parley view sample-flaky-test --json | jq .summary`,
		Args: cobra.MatchAll(takes("CONVERSATION"), func(cmd *cobra.Command, _ []string) error {
			switch fs := cmd.Flags(); {
			case !c.markdown && (fs.Changed("talk") || fs.Changed("timezone")):
				return errors.New("--talk and --timezone go with --markdown")
			case fs.Changed("talk") && strings.TrimSpace(c.talk) == "":
				return errors.New("--talk is empty")
			}
			return nil
		}),
		RunE: func(cmd *cobra.Command, args []string) error { return c.run(cmd.Context(), args[0]) },
	}
	fs := cmd.Flags()
	fs.BoolVar(&c.full, "full", false, "also print diffs, and all that the document has of arguments, results and injected text")
	fs.BoolVar(&c.json, "json", false, "print the document as JSON")
	fs.BoolVar(&c.yaml, "yaml", false, "print the document as YAML")
	fs.BoolVar(&c.markdown, "markdown", false, "print a report in Markdown")
	fs.StringVar(&c.talk, "talk", "", "report only this `talk`: its number in the transcript and the page, its id, or the id of one of its steps")
	fs.StringVar(&c.zone, "timezone", "", "the `zone` of the report's times (default: yours)")
	a.offerReveal(cmd, &c.source.query)
	c.source.declare(cmd)
	cmd.MarkFlagsMutuallyExclusive("full", "json", "yaml", "markdown")
	return cmd
}

func (c *viewCommand) run(ctx context.Context, id string) error {
	client, selector, err := c.source.find(ctx, c.app, id)
	if err != nil {
		return err
	}
	if c.markdown {
		return c.report(ctx, client, selector)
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

func (c *viewCommand) report(ctx context.Context, client *api.Client, of api.Selector) error {
	req := api.MarkdownRequest{Selector: of, Talk: strings.TrimSpace(c.talk), Timezone: strings.TrimSpace(c.zone)}
	// Without a zone that the service knows, the report is in UTC, and says so.
	if local, err := zone.Local(); err == nil && req.Timezone == "" {
		req.Timezone = local.String()
	}
	report, err := client.OpenMarkdown(ctx, req)
	if err != nil {
		return err
	}
	defer report.Close()
	if err := c.out.CopyExact(report); err != nil {
		return fmt.Errorf("the report is incomplete: %w", err)
	}
	return nil
}
