package findings

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"math"
	"slices"
	"strings"

	"parley/shared/format/providerbody"
	"parley/shared/format/sessiondata"
	"parley/shared/secrets"
	"parley/shared/store"
	"parley/shared/store/fetch"
)

const (
	// maxHeldBytes bounds the files and recipes of a session that are held for rebuilding.
	maxHeldBytes = 128 << 20
	// maxBodyBytes bounds a body that is rebuilt.
	maxBodyBytes = 64 << 20
	// maxScannedBytes bounds the work on the bodies of one file, since a short recipe can give a long body.
	maxScannedBytes = 512 << 20
	// seamBytes is how far from a seam a key that runs across it can begin or end.
	seamBytes = 2 * secrets.MaxBytes
)

var errHeldEnough = errors.New("no more files fit")

// openBody is a provider body that may have a key where its own bytes meet those of others.
type openBody struct {
	finding
	file *store.File
}

// rebuildOpen finishes and writes the open bodies, a session at a time.
func (rows *Rows) rebuildOpen(ctx context.Context, w store.TableWriter) error {
	for len(rows.open) > 0 {
		n := 1
		for n < len(rows.open) && rows.open[n].SessionKey == rows.open[0].SessionKey {
			n++
		}
		if err := rows.rebuild(ctx, rows.open[:n]); err != nil {
			return fmt.Errorf("rebuild the provider bodies of session %.200q: %w", rows.open[0].Session, err)
		}
		rows.open = rows.open[n:]
		if err := rows.put(ctx, w); err != nil {
			return err
		}
	}
	rows.open = nil
	return nil
}

// rebuild takes bodies of one session, in order. A key that a body does not hold itself
// gets a place only in the first body that has it, since each later request copies it.
func (rows *Rows) rebuild(ctx context.Context, bodies []openBody) error {
	session, heldThrough, err := rows.hold(ctx, bodies)
	if err != nil {
		return err
	}
	placed := map[string]bool{}
	scanned := map[int64]int64{}
	for i := range bodies {
		b := &bodies[i]
		body, err := session.At(b.Seq, b.Row)
		switch {
		case b.Seq > heldThrough:
			b.set(leftOutKey, fmt.Sprintf("its session's provider bodies take over %d MiB, so only its own bytes were scanned", maxHeldBytes>>20))
		case err != nil:
			// No reader can rebuild it either.
			_, b.lacking = errors.AsType[providerbody.LackingError](err)
		case body.Bytes() > maxBodyBytes || scanned[b.Seq] > maxScannedBytes:
			b.set(leftOutKey, tooLarge)
		default:
			n, err := rows.scanSeams(ctx, &b.finding, body, placed)
			if err != nil {
				return err
			}
			scanned[b.Seq] += n
		}
		for fingerprint := range b.Values {
			placed[fingerprint] = true
		}
		rows.keep(b.finding)
	}
	return nil
}

const tooLarge = "the provider bodies of its file are too large to rebuild, so only its own bytes were scanned"

// scanSeams adds the keys of a body that have no place yet, and returns how many bytes it scanned.
func (rows *Rows) scanSeams(ctx context.Context, f *finding, body *providerbody.Body, placed map[string]bool) (int64, error) {
	novel, err := body.Novel(seamBytes)
	if err != nil {
		return 0, ctx.Err() // No reader can rebuild it either.
	}
	scanned := int64(len(novel))
	unplaced, err := rows.unplaced(ctx, f, rows.Rules.Find(novel), placed)
	if len(unplaced) == 0 {
		return scanned, err
	}
	// The edge of a margin may have cut a key, so only the whole body is sure. Its size was checked.
	whole, err := body.Rebuild(ctx, math.MaxInt64)
	if err != nil {
		return scanned + body.Bytes(), ctx.Err()
	}
	unplaced, err = rows.unplaced(ctx, f, rows.Rules.Find(whole), placed)
	f.add(unplaced, f.role)
	return scanned + body.Bytes(), err
}

// unplaced keeps the matches that neither this body nor an earlier one of its session has as its own.
func (rows *Rows) unplaced(ctx context.Context, f *finding, matches []secrets.Match, placed map[string]bool) ([]secrets.Match, error) {
	unknown := map[string]bool{}
	for _, m := range matches {
		if !placed[m.Fingerprint] && f.Values[m.Fingerprint] == "" {
			unknown[m.Fingerprint] = true
		}
	}
	bodies := store.EntryQuery{
		Scope:   store.Scope{Services: []string{f.Service}, Instances: []string{f.Instance}, Sessions: []string{f.Session}},
		Phrases: [][]string{{bodyTerm}},
	}
	err := rows.dropKnown(ctx, unknown, bodies, func(e *store.Entry) bool {
		earlier := cmp.Or(cmp.Compare(e.Seq, f.Seq), cmp.Compare(e.Row, f.Row)) < 0 && strings.HasPrefix(e.Digest, rows.Rules.ID())
		for key := range Keys(e) {
			placed[key.Fingerprint] = placed[key.Fingerprint] || earlier
		}
		return earlier
	})
	if err != nil {
		return nil, err
	}
	return slices.DeleteFunc(matches, func(m secrets.Match) bool { return !unknown[m.Fingerprint] }), nil
}

// hold reads the session's files of provider bodies, as far as the last of these bodies or
// as far as they fit. It returns the last seq that is held.
func (rows *Rows) hold(ctx context.Context, bodies []openBody) (session *providerbody.Session, through int64, err error) {
	last := bodies[len(bodies)-1].file
	// Like a reader, it takes the files that other instances have sent too.
	listed, err := store.Collect(rows.Store.Files(ctx, store.FileQuery{Service: last.Service, Format: store.SessionData, Owner: last.Session, From: 1, Through: last.Number}))
	if err != nil {
		return nil, 0, err
	}
	var files []store.File
	for i := range bodies {
		if i == 0 || bodies[i].file != bodies[i-1].file {
			files = append(files, *bodies[i].file)
		}
	}
	files = append(files, slices.DeleteFunc(listed, func(f store.File) bool { return f.Kind != sessiondata.KindProviderBody })...)
	slices.SortStableFunc(files, func(a, b store.File) int { return cmp.Compare(a.Number, b.Number) })
	files = slices.CompactFunc(files, func(a, b store.File) bool { return a.Number == b.Number })

	var held int64
	full := false
	session = &providerbody.Session{Count: func(bytes int64) bool {
		held += bytes
		full = full || held > maxHeldBytes
		return !full
	}}
	window := store.Window{Files: fetch.DefaultWindowFiles, Bytes: store.PageBytes}
	err = fetch.InOrder(ctx, rows.Store, files, window, func(i int, raw []byte, corrupt error) error {
		if corrupt == nil && session.Count(int64(len(raw))) {
			session.Hold(files[i].Number, slices.Clone(raw))
		}
		if full {
			return errHeldEnough
		}
		through = files[i].Number
		return nil
	})
	if errors.Is(err, errHeldEnough) {
		err = nil
	}
	return session, through, err
}
