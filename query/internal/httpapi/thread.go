package httpapi

import (
	"cmp"
	"context"
	"io"

	"parley/query/api"
)

// sendThread writes a JSON list, each call as soon as it is rebuilt.
func (s *Server) sendThread(ctx context.Context, r *request, req api.ThreadRequest) error {
	return r.respond(ctx, jsonType).stream(func(w io.Writer) error {
		before, end := "[", ""
		err := s.Documents.Thread(ctx, r.reader, req, func(call api.EarlierCall) error {
			if _, err := io.WriteString(w, before); err != nil {
				return err
			}
			before, end = ",", "]\n"
			return writeJSON(w, call)
		})
		if err == nil {
			_, err = io.WriteString(w, cmp.Or(end, "[]\n"))
		}
		return err
	})
}
