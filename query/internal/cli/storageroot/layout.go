package storageroot

import (
	"cmp"
	"fmt"
	"io/fs"
	"maps"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"

	"parley/shared/format/sessiondata"
)

// Reason says why something is left out, in words that follow its name.
type Reason string

// The reasons. The names under MetadataOnly and Trimmed are those of sessions.
const (
	Link         Reason = "a link to a directory"
	Misplaced    Reason = "not where a storage root keeps a session's files or its rounds"
	Unclosed     Reason = "a judgment's run that has not closed"
	MetadataOnly Reason = "metadata-only, so there is nothing to send or check"
	Trimmed      Reason = "only the part that is metadata-only"
	noSession    Reason = "not a session's directory"
)

const conversationsDir = "_conversations"

// reserved has the directories in which the Sessionizer keeps files that it never sends.
var reserved = map[string]Reason{
	"_remote":  "copies of other people's conversations",
	"_pull":    "frozen copies",
	"_removed": "what the Sessionizer has removed",
	"_retired": "what the Sessionizer has retired",
}

var (
	// inSession matches a data file that is in its place, whatever its header says.
	inSession = regexp.MustCompile(`(?s)^[^/]+/((streams|runs|provider_body)/|[^/]*unknown-\d+\.sd$)`)
	// flattened matches what Flatten gives.
	flattened = regexp.MustCompile(`(?s)^[0-9a-f]{16}_[^/]*$`)
)

func (r *Root) list() error {
	own, err := r.listRoot(".")
	if err != nil {
		return err
	}
	if own.isRoot() {
		own.leaveOut(Misplaced, own.loose...)
		r.add(own)
		return nil
	}
	for _, name := range own.loose {
		if err := own.read(name, true); err != nil {
			return err
		}
	}
	// What is misplaced in Dir may be in its place one level down.
	inner := map[string]bool{}
	for _, name := range own.leftOut[Misplaced] {
		top, _, _ := strings.Cut(name, "/")
		inner[top] = true
	}
	own.leftOut[Misplaced], own.leftOut[Unclosed] = nil, nil
	r.add(own)
	for _, dir := range slices.Sorted(maps.Keys(inner)) {
		l, err := r.listRoot(dir)
		if err != nil {
			return err
		}
		l.leaveOut(Misplaced, l.loose...)
		l.leftOut[Link] = nil // The first walk has met them.
		r.add(l)
	}
	return nil
}

func (r *Root) add(l *listing) {
	r.Entries = append(r.Entries, l.entries...)
	for why, names := range l.leftOut {
		if len(names) > 0 {
			r.LeftOut[why] = append(r.LeftOut[why], names...)
		}
	}
}

// listing is the reading of one root. Names are relative to it, but in entries and leftOut.
type listing struct {
	root    *Root
	dir     string
	entries []Entry
	leftOut map[Reason][]string

	files, loose []string
	notes        map[string]*Opaque // by the name of the file that they describe
	skeletons    []string
}

func (r *Root) listRoot(dir string) (*listing, error) {
	l := &listing{root: r, dir: dir, leftOut: map[Reason][]string{}, notes: map[string]*Opaque{}}
	if err := fs.WalkDir(os.DirFS(r.path(dir)), ".", l.visit); err != nil {
		return nil, err
	}
	closed := closedRuns(l.files)
	for _, name := range l.files {
		var err error
		switch ext, run := path.Ext(name), judgmentRun(name); {
		case l.notes[name] != nil:
			err = l.read(name, true)
		case run != "" && !closed[run]:
			l.leaveOut(Unclosed, run)
		case run != "":
			err = l.read(name, false)
		case ext == ".sk":
			l.skeletons = append(l.skeletons, name)
		case ext != ".sd" && ext != ".sf":
		case !strings.Contains(name, "/") && !flattened.MatchString(name):
			l.loose = append(l.loose, name)
		default:
			err = l.read(name, flattened.MatchString(name))
		}
		if err != nil {
			return nil, err
		}
	}
	l.dropMetadataOnly()
	return l, nil
}

func (l *listing) isRoot() bool {
	return len(l.entries) > 0 || len(l.leftOut[MetadataOnly]) > 0
}

func (l *listing) path(name string) string { return l.root.path(path.Join(l.dir, name)) }

// leaveOut ignores a name that it was given last.
func (l *listing) leaveOut(why Reason, names ...string) {
	for _, name := range names {
		name = path.Join(l.dir, name)
		if have := l.leftOut[why]; len(have) == 0 || have[len(have)-1] != name {
			l.leftOut[why] = append(have, name)
		}
	}
}

func (l *listing) visit(name string, d fs.DirEntry, err error) error {
	if err != nil || name == "." {
		return err
	}
	hidden := strings.HasPrefix(d.Name(), ".")
	switch {
	case d.IsDir() && hidden:
		return fs.SkipDir
	case d.IsDir() && name == d.Name() && name[0] == '_' && name != conversationsDir:
		l.leaveOut(cmp.Or(reserved[name], noSession), name)
		return fs.SkipDir
	case d.IsDir():
	case strings.HasPrefix(d.Name(), notePrefix):
		return l.readNote(name)
	case hidden:
	case d.Type()&fs.ModeSymlink != 0 && isDir(l.path(name)):
		l.leaveOut(Link, name)
	default:
		l.files = append(l.files, name)
	}
	return nil
}

func isDir(file string) bool {
	info, err := os.Stat(file)
	return err == nil && info.IsDir()
}

// read makes an entry of a file, if that is where its header says or may be anywhere.
func (l *listing) read(name string, anywhere bool) error {
	info, err := os.Stat(l.path(name))
	if err != nil {
		return err
	}
	if !info.Mode().IsRegular() {
		return fmt.Errorf("%s is not a regular file", name)
	}
	line, err := firstLine(l.path(name))
	if err != nil {
		return err
	}
	e := Entry{Name: path.Join(l.dir, name), Size: info.Size(), Opaque: l.notes[name]}
	var placed bool
	switch inConversations := strings.HasPrefix(name, conversationsDir+"/"); {
	case e.Opaque != nil:
		e.Session = e.Opaque.Session
	case path.Ext(name) == ".sj":
		placed = e.readJudgment(name, line)
	case path.Ext(name) == ".sf":
		e.Round, placed = true, inConversations
		e.readRound(name, line)
	default:
		e.readData(name, line)
		// A session's id may hold slashes, and a later kind of file may have a directory of its own.
		h, _ := sessiondata.ReadHeader(line)
		rest, own := strings.CutPrefix(name, SessionName(h.Session)+"/")
		placed = !inConversations && (inSession.MatchString(name) || own && (inSession.MatchString("./"+rest) || strings.Count(rest, "/") == 1))
	}
	if placed || anywhere {
		l.entries = append(l.entries, e)
	} else {
		l.leaveOut(Misplaced, name)
	}
	return nil
}

// dropMetadataOnly leaves out the sessions whose data files have all become skeletons. Their
// rounds would make a conversation that can never be whole.
func (l *listing) dropMetadataOnly() {
	listed, hasData, sessionOf := map[string]bool{}, map[string]bool{}, map[string]string{}
	for _, e := range l.entries {
		listed[e.Name], sessionOf[SessionName(e.Session)] = true, e.Session
		hasData[e.Session] = hasData[e.Session] || e.IsData()
	}
	trimmed := map[string]bool{}
	for _, name := range l.skeletons {
		dir := path.Dir(name)
		for dir != "." && sessionOf[dir] == "" {
			dir = path.Dir(dir)
		}
		// An interrupted change leaves a skeleton beside its file.
		if dir != "." && !listed[path.Join(l.dir, strings.TrimSuffix(name, ".sk")+".sd")] {
			trimmed[sessionOf[dir]] = true
		}
	}
	for _, session := range slices.Sorted(maps.Keys(trimmed)) {
		why := MetadataOnly
		if hasData[session] {
			why = Trimmed
		}
		l.leftOut[why] = append(l.leftOut[why], session)
	}
	l.entries = slices.DeleteFunc(l.entries, func(e Entry) bool { return trimmed[e.Session] && !hasData[e.Session] })
}
