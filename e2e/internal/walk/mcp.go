package walk

import (
	"context"
	"encoding/json"
	"fmt"
	"net/http"
	"regexp"
	"strings"
	"testing"

	"parley/e2e/internal/harness"
)

// MCP comes before a route in the Route of a request that asks the same of the route's tool.
const MCP = "/mcp"

var toolOf = map[string]string{
	"/api/v1/conversations": "list_conversations",
	"/api/v1/search":        "search",
	"/api/v1/history":       "file_history",
	"/api/v1/usage":         "usage",
	BodiesRoute:             "read_prompt",

	"/api/v1/conversations/{conversation}/steps": "read_steps",
}

// planMCP repeats each request of a route that has a tool, with the same parameters.
func planMCP(t *testing.T, client harness.Client, requests []Request) (calls []Request) {
	t.Helper()
	walked := map[string]bool{}
	for _, r := range requests {
		if r.Tool = toolOf[r.Route]; r.Tool == "" || r.Sent[0] != "" {
			continue
		}
		walked[r.Tool] = true
		r.Route = MCP + r.Route
		r = r.With("maxTokens", "20000")
		switch {
		case r.Tool != "read_prompt":
		case r.Status != http.StatusOK:
			r.Status = AnyStatus // It also takes the row of a step.
		case !r.Variant:
			calls = append(calls, r.With("before", "9"))
		}
		calls = append(calls, r)
	}
	var list struct {
		Result struct{ Tools []struct{ Name string } }
	}
	answer, err := client.MCP(t.Context(), harness.Vars{"jsonrpc": "2.0", "id": 1, "method": "tools/list"})
	harness.Check(t, err)
	answer.Want(t, http.StatusOK).Decode(t, &list)
	for _, tool := range list.Result.Tools {
		if !walked[tool.Name] {
			t.Fatalf("MCP has the tool %s: give it its route in toolOf", tool.Name)
		}
	}
	return calls
}

var (
	fence = regexp.MustCompile(`untrusted-\w+`)
	// wayOn captures the parameter and the value of a tool's next page.
	wayOn = regexp.MustCompile(`repeat this call with (\w+) "?([\w-]+)"?\.$`)
)

// call words a tool's result as an answer of its route: the text, or an error's status and detail.
func call(ctx context.Context, client harness.Client, r Request) (*harness.Response, error) {
	arguments := map[string][]string{}
	for name, values := range r.Values {
		if len(values) > 0 {
			arguments[name] = values
		}
	}
	answer, err := client.MCP(ctx, harness.ToolCall(1, r.Tool, arguments))
	if err != nil || answer.StatusCode != http.StatusOK {
		return answer, err
	}
	var message struct {
		Result struct {
			Content []struct{ Text string }
			IsError bool
		}
	}
	if json.Unmarshal(answer.Body, &message) != nil || len(message.Result.Content) != 1 {
		return nil, fmt.Errorf("%s answered %s", r, answer)
	}
	text := fence.ReplaceAllString(message.Result.Content[0].Text, "untrusted")
	answer.Body = []byte(text)
	if message.Result.IsError {
		answer.Body, _ = json.Marshal(map[string]string{"detail": text}) // Strings always encode.
		_, err = fmt.Fscanf(strings.NewReader(text), "Error %d", &answer.StatusCode)
	}
	return answer, err
}
