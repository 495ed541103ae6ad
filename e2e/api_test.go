package e2e

import (
	"bytes"
	"fmt"
	"io"
	"maps"
	"net/http"
	"net/url"
	"regexp"
	"slices"
	"strings"
	"testing"

	"github.com/getkin/kin-openapi/openapi3"
	"github.com/getkin/kin-openapi/openapi3filter"
	"github.com/getkin/kin-openapi/routers"

	"parley/e2e/internal/harness"
	"parley/shared/sample"
)

// scripted is a pushed conversation whose every step the test knows.
type scripted struct {
	sender harness.Sender
	tool   sample.ToolUse
	call   sample.Call
	output string
}

const (
	scriptedID     = "team/a b#1?x%2F"
	scriptedPrompt = "You are the keeper of the launch codes."
)

func pushScripted(t *testing.T, s *harness.Stack) scripted {
	c := scripted{sender: harness.NewSender(), output: strings.Repeat("a long line of output\n", 500)}
	w := sample.New(sample.Options{ID: scriptedID, Title: "Tidy up", Bodies: sample.JoinedBodies, SystemPrompt: scriptedPrompt})
	w.Input("What is here?")
	w.Instructions()
	w.Reply("A README.")
	w.Commit()
	w.Input("Rewrite it.")
	c.tool = w.Use(sample.Bash("cat README", c.output))
	w.Use(sample.Write("/workspace/README", "new\n"))
	c.call = w.Call(sample.Turn{Text: "Done."})
	cliOK(t, "push", cliRoot(t, w.Finish()), "--endpoint", s.Ingest.URL, "--service", c.sender.Service, "--instance", c.sender.Instance)
	return c
}

// path is a route of the conversation. It may end in parameters.
func (c scripted) path(format string, args ...any) string {
	route, parameters, _ := strings.Cut(fmt.Sprintf(format, args...), "?")
	return "/api/v1/conversations/" + url.PathEscape(scriptedID) + route + "?service=" + url.QueryEscape(c.sender.Service) + "&" + parameters
}

func TestTheOutlineAndTheTalksArePartsOfTheDocument(t *testing.T) {
	suite.OnEachStore(t, func(t *testing.T, s *harness.Stack) {
		c := pushScripted(t, s)
		type parts struct {
			Summary, Streams, Segments any
			Talks                      []map[string]any
			Talk                       map[string]any
			Changes                    []any `json:"workspace_changes"`
		}
		get := func(format string, args ...any) (p parts) {
			s.Query.Get(t, c.path(format, args...)).Want(t, http.StatusOK).Decode(t, &p)
			return p
		}
		whole := get("/view")
		harness.Equal(t, "talks and changes", []int{len(whole.Talks), len(whole.Changes)}, []int{2, 1})

		want := parts{Talk: whole.Talks[1], Changes: whole.Changes}
		harness.Equal(t, "the talk of a step", get("/talk?id=%s", url.QueryEscape(c.tool.ID)), want)
		harness.Equal(t, "the talk of a record", get("/talk?seq=%d&row=%d", c.tool.Result.Seq, c.tool.Result.Row), want)
		harness.Equal(t, "the talk of a time", get("/talk?at=2000-01-01+12:00").Talk, whole.Talks[0])

		for _, talk := range whole.Talks {
			delete(talk, "children")
		}
		whole.Changes = []any{}
		harness.Equal(t, "the outline", get("/outline"), whole)
		harness.Equal(t, "its second page", get("/outline?offset=1&limit=1").Talks, whole.Talks[1:])
	})
}

func TestRecordsAndBodiesAreWholeUnlessHidden(t *testing.T) {
	suite.OnEachStore(t, func(t *testing.T, s *harness.Stack) {
		c := pushScripted(t, s)
		var record struct{ Parts []struct{ Text string } }
		s.Query.Get(t, c.path("/records/%d/%d", c.tool.Result.Seq, c.tool.Result.Row)).Want(t, http.StatusOK).Decode(t, &record)
		harness.Equal(t, "the result", record.Parts[0].Text, c.output)
		for _, body := range []sample.Body{c.call.Request, c.call.Response} {
			got := s.Query.With("Accept-Encoding", "gzip").Get(t, c.path("/bodies/%d/%d", body.Ref.Seq, body.Ref.Row)).Want(t, http.StatusOK)
			harness.Equal(t, "the body and its encoding", []string{got.Text(), got.Header.Get("Content-Encoding")}, []string{string(body.Bytes), "gzip"})
		}

		hiding := suite.Query(t, s.Store, "--hide", "system_prompt")
		shown := map[*harness.Query][]string{}
		for _, q := range []*harness.Query{s.Query, hiding} {
			for _, route := range []string{"records", "bodies"} {
				for position := range 8 * 12 {
					if path := c.path("/%s/%d/%d", route, 1+position/12, 1+position%12); strings.Contains(q.Get(t, path).Text(), scriptedPrompt) {
						shown[q] = append(shown[q], path)
					}
				}
			}
		}
		if len(shown[s.Query]) < 3 || len(shown[hiding]) > 0 {
			t.Errorf("the system prompt is in %d answers, and under hide in %q", len(shown[s.Query]), shown[hiding])
		}
		masked := hiding.Get(t, c.path("/bodies/%d/%d", c.call.Request.Ref.Seq, c.call.Request.Ref.Row)).Want(t, http.StatusOK)
		wantWords(t, "the masked request", masked.Header.Get("Parley-Withheld")+masked.Text(), "system_prompt{", "[withheld: system_prompt]", "Rewrite it.")
	})
}

func TestWhatIsNotThereOrIsBadlyAskedForIsAProblem(t *testing.T) {
	s := onAnyStore(t)
	c := pushScripted(t, s)
	check := func(path string, status int, words string) {
		t.Helper()
		wantWords(t, path, s.Query.Get(t, path).Problem(t, status), words)
	}
	check(c.path("/talk?id=none"), http.StatusNotFound, "no step or talk none")
	check(c.path("/talk?seq=1&row=999"), http.StatusNotFound, "seq 1 row 999")
	check(c.path("/records/1/999"), http.StatusNotFound, "row 999")
	check(c.path("/records/999/1"), http.StatusNotFound, "seq 999")
	check(c.path("/bodies/%d/%d", c.tool.Ref.Seq, c.tool.Ref.Row), http.StatusNotFound, "no provider body")
	check(c.path("/outline?instance=other"), http.StatusNotFound, "this sender")
	check(c.path("/outline?instance=a;b"), http.StatusNotFound, "this sender")
	check("/api/v1/nothing", http.StatusNotFound, "no route")

	check("/api/v1/conversations/c/outline", http.StatusBadRequest, "service is required")
	check(c.path("/outline?instance=100%%"), http.StatusBadRequest, "not form-encoded")
	check(c.path("/outline?limit=0"), http.StatusBadRequest, "limit 0")
	check(c.path("/talk?seq=1"), http.StatusBadRequest, "seq and row")
	check(c.path("/records/0/1"), http.StatusBadRequest, "seq 0")
	for _, parameter := range []string{"limit=1001", "stage=warm", "from=soon", "cursor=x"} {
		name, _, _ := strings.Cut(parameter, "=")
		check("/api/v1/conversations?"+parameter, http.StatusBadRequest, name)
	}
}

// refuseUndescribedKeys closes every object that the description does not open on purpose.
func refuseUndescribedKeys(ref *openapi3.SchemaRef, seen map[*openapi3.Schema]bool) {
	if ref == nil || seen[ref.Value] {
		return
	}
	schema := ref.Value
	seen[schema] = true
	if len(schema.AllOf) > 1 {
		merged := &openapi3.Schema{Properties: openapi3.Schemas{}}
		for _, part := range schema.AllOf {
			maps.Copy(merged.Properties, part.Value.Properties)
			merged.Required = append(merged.Required, part.Value.Required...)
		}
		*schema = *merged
	}
	if open := schema.AdditionalProperties; len(schema.Properties) > 0 && open.Has == nil && open.Schema == nil {
		schema.AdditionalProperties.Has = new(false)
	}
	for _, inner := range slices.Concat(slices.Collect(maps.Values(schema.Properties)), schema.AllOf, openapi3.SchemaRefs{schema.Items}) {
		refuseUndescribedKeys(inner, seen)
	}
}

func TestEveryAnswerFitsTheOpenAPIFile(t *testing.T) {
	s := onAnyStore(t)
	c := pushScripted(t, s)
	s.Ingest.Send(t.Context(), harness.Transport{}, c.sender.Logs(harness.DataFile("rejected", 1, nil).With("asz.lines", 7), harness.DataFile("lone", 1, nil)))
	service := "?service=" + url.QueryEscape(c.sender.Service)
	harness.Eventually(t, "the indexer", func() bool {
		return strings.Contains(s.Query.Get(t, "/api/v1/search"+service+"&q=README").Text(), `"behind":false`)
	})

	api, err := openapi3.NewLoader().LoadFromData(s.Query.Get(t, "/api/v1/openapi.yaml").Want(t, http.StatusOK).Body)
	harness.Check(t, err)
	harness.Check(t, api.Validate(t.Context()))

	openapi3filter.RegisterBodyDecoder("text/markdown", openapi3filter.PlainBodyDecoder)
	asked := map[string]bool{}
	closed := map[*openapi3.Schema]bool{}
	for path, status := range map[string]int{
		"/api/v1/openapi.yaml": 200, "/api/v1/services": 200, "/api/v1/range?from=2h": 200, "/api/v1/usage?service=nobody": 200, "/api/v1/senders" + service: 200, "/api/v1/export" + service: 200,
		"/api/v1/me": 200, "/api/v1/secrets" + service: 200,
		"/api/v1/conversations" + service: 200, "/api/v1/conversations?limit=0": 400,
		"/api/v1/search" + service + "&q=README&limit=2": 200, "/api/v1/search": 400,
		"/api/v1/usage" + service + "&groupBy=day": 200, "/api/v1/usage" + service + "&groupBy=conversation,service,instance,model": 200,
		c.path("/view"): 200, c.path("/outline"): 200, c.path("/usage"): 200, c.path("/verification"): 200,
		c.path("/talk?id=%s", url.QueryEscape(c.tool.ID)): 200, c.path("/talk?id=none"): 404, c.path("/records/1/1"): 200,
		c.path("/bodies/%d/%d", c.call.Request.Ref.Seq, c.call.Request.Ref.Row):        200,
		c.path("/bodies/%d/%d/thread", c.call.Request.Ref.Seq, c.call.Request.Ref.Row): 200,
		c.path("/excerpts/%d/%d?q=README", c.tool.Ref.Seq, c.tool.Ref.Row):             200,
		c.path("/steps?id=%s", url.QueryEscape(c.tool.ID)):                             200, c.path("/markdown?timezone=UTC"): 200,
		"/api/v1/history" + service + "&path=README": 200, "/api/v1/tools" + service: 200,
		"/api/v1/tool-uses" + service + "&toolUse=" + url.QueryEscape(c.tool.ID): 200,
	} {
		route := describedRoute(t, api, path)
		asked[route.Path] = true
		for _, response := range route.Operation.Responses.Map() {
			for _, content := range response.Value.Content {
				refuseUndescribedKeys(content.Schema, closed)
			}
		}
		got := s.Query.Get(t, path).Want(t, status)
		request, err := http.NewRequestWithContext(t.Context(), http.MethodGet, path, nil)
		harness.Check(t, err)
		for name := range request.URL.Query() {
			if route.Operation.Parameters.GetByInAndName("query", name) == nil {
				t.Errorf("%s does not describe the parameter %s", route.Path, name)
			}
		}
		if err := openapi3filter.ValidateResponse(t.Context(), &openapi3filter.ResponseValidationInput{
			RequestValidationInput: &openapi3filter.RequestValidationInput{Request: request, Route: route},
			Status:                 got.StatusCode, Header: got.Header, Body: io.NopCloser(bytes.NewReader(got.Body)),
			Options: &openapi3filter.Options{IncludeResponseStatus: true},
		}); err != nil {
			t.Errorf("%s: %.600s\n%.600s", path, err, got.Body)
		}
	}
	harness.Equal(t, "the routes tried", slices.Sorted(maps.Keys(asked)), slices.Sorted(maps.Keys(api.Paths.Map())))
}

func describedRoute(t *testing.T, api *openapi3.T, path string) *routers.Route {
	for template, item := range api.Paths.Map() {
		if regexp.MustCompile("^" + regexp.MustCompile(`\{\w+\}`).ReplaceAllString(template, "[^/]+") + `(\?|$)`).MatchString(path) {
			return &routers.Route{Spec: api, Path: template, PathItem: item, Method: http.MethodGet, Operation: item.Get}
		}
	}
	t.Fatalf("no route is described for %s", path)
	return nil
}
