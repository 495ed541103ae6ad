package httpapi

import (
	"context"
	"net/http"
	"strings"

	"github.com/labstack/echo/v4"

	"parley/query/api"
	"parley/query/internal/access"
	"parley/query/internal/view"
)

// view is SkyWalking's view route, which reads one stage.
func (s *Server) view(ctx context.Context, r *request) error {
	selector := r.selector()
	if id := r.QueryParam("serviceId"); id != "" {
		selector.Service = parseServiceID(id)
	} else if selector.Service == "" {
		return access.Invalid("service or serviceId is required")
	}
	stage, err := r.coldStage()
	if err != nil {
		return err
	}
	return s.sendView(ctx, r, access.Ref{Selector: selector, Stage: stage})
}

// apiView is the view route of /api/v1, which reads either stage.
func (s *Server) apiView(ctx context.Context, r *request, selector api.Selector) error {
	return s.sendView(ctx, r, access.Ref{Selector: selector})
}

func (s *Server) sendView(ctx context.Context, r *request, ref access.Ref) error {
	v, err := s.Documents.Open(ctx, r.reader, ref)
	if err != nil {
		return err
	}
	format, suffix := view.JSON, "json"
	if strings.Contains(strings.ToLower(r.header(echo.HeaderAccept)), "yaml") {
		format, suffix = view.YAML, "yaml"
	}
	out := r.respond(ctx, "application/vnd.skywalking.asz.view+"+suffix+"; version=1.0; charset=utf-8")
	switch {
	case out.unchanged(r, v.Version+"-"+suffix, v.Damaged):
		return out.commit(http.StatusNotModified)
	case out.gzip:
		return v.WriteGzip(ctx, out, format)
	}
	return v.Write(ctx, out, format)
}
