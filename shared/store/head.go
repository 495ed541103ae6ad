package store

import (
	"cmp"
	"slices"
	"time"
)

// Version is an adapter's mark of one state of a head or a session. It is empty
// for one that is not stored.
type Version string

// Removal is the mark that fences a head or a session while its files go.
type Removal string

const (
	// Live is the absence of a mark.
	Live Removal = ""
	// Claimed is a remover that has yet to decide. Pushes are retried, but no file
	// goes under this mark, so reads go on and it may be taken off again.
	Claimed Removal = "claimed"
	// Expiring is retention at work. The document goes last, and pushes are retried until then.
	Expiring Removal = "expiring"
	// Deleted is a tombstone. It stays, and pushes are rejected.
	Deleted Removal = "deleted"
)

// EveryInstance is the instance of a tombstone that bars the whole service.
const EveryInstance = "(every instance)"

// Intact reports whether all the files behind the mark are still there.
func (r Removal) Intact() bool {
	return r == Live || r == Claimed
}

// Stage selects conversations for the coldStage argument.
type Stage string

// The stages.
const (
	Hot  Stage = "hot"
	Cold Stage = "cold"
)

// HeadKey names one sender's part of a conversation.
type HeadKey struct {
	Sender
	Conversation string
}

// ListRow is what a set of one head's rounds comes to in a list.
type ListRow struct {
	HeadKey
	// Round is the highest number. Its first copy gives the four fields below.
	Round   int64
	Digest  string
	Arrived time.Time
	Time    int64
	Summary Summary
	// Latest is the greatest row time of any of the rounds.
	Latest int64
}

// Head is the state of one sender's part of a conversation.
type Head struct {
	// ListRow is over all its rounds. Round is 0 if none can be read back.
	ListRow
	// Earliest is the least row time of any of its rounds.
	Earliest int64
	// Sessions is every session that its rounds name, sorted.
	Sessions []string
	// FirstArrival tells this head from one made again after a removal.
	// Both are in UTC, kept to the microsecond, and repeats count.
	FirstArrival, LastArrival time.Time
	Stage                     Stage
	Removal                   Removal
	Version                   Version
}

// Readable reports whether reads may see the conversation.
func (h *Head) Readable() bool {
	return h.Round > 0 && h.Removal.Intact()
}

// Outranks reports whether s gives a conversation's list fields in preference to o.
func (s *ListRow) Outranks(o *ListRow) bool {
	return cmp.Or(cmp.Compare(o.Round, s.Round), s.Arrived.Compare(o.Arrived), cmp.Compare(s.Digest, o.Digest)) < 0
}

// Merge takes a stored round into the head's derived fields. The outcome does not
// depend on the order of the rounds, or on how often one is merged.
func (h *Head) Merge(round *File) {
	if i, found := slices.BinarySearch(h.Sessions, round.Session); !found && round.Session != "" {
		h.Sessions = slices.Insert(h.Sessions, i, round.Session)
	}
	if round.Number < 1 {
		return
	}
	earliest, latest := round.Time, round.Time
	if h.Round > 0 {
		earliest, latest = min(earliest, h.Earliest), max(latest, h.Latest)
	}
	s := ListRow{HeadKey: h.HeadKey, Round: round.Number, Digest: round.Digest, Arrived: round.Arrived, Time: round.Time, Summary: round.Summary}
	if s.Outranks(&h.ListRow) {
		h.ListRow = s
	}
	h.Earliest, h.Latest = earliest, latest
}

// CompareHeads orders heads for lists: the latest row time first, then by key.
func CompareHeads(a, b *ListRow) int {
	return cmp.Or(
		cmp.Compare(b.Latest, a.Latest),
		cmp.Compare(a.Conversation, b.Conversation),
		cmp.Compare(a.Service, b.Service),
		cmp.Compare(a.Instance, b.Instance),
	)
}

// Span is a range of Unix milliseconds, both ends included.
type Span struct {
	From, To int64
}

// Contains reports whether t is in the span.
func (s Span) Contains(t int64) bool {
	return s.From <= t && t <= s.To
}

// HeadQuery selects heads. A zero field selects all.
type HeadQuery struct {
	Service  string
	Instance string
	// Conversations and Sessions keep the heads that have one of these. Each
	// holds at most MaxTerms.
	Conversations []string
	Sessions      []string
	// Latest and Earliest bound the fields of those names.
	Latest, Earliest *Span
	Stage            Stage
	// After keeps the heads that come after this one, by its Latest and key.
	After *ListRow
	// PageSize is how many heads the caller expects to want. It limits nothing.
	PageSize int
}

// MaxTerms bounds a list of names in a query.
const MaxTerms = 10_000
