package web

import (
	"fmt"
	"strings"
	"testing"

	"parley/e2e/internal/harness"
)

func TestARequestOnAThreadShowsWhatTheModelSaw(t *testing.T) {
	const setup = `"system":"Be brief.","tools":[{"name":"Bash","description":"Runs it."}]`
	continuing := func(call, text string) string {
		return fmt.Sprintf(`{"system":"x-anthropic-billing-header: x","messages":[{"role":"user","content":%q}],"thread":{"type":"continue","previous_message_id":%q}}`, text, call)
	}
	s := newSite(t)
	s.pushBodies("c",
		[2]string{`{` + setup + `,"messages":[{"role":"user","content":"One."}],"thread":{"type":"create"}}`, `{"role":"assistant","content":"Two."}`},
		[2]string{continuing("0", "Three.")},
		[2]string{continuing("1", "Five.")},
		[2]string{`{` + setup + `,"messages":[{"role":"user","content":"One."},{"role":"assistant","content":"Two."},{"role":"user","content":"Three."},
			{"role":"assistant","content":"Four."},{"role":"user","content":"Five."},{"role":"user","content":"Six."}]}`},
		[2]string{continuing("elsewhere", "Seven.")},
		[2]string{"system: Be brief."},
		[2]string{continuing("5", "Eight.")},
	)
	at := func(s site, call int, tab string) string {
		return s.link("conversation", "c", "step", fmt.Sprint("call/", call), "prompt", tab)
	}

	p := visit(t, at(s, 2, "request"))
	p.see(".prompt .notice", "Assembled from the calls before", "response was not captured")
	p.see(".system", "Be brief.")
	p.see(".section > button", "ToolsBash")
	harness.Equal(t, "messages", p.texts(".turn .gist"), []string{"One.", "Two.", "Three.", "Five."})
	p.click(".prompt .tabs a", "Raw")
	p.see(".raw-request")
	harness.Equal(t, "the raw request", p.texts(".raw pre"), []string{continuing("1", "Five.")})

	p.open(at(s, 1, "change"))
	p.see(".prompt", "This request continues 0", "System prompt unchanged", "Tools unchanged", "2 added, 1 kept")
	p.miss(".prompt", "removed")
	p.open(at(s, 3, "change"))
	p.see(".prompt", "That call continued a thread", "System prompt unchanged", "Tools unchanged", "1 added, 4 kept, 1 not compared")
	p.open(at(s, 4, "request"))
	p.see(".prompt", "no stored call of this conversation has that id", "Tools not known", "Seven.")

	hiding := s.servedWith("--hide", "system_prompt,tool_schemas")
	p = visit(t, at(hiding, 2, "request"))
	p.see(".prompt", "Withheld by this server: system_prompt, tool_schemas", "One.")
	p.see(".system", "[withheld: system_prompt]")
	p.click(".section > button", "Tools")
	p.see(".gist", "Withheld by this server")
	p.miss("body", "Runs it.")
	p.open(at(hiding, 6, "request"))
	p.see(".thread-gap", "cannot be masked, so it is withheld")
	p.miss("body", "Be brief.")

	tool := suite.Parley(t, "prompt", "c", "2", "--url", s.Query.URL, "--service", s.sender.Service)
	if tool.Stdout != continuing("1", "Five.") || !strings.Contains(tool.Stderr, "continues call/1 ") {
		t.Errorf("parley prompt: %+v", tool)
	}
}
