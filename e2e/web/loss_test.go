package web

import (
	"fmt"
	"os"
	"testing"

	"parley/e2e/internal/harness"
	"parley/shared/sample"
)

func TestADeletedConversationLeavesTheScreen(t *testing.T) {
	s := newSite(t)
	w, call := incident()
	for id, words := range map[string]string{"idle": "private words", "listed": "hello", "found": "needle"} {
		s.Ingest.Push(t, s.sender, harness.Talk(id, words).Files()...)
	}
	remove := func(id string) {
		r := suite.Parley(t, append(s.Store.Args(), "delete", "--service", s.sender.Service, "--conversation", id, "--yes")...)
		harness.Equal(t, "the exit of delete: "+r.Stderr, r.Exit, 0)
	}
	p := s.read(w, "step", call.ID)
	p.see(".badge", "verified")
	p.see(selected+" a", "Prompt")
	// With the poll held back, it is the prompt that finds out.
	eval[bool](p, `((real) => window.fetch = (url, init) => url.includes("conversations?") ? new Promise(() => {}) : real(url, init))(fetch), true`)
	remove("incident")
	eval[bool](p, `shown(%s, "Prompt")[0]?.click(), true`, selected+" a")
	p.see("[role=alert]", "no longer available", "It was deleted")
	for _, words := range []string{"Free some space", "Tidy the server", "verified", "rebuilt"} {
		p.miss("html", words)
	}

	p.open(s.link("conversation", "idle"))
	p.see(".input", "private words")
	remove("idle")
	p.poll("[role=alert]", "It was deleted")
	p.miss("html", "private words")

	p.open(s.link())
	p.see(".conversations", "listed")
	remove("listed")
	p.await(`!shown(".name", "listed").length || !dispatchEvent(new Event("online"))`)

	s.awaitIndex()
	p.open(s.link("page", "search", "q", "needle"))
	p.see(".hit", "needle")
	remove("found")
	// The reader comes back to the tab, each time two minutes later.
	p.await(`shown("main", "No record matches").length || !shown("[aria-busy=true]").length &&
		((later) => (Date.now = () => later) && !document.dispatchEvent(new Event("visibilitychange")))(Date.now() + 120000)`)
}

func TestALostRightIsNamedAndTakesTheWordsAway(t *testing.T) {
	s := newSite(t)
	entry := func(keys string) string {
		return fmt.Sprintf("tokens: [{name: reader, secret: %s, %s}]", secretOf("reader"), keys)
	}
	file := harness.TempFile(t, "tokens.yaml", entry("can: [read, reveal]"))
	s = s.servedWith("--tokens-file", file)
	asReader := s.Query.WithToken(secretOf("reader"))
	grant := func(keys string, inForce func(me map[string]any) bool) {
		harness.Check(t, os.WriteFile(file, []byte(entry(keys)), 0o600))
		harness.Eventually(t, "the edit of the tokens", func() bool {
			var me map[string]any
			asReader.Get(t, "/api/v1/me").Decode(t, &me)
			return inForce(me)
		})
	}
	w := sample.New(sample.Options{Bodies: sample.JoinedBodies})
	w.Input("private words")
	w.Reply("Done.")
	p := s.read(w)
	openPrompt := func() { eval[bool](p, `shown(".reply a", "Prompt")[0]?.click(), true`) }
	p.useToken("reader")
	p.click("button", "Reveal secrets")
	p.see(".revealing")
	p.await(`performance.getEntriesByType("resource").some(({ name }) => name.includes("/talk?") && name.includes("reveal=true"))`)
	grant("can: [read]", func(me map[string]any) bool { return me["can_reveal"] == false })
	openPrompt()
	p.see(".notice", "Secrets are masked for")
	p.miss(".revealing", "")
	p.miss("body", "withheld")

	p.see(".input", "private words")
	grant("can: [read], services: [other]", func(me map[string]any) bool { return me["scope"] != nil })
	p.poll("[role=alert]", "Your rights have changed")
	p.miss("html", "private words")

	grant("can: [read]", func(me map[string]any) bool { return me["can_read"] == true && me["scope"] == nil })
	p.open(s.link("conversation", w.Finish().ID))
	p.see(".reply a", "Prompt")
	grant("can: [usage]", func(me map[string]any) bool { return me["can_read"] == false })
	openPrompt()
	p.see("[role=alert]", "cannot read conversations")
	p.miss("html", "private words")
	p.miss("body", "withheld")
}
