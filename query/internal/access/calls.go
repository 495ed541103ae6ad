package access

import (
	"context"
	"fmt"
	"slices"

	"parley/shared/store"
)

// HeldCall is a call of the ledger, as one session holds it.
type HeldCall struct {
	ID string
	// Seq and Row are those of the session's own record, which may have Expired.
	Seq, Row int64
	Expired  bool
	// Time and Sum are the call's, whichever holder gives them. Sum names no owner.
	Time int64
	Sum  store.UsageSum
	// Elsewhere is true if the call is charged to another session, or to a sender that was not selected.
	Elsewhere bool
}

// Calls gives use each call that one of the conversation's sessions holds.
func (l *Listing) Calls(ctx context.Context, session string, use func(HeldCall) error) (*Index, error) {
	x, err := l.Index(ctx, store.PartUsage)
	if err != nil {
		return nil, err
	}
	if ready, err := x.ledgerReady(ctx); !ready || x.scope == nil || !slices.Contains(l.Sessions(), session) {
		return x, err
	}
	r, asked := x.reader, l.c.ref
	sessions, err := r.ledgerSessions(ctx, asked.Service, []string{session})
	if err != nil {
		return nil, err
	}
	selected := func(f *store.Fragment) bool {
		key := store.SessionKey{Sender: store.Sender{Service: asked.Service, Instance: f.Instance}, Session: f.Session}
		return f.Session == session && (asked.Instance == "" || f.Instance == asked.Instance) && r.grant.Allows(key.Sender) && !sessions.deleted(key)
	}
	for c, err := range r.gate.store.Calls(ctx, asked.Service, store.HeldBy(session)) {
		if err != nil {
			return nil, fmt.Errorf("read calls: %w", err)
		}
		var own *store.Fragment
		for i := range c.Fragments {
			if f := &c.Fragments[i]; selected(f) && (own == nil || f.Outranks(own) || own.Expired != nil && !own.Outranks(f)) {
				own = f
			}
		}
		if own == nil {
			continue
		}
		held := HeldCall{ID: c.ID, Seq: own.Seq, Row: own.Row, Expired: own.Expired != nil, Time: c.Outcome().Time, Sum: c.Sum(), Elsewhere: !selected(c.Owner())}
		held.Sum.SessionKey, held.Sum.Expired = store.SessionKey{}, store.Names{}
		r.maskAll(&held.ID, &held.Sum.Model)
		if err := use(held); err != nil {
			return nil, err
		}
	}
	return x, nil
}
