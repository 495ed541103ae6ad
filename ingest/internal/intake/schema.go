package intake

import (
	"cmp"
	"context"
	"errors"

	"parley/shared/store"
)

var errNotPrepared = errors.New("waiting for the store, to check or create its schema")

// storeState is what the last look at the store found.
type storeState struct {
	// unready is why a push would fail.
	unready error
	// barred is why no push may be tried, since the store might accept it and not keep it.
	barred error
}

// Prepare creates, upgrades, checks and mends the schema, now and for as long as the context
// lasts. It fails only if it starts on the store of a later release.
func (in *Intake) Prepare(ctx context.Context) error {
	prepared := false
	return in.watcher.Run(ctx, func(ctx context.Context) error {
		err := in.store.Migrate(ctx)
		v := storeState{unready: err, barred: err}
		if err == nil && !prepared {
			prepared = true
			close(in.prepared)
		}
		if prepared && err != nil && !bars(err) {
			v.barred = in.state.Load().barred
		}
		if errors.Is(err, store.ErrOverloaded) {
			// Taking pods away would not lighten the store's load.
			v.unready = v.barred
		}
		in.state.Store(&v)
		return err
	})
}

// Prepared is closed once Prepare has first succeeded.
func (in *Intake) Prepared() <-chan struct{} { return in.prepared }

// bars reports whether err leaves the store in a state that pushes must not be tried in.
func bars(err error) bool {
	return errors.Is(err, store.ErrUnsafe) || errors.Is(err, store.ErrLost) || errors.Is(err, store.ErrNoSchema) || errors.Is(err, store.ErrNewerFormat)
}

// Ready returns why a push could not be stored now, or nil.
func (in *Intake) Ready(ctx context.Context) error {
	unready := in.state.Load().unready
	if unready != nil && !errors.Is(unready, errNotPrepared) {
		return unready
	}
	err := in.store.Check(ctx)
	in.notice(err)
	if errors.Is(err, store.ErrNoSchema) {
		return cmp.Or(unready, err)
	}
	return cmp.Or(err, unready)
}

// notice has the store looked at soon if err says that its state has changed.
func (in *Intake) notice(err error) {
	if bars(err) || errors.Is(err, store.ErrFull) || errors.Is(err, store.ErrDenied) {
		in.watcher.Wake()
	}
}
