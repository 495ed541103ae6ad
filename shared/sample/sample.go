// Package sample makes up valid conversations: data files and the chain of rounds
// over them, written by package writer. The same calls always give the same bytes.
//
// A [Writer] scripts one exact conversation. [Typical], [Large], [Fleet] and
// [Chain] generate them at any size, and [Demo] gives a few that read like real
// work. A mistake in a script, such as arguments that are not JSON, panics.
package sample

import (
	"time"

	"parley/shared/format/sessiondata"
)

// File is a data file or a round under its path in a storage root.
type File struct {
	Name string
	Body []byte
}

// Round is one round with the data files of its window.
type Round struct {
	Data []File // by seq
	File File
}

// Files returns the round's data files and then the round itself.
func (r Round) Files() []File {
	return append(r.Data[:len(r.Data):len(r.Data)], r.File)
}

// Conversation is all that a [Writer] wrote.
type Conversation struct {
	ID, Session, Title string
	From, To           time.Time // of the first and the last record
	Talks, Steps       int
	Rounds             []Round // Rounds[0] is round 1
}

// Files returns every file in the order the Sessionizer sends them: data files
// by seq, then rounds.
func (c *Conversation) Files() []File {
	var files []File
	for _, r := range c.Rounds {
		files = append(files, r.Data...)
	}
	for _, r := range c.Rounds {
		files = append(files, r.File)
	}
	return files
}

// Size returns the bytes in all the conversation's files.
func (c *Conversation) Size() (bytes int) {
	for _, f := range c.Files() {
		bytes += len(f.Body)
	}
	return bytes
}

// Bodies says whether provider bodies are captured, and who joins them to calls.
type Bodies int

const (
	// NoBodies captures none.
	NoBodies Bodies = iota
	// JoinedBodies captures them, and the rounds name each call's bodies.
	JoinedBodies
	// UnjoinedBodies captures them and leaves the join to the reader, as older
	// Sessionizers did.
	UnjoinedBodies
)

// Options describe a conversation. Every field has a default.
type Options struct {
	ID      string    // default: a UUID drawn from Seed
	Session string    // default: ID
	Title   string    // default: none
	Start   time.Time // of the first record; default: 2026-01-01T00:00:00Z
	Model   string    // default: example-large
	Seed    uint64    // of the ids and pauses that a script does not set
	Bodies  Bodies
	// SystemPrompt is what requests and [Stream.Instructions] carry. The default
	// is a coding agent's.
	SystemPrompt string
	// CutBytes is the size at which a data file is closed. The default is 2 MiB.
	CutBytes int
}

func digest[T string | []byte](data T) string { return sessiondata.Digest([]byte(data)) }

// stamp formats a time for a file, the zero time as "".
func stamp(t time.Time) string {
	if t.IsZero() {
		return ""
	}
	return t.UTC().Format(time.RFC3339Nano)
}

// span is the earliest and the latest of some times.
type span struct{ from, to time.Time }

func (s *span) add(t time.Time) {
	if s.from.IsZero() || t.Before(s.from) {
		s.from = t
	}
	if t.After(s.to) {
		s.to = t
	}
}

// object is a JSON object, which encodes with its keys sorted.
type object = map[string]any
