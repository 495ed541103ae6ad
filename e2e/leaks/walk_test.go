package leaks

import (
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
	"golang.org/x/sync/errgroup"

	"parley/e2e/internal/harness"
)

const (
	viewRoute   = "/ai-agent/conversations/{conversation}/v1/view"
	filesRoute  = "/ai-agent/conversations/{conversation}/v1/files"
	bodiesRoute = "/api/v1/conversations/{conversation}/bodies/{seq}/{row}"
	exportRoute = "/api/v1/export"
	rawFiles    = "getConversationRawFiles"
)

// A request is one step of a walk.
type request struct {
	// route is a path as it is described, or a field of GraphQL's Query.
	route string
	// in and at are what it asks about, if anything.
	in *conversation
	at *position
	// values are the parameters of a path, and operation is the body for a field.
	values    url.Values
	operation []byte
	// header is a name and its value.
	header [2]string
	status int
	// public says that the route needs no token, and yaml that it also answers in YAML.
	public, yaml bool
	// variant says that it differs from another request only by a header or an optional parameter.
	variant bool
}

func (r request) with(name string, values ...string) request {
	r.values = maps.Clone(r.values)
	r.values[name] = values
	return r
}

func (r request) path() string {
	path, query := r.route, url.Values{}
	for name, values := range r.values {
		if strings.Contains(path, "{"+name+"}") {
			path = strings.Replace(path, "{"+name+"}", url.PathEscape(values[0]), 1)
		} else {
			query[name] = values
		}
	}
	return path + "?" + query.Encode()
}

func (r request) String() string {
	if r.operation != nil && r.in != nil {
		return r.route + " of " + r.in.id
	}
	return strings.TrimRight(r.path()+" "+r.header[1], "? ")
}

// always gives, by name, the parameters that every request of a route takes if it can.
// A route that takes a conversation is walked for each, and likewise for each seq and row.
func always(sender harness.Sender) map[string]string {
	return map[string]string{"service": sender.Service, "q": needle, "limit": "1000", "copies": "all"}
}

// sometimes gives the values of the other parameters, which are tried one at a time.
func sometimes(sender harness.Sender, c *conversation) map[string][]string {
	return map[string][]string{
		"instance": {sender.Instance}, "session": {c.id}, "idPrefix": {c.id[:2]}, "title": {"use"}, "stage": {"hot", "cold"},
		"from": {"2000-01-01"}, "to": {"2200-01-01"}, "timezone": {"+05:30"}, "tz": {"UTC"}, "fromSeq": {"1"}, "toSeq": {"99"},
		"id": {"talk/1/1"}, "offset": {"0", "1"}, "limit": {"1"}, "groupBy": {"model", "conversation,service,instance,model,day"},
		"tool": {"Bash"}, "kind": {"message", "reasoning", "call", "result", "change"}, "rule": {"github-pat"}, "fingerprint": {"a"},
		"copies": {"first"},
		// The walk itself sets these.
		"conversation": nil, "seq": nil, "row": nil, "cursor": nil, "reveal": nil,
	}
}

// plan lists the requests for all that a service describes, and for SkyWalking's two routes.
func plan(t *testing.T, client harness.Client, sender harness.Sender, conversations []*conversation) []request {
	t.Helper()
	api, err := openapi3.NewLoader().LoadFromData(client.Get(t, "/api/v1/openapi.yaml").Want(t, http.StatusOK).Body)
	harness.Check(t, err)
	var requests []request
	for route, item := range api.Paths.Map() {
		if len(item.Operations()) != 1 || item.Get == nil {
			t.Fatalf("%s takes another method than GET: teach the walk how to ask it", route)
		}
		takes := map[string]*openapi3.Parameter{}
		for _, p := range slices.Concat(item.Parameters, item.Get.Parameters) {
			takes[p.Value.Name] = p.Value
		}
		r := request{route: route, values: url.Values{}, status: http.StatusOK, public: item.Get.Security != nil && len(*item.Get.Security) == 0}
		for mediaType := range item.Get.Responses.Status(http.StatusOK).Value.Content {
			r.yaml = r.yaml || strings.Contains(mediaType, "yaml")
		}
		requests = append(requests, planRoute(t, r, takes, sender, conversations)...)
	}
	for _, c := range conversations {
		view := request{route: viewRoute, in: c, values: url.Values{"conversation": {c.id}, "service": {sender.Service}}, status: http.StatusOK, yaml: true}
		requests = append(requests, inEachForm(view)...)
		files, seqs := view.with("instance", sender.Instance).with("session", c.id), []string{}
		files.route, files.yaml = filesRoute, false
		for i := range c.data {
			seqs = append(seqs, fmt.Sprint(i+1))
			requests = append(requests, files.with("seq", seqs[i]))
		}
		requests = append(requests, inEachForm(files.with("seq", seqs...))...)
	}
	return append(requests, planGraphQL(t, client, sender, conversations)...)
}

func planRoute(t *testing.T, r request, takes map[string]*openapi3.Parameter, sender harness.Sender, conversations []*conversation) (requests []request) {
	t.Helper()
	for name := range takes {
		_, tried := sometimes(sender, conversations[0])[name]
		if value, ok := always(sender)[name]; ok {
			r.values.Set(name, value)
		} else if !tried {
			t.Fatalf("%s takes %q: give that parameter a value in always or sometimes", r.route, name)
		}
	}
	var bases []request
	if p := takes["conversation"]; p == nil || !p.Required {
		bases = append(bases, r)
	}
	if takes["conversation"] != nil {
		for _, r.in = range conversations {
			bases = append(bases, r.with("conversation", r.in.id))
		}
	}
	for i, base := range bases {
		if takes["row"] != nil {
			rows := atEachRow(base)
			requests = append(requests, rows...)
			base = rows[max(0, slices.IndexFunc(rows, func(r request) bool { return r.status == http.StatusOK }))]
		}
		if base.status != http.StatusOK {
			continue
		}
		requests = append(requests, inEachForm(base)...)
		// The first is of all conversations, or else of the one with every kind of record.
		if i == 0 {
			requests = append(requests, varied(base, takes, sometimes(sender, cmp.Or(base.in, conversations[0])))...)
		}
	}
	return requests
}

// atEachRow also asks for the rows that must give an error, since an error has words too.
func atEachRow(r request) (requests []request) {
	for _, at := range r.in.positions {
		r.at, r.status = &at, http.StatusOK
		if !at.record || r.route == bodiesRoute && at.body == nil || strings.HasSuffix(r.route, "/talk") && !at.step {
			r.status = http.StatusNotFound
		}
		requests = append(requests, r.with("seq", fmt.Sprint(at.seq)).with("row", fmt.Sprint(at.row)))
	}
	return requests
}

// inEachForm adds gzip and, of a document, YAML. A document's second gzip may come from a cache of its own.
func inEachForm(r request) []request {
	requests, headers := []request{r}, [][2]string{{"Accept-Encoding", "gzip"}}
	if r.yaml {
		headers = append(headers, headers[0], [2]string{"Accept", "application/yaml"})
	}
	r.variant = true
	for _, r.header = range headers {
		requests = append(requests, r)
	}
	return requests
}

func varied(base request, takes map[string]*openapi3.Parameter, values map[string][]string) (requests []request) {
	base.variant = true
	for name := range takes {
		for _, value := range values[name] {
			r := base.with(name, value)
			if name == "id" { // It names a node in place of a seq and a row.
				r = r.with("seq").with("row")
			}
			requests = append(requests, r)
		}
	}
	// A name that matches nothing gets a hint, or an error, that names what is near.
	for _, name := range []string{"service", "conversation"} {
		if base.values.Has(name) {
			r := base.with(name, base.values.Get(name)+"x")
			r.status = anyStatus
			requests = append(requests, r)
		}
	}
	return requests
}

const anyStatus = 0

// A reader is a caller of one service, and what it may see there.
type reader struct {
	harness.Client
	// canReveal is its right, and reveals says that it asks with reveal=true.
	canReveal, reveals bool
	// hidden lists the service's hidden names, and unmasked is its --secrets off.
	hidden   []string
	unmasked bool
	// cached is an earlier walk of the same requests, whose ETags this reader presents.
	cached []answer
}

// An answer is what a reader got. After a 304 it is the answer that the ETag stands for.
type answer struct {
	request
	*harness.Response
}

func (a answer) String() string {
	return fmt.Sprintf("%s answered %d %.300s", a.request, a.StatusCode, a.Body)
}

// walk makes the requests, and then asks for the second page of each answer that has one.
func (r reader) walk(t *testing.T, requests []request) []answer {
	t.Helper()
	answers := r.ask(t, requests)
	var next []request
	for _, a := range answers {
		var page struct {
			Cursor string `json:"next_cursor"`
		}
		if a.values.Has("limit") && json.Unmarshal(a.Body, &page) == nil && page.Cursor != "" {
			next = append(next, a.with("cursor", page.Cursor))
		}
	}
	r.cached = nil
	return append(answers, r.ask(t, next)...)
}

func (r reader) ask(t *testing.T, requests []request) []answer {
	t.Helper()
	answers := make([]answer, len(requests))
	var group errgroup.Group
	group.SetLimit(4)
	for i, req := range requests {
		group.Go(func() error {
			client, method, path := r.Client, http.MethodGet, req.path()
			if req.header[0] != "" {
				client = client.With(req.header[0], req.header[1])
			}
			if r.cached != nil && r.cached[i].Header.Get("ETag") != "" {
				client = client.With("If-None-Match", r.cached[i].Header.Get("ETag"))
			}
			if req.operation != nil {
				client, method, path = client.With("Content-Type", "application/json"), http.MethodPost, "/graphql"
			} else if r.reveals && strings.HasPrefix(path, "/api/v1/") {
				path = req.with("reveal", "true").path()
			}
			response, err := client.Do(t.Context(), method, path, req.operation)
			if err == nil && response.StatusCode == http.StatusNotModified {
				response = r.cached[i].Response
			}
			answers[i] = answer{req, response}
			return err
		})
	}
	harness.Check(t, group.Wait())
	return answers
}
