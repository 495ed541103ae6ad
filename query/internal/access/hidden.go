package access

import (
	"context"
	"math"

	"parley/query/internal/cache"
	"parley/query/internal/withhold"
)

// hiddenTexts gathers the marks of what a session's records hide, which its requests may
// repeat.
type hiddenTexts struct {
	reader *Reader
	marks  []withhold.Marks
	// unread are the files whose marks are yet to be found, and corrupt whether one was.
	unread  []File
	corrupt bool
}

// hiddenTextsFor begins the gathering for a read of files of one session, if it needs any. A
// record may land after the request that repeats it, so later files count too.
func (c *Conversation) hiddenTextsFor(ctx context.Context, read []File) (*hiddenTexts, error) {
	t := &hiddenTexts{reader: c.reader}
	if !c.reader.hide.Any() || len(providerBodies(read)) == 0 {
		return t, nil
	}
	files, err := c.dataFiles(ctx, read[0].Session, Seqs{Through: math.MaxInt64})
	if err != nil {
		return nil, err
	}
	known := c.reader.Cache()
	for i := range files {
		if holdsBodies(&files[i]) {
			continue
		}
		if marks, ok := cache.Get[withhold.Marks](known, marksKey(&files[i])); ok {
			t.marks = append(t.marks, marks)
		} else {
			t.unread = append(t.unread, files[i])
		}
	}
	return t, c.confirm(ctx)
}

func marksKey(f *File) string { return "marks " + f.Digest }

// bytes is the memory that teach needs besides its room: a window of files, and a text
// of one of them decoded and escaped again.
func (t *hiddenTexts) bytes() int64 {
	var largest int64
	for i := range t.unread {
		largest = max(largest, t.unread[i].Bytes)
	}
	return t.reader.gate.windowBytes(t.unread) + 3*largest
}

// teach gives the marks to a filter, if they fit the room. Another try reads no file again
// whose marks were found.
func (t *hiddenTexts) teach(ctx context.Context, filter *withhold.Filter, room *room) error {
	for _, marks := range t.marks {
		room.count(marks.Size())
	}
	known := t.reader.Cache()
	err := t.reader.gate.each(ctx, t.unread, func(f *File, raw []byte, corrupt error) error {
		marks, ok := t.reader.hide.Marks(raw, room.count)
		if !ok {
			return errLacksRoom
		}
		if corrupt == nil {
			known.Put(marksKey(f), marks, marks.Size())
		}
		t.marks, t.unread, t.corrupt = append(t.marks, marks), t.unread[1:], t.corrupt || corrupt != nil
		return nil
	})
	if err != nil {
		return err
	}
	if t.corrupt {
		filter.WithholdRequests()
	}
	filter.CountWith(room.count)
	for _, marks := range t.marks {
		if filter.Learn(marks); room.full {
			return errLacksRoom
		}
	}
	return nil
}
