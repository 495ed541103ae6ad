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
	err = s.Graph.Execute(ctx, r.reader, query, func(answer graph.Answer) error { return sendAnswer(ctx, r, answer) })
	if err != nil && !r.Response().Committed && errors.Is(ctx.Err(), context.DeadlineExceeded) {
		s.logFailure(r, err, "a GraphQL request timed out")
		return sendAnswer(context.WithoutCancel(ctx), r, graph.Failure(err))
	}
	return err
}

func sendAnswer(ctx context.Context, r *request, answer graph.Answer) error {
	return r.respond(ctx, jsonType).stream(answer.Write)
}
