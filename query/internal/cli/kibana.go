package cli

import (
	"context"
	"errors"
	"fmt"
	"net/http"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"parley/query/internal/cli/human"
	"parley/query/internal/cli/kibana"
	"parley/shared/store/connect"
)

type kibanaCommand struct {
	*app
	prefix string
	server kibana.Server
	access accessFlags
}

func newKibana(a *app) *cobra.Command {
	c := &kibanaCommand{app: a}
	cmd := &cobra.Command{
		Use:   "kibana",
		Short: "Print Kibana's data views, searches and dashboard, or import them",
		Long: `Print the saved objects for Kibana, or with --kibana-url import them. Importing
again replaces them. Kibana reads the store itself, so neither tokens nor --hide
apply there.`,
		Example: `  parley kibana > parley.ndjson
  PARLEY_KIBANA_PASSWORD=… parley kibana --kibana-url https://kibana.example.com --kibana-user elastic`,
		Args: takes(),
		RunE: func(cmd *cobra.Command, _ []string) error { return c.run(cmd.Context()) },
	}
	settings(cmd, func(fs *pflag.FlagSet) {
		fs.StringVar(&c.prefix, "index-prefix", connect.Defaults("").IndexPrefix, "the `prefix` that parley-ingest has")
		fs.StringVar(&c.server.URL, "kibana-url", "", "`address` of the Kibana to import into, with any base path")
		fs.StringVar(&c.server.Space, "kibana-space", "", "`id` of the space to import into (default: the default space)")
		fs.StringVar(&c.server.User, "kibana-user", "", "user `name` for Kibana")
		fs.StringVar(&c.server.Password, "kibana-password", "", "`password` of --kibana-user; in PARLEY_KIBANA_PASSWORD, a process list does not show it")
		fs.StringVar(&c.server.APIKey, "kibana-api-key", "", "API `key` in its encoded form, in place of a user and password")
		fs.StringVar(&c.access.caFile, "ca-file", "", "PEM `file` of the authorities to trust, in place of the system's")
	})
	return cmd
}

func (c *kibanaCommand) run(ctx context.Context) error {
	objects, err := kibana.Objects(c.prefix)
	if err != nil {
		return fmt.Errorf("--index-prefix: %w", err)
	}
	if c.server.URL == "" {
		_, err := c.out.Write(objects)
		return err
	}
	c.server.TLS, err = c.access.tls()
	if err != nil {
		return err
	}
	imported, err := c.server.Import(ctx, objects)
	if err != nil {
		return withHint(fmt.Errorf("import into Kibana: %w", err), "%s", importHint(err))
	}
	fmt.Fprintf(c.out, "Imported %s. Open the dashboard \"Parley (%s)\".\n", human.Count(imported, "saved object"), c.prefix)
	return nil
}

func importHint(err error) string {
	if refusal, ok := errors.AsType[*kibana.Refusal](err); ok {
		switch refusal.Status {
		case http.StatusUnauthorized, http.StatusForbidden:
			return "Give --kibana-user and --kibana-password, or --kibana-api-key, with the right to manage saved objects."
		case http.StatusOK, http.StatusUnprocessableEntity:
			return "The objects need Kibana 8.9 or later."
		}
	}
	return "Check --kibana-url and --kibana-space. Kibana listens on port 5601 by default, and --ca-file names a private authority."
}
