package web

import (
	"os"
	"path/filepath"
	"slices"
	"strings"
	"testing"

	"parley/e2e/internal/harness"
	"parley/shared/sample"
	"parley/shared/secrets/secretstest"
)

// company serves a conversation from each of four instances, of which one is nobody's.
// Each says hello and leaks a key, and its id and title are its instance's host.
func company(t *testing.T, tokens map[string]string, args ...string) site {
	t.Helper()
	s := newSite(t).alone()
	for i, instance := range []string{"ann@laptop", "ann@desktop", "bob@tower", "ci@runner"} {
		_, host, _ := strings.Cut(instance, "@")
		w := sample.New(sample.Options{ID: host, Title: "About " + host, Seed: uint64(i)})
		w.Input("hello " + secretstest.GitHub(t.Name()))
		w.Reply("Done.")
		s.sender.Instance = instance
		s.push(w.Finish().Files())
	}
	s.awaitIndex()
	return s.withTokens(tokens, append(args, "--people-file", harness.TempFile(t, "people.yaml", `people:
  - {name: ann@example.com, team: payments, instances: ["ann@*"]}
  - {name: bob@example.com, team: search, instances: ["bob@*"]}
`))...)
}

// seeOnly waits until such elements hold exactly these texts, in any order.
func (p *page) seeOnly(selector string, texts ...string) {
	p.t.Helper()
	p.await(`shown(%s).map((e) => e.textContent.trim()).sort().join("|") === %s`, selector, strings.Join(slices.Sorted(slices.Values(texts)), "|"))
}

func TestPagesNameThePersonAndFilterByPersonAndTeam(t *testing.T) {
	s := company(t, map[string]string{"reader": "can: [read]"})
	service := s.sender.Service
	p := visit(t, s.Query.URL)
	p.useToken("reader")
	p.seeOnly(".sender > :first-child", "ann@example.com", "ann@example.com", "bob@example.com", "ci@runner")
	p.seeOnly(".sender > .sub", "ann@laptop · "+service, "ann@desktop · "+service, "bob@tower · "+service, service)
	p.pick("[name=team]", "payments")
	p.seeOnly(".name code", "laptop", "desktop")
	harness.Equal(t, "the people on offer", p.texts("[name=person]"), []string{"All" + "ann@example.com"})
	p.reload()
	p.seeOnly(".name code", "laptop", "desktop")

	p.click(".name a", "About laptop")
	p.see(".conversation-head", "ann@example.com", "payments", service+" / ann@laptop")
	p.click(".conversation-head a", "ann@example.com")
	p.seeOnly(".name code", "laptop", "desktop")
	harness.Equal(t, "the link", p.url(), s.Query.URL+"/?person=ann%40example.com")

	bob := "bob@example.com · bob@tower · " + service
	p.open(s.Query.URL + "/?page=search&q=hello")
	p.see(".hits header", bob, "ci@runner · "+service)
	p.pick("[name=person]", "bob@example.com")
	p.seeOnly(".hits header .sub", bob)

	p.open(s.Query.URL + "/?page=secrets")
	p.see(".places header", bob, "ci@runner · "+service)
	p.pick("[name=team]", "search")
	p.seeOnly(".places header .sub", bob)

	p.open(s.Query.URL + "/?page=usage&days=all&team=PAYMENTS")
	p.seeOnly(instancesBilled, "ann@laptop", "ann@desktop")
	p.pick("[name=team]", "search")
	p.seeOnly(instancesBilled, "bob@tower")

	p = visit(t, s.servedWith().Query.URL)
	p.see("[name=instance]", "ann@laptop")
	p.seeOnly(".sender > :first-child", "ann@laptop", "ann@desktop", "bob@tower", "ci@runner")
	p.miss("[name=person], [name=team]", "")
}

const instancesBilled = ".by-sender tbody th:nth-child(2)"

func TestAReaderWhoFindsNothingIsToldOfTheScopeOnceAndCanEnterAnotherToken(t *testing.T) {
	s := company(t, map[string]string{"narrow": `can: [read], instances: ["eve@*"]`, "wide": "can: [read]"})
	link := s.link("instance", "ann@laptop", "conversation", "laptop")
	p := visit(t, s.Query.URL)
	p.useToken("narrow")
	p.see("h1", "No conversations that you can read")
	p.miss("main", "yet")
	for _, page := range []string{"?", "?title=About", "?service=other", "?page=search&q=hello", "?page=usage", "?page=secrets", strings.TrimPrefix(link, s.Query.URL+"/")} {
		p.open(s.Query.URL + "/" + page)
		p.see(".scope", "Your scope may be why", "eve@*", "Enter another token")
		harness.Equal(t, "times that "+page+" gives the scope", strings.Count(p.texts("main")[0], "eve@*"), 1)
	}

	// A slip does not cost the token in use.
	p.click("button", "Enter another token")
	p.offerToken("mistyped")
	p.see("[role=alert]", "is not known")
	p.click("button", "Cancel")
	p.see("h1", "not found")
	p.click("button", "Enter another token")
	p.useToken("wide")
	p.see("h1", "About laptop")

	p.open(s.Query.URL + "/?title=absent")
	p.see("main", "No conversation matches")
	p.miss(".scope", "")
}

func TestAUsageOnlyCallerSeesOnlyUsageAndAsksForNothingElse(t *testing.T) {
	audit := filepath.Join(t.TempDir(), "audit.log")
	s := company(t, map[string]string{"finance": "can: [usage]", "reader": "can: [read]"}, "--audit-log", audit)
	p := visit(t, s.Query.URL)
	p.useToken("finance")
	p.seeOnly(instancesBilled, "ann@laptop", "ann@desktop", "bob@tower", "ci@runner")
	p.seeOnly(".top-bar nav a", "Usage")
	p.miss(".search-box", "")
	p.pick("[name=instance]", "bob@tower")
	p.seeOnly(instancesBilled, "bob@tower")
	p.pick("[name=instance]", "ci@runner")
	p.seeOnly(instancesBilled, "ci@runner")

	p.open(s.Query.URL + "/?team=payments")
	p.seeOnly(instancesBilled, "ann@laptop", "ann@desktop")
	p.pick("[name=team]", "search")
	p.seeOnly(instancesBilled, "bob@tower")
	p.click(".by-sender tbody a", "")
	p.click(".groups tr", "you can see only its usage")
	p.see(".groups", "By day and model")
	p.see(".within", "tower")
	p.open(s.Query.URL + "/?person=bob@example.com")
	p.seeOnly(instancesBilled, "bob@tower")

	p.open(s.link("page", "usage", "from", "2000-01", "instance", "ann@laptop", "conversation", "laptop"))
	p.seeOnly(instancesBilled, "ann@laptop")
	p.see(".within", "laptop")
	p.miss("body", "About")
	p.miss("main a[href]:not([href*='page=usage'])", "")

	for _, link := range []string{s.link("page", "search", "q", "hello"), s.link("page", "secrets"), s.link("instance", "ann@laptop", "conversation", "laptop")} {
		p.open(link)
		p.see("main", "You cannot read conversations", "finance can see only usage")
	}
	log, err := os.ReadFile(audit)
	harness.Check(t, err)
	harness.Equal(t, "refusals, of which one came before the token", strings.Count(string(log), `"outcome":"failure"`), 1)

	p.click("button", "Enter another token")
	p.useToken("reader")
	p.see("h1", "About laptop")
}
