package web

import (
	"fmt"
	"testing"

	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"parley/shared/sample"
)

// whileLoading presses keys before any request that they cause is answered.
func (p *page) whileLoading(keys string) {
	p.t.Helper()
	p.setNetwork("slow")
	p.press(keys)
	p.setNetwork("up")
}

// focusOn waits until such an element has the focus, and can be seen to have it.
func (p *page) focusOn(selector, text string) {
	p.t.Helper()
	p.await(`shown(%s, %s).some((e) => e.matches(":focus-visible"))`, selector, text)
	p.inSight(":focus", text)
}

func TestKeysMoveAmongManyTalks(t *testing.T) {
	s := newSite(t)
	w := sample.New(sample.Options{ID: "many"})
	talks := map[int]string{}
	for n := 1; n <= 682; n++ {
		input := fmt.Sprintf("Task %d.", n)
		if n%150 == 0 {
			input += " Deploy it."
		}
		talks[n] = w.Input(input).Talk
		w.Reply("Done.")
	}
	p := s.read(w, "view", "timeline")
	const heading, timeline = ".talk h2", ".tabs [aria-current=true]"
	open := func(n int) {
		t.Helper()
		p.open(s.link("conversation", "many", "talk", talks[n]))
		p.see(heading, fmt.Sprintf("Talk %d of", n))
	}

	p.see(heading, "Talk 1 of")
	p.whileLoading("kjjjjk")
	p.focusOn(heading, "Talk 4 of")
	p.see(timeline, "Timeline")
	p.click(".waterfall label", "Longest first")
	p.press("j")
	p.focusOn(heading, "Talk 5 of")
	p.click(".neighbours a", "Next talk")
	p.see(heading, "Talk 6 of")
	p.see(timeline, "Timeline")

	// In the list, the focus stays in the list. Only 200 talks are known so far.
	p.click(".entry", "Task 2.")
	p.press("j")
	p.focusOn(".entry[aria-current=true]", "Task 3.")
	p.whileLoading(kb.End)
	p.focusOn(".entry", "Task 682.")
	p.press(kb.Enter + "jk")
	p.see(heading, "Talk 681 of")
	p.focusOn(".entry[aria-current=true]", "Task 681.")
	p.see(timeline, "Timeline")
	p.press(kb.Home)
	p.focusOn(".entry", "Task 1.")

	open(199)
	p.whileLoading("jjj")
	p.focusOn(heading, "Talk 202 of")

	// The filter hides the open talk.
	open(160)
	p.typeAfter("/", "")
	p.whileLoading("deploy" + kb.Enter + "jj")
	p.see(heading, "Talk 450 of")
	p.focusOn(".entry[aria-current=true]", "Task 450.")
	p.press(kb.End)
	p.focusOn(".entry", "Task 600.")
	p.press(kb.Home)
	p.focusOn(".entry", "Task 150.")

	// A narrow screen hides the list, also when the talk chosen is the open one.
	p.do(chromedp.EmulateViewport(320, 640))
	p.click(".list-toggle", "")
	p.click(".entry", "Task 450.")
	p.await(`document.activeElement.matches(%s)`, heading)
	p.press("k")
	p.see(heading+":focus", "Talk 300 of")
}
