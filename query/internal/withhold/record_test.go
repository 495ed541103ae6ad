package withhold_test

import (
	"encoding/base64"
	"strings"
	"testing"
)

var eachSetting = []string{"system_prompt", "tool_schemas", both}

func TestARecordIsHiddenByItsShape(t *testing.T) {
	// check holds that the word HIDDEN is withheld by the names in by, and by no other.
	check := func(by, kind, record string) {
		t.Helper()
		encoded := base64.StdEncoding.EncodeToString([]byte(`{"type":"tool_addition","a":"HIDDEN"}`))
		record = strings.Replace(record, "BASE64", encoded, 1)
		for _, list := range eachSetting {
			want := by != "" && (strings.Contains(by, list) || list == both)
			for _, stored := range []string{file(kind, record), file(kind, "{}", "damage", record)} {
				served, changed := serve(t, newFilter(t, list), 1, []byte(stored))
				shown := strings.Contains(string(served), "HIDDEN") || strings.Contains(string(served), encoded)
				// After damage, a record that only might be hidden is cut too.
				if (want || !strings.Contains(stored, "damage")) && (changed != want || shown == want) {
					t.Errorf("under %s, changed %v: %s", list, changed, served)
				}
			}
			line, err := newFilter(t, list).Record(t.Context(), 1, 1, []byte(file(kind, record)))
			if err != nil || (string(line) != record) != want {
				t.Errorf("under %s the record alone is %s, %v", list, line, err)
			}
		}
	}
	of := func(part string) string { return `{"id":"a","from":"runtime","parts":[` + part + `]}` }
	unknown := func(text string) string { return of(`{"k":"unknown","data":` + quote(text) + `}`) }
	const (
		surfaced = `{"type":"deferred_tools_delta","surfacedDefinitions":[{"description":"HIDDEN"}]}`
		text     = `{"k":"text","text":"HIDDEN"}`
	)
	check(both, "transcript", of(dataPart(`{"type":"api-request-shape","shape":{"system":"HIDDEN"}}`)))
	check(both, "transcript", unknown(`{"type":"api-request-shape","shape":{"system":"HIDDEN`))
	check(both, "transcript", `{"from":"runtime","flags":[],"parts":[{"k":"media"},`+text+`]}`)
	check(both, "transcript", bodyRecord("a", "request", "HIDDEN", lit("HIDDEN")))
	check(both, "transcript", of(dataPart(`{"type":"prompt_snapshot","systemPrompt":["a"],"tools":[{"description":"HIDDEN"}]}`)))
	check("system_prompt", "transcript", of(dataPart(`{"type":"prompt_snapshot","systemPrompt":["HIDDEN"],"tools":[]}`)))
	check("tool_schemas", "transcript", of(dataPart(`{"type":"deferred_tools_record","entries":["HIDDEN"]}`)))
	check("tool_schemas", "transcript", of(dataPart(surfaced)))
	check("tool_schemas", "transcript", of(`{"k":"text","text":`+quote(surfaced)+`}`))
	check("tool_schemas", "transcript", unknown(`{"attachment":`+surfaced[:len(surfaced)-3]))
	check("tool_schemas", "transcript", unknown(`{"content":[{"tool":{"definition":"HIDDEN"},"type":"tool_addition"}]}`))
	check("tool_schemas", "transcript", of(`{"k":"unknown","encoding":"base64","data":"BASE64"}`))

	check("", "transcript", of(text))
	check("", "transcript", `{"from":"runtime","time":"2026-01-01T00:00:00Z","parts":[`+text+`]}`)
	check("", "transcript", `{"from":"runtime","flags":["notice"],"parts":[`+text+`]}`)
	check("", "transcript", `{"from":"runtime","parts":[`+dataPart(`{"aiTitle":"HIDDEN"}`)+`]}`)
	check("", "workflow_script", `{"from":"runtime","parts":[{"k":"unknown","data":"run(\"tool_addition\", HIDDEN)"}]}`)
	check("", "transcript", of(dataPart(`{"type":"deferred_tools_delta","addedNames":["HIDDEN"],"surfacedDefinitions":[]}`)))
	check("", "transcript", of(`{"k":"result","data":`+surfaced+`}`))
	check("", "transcript", `{"from":"external","parts":[{"k":"text","text":`+quote(surfaced)+`}]}`)
}

func TestADamagedFileWithNothingHiddenIsServedWhole(t *testing.T) {
	stored := unclosed("transcript", `{"id":"a","from":"runtime"}`, "damage", "{}")
	if served, changed := serve(t, newFilter(t, both), 1, []byte(stored)); changed {
		t.Errorf("served %s", served)
	}
}
