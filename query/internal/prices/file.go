package prices

import (
	"fmt"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/rs/zerolog"

	"parley/shared/service/reload"
)

// File is a prices file that may be edited while it is in use. A nil File prices nothing.
type File struct {
	path  string
	log   zerolog.Logger
	table *reload.Value[*Table]
}

// Open reads the file, and returns nil for an empty path.
func Open(path string, log zerolog.Logger, registry prometheus.Registerer) (*File, error) {
	if path == "" {
		return nil, nil
	}
	table, err := reload.Open(func(files [][]byte) (*Table, error) { return Parse(files[0]) }, path)
	if err != nil {
		return nil, fmt.Errorf("--prices-file %s: %w", path, err)
	}
	f := &File{path: path, log: log, table: table}
	f.report(table.Get(), nil)
	reload.Expose(registry, "prices", func() bool {
		table.Refresh(f.report)
		return table.Broken()
	})
	return f, nil
}

// Table reads the file again and returns its prices. If the file is invalid, it
// returns the last good ones.
func (f *File) Table() *Table {
	if f == nil {
		return &Table{}
	}
	f.table.Refresh(f.report)
	return f.table.Get()
}

func (f *File) report(table *Table, err error) {
	if err != nil {
		f.log.Error().Err(fmt.Errorf("--prices-file %s: %w", f.path, err)).Msg("keeping the prices that were read before")
		return
	}
	f.log.Info().Str("file", f.path).Int("prices", len(table.entries)).Msg("read the prices")
}
