package access

import (
	"context"
	"fmt"

	"parley/shared/store"
)

// Owners says which of the conversations that a reader sees owns each session.
type Owners struct {
	store.Ownership
	// marked holds the sessions that a head of their sender names while it is being removed, with its mark.
	marked map[store.SessionKey]store.Removal
}

func newOwners() *Owners {
	return &Owners{marked: map[store.SessionKey]store.Removal{}}
}

// Owners reads the matching heads, and returns the owners of the sessions that they name.
func (r *Reader) Owners(ctx context.Context, q store.HeadQuery) (*Owners, error) {
	owners := newOwners()
	return owners, r.addOwners(ctx, owners, q)
}

func (r *Reader) addOwners(ctx context.Context, owners *Owners, q store.HeadQuery) error {
	if !r.CanMatch(q.Service, q.Instance) {
		return nil
	}
	for h, err := range r.gate.store.Heads(ctx, q) {
		if err != nil {
			return fmt.Errorf("read heads: %w", err)
		}
		switch {
		case !h.Removal.Intact():
			for _, session := range h.Sessions {
				owners.marked[store.SessionKey{Sender: h.Sender, Session: session}] = h.Removal
			}
		case r.seesHead(&h):
			owners.Add(&h)
		}
	}
	return nil
}

// removed reports whether only conversations that are being removed name the session,
// so that it is removed with them.
func (o *Owners) removed(key store.SessionKey) bool {
	return o.marked[key] != store.Live && o.Of(key) == ""
}
