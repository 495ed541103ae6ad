package store

import (
	"context"
	"errors"
)

// Removal is the mark that fences a head or a session while its files go.
type Removal string

const (
	// Live is the absence of a mark.
	Live Removal = ""
	// Claimed means that a remover has yet to decide. Senders must retry, but no file
	// is deleted under this mark, so reads go on and anyone may take it off again.
	Claimed Removal = "claimed"
	// Expiring means that retention is deleting the files. The marked document goes
	// last, and senders must retry until then.
	Expiring Removal = "expiring"
	// Deleted is a tombstone. It stays, and pushes are rejected.
	Deleted Removal = "deleted"
)

// Intact reports whether all the files behind the mark are still there.
func (r Removal) Intact() bool {
	return r == Live || r == Claimed
}

// EveryInstance is the instance of a tombstone that bars the whole service.
const EveryInstance = "(every instance)"

// ServiceWide is the sender under which a tombstone bars every instance of s's service.
func (s Sender) ServiceWide() Sender {
	return Sender{Service: s.Service, Instance: EveryInstance}
}

// ErrMarkChanged means that a head or a session is no longer at the version that a remover holds.
var ErrMarkChanged = errors.New("another process has changed a removal mark")

// Remover deletes conversations and sessions, once they are marked.
//
// DeleteRounds and DeleteSessionFiles delete only what was stored while the documents
// were at their Versions, however long the caller or its requests are delayed. They
// stop with ErrMarkChanged rather than delete anything else.
type Remover interface {
	// DeleteRounds removes every round of the heads, but not the heads.
	DeleteRounds(ctx context.Context, heads ...Head) error
	// DeleteSessionFiles removes every data file of each session, then its rows in every
	// derived table but the usage ledger, then its tasks with no attempts, but not the
	// session's own document. The indexer relies on that order.
	DeleteSessionFiles(ctx context.Context, sessions ...Session) error
	// DeleteHeads removes each head that is still at its Version.
	DeleteHeads(ctx context.Context, heads ...Head) error
	// DeleteSessions is DeleteHeads for sessions.
	DeleteSessions(ctx context.Context, sessions ...Session) error
}
