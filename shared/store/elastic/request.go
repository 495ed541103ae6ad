package elastic

import (
	"bytes"
	"cmp"
	"context"
	"crypto/tls"
	"crypto/x509"
	"encoding/json"
	"errors"
	"fmt"
	"io"
	"net"
	"net/http"
	"strconv"
	"strings"
	"syscall"
	"time"

	"github.com/cenkalti/backoff/v7"
	"github.com/elastic/go-elasticsearch/v8/esapi"
	fastjson "github.com/goccy/go-json"

	"parley/shared/store"
)

const (
	// requestTimeout bounds one request, to the last byte of its answer.
	requestTimeout = time.Minute
	// readPatience and writePatience bound the retries of one request.
	readPatience  = time.Second
	writePatience = 3 * time.Second
	firstPause    = 40 * time.Millisecond
	longestPause  = time.Second
	// maxPresize bounds the memory taken on the word of a Content-Length.
	maxPresize = 64 << 20
	// maxSpareBytes is the largest buffer that is kept for the next answer.
	maxSpareBytes = 2 << 20
)

var (
	// errNoAnswer means that a request may or may not have been carried out.
	errNoAnswer = errors.New("no answer from the store")
	// errPartial is an answer that calls itself a success but lacks a part.
	errPartial  = errors.New("the store gave a partial answer")
	errReadOnly = errors.New("the store was opened read-only")
)

// object is a JSON object in a request.
type object = map[string]any

// encode is for this package's requests and documents, which hold nothing that JSON cannot.
func encode(v any) []byte {
	var text bytes.Buffer
	e := json.NewEncoder(&text)
	e.SetEscapeHTML(false) // which would make six bytes of each "<"
	if err := e.Encode(v); err != nil {
		panic(err)
	}
	return text.Bytes()[:text.Len()-1]
}

func jsonBody(v any) io.Reader {
	return bytes.NewReader(encode(v))
}

// do sends a request once and decodes its answer into out.
func (s *Store) do(ctx context.Context, req esapi.Request, out any) error {
	answer, ok := s.answers.Get().(*bytes.Buffer)
	if !ok {
		answer = new(bytes.Buffer)
	}
	defer func() {
		answer.Reset()
		if answer.Cap() <= maxSpareBytes {
			s.answers.Put(answer)
		}
	}()
	if err := s.receive(ctx, req, answer); err != nil {
		return err
	}
	return decode(answer.Bytes(), out)
}

func decode(answer []byte, out any) error {
	if err := fastjson.Unmarshal(answer, out); err != nil {
		return fmt.Errorf("%w: what came back is not what Elasticsearch sends: %w", errNoAnswer, err)
	}
	return nil
}

// exchange sends a request once, for a caller that needs only its success.
func (s *Store) exchange(ctx context.Context, req esapi.Request) error {
	return s.receive(ctx, req, new(bytes.Buffer))
}

// receive sends a request once and reads its answer. A status of failure is an error.
func (s *Store) receive(ctx context.Context, req esapi.Request, answer *bytes.Buffer) error {
	if err := ctx.Err(); err != nil {
		return err
	}
	s.cfg.Observer.Request()
	limited, cancel := context.WithTimeout(ctx, requestTimeout)
	defer cancel()
	res, err := req.Do(limited, s.transport)
	if err == nil {
		defer res.Body.Close()
		s.answered.Store(true)
		s.isElasticsearch.Store(res.Header.Get("X-Elastic-Product") == "Elasticsearch")
		if size, err := strconv.ParseUint(res.Header.Get("Content-Length"), 10, 64); err == nil {
			answer.Grow(int(min(size, maxPresize)) + bytes.MinRead)
		}
		_, err = answer.ReadFrom(res.Body)
	}
	switch {
	case ctx.Err() != nil:
		return ctx.Err()
	case err != nil:
		if op, ok := errors.AsType[*net.OpError](err); ok {
			err = op.Err // without our own port, which would make each failure a new one to log
		}
		// Not wrapped, lest a time limit of ours pass for the caller's own.
		return fmt.Errorf("%w at %s: %s%s", errNoAnswer, s.cfg.URL.Host, err.Error(), s.hint(err))
	case res.IsError():
		return refusalIn(res.StatusCode, answer.Bytes())
	}
	return nil
}

// hint names the likely cause of a failure to connect.
func (s *Store) hint(err error) string {
	switch {
	case errors.As(err, new(x509.UnknownAuthorityError)):
		return " (name the authority of the store's certificate with --store-ca-file)"
	case errors.As(err, new(tls.RecordHeaderError)):
		return " (the store has no TLS there; address it as http://)"
	case s.cfg.URL.Scheme == "http" && !s.answered.Load() && (errors.Is(err, io.EOF) || errors.Is(err, syscall.ECONNRESET)):
		return " (it hung up, as a store with TLS does; address that as https://)"
	}
	return ""
}

// retry repeats attempt after transient errors, with growing pauses, until patience runs out.
func retry(ctx context.Context, patience time.Duration, attempt func() error) error {
	pauses := &patientBackOff{patience: patience, ExponentialBackOff: backoff.ExponentialBackOff{
		InitialInterval: firstPause, RandomizationFactor: 0.5, Multiplier: 2, MaxInterval: longestPause,
	}}
	var began time.Time
	worthRepeating := func(err error) bool { return transient(err) && time.Since(began) < requestTimeout }
	err := store.Retry(ctx, pauses, worthRepeating, func() error {
		began = time.Now()
		return attempt()
	})
	if transient(err) {
		return outage{err}
	}
	return err
}

// outage makes an error a store.ErrUnavailable too, in its own words.
type outage struct{ error }

func (o outage) Unwrap() []error { return []error{o.error, store.ErrUnavailable} }

// patientBackOff counts its limit from the first failure, so that a slow request is repeated too.
type patientBackOff struct {
	backoff.ExponentialBackOff
	patience time.Duration
	deadline time.Time
}

func (b *patientBackOff) NextBackOff() time.Duration {
	b.deadline = cmp.Or(b.deadline, time.Now().Add(b.patience))
	if left := time.Until(b.deadline); left > 0 {
		return min(left, b.ExponentialBackOff.NextBackOff())
	}
	return backoff.Stop
}

// observe is store.Observe for an index by its full name.
func (s *Store) observe(ctx context.Context, verb, name string, operation func() error) error {
	return store.Observe(ctx, s.cfg.Observer, verb, index(strings.TrimPrefix(name, s.cfg.Prefix+"-")), operation)
}

// shards is how many shards took part in a request.
type shards struct {
	Total      int `json:"total"`
	Successful int `json:"successful"`
	Failed     int `json:"failed"`
	Failures   []struct {
		Reason cause `json:"reason"`
	} `json:"failures"`
}

func (s *shards) partial() error {
	err := fmt.Errorf("%w: %d of %d shards answered and %d failed", errPartial, s.Successful, s.Total, s.Failed)
	for _, f := range s.Failures {
		if f.Reason.Type == breakerTripped {
			return fmt.Errorf("%w: %w", err, &refusal{http.StatusTooManyRequests, f.Reason})
		}
	}
	if len(s.Failures) > 0 {
		return fmt.Errorf("%w with %s", err, s.Failures[0].Reason.Type)
	}
	return err
}

// wrap names the action in an error, and passes nil on.
func wrap(action string, err error) error {
	if err == nil {
		return nil
	}
	return fmt.Errorf("%s: %w", action, err)
}
