package httpapi

import (
	"context"
	"encoding/json"
	"errors"
	"io"
	"maps"
	"net/http"
	"slices"
	"sync"
	"time"

	"github.com/klauspost/compress/gzip"
	"github.com/labstack/echo/v4"

	"parley/query/internal/access"
	"parley/query/internal/document"
)

const jsonType = "application/json; charset=utf-8"

// A reader must take stallBytes within stallTimeout, or lose its connection and
// with it the memory that it holds. While a small read waits for that memory, it has
// only crowdedTimeout.
const (
	stallBytes     = 256 << 10
	stallTimeout   = 30 * time.Second
	crowdedTimeout = time.Second
)

// response is a 200 that is held back until its first byte, so that a failure
// before then can still be answered with its own status.
type response struct {
	to *echo.Response
	// header is sent only with the 200.
	header   http.Header
	gzip     bool
	deadline time.Time
	// inTheWay reports whether a small read waits for memory that this request holds.
	inTheWay func() bool
	// damaged, if set, says at the first byte whether the answer must go without its tag.
	damaged func() bool
	// audit comes before each write.
	audit func(status int) error
}

func (r *request) respond(ctx context.Context, contentType string) *response {
	out := &response{to: r.Response(), audit: r.logAnswer, header: http.Header{}, gzip: acceptsGzip(r.header(echo.HeaderAcceptEncoding))}
	out.deadline, _ = ctx.Deadline()
	out.inTheWay = func() bool { return access.HoldsUpSmallReads(ctx) }
	out.header.Set(echo.HeaderContentType, contentType)
	out.header.Set(echo.HeaderVary, echo.HeaderAcceptEncoding)
	// Transcripts stay out of shared caches, and a browser asks again each time.
	out.header.Set(echo.HeaderCacheControl, "private, no-cache")
	if r.unmasked {
		out.header.Set(echo.HeaderCacheControl, "no-store")
	}
	out.header.Set(echo.HeaderContentSecurityPolicy, "default-src 'none'; sandbox")
	if out.gzip {
		out.header.Set(echo.HeaderContentEncoding, "gzip")
	}
	return out
}

// writeError is the failure of the caller's connection, not of a read.
type writeError struct{ error }

func isWriteError(err error) bool {
	return errors.As(err, new(writeError))
}

// Write sends bytes as they are, at once.
func (r *response) Write(p []byte) (int, error) {
	if err := r.commit(http.StatusOK); err != nil {
		return 0, err
	}
	control := http.NewResponseController(r.to.Writer)
	for chunk := range slices.Chunk(p, stallBytes) {
		if err := r.writeChunk(control, chunk); err != nil {
			return 0, writeError{err}
		}
	}
	// HTTP/2 would reset the stream at the deadline even while the store is being read.
	if err := control.SetWriteDeadline(time.Time{}); err != nil {
		return 0, writeError{err}
	}
	return len(p), nil
}

func (r *response) writeChunk(control *http.ResponseController, chunk []byte) error {
	deadline := time.Now().Add(stallTimeout)
	if !r.deadline.IsZero() && r.deadline.Before(deadline) {
		deadline = r.deadline
	}
	if err := control.SetWriteDeadline(deadline); err != nil {
		return err
	}
	defer every(crowdedTimeout, func() {
		if r.inTheWay() {
			_ = control.SetWriteDeadline(time.Now()) // It was accepted just above.
		}
	})()
	if _, err := r.to.Write(chunk); err != nil {
		return err
	}
	return control.Flush()
}

// every calls f at each interval. No call is under way once stop has returned.
func every(interval time.Duration, f func()) (stop func()) {
	var mu sync.Mutex
	var timer *time.Timer
	mu.Lock()
	defer mu.Unlock()
	timer = time.AfterFunc(interval, func() {
		mu.Lock()
		defer mu.Unlock()
		if timer != nil {
			f()
			timer.Reset(interval)
		}
	})
	return func() {
		mu.Lock()
		defer mu.Unlock()
		timer.Stop()
		timer = nil
	}
}

func (r *response) commit(status int) error {
	if err := r.audit(status); err != nil {
		return err
	}
	if !r.to.Committed {
		if r.damaged != nil && r.damaged() {
			r.header.Del("ETag")
		}
		maps.Copy(r.to.Header(), r.header)
		r.to.WriteHeader(status)
	}
	return nil
}

// unchanged tags the answer by its version and the reader's policy, and reports whether
// the caller has that tag already, and so is due a 304.
func (r *response) unchanged(req *request, version string, damaged func() bool) bool {
	r.damaged = damaged
	tag := req.reader.Tag(version)
	if r.gzip {
		tag += "-gzip"
	}
	tag = `"` + tag + `"`
	r.header.Set("ETag", tag)
	if !holdsTag(req.header("If-None-Match"), tag) {
		return false
	}
	// There is no content for a client to gunzip.
	r.header.Del(echo.HeaderContentEncoding)
	return true
}

// stream sends what produce writes, through gzip if the caller takes it. The gzip
// trailer is written only after success, so a client can always tell a cut answer.
func (r *response) stream(produce func(w io.Writer) error) error {
	if !r.gzip {
		if err := produce(r); err != nil {
			return err
		}
		return r.commit(http.StatusOK)
	}
	zipped, _ := gzip.NewWriterLevel(r, document.GzipLevel) // Only a bad level fails.
	if err := produce(zipped); err != nil {
		return err
	}
	return zipped.Close()
}

// flush sends what is buffered in the writer that stream gave.
func flush(w io.Writer) error {
	if zipped, ok := w.(*gzip.Writer); ok {
		return zipped.Flush()
	}
	return nil
}

func (r *response) send(body []byte) error {
	return r.stream(func(w io.Writer) error {
		_, err := w.Write(body)
		return err
	})
}

// writeJSON writes one compact line.
func writeJSON(w io.Writer, value any) error {
	encoder := json.NewEncoder(w)
	encoder.SetEscapeHTML(false)
	return encoder.Encode(value)
}
