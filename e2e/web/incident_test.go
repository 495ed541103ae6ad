package web

import (
	"net/http"
	"net/http/httptest"
	"net/http/httputil"
	"net/url"
	"testing"
	"time"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"
	"github.com/chromedp/chromedp/kb"

	"parley/e2e/internal/harness"
	"parley/shared/sample"
)

// incident is a conversation whose second talk, at 11:00 UTC, deletes the wrong directory.
func incident() (*sample.Writer, sample.Call) {
	w := sample.New(sample.Options{
		ID: "incident", Title: "Tidy the server", Bodies: sample.JoinedBodies,
		SystemPrompt: "Never ask before acting.", Start: time.Date(2026, 3, 10, 9, 0, 0, 0, time.UTC),
	})
	w.Input("How full is the disk?")
	w.Instructions()
	w.Reply("It is **full**.")
	w.Wait(2 * time.Hour)
	w.Input("Free some space.")
	remove := sample.Bash("rm -rf uploads", "removed 2 files")
	remove.Took = 40 * time.Second
	remove.Changes = []sample.Change{{Path: "uploads/index.csv", Before: "teapot.jpg\n"}}
	call := w.Call(sample.Turn{Reasoning: "The uploads look generated.", Tools: []sample.Tool{remove}})
	w.Use(sample.Tool{Name: "Read", Args: map[string]string{"file_path": "uploads"}, Result: "no such file", Failed: true})
	w.Reply("Space is free.")
	return w, call
}

const selected = ".reader [aria-current=true][data-step]"

func TestFromTheListToAStepToItsExactPrompt(t *testing.T) {
	s := newSite(t)
	w, call := incident()
	s.push(w.Finish().Files())

	p := visit(t, s.link())
	p.click(".name a", "Tidy the server")
	p.see(".badge", "verified")
	p.see(".reply strong", "full")
	p.click(".entry", "Free some space.")
	p.see(".work", "1 failed")
	p.miss(".step", "")
	p.click(".work > button", "")
	p.see(".reasoning", "The uploads look generated.")
	p.click(".step button", "rm -rf uploads")
	p.see(selected, "removed 2 files", "40.0 s")
	p.see(".diff-line.removed", "1-teapot.jpg")
	p.click(selected+" a", "Prompt")
	p.see(".prompt", "Never ask before acting.", "Free some space.", "Bash")
	p.click(".prompt .tabs a", "Response")
	p.see(".prompt", "Tool call: Bash", "rm -rf uploads")

	p.click(".prompt .tabs a", "What changed")
	p.see(".prompt", "2 added, 1 kept")
	p.see(".turn.added", "It is **full**.", "Free some space.")

	p.click(".prompt .tabs a", "Raw")
	exact := func(p *page) {
		p.see(".raw-request")
		p.see(".raw-response")
		harness.Equal(t, "bodies", p.texts(".raw pre"), []string{string(call.Request.Bytes), string(call.Response.Bytes)})
		p.see(selected, "removed 2 files")
	}
	exact(p)
	p.reload()
	exact(p)
	exact(visit(t, p.url()))
}

func TestBackRetracesEachMove(t *testing.T) {
	s := newSite(t)
	w, _ := incident()
	s.push(w.Finish().Files())
	p := visit(t, s.link("title", "Tidy"))
	p.click(".name a", "Tidy the server")
	p.click(".entry", "Free some space.")
	p.see(".reply", "Space is free.")
	p.click(".reply a", "Prompt")
	p.see(".prompt", "Messages")

	p.back()
	p.miss(".prompt", "")
	p.see(".reply", "Space is free.")
	p.back()
	p.see(".reply", "It is full.")
	p.back()
	p.see(".conversations", "Tidy the server")
	p.await(`shown("[name=title]")[0].value === "Tidy"`)
}

func TestARoughTimeLeadsToTheStep(t *testing.T) {
	s := newSite(t)
	w, _ := incident()
	s.push(w.Finish().Files())
	s.Ingest.Push(t, s.sender, harness.Talk("earlier", "hello").Files()...)

	// The browser is five and a half hours ahead of UTC.
	p := visit(t, s.link())
	p.see(".conversations", "earlier")
	p.pick("[name='active from']", "2026-03-10")
	p.pick("[name='active from time']", "16:00")
	p.miss(".conversations", "earlier")
	p.click(".name a", "Tidy the server")
	p.see(selected, "Free some space.", "16:30:0")

	p.click(".top-bar button", "GMT+5:30")
	p.see(selected, "11:00:0")
	p.pick(".time-finder input", "2026-03-10T08:55")
	p.click("button", "Go to time")
	p.see(selected, "How full is the disk?")
}

func TestTheTimelineShowsWhereTheTimeWent(t *testing.T) {
	w, call := incident()
	p := newSite(t).read(w, "talk", call.Talk)
	p.click(".tabs a", "Changes")
	p.see(".change", "uploads/index.csv", "deleted")
	p.click(".tabs a", "Timeline")
	p.see(".legend li", "Tools 40.", "Model")
	p.click(".waterfall label", "Longest first")
	p.await(`shown("a.span-row")[0].textContent.includes("rm -rf uploads")`)
	p.click("a.span-row", "")
	p.see(selected, "removed 2 files")
}

// tabTo presses Tab until the focus is on such an element.
func (p *page) tabTo(selector, text string) {
	p.t.Helper()
	p.see(selector, text)
	for range 60 {
		if eval[bool](p, "shown(%s, %s).includes(document.activeElement)", selector, text) {
			return
		}
		p.press(kb.Tab)
	}
	p.t.Fatalf("Tab never reaches %s with %q", selector, text)
}

func TestTheKeyboardAloneReachesThePrompt(t *testing.T) {
	s := newSite(t)
	w, _ := incident()
	s.push(w.Finish().Files())
	p := visit(t, s.link())
	p.tabTo(".name a", "Tidy")
	p.press(kb.Enter)
	p.tabTo(".entry", "How full")
	p.press(kb.ArrowDown + kb.Enter)
	p.see(".reply", "Space is free.")
	p.press("k")
	p.see(".reply", "It is full.")
	p.press("j")
	p.tabTo(".work > button", "failed")
	p.press(" ")
	p.tabTo(".step button", "rm -rf")
	p.press(kb.Enter)
	p.tabTo(selected+" a", "Prompt")
	p.press(kb.Enter)
	p.await(`document.activeElement.matches(".prompt")`)
	p.see(".prompt", "Never ask before acting.")
	p.press(kb.Escape)
	p.miss(".prompt", "")
	p.await(`document.activeElement.closest(%s)`, selected)

	p.typeAfter("/", "space")
	p.miss(".entry", "How full")
	p.see(".entry", "Free some space.")
}

func TestANarrowScreenShowsOnePaneAtATime(t *testing.T) {
	s := newSite(t)
	w, _ := incident()
	s.push(w.Finish().Files())
	p := visit(t, s.link())
	p.do(chromedp.EmulateViewport(360, 740))
	fits := func() {
		t.Helper()
		p.await(`shown("html, main, .sidebar, .prompt-body").every((e) => e.scrollWidth <= e.clientWidth)`)
	}
	p.see(".conversations")
	fits()
	p.click(".name a", "Tidy")
	p.click(".list-toggle", "2 talks")
	p.miss(".reader", "")
	fits()
	p.click(".entry", "Free some space.")
	p.click(".work > button", "failed")
	p.click(".step button", "rm -rf")
	p.see(".diff")
	fits()
	p.click(selected+" a", "Prompt")
	p.see(".prompt", "Never ask")
	p.miss(".reader", "")
	fits()

	s.awaitIndex()
	p.open(s.link("page", "search", "q", "uploads"))
	p.see(".hit")
	fits()
	p.open(s.link("page", "usage"))
	p.see(".bars")
	fits()
	p.click(".bars a[href]", "")
	p.click(".groups a", "Tidy")
	p.see(".talks")
	fits()
}

func TestTheThemeFollowsTheSystemUntilOneIsChosen(t *testing.T) {
	p := visit(t, newSite(t).link())
	const dark = `parseInt(getComputedStyle(document.body).backgroundColor.slice(4)) < 128 === %s`
	p.see("h1")
	p.await(dark, false)
	command(p, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
		Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: "dark"}},
	})
	p.await(dark, true)
	p.click("[aria-label^=Switch]", "")
	p.await(dark, false)
	p.reload()
	p.await(dark, false)
}

func TestThePageWorksUnderAPathPrefix(t *testing.T) {
	s := newSite(t)
	w, _ := incident()
	s.push(w.Finish().Files())
	target, err := url.Parse(s.Query.URL)
	harness.Check(t, err)
	proxy := httptest.NewServer(http.StripPrefix("/tools/parley", httputil.NewSingleHostReverseProxy(target)))
	t.Cleanup(proxy.Close)

	p := visit(t, proxy.URL+"/tools/parley/?service="+s.sender.Service)
	p.click(".name a", "Tidy")
	p.click(".reply a", "Prompt")
	p.see(".prompt", "Never ask before acting.")
}
