// Package walk asks a running query service for every route, tool and GraphQL field that it
// describes, so that a test of what answers may hold covers a new one unasked.
package walk

import (
	"cmp"
	"fmt"
	"maps"
	"net/http"
	"net/url"
	"slices"
	"strings"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"

	"parley/e2e/internal/harness"
)

// The routes that answer unlike the others.
const (
	ViewRoute   = "/ai-agent/conversations/{conversation}/v1/view"
	FilesRoute  = "/ai-agent/conversations/{conversation}/v1/files"
	BodiesRoute = "/api/v1/conversations/{conversation}/bodies/{seq}/{row}"
	ExportRoute = "/api/v1/export"
	RawFiles    = "getConversationRawFiles"
)

// Needle is the word that a walk searches for.
const Needle = "needle"

// AnyStatus is the Status of a request that may fail.
const AnyStatus = 0

// A Conversation is one that a walk asks for.
type Conversation struct {
	ID, Session  string
	Data, Rounds []harness.File
	Positions    []Position
	// Node is the id of one of its nodes.
	Node string
	// Corrupt is the seq, if any, that is cut in half behind Parley's back.
	Corrupt int
}

// A Position is a row that is asked for, and what is there.
type Position struct {
	Seq, Row int
	// Record says that the row can be read, and Step that a node stands on it.
	Record, Step bool
	// Body is set if the row holds a provider body that rebuilds.
	Body *string
}

// A Request is one step of a walk.
type Request struct {
	// Route is a path as it is described, or a field of GraphQL's Query.
	Route string
	// In and At are what it asks about, if anything.
	In *Conversation
	At *Position
	// Values are the parameters of a path, and Operation is the body for a field.
	Values    url.Values
	Operation []byte
	// Tool is set if the Values are the arguments of an MCP tool.
	Tool string
	// Sent is a header's name and its value.
	Sent [2]string
	// Status is what a caller with every right gets.
	Status int
	// Public says that the route needs no token, and YAML that it also answers in YAML.
	Public, YAML bool
	// Variant says that it differs from another request only by a header or an optional parameter.
	Variant bool
}

// With returns a copy that has other values for a parameter, or none.
func (r Request) With(name string, values ...string) Request {
	r.Values = maps.Clone(r.Values)
	r.Values[name] = values
	return r
}

// Path is the path with its query.
func (r Request) Path() string {
	path, query := r.Route, url.Values{}
	for name, values := range r.Values {
		if strings.Contains(path, "{"+name+"}") {
			path = strings.Replace(path, "{"+name+"}", url.PathEscape(values[0]), 1)
		} else {
			query[name] = values
		}
	}
	return path + "?" + query.Encode()
}

func (r Request) String() string {
	if r.Operation != nil && r.In != nil {
		return r.Route + " of " + r.In.ID
	}
	return strings.TrimRight(r.Path()+" "+r.Sent[1], "? ")
}

// always gives, by name, the parameters that every request of a route takes if it can.
// A route that takes a conversation is walked for each, and likewise for each seq and row.
func always(sender harness.Sender) map[string]string {
	return map[string]string{"service": sender.Service, "q": Needle, "path": Needle, "limit": "1000", "copies": "all", "toolUse": "tu1"}
}

// sometimes gives the values of the other parameters, which are tried one at a time.
func sometimes(sender harness.Sender, c *Conversation) map[string][]string {
	return map[string][]string{
		"instance": {sender.Instance}, "session": {c.Session}, "idPrefix": {c.ID[:2]}, "title": {"use"}, "stage": {"hot", "cold"},
		"from": {"2000-01-01"}, "to": {"2200-01-01"}, "timezone": {"+05:30"}, "tz": {"UTC"}, "fromSeq": {"1"}, "toSeq": {"99"},
		"id": {c.Node}, "at": {"2000-01-01", "2200-01-01"}, "offset": {"0", "1"}, "limit": {"1"}, "groupBy": {"model", "conversation,service,instance,model,day", "person,team,project,month"},
		"tool": {"Bash"}, "kind": {"message", "reasoning", "call", "result", "change", "title"}, "failed": {"true"}, "rule": {"github-pat"}, "fingerprint": {"a"},
		"copies": {"first"}, "person": {sender.Instance}, "team": {"payments"},
		"project": {"shop", "shops", "(none)"}, "model": {"(none)"}, "day": {"2026-03-10"}, "month": {"2026-03"}, "sort": {"cost"}, "talk": {"*"},
		"maxBytes": {"1000"}, "clip": {"5"},
		"operation": {"delete"},
		// The walk itself sets these.
		"conversation": nil, "seq": nil, "row": nil, "cursor": nil, "reveal": nil,
	}
}

// Plan lists the requests for all that a service describes, and for SkyWalking's two routes.
func Plan(t *testing.T, client harness.Client, sender harness.Sender, conversations []*Conversation) []Request {
	t.Helper()
	api, err := openapi3.NewLoader().LoadFromData(client.Get(t, "/api/v1/openapi.yaml").Want(t, http.StatusOK).Body)
	harness.Check(t, err)
	var requests []Request
	// In a fixed order, since each request finds in the cache what those before it have read.
	for _, route := range slices.Sorted(maps.Keys(api.Paths.Map())) {
		item := api.Paths.Value(route)
		if len(item.Operations()) != 1 || item.Get == nil {
			t.Fatalf("%s takes another method than GET: teach the walk how to ask it", route)
		}
		takes := map[string]*openapi3.Parameter{}
		for _, p := range slices.Concat(item.Parameters, item.Get.Parameters) {
			takes[p.Value.Name] = p.Value
		}
		r := Request{Route: route, Values: url.Values{}, Status: http.StatusOK, Public: item.Get.Security != nil && len(*item.Get.Security) == 0}
		for mediaType := range item.Get.Responses.Status(http.StatusOK).Value.Content {
			r.YAML = r.YAML || strings.Contains(mediaType, "yaml")
		}
		requests = append(requests, planRoute(t, r, takes, sender, conversations)...)
	}
	for _, c := range conversations {
		view := Request{Route: ViewRoute, In: c, Values: url.Values{"conversation": {c.ID}, "service": {sender.Service}}, Status: http.StatusOK, YAML: true}
		requests = append(requests, InEachForm(view)...)
		files, seqs := view.With("instance", sender.Instance).With("session", c.Session), []string{}
		files.Route, files.YAML = FilesRoute, false
		for i := range c.Data {
			seqs = append(seqs, fmt.Sprint(i+1))
			requests = append(requests, files.With("seq", seqs[i]))
		}
		requests = append(requests, InEachForm(files.With("seq", seqs...))...)
	}
	return slices.Concat(requests, planMCP(t, client, requests), planGraphQL(t, client, sender, conversations))
}

func planRoute(t *testing.T, r Request, takes map[string]*openapi3.Parameter, sender harness.Sender, conversations []*Conversation) (requests []Request) {
	t.Helper()
	for name := range takes {
		_, tried := sometimes(sender, conversations[0])[name]
		if value, ok := always(sender)[name]; ok {
			r.Values.Set(name, value)
		} else if !tried {
			t.Fatalf("%s takes %q: give that parameter a value in always or sometimes", r.Route, name)
		}
	}
	var bases []Request
	if p := takes["conversation"]; p == nil || !p.Required {
		bases = append(bases, r)
	}
	if takes["conversation"] != nil {
		for _, r.In = range conversations {
			bases = append(bases, r.With("conversation", r.In.ID))
		}
	}
	for i, base := range bases {
		if takes["row"] != nil {
			rows := atEachRow(base)
			requests = append(requests, rows...)
			base = rows[max(0, slices.IndexFunc(rows, func(r Request) bool { return r.Status == http.StatusOK }))]
		}
		if base.Status != http.StatusOK {
			continue
		}
		requests = append(requests, InEachForm(base)...)
		// The first is of all conversations, or else of the one with every kind of record.
		if i == 0 {
			requests = append(requests, varied(base, takes, sometimes(sender, cmp.Or(base.In, conversations[0])))...)
		}
	}
	return requests
}

// atEachRow also asks for the rows that must give an error, since an error has words too.
func atEachRow(r Request) (requests []Request) {
	for _, at := range r.In.Positions {
		r.At, r.Status = &at, http.StatusOK
		if !at.Record || strings.HasPrefix(r.Route, BodiesRoute) && at.Body == nil || strings.HasSuffix(r.Route, "/talk") && !at.Step {
			r.Status = http.StatusNotFound
		}
		requests = append(requests, r.With("seq", fmt.Sprint(at.Seq)).With("row", fmt.Sprint(at.Row)))
	}
	return requests
}

// InEachForm adds gzip and, of a document, YAML. A document's second gzip may come from a cache of its own.
func InEachForm(r Request) []Request {
	requests, headers := []Request{r}, [][2]string{{"Accept-Encoding", "gzip"}}
	if r.YAML {
		headers = append(headers, headers[0], [2]string{"Accept", "application/yaml"})
	}
	r.Variant = true
	for _, r.Sent = range headers {
		requests = append(requests, r)
	}
	return requests
}

func varied(base Request, takes map[string]*openapi3.Parameter, values map[string][]string) (requests []Request) {
	base.Variant = true
	for name := range takes {
		for _, value := range values[name] {
			r := base.With(name, value)
			if name == "id" || name == "at" || name == "talk" { // It names a node in place of a seq and a row.
				r = r.With("seq").With("row")
			}
			if name == "at" { // The conversation may have no step with a time.
				r.Status = AnyStatus
			}
			requests = append(requests, r)
		}
	}
	if p := takes["service"]; p != nil && !p.Required {
		requests = append(requests, base.With("service"))
	}
	// A name that matches nothing gets a hint, or an error, that names what is near.
	for _, name := range []string{"service", "conversation"} {
		if base.Values.Has(name) {
			r := base.With(name, base.Values.Get(name)+"x")
			r.Status = AnyStatus
			requests = append(requests, r)
		}
	}
	return requests
}
