// Command parley-query lists conversations, rebuilds each as one document, and
// serves their files. It only reads, and any number can run side by side.
package main

import (
	"context"
	"os"
	"runtime"
	"slices"
	"strings"
	"time"

	"golang.org/x/sync/errgroup"

	"parley/query/internal/access"
	"parley/query/internal/document"
	"parley/query/internal/graph"
	"parley/query/internal/httpapi"
	"parley/query/internal/mcp"
	"parley/query/internal/people"
	"parley/query/internal/prices"
	"parley/query/internal/signon"
	"parley/query/internal/usage"
	"parley/shared/auth"
	"parley/shared/cores"
	"parley/shared/service"
	"parley/shared/service/reload"
	"parley/shared/store"
	"parley/shared/store/connect"
	"parley/shared/store/watch"
)

func main() {
	cores.AddSpareThreads()
	s := defaults()
	os.Exit(service.Program{
		Name:     "parley-query",
		About:    "Serves the conversations that parley-ingest has stored: GraphQL, the view and files routes, /api/v1, MCP and the web page.",
		HTTPAddr: "127.0.0.1:12800",
		Flags:    s.declare,
		SignOn:   s.signOn.On,
		Run:      s.run,
	}.Main())
}

// ballastBytes is heap that is never touched, and so never resident. With an empty
// cache the heap is so small that one list would run the collector three times.
const ballastBytes = 16 << 20

func (s *settings) run(ctx context.Context, svc *service.Service) error {
	defer runtime.KeepAlive(make([]byte, ballastBytes))
	signOn, err := signon.New(s.signOn, s.publicURL.address)
	if err != nil {
		return err
	}
	if signOn != nil {
		go s.warnOfSignOn(ctx, svc, signOn)
	}
	priced, err := prices.Open(s.pricesFiles, svc.Log, svc.Metrics)
	if err != nil {
		return err
	}
	directory, err := reload.OnUse("people", s.peopleFile, people.Parse, svc.Log, svc.Metrics)
	if err != nil {
		return err
	}
	rules, err := s.secrets.Open(svc.Log, svc.Metrics)
	if err != nil {
		return err
	}
	go rules.Watch(ctx)
	reader, err := s.store.Open(connect.Options{ReadOnly: true, Metrics: svc.Metrics})
	if err != nil {
		return err
	}
	defer reader.Close()

	if s.deleteAfter > 0 {
		svc.Log.Info().Stringer("deleteAfter", s.deleteAfter).Msg("reporting this retention to clients; parley sweep applies it")
	}
	gate := access.NewGate(reader, access.Settings{
		Window:         store.Window{Files: int(s.readWindow), Bytes: min(int64(s.maxResponseBytes), store.PageBytes)},
		RebuildBytes:   int64(s.maxResponseBytes),
		CacheBytes:     int64(s.cacheBytes),
		AdmissionBytes: int64(s.admissionBytes),
		MaxViewBytes:   int64(s.maxViewBytes),
		ColdAfter:      time.Duration(s.coldAfter),
		Secrets:        rules.Rules,
		People:         func() *people.Directory { return directory().Value },
		PeopleRejected: func() bool { return directory().Err != nil },
	}, svc.Log, svc.Metrics)
	documents := document.New(svc.Metrics)
	usages := usage.New(priced, documents)
	server := &httpapi.Server{
		Guard:     svc.Guard,
		SignOn:    signOn,
		Audit:     svc.Audit,
		Gate:      gate,
		Hide:      s.hide.Names,
		Documents: documents,
		Usage:     usages,
		MCP:       mcp.New(documents, usages),
		PublicURL: s.publicURL.address,
		Graph: graph.New(documents, graph.Settings{
			ListMaxLimit: int(s.listMaxLimit),
			Zone:         s.zone.Location,
			ColdAfter:    time.Duration(s.coldAfter),
			DeleteAfter:  time.Duration(s.deleteAfter),
			AnswerBytes:  int64(s.admissionBytes+1) / 2,
		}, svc.Log),
		PushURL:      strings.TrimSpace(s.pushURL),
		PushGRPCAddr: strings.TrimSpace(s.pushGRPCAddr),
		Timeout:      time.Duration(s.requestTimeout),
		Log:          svc.Log,
	}

	group, ctx := errgroup.WithContext(ctx)
	group.Go(func() error { return svc.Serve(ctx, server.Handler(svc.Metrics), reader.Check) })
	group.Go(func() error { return watch.New(reader, svc.Log, svc.Metrics).Run(ctx, reader.Check) })
	return group.Wait()
}

// warnOfSignOn tells the operator what the first person to sign in would find.
func (s *settings) warnOfSignOn(ctx context.Context, svc *service.Service, signOn *signon.SignOn) {
	if reaches := svc.Guard.Reaches(); reaches == nil {
		svc.Log.Warn().Msg("no rule in --tokens-file gives those who sign in any right")
	} else if s.peopleFile == "" && slices.Min(reaches) < auth.All {
		svc.Log.Warn().Msg("a rule that reaches own or team gives nothing without --people-file")
	}
	if err := signOn.Check(ctx); err != nil {
		svc.Log.Warn().Err(err).Msg("nobody can sign in until the provider answers")
	}
}
