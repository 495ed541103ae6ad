package transcript

import (
	"encoding/json"
	"fmt"
	"net/http"
	"net/http/httptest"
	"strings"
	"testing"
	"time"

	"parley/query/api"
	"parley/shared/sample"
)

// talkOf is a document of one talk, of whose data files only the first could be read.
func talkOf(t *testing.T, steps, more string) *api.Document {
	t.Helper()
	doc := new(api.Document)
	check(t, json.Unmarshal([]byte(`{"files":[{"seq":1}],"talks":[{"kind":"talk","steps":1,"children":[`+steps+`]}]`+more+`}`), doc))
	return doc
}

func wantNone(t *testing.T, text string, unwanted ...string) {
	t.Helper()
	for _, words := range unwanted {
		if strings.Contains(text, words) {
			t.Errorf("%q is in:\n%s", words, text)
		}
	}
}

func TestWordsStandUnderWhoSaidThem(t *testing.T) {
	text := transcriptOf(t, talkOf(t, `
		{"kind":"message.external","text":"one","state":"available"}, {"kind":"message.assistant","text":"two"}, {"kind":"tool","name":"three"},
		{"kind":"message.external","text":"four","state":"available"}, {"kind":"tool","name":"five"},
		{"kind":"llm.call","children":[{"kind":"message.synthetic","text":"six"}]}`, ""), 0, false)
	wantInOrder(t, text, "User\n  one\n\nAgent\n  two\n  ▸ three", "User\n  four\n\nAgent\n  ▸ five", "[notice from the runtime]\n    six")
	if n := strings.Count(text, "Agent"); n != 2 {
		t.Errorf("the agent speaks %d times in:\n%s", n, text)
	}
}

func TestAStepSaysWhyItHasNoText(t *testing.T) {
	doc := talkOf(t, `
		{"kind":"message.external","ref":{"seq":2,"row":1}},
		{"kind":"message.assistant","ref":{"seq":1,"row":1},"state":"available"},
		{"kind":"message.assistant","ref":{"seq":1,"row":9}},
		{"kind":"thinking","ref":{"seq":1,"row":2},"state":"redacted","dropped":[{"what":"a video","bytes":9,"why":"too long"},{"what":"reasoning signature"}]},
		{"kind":"tool","ref":{"seq":3,"row":1},"refs":[{"seq":3,"row":1},{"seq":3,"row":2}]},
		{"kind":"tool","text":"ls","ref":{"seq":1,"row":3},"refs":[{},{"seq":1,"row":4}],"failed":true,"result":"a","result_state":"truncated"}`,
		`,"summary":{"problems":["round 2 does not read: sessionflow: cut","round 2: sessionflow: cut"]}`)
	text := transcriptOf(t, doc, 0, false)
	wantInOrder(t, text, "Problem       round 2 cannot be read: cut\nWork", "[data file 2 is missing or unreadable]", "[empty]", "[its record is missing or unreadable]",
		"~ [redacted]", "[the sender dropped a video, 9 bytes: too long]", "[call: data file 3 is missing", "[result: data file 3 is missing", "(failed)", "[result: cut short by the sender]")
	wantNone(t, text, "no result", "signature")
	doc.Expired = &api.Expired{Seq: 2}
	wantInOrder(t, transcriptOf(t, doc, 0, false), "[retention removed data file 2]", "data file 3 is missing")
}

func TestPartsThatTheDocumentLacksAreReadOrNamed(t *testing.T) {
	records := map[string]string{
		"1": `{"k":"text","bytes":3},{"k":"media","media":"image/png","state":"too_large","bytes":2048}`,
		"2": `{"k":"media","media":"image/gif","state":"available","bytes":4}`,
		"4": `{"k":"text","text":"I will clean up."},{"k":"call"},{"k":"call"},{"k":"text","text":"And then."},{"k":"call"}`,
	}
	service := httptest.NewServer(http.HandlerFunc(func(w http.ResponseWriter, r *http.Request) {
		parts, ok := records[strings.TrimPrefix(r.URL.Path, "/api/v1/conversations/c/records/1/")]
		if !ok {
			w.WriteHeader(http.StatusNotFound)
		}
		fmt.Fprintf(w, `{"parts":[%s]}`, parts)
	}))
	defer service.Close()
	doc := talkOf(t, `
		{"kind":"message.external","ref":{"seq":1,"row":1},"text":"see"},
		{"kind":"message.external","ref":{"seq":1,"row":2},"text":"\"R0lGOD\"","state":"available"},
		{"kind":"message.external","ref":{"seq":1,"row":3},"text":"more"},
		{"kind":"tool","name":"A","ref":{"seq":1,"row":4,"block":1}}, {"kind":"tool","name":"B","ref":{"seq":1,"row":4,"block":2}},
		{"kind":"tool","name":"C","ref":{"seq":1,"row":4,"block":4}}, {"kind":"tool","id":"unread","ref":{"seq":1,"row":5,"block":1}},
		{"kind":"message.assistant","ref":{"seq":1,"row":6},"text":"a step"}, {"kind":"tool","id":"spoken","ref":{"seq":1,"row":6,"block":1}}`, "")
	client, err := api.NewClient(api.ClientConfig{URL: service.URL})
	check(t, err)
	check(t, client.ReadParts(t.Context(), api.Selector{Conversation: "c"}, doc))
	text := transcriptOf(t, doc, 0, false)
	wantInOrder(t, text, "see\n  [image/png, 2.0 KiB, dropped by the sender as too large]\n\n", "[image/gif, 4 bytes, not shown]", "more\n  [its record has further parts")
	wantInOrder(t, text, "Agent\n  I will clean up.\n  ▸ A", "▸ B", "\n  And then.\n  ▸ C", "'parley show' prints it, as step unread")
	wantNone(t, text, "R0lGOD", "step spoken", "clean up.\n  And")
}

func TestAChangeIsListedOnceAndACutRecordIsNamed(t *testing.T) {
	text := transcriptOf(t, talkOf(t, `{"id":"a","kind":"tool"},{"id":"b","kind":"tool"}`, `,"workspace_changes":[
		{"step":"a","captured_by":"asz-plugin","changed_files":2,"changes":[{"path":"x.go"},{"path":"y.png","diff":"binary"}]},
		{"step":"a","captured_by":"claude-code","changed_files":1,"changes":[{"path":"x.go"}]},
		{"step":"b","changed_files":400,"changes":[]}]`), 0, false)
	wantInOrder(t, text, "at least 400 files changed", "y.png  (binary)", "x.go", "does not name 400 changed files")
	if strings.Count(text, "x.go") != 1 || strings.Count(text, "does not name") != 1 {
		t.Error(text)
	}
}

func TestAResetAndANewDayComeWhereTheyHappened(t *testing.T) {
	w := sample.New(sample.Options{ID: "c", Start: time.Date(2026, 3, 10, 12, 0, 0, 0, time.Local)})
	w.Input("one")
	w.Use(sample.Bash("npm test", "\x1b[31m1 failed\x1b[0m, \x1b[32m41 passed\x1b[0m"))
	w.Wait(24 * time.Hour)
	w.Reply("late")
	w.Reply("later")
	w.Compact("so far")
	w.Wait(time.Second)
	w.Input("two")
	text := transcriptOf(t, documentOf(t, w.Finish()), 0, false)
	wantInOrder(t, text, "Talk 1  2026-03-10", "User  12:00", "    1 failed, 41 passed\n", "Agent  2026-03-11 12:00", "late", "Agent  12:00", "Context reset  2026-03-11", "so far", "Talk 2")
	wantNone(t, text, "Outside", "epoch")
}
