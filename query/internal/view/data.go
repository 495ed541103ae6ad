package view

import (
	"cmp"
	"fmt"
	"slices"
	"sync"

	"parley/query/internal/providerbody"
	"parley/query/internal/withhold"
	"parley/shared/format/sessiondata"
	"parley/shared/format/sessionflow"
	"parley/shared/format/strictjson"
)

// Data is what a document can need of one data file, with its text clipped, or
// the reason why the file is undecodable. It depends on no round.
type Data struct {
	stored
	err        error
	header     sessiondata.Header
	name, lane string
	records    []record
	span       span
	size       int64

	executions []observation
	journal    []journalName
	continuity providerbody.Continuity
	landed     []*providerbody.Landed
	withheld   []withheldRecord
}

// record is a data record as the document shows it: blanked if it is hidden.
type record struct {
	at        sessiondata.Time // the Unix epoch counts as no time
	readable  string
	call, run string
	parts     []part
	flags     []string
	usage     *sessiondata.Tokens
	rare      *rareFields

	// These are computed once, since any number of nodes may point to one record.
	result            *part // the first of kind result
	hidden, synthetic bool
	prompt            bool // it holds a system prompt or tool schemas
}

// rareFields holds the fields that few records have, so that the others stay small.
type rareFields struct {
	dropped  []dropped
	changes  []observation
	duration int64
	bytes    int64 // of all parts; always kept for a hidden record
}

type dropped struct {
	what, why string
	bytes     int64
}

type part struct {
	// text is the clip of the part's text, or else of its raw data.
	text, state, name string
	toolUse           string // the id of a call part
	bytes             int64
	isData            bool
	failed            tristate
}

type tristate uint8

const (
	unset tristate = iota
	no
	yes
)

// observation is a change or execution record, and the part that holds it.
type observation struct {
	sessiondata.Observation
	ref sessionflow.Ref
}

type journalName struct{ stream, name string }

// withheldRecord is a record that may count under a key of summary.withheld.
// Of the records with the same key and identity, only the first can count.
type withheldRecord struct {
	key, identity string
	counts        bool
}

// ReadData reads one data file under the given hidden names.
func ReadData(src Source, hide withhold.Names) *Data {
	return new(Workspace).ReadData(src, hide)
}

// A Workspace carries working memory from one file to the next. Any number of
// goroutines may share it, and the zero value is ready.
type Workspace struct{ spare sync.Pool }

// ReadData is [ReadData] with less garbage.
func (w *Workspace) ReadData(src Source, hide withhold.Names) *Data {
	d := &Data{stored: describe(src), size: fileOverhead}
	file, err := sessiondata.NewReader(src.Body)
	if d.err = cmp.Or(src.Err, err); d.err != nil {
		return d
	}
	d.header = file.Header
	d.name = file.Header.Name()
	d.lane = file.Header.Lane()
	d.records = make([]record, 0, min(d.lines, len(src.Body)/64))
	b, ok := w.spare.Get().(*buffers)
	if !ok {
		b = new(buffers)
	}
	defer w.spare.Put(b)
	r := dataReader{Data: d, buffers: b, hide: hide}
	for rec := range file.Records() {
		r.add(rec)
	}
	d.continuity.Gap = d.continuity.Gap || file.StoppedEarly()
	d.size += r.words.Bytes + sliceSize(d.records) + sliceSize(d.executions) + sliceSize(d.withheld)
	return d
}

// Size estimates the heap bytes that the file retains.
func (d *Data) Size() int64 { return d.size }

type dataReader struct {
	*Data
	*buffers
	hide  withhold.Names
	words strictjson.Words
}

type buffers struct {
	normalizer      sessiondata.Normalizer
	scratch, joined []byte
}

func (r *dataReader) add(src *sessiondata.Record) {
	rec := record{at: src.At(), call: r.words.Text(src.Call), run: r.words.Text(src.Run), hidden: r.hide.Hides(src)}
	if rec.at.IsEpoch() {
		rec.at = sessiondata.Time{}
	}
	r.span.add(rec.at.Millis())
	for flag := range src.Flags.Elements() {
		rec.flags = append(rec.flags, r.words.Text(flag))
	}
	rec.prompt = slices.ContainsFunc(rec.flags, isPromptFlag)
	rec.synthetic = slices.Contains(rec.flags, sessiondata.FlagSynthetic)
	if tokens, ok := src.Tokens(); ok {
		rec.usage = new(tokens)
		r.size += 32
	}
	rare := rareFields{dropped: r.dropped(src.Dropped), bytes: r.readParts(src, &rec)}
	if !rec.hidden {
		rare.duration = r.readText(src, &rec)
		rare.changes = r.observations(src, sessiondata.SchemaChanges)
		if r.header.Kind == sessiondata.KindExecution {
			r.executions = append(r.executions, r.observations(src, sessiondata.SchemaExecution)...)
		}
	}
	if rec.hidden || rare.dropped != nil || rare.changes != nil || rare.duration != 0 {
		rec.rare = new(rare)
		r.size += 64 + sliceSize(rare.dropped) + sliceSize(rare.changes)
	}
	r.size += sliceSize(rec.flags) + sliceSize(rec.parts)
	r.records = append(r.records, rec)
	r.continuity.Observe(src)
	r.noteBody(src)
	r.noteHidden(src, &rec)
}

// readParts sets the record's parts, and returns the sum of their sizes.
func (r *dataReader) readParts(src *sessiondata.Record, rec *record) (bytes int64) {
	rec.parts = make([]part, src.PartCount)
	for i, p := range src.Parts() {
		rec.parts[i] = r.part(p, rec.hidden)
		bytes += rec.parts[i].bytes
		if rec.result == nil && p.Kind.Is("result") {
			rec.result = &rec.parts[i]
		}
	}
	return bytes
}

func (r *dataReader) part(src *sessiondata.Part, hidden bool) part {
	p := part{state: r.words.Text(src.State), name: r.words.Text(src.Name), bytes: src.Bytes.Int()}
	if src.Kind.Is("call") {
		p.toolUse = src.ID.Text()
	}
	if src.Failed.True() {
		p.failed = yes
	} else if src.Failed.Kind() == strictjson.Bool {
		p.failed = no
	}
	switch {
	case hidden:
		p.state = stateOmitted
	case src.Text.HasText():
		r.scratch = src.Text.AppendClipped(r.scratch[:0], clipBytes)
		p.text = string(r.scratch)
	case src.Data != nil:
		p.text = clipRaw(src.Data)
		p.isData = true
	}
	r.size += textSize(p.text, p.toolUse)
	return p
}

func (r *dataReader) dropped(list strictjson.Value) (entries []dropped) {
	for entry := range list.Elements() {
		var d dropped
		for key, v := range entry.Members() {
			switch string(key) {
			case "what":
				d.what = r.words.Text(v)
			case "why":
				d.why = r.words.Text(v)
			case "bytes":
				d.bytes = v.Int()
			}
		}
		entries = append(entries, d)
	}
	return entries
}

func (r *dataReader) observations(src *sessiondata.Record, schema string) (found []observation) {
	for i, p := range src.Parts() {
		if o, ok := r.normalizer.Observation(p, schema); ok {
			found = append(found, observation{o, sessionflow.Ref{Seq: r.number, Row: src.Row, Block: int64(i), HasBlock: true}})
			r.size += sliceSize(o.JSON) + textSize(o.ID, o.Tool, o.CapturedBy)
		}
	}
	return found
}

// noteBody keeps a provider body's identifiers. Hiding does not change them.
func (r *dataReader) noteBody(src *sessiondata.Record) {
	if r.header.Kind != sessiondata.KindProviderBody {
		return
	}
	m, ok := providerbody.ReadManifest(src)
	if ok {
		body := &providerbody.Landed{Manifest: m, ID: src.ID.Text(), Ref: sessionflow.Ref{Seq: r.number, Row: src.Row}}
		r.landed = append(r.landed, body)
		r.size += 160 + textSize(body.ID, m.Role, m.Run, m.Call, m.Request, m.PreviousRequest)
	}
	if r.hide.Any() {
		r.withheld = append(r.withheld, withheldRecord{keyProviderBodies, r.identity(src), m.Role == sessionflow.RoleRequest})
	}
}

func (r *dataReader) noteHidden(src *sessiondata.Record, rec *record) {
	if !rec.hidden {
		return
	}
	for _, name := range r.hide.List() {
		if slices.Contains(rec.flags, name) {
			r.withheld = append(r.withheld, withheldRecord{name, r.identity(src), true})
		}
	}
}

func (r *dataReader) identity(src *sessiondata.Record) string {
	id := src.ID.Text()
	if id == "" {
		id = fmt.Sprintf("%d/%d", r.number, src.Row)
	}
	r.size += textSize(id)
	return id
}

// namedPart returns the part that ref names, if it has a block in range.
func (r *record) namedPart(ref sessionflow.Ref) *part {
	if r == nil || !ref.HasBlock || ref.Block < 0 || ref.Block >= int64(len(r.parts)) {
		return nil
	}
	return &r.parts[ref.Block]
}

// ownPart returns the named part, or else the record's only part.
func (r *record) ownPart(ref sessionflow.Ref) *part {
	if r != nil && len(r.parts) == 1 {
		return &r.parts[0]
	}
	return r.namedPart(ref)
}

// time returns the record's time. A missing record is untimed.
func (r *record) time() sessiondata.Time {
	if r == nil {
		return sessiondata.Time{}
	}
	return r.at
}

func isPromptFlag(flag string) bool {
	return flag == sessiondata.FlagSystemPrompt || flag == sessiondata.FlagToolSchemas
}

// span is the least and greatest of some times in ms. A 0 is no time.
type span struct{ from, to int64 }

func (s *span) add(ms int64) {
	switch {
	case ms == 0:
	case s.from == 0:
		s.from, s.to = ms, ms
	default:
		s.from, s.to = min(s.from, ms), max(s.to, ms)
	}
}

func (s *span) merge(o span) {
	s.add(o.from)
	s.add(o.to)
}
