package push

import (
	"context"
	"errors"
	"fmt"
	"math/rand/v2"
	"time"

	"go.opentelemetry.io/collector/pdata/plog/plogotlp"

	"parley/shared/format/wire"
	"parley/shared/service"
)

const (
	// requestTimeout is twice the time in which a receiver must answer, to leave
	// room for the upload.
	requestTimeout = 2 * time.Minute

	firstBackoff = 250 * time.Millisecond
	maxBackoff   = 8 * time.Second
)

// send makes one request of the files, again and again while that may help. It
// returns how many were rejected, with the receiver's message.
func (c *Client) send(ctx context.Context, files []outgoing) (rejected int, message string, err error) {
	batch := wire.NewBatch(userAgent, service.Version())
	for _, f := range files {
		batch.Add(f.sender, f.Outgoing)
	}
	request := plogotlp.NewExportRequestFromLogs(batch.Logs)

	started := time.Now()
	for attempts, backoff := 1, firstBackoff; ; attempts, backoff = attempts+1, min(2*backoff, maxBackoff) {
		response, err := c.attempt(ctx, request)
		failure, retryable := errors.AsType[*temporary](err)
		c.connected = c.connected || !retryable || !failure.unreachable
		switch {
		case err == nil:
			return int(response.PartialSuccess().RejectedLogRecords()), response.PartialSuccess().ErrorMessage(), nil
		case ctx.Err() != nil:
			return 0, "", ctx.Err()
		case !retryable:
			return 0, "", err
		}
		// A failure that names files is theirs alone, and must not hold up the others.
		if named, _ := attribute(files, err.Error()); len(named) > 0 {
			return len(files), err.Error(), nil
		}

		left := c.patience() - time.Since(started)
		switch {
		case left <= 0:
			return 0, "", fmt.Errorf("%w at attempt %d: %w", ErrGaveUp, attempts, err)
		case failure.after > left:
			return 0, "", fmt.Errorf("%w when asked to wait %s: %w", ErrGaveUp, failure.after.Round(time.Second), err)
		}
		wait := max(failure.after, min(backoff/2+rand.N(backoff/2), left))
		if c.config.OnRetry != nil {
			c.config.OnRetry(err, wait)
		}
		select {
		case <-ctx.Done():
			return 0, "", ctx.Err()
		case <-time.After(wait):
		}
	}
}

func (c *Client) attempt(ctx context.Context, request plogotlp.ExportRequest) (plogotlp.ExportResponse, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	return c.transport.export(ctx, request)
}

func (c *Client) patience() time.Duration {
	if !c.connected && c.config.ConnectFor > 0 {
		return c.config.ConnectFor
	}
	return c.config.RetryFor
}
