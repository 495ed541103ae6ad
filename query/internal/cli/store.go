package cli

import (
	"cmp"
	"context"
	"errors"
	"fmt"

	"github.com/spf13/cobra"

	"parley/query/internal/cli/terminal"
	"parley/shared/store"
	"parley/shared/store/connect"
)

// storeFlags name the store of a command that writes to it.
type storeFlags struct {
	connect.Settings
}

func (f *storeFlags) declare(cmd *cobra.Command) {
	settings(cmd, f.Declare)
}

// typed is the flags that name the store, for a command to paste. They hold no password.
func (f *storeFlags) typed() string {
	text := "--store " + shellWord(f.String())
	if f.IndexPrefix != connect.Defaults("").IndexPrefix {
		text += " --index-prefix " + shellWord(f.IndexPrefix)
	}
	return terminal.SafeLine(text)
}

// use opens the store, calls work, and closes it.
func (f *storeFlags) use(ctx context.Context, work func(context.Context, store.Store) error) error {
	s, err := f.open(ctx, connect.Options{})
	if err != nil {
		return err
	}
	err = work(ctx, s)
	return cmp.Or(err, s.Close())
}

// open returns a store that answers, and of which this build knows every table.
func (f *storeFlags) open(ctx context.Context, o connect.Options) (store.Store, error) {
	s, err := f.Open(o)
	if err != nil {
		return nil, err
	}
	if err := checkUsable(ctx, s); err != nil {
		return nil, f.unopened(errors.Join(err, s.Close()))
	}
	return s, nil
}

func checkUsable(ctx context.Context, s store.Checker) error {
	if err := s.Check(ctx); err != nil {
		return err
	}
	status, err := s.Status(ctx)
	if status.Newer {
		return store.ErrUpgraded
	}
	return err
}

func (f *storeFlags) unopened(err error) error {
	return storeHint(fmt.Errorf("open the store %s: %w", f, err), "Give the store settings that parley-ingest has, such as --store and --index-prefix.")
}

// unfinished adds the hint that another run resumes the command.
func unfinished(err error) error {
	return storeHint(err, "Run it again to finish.")
}

// storeHint adds the usual hint, unless the error is one that names its own remedy.
func storeHint(err error, usual string) error {
	for _, lasting := range []error{store.ErrFull, store.ErrDenied, store.ErrLost, store.ErrUnsafe, store.ErrUpgraded, store.ErrCorrupt} {
		if errors.Is(err, lasting) {
			return hinted{error: err}
		}
	}
	return hinted{err, usual}
}
