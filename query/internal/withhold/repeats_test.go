package withhold_test

import (
	"fmt"
	"strings"
	"testing"

	"parley/query/internal/withhold"
	"parley/shared/costtest"
)

func flaggedText(flag, text string) string {
	return `{"flags":["` + flag + `"],"parts":[{"k":"text","text":` + quote(text) + `}]}`
}

// taught returns a filter that has learned a transcript's records, and holds one of bodies.
func taught(t *testing.T, list string, bodies []byte, records ...string) *withhold.Filter {
	names, _ := withhold.ParseNames(list)
	marks, _ := names.Marks([]byte(file("transcript", records...)), func(int64) bool { return true })
	f := newFilter(t, list)
	f.Learn(marks)
	f.Hold(1, bodies)
	return f
}

func asRequest(text string) string { return `{"role":"user","content":` + quote(text) + `}` }

func requestFile(request string) []byte {
	return []byte(file("provider_body", bodyRecord("q", "request", request, lit(request))))
}

// checkRepeat checks what becomes of a message. In want, @ and # are the two markers.
func checkRepeat(t *testing.T, list, record, message, want string) {
	t.Helper()
	want = asRequest(strings.NewReplacer("@", "[withheld: system_prompt]", "#", "[withheld: tool_schemas]").Replace(want))
	b, err := taught(t, list, requestFile(asRequest(message)), record).Body(t.Context(), 1, 1)
	if string(b.Bytes) != want || (b.Withheld != nil) != (want != asRequest(message)) {
		t.Errorf("masked %v, %v\n got %s\nwant %s", b.Withheld != nil, err, b.Bytes, want)
	}
}

func TestAFlaggedTextIsMaskedWhereARequestRepeatsIt(t *testing.T) {
	var prose strings.Builder
	for i := range 30 {
		fmt.Fprintf(&prose, "Règle%d:\"vérifie\"\n", i)
	}
	for length := 16; length < 200; length++ {
		text := strings.TrimSpace(string([]rune(prose.String())[:length]))
		record := flaggedText("system_prompt", " "+text+"\n")
		checkRepeat(t, both, record, text, "@")
		checkRepeat(t, "system_prompt", record, "é"+text+"é and "+text, "é@é and @")
		checkRepeat(t, both, record, `{"task":`+quote(text)+`}`, `{"task":"@"}`)
		checkRepeat(t, "tool_schemas", record, text, text)
	}
	const rule = "Report what you find, and nothing else."
	checkRepeat(t, both, flaggedText("tool_schemas", rule), "<a>"+rule+"</a>", "<a>#</a>")
	checkRepeat(t, both, flaggedText("system_prompt", rule), "Report what you find, please.", "Report what you find, please.")
	line := strings.Repeat("-", 200)
	checkRepeat(t, both, flaggedText("system_prompt", "Rules\n"+line), line, line)
	// A quotation that ends inside a letter.
	checkRepeat(t, both, flaggedText("system_prompt", strings.Repeat("a", 63)+"é, and more"), strings.Repeat("a", 63)+"è!", "@!")
}

func TestAShortFlaggedTextIsMaskedOnlyWhereItStandsAlone(t *testing.T) {
	record := flaggedText("system_prompt", "user")
	checkRepeat(t, both, record, " user\n", "@")
	checkRepeat(t, both, record, "a\nuser\n<user>user</user>", "a\n@\n<user>@</user>")
	checkRepeat(t, both, record, "the user and the users", "the user and the users")
}

func TestOnlyTheHiddenTextsOfARecordAreSought(t *testing.T) {
	const prompt, tool, other = "You check every link.", "Fetches a page by URL.", "An ordinary message, repeated."
	const name, message = "mcp__browser__fetch_page", prompt + " " + tool + " " + other + " mcp__browser__fetch_page"
	tools := `[{"name":"` + name + `","description":"` + tool + `"}]`
	for _, record := range []string{
		`{"flags":["system_prompt","tool_schemas"],"parts":[` + dataPart(`{"systemPrompt":["`+prompt+`"],"tools":`+tools+`}`) + `]}`,
		`{"parts":[` + dataPart(`{"type":"api-request-shape","a":"`+other+`","shape":{"system":[{"text":"`+prompt+`"}],"tools":`+tools+`}}`) + `]}`,
	} {
		checkRepeat(t, both, record, message, "@ # "+other+" "+name)
		checkRepeat(t, "system_prompt", record, message, "@ "+tool+" "+other+" "+name)
		checkRepeat(t, "tool_schemas", record, message, prompt+" # "+other+" "+name)
	}
	blob := `{"from":"runtime","parts":[{"k":"text","text":"` + other + `"},{"k":"unknown","data":` + quote(`{"type":"tool_addition","tool":`+tools+`}`) + `}]}`
	checkRepeat(t, both, blob, message, prompt+" # "+other+" "+name)
}

func TestAPieceThatRepeatsAFlaggedTextIsDropped(t *testing.T) {
	const text = "You check every link."
	piece := quote("Note: " + text)
	stored := []byte(file("provider_body", bodyRecord("q", "request", `{"m":`+piece+`}`, lit(`{"m":`)+`,{"part":0},`+lit("}"), dataPart(piece))))
	served, _ := serve(t, taught(t, both, stored, flaggedText("system_prompt", text)), 1, stored)
	if want := file("provider_body", rewritten("q", "request", `{"m":"Note: [withheld: system_prompt]"}`, manifestNames(both))); string(served) != want {
		t.Errorf("served %s", served)
	}
}

func TestSeekingManyTextsThatBeginAlikeIsLinear(t *testing.T) {
	var records []string
	for i := range 5000 {
		records = append(records, flaggedText("system_prompt", strings.Repeat("a", 16+i%200)+fmt.Sprint(i)))
	}
	stored := requestFile(asRequest(strings.Repeat("a", 1<<20)))
	costtest.Check(t, 2*len(stored), 20, func() {
		if b, err := taught(t, both, stored, records...).Body(t.Context(), 1, 1); string(b.Bytes) != asRequest("[withheld]") {
			t.Errorf("%.100s, %v", b.Bytes, err)
		}
	})
}
