package elastic

import (
	"cmp"
	"context"
	"errors"
	"time"

	"github.com/elastic/go-elasticsearch/v8/esapi"
)

const (
	// keepAlive is how long a scroll outlives a process that dies. A consumer
	// that pauses for longer loses its scroll, but not its read.
	keepAlive    = 30 * time.Second
	clearTimeout = 10 * time.Second
)

var errNoScroll = errors.New("too many scrolls are open")

// scroll is a search context in the cluster, and one of the Store's slots for them.
type scroll struct {
	s  *Store
	id string
}

// openScroll returns a scroll and its first page. It never waits for a slot, so
// reads within reads cannot deadlock.
//
// The request outlives a caller who leaves, since only its answer names what to clear.
func (s *Store) openScroll(ctx context.Context, req esapi.SearchRequest) (*scroll, *bodyPage, error) {
	if err := ctx.Err(); err != nil {
		return nil, nil, err
	}
	if !s.scrolls.TryAcquire(1) {
		return nil, nil, errNoScroll
	}
	s.cfg.Observer.Scrolls(1)
	req.Scroll = keepAlive
	sc := &scroll{s: s}
	var page *bodyPage
	opened := make(chan error)
	go func() {
		var err error
		if page, err = sc.fetch(context.WithoutCancel(ctx), req); err == nil {
			sc.id = page.ScrollID
		}
		select {
		case opened <- err:
		case <-ctx.Done():
			sc.clear(ctx)
		}
	}()
	select {
	case err := <-opened:
		if err != nil {
			sc.close(ctx)
			return nil, nil, err
		}
		return sc, page, nil
	case <-ctx.Done():
		return nil, nil, ctx.Err()
	}
}

// fetch reports no failure to the observer, since the read goes on without the scroll.
func (sc *scroll) fetch(ctx context.Context, req esapi.Request) (*bodyPage, error) {
	began := time.Now()
	page, err := sc.s.fetchBodies(ctx, req)
	sc.s.cfg.Observer.Operation(ctx, "scroll_bodies", time.Since(began), nil)
	return page, err
}

// next must not be called again after an error: the node may have moved past the page.
func (sc *scroll) next(ctx context.Context) (*bodyPage, error) {
	page, err := sc.fetch(ctx, esapi.ScrollRequest{Body: jsonBody(object{"scroll_id": sc.id}), Scroll: keepAlive})
	if err != nil {
		return nil, err
	}
	sc.id = cmp.Or(page.ScrollID, sc.id)
	return page, nil
}

// close clears the scroll, and waits for that unless the caller has left.
func (sc *scroll) close(ctx context.Context) {
	cleared := make(chan struct{})
	go func() {
		defer close(cleared)
		sc.clear(ctx)
	}()
	select {
	case <-cleared:
	case <-ctx.Done():
	}
}

// clear frees the context and the slot. If the cluster will not, the keep-alive does.
func (sc *scroll) clear(ctx context.Context) {
	defer sc.s.scrolls.Release(1)
	defer sc.s.cfg.Observer.Scrolls(-1)
	if sc.id == "" {
		return
	}
	ctx, cancel := context.WithTimeout(context.WithoutCancel(ctx), clearTimeout)
	defer cancel()
	_ = retry(ctx, readPatience, func() error {
		return sc.s.exchange(ctx, esapi.ClearScrollRequest{Body: jsonBody(object{"scroll_id": []string{sc.id}})})
	})
}
