package web

import (
	"os"
	"path/filepath"
	"testing"

	"github.com/chromedp/cdproto/emulation"
	"github.com/chromedp/chromedp"

	"parley/e2e/internal/harness"
)

// A look is a size of window and a theme.
type look struct {
	size, theme   string
	width, height int64
}

var looks = []look{{"wide", "light", 1440, 900}, {"wide", "dark", 1440, 900}, {"narrow", "dark", 320, 740}, {"narrow", "light", 320, 740}}

func (p *page) adopt(l look) {
	p.t.Helper()
	p.do(chromedp.EmulateViewport(l.width, l.height))
	command(p, emulation.SetEmulatedMedia, emulation.SetEmulatedMediaParams{
		Features: []*emulation.MediaFeature{{Name: "prefers-color-scheme", Value: l.theme}},
	})
}

// settle waits until nothing loads or fades.
func (p *page) settle() {
	p.t.Helper()
	eval[bool](p, `new Promise(requestAnimationFrame).then(() => new Promise(requestAnimationFrame)).then(() => true)`)
	p.await(`!shown("[aria-busy=true], .loading").length && document.getAnimations().every((a) => a.playState !== "running")`)
}

// violations runs all of axe-core's default rules, or only those on colour.
func (p *page) violations(axe string, onlyColour bool) []string {
	p.t.Helper()
	if !eval[bool](p, `"axe" in window`) {
		_, err := chromedp.Run(p.ctx, chromedp.Evaluate[bool](axe+";true"))
		harness.Check(p.t, err)
	}
	return eval[[]string](p, `axe.run({
		preload: false, resultTypes: ["violations"], runOnly: %s ? ["color-contrast", "link-in-text-block"] : undefined,
	}).then(({ violations }) => violations.map(({ id, nodes: [first, ...more] }) =>
		id + " at " + first.target + " and " + more.length + " more: " + first.html.slice(0, 200) + "\n" + first.failureSummary))`, onlyColour)
}

// offside names the controls that lie beyond the side of the window or of a box that clips them.
// A link in a line that is cut to fit needs only to begin in sight.
const offside = `shown("a[href], button, input, select").filter((control) => {
	const box = control.getBoundingClientRect();
	const right = control.parentElement.closest(".cut") ? box.left + 8 : box.right;
	for (let outer = control.parentElement; outer; outer = outer.parentElement) {
		const edge = outer.getBoundingClientRect();
		const clips = !outer.parentElement || getComputedStyle(outer).overflowX !== "visible";
		if (clips && (box.left < edge.left - 1 || right > edge.right + 1)) return true;
	}
	return false;
}).map((control) => control.ariaLabel || control.textContent || control.outerHTML)`

// PARLEY_SCREENSHOTS names a folder for a picture of each screen in each look.
func TestEveryScreenPassesAxe(t *testing.T) {
	s := newSite(t)
	axe, err := os.ReadFile(filepath.Join(harness.ToolPrefix(t, "axe-core"), "axe.min.js"))
	harness.Check(t, err)
	pictures := os.Getenv("PARLEY_SCREENSHOTS")
	if pictures != "" {
		harness.Check(t, os.MkdirAll(pictures, 0o750))
	}
	screens, origins := s.screens()
	first := visit(t, origins[0], origins...)
	for _, screen := range screens {
		t.Run(screen.name, func(t *testing.T) {
			p := newTab(first.ctx, t, screen.link, origins)
			p.adopt(looks[0])
			if screen.then != nil {
				screen.then(p)
			}
			p.see(screen.shows)
			for i, l := range looks {
				p.adopt(l)
				p.settle()
				if lost := eval[[]string](p, offside); len(lost) > 0 {
					t.Errorf("%s, %s: out of sight: %q", l.size, l.theme, lost)
				}
				// A second theme at the same size changes only colours.
				for _, violation := range p.violations(string(axe), i > 0 && looks[i-1].size == l.size) {
					t.Errorf("%s, %s: %s", l.size, l.theme, violation)
				}
				if pictures != "" {
					picture, err := chromedp.Run(p.ctx, chromedp.CaptureScreenshot())
					harness.Check(t, err)
					harness.Check(t, os.WriteFile(filepath.Join(pictures, screen.name+"."+l.size+"."+l.theme+".png"), picture, 0o600))
				}
			}
		})
	}
}
