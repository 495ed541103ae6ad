package e2e

import (
	"fmt"
	"math/rand/v2"
	"slices"
	"strings"
	"time"

	"parley/e2e/internal/harness"
)

// These instances are only in the first service, so that one deletion takes all of each.
const (
	leaversLaptop    = "leaver@laptop"
	leaversOldLaptop = "leaver@retired"
)

var companyServices = []string{"agents", "bots"}

// holding is the files that one sender has of a conversation.
type holding struct {
	harness.Sender
	// id is the conversation's, or that of a session without a round.
	id, session string
	files       []harness.File
	// family is the same for the holdings that may share calls.
	family int
	// late ones arrive after the sweep.
	late bool
}

// company makes up conversations.
type company struct {
	*rand.Rand
	holdings []*holding
}

func pick[T any](r *rand.Rand, from ...T) T { return from[r.IntN(len(from))] }

func newCompany(seed uint64) *company {
	f := &company{Rand: rand.New(rand.NewPCG(seed, 0))}
	staff := []string{"ann@mac", "ann@mac.local", "bob@desk", "cy@desk", "dee@desk", "build-7"}
	for family := range 20 {
		sender := harness.Sender{Service: pick(f.Rand, companyServices...), Instance: pick(f.Rand, staff...)}
		if family < 4 {
			sender = harness.Sender{Service: companyServices[0], Instance: []string{leaversLaptop, leaversOldLaptop}[family%2]}
		}
		dialect := []string{"claude-code/1", "claude-code/1", "langsmith/1", "claude-code/1", "kiro/1"}[family%5]
		records := f.records(family, dialect, 4+f.IntN(6))
		first := f.hold(family, sender, dialect, records)
		if dialect == "claude-code/1" && f.IntN(4) > 0 { // A fork, perhaps in the middle of a call, and perhaps by a colleague.
			copied := slices.Concat(records[:1+f.IntN(len(records))], f.records(100+family, dialect, 2))
			fork := f.hold(family, sender.As(pick(f.Rand, sender.Instance, pick(f.Rand, staff...))), dialect, copied)
			fork.late = f.IntN(4) == 0 && fork.Instance != leaversOldLaptop
		}
		if other := pick(f.Rand, staff...); other != sender.Instance && f.IntN(2) == 0 { // The laptop had another name for a while.
			renamed := *first
			renamed.Instance, renamed.files = other, first.files[:min(len(first.files), 2+2*f.IntN(3))]
			f.holdings = append(f.holdings, &renamed)
		}
	}
	return f
}

// hold cuts records into up to three files, each followed by its round if the session has any.
func (f *company) hold(family int, sender harness.Sender, dialect string, records []string) *holding {
	n := len(f.holdings)
	c := harness.NewChain(fmt.Sprintf("talk-%03d", n))
	c.Session = pick(f.Rand, c.Session, fmt.Sprintf("session-%03d", n))
	c.Title, c.Dialect = "On "+c.Conversation, dialect
	if dialect == "claude-code/1" {
		c.Src = pick(f.Rand, "-Users-ann-", "-home-bob-") + pick(f.Rand, "shop", "api", "docs") + "/" + c.Session + ".jsonl"
	}
	h := &holding{Sender: sender, id: c.Conversation, session: c.Session, family: family}
	hasRounds := n%7 != 6
	if !hasRounds {
		h.id = c.Session
	}
	for file := range slices.Chunk(records, len(records)/(1+f.IntN(3))+1) {
		if h.files = append(h.files, c.Land(file...)); hasRounds {
			h.files = append(h.files, c.Round())
		}
	}
	f.holdings = append(f.holdings, h)
	return h
}

// records makes calls around the end of a month, a change of prices, and a day without a
// midnight. Each begins just before a full hour, so that it may end on another day.
func (f *company) records(series int, dialect string, calls int) (records []string) {
	for i := range calls {
		ends := time.Date(2026, 9, pick(f.Rand, 0, 1, 3, 6, 7), pick(f.Rand, 0, 3, 4, 12, 19), 0, 0, 0, time.UTC)
		begins := ends.Add(-time.Millisecond)
		// Any id but Anthropic's recurs in unrelated sessions.
		id := fmt.Sprintf("call-%d-%d", series/100, i)
		if dialect == "kiro/1" {
			records = append(records, timed(ends, creditsRecord(id, float64(1+f.IntN(30_000))/1e4)))
			continue
		}
		if dialect == "claude-code/1" && f.IntN(8) > 0 {
			id = fmt.Sprintf("msg_%d_%d", series, i)
		}
		read, write := f.IntN(90_000), pick(f.Rand, 0, f.IntN(5000))
		in := pick(f.Rand, 100_000, 100_001, 200_000, 200_001, 95_001+f.IntN(200_000))
		if dialect != "langsmith/1" {
			in -= read + write
		}
		model := pick(f.Rand, "large", "large", "large", "small", "partial", "unlisted")
		usage := func(out int) string {
			return strings.ReplaceAll(fmt.Sprintf(`"in":%d,"out":%d,"cache_read":%d,"cache_write":%d`, in, out, read, write), `,"cache_write":0`, "")
		}
		pieces := f.IntN(3)
		for range pieces {
			records = append(records, timed(begins, callRecord(id, model, usage(2))))
		}
		if pieces == 0 || f.IntN(4) > 0 {
			records = append(records, timed(ends, callRecord(id, model, usage(10+f.IntN(4000)), "finished")))
		}
		if f.IntN(8) == 0 {
			records = append(records, timed(ends, callRecord("notice-"+id, "<synthetic>", "", "synthetic", "finished")))
		}
	}
	return records
}
