package store

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"slices"
	"time"
)

// CallReader reads the table of CallRows. It knows nothing of removal marks or of conversations.
type CallReader interface {
	// Calls yields every call in scope, by session, service, id and instance.
	Calls(ctx context.Context, in Scope) iter.Seq2[Call, error]
	// Usage sums up calls by session, model and, if asked, day. The order is
	// unspecified, and one group may come in several parts.
	Usage(ctx context.Context, q UsageQuery) iter.Seq2[UsageSum, error]
}

// CallWriter writes the table of CallRows.
type CallWriter interface {
	// GetCalls is GetHeads for calls.
	GetCalls(ctx context.Context, keys []CallKey) ([]Call, error)
	// PutCalls is PutHeads for calls. It removes one that has no Fragments.
	PutCalls(ctx context.Context, calls []Call) ([]Version, error)
}

// Tokens is what model calls used.
type Tokens struct {
	In         int64 `json:"in"`
	Out        int64 `json:"out"`
	CacheRead  int64 `json:"cache_read"`
	CacheWrite int64 `json:"cache_write"`
}

// Credits is the usage of a runtime that reports no tokens, in billionths of a credit.
type Credits int64

// OneCredit is the unit that such a runtime reports.
const OneCredit Credits = 1e9

// Float is the number of credits.
func (c Credits) Float() float64 { return float64(c) / float64(OneCredit) }

// CallKey names a model call in one sender's part of a session.
type CallKey struct {
	SessionKey
	ID string
}

// Fragment is a call's usage as one file gives it. Adapters store its JSON.
type Fragment struct {
	Seq int64 `json:"seq"`
	Row int64 `json:"row"`
	// Arrived is its file's arrival in Unix microseconds.
	Arrived int64 `json:"arrived_us"`
	// Time is in Unix milliseconds, within the years 2 to 9999.
	Time  int64  `json:"time_ms"`
	Model string `json:"model"`
	// Finished is true for a record that is flagged so and has a usage. Any
	// other has no Tokens.
	Finished bool `json:"finished"`
	Tokens
}

// Outranks reports whether a call is counted from f rather than o: a finished
// record first, then the later position, then the first copy.
func (f *Fragment) Outranks(o *Fragment) bool {
	if f.Finished != o.Finished {
		return f.Finished
	}
	return cmp.Or(cmp.Compare(f.Seq, o.Seq), cmp.Compare(f.Row, o.Row), cmp.Compare(o.Arrived, f.Arrived)) > 0
}

// Call is a usage row. It keeps a fragment from each file that carries the call,
// so that the files may be indexed, or one withdrawn, in any order.
type Call struct {
	CallKey
	// Fragments ascend strictly by seq.
	Fragments []Fragment
	Version   Version
}

// Set makes f the fragment of a seq, or withdraws that seq if f is nil.
func (c *Call) Set(seq int64, f *Fragment) {
	switch i, found := slices.BinarySearchFunc(c.Fragments, seq, func(f Fragment, seq int64) int { return cmp.Compare(f.Seq, seq) }); {
	case found && f == nil:
		c.Fragments = slices.Delete(c.Fragments, i, i+1)
	case found:
		c.Fragments[i] = *f
	case f != nil:
		c.Fragments = slices.Insert(c.Fragments, i, *f)
	}
}

// Outcome is the fragment that the call is counted from. If that names no model,
// it gets the last model that another fragment names.
func (c *Call) Outcome() Fragment {
	var best Fragment
	var model string
	for _, f := range c.Fragments {
		model = cmp.Or(f.Model, model)
		if f.Outranks(&best) {
			best = f
		}
	}
	best.Model = cmp.Or(best.Model, model)
	return best
}

// UpdateCalls is UpdateHeads for calls.
func UpdateCalls(ctx context.Context, s CallWriter, keys []CallKey, change func(*Call) bool) ([]Call, error) {
	return update(ctx, keys, s.GetCalls, s.PutCalls, change, func(c *Call, v Version) { c.Version = v })
}

// UsageQuery selects calls by the time of their Outcome.
type UsageQuery struct {
	Scope
	Span Span
	// Days, if not nil, is the zone whose days divide the sums. It comes from ParseZone.
	Days *time.Location
}

// ParseZone returns a zone by which every adapter can divide days: one with an IANA
// name, or an offset of whole quarter hours.
func ParseZone(text string) (*time.Location, error) {
	const quarterHour, farthest = 15 * 60, 18 * 60 * 60
	for _, layout := range []string{"-07:00", "-0700"} {
		t, err := time.Parse(layout, text)
		if _, offset := t.Zone(); err == nil && offset%quarterHour == 0 && max(offset, -offset) <= farthest {
			return time.FixedZone(t.Format("-07:00"), offset), nil
		}
	}
	// A zone's name starts with a capital, as the other files beside the zones do not.
	if zone, err := time.LoadLocation(text); err == nil && "A" <= text && text < "a" && text != "Local" && text != "Factory" {
		return zone, nil
	}
	return nil, fmt.Errorf("%q is neither a name such as Asia/Kolkata nor an offset in quarter hours such as +05:30", text)
}

// UsageSum is the outcomes of some calls of one session and model.
type UsageSum struct {
	SessionKey
	Model string
	// Day is a date such as 2026-03-10, if the query asked for days.
	Day string
	// Calls counts the finished ones, and Unknown the others.
	Calls, Unknown int64
	Tokens
	Credits Credits
	// MaxPrompt is the largest prompt of any of the calls, in tokens, cached ones included.
	MaxPrompt int64
	// Inexact means that a sum is too large for the engine to add up exactly.
	// Tokens is then zero, and the calls must be read one by one.
	Inexact bool
}

// SetTokens takes sums that an engine made in floating point.
func (u *UsageSum) SetTokens(in, out, cacheRead, cacheWrite float64) {
	const exact = 1 << 53
	u.Tokens, u.Inexact = Tokens{}, max(in, out, cacheRead, cacheWrite) >= exact || min(in, out, cacheRead, cacheWrite) <= -exact
	if !u.Inexact {
		u.Tokens = Tokens{int64(in), int64(out), int64(cacheRead), int64(cacheWrite)}
	}
}
