package store

import (
	"cmp"
	"fmt"
	"time"
)

// MaxKeyBytes bounds a service, instance, session or conversation name. Such a
// name is also valid UTF-8 and not empty.
const MaxKeyBytes = 4096

// MaxTitleBytes bounds the title kept for lists. The file keeps the whole of it.
const MaxTitleBytes = 64 << 10

// Sender is the origin of a file.
type Sender struct {
	Service  string
	Instance string
}

// Format is one of the two file formats.
type Format string

// The values of the attribute asz.format.
const (
	SessionData Format = "sd"
	SessionFlow Format = "sf"
)

// File is all that is known of a stored file without opening it. Its identity is
// its sender, format, owner, number and digest. Event times are in Unix
// milliseconds, where 0 is no time.
type File struct {
	Sender
	Format Format
	// Session owns a data file. For a round it is the session that its header
	// names, else the attribute's, and may be empty.
	Session string
	// Conversation owns a round, and is empty for a data file.
	Conversation string
	// Number is the seq of a data file or the number of a round.
	Number int64
	// Digest is the SHA-256 of the whole file in lower-case hex.
	Digest string

	// Name is the served name, derived from the file's own header.
	Name  string
	Bytes int64
	Lines int64
	// Time is the row time.
	Time int64
	// Arrived is the first delivery, in UTC, kept to the microsecond. It is later
	// than that of any copy that was stored before it.
	Arrived time.Time

	// ThroughSeq is what a round's header claims, or 0.
	ThroughSeq int64
	// Summary holds a round's list fields.
	Summary Summary

	// The rest are attributes as sent, for people who look at the store.
	Path          string
	FormatVersion string
	Kind          string
	Stream        string
	Run           string
	FromTime      int64
	ThroughTime   int64
}

// Summary is a conversation as of one round, as its sender counted it.
type Summary struct {
	Title string
	// From is the session's start in Unix milliseconds, or 0.
	From int64

	Talks, Steps, Streams, Segments, Unresolved int64
	// These are nil when the sender did not count them.
	Changes, LinesAdded, LinesRemoved, LLMCalls, Subagents, BashRuns *int64
}

// Owner is the session of a data file or the conversation of a round.
func (f *File) Owner() string {
	if f.Format == SessionFlow {
		return f.Conversation
	}
	return f.Session
}

// Slot is what the copies of a file have in common, whichever instance sent them.
type Slot struct {
	Service string
	Format  Format
	Owner   string
	Number  int64
}

// Slot returns the file's.
func (f *File) Slot() Slot {
	return Slot{f.Service, f.Format, f.Owner(), f.Number}
}

// Label names the file by its key, for messages.
func (f *File) Label() string {
	if f.Format == SessionFlow {
		return fmt.Sprintf("round %d of conversation %s", f.Number, f.Conversation)
	}
	return fmt.Sprintf("seq %d of session %s", f.Number, f.Session)
}

// CompareFiles orders one owner's files by number, and the copies of a number so
// that the one reads use comes first: the earliest arrival, then the lowest digest.
func CompareFiles(a, b File) int {
	return cmp.Or(
		cmp.Compare(a.Number, b.Number),
		a.Arrived.Compare(b.Arrived),
		cmp.Compare(a.Digest, b.Digest),
		cmp.Compare(a.Instance, b.Instance),
	)
}

// FileQuery selects files of one session or one conversation.
//
// Files fills in a result's identity, Session, Name, Bytes, Lines, Time, Arrived,
// ThroughSeq and Kind. The rest is filled in only with Full.
type FileQuery struct {
	Service string
	// Instance is empty for every instance of the service.
	Instance string
	Format   Format
	Owner    string
	// From and Through bound the number, ends included. Through 0 is no bound.
	From, Through int64
	// Numbers, if not nil, keeps only these.
	Numbers []int64
	// Full asks for every field of a File, which may be much slower.
	Full bool
}

// Upload is a verified file on its way into the store.
type Upload struct {
	File
	Packed Packed
}

// Stored is the outcome of an Upload.
type Stored struct {
	File
	// Repeat is true when the file was already there.
	Repeat bool
	// TooLarge, if not nil, is the ErrTooLarge for which this file alone was not stored.
	TooLarge error
}
