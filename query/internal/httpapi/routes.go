package httpapi

import (
	"context"
	"fmt"
	"io"
	"net/http"
	"net/url"
	"reflect"

	"parley/query/api"
	"parley/query/internal/access"
	"parley/query/internal/catalog"
	"parley/query/internal/document"
	"parley/query/internal/files"
	"parley/query/internal/findings"
	"parley/query/internal/history"
	"parley/query/internal/search"
	"parley/query/internal/steps"
	"parley/shared/auth"
)

// apiRoutes lists the reads under /api/v1. A test holds openapi.yaml to this list.
func (s *Server) apiRoutes() []route {
	const conversation = "/conversations/:conversation"
	return []route{
		answering("me", "/me", s.readMe).needing(auth.Usage),
		answering("range", "/range", readRange).needing(auth.Usage),
		answering("usage", "/usage", s.Usage.Report).needing(auth.Usage),
		answering("services", "/services", catalog.AllServices),
		answering("senders", "/senders", catalog.Senders),
		answering("list", "/conversations", catalog.Browse),
		answering("search", "/search", search.Find),
		answering("tools", "/tools", search.Tools),
		answering("history", "/history", history.List),
		answering("secrets", "/secrets", findings.List),
		answering("calls", conversation+"/usage", s.Usage.Calls),
		answering("verification", conversation+"/verification", files.Verify),
		documentPart("outline", conversation+"/outline", s.Documents.Outline),
		documentPart("talk", conversation+"/talk", s.Documents.Talk),
		answering("steps", conversation+"/steps", s.steps().Read),
		answering("tool-uses", "/tool-uses", steps.FindToolUse),
		writing("markdown", conversation+"/markdown", s.sendMarkdown),
		writing("view", conversation+"/view", s.apiView),
		writing("record", conversation+"/records/:seq/:row", sendRecord),
		answering("record", conversation+"/excerpts/:seq/:row", search.Excerpt),
		writing("body", conversation+"/bodies/:seq/:row", sendBody),
		writing("thread", conversation+"/bodies/:seq/:row/thread", s.sendThread),
		writing("export", "/export", sendExport).withoutTimeout(),
	}
}

// route is a GET under /api/v1.
type route struct {
	// action names it in the audit log.
	action, path string
	need         auth.Permission
	handle       handler
	// request and answer are types of package api. answer is nil if the handler writes its own.
	request, answer reflect.Type
	noTimeout       bool
}

// needing is for an answer that holds no title and no text.
func (r route) needing(p auth.Permission) route {
	r.need = p
	return r
}

// withoutTimeout is for an answer of any length, which is cut only if its reader stalls.
func (r route) withoutTimeout() route {
	r.noTimeout = true
	return r
}

// writing is a route whose handler writes the answer itself.
func writing[Request any](action, path string, write func(context.Context, *request, Request) error) route {
	return route{action: action, path: path, need: auth.Read, request: reflect.TypeFor[Request](), handle: func(ctx context.Context, r *request) error {
		if err := r.reveal(); err != nil {
			return err
		}
		req, err := api.Decode[Request](r.QueryParams(), r.pathParam)
		if err != nil {
			return access.Invalid("%v", err)
		}
		return r.withHint(ctx, r.QueryParams(), write(ctx, r, req))
	}}
}

// withHint adds to a NotFoundError which name matches nothing.
func (r *request) withHint(ctx context.Context, params url.Values, err error) error {
	if access.IsNotFound(err) {
		sender := api.SenderFilter{Service: params.Get("service"), Instance: params.Get("instance")}
		// Without its hint, the answer is still right.
		if hint, _ := r.reader.Hint(ctx, api.Selection{SenderFilter: sender}); hint != "" {
			return fmt.Errorf("%w: %s", err, hint)
		}
	}
	return err
}

// readMe lets the page offer only what the caller may do.
func (s *Server) readMe(_ context.Context, r *access.Reader, _ struct{}) (api.Me, error) {
	r.Disclose("me")
	me := r.Me()
	me.SignIn, me.PushURL, me.PushGRPCAddr = s.signInURL(), s.PushURL, s.PushGRPCAddr
	return me, nil
}

// readRange lets the page, which has no parser of its own, read the times in a link.
func readRange(_ context.Context, r *access.Reader, span api.Span) (api.Range, error) {
	r.Disclose("range")
	return api.Range{From: span.From, To: span.To}, nil
}

// answering is a route that sends the result of a read as JSON.
func answering[Request, Answer any](action, path string, read func(context.Context, *access.Reader, Request) (Answer, error)) route {
	route := writing(action, path, func(ctx context.Context, r *request, req Request) error {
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
func documentPart[Request any](action, path string, open func(context.Context, *access.Reader, Request) (document.Part, error)) route {
	return writing(action, path, func(ctx context.Context, r *request, req Request) error {
		part, err := open(ctx, r.reader, req)
		if err != nil {
			return err
		}
		out := r.respond(ctx, jsonType)
		if out.unchanged(r, part.Version, part.Damaged) {
			return out.commit(http.StatusNotModified)
		}
		return out.stream(part.Write)
	})
}
