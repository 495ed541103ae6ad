package web

import (
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"parley/e2e/internal/harness"
)

func TestNoAnswerStandsUnderOtherFiltersOrFallsToAFailedReload(t *testing.T) {
	s := newSite(t)
	w, _ := incident()
	s.push(w.Finish().Files())
	s.awaitIndex()
	p := visit(t, s.link())
	for _, screen := range []struct {
		answer, text string
		params       []string
	}{
		{".nothing", "No record matches", []string{"page", "search", "q", "zebra"}},
		{".hits", "uploads", []string{"page", "search", "q", "uploads"}},
		{".hits", "index.csv", []string{"page", "history", "path", "uploads"}},
		{".totals", "Model calls", []string{"page", "usage", "days", "all"}},
		{".nothing", "No key", []string{"page", "secrets"}},
		{".conversations", "Tidy the server", nil},
	} {
		p.open(s.link(append(screen.params, "instance", "")...))
		p.see(screen.answer, screen.text)
		p.see("[name=instance]", s.sender.Instance)
		p.setNetwork("slow")
		p.pick("[name=instance]", s.sender.Instance)
		p.see(".loading")
		p.miss(screen.answer, "")
		p.setNetwork("up")
		p.see(screen.answer, screen.text)
	}

	p.setNetwork("down")
	p.poll("[role=alert]", "may be out of date")
	p.see(".conversations", "Tidy the server")
	p.setNetwork("up")
	gap := harness.Talk("gap", "one", "two", "three")
	s.Ingest.Push(t, s.sender, append(gap.Data, gap.Rounds[2])...)
	p.poll(".name", "2 rounds missing")
	p.miss("[role=alert]", "")
	harness.Equal(t, "marks", len(p.texts(".name .warn")), 1)
}

func TestWhatIsTypedIsAppliedOrSaidNotToBe(t *testing.T) {
	s := newSite(t)
	for id, hour := range map[string]int{"apples": 18, "pears": 19} { // Midnight in the browser's zone is 18:30.
		c := harness.NewChain(id)
		c.Now = time.Date(2026, 2, 28, hour, 0, 0, 0, time.UTC)
		c.Say("ripe " + id)
		c.Round()
		s.Ingest.Push(t, s.sender, c.Files()...)
	}
	s.awaitIndex()
	p := visit(t, s.link())
	only := func(id string) {
		t.Helper()
		p.await(`shown(".name code").map((e) => e.textContent) == %s`, id)
	}
	p.see(".conversations", "apples", "pears")
	p.pick("[name=until]", "2026-02-28")
	only("apples")
	p.click("a", "Clear filters")
	p.await(`!shown("[name=until]")[0].value`)
	p.pick("[name=service]", s.sender.Service)
	p.await(`location.search.includes("service=")`)
	p.pick("[name='active from time']", "00:10")
	p.see(".flaw", "add a date")
	p.pick("[name='active from']", "2026-03-01")
	only("pears")
	p.miss(".flaw", "Not applied")
	p.do(chromedp.Focus("[name=until]"))
	p.press("02")
	p.see(".flaw", "finish the date")

	p.open(s.link("page", "search", "q", "apples"))
	p.see(".hit", "ripe apples")
	eval[bool](p, `shown("main [name=q]")[0].select(), true`)
	p.press("pears")
	p.see("main .search-box button", "Search")
	p.see(".unsent", "This answer is for “apples”")
	p.pick("[name=kind]", "message")
	p.see(".hit", "ripe pears")
	p.miss(".unsent", "")
	p.miss("main .search-box button", "")
}
