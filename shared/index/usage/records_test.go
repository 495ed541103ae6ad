package usage

import (
	"testing"

	"parley/shared/format/sessiondata"
	"parley/shared/store"
)

func TestWhatARecordSaysWasBilled(t *testing.T) {
	turn := func(summaries string) string {
		return `{"id":"t","run":"r","flags":["turn_duration"],"parts":[{"k":"data","data":{"durationMs":1}},{"k":"data","data":{"type":"usage_summary","promptTurnSummaries":[` + summaries + `]}}]}`
	}
	const cached = `{"call":"a","flags":["finished"],"usage":{"in":100,"out":7,"cache_read":60,"cache_write":30}}`
	for _, c := range []struct {
		dialect, record, id string
		want                store.Figures
	}{
		{"claude-code/1", cached, "a", store.Figures{Finished: true, Tokens: store.Tokens{In: 100, Out: 7, CacheRead: 60, CacheWrite: 30}}},
		{"langsmith/1", cached, "a", store.Figures{Finished: true, Tokens: store.Tokens{In: 10, Out: 7, CacheRead: 60, CacheWrite: 30}}},
		{"langsmith/1", `{"call":"a","usage":{"in":5,"out":1,"cache_read":60}}`, "a", store.Figures{Tokens: store.Tokens{CacheRead: 60}}},
		{"claude-code/1", `{"call":"a","flags":["finished"]}`, "a", store.Figures{}},
		{"claude-code/1", `{"call":"a","flags":["finished","synthetic"],"usage":{}}`, "", store.Figures{}},
		{"claude-code/1", `{"call":"a","model":"\u003csynthetic\u003e","usage":{}}`, "", store.Figures{}},
		{"claude-code/1", turn(`{"unit":"credit","usage":1}`), "", store.Figures{}},
		{"kiro/1", turn(`{"unit":"credit","usage":0.1},{"unit":"Credits","usage":2e-1}`), "turn/r/t", store.Figures{Model: "kiro", Finished: true, Credits: 3e8}},
		{"kiro/1", turn(`{"unit":"credit","usage":1},{"unit":"request","usage":1}`), "turn/r/t", store.Figures{Model: "kiro", Credits: 1e9}},
		{"kiro/1", turn(`{"unit":"credit","usage":1e300}`), "turn/r/t", store.Figures{Model: "kiro"}},
		{"kiro/1", turn(``), "", store.Figures{}},
	} {
		reader, err := sessiondata.NewReader([]byte(`{"h":1,"schema":"sd/1","kind":"transcript","src":"s","session":"s","dialect":"` + c.dialect + "\"}\n" + c.record + "\n"))
		if err != nil {
			t.Fatal(err)
		}
		id, got := "no record", store.Figures{}
		for r := range reader.Records() {
			id, got = billed(&reader.Header, r)
		}
		if id != c.id || id != "" && got != c.want {
			t.Errorf("%s %s: %q %+v", c.dialect, c.record, id, got)
		}
	}
}
