// Package providerbody rebuilds the requests and responses that a session
// exchanged with a model provider, and joins them to model calls. A body is
// stored as a recipe that reuses bytes of earlier records. It does no I/O.
package providerbody

import (
	"parley/shared/format/sessiondata"
	"parley/shared/format/strictjson"
)

// Schema is the schema that a manifest names.
const Schema = "provider_body/1"

// Manifest holds the identifiers in the last part of a body's record.
type Manifest struct {
	Role, Run, Call, Request, PreviousRequest string
	// WellTyped reports whether every known key has its type, in the recipe too.
	WellTyped bool
}

// recipe is the rest of a manifest. It aliases the file.
type recipe struct {
	sha256       string
	bytes, depth int64
	segments     strictjson.Value
	// named counts the segments that name a part, piece or base, runs the unbroken runs
	// of literals between them, and literalBytes those literals as they are spelled.
	named, runs, literalBytes int
}

// segment is one step of a recipe as written: each of the four may be set.
type segment struct {
	lit, part, piece, copy strictjson.Value
	from, sha256, length   strictjson.Value // of copy
	other                  strictjson.Value // the whole segment, if it is not an object
}

// ReadManifest returns the record's manifest, if it has one.
func ReadManifest(r *sessiondata.Record) (Manifest, bool) {
	m, _, ok := readManifest(r)
	return m, ok
}

func readManifest(r *sessiondata.Record) (m Manifest, rec recipe, ok bool) {
	last := r.LastPart()
	if last == nil || !last.Kind.Is("data") || !last.Field("schema").Is(Schema) {
		return m, rec, false
	}
	wellTyped := true
	field := func(key string) strictjson.Value {
		v := last.Field(key)
		wellTyped = wellTyped && v.Fits(strictjson.String)
		return v
	}
	for _, unused := range [...]string{"src", "chain", "why", "model", "session"} {
		field(unused)
	}
	m = Manifest{
		Role: field("role").Text(), Run: field("run").Text(), Call: field("call").Text(),
		Request: field("request").Text(), PreviousRequest: field("previous_request").Text(),
	}
	size, depth := last.Field("bytes"), last.Field("depth")
	rec = recipe{sha256: field("sha256").Text(), bytes: size.Int(), depth: depth.Int(), segments: last.Field("segments")}
	m.WellTyped = wellTyped && strictjson.AllFitInt(size, depth) && rec.segments.Fits(strictjson.List)
	inRun := false
	for seg := range rec.each {
		m.WellTyped = m.WellTyped && seg.wellTyped()
		switch {
		case seg.part != nil || seg.piece != nil || seg.copy != nil:
			rec.named++
			inRun = false
		case seg.lit.HasText():
			if !inRun {
				rec.runs++
			}
			rec.literalBytes += len(seg.lit) - len(`""`)
			inRun = true
		}
	}
	return m, rec, true
}

// each yields the recipe's segments.
func (rec *recipe) each(yield func(segment) bool) {
	s := strictjson.Scan(rec.segments)
	for ok := s.List(); ok && s.Element(); {
		var seg segment
		if s.Object() {
			seg.scan(&s)
		} else {
			seg.other = s.Value()
		}
		if !yield(seg) {
			return
		}
	}
}

func (seg *segment) wellTyped() bool {
	return seg.other.Kind() == strictjson.Null && seg.copy.Fits(strictjson.Object) &&
		strictjson.AllFit(strictjson.String, seg.lit, seg.piece, seg.from, seg.sha256) && strictjson.AllFitInt(seg.part, seg.length)
}

func (seg *segment) scan(s *strictjson.Scanner) {
	for s.Member() {
		key, v := s.Key(), s.Value()
		if v.Kind() == strictjson.Null {
			v = nil
		}
		switch string(key) {
		case "lit":
			seg.lit = v
		case "part":
			seg.part = v
		case "piece":
			seg.piece = v
		case "copy":
			seg.copy = v
			seg.from = v.Get("from")
			seg.sha256 = v.Get("sha256")
			seg.length = v.Get("len")
		}
	}
}
