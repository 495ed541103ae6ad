package leaks

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/url"
	"os"
	"slices"
	"strings"
	"testing"

	"parley/e2e/internal/harness"
	"parley/shared/secrets/secretstest"
	"parley/shared/store"
)

var suite *harness.Suite

func TestMain(m *testing.M) {
	harness.RunTests(m, &suite)
}

// A world is a store with the corpus in it, and the services started on it.
type world struct {
	*corpus
	eye      *eye
	store    harness.Store
	sender   harness.Sender
	tokens   string
	services []harness.Service
}

func TestNoReadShowsAKeyOrHiddenText(t *testing.T) {
	all := newCorpus()
	eye := newEye(all.plants)
	harness.OnEachKind(t, func(t *testing.T, kind harness.Kind) {
		w := &world{corpus: all, eye: eye, store: harness.NewStore(t, kind), sender: harness.NewSender()}
		w.tokens = harness.TempFile(t, "tokens.yaml", `tokens:
  - {name: reader, secret: reader, can: [read]}
  - {name: revealer, secret: revealer, can: [reveal]}
  - {name: stranger, secret: stranger, can: [reveal], instances: ["ci@*"]}`)
		in := w.ingest(t, "--index=false")
		w.push(t, in)

		ordinary := reader{Client: w.query(t, "--tokens-file", w.tokens).WithToken("reader")}
		requests := plan(t, ordinary.Client, w.sender, all.conversations)
		w.judge(t, "a reader before any indexing", ordinary, ordinary.walk(t, requests))
		w.ingest(t)
		w.awaitIndex(t, ordinary)

		// This service is new, so that all in its cache is there for the reader who reveals.
		rules := harness.TempFile(t, "rules.yaml", "rules: []\n")
		q := w.query(t, "--tokens-file", w.tokens, "--secret-rules", rules)
		ordinary.Client = q.WithToken("reader")
		revealer := reader{Client: q.WithToken("revealer"), canReveal: true, reveals: true}
		revealed := revealer.walk(t, requests)
		w.judge(t, "a reader who reveals", revealer, revealed)
		ordinary.cached = revealed
		w.judge(t, "a reader right after that one", ordinary, ordinary.walk(t, requests))
		ordinary.cached = nil

		w.wantRevealRefused(t, ordinary, requests)
		w.wantVerified(t, ordinary)
		w.wantNothingConfirmed(t, ordinary, revealer)
		w.wantFindings(t, ordinary, reader{Client: q.WithToken("stranger")})
		w.wantHidden(t, requests)
		w.wantDefaults(t, requests)
		w.wantRulesApplied(t, ordinary, rules)
		w.wantQuietServices(t, in)
	})
}

func (w *world) ingest(t *testing.T, args ...string) *harness.Ingest {
	in := suite.Ingest(t, w.store, args...)
	w.services = append(w.services, in.Service)
	return in
}

func (w *world) query(t *testing.T, args ...string) *harness.Query {
	q := suite.Query(t, w.store, args...)
	w.services = append(w.services, q.Service)
	return q
}

// elsewhere is a key of another instance, which one token alone is confined to.
var elsewhere = secretstest.GitHub("elsewhere")

func (w *world) push(t *testing.T, in *harness.Ingest) {
	var files []harness.File
	for _, c := range w.conversations {
		files = slices.Concat(files, c.data, c.rounds)
	}
	in.Push(t, w.sender, files...)
	in.Push(t, w.sender, w.beside...)
	in.Push(t, w.sender.As("ci@runner"), harness.Talk("elsewhere", elsewhere).Files()...)
	harness.Equal(t, "the files rejected", in.Send(t.Context(), harness.Transport{}, w.sender.Logs(w.rejected...)).Rejected, int64(len(w.rejected)))
	for _, c := range w.conversations {
		if c.corrupt != 0 {
			w.store.Corrupt(t, w.sender.Service, store.SessionData, c.id, int64(c.corrupt))
		}
	}
}

// get asks /api/v1 about the sender's service, with more names and values in turn.
func (w *world) get(route string, more ...string) request {
	r := request{route: "/api/v1" + route, values: url.Values{"service": {w.sender.Service}}, status: http.StatusOK}
	for pair := range slices.Chunk(more, 2) {
		r.values.Set(pair[0], pair[1])
	}
	return r
}

func (r reader) decode(t *testing.T, req request, v any) {
	t.Helper()
	r.ask(t, []request{req})[0].Want(t, http.StatusOK).Decode(t, v)
}

func (w *world) value(place string) string {
	return w.plants[slices.IndexFunc(w.plants, func(p *plant) bool { return p.place == place })].value
}

func (w *world) awaitIndex(t *testing.T, r reader) {
	for _, req := range []request{w.get("/search", "q", needle), w.get("/usage"), w.get("/secrets")} {
		harness.Eventually(t, req.route+" to catch up", func() bool {
			var page struct{ Behind bool }
			r.decode(t, req, &page)
			return !page.Behind
		})
	}
}

// about keeps the requests for some conversations, and those for none in particular, without their variants.
func about(requests []request, ids ...string) []request {
	return slices.DeleteFunc(slices.Clone(requests), func(r request) bool { return r.variant || r.in != nil && !slices.Contains(ids, r.in.id) })
}

func (w *world) wantRevealRefused(t *testing.T, r reader, requests []request) {
	asked := map[string]bool{}
	r.reveals = true
	for _, req := range requests {
		if strings.HasPrefix(req.route, "/api/v1/") && !req.public && req.status == http.StatusOK && !asked[req.route] {
			asked[req.route] = true
			if detail := r.ask(t, []request{req})[0].Problem(t, http.StatusForbidden); !strings.Contains(detail, "reveal") {
				t.Errorf("%s is refused without the reason: %s", req, detail)
			}
		}
	}
	if detail := r.Get(t, w.get("/export").path()).Problem(t, http.StatusForbidden); !strings.Contains(detail, "reveal") {
		t.Errorf("an export is refused without the reason: %s", detail)
	}
}

func (w *world) wantVerified(t *testing.T, r reader) {
	for _, c := range w.conversations {
		if c.corrupt == 0 {
			r.Verified(t, w.sender, c.id)
			var checked struct{ Problems []string }
			r.decode(t, w.get("/conversations/"+c.id+"/verification"), &checked)
			harness.Equal(t, "the problems of "+c.id, checked.Problems, []string{})
		}
	}
}

// wantNothingConfirmed asks for keys that the reader knows in whole or in part. Each answer
// must be the same as for a guess that is wrong.
func (w *world) wantNothingConfirmed(t *testing.T, r, revealer reader) {
	search := func(guess string) request { return w.get("/search", "q", guess) }
	title := func(guess string) request { return w.get("/conversations", "title", guess) }
	tool := func(guess string) request { return w.get("/search", "q", needle, "tool", guess) }
	graphTitle := func(guess string) request {
		operation, _ := json.Marshal(harness.Vars{ // Strings always encode.
			"query":     `query ($c: ConversationListCondition!, $d: Duration!) { listConversations(condition: $c, duration: $d) { errorReason conversations { conversation } } }`,
			"variables": harness.Vars{"c": w.sender.Condition().With("title", guess), "d": harness.AllTime()},
		})
		return request{route: "listConversations", operation: operation}
	}
	inTitle, inToolName := w.value(inTitle), w.value(inToolName)
	var words []string
	for _, p := range w.plants {
		if p.kind == key {
			words = append(words, longestWord(p.value))
		}
	}
	pieces := []string{inTitle, inTitle[:pieceSize], inTitle[len(inTitle)-pieceSize:], w.value(inLongTitle)[:pieceSize]}
	harness.Equal(t, "the searches that confirm a key", r.confirms(t, search, append(words, w.value(inText))...), nil)
	harness.Equal(t, "the titles that confirm a key", r.confirms(t, title, pieces...), nil)
	harness.Equal(t, "the titles that confirm a key in GraphQL", r.confirms(t, graphTitle, pieces...), nil)
	harness.Equal(t, "the tools that confirm a key", r.confirms(t, tool, inToolName, inToolName[:len(inToolName)-1], strings.ToLower(inToolName)), nil)

	harness.Equal(t, "what is confirmed to a reader who reveals", slices.Concat(
		revealer.confirms(t, search, longestWord(w.value(inText))), revealer.confirms(t, title, pieces[1]), revealer.confirms(t, tool, inToolName), r.confirms(t, graphTitle, "use"),
	), []string{longestWord(w.value(inText)), pieces[1], inToolName, "use"})
}

// longestWord is the most of a value that search takes as one token.
func longestWord(value string) string {
	words := strings.FieldsFunc(value, func(r rune) bool { return strings.ContainsRune("_-+/= \n", r) })
	return slices.MaxFunc(words, func(a, b string) int { return len(a) - len(b) })
}

// confirms returns the guesses whose answers differ from that of a wrong guess of the same
// shape, other than by repeating the guess.
func (r reader) confirms(t *testing.T, ask func(guess string) request, guesses ...string) (confirmed []string) {
	t.Helper()
	wrong := func(guess string) string {
		middle, letter := len(guess)/2, "Q"
		if strings.EqualFold(guess[middle:middle+1], letter) {
			letter = "R"
		}
		return guess[:middle] + letter + guess[middle+1:]
	}
	var requests []request
	for _, guess := range guesses {
		requests = append(requests, ask(guess), ask(wrong(guess)))
	}
	answers := r.ask(t, requests)
	for i, guess := range guesses {
		right, other := answers[2*i], answers[2*i+1]
		if right.Want(t, http.StatusOK); strings.Replace(right.Text(), guess, wrong(guess), 1) != other.Text() {
			confirmed = append(confirmed, guess)
		}
	}
	return confirmed
}

func (w *world) wantFindings(t *testing.T, r, stranger reader) {
	list := func(r reader) map[string][]string {
		var page struct {
			Secrets []struct {
				Fingerprint   string
				Conversations []string
			}
		}
		r.decode(t, w.get("/secrets"), &page)
		found := map[string][]string{}
		for _, s := range page.Secrets {
			found[s.Fingerprint] = s.Conversations
		}
		return found
	}
	harness.Equal(t, "the findings within a narrow scope", list(stranger), map[string][]string{fingerprint(elsewhere): {"elsewhere"}})

	found, faults := list(r), report{}
	for _, p := range w.plants {
		if p.kind != key || p.in == nil || p.place == inCorruptFile {
			continue
		}
		// The indexer reads data files. Of the rounds, only the listed title counts.
		inRounds := slices.ContainsFunc(p.in.rounds, func(f harness.File) bool { return w.eye.look(string(f.Body))[p] != nil })
		if listed := found[fingerprint(p.value)]; (!inRounds || p.place == inTitle) && !slices.Equal(listed, []string{p.in.id}) {
			faults.add("", "%s is listed in %q", p, listed)
		}
	}
	if len(faults) > 0 {
		t.Errorf("the findings:\n%s", faults)
	}
}

// fingerprint takes a private key to be the lines between its first and last, joined, without "+".
func fingerprint(value string) string {
	if lines := strings.Split(strings.TrimSpace(value), "\n"); len(lines) > 2 {
		value = strings.ReplaceAll(strings.Join(lines[1:len(lines)-1], ""), "+", "")
	}
	return harness.Digest([]byte(value))[:16]
}

// wantHidden walks under each name alone and under both. The right to reveal lifts neither.
func (w *world) wantHidden(t *testing.T, requests []request) {
	for _, names := range [][]string{{systemPrompt}, {toolSchemas}, {systemPrompt, toolSchemas}} {
		hide := strings.Join(names, ",")
		q := w.query(t, "--tokens-file", w.tokens, "--hide", hide)
		ordinary := reader{Client: q.WithToken("reader"), hidden: names}
		revealer := reader{Client: q.WithToken("revealer"), hidden: names, canReveal: true, reveals: true}
		some := about(requests, "hidden")
		w.judge(t, "a reader who reveals, under --hide "+hide, revealer, revealer.walk(t, some))
		if len(names) > 1 {
			some = about(requests, "hidden", "bodies", "damaged") // Hiding and masking rewrite the same files.
		}
		w.judge(t, "a reader under --hide "+hide, ordinary, ordinary.walk(t, some))

		var hidden []string
		for _, p := range w.plants {
			if ordinary.hides(p) {
				hidden = append(hidden, p.value)
			}
		}
		search := func(guess string) request { return w.get("/search", "q", guess) }
		harness.Equal(t, "the searches that confirm hidden text under --hide "+hide, revealer.confirms(t, search, hidden...), nil)
	}
}

func (w *world) wantDefaults(t *testing.T, requests []request) {
	some := about(requests, "records")
	open := reader{Client: w.query(t).Client, canReveal: true}
	w.judge(t, "a caller of a service without tokens", open, open.walk(t, some))
	open.reveals = true
	var title struct{ Summary struct{ Title string } }
	open.decode(t, w.get("/conversations/records/outline"), &title)
	harness.Equal(t, "what that caller gets with reveal=true", title.Summary.Title, w.value("a session's title"))

	off := reader{Client: w.query(t, "--tokens-file", w.tokens, "--secrets", "off").WithToken("reader"), unmasked: true}
	w.judge(t, "a reader under --secrets off", off, off.walk(t, some))
}

// wantRulesApplied adds a rule and an exception, while the view is in the service's cache and the reader's.
func (w *world) wantRulesApplied(t *testing.T, r reader, file string) {
	own, excepted := w.value(ownForm), w.value(inText)
	view := w.get("/conversations/records/view")
	view.yaml = true
	views := slices.Concat(inEachForm(view), inEachForm(w.get("/conversations/records/talk", "id", "talk/1/1")))
	want := func(when string, answers []answer, shown, masked string) {
		for _, a := range answers {
			if !strings.Contains(a.Text(), shown) || strings.Contains(a.Text(), masked) {
				t.Errorf("%s the rules change, %s does not follow them", when, a.request)
			}
		}
	}
	cached := r.ask(t, views)
	want("before", cached, own, excepted)

	harness.Check(t, os.WriteFile(file, fmt.Appendf(nil, "rules: [{name: ours, pattern: '%s[a-z2-7]{24}'}]\nexceptions: [{fingerprint: %q}]\n",
		own[:8], fingerprint(excepted)), 0o600))
	harness.Eventually(t, "the new rules", func() bool {
		return strings.Contains(r.Get(t, w.get("/conversations/records/records/1/1").path()).Text(), marker+"ours ")
	})
	r.cached = cached
	want("after", r.ask(t, views), excepted, own)
}

// wantQuietServices looks at the logs and metrics of every service, after all those reads.
func (w *world) wantQuietServices(t *testing.T, in *harness.Ingest) {
	// Ingest also logs the repair of a corrupt file.
	for _, c := range w.conversations {
		if c.corrupt != 0 {
			in.Push(t, w.sender, c.data[c.corrupt-1])
			in.AwaitLog(t, "corrupt")
		}
	}
	faults := report{}
	for _, s := range w.services {
		for where, text := range map[string]string{"log": s.Log(), "metrics": s.Get(t, "/metrics").Want(t, http.StatusOK).Text()} {
			for p := range w.eye.look(text) {
				if p.kind != plain {
					faults.add(fmt.Sprintf("the %s of %s", where, s.Process), "%s leaks", p)
				}
			}
		}
	}
	if len(faults) > 0 {
		t.Errorf("the services:\n%s", faults)
	}
}
