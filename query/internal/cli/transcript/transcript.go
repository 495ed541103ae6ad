// Package transcript prints a conversation for a person to read.
package transcript

import (
	"bufio"
	"cmp"
	"fmt"
	"math"
	"slices"
	"sort"
	"strings"

	"parley/query/api"
	"parley/query/internal/cli/terminal"
)

// maxNesting is how many levels of subagents are printed in place. Deeper ones are printed at the end.
const maxNesting = 6

// transcript is the state of one Print.
type transcript struct {
	*terminal.Console
	out    *bufio.Writer
	full   bool
	margin string

	labels    map[string]string             // of streams, by name
	started   map[string][]*api.Node        // subagents' talks, by the step that started them
	changes   map[string][]api.ChangeRecord // by step
	subagents map[string]bool               // the streams that are a subagent's, by name
	printed   map[*api.Node]bool            // the talks printed so far
	numbers   map[*api.Node]int             // of talks, as the page counts them
	preceded  map[*api.Node]bool            // see [api.Document.PrecededCalls]
	nesting   int

	lacks func(api.Ref) string
	// These are of what was printed last.
	speaker    api.Speaker
	day        string
	lastRecord api.Ref
}

// Print writes a summary of the document and of the list's rows for its senders, and then its
// talks. With full, it also writes diffs and whole arguments, results and injected text.
func Print(c *terminal.Console, selector api.Selector, senders []api.Conversation, doc *api.Document, full bool) error {
	t := &transcript{Console: c, out: bufio.NewWriter(c), full: full, lacks: doc.Lacks(), preceded: doc.PrecededCalls(), changes: doc.DistinctChanges(), printed: map[*api.Node]bool{}}
	delegated := t.index(doc)
	t.summary(selector, senders, doc)

	// What is in no talk comes where it happened, or last if it has no time.
	loose := slices.Clone(doc.Loose)
	began := func(n *api.Node) int64 { return cmp.Or(n.At, math.MaxInt64) }
	slices.SortStableFunc(loose, func(a, b *api.Node) int { return cmp.Compare(began(a), began(b)) })
	for _, talk := range doc.Talks {
		if !delegated[talk.Stream] {
			earlier := sort.Search(len(loose), func(i int) bool { return began(loose[i]) > talk.From })
			t.outside(loose[:earlier])
			loose = loose[earlier:]
			t.section(t.dated(fmt.Sprint("Talk ", t.numbers[talk]), talk.From), talk)
		}
	}
	t.outside(loose)
	for _, talk := range doc.Talks {
		if !t.printed[talk] {
			t.section(t.dated(t.subagentTitle(talk), talk.From), talk)
		}
	}
	if unexplained := t.changes[""]; len(unexplained) > 0 {
		t.section("Changes that no step explains")
		t.changeRecords(unexplained)
	}
	return t.out.Flush()
}

// index groups subagents by step, and returns the streams that
// some step started.
func (t *transcript) index(doc *api.Document) map[string]bool {
	t.labels = map[string]string{}
	t.started = map[string][]*api.Node{}
	t.subagents = map[string]bool{}
	talks := map[string][]*api.Node{}
	delegated := map[string]bool{}
	t.numbers = map[*api.Node]int{}
	for i, talk := range doc.Talks {
		t.numbers[talk] = i + 1
		talks[talk.Stream] = append(talks[talk.Stream], talk)
	}
	for _, s := range doc.Streams {
		t.labels[s.Name] = terminal.SafeLine(cmp.Or(s.Label, s.Name))
		t.subagents[s.Name] = s.Role == "child" || len(s.OpenedBy) > 0
		if len(s.OpenedBy) > 0 && !delegated[s.Name] {
			step := s.OpenedBy[0].Step
			t.started[step] = append(t.started[step], talks[s.Name]...)
			delegated[s.Name] = true
		}
	}
	return delegated
}

// outside prints steps that are in no talk, under a title for each run of like ones.
func (t *transcript) outside(roots []*api.Node) {
	for len(roots) > 0 {
		first, like := roots[0], 1
		for like < len(roots) && roots[like].IsReset() == first.IsReset() && roots[like].Stream == first.Stream {
			like++
		}
		title := "Outside any talk"
		if first.IsReset() {
			title = "Context reset"
		}
		if t.subagents[first.Stream] {
			title += ", in subagent " + t.labels[first.Stream]
		}
		t.section(t.dated(title, first.At), roots[:like]...)
		roots = roots[like:]
	}
}

func (t *transcript) dated(title string, at int64) string {
	t.day = ""
	return strings.TrimSpace(title + "  " + t.clock(at))
}

func (t *transcript) section(title string, roots ...*api.Node) {
	t.speaker = ""
	t.line("")
	t.line(t.Paint(terminal.Bold, "── "+title+" "+strings.Repeat("─", max(2, min(t.room(), 72)-4-terminal.Width(title)))))
	for _, root := range roots {
		t.printed[root] = true
		if root.Kind == "talk" && root.Steps == 0 {
			t.line(t.Paint(terminal.Dim, "  (no steps)"))
		}
		t.node(root)
	}
}

func (t *transcript) subagentTitle(talk *api.Node) string {
	return fmt.Sprintf("Subagent  %s  (talk %d)", t.labels[talk.Stream], t.numbers[talk])
}

func (t *transcript) subagent(talk *api.Node) {
	if t.printed[talk] || t.nesting == maxNesting {
		return
	}
	t.printed[talk] = true
	outer := t.margin
	t.line("    ┌ " + t.subagentTitle(talk))
	t.margin = outer + "    │ "
	t.nesting++
	t.speaker = ""
	t.node(talk)
	t.margin = outer
	t.nesting--
	t.speaker = api.Agent
	t.line("    └")
}
