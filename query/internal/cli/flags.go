package cli

import (
	"context"
	"crypto/tls"
	"crypto/x509"
	"errors"
	"fmt"
	"os"
	"slices"
	"strings"

	"github.com/spf13/cobra"
	"github.com/spf13/pflag"

	"parley/query/api"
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

// loadSettings fills a command's settings. The file may also hold those of the
// other commands, so that one file serves them all.
func loadSettings(cmd *cobra.Command) error {
	fs := pflag.NewFlagSet("", pflag.ContinueOnError)
	fs.AddFlag(cmd.Root().PersistentFlags().Lookup("config"))
	for _, c := range append([]*cobra.Command{cmd}, cmd.Root().Commands()...) {
		c.Flags().VisitAll(func(f *pflag.Flag) {
			_, setting := f.Annotations[settingAnnotation]
			switch {
			case !setting || fs.Lookup(f.Name) != nil:
			case c == cmd:
				fs.AddFlag(f)
			default:
				fs.String(f.Name, "", "")
			}
		})
	}
	return config.Load(fs)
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

// conversationFlags are those of a command that reads one conversation.
type conversationFlags struct {
	query  queryFlags
	sender senderFlags
}

func (f *conversationFlags) declare(cmd *cobra.Command) {
	f.sender.declare(cmd.Flags())
	settings(cmd, f.query.declare)
}

// find returns a client, and the selector of a conversation. It looks up the
// conversation's service, and fails unless exactly one holds the id.
func (f *conversationFlags) find(ctx context.Context, id string) (*api.Client, api.Selector, error) {
	client, err := f.query.client()
	if err != nil {
		return nil, api.Selector{}, err
	}
	service, err := f.serviceOf(ctx, client, id)
	return client, api.Selector{Service: service, Instance: f.sender.instance, Conversation: id}, err
}

func (f *conversationFlags) serviceOf(ctx context.Context, client *api.Client, id string) (string, error) {
	var services []string
	for row, err := range client.List(ctx, api.ListRequest{SenderFilter: f.sender.filter(), Conversation: id}) {
		if err != nil {
			return "", err
		}
		if row.Conversation == id {
			services = append(services, row.Service)
		}
	}
	slices.Sort(services)
	services = slices.Compact(services)
	switch {
	case len(services) == 0:
		where := ""
		if f.sender != (senderFlags{}) {
			where = " for this sender"
		}
		return "", withHint(fmt.Errorf("no conversation %s is stored%s", id, where), "'parley list' shows the ones that are.")
	case len(services) > 1:
		hint := "Choose one:"
		for _, service := range services {
			hint += "\n  --service " + shellWord(service)
		}
		return "", withHint(fmt.Errorf("conversation %s is stored under %d services", id, len(services)), "%s", hint)
	}
	return services[0], nil
}
