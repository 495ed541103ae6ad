package sessiondata

import (
	"unicode/utf8"

	"parley/shared/format/strictjson"
)

// The schemas of the records that a data part may hold.
const (
	// SchemaChanges describes the files that one tool call changed.
	SchemaChanges = "changes/1"
	// SchemaExecution describes one observed call to an MCP server.
	SchemaExecution = "execution/1"
)

// An Observation is a changes/1 or execution/1 record. It does not alias the file.
type Observation struct {
	ID, Tool string
	// CapturedBy is set for changes/1 only.
	CapturedBy string
	Time       Time
	// JSON is the record normalised: the known keys in their order, compact.
	JSON strictjson.Value
}

// A Normalizer reads observations, reusing its memory from one to the next.
// The zero value is ready to use.
type Normalizer struct {
	// Reserve, if not nil, is asked for the memory of a record that grows far beyond its
	// part, as a list of empty objects does fifty-fold. If it refuses, there is no record.
	Reserve func(bytes int64) bool

	members []member
	out     []byte
	// reserved is the capacity of out that needs no asking.
	reserved int
	failed   bool
}

// Observation returns the record of the given schema that p holds. It reports false
// if p is not a data part, or if any field of the record has the wrong type.
func (n *Normalizer) Observation(p *Part, schema string) (Observation, bool) {
	if !p.Field("schema").Is(schema) || !p.Kind.Is("data") {
		return Observation{}, false
	}
	n.out = make([]byte, 0, len(p.Data))
	n.reserved, n.failed = 2*len(p.Data)+64<<10, false
	o := Observation{ID: p.Field("id").Text(), Tool: p.Field("tool").Text(), Time: ParseTime(p.Field("time").Text())}
	if schema == SchemaChanges {
		o.CapturedBy = p.Field("captured_by").Text()
		n.object(p.Data, changeRecord)
	} else {
		n.object(p.Data, executionRecord)
	}
	if n.failed {
		return Observation{}, false
	}
	o.JSON = n.out
	return o, true
}

func changeRecord(o object) {
	o.texts(always, "schema", "id", "captured_by", "session", "stream")
	o.texts(optional, "tool", "tool_name")
	o.texts(always, "time", "basis")
	o.object(optional, "root", func(o object) {
		o.texts(always, "path")
		o.texts(optional, "id")
	})
	o.object(optional, "policy", func(o object) {
		o.texts(optional, "exclusions", "read_only")
		o.list(optional, "expanded", nil)
	})
	o.object(optional, "window", func(o object) {
		o.object(always, "before", interval)
		o.object(always, "after", interval)
	})
	o.object(optional, "outcome", func(o object) {
		o.texts(always, "state")
		o.ints(nullable, "exit_code")
	})
	o.texts(optional, "coverage")
	o.list(optional, "gaps", nil)
	o.list(optional, "overlaps", func(o object) {
		o.texts(always, "capture", "session", "stream")
		o.texts(optional, "tool", "tool_name")
		o.texts(always, "state")
	})
	o.ints(nullable, "changed_files")
	o.list(always, "changes", changedFile)
}

func interval(o object) { o.texts(always, "from", "to") }

func changedFile(o object) {
	o.texts(always, "path", "operation")
	o.object(always, "before", side)
	o.object(always, "after", side)
	o.texts(always, "diff")
	o.texts(optional, "attribution")
	o.list(optional, "windows", nil)
	o.ints(nullable, "additions", "deletions")
	o.list(optional, "hunks", func(o object) {
		o.ints(always, "old_start", "old_lines", "new_start", "new_lines")
		o.list(always, "lines", nil)
	})
}

func side(o object) {
	o.bool(always, "present")
	o.ints(nullable, "bytes")
	o.texts(optional, "sha256")
	o.bool(optional, "no_newline_at_end")
}

func executionRecord(o object) {
	o.texts(always, "schema", "id", "observed_by", "boundary", "session", "stream", "tool")
	o.texts(optional, "tool_name", "cwd")
	o.texts(always, "protocol")
	o.object(optional, "server", func(o object) {
		o.texts(always, "name")
		o.texts(optional, "source")
	})
	o.texts(always, "time")
	o.ints(optional, "duration_ms")
	o.texts(always, "outcome")
	o.object(optional, "arguments", payload)
	o.object(optional, "result", payload)
}

func payload(o object) {
	o.texts(always, "state")
	o.ints(always, "bytes")
	o.texts(optional, "sha256")
}

// presence says how a field that is absent or empty is written.
type presence int

const (
	always   presence = iota // as its zero value
	nullable                 // as null when absent
	optional                 // not at all; but 0 and {} are written
)

// object writes the fields of one source object, which may be absent.
type object struct {
	n    *Normalizer
	from noted
}

func (n *Normalizer) object(from strictjson.Value, fields func(object)) {
	first := len(n.members)
	if from != nil {
		s := strictjson.Scan(from)
		_, n.members = scanNoting(&s, n.members)
	}
	n.write("{")
	fields(object{n, noted{from, n.members[first:]}})
	n.write("}")
	n.members = n.members[:first]
	if cap(n.out) > n.reserved && n.Reserve != nil {
		n.reserved = cap(n.out)
		n.failed = n.failed || !n.Reserve(int64(n.reserved))
	}
}

func (n *Normalizer) write(s string) { n.out = append(n.out, s...) }

func (n *Normalizer) separate() {
	if last := n.out[len(n.out)-1]; last != '{' && last != '[' {
		n.write(",")
	}
}

// field returns the member with the given key, or nil if it is absent or null.
func (o object) field(key string, kind strictjson.Kind) strictjson.Value {
	member := o.from.get(key)
	if member.Kind() != kind {
		o.n.failed = o.n.failed || member.Kind() != strictjson.Null
		return nil
	}
	return member
}

// put writes a key and its value: the member, which is no object or list, or zero if there is none.
func (o object) put(key string, member strictjson.Value, zero string) {
	o.n.separate()
	o.n.write(`"`)
	o.n.write(key)
	o.n.write(`":`)
	switch member.Kind() {
	case strictjson.Null:
		o.n.write(zero)
	case strictjson.String:
		o.n.out = member.AppendEncoded(o.n.out, utf8.RuneError)
	default:
		o.n.out = append(o.n.out, member...)
	}
}

func (o object) texts(p presence, keys ...string) {
	for _, key := range keys {
		if member := o.field(key, strictjson.String); p == always || member.HasText() {
			o.put(key, member, `""`)
		}
	}
}

func (o object) bool(p presence, key string) {
	if member := o.field(key, strictjson.Bool); p == always || member.True() {
		o.put(key, member, "false")
	}
}

func (o object) ints(p presence, keys ...string) {
	for _, key := range keys {
		member := o.field(key, strictjson.Number)
		value, ok := member.AsInt()
		switch {
		case member != nil && !ok:
			o.n.failed = true
		case value != 0:
			o.put(key, member, "")
		case member != nil || p == always:
			o.put(key, nil, "0")
		case p == nullable:
			o.put(key, nil, "null")
		}
	}
}

func (o object) object(p presence, key string, fields func(object)) {
	if member := o.field(key, strictjson.Object); p == always || member != nil {
		o.put(key, nil, "")
		o.n.object(member, fields)
	}
}

// list writes a list of objects with the given fields, or of strings for nil.
func (o object) list(p presence, key string, fields func(object)) {
	member := o.field(key, strictjson.List)
	s := strictjson.Scan(member)
	if !s.List() || !s.Element() {
		if p == always && member == nil {
			o.put(key, nil, "null")
		} else if p == always {
			o.put(key, nil, "[]")
		}
		return
	}
	o.put(key, nil, "[")
	for more := true; more && !o.n.failed; more = s.Element() {
		o.n.separate()
		switch element := s.Value(); {
		case fields == nil && element.Kind() == strictjson.String:
			o.n.out = element.AppendEncoded(o.n.out, utf8.RuneError)
		case fields != nil && element.Kind() == strictjson.Object:
			o.n.object(element, fields)
		default:
			o.n.failed = true
		}
	}
	o.n.write("]")
}
