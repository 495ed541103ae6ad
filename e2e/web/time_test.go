package web

import (
	"fmt"
	"testing"
	"time"

	"parley/shared/sample"
)

// inSight waits until such an element is not scrolled away or covered.
func (p *page) inSight(selector, text string) {
	p.t.Helper()
	p.await(`shown(%s, %s).some((e) => {
		const box = e.getBoundingClientRect();
		return e.contains(document.elementFromPoint(box.x + box.width / 2, box.y + Math.min(box.height / 2, 20)));
	})`, selector, text)
}

// overnight has one talk, which begins at 23:30 in the browser's zone. Its subagent starts
// another at 23:50, which works from 00:10. A context reset follows at 02:30.
func overnight() (w *sample.Writer, talk string) {
	w = sample.New(sample.Options{ID: "night", Title: "Overnight", Start: time.Date(2026, 3, 10, 18, 0, 0, 0, time.UTC)})
	talk = w.Input("Migrate the tables.").Talk
	w.Use(sample.Agent("outer", "Plan it.", func(s *sample.Stream) {
		w.Wait(20 * time.Minute)
		s.Use(sample.Agent("inner", "Do it.", func(s *sample.Stream) {
			w.Wait(20 * time.Minute)
			for range 30 {
				s.Use(sample.Bash("migrate", "ok"))
			}
			s.Reply("Migrated.")
		}))
		w.Wait(20 * time.Minute)
		s.Reply("Planned.")
	}))
	// Enough steps for a second part.
	w.Use(sample.Write("done.txt", "yes"))
	for range 1000 {
		w.Use(sample.Bash("check", "ok"))
	}
	w.Reply("Done.")
	w.Wait(time.Date(2026, 3, 10, 21, 0, 0, 0, time.UTC).Sub(w.Now()))
	w.Compact("All is migrated.")
	return w, talk
}

func TestTimesLeadIntoSubagentsAndCarryTheirDay(t *testing.T) {
	s := newSite(t)
	w, talk := overnight()
	s.push(w.Finish().Files())
	p := visit(t, s.link())
	p.pick("[name='active from']", "2026-03-11")
	p.pick("[name='active from time']", "00:05")
	p.click(fmt.Sprintf(`.name a[href$="at=%d"]`, time.Date(2026, 3, 10, 18, 35, 0, 0, time.UTC).UnixMilli()), "Overnight")
	p.see(".talk > header", "inner")
	p.see(selected, "11 Mar 00:10:")

	// The same time leads there again, whatever the reader has done since.
	entries := eval[int](p, "history.length")
	p.click(".work > button", "")
	p.miss(selected, "")
	p.click("button", "Go to time")
	p.inSight(selected, "00:10:")
	eval[int](p, `shown(".reader")[0].scrollTop = 1e6`)
	p.click("button", "Go to time")
	p.inSight(selected, "00:10:")
	p.await("history.length === %s", entries)

	goTo := func(wall string) {
		t.Helper()
		p.pick(".time-finder input", wall)
		p.click("button", "Go to time")
	}
	goTo("2026-03-11T02:00")
	p.see(selected, "02:30:00")
	p.miss(".notice", "No step is as late")
	goTo("2026-03-12T00:00")
	p.see(".notice", "No step is as late as 12 Mar 2026, 00:00")
	goTo("2026-03-10T23:40")
	p.see(".talk > header", "outer")
	p.see(selected, "23:50:")
	p.miss(selected, "Mar")
	p.click(".tabs a", "Timeline")
	p.see(".span-row", "20 min")
	p.see(".waterfall .axis", "23:30:", "11 Mar 00:3")

	p.open(s.link("conversation", "night", "talk", talk, "view", "changes"))
	p.see(".talk > .facts", "10 Mar 2026, 23:30 – 11 Mar 2026, 01:")
	p.see(".step-line", "11 Mar 00:3")
	p.see(".pager", "covers 10 Mar 2026, 23:30:00 to 11 Mar 2026, 01:")
	p.click(".pager a", "Later")
	p.see(".pager", "covers 11 Mar 2026, 01:")
}
