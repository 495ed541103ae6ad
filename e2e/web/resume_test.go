package web

import (
	"testing"

	"parley/e2e/internal/harness"
	"parley/shared/sample"
)

func TestAnExpiredBeginningIsNoDamageAndALaterGapIs(t *testing.T) {
	s, w := newSite(t), sample.New(sample.Options{ID: "c", Bodies: sample.JoinedBodies})
	var c *sample.Conversation
	for _, text := range []string{"one", "two", "three", "four"} {
		w.Input(text)
		w.Reply("done")
		c = w.Finish()
	}
	push := func(i int) { s.Ingest.PushSample(t, s.sender, &sample.Conversation{Rounds: c.Rounds[i : i+1]}) }
	push(0)
	harness.Equal(t, "the sweep's exit", suite.Parley(t, append(s.Store.Args(), "sweep", "--service", s.sender.Service, "--delete-after=0.001s")...).Exit, 0)
	push(1)

	p := visit(t, s.link("conversation", "c"))
	p.see(".badge", "beginning expired")
	p.see(".verification", "Retention removed the beginning")
	p.miss(".verification", "missing")
	p.click(".reply a", "Prompt")
	p.see(".prompt", "expired beginning")

	push(3)
	p.reload()
	p.see(".badge", "incomplete · 1 problem")
	p.see(".verification", "Retention removed the beginning", "Round 3 is missing")
}
