package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"net"
	"os"
	"path/filepath"
	"strings"
	"syscall"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"
	"golang.org/x/sync/errgroup"

	"parley/query/internal/cli/child"
	"parley/shared/config"
	"parley/shared/service"
)

const defaultStore = "sqlite:parley.db"

type upCommand struct {
	*app
	demo                         bool
	store, token, logLevel       string
	httpAddr, otlpAddr, grpcAddr string
	passed                       *pflag.FlagSet
	sweep                        *cobra.Command
}

func newUp(a *app) *cobra.Command {
	c := &upCommand{app: a, sweep: newSweep(a)}
	c.passed = passedSettings(c.sweep)
	cmd := &cobra.Command{
		Use:   "up",
		Short: "Run the ingest and query services on this machine",
		Long: `Run the parley-ingest and parley-query that are installed beside this program,
until Ctrl-C or until either one ends.

Every other setting in their --help is taken here too, and passed on. Port 0 in
an address picks a free port. With --delete-after or --cold-after, it also runs
'parley sweep' at the start and every hour.`,
		Example: `  parley up --demo
  parley up --store sqlite:$HOME/parley.db --delete-after 90d
  parley up --store http://localhost:9200 --http-addr 127.0.0.1:8080`,
		Args: takes(),
		RunE: func(cmd *cobra.Command, _ []string) error { return c.run(cmd.Context()) },
	}
	cmd.Flags().BoolVar(&c.demo, "demo", false, "push a few sample conversations, unless the store has them")
	settings(cmd, func(fs *pflag.FlagSet) {
		fs.StringVar(&c.store, "store", defaultStore, "`location` of the store: sqlite:PATH or an Elasticsearch URL")
		fs.StringVar(&c.httpAddr, "http-addr", "127.0.0.1:12800", "`address` of the web page and the API")
		fs.StringVar(&c.otlpAddr, "ingest-http-addr", "127.0.0.1:4318", "`address` for OTLP over HTTP")
		fs.StringVar(&c.grpcAddr, "grpc-addr", "127.0.0.1:11800", "`address` for OTLP over gRPC")
		fs.StringVar(&c.logLevel, "log-level", "warn", "least severe `level` shown of the services' logs: debug, info, warn or error")
		fs.AddFlagSet(c.passed)
		fs.StringVar(&c.token, "token", "", "with --demo and --tokens-file, a `secret` that can push and read")
	})
	return cmd
}

// passedSettings are the settings that up passes on, to the services and to its sweep.
func passedSettings(sweep *cobra.Command) *pflag.FlagSet {
	fs := pflag.NewFlagSet("", pflag.ContinueOnError)
	fs.String("hide", "", "`names` to withhold from readers: system_prompt, tool_schemas")
	fs.String("tokens-file", "", "YAML `file` of the tokens that may push and read")
	fs.String("people-file", "", "YAML `file` that says whose each sender is, and their team")
	fs.String("oidc-issuer", "", "`URL` of the OpenID Connect provider with which readers sign in; parley-query --help has the settings that go with it")
	fs.Var(new(config.Paths), "prices-file", "`file` of prices from which cost is estimated: your own YAML, or LiteLLM's JSON list. Repeat it for both, and yours win")
	fs.String("secrets", "on", "whether to mask credentials on every read, and record where they are: `on` or off")
	fs.String("secret-rules", "", "YAML `file` of further patterns of credentials, and of exceptions")
	fs.Bool("index", true, "index stored files for search and usage")
	fs.Bool("allow-anonymous", false, "without tokens, listen beyond loopback and serve anyone")
	sweep.Flags().VisitAll(func(f *pflag.Flag) {
		if isSetting(f) && f.Name != "store" {
			fs.AddFlag(f)
		}
	})
	fs.Lookup("dry-run").Usage = "have the sweep only print what it would change"
	fs.Lookup("audit-log").Usage = "`file` to which the services and the sweep append the audit log (default: NAME.audit.jsonl beside a SQLite store, or else ~/.local/state/parley/audit.jsonl)"
	for _, name := range []string{
		"public-url", "push-url", "push-grpc-addr", "oidc-client-id", "oidc-client-secret", "oidc-audience", "oidc-scopes", "oidc-name-claim", "oidc-groups-claim", "session-lifetime",
		"index-shards", "index-replicas",
		"tls-cert", "tls-key", "shutdown-delay", "shutdown-timeout",
		"max-file-bytes", "max-request-bytes", "max-request-records", "admission-bytes", "admission-wait", "stall-timeout",
		"conversation-list-max-limit", "view-request-timeout", "read-window", "max-response-bytes",
		"cache-bytes", "max-view-bytes", "timezone",
	} {
		fs.String(name, "", "")
		fs.Lookup(name).Hidden = true
	}
	return fs
}

func (c *upCommand) setting(name string) string { return c.passed.Lookup(name).Value.String() }

// environment passes the settings as variables and not as flags. A service
// ignores those of the other, and a process list shows no password.
func (c *upCommand) environment() []string {
	env := append(os.Environ(), "PARLEY_CONFIG=", "PARLEY_STORE="+c.store)
	c.passed.VisitAll(func(f *pflag.Flag) {
		if f.Changed {
			env = append(env, config.Variable(f.Name)+"="+f.Value.String())
		}
	})
	if c.setting("dry-run") == "true" {
		// Query must not report a retention that nothing applies.
		env = append(env, "PARLEY_COLD_AFTER=", "PARLEY_DELETE_AFTER=")
	}
	return env
}

func (c *upCommand) run(ctx context.Context) error {
	level, err := service.ParseLogLevel(c.logLevel)
	if err != nil {
		return fmt.Errorf("--log-level %q: %w", c.logLevel, err)
	}
	if err := c.checkIngestIsGuarded(); err != nil {
		return err
	}
	if err := c.checkPorts(); err != nil {
		return err
	}
	ingestPath, err := besideThisProgram("parley-ingest")
	if err != nil {
		return err
	}
	queryPath, err := besideThisProgram("parley-query")
	if err != nil {
		return err
	}
	c.chooseAuditLog()
	env, queryArgs := c.environment(), []string{"--http-addr", c.httpAddr}
	// A variable would not tell a comma in a path from one between two.
	for _, path := range *c.passed.Lookup("prices-file").Value.(*config.Paths) {
		queryArgs = append(queryArgs, "--prices-file="+path)
	}
	if c.usesSamplePrices() {
		path, err := writeSamplePrices()
		if err != nil {
			return fmt.Errorf("write the samples' prices: %w", err)
		}
		defer os.Remove(path)
		env = append(env, "PARLEY_PRICES_FILE="+path)
	}
	logs := child.NewLog(c.log, level)
	ingest := child.New(ingestPath, env, logs, "--http-addr", c.otlpAddr, "--grpc-addr", c.grpcAddr)

	group, running := errgroup.WithContext(ctx)
	group.Go(func() error { return ingest.Run(running) })
	group.Go(func() error {
		// Query tells its readers where to push, which a port of 0 leaves open until now.
		ingestAt, err := ingest.Listeners(running)
		if err != nil {
			return err
		}
		at := addresses{otlp: ingestAt.URL(), grpc: ingestAt.Addr("grpc")}
		query := child.New(queryPath, env, logs, append(queryArgs,
			"--push-url", cmp.Or(c.setting("push-url"), at.otlp), "--push-grpc-addr", cmp.Or(c.setting("push-grpc-addr"), at.grpc))...)
		group.Go(func() error { return query.Run(running) })
		if err := c.greet(running, at, query); err != nil {
			return err
		}
		return c.keepSweeping(running)
	})
	if err := group.Wait(); err != nil && !errors.Is(err, context.Canceled) {
		return err
	}
	fmt.Fprintln(c.log, "\nParley has stopped.")
	return nil
}

func besideThisProgram(name string) (string, error) {
	self, err := os.Executable()
	if err == nil {
		self, err = filepath.EvalSymlinks(self)
	}
	if err != nil {
		return "", fmt.Errorf("find this program: %w", err)
	}
	path := filepath.Join(filepath.Dir(self), name)
	if _, err := os.Stat(path); err != nil {
		return "", withHint(fmt.Errorf("%s is not installed beside parley: %w", name, err),
			"'make build' and 'make install' put the three programs in one directory.")
	}
	return path, nil
}

// checkPorts looks for busy ports first, so that the error can name the flags of up.
func (c *upCommand) checkPorts() error {
	var busy, flags []string
	for _, a := range [][2]string{{"--http-addr", c.httpAddr}, {"--ingest-http-addr", c.otlpAddr}, {"--grpc-addr", c.grpcAddr}} {
		listener, err := net.Listen("tcp", a[1])
		switch {
		case err == nil:
			defer listener.Close() // held, so that one port given twice is found too
		case errors.Is(err, syscall.EADDRINUSE):
			busy = append(busy, a[1])
			flags = append(flags, a[0]+" 127.0.0.1:0")
		default:
			return fmt.Errorf("%s: %w", a[0], err)
		}
	}
	if busy == nil {
		return nil
	}
	return withHint(fmt.Errorf("address already in use: %s", strings.Join(busy, ", ")),
		"Is Parley running already? To pick free ports, add:\n  %s", strings.Join(flags, " "))
}
