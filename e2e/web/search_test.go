package web

import (
	"fmt"
	"slices"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp/kb"

	"parley/e2e/internal/harness"
	"parley/shared/sample"
	"parley/shared/store"
)

// seeMarked waits until the first highlighted match is this text, and is not scrolled out of sight.
func (p *page) seeMarked(text string) {
	p.t.Helper()
	p.await(`[...CSS.highlights.get("found") ?? []].slice(0, 1).some((range) => {
		const { x, y, height } = range.getClientRects()[0];
		const there = document.elementFromPoint(x + 1, y + height / 2);
		return String(range) === %s && there === range.startContainer.parentElement;
	})`, text)
}

func TestASearchForAPathLandsOnTheStepThatDeletedIt(t *testing.T) {
	s := newSite(t).alone()
	w, call := incident()
	s.push(w.Finish().Files())
	s.awaitIndex()

	p := visit(t, s.Query.URL)
	p.see(".conversations")
	p.typeAfter("s", "Uploads/index.csv"+kb.Enter)
	p.see(".hits h2", "Tidy the server")
	harness.Equal(t, "matches", p.texts(".hit mark"), []string{"uploads/index.csv"})
	p.tabTo(".hit", "Changed file")
	p.press(kb.Enter)
	landed := func() {
		t.Helper()
		p.see(selected, "rm -rf uploads", "deleted")
		p.await(`shown(%s)[0].dataset.step === %s`, selected, call.Tools[0].ID)
		p.seeMarked("uploads/index.csv")
	}
	landed()
	p.reload()
	landed()
	p.back()
	p.see(".hit", "uploads/index.csv")
	p.await(`shown("[name=q]")[0].value === "Uploads/index.csv"`)
}

func TestAHitBeyondThePreviewIsBroughtIntoSight(t *testing.T) {
	s := newSite(t)
	w := sample.New(sample.Options{})
	w.Input("Build it.")
	filler := strings.Repeat("compiling a package\n", 3000)
	w.Use(sample.Bash("make", filler+"😀 删除配置文件\n"+filler))
	s.push(w.Finish().Files())
	s.awaitIndex()

	p := visit(t, s.link("page", "search", "q", "配置"))
	p.see(".hit", "…")
	harness.Equal(t, "matches", p.texts(".hit mark"), []string{"配置"})
	p.click(".hit", "Result Bash")
	p.see(selected+" .clipped", "Shown in full")
	p.seeMarked("配置")
}

func TestAStepOpensWithItsWholeMatchInView(t *testing.T) {
	s := newSite(t)
	w := sample.New(sample.Options{})
	w.Input("Look around.")
	w.Call(sample.Turn{Tools: []sample.Tool{
		sample.Bash("connect", strings.Repeat("connection opened TS230450\n", 200)+"connection refused TS2304\n"),
		sample.Bash("curl", `{"said":"\u914d\u7f6e"}`), sample.Write("deep/notes.md", "a line of a diff\n"),
	}})
	w.Reply("Never **delete** `uploads` again.")
	s.push(w.Finish().Files())
	s.pushLines("data", "transcript", []string{`{"parts":[{"k":"call","id":"u","name":"Probe","data":{}}]}`,
		`{"parts":[{"k":"result","of":"u","failed":true,"text":"no","data":{"stderr":"permission denied"}}]}`},
		[]string{`{"t":"node","id":"talk/a","revision":1,"kind":"talk","stream":"main","ref":{"seq":1,"row":1}}`,
			`{"t":"node","id":"tool/u","revision":1,"kind":"tool","parent":"talk/a","stream":"main","ref":{"seq":1,"row":1,"block":0},"refs":[{"seq":1,"row":1,"block":0},{"seq":1,"row":2,"block":0}]}`})
	s.awaitIndex()

	p := visit(t, s.link("page", "search"))
	for _, c := range []struct {
		q, kind string
		want    []string
	}{
		{"refused connection", "result", []string{"connection", "refused"}},
		{"TS2304", "result", []string{"TS2304"}},
		{"配置", "result", []string{"配置"}},
		{"/workspace/deep/notes.md", "change", []string{"/workspace/deep/notes.md"}},
		{"delete upload", "message", []string{"delete", "upload"}},
		{"permission denied", "result", []string{"permission", "denied"}},
	} {
		p.open(s.link("page", "search", "q", c.q, "kind", c.kind))
		p.click("a.hit", c.want[0])
		p.seeMarked(c.want[0])
		p.await(`[...CSS.highlights.get("found")].join() === %s`, strings.Join(c.want, ","))
	}

	p.open(s.link("page", "search"))
	p.click("[name=failed]", "")
	p.see(".pager", "1 hit")
	p.see(".hit", "Probe", "failed", "permission denied")
	p.click("[name=tool]", "")
	p.await(`[...document.querySelectorAll("#tools option")].map((o) => o.value).join() === "Bash,Probe,Write"`)
}

func TestSearchIsPagedFilteredAndNarrowedToAConversation(t *testing.T) {
	s := newSite(t)
	w := sample.New(sample.Options{ID: "ports", Title: "Scan"})
	w.Input("Find the open port.")
	want := []string{"Find the open port."}
	for i := range 60 {
		want = append(want, fmt.Sprintf("port %d is closed", i))
		w.Use(sample.Bash("probe", want[i+1]))
	}
	s.push(w.Finish().Files())
	s.Ingest.Push(t, s.sender, harness.Talk("other", "any port will do").Files()...)
	s.awaitIndex()

	p := visit(t, s.link("conversation", "ports"))
	p.click("a", "Search this conversation")
	p.see(".within", "Scan")
	p.press("port" + kb.Enter)
	p.see(".pager", "50 hits on this page")
	got := p.texts(".snippet")
	p.click(".hit", "port 12 is")
	p.see(selected, "port 12 is")
	p.back()
	p.await(`shown(".hit", "port 12 is")[0]?.getBoundingClientRect().top < innerHeight`)
	p.click(".pager a", "Older")
	p.see(".pager", "11 hits on this page")
	slices.Reverse(want)
	harness.Equal(t, "hits", append(got, p.texts(".snippet")...), want)

	p.pick("[name=kind]", "message")
	p.seeOnly(".snippet", "Find the open port.")
	p.click("[aria-label^=Include]", "")
	p.see(".hit", "any port will do", "Find the open port.")
	p.click("[name=tool]", "")
	p.press("Bash")
	p.see("main", "No record matches")
}

func TestAHitWithNoStepOpensItsRecordOrSaysWhyNot(t *testing.T) {
	s := newSite(t)
	c := harness.Talk("c", "in a talk")
	c.Say("needle after the last round")
	moved := harness.Talk("moved", "in the first session")
	second := harness.NewChain("second")
	second.Say("needle in a second session")
	moved.Session = "second"
	moved.Round()
	orphan := harness.NewChain("orphan")
	orphan.Say("needle in no conversation")
	s.Ingest.Push(t, s.sender, slices.Concat(c.Files(), second.Data, moved.Files(), orphan.Data)...)
	s.pushLines("child", "transcript", []string{`{"parts":[{"k":"text","text":"needle for a subagent"}]}`},
		[]string{`{"t":"node","id":"talk/a","revision":1,"kind":"talk","stream":"a","ref":{"seq":1,"row":1}}`})
	s.awaitIndex()

	p := visit(t, s.link("page", "search", "q", "needle"))
	p.see(".hits:has(div.hit)", "Session orphan", "No round names this session yet", "needle in no conversation")
	p.miss("a.hit", "in no conversation")
	p.click("a.hit", "after the last round")
	p.see(".record", "No step stands on this record", "needle after the last round")
	p.seeMarked("needle")
	p.back()
	p.click("a.hit", "in a second session")
	p.see(".record", "Record 1 of file 1", "needle in a second session")
	p.back()
	p.click("a.hit", "for a subagent")
	p.see(".record", "needle for a subagent")
	p.click(".record a", "Open the talk")
	p.see(".talk", "Talk 1 of 1")
}

func TestACorruptFileIsNamedInASearchAndInItsConversation(t *testing.T) {
	s := newSite(t)
	s.Ingest.Push(t, s.sender, harness.Talk("c", "needle in the corrupt file", "needle in the sound file").Files()...)
	s.awaitIndex()
	s.Store.Corrupt(t, s.sender.Service, store.SessionData, "c", 1)
	const problem = "seq 1 of session c is corrupt in the store"
	visit(t, s.link("page", "search", "q", "needle")).see("main", "Not searched", problem, "in the sound file")
	visit(t, s.link("conversation", "c")).see(".verification", problem)
}

func TestAnIndexThatIsBehindSaysSoUntilItCatchesUp(t *testing.T) {
	s := newSite(t).unindexed()
	w, _ := incident()
	s.push(w.Finish().Files())
	search, list := visit(t, s.link("page", "search", "q", "uploads")), visit(t, s.link())
	search.see("main", "The index is behind", "No record matches")
	list.see("main", "The index is behind")

	suite.Ingest(t, s.Store)
	s.awaitIndex()
	list.see(".billed", "no price")
	list.miss("main", "The index is behind")
	search.click("button", "Search again")
	search.see(".hit", "rm -rf uploads")
	search.miss("main", "The index is behind")
}

func TestAFileThatIsSetAsideIsNamedWhereItIsMissed(t *testing.T) {
	s := newSite(t).unindexed()
	w, _ := incident()
	s.push(w.Finish().Files())
	writer := s.Store.Writer(t)
	tasks, err := writer.DueTasks(t.Context(), time.Now(), 1000)
	harness.Check(t, err)
	for i := range tasks {
		tasks[i].SetAside = "it is odd"
	}
	_, err = writer.SwapTasks(t.Context(), tasks)
	harness.Check(t, err)
	visit(t, s.link("page", "search", "q", "uploads")).see("main", "Not searched", "is not indexed, because it is odd")
	visit(t, s.link("page", "usage")).see("main", "Not counted", "is not indexed, because it is odd")
	visit(t, s.link()).see("main", "Some files could not be indexed")
}
