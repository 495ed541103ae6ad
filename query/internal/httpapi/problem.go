package httpapi

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"

	"github.com/labstack/echo/v4"

	"parley/query/internal/conversation"
	"parley/query/internal/graph"
	"parley/shared/auth"
	"parley/shared/store"
)

// problem is an error that has its status already.
type problem struct {
	status int
	detail string
}

func (p problem) Error() string { return p.detail }

func badRequest(format string, args ...any) error {
	return problem{http.StatusBadRequest, fmt.Sprintf(format, args...)}
}

func classify(c echo.Context, err error) problem {
	if p, ok := errors.AsType[problem](err); ok {
		return p
	}
	status := http.StatusInternalServerError
	switch r := c.Request(); {
	case errors.Is(err, echo.ErrNotFound):
		return problem{http.StatusNotFound, "there is no route " + r.URL.EscapedPath()}
	case errors.Is(err, echo.ErrMethodNotAllowed):
		return problem{http.StatusMethodNotAllowed, fmt.Sprintf("%s does not take %s", r.URL.EscapedPath(), r.Method)}
	case errors.Is(err, auth.ErrUnauthenticated):
		status = http.StatusUnauthorized
	case errors.Is(err, auth.ErrForbidden), errors.As(err, new(conversation.WithheldError)):
		status = http.StatusForbidden
	case errors.As(err, new(conversation.NotFoundError)):
		status = http.StatusNotFound
	case errors.Is(err, store.ErrNoSchema), errors.Is(err, store.ErrLost):
		status = http.StatusServiceUnavailable
	}
	return problem{status, err.Error()}
}

// refuse answers with an RFC 9457 problem, or on the GraphQL endpoint with errors,
// because a client there takes any other JSON for an empty result.
func (s *Server) refuse(c echo.Context, err error) {
	p := classify(c, err)
	if p.status >= http.StatusInternalServerError {
		s.logFailure(c, err, "a read failed")
	}
	if p.status == http.StatusUnauthorized {
		c.Response().Header().Set(echo.HeaderWWWAuthenticate, `Bearer realm="parley"`)
	}
	contentType := "application/problem+json; charset=utf-8"
	var body any = struct {
		Type   string `json:"type"`
		Title  string `json:"title"`
		Status int    `json:"status"`
		Detail string `json:"detail"`
	}{"about:blank", http.StatusText(p.status), p.status, p.detail}
	if c.Path() == graphQLPath {
		contentType, body = jsonType, map[string]any{"errors": graph.Failure(p).Errors}
	}
	text, _ := json.Marshal(body) // Strings and numbers cannot fail.
	// Nothing can be told to a caller that this does not reach.
	_ = c.Blob(p.status, contentType, text)
}
