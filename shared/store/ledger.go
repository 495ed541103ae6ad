package store

import (
	"context"
	"fmt"
	"iter"
	"math"
	"strings"
	"time"
)

// CallReader reads the usage ledger. It knows nothing of removal marks or of heads.
type CallReader interface {
	// HasLedger is false while the table of format 1 stands in its place, which the others cannot read.
	HasLedger(ctx context.Context) (bool, error)
	// Calls yields the calls that have one of the tags, in a service or, if that is empty, in
	// any. A call may come once for each of its tags. It takes at most MaxTerms.
	Calls(ctx context.Context, service string, tags ...Tag) iter.Seq2[Call, error]
	// Usage sums up calls by owner, model and, if asked, day. The order is
	// unspecified, and one group may come in several parts.
	Usage(ctx context.Context, q UsageQuery) iter.Seq2[UsageSum, error]
	// Spenders yields each sender in scope that owns a call.
	Spenders(ctx context.Context, in Scope) iter.Seq2[Sender, error]
}

// CallWriter writes the usage ledger.
type CallWriter interface {
	// GetCalls is GetHeads for calls.
	GetCalls(ctx context.Context, keys []string) ([]Call, error)
	// PutCalls is PutHeads for calls. It removes one that has no Fragments.
	PutCalls(ctx context.Context, calls []Call) ([]Version, error)
}

// UpdateCalls is UpdateHeads for calls.
func UpdateCalls(ctx context.Context, s CallWriter, keys []string, change func(*Call) bool) ([]Call, error) {
	return update(ctx, keys, s.GetCalls, s.PutCalls, change, func(c *Call, v Version) { c.Version = v })
}

// Always is the span of all times.
var Always = Span{math.MinInt64, math.MaxInt64}

// UsageQuery selects calls by their Sum, and by the time of their Outcome.
type UsageQuery struct {
	Scope
	// Conversations, if any, takes in those that expired under these names besides the
	// scope's Sessions, of which it then needs one too.
	Conversations []string
	Span          Span
	// Prompt, if not nil, bounds the size of the prompt.
	Prompt *Span
	// Days, if not nil, is the zone whose days divide the sums. It comes from ParseZone.
	Days *time.Location
}

// ParseZone returns a zone by which every adapter can divide days: one with an IANA
// name, or an offset of whole quarter hours.
func ParseZone(text string) (*time.Location, error) {
	const quarterHour, farthest = 15 * 60, 18 * 60 * 60
	if strings.EqualFold(text, "UTC") {
		return time.UTC, nil
	}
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
	return nil, fmt.Errorf("%q is neither a name such as Asia/Kolkata, with its capitals, nor an offset in quarter hours such as +05:30, with two digits each", text)
}

// UsageSum is the outcomes of some calls of one owner and model.
type UsageSum struct {
	// SessionKey has only a service if the owner was deleted.
	SessionKey
	Expired Names
	Model   string
	// Day is a date such as 2026-03-10, if the query asked for days.
	Day string
	// Calls counts the finished ones, and Unknown the others.
	Calls, Unknown int64
	Tokens
	Credits Credits
	// MaxPrompt is the largest prompt of any of the calls, in tokens, cached ones included.
	MaxPrompt int64
	// Inexact means that a sum is too large for the engine to add up exactly.
	// The amounts are then zero, and the calls must be read one by one.
	Inexact bool
}

// SetAmounts takes figures that an engine made in floating point.
func (u *UsageSum) SetAmounts(in, out, cacheRead, cacheWrite, credits, maxPrompt float64) {
	const exact = 1 << 53
	u.Inexact = max(in, out, cacheRead, cacheWrite, credits, maxPrompt) >= exact || min(in, out, cacheRead, cacheWrite) <= -exact
	if !u.Inexact {
		u.Tokens, u.Credits, u.MaxPrompt = Tokens{int64(in), int64(out), int64(cacheRead), int64(cacheWrite)}, Credits(credits), int64(maxPrompt)
	}
}
