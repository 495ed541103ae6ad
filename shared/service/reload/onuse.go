package reload

import (
	"fmt"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/rs/zerolog"
)

// OnUse opens the file of the setting --NAME-file. The function that it returns reads the file
// again at each call, and gives the last good value. Without a path, that is a zero T.
func OnUse[T any](name, path string, parse func([]byte) (*T, error), log zerolog.Logger, registry prometheus.Registerer) (func() *T, error) {
	if path == "" {
		return func() *T { return new(T) }, nil
	}
	value, err := Open(func(files [][]byte) (*T, error) { return parse(files[0]) }, path)
	if err != nil {
		return nil, fmt.Errorf("--%s-file %s: %w", name, path, err)
	}
	report := func(_ *T, err error) {
		if err != nil {
			log.Error().Err(fmt.Errorf("--%s-file %s: %w", name, path, err)).Msgf("keeping the %s that were read before", name)
		} else {
			log.Info().Str("file", path).Msg("read the " + name)
		}
	}
	report(nil, nil)
	Expose(registry, name, func() bool {
		value.Refresh(report)
		return value.Broken()
	})
	return func() *T {
		value.Refresh(report)
		return value.Get()
	}, nil
}
