package store

import (
	"context"
	"iter"
	"time"
)

// IndexReader reads what is derived from data files: search entries and calls.
// It knows nothing of removal marks or of conversations.
type IndexReader interface {
	// Entries yields the matching entries without their Terms, descending by
	// time, seq, row, session, service and instance. An entry whose terms were
	// too large to store matches any phrase and any choice.
	Entries(ctx context.Context, q EntryQuery) iter.Seq2[Entry, error]
	// Calls yields every call in scope, by session, service, instance and id.
	Calls(ctx context.Context, in Scope) iter.Seq2[Call, error]
	// Usage sums up calls by session, model and, if asked, day. The order is
	// unspecified, and one group may come in several parts.
	Usage(ctx context.Context, q UsageQuery) iter.Seq2[UsageSum, error]
	// Backlogs counts the backlog of each sender in scope that has one.
	Backlogs(ctx context.Context, in Scope) iter.Seq2[Backlog, error]
	// Owners yields, by sender and name, every session that has a data file, an
	// entry or a call, or every conversation that has a round or a head.
	Owners(ctx context.Context, format Format) iter.Seq2[Owner, error]
}

// IndexWriter keeps the backlog and what is derived from it.
type IndexWriter interface {
	// PutTasks writes each task over any with its key, and returns the new
	// versions. Keys are distinct.
	PutTasks(ctx context.Context, tasks []Task) ([]Version, error)
	// DueTasks returns the oldest tasks that are due by now, at most limit.
	DueTasks(ctx context.Context, now time.Time, limit int) ([]Task, error)
	// SwapTasks is PutHeads for tasks that have a Version.
	SwapTasks(ctx context.Context, tasks []Task) ([]Version, error)
	// DeleteTasks removes each task that is still at its Version.
	DeleteTasks(ctx context.Context, tasks []Task) error

	// ConfirmSessions is GetSessions with an answer that is never stale, at the cost of a write.
	ConfirmSessions(ctx context.Context, keys []SessionKey) ([]Session, error)

	// PutEntries writes each entry over any with its key and row.
	PutEntries(ctx context.Context, entries []Entry) error
	// DeleteEntries removes the entries of a seq that came from another copy than this.
	DeleteEntries(ctx context.Context, key SeqKey, keepDigest string) error
	// GetCalls is GetHeads for calls.
	GetCalls(ctx context.Context, keys []CallKey) ([]Call, error)
	// PutCalls is PutHeads for calls. It removes one that has no Fragments.
	PutCalls(ctx context.Context, calls []Call) ([]Version, error)
	// DeleteDerived removes every entry and call of a session.
	DeleteDerived(ctx context.Context, key SessionKey) error
}

// Scope narrows derived rows to those with a name in each list. An empty list
// keeps all, and none holds more than MaxTerms.
type Scope struct {
	Services, Instances, Sessions []string
}

// Owner is one sender's session or conversation.
type Owner struct {
	Sender
	Name string
}

// SeqKey names every copy of one sender's data file.
type SeqKey struct {
	SessionKey
	Seq int64
}

// Task is a seq in the backlog: stored, and not known to be indexed.
type Task struct {
	SeqKey
	Bytes int64
	// Queued orders the backlog, and Due is when the task may be taken up, or
	// taken up again. Both are in UTC, kept to the microsecond.
	Queued, Due time.Time
	// Attempts counts how often it was taken up. The removal of a session spares
	// such a task, since its worker may be about to write.
	Attempts int64
	Version  Version
}

// Backlog is how many tasks a sender has.
type Backlog struct {
	Sender
	Files int64
}

// Entry makes one record findable. The store keeps no text of it that can be read back.
type Entry struct {
	SeqKey
	Row int64
	// Digest is that of the copy it came from.
	Digest string
	Time   int64
	// Uses maps the tool-use ids in the record to their tools' names, or to ""
	// where its file does not tell.
	Uses map[string]string
	// Terms is terms separated by spaces. A term has at most MaxTermBytes, no
	// white space or control character, and no ASCII capital.
	Terms string
}

// MaxTermBytes bounds a term, below the length at which any engine cuts one.
const MaxTermBytes = 128

// EntryQuery selects entries. It has at least one phrase or one choice.
type EntryQuery struct {
	Scope
	Span Span
	// Phrases must all occur, each with its terms side by side.
	Phrases [][]string
	// Choices must each have one of their terms occur.
	Choices [][]string
	// After keeps the entries that come after this one, by its time, key and row.
	After *Entry
	// PageSize is how many entries the caller expects to want. It limits nothing.
	PageSize int
}
