package store

import (
	"context"
	"iter"
)

// EntryReader searches a table of EntryRows. It knows nothing of removal marks or of conversations.
type EntryReader interface {
	// Entries yields the matching entries without their Terms, descending by
	// time, seq, row, session, service and instance.
	Entries(ctx context.Context, table Part, q EntryQuery) iter.Seq2[Entry, error]
}

// EntryWriter writes a table of EntryRows.
type EntryWriter interface {
	// PutEntries writes each entry over any with its key and row.
	PutEntries(ctx context.Context, table Part, entries []Entry) error
	// DeleteEntries removes the entries of a seq that came from another copy than this.
	DeleteEntries(ctx context.Context, table Part, key SeqKey, keepDigest string) error
}

// Entry makes one record findable by its terms, which cannot be read back.
type Entry struct {
	SeqKey
	Row int64
	// Digest is that of the copy it came from.
	Digest string
	Time   int64
	// Values is read back with the entry, and is not searched. Its table gives it a meaning.
	Values map[string]string
	// Terms is terms separated by spaces. A term has at most MaxTermBytes, no
	// white space or control character, and no ASCII capital.
	Terms string
}

const (
	// MaxTermBytes bounds a term, below the length at which any engine cuts one.
	MaxTermBytes = 128
	// MaxEntryBytes bounds an entry's Terms.
	MaxEntryBytes = 32 << 20
	// AnyTerms stands for Terms that are too large, for MaxEntryBytes or for the engine.
	// Such an entry matches any query.
	AnyTerms = "entry:oversize"
	// MaxPhraseTerms bounds a phrase of an EntryQuery.
	MaxPhraseTerms = 8
)

// EntryQuery selects entries. It has at least one phrase, beginning or choice.
type EntryQuery struct {
	Scope
	Span Span
	// Phrases must all occur, each with its terms side by side.
	Phrases [][]string
	// Beginnings must each begin a term. They are letters and digits.
	Beginnings []string
	// Choices must each have one of their terms occur.
	Choices [][]string
	// After keeps the entries that come after this one, by its time, key and row.
	After *Entry
	// PageSize is how many entries the caller expects to want. It limits nothing.
	PageSize int
}
