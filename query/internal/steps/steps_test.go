package steps

import (
	"bufio"
	"bytes"
	"regexp"
	"slices"
	"strings"
	"testing"
	"time"
	"unicode/utf8"

	"github.com/google/go-cmp/cmp"
	"github.com/yuin/goldmark"
	"github.com/yuin/goldmark/extension"
	"github.com/yuin/goldmark/renderer/html"

	"parley/query/api"
	"parley/query/internal/view"
	"parley/shared/format/sessionflow"
	"parley/shared/format/strictjson"
	"parley/shared/secrets"
)

func holding(parts ...string) *record {
	r := new(record)
	for _, p := range parts {
		r.parts = append(r.parts, strictjson.Value(p))
	}
	return r
}

func TestAStepSaysWhatItHoldsAndWhatItLacks(t *testing.T) {
	const (
		call   = `{"k":"call","name":"Bash","data":{"command":"rm -rf \"a\"\nls","timeout":5}}`
		called = "Tool Bash|Arguments: command:\n  rm -rf \"a\"\n  ls\ntimeout: 5|"
		change = `{"k":"data","data":{"schema":"changes/1","changed_files":3,"changes":[{"path":"a","operation":"delete","additions":0,"deletions":1,` +
			`"hunks":[{"old_start":1,"old_lines":1,"lines":["-x"]}]},{"path":"b","operation":"create","diff":"binary"}]}}`
	)
	key := "ghp_" + "Zk3v9QwX7pLm2RtY8bNc4HdJ6sGf1AeU5oIq"
	check := func(kind string, own, result *record, want string) {
		t.Helper()
		from := view.Step{Kind: kind, Ref: sessionflow.Ref{Seq: 1, Row: 1}}
		if result != nil {
			from.Results = []sessionflow.Ref{{Seq: 1, Row: 2}}
		}
		step := records{map[int64]map[int64]*record{1: {1: own, 2: result}}, secrets.Default().MaskText}.step(&from)
		got := step.Title
		for _, s := range step.Sections {
			got += "|" + strings.TrimPrefix(s.Title+": ", ": ") + s.Text + s.Note
		}
		if got != want {
			t.Errorf("got  %q\nwant %q", got, want)
		}
	}
	check("message.assistant", holding(`{"k":"text","text":"\u001b[31mred\u001b[0m"}`), nil, "Agent|red")
	check("message.assistant", holding(`{"k":"text","text":"`+key[:9]+`\u001b[0m`+key[9:]+`"}`), nil, "Agent|"+secrets.Default().MaskText(key))
	check("message.external", holding(`{"k":"text","text":"see"}`, `{"k":"media","media":"image/png","state":"too_large","bytes":2048}`), nil,
		"User|see|Attachment: image/png of 2.0 KiB: dropped by the sender as too large.")
	check("thinking", holding(`{"k":"reasoning","state":"redacted"}`), nil, "Reasoning|Redacted.")
	check("context.injection", &record{withheld: "withheld by this server", flags: strictjson.Value(`["system_prompt"]`)}, nil, "Runtime: system prompt|Withheld by this server.")
	check("message.external", &record{dropped: strictjson.Value(`[{"what":"a file","bytes":9,"why":"private"}]`)}, nil, "User|The sender left out a file (9 B): private.")
	check("message.external", holding(), nil, "User|Empty.")

	check("tool", holding(call), nil, called+"Result: No result was recorded.")
	check("tool", holding(call), holding(`{"k":"result"}`), called+"Result: Empty.")
	check("tool", holding(call), &record{lack: "data file 1 is missing"}, called+"Result: Data file 1 is missing.")
	check("tool", holding(call), holding(`{"k":"result","text":"no","data":{"code":2},"failed":true}`, `{"k":"result","text":"another call's"}`), called+"Error: no|Error data: code: 2")
	check("tool", holding(call), holding(`{"k":"result","text":"ab","state":"truncated","bytes":50}`), called+"Result: abCut short by the sender; it was 50 B.")
	check("tool", holding(call), holding(`{"k":"result","data":["iVBORw0KGgo`+strings.Repeat("A", 389)+`"]}`), called+`Result: ["[an image of 300 B, not shown here]"]`)
	check("tool", holding(call), holding(`{"k":"result","text":"ok"}`, change), called+"Result: ok|Deleted a (+0 -1): @@ -1,1 +0,0 @@\n-x\n|Created b: Binary.|"+
		"Changes: The sender cut this change record: it does not name 1 changed file.")
	check("tool", holding(`{"k":"text","text":"Tidying."}`, call), holding(`{"k":"result","text":"ok"}`),
		strings.Replace(called, "|", "|Said with the call: Tidying.|", 1)+"Result: ok")
}

func TestPagesAreBoundedAndJoinToTheWhole(t *testing.T) {
	var whole []api.Step
	for i := range 40 {
		step := api.Step{ID: string(rune('A' + i))}
		for j, text := range []string{strings.Repeat("é日", i*i), "", strings.Repeat("a line\n", i*i*3)} {
			step.Sections = append(step.Sections, api.Section{Title: strings.Repeat("t", j*i), Text: text, Bytes: len(text), Note: "Noted."})
		}
		whole = append(whole, step)
	}
	for _, limit := range []int{1000, 1001, 4099, 1 << 20} {
		var joined api.Steps
		var from place
		for rest := whole; len(rest) > 0; {
			p := pager{limit: limit, from: from}
			for full := false; len(rest) > 0 && !full; {
				if from, full = p.add(rest[0]); !full {
					rest = rest[1:]
				}
			}
			used := 0
			for _, step := range p.steps {
				used += api.StepBytes
				for _, s := range step.Sections {
					if used += len(s.Text) + len(s.Title) + len(s.Note); !utf8.ValidString(s.Text) {
						t.Fatalf("a page ends inside a character: %q", s.Text)
					}
				}
			}
			if used == 0 || used > limit {
				t.Fatalf("a page of %d holds %d", limit, used)
			}
			joined.Join(api.Steps{Steps: p.steps})
		}
		if diff := cmp.Diff(whole, joined.Steps); diff != "" {
			t.Errorf("pages of %d:\n%.1000s", limit, diff)
		}
	}
}

func markdown(e *api.Evidence, steps ...api.Step) string {
	var text bytes.Buffer
	m := &report{out: bufio.NewWriter(&text), zone: time.FixedZone("+05:30", 19800), begun: map[string]bool{}}
	m.head(e, []view.Step{{Talk: e.Title, At: 1}}, true, true)
	for _, step := range steps {
		m.step(step)
	}
	m.end(len(steps))
	_ = m.out.Flush()
	return text.String()
}

func TestASendersWordsStayTextInMarkdown(t *testing.T) {
	renderer := goldmark.New(goldmark.WithExtensions(extension.GFM, extension.Footnote), goldmark.WithRendererOptions(html.WithUnsafe()))
	render := func(words string) (page string, tags []string) {
		e := &api.Evidence{
			Service: words, Conversation: words, Title: words, Problems: []string{words}, Digest: words,
			Senders: []api.Holder{{Instance: words, Whose: api.Whose{Person: words + "!", Team: words}}},
		}
		step := api.Step{ID: words, Title: "Tool " + words, Talk: words, Subagent: words, Call: words, Sections: []api.Section{{Title: words, Text: words, Note: "Noted " + words}}}
		var out bytes.Buffer
		if err := renderer.Convert([]byte(markdown(e, step)), &out); err != nil {
			t.Fatal(err)
		}
		tags = regexp.MustCompile(`<[^>]*>`).FindAllString(out.String(), -1)
		return out.String(), slices.DeleteFunc(tags, func(tag string) bool { return tag == "<code>" || tag == "</code>" })
	}
	_, want := render("plain")
	for _, words := range []string{
		"![x](http://a.example/x.png)", "see www.a.example or http://a.example now", "me@a.example", "<img src=x> <script>", "&lt;b&gt;", "[a]: http://a.example",
		"```\n# free\n![x](y)", "````\r![x](y)\r`````", "` <b> `", "`<b>", "<b>``", `a\`, "~~~", "__init__.py build/*/tmp/*", "a\n\n---\n| a |\n|-|", " ", "1. a #",
	} {
		page, tags := render(words)
		if diff := cmp.Diff(want, tags); diff != "" {
			t.Errorf("%q came alive:\n%s", words, diff)
		}
		shown := strings.NewReplacer("&", "&amp;", "<", "&lt;", ">", "&gt;", "\r", `\u000d`).Replace(words)
		if !strings.Contains(page, `text">`+shown+"\n</code>") {
			t.Errorf("%q is not whole in %s", words, page)
		}
	}
}

func TestAReportSaysWhereItClips(t *testing.T) {
	fits := strings.Repeat("x", reportTextBytes)
	got := markdown(new(api.Evidence), api.Step{Time: 1773144000000, Sections: []api.Section{
		{Text: fits, Bytes: len(fits)}, {Text: fits + fits, Bytes: 2 * len(fits)},
	}})
	got = strings.ReplaceAll(got, fits, "ALL")
	for _, want := range []string{"2026-03-10 17:30:00 +05:30", "ALL\n```\n\n```text\nALL\n```\n\n> Clipped to the first 1.0 MiB of 2.0 MiB.\n", "Clipped texts: 1."} {
		if !strings.Contains(got, want) {
			t.Errorf("the report lacks %q:\n%.2000s", want, got)
		}
	}
}
