package document

import (
	"bytes"
	"strings"
	"testing"

	"github.com/rs/zerolog"

	"parley/query/api"
	"parley/query/internal/access"
	"parley/query/internal/view"
	"parley/query/internal/withhold"
	"parley/shared/auth"
	"parley/shared/sample"
	"parley/shared/store"
	"parley/shared/store/storetest"
	"parley/shared/store/storetest/teststore"
)

// pusher stores the rounds of the conversation c as ingest would.
type pusher struct {
	store      store.Store
	seq, round int64
}

func (p *pusher) push(t *testing.T, instance string, r sample.Round) {
	t.Helper()
	sender := store.Sender{Service: "s", Instance: instance}
	var uploads []store.Upload
	for _, f := range r.Data {
		p.seq++
		uploads = append(uploads, storetest.Upload(sender, store.SessionData, "c", p.seq, string(f.Body)))
	}
	p.round++
	round := storetest.Upload(sender, store.SessionFlow, "c", p.round, string(r.File.Body))
	round.Session = "c"
	round.ThroughSeq = p.seq
	if _, err := p.store.PutFiles(t.Context(), append(uploads, round)); err != nil {
		t.Fatal(err)
	}
	heads, err := p.store.GetHeads(t.Context(), []store.HeadKey{{Sender: sender, Conversation: "c"}})
	if err != nil {
		t.Fatal(err)
	}
	heads[0].Merge(&round.File)
	heads[0].Stage = store.Hot
	if _, err := p.store.PutHeads(t.Context(), heads); err != nil {
		t.Fatal(err)
	}
}

// read returns the document, which must be the same plain and gzipped, and its tag.
func read(t *testing.T, r *access.Reader) (document, tag string) {
	t.Helper()
	v, err := New(nil).Open(t.Context(), r, access.Ref{Selector: api.Selector{Service: "s", Conversation: "c"}})
	if err != nil {
		t.Fatal(err)
	}
	var plain, zipped bytes.Buffer
	if err := v.Write(t.Context(), &plain, view.JSON); err != nil {
		t.Fatal(err)
	}
	if err := v.WriteGzip(t.Context(), &zipped, view.JSON); err != nil {
		t.Fatal(err)
	}
	if unzipped, err := gunzip(zipped.Bytes()); err != nil || !bytes.Equal(unzipped, plain.Bytes()) {
		t.Errorf("the gzipped document differs from the plain one (%v)", err)
	}
	return plain.String(), r.Tag(v.Version)
}

func TestReadersWithDifferentPoliciesShareACacheAndNothingInIt(t *testing.T) {
	const prompt, private = "You keep the launch codes.", "A question from another laptop."
	hide, err := withhold.ParseNames("system_prompt")
	if err != nil {
		t.Fatal(err)
	}
	callers := []struct {
		name  string
		grant *auth.Grant
		hide  withhold.Names
	}{
		{"unrestricted", &auth.Grant{}, withhold.Names{}},
		{"hiding", &auth.Grant{}, hide},
		{"scoped", auth.NewGrant("a only", nil, []string{"a"}), withhold.Names{}},
	}
	p := &pusher{store: teststore.SQLite(t).Store}
	newGate := func(cacheBytes int64) *access.Gate {
		settings := access.Settings{Window: store.Window{Files: 16, Bytes: 1 << 20}, CacheBytes: cacheBytes, AdmissionBytes: 1 << 20, MaxViewBytes: 1 << 30}
		return access.NewGate(p.store, settings, zerolog.Nop(), nil)
	}
	shared := newGate(16 << 20)
	check := func(when string, pushedPrivate bool) {
		t.Helper()
		tagged := map[string]string{}
		// The second pass reads what every caller has put in the cache.
		for range 2 {
			for _, c := range callers {
				got, tag := read(t, shared.Reader(auth.NewCaller(c.grant, auth.Read), auth.Read, c.hide))
				want, wantTag := read(t, newGate(0).Reader(auth.NewCaller(c.grant, auth.Read), auth.Read, c.hide))
				if got != want || tag != wantTag {
					t.Errorf("%s, the %s reader gets another document or tag than without a cache", when, c.name)
				}
				hasPrompt, hasPrivate := strings.Contains(got, prompt), strings.Contains(got, private)
				if hasPrompt != (c.name != "hiding") || hasPrivate != (pushedPrivate && c.name != "scoped") {
					t.Errorf("%s, the %s reader sees the prompt %t, the other laptop %t", when, c.name, hasPrompt, hasPrivate)
				}
				tagged[tag] = c.name
			}
		}
		if len(tagged) != len(callers) {
			t.Errorf("%s, the tags are %v; want one for each reader", when, tagged)
		}
		if shared.Reader(auth.NewCaller(callers[0].grant, auth.Read), auth.Read, callers[0].hide).Cache().Used() == 0 {
			t.Fatalf("%s, nothing is cached", when)
		}
	}

	w := sample.New(sample.Options{ID: "c", SystemPrompt: prompt})
	w.Input("What is here?")
	w.Instructions()
	w.Reply("A README.")
	p.push(t, "a", w.Commit())
	check("at first", false)

	w.Input("And what else?")
	p.push(t, "a", w.Commit())
	check("when the decoded files are reused", false)

	w.Input(private)
	p.push(t, "b", w.Commit())
	check("after another instance has pushed", true)
}
