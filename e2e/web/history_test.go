package web

import (
	"fmt"
	"strings"
	"testing"
	"time"

	"github.com/chromedp/chromedp/kb"

	"parley/shared/sample"
)

func TestTheDemosDeletionIsTracedFromTheHistoryPage(t *testing.T) {
	s := newSite(t)
	var files []sample.File
	for _, c := range sample.Demo(time.Now()) {
		files = append(files, c.Files()...)
	}
	s.push(files)
	s.awaitIndex()

	p := visit(t, s.link("page", "history"))
	p.see(`.top-bar [aria-current=true]`, "History")
	p.await(`document.activeElement.name === "path"`)
	p.press("var/uploads" + kb.Enter)
	p.see(".history-note", "only with the sender's plugin")
	p.see(".hit", "tried to write", "git checkout")
	p.miss(".hit", "du -sh")

	p.click(".hit", "2 deleted")
	p.see(selected, "rm -rf var/uploads", "NOT generated")
	p.see(".input", "Clear out whatever we can regenerate.")
	p.click(selected+" a", "Prompt")
	p.click(".prompt .tabs a", "Raw")
	p.see(".raw pre", "Clear out whatever we can regenerate.")
}

func TestAChangeOpensItsDiffAmongManyAndLeadsBack(t *testing.T) {
	s := newSite(t)
	w := sample.New(sample.Options{})
	w.Input("Tidy up.")
	tidy := sample.Bash("make tidy", strings.Repeat("tidying\n", 60))
	for i := range 40 {
		tidy.Changes = append(tidy.Changes, sample.Change{Path: fmt.Sprintf("old/%d.txt", i), Before: fmt.Sprintf("line of %d\n", i)})
	}
	w.Use(tidy)
	s.push(w.Finish().Files())
	s.awaitIndex()

	p := visit(t, s.link("page", "history", "path", "37.txt"))
	p.click(".hit", "make tidy")
	p.see(selected+" .diff-line", "line of 37")
	p.await(`shown(".diff-line").length === 1 && shown(".diff-line").every((line) => {
		const { x, y, width, height } = line.getBoundingClientRect();
		return line.contains(document.elementFromPoint(x + width / 2, y + height / 2));
	})`)
	p.click(`.changed-file:has(.diff) a`, "History")
	p.await(`shown("[name=path]")[0]?.value.endsWith("/old/37.txt")`)
	p.see(".hit", "deleted", "old/37.txt")
}
