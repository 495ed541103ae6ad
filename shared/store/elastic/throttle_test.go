package elastic_test

import (
	"bytes"
	"encoding/json"
	"errors"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"

	"parley/shared/store"
	"parley/shared/store/storetest/teststore"
)

// trip answers as a node whose heap is full.
func (c *call) trip() {
	c.answer = httptest.NewRecorder()
	http.Error(c.answer, `{"error":{"type":"circuit_breaking_exception","reason":"[parent] Data too large"}}`, http.StatusTooManyRequests)
}

func unbounded() store.Window {
	return store.Window{Files: 1000, Bytes: 1 << 40}
}

// seedClaiming stores n files that claim a size, which is all that pages go by.
func (x *rig) seedClaiming(n int, size int64) []store.File {
	uploads := x.uploads(n, 10)
	for i := range uploads {
		uploads[i].Bytes = size
	}
	return x.seed(uploads)
}

func testThrottle(t *testing.T, target teststore.Target) {
	t.Run("pages shrink until a breaker lets them pass, and grow back", func(t *testing.T) {
		var most atomic.Int64
		var pages []int
		x := newRig(t, target, func(c *call) {
			var asked struct{ Size int64 }
			if _ = json.Unmarshal(c.body, &asked); asked.Size > most.Load() {
				c.trip()
				return
			}
			c.forward()
			if n := bytes.Count(c.answer.Body.Bytes(), []byte(`"_source"`)); n > 0 {
				pages = append(pages, n)
			}
		})
		files := x.seedClaiming(24, store.PageBytes/8)
		read := func(limit int64) []int {
			most.Store(limit)
			pages = nil
			x.expectBodies(files, unbounded())
			return pages
		}
		if got := read(100); !slices.Equal(got, []int{8, 8, 8}) {
			t.Errorf("at first the pages had %v files", got)
		}
		if got := read(2); len(got) != 12 {
			t.Errorf("under the breaker the pages had %v files", got)
		}
		if got := read(100); got[0] != 2 {
			t.Errorf("just after it the pages had %v files", got)
		}
		for range 3 {
			read(100)
		}
		if got := read(100); !slices.Equal(got, []int{8, 8, 8}) {
			t.Errorf("in the end the pages had %v files", got)
		}
		x.expectNoScrolls()
	})

	t.Run("large files are asked for two at a time, and a small read passes them", func(t *testing.T) {
		var holding atomic.Bool
		arrived, release := make(chan struct{}, 8), make(chan struct{})
		x := newRig(t, target, func(*call) {
			if holding.Load() {
				arrived <- struct{}{}
				<-release
			}
		})
		large := x.seedClaiming(1, 15<<20)
		small := x.seed(x.uploads(2, 10)[1:])
		holding.Store(true)
		var reading sync.WaitGroup
		for range 8 {
			reading.Go(func() {
				if _, err := store.Collect(x.Bodies(t.Context(), large, unbounded())); err != nil {
					t.Error(err)
				}
			})
		}
		<-arrived
		<-arrived
		holding.Store(false)
		x.expectBodies(small, unbounded())
		x.expectRequests(map[kind]int{search: 3})
		close(release)
		reading.Wait()
	})

	for name, fault := range map[string]func(*call){
		"refuses the request": (*call).trip,
		"fails a shard": func(c *call) {
			c.spoil(func(answer object) {
				answer["_shards"] = object{"total": 1, "failed": 1, "failures": []object{{"reason": object{"type": "circuit_breaking_exception"}}}}
			})
		},
	} {
		t.Run("a breaker that always "+name+" is an overload", func(t *testing.T) {
			t.Parallel()
			x := newRig(t, target, fault)
			_, err := store.Collect(x.Bodies(t.Context(), x.seed(x.uploads(1, 10)), unbounded()))
			if !errors.Is(err, store.ErrOverloaded) || !strings.Contains(err.Error(), "more heap") {
				t.Error(err)
			}
		})
	}
}
