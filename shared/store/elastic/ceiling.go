package elastic

import (
	"context"
	"strings"
	"time"

	"parley/shared/store"
)

// ceilingLife is how soon a limit that was raised again is made use of.
const ceilingLife = time.Minute

// pageKind is the hits of an index, or the buckets of any.
type pageKind string

const bucketPages pageKind = "buckets"

// ceiling is a page size that may pass where a larger one was refused. The limits
// are learnt from refusals, because a reader's role may not look them up.
type ceiling struct {
	size  int
	until time.Time
}

// allowed is the largest page, up to want, that is not known to be refused.
func (s *Store) allowed(kind pageKind, want int) int {
	known, _ := s.ceilings.Load(kind)
	if c, ok := known.(ceiling); ok && time.Now().Before(c.until) {
		return min(want, c.size)
	}
	return want
}

// paged reads one page of an index. It calls fetch with ever smaller sizes until the
// cluster's index.max_result_window or search.max_buckets lets one pass, and returns that size.
func (s *Store) paged(ctx context.Context, in index, kind pageKind, want int, fetch func(size int) error) (size int, err error) {
	err = store.Observe(ctx, s.cfg.Observer, "read", in, func() error {
		for size = s.allowed(kind, want); ; size /= 2 {
			err := fetch(size)
			r := refused(err)
			if size <= 1 || !strings.Contains(r.Reason, "max_result_window") && r.Type != tooManyBuckets {
				return err
			}
			s.ceilings.Store(kind, ceiling{size / 2, time.Now().Add(ceilingLife)})
		}
	})
	return size, err
}
