package sample

import (
	"cmp"
	"fmt"
	"math/rand/v2"
	"time"
)

// idle is the silence after which a talk opens a new segment.
const idle = 10 * time.Minute

// Writer scripts one conversation. The methods of its embedded [Stream] write
// the main agent's transcript. It is not safe for concurrent use.
type Writer struct {
	*Stream

	opts    Options
	rand    *rand.Rand
	now     time.Time
	session span
	segment string

	files   files
	chain   chain
	capture capture
	rounds  []Round
}

// New starts a conversation.
func New(opts Options) *Writer {
	w := &Writer{rand: rand.New(rand.NewPCG(opts.Seed, 0x7061726c6579))}
	opts.ID = cmp.Or(opts.ID, w.uuid())
	opts.Session = cmp.Or(opts.Session, opts.ID)
	opts.Model = cmp.Or(opts.Model, "example-large")
	opts.SystemPrompt = cmp.Or(opts.SystemPrompt, systemPrompt)
	opts.CutBytes = cmp.Or(opts.CutBytes, 2<<20)
	if opts.Start.IsZero() {
		opts.Start = time.Date(2026, 1, 1, 0, 0, 0, 0, time.UTC)
	}
	w.opts = opts
	w.now = opts.Start
	w.capture.on = opts.Bodies != NoBodies
	w.Stream = &Stream{w: w, name: "main", model: opts.Model}
	return w
}

// Now returns the writer's clock, which each model call and tool advances.
func (w *Writer) Now() time.Time { return w.now }

// Wait moves the clock by d.
func (w *Writer) Wait(d time.Duration) { w.now = w.now.Add(d) }

// SetTitle changes the title that the next rounds carry.
func (w *Writer) SetTitle(title string) { w.opts.Title = title }

// Finish commits what no round covers yet and returns the conversation so far.
// The writer can go on afterwards.
func (w *Writer) Finish() *Conversation {
	if len(w.rounds) == 0 || len(w.files.window) > 0 {
		w.Commit()
	}
	return &Conversation{
		ID: w.opts.ID, Session: w.opts.Session, Title: w.opts.Title,
		From: w.session.from, To: w.session.to,
		Talks: int(w.chain.totals.talks), Steps: int(w.chain.totals.steps),
		Rounds: w.rounds[:len(w.rounds):len(w.rounds)],
	}
}

// pause moves the clock by a whole number of milliseconds in [least, most).
func (w *Writer) pause(least, most time.Duration) {
	w.Wait((least + time.Duration(w.rand.Int64N(int64(most-least)))).Truncate(time.Millisecond))
}

func (w *Writer) uuid() string {
	a, b := w.rand.Uint64(), w.rand.Uint64()
	return fmt.Sprintf("%08x-%04x-4%03x-8%03x-%012x", a>>32, a>>16&0xffff, a&0xfff, b>>48&0xfff, b&(1<<48-1))
}

// token returns an id of the kind that a provider issues.
func (w *Writer) token(prefix string) string {
	return fmt.Sprintf("%s%016x", prefix, w.rand.Uint64())
}
