package withhold_test

import (
	"encoding/base64"
	"errors"
	"strings"
	"testing"

	"parley/query/internal/withhold"
)

// markers spells out @, the marker of a prompt, and #, that of a tool.
var markers = strings.NewReplacer("@", `"[withheld: system_prompt]"`, "#", `"withheld":"tool_schemas"`)

func manifestNames(list string) string {
	return `"withheld":["` + strings.ReplaceAll(list, ",", `","`) + `"],`
}

// checkBody checks a body alone and in its file. An empty want is no masking.
func checkBody(t *testing.T, list, role, body, want string) {
	t.Helper()
	record := bodyRecord("b", role, body, lit(body))
	want = markers.Replace(want)
	served := rewritten("b", role, want, manifestNames(list))
	if want == "" {
		want, served = body, record
	}
	f := serveLast(t, list, [][]string{{record}}, served)
	if b, err := f.Body(t.Context(), 1, 1); string(b.Bytes) != want || (b.Withheld != nil) != (want != body) {
		t.Errorf("masked %v, %v\n got %s\nwant %s", b.Withheld != nil, err, b.Bytes, want)
	}
}

func TestToolsThatARequestAddsLaterAreMasked(t *testing.T) {
	const tool = `{"name":"ls","description":"d"}`
	const before, after = `{"m":[{"type":"tool_addition","tool":{"type":"tool_definition","definition":`, `}}]}`
	const masked = `{"m":[{"type":"tool_addition","tool":{"name":"ls",#}}]}`
	checkBody(t, "tool_schemas", "request", before+tool+after, masked)
	checkBody(t, "system_prompt", "request", before+tool+after, "")
	checkBody(t, "tool_schemas", "request", `{"surfacedDefinitions":[{"definition":`+tool+`}]}`, `{"surfacedDefinitions":[{"name":"ls",#}]}`)

	cut := bodyRecord("q", "request", before+tool+after, lit(before)+`,{"part":0},`+lit(after), dataPart(tool))
	serveLast(t, "tool_schemas", [][]string{{cut}}, rewritten("q", "request", markers.Replace(masked), manifestNames("tool_schemas")))
}

func TestAPieceThatHoldsAPromptAmongOtherThingsIsDropped(t *testing.T) {
	const message = `{"role":"system","content":"p"}`
	cut := bodyRecord("q", "request", `{"m":`+message+`}`, lit(`{"m":`)+`,{"part":0},`+lit("}"), dataPart(message))
	serveLast(t, "system_prompt", [][]string{{cut}},
		rewritten("q", "request", markers.Replace(`{"m":{"role":"system","content":@}}`), manifestNames("system_prompt")))
}

func TestAResponseLosesWhatItRepeatsOfTheRequest(t *testing.T) {
	const own = `"output":[{"input":{"instructions":"a","tools":[{}]}},{"args":{"system":"a"}},{"arguments":"{\"instructions\":\"a\"}"}]`
	echo := func(instructions, tool string) string {
		return `{"instructions":` + instructions + `,"tools":[{"name":"ls",` + tool + `}],` + own + `}`
	}
	for _, wrap := range []string{
		`%`,
		`{"generations":[[{"message":{"kwargs":{"response_metadata":%}}}]]}`,
		`[{"type":"response.created","response":%}]`,
		"event: a\r\ndata: {\"response\":%}\r\n\r\ndata:{\"delta\": \"tools: x\"}\n\ndata: %\n\ndata: [DONE]",
		"{\"response\":%}\n{ }\n",
	} {
		in := func(body string) string { return strings.ReplaceAll(wrap, "%", body) }
		stored := in(echo(`"p"`, `"d":1`))
		checkBody(t, both, "response", stored, in(echo("@", "#")))
		checkBody(t, "system_prompt", "response", stored, in(echo("@", `"d":1`)))
		checkBody(t, "tool_schemas", "response", stored, in(echo(`"p"`, "#")))
		checkBody(t, both, "response", in(`{"instructions": null, "tools": [], `+own+`}`), "")
	}
	checkBody(t, both, "response", `{"output":[{"type":"mcp_list_tools","tools":[{"name":"ls"}]}]}`, `{"output":[{"type":"mcp_list_tools","tools":[{"name":"ls",#}]}]}`)
	checkBody(t, both, "response", "502: follow the instructions, or use other tools", "")
}

func TestAResponseThatCannotBeMaskedIsWithheldIfItMayRepeatSomething(t *testing.T) {
	const blanked = `{"id":"r","parts":[{"k":"unknown","state":"omitted"},{"k":"data","state":"omitted"}]}`
	whole := func(body string) string {
		return bodyRecord("r", "response", body, `{"part":0}`,
			`{"k":"unknown","encoding":"base64","data":"`+base64.StdEncoding.EncodeToString([]byte(body))+`"}`)
	}
	for _, body := range []string{
		`{"instructions":"cut sho`, "data: {\ndata: \"instructions\" : \"p\"}\n\n", `Response(instructions='p')`,
		quote(`{"instructions":"p"}`), "{\"instructions\":\"\xff\"}", "\x1f\x8b\x08",
	} {
		f := serveLast(t, "system_prompt", [][]string{{whole(body)}}, blanked)
		if _, err := f.Body(t.Context(), 1, 1); !errors.Is(err, withhold.ErrWithheld) {
			t.Errorf("%q: %v", body, err)
		}
	}
	serveLast(t, "tool_schemas", [][]string{{whole(`{"instructions":"cut`)}}, whole(`{"instructions":"cut`))
	wrongDigest := bodyRecord("r", "response", "other", lit(`{"tools":[{}]}`))
	serveLast(t, both, [][]string{{wrongDigest}}, `{"id":"r","parts":[{"k":"data","state":"omitted"}]}`)
}

func TestABodyThatDependsOnAMaskedResponseIsWrittenWhole(t *testing.T) {
	const prompt, answer = `"p"`, `"a"`
	holder := bodyRecord("h", "response", `{"instructions":"p","text":"a"}`,
		lit(`{"instructions":`)+`,{"part":0},`+lit(`,"text":`)+`,{"part":1},`+lit("}"), dataPart(prompt), dataPart(answer))
	again := bodyRecord("a", "response", `{"instructions":"p"}`, lit(`{"instructions":`)+","+pieceOf(prompt)+","+lit("}"))
	quoting := bodyRecord("q", "request", `{"m":"a"}`, lit(`{"m":`)+","+pieceOf(answer)+","+lit("}"))
	want := []string{
		rewritten("h", "response", markers.Replace(`{"instructions":@,"text":"a"}`), manifestNames(both), dataPart(answer)),
		rewritten("a", "response", markers.Replace(`{"instructions":@}`), manifestNames(both)),
		rewritten("q", "request", `{"m":"a"}`, ""),
	}
	serveLast(t, both, [][]string{{holder, again, quoting}}, want...)
	serveLast(t, both, [][]string{{holder}, {again, quoting}}, want[1:]...)
}
