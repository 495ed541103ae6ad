package api

import (
	"cmp"
	"context"
	"crypto/tls"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"time"
)

// answerTimeout bounds the wait for an answer to begin. It is well above the
// service's own limit on a request.
const answerTimeout = 10 * time.Minute

// maxDecodedBytes bounds an answer that is read into memory. A document can be hundreds
// of times the size of its files.
const maxDecodedBytes = 500 << 20

// ClientConfig says where the query service is and how to authenticate.
type ClientConfig struct {
	// URL may have a path prefix. Its scheme defaults to http.
	URL   string
	Token string
	TLS   *tls.Config // nil trusts the system's authorities
}

// Client reads from the query service. It is safe for concurrent use.
type Client struct {
	// Reveal asks each read of /api/v1 for secrets as they are stored.
	Reveal bool

	base  *url.URL
	token string
	http  *http.Client
	// decodeLimit is maxDecodedBytes.
	decodeLimit int64
}

// NewClient checks the settings. It does not connect.
func NewClient(c ClientConfig) (*Client, error) {
	address := strings.TrimSpace(c.URL)
	if !strings.Contains(address, "://") {
		address = "http://" + address
	}
	base, err := url.Parse(strings.TrimRight(address, "/"))
	if err != nil || base.Host == "" || base.RawQuery != "" || base.Fragment != "" || (base.Scheme != "http" && base.Scheme != "https") {
		return nil, errors.New("want an address such as http://127.0.0.1:12800")
	}
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.TLSClientConfig = c.TLS.Clone()
	transport.ResponseHeaderTimeout = answerTimeout
	return &Client{base: base, token: c.Token, http: &http.Client{Transport: transport}, decodeLimit: maxDecodedBytes}, nil
}

// StatusError is an answer other than 200.
type StatusError struct {
	Status int
	// Detail comes from the answer's Problem. It is empty if there was none, which
	// means that something other than the query service answered.
	Detail string
	URL    string // of the service
}

func (e *StatusError) Error() string {
	return cmp.Or(e.Detail, fmt.Sprintf("%s answered %d %s", e.URL, e.Status, http.StatusText(e.Status)))
}

// StatusOf returns the status of the StatusError that err wraps, or 0.
func StatusOf(err error) int {
	if e, ok := errors.AsType[*StatusError](err); ok {
		return e.Status
	}
	return 0
}

// IsNotFound reports whether the query service itself answered 404.
func IsNotFound(err error) bool {
	e, ok := errors.AsType[*StatusError](err)
	return ok && e.Status == http.StatusNotFound && e.Detail != ""
}

// Open gets an escaped path and returns the body of a 200, which the caller closes.
// Reading a body that the service cuts short fails with an error other than io.EOF.
func (c *Client) Open(ctx context.Context, path string, params url.Values, accept string) (io.ReadCloser, error) {
	req, err := http.NewRequestWithContext(ctx, http.MethodGet, c.base.String()+path, nil)
	if err != nil {
		return nil, err
	}
	req.URL.RawQuery = params.Encode()
	if c.Reveal && strings.HasPrefix(path, "/api/v1/") {
		req.URL.RawQuery = strings.TrimPrefix(req.URL.RawQuery+"&reveal=true", "&")
	}
	req.Header.Set("Accept", accept)
	if c.token != "" {
		req.Header.Set("Authorization", "Bearer "+c.token)
	}
	resp, err := c.http.Do(req)
	if err != nil {
		return nil, fmt.Errorf("reach the query service at %s: %w", c.base.Redacted(), errors.Unwrap(err))
	}
	if resp.StatusCode == http.StatusOK {
		return resp.Body, nil
	}
	defer resp.Body.Close()
	var problem Problem
	_ = json.NewDecoder(io.LimitReader(resp.Body, 1<<20)).Decode(&problem) // Any other body leaves Detail empty.
	return nil, &StatusError{Status: resp.StatusCode, Detail: problem.Detail, URL: c.base.Redacted()}
}

// Get is Open for a JSON answer, which it decodes into result.
func (c *Client) Get(ctx context.Context, path string, params url.Values, result any) error {
	body, err := c.Open(ctx, path, params, "application/json")
	if err != nil {
		return err
	}
	defer body.Close()
	limited := &io.LimitedReader{R: body, N: c.decodeLimit}
	if err := json.NewDecoder(limited).Decode(result); err != nil {
		if limited.N == 0 {
			err = fmt.Errorf("it is over %d MiB, the most that the tool holds in memory; parley view --json and parley export stream", c.decodeLimit>>20)
		}
		return fmt.Errorf("read the answer of %s: %w", c.base.Redacted(), err)
	}
	return nil
}

func get[Answer any](ctx context.Context, c *Client, path string, request any) (Answer, error) {
	var answer Answer
	err := c.Get(ctx, path, Encode(request), &answer)
	return answer, err
}
