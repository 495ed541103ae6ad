package view

import (
	"bytes"
	"slices"
	"strconv"
	"unicode/utf8"

	"parley/shared/format/strictjson"
)

// yamlEmitter writes block-style YAML that 1.1 and 1.2 parsers read alike. A
// string is plain where that is safe, and otherwise double-quoted on one line.
type yamlEmitter struct {
	*buffer
	block  yamlBlock
	outer  []yamlBlock
	inline bool // the line holds only indentation and dashes so far
}

// yamlBlock is an open object or list.
type yamlBlock struct {
	indent       int
	list, filled bool
}

// entry moves to where the block's next key or dash goes.
func (e *yamlEmitter) entry() {
	const margin = "\n                                                                "
	e.block.filled = true
	if e.inline {
		e.inline = false
		return
	}
	e.out = append(e.out, margin[:min(1+e.block.indent, len(margin))]...)
	for i := len(margin); i <= e.block.indent; i++ {
		e.out = append(e.out, ' ')
	}
}

// scalar moves to where a scalar goes.
func (e *yamlEmitter) scalar() []byte {
	if e.block.list {
		e.entry()
		return append(e.out, '-', ' ')
	}
	return append(e.out, ' ')
}

func (e *yamlEmitter) fork(into *buffer) emitter {
	return &yamlEmitter{into, e.block, slices.Clone(e.outer), e.inline}
}

func (e *yamlEmitter) open(bracket byte) {
	inner := yamlBlock{indent: e.block.indent + 2, list: bracket == '['}
	switch {
	case len(e.outer) == 0:
		inner.indent = 0
		e.inline = true
	case e.block.list:
		e.out = e.scalar()
		e.inline = true
	case inner.list:
		inner.indent = e.block.indent
	}
	e.outer = append(e.outer, e.block)
	e.block = inner
}

func (e *yamlEmitter) close(bracket byte) {
	if !e.block.filled {
		if !e.inline {
			e.out = append(e.out, ' ')
		}
		e.out = append(e.out, bracket-2, bracket) // In ASCII each opener is two before its closer.
		e.inline = false
	}
	last := len(e.outer) - 1
	e.block = e.outer[last]
	e.outer = e.outer[:last]
}

func (e *yamlEmitter) key(name string) {
	e.entry()
	e.out = append(append(e.out, name...), ':')
}

func (e *yamlEmitter) textKey(name string) {
	e.entry()
	start := len(e.out)
	e.out = strictjson.AppendString(e.out, name)
	e.finishKey(start)
}

// finishKey completes the key that is written as a JSON string from start on.
func (e *yamlEmitter) finishKey(start int) {
	const longestImplicitKey = 1000
	e.restyle(start)
	if len(e.out)-start > longestImplicitKey {
		e.out = slices.Insert(e.out, start, '?', ' ')
		e.entry()
	}
	e.out = append(e.out, ':')
}

func (e *yamlEmitter) text(s string) {
	out := e.scalar()
	e.out = strictjson.AppendString(out, s)
	e.restyle(len(out))
}

func (e *yamlEmitter) int(n int64) { e.out = strconv.AppendInt(e.scalar(), n, 10) }

func (e *yamlEmitter) literal(word string) { e.out = append(e.scalar(), word...) }

func (e *yamlEmitter) value(v strictjson.Value) {
	s := strictjson.Scan(v)
	e.transcribe(&s)
}

func (e *yamlEmitter) members(object strictjson.Value) {
	if s := strictjson.Scan(object); s.Object() {
		e.transcribeMembers(&s)
	}
}

func (e *yamlEmitter) transcribe(s *strictjson.Scanner) {
	switch {
	case s.Object():
		e.open('{')
		e.transcribeMembers(s)
		e.close('}')
	case s.List():
		e.open('[')
		for e.drain() && s.Element() {
			e.transcribe(s)
		}
		e.close(']')
	default:
		v := s.Value()
		e.out = e.scalar()
		if v.Kind() == strictjson.Number && needsFloatTag(v) {
			e.out = append(e.out, "!!float "...)
		}
		e.out = append(e.out, v...)
		if v.Kind() == strictjson.String {
			e.restyle(len(e.out) - len(v))
		}
	}
}

func (e *yamlEmitter) transcribeMembers(s *strictjson.Scanner) {
	for e.drain() && s.Member() {
		e.entry()
		start := len(e.out)
		e.out = strictjson.AppendString(e.out, s.Key())
		e.finishKey(start)
		e.transcribe(s)
	}
}

// needsFloatTag reports whether YAML 1.1, which wants a dot and a signed
// exponent, would read the number as a string.
func needsFloatTag(number []byte) bool {
	e := bytes.IndexAny(number, "eE")
	return e >= 0 && (bytes.IndexByte(number, '.') < 0 || number[e+1] != '+' && number[e+1] != '-')
}

// restyle turns the JSON string that the output ends with into YAML. Nearly
// every JSON string is a double-quoted scalar already.
func (e *yamlEmitter) restyle(start int) {
	inner := e.out[start+1 : len(e.out)-1]
	switch {
	case hasUnprintable(inner):
		quoted := string(e.out[start:])
		e.out = e.out[:start]
		for _, r := range quoted {
			if isUnprintable(r) {
				e.out = strictjson.AppendEscape(e.out, r)
			} else {
				e.out = utf8.AppendRune(e.out, r)
			}
		}
	case isPlain(inner):
		e.out = append(e.out[:start], inner...)
	}
}

// isUnprintable reports whether YAML needs an escape for r where JSON does not.
func isUnprintable(r rune) bool {
	return r >= 0x7f && r <= 0x9f || r == 0xfeff || r == 0xfffe || r == 0xffff
}

func hasUnprintable(s []byte) bool {
	// These are the bytes that the encoding of such a character starts with.
	if bytes.IndexByte(s, 0x7f) < 0 && bytes.IndexByte(s, 0xc2) < 0 && bytes.IndexByte(s, 0xef) < 0 {
		return false
	}
	return bytes.ContainsFunc(s, isUnprintable)
}

// isPlain reports whether the inside of a JSON string reads as that same string
// without its quotes.
func isPlain(s []byte) bool {
	if len(s) == 0 || s[len(s)-1] == ' ' || s[len(s)-1] == ':' {
		return false
	}
	switch s[0] {
	case ' ', '-', '?', ':', ',', '[', ']', '{', '}', '#', '&', '*', '!', '|', '>', '\'', '%', '@', '`', '+', '.':
		return false
	case '_', '0', '1', '2', '3', '4', '5', '6', '7', '8', '9':
		if mayBeNumberOrTime(s) {
			return false
		}
	}
	if bytes.IndexByte(s, '\\') >= 0 || isKeyword(s) {
		return false
	}
	return bytes.IndexByte(s, ' ') < 0 || !bytes.Contains(s, []byte(": ")) && !bytes.Contains(s, []byte(" #"))
}

func isKeyword(s []byte) bool {
	var lower [5]byte
	if len(s) > len(lower) {
		return false
	}
	for i, c := range s {
		lower[i] = c
		if c >= 'A' && c <= 'Z' {
			lower[i] += 'a' - 'A'
		}
	}
	switch string(lower[:len(s)]) {
	case "y", "n", "yes", "no", "on", "off", "true", "false", "null", "~", "=", "<<":
		return true
	}
	return false
}

// mayBeNumberOrTime errs toward true for text that starts like a number.
func mayBeNumberOrTime(s []byte) bool {
	if len(s) > 4 && s[4] == '-' {
		return true
	}
	for i, c := range s {
		switch c {
		case '0', '1', '2', '3', '4', '5', '6', '7', '8', '9', '_', '.', ':', ',', 'e', 'E':
		case '+', '-':
			if before := s[i-1]; before != 'e' && before != 'E' && before != '_' {
				return false
			}
		case 'x', 'X', 'o', 'O', 'b', 'B':
			return string(bytes.Trim(s[:i], "_")) == "0"
		default:
			return false
		}
	}
	return true
}
