// Package push sends data files and rounds to an OTLP receiver as the Sessionizer
// does. Unlike the Sessionizer, it retries at once and finds out which files were
// rejected.
package push

import (
	"cmp"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"iter"
	"strings"
	"time"

	"parley/shared/format/wire"
	"parley/shared/store"
)

const (
	userAgent = "parley"

	// DefaultBatchBytes is the Sessionizer's default.
	DefaultBatchBytes = 8 << 20
	// maxBatchFiles bounds a batch of tiny files, whose attributes outweigh them.
	maxBatchFiles = 4096
)

// Config says where to push and how hard to try.
type Config struct {
	// Endpoint is http(s)://host:port, with any path prefix, for OTLP over HTTP.
	// For gRPC it is grpc(s)://host:port, or host:port, which uses TLS if TLS is set.
	Endpoint string
	Token    string
	TLS      *tls.Config // nil trusts the system's authorities

	// BatchBytes bounds the bodies of one request. A larger file travels alone.
	BatchBytes int
	// RetryFor is how long one request is tried again. Zero is a single attempt.
	RetryFor time.Duration
	// ConnectFor, if set, takes RetryFor's place until a connection has been made,
	// so that a wrong address fails sooner than an outage.
	ConnectFor time.Duration

	// OnProgress, if set, is called after each answered batch.
	OnProgress func(Report)
	// OnRetry, if set, is called before each wait.
	OnRetry func(cause error, wait time.Duration)
}

// File is a file to push, and who sends it.
type File struct {
	store.Sender
	wire.Source
	// SessionTime, if known, is the session's last activity. It becomes the time of
	// a file in which no record has one.
	SessionTime time.Time
}

// Report says what became of the files that the receiver has answered for.
type Report struct {
	// Files and Bytes include the rejected.
	Files    int
	Bytes    int64
	Rejected []Rejection
	// Repaired counts the files whose stored copy was corrupt.
	Repaired int
}

// Rejection is a file that was not stored, and would not be if it were sent again.
type Rejection struct {
	Name, Reason string
}

// Client pushes to one receiver, one request at a time.
type Client struct {
	config    Config
	transport transport
	connected bool
}

// New checks the endpoint. It does not connect.
func New(c Config) (*Client, error) {
	c.BatchBytes = cmp.Or(c.BatchBytes, DefaultBatchBytes)
	t, err := newTransport(c)
	if err != nil {
		return nil, err
	}
	return &Client{config: c, transport: t}, nil
}

// Close releases the connection.
func (c *Client) Close() error { return c.transport.close() }

// outgoing is a file with its attributes and its sender.
type outgoing struct {
	sender store.Sender
	*wire.Outgoing
}

// Push sends the files in order, holding one batch at a time. Without an error,
// every file was either stored or is named in the report. After one, the same
// files can be pushed again: a receiver keeps a repeated file once.
func (c *Client) Push(ctx context.Context, files iter.Seq2[File, error]) (Report, error) {
	var (
		report Report
		batch  []outgoing
		bytes  int
	)
	flush := func() error {
		rejected, err := c.deliver(ctx, batch, &report.Repaired)
		report.Rejected = append(report.Rejected, rejected...)
		if err != nil {
			return err
		}
		report.Files += len(batch)
		report.Bytes += int64(bytes)
		batch = nil
		bytes = 0
		if c.config.OnProgress != nil {
			c.config.OnProgress(report)
		}
		return nil
	}
	for f, err := range files {
		if err != nil {
			return report, err
		}
		o, err := wire.Describe(f.Source)
		if err != nil || o.Number < 1 && o.Opaque == nil {
			report.Files++
			report.Bytes += int64(len(f.Body))
			report.Rejected = append(report.Rejected, Rejection{f.Path, "not sent: neither its header nor its path gives its session and seq, or its conversation and round"})
			continue
		}
		o.Fallback = cmp.Or(f.SessionTime, o.Fallback)
		if len(batch) == maxBatchFiles || len(batch) > 0 && bytes+len(o.Body) > c.config.BatchBytes {
			if err := flush(); err != nil {
				return report, err
			}
		}
		batch = append(batch, outgoing{f.Sender, o})
		bytes += len(o.Body)
	}
	err := flush()
	return report, err
}

// deliver sends files and returns each one that is rejected. If the receiver names
// only some of those, or refuses the request for its size, deliver sends the files in
// doubt again in two halves. It adds to repaired what the receiver says that it repaired.
func (c *Client) deliver(ctx context.Context, files []outgoing, repaired *int) ([]Rejection, error) {
	if len(files) == 0 {
		return nil, nil
	}
	result, err := c.send(ctx, files)
	var n int
	if _, err := fmt.Sscanf(result.message, wire.Repaired, &n); err == nil {
		*repaired += n
	}
	if _, oversize := errors.AsType[*tooLarge](err); oversize {
		result = outcome{len(files), err.Error()}
	} else if err != nil || result.rejected <= 0 {
		return nil, err
	}

	rejected, inDoubt := splitNamed(files, result.message)
	switch {
	case len(rejected) == result.rejected:
		return rejected, nil
	case len(files) == 1:
		return []Rejection{{files[0].Path, cmp.Or(result.message, "the receiver gave no reason")}}, nil
	case len(rejected) > result.rejected: // files of two senders share a name
		rejected = nil
		inDoubt = files
	}
	half := len(inDoubt) / 2
	for _, part := range [][]outgoing{inDoubt[:half], inDoubt[half:]} {
		more, err := c.deliver(ctx, part, repaired)
		rejected = append(rejected, more...)
		if err != nil {
			return rejected, err
		}
	}
	return rejected, nil
}

// splitNamed separates the files that a receiver's message names from the others.
// OTLP has no field for them, so Parley's ingest lists each on a line "name: reason".
func splitNamed(files []outgoing, message string) (named []Rejection, others []outgoing) {
	message = "\n" + message
	for _, f := range files {
		if _, rest, ok := strings.Cut(message, "\n"+f.Path+": "); ok {
			reason, _, _ := strings.Cut(rest, "\n")
			named = append(named, Rejection{f.Path, reason})
		} else {
			others = append(others, f)
		}
	}
	return named, others
}
