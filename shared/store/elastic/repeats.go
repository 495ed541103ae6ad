package elastic

import (
	"context"
	"slices"
	"time"

	"parley/shared/store"
)

// repeat is an upload whose write met a document with its id.
type repeat struct {
	upload  *store.Upload
	write   *write
	outcome *store.Stored
}

// wholeFileDoc is a file's document with its body.
type wholeFileDoc struct {
	fileDoc
	Body storedBody `json:"body"`
}

// settleRepeats completes the outcomes from the stored documents, which it reads a bulk
// request's worth at a time, and repairs those that are corrupt.
func (s *Store) settleRepeats(ctx context.Context, repeats []repeat) error {
	for len(repeats) > 0 {
		n := store.Fit(repeats, len(repeats), maxBulkBytes, func(r repeat) int64 { return int64(r.write.size()) })
		overtaken, err := s.settle(ctx, repeats[:n])
		if err != nil {
			return err
		}
		repeats = append(repeats[n:], overtaken...)
	}
	return nil
}

// settle returns the repeats whose repair lost to another write. A repair holds only for
// the revision that was read, so it cannot bring back a file that has been removed.
func (s *Store) settle(ctx context.Context, repeats []repeat) (overtaken []repeat, err error) {
	docs, err := getExcept[wholeFileDoc](ctx, s, refsOf(repeats, func(r repeat) ref { return r.write.ref }), nil)
	if err != nil {
		return nil, wrap("read files that were pushed again", err)
	}
	var corrupt []repeat
	var repairs []*write
	for i, r := range repeats {
		first := docs[i].Source.file()
		// A head needs a round's first delivery, and an unsure write may have met only itself.
		if r.write.unsure || r.upload.Format == store.SessionFlow {
			if !docs[i].found() {
				return nil, wrap("read "+r.upload.Label(), store.ErrGone)
			}
			ours := r.write.unsure && first.Arrived.Equal(r.upload.Arrived.Truncate(time.Microsecond))
			r.outcome.File, r.outcome.Repeat = first, !ours
		}
		if docs[i].found() && r.upload.Repairs(store.Packed(docs[i].Source.Body)) {
			corrupt = append(corrupt, r)
			repairs = append(repairs, &write{action: replace, ref: r.write.ref, at: docs[i].revision, raced: true, doc: encodeFile(&first), body: r.upload.Packed})
		}
	}
	if err := s.bulkWhatFits(ctx, repairs); err != nil {
		return nil, wrap("repair files", err)
	}
	var indices []string
	for i, w := range repairs {
		corrupt[i].outcome.TooLarge = w.oversize
		corrupt[i].outcome.Repaired = w.oversize == nil && (!w.conflicted() || w.unsure)
		if w.conflicted() {
			overtaken, indices = append(overtaken, corrupt[i]), append(indices, w.ref.Index)
		}
	}
	if len(overtaken) == 0 {
		return nil, nil
	}
	// The winner may be another repair, which is not searchable yet.
	slices.Sort(indices)
	return overtaken, s.refresh(ctx, slices.Compact(indices)...)
}
