package history

import (
	"errors"
	"fmt"
	"net/url"
	"path"
	"regexp"
	"slices"
	"strings"

	"golang.org/x/text/unicode/norm"
)

// A longer or deeper path is not in the history. Linux allows no longer one.
const (
	maxPathBytes = 4096
	maxSegments  = 100
)

// top is the first segment of an absolute path.
const top = "/"

var drive = regexp.MustCompile(`^/?([A-Za-z]:)(?:/|$)`)

// bashDrive is a drive as Git Bash spells it.
var bashDrive = regexp.MustCompile(`^/([A-Za-z])(/|$)`)

// withoutColon makes C: of Windows the c of Git Bash.
func withoutColon(name string) string {
	if len(name) == 2 && name[1] == ':' {
		return strings.ToLower(name[:1])
	}
	return name
}

// split gives the segments of a path of any system, and reports whether that is Windows.
func split(text string) (segments []string, windows bool) {
	windows = strings.Contains(text, `\`)
	text = strings.ReplaceAll(norm.NFC.String(text), `\`, "/")
	if strings.Contains(text, ":") && drive.MatchString(text) {
		text, windows = "/"+text, true
	}
	text = path.Clean(text)
	segments = strings.Split(text, "/")
	if path.IsAbs(text) {
		segments[0] = top
	}
	return slices.DeleteFunc(segments, func(name string) bool { return name == "" || name == "." }), windows
}

func isAbsolute(text string) bool {
	return strings.HasPrefix(text, "/") || strings.HasPrefix(text, `\`) || drive.MatchString(strings.ReplaceAll(text[:min(3, len(text))], `\`, "/"))
}

func isPattern(name string) bool { return strings.ContainsAny(name, "*?[") }

// Target is a path that a call changed, or may have.
type Target struct {
	// Path is as the record or the call spells it, after any cd of the same command.
	Path      string
	Operation Operation
	// Additions and Deletions are nil unless a change record counts them.
	Additions, Deletions *int64
	// Shared is true if another call ran at the same time.
	Shared bool

	segments []string
	// adrift is true if the segments follow something unknown, such as ~ or a variable.
	// Otherwise they are absolute, or follow the session's directory.
	adrift bool
	// tree is true if all that lies below is affected, and file if nothing can lie below.
	tree, file       bool
	pattern, windows bool
}

// place sets the segments, and reports whether there are any.
func (t *Target) place(text string) bool {
	if len(text) > maxPathBytes {
		return false
	}
	t.segments, t.windows = split(text)
	for len(t.segments) > 0 && (t.segments[0] == ".." || t.segments[0] == "~") {
		t.segments, t.adrift = t.segments[1:], true
	}
	return len(t.segments) > 0 && len(t.segments) <= maxSegments
}

// Query is the path that a person asked for.
type Query struct {
	// AnyCase lets other capitals match, as they always do on Windows.
	AnyCase bool

	segments  []string
	directory bool
}

var (
	quoted     = regexp.MustCompile("^[\"'`“”‘’](.*)[\"'`“”‘’]$")
	lineNumber = regexp.MustCompile(`(?::\d+){1,2}:?$`)
	everything = regexp.MustCompile(`(?:[/\\]\*+)+$`)
)

// ParseQuery reads a path as it is typed, or pasted from a shell, a compiler or a file manager.
func ParseQuery(text string) (Query, error) {
	if len(text) > maxPathBytes {
		return Query{}, fmt.Errorf("it is longer than %d bytes", maxPathBytes)
	}
	text = strings.TrimSpace(text)
	for quoted.MatchString(text) {
		text = strings.TrimSpace(quoted.FindStringSubmatch(text)[1])
	}
	if u, err := url.Parse(text); err == nil && u.Scheme == "file" && u.Path != "" {
		text = u.Path
	}
	text = strings.ReplaceAll(text, `\ `, " ")
	text = everything.ReplaceAllString(lineNumber.ReplaceAllString(text, ""), "/")
	var t Target
	switch placed := t.place(text); {
	case len(t.segments) > maxSegments:
		return Query{}, fmt.Errorf("it has more than %d segments", maxSegments)
	case !placed || slices.Equal(t.segments, []string{top}):
		return Query{}, errors.New("it names no file or directory; give a name, such as config.yaml or var/uploads")
	}
	return Query{AnyCase: t.windows && isAbsolute(text), segments: t.segments, directory: strings.HasSuffix(text, "/") || strings.HasSuffix(text, `\`)}, nil
}

// Absolute reports whether the path is.
func (q *Query) Absolute() bool { return q.segments[0] == top }

// String is the path as it is matched.
func (q *Query) String() string {
	text := path.Join(q.segments...)
	if drive.MatchString(text) {
		return strings.TrimPrefix(text, "/")
	}
	return text
}

// Outside reports whether it is certain that the path and a directory have no file in common.
func (q *Query) Outside(directory string) bool {
	t := &Target{tree: true}
	return q.Absolute() && isAbsolute(directory) && t.place(directory) && len(t.segments) > 1 && q.Match(t, nil) == Apart
}

// Match says how a target concerns the asked path.
type Match int

// The matches, from the weakest.
const (
	Apart Match = iota
	// Covers is a directory above the asked path, or a pattern that fits it.
	Covers
	// Within is the asked path, or one below it.
	Within
)

// RanIn says whether a session worked in a directory, given whole or by its last segments.
// It is nil if nothing tells where the session worked.
type RanIn func(directory string) bool

// Match lays the asked path along the target's in every way, and returns the best.
func (q *Query) Match(t *Target, ranIn RanIn) (best Match) {
	for shift := 1 - len(q.segments); shift < len(t.segments) && best != Within; shift++ {
		before := q.segments[:max(0, -shift)]
		m := q.along(q.segments[len(before):], t.segments[max(0, shift):], t)
		if m > best && (len(before) == 0 || q.leadsTo(t, path.Join(before...), ranIn)) {
			best = m
		}
	}
	return best
}

// along compares two runs of segments from their starts.
func (q *Query) along(asked, named []string, t *Target) Match {
	if len(asked) > len(named) && !t.tree || len(asked) == len(named) && t.file && q.directory {
		return Apart
	}
	m, plain := Within, false
	if len(asked) > len(named) {
		m = Covers
	}
	for i := range min(len(asked), len(named)) {
		switch a, n := asked[i], named[i]; {
		case a == n || (t.windows || q.AnyCase) && strings.EqualFold(a, n),
			i == 1 && asked[0] == top && withoutColon(a) == withoutColon(n):
			plain = plain || a != top
		// A pattern for directories says nothing of a name that may be a file's.
		case t.pattern && fits(n, a) && (i < len(asked)-1 || i == len(named)-1):
			m = Covers
		default:
			return Apart
		}
	}
	if !plain {
		return Apart
	}
	return m
}

// fits follows the shell, in which a wildcard passes over hidden files.
func fits(pattern, name string) bool {
	ok, _ := path.Match(strings.ReplaceAll(pattern, "[!", "[^"), name) // A bad pattern fits nothing.
	return ok && (name[0] != '.' || pattern[0] == '.')
}

// leadsTo reports whether a directory may be the one that the target's path is relative to.
func (q *Query) leadsTo(t *Target, directory string, ranIn RanIn) bool {
	switch {
	case t.segments[0] == top:
		return false
	case t.adrift || ranIn == nil:
		return q.Absolute()
	}
	return ranIn(directory) || bashDrive.MatchString(directory) && ranIn(bashDrive.ReplaceAllString(directory, "/$1:$2"))
}
