// Package store holds the nouns of Parley's storage and the contracts that its
// adapters, elastic and sqlite, meet. Package storetest is the proof.
//
// Each contract is a small interface beside its nouns. A user of the store names
// the ones that it needs, as [Reader] does for the query service.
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
	"errors"
	"io"
	"iter"
)

var (
	// ErrNoSchema means that no ingest service has prepared the store yet.
	ErrNoSchema = errors.New("the store has no Parley schema yet; parley-ingest creates it")
	// ErrNewerFormat means that a later release wrote the store.
	ErrNewerFormat = errors.New("the store's format is newer than this build reads")
	// ErrUnavailable means that the store gave no answer, or kept saying that it cannot work now.
	ErrUnavailable = errors.New("the store is unavailable")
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
	Checker
	FileReader
	HeadReader
	Summarizer
	RejectionReader
	ExpiryReader
	BacklogReader
	EntryReader
	CallReader
	ProjectReader
	RulesReader
}

// Store is an open adapter.
type Store interface {
	Reader
	Migrator
	FileWriter
	HeadWriter
	Remover
	Eraser
	RejectionWriter
	ExpiryWriter
	BacklogWriter
	TableWriter
	RulesWriter
	Rebuilder
	io.Closer
}

// Options are what every adapter is opened with.
type Options struct {
	// ReadOnly makes every write fail.
	ReadOnly bool
	Tables   []Table
	Observer Observer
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
