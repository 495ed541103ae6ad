package transcript

import (
	"cmp"
	"fmt"
	"slices"
	"strings"

	"parley/query/api"
	"parley/query/internal/cli/human"
	"parley/query/internal/cli/terminal"
)

// summary prints the title and the figures that come before the talks.
func (t *transcript) summary(selector api.Selector, senders []api.Conversation, doc *api.Document) {
	s := doc.Summary
	e := api.Evidence{Service: selector.Service, Conversation: selector.Conversation, Title: s.Title, Expired: doc.Expired}
	e.State, e.Problems = doc.Health()
	for _, sender := range senders {
		e.Senders = append(e.Senders, api.Holder{Instance: sender.Instance, Whose: sender.Whose})
	}
	t.evidence(&e, human.Count(s.Rounds, "round"))
	if s.From != 0 && s.To >= s.From {
		t.field("Time", fmt.Sprintf("%s to %s (%s)", human.LocalTime(s.From, human.ToTheMinute), human.LocalTime(s.To, human.ToTheMinute+" MST"), human.Elapsed(s.To-s.From)))
	}
	t.field("Work", describeWork(doc))
	if u := totalUsage(doc); u != (api.Tokens{}) {
		t.field("Tokens", fmt.Sprintf("%s in, %s out, %s cache read, %s cache write", human.Number(u.In), human.Number(u.Out), human.Number(u.CacheRead), human.Number(u.CacheWrite)))
	}
}

// evidence prints whose conversation it is, and how far it can be trusted.
func (t *transcript) evidence(e *api.Evidence, rounds string) {
	t.line(t.Paint(terminal.Bold, terminal.SafeLine(cmp.Or(e.Title, "Untitled conversation"))))
	t.field("Conversation", terminal.SafeLine(e.Conversation))
	t.field("Service", terminal.SafeLine(e.Service))
	for _, sender := range e.Senders {
		if !sender.NamesAPerson(sender.Instance) {
			t.field("Instance", terminal.SafeLine(sender.Instance))
			continue
		}
		who := sender.Person
		if sender.Team != "" {
			who += " (" + sender.Team + ")"
		}
		t.field("Person", terminal.SafeLine(who+", on "+sender.Instance))
	}
	state := map[string]terminal.Style{"verified": terminal.Green, "incomplete": terminal.Yellow, "mismatch": terminal.Red}[e.State]
	t.field("State", t.Paint(state, terminal.SafeLine(e.State))+", "+rounds)
	if e.Expired != nil {
		t.field("Retention", DescribeExpired(e.Expired))
	}
	for _, problem := range e.Problems {
		t.field("Problem", terminal.SafeLine(problem))
	}
}

func (t *transcript) field(name, value string) {
	t.line(t.Paint(terminal.Dim, fmt.Sprintf("%-14s", name)) + value)
}

// DescribeExpired says what retention removed, as in "removed rounds 1-2 and data file 1 on 2026-03-10 12:00".
func DescribeExpired(e *api.Expired) string {
	var removed []string
	add := func(noun string, last int64) {
		if last == 1 {
			removed = append(removed, noun+" 1")
		} else if last > 1 {
			removed = append(removed, fmt.Sprintf("%ss 1-%d", noun, last))
		}
	}
	add("round", e.Round)
	add("data file", e.Seq)
	return fmt.Sprintf("removed %s on %s", strings.Join(removed, " and "), human.LocalTime(e.At, human.ToTheMinute))
}

func describeWork(doc *api.Document) string {
	work := []string{human.Count(doc.Summary.Talks, "talk"), human.Count(doc.Summary.Steps, "step")}
	subagents := 0
	paths := map[string]bool{}
	for _, stream := range doc.Streams {
		if stream.Role == "child" {
			subagents++
		}
	}
	var unlisted int64 // the count of the largest cut record, since several may mean the same files
	for _, change := range doc.Changes {
		if change.Unlisted() > 0 {
			unlisted = max(unlisted, change.Changed)
		}
		for _, file := range change.Files {
			paths[file.Path] = true
		}
	}
	if subagents > 0 {
		work = append(work, human.Count(subagents, "subagent"))
	}
	if unlisted > 0 {
		work = append(work, "at least "+human.Count(max(unlisted, int64(len(paths))), "file")+" changed")
	} else if len(paths) > 0 {
		work = append(work, human.Count(len(paths), "file")+" changed")
	}
	if doc.Summary.Unresolved > 0 {
		work = append(work, human.Number(doc.Summary.Unresolved)+" unresolved")
	}
	return strings.Join(work, ", ")
}

func totalUsage(doc *api.Document) (total api.Tokens) {
	seen := map[string]bool{} // a damaged conversation can show a call twice
	for _, root := range slices.Concat(doc.Talks, doc.Loose) {
		for n := range root.All() {
			if n.Usage != (api.Tokens{}) && !seen[n.ID] {
				seen[n.ID] = true
				total.In += n.Usage.In
				total.Out += n.Usage.Out
				total.CacheRead += n.Usage.CacheRead
				total.CacheWrite += n.Usage.CacheWrite
			}
		}
	}
	return total
}
