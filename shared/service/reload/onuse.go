package reload

import (
	"fmt"
	"slices"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/rs/zerolog"
)

// OnUse opens the file of the setting --NAME-file. The function that it returns reads the file
// again at each call, and gives the last good value. Without a path, that is a zero T.
func OnUse[T any](name, path string, parse func([]byte) (*T, error), log zerolog.Logger, registry prometheus.Registerer) (func() File[*T], error) {
	if path == "" {
		return func() File[*T] { return File[*T]{Value: new(T)} }, nil
	}
	current, err := EachOnUse(name, []string{path}, parse, log, registry)
	if err != nil {
		return nil, err
	}
	return func() File[*T] { return current()[0] }, nil
}

// File is the last good value of a file, and why a later change was refused, if one was.
type File[T any] struct {
	Path  string
	Value T
	Err   error
}

// EachOnUse is OnUse for a setting that names any number of files. A mistake in one holds up no other.
func EachOnUse[T any](name string, paths []string, parse func([]byte) (T, error), log zerolog.Logger, registry prometheus.Registerer) (func() []File[T], error) {
	values := make([]*Value[T], len(paths))
	reports := make([]Report[T], len(paths))
	for i, path := range paths {
		named := func(err error) error { return fmt.Errorf("--%s-file %s: %w", name, path, err) }
		value, err := Open(func(files [][]byte) (T, error) { return parse(files[0]) }, path)
		if err != nil {
			return nil, named(err)
		}
		values[i], reports[i] = value, func(_ T, err error) {
			if err != nil {
				log.Error().Err(named(err)).Msgf("keeping the %s that were read before", name)
			} else {
				log.Info().Str("file", path).Msg("read the " + name)
			}
		}
		reports[i](value.Get(), nil)
	}
	current := func() []File[T] {
		files := make([]File[T], len(paths))
		for i, value := range values {
			value.Refresh(reports[i])
			state := value.current.Load()
			files[i] = File[T]{paths[i], state.value, state.refused}
		}
		return files
	}
	if len(paths) > 0 {
		Expose(registry, name, func() bool {
			return slices.ContainsFunc(current(), func(f File[T]) bool { return f.Err != nil })
		})
	}
	return current, nil
}
