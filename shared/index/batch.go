package index

import (
	"context"
	"fmt"
	"slices"
	"time"

	"parley/shared/format/sessiondata"
	"parley/shared/store"
	"parley/shared/store/fetch"
)

// A batch has at most this much, though one file or one session always passes.
const (
	batchFiles = 256
	batchBytes = 8 << 20
)

// firstBatch is how many of the tasks make a batch. They are all for files, or all for whole sessions.
func firstBatch(tasks []store.Task) int {
	n := store.Fit(tasks, batchFiles, batchBytes, func(t store.Task) int64 { return t.Bytes })
	if i := slices.IndexFunc(tasks[:n], func(t store.Task) bool { return isWhole(t) != isWhole(tasks[0]) }); i >= 0 {
		return i
	}
	return n
}

// batch gathers the rows of many files for every table, since a write costs the store
// far more than a row does.
type batch []Rows

func newBatch(tables []Table) (b batch) {
	for _, t := range tables {
		b = append(b, t.NewRows())
	}
	return b
}

// add takes every copy of some seqs of one session, in the order of store.CompareFiles.
// It notes the corrupt ones, and goes on.
func (b batch) add(ctx context.Context, s store.FileReader, copies []store.File, corrupt map[store.SeqKey]error) error {
	var firsts []store.File
	for i, f := range copies {
		if i == 0 || copies[i-1].Number != f.Number {
			firsts = append(firsts, f)
			continue
		}
		// This copy may have been indexed before the first was stored.
		first := firsts[len(firsts)-1].Digest
		if err := read(ctx, s, copies[i:i+1], corrupt, func(f *store.File, raw []byte) { b.addFile(f, raw, first) }); err != nil {
			return err
		}
	}
	return read(ctx, s, firsts, corrupt, func(f *store.File, raw []byte) { b.addFile(f, raw, f.Digest) })
}

// read leaves out provider bodies, which no table covers.
func read(ctx context.Context, s store.FileReader, files []store.File, corrupt map[store.SeqKey]error, use func(*store.File, []byte)) error {
	files = slices.DeleteFunc(slices.Clone(files), func(f store.File) bool { return f.Kind == sessiondata.KindProviderBody })
	return fetch.InOrder(ctx, s, files, store.Window{Files: batchFiles, Bytes: batchBytes}, func(i int, raw []byte, err error) error {
		if f := &files[i]; err != nil {
			corrupt[f.SeqKey()] = fmt.Errorf("%.200q on %.200q: %w", f.Service, f.Instance, err)
		} else {
			use(f, raw)
		}
		return nil
	})
}

// addFile reads a file once for all tables. A damaged one gives the records that can be read.
func (b batch) addFile(f *store.File, raw []byte, first string) {
	reader, err := sessiondata.NewReader(raw)
	if err != nil || reader.Header.Kind == sessiondata.KindProviderBody {
		return
	}
	var takers []func(*sessiondata.Header, *sessiondata.Record, int64)
	for _, rows := range b {
		if take := rows.Add(f, first); take != nil {
			takers = append(takers, take)
		}
	}
	for r := range reader.Records() {
		at := timeOf(f, r)
		for _, take := range takers {
			take(&reader.Header, r, at)
		}
	}
}

// timeOf is the record's time, else its file's row time, else the file's arrival.
// A time that has no date in every zone counts as none.
func timeOf(f *store.File, r *sessiondata.Record) int64 {
	for _, ms := range [...]int64{r.At().Millis(), f.Time} {
		if year := time.UnixMilli(ms).UTC().Year(); ms != 0 && 1 < year && year < 9999 {
			return ms
		}
	}
	return f.Arrived.UnixMilli()
}

func (b batch) write(ctx context.Context, w store.TableWriter) error {
	for _, rows := range b {
		if err := rows.Write(ctx, w); err != nil {
			return err
		}
	}
	return nil
}
