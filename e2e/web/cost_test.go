package web

import (
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp/kb"

	"parley/e2e/internal/harness"
	"parley/shared/format/sessiondata"
	"parley/shared/sample"
)

// spend is a call that costs so much at the prices of spiked.
func spend(id string, cost int64) sample.Turn {
	return sample.Turn{ID: "msg_" + id, Text: "Done.", Usage: sessiondata.Tokens{In: cost * 1000}}
}

// spiked serves a March whose 12th, in the browser's zone, is dear because of one call of a subagent.
// It returns that call, and the prices file.
func spiked(t *testing.T) (s site, cause sample.Call, prices string) {
	t.Helper()
	prices = harness.TempFile(t, "prices.yaml", `prices: [{model: "example-*", in: 1000, out: 0}, {model: kiro, credit: 2}]`)
	s = newSite(t).alone().servedWith("--prices-file", prices, "--people-file",
		harness.TempFile(t, "people.yaml", `people: [{name: ann, team: payments, instances: ["ann@*"]}]`))
	begin := func(id, title string, day int) *sample.Writer {
		w := sample.New(sample.Options{ID: id, Title: title, Start: time.Date(2026, 3, day, 20, 0, 0, 0, time.UTC)})
		w.Input("Begin.")
		return w
	}
	run := func(args ...string) {
		r := suite.Parley(t, append(append(args, "--service", s.sender.Service), s.Store.Args()...)...)
		harness.Equal(t, "the exit of "+args[0]+": "+r.Stderr, r.Exit, 0)
	}
	s.sender.Instance = "bob@tower"
	for _, id := range []string{"old", "erased"} {
		w := begin(id, "Removed", 1)
		w.Call(spend(id, 1))
		s.push(w.Finish().Files())
	}
	run("delete", "--conversation", "erased", "--yes")
	run("sweep", "--delete-after", "0.001s")

	// Over its whole life, this one is the dearest.
	steady := begin("steady", "Steady work", 7)
	for _, id := range []string{"a", "b", "c", "d"} {
		steady.Call(spend(id, 20))
		steady.Wait(24 * time.Hour)
	}
	steady.Call(spend("e", 3))
	s.push(steady.Finish().Files())
	s.pushHeaded("credited", `"kind":"transcript","dialect":"kiro/1","src":"-home-bob-shop/credited.jsonl","stream":"main"`,
		[]string{`{"id":"u","time":"2026-03-05T10:00:00Z","flags":["turn_duration"],"parts":[{"k":"data","data":{"type":"usage_summary","promptTurnSummaries":[{"unit":"credit","usage":0.25}]}}]}`},
		[]string{`{"t":"node","revision":1,"id":"talk","kind":"talk"}`, `{"t":"node","revision":1,"id":"end","kind":"turn.duration","parent":"talk","ref":{"seq":1,"row":1}}`})

	s.sender.Instance = "ann@laptop"
	w := begin("spike", "=Migrate, all", 10)
	w.Call(spend("before", 5))
	w.Wait(24 * time.Hour)
	w.Input("Read everything.")
	starter := spend("starter", 1)
	starter.Tools = []sample.Tool{sample.Agent("Survey the code", "Survey.", func(agent *sample.Stream) {
		agent.Call(spend("small", 2))
		cause = agent.Call(spend("cause", 50))
	})}
	w.Call(starter)
	cut := spend("cut", 3)
	cut.Unfinished = true
	w.Call(cut)
	s.push(w.Finish().Files())
	w.Call(spend("waiting", 1))
	s.push(w.Commit().Data)
	s.awaitIndex()

	fork := begin("fork", "A fork", 10)
	fork.Call(spend("before", 5))
	fork.Call(spend("own", 7))
	s.push(fork.Finish().Files())
	s.awaitIndex()
	return s, cause, prices
}

// seeCosts waits until a table's rows have these first names and costs, in order.
func (p *page) seeCosts(table string, want ...string) {
	p.t.Helper()
	p.await(`shown(%s).map((row) => (row.querySelector(".cut") ?? row.cells[0]).textContent + " " + row.querySelector("td").textContent).join("|") === %s`,
		table+" :is(tbody, tfoot) tr", strings.Join(want, "|"))
}

func TestASpikeInTheChartLeadsToTheCallThatCausedIt(t *testing.T) {
	s, cause, prices := spiked(t)
	usage := s.Query.URL + "/?page=usage&from=2026-03-01&to=2026-03-31"
	p := visit(t, usage)

	p.click(`.bars [data-day="2026-03-12"]`, "")
	p.seeCosts(".groups", "=Migrate, all 57.00+", "Steady work 3.00", "Total 60.00+")
	p.see(".groups", "12 Mar 2026 in Asia/", "ann", "bob@tower")
	p.click(".groups td", "57.00+")
	p.seeCosts(".talks", "Survey the code 52.00", "Read everything. 4.00+", "Calls in no talk yet 1.00", "Total 57.00+")
	p.see(".notice", "Only the calls of 12 Mar 2026", "est. cost 5.00", "lower bound")
	p.see(".conversation-head", "est. cost 62.00+")
	p.reload()
	p.click(".talks a", "Survey the code")
	p.see(".calls tbody tr:first-child", "50.00")
	p.click(".calls tbody a", "")
	p.see(selected+`[data-step="`+cause.ID+`"]`, "est. cost 50.00")

	// The keyboard starts at the highest bar.
	p.open(usage)
	p.see(".bars")
	eval[bool](p, `shown(".chart .choices a").at(-1).focus(), true`)
	p.press(kb.Tab + kb.ArrowLeft + kb.Enter)
	p.seeCosts(".groups", "Steady work 20.00", "A fork 7.00", "=Migrate, all 5.00", "Total 32.00")
	p.click(".groups a", "A fork")
	p.seeCosts(".talks", "Begin. 7.00")
	p.see(".notice", "in neither the total nor the header: 5K tokens in, 0 out · est. cost 5.00")
	p.click(".notice a", "Calls counted elsewhere")
	p.click(".calls tbody a", "")
	p.see(selected, "est. cost 5.00 (counted elsewhere)")

	p.open(usage + "&groupBy=team")
	p.seeCosts(".groups", "(none) 84.50", "payments 69.00+", "(deleted) 1.00", "Total 154.50+")
	p.click(".groups td", "84.50")
	p.seeCosts(".groups", "Steady work 83.00", "old 1.00", "credited 0.50", "Total 84.50")
	p.await(`document.activeElement.matches(".groups") && shown(".groups tbody tr")[0].getBoundingClientRect().bottom < innerHeight`)
	p.click(".filters a", "Clear filters")
	p.see(".groups tr:not(.opens)", "Expired", "Deleted")
	p.catchDownloads()
	p.click("button", "Download CSV")
	p.await("window.saved")
	tool := suite.Parley(t, "usage", "--url", s.Query.URL, "--by", "conversation", "--sort", "cost", "--csv")
	harness.Equal(t, "the CSV", eval[string](p, "saved.text()"), tool.Stdout)
	p.click(".groups .choices a", "Month")
	p.see(`.bars [aria-label^="Mar 2026"][aria-label*="0.25 credits · est. cost 154.50+"]`)

	p.open(s.Query.URL + "/?from=2026-03-12&to=2026-03-12")
	p.see("th", "Cost in range")
	p.seeOnly(".cost", "57.00+", "3.00")
	p.click(".filters a", "Clear filters")
	p.see("th", "Lifetime cost")
	p.pick("[name=project]", "shop")
	p.seeOnly(".conversations :is(.project, .billed)", "shop", "0.25 credits", "0.50")
	p.click(".name a", "")
	p.see(".conversation-head", "project shop", "0.25 credits · est. cost 0.50")
	p.see(".step", "0.25 credits · est. cost 0.50")

	// The next talk's figures bring the new prices, and the header, which asked before, must follow.
	p.open(s.link("conversation", "spike"))
	p.see(".conversation-head", "est. cost 62.00+")
	p.see(".talk > .facts", "est. cost 5.00")
	awaitPrices := func(word string) {
		harness.Eventually(t, "the edit to be read", func() bool { return strings.Contains(s.Query.Get(t, "/api/v1/usage").Text(), word) })
	}
	harness.Rewrite(t, prices, "in: 1000", "in: 2000")
	awaitPrices(`"cost":124,`)
	p.click(".entry", "Read everything.")
	p.see(".talk > .facts", "est. cost 8.00+")
	harness.Equal(t, "the old total is shown", strings.Contains(p.texts(".conversation-head")[0], "62.00"), false)
	p.see(".conversation-head", "est. cost 124.00+")
	p.back()
	p.see(".talk > .facts", "est. cost 10.00")

	harness.Rewrite(t, prices, "in: 2000", "in: dear")
	awaitPrices(`"rejected"`)
	p.click(".conversation-head a", "est. cost")
	p.see(".notice", "An edit of the prices was rejected")
	p.seeCosts(".talks", "Survey the code 104.00", "Begin. 10.00", "Read everything. 8.00+", "Calls in no talk yet 2.00", "Total 124.00+")
}
