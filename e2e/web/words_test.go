package web

import (
	"fmt"
	"slices"
	"strings"
	"testing"

	"parley/e2e/internal/harness"
	"parley/shared/sample"
)

// One browser reads them all, since it is slow to start.
func TestTheWordsOnScreenAreTheStoredWords(t *testing.T) {
	s := newSite(t)
	p := visit(t, s.link())
	for _, read := range []func(site, *page){readMarkdown, readCutRecords, readAbsences, readALongTalk} {
		read(s, p)
	}
}

func readMarkdown(s site, p *page) {
	const (
		thought = `Delete __pycache__, then rm -rf build/*/tmp/* on C:\Users\me\.cache\_x`
		reply   = "**Done.**\nRemoved **/node_modules/** &amp; <tmp>\n\n| a | b |\n|---|---|\n| c | d | surplus |"
	)
	w := sample.New(sample.Options{})
	w.Input("Clean up.")
	use := w.Call(sample.Turn{Reasoning: thought, Tools: []sample.Tool{
		sample.Bash("npm test", "\x1b[31m1 failed\x1b[0m, \x1b[32m41 passed\x1b[0m"),
	}}).Tools[0]
	w.Reply(reply)
	c := w.Finish()
	s.push(c.Files())

	p.open(s.link("conversation", c.ID, "step", use.ID))
	p.see(".reasoning", thought)
	p.see(".reply", "Done.Removed **/node_modules/** &amp; <tmp>", "| c | d | surplus |")
	p.see(selected+" pre", "1 failed, 41 passed")
	p.click(selected+" button", "Show them")
	p.see(selected+" pre", "\x1b[31m1 failed")
	p.click(".reply button", "Plain text")
	p.see(".reply .plain", reply)
	p.click(".reasoning button", "Plain text")
	p.see(".reasoning .plain", thought)

	for _, said := range [][2]string{{".input", "Clean up."}, {".reasoning", thought}, {".reply", reply}} {
		p.open(s.link("conversation", c.ID, "step", use.ID))
		eval[bool](p, `navigator.clipboard.writeText = async (link) => { window.copied = link }, true`)
		p.click(said[0]+" button", "Copy link")
		p.await("window.copied")
		p.open(eval[string](p, "window.copied"))
		p.await(`shown(%s)[0].closest("[aria-current=true]")`, said[0])
		p.click(said[0]+" a", "Record")
		p.see(".record pre", said[1])
	}
}

// node is a step of the talk "t" on a record of the first file.
func node(id, kind string, row int, more string) string {
	return fmt.Sprintf(`{"t":"node","revision":1,"id":%q,"kind":%q,"parent":"t","ref":{"seq":1,"row":%d%s}`, id, kind, row, more+"}")
}

// Its steps hang from the talk with no model call, as Kiro's do.
func readCutRecords(s site, p *page) {
	s.pushLines("cut", "transcript", []string{
		`{"parts":[{"k":"text","text":"See these."},{"k":"media","media":"image/png","state":"too_large","bytes":4600000},{"k":"media","media":"application/pdf","data":"JVBERi0="}]}`,
		`{"parts":[{"k":"text","text":"I will clean up."},{"k":"call","id":"u","name":"Bash","data":{"command":"rm -rf build # ` + strings.Repeat("x", 2000) + ` end"}}]}`,
		`{"parts":[{"k":"result","of":"u","state":"available"},{"k":"data","data":{"schema":"changes/1","id":"u","tool":"u","changed_files":400,"changes":[]}}],"dropped":[{"what":"a copy","bytes":9}]}`,
		`{"parts":[{"k":"text","text":"The answer."}],"dropped":[{"what":"a citation","bytes":7}]}`,
		`{"parts":[{"k":"text","text":"What came before."}]}`,
	}, []string{
		`{"t":"node","revision":1,"id":"t","kind":"talk","ref":{"seq":1,"row":1}}`,
		node("input", "message.external", 1, ""),
		node("tool", "tool", 2, `,"block":1},"refs":[{"seq":1,"row":2,"block":1},{"seq":1,"row":3}],"attrs":{`),
		node("answer", "message.assistant", 4, ""),
		`{"t":"node","revision":1,"id":"summary","kind":"epoch.summary","ref":{"seq":1,"row":5}}`,
		`{"t":"node","revision":1,"id":"u","kind":"talk","ref":{"seq":1,"row":5}}`,
	})
	p.open(s.link("conversation", "cut", "step", "tool"))
	p.see(".input", "(image/png). Too large for the sender to keep; it was 4.4 MiB.", "(application/pdf) is only in the record.")
	p.see(".reply", "The answer.", "The sender left out a citation")
	p.see(selected+" .fold-head", "rm -rf build", "400 files")
	p.see(selected, "Empty.", "The sender left out a copy", "400 files changed. The sender cut this record")
	p.see(selected+" .members dd", "rm -rf build # xxx")
	p.see(selected+" .said", "I will clean up.")
	p.click(selected+" button", "Show all")
	p.see(selected+" .members", "x end")
	p.miss(selected+" .members", "I will clean up.")
	p.click(".reader .tabs a", "Changes")
	p.see(".change", "400 files changed")

	p.setNetwork("down")
	p.press("j")
	p.see("[role=alert]", "did not open", "cannot be reached")
	p.see(".change", "400 files changed")
	p.setNetwork("up")
	p.poll(".talk h2", "Talk 2")
	p.miss("[role=alert]", "")

	p.open(s.link("conversation", "cut", "talk", "u"))
	p.see(".entry[aria-current=true]", "Context reset")
	p.click(".notice a", "Read the summary")
	p.see(selected, "What came before.")
}

func readAbsences(s site, p *page) {
	s.pushLines("damaged", "transcript", []string{
		`{"parts":[{"k":"text","state":"available"}]}`,
		`{"parts":[{"k":"reasoning","state":"redacted","bytes":5}]}`,
		`{"parts":[{"k":"reasoning","state":"available"}]}`,
		`not a record`,
	}, []string{
		`{"t":"node","revision":1,"id":"t","kind":"talk"}`,
		node("empty", "message.external", 1, ""),
		node("redacted", "thinking", 2, ""),
		node("blank", "thinking", 3, ""),
		node("unreadable", "message.assistant", 4, ""),
	})
	p.open(s.link("conversation", "damaged", "step", "redacted"))
	p.see(".input", "Empty.")
	p.see(selected, "Redacted at the source")
	p.see(".reply", "Unreadable: record 4 of file 1")
	harness.Equal(s.t, "the work's records are read unasked", eval[bool](p, `performance.getEntriesByType("resource").some(({ name }) => name.includes("/records/1/3"))`), false)
	p.click("[data-step=blank] button", "See why")
	p.see("[data-step=blank]", "Empty.")

	w := sample.New(sample.Options{Seed: 1})
	w.Input("Go.")
	w.Reply("A remark.")
	w.Cut()
	lost := w.Use(sample.Bash("ls", "a"))
	w.Reply("Lost.")
	c := w.Finish()
	s.push(slices.DeleteFunc(c.Files(), func(f sample.File) bool { return strings.Contains(string(f.Body), "Lost.") }))
	p.open(s.link("conversation", c.ID, "step", lost.ID))
	p.see(selected+" .fold-head", "missing")
	p.see(".reply", "Missing: this is in file")
	p.miss("main", "Empty.")
	p.see(selected+" .stamp", "no time")
	p.click(".reader .tabs a", "Changes")
	p.see(".notice", "is missing, so whether this talk changed anything is not known")
	p.miss("main", "No change")
}

func readALongTalk(s site, p *page) {
	w := sample.New(sample.Options{Seed: 2})
	w.Input("Think aloud.")
	for range 1000 {
		w.Reply("A remark.")
	}
	w.Use(sample.Write("late.txt", "late\n"))
	w.Reply("The reply.")
	c := w.Finish()
	s.push(c.Files())

	p.open(s.link("conversation", c.ID))
	p.see(".work", "steps in this part")
	harness.Equal(s.t, "replies in the first part", p.texts(".reply"), []string{})
	p.click(".reader .tabs a", "Changes")
	p.see(".notice", "No change was recorded in this part.")
	p.click(".pager a", "Later")
	p.see(".change", "late.txt")
	p.click(".reader .tabs a", "Transcript")
	p.see(".reply", "The reply.")
}
