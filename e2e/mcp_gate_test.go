package e2e

import (
	"fmt"
	"net/http"
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"parley/e2e/internal/harness"
)

// The walks of e2e/leaks and e2e/web hold each tool to hide, masking, scopes and the audit log.
func TestMCPHasTheGateOfTheRoutes(t *testing.T) {
	t.Parallel()
	s, sender := suite.Shared(t, harness.SQLite), harness.NewSender()
	s.Ingest.Push(t, sender, slices.Concat(harness.Talk("a", "hello").Files(), harness.Talk("b", "hello").Files())...)
	log := filepath.Join(harness.TempDir(t), "logs", "audit.jsonl")
	harness.Check(t, os.Mkdir(filepath.Dir(log), 0o700))
	tokens := harness.TempFile(t, "tokens.yaml", "tokens: [{name: all, secret: all, can: [reveal]}, {name: cost, secret: cost, can: [usage]}]")
	q := suite.Query(t, s.Store, "--tokens-file", tokens, "--audit-log", log)
	all, cost := q.WithToken("all"), q.WithToken("cost")

	seen := 0
	// post returns the answer, and the lines that the log had gained by then.
	post := func(c harness.Client, message any, status int) (text string, lines []string) {
		t.Helper()
		answer, err := c.MCP(t.Context(), message)
		harness.Check(t, err)
		for _, line := range harness.ReadAudit(t, log)[seen:] {
			seen++
			said := fmt.Sprint(line.Event.Action, " ", line.HTTP.Response.Status)
			for _, asked := range line.Parley.Asked {
				said += " asked " + asked.Conversation
			}
			for _, given := range line.Parley.Disclosed {
				said += fmt.Sprint(" gave ", given.Conversations)
			}
			lines = append(lines, said)
		}
		slices.Sort(lines)
		return answer.Want(t, status).Text(), lines
	}
	of := func(id string) harness.Vars { return harness.Vars{"service": sender.Service, "conversation": id} }
	list := harness.ToolCall(1, "list_conversations", of("a"))

	text, lines := post(all, []any{
		list, harness.ToolCall(2, "read_steps", of("b")), harness.ToolCall(3, "read_steps", of("c")),
		harness.ToolCall(4, "read_steps", of("a").With("reveal", true)), harness.ToolCall(5, "delete", nil),
	}, http.StatusOK)
	wantWords(t, "a batch", text, q.URL+"/?conversation=a", "| hello", "Error 404", "never revealed", "unknown tool")
	harness.Equal(t, "its lines", lines, []string{"list 200 asked a gave [a]", "mcp 400 asked a asked b asked c asked a", "steps 200 asked b gave [b]", "steps 400 asked a", "steps 404 asked c"})

	text, lines = post(cost, harness.Vars{"jsonrpc": "2.0", "id": 1, "method": "tools/list"}, http.StatusOK)
	harness.Equal(t, "the tools for usage alone, and lines", append(inOrder(`"name":"(\w+)"`, text), lines...), []string{"usage"})

	for _, c := range []struct {
		client      harness.Client
		message     any
		status      int
		words, line string
	}{
		{cost, list, 200, "Error 403", "list 403 asked a"},
		{q.Client, list, 401, "send a token", "mcp 401 asked a"},
		{all.With("Origin", "https://elsewhere.example"), list, 403, "Origin", "mcp 403"},
		{all.With("Origin", "https://elsewhere.example").With("X-Forwarded-Host", "elsewhere.example"), list, 403, "Origin", "mcp 403"},
		{all, harness.ToolCall(1, "search", harness.Vars{"query": "x"}), 200, `did you mean \"q\"? search takes`, "search 400"},
		{all, harness.ToolCall(1, "search", harness.Vars{"q": strings.Repeat("x", 256<<10)}), 413, "256 KiB", "mcp 413"},
		{all, slices.Repeat([]any{list}, 17), 400, "the limit is 16", "mcp 400"},
		{all, "hello", 400, "malformed", "mcp 400"},
		{all.With("X-Forwarded-Host", "front:8443").With("X-Forwarded-Proto", "https"), list, 200, "https://front:8443/?conversation=a", "list 200 asked a gave [a]"},
	} {
		text, lines := post(c.client, c.message, c.status)
		wantWords(t, c.line, text, c.words)
		harness.Equal(t, "the line of "+c.words, lines, []string{c.line})
	}
	all.Get(t, "/mcp").Problem(t, http.StatusMethodNotAllowed)

	harness.Check(t, os.RemoveAll(filepath.Dir(log)))
	for client, words := range map[*harness.Client]string{
		&all: "the audit log cannot be written",
		new(s.Query.With("Origin", "https://elsewhere.example")):                "is not this machine",
		&suite.Query(t, s.Store, "--public-url", "http://parley.corp/p").Client: "http://parley.corp/p/?conversation=a",
		&suite.Query(t, s.Store, "--view-request-timeout", "0.000001ms").Client: "took longer",
	} {
		answer, err := client.MCP(t.Context(), list)
		harness.Check(t, err)
		wantWords(t, "the answer", answer.Text(), words)
	}
}
