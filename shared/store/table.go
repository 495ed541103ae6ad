package store

import (
	"context"
	"iter"
)

// Table is what an adapter must know of a derived table, whose rows come from data
// files and belong to their session. Package index has the list of them.
type Table struct {
	Name Part
	// Version is the format in which the table was added, or its rows last changed.
	// A store of an earlier format has the table made anew and filled.
	Version int
	Rows    RowKind
}

// RowKind gives a table's fields, and the methods that read and write it.
type RowKind int

const (
	// EntryRows are of the type Entry. Any number of tables may have them.
	EntryRows RowKind = iota
	// CallRows are of the type Call. Only PartUsage has them, and no removal takes them.
	CallRows
	// ProjectRows are of the type Project. Only PartProjects has them.
	ProjectRows
)

// TableWriter writes derived rows.
type TableWriter interface {
	EntryWriter
	CallWriter
	ProjectWriter
	// DeleteDerived removes the sessions' rows from every derived table but the usage ledger.
	DeleteDerived(ctx context.Context, keys ...SessionKey) error
}

// Scope narrows derived rows to those with a name in each list. An empty list
// keeps all, and none holds more than MaxTerms.
type Scope struct {
	Services, Instances, Sessions []string
}

// Rebuilder is what the filling of tables needs besides.
type Rebuilder interface {
	// Owners yields, by sender and name, every session that has a file or a row in
	// one of the parts. For PartRounds and PartHeads it yields conversations.
	Owners(ctx context.Context, in ...Part) iter.Seq2[Owner, error]
	// ConfirmSessions is GetSessions with an answer that is never stale, at the cost of a write.
	ConfirmSessions(ctx context.Context, keys []SessionKey) ([]Session, error)
}

// Owner is one sender's session or conversation.
type Owner struct {
	Sender
	Name string
	// Bytes is the size of its files.
	Bytes int64
}
