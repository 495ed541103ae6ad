package elastic_test

import (
	"context"
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"testing"

	"parley/shared/store"
	"parley/shared/store/storetest"
	"parley/shared/store/storetest/teststore"
)

func dropHits(answer object) {
	if hits, ok := answer["hits"].(object); ok {
		hits["hits"] = []any{}
	}
}

func failShard(answer object) {
	dropHits(answer)
	answer["_shards"] = object{"total": 2, "successful": 1, "failed": 1}
	if docs, ok := answer["docs"].([]any); ok {
		docs[0] = object{"error": object{"type": "no_shard_available_action_exception"}}
	}
}

func timeOut(answer object) {
	dropHits(answer)
	answer["timed_out"] = true
}

func fourAPage() store.Window {
	return store.Window{Files: 4, Bytes: 1 << 20}
}

func TestReads(t *testing.T) {
	t.Parallel()
	target := teststore.Elastic(t)
	testReadCosts(t, target)
	testSpoiltAnswers(t, target)
	testAbandonedScrolls(t, target)
	testThrottle(t, target)
}

func testReadCosts(t *testing.T, target teststore.Target) {
	t.Run("what fits a page takes one request", func(t *testing.T) {
		x := newRig(t, target, noFault)
		files := x.seed(x.uploads(4, 10))
		x.expectBodies(files, fourAPage())
		x.expectRequests(map[kind]int{search: 1})
		heads := make([]store.Head, 1000)
		for i := range heads {
			heads[i].HeadKey = store.HeadKey{Sender: x.from, Conversation: fmt.Sprint(i)}
		}
		_, err := x.direct.PutHeads(t.Context(), heads)
		x.ok(err)
		if found, err := store.Collect(x.Heads(t.Context(), store.HeadQuery{Service: x.from.Service, PageSize: 1000})); len(found) != 1000 {
			t.Errorf("found %d heads: %v", len(found), err)
		}
		x.expectRequests(map[kind]int{search: 1})
	})

	t.Run("more bodies are scrolled, and the scroll is cleared", func(t *testing.T) {
		x := newRig(t, target, noFault)
		x.expectBodies(x.seed(x.uploads(14, 10)), fourAPage())
		x.expectRequests(map[kind]int{count: 1, openScroll: 1, scrollPage: 3, clearScroll: 1})
		x.expectNoScrolls()
	})

	t.Run("no page exceeds the window, and no other copy is fetched", func(t *testing.T) {
		w := store.Window{Files: 5, Bytes: 3000}
		x := newRig(t, target, func(c *call) {
			c.forward()
			var page struct {
				Hits struct {
					Hits []struct {
						Source struct{ Bytes int64 } `json:"_source"`
					}
				}
			}
			_ = json.Unmarshal(c.answer.Body.Bytes(), &page)
			var bytes int64
			for _, h := range page.Hits.Hits {
				bytes += h.Source.Bytes
			}
			if n := len(page.Hits.Hits); n > w.Files || n > 1 && bytes > w.Bytes {
				t.Errorf("a page has %d files of %d bytes", n, bytes)
			}
		})
		x.seed(x.uploads(27, 2999)[20:])
		files := x.seed(slices.Concat(x.uploads(12, 10), x.uploads(25, 1400)[12:], x.uploads(28, 5000)[25:], x.uploads(60, 700)[28:]))
		x.expectBodies(files, w)
		if read := storetest.Metric(t, x.metrics, "parley_store_bodies_read_total"); read != 60 || x.count(scrollPage) == 0 {
			t.Errorf("fetched %v bodies, in %d scroll pages", read, x.count(scrollPage))
		}
	})

	t.Run("reads beyond the cap on scrolls go on without one", func(t *testing.T) {
		x := newRig(t, target, noFault)
		files := x.seed(x.uploads(5, 10))
		var most float64
		var nest func(depth int)
		nest = func(depth int) {
			for _, err := range x.Bodies(t.Context(), files, fourAPage()) {
				x.ok(err)
				if most = max(most, storetest.Metric(t, x.metrics, "parley_store_open_scrolls")); depth > 0 {
					nest(depth - 1)
				}
				break
			}
		}
		if nest(35); most != 32 {
			t.Errorf("at most %v scrolls were open", most)
		}
		x.expectNoScrolls()
	})
}

func testSpoiltAnswers(t *testing.T, target teststore.Target) {
	faults := map[string]func(*call){
		"lost":            func(c *call) { c.forward(); c.fail(http.StatusBadGateway) },
		"cut short":       func(c *call) { c.forward(); c.answer.Body.Truncate(c.answer.Body.Len() / 2) },
		"partial":         func(c *call) { c.spoil(failShard) },
		"timed out":       func(c *call) { c.spoil(timeOut) },
		"without hits":    func(c *call) { c.spoil(dropHits) },
		"emptied":         func(c *call) { c.spoil(func(answer object) { clear(answer) }) },
		"asked for twice": func(c *call) { c.forward(); c.forward() },
		"expired":         func(c *call) { c.fail(http.StatusNotFound) },
	}
	for name, fault := range faults {
		t.Run("a scroll page that is "+name+" is made up for, and not retried", func(t *testing.T) {
			x := newRig(t, target, func(c *call) {
				if c.kind == scrollPage && c.nth == 2 {
					fault(c)
				}
			})
			x.expectBodies(x.seed(x.uploads(18, 10)), fourAPage())
			x.expectRequests(map[kind]int{count: 1, openScroll: 1, scrollPage: 2, clearScroll: 1, search: 3})
			x.expectNoScrolls()
		})
	}

	t.Run("a cluster that has no scroll to give is still read", func(t *testing.T) {
		x := newRig(t, target, func(c *call) {
			if c.kind == openScroll || c.kind == search && c.nth == 1 {
				c.fail(http.StatusTooManyRequests)
			}
		})
		x.expectBodies(x.seed(x.uploads(6, 10)), fourAPage())
		x.expectNoScrolls()
	})

	t.Run("lasting trouble is an error, never a shorter answer or a missing file", func(t *testing.T) {
		gets := []string{"Check", "GetHeads", "GetSessions", "GetProjects", "HasLedger", "SecretRules"}
		// Each read waits out its retries, so the faults run side by side.
		var group sync.WaitGroup
		for name, unaffected := range map[string][]string{"partial": nil, "emptied": nil, "timed out": gets} {
			x := newRig(t, target, faults[name])
			group.Go(func() {
				for read, err := range storetest.EveryRead(t.Context(), x, x.from) {
					if (err == nil) != slices.Contains(unaffected, read) || errors.Is(err, store.ErrGone) {
						t.Errorf("%s with %s: %v", read, name, err)
					}
				}
			})
		}
		group.Wait()
	})

	t.Run("a first page with fewer hits than its total is an error", func(t *testing.T) {
		x := newRig(t, target, faults["without hits"])
		x.seed(x.uploads(3, 10))
		if _, err := store.Collect(x.Files(t.Context(), x.session())); err == nil || !strings.Contains(err.Error(), "0 of 3 hits") {
			t.Errorf("got %v", err)
		}
	})
}

func testAbandonedScrolls(t *testing.T, target teststore.Target) {
	for _, stalled := range []kind{openScroll, scrollPage, clearScroll} {
		t.Run("a caller can leave during a stalled "+string(stalled)+", and the scroll is cleared", func(t *testing.T) {
			ctx, leave := context.WithCancel(t.Context())
			defer leave()
			returned := make(chan struct{})
			x := newRig(t, target, func(c *call) {
				if c.kind == stalled {
					c.forward()
					leave()
					<-returned
				}
			})
			_, err := store.Collect(x.Bodies(ctx, x.seed(x.uploads(18, 10)), fourAPage()))
			close(returned)
			if errors.Is(err, context.Canceled) != (stalled != clearScroll) {
				t.Errorf("got %v", err)
			}
			x.expectNoScrolls()
			if x.count(search) > 0 {
				t.Error("the read went on")
			}
		})
	}

	t.Run("Close waits for an abandoned scroll", func(t *testing.T) {
		ctx, leave := context.WithCancel(t.Context())
		defer leave()
		x := newRig(t, target, noFault)
		for range x.Bodies(ctx, x.seed(x.uploads(18, 10)), fourAPage()) {
			leave()
		}
		x.ok(x.Close())
		x.expectRequests(map[kind]int{count: 1, openScroll: 1, clearScroll: 1})
	})
}
