// Package reload keeps a value in step with the files that it is parsed from.
//
// It compares contents, so a file may be rewritten, renamed or relinked. While the
// files cannot be read or parsed, the last good value stays. A pipe is read once.
package reload

import (
	"bytes"
	"context"
	"io"
	"os"
	"slices"
	"sync"
	"sync/atomic"
	"time"

	"github.com/prometheus/client_golang/prometheus"
)

const pollInterval = 500 * time.Millisecond

// Value is safe for concurrent use.
type Value[T any] struct {
	paths   []string
	parse   func(contents [][]byte) (T, error)
	current atomic.Pointer[state[T]]
	// piped is set if a second read would find a file empty, or wait for ever.
	piped bool

	mu sync.Mutex
	// seen is the last snapshot that was applied, good or bad.
	seen snapshot
	// settled has, by path, the large files that had long been unchanged when they were read.
	settled map[string]settledFile
}

// state is the last good value, and the error of a later change.
type state[T any] struct {
	value   T
	refused error
}

type settledFile struct {
	info    os.FileInfo
	content []byte
}

// Report is called once for each change of the files. It gets the value that is
// in force afterwards, and the error if the change was refused.
type Report[T any] func(T, error)

// Open reads the files, and gives parse their contents in the same order.
func Open[T any](parse func(contents [][]byte) (T, error), paths ...string) (*Value[T], error) {
	v := &Value[T]{paths: paths, parse: parse, settled: map[string]settledFile{}}
	if err := v.load(v.read()); err != nil {
		return nil, err
	}
	v.piped = slices.ContainsFunc(paths, func(path string) bool {
		info, err := os.Stat(path)
		return err == nil && !info.Mode().IsRegular()
	})
	return v, nil
}

// Get returns the last good value. It reads no file.
func (v *Value[T]) Get() T { return v.current.Load().value }

// Broken reports whether the last change was refused.
func (v *Value[T]) Broken() bool { return v.current.Load().refused != nil }

// Expose adds a file to the metric that an alert watches. The name says what it holds.
func Expose(registry prometheus.Registerer, name string, broken func() bool) {
	registry.MustRegister(prometheus.NewGaugeFunc(prometheus.GaugeOpts{
		Name: "parley_file_broken", Help: "1 while a file that is read again when it changes is missing, unreadable or invalid.",
		ConstLabels: prometheus.Labels{"file": name},
	}, func() float64 {
		if broken() {
			return 1
		}
		return 0
	}))
}

// Refresh reads the files, and applies any change before it returns. It waits a moment after a
// change, and leaves for the next call a file that is still being written.
func (v *Value[T]) Refresh(report Report[T]) {
	v.mu.Lock()
	defer v.mu.Unlock()
	if latest := v.read(); !latest.equal(v.seen) {
		time.Sleep(pollInterval / 2)
		if latest.equal(v.read()) {
			v.apply(latest, report)
		}
	}
}

// Watch polls the files until the context ends. It applies a change once two polls
// in a row agree, because a file that is half written can be valid and mean something else.
func (v *Value[T]) Watch(ctx context.Context, report Report[T]) {
	ticker := time.NewTicker(pollInterval)
	defer ticker.Stop()
	var previous snapshot
	for {
		select {
		case <-ctx.Done():
			return
		case <-ticker.C:
		}
		v.mu.Lock()
		latest := v.read()
		if latest.equal(previous) {
			v.apply(latest, report)
		}
		v.mu.Unlock()
		previous = latest
	}
}

func (v *Value[T]) apply(s snapshot, report Report[T]) {
	if s.equal(v.seen) {
		return
	}
	err := v.load(s)
	if err != nil {
		v.current.Store(&state[T]{v.Get(), err})
	}
	report(v.Get(), err)
}

func (v *Value[T]) load(s snapshot) error {
	v.seen = s
	if s.err != nil {
		return s.err
	}
	value, err := v.parse(s.contents)
	if err != nil {
		return err
	}
	v.current.Store(&state[T]{value: value})
	return nil
}

// snapshot is the files' contents, up to the first that cannot be read.
type snapshot struct {
	contents [][]byte
	err      error
}

func (v *Value[T]) read() snapshot {
	if v.piped {
		return v.seen
	}
	var s snapshot
	for _, path := range v.paths {
		content, err := v.readFile(path)
		if err != nil {
			s.err = err
			break
		}
		s.contents = append(s.contents, content)
	}
	return s
}

// readFile spares each use the reading of a large file, while that has the same identity,
// size and time. A recent time proves nothing, since a second write may get the same.
func (v *Value[T]) readFile(path string) ([]byte, error) {
	const large, recent = 1 << 20, 3 * time.Second
	f, err := os.Open(path)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	info, err := f.Stat()
	if err != nil {
		return nil, err
	}
	if was, ok := v.settled[path]; ok && os.SameFile(was.info, info) && was.info.Size() == info.Size() && was.info.ModTime().Equal(info.ModTime()) {
		return was.content, nil
	}
	delete(v.settled, path)
	settled := info.Size() > large && time.Since(info.ModTime()) > recent
	content, err := io.ReadAll(f)
	if settled && err == nil {
		v.settled[path] = settledFile{info, content}
	}
	return content, err
}

func (s snapshot) equal(other snapshot) bool {
	return (s.err == nil) == (other.err == nil) && slices.EqualFunc(s.contents, other.contents, bytes.Equal)
}
