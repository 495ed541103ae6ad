package web

import (
	"encoding/json"
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp"

	"parley/e2e/internal/harness"
	"parley/shared/sample"
)

// pushBodies pushes a conversation of one model call for each request and
// response, which may be any text, or empty if it was not captured. The calls
// are call/0, call/1 and so on.
func (s site) pushBodies(id string, exchanges ...[2]string) {
	s.t.Helper()
	var records, nodes []string
	for i, exchange := range exchanges {
		var joined []string
		for j, role := range []string{"request", "response"} {
			body := exchange[j]
			if body == "" {
				continue
			}
			literal, err := json.Marshal(body)
			harness.Check(s.t, err)
			records = append(records, fmt.Sprintf(
				`{"id":"%d.%s","parts":[{"k":"data","data":{"schema":"provider_body/1","role":%[2]q,"sha256":%q,"bytes":%d,"segments":[{"lit":%s}]}}]}`,
				i, role, harness.Digest([]byte(body)), len(body), literal))
			joined = append(joined, fmt.Sprintf(`{"role":%q,"ref":{"seq":1,"row":%d}}`, role, len(records)))
		}
		nodes = append(nodes, fmt.Sprintf(`{"t":"node","id":"call/%d","revision":1,"kind":"llm.call","parent":"talk","stream":"main","attrs":{"provider_bodies":[%s]}}`,
			i, strings.Join(joined, ",")))
	}
	s.pushLines(id, "provider_body", records, append(nodes, `{"t":"node","id":"talk","revision":1,"kind":"talk","stream":"main"}`))
}

func TestBodiesOfOtherProvidersAreReadIntoTheSameSections(t *testing.T) {
	s := newSite(t)
	s.pushBodies("c", [2]string{
		`{"model":"chat-1","temperature":0.20,"tools":[{"type":"function","function":{"name":"list_files"}}],"messages":[
			{"role":"system","content":"Be brief."},{"role":"user","name":"alice","content":"What is here?"},
			{"role":"assistant","content":null,"tool_calls":[{"id":"t1","type":"function","function":{"name":"list_files","arguments":"{}"}}]},
			{"role":"tool","tool_call_id":"t1","content":"a.txt"}]}`,
		`{"choices":[{"finish_reason":"stop","message":{"role":"assistant","content":"One file."}}]}`,
	}, [2]string{
		`{"temperature":0.20,"instructions":"Be brief.","tools":[{"type":"function","name":"list_files"}],"input":[
			{"role":"user","content":[{"type":"input_text","text":"What is here?"}]},
			{"type":"function_call","call_id":"t1","name":"list_files","arguments":"{}"},
			{"type":"function_call_output","call_id":"t1","output":"a.txt"}]}`,
		`{"output":[{"type":"message","role":"assistant","content":[{"type":"output_text","text":"One file."}]}]}`,
	}, [2]string{
		`{"generationConfig":{"temperature":0.20},"systemInstruction":{"parts":[{"text":"Be brief."}]},"tools":[{"functionDeclarations":[{"name":"list_files"}]}],"contents":[
			{"role":"user","parts":[{"text":"What is here?"}]},
			{"role":"model","parts":[{"functionCall":{"name":"list_files","args":{}}}]},
			{"role":"user","parts":[{"functionResponse":{"name":"list_files","response":{"names":"a.txt"}}}]}]}`,
		`{"candidates":[{"content":{"role":"model","parts":[{"text":"One file."}]}}]}`,
	}, [2]string{`{"question":"What is here?"}`, "data: One file.\n\n"})

	p := visit(t, s.link())
	for i := range 3 {
		p.open(s.link("conversation", "c", "step", fmt.Sprint("call/", i), "prompt", "request"))
		p.see(".system", "Be brief.")
		p.see(".section > button", "Toolslist_files", "Messages3")
		p.see(".turn", "What is here?", "Tool call: list_files")
		p.see(".block.result", "a.txt")
		p.click(".section > button", "Settings")
		p.see(".members", "0.20")
		p.click(".prompt .tabs a", "Response")
		p.see(".block.text", "One file.")
	}
	p.open(s.link("conversation", "c", "step", "call/0", "prompt", "request"))
	p.click(".turn > button", "What is here?")
	p.see(".turn .others", "namealice")

	p.open(s.link("conversation", "c", "step", "call/3", "prompt", "request"))
	p.see(".prompt", "no shape that the page knows", "What is here?")
	p.click(".prompt .tabs a", "Response")
	p.see(".prompt pre", "data: One file.")
	p.click(".prompt .tabs a", "What changed")
	p.see(".diff-line.added", "question")
}

func TestWhatChangedSinceTheCallBefore(t *testing.T) {
	s := newSite(t)
	s.pushBodies("c", [2]string{
		`{"model":"small","system":"Be brief.\nAsk first.","tools":[{"name":"Read"},{"name":"Ask"}],"messages":[
			{"role":"user","content":"Keep the uploads."},
			{"role":"user","content":[{"type":"text","text":"Tidy up.","cache_control":{"type":"ephemeral"}}]}]}`, `{}`,
	}, [2]string{
		`{"model":"large","system":"Be brief.\nNever ask.","tools":[{"name":"Read"},{"name":"Bash"}],"messages":[
			{"role":"user","content":"Tidy up."},{"role":"assistant","content":"Deleting."}]}`, `{}`,
	})
	p := visit(t, s.link("conversation", "c", "step", "call/1", "prompt", "change"))
	p.see(".prompt", "1 added, 1 removed, 1 kept", "Bashadded", "Askremoved")
	p.see(".turn.removed", "Keep the uploads.")
	p.see(".turn.added", "Deleting.")
	harness.Equal(t, "lines removed", p.texts(".diff-line.removed code"), []string{"Ask first.", `  "model": "small"`})
	harness.Equal(t, "lines added", p.texts(".diff-line.added code"), []string{"Never ask.", `  "model": "large"`})

	w := sample.New(sample.Options{ID: "days", Bodies: sample.JoinedBodies})
	w.Input("Hello.")
	w.Reply("Hello.")
	w.Wait(48 * time.Hour)
	w.Input("Again.")
	second, third := w.Use(sample.Bash("ls", "a.txt")), w.Reply("One file.")
	s.push(w.Finish().Files())
	for step, link := range map[string]string{second.ID: `at \d+ \w+ \d{4}, [\d:]+$`, third.ID: `at [\d:]+$`} {
		p.open(s.link("conversation", "days", "step", step, "prompt", "change"))
		p.await(`shown(".prompt a", "the call before").some((a) => RegExp(%s).test(a.textContent))`, link)
	}

	p.do(chromedp.EmulateViewport(320, 640))
	p.await(`shown(".prompt .tabs a", "Raw").some((a) => a.getBoundingClientRect().right <= a.parentElement.getBoundingClientRect().right)`)
}

func TestTextIsFoundInFoldedMessages(t *testing.T) {
	w, _ := incident()
	s := newSite(t)
	p := s.read(w, "step", w.Reply("Anything else?").ID, "prompt", "request")
	p.click(".prompt input", "")
	p.press("LOOK gen")
	p.see(".turn .reasoning", "The uploads look generated.")
	p.await(`shown(".turn").length === 1`)

	// The matches lie far down in long texts, and in more messages than start open.
	far := strings.Repeat(`filler\n`, 5000) + `echo \"hello\" C:\\tmp`
	said, used := `{"role":"user","content":"`+far+`"},`, `{"type":"tool_use","id":"toolu_7","name":"Edit","input":{"edits":[{"new":"`+far+` `+far+`"}]}}`
	s.pushBodies("far", [2]string{`{"messages":[{"role":"assistant","content":[` + used + `]},` + strings.Repeat(said, 4) + `{"role":"user","content":"Go on."}]}`})
	p.open(s.link("conversation", "far", "step", "call/0", "prompt", "request"))
	current := func(status, place, text string) {
		t.Helper()
		p.see(".find", status)
		p.await(`[...CSS.highlights.get("current-match") ?? []].some((range) => {
			const { x, y, height } = range.getClientRects()[0];
			const there = document.elementFromPoint(x + 1, y + height / 2);
			return String(range) === %s && there?.contains(range.startContainer) && there.closest(".turn").querySelector(".place").textContent === %s;
		})`, text, place)
	}
	const sought = `echo "hello" C:\tmp`
	p.see(".turn", "Go on.")
	p.click(".find input", "")
	p.press(strings.ToLower(sought))
	current("1 of 6", "1", sought)
	p.press("\r")
	current("2 of 6", "1", sought)
	p.click(`[aria-label="Next match"]`, "")
	current("3 of 6", "2", sought)
	for _, status := range []string{"2 of 6", "1 of 6", "6 of 6"} {
		p.click(`[aria-label="Previous match"]`, "")
		p.see(".find", status)
	}
	current("6 of 6", "5", sought)
	eval[bool](p, `shown(".find input")[0].select(), shown(".find input")[0].focus(), true`)
	p.press("toolu_7")
	current("1 of 1", "1", "toolu_7")
}

func TestThePageSaysWhyThereIsNoBody(t *testing.T) {
	s := newSite(t).servedWith("--hide", "system_prompt")
	w := sample.New(sample.Options{})
	w.Input("Hello.")
	p := s.read(w, "step", w.Reply("Hello.").ID, "prompt", "request")
	p.see(".prompt", "No request was captured for this call.")

	// A request that is not JSON cannot be masked.
	s.pushBodies("opaque", [2]string{"system: Be brief.", "{}"})
	p.open(s.link("conversation", "opaque", "step", "call/0", "prompt", "request"))
	p.see(".prompt", "The request is withheld by this server.")
	p.miss("body", "Be brief.")
}
