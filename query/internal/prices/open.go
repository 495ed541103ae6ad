package prices

import (
	"bytes"
	"compress/gzip"
	"crypto/sha256"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"maps"
	"path/filepath"
	"slices"
	"strings"

	"github.com/prometheus/client_golang/prometheus"
	"github.com/rs/zerolog"

	"parley/query/api"
	"parley/shared/config/yamlfile"
	"parley/shared/service/reload"
)

const maxUnzipped = 64 << 20

// Open reads the prices files. The function that it returns gives the prices in force:
// the last good content of each file. Parley's own files outrank LiteLLM's lists, and
// among those of one kind the later wins.
func Open(paths []string, log zerolog.Logger, registry prometheus.Registerer) (func() *Table, error) {
	current, err := reload.EachOnUse("prices", paths, parseFile, log, registry)
	if err != nil {
		return nil, err
	}
	return func() *Table {
		var own, lists []*file
		var rejected []string
		for _, f := range current() {
			if f.Value.list {
				lists = append(lists, f.Value)
			} else {
				own = append(own, f.Value)
			}
			if f.Err != nil {
				rejected = append(rejected, rejection(f.Path, f.Err))
			}
		}
		files := slices.Concat(lists, own)
		slices.Reverse(files)
		return &Table{files: files, rejected: rejected}
	}, nil
}

// rejection is shown to every reader of usage, so it names no directory.
func rejection(path string, err error) string {
	if unread, ok := errors.AsType[*fs.PathError](err); ok {
		err = fmt.Errorf("it cannot be read: %w", unread.Err)
	}
	return filepath.Base(path) + ": " + err.Error()
}

// parseFile reads a file of either kind, which may be gzipped.
func parseFile(data []byte) (f *file, err error) {
	if bytes.HasPrefix(data, []byte("\x1f\x8b")) {
		if data, err = unzip(data); err != nil {
			return nil, fmt.Errorf("unzip it: %w", err)
		}
	}
	lines := yamlfile.Lines(data)
	if text := strings.Join(lines, ""); looksLikeList(text) {
		f, err = parseList(text)
	} else {
		f, err = parseOwn(lines)
	}
	if err != nil {
		return nil, err
	}
	digest := sha256.New()
	note := func(model string, entries ...*entry) {
		fmt.Fprintf(digest, "%q %s\n", model, spell(entries))
		for _, e := range entries {
			if e.from != always {
				f.changes = append(f.changes, e.from)
			}
		}
	}
	for _, model := range slices.Sorted(maps.Keys(f.named)) {
		note(model, f.named[model]...)
	}
	for _, e := range f.patterns {
		note(e.model, e)
	}
	f.digest = digest.Sum(nil)
	return f, nil
}

func unzip(data []byte) ([]byte, error) {
	r, err := gzip.NewReader(bytes.NewReader(data))
	if err != nil {
		return nil, err
	}
	if data, err = io.ReadAll(io.LimitReader(r, maxUnzipped+1)); len(data) > maxUnzipped {
		return nil, fmt.Errorf("it holds more than %d MiB", maxUnzipped>>20)
	}
	return data, err
}

// spell gives the same text for the same prices, however a file writes them.
func spell(entries []*entry) string {
	var text strings.Builder
	for _, e := range entries {
		fmt.Fprint(&text, " from ", e.from)
		for _, t := range e.tiers {
			fmt.Fprint(&text, " above ", t.above, t.rates)
		}
	}
	return text.String()
}

// Describe says which prices these are, and what they assume for a bill.
func (t *Table) Describe(b *Bill) api.Prices {
	if len(t.files) == 0 {
		return api.Prices{}
	}
	about, digest := api.Prices{Rejected: t.rejected}, sha256.New()
	for _, f := range t.files {
		digest.Write(f.digest)
		if f.perToken != "" {
			about.Notes = append(about.Notes, fmt.Sprintf("The rates of %s look like those of one token, but are read as those of a million.", f.perToken))
		}
	}
	if len(b.listed) > 0 {
		about.Notes = append(about.Notes, listNote)
		// Own files come first. A model that one of them misspells gets the list's price.
		if !t.files[0].list {
			about.Notes = append(about.Notes, "None of your own entries applies to "+strings.Join(slices.Sorted(maps.Keys(b.listed)), ", ")+", so the list's prices are used.")
		}
	}
	about.ID = fmt.Sprintf("%.8x", digest.Sum(nil))
	return about
}
