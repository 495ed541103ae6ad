package lifecycle

import (
	"context"

	"parley/shared/store"
)

// An Effect is what a removal has done to a head or a session.
type Effect string

// The effects. A claim, which may yet be lifted, is none.
const (
	EffectDeleted  Effect = "deleted"
	EffectExpired  Effect = "expired"
	EffectRestored Effect = "restored"
	EffectCold     Effect = "cold"
)

// Unconfirmed is the effect of a write that failed, and that the store may have applied all the same.
func (e Effect) Unconfirmed() Effect { return "maybe-" + e }

// A Witness is a Store that is told the effect of each write as it returns, also when a
// removal finishes another's work. So it learns of a removal before the first file goes.
type Witness interface {
	// BeforeWrite comes before a removal's first write, and each of final marks or stages. Its error stops the removal.
	BeforeWrite(ctx context.Context) error
	// Witness may get a key twice. A removal marks its sessions after its heads.
	Witness(effect Effect, heads []store.HeadKey, sessions []store.SessionKey)
}

func beforeWrite(ctx context.Context, s store.HeadWriter) error {
	if w, ok := s.(Witness); ok {
		return w.BeforeWrite(ctx)
	}
	return nil
}

// tell tells the store, if it is a Witness, of a write that is confirmed, or that may have failed.
func tell(s store.HeadWriter, effect Effect, docs docSet, confirmed bool) {
	w, ok := s.(Witness)
	if !ok {
		return
	}
	if !confirmed {
		effect = effect.Unconfirmed()
	}
	heads, sessions := docs.keys()
	w.Witness(effect, heads, sessions)
}

// tellMarked takes documents as they were before the change. It leaves out a tombstone
// that is only rewritten. To rewrite an Expiring mark is to finish that removal.
func tellMarked(s store.HeadWriter, before docSet, next change, err error) {
	tell(s, EffectDeleted, before.where(func(m mark) bool { return next(m).removal == store.Deleted && next(m) != m }), err == nil)
	tell(s, EffectExpired, before.where(func(m mark) bool { return next(m).removal == store.Expiring }), err == nil)
}

// tellLifted reads the tombstones again, since the store does not say which of them it
// deleted. One that is still there is another deletion's.
func tellLifted(ctx context.Context, s Store, tombstones docSet, err error) {
	if _, ok := s.(Witness); !ok || tombstones.size() == 0 {
		return
	}
	if err == nil {
		heads, sessions := tombstones.keys()
		if current, err := get(ctx, s, heads, sessions); err == nil {
			tell(s, EffectRestored, withoutTombstones(current), true)
			tombstones = current.marked(store.Deleted)
		}
	}
	tell(s, EffectRestored, tombstones, false)
}
