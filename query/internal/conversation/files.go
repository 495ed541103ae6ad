package conversation

import (
	"context"
	"slices"

	"parley/query/internal/withhold"
	"parley/shared/auth"
	"parley/shared/format/sessiondata"
	"parley/shared/format/sessionflow"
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
	// Withheld lists the hidden names if they changed the body.
	Withheld []string
}

// Files gives chosen data files of one session to emit, by ascending seq. It
// leaves out a seq that has no file.
func (s *Service) Files(ctx context.Context, grant *auth.Grant, ref Ref, session string, chosen []int64, emit func(Served) error) error {
	c, err := s.locate(ctx, grant, ref)
	if err != nil {
		return err
	}
	files, err := s.dataFiles(ctx, c, session, seqs{only: chosen})
	if err != nil {
		return err
	}
	if err := s.confirm(ctx, c); err != nil {
		return err
	}
	s.audit(grant, ref, "files").Str("session", session).Ints64("seqs", chosen).Msg("read")
	through, err := s.servedThrough(ctx, c)
	if err == nil {
		err = s.serve(ctx, c, files, through, emit)
	}
	return s.explain(ctx, c, err)
}

// servedThrough is the last seq that may be served under hide, or 0 when nothing
// is hidden or no round near the head is readable.
func (s *Service) servedThrough(ctx context.Context, c *located) (int64, error) {
	if !s.settings.Hide.Any() {
		return 0, nil
	}
	rounds, err := s.rounds(ctx, c, c.head-referenceRounds+1)
	if err != nil {
		return 0, err
	}
	slices.Reverse(rounds)
	reference, err := s.firstReadable(ctx, rounds)
	if reference == nil {
		return 0, err
	}
	return reference.ThroughSeq, nil
}

// firstReadable reads rounds one at a time until one is readable. It returns nil if none is.
func (s *Service) firstReadable(ctx context.Context, rounds []File) (found *File, err error) {
	for i := 0; i < len(rounds) && found == nil && err == nil; i++ {
		err = s.each(ctx, rounds[i:i+1], func(f *File, raw []byte) error {
			if _, unreadable := sessionflow.Read(raw); unreadable == nil {
				found = f
			}
			return nil
		})
	}
	return found, err
}

// serve gives one session's files to emit, each through the filter.
func (s *Service) serve(ctx context.Context, c *located, wanted []File, through int64, emit func(Served) error) error {
	read := wanted
	if through > 0 {
		wanted = slices.DeleteFunc(slices.Clone(wanted), func(f File) bool { return f.Number > through })
		var err error
		if read, err = s.withBases(ctx, c, wanted); err != nil {
			return err
		}
	}
	hide := s.settings.Hide
	need := s.windowBytes(read)
	if hide.Any() {
		held := totalBytes(providerBodies(read))
		need += held + min(inlinedGrowth*held, withhold.KeepBytes)
	}
	release, err := s.memory.Take(ctx, need)
	if err != nil {
		return err
	}
	defer release()

	filter := s.newFilter()
	return s.each(ctx, read, func(f *File, raw []byte) error {
		if hide.Any() && holdsBodies(f) {
			raw = slices.Clone(raw)
			filter.Hold(f.Number, raw)
		}
		if len(wanted) == 0 || wanted[0].Number != f.Number {
			return nil
		}
		wanted = wanted[1:]
		body, err := filter.File(ctx, f.Number, raw)
		if err != nil {
			return err
		}
		served := Served{File: f, Body: body}
		if body.Changed {
			served.Withheld = hide.List()
		}
		return emit(served)
	})
}

// newFilter returns what every byte of a data file passes on its way to a reader,
// unless it goes into a document, which takes the same names.
func (s *Service) newFilter() *withhold.Filter {
	return withhold.NewFilter(s.settings.Hide, s.settings.Window.Bytes)
}

// withBases adds to one session's files the earlier ones that their provider bodies may draw on.
func (s *Service) withBases(ctx context.Context, c *located, files []File) ([]File, error) {
	dependent := providerBodies(files)
	if len(dependent) == 0 {
		return files, nil
	}
	last := dependent[len(dependent)-1]
	earlier, err := s.dataFiles(ctx, c, last.Session, seqs{through: last.Number - 1})
	if err != nil {
		return nil, err
	}
	if err := s.confirm(ctx, c); err != nil {
		return nil, err
	}
	all := slices.Concat(files, providerBodies(earlier))
	slices.SortStableFunc(all, byNumber)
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
