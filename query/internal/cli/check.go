package cli

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"net/http"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"parley/query/api"
	"parley/query/internal/cli/canary"
	"parley/query/internal/cli/push"
	"parley/shared/config"
	"parley/shared/store"
)

// checkRetryFor lets a push outlast a brief overload.
const checkRetryFor = 6 * time.Second

type checkCommand struct {
	*app
	endpoint             string
	query                queryFlags
	pushToken, readToken string
	serverName           string
	sender               store.Sender
	timeout              config.Duration
}

func newCheck(a *app) *cobra.Command {
	c := &checkCommand{app: a, timeout: config.Duration(time.Minute)}
	cmd := &cobra.Command{
		Use:   "check",
		Short: "Push a canary and read it back",
		Long: `Push one new round of the conversation ` + canary.Conversation + `, read it back through the
list, the view and the files route, and compare digests. A failure names its
step and the likely cause.`,
		Example: `  parley check
  PARLEY_PUSH_TOKEN=… PARLEY_READ_TOKEN=… parley check --endpoint https://parley.example.com --url https://parley.example.com`,
		Args: cobra.MatchAll(takes(), func(*cobra.Command, []string) error {
			if c.sender.Service == "" || c.sender.Instance == "" {
				return errors.New("--service or --instance is empty")
			}
			return nil
		}),
		RunE: func(cmd *cobra.Command, _ []string) error { return c.run(cmd.Context()) },
	}
	settings(cmd, func(fs *pflag.FlagSet) {
		fs.StringVar(&c.endpoint, "endpoint", defaultEndpoint, "`address` of ingest, as for parley push")
		c.query.declare(fs)
		fs.StringVar(&c.pushToken, "push-token", "", "the `secret` to present to ingest (default: --token)")
		fs.StringVar(&c.readToken, "read-token", "", "the `secret` to present to the query service (default: --token)")
		fs.StringVar(&c.serverName, "server-name", "", "the `name` to expect in both certificates, in place of each address's")
		fs.StringVar(&c.sender.Service, "service", "parley-check", "service `name` to send as")
		fs.StringVar(&c.sender.Instance, "instance", "canary", "instance `name` to send as")
		fs.Var(config.Positive(&c.timeout), "timeout", "longest that the whole check may take")
	})
	return cmd
}

func (c *checkCommand) run(ctx context.Context) error {
	trust, err := c.query.tls()
	if err != nil {
		return err
	}
	if c.serverName != "" {
		trust = cmp.Or(trust, &tls.Config{MinVersion: tls.VersionTLS12})
		trust.ServerName = c.serverName
	}
	secret := func(own string) string { return cmp.Or(strings.TrimSpace(own), c.query.secret()) }
	query, err := api.NewClient(api.ClientConfig{URL: c.query.url, Token: secret(c.readToken), TLS: trust})
	if err != nil {
		return fmt.Errorf("--url: %w", err)
	}
	ingest, err := push.New(push.Config{Endpoint: c.endpoint, Token: secret(c.pushToken), TLS: trust, RetryFor: checkRetryFor})
	if err != nil {
		return fmt.Errorf("--endpoint: %w", err)
	}
	defer ingest.Close()

	ctx, cancel := context.WithTimeout(ctx, time.Duration(c.timeout))
	defer cancel()
	check := canary.Check{
		Ingest: ingest, Query: query, Sender: c.sender,
		OnStep: func(step canary.Step, seen string) { fmt.Fprintf(c.out, "ok  %-5s  %s\n", step, seen) },
	}
	err = check.Run(ctx)
	if failure, ok := errors.AsType[*canary.Failure](err); ok {
		return withHint(err, "Likely cause: %s.", c.likelyCause(failure))
	}
	return err
}

func (c *checkCommand) likelyCause(f *canary.Failure) string {
	switch {
	case errors.Is(f, context.DeadlineExceeded):
		return fmt.Sprintf("the service or its store is overloaded, or a firewall drops the connection; --timeout is %s", c.timeout)
	case isUntrusted(f):
		return "the certificate is from an authority that --ca-file must name, or for a name that --server-name must give"
	case isBadRequest(f):
		return "the service has TLS, and its address lacks https://, or a proxy changes requests"
	case f.Step == canary.Push:
		return pushCause(f.Err)
	}
	return readCause(f.Err)
}

// isBadRequest reports a 400 to a push, or a 400 to a read that the query service did not send.
func isBadRequest(err error) bool {
	if pushed, ok := errors.AsType[*push.StatusError](err); ok {
		return pushed.Status == http.StatusBadRequest
	}
	read, ok := errors.AsType[*api.StatusError](err)
	return ok && read.Status == http.StatusBadRequest && read.Detail == ""
}

func pushCause(err error) string {
	switch {
	case errors.Is(err, push.ErrDenied):
		return "--push-token is missing or wrong, cannot push, or lacks this --service and --instance in its scope"
	case errors.Is(err, canary.ErrRejected):
		return "the canary was deleted, which 'parley undelete' mends, or something before ingest changes records"
	case errors.Is(err, push.ErrGaveUp):
		return "ingest is not running at --endpoint, or cannot write to the store, in which case its log says why"
	}
	return "--endpoint does not lead to ingest, which listens on port 4318, and on 11800 for gRPC"
}

func readCause(err error) string {
	switch {
	case errors.Is(err, canary.ErrFull):
		return "checks have run very often; start another canary with a new --instance"
	case errors.Is(err, canary.ErrDamaged):
		return "the store lost files, or a sweep ran meanwhile. The canary was sent again whole, so the next check passes if files were only missing"
	case errors.Is(err, canary.ErrAltered):
		return "a proxy changes answers, or other files were stored under the canary's name"
	case errors.Is(err, canary.ErrUnseen), api.IsNotFound(err):
		return "the two services differ in --store or --index-prefix, --read-token lacks this --service and --instance in its scope, or a proxy caches answers"
	case isDenied(api.StatusOf(err)):
		return "--read-token is missing or wrong, or cannot read"
	case api.StatusOf(err) >= http.StatusInternalServerError:
		return "the query service is down behind a proxy, or cannot read the store, in which case its /readyz says why"
	case isUnreachable(err):
		return "the query service is not running at --url"
	}
	return "--url does not lead to the query service, which listens on port 12800, or a proxy does not pass this route on"
}
