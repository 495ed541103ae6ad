package view_test

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"parley/query/internal/view"
)

// listed names steps, with a record's place for one without an id, and brackets around context.
func listed(steps []view.Step, err error) string {
	if err != nil {
		return err.Error()
	}
	var names []string
	for _, s := range steps {
		name := s.ID
		if name == "" {
			name = fmt.Sprintf("%d:%d", s.Ref.Seq, s.Ref.Row)
		}
		if s.Context {
			name = "(" + name + ")"
		}
		names = append(names, name)
	}
	return strings.Join(names, " ")
}

func TestAStepComesWithWhatLedToIt(t *testing.T) {
	var rows []string
	for i := range 14 {
		rows = append(rows, timed(i+1))
	}
	const main, child = `"stream":"main"`, `"stream":"child"`
	doc := new(conversation).transcript(rows...).file(`"kind":"transcript","stream":"child"`, rows[6:10]...).round(
		node("stream/main", "stream", "", main), node("stream/child", "stream", "", child, `"attrs":{"role":"child"}`),
		node("t1", "talk", "", main, ref("1/1")), node("ask", "message.external", "t1", main, ref("1/1")),
		node("call/a", "llm.call", "t1", main, ref("1/2")), node("why", "thinking", "call/a", main, ref("1/2")),
		node("say", "message.assistant", "call/a", main, ref("1/3")),
		node("tool/x", "tool", "call/a", main, ref("1/4/0"), refs("1/4/0", "1/5")), node("tool/y", "tool", "call/a", main, ref("1/4/1")),
		node("call/b", "llm.call", "t1", main, ref("1/6")), node("start", "agent.call", "call/b", main, ref("1/6")),
		node("call/c", "llm.call", "t1", main, ref("1/11")), node("done", "message.assistant", "call/c", main, ref("1/11")),
		node("end", "turn.duration", "t1", main, ref("1/11")), node("reset", "epoch.boundary", "", main, ref("1/12")),
		node("t2", "talk", "", main, ref("1/13")), node("later", "tool", "t2", main, ref("1/13")),
		node("sub", "talk", "", child, ref("2/1")), node("rm", "tool", "sub", child, ref("2/2")),
		node("report", "message.assistant", "sub", child, ref("2/3")), node("output", "agent.output", "sub", child, ref("2/3")),
		relation("r", "starts", "start", "stream/child"),
	).sources(t).structure(t)

	const first = "ask why say tool/x tool/y start 2:1 rm report done"
	none := view.ErrNoNode.Error()
	for _, c := range [][3]string{
		{"all", listed(doc.AllSteps(), nil), first + " reset later"},
		{"a talk by number", listed(doc.TalkSteps("1")), first},
		{"a subagent's talk has a number", listed(doc.TalkSteps("2")), "(ask) 2:1 rm report"},
		{"the talk after it", listed(doc.TalkSteps("3")), "later"},
		{"a number too high", listed(doc.TalkSteps("4")), none},
		{"a subagent's talk", listed(doc.NamedSteps("sub")), "(ask) 2:1 rm report"},
		{"an input", listed(doc.NamedSteps("ask")), "ask"},
		{"a tool, by its bare id", listed(doc.NamedSteps("y")), "(ask) (why) (say) tool/y"},
		{"a call", listed(doc.NamedSteps("call/a")), "(ask) why say tool/x tool/y"},
		{"a call without a thought", listed(doc.NamedSteps("start")), "(ask) (why) start"},
		{"a subagent's step", listed(doc.NamedSteps("rm")), "(ask) (2:1) rm"},
		{"a talk without an input", listed(doc.NamedSteps("later")), "(ask) later"},
		{"a record of two calls", listed(doc.StepsOn(1, 4)), "(ask) (why) (say) tool/x tool/y"},
		{"a result", listed(doc.StepsOn(1, 5)), "(ask) (why) (say) tool/x"},
		{"a subagent's task", listed(doc.StepsOn(2, 1)), "(ask) 2:1"},
		{"a record of no step", listed(doc.StepsOn(1, 14)), none},
	} {
		if c[1] != c[2] {
			t.Errorf("%s: got %s, want %s", c[0], c[1], c[2])
		}
	}
}

func TestASubagentsLooseStepKeepsNoOtherFromItsTime(t *testing.T) {
	const main, child = `"stream":"main"`, `"stream":"child"`
	doc := new(conversation).transcript(timed(1), timed(2), timed(3), timed(4)).round(
		node("stream/main", "stream", "", main), node("stream/child", "stream", "", child),
		node("t1", "talk", "", main, ref("1/1")), node("start", "agent.call", "t1", main, ref("1/1")), relation("r", "starts", "start", "stream/child"),
		node("stray", "tool", "", child, ref("1/2")), node("reset", "epoch.boundary", "", main, ref("1/3")),
		node("t2", "talk", "", main, ref("1/4")), node("later", "tool", "t2", main, ref("1/4")),
	).sources(t).structure(t)
	if got := listed(doc.AllSteps(), nil); got != "start reset later stray" {
		t.Errorf("listed %s", got)
	}
}

func TestCyclesListEachStepOnce(t *testing.T) {
	const a, b = `"stream":"a"`, `"stream":"b"`
	doc := new(conversation).transcript(timed(1), timed(2), timed(3), timed(4)).round(
		node("stream/a", "stream", "", a), node("stream/b", "stream", "", b),
		node("ta", "talk", "", a), node("x", "agent.call", "ta", a, ref("1/1")), relation("r1", "starts", "x", "stream/b"),
		node("tb", "talk", "", b), node("y", "agent.call", "tb", b, ref("1/2")), relation("r2", "starts", "y", "stream/a"),
		node("p", "tool", "q", ref("1/3")), node("q", "tool", "p", ref("1/4")),
	).sources(t).structure(t)
	all := strings.Fields(listed(doc.AllSteps(), nil))
	if slices.Sort(all); strings.Join(all, "") != "pqxy" {
		t.Errorf("listed %v", all)
	}
	for _, id := range all {
		if got := listed(doc.NamedSteps(id)); got != id {
			t.Errorf("%s gives %s", id, got)
		}
	}
}
