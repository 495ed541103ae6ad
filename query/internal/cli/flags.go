package cli

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"os"
	"slices"
	"strconv"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"parley/query/api"
	"parley/query/internal/cli/terminal"
	"parley/shared/config"
)

const (
	defaultURL      = "http://127.0.0.1:12800"
	defaultEndpoint = "http://127.0.0.1:4318"

	settingAnnotation = "parley-setting"
)

// settings declares flags that can also be set by PARLEY_ variables and by keys of
// --config. Any other flag, such as --json or --yes, is read only from the command line.
func settings(cmd *cobra.Command, declare func(*pflag.FlagSet)) {
	fs := pflag.NewFlagSet("", pflag.ContinueOnError)
	fs.SortFlags = false
	cmd.Flags().SortFlags = false
	declare(fs)
	fs.VisitAll(func(f *pflag.Flag) {
		f.Annotations = map[string][]string{settingAnnotation: nil}
		cmd.Flags().AddFlag(f)
	})
}

func isSetting(f *pflag.Flag) bool {
	_, ok := f.Annotations[settingAnnotation]
	return ok
}

// loadSettings fills a command's settings. The file may also hold those of the
// other commands, so that one file serves them all.
func loadSettings(cmd *cobra.Command) error {
	fs := pflag.NewFlagSet("", pflag.ContinueOnError)
	fs.AddFlag(cmd.Root().PersistentFlags().Lookup("config"))
	for _, c := range append([]*cobra.Command{cmd}, cmd.Root().Commands()...) {
		c.Flags().VisitAll(func(f *pflag.Flag) {
			switch {
			case !isSetting(f) || fs.Lookup(f.Name) != nil:
			case c == cmd:
				fs.AddFlag(f)
			default:
				fs.String(f.Name, "", "")
			}
		})
	}
	if err := config.Load(fs); err != nil {
		return err
	}
	return refuseFalseLimits(cmd.Flags(), fs)
}

// refuseFalseLimits stops a removal that another command's setting only seems to hold back.
func refuseFalseLimits(own, loaded *pflag.FlagSet) error {
	yes, _ := own.GetBool("yes")
	idle := own.Lookup("delete-after")
	for _, name := range []string{"service", "instance", "conversation"} {
		seemsSet := loaded.Changed(name) || os.Getenv(config.Variable(name)) != ""
		if !seemsSet || own.Changed(name) || !yes && (idle == nil || idle.Value.String() == "0") {
			continue
		}
		remedy := "unset it"
		if own.Lookup(name) != nil {
			remedy += ", or type --" + name
		}
		return fmt.Errorf("%s, or %s in --config, does not limit a removal: %s", config.Variable(name), name, remedy)
	}
	if yes && loaded.Changed("dry-run") && own.Lookup("dry-run") == nil {
		if dry, err := strconv.ParseBool(loaded.Lookup("dry-run").Value.String()); dry || err != nil {
			return errors.New("PARLEY_DRY_RUN, or dryRun in --config, holds back only a sweep: unset it, or leave out --yes to be asked first")
		}
	}
	return nil
}

// takes requires one non-empty argument for each name.
func takes(names ...string) cobra.PositionalArgs {
	return func(_ *cobra.Command, args []string) error {
		if len(args) > len(names) {
			return fmt.Errorf("unexpected argument %q", args[len(names)])
		}
		for i, name := range names {
			if i >= len(args) || args[i] == "" {
				return errors.New(name + " is missing")
			}
		}
		return nil
	}
}

// guardSelectors makes a command's selecting flags refuse an empty value, such as a script's
// unset variable, which would select everything, and a second, which would replace the first.
func guardSelectors(cmd *cobra.Command) {
	names := []string{"service", "instance", "person", "team", "project", "conversation", "model", "tool", "kind", "stage", "rule"}
	ofRemovals := []string{"delete-after", "cold-after", "replay"}
	cmd.Flags().VisitAll(func(f *pflag.Flag) {
		if slices.Contains(ofRemovals, f.Name) || !isSetting(f) && (slices.Contains(names, f.Name) || f.Value.Type() == "time") {
			f.Value = selectorValue{f.Value, f}
		}
	})
}

type selectorValue struct {
	pflag.Value
	flag *pflag.Flag
}

func (v selectorValue) Set(text string) error {
	switch {
	case text == "":
		return fmt.Errorf("--%s is empty", v.flag.Name)
	case v.flag.Changed && text != v.String():
		return fmt.Errorf("--%s takes one value, and is %q already", v.flag.Name, v.String())
	}
	return v.Value.Set(text)
}

// accessFlags hold the token to present and the authorities to trust.
type accessFlags struct {
	token, caFile string
}

func (f *accessFlags) declare(fs *pflag.FlagSet) {
	fs.StringVar(&f.token, "token", "", "the `secret` to present; in PARLEY_TOKEN, a process list does not show it")
	fs.StringVar(&f.caFile, "ca-file", "", "PEM `file` of the authorities to trust, in place of the system's")
}

// secret is the token without the line break that a file leaves on it.
func (f *accessFlags) secret() string { return strings.TrimSpace(f.token) }

func (f *accessFlags) tls() (*tls.Config, error) {
	if f.caFile == "" {
		return nil, nil
	}
	pem, err := os.ReadFile(f.caFile)
	if err != nil {
		return nil, fmt.Errorf("--ca-file: %w", err)
	}
	roots := x509.NewCertPool()
	if !roots.AppendCertsFromPEM([]byte(strings.TrimPrefix(string(pem), "\ufeff"))) {
		return nil, fmt.Errorf("--ca-file: %s holds no PEM certificate", f.caFile)
	}
	return &tls.Config{RootCAs: roots}, nil
}

// queryFlags say how to reach the query service.
type queryFlags struct {
	url string
	accessFlags
	// reveal is set by offerReveal.
	reveal bool
}

func (f *queryFlags) declare(fs *pflag.FlagSet) {
	fs.StringVar(&f.url, "url", defaultURL, "`address` of the query service")
	f.accessFlags.declare(fs)
}

func (f *queryFlags) client() (*api.Client, error) {
	trust, err := f.tls()
	if err != nil {
		return nil, err
	}
	c, err := api.NewClient(api.ClientConfig{URL: f.url, Token: f.secret(), TLS: trust})
	if err != nil {
		return nil, fmt.Errorf("--url: %w", err)
	}
	c.Reveal = f.reveal
	return c, nil
}

// senderFlags narrow a command to a service or to one of its instances.
type senderFlags struct {
	service, instance string
}

func (f *senderFlags) declare(fs *pflag.FlagSet) {
	fs.StringVar(&f.service, "service", "", "only the service of this `name`")
	fs.StringVar(&f.instance, "instance", "", "only the instance of this `name`")
}

func (f *senderFlags) filter() api.SenderFilter {
	return api.SenderFilter{Service: f.service, Instance: f.instance}
}

// explain adds the service's hint to the error of a read that found nothing. The id may be empty.
func (f *senderFlags) explain(ctx context.Context, client *api.Client, id string, err error) error {
	hint, _ := client.Hint(ctx, api.ListRequest{SenderFilter: f.filter(), IDPrefix: id}) // Without it, the error is still right.
	if hint == "" {
		return err
	}
	return fmt.Errorf("%w: %s", err, hint)
}

// printHint prints the service's hint at why an answer is empty, if it gave one.
func (a *app) printHint(hint string) {
	if hint != "" {
		fmt.Fprintln(a.log, "parley:", terminal.SafeLine(hint))
	}
}

// conversationFlags are those of a command that reads one conversation.
type conversationFlags struct {
	query  queryFlags
	sender senderFlags
	// found is set by find: a row for each sender of the conversation.
	found []api.Conversation
}

func (f *conversationFlags) declare(cmd *cobra.Command) {
	f.sender.declare(cmd.Flags())
	settings(cmd, f.query.declare)
}

// find returns a client, and the selector of a conversation. It fails unless exactly one
// conversation of one service has the id, or one that begins with it.
func (f *conversationFlags) find(ctx context.Context, a *app, given string) (*api.Client, api.Selector, error) {
	client, err := f.query.client()
	if err != nil {
		return nil, api.Selector{}, err
	}
	id, rows, err := a.lookUp(ctx, client, f.sender.filter(), given)
	services := servicesOf(rows)
	switch {
	case err != nil:
		return nil, api.Selector{}, err
	case len(services) == 0:
		where := ""
		if f.sender != (senderFlags{}) {
			where = " for this sender"
		}
		err := withHint(fmt.Errorf("no conversation %s is stored%s", id, where), "'parley list' shows the ones that are.")
		return nil, api.Selector{}, f.sender.explain(ctx, client, id, err)
	case len(services) > 1:
		hint := "Choose one:"
		for _, service := range services {
			hint += "\n  --service " + shellWord(service)
		}
		return nil, api.Selector{}, withHint(fmt.Errorf("conversation %s is stored under %d services", id, len(services)), "%s", hint)
	}
	f.found = rows
	return client, api.Selector{Service: services[0], Instance: f.sender.instance, Conversation: id}, nil
}
