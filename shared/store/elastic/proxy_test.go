package elastic_test

import (
	"bytes"
	"encoding/json"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync"
	"testing"
	"time"

	"github.com/prometheus/client_golang/prometheus"

	"parley/shared/store"
	"parley/shared/store/connect"
	"parley/shared/store/storetest"
	"parley/shared/store/storetest/teststore"
)

// kind is what a request asks for.
type kind string

const (
	bulk        kind = "bulk"
	refresh     kind = "refresh"
	mget        kind = "mget"
	search      kind = "search"
	count       kind = "count"
	openScroll  kind = "open"
	scrollPage  kind = "page"
	clearScroll kind = "clear"
	health      kind = "health"
)

func kindOf(r *http.Request, body []byte) kind {
	switch last := r.URL.Path[strings.LastIndex(r.URL.Path, "/")+1:]; {
	case strings.HasPrefix(r.URL.Path, "/_cluster/health"):
		return health
	case r.Method == http.MethodDelete:
		return clearScroll
	case last == "scroll":
		return scrollPage
	case r.URL.Query().Has("scroll"):
		return openScroll
	case bytes.Contains(body, []byte(`"size":0,"sort"`)):
		return count
	default:
		return kind(strings.TrimPrefix(last, "_"))
	}
}

// call is one request at the proxy, and the answer that it will get.
type call struct {
	*http.Request
	kind kind
	// nth counts the requests of its kind, from 1.
	nth    int
	body   []byte
	node   http.Handler
	answer *httptest.ResponseRecorder
}

// forward lets the real node answer.
func (c *call) forward() {
	c.answer = httptest.NewRecorder()
	c.Body, c.ContentLength = io.NopCloser(bytes.NewReader(c.body)), int64(len(c.body))
	c.node.ServeHTTP(c.answer, c.Request)
}

// fail answers in the node's place, or replaces its answer.
func (c *call) fail(status int) {
	c.answer = httptest.NewRecorder()
	http.Error(c.answer, "<html>injected</html>", status)
}

// spoil edits the node's answer.
func (c *call) spoil(edit func(answer object)) {
	c.forward()
	var answer object
	decoder := json.NewDecoder(c.answer.Body)
	decoder.UseNumber()
	if decoder.Decode(&answer) == nil {
		edit(answer)
	}
	text, _ := json.MarshalIndent(answer, "", " ")
	c.answer.Body = bytes.NewBuffer(text)
}

type object = map[string]any

// rig is a store behind a proxy, for one test.
type rig struct {
	*testing.T
	// Store goes through the proxy, and direct does not.
	store.Store
	direct  store.Store
	target  teststore.Target
	from    store.Sender
	metrics *prometheus.Registry

	mu     sync.Mutex
	counts map[kind]int
}

// newRig shows every request but those for health to fault, and forwards what it leaves unanswered.
func newRig(t *testing.T, target teststore.Target, fault func(*call)) *rig {
	t.Helper()
	x := &rig{
		T: t, direct: target.Store, target: target, from: store.Sender{Service: t.Name(), Instance: "i"},
		metrics: prometheus.NewRegistry(), counts: map[kind]int{},
	}
	address, err := url.Parse(target.Settings.Store)
	x.ok(err)
	node := &httputil.ReverseProxy{
		Rewrite:      func(r *httputil.ProxyRequest) { r.SetURL(address) },
		Transport:    &http.Transport{DisableKeepAlives: true, DisableCompression: true},
		ErrorHandler: func(w http.ResponseWriter, _ *http.Request, _ error) { w.WriteHeader(http.StatusBadGateway) },
	}
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		body, _ := io.ReadAll(r.Body)
		c := &call{Request: r, kind: kindOf(r, body), body: body, node: node}
		x.mu.Lock()
		x.counts[c.kind]++
		c.nth = x.counts[c.kind]
		x.mu.Unlock()
		if c.kind != health {
			fault(c)
		}
		if c.answer == nil {
			c.forward()
		}
		w.WriteHeader(c.answer.Code)
		_, _ = c.answer.Body.WriteTo(w)
	}))
	t.Cleanup(proxy.Close)
	target.Settings.Store = (&url.URL{Scheme: "http", User: address.User, Host: proxy.Listener.Addr().String()}).String()
	x.Store = target.Open(t, connect.Options{Metrics: x.metrics})
	return x
}

func noFault(*call) {}

func (x *rig) ok(err error) {
	x.Helper()
	if err != nil {
		x.Fatal(err)
	}
}

func (x *rig) count(k kind) int {
	x.mu.Lock()
	defer x.mu.Unlock()
	return x.counts[k]
}

// expectRequests compares the requests since it was last called. How many ask for health depends on the clock.
func (x *rig) expectRequests(want map[kind]int) {
	x.Helper()
	x.mu.Lock()
	defer x.mu.Unlock()
	delete(x.counts, health)
	if got, want := encode(x.counts), encode(want); got != want {
		x.Errorf("requests: got %s, want %s", got, want)
	}
	clear(x.counts)
}

func encode(v any) string {
	text, _ := json.Marshal(v)
	return string(text)
}

// uploads returns the data files 1 to n of session "s", each of that many bytes.
func (x *rig) uploads(n, size int) []store.Upload {
	uploads := make([]store.Upload, n)
	for i := range uploads {
		uploads[i] = storetest.Upload(x.from, store.SessionData, "s", int64(i+1), storetest.Noise(byte(i), size))
	}
	return uploads
}

// seed stores the uploads without the proxy.
func (x *rig) seed(uploads []store.Upload) []store.File {
	x.Helper()
	_, err := x.direct.PutFiles(x.Context(), uploads)
	x.ok(err)
	return storetest.FilesOf(uploads...)
}

func (x *rig) session() store.FileQuery {
	return store.FileQuery{Service: x.from.Service, Format: store.SessionData, Owner: "s"}
}

func (x *rig) expectSearchable(n int) {
	x.Helper()
	files, err := store.Collect(x.direct.Files(x.Context(), x.session()))
	if err != nil || len(files) != n {
		x.Errorf("found %d files, want %d: %v", len(files), n, err)
	}
}

// expectBodies reads the files through the proxy.
func (x *rig) expectBodies(files []store.File, w store.Window) {
	x.Helper()
	bodies, err := store.Collect(x.Bodies(x.Context(), files, w))
	if err != nil || len(bodies) != len(files) {
		x.Fatalf("read %d of %d bodies: %v", len(bodies), len(files), err)
	}
	for i, b := range bodies {
		if _, err := b.Unpack(nil); err != nil || b.File != files[i] {
			x.Errorf("body %d is of %s: %v", i, b.File.Label(), err)
		}
	}
}

// expectNoScrolls waits, for less than a scroll's keep-alive, until neither the
// adapter nor the node counts one.
func (x *rig) expectNoScrolls() {
	x.Helper()
	for deadline := time.Now().Add(20 * time.Second); ; time.Sleep(20 * time.Millisecond) {
		var stats struct {
			All struct {
				Total struct {
					Search struct {
						Open *int `json:"scroll_current"`
					}
				}
			} `json:"_all"`
		}
		x.target.Request(x, http.MethodGet, "/"+x.target.Settings.IndexPrefix+"-files/_stats/search", "", &stats)
		onNode, counted := *stats.All.Total.Search.Open, storetest.Metric(x, x.metrics, "parley_store_open_scrolls")
		if onNode == 0 && counted == 0 {
			return
		}
		if time.Now().After(deadline) {
			x.Fatalf("%d scrolls are open on the node, and %v by the metric", onNode, counted)
		}
	}
}
