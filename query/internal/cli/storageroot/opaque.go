package storageroot

import (
	"bytes"
	"cmp"
	"encoding/json"
	"fmt"
	"maps"
	"os"
	"path"
	"regexp"
	"slices"
	"strings"

	"parley/shared/format/sessiondata"
	"parley/shared/format/strictjson"
	"parley/shared/format/wire"
)

// Opaque is what a push must know of a file whose format Parley does not read. A judgment
// gives it away by its path and its header. For any other, an export leaves it in a hidden
// note beside the file, since nothing else tells that file from the Sessionizer's own state.
type Opaque struct {
	// Name is the served name, and Path is where the file is under its root.
	Name, Path string
	Session    string
	wire.Opaque
}

const (
	notePrefix      = ".parley-"
	judgmentsDir    = "judgments"
	judgmentVersion = "sj/1"
)

// judgment matches a stage of a run, and gives the run's directory, the session's, and the stage.
var judgment = regexp.MustCompile(`(?s)^((.+)/` + judgmentsDir + `/j\d+)/s\d+-([^/]+)-[0-9a-f]{12}\.sj$`)

// judgmentRun returns the directory of the run that the file is a stage of, or "".
func judgmentRun(name string) string {
	if path.Ext(name) != ".sj" {
		return ""
	}
	if m := judgment.FindStringSubmatch(name); m != nil {
		return m[1]
	}
	return ""
}

func closedRuns(names []string) map[string]bool {
	closed := map[string]bool{}
	for _, name := range names {
		if strings.HasPrefix(path.Base(name), "s9-close-") {
			closed[judgmentRun(name)] = true
		}
	}
	return closed
}

// readJudgment takes a name for which judgmentRun has a run. It reports whether that is in
// a session's directory.
func (e *Entry) readJudgment(name string, line []byte) (placed bool) {
	m, header := judgment.FindStringSubmatch(name), strictjson.Parse(line)
	e.Session = cmp.Or(header.Get("session").Text(), m[2])
	e.Time = sessiondata.ParseTime(header.Get("finished").Text())
	e.Opaque = &Opaque{Name: name, Path: name, Session: e.Session, Opaque: wire.Opaque{Version: judgmentVersion, Kind: "judgment", More: map[string]any{
		"asz.conversation":       header.Get("conversation").Text(),
		"asz.judgment.run":       header.Get("run").Int(),
		"asz.judgment.stage":     cmp.Or(header.Get("stage").Text(), m[3]),
		"asz.judgment.status":    header.Get("status").Text(),
		"asz.judgment.evaluator": header.Get("evaluator").Get("name").Text(),
	}}}
	if schema := header.Get("schema").Text(); strings.HasPrefix(schema, "sj/") {
		e.Opaque.Version = schema
	}
	return m[2] != conversationsDir && !strings.Contains(m[2], "/") || m[2] == SessionName(header.Get("session").Text())
}

func (l *listing) readNote(name string) error {
	text, err := os.ReadFile(l.path(name))
	if err != nil {
		return err
	}
	note := new(Opaque)
	if err := json.Unmarshal(text, note); err != nil {
		return fmt.Errorf("%s, which an export wrote, is damaged: %w", name, err)
	}
	if noteOf(note.Path) == name {
		l.notes[note.Path] = note
	} else {
		l.leaveOut(Misplaced, path.Join(path.Dir(name), path.Base(note.Path)))
	}
	return nil
}

func noteOf(name string) string {
	return path.Join(path.Dir(name), notePrefix+sessiondata.Digest([]byte(path.Base(name)))[:16]+".json")
}

// Describe makes [Open] find an opaque file that was written at o.Path under the root dir.
// It writes no note for a judgment that needs none, which only Close can know.
func (w *Writer) Describe(dir string, o Opaque, body []byte) error {
	if judgmentRun(o.Path) != "" {
		var e Entry
		line, _, _ := bytes.Cut(body, []byte("\n"))
		if e.readJudgment(o.Path, line) && e.Session == o.Session && o.Path == o.Name && e.Opaque.Version == o.Version {
			w.judgments[path.Join(dir, o.Path)] = o
			return nil
		}
	}
	return w.writeNote(path.Join(dir, o.Path), o)
}

// describeUnclosed writes the notes of the judgments whose run has no close among those written.
func (w *Writer) describeUnclosed() error {
	closed := closedRuns(slices.Collect(maps.Keys(w.judgments)))
	for name, o := range w.judgments {
		if !closed[judgmentRun(name)] {
			if err := w.writeNote(name, o); err != nil {
				return err
			}
		}
	}
	return nil
}

func (w *Writer) writeNote(name string, o Opaque) error {
	text, _ := json.Marshal(o) // Strings cannot fail.
	return w.replace(noteOf(name), append(text, '\n'))
}
