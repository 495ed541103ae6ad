package push

import (
	"context"
	"errors"
	"net"
	"net/url"
	"strings"
	"time"

	"go.opentelemetry.io/collector/pdata/plog/plogotlp"
)

var (
	// ErrDenied means that the token, or the lack of one, was refused.
	ErrDenied = errors.New("access denied")
	// ErrGaveUp means that a retryable failure outlasted the time for retries.
	ErrGaveUp = errors.New("gave up")
)

// StatusError is an HTTP answer other than a success.
type StatusError struct {
	error
	Status int
}

// transport makes one OTLP logs request. A failure is permanent unless it is a
// *temporary or a *tooLarge.
type transport interface {
	export(context.Context, plogotlp.ExportRequest) (plogotlp.ExportResponse, error)
	close() error
}

// temporary is a failure after which the same request may succeed.
type temporary struct {
	error
	after   time.Duration // the wait that the receiver asked for, if any
	message string        // the receiver's own, if any
	// unreachable means that no connection was made.
	unreachable bool
}

func (t *temporary) Unwrap() error { return t.error }

// tooLarge is the refusal of a request for its size.
type tooLarge struct{ error }

func newTransport(c Config) (transport, error) {
	endpoint := strings.TrimSpace(c.Endpoint)
	if !strings.Contains(endpoint, "://") {
		scheme := "grpc://"
		if c.TLS != nil {
			scheme = "grpcs://"
		}
		endpoint = scheme + endpoint
	}
	if u, err := url.Parse(endpoint); err == nil && u.Hostname() != "" {
		switch u.Scheme {
		case "http", "https":
			return newHTTP(u, c), nil
		case "grpc", "grpcs":
			if _, _, err := net.SplitHostPort(u.Host); err == nil && strings.Trim(u.Path, "/") == "" {
				return newGRPC(u.Host, u.Scheme == "grpcs", c)
			}
		}
	}
	return nil, errors.New("want http(s)://HOST:4318 for OTLP over HTTP, or HOST:11800 or grpc(s)://HOST:11800 for gRPC")
}
