package withhold_test

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"strings"
	"testing"

	"parley/query/internal/withhold"
	"parley/shared/format/providerbody"
	"parley/shared/format/sessiondata"
	"parley/shared/format/strictjson"
)

const both = "system_prompt,tool_schemas"

func newFilter(t *testing.T, list string) *withhold.Filter {
	t.Helper()
	names, err := withhold.ParseNames(list)
	if err != nil {
		t.Fatal(err)
	}
	return withhold.NewFilter(names, nil, providerbody.DefaultBudget)
}

func unclosed(kind string, records ...string) string {
	header := `{"h":1,"schema":"sd/1","kind":"` + kind + `","dialect":"d","src":".","session":"s"}`
	return strings.Join(append([]string{header}, records...), "\n") + "\n"
}

func file(kind string, records ...string) string {
	return string(sessiondata.AppendClosing([]byte(unclosed(kind, records...)), int64(len(records))))
}

func digest(s string) string { return sessiondata.Digest([]byte(s)) }

func quote(s string) string { return string(strictjson.AppendString(nil, s)) }

func lit(s string) string { return `{"lit":` + quote(s) + `}` }

func pieceOf(raw string) string { return `{"piece":"` + digest(raw) + `"}` }

func dataPart(raw string) string { return `{"k":"data","data":` + raw + `}` }

func bodyRecord(id, role, body, segments string, parts ...string) string {
	manifest := fmt.Sprintf(`{"schema":"provider_body/1","role":%q,"sha256":%q,"bytes":%d,"segments":[%s],"depth":%d}`,
		role, digest(body), len(body), segments, strings.Count(segments, `"copy"`))
	return fmt.Sprintf(`{"id":%q,"parts":[%s]}`, id, strings.Join(append(parts, dataPart(manifest)), ","))
}

// rewritten is a record whose manifest became one literal.
func rewritten(id, role, body, withheld string, parts ...string) string {
	manifest := fmt.Sprintf(`{"schema":"provider_body/1","role":%q,"sha256":%q,"bytes":%d,"depth":0,%s"segments":[%s]}`,
		role, digest(body), len(body), withheld, lit(body))
	last := fmt.Sprintf(`{"k":"data","data":%s,"bytes":%d}`, manifest, len(manifest))
	return fmt.Sprintf(`{"id":%q,"parts":[%s]}`, id, strings.Join(append(parts, last), ","))
}

func TestNamesAreTrimmedSortedAndChecked(t *testing.T) {
	if n, err := withhold.ParseNames(" tool_schemas,,system_prompt ,tool_schemas"); err != nil || n.String() != both {
		t.Error(n, err)
	}
	if n, err := withhold.ParseNames(" , "); err != nil || n.Any() {
		t.Error(n, err)
	}
	if _, err := withhold.ParseNames("System_Prompt"); err == nil || !strings.Contains(err.Error(), `"System_Prompt"`) {
		t.Error(err)
	}
}

func TestATranscriptIsServedWithItsHiddenRecordsBlanked(t *testing.T) {
	const (
		plain   = `{ "id" : "\u003c" }`
		hidden  = `{"flags":["system\u005fprompt"], "x":[1.0,null,"\ud800\/\u2028"],"parts":[{"state":"s","text":"a","k":"t"},{"data":1,"encoding":"e"},7]}`
		blanked = `{"flags":["system_prompt"],"x":[1.0,null,"?/\u2028"],"parts":[{"state":"omitted","k":"t"},{"state":"omitted"},{"state":"omitted"}]}`
	)
	check := func(list, stored, want string, wantChanged bool) {
		t.Helper()
		if got, changed := serve(t, newFilter(t, list), 1, []byte(stored)); string(got) != want || changed != wantChanged {
			t.Errorf("changed %v\n got %s\nwant %s", changed, got, want)
		}
	}
	whole := file("transcript", plain, hidden)
	check(both, whole, file("transcript", plain, blanked), true)
	check("", whole, whole, false)
	check("tool_schemas", whole, whole, false)
	check("", "junk", "junk", false)
	check(both, "junk", "", true)
	check(both, unclosed("transcript", "{}", "junk"), unclosed("transcript", "{}", "junk"), false)
	check(both, file("transcript", plain, "junk", hidden), unclosed("transcript", plain), true)
	check(both, strings.Replace(whole, `"records":2`, `"records":3`, 1), unclosed("transcript", plain, blanked), true)
	check(both, `{"h":2}`+"\n"+hidden, `{"h":2}`+"\n", true)
	check(both, `{"h":1,"schema":"sd/2"}`+"\n"+plain, `{"h":1,"schema":"sd/2"}`+"\n", true)
	const wrongDigest = `{"t":"end", "records":1,"digest":"0"}`
	check(both, unclosed("transcript", hidden)+wrongDigest, unclosed("transcript", blanked, wrongDigest), true)

	if line, err := newFilter(t, both).Record(t.Context(), 1, 2, []byte(whole)); string(line) != blanked {
		t.Error(string(line), err)
	}
	if _, err := newFilter(t, both).Record(t.Context(), 1, 3, []byte(whole)); !errors.Is(err, withhold.ErrNoRecord) {
		t.Error(err)
	}
	ctx, cancel := context.WithCancel(t.Context())
	cancel()
	if served, err := newFilter(t, both).File(ctx, 1, []byte(whole)); served != nil || !errors.Is(err, context.Canceled) {
		t.Error(err)
	}
}

// serveLast holds the files, each given as its records, and checks the last.
func serveLast(t *testing.T, list string, files [][]string, want ...string) *withhold.Filter {
	t.Helper()
	f := newFilter(t, list)
	var stored []byte
	for i, records := range files {
		stored = []byte(file("provider_body", records...))
		f.Hold(int64(i+1), stored)
	}
	seq := int64(len(files))
	got, changed := serve(t, f, seq, stored)
	if wantFile := file("provider_body", want...); string(got) != wantFile || changed == bytes.Equal(got, stored) {
		t.Errorf("changed %v\n got %.3000s\nwant %.3000s", changed, got, wantFile)
	}
	for i := max(0, len(want)-5); i < len(want); i++ {
		if line, err := f.Record(t.Context(), seq, int64(i+1), stored); string(line) != want[i] {
			t.Errorf("row %d alone is %s, %v", i+1, line, err)
		}
	}
	return f
}

func TestAMaskedRequestLosesThePiecesThatHeldSecrets(t *testing.T) {
	const secret, tool, user = `"be \u0062rief"`, `{"name":"ls","d":"x"}`, `"\u003chi"`
	request := bodyRecord("q", "request", `{"system":`+secret+`,"tools":[`+tool+`],"m":`+user+`}`,
		lit(`{"system":`)+`,{"part":0},`+lit(`,"tools":[`)+`,{"part":1},`+lit(`],"m":`)+`,{"part":2},`+lit("}"),
		dataPart(secret), dataPart(tool), dataPart(user), `{"k":"unknown","data":"x"}`)

	masked := `{"system":"[withheld: system_prompt]","tools":[` + tool + `],"m":"<hi"}`
	f := serveLast(t, "system_prompt", [][]string{{request}},
		rewritten("q", "request", masked, `"withheld":["system_prompt"],`, dataPart(tool), dataPart(user)))
	if b, err := f.Body(t.Context(), 1, 1); string(b.Bytes) != masked || b.Withheld == nil || b.Role != "request" {
		t.Error(b, err)
	}
	serveLast(t, "tool_schemas", [][]string{{request}},
		rewritten("q", "request", `{"system":"be brief","tools":[{"name":"ls","withheld":"tool_schemas"}],"m":"<hi"}`,
			`"withheld":["tool_schemas"],`, dataPart(secret), dataPart(user)))
}

func TestWhatCannotBeSearchedIsBlanked(t *testing.T) {
	blanked := func(id string) string { return `{"id":"` + id + `","parts":[{"k":"data","state":"omitted"}]}` }
	sound := bodyRecord("a", "request", "{}", lit("{}"))
	brokenResponse := bodyRecord("r", "response", "x", lit("y"))
	f := serveLast(t, both, [][]string{{
		sound, sound, bodyRecord("b", "request", "[]", lit("[]")), bodyRecord("c", "request", "{}", lit("{ }")), brokenResponse,
	}}, sound, blanked("a"), blanked("b"), blanked("c"), brokenResponse)
	if _, err := f.Body(t.Context(), 1, 3); !errors.Is(err, withhold.ErrWithheld) {
		t.Error(err)
	}
	if _, err := f.Body(t.Context(), 1, 6); !errors.Is(err, withhold.ErrNoRecord) {
		t.Error(err)
	}
	if got, _ := serve(t, newFilter(t, both), 1, []byte(file("provider_body", sound))); string(got) != file("provider_body", blanked("a")) {
		t.Errorf("a file that was not held is served as %s", got)
	}
}

func TestADependentBodyIsInlined(t *testing.T) {
	const piece = `{"a": 1}`
	holder := func(role string) string { return bodyRecord("h", role, piece, `{"part":0}`, dataPart(piece)) }
	user := bodyRecord("u", "response", piece, pieceOf(piece), dataPart(`"\u003c"`))
	inlined := rewritten("u", "response", piece, "", dataPart(`"\u003c"`))

	serveLast(t, both, [][]string{{holder("request"), user}}, holder("request"), user)
	serveLast(t, both, [][]string{{holder("request")}, {user}}, inlined)
	serveLast(t, both, [][]string{{holder("response")}, {user}}, user)
	copied := bodyRecord("c", "request", piece, `{"copy":{"from":"h","sha256":"`+digest(piece)+`","len":8}}`)
	serveLast(t, both, [][]string{{holder("request"), copied}}, holder("request"), rewritten("c", "request", piece, ""))
}

func TestDependenceFollowsAChainOfAnyLength(t *testing.T) {
	const length = 20_000
	chain := []string{bodyRecord("0", "request", "{}", lit("{}"), dataPart("0"))}
	for i := 1; i <= length; i++ {
		before, own := fmt.Sprint(i-1), fmt.Sprint(i)
		chain = append(chain, bodyRecord(own, "response", before, pieceOf(before), dataPart(own)))
	}
	serveLast(t, both, [][]string{chain}, chain...)
	serveLast(t, both, [][]string{chain[:length], chain[length:]},
		rewritten(fmt.Sprint(length), "response", fmt.Sprint(length-1), "", dataPart(fmt.Sprint(length))))
}

func TestMaskingFindsPromptsAndToolsInEveryShape(t *testing.T) {
	// In want, @ is the marker and # a tool's stub; an empty want is no masking.
	check := func(list, request, want string) {
		t.Helper()
		f := newFilter(t, list)
		f.Hold(1, []byte(file("provider_body", bodyRecord("q", "request", request, lit(request)))))
		masked := want != ""
		if want = strings.NewReplacer("@", `"[withheld: system_prompt]"`, "#", `"withheld":"tool_schemas"`).Replace(want); !masked {
			want = request
		}
		if b, err := f.Body(t.Context(), 1, 1); string(b.Bytes) != want || (b.Withheld != nil) != masked {
			t.Errorf("%s: masked %v, %v\n got %s\nwant %s", request, b.Withheld != nil, err, b.Bytes, want)
		}
	}
	check(both, `{"m":[{"role":"DEVELOPER","content":[1]},{"type":"system","content":"a"},{"role":"user","content":"b"}]}`,
		`{"m":[{"role":"DEVELOPER","content":@},{"type":"system","content":@},{"role":"user","content":"b"}]}`)
	check(both, `{"role":"system", "content":{},"m":{"role":"ſystem","content":"a"},"Role":"x","system":"","tools":["a"]}`, "")
	check(both, `{"id":["x","SystemMessageChunk"],"kwargs":{"content":"a"}}`, `{"id":["x","SystemMessageChunk"],"kwargs":{"content":@}}`)
	check(both, `{"m":[["system","a"],{},["user","b"]]}`, `{"m":[["system",@],{},["user","b"]]}`)
	check(both, `{"m":[["system","a"],"b"]}`, "")
	check(both, `{"System-_Instruction":{"role":"r","type":["t"],"parts":["",1.0,null],"tools":[{"name":"n"}]}}`,
		`{"System-_Instruction":{"role":"r","type":[@],"parts":[@,1.0,null],"tools":[{"name":@}]}}`)
	check(both, `{"prompts": [1]}`, `{"prompts":[1]}`)
	check(both, `{"tools":[{"name":1,"a":{},"function":{"name":"ls"}},[{}],"x",["system","s"]]}`,
		`{"tools":[{"name":"ls",#},[{#}],"x",["system","s"]]}`)
	check(both, `{"available_tools":{"ls":{"name":"n"},"more":[{"name":"m"}],"instructions":[{"a":"b"}],"preamble":"p"}}`,
		`{"available_tools":{"ls":{#},"more":[{"name":"m",#}],"instructions":[{"a":@}],"preamble":@}}`)
	check(both, `{"functions":[{},["system","s"]]}`, `{"functions":[{#},["system",@]]}`)
	check("tool_schemas", `{"system":{"a":"b","tools":[{}]}}`, `{"system":{"a":"b","tools":[{#}]}}`)
	check("system_prompt", `{"tools":[{"name":"n","instructions":"i"}]}`, `{"tools":[{"name":"n","instructions":@}]}`)
	check("", `{"system":"a"}`, "")
}

func FuzzAServedFileHoldsNoHiddenContent(f *testing.F) {
	f.Add("transcript", `{"flags":["system_prompt"],"parts":[{"text":"a"},1]}`)
	f.Add("provider_body", bodyRecord("q", "request", `{"system":"a"}`, lit(`{"system":"a"}`), dataPart(`"a"`)))
	f.Fuzz(func(t *testing.T, kind, records string) {
		stored := []byte(file(kind, strings.Split(records, "\n")...))
		filter := newFilter(t, both)
		filter.Hold(1, stored)
		served, _ := serve(t, filter, 1, stored)
		r, err := sessiondata.NewReader(served)
		if err != nil || r.Header.Kind == sessiondata.KindProviderBody {
			return
		}
		for record := range r.Records() {
			for _, p := range record.Parts() {
				if record.HasFlag(sessiondata.FlagSystemPrompt) && (p.Text != nil || p.Data != nil) {
					t.Fatalf("served %s", record.Line)
				}
			}
		}
	})
}
