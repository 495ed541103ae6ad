package cli

import (
	"context"
	"crypto/tls"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"time"

	"parley/query/api"
	"parley/query/internal/cli/human"
	"parley/query/internal/cli/push"
	"parley/query/internal/cli/terminal"
	"parley/shared/sample"
	"parley/shared/store"
	"parley/shared/store/connect"
)

// addresses are where the two services listen.
type addresses struct {
	query, otlp, grpc string
}

// ownTLS is for the services that up has just started, at the addresses that they
// gave it. Their certificate is made out to a public name, not to those.
func ownTLS() *tls.Config { return &tls.Config{InsecureSkipVerify: true} }

// greet waits for both services, loads the samples if asked, and says what to do next.
func (c *upCommand) greet(ctx context.Context, ingest, query *child) error {
	otlp, err := ingest.listener(ctx, "http")
	if err != nil {
		return err
	}
	grpc, err := ingest.listener(ctx, "grpc")
	if err != nil {
		return err
	}
	web, err := query.listener(ctx, "http")
	if err != nil {
		return err
	}
	at := addresses{query: web.url(), otlp: otlp.url(), grpc: grpc.local()}
	if err := c.awaitReady(ctx, at.otlp, at.query); err != nil {
		return err
	}
	var samples []*sample.Conversation
	if c.demo {
		// The services are of use without the samples, so they go on.
		if samples, err = loadDemo(ctx, at, strings.TrimSpace(c.token)); err != nil && ctx.Err() == nil {
			fmt.Fprintln(c.log, strings.TrimSpace(terminal.SafeText(fmt.Sprintf("parley: the samples were not loaded: %v\n%s", err, hintFor(err)))))
		}
	}
	if ctx.Err() == nil {
		c.printGreeting(at, samples)
	}
	return nil
}

func (c *upCommand) awaitReady(ctx context.Context, urls ...string) error {
	const patience = 3 * time.Second
	probe := &http.Client{Transport: &http.Transport{TLSClientConfig: ownTLS(), DisableKeepAlives: true}}
	explain := time.Now().Add(patience)
	for len(urls) > 0 {
		obstacle := readiness(ctx, probe, urls[0])
		if obstacle == "" {
			urls = urls[1:]
			continue
		}
		select {
		case <-ctx.Done():
			return ctx.Err()
		case <-time.After(50 * time.Millisecond):
		}
		if time.Now().After(explain) {
			fmt.Fprintf(c.log, "Waiting for the store at %s: %s\n", c.storeName(), terminal.SafeLine(obstacle))
			explain = time.Now().Add(10 * patience)
		}
	}
	return nil
}

// readiness returns why a service is not ready, or "".
func readiness(ctx context.Context, probe *http.Client, url string) string {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, url+"/readyz", nil)
	if err != nil {
		return err.Error()
	}
	resp, err := probe.Do(req)
	if err != nil {
		return err.Error()
	}
	defer resp.Body.Close()
	if resp.StatusCode == http.StatusOK {
		return ""
	}
	if reason, _ := io.ReadAll(resp.Body); len(reason) > 0 {
		return strings.TrimPrefix(strings.TrimSpace(string(reason)), "not ready: ")
	}
	return resp.Status
}

// storeName is the store without any password.
func (c *upCommand) storeName() string { return terminal.SafeLine(connect.Defaults(c.store).String()) }

func (c *upCommand) printGreeting(at addresses, samples []*sample.Conversation) {
	parley, url, endpoint := shellWord(os.Args[0]), "", ""
	if at.query != defaultURL {
		url = " --url " + shellWord(at.query)
	}
	if at.otlp != defaultEndpoint {
		endpoint = " --endpoint " + shellWord(at.otlp)
	}
	headline, next := "Parley is ready.", []string{parley + " push SESSIONIZER_ROOT" + endpoint, parley + " list" + url}
	if len(samples) > 0 {
		headline = fmt.Sprintf("Parley is ready, with %s.", human.Count(len(samples), "sample conversation"))
		next = []string{next[1], parley + " view " + samples[0].ID + url, next[0]}
	}
	prices := ""
	if c.pricesSamples() {
		prices = "\n  Prices            made up, for the samples' example-* models; set yours with --prices-file"
	}
	fmt.Fprintf(c.out, `
%s

  Web page and API  %s
  OTLP over gRPC    %s
  OTLP over HTTP    %s
  Store             %s%s

Open the web page, or try these in another terminal:

  %s

Ctrl-C stops it.
`, c.out.Paint(terminal.Bold, headline), c.out.Paint(terminal.Cyan, at.query+"/"), at.grpc, at.otlp, c.storeName(), prices, strings.Join(next, "\n  "))
}

// loadDemo pushes the samples that the store lacks. Their bytes depend on the
// time they are written for, so a store that has any gets the rest for that time.
func loadDemo(ctx context.Context, at addresses, token string) ([]*sample.Conversation, error) {
	client, err := api.NewClient(api.ClientConfig{URL: at.query, Token: token, TLS: ownTLS()})
	if err != nil {
		return nil, err
	}
	stored := map[string]api.Conversation{}
	sender := api.SenderFilter{Service: sample.DemoService, Instance: sample.DemoInstance}
	for row, err := range client.List(ctx, api.ListRequest{SenderFilter: sender}) {
		if err != nil {
			return nil, err
		}
		stored[row.Conversation] = row
	}
	now := time.Now()
	samples := sample.Demo(now)
	for _, s := range samples {
		if row, ok := stored[s.ID]; ok {
			samples = sample.Demo(now.Add(time.UnixMilli(row.From).Sub(s.From)))
			break
		}
	}

	// One round goes ahead alone, to record the time before any other file depends on it.
	var first, rest []sample.File
	if len(stored) == 0 {
		first = []sample.File{samples[0].Rounds[0].File}
	}
	for _, s := range samples {
		if stored[s.ID].Round < int64(len(s.Rounds)) {
			rest = append(rest, s.Files()...)
		}
	}
	pusher, err := push.New(push.Config{Endpoint: at.otlp, Token: token, TLS: ownTLS(), RetryFor: defaultRetryFor})
	if err != nil {
		return nil, err
	}
	defer pusher.Close()
	for _, files := range [][]sample.File{first, rest} {
		if err := pushSamples(ctx, pusher, files); err != nil {
			return nil, err
		}
	}
	return samples, nil
}

func pushSamples(ctx context.Context, pusher *push.Client, files []sample.File) error {
	report, err := pusher.Push(ctx, push.FromSample(files, store.Sender{Service: sample.DemoService, Instance: sample.DemoInstance}))
	if err == nil && len(report.Rejected) > 0 {
		r := report.Rejected[0]
		return fmt.Errorf("%s rejected, such as %s: %s", human.Count(len(report.Rejected), "file"), r.Name, r.Reason)
	}
	return err
}
