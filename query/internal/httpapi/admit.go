package httpapi

import (
	"cmp"
	"errors"
	"net/http"
	"net/url"
	"strings"

	"github.com/labstack/echo/v4"

	"parley/query/internal/access"
	"parley/shared/auth"
)

// admit gives the handler a reader for a caller who has the permission. Whatever follows, the
// request gets its line in the audit log, under the action.
func (s *Server) admit(action string, need auth.Permission, next handler) echo.HandlerFunc {
	return func(c echo.Context) error {
		// Go drops a parameter that it cannot parse, which would silently widen the read.
		target := c.Request().URL
		target.RawQuery = strings.ReplaceAll(target.RawQuery, ";", "%3B")
		r := s.newRequest(c, action)
		r.event.Asked = askedOf(r.QueryParams(), r.pathParam("conversation"))
		var err error
		if r.caller, err = s.authorize(c.Request(), need); err != nil {
			switch c.Path() {
			case graphQLPath:
				r.event.Asked = s.askedOfGraph(r)
			case mcpPath, mcpPath + "/":
				r.event.Asked = askedOfMCP(r)
			}
			return err
		}
		if _, err := url.ParseQuery(target.RawQuery); err != nil {
			return access.Invalid("the query string is not form-encoded: %v", err)
		}
		r.reader = s.Gate.Reader(r.caller, need, s.Hide)
		return next(access.TrackMemory(c.Request().Context()), r)
	}
}

// authorize returns the caller, if known, also with a refusal.
func (s *Server) authorize(r *http.Request, need auth.Permission) (*auth.Caller, error) {
	caller, refusal := s.Guard.Authorize(r, need)
	if s.SignOn == nil || caller != nil || !errors.Is(refusal, auth.ErrUnauthenticated) {
		return caller, refusal
	}
	id, credential, err := s.SignOn.Identify(r)
	if id != nil {
		caller, refusal = s.Guard.Admit(*id, credential, need)
		refusal = cmp.Or(s.Gate.CheckPerson(id), refusal)
	}
	return caller, cmp.Or(err, refusal)
}

// public serves what holds no data, and so needs no token.
func (s *Server) public(next http.Handler) echo.HandlerFunc {
	return func(c echo.Context) error {
		if err := s.Guard.CheckOrigin(c.Request()); err != nil {
			return err
		}
		next.ServeHTTP(c.Response(), c.Request())
		return nil
	}
}
