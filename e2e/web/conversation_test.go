package web

import (
	"bytes"
	"fmt"
	"slices"
	"testing"

	"parley/e2e/internal/harness"
	"parley/shared/sample"
)

func TestTheBadgeNamesWhatIsWrong(t *testing.T) {
	s := newSite(t)
	gap := harness.Talk("gap", "one", "two")
	s.Ingest.Push(t, s.sender, append(gap.Data[:1:1], gap.Rounds...)...)
	forged := harness.Talk("forged", "pay 10")
	altered := forged.Data[0].WithBody(bytes.ReplaceAll(forged.Data[0].Body, []byte("pay 10"), []byte("pay 99")))
	s.Ingest.Push(t, s.sender, altered, forged.Rounds[0])

	p := visit(t, s.link("conversation", "forged"))
	p.see(".badge", "mismatch")
	p.see(".verification", "The data files of round 1 are not those that it was made from")

	cut := harness.Talk("cut", "one", "two", "three")
	cut.Rounds[1] = cut.Rounds[1].WithBody(bytes.SplitAfter(cut.Rounds[1].Body, []byte("\n"))[0])
	s.Ingest.Push(t, s.sender, cut.Files()...)
	p.open(s.link("conversation", "cut"))
	p.see(".badge", "1 problem")
	harness.Equal(t, "problems", p.texts(".verification li"), []string{"Round 2 cannot be read: the round has no commit frame; it is truncated"})

	p.open(s.link("conversation", "absent"))
	p.see("[role=alert]", "absent")

	p.open(s.link("conversation", "gap"))
	p.see(".badge", "incomplete")
	p.see(".verification", "Data file 2 is missing")
	s.Ingest.Push(t, s.sender, gap.Data[1])
	p.click(".verification button", "Check again")
	p.see(".badge", "verified")
}

func TestANewRoundIsAnnouncedAndShownOnRequest(t *testing.T) {
	s := newSite(t)
	w, call := incident()
	p := s.read(w, "step", call.Tools[0].ID)
	p.see(selected, "removed 2 files")
	p.miss(".new-round", "")

	w.Input("Where are my uploads?")
	s.push(w.Finish().Files())
	p.see(".new-round", "A new round has landed")
	p.miss(".entry", "Where are my uploads?")
	p.click(".new-round button", "Refresh")
	p.see(".entry", "Where are my uploads?")
	p.miss(".new-round", "")
	p.see(selected, "removed 2 files")
}

func TestASubagentOpensInPlaceAndItsStepsHaveLinks(t *testing.T) {
	w := sample.New(sample.Options{Bodies: sample.JoinedBodies})
	w.Input("Audit the code.")
	w.Use(sample.Agent("auditor", "Look for secrets.", func(child *sample.Stream) {
		child.Use(sample.Bash("grep -r password", "config.yaml:1"))
		child.Reply("One secret.")
	}))
	w.Reply("The audit is done.")

	p := newSite(t).read(w)
	p.click(".work > button", "Agent")
	p.click(".subagent > button", "auditor")
	p.see(".subagent .reply", "One secret.")
	p.click(".subagent .work > button", "")
	p.click(".subagent .step button", "grep -r password")
	p.click(".subagent [aria-current=true] a", "Prompt")
	p.see(".prompt", "Look for secrets.")
	p.reload()
	p.see(".subagent [aria-current=true]", "config.yaml:1")
	p.see(".reply", "The audit is done.")
	p.click(".prompt .tabs a", "What changed")
	p.see(".prompt", "the first call of its stream")
	p.click(".subagent .reply a", "Prompt")
	p.see(".turn.added", "grep -r password", "config.yaml:1")
}

func TestStepsOutsideAnyTalkAndBareRecordsCanBeRead(t *testing.T) {
	s := newSite(t)
	w := sample.New(sample.Options{ID: "c"})
	w.Input("Look it up.")
	use := w.Use(sample.Tool{Name: "mcp__tracker__get", Result: "ticket 7"})
	w.Use(sample.Agent("reader", "Read it.", func(child *sample.Stream) { child.Reply("Done.") }))
	w.Compact("We looked up a ticket.")

	p := s.read(w)
	p.click(".outside > button", "Steps outside any talk")
	p.click(".outside .entry", "We looked up a ticket.")
	p.see(".reader", "Outside any talk", "We looked up a ticket.")

	p.open(s.link("conversation", "c", "seq", fmt.Sprint(use.Ref.Seq), "row", fmt.Sprint(use.Ref.Row)))
	p.see(selected, "ticket 7", "MCP server tracker: returned")
	// The fourth file describes the subagent, and no step stands on that.
	p.open(s.link("conversation", "c", "seq", "4", "row", "1"))
	p.see(".record", "Record 1 of file 4", "general-purpose")
}

func TestAChangeThatNoStepExplainsIsShown(t *testing.T) {
	s := newSite(t)
	s.pushLines("c", "changes", []string{`{"parts":[{"k":"data","data":{"schema":"changes/1","id":"stray","basis":"unattributed",` +
		`"changes":[{"path":"logo.png","operation":"delete","diff":"binary"}]}}]}`}, nil)
	p := visit(t, s.link("conversation", "c"))
	p.see(".reader", "no talks or steps yet")
	p.click("a.outside", "Changes outside any step")
	p.see(".change", "logo.png", "deleted", "A binary file has no diff.")
}

func TestALongTalkIsReadInParts(t *testing.T) {
	s := newSite(t)
	w := sample.New(sample.Options{ID: "c"})
	w.Input("Try every port.")
	var last sample.ToolUse
	for i := range 1200 {
		last = w.Use(sample.Bash(fmt.Sprintf("try %d.", i), "closed"))
	}
	p := s.read(w, "step", last.ID)
	p.see(selected, "try 1199.")
	p.see(".pager", "Part 2 of 2")
	p.await(`shown(%s)[0].getBoundingClientRect().top < innerHeight`, selected)
	commands := p.texts(".step code.gist")
	p.click(".pager a", "Earlier")
	p.see(".input", "Try every port.")
	p.click(".work > button", "")
	p.see(".step", "try 0.")
	commands = append(commands, p.texts(".step code.gist")...)
	slices.Sort(commands)
	harness.Equal(t, "commands shown, and distinct ones", [2]int{len(commands), len(slices.Compact(commands))}, [2]int{1200, 1200})
}
