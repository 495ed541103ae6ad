// Package search is the derived table that finds records by their words. It turns a record
// and a search into terms. Text is tokenised here and nowhere else, so every store finds
// the same records. It does no I/O.
package search

import (
	"cmp"
	"crypto/sha256"
	"encoding/base32"
	"fmt"
	"strings"

	"parley/shared/format/sessiondata"
	"parley/shared/index/names"
	"parley/shared/store"
)

// Table has one entry for each record that has text. [ReadValues] reads an entry's Values.
var Table = store.Table{Name: store.PartSearch, Version: 2, Rows: store.EntryRows}

// MaxUses bounds the tool uses that one entry has in its Values and its tags.
const MaxUses = 1000

// Entries returns the function that gives each record of one file its entry's terms and values.
func Entries() func(*sessiondata.Header, *sessiondata.Record) (string, map[string]string) {
	w := entryWriter{tools: map[string]string{}, called: map[string]bool{}}
	return w.entry
}

// Besides its text, an entry has tags as terms. Each passage has its kind, and its tool or else
// unnamedTool. Tags that are many start with a colon, so that no word is a beginning of theirs.
const (
	unnamedTool = "tool:?"
	failedTag   = ":failed"
)

func kindTags(kinds ...Kind) (tags []string) {
	for _, k := range kinds {
		tags = append(tags, "kind:"+string(k))
	}
	return tags
}

func toolTag(name string) string { return names.Tag("tool", capitalised(name)) }

// SameTool reports whether two names of tools differ only in case.
func SameTool(a, b string) bool { return a == b || capitalised(a) == capitalised(b) }

func capitalised(name string) string {
	name = strings.ToLower(name)
	if name != "" && 'a' <= name[0] && name[0] <= 'z' {
		return strings.ToUpper(name[:1]) + name[1:]
	}
	return name
}

// CallTag is the term of the entry that holds a file's first named call with this tool-use id.
func CallTag(use string) string { return names.Tag(":call", use) }

// FailureTag is the term of an entry whose result says that this tool use failed.
func FailureTag(use string) string { return names.Tag(failedTag, use) }

// Use is what is known of a tool use. Tool is empty if its name is not.
type Use struct {
	Tool   string
	Failed bool
}

// With adds what another record tells of the use.
func (u Use) With(other Use) Use { return Use{cmp.Or(u.Tool, other.Tool), u.Failed || other.Failed} }

// Uses are by tool-use id.
type Uses map[string]Use

// An entry's Values map each tool-use id to its tool, and have the use's FailureTag as a
// further key if it failed. Under twinsKey stands the term that the record's twins have too.
const twinsKey = ":"

// ReadValues returns what an entry knows of its tool uses, and the term that it shares with
// the same record written again, as before a compaction. That is empty if it can have no twin.
func ReadValues(values map[string]string) (uses Uses, twins string) {
	uses = Uses{}
	for key, tool := range values {
		if key != twinsKey && !strings.HasPrefix(key, failedTag) {
			_, failed := values[FailureTag(key)]
			uses[key] = Use{tool, failed}
		}
	}
	return uses, values[twinsKey]
}

// entryWriter goes through the records of one file.
type entryWriter struct {
	// tools names the tool uses met so far.
	tools map[string]string
	// called holds those that have a CallTag.
	called map[string]bool
}

// entry puts a passage's tags before its text, where they also keep a phrase from
// running from one passage into the next.
func (w *entryWriter) entry(h *sessiondata.Header, r *sessiondata.Record) (string, map[string]string) {
	var terms termList
	values, uses, content := map[string]string{}, 0, sha256.New()
	// A given name is written again and again, with no id.
	mayRepeat := r.ID.Text() != ""
	for p := range passages(h, r) {
		mayRepeat = mayRepeat || p.kind == Title
		fmt.Fprintf(content, "%s %q %d %s", p.kind, p.use, len(p.text), p.text)
		if p.use != "" {
			p.Tool = cmp.Or(p.Tool, w.tools[p.use])
		}
		terms.add([]byte(kindTags(p.kind)[0]))
		if p.Tool != "" {
			terms.add([]byte(toolTag(p.Tool)))
		} else if p.use != "" {
			terms.add([]byte(unnamedTool))
		}
		if p.Failed {
			terms.add([]byte(failedTag))
		}
		if _, known := values[p.use]; p.use != "" && !known {
			uses++
		}
		w.noteUse(&p, &terms, values, uses <= MaxUses)
		terms.addText(p.text)
	}
	if mayRepeat && terms.tokens.Len() > 0 {
		fmt.Fprintf(content, "%q %q %q", h.Session, h.Stream, r.ID.Text())
		// It is short, since each record has its own, and it is compared only within a session.
		values[twinsKey] = ":" + strings.ToLower(base32.StdEncoding.EncodeToString(content.Sum(nil))[:11])
		terms.add([]byte(values[twinsKey]))
	}
	return terms.String(), values
}

func (w *entryWriter) noteUse(p *passage, terms *termList, values map[string]string, hasRoom bool) {
	if p.use != "" && p.Tool != "" {
		w.tools[p.use] = p.Tool
	}
	if p.use == "" || !hasRoom {
		return
	}
	values[p.use] = p.Tool
	if p.Failed {
		values[FailureTag(p.use)] = ""
		terms.add([]byte(FailureTag(p.use)))
	}
	if p.kind == Call && p.Tool != "" && !w.called[p.use] {
		w.called[p.use] = true
		terms.add([]byte(CallTag(p.use)))
	}
}
