package web

import (
	"fmt"
	"io"
	"net/http"
	"net/http/httptest"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/network"
	tab "github.com/chromedp/cdproto/page"
	"github.com/chromedp/chromedp"

	"parley/e2e/internal/harness"
)

// An office is a site with sign-on, where ann and bob each have a conversation with their name as its id.
type office struct {
	*harness.Site
	service string
}

func newOffice(t *testing.T, prefix string, args ...string) office {
	t.Helper()
	s := newSite(t)
	for _, name := range []string{"ann", "bob"} {
		s.Ingest.Push(t, s.sender.As(name+"@laptop"), harness.Talk(name, "Words of "+name).Files()...)
	}
	return office{suite.Site(t, s.Store, harness.Company{
		Prefix: prefix,
		Directory: harness.Directory{Accounts: map[string]harness.Account{
			"ann": harness.Member("ann", "developers"), "bob": harness.Member("bob", "developers"), "sam": harness.Member("sam", "sales"),
		}},
		People: `people: [{name: ann@example.com, instances: ["ann@*"]}, {name: bob@example.com, instances: ["bob@*"]}]`,
		Tokens: `rules: [{group: developers, can: [read], reach: own}]`,
	}, args...), s.sender.Service}
}

// link leads to ann's conversation.
func (o office) link() string { return o.URL + "/?service=" + o.service + "&conversation=ann" }

// beginSignIn needs the provider to ask who it is.
func (p *page) beginSignIn() {
	p.t.Helper()
	p.click("a", "Sign in")
	p.see("h1", "Who are you?")
}

func (p *page) finishSignIn(account string) {
	p.t.Helper()
	p.click("button", account)
	p.see(".top-bar", account+"@example.com")
}

func (p *page) signIn(account string) {
	p.t.Helper()
	p.beginSignIn()
	p.finishSignIn(account)
}

func (p *page) toFront() {
	p.t.Helper()
	command(p, tab.BringToFront, cdp.Empty{})
}

// session is the value of the cookie, which no script can read, or else empty.
func (p *page) session() string {
	p.t.Helper()
	jar, err := chromedp.Call(p.ctx, network.GetCookies, network.GetCookiesParams{})
	harness.Check(p.t, err)
	for _, c := range jar.Cookies {
		if c.Name == harness.SessionCookie {
			return c.Value
		}
	}
	return ""
}

func TestSigningInReturnsToTheLinkAndSigningOutAsksWhoNextTime(t *testing.T) {
	for name, prefix := range map[string]string{"at the root": "", "under a prefix": "/tools/parley"} {
		t.Run(name, func(t *testing.T) {
			o := newOffice(t, prefix)
			link := o.link() + "#a%20b"
			p := visit(t, link, o.Provider.Issuer)
			p.beginSignIn()
			p.click("button", "Decline")
			p.see("body", "access_denied")
			harness.Equal(t, "the session of someone who declined", p.session(), "")

			p.open(o.URL + "/")
			p.open(link)
			p.signIn("ann")
			p.see("main", "Words of ann")
			harness.Equal(t, "where the sign-in ends", p.url(), link)
			harness.Equal(t, "the cookies that a script can read", eval[string](p, "document.cookie"), "")
			for _, q := range o.Replicas {
				q.WithSession(p.session()).Verified(t, harness.Sender{Service: o.service}, "ann")
			}

			// The provider still knows ann, and would sign her in again unasked.
			p.click("button", "Sign out")
			p.see("a", "Sign in")
			harness.Equal(t, "the session after signing out", p.session(), "")
			p.signIn("sam")
			p.see("[role=alert]", "no rule")
			p.click("button", "Sign out")
			p.signIn("bob")
			p.open(o.link())
			p.see("main", "bob@example.com can read only their own conversations")
			p.miss("body", "Words of ann")
		})
	}
}

func TestTwoTabsSignInAtOnceAndEachReturnsToItsLink(t *testing.T) {
	o := newOffice(t, "")
	links := []string{o.link(), o.URL + "/?page=usage"}
	first := visit(t, links[0], o.Provider.Issuer)
	first.beginSignIn()
	second := newTab(first.ctx, t, links[1], first.origins)
	second.toFront()
	second.beginSignIn()
	for i, p := range []*page{first, second} {
		p.toFront()
		p.finishSignIn("ann")
		harness.Equal(t, "where the sign-in ends", p.url(), links[i])
	}
	second.click("button", "Sign out")
	first.toFront()
	first.see("a", "Sign in")
	first.miss("body", "Words of ann")
}

func TestASessionExpiresInTheBrowserAndInACopyOfItsCookie(t *testing.T) {
	const lifetime = 2 * time.Second
	o := newOffice(t, "", "--session-lifetime", lifetime.String())
	p := visit(t, o.link(), o.Provider.Issuer)
	p.beginSignIn()
	p.click("button", "ann")
	p.await("location.href === %s", o.link())

	began := time.Now()
	copied := o.SignIn(t, "ann")
	for _, q := range o.Replicas {
		q.Await(t, "to end the session", func() bool { return q.WithSession(copied).Get(t, "/api/v1/me").StatusCode == http.StatusUnauthorized })
		if lasted := time.Since(began); lasted < lifetime {
			t.Errorf("the session lasted only %s", lasted)
		}
	}
	p.reload()
	p.see("a", "Sign in")
	harness.Equal(t, "the browser's session", p.session(), "")
}

// A foreign page cannot read what it is answered, so the audit log tells.
func TestAForeignPageCanDoNothingWithTheCookie(t *testing.T) {
	o := newOffice(t, "")
	server := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, _ *http.Request) {
		_, _ = io.WriteString(w, "<!doctype html><h1>Elsewhere</h1>")
	}))
	defer server.Close()
	otherPort, otherSite := server.URL, strings.Replace(server.URL, "127.0.0.1", "localhost", 1)
	p := visit(t, o.link(), o.Provider.Issuer, otherPort, otherSite)
	p.signIn("ann")
	p.see("main", "Words of ann")

	// The page itself asks for none of these, so a late request of its own is not taken for one.
	view, graph, logout := o.URL+harness.Sender{Service: o.service}.ViewPath("ann"), o.URL+"/graphql", o.URL+"/auth/logout"
	lines := func() []harness.AuditLine {
		return slices.DeleteFunc(harness.ReadAudit(t, o.AuditFile), func(l harness.AuditLine) bool {
			return !slices.Contains([]string{"view", "graphql", "sign-out"}, l.Event.Action)
		})
	}
	const (
		fetch = `fetch(%s, { credentials: "include", mode: "no-cors" }).catch(() => {})`
		post  = `fetch(%s, { credentials: "include", mode: "no-cors", method: "POST", body: '{"query":"{version}"}' }).catch(() => {})`
		image = `new Image().src = %s`
		form  = `Object.assign(document.body.appendChild(document.createElement("form")), { method: "POST", enctype: "text/plain", action: %s }).submit()`
		link  = `location.href = %s`
	)
	for _, origin := range []string{otherPort, otherSite} {
		for _, try := range [][2]string{{fetch, view}, {image, view}, {post, graph}, {post, logout}, {form, graph}, {form, logout}, {link, view}} {
			p.open(origin + "/")
			before := len(lines())
			p.leaveBy(try[0], try[1])
			harness.Eventually(t, "the request's line", func() bool { return len(lines()) > before })
			if try[0] == form || try[0] == link {
				p.await(`location.href === %s && document.readyState === "complete"`, try[1])
			}
			// Another port is the same site, so the cookie goes with all. From another site it goes only with a link.
			want := http.StatusForbidden
			if origin == otherSite && try[0] != link && try[1] != logout {
				want = http.StatusUnauthorized
			}
			line := lines()[before]
			harness.Equal(t, fmt.Sprintf("from %s, the status and disclosures of "+try[0], origin, try[1]), [2]int{line.HTTP.Response.Status, len(line.Parley.Disclosed)}, [2]int{want, 0})
		}
		// She is still signed in, and a link to the page, as from a chat, opens it.
		p.open(origin + "/")
		p.leaveBy(link, o.link())
		p.see("main", "Words of ann")
	}
}
