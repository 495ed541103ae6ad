package transcript

import (
	"strings"
	"testing"
	"time"
	"unicode"

	"parley/query/api"
	"parley/query/internal/cli/terminal"
	"parley/shared/sample"
)

func transcriptOf(t *testing.T, doc *api.Document, width int, full bool) string {
	t.Helper()
	var text strings.Builder
	check(t, Print(&terminal.Console{Writer: &text, Width: width}, api.Selector{Service: "s", Conversation: doc.Conversation}, nil, doc, full))
	return text.String()
}

func wantInOrder(t *testing.T, text string, wants ...string) {
	t.Helper()
	rest, found := text, false
	for _, want := range wants {
		if _, rest, found = strings.Cut(rest, want); !found {
			t.Fatalf("no %q, or not in its place, in:\n%s", want, text)
		}
	}
}

func TestATranscriptTellsTheWorkInOrder(t *testing.T) {
	w := sample.New(sample.Options{ID: "c", Title: "The title"})
	w.Inject("before any talk")
	w.Input("make it build")
	failing := sample.Bash("make all", "1\n2\n3\n4\n5\n6\n")
	failing.Failed, failing.Took = true, 1500*time.Millisecond
	w.Call(sample.Turn{ID: "m1", Reasoning: "try it first", Tools: []sample.Tool{failing}})
	w.Use(sample.Agent("finder", "find the fault", func(s *sample.Stream) { s.Reply("it is in a.go") }))
	w.Use(sample.Edit("a.go", "old\n", "old", "new"))
	w.Use(sample.Bash("cat big", strings.Repeat("x", 5<<10)))
	w.Use(sample.Tool{Name: "Hang", NoResult: true})
	w.Reply("it builds")
	w.Input("thanks")
	doc := documentOf(t, w.Finish())

	wantInOrder(t, transcriptOf(t, doc, 0, false),
		"The title", "verified, 1 round", "3 talks", "1 subagent, 1 file changed, 1 unresolved",
		"Outside any talk", "Talk 1", "User", "make it build", "call/m1", "~ try it first",
		"Bash  make all  (failed, 1.5s)", "    4\n    … 2 more lines",
		"┌ Subagent  finder  (talk 2)", "│   find the fault", "│   it is in a.go", "└",
		"modify a.go  +1 -1", "… 5.0 KiB in all", "(no result)", "it builds", "Talk 3", "thanks")
	wantInOrder(t, transcriptOf(t, doc, 0, true),
		"before any talk", `{"command":"make all"}`, "    6\n", "@@ -1,1 +1,1 @@", "-old", "+new", "… clipped from 5.0 KiB")
}

func TestATranscriptCarriesNoControlCharacter(t *testing.T) {
	const hostile = "a\x1b]0;title\x07\x1b[2J\u009b31m\r\x00\u202eb"
	w := sample.New(sample.Options{ID: hostile, Title: hostile})
	w.Input(hostile)
	w.Inject(hostile, hostile)
	w.Raw(hostile, `{"id":"x"}`)
	w.Call(sample.Turn{ID: hostile, Reasoning: hostile, Text: hostile, Tools: []sample.Tool{
		{Name: hostile, Args: map[string]string{"command": hostile}, Result: hostile},
		sample.Write(hostile, hostile),
		sample.Agent(hostile, hostile, func(s *sample.Stream) { s.Reply(hostile) }),
	}})
	doc := documentOf(t, w.Finish())
	doc.Summary.Problems = []string{hostile}
	for _, full := range []bool{false, true} {
		text := transcriptOf(t, doc, 0, full)
		if strings.ContainsFunc(text, func(r rune) bool { return r != '\n' && !unicode.IsPrint(r) }) {
			t.Errorf("a control character is in %q", text)
		}
		wantInOrder(t, text, `a\u001b]0;title\u0007`)
	}
}

func TestSubagentsThatStartEachOtherAreEachPrintedOnce(t *testing.T) {
	doc := new(api.Document)
	for _, pair := range [][2]string{{"a", "b"}, {"b", "a"}} {
		name, other := pair[0], pair[1]
		doc.Streams = append(doc.Streams, api.Stream{Name: name, OpenedBy: []struct{ Step string }{{"tool/" + other}}})
		doc.Talks = append(doc.Talks, &api.Node{Kind: "talk", Stream: name, Children: []*api.Node{{ID: "tool/" + name, Kind: "agent.call", Name: "from-" + name}}})
	}
	if text := transcriptOf(t, doc, 0, false); strings.Count(text, "from-a") != 1 || strings.Count(text, "from-b") != 1 {
		t.Error(text)
	}
}

func TestATranscriptFitsItsTerminal(t *testing.T) {
	for _, c := range sample.Demo(time.Now()) {
		for line := range strings.SplitSeq(transcriptOf(t, documentOf(t, c), 90, true), "\n") {
			if terminal.Width(line) > 90 {
				t.Errorf("%d columns: %s", terminal.Width(line), line)
			}
		}
	}
}
