package sessiondata

import (
	"iter"

	"parley/shared/format/strictjson"
)

// A Reader notes this many parts of a record, and members of a part's data, as it passes
// them. Any more are scanned again on request, since a note can be a hundred times their size.
const (
	notedParts   = 64
	notedMembers = 64
)

// A Part is one piece of a record's content. Its types are not checked: a
// field of another type reads as absent.
type Part struct {
	// Kind is text, reasoning, call, result, media, data or unknown.
	Kind strictjson.Value
	Text strictjson.Value
	// Data is the raw data, which is present even when it spells null.
	Data strictjson.Value

	ID, Name, Of, Server, ServerTool strictjson.Value
	Failed, Media, Encoding          strictjson.Value
	State, Bytes                     strictjson.Value

	members []member
}

// member is a top-level member of an object, noted while it was scanned.
type member struct {
	key   []byte
	value strictjson.Value
}

// noted is a value, and its first members if it is an object.
type noted struct {
	value   strictjson.Value
	members []member
}

func (n noted) get(key string) strictjson.Value {
	if len(n.members) == notedMembers {
		return n.value.Get(key)
	}
	for i := len(n.members) - 1; i >= 0; i-- {
		if string(n.members[i].key) == key {
			return n.members[i].value
		}
	}
	return nil
}

// scanNoting consumes the next value, and appends its first members to members.
func scanNoting(s *strictjson.Scanner, members []member) (strictjson.Value, []member) {
	mark := s.Mark()
	if !s.Object() {
		return s.Value(), members
	}
	for n := 0; s.Member(); n++ {
		if key, v := s.Key(), s.Value(); n < notedMembers {
			members = append(members, member{key, v})
		}
	}
	return s.Since(mark), members
}

// ReadPart reads one element of a record's parts that was kept after its Reader went on.
func ReadPart(element strictjson.Value) (p Part) {
	s := strictjson.Scan(element)
	p.scan(&s, nil)
	return p
}

// Field returns what p.Data.Get(key) does, as a rule without scanning the data again.
func (p *Part) Field(key string) strictjson.Value { return noted{p.Data, p.members}.get(key) }

// RawData returns the data as it is shown and hashed: as spelled, but for
// U+FFFD in place of each byte that is not UTF-8.
func (p *Part) RawData() []byte { return strictjson.ToValidUTF8(p.Data) }

// Parts yields the record's parts with their indexes. A Part may be reused for the next one.
func (r *Record) Parts() iter.Seq2[int, *Part] {
	return func(yield func(int, *Part) bool) {
		var later *partScanner
		for i := range r.PartCount {
			var p *Part
			if i < notedParts {
				p = &r.firstParts[i]
			} else {
				if later == nil {
					later = r.laterParts()
				}
				p = later.next()
			}
			if !yield(i, p) {
				return
			}
		}
	}
}

// LastPart returns the record's last part, or nil if it has none.
func (r *Record) LastPart() (last *Part) {
	for _, p := range r.Parts() {
		last = p
	}
	return last
}

// partScanner reads the parts that were not noted.
type partScanner struct {
	scanner strictjson.Scanner
	part    Part
	members []member
}

func (r *Record) laterParts() *partScanner {
	ps := &partScanner{scanner: strictjson.Scan(r.parts)}
	ps.scanner.List()
	for range notedParts {
		ps.scanner.Element()
		ps.scanner.Value()
	}
	return ps
}

func (ps *partScanner) next() *Part {
	ps.scanner.Element()
	ps.part = Part{}
	ps.members = ps.part.scan(&ps.scanner, ps.members[:0])
	return &ps.part
}

// scan fills an empty part from the next value, and appends its notes to members.
func (p *Part) scan(s *strictjson.Scanner, members []member) []member {
	if !s.Object() {
		s.Value()
		return members
	}
	first := len(members)
	for s.Member() {
		key := s.Key()
		if string(key) == "data" {
			p.Data, members = scanNoting(s, members[:first])
			continue
		}
		field := p.field(key)
		v := s.Value()
		if field != nil {
			*field = v
		}
	}
	p.members = members[first:]
	return members
}

func (p *Part) field(key []byte) *strictjson.Value {
	switch string(key) {
	case "k":
		return &p.Kind
	case "text":
		return &p.Text
	case "id":
		return &p.ID
	case "name":
		return &p.Name
	case "of":
		return &p.Of
	case "server":
		return &p.Server
	case "server_tool":
		return &p.ServerTool
	case "failed":
		return &p.Failed
	case "media":
		return &p.Media
	case "encoding":
		return &p.Encoding
	case "state":
		return &p.State
	case "bytes":
		return &p.Bytes
	}
	return nil
}
