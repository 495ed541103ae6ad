package harness

import (
	"context"
	"encoding/json"
	"io"
	"net/http"
	"os"
	"os/exec"
	"path/filepath"
)

// Agent is MCP's official TypeScript client, as e2e/mcp-client runs it.
type Agent struct {
	Instructions string
	Tools        []struct {
		Name        string
		Annotations struct{ ReadOnlyHint bool }
	}
	in  io.Writer
	out *json.Decoder
}

// ToolResult is what a tool gave. Tokens are those of OpenAI's cl100k_base.
type ToolResult struct {
	Text    string
	IsError bool
	Tokens  int
}

// ConnectAgent connects to a query service, and lists its tools.
func ConnectAgent(t T, url, token string) *Agent {
	t.Helper()
	cmd := exec.CommandContext(t.Context(), "node", filepath.Join(ToolPrefix(t, "mcp-client"), "client.mjs"), url+"/mcp", token)
	cmd.Stderr = os.Stderr
	in, err := cmd.StdinPipe()
	Check(t, err)
	out, err := cmd.StdoutPipe()
	Check(t, err)
	Check(t, cmd.Start())
	t.Cleanup(func() { _, _ = in.Close(), cmd.Wait() }) // The test's end may have killed it.
	a := &Agent{in: in, out: json.NewDecoder(out)}
	Check(t, a.out.Decode(a))
	return a
}

// Call calls a tool.
func (a *Agent) Call(t T, tool string, arguments Vars) (result ToolResult) {
	t.Helper()
	Check(t, json.NewEncoder(a.in).Encode(Vars{"name": tool, "arguments": arguments}))
	Check(t, a.out.Decode(&result))
	return result
}

// ToolCall is the JSON-RPC message that calls a tool.
func ToolCall(id int, tool string, arguments any) Vars {
	return Vars{"jsonrpc": "2.0", "id": id, "method": "tools/call", "params": Vars{"name": tool, "arguments": arguments}}
}

// MCP posts a message or a batch, with no client in between.
func (c Client) MCP(ctx context.Context, message any) (*Response, error) {
	body, err := json.Marshal(message)
	if err != nil {
		return nil, err
	}
	return c.With("Content-Type", "application/json").With("Accept", "application/json, text/event-stream").Do(ctx, http.MethodPost, "/mcp", body)
}
