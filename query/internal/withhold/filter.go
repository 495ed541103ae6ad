package withhold

import (
	"bytes"
	"context"
	"errors"
	"fmt"
	"slices"
	"unicode/utf8"

	"parley/shared/format/providerbody"
	"parley/shared/format/sessiondata"
	"parley/shared/format/sessionflow"
	"parley/shared/format/strictjson"
	"parley/shared/secrets"
)

var (
	// ErrNoRecord means that there is no such row.
	ErrNoRecord = providerbody.ErrNoRecord
	// ErrWithheld means that a body cannot be masked, so none of it is served.
	ErrWithheld = errors.New("the body is withheld: it cannot be searched for what is hidden")
)

// unpaired is what re-encoding writes for an unpaired surrogate.
const unpaired = '?'

// maxRecordValues bounds the memory of the tree of a record that is rewritten.
const maxRecordValues = 250_000

// A Filter withholds hidden content and secrets from data files, and every served byte of one passes
// through it. With zero Names and no rules it changes nothing. It serves one session and one goroutine.
type Filter struct {
	names  Names
	rules  *secrets.Rules
	budget int64
	bodies providerbody.Session
	// dependent holds the responses that copy from another body, or that name a piece
	// of a request or of another such response.
	dependent map[*providerbody.Body]bool
	// suspect holds the responses whose own record may repeat something hidden.
	suspect map[*providerbody.Body]bool
	// texts is nil until Learn is given a mark.
	texts *hiddenTexts
	keyed keyed

	// keepBytes is the size up to which a rewritten file is kept in memory.
	keepBytes int64

	recordParser, bodyParser strictjson.Parser
}

// NewFilter returns a filter whose rebuilds may each need budget bytes; see
// [providerbody.DefaultBudget].
func NewFilter(names Names, rules *secrets.Rules, budget int64) *Filter {
	return &Filter{
		names: names, rules: rules, budget: budget, keepBytes: KeepBytes,
		keyed:     keyed{rows: map[position]bool{}, files: map[int64]bool{}},
		dependent: map[*providerbody.Body]bool{}, suspect: map[*providerbody.Body]bool{},
		recordParser: strictjson.Parser{MaxValues: maxRecordValues}, bodyParser: strictjson.Parser{MaxValues: maxBodyValues},
	}
}

func (f *Filter) rewrites() bool { return f.names.Any() || f.rules != nil }

// CountWith has Hold count its memory; see [providerbody.Session].
func (f *Filter) CountWith(count func(bytes int64) bool) { f.bodies.Count = count }

// Hold takes in a provider_body file, and ignores any other. Files must come in
// ascending seq. It retains body, which must not change afterwards.
func (f *Filter) Hold(seq int64, body []byte) {
	f.bodies.Hold(seq, body)
	if f.rules != nil {
		f.keyed.waiting = append(f.keyed.waiting, heldFile{seq, body})
	}
	if !f.names.Any() {
		return
	}
	row := int64(-1) // The header is row 0.
	for line := range bytes.Lines(body) {
		row++
		b, err := f.bodies.At(seq, row)
		if row > 0 && errors.Is(err, ErrNoRecord) {
			return
		}
		if err != nil || b.Role != sessionflow.RoleResponse {
			continue
		}
		if b.Copies() || slices.ContainsFunc(b.Holders, f.taintsLaterFiles) {
			f.dependent[b] = true
		}
		if f.names.mayRepeat(line) || spells(line, `"encoding"`) {
			f.suspect[b] = true
		}
	}
}

// taintsLaterFiles reports whether a body in a later file is dependent if it names one
// of the holder's pieces. See [bodyFile].
func (f *Filter) taintsLaterFiles(holder *providerbody.Body) bool {
	return holder.Role == sessionflow.RoleRequest || f.dependent[holder] || f.suspect[holder]
}

// maskedCopies is how many times a rebuild's memory it takes to mask a body and write it out.
const maskedCopies = 3

// Needs returns the most memory that serving any body of a held file takes.
func (f *Filter) Needs(seq int64) int64 {
	if f.rewrites() {
		return maskedCopies * f.bodies.Needs(seq, f.budget)
	}
	return f.bodies.Needs(seq, f.budget)
}

// Record returns the line of one row as its file is served, without the LF. The error is
// ErrNoRecord, ErrWithheld or that of ctx.
func (f *Filter) Record(ctx context.Context, seq, row int64, body []byte) ([]byte, error) {
	file, err := sessiondata.NewReader(body)
	if err != nil {
		return nil, ErrNoRecord
	}
	for r := range file.Records() {
		if r.Row != row {
			continue
		}
		lines, err := f.linesFrom(ctx, seq, row, file)
		if err != nil {
			return nil, err
		}
		line, _ := lines.appendLine(ctx, nil, r)
		if err := ctx.Err(); err != nil {
			return nil, err
		}
		return f.rules.MaskJSON(line), nil
	}
	return nil, ErrNoRecord
}

// liner appends the served line of each record of a file in turn, and reports whether it was rewritten.
type liner interface {
	appendLine(ctx context.Context, dst []byte, r *sessiondata.Record) (line []byte, rewritten bool)
}

// linesFrom returns the liner for a file's records from a row on.
func (f *Filter) linesFrom(ctx context.Context, seq, row int64, file *sessiondata.Reader) (liner, error) {
	if !f.rewrites() || file.Header.Kind != sessiondata.KindProviderBody {
		return plainFile{f, &file.Header}, nil
	}
	if err := f.findKeys(ctx, seq); err != nil {
		return nil, err
	}
	bodies := &bodyFile{Filter: f, seq: seq, taints: map[*providerbody.Body]bool{}}
	return bodies, bodies.skipTo(ctx, row)
}

// plainFile serves the records of a file that needs no rebuilding.
type plainFile struct {
	*Filter
	header *sessiondata.Header
}

func (f plainFile) appendLine(_ context.Context, dst []byte, r *sessiondata.Record) (line []byte, rewritten bool) {
	if f.names.Hides(f.header, r) {
		return f.appendBlanked(dst, r), true
	}
	return append(dst, r.Line...), false
}

func (f *Filter) appendBlanked(dst []byte, r *sessiondata.Record) []byte {
	record, ok := f.recordParser.Parse(r.Line)
	if !ok {
		return f.appendStub(dst, r)
	}
	parts := record.Get("parts")
	for i := range r.PartCount {
		part := &parts.Items[i]
		if part.Kind() != strictjson.Object {
			*part = strictjson.NewObject()
		}
		part.Delete("text")
		part.Delete("data")
		part.Delete("encoding")
		part.Set("state", strictjson.NewString("omitted"))
	}
	return record.Append(dst, unpaired)
}

// appendStub stands for a record that is too large to rewrite, and says so.
func (f *Filter) appendStub(dst []byte, r *sessiondata.Record) []byte {
	stub, flags := strictjson.NewObject(), strictjson.NewList()
	if r.ID != nil {
		stub.Set("id", strictjson.Node{Value: r.ID})
	}
	if r.Time != nil {
		stub.Set("time", strictjson.Node{Value: r.Time})
	}
	for _, name := range f.names.List() {
		if r.HasFlag(name) {
			flags.Items = append(flags.Items, strictjson.NewString(name))
		}
	}
	stub.Set("flags", flags)
	stub.Set("parts", strictjson.Node{Value: strictjson.Value(`[{"state":"omitted"}]`), Verbatim: true})
	dropped := fmt.Appendf(nil, `[{"what":"record","why":"withheld whole, as it holds more than %d JSON values","bytes":%d}]`, maxRecordValues, len(r.Line))
	stub.Set("dropped", strictjson.Node{Value: dropped, Verbatim: true})
	return stub.Append(dst, unpaired)
}

// Body is a provider body as it is served.
type Body struct {
	Bytes []byte
	// Role is request or response.
	Role string
	// Withheld names what Bytes lacks. It is nil if they are as stored.
	Withheld []string
}

// Body rebuilds the body in a row of a held file and checks it against its
// digest. The error is ErrNoRecord, ErrWithheld, that of ctx, or says why it cannot be rebuilt.
func (f *Filter) Body(ctx context.Context, seq, row int64) (Body, error) {
	b, err := f.bodies.At(seq, row)
	if err != nil {
		return Body{}, err
	}
	content, err := b.Rebuild(ctx, f.budget)
	if err != nil {
		return Body{}, err
	}
	switch m, ok := f.mask(b, content); {
	case !ok, f.dependent[b] && !utf8.Valid(content):
		return Body{}, ErrWithheld
	case m.masked:
		return Body{Bytes: m.body, Role: b.Role, Withheld: f.withheld(m.keyed)}, nil
	}
	return Body{Bytes: content, Role: b.Role}, nil
}

// mask applies the rules of a body's role to its content, and then those for secrets. It fails
// if the body must be withheld whole.
func (f *Filter) mask(b *providerbody.Body, content []byte) (m *masker, ok bool) {
	switch {
	case !f.names.Any():
		m, ok = &masker{}, true
	case b.Role == sessionflow.RoleRequest:
		m, ok = f.maskRequest(content)
	default:
		m, ok = f.maskResponse(content)
	}
	if ok {
		f.maskKeys(m, content)
	}
	return m, ok
}
