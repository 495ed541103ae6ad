package graph

import (
	"bufio"
	"fmt"
	"io"
	"slices"
	"unicode/utf8"

	"github.com/klauspost/compress/zstd"

	"parley/shared/config"
	"parley/shared/format/strictjson"
)

const (
	// maxFieldBytes bounds a yaml field or a list of body fields, and the files behind it.
	maxFieldBytes = 512 << 20
	blockBytes    = 256 << 10
)

var errTooLarge = fmt.Errorf("the text or its files come to more than %s, the limit of one GraphQL field; name fewer files, or use the view route, the files route or parley export, which stream", config.Size(maxFieldBytes))

// codec compresses blocks of text. It is safe for concurrent use.
type codec struct {
	encoder *zstd.Encoder
	decoder *zstd.Decoder
}

func newCodec() codec {
	// Only a bad option fails.
	encoder, _ := zstd.NewWriter(nil, zstd.WithEncoderLevel(zstd.SpeedFastest), zstd.WithWindowSize(blockBytes))
	decoder, _ := zstd.NewReader(nil)
	return codec{encoder, decoder}
}

// field makes the texts of one root field, one after another, and keeps them compressed
// until they are sent.
type field struct {
	*call
	size int64
	// These describe the text that is being written.
	pending, packed []byte
	blocks          [][]byte
	invalid         bool
}

// add keeps what write produces. It returns the placeholder, and whether the text is valid UTF-8.
func (f *field) add(write func(io.Writer) error) (_ *placeholder, valid bool, err error) {
	f.blocks, f.invalid = nil, false
	if err := write(f); err != nil {
		return nil, false, err
	}
	if err := f.pack(len(f.pending)); err != nil {
		return nil, false, err
	}
	blocks := f.blocks
	return new(f.placeholders.add(content{text: func(w *bufio.Writer) error { return f.send(w, blocks) }})), !f.invalid, nil
}

func (f *field) Write(p []byte) (int, error) {
	if f.size += int64(len(p)); f.size > maxFieldBytes {
		return 0, errTooLarge
	}
	for piece := range slices.Chunk(p, blockBytes/4) {
		if f.pending = append(f.pending, piece...); len(f.pending) < blockBytes {
			continue
		}
		// Each block is escaped by itself, so it must not end within a character.
		end := len(f.pending) - 1
		for end > len(f.pending)-utf8.UTFMax && !utf8.RuneStart(f.pending[end]) {
			end--
		}
		if !utf8.RuneStart(f.pending[end]) {
			end = len(f.pending)
		}
		if err := f.pack(end); err != nil {
			return 0, err
		}
	}
	return len(p), nil
}

// pack makes a block of the first n pending bytes.
func (f *field) pack(n int) error {
	f.invalid = f.invalid || !utf8.Valid(f.pending[:n])
	f.packed = f.codec.encoder.EncodeAll(f.pending[:n], f.packed[:0])
	f.pending = slices.Delete(f.pending, 0, n)
	block := slices.Clone(f.packed)
	f.blocks = append(f.blocks, block)
	return f.budget.spend(int64(cap(block)))
}

// send writes a text as a JSON string. It reuses the buffers in which the texts were made.
func (f *field) send(w *bufio.Writer, blocks [][]byte) (err error) {
	_ = w.WriteByte('"')
	for _, block := range blocks {
		if f.pending, err = f.codec.decoder.DecodeAll(block, f.pending[:0]); err != nil {
			return err
		}
		f.packed = strictjson.AppendString(f.packed[:0], f.pending)
		if _, err := w.Write(f.packed[1 : len(f.packed)-1]); err != nil {
			return err
		}
	}
	return w.WriteByte('"')
}
