package document

import (
	"context"
	"fmt"
	"io"
	"slices"
	"time"

	"github.com/klauspost/compress/gzip"
	"github.com/klauspost/pgzip"

	"parley/query/internal/access"
	"parley/query/internal/cache"
	"parley/query/internal/view"
)

// Write streams the document. It writes nothing until the document is built.
func (v *View) Write(ctx context.Context, w io.Writer, format view.Format) error {
	return v.use(ctx, access.Whole, func(l lease) error {
		end := v.service.begin(ctx, stageRender)
		err := l.document.Write(ctx, w, format)
		end(err, "")
		return err
	})
}

// WriteGzip is Write through gzip. The trailer is written only after success, so
// a cut answer never passes for a whole one.
func (v *View) WriteGzip(ctx context.Context, w io.Writer, format view.Format) error {
	key := v.gzipKey(format)
	chunks, unpin, hit := pin[[][]byte](v, key)
	v.cache.CountLookup("gzip", hit)
	if hit {
		defer unpin()
		// The next edition is built from this one, so the cache must count it as used too.
		cache.Get[versioned[*edition]](v.cache, v.editionKey(access.Whole))
		for _, chunk := range chunks {
			if _, err := w.Write(chunk); err != nil {
				return err
			}
		}
		return nil
	}
	copied := &recorder{w: w}
	// Of the readers who are sent the same bytes, one records them for the cache. The
	// limit keeps those bytes from evicting the document that they came from. Nothing counts
	// them until they are cached, so they may not outgrow the files either.
	if release, ok := v.cache.Reserve(key + v.Version); ok {
		defer release()
		copied.limit = min(v.cache.Capacity()/4, v.Bytes()+chunkBytes)
	}
	if err := zipInParallel(copied, func(w io.Writer) error { return v.Write(ctx, w, format) }); err != nil {
		return err
	}
	if err := copied.flush(); err != nil {
		return err
	}
	if copied.size <= copied.limit && !v.damaged {
		put(v, key, copied.chunks, copied.size)
	}
	return nil
}

// The size of a block decides the bytes of an answer, and so must be the same on every replica.
const (
	gzipBlockBytes = 256 << 10
	gzipBlocks     = 2
)

// zipInParallel compresses what produce writes, several blocks at a time. Nothing
// is written to w once it has returned.
func zipInParallel(w io.Writer, produce func(io.Writer) error) error {
	zipped, _ := pgzip.NewWriterLevel(w, GzipLevel) // Only a bad level fails.
	defer zipped.Reset(nil)                         // This ends its goroutines without a trailer.
	zipped.ModTime = time.Unix(0, 0)
	if err := zipped.SetConcurrency(gzipBlockBytes, gzipBlocks); err != nil {
		return err
	}
	if err := produce(zipped); err != nil {
		return err
	}
	return zipped.Close()
}

func (v *View) gzipKey(format view.Format) string {
	return fmt.Sprintf("%s gzip %d", v.slot, format)
}

// GzipLevel costs about a seventh more bytes than the default, and takes half the time.
const GzipLevel = gzip.BestSpeed

const chunkBytes = 128 << 10

// recorder passes on what is written in chunks, and keeps them up to a limit.
type recorder struct {
	w           io.Writer
	limit, size int64
	chunk       []byte
	chunks      [][]byte
}

func (r *recorder) Write(p []byte) (int, error) {
	r.chunk = append(r.chunk, p...)
	if len(r.chunk) < chunkBytes {
		return len(p), nil
	}
	return len(p), r.flush()
}

func (r *recorder) flush() error {
	r.size += int64(len(r.chunk))
	if r.size <= r.limit {
		r.chunks = append(r.chunks, slices.Clone(r.chunk))
	} else {
		r.chunks = nil
	}
	_, err := r.w.Write(r.chunk)
	r.chunk = r.chunk[:0]
	return err
}
