package storageroot

import (
	"bytes"
	"crypto/rand"
	"errors"
	"fmt"
	"io/fs"
	"os"
	"path"
	"strings"

	"parley/shared/format/sessiondata"
)

// maxSegmentBytes is the longest name that common file systems take.
const maxSegmentBytes = 255

// Writer writes files into a storage root. Whatever their names, and whatever
// links the directory already holds, nothing is written outside it.
type Writer struct {
	root *os.Root
	// judgments holds those that Describe has put off, by their path.
	judgments map[string]Opaque
}

// Create opens dir for writing, and makes it if need be. What a Writer makes is
// readable by its owner alone.
func Create(dir string) (*Writer, error) {
	if err := os.MkdirAll(dir, 0o700); err != nil {
		return nil, err
	}
	root, err := os.OpenRoot(dir)
	if err != nil {
		return nil, err
	}
	return &Writer{root, map[string]Opaque{}}, nil
}

// Close finishes what Describe has put off, and releases the directory.
func (w *Writer) Close() error { return errors.Join(w.describeUnclosed(), w.root.Close()) }

// Write stores a file at [SafeName] of its name. The file appears whole or not
// at all. Writing the same bytes again does nothing, and other bytes under the
// same name are an error that wraps [fs.ErrExist].
func (w *Writer) Write(name string, body []byte) error {
	name = SafeName(name)
	switch old, err := w.root.ReadFile(name); {
	case err == nil && bytes.Equal(old, body):
		return nil
	case err == nil:
		return fmt.Errorf("write %s: %w with other bytes", name, fs.ErrExist)
	case !errors.Is(err, fs.ErrNotExist):
		return err
	}
	return w.replace(name, body)
}

func (w *Writer) replace(name string, body []byte) error {
	if err := w.root.MkdirAll(path.Dir(name), 0o700); err != nil {
		return err
	}
	partial := path.Join(path.Dir(name), ".partial-"+rand.Text())
	defer func() { _ = w.root.Remove(partial) }()
	if err := w.root.WriteFile(partial, body, 0o600); err != nil {
		return err
	}
	return w.root.Rename(partial, name)
}

// SessionName is SafeName for a session, or for the name of its file. It also respells a
// first segment that begins as the Sessionizer's own directories do.
func SessionName(name string) string {
	if first, _, _ := strings.Cut(name, "/"); strings.HasPrefix(first, "_") {
		name = respell(first) + name[len(first):]
	}
	return SafeName(name)
}

// Flatten returns a name without directories that [Open] finds, for a file whose own name
// cannot be a path.
func Flatten(name string) string { return respell(strings.ReplaceAll(name, "/", "_")) }

// SafeName returns a served name as a path that stays under a root. Ordinary names
// are unchanged. A segment that is empty, begins with a dot, is too long, is not UTF-8, or
// holds a backslash or a control character is respelled, with part of its digest to keep
// it distinct.
func SafeName(name string) string {
	segments := strings.Split(name, "/")
	for i, s := range segments {
		if printable(s) != s || s == "" || s[0] == '.' || len(s) > maxSegmentBytes {
			segments[i] = respell(s)
		}
	}
	return strings.Join(segments, "/")
}

// respell keeps the end of a segment, because a file's number and extension are there.
func respell(s string) string {
	clean := printable(s)
	return sessiondata.Digest([]byte(s))[:16] + "_" + strings.ToValidUTF8(clean[max(0, len(clean)-200):], "")
}

func printable(s string) string {
	return strings.Map(func(r rune) rune {
		if r < ' ' || r == 0x7f || r == '\\' {
			return '_'
		}
		return r
	}, s)
}
