package access

import (
	"context"

	"parley/shared/format/sessiondata"
)

// Opened is a data file, with its secrets masked.
type Opened struct {
	Seq int64
	// Reader is nil if the file is corrupt or undecodable.
	*sessiondata.Reader
	reader *Reader
}

// Hides reports whether the parts of one of its records must not be shown. Those of a provider
// body never are, since a secret may be split between them.
func (f Opened) Hides(record *sessiondata.Record) bool {
	return f.Header.Kind == sessiondata.KindProviderBody || f.reader.hide.Hides(&f.Header, record)
}

// ReadFiles gives listed data files to read, from several goroutines, and reuses their bytes
// afterwards. It reserves the memory to keep twice their size, until the caller calls release.
func (c *Conversation) ReadFiles(ctx context.Context, files []File, read func(Opened)) (release func(), err error) {
	gate := c.reader.gate
	release, err = gate.reserveStream(ctx, files, 2*TotalBytes(files))
	if err != nil {
		return nil, err
	}
	_, err = gate.load(ctx, files, func(i int, raw []byte, corrupt error) {
		opened := Opened{Seq: files[i].Number, reader: c.reader}
		if corrupt == nil {
			opened.Reader, _ = sessiondata.NewReader(c.reader.mask.MaskJSON(raw)) // It is nil with an error.
		}
		read(opened)
	})
	if err != nil {
		release()
		return nil, c.explain(ctx, err)
	}
	return release, nil
}

// MaskText masks a text again, in which a change may have put a secret together.
func (r *Reader) MaskText(text string) string {
	return r.mask.MaskText(text)
}

// Masks reports whether secrets are masked for this reader.
func (r *Reader) Masks() bool {
	return r.mask != nil
}
