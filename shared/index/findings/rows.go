package findings

import (
	"context"
	"fmt"
	"maps"
	"slices"

	"parley/shared/format/sessiondata"
	"parley/shared/index/names"
	"parley/shared/secrets"
	"parley/shared/store"
)

const (
	// What an entry and one of its keys take until they are written.
	rowBytes = 1024
	keyBytes = 256
	// lookupTerms is how many terms one query offers, and lookupEntries how many entries it should find.
	lookupTerms   = 256
	lookupEntries = 500
)

// Store is what the table's rows are made from.
type Store interface {
	store.FileReader
	store.EntryReader
}

// Batch is what Rows need of the indexer.
type Batch struct {
	Store Store
	// Rules is nil if secrets is off. Then the table is left as it is.
	Rules *secrets.Rules
	// TimeOf gives a record of a file its time.
	TimeOf func(*store.File, *sessiondata.Record) int64
	// Found, if not nil, is told of each key that the table does not have, before it is written.
	Found func(Key, store.Sender)
	// Requeue has files scanned again.
	Requeue func(context.Context, []store.File) error
}

// Rows holds the findings of the files read so far.
type Rows struct {
	Batch
	found []finding
	// open holds the bodies that are still to be rebuilt. Those of a file are together.
	open []openBody
	size int
	// wanted has the Digest that the entries of each seq should have.
	wanted map[store.SeqKey]string
	// firstBodies has the lowest seq of each session's files of provider bodies.
	firstBodies map[store.SessionKey]int64
}

// NewRows returns an empty batch.
func NewRows(b Batch) *Rows {
	return &Rows{Batch: b, wanted: map[store.SeqKey]string{}, firstBodies: map[store.SessionKey]int64{}}
}

// AddFile scans every byte of a first copy, however damaged it is.
func (rows *Rows) AddFile(f *store.File, raw []byte, first string, between func() error) error {
	if rows.Rules == nil {
		return nil
	}
	digest := names.Tag(rows.Rules.ID(), first)
	rows.wanted[f.SeqKey()] = digest
	if f.Digest != first {
		return nil
	}
	place := store.Entry{SeqKey: f.SeqKey(), Digest: digest, Time: rows.TimeOf(f, new(sessiondata.Record))}
	rest := finding{Entry: place}
	if file, err := sessiondata.NewReader(raw); err == nil {
		rest.add(rows.Rules.Find(file.HeaderLine()), inFile)
		read := len(file.HeaderLine()) + 1
		requested := map[string]bool{}
		for r := range file.Records() {
			read += len(r.Line) + 1
			one := finding{Entry: place}
			open := one.scanRecord(rows.Rules, &file.Header, r)
			one.dropRepeats(requested)
			if !open && one.empty() {
				continue
			}
			one.Row, one.Time = r.Row, rows.TimeOf(f, r)
			if open {
				rows.open = append(rows.open, openBody{one, f})
				rows.size += one.size()
			} else {
				rows.keep(one)
			}
			if err := between(); err != nil {
				return err
			}
		}
		if seq, met := rows.firstBodies[f.SessionKey()]; file.Header.Kind == sessiondata.KindProviderBody && (!met || f.Number < seq) {
			rows.firstBodies[f.SessionKey()] = f.Number
		}
		raw = raw[min(read, len(raw)):]
	}
	rest.add(rows.Rules.Find(raw), inFile)
	rows.keep(rest)
	return nil
}

func (f *finding) size() int { return rowBytes + keyBytes*len(f.Values) }

func (rows *Rows) keep(f finding) {
	if !f.empty() {
		rows.found = append(rows.found, f)
		rows.size += f.size()
	}
}

// Size estimates the memory of the findings.
func (rows *Rows) Size() int { return rows.size }

// Write stores the findings, and then deletes those that another copy or other rules gave.
// So a key that is found again never leaves the table.
func (rows *Rows) Write(ctx context.Context, w store.TableWriter) error {
	if err := rows.put(ctx, w); err != nil {
		return err
	}
	if err := rows.rebuildOpen(ctx, w); err != nil {
		return err
	}
	if err := rows.tidy(ctx, w); err != nil {
		return err
	}
	rows.size = 0
	clear(rows.wanted)
	clear(rows.firstBodies)
	return nil
}

func (rows *Rows) put(ctx context.Context, w store.TableWriter) error {
	if len(rows.found) == 0 {
		return nil
	}
	entries := make([]store.Entry, len(rows.found))
	for i := range rows.found {
		entries[i] = rows.found[i].entry()
	}
	rows.found = nil
	// After the write, a crash would leave a key that nobody is ever told of.
	if err := rows.reportNew(ctx, entries); err != nil {
		return fmt.Errorf("look up findings: %w", err)
	}
	return w.PutEntries(ctx, Table.Name, entries)
}

func (rows *Rows) reportNew(ctx context.Context, entries []store.Entry) error {
	if rows.Found == nil {
		return nil
	}
	fresh := map[string]bool{}
	for i := range entries {
		for key := range Keys(&entries[i]) {
			fresh[key.Fingerprint] = true
		}
	}
	if err := rows.dropKnown(ctx, fresh, store.EntryQuery{}, func(*store.Entry) bool { return true }); err != nil {
		return err
	}
	for i := range entries {
		for key := range Keys(&entries[i]) {
			if fresh[key.Fingerprint] {
				delete(fresh, key.Fingerprint)
				rows.Found(key, entries[i].Sender)
			}
		}
	}
	return nil
}

// dropKnown deletes from a set the fingerprints of the entries that count, among those with the
// scope and phrases of within. A key may have very many entries, so it asks anew once one is known.
func (rows *Rows) dropKnown(ctx context.Context, set map[string]bool, within store.EntryQuery, counts func(*store.Entry) bool) error {
	for some := range slices.Chunk(slices.Collect(maps.Keys(set)), lookupTerms) {
		for again := true; again && len(some) > 0; {
			var terms []string
			for _, fingerprint := range some {
				terms = append(terms, keyTerm(fingerprint))
			}
			q := withAny(terms...)
			q.Scope, q.Phrases, q.PageSize = within.Scope, within.Phrases, lookupEntries
			before, read := len(set), 0
			again = false
			for e, err := range rows.Store.Entries(ctx, Table.Name, q) {
				if err != nil {
					return err
				}
				if counts(&e) {
					for fingerprint := range e.Values {
						delete(set, fingerprint)
					}
				}
				if read++; read >= lookupEntries && len(set) < before {
					again = true
					break
				}
			}
			some = slices.DeleteFunc(some, func(fingerprint string) bool { return !set[fingerprint] })
		}
	}
	return nil
}

// tidy deletes the entries that are not wanted, and queues the files whose bodies may have
// waited for one of this batch. As a rule its one query finds only what was just written.
func (rows *Rows) tidy(ctx context.Context, w store.TableWriter) error {
	stale := map[store.SeqKey]bool{}
	waiting := map[store.SessionKey][]int64{}
	for keys := range slices.Chunk(slices.Collect(maps.Keys(rows.wanted)), lookupTerms) {
		q := withAny(lackingTerm)
		for _, key := range keys {
			q.Choices[0] = append(q.Choices[0], fileTerm(key))
			q.Sessions = append(q.Sessions, key.Session)
		}
		for e, err := range rows.Store.Entries(ctx, Table.Name, q) {
			if err != nil {
				return fmt.Errorf("look up findings: %w", err)
			}
			first, hasBodies := rows.firstBodies[e.SessionKey]
			switch digest, scanned := rows.wanted[e.SeqKey]; {
			case scanned && digest != e.Digest:
				stale[e.SeqKey] = true
			case !scanned && hasBodies && e.Seq > first:
				waiting[e.SessionKey] = append(waiting[e.SessionKey], e.Seq)
			}
		}
	}
	for key := range stale {
		if err := w.DeleteEntries(ctx, Table.Name, key, rows.wanted[key]); err != nil {
			return err
		}
	}
	for key, seqs := range waiting {
		files, err := store.Collect(rows.Store.Files(ctx, store.FileQuery{
			Service: key.Service, Instance: key.Instance, Format: store.SessionData, Owner: key.Session, Numbers: slices.Compact(slices.Sorted(slices.Values(seqs))),
		}))
		if err == nil {
			err = rows.Requeue(ctx, files)
		}
		if err != nil {
			return err
		}
	}
	return nil
}
