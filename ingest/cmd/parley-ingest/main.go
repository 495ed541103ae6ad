// Command parley-ingest receives conversation files over OTLP, verifies them and stores them.
package main

import (
	"context"
	"fmt"
	"os"

	"github.com/spf13/pflag"
	"golang.org/x/sync/errgroup"

	"parley/ingest/internal/indexer"
	"parley/ingest/internal/intake"
	"parley/ingest/internal/otlp"
	"parley/shared/config"
	"parley/shared/secrets"
	"parley/shared/service"
	"parley/shared/store/connect"
)

const about = `parley-ingest receives the Sessionizer's files over OTLP, by gRPC and by HTTP. It verifies each
one, and acknowledges it once it is stored and readable. It also creates and upgrades the store's schema.`

type settings struct {
	store        connect.Settings
	grpcAddr     string
	maxFileBytes config.Size
	limits       otlp.Config
	index        bool
	secrets      secrets.Settings
}

func main() {
	s := settings{maxFileBytes: 15 * config.MiB, limits: otlp.Defaults()}
	os.Exit(service.Program{Name: "parley-ingest", About: about, HTTPAddr: "127.0.0.1:4318", Flags: s.declare, Run: s.run}.Main())
}

func (s *settings) declare(fs *pflag.FlagSet) {
	s.store.Declare(fs)
	s.store.DeclareIndices(fs)
	fs.Var(config.Positive(&s.maxFileBytes), "max-file-bytes",
		"largest file accepted; it protects the store and every reader, which hold a file whole; a larger one is rejected, and its neighbours are stored")
	s.limits.Declare(fs)
	s.secrets.Declare(fs)
	fs.BoolVar(&s.index, "index", true,
		"index stored files for search, usage and secrets in the background; with --index=false they wait in the backlog for another replica or for parley reindex")
	fs.StringVar(&s.grpcAddr, "grpc-addr", "127.0.0.1:11800", "`address` for OTLP over gRPC, and for gRPC's health check; port 0 picks a free one")
}

func (s *settings) run(ctx context.Context, svc *service.Service) error {
	if s.maxFileBytes >= s.limits.MaxRequestBytes {
		return fmt.Errorf("--max-file-bytes is %s, which no request could carry: --max-request-bytes is %s", s.maxFileBytes, s.limits.MaxRequestBytes)
	}
	rules, err := s.secrets.Open(svc.Log, svc.Metrics)
	if err != nil {
		return err
	}
	st, err := s.store.Open(connect.Options{Metrics: svc.Metrics, Log: svc.Log})
	if err != nil {
		return err
	}
	defer st.Close()
	in := intake.New(st, s.maxFileBytes, rules.Rules, svc.Log.With().Stringer("store", s.store).Logger(), svc.Metrics)
	ix := indexer.New(st, rules.Rules, svc.Log, svc.Metrics)
	refusals := in.Refusals()
	receiver := otlp.New(s.limits, ix.YieldTo(in), refusals, svc.Guard, svc.Audit, svc.Log, svc.Metrics)
	grpc := service.Endpoint{Protocol: "grpc", Addr: s.grpcAddr, Handler: receiver.GRPC(svc.Readiness(in.Ready))}

	parts, ctx := errgroup.WithContext(ctx)
	parts.Go(func() error { return in.Prepare(ctx) })
	parts.Go(func() error { return svc.Serve(ctx, receiver.HTTP(), in.Ready, grpc) })
	parts.Go(func() error {
		refusals.Run(ctx)
		return nil
	})
	parts.Go(func() error {
		resumeErasures(ctx, st, in.Prepared(), svc.Log)
		return nil
	})
	parts.Go(func() error {
		rules.Watch(ctx)
		return nil
	})
	work := ix.PublishRules
	if s.index {
		work = ix.Run
	}
	parts.Go(func() error {
		// Before the migration, nothing tells the indexer which tables are outdated.
		select {
		case <-in.Prepared():
			work(ctx)
		case <-ctx.Done():
		}
		return nil
	})
	return parts.Wait()
}
