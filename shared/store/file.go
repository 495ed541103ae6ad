package store

import (
	"cmp"
	"context"
	"fmt"
	"iter"
	"math"
	"time"
)

// FileReader reads data files and rounds.
type FileReader interface {
	// Files yields the metadata of every matching file, every copy included, in
	// the order of CompareFiles. It opens no body.
	Files(ctx context.Context, q FileQuery) iter.Seq2[File, error]
	// TallyFiles sums up the files that Files would yield, at far less cost. It ignores Numbers.
	TallyFiles(ctx context.Context, q FileQuery) (FileTally, error)
	// Bodies yields the body of each file, in the order given. The files share
	// a service, a format and an owner, and ascend strictly by number. A file
	// that is not stored ends the read with ErrGone. One whose body is missing or
	// garbled is yielded, and fails to unpack.
	Bodies(ctx context.Context, files []File, w Window) iter.Seq2[Body, error]
}

// FileWriter stores the files of a push.
type FileWriter interface {
	// LastArrivals returns the latest arrival of any stored copy, for each of the
	// files' slots that has one.
	LastArrivals(ctx context.Context, files []File) (map[Slot]time.Time, error)
	// PutFiles stores each upload unless a file with its identity is there, and
	// returns their metadata in order. For a round that was already stored it
	// is the metadata of that first delivery. A stored file whose body is corrupt
	// gets the upload's body, unless it is removed meanwhile, and keeps its arrival.
	PutFiles(ctx context.Context, uploads []Upload) ([]Stored, error)
	// DeleteFiles removes exactly these files. One that is absent is no error.
	DeleteFiles(ctx context.Context, files []File) error
}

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
	// Number is the seq of a data file or the number of a round. See Opaque for a negative one.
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

	// ThroughSeq is what a round's header states, or 0.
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

// Opaque reports whether the file is in a format that Parley does not read, which its
// FormatVersion names. It is stored as a data file, so that it goes with its session,
// under a negative number of its own, so that no round covers it and only export reads it.
func (f *File) Opaque() bool {
	return f.Number < 0 && f.Format == SessionData
}

// Owner is the session of a data file or the conversation of a round.
func (f *File) Owner() string {
	if f.Format == SessionFlow {
		return f.Conversation
	}
	return f.Session
}

// SessionKey names the session document that records the file's arrival. A round that
// names no session counts under its conversation's id, as in the Sessionizer.
func (f *File) SessionKey() SessionKey {
	return SessionKey{f.Sender, cmp.Or(f.Session, f.Conversation)}
}

// SeqKey names a data file and its sender's other copies of it.
func (f *File) SeqKey() SeqKey {
	return SeqKey{f.SessionKey(), f.Number}
}

// HeadKey names the head of a round.
func (f *File) HeadKey() HeadKey {
	return HeadKey{f.Sender, f.Conversation}
}

// Slot is what the copies of a file have in common, whichever instance sent them.
type Slot struct {
	Service string
	Format  Format
	Owner   string
	Number  int64
}

// Slot returns the file's slot.
func (f *File) Slot() Slot {
	return Slot{f.Service, f.Format, f.Owner(), f.Number}
}

// Label names the file by its key, for messages.
func (f *File) Label() string {
	if f.Format == SessionFlow {
		return fmt.Sprintf("round %d of conversation %s", f.Number, f.Conversation)
	}
	if f.Opaque() {
		return "file " + f.Name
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
	// From and Through bound the number, ends included. 0 is no bound, so a
	// session's opaque files are listed unless From is positive.
	From, Through int64
	// Numbers, if not nil, keeps only these.
	Numbers []int64
	// Full asks for every field of a File, which may be much slower.
	Full bool
}

// Bounds returns the least and the greatest number that the query selects.
func (q *FileQuery) Bounds() (from, through int64) {
	return cmp.Or(q.From, math.MinInt64), cmp.Or(q.Through, math.MaxInt64)
}

// FileTally stands for a list of files. A file never changes, so a list changes only by a
// removal or an arrival, and either shows here.
type FileTally struct {
	Files, Bytes int64
	// LastArrival is in Unix microseconds.
	LastArrival int64
}

// Add counts a file.
func (t *FileTally) Add(f *File) {
	t.Files++
	t.Bytes += f.Bytes
	t.LastArrival = max(t.LastArrival, f.Arrived.UnixMicro())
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
	// Repaired is true for a repeat that replaced a corrupt body.
	Repaired bool
	// TooLarge, if not nil, is the ErrTooLarge for which this file alone was not stored.
	TooLarge error
}
