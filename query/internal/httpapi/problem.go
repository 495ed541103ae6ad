package httpapi

import (
	"encoding/json"
	"errors"
	"fmt"
	"net/http"
	"strings"

	"github.com/labstack/echo/v4"

	"parley/query/api"
	"parley/query/internal/access"
	"parley/query/internal/graph"
	"parley/query/internal/signon"
	"parley/shared/audit"
	"parley/shared/auth"
	"parley/shared/store"
)

// problem is an error that has its status already.
type problem struct {
	status int
	detail string
}

func (p problem) Error() string { return p.detail }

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
	case errors.Is(err, signon.ErrProvider):
		return problem{http.StatusServiceUnavailable, signon.ErrProvider.Error()}
	case errors.Is(err, audit.ErrUnwritable):
		return problem{http.StatusServiceUnavailable, audit.ErrUnwritable.Error() + ", so nothing is served"}
	case errors.As(err, new(access.InvalidError)), errors.Is(err, signon.ErrInvalid):
		status = http.StatusBadRequest
	case errors.Is(err, auth.ErrUnauthenticated):
		status = http.StatusUnauthorized
	case errors.Is(err, auth.ErrForbidden), errors.As(err, new(access.WithheldError)):
		status = http.StatusForbidden
	case errors.As(err, new(access.TooLargeError)):
		status = http.StatusUnprocessableEntity
	case access.IsNotFound(err):
		status = http.StatusNotFound
	case errors.Is(err, store.ErrNoSchema), errors.Is(err, store.ErrLost), errors.Is(err, store.ErrOverloaded):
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
	s.auditRefusal(c, p.status, err)
	if again, ok := c.Get(againKey).(string); ok {
		refuseSignIn(c, p, again)
		return
	}
	if p.status == http.StatusUnauthorized {
		c.Response().Header().Set(echo.HeaderWWWAuthenticate, `Bearer realm="parley"`)
	}
	contentType := "application/problem+json; charset=utf-8"
	answer := api.Problem{Type: "about:blank", Title: http.StatusText(p.status), Status: p.status, Detail: p.detail}
	// The protocol fixes the problems of SkyWalking's routes.
	if strings.HasPrefix(c.Path(), "/api/v1/") {
		answer.Reason = access.ReasonOf(err)
	}
	if r, ok := c.Get(requestKey).(*request); ok && (p.status == http.StatusUnauthorized || p.status == http.StatusForbidden) {
		answer.SignIn = s.signInURL()
		if r.caller != nil && r.caller.Credential == auth.Cookie {
			answer.SignedIn = r.caller.Name
		}
	}
	var body any = answer
	if c.Path() == graphQLPath {
		contentType = jsonType
		body = map[string]any{"errors": graph.Failure(p).Errors}
	}
	text, _ := json.Marshal(body) // Strings and numbers cannot fail.
	// If this fails the caller has gone, and there is nobody to tell.
	_ = c.Blob(p.status, contentType, text)
}
