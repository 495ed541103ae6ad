package strictjson

import (
	"bytes"
	"iter"
	"math"
)

// A Value is the exact spelling of one valid JSON value, or nil for a value
// that is absent. It aliases the text it was read from. An accessor of the
// wrong type gives the zero result, so a mistyped field reads as absent.
type Value []byte

// Kind is the JSON type of a Value.
type Kind uint8

// The kinds. An absent value is Null.
const (
	Null Kind = iota
	Bool
	Number
	String
	List
	Object
)

// Kind returns the type of v.
func (v Value) Kind() Kind {
	if len(v) == 0 {
		return Null
	}
	switch v[0] {
	case '"':
		return String
	case '{':
		return Object
	case '[':
		return List
	case 't', 'f':
		return Bool
	case 'n':
		return Null
	}
	return Number
}

// Fits reports whether v is absent, null or of kind k.
func (v Value) Fits(k Kind) bool {
	got := v.Kind()
	return got == k || got == Null
}

// AllFit reports whether every value fits kind k.
func AllFit(k Kind, values ...Value) bool {
	for _, v := range values {
		if !v.Fits(k) {
			return false
		}
	}
	return true
}

// AllFitInt reports whether every value is absent, null or an int.
func AllFitInt(values ...Value) bool {
	for _, v := range values {
		if _, ok := v.AsInt(); !ok && v.Kind() != Null {
			return false
		}
	}
	return true
}

// AsInt returns v if it is an int: a number with no fraction and no exponent,
// within signed 64 bits.
func (v Value) AsInt() (n int64, ok bool) {
	digits, limit := v, uint64(math.MaxInt64)
	if len(v) > 0 && v[0] == '-' {
		digits, limit = v[1:], limit+1
	}
	if len(digits) == 0 || len(digits) > 19 {
		return 0, false
	}
	var u uint64
	for _, c := range digits {
		if c-'0' > 9 {
			return 0, false
		}
		u = u*10 + uint64(c-'0')
	}
	if u > limit {
		return 0, false
	}
	if v[0] == '-' {
		u = -u
	}
	return int64(u), true
}

// Int returns v if it is an int, else 0.
func (v Value) Int() int64 {
	n, _ := v.AsInt()
	return n
}

// True reports whether v is the literal true.
func (v Value) True() bool { return len(v) > 0 && v[0] == 't' }

// HasText reports whether v is a non-empty string.
func (v Value) HasText() bool { return len(v) > 2 && v[0] == '"' }

// Is reports whether v is a string equal to word, which is plain ASCII that
// needs no escaping.
func (v Value) Is(word string) bool {
	n := len(v) - 2
	if n < len(word) || n > 6*len(word) || v[0] != '"' {
		return false
	}
	if n == len(word) {
		return string(v[1:n+1]) == word
	}
	return (v[1] == word[0] || v[1] == '\\') && bytes.IndexByte(v, '\\') >= 0 && v.Text() == word
}

// Get returns the last member of object v with the given key.
func (v Value) Get(key string) Value {
	var found Value
	s := Scan(v)
	for ok := s.Object(); ok && s.Member(); {
		match := string(s.Key()) == key
		member := s.Value()
		if match {
			found = member
		}
	}
	return found
}

// Members yields the members of object v as written, repeated keys included.
func (v Value) Members() iter.Seq2[[]byte, Value] {
	return func(yield func([]byte, Value) bool) {
		s := Scan(v)
		for ok := s.Object(); ok && s.Member(); {
			if key := s.Key(); !yield(key, s.Value()) {
				return
			}
		}
	}
}

// Elements yields the elements of list v.
func (v Value) Elements() iter.Seq[Value] {
	return func(yield func(Value) bool) {
		s := Scan(v)
		for ok := s.List(); ok && s.Element(); {
			if !yield(s.Value()) {
				return
			}
		}
	}
}
