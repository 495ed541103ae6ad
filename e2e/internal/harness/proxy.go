package harness

import (
	"context"
	"io"
	"maps"
	"net/http"
	"net/http/httptest"
	"net/url"
	"strconv"
	"sync"
	"sync/atomic"
)

// Proxy stands before a real cluster, and passes on every request that matches no fault.
type Proxy struct {
	// Store is the cluster as reached through the proxy.
	Store Store

	node       Client
	server     *httptest.Server
	calls      atomic.Int64
	mu         sync.Mutex
	injections []*Injection
}

// Call is one request to the cluster.
type Call struct {
	Method string
	URL    *url.URL
	Body   []byte

	// ctx ends when the caller leaves.
	ctx  context.Context
	node Client
}

// Forward hands the call to the cluster, which finishes it even if the caller
// leaves. The answer is nil if the cluster gave none.
func (c *Call) Forward() *Response {
	r, err := c.node.Do(context.WithoutCancel(c.ctx), c.Method, c.URL.RequestURI(), c.Body)
	if err != nil {
		return nil
	}
	return r
}

// Match picks the calls that a fault is for.
type Match func(*Call) bool

// Fault answers a call in the cluster's place. Nil drops the connection.
type Fault func(*Call) *Response

// Always is the number of times for a fault that lasts until it is lifted.
const Always = -1

// Injection is a fault in force.
type Injection struct {
	match  Match
	fault  Fault
	times  int
	hits   atomic.Int64
	lifted atomic.Bool
}

// Hits is how many calls have met the fault.
func (i *Injection) Hits() int { return int(i.hits.Load()) }

// Lift ends the fault.
func (i *Injection) Lift() { i.lifted.Store(true) }

// NewProxy starts a proxy before an Elastic store.
func NewProxy(t T, store Store) *Proxy {
	t.Helper()
	target, err := url.Parse(store.URL)
	Check(t, err)
	p := &Proxy{Store: store, node: NewClient(target.String(), nil)}
	p.server = httptest.NewServer(p)
	t.Cleanup(func() {
		p.CloseConnections()
		p.server.Close()
	})
	p.Store.URL = p.server.URL
	return p
}

// CloseConnections hangs up on every caller, the idle ones too.
func (p *Proxy) CloseConnections() { p.server.CloseClientConnections() }

// Inject gives a fault to the next calls that match. The earliest injection that matches wins.
func (p *Proxy) Inject(match Match, times int, fault Fault) *Injection {
	p.mu.Lock()
	defer p.mu.Unlock()
	i := &Injection{match: match, fault: fault, times: times}
	p.injections = append(p.injections, i)
	return i
}

// Calls is how many requests have come, leaving out Upkeep.
func (p *Proxy) Calls() int { return int(p.calls.Load()) }

func (p *Proxy) faultFor(c *Call) Fault {
	p.mu.Lock()
	defer p.mu.Unlock()
	for _, i := range p.injections {
		if !i.lifted.Load() && i.Hits() != i.times && i.match(c) {
			i.hits.Add(1)
			return i.fault
		}
	}
	return (*Call).Forward
}

func (p *Proxy) ServeHTTP(w http.ResponseWriter, req *http.Request) {
	body, err := io.ReadAll(req.Body)
	if err != nil {
		panic(http.ErrAbortHandler)
	}
	c := &Call{Method: req.Method, URL: req.URL, Body: body, ctx: req.Context(), node: p.node}
	if !Upkeep(c) {
		p.calls.Add(1)
	}
	c.node.header = req.Header.Clone()
	c.node.header.Del("Accept-Encoding")
	r := p.faultFor(c)(c)
	if r == nil {
		panic(http.ErrAbortHandler)
	}
	maps.Copy(w.Header(), r.Header)
	w.Header().Set("Content-Length", strconv.Itoa(len(r.Body)))
	w.WriteHeader(r.StatusCode)
	_, _ = w.Write(r.Body) // The caller may have left.
}
