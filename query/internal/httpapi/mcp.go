package httpapi

import (
	"bytes"
	"cmp"
	"context"
	"crypto/rand"
	"errors"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"strings"
	"sync"

	"github.com/labstack/echo/v4"

	"parley/query/internal/access"
	"parley/query/internal/mcp"
	"parley/shared/audit"
	"parley/shared/auth"
	"parley/shared/config"
	"parley/shared/panics"
)

const mcpPath = "/mcp"

// serveMCP holds the whole answer back until each call in it has its line in the audit log.
func (s *Server) serveMCP(ctx context.Context, r *request) error {
	if err := s.checkMCPOrigin(r.Request()); err != nil {
		return err
	}
	body, err := io.ReadAll(http.MaxBytesReader(r.Response().Writer, r.Request().Body, mcp.MaxRequestBytes))
	if errors.As(err, new(*http.MaxBytesError)) {
		return problem{http.StatusRequestEntityTooLarge, fmt.Sprintf("the request is too large; the limit of an MCP request is %s", config.Size(mcp.MaxRequestBytes))}
	}
	calls, invalid := mcp.Calls(body)
	if err = cmp.Or(err, invalid); err != nil {
		return access.Invalid("read the request: %v", err)
	}
	r.event.Asked = askedOfCalls(calls)

	exchange := &mcpExchange{server: s, request: r}
	held := &heldResponse{header: http.Header{}}
	// The timeout ends only the reads, so that a call that is late is answered as such.
	inner := r.Request().Clone(r.Request().Context())
	inner.Body = io.NopCloser(bytes.NewReader(body))
	s.MCP.Serve(held, inner, &mcp.Caller{Can: r.caller.Can, Page: s.pageFor(r.Request()).String(), Run: func(call mcp.Call, read mcpRead) *mcp.Refusal {
		return exchange.run(ctx, call, read)
	}})
	status := cmp.Or(held.status, http.StatusOK)
	if err := exchange.finish(len(calls), status); err != nil {
		return err
	}
	if err := r.Request().Context().Err(); err != nil {
		return err
	}
	out := r.respond(context.WithoutCancel(ctx), cmp.Or(held.header.Get(echo.HeaderContentType), jsonType))
	out.audit = func(int) error { return nil }
	if held.Len() == 0 {
		out.header.Del(echo.HeaderContentEncoding)
		return out.commit(status)
	}
	return cmp.Or(out.commit(status), out.send(held.Bytes()))
}

type mcpRead = func(context.Context, *access.Reader) error

// mcpExchange runs the calls of one request in turn, so that a batch takes no more memory than one call.
type mcpExchange struct {
	server  *Server
	request *request

	mu  sync.Mutex
	ran int
	// unlogged is set if a call lacks its line. Nothing may then be sent.
	unlogged error
}

func (e *mcpExchange) run(ctx context.Context, call mcp.Call, read mcpRead) *mcp.Refusal {
	e.mu.Lock()
	defer e.mu.Unlock()
	e.ran++
	s, r := e.server, *e.request
	r.event.ID, r.event.Action, r.event.Asked = rand.Text(), call.Action, askedOf(call.Params, "")
	// The SDK calls from a goroutine of its own, where a panic would end the process.
	err := panics.Catch(func() (err error) {
		if !r.caller.Can(call.Need) {
			if r.caller, err = s.authorize(r.Request(), call.Need); err != nil {
				return err
			}
		}
		r.reader = s.Gate.Reader(r.caller, call.Need, s.Hide)
		return r.withHint(ctx, call.Params, read(ctx, r.reader))
	})
	if err == nil {
		if err = r.logAnswer(http.StatusOK); err != nil {
			e.unlogged = err
		}
		return nil
	}
	p := classify(r, err)
	if ctx.Err() != nil {
		p = classify(r, context.Cause(ctx))
	}
	status := p.status
	if r.Request().Context().Err() != nil {
		status = statusAbandoned
	} else if status >= http.StatusInternalServerError {
		access.LogFailure(s.Log, err).Str("route", mcpPath).Str("auditId", r.event.ID).Msg("a read failed")
	}
	e.unlogged = cmp.Or(e.unlogged, r.logRefusal(status, err))
	return &mcp.Refusal{Status: p.status, Detail: p.detail}
}

// finish logs the calls that never ran, as of a tool that is not known, or else a request that the SDK has refused.
func (e *mcpExchange) finish(calls, status int) error {
	e.mu.Lock()
	defer e.mu.Unlock()
	r, missing := e.request, calls-e.ran
	if status >= http.StatusBadRequest && e.ran == 0 {
		missing = max(missing, 1)
	}
	for range missing {
		r.event.ID = rand.Text()
		e.unlogged = cmp.Or(e.unlogged, r.logRefusal(max(status, http.StatusBadRequest), nil))
	}
	// A handshake and the list of tools disclose nothing, and need no line.
	r.logged = true
	return e.unlogged
}

// heldResponse keeps what the SDK writes.
type heldResponse struct {
	header http.Header
	status int
	bytes.Buffer
}

func (h *heldResponse) Header() http.Header    { return h.header }
func (h *heldResponse) WriteHeader(status int) { h.status = cmp.Or(h.status, status) }

// pageFor returns where the caller opens the web page. A forged header misleads only its sender.
func (s *Server) pageFor(r *http.Request) *url.URL {
	if s.PublicURL != nil {
		return s.PublicURL
	}
	forwarded := func(name string) string {
		first, _, _ := strings.Cut(r.Header.Get(name), ",")
		return strings.TrimSpace(first)
	}
	page := &url.URL{Scheme: "http", Host: cmp.Or(forwarded("X-Forwarded-Host"), r.Host), Path: "/"}
	if r.TLS != nil || strings.EqualFold(forwarded(echo.HeaderXForwardedProto), "https") {
		page.Scheme = "https"
	}
	return page
}

// checkMCPOrigin refuses another site's page also where it has a token, as MCP requires.
// It does not go by X-Forwarded-Host, which such a page may set.
func (s *Server) checkMCPOrigin(r *http.Request) error {
	page := cmp.Or(s.PublicURL, &url.URL{Host: r.Host})
	for _, origin := range r.Header.Values(echo.HeaderOrigin) {
		if u, err := url.Parse(origin); err != nil || !auth.IsLocal(u) && !strings.EqualFold(u.Host, r.Host) && !strings.EqualFold(u.Host, page.Host) {
			return fmt.Errorf("%w: the Origin %.200q is not Parley's own", auth.ErrForbidden, origin)
		}
	}
	return nil
}

// askedOfMCP says what a refused request asked for.
func askedOfMCP(r *request) []audit.Asked {
	calls, _ := mcp.Calls(r.refusedBody()) // What cannot be parsed names nothing.
	return askedOfCalls(calls)
}

func askedOfCalls(calls []url.Values) (asked []audit.Asked) {
	for _, params := range calls {
		asked = append(asked, askedOf(params, "")...)
	}
	return asked
}
