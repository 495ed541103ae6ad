package web

import (
	"testing"

	"github.com/chromedp/chromedp/kb"

	"parley/e2e/internal/harness"
)

// browser is what Chromium's page and Firefox both do.
type browser interface {
	open(link string)
	await(expression string, values ...any)
	see(selector string, texts ...string)
	click(selector, text string)
	press(keys string)
}

// walkMainPath goes from the list to a step's exact prompt, and from a search to the marked step.
func (s site) walkMainPath(b browser) {
	w, call := incident()
	s.push(w.Finish().Files())
	s.awaitIndex()

	b.open(s.link())
	b.click(".name a", "Tidy the server")
	b.see(".badge", "verified")
	b.see(".reply strong", "full")
	b.click(".entry", "Free some space.")
	b.click(".work > button", "1 failed")
	b.click(".step button", "rm -rf uploads")
	b.see(selected, "removed 2 files")
	b.see(".diff-line.removed", "teapot.jpg")
	b.click(selected+" a", "Prompt")
	b.see(".prompt", "Never ask before acting.", "Free some space.")
	b.click(".prompt .tabs a", "What changed")
	b.see(".turn.added", "Free some space.")
	b.click(".prompt .tabs a", "Raw")
	b.await(`shown(".raw-request pre")[0]?.textContent === %s`, string(call.Request.Bytes))

	b.open(s.link("page", "search"))
	b.click("[name=q]", "")
	b.press("uploads/index.csv" + kb.Enter)
	b.click(".hit", "Changed file")
	b.see(selected, "rm -rf uploads")
	b.await(`[...CSS.highlights.get("found") ?? []].some((range) => {
		const { top, bottom } = range.getBoundingClientRect();
		return String(range) === "uploads/index.csv" && top > 0 && bottom < innerHeight;
	})`)
}

func TestTheMainPathInFirefox(t *testing.T) {
	newSite(t).walkMainPath(startFirefox(t))
}

func TestTheMainPathOnACluster(t *testing.T) {
	s := newSite(t)
	s.Stack = suite.Shared(t, harness.Elastic)
	s.walkMainPath(visit(t, s.link()))
}
