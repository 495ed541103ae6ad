package web

import (
	"strings"
	"testing"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/network"

	"parley/e2e/internal/harness"
)

// One reader goes through it all, since a provider and a browser are slow to start.
func TestASessionFromATokenToASignOut(t *testing.T) {
	s := newSite(t)
	for _, name := range []string{"ann", "bob"} {
		s.Ingest.Push(t, s.sender.As(name+"@laptop"), harness.Talk(name, "Words of "+name).Files()...)
	}
	o := suite.Site(t, s.Store, harness.Company{
		Directory: harness.Directory{Accounts: map[string]harness.Account{"ann": harness.Member("ann", "leads")}},
		People:    `people: [{name: ann@example.com, team: a, instances: ["ann@*"]}, {name: bob@example.com, team: a, instances: ["bob@*"]}]`,
		Tokens: `tokens: [{name: finance, secret: ` + secretOf("finance") + `, can: [usage]}]
rules:
  - {group: leads, can: [reveal], reach: own}
  - {group: leads, can: [read], reach: team}
  - {group: leads, can: [usage], reach: all}`,
	})
	link := func(params ...string) string { return strings.Replace(s.link(params...), s.Query.URL, o.URL, 1) }
	bobs := link("instance", "bob@laptop", "conversation", "bob")

	// Signing in forgets a remembered token, which would outrank the session.
	p := visit(t, bobs, o.Provider.Issuer)
	p.click(".check", "Remember")
	p.click("[name=token]", "")
	p.useToken("finance")
	p.click("button", "Enter another token")
	p.signIn("ann")
	p.see("main", "Words of bob")

	// She may read more than she may reveal, and see more usage than she may read.
	p.click("button", "Reveal secrets")
	p.see(".notice", "can reveal secrets only in their own conversations.")
	p.see("main", "Words of bob")
	p.miss(".revealing", "")
	p.open(link("page", "usage", "days", "all", "instance", "absent"))
	p.see("main", "No model calls")
	p.miss(".scope", "")

	// The session ends, which the look for a new round finds out.
	p.open(bobs)
	p.click(".input .stamp", "")
	p.see(selected, "Words of bob")
	step := p.url()
	command(p, network.ClearBrowserCookies, cdp.Empty{})
	p.see("h1", "Your session has ended")
	p.miss("body", "Words of bob")
	p.signIn("ann")
	p.see(selected, "Words of bob")
	harness.Equal(t, "where the sign-in ends", p.url(), step)

	p.open(link("page", "search", "q", "words", "instance", ""))
	eval[bool](p, `((real) => window.fetch = (url, init) => {
		if (url !== "auth/logout") return real(url, init);
		window.fetch = real;
		return Promise.reject(new TypeError("offline"));
	})(fetch), true`)
	p.click("button", "Sign out")
	p.see("[role=alert]", "You are still signed in", "cannot be reached")
	p.click("[role=alert] button", "Try again")
	p.see("h1", "Sign in to Parley")
	harness.Equal(t, "the link after signing out", p.url(), o.URL+"/")

	p.back()
	p.await("location.href === %s", step)
	p.see("h1", "Sign in to Parley")
}
