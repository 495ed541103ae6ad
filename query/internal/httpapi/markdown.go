package httpapi

import (
	"context"
	"io"

	"parley/query/api"
	"parley/query/internal/steps"
)

func (s *Server) steps() steps.Service { return steps.Service{Documents: s.Documents} }

func (s *Server) sendMarkdown(ctx context.Context, r *request, req api.MarkdownRequest) error {
	return r.respond(ctx, "text/markdown; charset=utf-8").stream(func(w io.Writer) error {
		return s.steps().Markdown(ctx, r.reader, req, w)
	})
}
