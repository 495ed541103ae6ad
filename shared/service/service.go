// Package service is what Parley's services share: settings, logs, metrics,
// tokens, TLS, listeners, health and shutdown.
package service

import (
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"os"
	"os/signal"
	"sync/atomic"
	"syscall"
	"time"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/collectors"
	"github.com/rs/zerolog"
	"github.com/spf13/pflag"

	"parley/shared/audit"
	"parley/shared/auth"
	"parley/shared/config"
	"parley/shared/service/reload"
)

// Program describes a service.
type Program struct {
	Name string
	// About is the first paragraph of its help.
	About string
	// HTTPAddr is the default of --http-addr.
	HTTPAddr string
	// Flags declares its own settings, which are loaded before Run.
	Flags func(*pflag.FlagSet)
	// SignOn, if set, reports whether those settings let people sign in.
	SignOn func() bool
	// Run builds its handlers and calls Serve. The context ends at SIGTERM or SIGINT.
	Run func(context.Context, *Service) error
}

// Service is a started Program.
type Service struct {
	Log     zerolog.Logger
	Metrics *prometheus.Registry
	Guard   *auth.Guard
	Audit   *audit.Log

	settings    settings
	certificate *reload.Value[*tls.Certificate] // nil when TLS is off
	statusPipe  io.Writer                       // nil unless the parent process listens
	stopping    atomic.Bool
}

type settings struct {
	httpAddr        string
	auth            auth.Config
	auditLog        string
	tlsCert, tlsKey string
	logLevel        logLevel
	shutdownDelay   config.Duration
	shutdownTimeout config.Duration
}

func (s *settings) declare(fs *pflag.FlagSet, httpAddr string) {
	s.logLevel = logLevel(zerolog.InfoLevel)
	s.shutdownTimeout = config.Duration(25 * time.Second)
	fs.StringVar(&s.httpAddr, "http-addr", httpAddr, "`address` for HTTP, which also answers /healthz, /readyz and /metrics; port 0 picks a free one")
	fs.StringVar(&s.auth.TokensFile, "tokens-file", "", "YAML `file` of the tokens that may push and read, and of the rules for those who sign in, read again when it changes")
	fs.BoolVar(&s.auth.AllowAnonymous, "allow-anonymous", false, "without --tokens-file or sign-on, listen beyond loopback and serve anyone who can connect")
	audit.Flag(fs, &s.auditLog)
	fs.StringVar(&s.tlsCert, "tls-cert", "", "PEM `file` of the certificate chain that every listener presents, read again when it is renewed")
	fs.StringVar(&s.tlsKey, "tls-key", "", "PEM `file` of the key of --tls-cert")
	fs.Var(&s.logLevel, "log-level", "least severe level that is logged: debug, info, warn or error")
	fs.Var(&s.shutdownDelay, "shutdown-delay", "how long to keep serving after SIGTERM while /readyz fails, so that a load balancer stops sending first")
	fs.Var(&s.shutdownTimeout, "shutdown-timeout", "how long requests under way may take to finish after that, before they are cut off")
}

// Main runs the program as this process, and returns its exit status.
func (p Program) Main() int {
	ctx, stop := signal.NotifyContext(context.Background(), os.Interrupt, syscall.SIGTERM)
	defer stop()
	// After the first signal, a second one ends the process at once.
	context.AfterFunc(ctx, stop)
	statusPipe, err := inheritedStatusPipe()
	if err != nil {
		fmt.Fprintf(os.Stderr, "%s: %v\n", p.Name, err)
		return 2
	}
	return p.Execute(ctx, os.Args[1:], os.Stdout, os.Stderr, statusPipe)
}

// Execute is Main with its arguments and outputs given. The status pipe may be nil.
// It returns 2 for a bad setting and 1 for any other failure.
func (p Program) Execute(ctx context.Context, args []string, stdout, stderr, statusPipe io.Writer) int {
	s := &Service{statusPipe: statusPipe}
	switch err := p.parse(args, &s.settings, stdout); {
	case errors.Is(err, pflag.ErrHelp):
		return 0
	case err != nil:
		failure := fmt.Sprintf("%s: %v", p.Name, err)
		if !s.tellParent(Status{Failure: failure}) {
			fmt.Fprintln(stderr, failure)
		}
		return 2
	}
	s.Log = newLogger(stderr, zerolog.Level(s.settings.logLevel))
	if err := p.run(ctx, s, stderr); err != nil {
		if !s.tellParent(Status{Failure: fmt.Sprintf("%s cannot run: %v", p.Name, err)}) {
			s.Log.Error().Err(err).Msg(p.Name + " cannot run")
		}
		return 1
	}
	s.Log.Info().Msg("stopped")
	return 0
}

// parse returns pflag.ErrHelp when it has answered --help or --version.
func (p Program) parse(args []string, s *settings, stdout io.Writer) error {
	fs := pflag.NewFlagSet(p.Name, pflag.ContinueOnError)
	fs.SortFlags = false
	p.Flags(fs)
	s.declare(fs, p.HTTPAddr)
	config.FileFlag(fs)
	showVersion := fs.Bool("version", false, "print the version and exit")
	showHelp := fs.BoolP("help", "h", false, "print this help and exit")
	switch err := fs.Parse(args); {
	case err != nil:
		return fmt.Errorf("%w; --help lists the settings", err)
	case *showHelp:
		fmt.Fprintf(stdout, "%s\n\nUsage: %s [flags]\n\n%s\n%s\n", p.About, p.Name, fs.FlagUsagesWrapped(110), helpFooter)
		return pflag.ErrHelp
	case *showVersion:
		fmt.Fprintln(stdout, p.Name, Version())
		return pflag.ErrHelp
	case fs.NArg() > 0:
		return fmt.Errorf("unexpected argument %q; --help lists the settings", fs.Arg(0))
	}
	return config.Load(fs)
}

const helpFooter = `A flag such as --http-addr is also the variable PARLEY_HTTP_ADDR and the key httpAddr in --config.
Write a size as 10MiB, 10Mi or 10MB, and a duration as 90s, 15min, 2h or 30d.`

func (p Program) run(ctx context.Context, s *Service, stderr io.Writer) (err error) {
	s.settings.auth.SignOn = p.SignOn != nil && p.SignOn()
	s.Audit, err = audit.Open(s.settings.auditLog, p.Name, stderr)
	if err != nil {
		return err
	}
	s.Guard, err = auth.NewGuard(s.settings.auth)
	if err != nil {
		return err
	}
	s.Metrics = prometheus.NewRegistry()
	s.Metrics.MustRegister(collectors.NewGoCollector(), collectors.NewProcessCollector(collectors.ProcessCollectorOpts{}))
	s.Guard.Expose(s.Metrics)
	s.Audit.Expose(s.Metrics)
	if err := s.loadCertificate(); err != nil {
		return err
	}
	s.Log.Info().Str("version", Version()).Msg("starting " + p.Name)
	if a := s.settings.auth; a.AllowAnonymous && a.NeedsCredential() {
		s.Log.Warn().Msg("--allow-anonymous has no effect beside --tokens-file or sign-on: every request needs a token or a session")
	}
	return p.Run(ctx, s)
}
