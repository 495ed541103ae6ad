package web

import (
	"context"
	"encoding/json"
	"fmt"
	"net/url"
	"os"
	"os/exec"
	"slices"
	"strings"
	"sync"
	"sync/atomic"
	"testing"
	"time"

	"github.com/chromedp/cdproto/cdp"
	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/cdproto/input"
	"github.com/chromedp/cdproto/log"
	"github.com/chromedp/cdproto/network"
	"github.com/chromedp/cdproto/runtime"
	"github.com/chromedp/chromedp"

	"parley/e2e/internal/harness"
)

func browserPath(t *testing.T) string {
	t.Helper()
	return findBrowser(t, "Chromium", "PARLEY_TEST_BROWSER", "chromium", "chromium-browser", "google-chrome")
}

func findBrowser(t *testing.T, browser, variable string, programs ...string) string {
	t.Helper()
	harness.SkipIfShort(t, "needs a browser")
	if path := os.Getenv(variable); path != "" {
		return path
	}
	for _, name := range programs {
		if path, err := exec.LookPath(name); err == nil {
			return path
		}
	}
	missing := "no " + browser + " is on PATH, and " + variable + " names none"
	if os.Getenv("CI") != "" {
		t.Fatal(missing)
	}
	t.Skip(missing)
	return ""
}

// page is a tab of a fresh browser. Its test fails if the page throws, breaks its
// own security policy, or asks for anything from another origin than the visit's.
type page struct {
	t           *testing.T
	ctx         context.Context
	origins     []string
	transferred atomic.Int64

	mu     sync.Mutex
	faults []string
}

// visit opens a link, whose page may also lead to some other origins.
func visit(t *testing.T, link string, others ...string) *page {
	t.Helper()
	options := append(chromedp.DefaultExecAllocatorOptions[:],
		chromedp.ExecPath(browserPath(t)), chromedp.WindowSize(1440, 900), chromedp.StartTimeout(harness.Patience),
		chromedp.DisableGPU, chromedp.Flag("disable-component-update", true), chromedp.Flag("disable-quic", true),
		chromedp.Flag("no-sandbox", os.Geteuid() == 0), // Chromium refuses to start its sandbox as root.
	)
	allocator, stop := chromedp.NewExecAllocator(context.Background(), options...)
	t.Cleanup(stop)
	parsed, err := url.Parse(link)
	harness.Check(t, err)
	return newTab(allocator, t, link, append(others, "http://"+parsed.Host))
}

// newTab opens a link in a new tab of the parent's browser.
func newTab(parent context.Context, t *testing.T, link string, origins []string) *page {
	t.Helper()
	ctx, closeTab := chromedp.NewContext(parent)
	t.Cleanup(closeTab)
	p := &page{t: t, ctx: ctx, origins: origins}
	harness.Check(t, chromedp.Listen(ctx, p.observe))
	t.Cleanup(func() {
		p.mu.Lock()
		defer p.mu.Unlock()
		for _, fault := range p.faults {
			t.Error(fault)
		}
	})
	command(p, emulation.SetTimezoneOverride, emulation.SetTimezoneOverrideParams{TimezoneID: "Asia/Kolkata"})
	p.open(link)
	return p
}

func (p *page) observe(event any) {
	p.mu.Lock()
	defer p.mu.Unlock()
	switch e := event.(type) {
	case *network.EventLoadingFinished:
		p.transferred.Add(int64(e.EncodedDataLength))
	case *network.EventRequestWillBeSent:
		u := e.Request.URL
		if !slices.ContainsFunc(p.origins, func(origin string) bool { return strings.HasPrefix(u, origin+"/") }) && !strings.HasPrefix(u, "data:image/") {
			p.faults = append(p.faults, "the page asked for "+u)
		}
	case *runtime.EventExceptionThrown:
		p.faults = append(p.faults, fmt.Sprintf("the page threw: %s %+v", e.ExceptionDetails.Text, e.ExceptionDetails.Exception))
	case *log.EventEntryAdded:
		if e.Entry.Source == "security" {
			p.faults = append(p.faults, e.Entry.Text)
		}
	}
}

func command[P, R any](p *page, cmd cdp.Command[P, R], params P) {
	p.t.Helper()
	_, err := chromedp.Call(p.ctx, cmd, params)
	harness.Check(p.t, err)
}

func (p *page) do(actions ...chromedp.Action[chromedp.Void]) {
	p.t.Helper()
	ctx, cancel := context.WithTimeout(p.ctx, harness.Patience)
	defer cancel()
	harness.Check(p.t, chromedp.Do(ctx, actions...))
}

// script puts values into an expression's %s verbs, as JSON. The expression may
// use shown(selector, text), the rendered elements that match and hold the text.
func script(expression string, values ...any) string {
	literals := make([]any, len(values))
	for i, v := range values {
		literals[i], _ = json.Marshal(v) // Strings and numbers cannot fail.
	}
	return `{ const shown = (selector, text = "") =>
		[...document.querySelectorAll(selector)].filter((e) => e.checkVisibility() && e.textContent.includes(text));
		(` + fmt.Sprintf(expression, literals...) + `) }`
}

func eval[V any](p *page, expression string, values ...any) V {
	p.t.Helper()
	v, err := chromedp.Run(p.ctx, chromedp.Evaluate[V](script(expression, values...), chromedp.EvalAwaitPromise))
	harness.Check(p.t, err)
	return v
}

// await waits until an expression is truthy, through any reload.
func (p *page) await(expression string, values ...any) {
	p.t.Helper()
	for deadline := time.Now().Add(harness.Patience); ; time.Sleep(20 * time.Millisecond) {
		done, err := chromedp.Run(p.ctx, chromedp.Evaluate[bool](script("Boolean("+expression+")", values...)))
		if done {
			return
		}
		if time.Now().After(deadline) {
			p.t.Fatalf("never true: %s with %.200q (%v)\nat %s:\n%.3000s", expression, values, err, p.url(), eval[string](p, "document.body.innerText"))
		}
	}
}

func (p *page) open(link string) {
	p.t.Helper()
	p.do(chromedp.Navigate(link))
}

func (p *page) reload() {
	p.t.Helper()
	p.do(chromedp.Reload())
}

// back returns once the browser has gone back, which it does some time after it is told to.
func (p *page) back() {
	p.t.Helper()
	const entry = "navigation.currentEntry.key"
	left := eval[string](p, entry)
	p.leaveBy("history.back()")
	p.await(entry+" !== %s", left)
}

// leaveBy runs a script that may leave the document, and so lose its own answer.
func (p *page) leaveBy(expression string, values ...any) {
	p.t.Helper()
	_, err := chromedp.Run(p.ctx, chromedp.Evaluate[bool](script(expression+", true", values...)))
	if err != nil && !strings.Contains(err.Error(), "navigated or closed") {
		p.t.Fatal(err)
	}
}

func (p *page) url() string { return eval[string](p, "location.href") }

// see waits for an element that holds each text.
func (p *page) see(selector string, texts ...string) {
	p.t.Helper()
	p.await("shown(%s).length", selector)
	for _, text := range texts {
		p.await("shown(%s, %s).length", selector, text)
	}
}

// miss waits until no such element is shown. Call it after seeing what replaces it.
func (p *page) miss(selector, text string) {
	p.t.Helper()
	p.await("!shown(%s, %s).length", selector, text)
}

func (p *page) texts(selector string) []string {
	p.t.Helper()
	return eval[[]string](p, "shown(%s).map((e) => e.textContent)", selector)
}

// aim gives the middle of an element, or zeros if it has gone. Until a click reaches
// that element, or what covers it, window.missed is true, and a stray click does nothing.
const aim = `new Promise(requestAnimationFrame).then(() => {
	const [element] = shown(%s, %s);
	element?.scrollIntoView({ block: "nearest" });
	const box = element?.getClientRects()[0];
	if (!box) return [0, 0];
	const at = [box.x + box.width / 2, box.y + box.height / 2];
	const cover = document.elementFromPoint(...at);
	removeEventListener("click", window.judge, true);
	window.missed = true;
	window.judge = (click) => {
		window.missed = !element.contains(click.target) && click.target !== cover;
		if (missed) click.preventDefault(), click.stopImmediatePropagation();
	};
	addEventListener("click", judge, { capture: true, once: true });
	return at;
})`

// click uses the mouse on the first such element, once it has stopped moving. It tries
// again if an answer that arrived meanwhile has moved or replaced the element.
func (p *page) click(selector, text string) {
	p.t.Helper()
	var at, before [2]float64
	for deadline := time.Now().Add(harness.Patience); time.Now().Before(deadline); {
		p.see(selector, text)
		if before, at = at, eval[[2]float64](p, aim, selector, text); at == [2]float64{} || at != before {
			continue
		}
		p.do(chromedp.MouseClickXY(at[0], at[1]))
		// Only a click that has led out of the document leaves this unanswered.
		if missed, _ := chromedp.Run(p.ctx, chromedp.Evaluate[bool]("window.missed === true")); !missed {
			return
		}
	}
	p.t.Fatalf("no click reaches %s with %q at %s", selector, text, p.url())
}

// catchDownloads keeps what the page would save in window.saved, and its name in window.named.
func (p *page) catchDownloads() {
	p.t.Helper()
	eval[bool](p, `HTMLAnchorElement.prototype.click = function () { window.named = this.download }, URL.createObjectURL = (blob) => (window.saved = blob, ""), true`)
}

func (p *page) press(keys string) {
	p.t.Helper()
	p.do(chromedp.KeyEvent(keys))
}

// typeAfter types into the field that a shortcut goes to. That key is sent bare,
// because press would type it even after the page has taken it.
func (p *page) typeAfter(shortcut, text string) {
	p.t.Helper()
	command(p, input.DispatchKeyEvent, input.DispatchKeyEventParams{Type: "keyDown", Key: shortcut})
	p.press(text)
}

// pick sets a date field or a select, whose own pickers take no synthetic input.
func (p *page) pick(selector, value string) {
	p.t.Helper()
	p.await(`shown(%s).some((field) => {
		field.value = %s;
		return field.value && field.dispatchEvent(new Event("change", { bubbles: true }));
	})`, selector, value)
}
