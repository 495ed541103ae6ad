package httpapi

import (
	"context"
	"errors"
	"fmt"
	"io"
	"mime"
	"net/http"

	"github.com/labstack/echo/v4"

	"parley/query/internal/access"
	"parley/query/internal/graph"
	"parley/shared/audit"
	"parley/shared/config"
)

func (s *Server) graphQL(ctx context.Context, r *request) error {
	if mediaType, _, _ := mime.ParseMediaType(r.Request().Header.Get(echo.HeaderContentType)); mediaType != echo.MIMEApplicationJSON {
		return problem{http.StatusUnsupportedMediaType, "the Content-Type must be application/json"}
	}
	body, err := io.ReadAll(http.MaxBytesReader(r.Response().Writer, r.Request().Body, graph.MaxRequestBytes))
	if errors.As(err, new(*http.MaxBytesError)) {
		return problem{http.StatusRequestEntityTooLarge, fmt.Sprintf("the request is too large; the limit of a GraphQL request is %s", config.Size(graph.MaxRequestBytes))}
	}
	if err != nil {
		return access.Invalid("read the request: %v", err)
	}
	query, err := graph.ParseRequest(body)
	if err != nil {
		return access.Invalid("%v", err)
	}
	// Most of its fields are about no conversation.
	r.mayDiscloseNothing = true
	plan := s.Graph.Plan(ctx, query)
	r.event.Asked = plan.Asked
	err = s.Graph.Execute(ctx, r.reader, plan, func(answer graph.Answer) error { return sendAnswer(ctx, r, answer) })
	if err != nil && !r.Response().Committed && errors.Is(ctx.Err(), context.DeadlineExceeded) {
		s.logFailure(r, err, "a GraphQL request timed out")
		return sendAnswer(context.WithoutCancel(ctx), r, graph.Failure(err))
	}
	return err
}

func sendAnswer(ctx context.Context, r *request, answer graph.Answer) error {
	out := r.respond(ctx, jsonType)
	if answer.Failed() {
		// Whatever was read is not sent.
		out.audit = func(int) error { return nil }
		r.event.Failure = "the query has errors"
		if err := r.writeLine(r.event, http.StatusOK); err != nil {
			return err
		}
	}
	return out.stream(answer.Write)
}

// maxRefusedQuery bounds what is read of a refused request, to say what it asked for.
const maxRefusedQuery = 16 << 10

func (r *request) refusedBody() []byte {
	if r.Request().ContentLength > maxRefusedQuery {
		return nil
	}
	body, _ := io.ReadAll(io.LimitReader(r.Request().Body, maxRefusedQuery))
	return body
}

func (s *Server) askedOfGraph(r *request) []audit.Asked {
	query, _ := graph.ParseRequest(r.refusedBody()) // What cannot be read or parsed names nothing.
	return s.Graph.Plan(r.Request().Context(), query).Asked
}
