// Package httpapi is the query service's HTTP transport: SkyWalking's two routes and
// GraphQL endpoint, Parley's own API, MCP, and the page. It decodes a request, calls a read,
// and sends the answer.
package httpapi

import (
	"context"
	"fmt"
	"net/http"
	"net/url"
	"strconv"
	"time"

	"github.com/labstack/echo/v4"
	"github.com/prometheus/client_golang/prometheus"
	"github.com/prometheus/client_golang/prometheus/promauto"
	"github.com/rs/zerolog"

	"parley/query/internal/access"
	"parley/query/internal/document"
	"parley/query/internal/graph"
	"parley/query/internal/mcp"
	"parley/query/internal/signon"
	"parley/query/internal/usage"
	"parley/query/internal/web"
	"parley/query/internal/withhold"
	"parley/shared/audit"
	"parley/shared/auth"
	"parley/shared/panics"
)

// Server holds what the routes need.
type Server struct {
	Guard *auth.Guard
	// SignOn is nil if nobody signs in.
	SignOn *signon.SignOn
	Audit  *audit.Log
	Gate   *access.Gate
	// Hide is withheld from every caller.
	Hide withhold.Names
	// PushURL and PushGRPCAddr are the ingest service's addresses, if they are known.
	PushURL, PushGRPCAddr string

	Documents *document.Service
	Usage     *usage.Service
	Graph     *graph.Graph
	MCP       *mcp.Server
	// PublicURL is the web page's address, or nil if that of each request will do.
	PublicURL *url.URL

	// Timeout bounds a whole request.
	Timeout time.Duration
	Log     zerolog.Logger

	seconds   *prometheus.HistogramVec
	abandoned prometheus.Counter
}

const graphQLPath = "/graphql"

// Handler returns the routes, and registers their metrics.
func (s *Server) Handler(registry prometheus.Registerer) http.Handler {
	with := promauto.With(registry)
	s.seconds = with.NewHistogramVec(prometheus.HistogramOpts{
		Name:    "parley_query_request_duration_seconds",
		Help:    "Time to the last byte, by route and by status, or by how the answer was cut short: abandoned or aborted.",
		Buckets: prometheus.ExponentialBuckets(0.002, 3, 11),
	}, []string{"route", "status"})
	s.abandoned = with.NewCounter(prometheus.CounterOpts{
		Name: "parley_query_abandoned_reads_total",
		Help: "Reads whose caller left before the end.",
	})

	e := echo.New()
	e.Use(s.edge)
	e.POST(graphQLPath, s.admit("graphql", auth.Read, s.timed(s.graphQL)))
	for _, path := range []string{mcpPath, mcpPath + "/"} {
		e.POST(path, s.admit("mcp", auth.Usage, s.timed(s.serveMCP)))
	}
	e.GET("/ai-agent/conversations/:conversation/v1/view", s.admit("view", auth.Read, s.timed(s.view)))
	e.GET("/ai-agent/conversations/:conversation/v1/files", s.admit("files", auth.Read, s.timed(sendFiles)))

	e.GET("/api/v1/openapi.yaml", s.public(http.HandlerFunc(serveOpenAPI)))
	for _, route := range s.apiRoutes() {
		if !route.noTimeout {
			route.handle = s.timed(route.handle)
		}
		e.GET("/api/v1"+route.path, s.admit(route.action, route.need, route.handle))
	}
	if s.SignOn != nil {
		e.GET(loginPath, s.login)
		e.GET(callbackPath, s.callback)
		e.POST("/auth/logout", s.logout)
	}

	page := s.public(web.Handler())
	e.Match([]string{http.MethodGet, http.MethodHead}, "/", page)
	e.Match([]string{http.MethodGet, http.MethodHead}, "/assets/*", page)
	return e
}

// handler is a route that reads conversations.
type handler func(ctx context.Context, r *request) error

// timed bounds a request by the timeout.
func (s *Server) timed(next handler) handler {
	return func(ctx context.Context, r *request) error {
		seconds := strconv.FormatFloat(s.Timeout.Seconds(), 'f', -1, 64)
		late := problem{http.StatusServiceUnavailable, fmt.Sprintf("the request took longer than the %s seconds allowed", seconds)}
		ctx, cancel := context.WithTimeoutCause(ctx, s.Timeout, late)
		defer cancel()
		err := next(ctx, r)
		if err != nil && ctx.Err() != nil {
			return context.Cause(ctx)
		}
		return err
	}
}

// edge is where every failure is answered, logged and counted, once.
func (s *Server) edge(next echo.HandlerFunc) echo.HandlerFunc {
	return func(c echo.Context) error {
		start := time.Now()
		c.Response().Header().Set(echo.HeaderXContentTypeOptions, "nosniff")
		err := panics.Catch(func() error { return next(c) })
		cut := ""
		switch {
		case err == nil:
		case c.Request().Context().Err() != nil || isWriteError(err):
			cut = "abandoned"
			s.abandoned.Inc()
			s.auditRefusal(c, statusAbandoned, err)
		case c.Response().Committed:
			cut = "aborted"
			s.logFailure(c, err, "a read failed after its first byte")
		default:
			s.refuse(c, err)
		}
		status := cut
		if cut == "" {
			status = strconv.Itoa(c.Response().Status)
		}
		s.seconds.WithLabelValues(c.Path(), status).Observe(time.Since(start).Seconds())
		if cut != "" {
			// Break the connection, so that the client does not take a cut answer for a whole one.
			panic(http.ErrAbortHandler)
		}
		return nil
	}
}

// statusAbandoned stands in the audit log for an answer that nobody waited for, as in nginx's.
const statusAbandoned = 499

// auditRefusal logs a request of an audited route, unless it has its line.
func (s *Server) auditRefusal(c echo.Context, status int, refusal error) {
	if r, ok := c.Get(requestKey).(*request); ok && !r.logged {
		if err := r.logRefusal(status, refusal); err != nil {
			s.logFailure(c, err, "a refusal is not in the audit log")
		}
	}
}

// logFailure leaves the path to the request's audit line, which masks what was typed in it.
func (s *Server) logFailure(c echo.Context, err error, message string) {
	line := access.LogFailure(s.Log, err).Str("route", c.Path())
	if r, ok := c.Get(requestKey).(*request); ok {
		line = line.Str("auditId", r.event.ID)
	}
	line.Msg(message)
}
