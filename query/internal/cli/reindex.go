package cli

import (
	"context"
	"fmt"

	"github.com/spf13/cobra"

	"parley/query/internal/cli/human"
	"parley/query/internal/cli/terminal"
	"parley/shared/index"
	"parley/shared/store/connect"
)

type reindexCommand struct {
	*app
	store      storeFlags
	acceptLoss bool
}

func newReindex(a *app) *cobra.Command {
	c := &reindexCommand{app: a}
	cmd := &cobra.Command{
		Use:   "reindex",
		Short: "Rebuild lists, search and usage from the stored files",
		Long: `Rebuild all that is derived from the stored files: the list's rows, search entries
and usage rows. Arrivals, stages and tombstones stay as they are. The services can
keep running; while a session is being rebuilt, their answers say that the index
is behind. It also makes a lost index again. An interrupted run is finished by
running it again.`,
		Example: `  parley reindex --store sqlite:parley.db
  parley reindex --store http://localhost:9200`,
		Args: takes(),
		RunE: func(cmd *cobra.Command, _ []string) error { return c.run(cmd.Context()) },
	}
	cmd.Flags().BoolVar(&c.acceptLoss, "accept-loss", false, "if the index of files or of rounds is lost, make it again empty; what it held stays lost")
	c.store.declare(cmd)
	settings(cmd, c.store.DeclareIndices)
	return cmd
}

func (c *reindexCommand) run(ctx context.Context) error {
	// The store is opened without its check, which fails on a lost index that reindex can rebuild.
	s, err := c.store.Open(connect.Options{})
	if err != nil {
		return err
	}
	defer s.Close()
	bar := terminal.NewMeter(c.log)
	done, err := index.Reindex(ctx, s, index.Tables(), c.acceptLoss, func(p index.Progress) {
		bar.Show(int64(p.Sessions+p.Conversations), int64(p.AllSessions+p.AllConversations), fmt.Sprintf("Rebuilt %s of %s (%s) and %s of %s",
			human.Number(p.Sessions), human.Count(p.AllSessions, "session"), human.Count(p.Files, "file"), human.Number(p.Conversations), human.Count(p.AllConversations, "conversation")))
	})
	bar.Clear()
	switch {
	case err != nil && done == index.Progress{}:
		return c.store.unopened(err)
	case err != nil:
		return unfinished(fmt.Errorf("not all was rebuilt:\n%w", err))
	}
	fmt.Fprintf(c.out, "Rebuilt %s and %s from %s. Heads and session documents repaired: %s.\n", human.Count(done.Conversations, "conversation"),
		human.Count(done.Sessions, "session"), human.Count(done.Files, "data file"), human.Number(done.Repaired))
	return nil
}
