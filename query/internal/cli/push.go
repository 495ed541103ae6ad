package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"maps"
	"os"
	"os/user"
	"slices"
	"strings"
	"time"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"parley/query/internal/cli/human"
	"parley/query/internal/cli/push"
	"parley/query/internal/cli/storageroot"
	"parley/query/internal/cli/terminal"
	"parley/shared/config"
	"parley/shared/store"
	"parley/shared/when"
)

const (
	defaultRetryFor = time.Minute
	// connectFor is the wait for a first connection, unless --retry-for is given.
	connectFor = 15 * time.Second
)

type pushCommand struct {
	*app
	endpoint   string
	access     accessFlags
	sender     store.Sender
	since      when.Time
	batchBytes config.Size
	retryFor   config.Duration
	connectFor time.Duration
}

func newPush(a *app) *cobra.Command {
	c := &pushCommand{app: a, batchBytes: push.DefaultBatchBytes, retryFor: config.Duration(defaultRetryFor)}
	cmd := &cobra.Command{
		Use:   "push DIR",
		Short: "Send a Sessionizer storage root",
		Long: `Send the sessions and rounds of a Sessionizer storage root, as asz would, and say
what is left out. Nothing in DIR is changed. A file that is already stored is kept
once, so an interrupted push is finished by running it again. One that is corrupt in
the store is repaired.`,
		Example: `  parley push ./data
  parley push ./data --since 30d
  parley push ./data --service 'Claude Code' --instance me@laptop
  PARLEY_TOKEN=… parley push ./data --endpoint grpcs://parley.example.com:443`,
		Args: takes("DIR"),
		RunE: func(cmd *cobra.Command, args []string) error {
			if !cmd.Flags().Changed("retry-for") {
				c.connectFor = connectFor
			}
			return c.run(cmd.Context(), args[0])
		},
	}
	cmd.Flags().Var(&c.since, "since", "only the conversations last active at this time or later, such as 30d or 2026-03-10, each one whole")
	settings(cmd, func(fs *pflag.FlagSet) {
		fs.StringVar(&c.endpoint, "endpoint", defaultEndpoint, "`address` of ingest: http(s)://HOST:PORT, or for gRPC HOST:PORT or grpc(s)://HOST:PORT")
		fs.StringVar(&c.sender.Service, "service", "", "service `name` to send as (default: each session's runtime, such as Claude Code)")
		fs.StringVar(&c.sender.Instance, "instance", "", "instance `name` to send as (default: user@host)")
		c.access.declare(fs)
		fs.Var(config.Positive(&c.batchBytes), "batch-bytes", "most bytes of files in one request")
		fs.Var(&c.retryFor, "retry-for", "how long a request is retried while the receiver is down or busy")
	})
	return cmd
}

func (c *pushCommand) run(ctx context.Context, dir string) error {
	root, err := c.openRoot(dir)
	if err != nil {
		return err
	}
	if c.since.IsSet() {
		if err := c.keepSince(root); err != nil {
			return err
		}
	}
	if len(root.Entries) == 0 {
		fmt.Fprintln(c.out, "There is nothing to push.")
		return nil
	}
	bar := &terminal.Progress{Console: c.log}
	pusher, err := c.connect(root, bar)
	if err != nil {
		return err
	}
	defer pusher.Close()

	c.sender.Instance = cmp.Or(c.sender.Instance, userAtHost())
	services := map[string]bool{}
	report, err := pusher.Push(ctx, func(yield func(push.File, error) bool) {
		for f, err := range push.FromRoot(root, c.sender) {
			if services[shellWord(f.Service)] = true; !yield(f, err) {
				return
			}
		}
	})
	bar.Clear()
	if report.Repaired > 0 {
		fmt.Fprintf(c.out, "Repaired %s that had become corrupt in the store.\n", human.Count(report.Repaired, "file"))
	}
	for _, r := range report.Rejected {
		fmt.Fprintf(c.log, "%s %s: %s\n", c.log.Paint(terminal.Red, "rejected"), terminal.SafeLine(r.Name), terminal.SafeLine(r.Reason))
	}
	switch {
	case err != nil:
		return c.stopped(report, root, err)
	case len(report.Rejected) > 0:
		return fmt.Errorf("%s of %s rejected, and %s stored", human.Number(len(report.Rejected)), human.Count(report.Files, "file"), human.Number(report.Files-len(report.Rejected)))
	}
	c.printSummary(root, report)
	fmt.Fprintln(c.out, terminal.SafeLine(fmt.Sprintf("They are stored under the service %s and the instance %s.", strings.Join(slices.Sorted(maps.Keys(services)), " or "), shellWord(c.sender.Instance))))
	return nil
}

func (c *pushCommand) keepSince(root *storageroot.Root) error {
	since := c.since.In(time.Local).First
	dropped, err := root.KeepSince(since)
	if dropped.Conversations > 0 {
		fmt.Fprintf(c.log, "Left out %s with no activity since %s.\n", human.Count(dropped.Conversations, "conversation"), since.Local().Format(human.ToTheMinute))
	}
	if dropped.Backfilled > 0 {
		fmt.Fprintf(c.log, "The Sessionizer collected %s of them after that, so a backup from then lacks those. An earlier --since sends them.\n", human.Number(dropped.Backfilled))
	}
	return err
}

func (c *pushCommand) connect(root *storageroot.Root, bar *terminal.Progress) (*push.Client, error) {
	trust, err := c.access.tls()
	if err != nil {
		return nil, err
	}
	var total int64
	for _, e := range root.Entries {
		total += e.Size
	}
	show := func(r push.Report) {
		bar.Show(r.Bytes, total, fmt.Sprintf("%s of %s, %s of %s", human.Number(r.Files), human.Count(len(root.Entries), "file"), human.Size(r.Bytes), human.Size(total)))
	}
	lastCause := ""
	pusher, err := push.New(push.Config{
		Endpoint: c.endpoint, Token: c.access.secret(), TLS: trust,
		BatchBytes: int(c.batchBytes), RetryFor: time.Duration(c.retryFor), ConnectFor: c.connectFor,
		OnProgress: show,
		OnRetry: func(cause error, _ time.Duration) {
			if cause.Error() != lastCause {
				lastCause = cause.Error()
				bar.Clear()
				fmt.Fprintf(c.log, "Retrying: %s\n", terminal.SafeLine(lastCause))
			}
		},
	})
	if err != nil {
		return nil, fmt.Errorf("--endpoint: %w", err)
	}
	show(push.Report{})
	return pusher, nil
}

func (c *pushCommand) stopped(report push.Report, root *storageroot.Root, err error) error {
	err = fmt.Errorf("the push stopped after %s of %s: %w", human.Number(report.Files), human.Count(len(root.Entries), "file"), err)
	_, unread := errors.AsType[*os.PathError](err)
	switch {
	case errors.Is(err, push.ErrGaveUp) && report.Files > 0, unread:
		return withHint(err, "Run it again to finish. A file that is already stored is kept once.")
	case errors.Is(err, push.ErrGaveUp), hintFor(err) == "":
		return withHint(err, "Check that ingest is ready at --endpoint. By default it is %s, or 127.0.0.1:11800 for gRPC, and 'parley up' starts it.", defaultEndpoint)
	}
	return err
}

func (c *pushCommand) printSummary(root *storageroot.Root, report push.Report) {
	conversations := map[string]bool{}
	for _, e := range root.Entries {
		if e.Round {
			conversations[e.Conversation] = true
		}
	}
	fmt.Fprintf(c.out, "Pushed %s (%s) of %s.\n", human.Count(report.Files, "file"), human.Size(report.Bytes), human.Count(len(conversations), "conversation"))
	if len(conversations) == 0 {
		fmt.Fprintln(c.log, "There was no round among them, and a conversation is listed only once it has one.")
	}
}

// userAtHost is the Sessionizer's default instance name.
func userAtHost() string {
	name := os.Getenv("USER")
	if u, err := user.Current(); err == nil {
		name = u.Username
	}
	host, _ := os.Hostname()
	return cmp.Or(name, "unknown") + "@" + cmp.Or(host, "unknown")
}
