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
	"parley/e2e/internal/walk"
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

		ordinary := reader{Caller: walk.Caller{Client: w.query(t, "--tokens-file", w.tokens).WithToken("reader")}}
		var conversations []*walk.Conversation
		for _, c := range all.conversations {
			conversations = append(conversations, &c.Conversation)
		}
		requests := walk.Plan(t, ordinary.Client, w.sender, conversations)
		w.judge(t, "a reader before any indexing", ordinary, ordinary.Walk(t, requests))
		w.ingest(t)
		w.awaitIndex(t, ordinary)

		// This service is new, so that all in its cache is there for the reader who reveals.
		rules := harness.TempFile(t, "rules.yaml", "rules: []\n")
		q := w.query(t, "--tokens-file", w.tokens, "--secret-rules", rules)
		ordinary.Client = q.WithToken("reader")
		revealer := reader{Caller: walk.Caller{Client: q.WithToken("revealer"), Reveals: true}, canReveal: true}
		revealed := revealer.Walk(t, requests)
		w.judge(t, "a reader who reveals", revealer, revealed)
		wantEachToolMasked(t, revealed)
		ordinary.Cached = revealed
		w.judge(t, "a reader right after that one", ordinary, ordinary.Walk(t, requests))
		ordinary.Cached = nil

		w.wantRevealRefused(t, ordinary, requests)
		w.wantVerified(t, ordinary)
		w.wantNothingConfirmed(t, ordinary, revealer)
		w.wantFindings(t, ordinary, reader{Caller: walk.Caller{Client: q.WithToken("stranger")}})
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
		files = slices.Concat(files, c.Data, c.Rounds)
	}
	in.Push(t, w.sender, files...)
	in.Push(t, w.sender, w.beside...)
	in.Push(t, w.sender.As("ci@runner"), harness.Talk("elsewhere", elsewhere).Files()...)
	harness.Equal(t, "the files rejected", in.Send(t.Context(), harness.Transport{}, w.sender.Logs(w.rejected...)).Rejected, int64(len(w.rejected)))
	for _, c := range w.conversations {
		if c.Corrupt != 0 {
			w.store.Corrupt(t, w.sender.Service, store.SessionData, c.ID, int64(c.Corrupt))
		}
	}
}

// get asks /api/v1 about the sender's service, with more names and values in turn.
func (w *world) get(route string, more ...string) walk.Request {
	r := walk.Request{Route: "/api/v1" + route, Values: url.Values{"service": {w.sender.Service}}, Status: http.StatusOK}
	for pair := range slices.Chunk(more, 2) {
		r.Values.Set(pair[0], pair[1])
	}
	return r
}

func (r reader) decode(t *testing.T, req walk.Request, v any) {
	t.Helper()
	r.Ask(t, []walk.Request{req})[0].Want(t, http.StatusOK).Decode(t, v)
}

func (w *world) value(place string) string {
	return w.plants[slices.IndexFunc(w.plants, func(p *plant) bool { return p.place == place })].value
}

func (w *world) awaitIndex(t *testing.T, r reader) {
	for _, req := range []walk.Request{w.get("/search", "q", needle), w.get("/usage"), w.get("/secrets")} {
		harness.Eventually(t, req.Route+" to catch up", func() bool {
			var page struct{ Behind bool }
			r.decode(t, req, &page)
			return !page.Behind
		})
	}
}

// about keeps the requests for some conversations, and those for none in particular, without their variants.
func about(requests []walk.Request, ids ...string) []walk.Request {
	return slices.DeleteFunc(slices.Clone(requests), func(r walk.Request) bool { return r.Variant || r.In != nil && !slices.Contains(ids, r.In.ID) })
}

func (w *world) wantRevealRefused(t *testing.T, r reader, requests []walk.Request) {
	asked := map[string]bool{}
	r.Reveals = true
	for _, req := range requests {
		if strings.HasPrefix(req.Route, "/api/v1/") && !req.Public && req.Status == http.StatusOK && !asked[req.Route] {
			asked[req.Route] = true
			if detail := r.Ask(t, []walk.Request{req})[0].Problem(t, http.StatusForbidden); !strings.Contains(detail, "reveal") {
				t.Errorf("%s is refused without the reason: %s", req, detail)
			}
		}
	}
	if detail := r.Get(t, w.get("/export").Path()).Problem(t, http.StatusForbidden); !strings.Contains(detail, "reveal") {
		t.Errorf("an export is refused without the reason: %s", detail)
	}
}

// wantEachToolMasked is the control for MCP: each tool comes across a key, even for a caller who may reveal.
func wantEachToolMasked(t *testing.T, answers []walk.Answer) {
	masked := map[string]bool{}
	for _, a := range answers {
		if a.Tool != "" {
			masked[a.Tool] = masked[a.Tool] || a.StatusCode == http.StatusOK && strings.Contains(a.Text(), marker)
		}
	}
	harness.Equal(t, "the tools that show a key's marker", masked, map[string]bool{
		"list_conversations": true, "search": true, "file_history": true, "read_steps": true, "read_prompt": true, "usage": true,
	})
}

func (w *world) wantVerified(t *testing.T, r reader) {
	for _, c := range w.conversations {
		if c.Corrupt == 0 {
			r.Verified(t, w.sender, c.ID)
			var checked struct{ Problems []string }
			r.decode(t, w.get("/conversations/"+c.ID+"/verification"), &checked)
			harness.Equal(t, "the problems of "+c.ID, checked.Problems, []string{})
		}
	}
}

// wantNothingConfirmed asks for keys that the reader knows in whole or in part. Each answer
// must be the same as for a guess that is wrong.
func (w *world) wantNothingConfirmed(t *testing.T, r, revealer reader) {
	search := func(guess string) walk.Request { return w.get("/search", "q", guess) }
	title := func(guess string) walk.Request { return w.get("/conversations", "title", guess) }
	tool := func(guess string) walk.Request { return w.get("/search", "q", needle, "tool", guess) }
	graphTitle := func(guess string) walk.Request {
		operation, _ := json.Marshal(harness.Vars{ // Strings always encode.
			"query":     `query ($c: ConversationListCondition!, $d: Duration!) { listConversations(condition: $c, duration: $d) { errorReason conversations { conversation } } }`,
			"variables": harness.Vars{"c": w.sender.Condition().With("title", guess), "d": harness.AllTime()},
		})
		return walk.Request{Route: "listConversations", Operation: operation}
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
	history := func(guess string) walk.Request { return w.get("/history", "path", guess) }
	harness.Equal(t, "the histories that confirm a key", r.confirms(t, history, w.value("a changed path"), w.value("a deleted path")), nil)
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
func (r reader) confirms(t *testing.T, ask func(guess string) walk.Request, guesses ...string) (confirmed []string) {
	t.Helper()
	wrong := func(guess string) string {
		middle, letter := len(guess)/2, "Q"
		if strings.EqualFold(guess[middle:middle+1], letter) {
			letter = "R"
		}
		return guess[:middle] + letter + guess[middle+1:]
	}
	var requests []walk.Request
	for _, guess := range guesses {
		requests = append(requests, ask(guess), ask(wrong(guess)))
	}
	answers := r.Ask(t, requests)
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

	found, faults := list(r), walk.Report{}
	for _, p := range w.plants {
		if p.kind != key || p.in == nil || p.place == inCorruptFile {
			continue
		}
		// The indexer reads data files. Of the rounds, only the listed title counts.
		inRounds := slices.ContainsFunc(p.in.Rounds, func(f harness.File) bool { return w.eye.look(string(f.Body))[p] != nil })
		if listed := found[fingerprint(p.value)]; (!inRounds || p.place == inTitle) && !slices.Equal(listed, []string{p.in.ID}) {
			faults.Add("", "%s is listed in %q", p, listed)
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
func (w *world) wantHidden(t *testing.T, requests []walk.Request) {
	for _, names := range [][]string{{systemPrompt}, {toolSchemas}, {systemPrompt, toolSchemas}} {
		hide := strings.Join(names, ",")
		q := w.query(t, "--tokens-file", w.tokens, "--hide", hide)
		ordinary := reader{Caller: walk.Caller{Client: q.WithToken("reader")}, hidden: names}
		revealer := reader{Caller: walk.Caller{Client: q.WithToken("revealer"), Reveals: true}, hidden: names, canReveal: true}
		some := about(requests, "hidden")
		w.judge(t, "a reader who reveals, under --hide "+hide, revealer, revealer.Walk(t, some))
		if len(names) > 1 {
			some = about(requests, "hidden", "bodies", "damaged") // Hiding and masking rewrite the same files.
		}
		w.judge(t, "a reader under --hide "+hide, ordinary, ordinary.Walk(t, some))

		var hidden []string
		for _, p := range w.plants {
			if ordinary.hides(p) {
				hidden = append(hidden, p.value)
			}
		}
		search := func(guess string) walk.Request { return w.get("/search", "q", guess) }
		harness.Equal(t, "the searches that confirm hidden text under --hide "+hide, revealer.confirms(t, search, hidden...), nil)
	}
}

func (w *world) wantDefaults(t *testing.T, requests []walk.Request) {
	some := about(requests, "records")
	open := reader{Caller: walk.Caller{Client: w.query(t).Client}, canReveal: true}
	w.judge(t, "a caller of a service without tokens", open, open.Walk(t, some))
	open.Reveals = true
	var title struct{ Summary struct{ Title string } }
	open.decode(t, w.get("/conversations/records/outline"), &title)
	harness.Equal(t, "what that caller gets with reveal=true", title.Summary.Title, w.value("a session's title"))

	off := reader{Caller: walk.Caller{Client: w.query(t, "--tokens-file", w.tokens, "--secrets", "off").WithToken("reader")}, unmasked: true}
	w.judge(t, "a reader under --secrets off", off, off.Walk(t, some))
}

// wantRulesApplied adds a rule and an exception, while the view is in the service's cache and the reader's.
func (w *world) wantRulesApplied(t *testing.T, r reader, file string) {
	own, excepted := w.value(ownForm), w.value(inText)
	view := w.get("/conversations/records/view")
	view.YAML = true
	views := slices.Concat(walk.InEachForm(view), walk.InEachForm(w.get("/conversations/records/talk", "id", "talk/1/1")))
	want := func(when string, answers []walk.Answer, shown, masked string) {
		for _, a := range answers {
			if !strings.Contains(a.Text(), shown) || strings.Contains(a.Text(), masked) {
				t.Errorf("%s the rules change, %s does not follow them", when, a.Request)
			}
		}
	}
	cached := r.Ask(t, views)
	want("before", cached, own, excepted)

	harness.Check(t, os.WriteFile(file, fmt.Appendf(nil, "rules: [{name: ours, pattern: '%s[a-z2-7]{24}'}]\nexceptions: [{fingerprint: %q}]\n",
		own[:8], fingerprint(excepted)), 0o600))
	harness.Eventually(t, "the new rules", func() bool {
		return strings.Contains(r.Get(t, w.get("/conversations/records/records/1/1").Path()).Text(), marker+"ours ")
	})
	r.Cached = cached
	want("after", r.Ask(t, views), excepted, own)
}

// wantQuietServices looks at the logs and metrics of every service, after all those reads.
func (w *world) wantQuietServices(t *testing.T, in *harness.Ingest) {
	// Ingest also logs the repair of a corrupt file.
	for _, c := range w.conversations {
		if c.Corrupt != 0 {
			in.Push(t, w.sender, c.Data[c.Corrupt-1])
			in.AwaitLog(t, "corrupt")
		}
	}
	faults := walk.Report{}
	for _, s := range w.services {
		for where, text := range map[string]string{"log": s.Log(), "metrics": s.Get(t, "/metrics").Want(t, http.StatusOK).Text()} {
			for p := range w.eye.look(text) {
				if p.kind != plain {
					faults.Add(fmt.Sprintf("the %s of %s", where, s.Process), "%s leaks", p)
				}
			}
		}
	}
	if len(faults) > 0 {
		t.Errorf("the services:\n%s", faults)
	}
}
