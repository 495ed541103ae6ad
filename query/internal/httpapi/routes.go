package httpapi

import (
	"context"
	"fmt"
	"io"
	"reflect"

	"parley/query/api"
	"parley/query/internal/access"
	"parley/query/internal/catalog"
	"parley/query/internal/document"
	"parley/query/internal/files"
	"parley/query/internal/findings"
	"parley/query/internal/search"
)

// apiRoutes lists the reads under /api/v1. A test holds openapi.yaml to this list.
func (s *Server) apiRoutes() []route {
	const conversation = "/conversations/:conversation"
	return []route{
		answering("/me", readMe),
		answering("/services", catalog.AllServices),
		answering("/senders", catalog.Senders),
		answering("/conversations", catalog.Browse),
		answering("/range", readRange),
		answering("/search", search.Find),
		answering("/secrets", findings.List),
		answering("/usage", s.Usage.Report),
		answering(conversation+"/usage", s.Usage.Calls),
		answering(conversation+"/verification", files.Verify),
		documentPart(conversation+"/outline", s.Documents.Outline),
		documentPart(conversation+"/talk", s.Documents.Talk),
		writing(conversation+"/view", s.apiView),
		writing(conversation+"/records/:seq/:row", sendRecord),
		writing(conversation+"/bodies/:seq/:row", sendBody),
		writing("/export", sendExport).withoutTimeout(),
	}
}

// route is a GET under /api/v1.
type route struct {
	path   string
	handle handler
	// request and answer are types of package api. answer is nil if the handler writes its own.
	request, answer reflect.Type
	noTimeout       bool
}

// withoutTimeout is for an answer of any length, which is cut only if its reader stalls.
func (r route) withoutTimeout() route {
	r.noTimeout = true
	return r
}

// writing is a route whose handler writes the answer itself.
func writing[Request any](path string, write func(context.Context, *request, Request) error) route {
	return route{path: path, request: reflect.TypeFor[Request](), handle: func(ctx context.Context, r *request) error {
		if err := r.reveal(); err != nil {
			return err
		}
		req, err := api.Decode[Request](r.QueryParams(), r.pathParam)
		if err != nil {
			return access.Invalid("%v", err)
		}
		err = write(ctx, r, req)
		if access.IsNotFound(err) {
			// Without its hint, the answer is still right.
			if hint, _ := r.reader.Hint(ctx, api.SenderFilter{Service: r.QueryParam("service"), Instance: r.QueryParam("instance")}); hint != "" {
				return fmt.Errorf("%w: %s", err, hint)
			}
		}
		return err
	}}
}

// readMe lets the page offer only what the caller may do.
func readMe(_ context.Context, r *access.Reader, _ struct{}) (api.Me, error) {
	return r.Me(), nil
}

// readRange lets the page, which has no parser of its own, read the times in a link.
func readRange(_ context.Context, _ *access.Reader, span api.Span) (api.Range, error) {
	return api.Range{From: span.From, To: span.To}, nil
}

// answering is a route that sends the result of a read as JSON.
func answering[Request, Answer any](path string, read func(context.Context, *access.Reader, Request) (Answer, error)) route {
	route := writing(path, func(ctx context.Context, r *request, req Request) error {
		answer, err := read(ctx, r.reader, req)
		if err != nil {
			return err
		}
		return r.respond(ctx, jsonType).stream(func(w io.Writer) error { return writeJSON(w, answer) })
	})
	route.answer = reflect.TypeFor[Answer]()
	return route
}

// documentPart is a route that sends a part of a document. A tag holds for one URL, so
// the version of the whole document serves for every part.
func documentPart[Request any](path string, open func(context.Context, *access.Reader, Request) (document.Part, error)) route {
	return writing(path, func(ctx context.Context, r *request, req Request) error {
		part, err := open(ctx, r.reader, req)
		if err != nil {
			return err
		}
		out := r.respond(ctx, jsonType)
		if out.unchanged(r, part.Version, part.Damaged) {
			return nil
		}
		return out.stream(part.Write)
	})
}
