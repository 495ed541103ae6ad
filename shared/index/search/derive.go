// Package search turns a data file into search entries and usage fragments, and a
// search into terms. Text is tokenised here and nowhere else, so every store finds
// the same records. It does no I/O.
package search

import (
	"cmp"
	"time"

	"parley/shared/format/sessiondata"
	"parley/shared/store"
)

// Rows is all that one file gives. It does not alias the file.
type Rows struct {
	Entries []store.Entry
	// Calls has the fragment of each call that the file carries, by call id.
	Calls map[string]*store.Fragment
}

// File derives the rows of a data file. A damaged file gives those of the records
// that can be read.
func File(f *store.File, body []byte) Rows {
	rows := Rows{Calls: map[string]*store.Fragment{}}
	reader, err := sessiondata.NewReader(body)
	if err != nil || reader.Header.Kind == sessiondata.KindProviderBody {
		return rows
	}
	key := store.SeqKey{SessionKey: store.SessionKey{Sender: f.Sender, Session: f.Session}, Seq: f.Number}
	w := entryWriter{tools: map[string]string{}}
	for r := range reader.Records() {
		at := timeOf(f, r)
		if r.Call.HasText() {
			rows.addFragment(f, r, at)
		}
		if found := passages(&reader.Header, r); len(found) > 0 {
			e := store.Entry{SeqKey: key, Row: r.Row, Digest: f.Digest, Time: at}
			e.Terms, e.Uses = w.terms(found)
			rows.Entries = append(rows.Entries, e)
		}
	}
	return rows
}

// timeOf is the record's time, else its file's row time, else the file's arrival.
// A time that has no date in every zone counts as none.
func timeOf(f *store.File, r *sessiondata.Record) int64 {
	for _, ms := range [...]int64{r.At().Millis(), f.Time} {
		if year := time.UnixMilli(ms).UTC().Year(); ms != 0 && 1 < year && year < 9999 {
			return ms
		}
	}
	return f.Arrived.UnixMilli()
}

func (rows *Rows) addFragment(f *store.File, r *sessiondata.Record, at int64) {
	next := &store.Fragment{Seq: f.Number, Row: r.Row, Arrived: f.Arrived.UnixMicro(), Time: at, Model: bounded(r.Model.Text())}
	if tokens, ok := r.Tokens(); ok && r.HasFlag("finished") {
		next.Finished, next.Tokens = true, store.Tokens(tokens)
	}
	id := bounded(r.Call.Text())
	if other := rows.Calls[id]; other != nil {
		if other.Outranks(next) {
			next, other = other, next
		}
		next.Model = cmp.Or(next.Model, other.Model)
	}
	rows.Calls[id] = next
}

// Besides its text, an entry has tags as terms: for each passage its kind, and its
// tool or else unnamedTool, and for a call its tool-use id.
const unnamedTool = "tool:?"

func kindTag(k Kind) string      { return "kind:" + string(k) }
func toolTag(name string) string { return tag("tool", name) }

// CallTag is the term of the entry that holds the call with this tool-use id.
func CallTag(use string) string { return tag("call", use) }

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
