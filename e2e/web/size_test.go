package web

import (
	"encoding/base64"
	"fmt"
	"math/rand/v2"
	"runtime"
	"strings"
	"testing"
	"time"

	"parley/e2e/internal/harness"
	"parley/shared/sample"
)

const megabyte = 1_000_000

func TestTheFirstTalkOfALargeConversationTakesUnderAMegabyte(t *testing.T) {
	s := newSite(t).alone()
	c := sample.Large(sample.Options{Seed: 1}, 1)
	s.push(c.Files())
	s.awaitIndex()

	p := visit(t, s.link("conversation", c.ID))
	p.see(".badge", "verified")
	p.see(".input")
	p.see(".reply")
	p.see(".conversation-head .tokens", "no price")
	p.see(".talk > .facts .tokens", "no price")
	got := p.transferred.Load()
	t.Logf("%d bytes for the first of %d talks, of %d bytes in files", got, c.Talks, c.Size())
	if got == 0 || got >= megabyte {
		t.Errorf("%d bytes were transferred", got)
	}

	// The talks that were left out come with scrolling, which keeps its place.
	eval[int](p, `shown(".talk-list")[0].scrollTop = 1e6`)
	p.await(`shown(".talk-list .entry").length === %s`, c.Talks)
	p.await(`shown(".talk-list")[0].scrollTop > 1000`)

	p.open(s.link("conversation", c.ID, "at", fmt.Sprint(c.To.Add(time.Hour).UnixMilli())))
	p.see(selected)
	p.await(`shown(".talk-list .entry").length === %s`, c.Talks)
	p.await(`shown(".entry[aria-current=true]")[0].getBoundingClientRect().bottom < innerHeight`)
}

// heavy writes 16,000 steps in about 136 MB. One result is 4.6 MB of base64.
func heavy() (c *sample.Conversation, huge sample.ToolUse, result string) {
	noise := make([]byte, 4_600_000/4*3)
	_, _ = rand.NewChaCha8([32]byte{}).Read(noise) // It cannot fail.
	result = base64.StdEncoding.EncodeToString(noise)

	w := sample.New(sample.Options{})
	w.Input("Dump the archive.")
	huge = w.Use(sample.Bash("base64 archive.tar", result))
	for i := range 8000 {
		if i%100 == 99 {
			w.Commit()
			w.Input("Go on.")
		}
		w.Use(sample.Bash("make test", strings.Repeat(fmt.Sprintf("ok  package %05d\n", i), 780)))
	}
	return w.Finish(), huge, result
}

func TestFourReadersOpenAHeavyConversationWhilePushesGoOn(t *testing.T) {
	s := newSite(t).alone()
	c, huge, result := heavy()
	t.Logf("%d steps in %d bytes", c.Steps, c.Size())
	s.push(c.Files())

	var readers []*page
	for range 4 {
		readers = append(readers, visit(t, s.link()))
	}
	for i, p := range readers {
		p.open(s.link("conversation", c.ID, "step", huge.ID))
		s.Ingest.Push(t, s.sender, harness.Talk(fmt.Sprint("meanwhile-", i), "hello").Files()...)
	}
	for _, p := range readers {
		p.see(selected+" .clipped", "of 4.4 MiB")
		p.see(selected+" pre", result[:2000])
		if got := p.transferred.Load(); got >= megabyte {
			t.Errorf("the preview took %d bytes", got)
		}
	}

	p := readers[0]
	p.click(selected+" button", "Show all")
	p.see(selected+" .clipped", "Shown in full")
	harness.Equal(t, "the whole result", harness.Digest([]byte(p.texts(selected + " pre")[1])), harness.Digest([]byte(result)))

	if runtime.GOOS == "linux" {
		peak := s.Query.PeakRSS(t)
		t.Logf("the query service peaked at %d MiB", peak>>20)
		if peak > 1<<30 {
			t.Error("that is over 1 GiB")
		}
	}
}
