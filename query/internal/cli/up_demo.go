package cli

import (
	"context"
	"errors"
	"fmt"
	"os"
	"time"

	"parley/query/api"
	"parley/query/internal/cli/human"
	"parley/query/internal/cli/push"
	"parley/shared/sample"
	"parley/shared/store"
)

// usesSamplePrices reports whether the demo brings its own prices.
func (c *upCommand) usesSamplePrices() bool { return c.demo && !c.passed.Changed("prices-file") }

func writeSamplePrices() (path string, err error) {
	f, err := os.CreateTemp("", "parley-sample-prices-*.yaml")
	if err != nil {
		return "", err
	}
	_, err = f.WriteString(sample.DemoPrices)
	return f.Name(), errors.Join(err, f.Close())
}

// loadDemo pushes the samples that the store lacks. Their bytes depend on their start
// time, so if some are stored already, the rest are generated with the same start.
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

	// The first round is pushed alone. A run that is interrupted later finds the start time in it.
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
