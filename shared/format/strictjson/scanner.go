// Package strictjson reads and writes JSON by the rules of the Sessionizer's
// file formats, which encoding/json cannot be told to follow: keys match
// case-sensitively, the last of a repeated key counts, nesting stops at
// [MaxDepth], 1.0 is not an int, and every value keeps its exact spelling.
//
// Reading is one validating pass that allocates nothing. A [Value] is a slice
// of the input, decoded only on request.
package strictjson

import (
	"encoding/binary"
	"math/bits"
)

// MaxDepth is the most objects and lists that may be open at once.
const MaxDepth = 256

// A Scanner walks one JSON text:
//
//	s := Scan(line)
//	if s.Object() {
//		for s.Member() {
//			use(s.Key(), s.Value())
//		}
//	}
//	valid := s.End()
//
// Each member and element must be consumed, by Value or by entering it. After
// a syntax error every loop ends and End reports false.
type Scanner struct {
	buf            []byte
	keyFrom, keyTo int // the key passed last, with its quotes
	pos            int
	depth          int
	first          bool // nothing of the innermost container has been read
	escaped        bool // the string scanned last holds a backslash
	failed         bool
}

// Scan returns a Scanner at the start of text.
func Scan(text []byte) Scanner { return Scanner{buf: text} }

// Parse returns the one value that text holds, or nil if text is not JSON.
func Parse(text []byte) Value {
	s := Scan(text)
	if v := s.Value(); s.End() {
		return v
	}
	return nil
}

// End reports whether all that was read is valid and only white space is left.
func (s *Scanner) End() bool {
	s.peek()
	return !s.failed && s.depth == 0 && s.pos == len(s.buf)
}

// Object enters the next value if it is an object, and else consumes nothing.
func (s *Scanner) Object() bool { return s.enter('{') }

// List enters the next value if it is a list, and else consumes nothing.
func (s *Scanner) List() bool { return s.enter('[') }

// Member moves to the next member's value, or leaves the object at its end.
func (s *Scanner) Member() bool {
	// The files are compact, so each token is tried before any white space is.
	if (s.first || !s.accept(',')) && !s.next('}') {
		return false
	}
	if !s.at('"') && s.peek() != '"' {
		return s.fail()
	}
	s.keyFrom = s.pos
	s.skipString()
	s.keyTo = s.pos
	if !s.at(':') && s.peek() != ':' {
		return s.fail()
	}
	s.pos++
	return true
}

// Element moves to the next element, or leaves the list at its end.
func (s *Scanner) Element() bool { return s.next(']') }

// Key returns the unescaped key that Member just passed. Call it before
// reading the value.
func (s *Scanner) Key() []byte {
	if s.escaped {
		return s.unescapedKey()
	}
	return s.buf[s.keyFrom+1 : s.keyTo-1]
}

func (s *Scanner) unescapedKey() []byte { return s.spelledKey().AppendText(nil) }

func (s *Scanner) spelledKey() Value { return s.buf[s.keyFrom:s.keyTo] }

// Value consumes the next value. It returns nil on a syntax error.
func (s *Scanner) Value() Value {
	start := s.pos
	if s.at('"') {
		s.skipString()
	} else {
		start = s.Mark()
		s.skip()
	}
	return s.Since(start)
}

// Mark returns the offset of the next value, for Since.
func (s *Scanner) Mark() int {
	s.peek()
	return s.pos
}

// Since returns the value that began at mark and has just been consumed.
func (s *Scanner) Since(mark int) Value {
	if s.failed {
		return nil
	}
	return s.buf[mark:s.pos:s.pos]
}

func (s *Scanner) fail() bool {
	s.failed = true
	s.pos = len(s.buf)
	return false
}

// peek skips white space and returns the next byte, or 0 at the end.
func (s *Scanner) peek() byte {
	for ; s.pos < len(s.buf); s.pos++ {
		if c := s.buf[s.pos]; c > ' ' || c != ' ' && c != '\t' && c != '\r' && c != '\n' {
			return c
		}
	}
	return 0
}

func (s *Scanner) at(c byte) bool { return s.pos < len(s.buf) && s.buf[s.pos] == c }

func (s *Scanner) enter(open byte) bool {
	if s.peek() != open {
		return false
	}
	if s.depth == MaxDepth {
		return s.fail()
	}
	s.pos++
	s.depth++
	s.first = true
	return true
}

func (s *Scanner) next(closer byte) bool {
	c := s.peek()
	first := s.first
	s.first = false
	switch {
	case c == closer:
		s.pos++
		s.depth--
		return false
	case first:
		return true
	case c == ',':
		s.pos++
		return true
	}
	return s.fail()
}

func (s *Scanner) skip() {
	switch s.peek() {
	case '"':
		s.skipString()
	case '{':
		for ok := s.Object(); ok && s.Member(); {
			s.skip()
		}
	case '[':
		for ok := s.List(); ok && s.Element(); {
			s.skip()
		}
	case 't':
		s.skipWord("true")
	case 'f':
		s.skipWord("false")
	case 'n':
		s.skipWord("null")
	default:
		s.skipNumber()
	}
}

func (s *Scanner) skipWord(word string) {
	if rest := s.buf[s.pos:]; len(rest) < len(word) || string(rest[:len(word)]) != word {
		s.fail()
		return
	}
	s.pos += len(word)
}

func (s *Scanner) skipNumber() {
	s.accept('-')
	if !s.accept('0') {
		s.skipDigits()
	}
	if s.at(',') {
		return
	}
	if s.accept('.') {
		s.skipDigits()
	}
	if s.accept('e') || s.accept('E') {
		if !s.accept('+') {
			s.accept('-')
		}
		s.skipDigits()
	}
}

func (s *Scanner) accept(c byte) bool {
	if s.at(c) {
		s.pos++
		return true
	}
	return false
}

func (s *Scanner) skipDigits() {
	i := s.pos
	for i < len(s.buf) && s.buf[i]-'0' <= 9 {
		i++
	}
	if i == s.pos {
		s.fail()
		return
	}
	s.pos = i
}

// skipString is where most of the time goes, so it tests eight bytes at once.
func (s *Scanner) skipString() {
	b, i := s.buf, s.pos+1
	s.escaped = false
	for i < len(b) {
		if i+8 <= len(b) {
			found := special(binary.LittleEndian.Uint64(b[i : i+8]))
			if found == 0 {
				i += 8
				continue
			}
			i += bits.TrailingZeros64(found) >> 3
		}
		c := b[i]
		if c == '"' {
			s.pos = i + 1
			return
		}
		if c == '\\' {
			n := escapeLen(b[i:])
			if n == 0 {
				break
			}
			s.escaped = true
			i += n
			continue
		}
		if c < ' ' {
			break
		}
		i++
	}
	s.fail()
}

const (
	lowBits  = 0x0101010101010101
	highBits = 0x8080808080808080
)

// special marks the high bit of the first byte of w that is a quote, a
// backslash or a control character. Marks above the first mean nothing.
func special(w uint64) uint64 {
	// Flipping bit 1 turns the quote into a space and keeps controls below it.
	return (((w ^ lowBits*2) - lowBits*0x21) | ((w ^ lowBits*'\\') - lowBits)) &^ w & highBits
}

// escapeLen returns the length of the escape that b starts with, 0 if invalid.
func escapeLen(b []byte) int {
	if len(b) < 2 {
		return 0
	}
	switch b[1] {
	case 'n', '"', 't', '\\', 'r', '/', 'b', 'f':
		return 2
	case 'u':
		if hex4(b[2:]) >= 0 {
			return 6
		}
	}
	return 0
}

// hex4 returns the four hex digits that b starts with, or -1.
func hex4(b []byte) rune {
	if len(b) < 4 {
		return -1
	}
	var r rune
	for _, c := range b[:4] {
		switch {
		case c-'0' <= 9:
			r = r<<4 | rune(c-'0')
		case (c|0x20)-'a' <= 5:
			r = r<<4 | rune((c|0x20)-'a'+10)
		default:
			return -1
		}
	}
	return r
}
