package web

import (
	"bytes"
	"crypto/rand"
	"encoding/json"
	"fmt"
	"maps"
	"net/http"
	"slices"
	"strings"
	"testing"
	"time"

	"parley/e2e/internal/harness"
	"parley/e2e/internal/walk"
	"parley/shared/secrets/secretstest"
)

// A viewer is a caller, and the conversations that they should get with each right, by name.
type viewer struct {
	walk.Caller
	name, credential     string
	usage, read, reveals []string
}

func (v viewer) String() string { return v.name + " by " + v.credential }

func TestEachPersonSeesExactlyTheirShareAndTheLogSaysWhoSawWhat(t *testing.T) {
	browserPath(t)
	harness.OnEachKind(t, func(t *testing.T, kind harness.Kind) {
		static := rand.Text()
		f := newFirm(t, kind, static)
		var (
			all      = f.names()
			anns     = []string{"ann", "annelse", "annlone", "annodd", "anntwin"}
			dans     = []string{"dan", "dantwin"}
			payments = append([]string{"bob", "lee"}, anns...)
			search   = append([]string{"cat", "catlone", "catodd"}, dans...)
		)
		auditor := viewer{walk.Caller{Client: f.WithToken(static)}, "auditor", "token", all, all, all}
		f.awaitIndex(t, auditor.Client)
		f.hold(static)

		// The page knows nothing of stores, so one of them is enough for the browser.
		var p *page
		if kind == harness.SQLite {
			p = visit(t, f.URL+"/", f.Provider.Issuer)
		}
		signIn := func(account string, usage, read, reveals []string) viewer {
			v := viewer{name: account + "@example.com", credential: "cookie", usage: usage, read: read, reveals: reveals}
			if p == nil {
				v.Client = f.WithSession(f.hold(f.SignIn(t, account)))
				return v
			}
			p.signIn(account)
			v.Client = f.WithSession(f.hold(p.session()))
			f.wantPages(p, v)
			p.click("button", "Sign out")
			return v
		}
		ann := signIn("ann", anns, anns, nil)
		lee := signIn("lee", payments, payments, []string{"lee"})
		fay := signIn("fay", all, nil, nil)
		dan := signIn("dan", all, dans, nil)
		sam := signIn("sam", nil, nil, nil)
		jwt := f.hold(f.Provider.Token(t, "cat", harness.ClientID, time.Hour))
		cat := viewer{walk.Caller{Client: f.WithToken(jwt)}, "cat@example.com", "issuer", search, search, search}
		nobody := viewer{Caller: walk.Caller{Client: f.Client}, credential: "none"}

		// What ann leaves in the caches must not narrow the auditor's answers, nor the auditor's widen anyone's.
		requests := f.plan(t, auditor.Client)
		plain := slices.DeleteFunc(slices.Clone(requests), func(r walk.Request) bool { return r.Variant && !r.Values.Has("instance") })
		walks := []walked{{ann, ann.Walk(t, plain)}, {auditor, auditor.Walk(t, requests)}}
		whole := walks[1].answers
		requests = nil
		for _, a := range whole {
			requests = append(requests, a.Request) // The second pages have the auditor's cursors.
		}
		for _, v := range []viewer{ann, lee, fay, dan, cat} {
			v.Cached = whole
			walks = append(walks, walked{v, v.Walk(t, requests)})
		}
		lee.Reveals = true
		for _, v := range []viewer{lee, sam, nobody} {
			walks = append(walks, walked{v, v.Walk(t, plain)})
		}
		for _, w := range walks {
			f.judge(t, w, whole)
		}

		for _, v := range []viewer{ann, nobody} {
			walks = append(walks, walked{v, v.Ask(t, pasted(requests, f.hold(secretstest.GitHub("pasted")), jwt))})
		}
		lines := harness.ReadAudit(t, f.AuditFile)
		f.judgeLog(t, lines, walks)
		if kind == harness.Elastic {
			wantElasticsearchToSayWhoSaw(t, lines)
		}
	})
}

// wantPages looks at what the page shows in usage, the list, a search and two conversations.
func (f *firm) wantPages(p *page, v viewer) {
	p.t.Helper()
	if v.usage == nil {
		p.see("h1", v.name+" has no access")
		return
	}
	for _, c := range []struct {
		query, ready string
		mark         kind
		share        []string
	}{
		{"?page=usage", ".by-sender", model, v.usage},
		{"?", ".conversations", title, v.read},
		{"?page=search&q=" + walk.Needle, ".hits", text, v.read},
	} {
		if c.share == nil {
			continue
		}
		p.open(f.URL + "/" + c.query)
		p.see(c.ready)
		want := marks{}
		for word, m := range f.marks {
			if m.kind == c.mark && m.in(c.share) {
				want[word] = m
			}
		}
		shown := f.find(eval[string](p, "document.body.innerText"))
		maps.DeleteFunc(shown, func(_ string, m *mark) bool { return m.kind != c.mark })
		harness.Equal(p.t, fmt.Sprintf("what %s is shown at %s", v, c.query), shown.words(), want.words())
	}
	for _, name := range []string{"bob", "cat"} {
		p.open(f.URL + "/?service=" + agent + "&conversation=conv0" + name)
		switch {
		case slices.Contains(v.read, name):
			p.see("main", "text0"+name)
		case v.read == nil:
			p.see("h1", "You cannot read conversations")
		default:
			p.see("main", v.name+" can read only")
			p.miss("body", "text0"+name)
		}
	}
}

// walked is the answers that a viewer got.
type walked struct {
	viewer
	answers []walk.Answer
}

const usageRoute = "/api/v1/usage"

// share returns what the viewer should get by a request, or the status that refuses it.
func (v viewer) share(r walk.Request) (names []string, refusal int) {
	names = v.read
	if slices.Contains([]string{usageRoute, "/api/v1/me", "/api/v1/range", walk.MCP + usageRoute}, r.Route) {
		names = v.usage
	}
	if r.Route == walk.ExportRoute || v.Reveals && strings.HasPrefix(r.Route, "/api/v1/") {
		// Whoever may read more than they may reveal must name their own sender.
		if !slices.Equal(v.reveals, names) && (r.Values.Get("service") == "" || r.Values.Get("instance") != instanceOf(v.name)) {
			names = nil
		} else {
			names = v.reveals
		}
	}
	switch {
	case r.Public || names != nil:
		return names, 0
	case v.name == "":
		return nil, http.StatusUnauthorized
	}
	return nil, http.StatusForbidden
}

// shareOf narrows a share for a title, which usage gives only to those who may read.
func (v viewer) shareOf(m *mark, share []string) []string {
	return slices.DeleteFunc(slices.Clone(share), func(name string) bool { return m.kind == title && !slices.Contains(v.read, name) })
}

// judge holds each answer to the auditor's for the same request, less what is not the viewer's.
func (f *firm) judge(t *testing.T, w walked, whole []walk.Answer) {
	t.Helper()
	reference := map[string]walk.Answer{}
	for _, a := range whole {
		reference[identify(a.Request)] = a
	}
	faults, seen := walk.Report{}, marks{}
	for _, a := range w.answers {
		share, refusal := w.share(a.Request)
		data, words := f.read(a)
		maps.Copy(seen, data)
		maps.Copy(words, data)
		for word, m := range words {
			if word != w.name && (!m.in(w.shareOf(m, share)) || m.kind == key && !m.in(w.reveals) || strings.HasSuffix(a.Route, usageRoute) && m.kind.isContent() && m.kind != title) {
				faults.Add(a.Route, "%s is given away", word)
			}
		}
		if refusal != 0 {
			if a.StatusCode != refusal {
				faults.Add(a.Route, "status %d, want %d", a.StatusCode, refusal)
			}
		} else if full, ok := reference[identify(a.Request)]; ok && !a.Values.Has("cursor") {
			f.compare(w.viewer, share, a, full, faults)
		}
	}
	// The control: the walk comes across all of the viewer's share, and so would across more.
	for word, m := range f.marks {
		owed := m.in(w.read) || m.in(w.usage) && (m.kind == model || m.kind == conversation)
		if m.kind == key || w.Reveals {
			owed = m.in(w.reveals)
		}
		if owed && seen[word] == nil {
			faults.Add("", "%s is nowhere to be seen", word)
		}
	}
	if len(faults) > 0 {
		t.Errorf("%s:\n%s", w.viewer, faults)
	}
}

func (f *firm) compare(v viewer, share []string, a, full walk.Answer, faults walk.Report) {
	asked := f.asked(a.Request)
	if asked != nil && asked.ID == twinID {
		return // Two people have that id, and each is given another conversation than the auditor.
	}
	alone := strings.Contains(a.Route, "{conversation}")
	want := full.StatusCode
	if asked != nil && (alone || a.Route == walk.ExportRoute) && !slices.Contains(share, asked.name) {
		want = http.StatusNotFound
	}
	if a.StatusCode != want || a.Status != walk.AnyStatus && full.StatusCode != a.Status {
		faults.Add(a.Request.String(), "status %d, want %d; the auditor got %d", a.StatusCode, want, full.StatusCode)
	}
	if a.StatusCode != http.StatusOK || (a.Values.Get("limit") == "1" || a.Values.Get("offset") == "1") && !alone {
		return
	}
	if alone && a.Route != walk.FilesRoute && !v.Reveals && !bytes.Equal(a.Body, full.Body) {
		faults.Add(a.Route, "%s is not as the auditor gets it", asked.name)
	}
	got, _ := f.read(a)
	all, _ := f.read(full)
	for word, m := range all {
		if m.kind != key && m.in(v.shareOf(m, share)) && got[word] == nil {
			faults.Add(a.Route, "%s is left out", word)
		}
	}
	if a.Route == usageRoute {
		var mine, theirs struct{ Total struct{ In int64 } }
		_, _ = json.Unmarshal(a.Body, &mine), json.Unmarshal(full.Body, &theirs) // What does not decode has no marks either.
		if want := theirs.Total.In & f.tokens(share); mine.Total.In != want {
			faults.Add(a.Request.String(), "the total is %b, want %b", mine.Total.In, want)
		}
	}
}
