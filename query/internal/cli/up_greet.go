package cli

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v7"

	"parley/query/internal/cli/child"
	"parley/query/internal/cli/human"
	"parley/query/internal/cli/terminal"
	"parley/shared/sample"
	"parley/shared/service"
	"parley/shared/store/connect"
)

// addresses are where the two services listen.
type addresses struct {
	query, otlp, grpc string
}

// ownTLS skips verification. It is only for the services that up has just started,
// whose certificate has a public name and not their local address.
func ownTLS() *tls.Config { return &tls.Config{InsecureSkipVerify: true} }

// greet waits for both services, loads the samples if asked, and says what to do next.
func (c *upCommand) greet(ctx context.Context, at addresses, query *child.Process) error {
	queryAt, err := query.Listeners(ctx)
	if err != nil {
		return err
	}
	at.query = queryAt.URL()
	if err := c.awaitReady(ctx, at); err != nil {
		return err
	}
	var samples []*sample.Conversation
	if c.demo {
		samples, err = loadDemo(ctx, at, strings.TrimSpace(c.token))
		// The services are useful without the samples, so they keep running.
		if err != nil && ctx.Err() == nil {
			fmt.Fprintln(c.log, strings.TrimSpace(terminal.SafeText(fmt.Sprintf("parley: the samples were not loaded: %v\n%s", err, hintFor(err)))))
		}
	}
	if ctx.Err() == nil {
		c.printGreeting(at, samples)
	}
	return nil
}

// awaitReady polls both services until they are ready or the context ends. It says
// what it is waiting for after 3 seconds, and then every 30.
func (c *upCommand) awaitReady(ctx context.Context, at addresses) error {
	client := &http.Client{Transport: &http.Transport{TLSClientConfig: ownTLS(), DisableKeepAlives: true}}
	explainAt := time.Now().Add(3 * time.Second)
	explain := func(cause error, _ time.Duration) {
		if time.Now().After(explainAt) {
			fmt.Fprintf(c.log, "Waiting for the store at %s: %s\n", c.storeName(), terminal.SafeLine(cause.Error()))
			explainAt = time.Now().Add(30 * time.Second)
		}
	}
	for _, url := range []string{at.otlp, at.query} {
		probe := func() (struct{}, error) { return struct{}{}, checkReady(ctx, client, url) }
		_, err := backoff.Retry(ctx, probe,
			backoff.WithBackOff(backoff.NewConstantBackOff(50*time.Millisecond)), backoff.WithMaxElapsedTime(0), backoff.WithNotify(explain))
		if err != nil {
			return ctx.Err()
		}
	}
	return nil
}

// checkReady returns why a service is not ready, or nil.
func checkReady(ctx context.Context, client *http.Client, url string) error {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, url+"/readyz", nil)
	if err != nil {
		return err
	}
	resp, err := client.Do(req)
	if err != nil {
		return err
	}
	defer resp.Body.Close()
	if resp.StatusCode == http.StatusOK {
		return nil
	}
	body, _ := io.ReadAll(resp.Body)
	reason := strings.TrimPrefix(strings.TrimSpace(string(body)), service.NotReady)
	return errors.New(cmp.Or(reason, resp.Status))
}

// storeName is the store without any password.
func (c *upCommand) storeName() string { return terminal.SafeLine(connect.Defaults(c.store).String()) }

func (c *upCommand) printGreeting(at addresses, samples []*sample.Conversation) {
	parley := shellWord(os.Args[0])
	var url, endpoint string
	if at.query != defaultURL {
		url = " --url " + shellWord(at.query)
	}
	if at.otlp != defaultEndpoint {
		endpoint = " --endpoint " + shellWord(at.otlp)
	}
	pushLine := parley + " push SESSIONIZER_ROOT" + endpoint
	listLine := parley + " list" + url
	headline := "Parley is ready."
	next := []string{pushLine, listLine}
	if len(samples) > 0 {
		headline = fmt.Sprintf("Parley is ready, with %s.", human.Count(len(samples), "sample conversation"))
		next = []string{listLine, parley + " view " + samples[0].ID + url, pushLine}
	}
	prices := ""
	if c.usesSamplePrices() {
		prices = "\n  Prices            made up, for the samples' example-* models; set yours with --prices-file"
	}
	// Sign-on's cookie holds only at the public address.
	page := terminal.SafeLine(strings.TrimSuffix(cmp.Or(c.setting("public-url"), at.query), "/") + "/")
	fmt.Fprintf(c.out, `
%s

  Web page and API  %s
  OTLP over gRPC    %s
  OTLP over HTTP    %s
  Store             %s%s

Open the web page, or try these in another terminal:

  %s

Ctrl-C stops it.
`, c.out.Paint(terminal.Bold, headline), c.out.Paint(terminal.Cyan, page), at.grpc, at.otlp, c.storeName(), c.accessLines()+prices, strings.Join(next, "\n  "))
}
