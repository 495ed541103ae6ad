package graph

import (
	"bytes"
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/rs/zerolog"

	"parley/query/internal/access"
	"parley/query/internal/withhold"
	"parley/shared/auth"
	"parley/shared/costtest"
	"parley/shared/store"
	"parley/shared/store/storetest"
	"parley/shared/store/storetest/teststore"
)

// newFleet stores n conversations of the service "s", each from an instance of its own,
// and returns a function that answers queries about them. The first has n files.
func newFleet(t testing.TB, n int, title string) func(query string, variables map[string]any) []byte {
	s := teststore.SQLite(t).Store
	heads, sessions, files := make([]store.Head, n), make([]store.Session, n), make([]store.Upload, n)
	now := time.Now().UTC()
	for i := range n {
		from := store.Sender{Service: "s", Instance: fmt.Sprint("dev@host-", i)}
		heads[i] = store.Head{FirstArrival: now, LastArrival: now, Stage: store.Hot}
		heads[i].HeadKey = store.HeadKey{Sender: from, Conversation: fmt.Sprint("c", i)}
		heads[i].Merge(&store.File{Number: int64(n), Session: "s", Time: now.UnixMilli(), Arrived: now, Summary: store.Summary{Title: title}})
		sessions[i] = store.Session{SessionKey: store.SessionKey{Sender: from, Session: "s"}, FirstArrival: now, LastArrival: now}
		files[i] = storetest.Upload(heads[0].Sender, store.SessionFlow, "c0", int64(i+1), "x")
	}
	_, headsErr := s.PutHeads(t.Context(), heads)
	_, sessionsErr := s.PutSessions(t.Context(), sessions)
	if _, err := s.PutFiles(t.Context(), files); err != nil || headsErr != nil || sessionsErr != nil {
		t.Fatal(headsErr, sessionsErr, err)
	}
	reader := access.NewGate(s, access.Settings{}, zerolog.Nop(), nil).Reader(auth.NewCaller(&auth.Grant{}, auth.Read), auth.Read, withhold.Names{})
	g := New(nil, Settings{Zone: time.UTC, ListMaxLimit: 10_000}, zerolog.Nop())
	return func(query string, variables map[string]any) []byte {
		var out bytes.Buffer
		if err := g.Execute(t.Context(), reader, g.Plan(t.Context(), Request{Query: query, Variables: variables}), func(a Answer) error { return a.Write(&out) }); err != nil {
			t.Fatal(err)
		}
		return out.Bytes()
	}
}

const (
	always = `duration: {start: "2000-01-01", end: "2200-01-01", step: DAY}`
	ofS    = `service: {serviceName: "s"}`
	list   = `listConversations(condition: {` + ofS + `}, ` + always + `)`
)

func TestAnAnswerIsBoundedByItsSizeNotTheRequests(t *testing.T) {
	costtest.SkipIfShort(t)
	ask := newFleet(t, 1000, strings.Repeat("t", store.MaxTitleBytes/2))
	refused := func(name, query string, variables map[string]any, words string) {
		t.Helper()
		var answer []byte
		allocated, _ := costtest.Measure(func() { answer = ask(query, variables) })
		if !bytes.Contains(answer, []byte(words)) || allocated > 256<<20 {
			t.Errorf("%s: allocated %d MiB for %d bytes: %.200s", name, allocated>>20, len(answer), answer)
		}
	}
	alias := strings.Repeat("a", 60_000)
	refused("long titles", "{"+aliases(3, list+"{conversations {round}}")+"}", nil, "admissionBytes")
	refused("a row's alias", "{"+list+"{conversations {"+alias+": __typename}}}", nil, "admissionBytes")
	refused("an instance's alias", "{listInstancesByName("+ofS+", "+always+") {"+alias+": name}}", nil, "admissionBytes")
	refused("a file's alias", `{getConversationRawFiles(condition: {`+ofS+`, conversation: "c0"}) {files {`+alias+": seq}}}", nil, "admissionBytes")
	refused("a trace's condition", "query ($t: String) {listConversations(condition: {"+ofS+", title: $t}, "+always+", debug: true) {debuggingTrace {"+aliases(64, "condition")+"}}}",
		map[string]any{"t": strings.Repeat("x", 1<<20)}, "admissionBytes")
	names := make([]any, 100_000)
	for i := range names {
		names[i] = "a"
	}
	refused("a variable in many fields", "query ($f: [ID!]) {"+aliases(300, `getConversationRawFiles(condition: {`+ofS+`, conversation: "c0"}, files: $f) {errorReason}`)+"}",
		map[string]any{"f": names}, "300 costly root fields")

	// This is more than a list may take without a reservation, and less than the limit.
	var answer struct {
		Errors []any
		Data   struct {
			List struct{ Conversations []map[string]string }
		}
	}
	if err := json.Unmarshal(ask("{list: "+list+"{conversations {"+"title"+"}}}", nil), &answer); err != nil {
		t.Fatal(err)
	}
	if rows := answer.Data.List.Conversations; len(answer.Errors) > 0 || len(rows) != 1000 || len(rows[999]["title"]) != store.MaxTitleBytes/2 {
		t.Errorf("%d rows, and the errors %v", len(rows), answer.Errors)
	}
}

func TestRowsAreLaidOutAsTheQuerySays(t *testing.T) {
	ask := newFleet(t, 2, `"}{`)
	got := ask(`query ($no: Boolean!) {
		version: __typename
		l: `+list+` {
			a: conversations { __typename t: title ...f title talks @include(if: $no) again: __typename }
			errorReason
			b: conversations { __typename }
			a: conversations { bashRuns }
		}
		none: listConversations(condition: {service: {serviceName: "z"}}, `+always+`) { conversations { title } }
		one: listConversations(condition: {`+ofS+`, limit: 1}, `+always+`) { conversations { conversation } }
	} fragment f on ConversationRow { conversation round }`, map[string]any{"no": false})
	const row = `{"__typename":"ConversationRow","t":"\"}{","conversation":"c%d","round":2,"title":"\"}{","again":"ConversationRow","bashRuns":null}`
	want := fmt.Sprintf(`{"data":{"version":"Query","l":{"a":[`+row+`,`+row+`],"errorReason":null,`+
		`"b":[{"__typename":"ConversationRow"},{"__typename":"ConversationRow"}]},"none":{"conversations":[]},"one":{"conversations":[{"conversation":"c0"}]}}}`, 0, 1)
	if string(got) != want {
		t.Errorf("got  %s\nwant %s", got, want)
	}
}

func BenchmarkList(b *testing.B) {
	ask := newFleet(b, 20_000, "Sample: merge the retry queue")
	for b.Loop() {
		ask("{"+list+`{errorReason conversations {conversation serviceInstanceId serviceInstanceName title round talks steps streams
			segments unresolved changes linesAdded linesRemoved llmCalls subagents bashRuns from to}}}`, nil)
	}
}
