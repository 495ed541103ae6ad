package otlp

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"io"
	"net/http"
	"os"
	"strings"
	"time"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/compress/zstd"

	"parley/shared/config"
)

// firstBuffer is the buffer that a request gets before any of its body has arrived. It
// quadruples when full, and after four steps is 12 MiB, enough for the Sessionizer's usual batch.
const firstBuffer = 48 << 10

// pacedBody is a request's body that fails when its client goes silent, or when
// the time for the whole request is up.
type pacedBody struct {
	body       io.Reader
	controller *http.ResponseController
	stall      time.Duration
	deadline   time.Time
	renewed    time.Time
	// err is why the body ended. No deadline may be set after that: on HTTP/1 it would
	// cancel the request while it is being stored.
	err error
}

func pace(w http.ResponseWriter, r *http.Request, stall config.Duration) *pacedBody {
	b := &pacedBody{body: r.Body, controller: http.NewResponseController(w), stall: time.Duration(stall), deadline: time.Now().Add(answerTimeout)}
	if r.Body == http.NoBody {
		b.err = io.EOF
	}
	return b
}

func (b *pacedBody) Read(p []byte) (n int, err error) {
	if b.err != nil {
		return 0, b.err
	}
	if now := time.Now(); now.Sub(b.renewed) > b.stall/10 {
		b.renewed = now
		// This fails only on a closed connection, and then so does the read.
		_ = b.controller.SetReadDeadline(now.Add(min(b.stall, b.deadline.Sub(now))))
	}
	n, b.err = b.body.Read(p)
	if errors.Is(b.err, os.ErrDeadlineExceeded) {
		b.err = fmt.Errorf("%w: it stalled; stallTimeout is %s, and a whole request may take %s", errAbandoned, config.Duration(b.stall), answerTimeout)
	} else if b.err != nil && !errors.Is(b.err, io.EOF) {
		// Not wrapped: a decompressor would take an unexpected EOF for its own.
		b.err = fmt.Errorf("%w: %s", errAbandoned, b.err.Error())
	}
	return n, b.err
}

// pause suspends the stall timeout until the next Read, so that the receiver's wait
// for memory does not count against the client.
func (b *pacedBody) pause() {
	if b.err == nil {
		_ = b.controller.SetReadDeadline(b.deadline)
		b.renewed = time.Time{}
	}
}

// hurry shortens the time for the whole request, until the result is called.
func (b *pacedBody) hurry(within time.Duration) (restore func()) {
	deadline := b.deadline
	b.deadline, b.renewed = time.Now().Add(within), time.Time{}
	return func() { b.deadline, b.renewed = deadline, time.Time{} }
}

// compression is a codec's name, which is the same in HTTP and gRPC. It is empty for none.
type compression string

const (
	gzipped   compression = "gzip"
	zstandard compression = "zstd"
	// maxWindow is the most that RFC 9659 lets a sender of zstd ask for.
	maxWindow = 8 << 20
)

func compressionOf(header string, r *http.Request) (compression, error) {
	switch name := strings.Join(r.Header.Values(header), ", "); strings.ToLower(name) {
	case "", "identity":
		return "", nil
	case "gzip", "x-gzip":
		return gzipped, nil
	case "zstd":
		return zstandard, nil
	default:
		return "", fmt.Errorf("%w: %s is %.80q; send gzip, zstd or none", errUnsupported, header, name)
	}
}

// message is an export request that has not been read yet.
type message struct {
	body *pacedBody
	// length is its size as sent, or -1 if only the end of the body tells.
	length      int64
	compression compression
	encoding    *encoding
	// decoderBytes is the memory that zstd needs beside the buffer.
	decoderBytes int64
}

// read returns the message, unzipped, having reserved the memory to process it.
func (m *message) read(ctx context.Context, limit config.Size, memory *reservation) ([]byte, error) {
	if m.length > int64(limit) {
		return nil, tooLarge(fmt.Sprintf("it is %d bytes", m.length), limit)
	}
	sent := &io.LimitedReader{R: m.body, N: int64(limit) + 1}
	if m.length >= 0 {
		sent.N = m.length
	}
	data, err := m.unzip(ctx, sent, int64(limit)+1, memory)
	switch {
	case m.length < 0 && sent.N == 0:
		return nil, tooLarge("it goes on past the limit", limit)
	case int64(len(data)) > int64(limit):
		return nil, tooLarge("it goes on past the limit once it is decompressed", limit)
	case err != nil:
		return nil, err
	case m.length >= 0 && sent.N > 0:
		return nil, unreadable(io.ErrUnexpectedEOF)
	}
	return data, nil
}

func (m *message) unzip(ctx context.Context, sent *io.LimitedReader, most int64, memory *reservation) ([]byte, error) {
	if m.compression == gzipped {
		unzipped, err := gzip.NewReader(sent)
		if err != nil {
			return nil, unreadable(err)
		}
		return m.fill(ctx, unzipped, most, memory)
	}
	data, err := m.fill(ctx, sent, sent.N, memory)
	if m.compression != zstandard || err != nil {
		return data, err
	}
	// The window is reserved after the whole body has arrived, so that a client
	// which sends only a few bytes does not hold one.
	m.decoderBytes = int64(cap(data)) + 2*maxWindow
	unzipped, err := zstd.NewReader(bytes.NewReader(data), zstd.WithDecoderConcurrency(1), zstd.WithDecoderLowmem(true), zstd.WithDecoderMaxWindow(maxWindow))
	if err != nil {
		return nil, err
	}
	defer unzipped.Close()
	data, err = m.fill(ctx, unzipped, most, memory)
	if errors.Is(err, zstd.ErrWindowSizeExceeded) || errors.Is(err, zstd.ErrDecoderSizeExceeded) {
		return nil, fmt.Errorf("%w: its zstd window is over %s", errUnsupported, config.Size(maxWindow))
	}
	return data, err
}

// fill reads to the end, or up to most bytes. Its buffer grows with what has
// really arrived, never with what was announced.
func (m *message) fill(ctx context.Context, r io.Reader, most int64, memory *reservation) ([]byte, error) {
	var data []byte
	for int64(len(data)) < most {
		if len(data) == cap(data) {
			size := max(firstBuffer, 4*int64(len(data)))
			if 2*size > most {
				size = most
			}
			m.body.pause()
			if err := memory.resize(ctx, m.decoderBytes+size*m.encoding.copies); err != nil {
				return nil, err
			}
			data = append(make([]byte, 0, size), data...)
		}
		n, err := r.Read(data[len(data):cap(data)])
		data = data[:len(data)+n]
		if errors.Is(err, io.EOF) {
			break
		} else if err != nil {
			return nil, unreadable(err)
		}
	}
	return data, nil
}

func tooLarge(what string, limit config.Size) error {
	return fmt.Errorf("%w: %s; maxRequestBytes is %s (%d)", errTooLarge, what, limit, int64(limit))
}

func unreadable(err error) error {
	if errors.Is(err, errAbandoned) {
		return err
	}
	return fmt.Errorf("%w: read its body: %w", errMalformed, err)
}
