package sample

import (
	"cmp"
	"encoding/base64"
	"encoding/json"
	"strings"
	"time"

	"parley/shared/format/sessionflow"
	"parley/shared/format/writer"
)

// workspace is the directory that every sample agent works in.
const workspace = "/workspace"

// Tool is one use of a tool and its result.
type Tool struct {
	ID string // the tool-use id; default: drawn from the seed
	// Name is the tool's. One of the form mcp__SERVER__TOOL also gets an
	// execution record.
	Name string
	// Args is encoded as JSON. A [json.RawMessage] keeps its spelling.
	Args   any
	Result string
	Image  []byte // a PNG, as a media part after the result
	Failed bool
	Took   time.Duration // default: under a second
	// Changes are reported by the runtime, beside the result, for the tools Edit
	// and Write. For any other they go in a changes file.
	Changes []Change

	NoResult bool // the result never comes
	// Meanwhile, if set, runs between the call and its result. A [Writer.Commit]
	// there leaves the step unresolved until a later round rewrites it.
	Meanwhile func()

	agent *agent
}

// ToolUse is a tool step that was written.
type ToolUse struct {
	Step
	Result writer.Ref
}

// Bash is a shell command and its output.
func Bash(command, output string) Tool {
	return Tool{Name: "Bash", Args: object{"command": command}, Result: output}
}

// Edit changes a file whose text is before: the first old in it becomes replacement.
func Edit(path, before, old, replacement string) Tool {
	return Tool{
		Name:    "Edit",
		Args:    object{"file_path": workspace + "/" + path, "old_string": old, "new_string": replacement},
		Result:  "Updated " + path + ".",
		Changes: []Change{{Path: path, Before: before, After: strings.Replace(before, old, replacement, 1)}},
	}
}

// Write creates a file.
func Write(path, text string) Tool {
	return Tool{
		Name:    "Write",
		Args:    object{"file_path": workspace + "/" + path, "content": text},
		Result:  "Created " + path + ".",
		Changes: []Change{{Path: path, After: text}},
	}
}

// Agent starts a subagent with a prompt. The function work writes the rest of
// the subagent's one talk, whose last text is the tool's result.
func Agent(label, prompt string, work func(*Stream)) Tool {
	return Tool{Name: "Agent", Args: object{"description": label, "prompt": prompt}, agent: &agent{label, prompt, work}}
}

type agent struct {
	label, prompt string
	work          func(*Stream)
}

// use is a tool between its call and its result.
type use struct {
	Tool
	call writer.Part
	node *writer.Node
}

func (w *Writer) newUse(tool Tool) *use {
	tool.ID = cmp.Or(tool.ID, w.token("toolu_"))
	if tool.Args == nil {
		tool.Args = object{}
	}
	call := writer.DataPart("call", writer.MustJSON(tool.Args))
	call.ID, call.Name = tool.ID, tool.Name
	if rest, ok := strings.CutPrefix(tool.Name, "mcp__"); ok {
		call.Server, call.ServerTool, _ = strings.Cut(rest, "__")
	}
	return &use{Tool: tool, call: call}
}

func (s *Stream) startUse(u *use, call string, ref writer.Ref) {
	kind := "tool"
	if u.agent != nil {
		kind = "agent.call"
	}
	u.node = s.add(sessionflow.ID("tool", u.ID), writer.Node{
		Kind: kind, Parent: call, Ref: ref.Part(0), Refs: []writer.BlockRef{ref.Part(0)},
		Attrs: object{"result": "unavailable", "timing": "unavailable"},
	})
	if u.Name == "Bash" {
		s.w.chain.totals.bashRuns++
	}
	s.w.chain.await(u.ID)
}

func (s *Stream) finishUse(u *use) ToolUse {
	w := s.w
	done := ToolUse{Step: Step{ID: u.node.ID, Talk: s.talk, Ref: u.node.Ref.Ref}}
	started := w.now
	if u.Meanwhile != nil {
		u.Meanwhile()
	}
	rec := writer.Record{Run: s.prompt, From: "external"}
	if u.agent != nil {
		child := s.delegate(u)
		rec.Child = child.name
		u.Result = child.lastText
	}
	if u.NoResult {
		return done
	}
	w.Wait(u.Took)
	if u.Took == 0 {
		w.pause(20*time.Millisecond, 600*time.Millisecond)
	}

	rec.Parts = resultParts(u)
	if len(u.Changes) > 0 {
		rec.Parts = append(rec.Parts, s.reportChanges(u)...)
	}
	done.Result = s.write(rec)
	if u.call.Server != "" {
		s.reportExecution(u, w.now.Sub(started))
	}
	u.node.Refs = append(u.node.Refs, done.Result.Part(0))
	u.node.Attrs["result"] = "available"
	u.node.Attrs["result_join"] = "exact_unique"
	w.chain.Put(u.node)
	w.chain.resolve(u.ID)
	s.context.result(u)
	return done
}

func resultParts(u *use) []writer.Part {
	result := writer.TextPart("result", u.Result)
	result.Of = u.ID
	result.Failed = u.Failed
	if u.Image == nil {
		return []writer.Part{result}
	}
	image := writer.DataPart("media", writer.MustJSON(base64.StdEncoding.EncodeToString(u.Image)))
	image.Media = "image/png"
	image.Bytes = len(u.Image)
	return []writer.Part{result, image}
}

// delegate writes the stream of the subagent that u starts.
func (s *Stream) delegate(u *use) *Stream {
	w := s.w
	child := &Stream{w: w, name: w.token("a"), model: "example-small", label: u.agent.label}
	w.pause(40*time.Millisecond, 200*time.Millisecond)
	child.Input(u.agent.prompt)
	meta := writer.MustJSON(object{"agentType": "general-purpose", "description": child.label, "spawnDepth": 1, "toolUseId": u.ID})
	w.appendRecord("agent_meta", child.name, writer.MustJSON(writer.Record{
		Child: child.name, Label: child.label, From: "runtime", Parts: []writer.Part{writer.DataPart("data", meta)},
	}), meta)
	w.chain.totals.subagents++
	w.chain.relate("starts", u.node.ID, child.node.ID, "the tool-use id in the agent's description", u.node.Ref.Ref)

	u.agent.work(child)
	if ref := child.lastTextAt; ref != (writer.Ref{}) {
		output := child.add(sessionflow.ID("output", child.name), writer.Node{Kind: "agent.output", Parent: child.run, Ref: ref.Whole()})
		w.chain.relate("ends_with", child.node.ID, output.ID, "the child's last response", ref)
	}
	return child
}

func (s *Stream) reportExecution(u *use, took time.Duration) {
	payload := func(text string) object {
		return object{"state": "size_only", "bytes": len(text), "sha256": digest(text)}
	}
	id := u.ID + "/client_hook"
	s.w.appendTimed("execution", s.name, writer.Record{ID: id, Tool: u.ID, Parts: []writer.Part{writer.DataPart("data", s.observation(u, object{
		"schema": "execution/1", "id": id, "observed_by": "asz-plugin", "boundary": "client_hook",
		"cwd": workspace, "protocol": "mcp", "server": object{"name": u.call.Server, "source": "project"},
		"duration_ms": took.Milliseconds(), "outcome": u.outcome(),
		"arguments": payload(string(u.call.Data)), "result": payload(u.Result),
	}))}})
}

// observation adds the keys that change and execution records share.
func (s *Stream) observation(u *use, fields object) json.RawMessage {
	fields["session"] = s.w.opts.Session
	fields["stream"] = s.name
	fields["time"] = stamp(s.w.now)
	fields["tool"] = u.ID
	fields["tool_name"] = u.Name
	return writer.MustJSON(fields)
}

func (u *use) outcome() string {
	if u.Failed {
		return "failed"
	}
	return "returned"
}
