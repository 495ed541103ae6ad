package elastic

import (
	"bytes"
	"context"
	"encoding/base64"
	"encoding/json"
	"errors"
	"fmt"
	"iter"

	"github.com/elastic/go-elasticsearch/v8/esapi"

	"parley/shared/store"
)

// errStopped unwinds a read whose consumer wants no more.
var errStopped = errors.New("stopped")

// Bodies implements [store.FileReader].
//
// A scroll has one page size, so the files are read in runs that fit the window at
// one size. What a scroll does not deliver, because it failed or none was to be
// had, is read by a plain search for each page. Those can be repeated safely, and
// they alone decide that a file is gone. Every page passes the throttle.
func (s *Store) Bodies(ctx context.Context, files []store.File, w store.Window) iter.Seq2[store.Body, error] {
	return func(yield func(store.Body, error) bool) {
		small := store.IsSmallRead(files)
		for rest := files; len(rest) > 0; {
			w.Files = s.allowed(pageKind(layoutOf(rest[0].Format).index), w.Files)
			size, length := nextRun(rest, s.throttle.narrow(w))
			r := run{s: s, rest: rest[:length], size: size, small: small, yield: yield}
			if err := r.read(ctx, w); err != nil {
				if !errors.Is(err, errStopped) {
					yield(store.Body{}, wrap("read "+r.rest[0].Label(), err))
				}
				return
			}
			rest = rest[length:]
		}
	}
}

// fit is how many of the first files make a page.
func fit(files []store.File, w store.Window) int {
	return store.Fit(files, min(w.Files, pageHits), w.Bytes, func(f store.File) int64 { return f.Bytes })
}

// nextRun returns the size of the first page, and how many files are in the pages of
// that size which start the list, with the one after them if that is shorter.
func nextRun(files []store.File, w store.Window) (size, length int) {
	size = fit(files, w)
	for length = size; length < len(files); length += size {
		if next := fit(files[length:], w); next < size {
			return size, length + next
		} else if next > size {
			break
		}
	}
	return size, length
}

// run is the reading of files that fit the window at one page size.
type run struct {
	s *Store
	// rest holds the files not yet delivered.
	rest []store.File
	size int
	// small is true if the run is part of a small read.
	small bool
	yield func(store.Body, error) bool
}

func (r *run) read(ctx context.Context, w store.Window) error {
	if len(r.rest) > r.size {
		if err := r.scroll(ctx, w); errors.Is(err, errStopped) {
			return err
		}
	}
	for len(r.rest) > 0 {
		in := layoutOf(r.rest[0].Format).index
		var page *bodyPage
		var size int
		_, err := r.s.paged(ctx, in, pageKind(in), fit(r.rest, w), func(allowed int) error {
			return retryWhileTripped(ctx, func() (err error) {
				size = min(allowed, fit(r.rest, r.s.throttle.narrow(w)))
				page, err = r.searchPage(ctx, size)
				return err
			})
		})
		if err != nil {
			return err
		}
		if err := r.deliver(page, size); err != nil {
			return err
		}
	}
	return nil
}

func (r *run) request(query object, size int) esapi.SearchRequest {
	f := &r.rest[0]
	l := layoutOf(f.Format)
	body := object{"query": query, "sort": []string{l.number}, "size": size, "track_total_hits": true}
	return r.s.searchRequest(routingOf(f.Service, f.Owner()), body, l.index)
}

// scroll reads the run by its range of numbers: the node repeats the query for each
// page, and to look up every id each time would double its work. A count comes
// first, since other copies in that range would be fetched too and break the window.
func (r *run) scroll(ctx context.Context, w store.Window) error {
	first, total := &r.rest[0], len(r.rest)
	query := ownedBy(first.Service, first.Format, first.Owner()).where.
		between(layoutOf(first.Format).number, first.Number, r.rest[total-1].Number).query()
	checked := func(page *bodyPage, err error) error {
		switch {
		case err != nil:
			return err
		case page.Hits.Total.Value != total:
			return fmt.Errorf("the range holds %d files, not %d", page.Hits.Total.Value, total)
		}
		return page.check()
	}
	if err := checked(r.s.fetchBodies(ctx, r.request(query, 0))); err != nil {
		return err
	}
	var sc *scroll
	defer func() {
		if sc != nil {
			sc.close(ctx)
		}
	}()
	for len(r.rest) > 0 {
		size := min(r.size, len(r.rest))
		if fit(r.rest, r.s.throttle.narrow(w)) < size {
			return errors.New("pages have shrunk")
		}
		var page *bodyPage
		err := r.throttled(ctx, size, func() (err error) {
			if sc == nil {
				sc, page, err = r.s.openScroll(ctx, r.request(query, r.size))
			} else {
				page, err = sc.next(ctx)
			}
			return checked(page, err)
		})
		if err == nil {
			err = r.deliver(page, size)
		}
		if err != nil {
			return err
		}
	}
	return nil
}

// throttled makes the request for the next n files.
func (r *run) throttled(ctx context.Context, n int, request func() error) error {
	return r.s.throttle.fetch(ctx, r.small, store.TotalBytes(r.rest[:n]), request)
}

func (r *run) searchPage(ctx context.Context, size int) (*bodyPage, error) {
	ids := make([]string, size)
	for i := range ids {
		ids[i] = fileID(&r.rest[i])
	}
	var page *bodyPage
	err := r.throttled(ctx, size, func() (err error) {
		if page, err = r.s.fetchBodies(ctx, r.request(object{"ids": object{"values": ids}}, size)); err != nil {
			return err
		}
		return page.checkFirst(size)
	})
	return page, err
}

// deliver yields the next n files for as long as the page has them in order.
func (r *run) deliver(page *bodyPage, n int) error {
	for i := range n {
		if i >= len(page.Hits.Hits) || page.Hits.Hits[i].ID != fileID(&r.rest[0]) {
			return store.ErrGone
		}
		if !r.yield(store.Body{File: r.rest[0], Packed: store.Packed(page.Hits.Hits[i].Source.Body)}, nil) {
			return errStopped
		}
		r.rest = r.rest[1:]
	}
	return nil
}

// bodyHit is read from an unfiltered source, which the node passes on without parsing it.
type bodyHit struct {
	ID     string `json:"_id"`
	Source struct {
		Body storedBody `json:"body"`
	} `json:"_source"`
}

// storedBody is empty if the field is not base64, so that one corrupt file does not fail its page.
type storedBody []byte

func (b *storedBody) UnmarshalJSON(value []byte) (err error) {
	if *b, err = base64.StdEncoding.AppendDecode(nil, bytes.Trim(value, `"`)); err != nil {
		// The string may have escapes.
		if *b = nil; json.Unmarshal(value, (*[]byte)(b)) != nil {
			*b = nil
		}
	}
	return nil
}

type bodyPage = results[bodyHit]

// fetchBodies sends a request for a page of bodies once.
func (s *Store) fetchBodies(ctx context.Context, req esapi.Request) (*bodyPage, error) {
	page := new(bodyPage)
	if err := s.read(ctx, req, page); err != nil {
		return nil, err
	}
	for i := range page.Hits.Hits {
		s.cfg.Observer.BodyRead(len(page.Hits.Hits[i].Source.Body))
	}
	return page, nil
}
