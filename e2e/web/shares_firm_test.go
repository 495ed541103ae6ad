package web

import (
	"encoding/base64"
	"fmt"
	"maps"
	"net/http"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"

	"parley/e2e/internal/harness"
	"parley/e2e/internal/walk"
	"parley/shared/format/sessiondata"
	"parley/shared/sample"
	"parley/shared/secrets/secretstest"
)

const (
	firmPeople = `people:
  - {name: ann@example.com, team: payments, instances: ["ann@*"]}
  - {name: bob@example.com, team: payments, instances: ["bob@*"], left: true}
  - {name: lee@example.com, team: payments, instances: ["lee@*"]}
  - {name: cat@example.com, team: search, instances: ["cat@*"]}
  - {name: dan@example.com, team: search, instances: ["dan@*"]}
`
	firmRules = `rules:
  - {group: developers, can: [read], reach: own}
  - {group: leads, can: [read], reach: team}
  - {group: finance, can: [usage], reach: all}
  - {group: security, can: [reveal], reach: team}
  - {person: "lee@*", can: [reveal], reach: own}
`
	agent = "Agent"
	// twinID is the conversation and the session of two people, whose words differ.
	twinID = "twin"
)

// A kind is what a mark stands for.
type kind string

const (
	conversation kind = "conv"
	session      kind = "sess"
	title        kind = "title"
	text         kind = "text"
	model        kind = "model"
	key          kind = "key"
	fingerprint  kind = "fingerprint"
	// whose is an instance or a person, and so belongs to several conversations.
	whose kind = "whose"
)

func (k kind) isContent() bool { return k == title || k == text || k == key || k == fingerprint }

// A mark is a word that shows whose data an answer holds.
type mark struct {
	kind   kind
	owners []*owned
}

func (m *mark) in(share []string) bool {
	return slices.ContainsFunc(m.owners, func(o *owned) bool { return slices.Contains(share, o.name) })
}

type marks map[string]*mark

func (m marks) words() []string { return slices.Sorted(maps.Keys(m)) }

// owned is someone's conversation, or else a session that no round names.
type owned struct {
	walk.Conversation
	name, key string
	sender    harness.Sender
	// tokens is a bit of its own, so that a sum says whose calls it counts.
	tokens int64
}

// A firm is a site with two teams, and a sender whom the people file does not know.
type firm struct {
	*harness.Site
	owned []*owned
	marks marks
	// credentials are those that callers hold.
	credentials []string
}

func newFirm(t *testing.T, on harness.Kind, static string) *firm {
	t.Helper()
	f, store := &firm{marks: marks{}}, harness.NewStore(t, on)
	f.setAside(t, store, "annodd", "catodd")
	in := suite.Ingest(t, store)
	for _, name := range []string{"ann", "annelse", "annlone", "anntwin", "bob", "lee", "cat", "catlone", "dan", "dantwin", "bot"} {
		f.push(t, in, name)
	}
	f.Site = suite.Site(t, store, harness.Company{
		People: firmPeople,
		Tokens: firmRules + `tokens: [{name: auditor, sha256: "` + harness.Digest([]byte(static)) + `", can: [reveal]}]`,
		Directory: harness.Directory{Accounts: map[string]harness.Account{
			"ann": harness.Member("ann", "developers"), "lee": harness.Member("lee", "developers", "leads"), "fay": harness.Member("fay", "finance"),
			"dan": harness.Member("dan", "developers", "finance"), "cat": harness.Member("cat", "security"), "sam": harness.Member("sam", "sales"),
		}},
	})
	return f
}

// instanceOf takes the name of a conversation or of a person.
func instanceOf(name string) string { return fmt.Sprintf("%.3s@laptop", name) }

func (f *firm) add(name string) *owned {
	o := &owned{name: name, key: secretstest.GitHub(name), sender: harness.Sender{Service: agent, Instance: instanceOf(name)}, tokens: 1 << len(f.owned)}
	f.owned = append(f.owned, o)
	return o
}

// setAside pushes sessions that cannot be indexed, and which answers therefore name as problems.
func (f *firm) setAside(t *testing.T, store harness.Store, names ...string) {
	t.Helper()
	in := suite.Ingest(t, store, "--index=false")
	for _, name := range names {
		o := f.add(name)
		o.Session = "sess0" + name
		f.marks[o.Session] = &mark{session, []*owned{o}}
		in.Push(t, o.sender, harness.Talk(o.Session, "hello").Data...)
	}
	writer := store.Writer(t)
	tasks, err := writer.DueTasks(t.Context(), time.Now(), 100)
	harness.Check(t, err)
	for i := range tasks {
		tasks[i].SetAside, tasks[i].Due = "it is odd", time.Now().Add(time.Hour)
	}
	_, err = writer.SwapTasks(t.Context(), tasks)
	harness.Check(t, err)
}

// push writes a conversation whose name is its author's and then what is special about it.
func (f *firm) push(t *testing.T, in *harness.Ingest, name string) {
	t.Helper()
	o := f.add(name)
	plant := func(k kind, word string) string {
		if f.marks[word] == nil {
			f.marks[word] = &mark{kind: k}
		}
		f.marks[word].owners = append(f.marks[word].owners, o)
		return word
	}
	own := func(k kind) string { return plant(k, string(k)+"0"+name) }
	plant(whose, o.sender.Instance)
	plant(fingerprint, harness.Digest([]byte(o.key))[:16])
	if person := name[:3] + "@example.com"; strings.Contains(firmPeople, person) {
		plant(whose, person)
	}

	options := sample.Options{Model: own(model), Seed: uint64(len(f.owned)), Bodies: sample.JoinedBodies, SystemPrompt: "Be brief.", Start: time.Now().Add(-time.Hour)}
	switch name[3:] {
	case "twin":
		options.ID, options.Session, options.Title = twinID, twinID, own(title)
	case "lone":
		options.Session = own(session)
	case "else":
		o.sender.Service = "Another agent"
		fallthrough
	default:
		options.ID, options.Session, options.Title = own(conversation), own(session), own(title)
	}
	w := sample.New(options)
	input := w.Input("A " + walk.Needle + " " + own(text) + " here")
	call := w.Call(sample.Turn{Usage: sessiondata.Tokens{In: o.tokens}, Tools: []sample.Tool{sample.Bash("env", "It is "+plant(key, o.key)+" now")}})
	c := w.Finish()
	o.Conversation = walk.Conversation{ID: options.ID, Session: c.Session, Node: input.Talk, Positions: []walk.Position{
		{Seq: int(input.Ref.Seq), Row: int(input.Ref.Row), Record: true, Step: true},
		{Seq: int(call.Request.Ref.Seq), Row: int(call.Request.Ref.Row), Record: true, Step: true, Body: new(string(call.Request.Bytes))},
	}}
	for i, file := range c.Rounds[0].Data {
		o.Data = append(o.Data, harness.DataFile(c.Session, i+1, file.Body).With("asz.file", file.Name))
	}
	if o.ID == "" {
		in.Push(t, o.sender, o.Data...)
		return
	}
	in.PushSample(t, o.sender, c)
	// The list of senders names a rejected file, and so its session.
	rejected := o.Data[0].With("asz.file.digest", harness.Digest(nil))
	harness.Equal(t, "the files rejected", in.Send(t.Context(), harness.Transport{}, o.sender.Logs(rejected)).Rejected, 1)
}

func (f *firm) names() (names []string) {
	for _, o := range f.owned {
		names = append(names, o.name)
	}
	return names
}

func (f *firm) tokens(share []string) (sum int64) {
	for _, o := range f.owned {
		if slices.Contains(share, o.name) {
			sum += o.tokens
		}
	}
	return sum
}

func (f *firm) hold(credential string) string {
	f.credentials = append(f.credentials, credential)
	return credential
}

func (f *firm) awaitIndex(t *testing.T, client harness.Client) {
	t.Helper()
	for _, path := range []string{"/api/v1/search?q=" + walk.Needle, usageRoute, "/api/v1/secrets"} {
		harness.Eventually(t, path+" to catch up", func() bool {
			var page struct{ Behind bool }
			client.Get(t, path).Want(t, http.StatusOK).Decode(t, &page)
			return !page.Behind
		})
	}
}

// plan asks for everyone's conversations, with and without their instance. The other
// variants are of one conversation in each team.
func (f *firm) plan(t *testing.T, client harness.Client) (requests []walk.Request) {
	t.Helper()
	planned := map[string]bool{}
	add := func(r walk.Request) {
		if !planned[identify(r)] {
			planned[identify(r)] = true
			requests = append(requests, r)
		}
	}
	for _, o := range f.owned {
		if o.ID == "" {
			continue
		}
		for _, r := range walk.Plan(t, client, o.sender, []*walk.Conversation{&o.Conversation}) {
			if !r.Variant || r.Values.Has("instance") || o.name == "ann" || o.name == "cat" {
				add(r)
			}
			if r.Values.Has("person") {
				add(r.With("person", o.name[:3]+"@example.com"))
			}
		}
	}
	return requests
}

func identify(r walk.Request) string { return fmt.Sprint(r.Path(), r.Sent, string(r.Operation)) }

// asked returns the conversation that a request names, or nil.
func (f *firm) asked(r walk.Request) *owned {
	for _, o := range f.owned {
		if r.In == &o.Conversation && (r.Operation == nil || strings.Contains(string(r.Operation), `\"`+o.ID+`\"`)) {
			return o
		}
	}
	return nil
}

var (
	anyWord = regexp.MustCompile(`\w+(@\w+(\.com)?)?`)
	// prose is the fields that may repeat what was asked.
	prose = regexp.MustCompile(`"(hint|detail|errorReason|condition|msg|error)":"(\\.|[^"\\])*"|\nHint: .*`)
	// instanceID is how GraphQL spells an instance.
	instanceID = regexp.MustCompile(`\.1_([\w+/]+=*)`)
)

func (f *firm) find(text string) marks {
	for _, id := range instanceID.FindAllStringSubmatch(text, -1) {
		name, _ := base64.StdEncoding.DecodeString(id[1]) // What is no id holds no mark.
		text += " " + string(name)
	}
	found := marks{}
	for _, word := range anyWord.FindAllString(strings.ReplaceAll(text, `\n`, " "), -1) {
		if m := f.marks[word]; m != nil {
			found[word] = m
		}
	}
	return found
}

// read returns the marks in an answer's data, and those in its prose that the request lacks.
func (f *firm) read(a walk.Answer) (data, said marks) {
	said = f.find(strings.Join(prose.FindAllString(a.Text(), -1), " "))
	for word := range f.find(fmt.Sprint(a.Values, string(a.Operation))) {
		delete(said, word)
	}
	return f.find(prose.ReplaceAllString(a.Text(), "") + fmt.Sprint(a.Header)), said
}
