package view

import (
	"bytes"
	"cmp"
	"fmt"
	"slices"
	"sync"

	"parley/shared/format/providerbody"
	"parley/shared/format/sessiondata"
	"parley/shared/format/sessionflow"
	"parley/shared/format/strictjson"
)

// ReadData reads one data file, and keeps the text of every record.
func (b *Builder) ReadData(src Source) *Data {
	return b.read(src, func(int64) bool { return true })
}

// ReadStructure reads one data file, and keeps only the text of the given records.
func (b *Builder) ReadStructure(src Source, keep Records) *Data {
	return b.read(src, func(row int64) bool { return keep.has(position{src.Number, row}) })
}

func (b *Builder) read(src Source, keeps func(row int64) bool) *Data {
	d := &Data{stored: describe(src)}
	r := dataReader{Data: d, builder: b}
	// It may be copied to be masked, and its lines are decoded in two buffers.
	defer b.work(3 * int64(len(src.Body)))()
	defer func() { b.Count(d.size - r.counted) }()
	r.over = b.Err() != nil
	file, err := sessiondata.NewReader(b.Mask.MaskJSON(src.Body))
	d.err = cmp.Or(src.Err, err)
	if !r.retain(fileOverhead) || d.err != nil {
		return d
	}
	d.header = file.Header
	d.name = file.Header.Name()
	d.lane = file.Header.Lane()
	d.rows = make([]int32, 0, min(d.lines, len(src.Body)/len("{}\n")))
	d.records = append(make([]record, 0, 2+min(d.lines, len(src.Body)/64)), record{}, record{text: &emptyText})
	d.ids = []string{""}
	r.retain(sliceSize(d.rows) + sliceSize(d.records) + textSize(d.name, d.lane) + int64(len(file.HeaderLine())))

	r.normalizer.Reserve = r.retain
	r.buffers = spareBuffers.Get().(*buffers)
	defer r.release()
	for rec := range file.Records() {
		if r.add(rec, keeps(rec.Row)); r.over {
			break
		}
	}
	d.continuity.Gap = d.continuity.Gap || file.StoppedEarly()
	return d
}

// emptyText is the text of every record that has nothing to show.
var emptyText recordText

type dataReader struct {
	*Data
	*buffers
	builder    *Builder
	words      strictjson.Words
	normalizer sessiondata.Normalizer
	// counted is the part of size that the builder knows of.
	counted           int64
	over              bool
	lastCall, lastRun lastID
}

type buffers struct {
	scratch, joined []byte
}

var spareBuffers = sync.Pool{New: func() any { return new(buffers) }}

// release keeps the buffers for another file, unless a long text has swollen them.
func (b *buffers) release() {
	if cap(b.scratch)+cap(b.joined) <= 1<<20 {
		spareBuffers.Put(b)
	}
}

// retain adds to the file's size, and reports whether reading may go on.
func (r *dataReader) retain(bytes int64) bool {
	const step = 64 << 10
	r.size += bytes
	if r.size-r.counted >= step {
		r.over = !r.builder.Count(r.size - r.counted)
		r.counted = r.size
	}
	return !r.over
}

// push appends to a list that the file retains, unless there is no memory for that.
func push[T any](r *dataReader, list *[]T, element T) {
	if before := cap(*list); len(*list) == before {
		more := max(1, before/2)
		// The old list and the new are both held while one is copied.
		if !r.retain(sizeOf[T](before + more)) {
			return
		}
		*list = append(make([]T, 0, before+more), *list...)
		r.size -= sizeOf[T](before)
	}
	*list = append(*list, element)
}

func (r *dataReader) word(v strictjson.Value) string {
	before := r.words.Bytes
	word := r.words.Text(v)
	if r.words.Bytes != before {
		r.retain(textSize(word))
	}
	return word
}

func (r *dataReader) add(src *sessiondata.Record, keep bool) {
	rec := record{
		at: src.At(), call: r.id(src.Call, &r.lastCall), run: r.id(src.Run, &r.lastRun),
		synthetic: src.HasFlag(sessiondata.FlagSynthetic),
	}
	if rec.at.IsEpoch() {
		rec.at = sessiondata.Time{}
	}
	r.span.add(rec.at.Millis())
	hidden := r.builder.Hide.Hides(&r.header, src)
	r.noteParts(src, hidden, keep)
	if keep {
		rec.text = r.readText(src, hidden || r.maySplitSecret(src))
	}
	place := slices.Index(r.records[:2], rec)
	if place < 0 {
		place = len(r.records)
		push(r, &r.records, rec)
	}
	push(r, &r.rows, int32(place))
	r.continuity.Observe(src)
	r.noteBody(src)
	if hidden {
		r.noteHidden(src)
	} else {
		r.noteName(src)
	}
}

// maySplitSecret reports whether a record is a provider body in several segments, of which
// each could hold a part of a key that no rule knows by itself.
func (r *dataReader) maySplitSecret(src *sessiondata.Record) bool {
	if r.builder.Mask == nil || r.header.Kind != sessiondata.KindProviderBody {
		return false
	}
	last := src.LastPart()
	if last == nil {
		return false
	}
	segments := 0
	for range last.Field("segments").Elements() {
		if segments++; segments > 1 {
			return true
		}
	}
	return false
}

// lastID is the latest call or run that a record named, which the next ones usually repeat.
type lastID struct {
	spelled strictjson.Value
	place   int32
}

// id returns the place of a call or a run in ids.
func (r *dataReader) id(v strictjson.Value, last *lastID) int32 {
	if !v.HasText() {
		return 0
	}
	if !bytes.Equal(v, last.spelled) {
		*last = lastID{v, int32(len(r.ids))}
		push(r, &r.ids, r.word(v))
	}
	return last.place
}

// noteParts keeps what joins a record to steps: its tool-use ids, changes and executions.
func (r *dataReader) noteParts(src *sessiondata.Record, hidden, keep bool) {
	observe := func(list *[]observation, block int, p *sessiondata.Part, schema string) {
		o, ok := r.normalizer.Observation(p, schema)
		if !ok {
			return
		}
		// One without a tool has no step, and so is in the outline.
		if !keep && o.Tool != "" {
			o.JSON = nil
		}
		r.retain(sliceSize(o.JSON) + textSize(o.ID, o.Tool, o.CapturedBy))
		push(r, list, observation{o, sessionflow.Ref{Seq: r.number, Row: src.Row, Block: int64(block), HasBlock: true}})
	}
	for i, p := range src.Parts() {
		switch {
		case r.over:
			return
		case p.Kind.Is("call") && p.ID.HasText():
			use := toolUse{p.ID.Text(), int32(src.Row), int32(i)}
			if src.PartCount == 1 {
				use.block = onlyPart
			}
			r.retain(textSize(use.id))
			push(r, &r.toolUses, use)
		case !hidden && p.Data != nil:
			observe(&r.changes, i, p, sessiondata.SchemaChanges)
			if r.header.Kind == sessiondata.KindExecution {
				observe(&r.executions, i, p, sessiondata.SchemaExecution)
			}
		}
	}
}

// noteBody keeps a provider body's identifiers. Hiding does not change them.
func (r *dataReader) noteBody(src *sessiondata.Record) {
	if r.header.Kind != sessiondata.KindProviderBody {
		return
	}
	m, ok := providerbody.ReadManifest(src)
	if ok {
		body := &providerbody.Landed{Manifest: m, ID: src.ID.Text(), Ref: sessionflow.Ref{Seq: r.number, Row: src.Row}}
		push(r, &r.landed, body)
		r.retain(sizeOf[providerbody.Landed](1) + textSize(body.ID, m.Role, m.Run, m.Call, m.Request, m.PreviousRequest))
	}
	if r.builder.Hide.Any() {
		push(r, &r.withheld, withheldRecord{keyProviderBodies, r.identity(src), m.Role == sessionflow.RoleRequest})
	}
}

func (r *dataReader) noteHidden(src *sessiondata.Record) {
	for _, name := range r.builder.Hide.In(&r.header, src).List() {
		push(r, &r.withheld, withheldRecord{name, r.identity(src), true})
	}
}

func (r *dataReader) identity(src *sessiondata.Record) string {
	id := src.ID.Text()
	if id == "" {
		id = fmt.Sprintf("%d/%d", r.number, src.Row)
	}
	r.retain(textSize(id))
	return id
}

// noteName keeps the name that a record of a workflow's journal gives a stream.
func (r *dataReader) noteName(src *sessiondata.Record) {
	if r.header.Batch == "" || !src.Child.HasText() || src.HasFlag(sessiondata.FlagSystemPrompt) || src.HasFlag(sessiondata.FlagToolSchemas) {
		return
	}
	found := hints{wantName: true}
	r.joined = r.joined[:0]
	for _, p := range src.Parts() {
		r.scan(&found, p, "")
	}
	if r.endScan(&found); found.name != "" {
		j := journalName{src.Child.Text(), found.name}
		r.retain(textSize(j.stream, j.name))
		push(r, &r.journal, j)
	}
}
