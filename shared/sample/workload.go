package sample

import (
	"fmt"
	"math"
	"strings"
	"time"
)

// Typical generates a long conversation. At scale 1 it has 16,000 steps in 30
// rounds, and about 48 MB in about 300 files. A smaller scale gives fewer steps
// and rounds of the same kind. The ID, Seed, Start and the like come from opts;
// bodies are captured for a part of the conversation, and joined by the rounds
// unless opts says [UnjoinedBodies].
func Typical(opts Options, scale float64) *Conversation {
	return generate(opts, shape{
		steps: scaled(16_000, scale), rounds: scaled(30, scale),
		resultMedian: 850, resultSigma: 1.75, proseMedian: 320, agentEvery: 260,
	})
}

// Large is like [Typical] for a conversation of about a month. At scale 1 it has
// 55,000 steps in 865 rounds, and about 136 MB in about 3,400 files.
func Large(opts Options, scale float64) *Conversation {
	return generate(opts, shape{
		steps: scaled(55_000, scale), rounds: scaled(865, scale),
		resultMedian: 1160, resultSigma: 1.25, proseMedian: 345, agentEvery: 215,
	})
}

func scaled(n int, scale float64) int { return max(1, int(math.Round(float64(n)*scale))) }

type shape struct {
	steps, rounds             int
	resultMedian, resultSigma float64 // of a tool result's bytes
	proseMedian               float64
	agentEvery                int // steps
}

const (
	// contextBytes is the size of context at which the agent compacts it.
	contextBytes = 500_000
	// captureEvery is how many epochs there are for each one whose bodies are captured.
	captureEvery = 12
)

type generator struct {
	shape
	*author
	w         *Writer
	nextAgent int // the step count from which another subagent is due
}

func generate(opts Options, s shape) *Conversation {
	g := &generator{shape: s, author: newAuthor(opts.Seed), nextAgent: 20}
	if opts.Bodies == NoBodies {
		opts.Bodies = JoinedBodies
	}
	if opts.Title == "" {
		opts.Title = g.fill("Sample: @ the # # and its #")
	}
	w := New(opts)
	g.w = w
	for epoch := 0; !g.done(); epoch++ {
		w.Capture(epoch%captureEvery == 0)
		if epoch > 0 {
			w.Compact(g.text(g.prose, 3000))
		}
		for first := true; !g.done() && w.context.bytes < contextBytes; first = false {
			g.talk(first)
		}
	}
	for len(w.rounds) < g.rounds-1 {
		w.Commit()
	}
	return w.Finish()
}

func (g *generator) written() int { return int(g.w.chain.totals.steps) }

func (g *generator) done() bool { return g.written() >= g.steps }

// commitIfDue spreads the rounds evenly over the steps, keeping the last for the end.
func (g *generator) commitIfDue() {
	if next := len(g.w.rounds) + 1; next < g.rounds && g.written() >= next*g.steps/g.rounds {
		g.w.Commit()
	}
}

func (g *generator) talk(first bool) {
	w := g.w
	w.Input(g.text(g.prose, g.size(120, 1)))
	if first {
		w.Instructions()
	}
	g.work(w.Stream, 1+min(g.size(10, 1), 120))
	w.EndTalk()
	w.Wait(time.Duration(min(g.size(600, 1.8), 14*3600)) * time.Second)
}

// work writes some calls that use tools, and a reply.
func (g *generator) work(s *Stream, calls int) {
	for ; calls > 0 && !g.done(); calls-- {
		turn := Turn{Tools: []Tool{g.tool(s)}}
		if g.chance(0.15) {
			turn.Tools = append(turn.Tools, g.tool(s))
		}
		if g.chance(0.4) {
			turn.Reasoning = g.text(g.prose, g.size(2*g.proseMedian, 0.9))
		}
		if g.chance(0.45) {
			turn.Text = g.text(g.prose, g.size(g.proseMedian/2, 0.8))
		}
		// The Sessionizer usually writes a round while a tool is running.
		turn.Tools[0].Meanwhile = g.commitIfDue
		s.Call(turn)
	}
	s.Reply("## " + g.fill("& the #\n\n") + g.text(g.prose, g.size(3*g.proseMedian, 0.6)))
}

func (g *generator) tool(s *Stream) Tool {
	if steps := g.written(); s == g.w.Stream && steps >= g.nextAgent {
		g.nextAgent = steps + g.agentEvery
		return Agent(g.fill("& the # #"), g.text(g.prose, 500), func(child *Stream) { g.work(child, 4+g.IntN(14)) })
	}
	path := g.fill("internal/#/#.go")
	size := g.size(g.resultMedian, g.resultSigma)
	switch n := g.IntN(100); {
	case n < 30:
		return Tool{Name: "Read", Args: object{"file_path": workspace + "/" + path}, Result: g.text(g.code, 2*size)}
	case n < 42:
		return Tool{Name: "Grep", Args: object{"pattern": g.fill("@^")}, Result: g.text(g.log, size/2)}
	case n < 55:
		old := g.text(g.code, g.size(120, 0.8))
		return Edit(path, g.text(g.code, 200)+old+g.text(g.code, 200), old, g.text(g.code, g.size(240, 0.8)))
	case n < 57:
		return Write(path, g.text(g.code, g.size(1500, 0.7)))
	case n < 60:
		tool := Bash("go generate ./"+strings.TrimSuffix(path, ".go")+"/...", "")
		before := g.text(g.code, 300)
		tool.Changes = []Change{{Path: path, Before: before, After: before + g.text(g.code, 300)}}
		return tool
	case n < 63:
		key := fmt.Sprintf("SHOP-%d", 1+g.IntN(4000))
		return Tool{Name: "mcp__tracker__get_issue", Args: object{"key": key}, Result: g.text(g.prose, size), Failed: g.chance(0.05)}
	}
	tool := Bash(g.fill("go test ./internal/#/... -run Test&^ -count=1"), g.text(g.log, size))
	tool.Took = time.Duration(g.size(2500, 1.2)+1) * time.Millisecond
	tool.Failed = g.chance(0.12)
	if tool.Failed {
		tool.Result += g.fill("--- FAIL: Test&^ (0.~s)\nFAIL\n")
	}
	return tool
}
