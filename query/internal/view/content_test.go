package view_test

import (
	"fmt"
	"strings"
	"testing"
)

// step shows one node over the records of one transcript.
func step(t *testing.T, hide, frame string, records ...string) result {
	t.Helper()
	c := (&conversation{hide: hide}).transcript(records...).round(frame)
	checkYAML(t, c.build(t))
	r := c.view(t)
	r.root = r.root.Get("loose").Items[0]
	for _, key := range []string{"id", "kind", "at", "ref", "refs"} {
		r.root.Delete(key)
	}
	return r
}

func (r result) is(want string) {
	r.t.Helper()
	if got := follow(&r.root, nil); got != want {
		r.t.Fatalf("\n got %s\nwant %s", got, want)
	}
}

func TestANodeShowsItsOwnPartOrTheReadableText(t *testing.T) {
	check := func(position, parts, want string) {
		t.Helper()
		step(t, "", node("n", "x", "", ref(position)), `{"parts":[`+parts+`]}`).is(want)
	}
	const (
		text = `{"k":"text","text":" a\n","state":"available","bytes":3}`
		call = `{"k":"call","name":"Bash","failed":false,"data":{"b": "\u003c", "a":1.0}}`
	)
	check("1/1", text, `{"text":" a\n","state":"available","bytes":3}`)
	check("1/1/7", text, `{"text":" a\n","state":"available","bytes":3}`)
	check("1/1", text+`,{"k":"reasoning","text":"r"},{"k":"text","text":"b\u3000"}`, `{"text":"a\n\nb"}`)
	check("1/1/-1", text+","+call, `{"text":"a"}`)
	check("1/1/1", text+`,{"k":"data","data":1}`, `{"text":"a"}`)
	check("1/1/1", text+`,{"k":"call","name":"ls","data":1},`+call, `{"text":"1","name":"ls"}`)
	check("1/1/2", text+","+call+`,{"k":"call","name":"ls","data":2}`, `{"text":"2","name":"ls"}`)
	check("1/1", call, `{"text":"{\"b\": \"\\u003c\", \"a\":1.0}","name":"Bash","failed":false}`)
	check("1/1", `{"data":null}`, `{"text":"null"}`)
	check("1/1/1", `7,{"text":1,"state":"s","bytes":1.5,"failed":"no"}`, `{"state":"s"}`)
	check("1/2", text, `{}`)

	const queued = `{"type":"queued_command","prompt":[{"text":" a"},{},{"text":"b "}]}`
	check("1/1", `{"data":`+queued+`}`, `{"text":"a\nb"}`)
	check("1/1", fmt.Sprintf(`{"data":{"type":"queued_command","prompt":[null]}},{"k":"result","text":%q}`, queued), `{"text":"a\nb"}`)
	check("1/1", fmt.Sprintf(`{},{"data":%q}`, queued), `{}`)
}

func TestAwkwardTextSurvives(t *testing.T) {
	check := func(part, want string) {
		t.Helper()
		step(t, "", node("n", "x", "", ref("1/1")), `{"parts":[`+part+`]}`).has("text", `"`+want+`"`)
	}
	long := strings.Repeat("x", 1999)
	check(`{"text":"a\u0000b x\ud83d \u2028\u007f"}`, "a\\u0000b x\ufffd \\u2028\x7f")
	check(`{"text":"`+long+`😀"}`, long)
	check(`{"text":"`+long+`\ud83d\ude00"}`, long)
	check(`{"text":"`+long+`yz"}`, long+"y")
	check("{\"text\":\"\xe2\x82\"}", "\ufffd\ufffd")
	check("{\"data\":\"\xff\"}", "\\\"\ufffd\\\"")
	check(`{"data":"`+long[1:]+`é"}`, `\"`+long[1:])
	check(`{},{"k":"text","text":"`+strings.Repeat(" ", 3000)+long+` z"}`, long+" ")
}

func TestAttrsKeepOrderAndSpelling(t *testing.T) {
	check := func(attrs, want string) {
		t.Helper()
		step(t, "", node("n", "x", "", `"attrs":`+attrs)).has("attrs", want)
	}
	check(`{"z":1, "a":[1.0,1e2,-0,123456789012345678901234567890], "\u007a":{}}`, `{"z":{},"a":[1.0,1e2,-0,123456789012345678901234567890]}`)
	check(`null`, `null`)
	check(`{}`, `{}`)
	check(`"\ud800"`, "\"\ufffd\"")
	check(`{"provider_bodies":null}`, `-`)
	check(`{"provider_bodies":[],"a":{"provider_bodies":1}}`, `{"a":{"provider_bodies":1}}`)
}

func TestAToolShowsItsFirstResultAndTheWait(t *testing.T) {
	records := []string{
		`{"time":"2026-01-01T00:00:00.9999Z","parts":[{"k":"call","name":"ls"}]}`,
		`{"time":"2026-01-01T01:00:02.0008+01:00","parts":[{},{"k":"result","failed":true,"state":"omitted","bytes":9}]}`,
		`{"parts":[{"k":"result","failed":false,"data":[1]}]}`,
		`{"parts":[{"k":"result","text":"late"}]}`,
	}
	check := func(want string, members ...string) {
		t.Helper()
		r := step(t, "", node("n", "tool", "", members...), records...)
		r.root.Delete("attrs")
		r.is(want)
	}
	const exact = `"attrs":{"result_join":"exact_unique"}`
	check(`{"name":"ls","failed":true,"result":"[1]","request_to_result_ms":1000,"request_to_result_join":"exact_unique"}`,
		ref("1/1"), refs("1/1", "1/2", "1/9", "1/3", "1/4"), exact)
	check(`{"failed":true,"result_state":"omitted","result_bytes":9}`, ref("1/9"), refs("1/1", "1/2"))
	check(`{"name":"ls","request_to_result_join":"exact_unique"}`, ref("1/1"), refs("1/1", "1/1"), exact)
	check(`{"name":"ls"}`, ref("1/1"), refs("1/2", "1/1"), exact)
	check(`{}`, refs("1/1", "1/4"), exact)
}

func TestATurnDurationReplacesItsText(t *testing.T) {
	frame := node("n", "turn.duration", "", ref("1/1/0"), `"attrs":{"measured_by":"runtime"}`)
	const record = `{"flags":["system_prompt"],"parts":[{"data":{"durationMs":1.5},"bytes":4},{"text":" {\"durationMs\":7}"}]}`
	step(t, "", frame, record).has("text", "-").has("bytes", "4").has("duration_ms", "7").has("duration_measured_by", `"runtime"`)
	step(t, "system_prompt", frame, record).has("duration_ms", "-").has("duration_measured_by", "-")
	step(t, "", frame, `{"parts":[{"data":{"durationMs":0}}]}`).has("text", `"{\"durationMs\":0}"`).has("duration_ms", "-")
}

func TestAModelCallShowsUsageAndOnlyPromptFlags(t *testing.T) {
	records := []string{
		`{"flags":["tool_schemas","finished","system_prompt"],"usage":{"in":"x"},"parts":[{"text":"a","bytes":1},{"bytes":2}]}`,
		`{"usage":{"cache_write":5092500074,"out":0,"in":1}}`,
	}
	call := func(usageAt string) string {
		return node("n", "llm.call", "", ref("1/1"), `"attrs":{"usage_at":`+usageAt+`}`)
	}
	step(t, "", call(refObject("1/2")), records...).has("usage", `{"in":1,"cache_write":5092500074}`).
		has("flags", `["tool_schemas","system_prompt"]`).has("text", "-").has("state", "-")
	step(t, "tool_schemas", call(refObject("1/1")), records...).has("usage", `{}`).has("state", `"omitted"`).has("bytes", "3")
	step(t, "", call(`{"seq":1,"row":2,"block":"0"}`), records...).has("usage", "-")
}

func TestAHiddenRecordReadsAsBlanked(t *testing.T) {
	const record = `{"flags":[null,"system\u005fprompt"],"dropped":[{"what":"w"},3],"parts":[` +
		`{"k":"text","text":"secret","name":"n","bytes":6},{"k":"result","data":"secret","bytes":8}]}`
	const kept = `"flags":["","system_prompt"],"dropped":[{"what":"w","bytes":0},{"what":"","bytes":0}]`
	step(t, "system_prompt", node("n", "x", "", ref("1/1")), record).is(`{"state":"omitted","bytes":14,` + kept + `}`)
	step(t, "system_prompt", node("n", "x", "", ref("1/1/0")), record).is(`{"state":"omitted","bytes":6,` + kept + `,"name":"n"}`)
	step(t, "system_prompt", node("n", "x", "", ref("1/2"), refs("1/2", "1/1")), record).is(`{"result_state":"omitted","result_bytes":8}`)
	step(t, "tool_schemas", node("n", "x", "", ref("1/1")), record).has("text", `"secret"`)
}

func TestWithheldCountsDistinctIdentities(t *testing.T) {
	c := new(conversation).
		transcript(`{"id":"a","flags":["system_prompt"]}`, `{"id":"a","flags":["system_prompt"]}`, `{"flags":["system_prompt"]}`).
		bodies(body("x", `"role":"response"`), body("x", `"role":"request"`), body("", `"role":"request"`), body("", `"role":"request","bytes":"?"`)).
		round()
	c.view(t).has("summary.withheld", `{}`)
	c.hide = "tool_schemas,system_prompt"
	c.view(t).has("summary.withheld", `{"provider_bodies":2,"system_prompt":2,"tool_schemas":0}`)
}

func TestARecordWithoutAFlagIsHiddenAndCountedByItsShape(t *testing.T) {
	c := new(conversation).transcript(
		`{"from":"runtime","parts":[{"k":"text","text":"blob"}]}`,
		`{"id":"d","from":"runtime","parts":[{"k":"data","data":{"surfacedDefinitions":[1]}}]}`,
		says("shown"),
	).round(node("t", "talk", "", ref("1/1")), node("a", "context.injection", "t", ref("1/1")),
		node("b", "context.injection", "t", ref("1/2")), node("c", "context.injection", "t", ref("1/3")))
	c.view(t).has("talks.0.label", `"blob"`)
	c.hide = "system_prompt"
	c.view(t).has("talks.0.label", `"shown"`).has("talks.0.children.1.state", "-").
		has("summary.withheld", `{"provider_bodies":0,"system_prompt":1}`)
	c.hide = "tool_schemas"
	c.view(t).has("talks.0.children.0.text", "-").has("talks.0.children.1.state", `"omitted"`).
		has("summary.withheld", `{"provider_bodies":0,"tool_schemas":2}`)
}

func TestAStepOnAProviderBodyShowsNoneOfItUnderHide(t *testing.T) {
	c := new(conversation).bodies(`{"parts":[{"k":"data","data":"piece","bytes":7}]}`).round(node("n", "tool", "", ref("1/1"), refs("1/1", "1/1/0")))
	c.view(t).has("loose.0.text", `"\"piece\""`).has("loose.0.result", `"\"piece\""`)
	for _, c.hide = range []string{"system_prompt", "tool_schemas"} {
		c.view(t).has("loose.0.text", "-").has("loose.0.result", "-").has("loose.0.state", `"omitted"`).has("summary.withheld."+c.hide, "0")
	}
}
