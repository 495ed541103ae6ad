package index

import (
	"cmp"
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

// maxPendingBytes bounds the rows that a batch holds. A small file can give millions.
const maxPendingBytes = 16 << 20

// batch gathers the rows of many files for every table, since a write costs the store
// far more than a row does.
type batch struct {
	store Store
	rows  []Rows
	// goingOn is called before each write that is not the last.
	goingOn func() error
	// corrupt holds the files that were left out.
	corrupt map[store.SeqKey]error
}

func (w *Worker) newBatch(goingOn func() error) *batch {
	b := &batch{store: w.Store, goingOn: goingOn, corrupt: map[store.SeqKey]error{}}
	requeue := func(ctx context.Context, files []store.File) error {
		return put(ctx, w.Store, Tasks(files, time.Now()))
	}
	for _, t := range w.Tables {
		b.rows = append(b.rows, t.NewRows(Batch{Store: w.Store, Rules: w.inForce, TimeOf: timeOf, Found: w.Found, Requeue: requeue}))
	}
	return b
}

// add takes every copy of some seqs of one session, in the order of store.CompareFiles.
// It notes the corrupt ones, and goes on.
func (b *batch) add(ctx context.Context, copies []store.File) error {
	var firsts []store.File
	for i, f := range copies {
		if i == 0 || copies[i-1].Number != f.Number {
			firsts = append(firsts, f)
			continue
		}
		// This copy may have been indexed before the first was stored.
		if err := b.read(ctx, copies[i:i+1], firsts[len(firsts)-1].Digest); err != nil {
			return err
		}
	}
	return b.read(ctx, firsts, "")
}

// read adds files that are first copies, or else come after the copy whose digest is first.
func (b *batch) read(ctx context.Context, files []store.File, first string) error {
	return fetch.InOrder(ctx, b.store, files, store.Window{Files: batchFiles, Bytes: batchBytes}, func(i int, raw []byte, err error) error {
		f := &files[i]
		if err != nil {
			b.corrupt[f.SeqKey()] = fmt.Errorf("%.200q on %.200q: %w", f.Service, f.Instance, err)
			return nil
		}
		return b.addFile(ctx, f, raw, cmp.Or(first, f.Digest))
	})
}

func (b *batch) addFile(ctx context.Context, f *store.File, raw []byte, first string) error {
	for _, rows := range b.rows {
		if rows, ok := rows.(FileRows); ok {
			if err := rows.AddFile(f, raw, first, func() error { return b.writeIfFull(ctx) }); err != nil {
				return err
			}
		}
	}
	return b.addRecords(ctx, f, raw, first)
}

// addRecords reads a file once for all RecordRows. A damaged one gives the records that can be read.
func (b *batch) addRecords(ctx context.Context, f *store.File, raw []byte, first string) error {
	reader, err := sessiondata.NewReader(raw)
	if err != nil || f.Kind == sessiondata.KindProviderBody || reader.Header.Kind == sessiondata.KindProviderBody {
		return nil
	}
	var takers []func(*sessiondata.Header, *sessiondata.Record, int64)
	for _, rows := range b.rows {
		if rows, ok := rows.(RecordRows); ok {
			if take := rows.Add(f, first); take != nil {
				takers = append(takers, take)
			}
		}
	}
	for r := range reader.Records() {
		at := timeOf(f, r)
		for _, take := range takers {
			take(&reader.Header, r, at)
		}
		if err := b.writeIfFull(ctx); err != nil {
			return err
		}
	}
	return nil
}

func (b *batch) writeIfFull(ctx context.Context) error {
	size := 0
	for _, rows := range b.rows {
		size += rows.Size()
	}
	if size < maxPendingBytes {
		return nil
	}
	if err := b.goingOn(); err != nil {
		return err
	}
	return b.write(ctx)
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

func (b *batch) write(ctx context.Context) error {
	for _, rows := range b.rows {
		if err := rows.Write(ctx, b.store); err != nil {
			return err
		}
	}
	return nil
}
