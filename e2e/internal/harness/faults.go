package harness

import (
	"bytes"
	"encoding/json"
	"fmt"
	"net/http"
	"slices"
	"strings"
	"sync"
	"time"
)

// AnyCall matches every call.
func AnyCall(*Call) bool { return true }

// Upkeep matches what a service asks by its own clock, to learn how the cluster is or to store its rules.
func Upkeep(c *Call) bool {
	path := c.URL.Path
	return strings.HasPrefix(path, "/_cluster/") || strings.Contains(path, "-meta") ||
		bytes.Contains(c.Body, []byte(`"_id":"format"`)) || bytes.Contains(c.Body, []byte(`"_id":"secret-rules"`))
}

// Bulk matches writes.
func Bulk(c *Call) bool { return strings.HasSuffix(c.URL.Path, "/_bulk") && !Upkeep(c) }

// AnyPage matches a search, and every page of a scroll.
func AnyPage(c *Call) bool { return strings.HasSuffix(c.URL.Path, "/_search") || NextPage(c) }

// NextPage matches the later pages of a scroll.
func NextPage(c *Call) bool {
	return strings.Contains(c.URL.Path, "/_search/scroll") && c.Method != http.MethodDelete
}

// Mentions matches the calls whose body holds the text.
func Mentions(text string) Match {
	return func(c *Call) bool { return bytes.Contains(c.Body, []byte(text)) }
}

// Nth matches only the nth call, from 1, of those that match and are not Upkeep.
func Nth(n int, match Match) Match {
	seen := 0 // The proxy asks one match at a time.
	return func(c *Call) bool {
		if Upkeep(c) || !match(c) {
			return false
		}
		seen++
		return seen == n
	}
}

// Drop closes the connection before the cluster hears of the call.
func Drop(*Call) *Response { return nil }

// LoseAnswer lets the cluster do the work, then closes the connection.
func LoseAnswer(c *Call) *Response {
	c.Forward()
	return nil
}

// Refuse answers with a status before the cluster hears of the call.
func Refuse(status int) Fault {
	return func(*Call) *Response {
		return &Response{
			StatusCode: status,
			Header:     http.Header{"Content-Type": {"application/json"}},
			Body:       []byte(failure(status)),
		}
	}
}

// Disown lets the cluster do the work, then answers with a status, as a gateway may.
func Disown(status int) Fault {
	return func(c *Call) *Response {
		c.Forward()
		return Refuse(status)(c)
	}
}

func failure(status int) string {
	return fmt.Sprintf(`{"error":{"type":"injected_exception","reason":"injected %s"},"status":%d}`, http.StatusText(status), status)
}

// Delay makes the cluster slow to answer.
func Delay(d time.Duration) Fault {
	return func(c *Call) *Response {
		r := c.Forward()
		select {
		case <-time.After(d):
		case <-c.ctx.Done():
		}
		return r
	}
}

// Starve serves one call at a time, and makes each take so many times as long.
func Starve(factor int) Fault {
	var turn sync.Mutex
	return func(c *Call) *Response {
		turn.Lock()
		defer turn.Unlock()
		began := time.Now()
		r := c.Forward()
		time.Sleep(time.Duration(factor-1) * time.Since(began))
		return r
	}
}

// Hold keeps calls from the cluster until release is called. One whose caller
// leaves meanwhile never gets there.
func Hold() (fault Fault, release func()) {
	gate := make(chan struct{})
	return func(c *Call) *Response {
		select {
		case <-gate:
			return c.Forward()
		case <-c.ctx.Done():
			return nil
		}
	}, sync.OnceFunc(func() { close(gate) })
}

// FailItem withholds the first item of a bulk from the cluster, and reports it
// failed with this status inside an answer of 200.
func FailItem(status int) Fault {
	return func(c *Call) *Response {
		line, rest, _ := bytes.Cut(c.Body, []byte("\n"))
		action := string(bytes.SplitN(line, []byte(`"`), 3)[1])
		if action != "delete" {
			_, rest, _ = bytes.Cut(rest, []byte("\n"))
		}
		r := &Response{StatusCode: http.StatusOK, Header: http.Header{"Content-Type": {"application/json"}}, Body: []byte("{}")}
		c.Body = rest
		if len(rest) > 0 {
			r = c.Forward()
		}
		return edit(r, func(answer map[string]any) {
			items, _ := answer["items"].([]any)
			answer["items"] = slices.Insert(items, 0, any(map[string]json.RawMessage{action: []byte(failure(status))}))
			answer["errors"] = true
		})
	}
}

// FailShard answers a search with 200, half its hits, and a failed shard.
func FailShard(c *Call) *Response {
	return edit(c.Forward(), func(answer map[string]any) {
		halveHits(answer)
		answer["_shards"] = map[string]int{"total": 2, "successful": 1, "failed": 1}
	})
}

// TimeOut answers a search with 200, half its hits, and timed_out.
func TimeOut(c *Call) *Response {
	return edit(c.Forward(), func(answer map[string]any) {
		halveHits(answer)
		answer["timed_out"] = true
	})
}

// SkipPage answers with the scroll's page after the one asked for, as does a
// gateway that lost an answer and quietly asked again.
func SkipPage(c *Call) *Response {
	c.Forward()
	return c.Forward()
}

// halveHits lowers the total to match, as a cluster counts only what it reached.
func halveHits(answer map[string]any) {
	outer, _ := answer["hits"].(map[string]any)
	if hits, ok := outer["hits"].([]any); ok {
		outer["hits"] = hits[:len(hits)/2]
		outer["total"] = map[string]any{"value": len(hits) / 2, "relation": "eq"}
	}
}

// edit changes a JSON answer of 200, and leaves any other as it is.
func edit(r *Response, change func(map[string]any)) *Response {
	if r == nil || r.StatusCode != http.StatusOK {
		return r
	}
	dec := json.NewDecoder(bytes.NewReader(r.Body))
	dec.UseNumber()
	var answer map[string]any
	if dec.Decode(&answer) != nil {
		return nil
	}
	change(answer)
	body, err := json.Marshal(answer)
	if err != nil {
		return nil
	}
	r.Body = body
	return r
}
