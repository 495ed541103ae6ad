package web

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"parley/e2e/internal/harness"
	"parley/shared/sample"
)

func runChecks(w *sample.Writer, from, to int) {
	for i := from; i < to; i++ {
		w.Use(sample.Bash(fmt.Sprintf("check %d.", i), fmt.Sprintf("passed %d.", i)))
	}
}

func TestRefreshKeepsTheWordsBeingRead(t *testing.T) {
	s, w := newSite(t), sample.New(sample.Options{ID: "c"})
	w.Input("Run the checks.")
	runChecks(w, 0, 30)
	w.Reply(strings.Repeat("A paragraph of the plan.\n\n", 200) + "So far so good.")
	p := s.read(w)
	p.click(".reply button", "Show all")
	p.see(".reply", "So far so good.")
	eval[bool](p, `shown(".reply")[0].scrollIntoView(false), true`)

	// The reply turns out to be a remark, in the middle of work that is folded.
	runChecks(w, 30, 60)
	w.Reply("All passed.")
	s.push(w.Finish().Files())
	p.poll(".new-round", "A new round")
	p.setNetwork("down")
	p.click(".new-round button", "Refresh")
	p.see("[role=alert]", "may be out of date", "cannot be reached")
	p.see(".reply", "So far so good.")
	p.setNetwork("up")
	p.click("[role=alert] button", "Try again")
	p.see(".reply", "All passed.")
	p.miss("[role=alert]", "")
	p.await(`shown(".step", "So far so good.").map((e) => e.getBoundingClientRect()).some(({ bottom }) => bottom > innerHeight / 2 && bottom < innerHeight + 30)`)

	// A time after the end means the last step, which a refresh must not follow.
	p.open(s.link("conversation", "c", "at", fmt.Sprint(time.Date(2200, 1, 1, 0, 0, 0, 0, time.UTC).UnixMilli())))
	p.see(selected)
	p.see(".reply", "All passed.")
	w.Input("Something else.")
	w.Reply("Done.")
	s.push(w.Finish().Files())
	p.poll(".new-round", "A new round")
	p.click(".new-round button", "Refresh")
	p.see(".reader:not([aria-busy=true])", "Talk 1 of 2", "All passed.")
}

func TestBackReturnsToTheFoldsTheScrollAndTheFocus(t *testing.T) {
	s, w := newSite(t), sample.New(sample.Options{ID: "c", Title: "Checks"})
	w.Input("Run the checks.")
	runChecks(w, 0, 40)
	w.Reply("All passed.")
	s.push(w.Finish().Files())
	var newer []harness.File
	for i := range 30 {
		c := harness.NewChain(fmt.Sprint("newer", i))
		c.Now = time.Now().AddDate(1, 0, 0)
		c.Say("hello")
		c.Round()
		newer = append(newer, c.Files()...)
	}
	s.Ingest.Push(t, s.sender, newer...)

	p := visit(t, s.link())
	p.click(".name a", "Checks")
	p.click(".work > button", "")
	for _, n := range []string{"3.", "35."} {
		p.click(".step button", "check "+n)
		p.see(selected, "passed "+n)
	}
	const top = `Math.round(shown(".step", "check 35.")[0]?.getBoundingClientRect().top)`
	// The step may still scroll into sight, so it is measured at the moment of leaving.
	before := eval[int](p, `((link) => {
		link.focus();
		const before = `+top+`;
		link.click();
		return before;
	})(shown(%s, "Record")[0])`, selected+" a")
	p.see(".record")
	p.back()
	p.see(".step", "passed 3.", "passed 35.")
	p.await("Math.abs("+top+" - %s) < 3", before)
	p.await(`document.activeElement.matches("a[href*='view=record']")`)

	eval[bool](p, "history.go(-2), true")
	p.await(`document.activeElement.textContent === "Checks"`)
	p.await(`shown("main")[0].scrollTop > 500 && document.activeElement.getBoundingClientRect().top < innerHeight`)
	// Forward is no different.
	eval[bool](p, "history.go(2), true")
	p.see(".step", "passed 3.", "passed 35.")
}
