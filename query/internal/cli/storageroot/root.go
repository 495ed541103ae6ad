// Package storageroot lists and writes the directory in which the Sessionizer
// keeps its data files and rounds.
package storageroot

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
	"io/fs"
	"os"
	"path"
	"path/filepath"
	"slices"
	"strconv"
	"strings"

	"parley/shared/format/sessiondata"
	"parley/shared/format/sessionflow"
)

// maxHeaderBytes bounds what is read of a file to list it. A longer first line
// is treated as a damaged one.
const maxHeaderBytes = 16 << 20

// Root is a listed storage root. It holds no file's body.
type Root struct {
	Dir string
	// Entries are in the order in which the Sessionizer sends them: sessions,
	// oldest first, each with its data files by seq and then its rounds; then
	// the rounds of conversations that are no session of the root.
	Entries []Entry
	// Links are the symbolic links to directories, which are not followed.
	Links []string
}

// Entry is a data file or a round. Its keys come from its header, or from its
// path where the header is damaged, and are zero where neither gives them.
type Entry struct {
	Name  string // the path under the root, separated by slashes
	Size  int64
	Round bool

	Session      string
	Conversation string // of a round
	Number       int64  // the seq or the round

	Adapter, Dialect string // of a data file
	// Time is when a data file landed, or a round's last session activity.
	Time sessiondata.Time
}

// Open lists every .sd and .sf file under dir, reading only its first line. The
// Sessionizer's other files, and hidden ones, are ignored.
func Open(dir string) (*Root, error) {
	info, err := os.Stat(dir)
	if err != nil {
		return nil, err
	}
	if !info.IsDir() {
		return nil, fmt.Errorf("%s is not a directory", dir)
	}
	root := &Root{Dir: dir}
	if err := fs.WalkDir(os.DirFS(dir), ".", root.visit); err != nil {
		return nil, fmt.Errorf("list %s: %w", dir, err)
	}
	sortForSending(root.Entries)
	return root, nil
}

// Read returns an entry's bytes.
func (r *Root) Read(e Entry) ([]byte, error) { return os.ReadFile(r.path(e.Name)) }

func (r *Root) path(name string) string { return filepath.Join(r.Dir, filepath.FromSlash(name)) }

func (r *Root) visit(name string, d fs.DirEntry, err error) error {
	if err != nil || d.IsDir() {
		return err
	}
	ext := path.Ext(name)
	wanted := (ext == ".sd" || ext == ".sf") && !strings.HasPrefix(d.Name(), ".")
	info, err := os.Stat(r.path(name))
	switch {
	case err == nil && info.IsDir():
		r.Links = append(r.Links, name)
		return nil
	case !wanted:
		return nil
	case err != nil:
		return err
	case !info.Mode().IsRegular():
		return fmt.Errorf("%s is not a regular file", name)
	}
	line, err := firstLine(r.path(name))
	if err != nil {
		return err
	}
	e := Entry{Name: name, Size: info.Size(), Round: ext == ".sf"}
	if e.Round {
		e.readRound(line)
	} else {
		e.readData(line)
	}
	r.Entries = append(r.Entries, e)
	return nil
}

func firstLine(file string) ([]byte, error) {
	f, err := os.Open(file)
	if err != nil {
		return nil, err
	}
	defer f.Close()
	line, err := bufio.NewReader(io.LimitReader(f, maxHeaderBytes)).ReadBytes('\n')
	if err != nil && !errors.Is(err, io.EOF) {
		return nil, err
	}
	return line, nil
}

// readData falls back on <session>/…/<prefix>-<stamp>-<seq>.sd.
func (e *Entry) readData(line []byte) {
	h, _ := sessiondata.ReadHeader(line)
	e.Session = h.Session
	e.Number = h.Seq
	e.Adapter = h.Adapter
	e.Dialect = h.Dialect
	e.Time = sessiondata.ParseTime(h.At)
	if session, _, nested := strings.Cut(e.Name, "/"); nested && e.Session == "" {
		e.Session = session
	}
	if e.Number < 1 {
		stem := strings.TrimSuffix(e.Name, ".sd")
		e.Number = number(stem[strings.LastIndex(stem, "-")+1:])
	}
}

// readRound falls back on _conversations/<conversation>/rounds/r<round>-<digest>.sf.
func (e *Entry) readRound(line []byte) {
	h, _ := sessionflow.ReadHeader(line)
	e.Conversation = h.Conversation
	e.Number = h.Round
	e.Time = sessiondata.ParseTime(h.SessionThroughTime)
	if dir, ok := strings.CutPrefix(path.Dir(e.Name), "_conversations/"); ok && e.Conversation == "" {
		e.Conversation = strings.TrimSuffix(dir, "/rounds")
	}
	if e.Number < 1 {
		digits, _, _ := strings.Cut(strings.TrimPrefix(path.Base(e.Name), "r"), "-")
		e.Number = number(digits)
	}
	e.Session = cmp.Or(h.Session, e.Conversation)
}

func number(digits string) int64 {
	n, err := strconv.ParseUint(digits, 10, 63)
	if err != nil {
		return 0
	}
	return int64(n)
}

func sortForSending(entries []Entry) {
	landed := map[string]sessiondata.Time{} // by session; no time sorts last
	for _, e := range entries {
		if first, seen := landed[e.Session]; !e.Round && (!seen || e.Time.Compare(first) < 0) {
			landed[e.Session] = e.Time
		}
	}
	group := func(e Entry) string {
		if e.Round {
			return e.Conversation
		}
		return e.Session
	}
	slices.SortFunc(entries, func(a, b Entry) int {
		timeA, sessionA := landed[group(a)]
		timeB, sessionB := landed[group(b)]
		return cmp.Or(
			falseFirst(!sessionA, !sessionB), timeA.Compare(timeB), cmp.Compare(group(a), group(b)),
			falseFirst(a.Round, b.Round), cmp.Compare(a.Number, b.Number), cmp.Compare(a.Name, b.Name),
		)
	})
}

func falseFirst(a, b bool) int {
	switch {
	case a == b:
		return 0
	case b:
		return -1
	}
	return 1
}
