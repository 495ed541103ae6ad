package web

import (
	"context"
	"io"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"sync/atomic"
	"testing"

	"github.com/chromedp/chromedp/kb"

	"parley/e2e/internal/harness"
)

// secretOf is the secret of a token in these tests' files.
func secretOf(name string) string { return name + "-0123456789abcdef" }

// withTokens serves the site with tokens, each given as its name and then its other keys.
func (s site) withTokens(tokens map[string]string, args ...string) site {
	file := "tokens:\n"
	for name, keys := range tokens {
		file += "  - {name: " + name + ", secret: " + secretOf(name) + ", " + keys + "}\n"
	}
	return s.servedWith(append(args, "--tokens-file", harness.TempFile(s.t, "tokens.yaml", file))...)
}

// offerToken submits the form, whose field must be empty and have the focus.
func (p *page) offerToken(name string) {
	p.t.Helper()
	p.await(`document.activeElement.name === "token" && !document.activeElement.value`)
	p.press(secretOf(name) + kb.Enter)
}

// useToken also waits for the page to open with it.
func (p *page) useToken(name string) {
	p.t.Helper()
	p.offerToken(name)
	p.see(".account", name)
}

func TestALinkAsksForATokenAndThenOpens(t *testing.T) {
	s := newSite(t).withTokens(map[string]string{"reader": "can: [read]", "pusher": "can: [push]", "lapsed": "can: [read], expires: 2020-01-01"})
	w, call := incident()
	p := s.read(w, "step", call.ID, "prompt", "request")
	p.see("h1", "needs a token")
	p.miss("[role=alert]", "")
	p.miss("a", "Sign in")
	for wrong, reason := range map[string]string{"unknown": "is not known", "pusher": "cannot read", "lapsed": "expired at 2020-01-01"} {
		p.offerToken(wrong)
		p.see("[role=alert]", "That token was refused", reason)
	}
	harness.Equal(t, "refused tokens that are kept", eval[int](p, "sessionStorage.length"), 0)
	p.useToken("reader")
	p.see(".prompt", "Never ask before acting.")
	p.reload()
	p.see(".prompt", "Never ask before acting.")
	harness.Equal(t, "the token is in the URL or outlives the tab", eval[bool](p, "location.href.includes(%s) || localStorage.length > 0", secretOf("reader")), false)

	// Back must not bring out of the browser's memory what the token read.
	link := p.url()
	p.open(s.link())
	p.click("button", "Forget token")
	p.see("h1", "needs a token")
	p.back()
	p.await("location.href === %s", link)
	p.see("h1", "needs a token")
}

// front stands before a query service and, once revoked is set, spoils the token of each
// request. It sends a refusal's status at once, and its body for each send on release.
type front struct {
	url     string
	revoked atomic.Bool
	release chan struct{}
}

func newFront(t *testing.T, query string) *front {
	target, err := url.Parse(query)
	harness.Check(t, err)
	f := &front{release: make(chan struct{}, 1)}
	server := httptest.NewServer(&httputil.ReverseProxy{
		FlushInterval: -1,
		Rewrite: func(r *httputil.ProxyRequest) {
			r.SetURL(target)
			if f.revoked.Load() {
				r.Out.Header.Set("Authorization", "Bearer "+secretOf("revoked"))
			}
		},
		ModifyResponse: func(r *http.Response) error {
			if f.revoked.Load() && r.StatusCode == http.StatusUnauthorized {
				r.Body = &heldBody{ReadCloser: r.Body, ctx: r.Request.Context(), release: f.release}
			}
			return nil
		},
	})
	t.Cleanup(server.Close)
	f.url = server.URL
	return f
}

type heldBody struct {
	io.ReadCloser
	ctx      context.Context
	release  chan struct{}
	released bool
}

func (b *heldBody) Read(p []byte) (int, error) {
	if !b.released {
		select {
		case <-b.release:
			b.released = true
		case <-b.ctx.Done():
			return 0, context.Canceled
		}
	}
	return b.ReadCloser.Read(p)
}

// The first refusal takes the page away, which abandons its other requests between their status and their reason.
func TestTheFormKeepsTheReasonThoughOtherRefusalsAreCutShort(t *testing.T) {
	s := newSite(t).withTokens(map[string]string{"reader": "can: [read]"})
	s.Ingest.Push(t, s.sender, harness.Talk("c", "hello").Files()...)
	f := newFront(t, s.Query.URL)
	// The link names no service, so the page shows one only once its last request has ended.
	p := visit(t, f.url+"/?page=search")
	p.offerToken("reader")
	p.see("[name=service]", s.sender.Service)

	eval[int](p, `((json) => {
		Response.prototype.json = function () {
			begun++;
			return json.call(this).finally(() => setTimeout(() => ended++));
		};
		return window.begun = window.ended = 0;
	})(Response.prototype.json)`)
	f.revoked.Store(true)
	const requests = 3 // The senders, and usage by day and by sender.
	p.click(".top-bar a", "Usage")
	p.await("begun === %s", requests)

	// A request that is abandoned before any reason has come must not speak either.
	p.click(".top-bar a", "Secrets")
	p.await("ended === %s && begun === ended + 2", requests)
	p.see("h1", "Secrets")
	f.release <- struct{}{}
	p.await("ended === begun")
	harness.Equal(t, "the form says", p.texts("[role=alert]"), []string{"That token was refused: the token is not known"})
}

func TestARefusedRecordAsksForATokenAndThenOpens(t *testing.T) {
	s := newSite(t).withTokens(map[string]string{"reader": "can: [read]"})
	w, call := incident()
	p := s.read(w, "step", call.ID)
	p.useToken("reader")
	p.see(selected)
	// Only the body is asked for with a bad token, so that no other request can bring up the form.
	eval[bool](p, `((real) => window.fetch = (url, init) =>
		real(url, url.includes("/bodies/") ? { headers: { Authorization: "Bearer lost" } } : init))(fetch), true`)
	p.click(selected+" a", "Prompt")
	p.see("[role=alert]", "That token was refused", "is not known")
	p.useToken("reader")
	p.see(".prompt", "Never ask before acting.")
}

func TestWithheldTextIsNamedAndNeverShown(t *testing.T) {
	const secret = "Never ask before acting."
	w, _ := incident()
	p := newSite(t).servedWith("--hide", "system_prompt,tool_schemas").read(w)
	p.click(".work > button", "")
	p.click(".step button", "System prompt")
	p.see(selected, "Withheld by this server (system_prompt)")
	p.miss("body", secret)

	p.click(".entry", "Free some space.")
	p.see(".reply", "Space is free.")
	p.click(".reply a", "Prompt")
	for _, tab := range [][2]string{{"Request", "[withheld: system_prompt]"}, {"What changed", "withheld, so not compared"}, {"Raw", "after masking"}} {
		p.click(".prompt .tabs a", tab[0])
		p.see(".prompt", tab[1], "Withheld by this server: system_prompt, tool_schemas")
		p.miss("body", secret)
	}
}
