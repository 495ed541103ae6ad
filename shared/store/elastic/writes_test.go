package elastic_test

import (
	"bytes"
	"errors"
	"net/http"
	"slices"
	"strings"
	"testing"

	"parley/shared/store"
	"parley/shared/store/storetest"
	"parley/shared/store/storetest/teststore"
)

// loseFirstBulk lets the node apply the first bulk, without its refresh, and hides the answer.
func loseFirstBulk(c *call) {
	if c.kind == bulk {
		c.URL.RawQuery = strings.Replace(c.URL.RawQuery, "refresh=true", "refresh=false", 1)
		if c.forward(); c.nth == 1 {
			c.fail(http.StatusBadGateway)
		}
	}
}

// failLastItem keeps the last file of a bulk from the node, and reports it as failed.
func failLastItem(c *call, status int, errorType string) {
	lines := bytes.SplitAfter(c.body, []byte("\n"))
	item := object{"create": object{"status": status, "error": object{"type": errorType, "reason": "injected"}}}
	c.body = bytes.Join(lines[:len(lines)-3], nil)
	c.spoil(func(answer object) { answer["items"] = append(answer["items"].([]any), item) })
}

func (x *rig) head(round int64) store.Head {
	return store.Head{ListRow: store.ListRow{HeadKey: store.HeadKey{Sender: x.from, Conversation: "c"}, Round: round}}
}

func (x *rig) expectFirstDeliveries(uploads []store.Upload) {
	x.Helper()
	stored, err := x.PutFiles(x.Context(), uploads)
	x.ok(err)
	if slices.ContainsFunc(stored, func(s store.Stored) bool { return s.Repeat }) {
		x.Error("a new file is called a repeat")
	}
	x.expectSearchable(len(uploads))
}

func TestWrites(t *testing.T) {
	t.Parallel()
	target := teststore.Elastic(t)
	// From here on, only the adapter can make a write searchable.
	target.Request(t, http.MethodPut, "/"+target.Settings.IndexPrefix+"-*/_settings", `{"refresh_interval":"-1"}`, nil)

	t.Run("files and heads take one request each, and a repeat two more", func(t *testing.T) {
		x := newRig(t, target, noFault)
		x.expectFirstDeliveries(x.uploads(300, 100))
		x.expectRequests(map[kind]int{bulk: 1})
		_, err := x.PutFiles(t.Context(), x.uploads(300, 100))
		x.ok(err)
		x.expectRequests(map[kind]int{bulk: 1, refresh: 1, mget: 1})
		_, err = store.UpdateHeads(t.Context(), x, []store.HeadKey{x.head(0).HeadKey}, func(*store.Head) bool { return true })
		x.ok(err)
		x.expectRequests(map[kind]int{mget: 1, bulk: 1})
		// The first read of all asks for the cluster's health.
		if got := storetest.Metric(t, x.metrics, "parley_store_http_requests_total"); got != 7 {
			t.Errorf("the metric counts %v requests", got)
		}
	})

	t.Run("a repair does not bring back a file that was removed meanwhile", func(t *testing.T) {
		var x *rig
		x = newRig(t, target, func(c *call) {
			if bytes.Contains(c.body, []byte("if_seq_no")) {
				x.ok(target.Store.DeleteSessionFiles(t.Context(), store.Session{SessionKey: store.SessionKey{Sender: x.from, Session: x.session().Owner}}))
			}
		})
		corrupt := x.uploads(1, 100)
		corrupt[0].Packed = store.Packed("rot")
		x.seed(corrupt)
		stored, err := x.PutFiles(t.Context(), x.uploads(1, 100))
		if x.ok(err); stored[0].Repaired {
			t.Error("it is called repaired")
		}
		x.expectSearchable(0)
	})

	t.Run("a bulk is bounded in documents and in bytes", func(t *testing.T) {
		x := newRig(t, target, func(c *call) {
			if len(c.body) > 8<<20 || bytes.Count(c.body, []byte("\n")) > 2000 {
				t.Errorf("a request has %d bytes in %d lines", len(c.body), bytes.Count(c.body, []byte("\n")))
			}
		})
		x.expectFirstDeliveries(append(x.uploads(1100, 10), x.uploads(4, 2<<20)...))
	})

	t.Run("a bulk that is too large is split", func(t *testing.T) {
		x := newRig(t, target, func(c *call) {
			if len(c.body) > 50_000 {
				c.fail(http.StatusRequestEntityTooLarge)
			}
		})
		x.expectFirstDeliveries(x.uploads(4, 20_000))
		x.expectRequests(map[kind]int{bulk: 7})
		stored, err := x.PutFiles(t.Context(), append(x.uploads(1, 60_000), x.uploads(5, 10)[4]))
		if x.ok(err); !errors.Is(stored[0].TooLarge, store.ErrTooLarge) || stored[1].TooLarge != nil {
			t.Errorf("a file that cannot pass, and its neighbour: %v, %v", stored[0].TooLarge, stored[1].TooLarge)
		}
		x.expectSearchable(5)
	})

	t.Run("429 is retried, for the request or the one item", func(t *testing.T) {
		x := newRig(t, target, func(c *call) {
			switch lines := bytes.Count(c.body, []byte("\n")); {
			case c.nth == 1:
				c.fail(http.StatusTooManyRequests)
			case c.nth == 2:
				failLastItem(c, http.StatusTooManyRequests, "es_rejected_execution_exception")
			case lines != 2:
				t.Errorf("the last request has %d lines", lines)
			}
		})
		x.expectFirstDeliveries(x.uploads(3, 10))
		x.expectRequests(map[kind]int{bulk: 3})
	})

	t.Run("lasting 429 is ErrOverloaded", func(t *testing.T) {
		x := newRig(t, target, func(c *call) { c.fail(http.StatusTooManyRequests) })
		if _, err := x.PutFiles(t.Context(), x.uploads(1, 10)); !errors.Is(err, store.ErrOverloaded) || x.count(bulk) > 15 {
			t.Errorf("after %d requests: %v", x.count(bulk), err)
		}
	})

	t.Run("one failed item fails the write, and a delete still finds the others", func(t *testing.T) {
		x := newRig(t, target, func(c *call) {
			c.URL.RawQuery = ""
			failLastItem(c, http.StatusBadRequest, "document_parsing_exception")
		})
		if _, err := x.PutFiles(t.Context(), x.uploads(3, 10)); err == nil || !strings.Contains(err.Error(), "document_parsing_exception") {
			t.Errorf("got %v", err)
		}
		x.expectSearchable(0)
		x.ok(x.direct.DeleteSessionFiles(t.Context(), store.Session{SessionKey: store.SessionKey{Sender: x.from, Session: "s"}}))
		newRig(t, target, noFault).expectFirstDeliveries(x.uploads(3, 10))
	})

	t.Run("an answer that lacks an item is not believed", func(t *testing.T) {
		x := newRig(t, target, func(c *call) {
			if c.kind == bulk && c.nth == 1 {
				c.body = bytes.Join(bytes.SplitAfter(c.body, []byte("\n"))[:2], nil)
			}
		})
		x.expectFirstDeliveries(x.uploads(3, 10))
	})

	t.Run("files whose answer was lost end stored once and searchable", func(t *testing.T) {
		x := newRig(t, target, loseFirstBulk)
		x.expectFirstDeliveries(x.uploads(3, 10))
	})

	t.Run("a repeat whose refresh fails is an error", func(t *testing.T) {
		x := newRig(t, target, func(c *call) {
			if c.kind == refresh {
				c.spoil(failShard)
			}
		})
		x.seed(x.uploads(1, 10))
		if _, err := x.PutFiles(t.Context(), x.uploads(1, 10)); err == nil || !strings.Contains(err.Error(), "refresh") {
			t.Errorf("got %v", err)
		}
	})

	testLostConditionalWrites(t, target)

	t.Run("a dropped index is an error until Migrate is told to make it, and no write brings it back", func(t *testing.T) {
		x := newRig(t, target, noFault)
		target.Request(t, http.MethodDelete, "/"+target.Settings.IndexPrefix+"-files-v1", "", nil)
		_, putErr := x.PutFiles(t.Context(), x.uploads(1, 10))
		deleteErr := x.DeleteFiles(t.Context(), storetest.FilesOf(x.uploads(1, 10)...))
		reads := storetest.EveryRead(t.Context(), x, x.from)
		for i, err := range []error{putErr, deleteErr, reads["Files"], reads["Bodies"], reads["Totals"]} {
			if !errors.Is(err, store.ErrNoSchema) {
				t.Errorf("%d: got %v", i, err)
			}
		}
		for i, err := range []error{reads["Check"], x.Migrate(t.Context())} {
			if !errors.Is(err, store.ErrLost) {
				t.Errorf("%d: got %v", i, err)
			}
		}
		x.ok(x.Migrate(t.Context(), store.PartFiles))
		x.expectFirstDeliveries(x.uploads(1, 10))
	})
}

func testLostConditionalWrites(t *testing.T, target teststore.Target) {
	t.Run("a head whose answer was lost is known for our own, and applied once", func(t *testing.T) {
		x := newRig(t, target, loseFirstBulk)
		for want := range int64(2) {
			updated, err := store.UpdateHeads(t.Context(), x, []store.HeadKey{x.head(0).HeadKey}, func(h *store.Head) bool { h.Round++; return true })
			x.ok(err)
			x.expectRequests(map[kind]int{mget: 2, bulk: 2, refresh: 1})
			found, err := store.Collect(x.direct.Heads(t.Context(), store.HeadQuery{Service: x.from.Service}))
			if err != nil || len(found) != 1 || found[0].Round != want+1 || found[0].Version != updated[0].Version {
				t.Fatalf("found %+v, %v", found, err)
			}
		}
		heads, err := x.direct.GetHeads(t.Context(), []store.HeadKey{x.head(0).HeadKey})
		x.ok(err)
		x.ok(x.DeleteHeads(t.Context(), heads...))
		if left, err := store.Collect(x.direct.Heads(t.Context(), store.HeadQuery{Service: x.from.Service})); len(left) > 0 || err != nil {
			t.Errorf("a delete whose answer was lost left %v, %v", left, err)
		}
	})

	t.Run("a head overwritten while its answer was lost is an error, not a lost race", func(t *testing.T) {
		key := store.HeadKey{Sender: store.Sender{Service: t.Name(), Instance: "i"}, Conversation: "c"}
		x := newRig(t, target, func(c *call) {
			if loseFirstBulk(c); c.kind == bulk && c.nth == 1 {
				if _, err := store.UpdateHeads(t.Context(), target.Store, []store.HeadKey{key}, func(*store.Head) bool { return true }); err != nil {
					t.Error(err)
				}
			}
		})
		if versions, err := x.PutHeads(t.Context(), []store.Head{x.head(1)}); err == nil {
			t.Errorf("got the versions %q", versions)
		}
	})
}
