// Package store holds the nouns of Parley's storage and the contracts that its
// adapters, elastic and sqlite, meet. Package storetest is the proof.
//
// These rules hold for every method:
//
//   - An error means "unknown". A read never returns a shorter answer in place
//     of an error, and a failed write may have been applied in part.
//   - A write that returns nil is durable, and every later read from any process
//     sees it. Every write can be repeated safely. The exception is a node that
//     has not yet noticed that it left its cluster, whose reads are stale.
//   - An iterator reads a bounded page at a time, checks its context between
//     pages, yields at most one error, last, and frees what it holds in the store
//     however it ends.
package store

import (
	"context"
	"errors"
	"iter"
	"time"
)

// FormatVersion is the storage format that this build writes, and the newest it reads.
const FormatVersion = 1

var (
	// ErrNoSchema means that no ingest service has prepared the store yet.
	ErrNoSchema = errors.New("the store has no Parley schema yet; parley-ingest creates it")
	// ErrNewerFormat means that a later release wrote the store.
	ErrNewerFormat = errors.New("the store's format is newer than this build reads")
	// ErrOverloaded means that the store kept asking for less load.
	ErrOverloaded = errors.New("the store is overloaded")
	// ErrDenied means that the store refuses the credentials, or that they lack a privilege.
	ErrDenied = errors.New("access is denied")
	// ErrFull means that the store takes no write until it has more disk space.
	ErrFull = errors.New("the store's disk is full")
	// ErrLost means that a Part is gone, or has not been filled since it was.
	ErrLost = errors.New("the store has lost a part")
	// ErrUnsafe means that the store is set up so that it would break a promise.
	ErrUnsafe = errors.New("the store is not set up safely")
	// ErrTooLarge means that the store will not take a document until a limit is raised.
	ErrTooLarge = errors.New("it is too large for the store")
	// ErrGone means that a file was removed between its listing and its reading.
	ErrGone = errors.New("a listed file is no longer stored")
)

// Reader is all that the query service may do.
type Reader interface {
	IndexReader

	// Check returns nil when the vital parts answer, in a format that this build reads.
	// Otherwise it may wrap ErrNoSchema, ErrNewerFormat or ErrLost.
	Check(ctx context.Context) error
	// Inspect returns what else is wrong with the store.
	Inspect(ctx context.Context) ([]Problem, error)
	// Losses returns the parts that have not been filled since they were lost.
	Losses(ctx context.Context) ([]Loss, error)

	// Files yields the metadata of every matching file, every copy included, in
	// the order of CompareFiles. It opens no body.
	Files(ctx context.Context, q FileQuery) iter.Seq2[File, error]
	// Bodies yields the body of each file, in the order given. The files share
	// a service, a format and an owner, and ascend strictly by number. A file
	// that is not stored ends the read with ErrGone.
	Bodies(ctx context.Context, files []File, w Window) iter.Seq2[Body, error]

	// Heads yields the matching heads, marked ones too, in the order of CompareHeads.
	Heads(ctx context.Context, q HeadQuery) iter.Seq2[Head, error]
	// GetHeads returns the current head of each key, in order, bypassing any
	// search index. An absent head has its key and nothing else.
	GetHeads(ctx context.Context, keys []HeadKey) ([]Head, error)
	// RoundsIn returns, for each key that has a round numbered 1 or more with
	// its row time in the span, what those rounds come to. The order is unspecified.
	RoundsIn(ctx context.Context, keys []HeadKey, s Span) ([]ListRow, error)

	// Sessions yields the matching sessions, marked ones too, by service, instance and id.
	Sessions(ctx context.Context, q SessionQuery) iter.Seq2[Session, error]
	// GetSessions is GetHeads for sessions.
	GetSessions(ctx context.Context, keys []SessionKey) ([]Session, error)

	// Senders sums up the unmarked sessions of each sender of a service, or of
	// all services if it is empty, by service and instance.
	Senders(ctx context.Context, service string) iter.Seq2[SenderActivity, error]
	// InstancesWithRounds returns the service's instances that have a round
	// with its row time in the span, sorted.
	InstancesWithRounds(ctx context.Context, service string, s Span) ([]string, error)
	// Totals counts the files of each sender of a service, or of all services
	// if it is empty, by service and instance.
	Totals(ctx context.Context, service string) iter.Seq2[SenderTotals, error]

	// Rejections yields the kept rejections of a service, or of all services if
	// it is empty, newest first.
	Rejections(ctx context.Context, service string) iter.Seq2[Rejection, error]
}

// Writer is what ingest and the maintenance commands may do besides.
type Writer interface {
	IndexWriter

	// Migrate creates, upgrades or mends the schema, and returns nil only if a push
	// could be stored safely now. It makes a lost part again, empty and with a Loss,
	// but a vital one only if that is in remake. Any number of processes may call it at once.
	Migrate(ctx context.Context, remake ...Part) error
	// ClearLosses removes each loss that is still at its Version.
	ClearLosses(ctx context.Context, losses []Loss) error

	// LastArrivals returns the latest arrival of any stored copy, for each of the
	// files' slots that has one.
	LastArrivals(ctx context.Context, files []File) (map[Slot]time.Time, error)
	// PutFiles stores each upload unless a file with its identity is there, and
	// returns their metadata in order. For a round that was already stored it
	// is the metadata of that first delivery.
	PutFiles(ctx context.Context, uploads []Upload) ([]Stored, error)
	// DeleteFiles removes exactly these files. One that is absent is no error.
	DeleteFiles(ctx context.Context, files []File) error
	// DeleteRounds removes every round of the heads, but not the heads.
	DeleteRounds(ctx context.Context, keys ...HeadKey) error
	// DeleteSessionFiles removes every data file of each session, then all that was
	// derived from them, then its tasks with no attempts, but not the session's
	// own document. The indexer relies on that order.
	DeleteSessionFiles(ctx context.Context, keys ...SessionKey) error

	// PutHeads writes each head if the stored one is still at its Version, or is
	// still absent if that is zero. It returns each new version, or zero for a
	// head that lost that race and was left alone. Keys are distinct.
	PutHeads(ctx context.Context, heads []Head) ([]Version, error)
	// DeleteHeads removes each head that is still at its Version.
	DeleteHeads(ctx context.Context, heads ...Head) error
	// PutSessions is PutHeads for sessions.
	PutSessions(ctx context.Context, sessions []Session) ([]Version, error)
	// DeleteSessions is DeleteHeads for sessions.
	DeleteSessions(ctx context.Context, sessions ...Session) error

	// PutRejections keeps the rejections, and drops older ones so that at most
	// MaxRejections remain. One with the sender, file, digest and reason of an
	// earlier one replaces it.
	PutRejections(ctx context.Context, rejections []Rejection) error
}

// Store is an open adapter.
type Store interface {
	Reader
	Writer
	Close() error
}

// Collect drains an iterator.
func Collect[T any](seq iter.Seq2[T, error]) ([]T, error) {
	var all []T
	for v, err := range seq {
		if err != nil {
			return nil, err
		}
		all = append(all, v)
	}
	return all, nil
}
