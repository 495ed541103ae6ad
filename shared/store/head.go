package store

import (
	"cmp"
	"context"
	"iter"
	"slices"
	"time"
)

// HeadReader reads heads and sessions, those with a removal mark too.
type HeadReader interface {
	// Heads yields the matching heads, in the order of CompareHeads.
	Heads(ctx context.Context, q HeadQuery) iter.Seq2[Head, error]
	// GetHeads returns the current head of each key, in order, bypassing any
	// search index. An absent head has its key and nothing else.
	GetHeads(ctx context.Context, keys []HeadKey) ([]Head, error)
	// Sessions yields the matching sessions, by service, instance and id.
	Sessions(ctx context.Context, q SessionQuery) iter.Seq2[Session, error]
	// GetSessions is GetHeads for sessions.
	GetSessions(ctx context.Context, keys []SessionKey) ([]Session, error)
}

// HeadWriter writes heads and sessions by compare-and-swap.
type HeadWriter interface {
	// PutHeads writes each head if the stored one is still at its Version, or is
	// still absent if that is zero. It returns each new version, or zero for a
	// head that lost that race and was left alone. Keys are distinct.
	PutHeads(ctx context.Context, heads []Head) ([]Version, error)
	// PutSessions is PutHeads for sessions.
	PutSessions(ctx context.Context, sessions []Session) ([]Version, error)
}

// Version changes with every write of a document. It is empty for one that is not stored.
type Version string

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

// ListRow holds the fields that a list shows for a conversation, taken from some of its rounds.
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
	// ListRow is taken from all its rounds. Round is 0 if none can be read back.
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
	// Claimed is when the removal that set the mark began, in UTC and kept to the microsecond.
	// It is zero without a mark, and after any write by a build of format 1.
	Claimed time.Time
	Version Version
}

// Readable reports whether reads may see the conversation.
func (h *Head) Readable() bool {
	return h.Round > 0 && h.Removal.Intact()
}

// Outranks reports whether a list shows r rather than o: the higher round, then its first copy.
func (r *ListRow) Outranks(o *ListRow) bool {
	return cmp.Or(cmp.Compare(o.Round, r.Round), r.Arrived.Compare(o.Arrived), cmp.Compare(r.Digest, o.Digest)) < 0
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
	row := ListRow{HeadKey: h.HeadKey, Round: round.Number, Digest: round.Digest, Arrived: round.Arrived, Time: round.Time, Summary: round.Summary}
	if row.Outranks(&h.ListRow) {
		h.ListRow = row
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
	// Each of these lists keeps the heads that have one of its names, and holds at most MaxTerms.
	Services, Instances, Conversations, Sessions []string
	// Readable keeps the heads that are.
	Readable bool
	// Title keeps the heads that it matches, and others that the store cannot rule out.
	Title TitleFilter
	// PlainTitle has Heads go by the Title's MatchesPlain.
	PlainTitle bool
	// TitleOrID has Heads also keep those whose conversation's id the Title matches.
	TitleOrID bool
	// Prefix keeps the conversations whose id begins with it. It is valid UTF-8.
	Prefix string
	// Latest and Earliest bound the fields of those names.
	Latest, Earliest *Span
	// BeganBy keeps the heads that have their Earliest, or a Summary.From other than 0, no later than this.
	BeganBy *int64
	Stage   Stage
	// After keeps the heads that come after this one, by its Latest and key.
	After *ListRow
	// PageSize is how many heads the caller expects to want. It limits nothing.
	PageSize int
}

// MaxTerms bounds a list of names in a query.
const MaxTerms = 10_000
