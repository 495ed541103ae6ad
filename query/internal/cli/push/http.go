package push

import (
	"bytes"
	"context"
	"crypto/tls"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"net/url"
	"strconv"
	"strings"
	"time"

	"go.opentelemetry.io/collector/pdata/plog/plogotlp"
	"google.golang.org/genproto/googleapis/rpc/status"
	"google.golang.org/protobuf/proto"
)

const (
	protobuf       = "application/x-protobuf"
	maxAnswerBytes = 4 << 20
)

type httpTransport struct {
	url    *url.URL
	token  string
	client *http.Client
}

func newHTTP(u *url.URL, c Config) *httpTransport {
	if !strings.HasSuffix(u.Path, "/v1/logs") {
		u = u.JoinPath("v1/logs")
	}
	transport := http.DefaultTransport.(*http.Transport).Clone()
	transport.TLSClientConfig = c.TLS.Clone()
	return &httpTransport{url: u, token: c.Token, client: &http.Client{
		Transport: transport,
		// A redirect turns into a GET, whose 200 would pass for an acknowledgement.
		CheckRedirect: func(*http.Request, []*http.Request) error { return http.ErrUseLastResponse },
	}}
}

func (t *httpTransport) close() error {
	t.client.CloseIdleConnections()
	return nil
}

func (t *httpTransport) export(ctx context.Context, request plogotlp.ExportRequest) (plogotlp.ExportResponse, error) {
	response := plogotlp.NewExportResponse()
	body, err := request.MarshalProto()
	if err != nil {
		return response, err
	}
	req, err := http.NewRequestWithContext(ctx, http.MethodPost, t.url.String(), bytes.NewReader(body))
	if err != nil {
		return response, err
	}
	req.Header.Set("Content-Type", protobuf)
	req.Header.Set("User-Agent", userAgent)
	if t.token != "" {
		req.Header.Set("Authorization", "Bearer "+t.token)
	}
	resp, err := t.client.Do(req)
	if err != nil {
		return response, connectionFailure(errors.Unwrap(err))
	}
	defer resp.Body.Close()
	answer, err := io.ReadAll(io.LimitReader(resp.Body, maxAnswerBytes))
	switch {
	case resp.StatusCode/100 != 2:
		return response, t.refusal(resp, answer)
	case err != nil:
		return response, &temporary{error: err}
	case len(answer) > 0 && (!isProtobuf(resp) || response.UnmarshalProto(answer) != nil):
		return response, fmt.Errorf("%s answered with something other than OTLP", t.url.Redacted())
	}
	return response, nil
}

func connectionFailure(err error) error {
	_, untrusted := errors.AsType[*tls.CertificateVerificationError](err)
	if untrusted || errors.Is(err, http.ErrSchemeMismatch) {
		return err
	}
	op, ok := errors.AsType[*net.OpError](err)
	return &temporary{error: err, unreachable: ok && op.Op == "dial"}
}

func isProtobuf(resp *http.Response) bool {
	return strings.Contains(resp.Header.Get("Content-Type"), "protobuf")
}

func (t *httpTransport) refusal(resp *http.Response, answer []byte) error {
	text := fmt.Sprintf("%s answered %s", t.url.Redacted(), resp.Status)
	message := messageOf(resp, answer)
	if message != "" {
		text += ": " + message
	}
	err := &StatusError{errors.New(text), resp.StatusCode}
	switch resp.StatusCode {
	case http.StatusTooManyRequests, http.StatusBadGateway, http.StatusServiceUnavailable, http.StatusGatewayTimeout:
		return &temporary{error: err, after: retryAfter(resp.Header.Get("Retry-After")), message: message}
	case http.StatusRequestEntityTooLarge:
		return &tooLarge{err}
	case http.StatusUnauthorized, http.StatusForbidden:
		return fmt.Errorf("%w: %w", ErrDenied, err)
	}
	return err
}

// messageOf returns what a receiver or a proxy gives as the reason of a refusal, or "".
func messageOf(resp *http.Response, answer []byte) string {
	var detail status.Status
	switch {
	case isProtobuf(resp) && proto.Unmarshal(answer, &detail) == nil:
		return detail.GetMessage()
	case strings.HasPrefix(resp.Header.Get("Content-Type"), "text/plain"):
		return fmt.Sprintf("%.400s", bytes.TrimSpace(answer))
	}
	return ""
}

// retryAfter reads seconds or a date.
func retryAfter(value string) time.Duration {
	if seconds, err := strconv.ParseUint(value, 10, 32); err == nil {
		return time.Duration(seconds) * time.Second
	}
	if at, err := http.ParseTime(value); err == nil {
		return time.Until(at)
	}
	return 0
}
