package withhold

import (
	"context"
	"fmt"
	"slices"
	"unicode/utf8"

	"parley/shared/format/providerbody"
	"parley/shared/format/sessiondata"
	"parley/shared/format/sessionflow"
	"parley/shared/format/strictjson"
)

// bodyFile serves the records of one provider_body file, in order. A body is dependent
// if its recipe reuses bytes of a record that may be rewritten or not served. A reader
// could not rebuild such a body, so it is written out whole.
type bodyFile struct {
	*Filter
	seq int64
	// taints is true for each body served so far whose record was rewritten. A body
	// that names one of its pieces is dependent.
	taints map[*providerbody.Body]bool
}

// appendLine blanks a record when ctx ends, so the caller must look at ctx afterwards.
func (f *bodyFile) appendLine(ctx context.Context, dst []byte, r *sessiondata.Record) (line []byte, rewritten bool) {
	if !f.names.Any() && !f.keyed.rows[position{f.seq, r.Row}] {
		return append(dst, r.Line...), false
	}
	b, err := f.bodies.At(f.seq, r.Row)
	if err != nil {
		return f.appendBlanked(dst, r), true
	}
	content, m, ok := f.inspect(ctx, b)
	switch {
	case !ok:
		return f.appendBlanked(dst, r), true
	case m.masked:
		return f.appendMasked(dst, r, m), true
	case f.taints[b]:
		return f.appendInlined(dst, r, content), true
	}
	return append(dst, r.Line...), false
}

// inspect rebuilds and masks a body, and notes whether its record is rewritten. It fails
// if the record must be blanked.
func (f *bodyFile) inspect(ctx context.Context, b *providerbody.Body) (content []byte, m *masker, ok bool) {
	dependent := f.isDependent(b)
	content, err := b.Rebuild(ctx, f.budget)
	if err != nil {
		m, ok = &masker{}, b.Role == sessionflow.RoleResponse && !dependent && !f.suspect[b]
	} else {
		m, ok = f.mask(b, content)
		ok = ok && (!dependent || utf8.Valid(content))
	}
	f.taints[b] = !ok || m.masked || dependent
	return content, m, ok
}

// skipTo stands for the calls of appendLine before a row. It rebuilds only the bodies
// on which a later row could depend, and refuses if those together exceed the budget.
func (f *bodyFile) skipTo(ctx context.Context, row int64) error {
	var rebuilt int64
	for earlier := int64(1); f.names.Any() && earlier < row && ctx.Err() == nil; earlier++ {
		b, err := f.bodies.At(f.seq, earlier)
		if err != nil || !b.Lends {
			continue
		}
		f.taints[b] = f.isDependent(b)
		if f.taints[b] {
			continue
		}
		if rebuilt += b.Bytes(); rebuilt > f.budget {
			return fmt.Errorf("%w: the bodies before it in its file are larger than maxResponseBytes, which is %d", ErrWithheld, f.budget)
		}
		f.inspect(ctx, b)
	}
	return ctx.Err()
}

func (f *bodyFile) isDependent(b *providerbody.Body) bool {
	return b.Copies() || f.keyed.has(b) || slices.ContainsFunc(b.Holders, f.isTainting)
}

func (f *bodyFile) isTainting(holder *providerbody.Body) bool {
	if holder.Seq == f.seq {
		return f.taints[holder]
	}
	return f.taintsLaterFiles(holder)
}

func (f *bodyFile) appendInlined(dst []byte, r *sessiondata.Record, body []byte) []byte {
	keepAll := func(*sessiondata.Part) bool { return true }
	return f.appendRewritten(dst, r, keepAll, func(manifest *strictjson.Node) {
		manifest.Set("depth", strictjson.NewInt(0))
		manifest.Delete("segments")
		manifest.Set("segments", oneLiteral(body))
	})
}

func (f *bodyFile) appendMasked(dst []byte, r *sessiondata.Record, m *masker) []byte {
	keep := func(p *sessiondata.Part) bool {
		isTool := p.Data.Kind() == strictjson.Object && f.names.toolSchemas
		piece := strictjson.Scan(p.Data)
		return providerbody.IsPiece(p) && !m.keyed && !isTool && !m.holdsSecret(&piece)
	}
	withheld := strictjson.NewList()
	for _, name := range f.withheld(m.keyed) {
		withheld.Items = append(withheld.Items, strictjson.NewString(name))
	}
	return f.appendRewritten(dst, r, keep, func(manifest *strictjson.Node) {
		manifest.Set("sha256", strictjson.NewString(sessiondata.Digest(m.body)))
		manifest.Set("bytes", strictjson.NewInt(int64(len(m.body))))
		manifest.Set("depth", strictjson.NewInt(0))
		manifest.Delete("segments")
		manifest.Set("withheld", withheld)
		manifest.Set("segments", oneLiteral(m.body))
	})
}

// appendRewritten encodes a record with some of its parts and an edited
// manifest. Pieces keep their spelling, because their digests name them.
func (f *bodyFile) appendRewritten(
	dst []byte, r *sessiondata.Record, keep func(*sessiondata.Part) bool, edit func(manifest *strictjson.Node),
) []byte {
	record, ok := f.recordParser.Parse(r.Line)
	if !ok {
		return f.appendStub(dst, r)
	}
	parts := record.Get("parts")
	last := len(parts.Items) - 1
	manifestPart := parts.Items[last]
	manifest := manifestPart.Get("data")
	edit(manifest)
	encoded := manifest.Append(nil, unpaired)
	manifest.Replace(strictjson.Node{Value: encoded, Verbatim: true})
	manifestPart.Set("bytes", strictjson.NewInt(int64(len(encoded))))

	var kept []strictjson.Node
	for i, p := range r.Parts() {
		if i == last {
			break
		}
		part := parts.Items[i]
		if providerbody.IsPiece(p) {
			part.Set("data", strictjson.Node{Value: p.RawData(), Verbatim: true})
		}
		if keep(p) {
			kept = append(kept, part)
		}
	}
	parts.Items = append(kept, manifestPart) //nolint:gocritic // kept replaces the list.
	return record.Append(dst, unpaired)
}

func oneLiteral(body []byte) strictjson.Node {
	literal := strictjson.NewString(body)
	literal.Verbatim = true // It is encoded already.
	segment := strictjson.NewObject()
	segment.Set("lit", literal)
	return strictjson.NewList(segment)
}
