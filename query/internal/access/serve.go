package access

import (
	"cmp"
	"context"
	"errors"
	"fmt"
	"slices"

	"parley/query/internal/withhold"
	"parley/shared/format/sessiondata"
	"parley/shared/store"
)

// referenceRounds is how far below the head a readable round is sought. The
// protocol fixes it, so that a long broken chain costs no more than a sound one.
const referenceRounds = 16

// inlinedGrowth guesses how much larger provider bodies are when written out whole.
const inlinedGrowth = 8

// Served is a file as a reader may have it.
type Served struct {
	*File
	// Body is valid only during the call that receives it.
	Body *withhold.File
	// Corrupt, if not empty, says why there is no Body.
	Corrupt string
}

// Serve gives listed files to emit, in order. Each group holds either rounds or the data
// files of one session. Under hide it leaves out a data file that is past every round.
func (c *Conversation) Serve(ctx context.Context, groups [][]File, emit func(Served) error) error {
	through, err := c.servedThrough(ctx)
	for _, files := range groups {
		switch {
		case err != nil || len(files) == 0:
		case files[0].Format == store.SessionFlow:
			err = c.serveRounds(ctx, files, emit)
		default:
			err = c.serveData(ctx, files, through, emit)
		}
	}
	return c.explain(ctx, err)
}

// servedThrough is the last seq that may be served under hide. It is 0 when nothing
// is hidden, or when no round near the head is readable.
func (c *Conversation) servedThrough(ctx context.Context) (int64, error) {
	if !c.reader.hide.Any() {
		return 0, nil
	}
	rounds, err := c.rounds(ctx, c.round-referenceRounds+1)
	if err != nil {
		return 0, err
	}
	slices.Reverse(rounds)
	reference, err := c.firstReadable(ctx, rounds)
	if reference == nil {
		return 0, err
	}
	return reference.ThroughSeq, nil
}

func (c *Conversation) serveRounds(ctx context.Context, rounds []File, emit func(Served) error) error {
	gate := c.reader.gate
	release, err := gate.reserveStream(ctx, rounds, 0)
	if err != nil {
		return err
	}
	defer release()
	return gate.each(ctx, rounds, func(f *File, raw []byte, corrupt error) error {
		if corrupt != nil {
			return emit(Served{File: f, Corrupt: corrupt.Error()})
		}
		return emit(Served{File: f, Body: withhold.Round(c.reader.mask, raw)})
	})
}

func (c *Conversation) serveData(ctx context.Context, wanted []File, through int64, emit func(Served) error) error {
	gate, rewrites := c.reader.gate, c.reader.rewrites()
	if through > 0 {
		wanted = slices.DeleteFunc(slices.Clone(wanted), func(f File) bool { return f.Number > through })
	}
	read := wanted
	if through > 0 || rewrites && !c.reader.hide.Any() {
		var err error
		read, err = c.withBases(ctx, wanted)
		if err != nil {
			return err
		}
	}
	var held int64
	if rewrites {
		held = TotalBytes(providerBodies(read))
	}
	if held > gate.settings.MaxViewBytes {
		return c.tooLarge()
	}
	texts, err := c.hiddenTextsFor(ctx, read)
	if err != nil {
		return err
	}
	return c.withRoom(held, func(room *room) error {
		release, err := gate.reserveStream(ctx, read, held+min(inlinedGrowth*held, withhold.KeepBytes)+texts.bytes()+room.bytes())
		if err != nil {
			return err
		}
		defer release()
		filter := c.reader.newFilter()
		if err := texts.teach(ctx, filter, room); err != nil {
			return err
		}
		return gate.each(ctx, read, func(f *File, raw []byte, corrupt error) error {
			if rewrites && holdsBodies(f) {
				raw = slices.Clone(raw)
				if err := room.hold(filter, f.Number, raw); err != nil {
					return err
				}
			}
			if len(wanted) == 0 || wanted[0].Number != f.Number {
				return nil
			}
			if err := room.fit(filter, f.Number); err != nil {
				return err
			}
			wanted = wanted[1:]
			if corrupt != nil {
				return emit(Served{File: f, Corrupt: corrupt.Error()})
			}
			body, err := filter.File(ctx, f.Number, raw)
			if err != nil {
				return err
			}
			return emit(Served{File: f, Body: body})
		})
	})
}

// Record gives use the whole line of one record of a listed data file.
func (c *Conversation) Record(ctx context.Context, f File, row int64, use func(line []byte) error) error {
	return c.withFilter(ctx, f, c.reader.rewrites(), func(filter *withhold.Filter, raw []byte, _ error) error {
		line, err := filter.Record(ctx, f.Number, row, raw)
		switch {
		case errors.Is(err, withhold.ErrNoRecord):
			return NotFound("file seq %d has no record at row %d", f.Number, row)
		case errors.Is(err, withhold.ErrWithheld):
			return WithheldError(fmt.Sprintf("seq %d row %d: %v", f.Number, row, err))
		case err != nil:
			return err
		}
		return use(line)
	})
}

// Body gives use the provider body at a row of a listed data file, rebuilt and checked
// against its digest. It passes the names of what was taken out, if anything was.
func (c *Conversation) Body(ctx context.Context, f File, row int64, use func(body []byte, withheld []string) error) error {
	return c.withFilter(ctx, f, true, func(filter *withhold.Filter, _ []byte, corrupt error) error {
		body, withheld, err := c.bodyReader(ctx, filter, corrupt)(f.Number, row)
		if err != nil {
			return err
		}
		return use(body, withheld)
	})
}

// ReadBody gives a provider body as Body does.
type ReadBody func(seq, row int64) (body []byte, withheld []string, err error)

// Bodies lets use read any number of the provider bodies in one session's listed files,
// which it loads once. Body loads them for each.
func (c *Conversation) Bodies(ctx context.Context, files []File, use func(ReadBody) error) error {
	files = providerBodies(files)
	return c.withFiles(ctx, files, true, files, func(filter *withhold.Filter, _ [][]byte, corrupt []error) error {
		return use(c.bodyReader(ctx, filter, cmp.Or(corrupt...)))
	})
}

// bodyReader reads from a filter. If one of its files is corrupt, that is why a body fails.
func (c *Conversation) bodyReader(ctx context.Context, filter *withhold.Filter, corrupt error) ReadBody {
	return func(seq, row int64) ([]byte, []string, error) {
		body, err := filter.Body(ctx, seq, row)
		switch {
		case ctx.Err() != nil:
			err = ctx.Err()
		case errors.Is(err, withhold.ErrNoRecord):
			err = NotFound("there is no provider body at seq %d row %d", seq, row)
		case errors.Is(err, withhold.ErrWithheld):
			err = WithheldError(fmt.Sprintf("the provider body at seq %d row %d cannot be masked, so it is withheld; hide is %s", seq, row, c.reader.hide))
		case err != nil:
			err = NotFound("the provider body at seq %d row %d cannot be rebuilt: %s", seq, row, c.reader.mask.MaskText(cmp.Or(corrupt, err).Error()))
		}
		return body.Bytes, body.Withheld, err
	}
}

// withFilter gives use a file's stored bytes and a filter for them. With rebuild, the
// filter holds every file that the file's provider bodies may draw on, and use is told
// of the first of those that is corrupt.
func (c *Conversation) withFilter(ctx context.Context, f File, rebuild bool, use func(*withhold.Filter, []byte, error) error) (err error) {
	files := []File{f}
	if rebuild = rebuild && holdsBodies(&f); rebuild {
		files, err = c.withBases(ctx, files)
		if err != nil {
			return err
		}
	}
	last := len(files) - 1
	return c.withFiles(ctx, files, rebuild, files[last:], func(filter *withhold.Filter, bodies [][]byte, corrupt []error) error {
		if corrupt[last] != nil {
			return NotFound("%v", corrupt[last])
		}
		return use(filter, bodies[last], cmp.Or(corrupt...))
	})
}

// withFiles gives use the stored bytes of files, the reason for each that is corrupt, and a
// filter. With rebuild, the filter holds them all, and has room for any body of the wanted ones.
func (c *Conversation) withFiles(ctx context.Context, files []File, rebuild bool, wanted []File, use func(*withhold.Filter, [][]byte, []error) error) error {
	gate := c.reader.gate
	// Reading one record is short work, however large its file is.
	reserve, held := gate.memory.reserveSmall, int64(0)
	if rebuild {
		reserve, held = gate.memory.Reserve, TotalBytes(files)
	}
	if len(files) > 1 && TotalBytes(files) > gate.settings.MaxViewBytes {
		return c.tooLarge()
	}
	texts, err := c.hiddenTextsFor(ctx, files)
	if err != nil {
		return err
	}
	return c.withRoom(held, func(room *room) error {
		release, err := reserve(ctx, gate.windowBytes(files)+TotalBytes(files)+texts.bytes()+room.bytes())
		if err != nil {
			return err
		}
		defer release()
		bodies, corrupt := make([][]byte, len(files)), make([]error, len(files))
		if _, err := gate.load(ctx, files, func(i int, raw []byte, err error) { bodies[i], corrupt[i] = slices.Clone(raw), err }); err != nil {
			return c.explain(ctx, err)
		}
		filter := c.reader.newFilter()
		if err := texts.teach(ctx, filter, room); err != nil {
			return c.explain(ctx, err)
		}
		for i := 0; rebuild && i < len(files) && ctx.Err() == nil; i++ {
			if err := room.hold(filter, files[i].Number, bodies[i]); err != nil {
				return err
			}
		}
		for i := range wanted {
			if err := room.fit(filter, wanted[i].Number); err != nil {
				return err
			}
		}
		return use(filter, bodies, corrupt)
	})
}

// rewrites reports whether a file may be served otherwise than it is stored.
func (r *Reader) rewrites() bool {
	return r.hide.Any() || r.mask != nil
}

func (r *Reader) newFilter() *withhold.Filter {
	return withhold.NewFilter(r.hide, r.mask, r.gate.settings.RebuildBytes)
}

// withBases adds to one session's files the earlier ones that their provider bodies may draw on.
func (c *Conversation) withBases(ctx context.Context, files []File) ([]File, error) {
	dependent := providerBodies(files)
	if len(dependent) == 0 {
		return files, nil
	}
	last := dependent[len(dependent)-1]
	earlier, err := c.dataFiles(ctx, last.Session, Seqs{Through: last.Number - 1})
	if err != nil {
		return nil, err
	}
	if err := c.confirm(ctx); err != nil {
		return nil, err
	}
	all := slices.Concat(files, providerBodies(earlier))
	slices.SortStableFunc(all, func(a, b File) int { return cmp.Compare(a.Number, b.Number) })
	return slices.CompactFunc(all, func(a, b File) bool { return a.Number == b.Number }), nil
}

func holdsBodies(f *File) bool {
	return f.Kind == sessiondata.KindProviderBody
}

func providerBodies(files []File) (found []File) {
	for i := range files {
		if holdsBodies(&files[i]) {
			found = append(found, files[i])
		}
	}
	return found
}
