// Package search is the derived table that finds records by their words. It turns a record
// and a search into terms. Text is tokenised here and nowhere else, so every store finds
// the same records. It does no I/O.
package search

import (
	"cmp"

	"parley/shared/format/sessiondata"
	"parley/shared/index/names"
	"parley/shared/store"
)

// Table has one entry for each record that has text. The entry's Values map the tool-use
// ids in the record to their tools' names, or to "" where its file does not tell.
var Table = store.Table{Name: store.PartSearch, Version: 1, Rows: store.EntryRows}

// Entries returns the function that gives each record of one file its entry's terms and values.
func Entries() func(*sessiondata.Header, *sessiondata.Record) (string, map[string]string) {
	w := entryWriter{tools: map[string]string{}}
	return func(h *sessiondata.Header, r *sessiondata.Record) (string, map[string]string) {
		return w.terms(passages(h, r))
	}
}

// Besides its text, an entry has tags as terms: for each passage its kind, and its
// tool or else unnamedTool, and for a call its tool-use id.
const unnamedTool = "tool:?"

func kindTag(k Kind) string      { return "kind:" + string(k) }
func toolTag(name string) string { return names.Tag("tool", name) }

// CallTag is the term of the entry that holds the call with this tool-use id.
func CallTag(use string) string { return names.Tag("call", use) }

// entryWriter goes through the records of one file.
type entryWriter struct {
	// tools names the tool uses met so far.
	tools map[string]string
	buf   []byte
}

// terms puts a passage's tags before its text, where they also keep a phrase from
// running from one passage into the next.
func (w *entryWriter) terms(found []passage) (terms string, uses map[string]string) {
	w.buf, uses = w.buf[:0], map[string]string{}
	for _, p := range found {
		tags := []string{kindTag(p.kind)}
		if p.use != "" {
			p.tool = cmp.Or(p.tool, w.tools[p.use])
			w.tools[p.use], uses[p.use] = p.tool, p.tool
		}
		if p.tool != "" {
			tags = append(tags, toolTag(p.tool))
		} else if p.use != "" {
			tags = append(tags, unnamedTool)
		}
		if p.kind == Call && p.use != "" {
			tags = append(tags, CallTag(p.use))
		}
		for _, term := range tags {
			w.buf = append(append(w.buf, term...), ' ')
		}
		for t := range tokens(p.text) {
			w.buf = append(append(w.buf, t.term...), ' ')
		}
	}
	return string(w.buf), uses
}
