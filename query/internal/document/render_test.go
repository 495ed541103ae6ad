package document

import (
	"bytes"
	"compress/gzip"
	"errors"
	"io"
	"runtime"
	"slices"
	"testing"

	"parley/shared/sample"
)

func severalBlocks() (text []byte) {
	for _, f := range sample.Typical(sample.Options{}, 0.1).Files() {
		text = append(text, f.Body...)
	}
	return text
}

func gunzip(zipped []byte) ([]byte, error) {
	r, err := gzip.NewReader(bytes.NewReader(zipped))
	if err != nil {
		return nil, err
	}
	return io.ReadAll(r)
}

// One ETag stands for these bytes on every replica.
func TestGzipGivesTheSameBytesHoweverTheWorkIsCut(t *testing.T) {
	defer runtime.GOMAXPROCS(runtime.GOMAXPROCS(0))
	text := severalBlocks()
	var first []byte
	for processors, size := range map[int]int{1: len(text), 2: 128 << 10, 4: 1001} {
		runtime.GOMAXPROCS(processors)
		var zipped bytes.Buffer
		err := zipInParallel(&zipped, func(w io.Writer) error {
			for chunk := range slices.Chunk(text, size) {
				if _, err := w.Write(chunk); err != nil {
					return err
				}
			}
			return nil
		})
		if got, unzipErr := gunzip(zipped.Bytes()); err != nil || unzipErr != nil || !bytes.Equal(got, text) {
			t.Fatalf("%d of %d bytes came back: %v, %v", len(got), len(text), err, unzipErr)
		}
		if first == nil {
			first = zipped.Bytes()
		} else if !bytes.Equal(zipped.Bytes(), first) {
			t.Errorf("other bytes on %d processors, in writes of %d", processors, size)
		}
	}
}

func TestGzipHasNoTrailerAfterAFailure(t *testing.T) {
	var zipped bytes.Buffer
	failure := errors.New("the rendering failed")
	err := zipInParallel(&zipped, func(w io.Writer) error {
		_, err := w.Write(severalBlocks())
		return errors.Join(err, failure)
	})
	if got, unzipErr := gunzip(zipped.Bytes()); !errors.Is(err, failure) || len(got) == 0 || !errors.Is(unzipErr, io.ErrUnexpectedEOF) {
		t.Errorf("%v; %d bytes came back, and then %v", err, len(got), unzipErr)
	}
}
