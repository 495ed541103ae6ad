// Package storageroot lists and writes the directory in which the Sessionizer
// keeps its data files and rounds.
package storageroot

import (
	"bufio"
	"cmp"
	"errors"
	"fmt"
	"io"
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
	// the rounds of conversations that are no session of the root; then opaque files.
	Entries []Entry
	// LeftOut lists what Dir holds besides, but for the Sessionizer's own state.
	LeftOut map[Reason][]string
}

// Entry is a data file, a round or an opaque file. Its keys come from its header, or from its
// path where the header is damaged, and are zero where neither gives them.
type Entry struct {
	Name  string // the path under Dir, separated by slashes
	Size  int64
	Round bool
	// Opaque is set for a file whose format Parley does not read, such as a judgment.
	Opaque *Opaque

	Session      string
	Conversation string // of a round
	Number       int64  // the seq or the round

	ThroughSeq int64 // of a round

	Kind, Adapter, Dialect string // of a data file
	// Time is when a data file landed, a round's last session activity, or when a judgment finished.
	Time sessiondata.Time
}

// IsData reports whether the entry is a data file.
func (e *Entry) IsData() bool { return !e.Round && e.Opaque == nil }

// Open lists the files of the storage root dir that the Sessionizer would send, reading only
// their first lines. If dir is no root, it lists the loose files and the roots directly in
// it, of which an export has one for each instance.
func Open(dir string) (*Root, error) {
	info, err := os.Stat(dir)
	if err != nil {
		return nil, err
	}
	if !info.IsDir() {
		return nil, fmt.Errorf("%s is not a directory", dir)
	}
	if abs, _ := filepath.Abs(dir); reserved[filepath.Base(abs)] != "" {
		return nil, fmt.Errorf("%s holds %s, and is no storage root", dir, reserved[filepath.Base(abs)])
	}
	root := &Root{Dir: dir, LeftOut: map[Reason][]string{}}
	if err := root.list(); err != nil {
		return nil, fmt.Errorf("list %s: %w", dir, err)
	}
	sortForSending(root.Entries)
	return root, nil
}

// Read returns an entry's bytes.
func (r *Root) Read(e Entry) ([]byte, error) { return os.ReadFile(r.path(e.Name)) }

func (r *Root) path(name string) string { return filepath.Join(r.Dir, filepath.FromSlash(name)) }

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
func (e *Entry) readData(name string, line []byte) {
	h, _ := sessiondata.ReadHeader(line)
	e.Session = h.Session
	e.Number = h.Seq
	e.Kind = h.Kind
	e.Adapter = h.Adapter
	e.Dialect = h.Dialect
	e.Time = sessiondata.ParseTime(h.At)
	if session, _, nested := strings.Cut(name, "/"); nested && e.Session == "" {
		e.Session = session
	}
	if e.Number < 1 {
		stem := strings.TrimSuffix(name, ".sd")
		e.Number = number(stem[strings.LastIndex(stem, "-")+1:])
	}
}

// readRound falls back on _conversations/<conversation>/rounds/r<round>-<digest>.sf.
func (e *Entry) readRound(name string, line []byte) {
	h, _ := sessionflow.ReadHeader(line)
	e.Conversation = h.Conversation
	e.Number = h.Round
	e.ThroughSeq = h.ThroughSeq
	e.Time = sessiondata.ParseTime(h.SessionThroughTime)
	if dir, ok := strings.CutPrefix(path.Dir(name), conversationsDir+"/"); ok && e.Conversation == "" {
		e.Conversation = strings.TrimSuffix(dir, "/rounds")
	}
	if e.Number < 1 {
		digits, _, _ := strings.Cut(strings.TrimPrefix(path.Base(name), "r"), "-")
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
		if first, seen := landed[e.Session]; e.IsData() && (!seen || e.Time.Compare(first) < 0) {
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
			falseFirst(a.Opaque != nil, b.Opaque != nil), falseFirst(!sessionA, !sessionB), timeA.Compare(timeB), cmp.Compare(group(a), group(b)),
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
