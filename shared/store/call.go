package store

import (
	"cmp"
	"math"
	"slices"
	"time"
)

// Tokens is what model calls used. No count includes another.
type Tokens struct {
	In         int64 `json:"in"`
	Out        int64 `json:"out"`
	CacheRead  int64 `json:"cache_read"`
	CacheWrite int64 `json:"cache_write"`
}

// Prompt is the size of the input, cached or not. It is from 0 to the largest int64.
func (t Tokens) Prompt() (size int64) {
	for _, n := range [...]int64{t.In, t.CacheRead, t.CacheWrite} {
		size += min(max(n, 0), math.MaxInt64-size)
	}
	return size
}

// Credits is the usage of a runtime that reports no tokens, in billionths of a credit.
type Credits int64

// OneCredit is the unit that such a runtime reports.
const OneCredit Credits = 1e9

// Float is the number of credits.
func (c Credits) Float() float64 { return float64(c) / float64(OneCredit) }

// Figures is what a record says of a call. With Credits, it stands for a turn, and for no call.
type Figures struct {
	// Time is in Unix milliseconds, within the years 2 to 9999.
	Time  int64  `json:"time_ms"`
	Model string `json:"model"`
	// Finished is true for a record that is flagged so and has a usage. Any other has no Out.
	Finished bool `json:"finished"`
	Tokens
	Credits Credits `json:"credits,omitempty"`
}

// completeness is 2 for a finished call, 1 for one whose input is known, and else 0.
func (f *Figures) completeness() int {
	switch {
	case f.Finished:
		return 2
	case f.Tokens != Tokens{}:
		return 1
	}
	return 0
}

// compare is positive if a call counts from f rather than o, when their positions cannot tell.
func (f *Figures) compare(o *Figures) int {
	return cmp.Or(cmp.Compare(f.completeness(), o.completeness()), cmp.Compare(f.Out, o.Out), cmp.Compare(f.Credits, o.Credits),
		cmp.Compare(f.In, o.In), cmp.Compare(f.CacheRead, o.CacheRead), cmp.Compare(f.CacheWrite, o.CacheWrite),
		cmp.Compare(o.Time, f.Time), cmp.Compare(f.Model, o.Model))
}

// Holder is a sender's session that has a record of a call. The zero value stands for those that were deleted.
type Holder struct {
	Instance string `json:"instance,omitempty"`
	Session  string `json:"session,omitempty"`
}

// Names is what a session was known by when retention removed it.
type Names struct {
	Conversation string `json:"conversation,omitempty"`
	Project      string `json:"project,omitempty"`
	// Borrowed means that only another instance's rounds named the session. A reader of
	// this one may have no right to that name, so only a deletion goes by it.
	Borrowed bool `json:"borrowed,omitempty"`
}

// Fragment is a call as one file gives it. Adapters store its JSON.
type Fragment struct {
	Holder
	Seq int64 `json:"seq"`
	Row int64 `json:"row"`
	// Arrived tells the copies of a file apart. Since is the first arrival of its seq, which
	// differs if the file expired and came again. Both are in Unix microseconds.
	Arrived int64 `json:"arrived_us"`
	Since   int64 `json:"since_us"`
	Figures
	// Expired is set once retention removes the file.
	Expired *Names `json:"expired,omitempty"`
	// Deleted is, without a Holder, when the call's owner was deleted, in Unix microseconds.
	Deleted int64 `json:"deleted_us,omitempty"`
}

// Outranks reports whether one session's call counts from f rather than o: the more
// complete record, and then the later.
func (f *Fragment) Outranks(o *Fragment) bool {
	return cmp.Or(cmp.Compare(f.completeness(), o.completeness()), cmp.Compare(f.Seq, o.Seq), cmp.Compare(f.Row, o.Row), f.compare(&o.Figures)) > 0
}

// Call is a row of the usage ledger: one call that was billed, however many sessions hold
// it. It keeps a fragment from each file that carries the call, so that files may be
// entered, withdrawn and removed in any order.
type Call struct {
	// Key is a hash that tells the call from all others, and names nothing.
	Key     string
	Service string
	// ID is empty once every holder is deleted.
	ID string
	// Fragments ascend strictly by holder and seq.
	Fragments []Fragment
	Version   Version
}

// KeyOf names a holder in full.
func (c *Call) KeyOf(h Holder) SessionKey {
	return SessionKey{Sender{c.Service, h.Instance}, h.Session}
}

// Find returns the place of a holder's fragment from one seq, and whether it is there.
func (c *Call) Find(h Holder, seq int64) (int, bool) {
	return slices.BinarySearchFunc(c.Fragments, seq, func(f Fragment, seq int64) int {
		return cmp.Or(cmp.Compare(f.Session, h.Session), cmp.Compare(f.Instance, h.Instance), cmp.Compare(f.Seq, seq))
	})
}

// Set puts f in the place of any fragment from the same holder and seq, whose Since it keeps.
func (c *Call) Set(f Fragment) {
	i, found := c.Find(f.Holder, f.Seq)
	if !found {
		c.Fragments = slices.Insert(c.Fragments, i, f)
		return
	}
	f.Since = min(f.Since, c.Fragments[i].Since)
	c.Fragments[i] = f
}

// Outcome is what the call counts as. It does not depend on any arrival. If its record names
// no model, it gets the last that another names.
func (c *Call) Outcome() (outcome Figures) {
	var model string
	var best *Fragment
	for i := range c.Fragments {
		f := &c.Fragments[i]
		model = cmp.Or(f.Model, model)
		if best == nil || f.Outranks(best) {
			best = f
		}
		if next := i + 1; next == len(c.Fragments) || c.Fragments[next].Session != f.Session {
			if c.Fragments[0].Session == f.Session || best.compare(&outcome) > 0 {
				outcome = best.Figures
			}
			best = nil
		}
	}
	outcome.Model = cmp.Or(outcome.Model, model)
	return outcome
}

// Owner returns the fragment that arrived first, whose holder is charged for the call. A deleted
// owner yields only to a session that has the call since after the deletion, as after an undelete.
func (c *Call) Owner() *Fragment {
	first := func(among func(*Fragment) bool) (first *Fragment) {
		for i := range c.Fragments {
			if f := &c.Fragments[i]; among(f) && (first == nil || f.Since < first.Since) {
				first = f
			}
		}
		return first
	}
	owner := first(func(*Fragment) bool { return true })
	if owner == nil || owner.Holder != (Holder{}) {
		return owner
	}
	earlier := map[string]bool{}
	for i := range c.Fragments {
		if f := &c.Fragments[i]; f.Since <= max(owner.Deleted, owner.Since) {
			earlier[f.Session] = true
		}
	}
	return cmp.Or(first(func(f *Fragment) bool { return !earlier[f.Session] }), owner)
}

// Blank takes out the fragments of the deleted holders, and keeps their figures in one
// without a name. It reports whether there were any.
func (c *Call) Blank(deleted func(Holder) bool, now time.Time) bool {
	goes := func(f Fragment) bool { return f.Holder != Holder{} && deleted(f.Holder) }
	if !slices.ContainsFunc(c.Fragments, goes) {
		return false
	}
	blank := Fragment{Since: math.MaxInt64}
	if i, found := c.Find(Holder{}, 0); found {
		blank = c.Fragments[i]
	}
	blank.Figures = c.Outcome()
	if owner := c.Owner(); goes(*owner) {
		blank.Since, blank.Deleted = owner.Since, now.UnixMicro()
	}
	c.Fragments = slices.DeleteFunc(c.Fragments, goes)
	if c.Set(blank); len(c.Fragments) == 1 {
		c.ID = ""
	}
	return true
}

// Merge takes in what another store's row of the same call has and this one lacks.
func (c *Call) Merge(from *Call) {
	c.Service, c.ID = from.Service, cmp.Or(c.ID, from.ID)
	for _, f := range from.Fragments {
		// The other store may have deleted what this one still holds.
		stillHeld := f.Holder == Holder{} && slices.ContainsFunc(c.Fragments, func(own Fragment) bool {
			_, there := from.Find(own.Holder, own.Seq)
			return !there && own.Since <= f.Since
		})
		if i, found := c.Find(f.Holder, f.Seq); found {
			c.Fragments[i].Since = min(c.Fragments[i].Since, f.Since)
			c.Fragments[i].Deleted = max(c.Fragments[i].Deleted, f.Deleted)
		} else if !stillHeld {
			c.Set(f)
		}
	}
}

// Tag finds rows of the ledger by any of their holders.
type Tag string

// Kept tags the rows that files alone would not give again: those with an expired or a deleted
// holder, or one that expired and came again, and so keeps its place among the arrivals.
const Kept Tag = "kept"

// HeldBy tags the calls of a session, or with "" those that have a deleted holder.
func HeldBy(session string) Tag { return Tag("session:" + session) }

// ExpiredFrom tags an instance's calls whose files retention has removed.
func ExpiredFrom(instance string) Tag { return Tag("instance:" + instance) }

// ExpiredIn is ExpiredFrom for a conversation.
func ExpiredIn(conversation string) Tag { return Tag("conversation:" + conversation) }

// Tags returns the call's, sorted.
func (c *Call) Tags() (tags []Tag) {
	for i := range c.Fragments {
		f := &c.Fragments[i]
		tags = append(tags, HeldBy(f.Session))
		if f.Expired != nil {
			tags = append(tags, Kept, ExpiredFrom(f.Instance), ExpiredIn(f.Expired.Conversation))
		} else if f.Holder == (Holder{}) || f.Since < f.Arrived {
			tags = append(tags, Kept)
		}
	}
	slices.Sort(tags)
	return slices.Compact(tags)
}

// Sum is the call as the ledger adds it up. It needs a fragment.
func (c *Call) Sum() UsageSum {
	owner, o := c.Owner(), c.Outcome()
	sum := UsageSum{
		SessionKey: c.KeyOf(owner.Holder),
		Model:      o.Model, Tokens: o.Tokens, Credits: o.Credits, MaxPrompt: o.Prompt(),
	}
	if owner.Expired != nil {
		if sum.Expired.Project = owner.Expired.Project; !owner.Expired.Borrowed {
			sum.Expired.Conversation = owner.Expired.Conversation
		}
	}
	if !o.Finished {
		sum.Unknown = 1
	} else if o.Credits == 0 {
		sum.Calls = 1
	}
	return sum
}
