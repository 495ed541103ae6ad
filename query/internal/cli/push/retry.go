package push

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"strings"
	"time"

	"github.com/cenkalti/backoff/v7"
	"go.opentelemetry.io/collector/pdata/plog/plogotlp"

	"parley/shared/format/wire"
	"parley/shared/lifecycle"
	"parley/shared/service"
)

// requestTimeout is twice the time in which a receiver must answer, to leave room
// for the upload.
const requestTimeout = 2 * time.Minute

// outcome is how many files of a request the receiver did not store, and its message.
type outcome struct {
	rejected int
	message  string
}

// send puts the files in one request, and retries it after a temporary failure.
func (c *Client) send(ctx context.Context, files []outgoing) (outcome, error) {
	batch := wire.NewBatch(userAgent, service.Version())
	for _, f := range files {
		batch.Add(f.sender, f.Outgoing)
	}
	request := plogotlp.NewExportRequestFromLogs(batch.Logs)

	waits := &backoff.ExponentialBackOff{InitialInterval: 200 * time.Millisecond, MaxInterval: 6 * time.Second, Multiplier: 2, RandomizationFactor: 0.3}
	started := time.Now()
	attempts := 0
	result, err := backoff.Retry(ctx, func() (outcome, error) {
		attempts++
		result, err := c.attempt(ctx, request)
		failure, retryable := errors.AsType[*temporary](err)
		c.connected = c.connected || !retryable || !failure.unreachable
		if !retryable {
			return result, backoff.Permanent(err)
		}
		// A failure that names files concerns only those, and must not hold up the
		// others, unless it is a removal, which passes in seconds.
		if named, _ := splitNamed(files, failure.message); len(named) > 0 && !strings.Contains(failure.message, ": "+lifecycle.ErrRemoving.Error()) {
			return outcome{len(files), failure.message}, nil
		}
		// The library's time limit is fixed, while patience grows with the first connection.
		left := c.patience() - time.Since(started)
		switch {
		case left <= 0:
			return result, backoff.Permanent(fmt.Errorf("%w at attempt %d: %w", ErrGaveUp, attempts, err))
		case failure.after > left:
			return result, backoff.Permanent(fmt.Errorf("%w when asked to wait %s: %w", ErrGaveUp, failure.after.Round(time.Second), err))
		}
		return result, backoff.RetryAfter(max(failure.after, min(waits.NextBackOff(), left)), err)
	}, backoff.WithMaxElapsedTime(0), backoff.WithNotify(c.notify))
	if err != nil {
		return result, cmp.Or(ctx.Err(), backoff.AsRetryError(err).LastErr)
	}
	return result, nil
}

func (c *Client) attempt(ctx context.Context, request plogotlp.ExportRequest) (outcome, error) {
	ctx, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	response, err := c.transport.export(ctx, request)
	if err != nil {
		return outcome{}, err
	}
	partial := response.PartialSuccess()
	return outcome{int(partial.RejectedLogRecords()), partial.ErrorMessage()}, nil
}

func (c *Client) notify(retryAfter error, wait time.Duration) {
	if c.config.OnRetry != nil {
		c.config.OnRetry(errors.Unwrap(retryAfter), wait)
	}
}

func (c *Client) patience() time.Duration {
	if !c.connected && c.config.ConnectFor > 0 {
		return c.config.ConnectFor
	}
	return c.config.RetryFor
}
