package store

import (
	"bytes"
	"crypto/sha256"
	"encoding/hex"
	"errors"
	"fmt"
	"sync"

	"github.com/klauspost/compress/zstd"
)

// ErrCorrupt means that a file's stored body does not give the bytes that were pushed.
var ErrCorrupt = errors.New("corrupt in the store")

// Packed is a file's bytes as stored: one zstd frame.
type Packed []byte

// Body is a file as read, still packed, so that the caller chooses where to
// spend the time of unpacking it. The caller owns the bytes.
type Body struct {
	File   File
	Packed Packed
}

// PageBytes is the most file bytes in a page of bodies, whatever the Window. A cluster's
// node holds a page several times over, where its circuit breakers do not count it.
const PageBytes = 8 << 20

// IsSmallRead reports whether an adapter must read these bodies without waiting behind larger reads.
func IsSmallRead(files []File) bool {
	return TotalBytes(files) <= PageBytes/2
}

// TotalBytes is the size of the files.
func TotalBytes(files []File) (total int64) {
	for i := range files {
		total += files[i].Bytes
	}
	return total
}

// Window bounds one page of bodies. One file always passes.
type Window struct {
	Files int
	// Bytes counts the files' own sizes, which their packed form hardly exceeds.
	Bytes int64
}

var (
	encoder = sync.OnceValue(func() *zstd.Encoder {
		return must(zstd.NewWriter(nil, zstd.WithEncoderCRC(false), zstd.WithZeroFrames(true)))
	})
	// decoders has one for each caller. With a shared one, small files would queue behind large ones.
	decoders = sync.Pool{New: func() any {
		return must(zstd.NewReader(nil, zstd.WithDecoderConcurrency(1), zstd.WithDecodeAllCapLimit(true)))
	}}
)

// must is for constructors that fail only on an invalid option.
func must[T any](v T, err error) T {
	if err != nil {
		panic(err)
	}
	return v
}

// Pack compresses a file for storing.
func Pack(raw []byte) Packed {
	return encoder().EncodeAll(raw, make([]byte, 0, len(raw)/3))
}

// unpackSlack lets the decoder use its fast loop, which writes in whole words.
const unpackSlack = 64

// Unpack returns the file's bytes, checked against its digest. It reuses buf if
// that is large enough. An error wraps ErrCorrupt.
func (b *Body) Unpack(buf []byte) ([]byte, error) {
	if need := b.File.Bytes + unpackSlack; int64(cap(buf)) < need {
		buf = make([]byte, 0, need)
	}
	decoder := decoders.Get().(*zstd.Decoder)
	defer decoders.Put(decoder)
	raw, err := decoder.DecodeAll(b.Packed, buf[:0])
	if sum := sha256.Sum256(raw); err != nil || hex.EncodeToString(sum[:]) != b.File.Digest {
		return nil, fmt.Errorf("%s is %w; pushing it again as the instance %.200q repairs it", b.File.Label(), ErrCorrupt, b.File.Instance)
	}
	return raw, nil
}

// Repairs reports whether the stored body of the same file is corrupt, and the upload's
// is not. Equal bytes, as most repeats have, are not unpacked.
func (u *Upload) Repairs(stored Packed) bool {
	sound := func(packed Packed) bool {
		_, err := (&Body{u.File, packed}).Unpack(nil)
		return err == nil
	}
	return !bytes.Equal(stored, u.Packed) && !sound(stored) && sound(u.Packed)
}
