package withhold

import (
	"context"
	"crypto/sha256"
	"encoding/hex"
	"hash"
	"io"
	"strings"

	"parley/shared/format/sessiondata"
)

// KeepBytes is the most of a rewritten file that is held in memory. Bodies that
// share their bytes when stored are written out whole, so a small file can grow
// to any size. A file over KeepBytes is rewritten twice: to measure it, and to send it.
const KeepBytes = 32 << 20

// File is a data file as it is served.
type File struct {
	// Withheld names what it may lack, and is nil unless a rule changed it. Only then is Digest set.
	Withheld     []string
	Digest       string
	Bytes, Lines int64

	body []byte
	// rewrite is set in place of body if that was too large to keep.
	rewrite func(context.Context, io.Writer) error
}

// Unchanged is a file that no rule applies to.
func Unchanged(body []byte) *File {
	return &File{Bytes: int64(len(body)), Lines: int64(sessiondata.Lines(body)), body: body}
}

// Write sends the file's bytes.
func (f *File) Write(ctx context.Context, w io.Writer) error {
	if f.rewrite != nil {
		return f.rewrite(ctx, w)
	}
	_, err := w.Write(f.body)
	return err
}

// Unterminated reports whether it has bytes and the last is not LF.
func (f *File) Unterminated() bool {
	return len(f.body) > 0 && f.body[len(f.body)-1] != '\n'
}

// File returns a data file as it is served, which may alias body. Call Hold first with
// a provider_body file and all those before it, or its records are blanked. It fails
// only when ctx ends.
func (f *Filter) File(ctx context.Context, seq int64, body []byte) (*File, error) {
	if err := f.findKeys(ctx, seq); err != nil {
		return nil, err
	}
	keyed := f.keyed.files[seq] || f.rules.Find(body) != nil
	if !keyed && !f.mayHideIn(body) {
		return Unchanged(body), nil
	}
	served := &File{Withheld: f.withheld(keyed)}
	digest := sha256.New()
	changed, err := f.rewrite(ctx, seq, body, digest, func(line []byte) error {
		served.Lines++
		served.Bytes += int64(len(line))
		if served.Bytes <= f.keepBytes {
			served.body = append(served.body, line...)
		}
		return nil
	})
	switch {
	case err != nil:
		return nil, err
	case !changed && !keyed:
		return Unchanged(body), nil
	case served.Bytes > f.keepBytes:
		served.body = nil
		served.rewrite = func(ctx context.Context, w io.Writer) error {
			_, err := f.rewrite(ctx, seq, body, sha256.New(), func(line []byte) error {
				_, err := w.Write(line)
				return err
			})
			return err
		}
	}
	served.Digest = hex.EncodeToString(digest.Sum(nil))
	return served, nil
}

func (f *Filter) mayHideIn(body []byte) bool {
	if !f.names.Any() {
		return false
	}
	header, err := sessiondata.ReadHeader(body)
	// A later version may flag its records in other words, so it is cut after its header.
	later := strings.HasPrefix(header.Schema, "sd/") && header.Schema != sessiondata.Schema
	return err != nil || later || header.Kind == sessiondata.KindProviderBody || f.names.mayHide(body)
}

// rewrite gives each served line, with its LF, to digest and to emit, and reports
// whether a rule of hide changed the file.
func (f *Filter) rewrite(ctx context.Context, seq int64, body []byte, digest hash.Hash, emit func([]byte) error) (changed bool, err error) {
	file, err := sessiondata.NewReader(body)
	if err != nil {
		return true, nil // An undecodable file is served empty.
	}
	var line []byte
	put := func(text []byte) error {
		line = append(append(line[:0], text...), '\n')
		digest.Write(line)
		return emit(line)
	}
	if err := put(f.rules.MaskJSON(file.HeaderLine())); err != nil {
		return false, err
	}
	var records int64
	lines, err := f.linesFrom(ctx, seq, 1, file)
	if err != nil {
		return false, err
	}
	for r := range file.Records() {
		text, rewritten := lines.appendLine(ctx, line[:0], r)
		if err := ctx.Err(); err != nil {
			return false, err
		}
		if err := put(f.rules.MaskJSON(text)); err != nil {
			return false, err
		}
		changed = changed || rewritten
		records = r.Row
	}
	switch closing := file.Closing(); {
	case closing == nil || !closing.Counted:
		return true, nil
	case closing.Verified():
		return changed, put(sessiondata.ClosingLine(records, hex.EncodeToString(digest.Sum(nil))))
	default:
		return changed, put(f.rules.MaskJSON(closing.Line))
	}
}
