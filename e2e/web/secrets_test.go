package web

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"strings"
	"sync/atomic"
	"testing"

	"github.com/chromedp/chromedp/kb"

	"parley/e2e/internal/harness"
	"parley/query/api"
	"parley/shared/sample"
	"parley/shared/secrets/secretstest"
)

func markerOf(key string) string {
	return fmt.Sprintf("[secret: github-pat %s]", harness.Digest([]byte(key))[:4])
}

// leak is a conversation that has a key in its title, and in each kind of text.
func leak(key string) (*sample.Writer, sample.ToolUse) {
	w := sample.New(sample.Options{Title: "Rotate " + key, Bodies: sample.JoinedBodies})
	w.Input("Use <b>" + key + "</b>.")
	use := w.Use(sample.Tool{
		Name: "Bash", Args: map[string]string{"command": "login " + key}, Result: "welcome\n" + key + "\n",
		Changes: []sample.Change{{Path: ".env", After: "TOKEN=" + key + "\n"}},
	})
	w.Reply("It is " + key + "(https://example.com), in `" + key + "` and C:\\" + key + ".")
	return w, use
}

func TestKeysAreMarkersUntilAReaderWhoMayRevealsThem(t *testing.T) {
	const reader, revealer = "reader-0123456789abcdef", "revealer-0123456789abcdef"
	s := newSite(t).servedWith("--tokens-file", harness.TempFile(t, "tokens.yaml", `tokens:
  - {name: reader, secret: `+reader+`, can: [read]}
  - {name: revealer, secret: `+revealer+`, can: [reveal]}
`))
	key := secretstest.GitHub(t.Name())
	marker := markerOf(key)
	w, use := leak(key)
	p := s.read(w, "step", use.ID, "prompt", "request")
	signIn := func(token string) {
		p.await(`document.activeElement.name === "token"`)
		p.press(token + kb.Enter)
	}
	everywhere := func(within, text string) {
		t.Helper()
		for _, place := range []string{"h1", ".input .plain", selected + " .members", selected + " section > pre", ".diff", ".reply .markdown", ".prompt .turn .plain"} {
			p.see(place+within, text)
		}
	}
	masked := func() {
		t.Helper()
		everywhere(" .marker", marker)
		p.see(".prompt .notice", "Secrets are masked here")
		harness.Equal(t, "the page holds the key", eval[bool](p, "document.documentElement.outerHTML.includes(%s)", key), false)
	}

	signIn(reader)
	masked()
	p.see(".input", "Use <b>"+marker+"</b>.")
	p.see(".reply", "It is "+marker+"(https://example.com), in `"+marker+"` and C:\\"+marker+".")
	p.see(".marker[title*=lacks]")
	p.miss("button", "Reveal secrets")
	p.miss(".prompt", "Withheld by this server")

	p.click("button", "Forget token")
	signIn(revealer)
	masked()
	link := p.url()
	p.click("button", "Reveal secrets")
	p.see(".revealing", "Secrets are revealed")
	everywhere("", key)
	p.miss("body", marker)
	p.miss(".prompt .notice", "masked")
	harness.Equal(t, "the link", p.url(), link)
	harness.Equal(t, "the tab's title holds the key", eval[bool](p, "document.title.includes(%s)", key), false)
	harness.Equal(t, "what is stored", eval[[]string](p, "Object.keys({...localStorage, ...sessionStorage})"), []string{"parley.token"})
	harness.Equal(t, "the browser's cache answers [masked revealed]", eval[[]bool](p, `Promise.all([false, true].map((revealed) =>
		fetch(performance.getEntriesByType("resource").find(({ name }) => name.includes("/outline") && name.includes("reveal=true") === revealed).name,
			{ cache: "only-if-cached", mode: "same-origin" }).then((r) => r.ok, () => false)))`), []bool{true, false})

	// The key goes at once, and does not wait for the masked text to come.
	harness.Equal(t, "the key outlives the click", eval[bool](p,
		`shown(".revealing button")[0].click(), new Promise((done) => setTimeout(done)).then(() => document.body.innerHTML.includes(%s))`, key), false)
	masked()

	p.click("button", "Reveal secrets")
	p.see("h1", key)
	p.click(".brand", "")
	p.see("h1", "Conversations")
	p.back()
	masked()
}

func TestWithSecretsOffNothingIsOfferedOrTakenForAMarker(t *testing.T) {
	s := newSite(t).servedWith("--secrets", "off")
	var me api.Me
	s.Query.Get(t, "/api/v1/me").Want(t, http.StatusOK).Decode(t, &me)
	harness.Equal(t, "the caller", me, api.Me{Name: "anonymous", CanRead: true, CanReveal: true})

	const text = "[secret: github-pat 3f9a]"
	s.Ingest.Push(t, s.sender, harness.Talk("c", text).Files()...)
	p := visit(t, s.link("page", "secrets"))
	p.see(".notice", "--secrets off")
	p.miss(".nothing", "")
	// Within the page, which by now knows that nothing is masked.
	eval[bool](p, `history.pushState(null, "", %s), dispatchEvent(new Event("popstate"))`, s.link("conversation", "c"))
	p.see(".input", text)
	p.miss(".marker, [aria-label^=Reveal]", "")
}

func TestAMarkLeadsToEachPlaceOfAKey(t *testing.T) {
	s := newSite(t)
	key, inBody, loose, inTitle := secretstest.GitHub("step"), secretstest.GitHub("body"), secretstest.GitHub("loose"), secretstest.GitHub("title")
	w, _ := leak(key)
	c := w.Finish()
	s.push(c.Files())
	s.pushBodies("prompted", [2]string{`{"messages":[{"role":"user","content":"Use ` + inBody + `"},{"role":"user","content":"Go on."}]}`, `{}`})
	s.pushLines("stepless", "transcript", []string{`{"id":"r","parts":[{"k":"text","text":"` + loose + `"}]}`}, nil)
	s.Ingest.Push(t, s.sender, harness.Talk("clean", "hello").Files()...)
	titled := sample.New(sample.Options{ID: "titled", Title: "Only " + inTitle})
	titled.Input("Hello.")
	s.push(titled.Finish().Files())
	// Another sender's conversation of the same id has no key.
	twin := s.sender
	twin.Instance = "twin"
	s.Ingest.Push(t, twin, harness.Talk("stepless", "hello").Files()...)

	p := visit(t, s.Query.URL+"/?service="+url.QueryEscape(s.sender.Service))
	p.await(`shown("tbody tr").length === 6 && shown(".found-secrets", "1 secret").length >= 4`)
	p.miss("main", "Not all is scanned")
	harness.Equal(t, "marks", len(p.texts(".found-secrets")), 4)
	p.click(".found-secrets[href*='"+c.ID+"']", "")
	p.see(".key", "github-pat", harness.Digest([]byte(key))[:16])
	harness.Equal(t, "keys of the conversation", len(p.texts(".key")), 1)
	p.click(".key-place", "Result")
	p.see(selected+" section > pre", markerOf(key))
	p.click(".conversation-head .found-secrets", "1 secret")
	p.see(".within", "Rotate [secret:")

	p.open(s.link("page", "secrets"))
	p.see(".pager", "4 keys")
	open := func(conversation, place string) {
		p.click(".key > button", conversation)
		// Back unfolds the keys that were opened before.
		p.click(".key-place[href*='conversation="+conversation+"']", place)
	}
	open("titled", "Title")
	p.see(".conversation-head h1", "Only "+markerOf(inTitle))
	p.back()
	open("prompted", "Prompt")
	p.see(".prompt .turn .marker", markerOf(inBody))
	// A change in the selected step, which has no mark, leaves the prompt's alone.
	p.await(`CSS.highlights.get("found")?.size`)
	harness.Equal(t, "marks in the prompt", eval[bool](p, `Promise.resolve(shown(%s)[0].append("")).then(() => CSS.highlights.get("found").size > 0)`, selected), true)
	p.back()
	open("stepless", "")
	p.see(".record", "No step stands on this record", markerOf(loose))

	p.open(s.link("page", "search", "q", "welcome"))
	p.see(".snippet .marker", markerOf(key))
	p.open(s.link("page", "secrets", "conversation", "clean"))
	p.see(".nothing", "Only known kinds", "parley secrets --find -")
}

func TestFindingsThatFailOrLagOrAreMany(t *testing.T) {
	s := newSite(t)
	s.Ingest.Push(t, s.sender, harness.Talk("c", "hello").Files()...)
	target, err := url.Parse(s.Query.URL)
	harness.Check(t, err)
	var answer atomic.Pointer[api.SecretList]
	routes := http.NewServeMux()
	routes.Handle("/", httputil.NewSingleHostReverseProxy(target))
	routes.HandleFunc("/api/v1/secrets", func(w http.ResponseWriter, _ *http.Request) {
		if answer.Load() == nil {
			w.WriteHeader(http.StatusServiceUnavailable)
		}
		_ = json.NewEncoder(w).Encode(answer.Load()) // The browser may have left.
	})
	front := httptest.NewServer(routes)
	t.Cleanup(front.Close)

	p := visit(t, strings.Replace(s.link(), s.Query.URL, front.URL, 1))
	p.see("main", "Secrets could not be listed")
	p.click(".name a", "")
	p.see(".conversation-head", "secrets unknown")

	answer.Store(&api.SecretList{Secrets: []api.Secret{}, Behind: true, Problems: []string{"a file is damaged"}})
	p.back()
	p.see("main", "a conversation without a mark may hold one")
	p.click("nav a", "Secrets")
	p.see("main", "not scanned yet", "a file is damaged", "No key was found so far")

	var many api.SecretList
	for i := range 1000 {
		many.Secrets = append(many.Secrets, api.Secret{Rule: "github-pat", Fingerprint: fmt.Sprintf("%016x", i), Conversations: []string{"c"}})
	}
	answer.Store(&many)
	p.see(".pager", "The latest 100 of 1,000 keys")
	p.miss(".notice", "")
	for _, shown := range []int{400, 1000} {
		p.click(".pager button", "Show more")
		p.await(`shown(".key").length === %s`, shown)
	}
}
