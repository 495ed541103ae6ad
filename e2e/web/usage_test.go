package web

import (
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"testing"
	"time"

	"parley/e2e/internal/harness"
	"parley/shared/format/sessiondata"
	"parley/shared/sample"
)

// priced serves and indexes a conversation of two talks. The first is one call at
// 18:45 UTC on 10 March, which is the next day in the browser's zone. The second is
// two days later, and has a call of every sort.
func priced(t *testing.T) site {
	t.Helper()
	const prices = `prices: [{model: "example-*", in: 3, out: 15, cacheRead: 0.30, cacheWrite: 3.75}]`
	s := newSite(t).servedWith("--prices-file", harness.TempFile(t, "prices.yaml", prices))
	w := sample.New(sample.Options{ID: "spend", Title: "Spend", Start: time.Date(2026, 3, 10, 18, 45, 0, 0, time.UTC)})
	w.Input("A little.")
	w.Call(sample.Turn{
		Reasoning: "Briefly.", Text: "Done.", Between: w.Cut,
		Usage: sessiondata.Tokens{In: 200, Out: 159, CacheRead: 5000, CacheWrite: 1000},
	})
	w.Wait(48 * time.Hour)
	w.Input("A lot.")
	w.Call(sample.Turn{Text: "Dear.", Usage: sessiondata.Tokens{In: 1_000_000, Out: 100_000}})
	w.Call(sample.Turn{Text: "Local.", Model: "homemade", Usage: sessiondata.Tokens{In: 700, Out: 30}})
	w.Call(sample.Turn{Text: "Cut off", Unfinished: true, Usage: sessiondata.Tokens{In: 100, Out: 1}})
	s.push(w.Finish().Files())
	s.awaitIndex()
	return s
}

func (p *page) rows(table string) []string {
	p.t.Helper()
	p.see(table)
	return eval[[]string](p, `shown(%s).map((row) => [...row.cells].map((cell) => cell.textContent).join("|"))`, table+" :is(tbody, tfoot) tr")
}

func TestCostIsEstimatedForEachCallTalkConversationAndRow(t *testing.T) {
	p := visit(t, priced(t).link())
	p.see(".billed", "1.1M", "4.50+")
	p.see(".billed[title*='No price is set for homemade']")
	p.click(".name a", "Spend")
	p.see(".conversation-head", "1M tokens in, 100.2K out · est. cost 4.50+ · 1 call unknown")
	p.see(".talk > .facts", "6.2K tokens in, 159 out · est. cost 0.0082")
	p.see(".talk > .facts [title*='Estimated cost: 0.008235,']")
	p.click(".reply a", "Prompt")
	p.see(".prompt header", "est. cost 0.0082")
	p.back()

	p.click(".entry", "A lot.")
	p.see(".talk > .facts", "est. cost 4.50+ · 1 call unknown")
	p.click(".work > button", "")
	p.see(".call-line", "est. cost")
	harness.Equal(t, "calls", p.texts(".call-line .tokens"), []string{
		"1M tokens in, 100K out · est. cost 4.50", "700 tokens in, 30 out · no price",
		"100 tokens in, output unknown · est. cost 0.00030+",
	})
}

func TestTheUsagePageSumsByDayInAZoneAndBySenderAndModel(t *testing.T) {
	s := priced(t)
	p := visit(t, s.link("page", "usage"))
	p.see(".totals", "Estimated cost4.50+", "Model calls3 and 1 unknown")
	p.see(".notice", "No price is set for homemade.", "The output of 1 unfinished call is unknown.")
	sender := s.sender.Service + "|" + s.sender.Instance
	harness.Equal(t, "senders", p.rows(".by-sender"), []string{
		sender + "|example-large|4.50+|2|1|1,000,300|5,000|1,000|100,159",
		sender + "|homemade|no price|1|0|700|0|0|30",
		"Total|4.50+|3|1|1,001,000|5,000|1,000|100,189",
	})
	p.see(`[role=img][aria-label^="Estimated cost by day. The highest is at least 4.50, on 13 Mar 2026."]`)
	const height = `Math.round(100 * shown(%s)[0].offsetHeight / shown(".bars")[0].clientHeight)`
	harness.Equal(t, "percent of an axis that ends at 6", eval[int](p, height, `[data-day="2026-03-13"] i`), 75)
	p.click(".by-day button", "")
	harness.Equal(t, "days", p.rows(".by-day table"), []string{
		"11 Mar 2026|0.0082|1|0|200|5,000|1,000|159", "13 Mar 2026|4.50+|2|1|1,000,800|0|0|100,030",
	})

	// A range ends with its last day in the zone, not in UTC.
	p.pick("[type=date][name=to]", "2026-03-10")
	p.see("main", "No model calls in this range")
	p.pick("[name=timezone]", "UTC")
	p.see(".totals", "Estimated cost0.0082")
	p.click(".choices a", "Tokens")
	p.reload()
	p.see(`[role=img][aria-label^="Tokens by day. The highest is 6.4K, on 10 Mar 2026."]`)
	p.miss(".notice", "")
}

func TestAConversationIsReadThoughItsUsageCannotBe(t *testing.T) {
	s := priced(t)
	target, err := url.Parse(s.Query.URL)
	harness.Check(t, err)
	forward := httputil.NewSingleHostReverseProxy(target)
	proxy := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		if strings.HasSuffix(r.URL.Path, "/usage") {
			w.WriteHeader(http.StatusServiceUnavailable)
			return
		}
		forward.ServeHTTP(w, r)
	}))
	t.Cleanup(proxy.Close)

	p := visit(t, strings.Replace(s.link(), s.Query.URL, proxy.URL, 1))
	p.see("main", "Tokens and cost could not be read: The server answered 503.")
	p.click(".name a", "Spend")
	p.see(".conversation-head", "cost unavailable")
	p.see(".reply", "Done.")
	p.see(".talk > .facts", "as recorded")
	harness.Equal(t, "the talk's tokens", p.texts(".talk .tokens"), []string{"6.2K tokens in, 159 out"})
	p.click(".top-bar a", "Usage")
	p.see("[role=alert]", "503")
}
