// Package search is the derived table that finds records by their words. It turns a record
// and a search into terms. Text is tokenised here and nowhere else, so every store finds
// the same records. It does no I/O.
package search

import (
	"cmp"
	"iter"
	"strings"

	"parley/shared/format/sessiondata"
	"parley/shared/index/names"
	"parley/shared/store"
)

// Table has one entry for each record that has text. The entry's Values map the tool-use
// ids in the record to their tools' names, or to "" where its file does not tell.
var Table = store.Table{Name: store.PartSearch, Version: 1, Rows: store.EntryRows}

// MaxUses bounds the tool uses that one entry has in its Values and its call tags.
const MaxUses = 1000

// Entries returns the function that gives each record of one file its entry's terms and values.
func Entries() func(*sessiondata.Header, *sessiondata.Record) (string, map[string]string) {
	w := entryWriter{tools: map[string]string{}, called: map[string]bool{}}
	return func(h *sessiondata.Header, r *sessiondata.Record) (string, map[string]string) {
		return w.terms(passages(h, r))
	}
}

// Besides its text, an entry has tags as terms: for each passage its kind, and its
// tool or else unnamedTool, and for a file's first named call of a tool use its id.
const unnamedTool = "tool:?"

func kindTag(k Kind) string      { return "kind:" + string(k) }
func toolTag(name string) string { return names.Tag("tool", name) }

// CallTag is the term of the entry that holds the call with this tool-use id.
func CallTag(use string) string { return names.Tag("call", use) }

// entryWriter goes through the records of one file.
type entryWriter struct {
	// tools names the tool uses met so far.
	tools map[string]string
	// called holds those that have a CallTag.
	called map[string]bool
}

// terms puts a passage's tags before its text, where they also keep a phrase from
// running from one passage into the next.
func (w *entryWriter) terms(found iter.Seq[passage]) (string, map[string]string) {
	var terms termList
	var uses map[string]string
	for p := range found {
		if p.use != "" {
			p.tool = cmp.Or(p.tool, w.tools[p.use])
		}
		if p.use != "" && p.tool != "" {
			w.tools[p.use] = p.tool
		}
		terms.add([]byte(kindTag(p.kind)))
		if p.tool != "" {
			terms.add([]byte(toolTag(p.tool)))
		} else if p.use != "" {
			terms.add([]byte(unnamedTool))
		}
		if p.use != "" && len(uses) < MaxUses {
			if uses == nil {
				uses = map[string]string{}
			}
			uses[p.use] = p.tool
			if p.kind == Call && p.tool != "" && !w.called[p.use] {
				w.called[p.use] = true
				terms.add([]byte(CallTag(p.use)))
			}
		}
		terms.addText(p.text)
	}
	if terms.full() {
		return store.AnyTerms, uses
	}
	return terms.String(), uses
}

// termList stops growing once it is full.
type termList struct{ strings.Builder }

func (l *termList) full() bool { return l.Len() > store.MaxEntryBytes }

func (l *termList) add(term []byte) {
	if !l.full() {
		l.Grow(len(term) + 1) // which doubles it, where a write would add a quarter
		l.Write(term)
		l.WriteByte(' ')
	}
}

func (l *termList) addText(text string) {
	if l.full() {
		return
	}
	l.Grow(min(len(text)+len(text)/4, store.MaxEntryBytes-l.Len()))
	for t := range tokens(text) {
		l.add(t.term)
	}
}
