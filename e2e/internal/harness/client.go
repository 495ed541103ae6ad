package harness

import (
	"bytes"
	"compress/gzip"
	"context"
	"crypto/tls"
	"encoding/json"
	"fmt"
	"io"
	"net/http"
	"time"
)

// Client sends HTTP requests to one server. It adds no header of its own, and
// follows no redirect. It is a value: With returns a changed copy.
type Client struct {
	// URL is the scheme and the address.
	URL       string
	header    http.Header
	transport *http.Transport
}

// NewClient returns an HTTP/1.1 client. config is nil for plain text.
func NewClient(url string, config *tls.Config) Client {
	return Client{URL: url, header: http.Header{}, transport: &http.Transport{
		TLSClientConfig:     config,
		DisableCompression:  true,
		MaxIdleConnsPerHost: 16,
		IdleConnTimeout:     10 * time.Second,
	}}
}

// With returns a client that also sends this header, once for each value. Host is one too.
func (c Client) With(name string, values ...string) Client {
	c.header = c.header.Clone()
	c.header[http.CanonicalHeaderKey(name)] = values
	return c
}

// WithToken returns a client that sends a bearer token.
func (c Client) WithToken(secret string) Client {
	return c.With("Authorization", "Bearer "+secret)
}

// WithHTTP2 returns a client that speaks only HTTP/2, by prior knowledge in plain text.
func (c Client) WithHTTP2() Client {
	c.transport = c.transport.Clone()
	c.transport.Protocols = new(http.Protocols)
	c.transport.Protocols.SetHTTP2(true)
	c.transport.Protocols.SetUnencryptedHTTP2(true)
	return c
}

// Open sends a request, and returns once the answer's headers are in. The caller closes its body.
func (c Client) Open(ctx context.Context, method, path string, body io.Reader) (*http.Response, error) {
	req, err := http.NewRequestWithContext(ctx, method, c.URL+path, body)
	if err != nil {
		return nil, err
	}
	req.Header = c.header.Clone()
	if host := c.header.Get("Host"); host != "" {
		req.Host = host
	}
	if user := req.URL.User; user != nil {
		password, _ := user.Password()
		req.SetBasicAuth(user.Username(), password)
	}
	return c.transport.RoundTrip(req)
}

// Response is an answer, read to its end.
type Response struct {
	StatusCode int
	Proto      string
	Header     http.Header
	Trailer    http.Header
	// Body has been gunzipped, if it came gzipped.
	Body    []byte
	request string
}

// Do sends a request and reads the whole answer. An answer that is cut short is
// an error, and is returned too, as far as it came.
func (c Client) Do(ctx context.Context, method, path string, body []byte) (*Response, error) {
	ctx, cancel := context.WithTimeout(ctx, Patience)
	defer cancel()
	request := fmt.Sprintf("%s %.200s", method, path)
	raw, err := c.Open(ctx, method, path, bytes.NewReader(body))
	if err != nil {
		return nil, fmt.Errorf("%s: %w", request, err)
	}
	defer raw.Body.Close()
	r := &Response{StatusCode: raw.StatusCode, Proto: raw.Proto, Header: raw.Header, request: request}
	var content io.Reader = raw.Body
	if raw.Header.Get("Content-Encoding") == "gzip" {
		content, err = gzip.NewReader(content)
	}
	if err == nil {
		r.Body, err = io.ReadAll(content)
		r.Trailer = raw.Trailer
	}
	if err != nil {
		return r, fmt.Errorf("%s: %w", request, err)
	}
	return r, nil
}

// Get needs an answer, of any status.
func (c Client) Get(t T, path string) *Response {
	t.Helper()
	r, err := c.Do(t.Context(), http.MethodGet, path, nil)
	Check(t, err)
	return r
}

// Post needs an answer, of any status.
func (c Client) Post(t T, path, contentType string, body []byte) *Response {
	t.Helper()
	r, err := c.With("Content-Type", contentType).Do(t.Context(), http.MethodPost, path, body)
	Check(t, err)
	return r
}

// Text is the body.
func (r *Response) Text() string { return string(r.Body) }

func (r *Response) String() string {
	return fmt.Sprintf("%s answered %d %.600s", r.request, r.StatusCode, r.Body)
}

// Want ends the test unless the answer has this status.
func (r *Response) Want(t T, status int) *Response {
	t.Helper()
	if r.StatusCode != status {
		t.Fatalf("%s\nwant status %d", r, status)
	}
	return r
}

// Decode reads the body as JSON.
func (r *Response) Decode(t T, v any) {
	t.Helper()
	if err := json.Unmarshal(r.Body, v); err != nil {
		t.Fatalf("%s\nwhich does not decode: %v", r, err)
	}
}

// Problem needs a problem document with this status, and returns its detail.
func (r *Response) Problem(t T, status int) string {
	t.Helper()
	var p struct {
		Type, Title, Detail string
		Status              int
	}
	r.Want(t, status).Decode(t, &p)
	contentType := r.Header.Get("Content-Type")
	if contentType != "application/problem+json; charset=utf-8" || p.Type != "about:blank" || p.Title != http.StatusText(status) || p.Status != status {
		t.Fatalf("%s\nas %s, which is not a problem document", r, contentType)
	}
	return p.Detail
}
